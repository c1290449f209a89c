"""A floating-point program whose every step can be swapped for a mistaken one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_conformance.diagnosis.simulation_setup import Array, Ruler, Setup
from knn_conformance.spec.operations import Result
from knn_reference import id_order
from knn_reference.keep_ties import OUT_OF_REACH
from knn_reference.selection import by_rank

Derived = dict[str, Any]
"""An id-order result, or one of its rows, as JSON holds it."""
Near = list[tuple[Array, Array]]
"""For each query, the chosen rows and their distances."""


def _same(value: Any, *_: Any) -> Any:
    return value


def nearest(d: Array, k: int, ties: str = "first") -> list[int]:
    """The reference's ranking, spared the rows that are too far to matter."""
    rows = np.flatnonzero(~(d > np.partition(d, k - 1)[k - 1])) if 0 < k < len(d) else np.arange(len(d))
    return list(rows[by_rank(d[rows].tolist(), k, ties)])


def guarded_weights(divisors: Array, s: Setup) -> Array:
    rule, _, epsilon = s.zero_distance.partition(":")
    if rule == "coincident":
        return (divisors == 0) * 1.0 if (divisors == 0).any() else 1 / divisors
    guarded: Array = np.maximum(divisors, float(epsilon)) if rule == "floor" else divisors + float(epsilon)
    return 1 / guarded


def guarded_density(reach: Array, s: Setup) -> Any:
    rule, _, epsilon = s.lof_duplicates.partition(":")
    return len(reach) if rule == "unit" and not reach.any() else 1 / (reach.mean() + float(epsilon or 0))


def outlier_ratio(own: Any, around: Array, s: Setup) -> Any:
    return 1 if own == around.mean() else around.mean() / own


def gaussian_exponent(squares: Array, h: float) -> Array:
    return -squares / (2 * h * h)


def weighted_median(values: Array, w: Array, s: Setup) -> Any:
    if not s.weight_power:
        return np.median(values)
    order = np.argsort(values)
    return values[order][np.argmax(np.cumsum(w[order]) >= w.sum() / 2)]


@dataclass(frozen=True)
class Simulation:
    """With no step swapped it is correct, within the ordinary range."""

    read: Callable[[Setup], Setup] = _same
    measure: Callable[[Array, Array, Ruler], Array] | None = None
    bend: Callable[[Array], Array] = _same
    """Changes the distances for all purposes."""
    rank_by: Callable[[Array], Array] = _same
    """Changes them for selection alone."""
    report: Callable[[Array], Array] = _same
    """Changes them for all but selection."""
    choose: Callable[[Array, int, str], Sequence[int]] = nearest
    others: Callable[[Array, int], Array] = lambda d, point: np.delete(np.arange(len(d)), point)
    """The rows that a point may choose from, given its distances."""
    searched: Callable[[Setup, int], Array] | None = None
    """For a query, a mask of the rows that are looked at."""
    inside: Callable[[Array, float], Array] = np.less_equal
    weigh: Callable[[Array, Setup], Array] = guarded_weights
    divisor: Callable[[Array, Setup], Any] = lambda w, s: w.sum() or 1
    pool: Callable[[Array, Array], tuple[Array, Array]] = lambda values, w: (values, w)
    """Changes the neighbours' targets and weights before they are averaged."""
    tally: Callable[[Array, Array, Setup], Array] = _same
    """Changes each class's votes, given the neighbours' classes in order."""
    median: Callable[[Array, Array, Setup], Any] = weighted_median
    winners: Callable[[Array, Array], Array] = lambda scores, voters: np.flatnonzero(scores == scores.max())
    """From each class's score, and the neighbours' classes in order. A label is the first of these."""
    centre: Callable[[Array], Array] = lambda members: members.mean(axis=0)
    reach: Callable[[Array, Any, Array], Array] = lambda d, own, theirs: np.maximum(d, theirs)
    reads_backwards: bool = False
    """Reachability takes the distance from the neighbour to the point."""
    local_density: Callable[[Array, Setup], Any] = guarded_density
    factor: Callable[[Any, Array, Setup], Any] = outlier_ratio
    exponent: Callable[[Array, float], Array] = gaussian_exponent
    log_sum: Callable[[Array], Array] = lambda exponents: np.logaddexp.reduce(exponents, axis=1)
    log_normaliser: Callable[[int, int, float], Any] = lambda n, p, h: (
        np.log(n) + p / 2 * np.log(2 * np.pi * h * h)
    )
    below: Callable[[Array, float], Any] = lambda row, entry: (row < entry).sum()
    push: Callable[[Array], Array] = lambda d: d + float(OUT_OF_REACH) * np.eye(len(d))
    finish: Callable[[Array, Setup], Array] = _same
    """Changes the numbers of the answer."""
    id_key: Callable[[str], Any] = id_order.id_key
    amend: Callable[[Derived, Setup], Derived] = lambda derived, s: {}
    """The fields of an id-order result to change."""
    carry: Callable[["Simulation", list[Derived]], "Simulation"] = _same
    """The simulation for a trace's next frame, given the frames so far."""

    def answer(self, kind: Result, given: list[Setup]) -> Any:
        if kind is Result.TRACE:
            derived: list[Derived] = []
            for s in given:
                derived.append((self.carry(self, derived) if derived else self)._derived(self.read(s)))
            return [{"index": index, "derived": frame} for index, frame in enumerate(derived)]
        s = self.read(given[0])
        if kind is Result.DERIVATION:
            return self._derived(s)
        if kind in (Result.NEIGHBOUR_LIST, Result.RADIUS_LIST):
            near = self._near(s) if kind is Result.NEIGHBOUR_LIST else self._within_radius(s)
            distances = [self.finish(d, s).tolist() for _, d in near]
            return {"indices": [rows.tolist() for rows, _ in near], "distances": distances}
        return self.finish(np.asarray(self._numbers(kind, s), float), s).tolist()

    def _distances(self, s: Setup) -> Array:
        return self.bend(self.measure(s.z, s.x, s.metric) if self.measure else s.distances)

    def _near(self, s: Setup) -> Near:
        near = []
        for query, d in enumerate(self._distances(s)):
            rows = self._rows(s, query, self.others(d, query) if s.within else np.arange(len(d)))
            chosen = rows[np.array(self.choose(self.rank_by(d[rows]), s.k, s.ties), int)]
            near.append((chosen, self.report(d[chosen])))
        return near

    def _rows(self, s: Setup, query: int, rows: Array) -> Array:
        return rows[self.searched(s, query)[rows]] if self.searched else rows

    def _within_radius(self, s: Setup) -> Near:
        near = []
        for query, d in enumerate(self._distances(s)):
            rows = self._rows(s, query, np.flatnonzero(self.inside(self.rank_by(d), s.r)))
            near.append((rows, self.report(d[rows])))
        return near

    def _weights(self, d: Array, s: Setup) -> Array:
        return self.weigh(d**s.weight_power, s) if s.weight_power else np.ones(len(d))

    def _numbers(self, kind: Result, s: Setup) -> Any:
        if kind is Result.DISTANCE:
            return self.report(self._distances(s))[0, 0]
        if kind is Result.COUNTS:
            return [[self.below(row, entry) for entry in row] for row in self.rank_by(self._distances(s))]
        if kind is Result.PUSHED_DIAGONAL:
            return self.push(self._distances(s))
        if kind in (Result.DENSITY, Result.LOG_DENSITY):
            log_sums = self.log_sum(self.exponent(self.report(self._distances(s)), s.h))
            logarithms = log_sums - self.log_normaliser(len(s.x), s.x.shape[1], s.h * s.unit)
            return np.exp(logarithms) if kind is Result.DENSITY else logarithms
        if kind in (Result.CENTROID, Result.CENTROID_MASK):
            means = np.array([self.centre(s.x[s.labels == column]) for column in range(len(s.classes))])
            scores = [-self.rank_by(d) for d in self._distances(replace(s, x=means))]
            return [self._decision(kind, each, s.labels, s) for each in scores]
        if kind in (Result.K_DISTANCE, Result.REACH, Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR):
            return self._outliers(kind, s)
        return [self._for_query(kind, rows, self._weights(d, s), s) for rows, d in self._near(s)]

    def _for_query(self, kind: Result, rows: Array, w: Array, s: Setup) -> Any:
        if kind in (Result.NEIGHBOUR_MASK, Result.WEIGHTS):
            return np.bincount(rows, w, s.row_count)
        if kind is Result.AVERAGE:
            return self._average(*self.pool(s.y[rows], w), s)
        votes = self.tally(np.bincount(s.labels[rows], w, len(s.classes)), s.labels[rows], s)
        if kind in (Result.WINNER, Result.WINNER_MASK):
            return self._decision(kind, votes, s.labels[rows], s)
        return votes if kind is Result.VOTES else votes / self.divisor(w, s)

    def _decision(self, kind: Result, scores: Array, voters: Array, s: Setup) -> Any:
        best = self.winners(scores, voters)
        if kind in (Result.WINNER, Result.CENTROID):
            return s.classes[best[0]]
        return np.isin(np.arange(len(scores)), best)

    def _average(self, values: Array, w: Array, s: Setup) -> Any:
        if s.average == "median":
            return self.median(values, w, s)
        if s.average == "geometric":
            return np.exp(np.log(values) @ w / self.divisor(w, s))
        if s.average == "harmonic":
            return self.divisor(w, s) / ((1 / values) @ w)
        return values @ w / self.divisor(w, s)

    def _outliers(self, kind: Result, s: Setup) -> Any:
        near = self._near(s)
        k_distances = np.array([d.max() for _, d in near])
        if kind is Result.K_DISTANCE:
            return k_distances
        if kind is Result.REACH:
            apart = self.push(self.report(self._distances(s)))
            return [self.reach(d, own, k_distances) for d, own in zip(apart, k_distances, strict=True)]
        if self.reads_backwards:
            near = [(rows, s.distances[rows, point]) for point, (rows, _) in enumerate(near)]
        reach = [
            self.reach(d, own, k_distances[rows]) for (rows, d), own in zip(near, k_distances, strict=True)
        ]
        densities = np.array([self.local_density(each, s) for each in reach], float)
        if kind is Result.LOCAL_DENSITY:
            return densities
        return [self.factor(own, densities[rows], s) for (rows, _), own in zip(near, densities, strict=True)]

    def _derived(self, s: Setup) -> Derived:
        d = self._distances(s)[0]
        ranked = self.rank_by(d).tolist()
        keys = [(ranked[row], self.id_key(sample.id), row) for row, sample in enumerate(s.state.samples)]
        derived = id_order.conclude(replace(s.state, k=s.k), self.report(d).tolist(), keys)
        ordered = [row["distance"] for row in derived["rows"]]
        derived["boundaryTie"] = 0 < s.k < len(d) and ordered[s.k - 1] == ordered[s.k]
        if derived["regression"] is not None:
            derived["regression"] = float(self.finish(np.float64(derived["regression"]), s))  # type: ignore[arg-type]
        return derived | self.amend(derived, s)
