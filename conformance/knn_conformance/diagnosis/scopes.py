"""The kinds and sizes of call to which a set of failures is confined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import Problem
from knn_conformance.spec.sizes import sizes_of

Describe = Callable[[Call], str | None]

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
    for describe in (_metric, _power, _scaled, _weights, _average):
        values = {_option(describe, outcome) for outcome in failed}
        if None not in values and len(values) <= _MOST_VALUES:
            yield Scope(" or ".join(sorted(map(str, values))), partial(_is_among, describe, values))


def _option(describe: Describe, outcome: Outcome) -> str | None:
    return describe(outcome.call) if valid_problem(outcome) else None


def _is_among(describe: Describe, values: set[str | None], outcome: Outcome) -> bool:
    return _option(describe, outcome) in values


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


def _at_least(name: str, least: int) -> Callable[[Outcome], bool]:
    return lambda outcome: _sizes(outcome).get(name, 0) >= least


def _sizes(outcome: Outcome) -> dict[str, int]:
    found = (outcome.expectation or {}).get("indices")
    return sizes_of(outcome.call) | ({"found": max(map(len, found))} if found else {})


def stated(call: Call, role: Role) -> Any:
    """An argument as the caller wrote it, which in id-order is a field of the state."""
    state = call.given(Role.STATE)
    return state.get(role.argument) if isinstance(state, dict) else call.given(role)


def valid_problem(outcome: Outcome) -> Problem | None:
    return None if (outcome.expectation or {}).get("refusal") == "due" else outcome.call.problem


def _metric(call: Call) -> str | None:
    name = call.metric.get("name") or stated(call, Role.METRIC)
    return name and f"under {name}"


def _power(call: Call) -> str | None:
    p = call.problem.metric.p
    return f"where p is {p:g}" if p and stated(call, Role.METRIC) else None


def _scaled(call: Call) -> str | None:
    return "with scales" if set(call.problem.metric.scales or ()) - {1} else None


def _weights(call: Call) -> str | None:
    return f"with {call.problem.weights} weights" if call.operation.takes(Role.WEIGHTS) else None


def _average(call: Call) -> str | None:
    return f"for the {call.problem.average} average" if call.operation.takes(Role.AVERAGE) else None
