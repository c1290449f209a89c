"""Cases and their calls, as generators make them and fixture files hold them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

from knn_conformance.guest.recipes import expand, is_cloud, is_held, is_recipe
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import INDEX, OPERATIONS, Operation, Role
from knn_conformance.spec.problem import Problem, decode

FIRST_CORPUS = 1
CORPUS_VERSION = 3
TAILORED, TAILORED_SINCE = "tailored", 3
"""The family of the cases that are made for a claim, and the corpus version that brought them."""
LAYOUTS = ("fortran", "strided", "integer")


class Steps(tuple["Call", ...]):
    """The calls to one index. Running totals are worked out once, so that a long history stays linear."""

    def _ids(self, *ops: str) -> Iterator[list[Any]]:
        """Of each step. Malformed ids are refused elsewhere, and count as none."""
        named = (call.written.get(Role.IDS.argument) if call.op in ops else None for call in self)
        return (ids if isinstance(ids, list) else [] for ids in map(_expanded, named))

    @cached_property
    def alive(self) -> list[int]:
        """How many rows there are after each step."""
        pairs = zip(self._ids("add"), self._ids("remove"), strict=True)
        return list(accumulate(len(added) - len(removed) for added, removed in pairs))

    @cached_property
    def bulk(self) -> list[int]:
        """Roughly the length as text of the steps so far."""
        return list(accumulate(20 + 8 * len(ids) for ids in self._ids("add", "remove", "update")))

    @cached_property
    def first_removed(self) -> dict[Any, int]:
        steps = reversed(list(enumerate(self._ids("remove"))))
        return {name: step for step, ids in steps for name in ids if isinstance(name, int | str)}


@dataclass(frozen=True)
class Call:
    op: str
    written: dict[str, Any]
    """The arguments as a fixture spells them: JSON values, with recipes for large arrays."""
    layout: str | None = None
    """How a Python module's arrays are laid out in memory: one of LAYOUTS."""
    expect: Expectation | None = None
    """The stored answer. Without one, the judge derives it."""
    history: Steps = field(default=Steps(), compare=False, repr=False)
    """For a call to an index: all the calls of its case. It is the one at `step`."""
    step: int = field(default=0, compare=False, repr=False)

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.op]

    @property
    def metric(self) -> dict[str, Any]:
        """The metric argument as a record, or that of its index. Empty where there is none."""
        metric = (self.history[0] if self.history else self).written.get(Role.METRIC.argument, {})
        return metric if isinstance(metric, dict) else {"name": metric}

    def given(self, role: Role, default: Any = None) -> Any:
        """The argument with that role, unchecked, or `default` where the operation has none."""
        return _expanded(self.written[role.argument]) if self.operation.takes(role) else default

    def giving(self, changes: Mapping[Role, Any]) -> "Call":
        """The call with other arguments in those of the roles that it has, and so with no stored answer."""
        taken = {role.argument: value for role, value in changes.items() if self.operation.takes(role)}
        kept = {name: value for name, value in self.written.items() if name not in taken}
        return replace(self, written=_spelt_out(kept) | taken, expect=None)

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        """What the call asks: one problem, or one for each frame of a trace. Raises MalformedInput."""
        return decode(self.operation, self.args)

    @property
    def problem(self) -> Problem:
        return self.problems[0]

    @cached_property
    def is_tailored(self) -> bool:
        """All its arrays are clouds, as `corpus.tailored` made them."""
        arrays = [value for value in self.written.values() if isinstance(value, list) or is_recipe(value)]
        return bool(arrays) and all(map(is_cloud, arrays))

    @property
    def args(self) -> dict[str, Any]:
        """The arguments in the operation's order, with recipes expanded."""
        # A run has thousands of tailored calls, too large for each to keep its lists.
        return self._expanded_args() if self.is_tailored else self._kept_args

    @cached_property
    def _kept_args(self) -> dict[str, Any]:
        return self._expanded_args()

    def _expanded_args(self) -> dict[str, Any]:
        return {name: _expanded(self.written[name]) for name in self.operation.arguments}

    def spelt_out(self) -> "Call":
        """The call as a fixture file can hold it."""
        return replace(self, written=_spelt_out(self.written))


def _spelt_out(written: dict[str, Any]) -> dict[str, Any]:
    return {name: _expanded(value) if is_cloud(value) else value for name, value in written.items()}


class LazyCall(Sequence[Call]):
    """The one call of a case, made when it is first looked at."""

    def __init__(self, op: str, make: Callable[[], Call]) -> None:
        self.op, self._make = op, make

    @cached_property
    def _calls(self) -> tuple[Call]:
        return (self._make(),)

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: Any) -> Any:
        return self._calls[index]


class LazyHistory(Sequence[Call]):
    """The calls of an index's case, made when they are first looked at."""

    def __init__(self, operations: tuple[str, ...], make: Callable[[], tuple[Call, ...]]) -> None:
        self.operations, self._make = operations, make

    @cached_property
    def _calls(self) -> tuple[Call, ...]:
        return self._make()

    def __len__(self) -> int:
        return len(self._calls)

    def __getitem__(self, index: Any) -> Any:
        return self._calls[index]


def linked(calls: Sequence[Call]) -> tuple[Call, ...]:
    """The calls, each knowing its place among the others."""
    history = Steps(Call(call.op, call.written) for call in calls)
    return tuple(replace(call, history=history, step=step) for step, call in enumerate(calls))


def _expanded(value: Any) -> Any:
    if not is_recipe(value) or is_held(value):
        return expand(value)
    return (_recent_array if is_cloud(value) else _shared_array)(json.dumps(value))


@lru_cache(maxsize=6)
def _recent_array(recipe: str) -> Any:
    return expand(json.loads(recipe))


@lru_cache(maxsize=128)
def _shared_array(recipe: str) -> Any:
    """Many operations are asked about one large input. Nothing changes a call's arguments."""
    return expand(json.loads(recipe))


@dataclass(frozen=True)
class Case:
    id: str
    """PROFILE/FAMILY/NAME."""
    hunts: str
    calls: Sequence[Call]
    since: int = FIRST_CORPUS
    declared: dict[str, Any] | None = None
    """The keys that the stored answers assume, where they are not the profile's defaults."""

    def __post_init__(self) -> None:
        if self.profile == INDEX and not isinstance(self.calls, LazyHistory):
            object.__setattr__(self, "calls", linked(self.calls))

    @property
    def operations(self) -> tuple[str, ...]:
        """Those that its calls may use. No input is made to find out."""
        if isinstance(self.calls, LazyHistory):
            return self.calls.operations
        return (self.calls.op,) if isinstance(self.calls, LazyCall) else tuple(call.op for call in self.calls)

    @property
    def profile(self) -> str:
        return self.id.split("/")[0]

    @property
    def family(self) -> str:
        return self.id.split("/")[1]
