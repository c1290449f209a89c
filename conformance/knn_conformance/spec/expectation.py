"""The stored form of what a correct program may answer. Plain data: a fixture holds it as it is."""

from typing import Any, Literal, NotRequired, TypedDict


class Group(TypedDict):
    """Rows that every correct program finds equally far: one row, or a binding tie."""

    rows: list[int]
    span: NotRequired[list[int]]
    """The two ends of the group's interval, as ranks among the ends of the contest's intervals."""
    nearest: NotRequired[float]
    tolerance: NotRequired[float]


class Contest(TypedDict):
    """The rows of one query whose place ties or rounding leave open."""

    row: int
    groups: list[Group]
    k: NotRequired[int]
    """How many places the groups compete for. Without it, each group may be in or out."""


class Alternative(TypedDict):
    """Another admissible value for one row of the answer or, without `row`, for all of it."""

    row: NotRequired[int]
    low: Any
    high: NotRequired[Any]
    """Absent when the value must equal `low`."""


class Expectation(TypedDict, total=False):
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
    exact: Any
    nearest: Any
    tolerance: Any
    alternatives: list[Alternative]

    # Masks and neighbour lists. A list's distances are in `exact`, `nearest` and `tolerance`.
    indices: list[list[int]]
    columns: int
    """The width of a mask, or of a matrix that is zero outside `indices`."""
    contests: list[Contest]

    # id-order: one entry for derive, four for trace.
    frames: list[dict[str, Any]]
