"""What an audit finds. Rows and queries are numbers while it works, and ids in what it hands back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, Literal, Self, TypedDict

import numpy as np

from knn_conformance.bulk.auditing.grading import Grade
from knn_conformance.search.arrays import Array, Doubles, Indices
from knn_conformance.spec.declaration import Declaration
from knn_reference.index import Id

Outcome = Literal["pass", "fail", "no verdict"]
SECTIONS = ("neighbours", "returned", "order", "distances", "predictions", "probabilities", "outlier_scores")
"""The fields of an `Audit` that hold findings."""
_CHANCE = 1e-6
"""An index that has the least recall under some size of filter is failed there at most this often."""
_FOR_EACH_QUERY = {"for each query": True}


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
    """Those of `undecided` where rounding would excuse even a poor answer."""
    unjudged: Indices
    digits: str | None = None
    """How the numbers were saved, if some query needs that."""
    shortened: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    """The queries that need it."""
    coarse: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    """Those of `undecided` whose numbers are right as far as they go, which is not far enough."""

    @property
    def doubted(self) -> Indices:
        """The queries that were not found right."""
        return np.sort(np.concatenate([self.wrong, self.undecided, self.unjudged]))

    @property
    def at_worst(self) -> Indices:
        """Those of `undecided` that need the worst case of rounding."""
        return np.setdiff1d(self.undecided, np.concatenate([self.blind, self.coarse]))

    @property
    def outcome(self) -> Outcome:
        return "fail" if self.wrong.size else "no verdict" if self.doubted.size else "pass"

    def grades(self, queries: Indices) -> Indices:
        """The inverse of `by_grade`."""
        lists = self.wrong, self.unjudged, self.blind, self.undecided, self.explained
        grades = Grade.WRONG, Grade.UNJUDGED, Grade.BLIND, Grade.WORST_CASE, Grade.EXPLAINED
        return np.select([np.isin(queries, each) for each in lists], grades, Grade.EXACT)

    def named(self, ids: Array) -> Self:
        """With these ids in place of the numbers in its lists of queries."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if not each.metadata}
        lists: dict[str, Any] = {
            name: ids[value] for name, value in values.items() if isinstance(value, np.ndarray)
        }
        return replace(self, **lists)


@dataclass(frozen=True)
class WrongNeighbours:
    query: Id
    found: int
    places: int
    """k, or the number of rows that the query can see if that is less."""
    boundary: float | None
    """The distance of the last of those."""
    missed: list[tuple[Id, float]]
    """Rows nearer than the k-th distance that the answer lacks, with their distances."""
    missed_at_boundary: int
    """How many more rows at the k-th distance it needed."""
    boundary_rows: list[Id]
    """Some of the rows that could fill those places."""
    too_far: list[tuple[Id, float]]
    excluded: list[Id]
    repeated: list[Id]
    padding: int
    surplus: int
    own_row: bool


@dataclass(frozen=True)
class FilterBand:
    """The queries whose filter lets through from `least` to `most` rows."""

    least: int
    most: int
    queries: int
    recall: float | None
    short: int
    """How many of their lists have fewer rows than they should."""

    def falls_short_of(self, least_recall: float) -> bool:
        """By more than the choice of queries explains, going by Hoeffding's bound for a mean of shares."""
        if self.recall is None or self.recall >= least_recall:
            return False
        pairs = (self.recall, least_recall), (1 - self.recall, 1 - least_recall)
        divergence = sum(
            got * math.log(got / claimed) if claimed else math.inf for got, claimed in pairs if got
        )
        return self.queries * divergence > -math.log(_CHANCE)


def mean_recall(found: Indices, places: Indices) -> Fraction | None:
    """Over the queries that have something to find."""
    totals = np.bincount(places, found)
    shares = [Fraction(int(total), count) for count, total in enumerate(totals.tolist()) if count]
    return sum(shares, Fraction()) / int(np.count_nonzero(places)) if shares else None


@dataclass(frozen=True, eq=False, kw_only=True)
class NeighbourFindings(Graded):
    k: int
    found: Indices = field(metadata=_FOR_EACH_QUERY)
    """How many of its places are rightly filled."""
    places: Indices = field(metadata=_FOR_EACH_QUERY)
    short: Indices
    """The queries whose lists have fewer rows than they should."""
    by_filter_size: list[FilterBand] = field(default_factory=list)
    worst: list[WrongNeighbours] = field(default_factory=list)

    @property
    def recall(self) -> Fraction | None:
        return mean_recall(self.found, self.places)

    @property
    def recalls(self) -> Doubles:
        """Of each query that has something to find."""
        return np.asarray(self.found[self.places > 0] / self.places[self.places > 0])


@dataclass(frozen=True)
class WrongRow:
    query: Id
    row: Id
    why: str


@dataclass(frozen=True, eq=False, kw_only=True)
class ReturnedFindings(Graded):
    """What no approximation excuses."""

    deleted: Indices
    filtered: Indices
    repeated: Indices
    too_long: Indices
    worst: list[WrongRow] = field(default_factory=list)


@dataclass(frozen=True)
class WrongOrder:
    query: Id
    earlier: tuple[Id, float] | None
    """The row that comes too early, with its distance, or None for an empty place."""
    later: tuple[Id, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderFindings(Graded):
    worst: list[WrongOrder] = field(default_factory=list)


@dataclass(frozen=True)
class WrongDistance:
    query: Id
    row: Id
    got: float
    expected: float


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceFindings(Graded):
    form: str
    """How the stored numbers were read."""
    worst: list[WrongDistance] = field(default_factory=list)


@dataclass(frozen=True)
class WrongPrediction:
    query: Id
    got: Any
    expected: Any
    neighbours: list[tuple[Id, float, Any]]
    """Rows with their distances and their labels or targets."""
    output: str | None = None
    """Which of several."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionFindings(Graded):
    judged: bool
    """False where there were no predictions, and only their dependence was worked out."""
    on_tie: Indices
    """Queries whose prediction depends on how an exact tie of distances or votes is broken."""
    on_rounding: Indices
    worst: list[WrongPrediction] = field(default_factory=list)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """A query that several parts judge gets the worst of its grades."""

        def union(name: str) -> Indices:
            return np.unique(np.concatenate([getattr(each, name) for each in parts]))

        lists = {name: union(name) for name, each in vars(parts[0]).items() if isinstance(each, np.ndarray)}
        worse = lists["wrong"]
        for name in ("unjudged", "undecided", "explained"):
            lists[name], worse = np.setdiff1d(lists[name], worse), np.union1d(worse, lists[name])
        lists |= {name: np.intersect1d(lists[name], lists["undecided"]) for name in ("blind", "coarse")}
        lists["on_rounding"] = np.setdiff1d(lists["on_rounding"], lists["on_tie"])
        return cls(
            judged=parts[0].judged,
            digits=" or ".join(dict.fromkeys(each.digits for each in parts if each.digits)) or None,
            worst=[one for each in parts for one in each.worst],
            **lists,
        )


@dataclass(frozen=True)
class WrongScore:
    query: Id
    got: float
    expected: float


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreFindings(Graded):
    negated: bool
    lof_duplicates: str
    worst: list[WrongScore] = field(default_factory=list)


@dataclass(frozen=True)
class ShownCause:
    """An explanation that the answers bear out."""

    code: str
    sentence: str


@dataclass(frozen=True, eq=False)
class Audit:
    data: str
    metric: dict[str, Any]
    query_count: int
    k: int
    """0 under a radius."""
    declaration: Declaration
    assumed: dict[str, str]
    """Which of k, precision and arithmetic were not given, and what each was taken from, if anything."""
    min_recall: float | None = None
    neighbours: NeighbourFindings | None = None
    predictions: PredictionFindings | None = None
    failure: str | None = None
    """Why a live candidate gave nothing to judge."""
    hints: tuple[str, ...] = ()
    order: OrderFindings | None = None
    distances: DistanceFindings | None = None
    not_judged: tuple[str, ...] = ()
    """What is no part of the verdict, and why."""
    returned: ReturnedFindings | None = None
    probabilities: PredictionFindings | None = None
    outlier_scores: ScoreFindings | None = None
    causes: tuple[ShownCause, ...] = ()
    distance_error: float | None = None
    query_ids: Array | None = None
    radius: float | None = None

    @property
    def sections(self) -> dict[str, Graded]:
        return {name: found for name in SECTIONS if (found := getattr(self, name))}

    @property
    def recall(self) -> float | None:
        recall = self.neighbours.recall if self.neighbours else None
        return None if recall is None else float(recall)

    @property
    def neighbours_outcome(self) -> Outcome:
        if self.neighbours is None:
            return "pass"
        if self.recall is None:
            return "fail" if self.neighbours.wrong.size else "no verdict"
        if self.min_recall is None:
            return self.neighbours.outcome
        return "pass" if self.recall >= self.min_recall and not self.failed_bands else "fail"

    @property
    def failed_bands(self) -> list[FilterBand]:
        """The sizes of filter that lack the least recall. Large tenants must not hide the small ones."""
        if self.neighbours is None or self.min_recall is None:
            return []
        return [band for band in self.neighbours.by_filter_size if band.falls_short_of(self.min_recall / 2)]

    @property
    def deciding(self) -> list[Graded]:
        """The findings in which every query must be right."""
        return [
            each for each in self.sections.values() if each is not self.neighbours or self.min_recall is None
        ]

    @property
    def judged(self) -> bool:
        """False where there was only a listing of the predictions that depend on a tie or on rounding."""
        return bool(self.failure) or any(getattr(each, "judged", True) for each in self.sections.values())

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

    def adding(self, *remarks: str | ShownCause, **findings: Any) -> "Audit":
        """With these findings, and with further hints and causes."""
        hints = (*self.hints, *(each for each in remarks if isinstance(each, str)))
        causes = (*self.causes, *(each for each in remarks if isinstance(each, ShownCause)))
        return replace(
            self, hints=tuple(dict.fromkeys(hints)), causes=tuple(dict.fromkeys(causes)), **findings
        )
