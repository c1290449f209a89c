"""The ways in which constructors take a metric, a weighting and an average."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from knn_conformance.metrics import METRIC_KINDS
from knn_reference.metrics import GIVEN, POWERS

OPTIONS = {"metric": "metrics", "weights": "weights", "average": "averages"}
"""Each such argument of an operation, with the key that claims its values."""
SCALED = " with scales"

_KEYWORDS = {
    "metric": (
        "metric",
        "distance",
        "distance_metric",
        "dist_metric",
        "metric_name",
        "distance_type",
        "dist",
    ),
    "weights": ("weights", "weighting", "weight"),
    "average": ("average", "aggregation", "aggregate", "agg"),
}
# The usual name comes first: scikit-learn's, where it has one. Any other value goes by our own name.
_NAMES = {
    **{name: (name, *kind.other_names, *kind.unclear_names) for name, kind in METRIC_KINDS.items()},
    "inverse": ("distance", "inverse"),
    "inverse-square": ("inverse-square", "inverse_square"),
    "arithmetic": ("mean", "arithmetic"),
}
# Of the norms that a class may take as a Minkowski distance, as Python source.
_POWERS = {
    name: 'metric["p"]' if kind.takes_power else str(POWERS[name]).replace("inf", 'float("inf")')
    for name, kind in METRIC_KINDS.items()
    if kind.is_norm and kind.degree == 1
}
_SWITCHES = {"uniform": "False", "inverse": "True"}


@dataclass(frozen=True)
class Choice:
    """One value of one option."""

    option: str
    value: str


@dataclass(frozen=True)
class Spelling:
    arguments: Mapping[str, str]
    """The constructor's, with each value as Python source."""
    usual: bool = False
    """It can hardly mean anything else, so wrong answers under it are the class's fault."""


def spellings_of(choice: Choice, keywords: Collection[str]) -> list[Spelling]:
    """Those that a constructor with these keywords may take, the likeliest first."""
    return [each for each in _spellings(choice, keywords) if all(name in keywords for name in each.arguments)]


def _spellings(choice: Choice, keywords: Collection[str]) -> Iterator[Spelling]:
    value, power = choice.value, _POWERS.get(choice.value.removesuffix(SCALED))
    if value.endswith(SCALED):
        if power:
            weighted = f'{{"w": powers_of_scales(metric, {power})}}'
            yield Spelling({"metric": '"minkowski"', "p": power, "metric_params": weighted})
        return
    needs_power = value in METRIC_KINDS and METRIC_KINDS[value].takes_power
    for keyword in _KEYWORDS[choice.option]:
        for place, name in enumerate(_NAMES.get(value, (value,))):
            arguments = {keyword: f'"{name}"'} | ({"p": _POWERS[value]} if needs_power else {})
            # A class that ignores "precomputed" gives nonsense, which could not be told from a fault.
            yield Spelling(arguments, usual=place == 0 and value != GIVEN.name)
    if power:
        yield Spelling({"metric": '"minkowski"', "p": power})
        yield Spelling({"p": power}, usual=POWERS.get(value) != float("inf") and "metric" not in keywords)
    if value in _SWITCHES:
        yield Spelling({"weighted": _SWITCHES[value]})
    if value == "inverse-square":
        yield Spelling({"weights": "inverse_square"})
