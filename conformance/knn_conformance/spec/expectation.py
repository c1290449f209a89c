"""The stored form of what a correct program may answer. Plain data: a fixture holds it as it is.

These types are part of the fixture's model (`corpus/shape.py`), so their docstrings reach the JSON Schema.
"""

from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict  # Before Python 3.12, pydantic reads no other.

from knn_conformance.spec.constraints import Count, Index, ListOf, Nested, Number, Wanted

Tolerance = Annotated[float, Wanted("a finite tolerance of zero or more", ge=0, allow_inf_nan=False)]
Exact = Annotated[str, Wanted('text such as "3/2"')]
IndexPair = Annotated[ListOf[Index], Wanted("two whole numbers from 0 up", min_length=2, max_length=2)]


class Group(TypedDict):
    """Rows that every correct program finds equally far: one row, or a binding tie."""

    rows: ListOf[Index]
    span: NotRequired[IndexPair]
    """The two ends of the group's interval, as ranks among the ends of the contest's intervals."""
    nearest: NotRequired[Number]
    tolerance: NotRequired[Tolerance]


class Contest(TypedDict):
    """The rows of one query whose place ties or rounding leave open."""

    row: Index
    groups: ListOf[Group]
    k: NotRequired[Count]
    """How many places the groups compete for. Without it, each group may be in or out."""


class Alternative(TypedDict):
    """Another admissible value for one row of the answer or, without `row`, for all of it."""

    row: NotRequired[Index]
    low: Annotated[Any, Nested(Number | None)]
    """Null where the query may have no row in range."""
    high: NotRequired[Annotated[Any, Nested(Number)]]
    """Absent when the value must equal `low`."""


class Regression(TypedDict):
    """The mean of the selected samples' targets."""

    exact: Exact
    nearest: Number
    tolerance: Tolerance


class StoredFrame(TypedDict):
    """id-order's answer for one query."""

    order: ListOf[Index]
    """Indices of the samples, nearest first. The next three lists hold their distances."""
    exact: ListOf[Exact]
    nearest: ListOf[Number]
    tolerance: ListOf[Tolerance]
    selected: Index
    """How many samples are selected."""
    votes: IndexPair
    regression: Regression | None
    classification: Literal["A", "B"] | None
    voteTie: bool
    boundaryTie: bool
    duplicates: ListOf[Index]
    binding: NotRequired[ListOf[Annotated[ListOf[Index], Wanted("two or more samples", min_length=2)]]]
    """Samples whose distances must be equal."""
    tied: NotRequired[bool]
    """Rounding may change the order."""


# Frames are built and read field by field, by names that a type checker cannot follow.
_Frame: Any = StoredFrame


class Expectation(TypedDict, total=False):
    """The exact answer, and what else a correct program may say."""

    method: Literal["enumeration", "rank", "formula"]
    unclaimed: str
    """Why no answer can be judged under this declaration."""
    range: Literal["full"]
    """Only a candidate that declares the full range is asked."""
    refusal: Literal["due", "allowed"]
    because: str
    """What makes a refusal due or allowed."""
    tied: bool
    """Rows tie or nearly tie, so that the tie rule matters."""
    bounded: bool
    """There were too many admissible selections to list, so the alternatives are sound bounds."""

    # Numbers: three arrays of one shape. Whole numbers and labels have `nearest` alone.
    # A query with no row in range has null in each.
    exact: Annotated[Any, Nested(Exact | None)]
    """A fraction, 40 digits, `inf`, or `double` for exactly the value in `nearest`."""
    nearest: Annotated[Any, Nested(Number | None)]
    tolerance: Annotated[Any, Nested(Tolerance | None)]
    alternatives: ListOf[Alternative]
    labels: ListOf[str | None]
    """Where labels are text: the winners, which `nearest` and `alternatives` number by code point."""

    # Masks and neighbour lists. A list's distances are in `exact`, `nearest` and `tolerance`.
    indices: ListOf[ListOf[Index]]
    """The selected rows, for each query."""
    ids: ListOf[ListOf[int | str]]
    """For an index: the ids of those rows, which `indices` numbers among those that match the query."""
    columns: Annotated[int, Wanted("a width", ge=1, le=2**24)]
    """The width of a mask, or of a matrix that is zero outside `indices`."""
    contests: ListOf[Contest]

    frames: ListOf[_Frame]
    """id-order: one for derive, four for trace."""
