"""The ways in which classes take a metric, a weighting, an average and a kernel."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from knn_conformance.gate.wrapping.signatures import Signature, plain_name
from knn_conformance.metrics import METRIC_KINDS
from knn_conformance.spec.names import other_names, unclear_names
from knn_reference.metrics import GIVEN, POWERS

OPTIONS = {"metric": "metrics", "weights": "weights", "average": "averages", "kernel": "kernels"}
"""Each such argument of an operation, with the key that claims its values."""
SCALED, BOXED = " with scales", " with box"

KEYWORDS = {
    "metric": (
        *("metric", "distance", "distance_metric", "dist_metric", "metric_name", "metric_type"),
        *("distance_type", "dist", "space", "p"),
    ),
    "weights": ("weights", "weighting", "weight", "weighted"),
    "average": ("average", "aggregation", "aggregation_method", "aggregate", "agg"),
    "kernel": ("kernel",),
}
OPTION_KEYWORDS = {name for names in KEYWORDS.values() for name in names}
# The keywords that may take each parameter of a metric's record, with their values.
_PARAMETERS = {
    "p": [("p", 'metric["p"]')],
    "inverse_covariance": [
        ("metric_params", '{"VI": np.array(metric["inverse_covariance"], dtype=float)}'),
        ("VI", 'np.array(metric["inverse_covariance"], dtype=float)'),
    ],
}
_GUESSED = ("metric", "p", "VI")
"""Tried on a call that does not say which keywords it takes."""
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
    """Each value is Python source."""
    usual: bool = False
    """It can hardly mean anything else, so wrong answers under it are the class's fault."""

    def __str__(self) -> str:
        return ", ".join(map("=".join, self.arguments.items()))


def spellings_of(
    choice: Choice, signature: Signature, taken: Collection[str], members: Sequence[str]
) -> list[Spelling]:
    """Those that a call may take, the likeliest first. The user has `taken` some of its keywords."""
    keywords = {*signature.names} - {*taken}
    guessed = keywords | {*_GUESSED} - {*taken} if signature.is_open else keywords
    possible = list(_spellings(choice, keywords, members))
    known = [each for each in possible if each.arguments.keys() <= keywords]
    others = [replace(each, usual=False) for each in possible if each.arguments.keys() <= guessed]
    return [*known, Spelling({}), *(each for each in others if not each.arguments.keys() <= keywords)]


def _spellings(choice: Choice, keywords: Collection[str], members: Sequence[str]) -> Iterator[Spelling]:
    value, key = choice.value, OPTIONS[choice.option]
    power = _POWERS.get(value.removesuffix(SCALED))
    if value.endswith(SCALED) and power:
        weighted = f'{{"w": powers_of_scales(metric, {power})}}'
        yield Spelling({"metric": '"minkowski"', "p": power, "metric_params": weighted})
    if value.endswith(BOXED):  # The box itself goes to the constructor, if that takes one.
        plain = _spellings(replace(choice, value=value.removesuffix(BOXED)), keywords, members)
        yield from (replace(each, usual=False) for each in plain)
    if value.endswith((SCALED, BOXED)):
        return
    clear = [value, *other_names(key).get(value, ()), value.replace("-", "_")]
    names = dict.fromkeys([*clear, *unclear_names(key).get(value, ())])
    sources = [f'"{name}"' for name in names] + [f'"{name.upper()}"' for name in names if len(name) == 2]
    sources += [each for each in members if plain_name(each.partition(".")[2]) in map(plain_name, names)]
    # The usual name is scikit-learn's. Kernels of one name differ in width, and a class that ignores
    # "precomputed" gives nonsense, which could not be told from a fault.
    usual = {"inverse": "distance", "arithmetic": "mean", GIVEN.name: None}.get(value, value)
    sources.sort(key=lambda source: source != f'"{usual}"')
    parameters = METRIC_KINDS[value].record(2).keys() - {"name"} if value in METRIC_KINDS else ()
    for keyword in (name for name in KEYWORDS[choice.option] if name not in ("p", "weighted")):
        for source, beside in product(sources, product(*(_PARAMETERS.get(name, ()) for name in parameters))):
            is_usual = source == f'"{usual}"' and choice.option != "kernel"
            yield Spelling({keyword: source, **dict(beside)}, is_usual)
    if power:
        yield Spelling({"metric": '"minkowski"', "p": power})
        yield Spelling({"p": power}, usual=POWERS.get(value) != float("inf") and "metric" not in keywords)
    if value in _SWITCHES:
        yield Spelling({"weighted": _SWITCHES[value]})
    if value == "inverse-square":
        yield Spelling({"weights": "inverse_square"})
