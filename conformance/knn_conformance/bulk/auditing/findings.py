"""What an audit finds."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from knn_conformance.search.arrays import Indices
from knn_conformance.spec.declaration import Declaration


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


@dataclass(frozen=True, eq=False)
class NeighbourFindings:
    k: int
    found: Indices
    """For each query, how many of its k places are rightly filled."""
    wrong: Indices
    explained: Indices
    """Queries that are not exact, but that the declared rounding can answer so."""
    worst: list[WrongNeighbours] = field(default_factory=list)

    @property
    def recall(self) -> Fraction:
        return Fraction(int(self.found.sum()), self.k * len(self.found))


@dataclass(frozen=True)
class WrongPrediction:
    query: int
    got: Any
    expected: Any
    neighbours: list[tuple[int, float, Any]]
    """Rows with their distances and their labels or targets."""


@dataclass(frozen=True, eq=False)
class PredictionFindings:
    judged: bool
    """False where there were no predictions, and only their dependence was worked out."""
    wrong: Indices
    on_tie: Indices
    """Queries whose prediction depends on how an exact tie of distances or votes is broken."""
    on_rounding: Indices
    unjudged: Indices
    """Those of `on_rounding` whose prediction rounding leaves wholly open."""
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

    @property
    def recall(self) -> float | None:
        return float(self.neighbours.recall) if self.neighbours else None

    @property
    def neighbours_pass(self) -> bool:
        if self.neighbours is None:
            return True
        if self.min_recall is None:
            return not self.neighbours.wrong.size
        return float(self.neighbours.recall) >= self.min_recall

    @property
    def judged(self) -> bool:
        """False where there was only a listing of the predictions that depend on a tie or on rounding."""
        return bool(self.failure or self.neighbours or (self.predictions and self.predictions.judged))

    @property
    def passed(self) -> bool:
        return (
            self.judged
            and not self.failure
            and self.neighbours_pass
            and not (self.predictions and self.predictions.wrong.size)
        )

    def __bool__(self) -> bool:
        """So that `assert audit(...)` can fail."""
        return self.passed
