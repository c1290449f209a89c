"""A floating-point program whose every step can be swapped for a mistaken one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_conformance.diagnosis.simulation_setup import Array, PlainMetric, SimulationSetup
from knn_conformance.metrics.kernels import log_kernels, log_volume
from knn_conformance.spec.operations import Result
from knn_reference import id_order
from knn_reference.aggregation import FIRST_ALONE
from knn_reference.density import GAUSSIAN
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


def guarded_weights(divisors: Array, s: SimulationSetup) -> Array:
    rule, _, epsilon = s.zero_distance.partition(":")
    if rule in ("coincident", FIRST_ALONE):
        return (divisors == 0) * 1.0 if (divisors == 0).any() else 1 / divisors
    guarded: Array = np.maximum(divisors, float(epsilon)) if rule == "floor" else divisors + float(epsilon)
    return 1 / guarded


def guarded_density(reach: Array, s: SimulationSetup) -> Any:
    rule, _, epsilon = s.lof_duplicates.partition(":")
    return len(reach) if rule == "unit" and not reach.any() else 1 / (reach.mean() + float(epsilon or 0))


def outlier_ratio(own: Any, around: Array, s: SimulationSetup) -> Any:
    return 1 if own == around.mean() else around.mean() / own


def gaussian_exponent(squares: Array, h: float) -> Array:
    return -squares / (2 * h * h)


def weighted_median(values: Array, w: Array, s: SimulationSetup) -> Any:
    if not s.weight_power:
        return np.median(values)
    order = np.argsort(values)
    return values[order][np.argmax(np.cumsum(w[order]) >= w.sum() / 2)]


@dataclass(frozen=True)
class Simulation:
    """With no step swapped it is correct, within the ordinary range."""

    read: Callable[[SimulationSetup], SimulationSetup] = _same
    measure: Callable[[Array, Array, PlainMetric], Array] | None = None
    bend: Callable[[Array], Array] = _same
    """Changes the distances for all purposes."""
    rank_by: Callable[[Array], Array] = _same
    """Changes them for selection alone."""
    report: Callable[[Array], Array] = _same
    """Changes them for all but selection."""
    choose: Callable[[Array, int, str], Sequence[int]] = nearest
    others: Callable[[Array, int], Array] = lambda d, point: np.delete(np.arange(len(d)), point)
    """The rows that a point may choose from, given its distances."""
    searched: Callable[[SimulationSetup, int], Array] | None = None
    """For a query, a mask of the rows that are looked at."""
    deliver: Callable[[Array, Array, SimulationSetup, int], tuple[Array, Array]] = lambda rows, d, s, _: (
        rows,
        d,
    )
    """Changes a query's list of rows and distances, once they are found."""
    inside: Callable[[Array, float], Array] = np.less_equal
    fall_back: Callable[[Array], Array] = lambda d: np.arange(0)
    """From a query's distances, the rows that it takes when none is in range."""
    blank: Callable[[SimulationSetup], Any] = lambda s: np.nan
    """The answer for a query that has no rows."""
    weigh: Callable[[Array, SimulationSetup], Array] = guarded_weights
    divisor: Callable[[Array, SimulationSetup], Any] = lambda w, s: w.sum() or 1
    pool: Callable[[Array, Array], tuple[Array, Array]] = lambda values, w: (values, w)
    """Changes the neighbours' targets and weights before they are averaged."""
    tally: Callable[[Array, Array, SimulationSetup], Array] = _same
    """Changes each class's votes, given the neighbours' classes in order."""
    median: Callable[[Array, Array, SimulationSetup], Any] = weighted_median
    winners: Callable[[Array, Array], Array] = lambda scores, voters: np.flatnonzero(scores == scores.max())
    """From each class's score, and the neighbours' classes in order. A label is the first of these."""
    centre: Callable[[Array], Array] = lambda members: members.mean(axis=0)
    reach: Callable[[Array, Any, Array], Array] = lambda d, own, theirs: np.maximum(d, theirs)
    reads_backwards: bool = False
    """Reachability takes the distance from the neighbour to the point."""
    local_density: Callable[[Array, SimulationSetup], Any] = guarded_density
    factor: Callable[[Any, Array, SimulationSetup], Any] = outlier_ratio
    exponent: Callable[[Array, float], Array] = gaussian_exponent
    log_volume: Callable[[str, int], float] = log_volume
    """Of a kernel that is not the Gaussian, in so many dimensions."""
    mass: Callable[[Array], Any] = np.sum
    """What the sum of kernels is divided by, given the sample weights."""
    log_sum: Callable[[Array], Array] = lambda exponents: np.logaddexp.reduce(exponents, axis=1)
    log_normaliser: Callable[[int, int, float], Any] = lambda n, p, h: (
        np.log(n) + p / 2 * np.log(2 * np.pi * h * h)
    )
    below: Callable[[Array, float], Any] = lambda row, entry: (row < entry).sum()
    push: Callable[[Array], Array] = lambda d: d + float(OUT_OF_REACH) * np.eye(len(d))
    finish: Callable[[Array, SimulationSetup], Array] = _same
    """Changes the numbers of the answer."""
    id_key: Callable[[str], Any] = id_order.id_key
    amend: Callable[[Derived, SimulationSetup], Derived] = lambda derived, s: {}
    """The fields of an id-order result to change."""
    carry: Callable[["Simulation", list[Derived]], "Simulation"] = _same
    """The simulation for a trace's next frame, given the frames so far."""

    def _distances(self, s: SimulationSetup) -> Array:
        return self.bend(self.measure(s.z, s.x, s.metric) if self.measure else s.distances)

    def _near(self, s: SimulationSetup) -> Near:
        if s.by_radius:
            found = ((rows, d, d.argsort(kind="stable")) for rows, d in self._within_radius(s))
            return [(rows[order], d[order]) for rows, d, order in found]
        near = []
        for query, d in enumerate(self._distances(s)):
            rows = self._rows(s, query, self.others(d, query) if s.within else np.arange(len(d)))
            chosen = rows[np.array(self.choose(self.rank_by(d[rows]), s.k, s.ties), int)]
            near.append((chosen, self.report(d[chosen])))
        return near

    def _rows(self, s: SimulationSetup, query: int, rows: Array) -> Array:
        return rows[self.searched(s, query)[rows]] if self.searched else rows

    def _within_radius(self, s: SimulationSetup) -> Near:
        near = []
        for query, d in enumerate(self._distances(s)):
            rows = self._rows(s, query, np.flatnonzero(self.inside(self.rank_by(d), s.r)))
            rows = rows[np.argsort(d[rows], kind="stable")] if s.radius_order == "nearest" else rows
            rows = rows if len(rows) else self.fall_back(d)
            near.append((rows, self.report(d[rows])))
        return near

    def _listed(self, near: Near, s: SimulationSetup) -> dict[str, list[Any]]:
        near = [
            self.deliver(rows, d, s, query) for query, (rows, d) in zip(s.query_numbers, near, strict=False)
        ]
        distances = [self.finish(d, s).tolist() for _, d in near]
        return {"indices": [rows.tolist() for rows, _ in near], "distances": distances}

    def _neighbours(self, s: SimulationSetup) -> Near:
        """For each query, the chosen rows and their weights."""
        power, near = s.weight_power, self._near(s)
        if s.zero_distance == FIRST_ALONE:
            near = [(rows, d) if d[:1].all() else (rows[:1], d[:1]) for rows, d in near]
        return [(rows, self.weigh(d**power, s) if power else np.ones(len(d))) for rows, d in near]

    def _weight_matrix(self, s: SimulationSetup) -> list[Array]:
        return [np.bincount(rows, w, s.row_count) for rows, w in self._neighbours(s)]

    def _votes(self, rows: Array, w: Array, s: SimulationSetup) -> Array:
        return self.tally(np.bincount(s.labels[rows], w, len(s.classes)), s.labels[rows], s)

    def _shares(self, s: SimulationSetup) -> list[Array]:
        return [self._votes(rows, w, s) / self.divisor(w, s) for rows, w in self._neighbours(s)]

    def _elected(self, s: SimulationSetup) -> list[Array]:
        return [self.winners(self._votes(rows, w, s), s.labels[rows]) for rows, w in self._neighbours(s)]

    def _labels(self, s: SimulationSetup) -> list[Any]:
        return [
            s.classes[self.winners(self._votes(rows, w, s), s.labels[rows])[0]]
            if len(rows)
            else self.blank(s)
            for rows, w in self._neighbours(s)
        ]

    def _nearest_centroids(self, s: SimulationSetup) -> list[Array]:
        means = np.array([self.centre(s.x[s.labels == column]) for column in range(len(s.classes))])
        return [self.winners(-self.rank_by(d), s.labels) for d in self._distances(replace(s, x=means))]

    def _averages(self, s: SimulationSetup) -> Array:
        near = self._neighbours(s)

        def of_output(y: Array) -> list[Any]:
            return [
                self._average(y[rows], w, s) if len(rows) or not s.by_radius else self.blank(s)
                for rows, w in near
            ]

        return np.array(of_output(s.y) if s.y.ndim == 1 else list(map(of_output, s.y.T)), float).T

    def _average(self, targets: Array, weights: Array, s: SimulationSetup) -> Any:
        values, w = self.pool(targets, weights)
        averages: dict[str, Callable[[], Any]] = {
            "arithmetic": lambda: values @ w / self.divisor(w, s),
            "geometric": lambda: np.exp(np.log(values) @ w / self.divisor(w, s)),
            "harmonic": lambda: self.divisor(w, s) / ((1 / values) @ w),
            "median": lambda: self.median(values, w, s),
        }
        return averages[s.average]()

    def _log_densities(self, s: SimulationSetup) -> Any:
        squares, p = self.report(self._distances(s)), s.x.shape[1]
        normaliser = self.log_normaliser(self.mass(s.sample_weights), p, s.h * s.unit)
        if s.kernel == GAUSSIAN:
            exponents = self.exponent(squares, s.h)
        else:
            exponents = log_kernels(s.kernel, squares / (s.h * s.h))
            normaliser += self.log_volume(s.kernel, p) - log_volume(GAUSSIAN, p)
        return self.log_sum(exponents + np.log(s.sample_weights)) - normaliser

    def _counts(self, s: SimulationSetup) -> list[list[int]]:
        return [[self.below(row, entry) for entry in row] for row in self.rank_by(self._distances(s))]

    def _reach_matrix(self, s: SimulationSetup) -> list[Array]:
        farthest, apart = _k_distances(self._near(s)), self.push(self.report(self._distances(s)))
        return [self.reach(d, own, farthest) for d, own in zip(apart, farthest, strict=True)]

    def _local_densities(self, near: Near, s: SimulationSetup, fitted: Near | None = None) -> Array:
        """`fitted` has the rows' own neighbours, where `near` has those of new points."""
        farthest, theirs = _k_distances(near), _k_distances(fitted or near)
        if self.reads_backwards and not fitted:
            near = [(rows, s.distances[rows, point]) for point, (rows, _) in enumerate(near)]
        reach = (self.reach(d, own, theirs[rows]) for (rows, d), own in zip(near, farthest, strict=True))
        return np.array([self.local_density(each, s) for each in reach], float)

    def _outlier_factors(self, s: SimulationSetup) -> list[float]:
        near, fitted = self._near(s), self._near(s.of_rows) if s.is_novelty else None
        densities = self._local_densities(near, s, fitted)
        theirs = self._local_densities(fitted, s.of_rows) if fitted else densities
        return [self.factor(own, theirs[rows], s) for (rows, _), own in zip(near, densities, strict=True)]

    def _frames(self, setups: Sequence[SimulationSetup]) -> list[Derived]:
        derived: list[Derived] = []
        for s in setups:
            derived.append((self.carry(self, derived) if derived else self)._derived(self.read(s)))
        return [{"index": index, "derived": frame} for index, frame in enumerate(derived)]

    def _derived(self, s: SimulationSetup) -> Derived:
        d = self._distances(s)[0]
        ranked = self.rank_by(d).tolist()
        keys = [(ranked[row], self.id_key(sample.id), row) for row, sample in enumerate(s.state.samples)]
        derived = id_order.conclude(replace(s.state, k=s.k), self.report(d).tolist(), keys)
        ordered = [row["distance"] for row in derived["rows"]]
        derived["boundaryTie"] = 0 < s.k < len(d) and ordered[s.k - 1] == ordered[s.k]
        if derived["regression"] is not None:
            derived["regression"] = float(self.finish(np.float64(derived["regression"]), s))  # type: ignore[arg-type]
        return derived | self.amend(derived, s)


def _k_distances(near: Near) -> Array:
    return np.array([d.max() for _, d in near])


def _labels(winners: list[Array], s: SimulationSetup) -> list[int]:
    return [s.classes[best[0]] for best in winners]


def _marks(winners: list[Array], s: SimulationSetup) -> list[Array]:
    return [np.isin(np.arange(len(s.classes)), best) for best in winners]


Answering = Callable[[Simulation, Sequence[SimulationSetup]], Any]


def _single(answer: Callable[[Simulation, SimulationSetup], Any]) -> Answering:
    return lambda way, setups: answer(way, way.read(setups[0]))


def _numbers(compute: Callable[[Simulation, SimulationSetup], Any]) -> Answering:
    def answer(way: Simulation, s: SimulationSetup) -> Any:
        found = compute(way, s)
        if isinstance(found, list) and any(isinstance(each, str) for each in found):
            return found
        return way.finish(np.asarray(found, float), s).tolist()

    return _single(answer)


ANSWERING: dict[Result, Answering] = {
    Result.NEIGHBOUR_MASK: _numbers(Simulation._weight_matrix),
    Result.WEIGHTS: _numbers(Simulation._weight_matrix),
    Result.NEIGHBOUR_LIST: _single(lambda way, s: way._listed(way._near(s), s)),
    Result.RADIUS_LIST: _single(lambda way, s: way._listed(way._within_radius(s), s)),
    Result.VOTES: _numbers(lambda way, s: [way._votes(rows, w, s) for rows, w in way._neighbours(s)]),
    Result.WINNER_MASK: _numbers(lambda way, s: _marks(way._elected(s), s)),
    Result.WINNER: _numbers(Simulation._labels),
    Result.SHARES: _numbers(Simulation._shares),
    Result.AVERAGE: _numbers(Simulation._averages),
    Result.CENTROID_MASK: _numbers(lambda way, s: _marks(way._nearest_centroids(s), s)),
    Result.CENTROID: _numbers(lambda way, s: _labels(way._nearest_centroids(s), s)),
    Result.K_DISTANCE: _numbers(lambda way, s: _k_distances(way._near(s))),
    Result.REACH: _numbers(Simulation._reach_matrix),
    Result.LOCAL_DENSITY: _numbers(lambda way, s: way._local_densities(way._near(s), s)),
    Result.OUTLIER_FACTOR: _numbers(Simulation._outlier_factors),
    Result.DENSITY: _numbers(lambda way, s: np.exp(way._log_densities(s))),
    Result.LOG_DENSITY: _numbers(Simulation._log_densities),
    Result.COUNTS: _numbers(Simulation._counts),
    Result.PUSHED_DIAGONAL: _numbers(lambda way, s: way.push(way._distances(s))),
    Result.DISTANCE: _numbers(lambda way, s: way.report(way._distances(s))[0, 0]),
    Result.DERIVATION: _single(Simulation._derived),
    Result.TRACE: Simulation._frames,
}
"""How a simulation gives each kind of answer."""
