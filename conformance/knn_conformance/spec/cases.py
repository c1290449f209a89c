"""Cases and their calls, as generators make them and fixture files hold them."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from knn_conformance.guest.recipes import expand, is_recipe
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import OPERATIONS, Operation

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
        metric = self.written.get("metric", {})
        return metric if isinstance(metric, dict) else {"name": metric}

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
