"""Cases and their calls, as generators make them and fixture files hold them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from knn_conformance.guest.recipes import expand, is_recipe
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import OPERATIONS, Operation, Role
from knn_conformance.spec.problem import Problem, decode

FIRST_CORPUS = 1
CORPUS_VERSION = 2
LAYOUTS = ("fortran", "strided", "integer")


@dataclass(frozen=True)
class Call:
    op: str
    written: dict[str, Any]
    """The arguments as a fixture spells them: JSON values, with recipes for large arrays."""
    layout: str | None = None
    """How a Python module's arrays are laid out in memory: one of LAYOUTS."""
    expect: Expectation | None = None
    """The stored answer. Without one, the judge derives it."""

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.op]

    @property
    def metric(self) -> dict[str, Any]:
        """The metric argument as a record. Empty where there is none."""
        metric = self.written.get(Role.METRIC.argument, {})
        return metric if isinstance(metric, dict) else {"name": metric}

    def given(self, role: Role, default: Any = None) -> Any:
        """The argument with that role, unchecked, or `default` where the operation has none."""
        return _expanded(self.written[role.argument]) if self.operation.takes(role) else default

    def giving(self, changes: Mapping[Role, Any]) -> "Call":
        """The call with other arguments in those of the roles that it has, and so with no stored answer."""
        taken = {role.argument: value for role, value in changes.items() if self.operation.takes(role)}
        return replace(self, written=self.written | taken, expect=None)

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        """What the call asks: one problem, or one for each frame of a trace. Raises MalformedInput."""
        return decode(self.operation, self.args)

    @property
    def problem(self) -> Problem:
        return self.problems[0]

    @cached_property
    def args(self) -> dict[str, Any]:
        """The arguments in the operation's order, with recipes expanded."""
        return {name: _expanded(self.written[name]) for name in self.operation.arguments}


def _expanded(value: Any) -> Any:
    return _shared_array(json.dumps(value)) if is_recipe(value) else value


@lru_cache(maxsize=128)
def _shared_array(recipe: str) -> Any:
    """Many operations are asked about one large input. Nothing changes a call's arguments."""
    return expand(json.loads(recipe))


@dataclass(frozen=True)
class Case:
    id: str
    """PROFILE/FAMILY/NAME."""
    hunts: str
    calls: tuple[Call, ...]
    since: int = FIRST_CORPUS
    declared: dict[str, Any] | None = None
    """The keys that the stored answers assume, where they are not the profile's defaults."""

    @property
    def profile(self) -> str:
        return self.id.split("/")[0]

    @property
    def family(self) -> str:
        return self.id.split("/")[1]
