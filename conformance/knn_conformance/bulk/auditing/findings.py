"""What an audit finds."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, TypedDict

import numpy as np

from knn_conformance.bulk.auditing.grading import Grade
from knn_conformance.search.arrays import Indices
from knn_conformance.spec.declaration import Declaration

Outcome = Literal["pass", "fail", "no verdict"]


class _Lists(TypedDict):
    wrong: Indices
    explained: Indices
    undecided: Indices
    blind: Indices
    unjudged: Indices


def by_grade(queries: Indices, grades: Indices) -> _Lists:
    return _Lists(
        wrong=queries[grades == Grade.WRONG],
        explained=queries[grades == Grade.EXPLAINED],
        undecided=queries[(grades == Grade.WORST_CASE) | (grades == Grade.BLIND)],
        blind=queries[grades == Grade.BLIND],
        unjudged=queries[grades == Grade.UNJUDGED],
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Graded:
    """The queries that are not exact."""

    wrong: Indices
    explained: Indices
    """An error of the size that real programs make gives these answers."""
    undecided: Indices
    blind: Indices
    """Those of `undecided` where rounding would excuse even a poor answer. The rest need the worst case."""
    unjudged: Indices

    @property
    def doubted(self) -> Indices:
        """The queries that were not found right."""
        return np.sort(np.concatenate([self.wrong, self.undecided, self.unjudged]))

    @property
    def outcome(self) -> Outcome:
        return "fail" if self.wrong.size else "no verdict" if self.doubted.size else "pass"


@dataclass(frozen=True)
class WrongNeighbours:
    query: int
    found: int
    boundary: float
    """The k-th distance."""
    missed: list[tuple[int, float]]
    """Rows nearer than the k-th distance that the answer lacks, with their distances."""
    missed_at_boundary: int
    """How many more rows at the k-th distance it needed."""
    boundary_rows: list[int]
    """Some of the rows that could fill those places."""
    too_far: list[tuple[int, float]]
    repeated: list[int]
    padding: int
    own_row: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class NeighbourFindings(Graded):
    k: int
    found: Indices
    """For each query, how many of its k places are rightly filled."""
    worst: list[WrongNeighbours] = field(default_factory=list)

    @property
    def recall(self) -> Fraction:
        return Fraction(int(self.found.sum()), self.k * len(self.found))


@dataclass(frozen=True)
class WrongOrder:
    query: int
    earlier: tuple[int, float] | None
    """The row that comes too early, with its distance, or None for an empty place."""
    later: tuple[int, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderFindings(Graded):
    worst: list[WrongOrder] = field(default_factory=list)


@dataclass(frozen=True)
class WrongDistance:
    query: int
    row: int
    got: float
    expected: float


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceFindings(Graded):
    form: str
    """How the stored numbers were read."""
    worst: list[WrongDistance] = field(default_factory=list)


@dataclass(frozen=True)
class WrongPrediction:
    query: int
    got: Any
    expected: Any
    neighbours: list[tuple[int, float, Any]]
    """Rows with their distances and their labels or targets."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionFindings(Graded):
    judged: bool
    """False where there were no predictions, and only their dependence was worked out."""
    on_tie: Indices
    """Queries whose prediction depends on how an exact tie of distances or votes is broken."""
    on_rounding: Indices
    worst: list[WrongPrediction] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Audit:
    data: str
    metric: dict[str, Any]
    query_count: int
    k: int
    declaration: Declaration
    assumed: tuple[str, ...]
    """Which of precision and arithmetic were not declared."""
    min_recall: float | None = None
    neighbours: NeighbourFindings | None = None
    predictions: PredictionFindings | None = None
    failure: str | None = None
    """Why a live candidate gave nothing to judge."""
    hints: tuple[str, ...] = ()
    order: OrderFindings | None = None
    distances: DistanceFindings | None = None
    not_judged: tuple[str, ...] = ()
    """Why order or stored distances are no part of the verdict."""

    @property
    def recall(self) -> float | None:
        return float(self.neighbours.recall) if self.neighbours else None

    @property
    def neighbours_outcome(self) -> Outcome:
        if self.neighbours is None:
            return "pass"
        if self.min_recall is None:
            return self.neighbours.outcome
        return "pass" if float(self.neighbours.recall) >= self.min_recall else "fail"

    @property
    def deciding(self) -> list[Graded]:
        """The findings in which every query must be right."""
        neighbours = self.neighbours if self.min_recall is None else None
        return [each for each in (neighbours, self.order, self.distances, self.predictions) if each]

    @property
    def judged(self) -> bool:
        """False where there was only a listing of the predictions that depend on a tie or on rounding."""
        return bool(self.failure or self.neighbours or (self.predictions and self.predictions.judged))

    @property
    def outcome(self) -> Outcome:
        outcomes = {self.neighbours_outcome, *(each.outcome for each in self.deciding)}
        if self.failure or "fail" in outcomes:
            return "fail"
        return "pass" if self.judged and outcomes == {"pass"} else "no verdict"

    @property
    def passed(self) -> bool:
        """Every query was judged and found right or, with a least recall, that recall was reached."""
        return self.outcome == "pass"

    def __bool__(self) -> bool:
        """So that `assert audit(...)` can fail."""
        return self.passed
