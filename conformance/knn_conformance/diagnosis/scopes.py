"""The kinds and sizes of call to which a set of failures is confined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from knn_conformance.judge.sizes import sizes_of
from knn_conformance.results import Outcome

_LEAST_THRESHOLD = 5
_MOST_VALUES = 3
_NOUNS = {"k": "neighbours asked for", "found": "neighbours found"}


@dataclass(frozen=True)
class Scope:
    text: str
    """Completes "it fails only ..."."""
    holds: Callable[[Outcome], bool]
    size: tuple[str, int] | None = None

    def within(self, other: "Scope") -> "Scope":
        return Scope(f"{other.text}, {self.text}", lambda o: other.holds(o) and self.holds(o), self.size)


def option_scopes(failed: Sequence[Outcome]) -> Iterator[Scope]:
    for describe in (_metric, _norm, _power, _scaled, _weights, _average):
        values = {describe(outcome) for outcome in failed}
        if None not in values and len(values) <= _MOST_VALUES:
            text = " or ".join(sorted(map(str, values)))
            yield Scope(text, _among(describe, values))


def shape_scopes(failed: Sequence[Outcome]) -> Iterator[Scope]:
    """A program may have a path of its own for these."""
    for name, text in (("dimensions", "in one dimension"), ("k", "when k is 1")):
        scope = Scope(text, partial(_is_one, name))
        if all(map(scope.holds, failed)):
            yield scope


def _is_one(name: str, outcome: Outcome) -> bool:
    return sizes_of(outcome.call).get(name) == 1


def size_scopes(failed: Sequence[Outcome]) -> Iterator[Scope]:
    sizes = list(map(_sizes, failed))
    leasts = {name: min(each.get(name, 0) for each in sizes) for name in sizes[0]}
    for name, least in sorted(leasts.items(), key=lambda pair: -pair[1]):
        if least >= _LEAST_THRESHOLD:
            text = f"with {least:,} or more {_NOUNS.get(name, name)}"
            yield Scope(text, _at_least(name, least), (name, least))


def _among(describe: Callable[[Outcome], str | None], values: set[str | None]) -> Callable[[Outcome], bool]:
    return lambda outcome: describe(outcome) in values


def _at_least(name: str, least: int) -> Callable[[Outcome], bool]:
    return lambda outcome: _sizes(outcome).get(name, 0) >= least


def _sizes(outcome: Outcome) -> dict[str, int]:
    found = (outcome.expectation or {}).get("indices")
    return sizes_of(outcome.call) | ({"found": max(map(len, found))} if found else {})


def settings_of(outcome: Outcome) -> dict[str, Any]:
    """The arguments, or the fields of id-order's state."""
    state = outcome.call.args.get("state")
    return state if isinstance(state, dict) else outcome.call.args


def _metric(outcome: Outcome) -> str | None:
    metric = settings_of(outcome).get("metric")
    name = metric.get("name") if isinstance(metric, dict) else metric
    return f"under {name}" if isinstance(name, str) else None


def _norm(outcome: Outcome) -> str | None:
    metric = settings_of(outcome).get("metric")
    is_euclidean = isinstance(metric, dict) and (metric.get("name") == "euclidean" or metric.get("p") == 2)
    return "where p is 2" if is_euclidean else None


def _power(outcome: Outcome) -> str | None:
    metric = outcome.call.metric
    return f"where minkowski's p is {metric['p']:g}" if "p" in metric else None


def _scaled(outcome: Outcome) -> str | None:
    settings = settings_of(outcome)
    holder = settings["metric"] if isinstance(settings.get("metric"), dict) else settings
    scales = holder.get("scales")
    return "with scales" if isinstance(scales, list) and any(scale != 1 for scale in scales) else None


def _weights(outcome: Outcome) -> str | None:
    return f"with {outcome.call.args['weights']} weights" if "weights" in outcome.call.args else None


def _average(outcome: Outcome) -> str | None:
    return f"for the {outcome.call.args['average']} average" if "average" in outcome.call.args else None
