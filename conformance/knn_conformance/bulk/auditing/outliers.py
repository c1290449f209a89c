"""Judges stored local outlier factors, of the training rows or of new points among them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from knn_conformance.bulk.auditing.findings import Graded, WrongScore, by_grade
from knn_conformance.bulk.auditing.grading import COARSE, Grade, grade
from knn_conformance.bulk.auditing.rounding import Bound, Rounding, Typical, Unrounded, rows_below
from knn_conformance.bulk.auditing.sets import is_binding_tie
from knn_conformance.expect.intervals import FORMATS
from knn_conformance.search.arrays import Doubles, Indices, Mask
from knn_conformance.search.neighbours import Neighbours
from knn_reference.outliers import density_guard

MOST_RIVALS = 256
MOST_CHOICES = 128
"""Of neighbours, for one point."""
MOST_COMBINED = 1 << 15
"""Of the densities of one point's neighbours."""
MOST_IN_VAIN = 32
"""After so many points whose score no choice gave, the choices of the rest are not worth their time."""


@dataclass(frozen=True, eq=False)
class Searched:
    """Points with one more than k neighbours, where there are that many."""

    rounding: Rounding
    found: Neighbours


@dataclass(frozen=True, eq=False)
class _Contest:
    """The rows that can be among a point's neighbours. The first `sure` of them are."""

    rows: Indices
    ends: Doubles
    sure: int
    counts: range
    """How many of the others it takes."""
    whole: bool

    def mean_between(self, terms: Doubles) -> Doubles:
        """From the ends of a term for each row, those of its mean over any choice."""
        lows, highs = np.sort(terms[0, self.sure :]), np.sort(terms[1, self.sure :])[::-1]
        sums = np.cumsum(np.column_stack([terms[:, : self.sure].sum(axis=1), [lows, highs]]), axis=1)
        means = sums[:, self.counts] / (self.sure + np.array(self.counts))
        return np.array([means[0].min(), means[1].max()])


class _PossibleNeighbours:
    """What a program within a bound can take for each point's neighbours."""

    def __init__(self, searched: Searched, bound: Bound | Unrounded, k: int) -> None:
        self.rounding, self._bound, self._k = searched.rounding, bound, k
        self._truth = truth = searched.found.narrowed(k)
        points = np.arange(len(truth.indices))
        self.rows = truth.indices
        self.ends = self._ends(points[:, None], self.rows)
        self.k_distances = self.ends.max(axis=2)
        lows, highs = bound.order_ends(points[:, None], searched.found.indices)
        ceilings = highs[:, :k].max(axis=1)
        contested = np.flatnonzero((lows[:, k:] <= ceilings[:, None]).any(axis=1))
        self.contests: dict[int, _Contest] = {}
        for at, rows, _, whole in rows_below(bound, contested, ceilings[contested], k, k + MOST_RIVALS):
            point = int(contested[at])
            self.contests[point] = contest = self._contest(point, rows, whole)
            self.k_distances[:, point] = np.partition(contest.ends, k - 1, axis=1)[:, k - 1]

    def _ends(self, points: Indices, rows: Indices) -> Doubles:
        ends = np.maximum(np.array(self._bound.ends(points, rows)), 0)
        if self._bound is self.rounding:
            # The worst case is generous even where nothing is rounded, and zero matters to a density.
            unrounded = ends[0] == 0
            pairs = (each[unrounded] for each in np.broadcast_arrays(points, rows))
            ends[1][unrounded] *= Typical(self.rounding).ends(*pairs)[1] != 0
        return ends

    def _contest(self, point: int, rows: Indices, whole: bool) -> _Contest:
        k, rule, truth = self._k, self.rounding.declaration.ties, self._truth
        lows, highs = self._bound.order_ends(np.array(point), rows)
        is_sure = highs < (np.partition(lows, k)[k] if len(rows) > k else np.inf)
        sure, rivals = rows[is_sure], rows[~is_sure]
        if rule != "any" and rivals.size:
            ties = truth.ties(point)
            if isinstance(self._bound, Unrounded) or (
                np.isin(rivals, ties).all() and is_binding_tie(self.rounding, point, rivals)
            ):
                nearer = truth.indices[point, : truth.nearer[point]]
                taken = {"first": ties[: k - len(nearer)], "last": ties[len(nearer) - k :], "keep": ties}[
                    rule
                ]
                sure, rivals, whole = np.append(nearer, taken), rivals[:0], True
        rows, places = np.append(sure, rivals), max(k - len(sure), 0)
        counts = range(places, (len(rivals) if rule == "keep" else places) + 1)
        return _Contest(rows, self._ends(np.array(point), rows), len(sure), counts, whole)

    def choices(self, point: int) -> tuple[list[Indices], bool]:
        """Positions among a contest's rows, and whether these are all. Copies of a row are alike."""
        contest, dataset = self.contests[point], self.rounding.dataset
        alike: dict[bytes, list[int]] = {}
        for position, row in enumerate(contest.rows[contest.sure :].tolist(), contest.sure):
            key = b"%d" % row if dataset.precomputed else dataset.train.values[row].tobytes()
            alike.setdefault(key, []).append(position)
        picks = (each for count in contest.counts for each in _picks(list(alike.values()), count))
        found = [np.array([*range(contest.sure), *each]) for each in islice(picks, MOST_CHOICES + 1)]
        return found, contest.whole and len(found) <= MOST_CHOICES


def _picks(groups: list[list[int]], count: int) -> Iterator[list[int]]:
    """Every way to take so many, where only the number from each group matters."""
    if not count:
        yield []
        return
    supply = sum(map(len, groups))
    for at, group in enumerate(groups):
        supply -= len(group)
        for taken in range(min(count, len(group)), max(count - supply, 1) - 1, -1):
            yield from (group[:taken] + rest for rest in _picks(groups[at + 1 :], count - taken))


class _Reaches:
    """The mean reach of each point to its neighbours, which is the reciprocal of its density."""

    def __init__(self, near: _PossibleNeighbours, k_distances: Doubles, guard: str) -> None:
        self.near, self._k_distances, self._guard = near, k_distances, density_guard(guard)
        self._options: dict[int, tuple[list[Indices], Doubles, bool]] = {}
        self._densities: dict[int, tuple[Doubles, bool]] = {}
        self.hull = self._mean(np.maximum(near.ends, k_distances[:, near.rows]))
        self.is_open = np.zeros(len(near.rows), bool)
        self.is_open[list(near.contests)] = True
        for point, contest in near.contests.items():
            reaches = self._of(contest)
            least, most = self._mean(contest.mean_between(reaches)[:, None])
            is_unit = self._guard.rule == "unit" and not reaches[0].min()
            self.hull[:, point] = (least, most) if contest.whole and not is_unit else (0, np.inf)

    def _of(self, contest: _Contest) -> Doubles:
        return np.maximum(contest.ends, self._k_distances[:, contest.rows])

    def _mean(self, reaches: Doubles) -> Doubles:
        means = reaches.mean(axis=-1) + float(self._guard.epsilon)
        is_unit = (means[1] == 0) & (self._guard.rule == "unit")
        return np.asarray(np.where(is_unit, 1 / reaches.shape[-1], means))

    def options(self, point: int) -> tuple[list[Indices], Doubles, bool]:
        """Each choice of neighbours, the ends of its mean reach, and whether these are all the choices."""
        if not self.is_open[point]:
            return [self.near.rows[point]], self.hull[:, point, None], True
        if point not in self._options:
            contest, (choices, whole) = self.near.contests[point], self.near.choices(point)
            reaches = self._of(contest)
            means = np.column_stack([self._mean(reaches[:, each]) for each in choices])
            self._options[point] = [contest.rows[each] for each in choices], means, whole
        return self._options[point]

    def densities(self, point: int) -> tuple[Doubles, bool]:
        """The ends of each density that the point can have, and whether these are all."""
        if point not in self._densities:
            _, means, whole = self.options(point)
            self._densities[point] = (
                np.array(list(set(zip(*(1 / means[::-1]).tolist(), strict=True)))).T,
                whole,
            )
        return self._densities[point]


def _factors(own: Doubles, densities: Doubles) -> Doubles:
    """From the ends of a point's mean reach, and of the mean density of its neighbours."""
    low, high = own * densities
    ends = np.array([np.where(np.isnan(low), 0, low), np.where(np.isnan(high), np.inf, high)])
    return np.where((own[1] == 0) & np.isinf(densities[0]), 1.0, ends)


@dataclass(frozen=True, eq=False)
class _Factors:
    own: _Reaches
    rows: _Reaches
    error: float

    def fit(self, ends: Doubles, low: Doubles, high: Doubles) -> Mask:
        return np.asarray((ends[0] * (1 - self.error) <= high) & (low <= ends[1] * (1 + self.error)))

    def grades(self, points: Indices, lows: Doubles, highs: Doubles) -> Indices:
        """EXPLAINED, or BLIND if only a wide interval holds the score, or WRONG, or UNJUDGED."""
        near, densities = self.own.near, 1 / self.rows.hull[::-1]
        ends = _factors(self.own.hull[:, points], densities[:, near.rows[points]].mean(axis=2))
        grades = np.where(self.fit(ends, lows, highs), _by_width(ends), Grade.WRONG)
        is_open = self.rows.is_open[near.rows[points]].any(axis=1) & (grades != Grade.WRONG)
        in_vain = 0
        for at in np.flatnonzero(is_open | self.own.is_open[points]).tolist():
            point, grades[at] = int(points[at]), Grade.UNJUDGED
            if self._is_outside(point, densities, lows[at], highs[at]):
                grades[at] = Grade.WRONG
            elif in_vain < MOST_IN_VAIN:
                grades[at] = self._by_choices(point, densities, lows[at], highs[at])
                in_vain += grades[at] > Grade.BLIND
        return grades

    def _is_outside(self, point: int, densities: Doubles, low: Doubles, high: Doubles) -> bool:
        if (contest := self.own.near.contests.get(point)) is None or not contest.whole:
            return False
        around = contest.mean_between(densities[:, contest.rows])
        return not self.fit(_factors(self.own.hull[:, point], around), low, high)

    def _by_choices(self, point: int, densities: Doubles, low: Doubles, high: Doubles) -> int:
        choices, means, whole = self.own.options(point)
        for rows, own in zip(choices, means.T, strict=True):
            if not self.fit(_factors(own, densities[:, rows].mean(axis=1)), low, high):
                continue
            is_open = self.rows.is_open[rows]
            totals = densities[:, rows[~is_open]].sum(axis=1, keepdims=True)
            for row in rows[is_open].tolist():
                terms, all_of_them = self.rows.densities(row)
                totals = (totals[:, :, None] + terms[:, None]).reshape(2, -1)
                if totals.shape[1] > MOST_COMBINED:
                    totals = totals[:, np.unique(totals[0], return_index=True)[1]]
                    all_of_them, totals = False, totals[:, :: totals.shape[1] // MOST_COMBINED + 1]
                whole &= all_of_them
            ends = _factors(own[:, None], totals / len(rows))
            if (fitting := self.fit(ends, low, high)).any():
                return int(_by_width(ends[:, fitting]).min())
        return Grade.WRONG if whole else Grade.UNJUDGED


def _by_width(ends: Doubles) -> Indices:
    return np.where(ends[1] <= ends[0] * (1 + COARSE), Grade.EXPLAINED, Grade.BLIND)


@dataclass(frozen=True, eq=False)
class OutlierJudge:
    """`points` are scored against `rows`, which is the self-search. Without queries the two are one."""

    points: Searched
    rows: Searched
    k: int
    _made: dict[tuple[type, str, str], _Factors] = field(default_factory=dict)

    def factors(self, bound: Bound | None, guard: str) -> _Factors:
        rounding = bound.rounding if isinstance(bound, Typical) else bound or self.points.rounding
        declaration = rounding.declaration

        def near(searched: Searched) -> _PossibleNeighbours:
            model = replace(searched.rounding, declaration=declaration)
            own = (
                Typical(model) if isinstance(bound, Typical) else model if bound else Unrounded(model.dataset)
            )
            return _PossibleNeighbours(Searched(model, searched.found), own, self.k)

        if (key := (type(bound), declaration.arithmetic, guard)) not in self._made:
            rows = near(self.rows)
            reaches = _Reaches(rows, rows.k_distances, guard)
            own = (
                reaches if self.points is self.rows else _Reaches(near(self.points), rows.k_distances, guard)
            )
            self._made[key] = _Factors(
                own, reaches, float(FORMATS[declaration.precision].error(2 * self.k + 6))
            )
        return self._made[key]

    def judge(self, guard: str, points: Indices, scores: Doubles, slack: Doubles | float = 0.0) -> Graded:
        claim = _Scores(self, guard, points, scores - slack, scores + slack)
        exact = claim.within(None, np.arange(len(points))) == Grade.EXPLAINED
        truth = self.points.found.only(points).narrowed(self.k)
        return Graded(**by_grade(points, grade(self.points.rounding, points, truth, exact, claim)))

    def glance(self, guard: str, points: Indices, scores: Doubles, slack: Doubles | float) -> Graded:
        """By the typical error alone, which is enough to compare readings."""
        factors = self.factors(Typical(self.points.rounding), guard)
        return Graded(**by_grade(points, factors.grades(points, scores - slack, scores + slack)))

    def worked(self, guard: str, point: int, got: float) -> WrongScore:
        factors = self.factors(None, guard)
        (rows, *_), means, _ = factors.own.options(point)
        around = np.mean([1 / factors.rows.options(row)[1][::-1, 0] for row in rows.tolist()], axis=0)
        expected = float(f"{_factors(means[:, 0], around).mean():.12g}")
        return WrongScore(self.points.rounding.dataset.query_id(point), got, expected)


@dataclass(frozen=True, eq=False)
class _Scores:
    outliers: OutlierJudge
    guard: str
    points: Indices
    lows: Doubles
    highs: Doubles

    @cached_property
    def _latest(self) -> Indices:
        return np.zeros(len(self.points), np.int64)

    def within(self, bound: Bound | None, places: Indices) -> Indices:
        factors = self.outliers.factors(bound, self.guard)
        self._latest[places] = factors.grades(self.points[places], self.lows[places], self.highs[places])
        return self._latest[places]

    def explained(self, typical: Typical, places: Indices) -> Mask:
        return np.asarray(self.within(typical, places) <= Grade.BLIND)

    def blind(self, typical: Typical, places: Indices) -> Mask:
        return np.asarray(self._latest[places] == Grade.BLIND)

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        untried, grades = self._latest[places] == Grade.UNJUDGED, self.within(rounding, places)
        return np.where(grades > Grade.BLIND, grades, np.where(untried, Grade.UNJUDGED, Grade.WORST_CASE))
