"""The typed model of a fixture file. The reader's checks and `schema.json` both come from it.

A stored answer's part of the model is in `spec/expectation.py`.
"""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, NotRequired, Required

from typing_extensions import TypedDict

from knn_conformance.corpus.limits import MAX_RECIPE_NUMBERS
from knn_conformance.guest.recipes import RECIPE
from knn_conformance.spec.cases import LAYOUTS
from knn_conformance.spec.constraints import Count, Described, Filled, Finite, Index, ListOf, Number, Wanted
from knn_conformance.spec.declaration import KEYS, METRICS
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import GENERIC, ID_ORDER, INDEX, OPERATIONS, Operation, Role

FORMAT = 1
DEFAULT_ARGUMENTS: dict[str, dict[Role, Any]] = {
    GENERIC: {Role.METRIC: "euclidean", Role.WEIGHTS: "uniform", Role.AVERAGE: "arithmetic"}
    | {Role.KERNEL: "gaussian", Role.SAMPLE_WEIGHTS: None},
    INDEX: {Role.METRIC: "euclidean", Role.WHERE: None},
    # The reader makes the scales, with a 1 for each coordinate.
    ID_ORDER: {Role.METRIC: "L2", Role.POWER: 2, Role.SCALES: None},
}


def _mapping(name: str, fields: Mapping[str, Any]) -> Any:
    return TypedDict(name, fields)  # type: ignore[operator]


def _one_of(*choices: Any) -> Any:
    return Literal[choices]


def _whole(low: int, high: int) -> Wanted:
    return Wanted(f"a whole number from {low} to {high:,}", ge=low, le=high)


_Size = Annotated[int, _whole(1, MAX_RECIPE_NUMBERS)]
_Entry = Finite | ListOf[Finite]
_Entries = Filled[Finite] | Filled[ListOf[Finite]]


class Recipe(TypedDict, total=False):
    """A large array, in a form that any language can expand to the same numbers."""

    rows: Required[_Size]
    columns: _Size
    offset: Finite
    step: Finite
    seed: Annotated[int, _whole(0, 2**32 - 1)]
    levels: Annotated[int, _whole(1, 2**32)]
    cycle: Annotated[_Entries, Wanted("a list of finite numbers, or a list of rows of them")]
    set: ListOf[Annotated[tuple[int, _Entry], Wanted("[index, number] or [index, row]", strict=False)]]
    one_hot: _Size
    pad: _Size


RecipeArgument: Any = _mapping("RecipeArgument", {RECIPE: Recipe})
_MetricName: Any = _one_of(*METRICS)


class MetricRecord(TypedDict):
    name: _MetricName
    p: NotRequired[Number]
    scales: NotRequired[ListOf[Finite]]
    box: NotRequired[ListOf[Finite]]
    inverse_covariance: NotRequired[ListOf[ListOf[Finite]]]


class TagFilter(TypedDict):
    tags: ListOf[Index]


def _argument(role: Role) -> Any:
    flags = Filled[ListOf[Finite | bool]] | RecipeArgument
    by_role = {
        Role.IDS: Filled[Index] | Filled[str],
        Role.LABELS: Filled[int] | Filled[str] | RecipeArgument,
        Role.WHERE: TagFilter | None,
        Role.MASK: flags,
        Role.ONE_HOT_LABELS: flags,
        Role.METRIC: MetricRecord | _MetricName,
        Role.WEIGHTS: _one_of(*KEYS["weights"].values),
        Role.AVERAGE: _one_of(*KEYS["averages"].values),
        Role.KERNEL: _one_of(*KEYS["kernels"].values),
        Role.TARGETS: Filled[Finite] | Filled[ListOf[Finite]] | RecipeArgument,
        Role.SAMPLE_WEIGHTS: Filled[Finite] | RecipeArgument | None,
    }
    by_python_type: dict[str | None, Any] = {
        "matrix": Filled[ListOf[Finite]] | RecipeArgument,
        "integers": Filled[int] | RecipeArgument,
        "integer": Index,
        "number": Finite,
    }
    return by_role[role] if role in by_role else by_python_type[role.python_type]


@cache
def arguments_of(operation: Operation) -> Any:
    """The type of a call's `args`. Whether their values are malformed is for the reference to say."""
    fields = {}
    for role in operation.roles:
        # id-order's arguments may be anything, since malformed ones must be refused.
        value: Any = Any if operation.profile == ID_ORDER else Annotated[_argument(role), Described()]
        is_optional = role in DEFAULT_ARGUMENTS.get(operation.profile, {})
        fields[role.argument] = NotRequired[value] if is_optional else value
    return _mapping(f"{operation.name}Arguments", fields)


_OperationName: Any = _one_of(*OPERATIONS)
_LayoutName: Any = _one_of(*LAYOUTS)
_DeclaredKeys: Any = _mapping("DeclaredKeys", dict.fromkeys(KEYS, NotRequired[Any]))
_Note = Annotated[str, Described()]


class CallRecord(TypedDict, total=False):
    op: Required[_OperationName]
    args: Required[Annotated[dict[str, Any], Described()]]
    layout: _LayoutName | None
    """How a Python module's arrays are laid out in memory."""
    digest: _Note
    """A checksum of the inputs that expect was derived from."""
    expect: Annotated[Expectation, Described()]


class CaseHead(TypedDict, total=False):
    id: str
    """PROFILE/FAMILY/NAME."""
    hunts: str
    """The mistake that the case is there to catch."""
    since: Count
    """The corpus version that brought the case."""
    declared: _DeclaredKeys | None
    """The keys that the answers assume."""


class OneCallCase(CaseHead, CallRecord):
    """A case that holds the keys of its only call."""


class SequenceCase(CaseHead):
    """A case of calls that are made in turn on one instance."""

    calls: Filled[CallRecord]


_Case = Annotated[OneCallCase | SequenceCase, Described()]
FixtureFile: Any = _mapping(
    "FixtureFile",
    {
        "format": NotRequired[_one_of(FORMAT)],
        "cases": Filled[_Case],
        "generated": NotRequired[_Note],
        "$schema": NotRequired[_Note],
    },
)
