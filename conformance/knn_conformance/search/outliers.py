"""The local outlier factor: exact neighbourhoods, then interval arithmetic."""

import sys
from typing import Any

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Indices, offsets_of, owners_of, ranges
from knn_conformance.search.estimates import ROUNDOFF
from knn_conformance.search.intervals import Interval, widened
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.problem import Problem
from knn_conformance.search.search import Progress, bounds, search
from knn_conformance.search.tuning import DEFAULT, Tuning
from knn_conformance.search.workers import Workers, working
from knn_reference import MalformedInput
from knn_reference.aggregation import Guard
from knn_reference.arguments import choice
from knn_reference.outliers import density_guard
from knn_reference.selection import TIE_RULES


def exact_lof(
    x: Array,
    k: int,
    metric: Any = "euclidean",
    ties: str = "any",
    lof_duplicates: str = "infinite",
    *,
    progress: Progress | None = None,
    threads: int | None = None,
    tuning: Tuning = DEFAULT,
) -> Interval:
    """Generic's `lof` for each row. Under `any`, `first`'s neighbourhoods stand for all the valid ones."""
    try:
        choice(ties, "ties", TIE_RULES)
        guard = density_guard(lof_duplicates)
    except MalformedInput as error:
        raise KnncheckError(str(error)) from None
    problem = Problem.of(x, None, metric, tuning)
    with working(threads) as workers:
        found = search(problem, k, workers, progress)
        distances = _distances(problem, found, workers)
        counts, places, rows = _neighbourhoods(found, ties)
        owners = owners_of(counts)
        reach = [np.maximum(end[owners, places], end[rows, -1]) for end in (distances.low, distances.high)]
        return _factors(_mean_reach(Interval(*reach), counts, guard), counts, rows)


def _distances(problem: Problem, found: Neighbours, workers: Workers) -> Interval:
    """With exact zeros told apart from distances that underflow."""
    negative = np.flatnonzero(np.signbit(found.distances[:, 0]))
    if negative.size:
        raise KnncheckError(f"row {negative[0]} has a negative distance, so there is no local density")
    low, high = problem.enclose(found.distances)
    zero = found.distances == 0
    high[zero] = bounds(problem, np.nonzero(zero)[0], found.indices[zero], workers)[1]
    return Interval(np.maximum(low, 0.0), high)


def _neighbourhoods(found: Neighbours, ties: str) -> tuple[Indices, Indices, Indices]:
    """Each point's number of neighbours; each neighbour's column in `found.distances`, and its row."""
    k = found.indices.shape[1]
    tie_starts, tie_counts = found.tie_offsets[:-1], np.diff(found.tie_offsets)
    nearer = (found.indices == found.tie_indices[tie_starts, None]).argmax(axis=1)
    taken = tie_counts if ties == "keep" else k - nearer
    if ties == "last":
        tie_starts = tie_starts + tie_counts - taken
    counts = nearer + taken
    owners = owners_of(counts)
    places = ranges(np.zeros_like(counts), counts)
    tied = places >= nearer[owners]
    places[tied] = k - 1
    rows = found.indices[owners, places]
    rows[tied] = found.tie_indices[ranges(tie_starts, taken)]
    return counts, places, rows


def _means(terms: Interval, counts: Indices, added: float = 0.0) -> Interval:
    starts = offsets_of(counts)[:-1]
    low = np.minimum(np.add.reduceat(terms.low, starts), sys.float_info.max)
    high = np.add.reduceat(terms.high, starts)
    return widened(low / counts + added, high / counts + added, 2 * (counts + 8) * ROUNDOFF)


def _mean_reach(reach: Interval, counts: Indices, guard: Guard) -> Interval:
    """The reciprocal of the local density: [0, 0] just where that is infinite."""
    means = _means(reach, counts, float(guard.epsilon))
    if guard.epsilon:
        return means
    zero = np.maximum.reduceat(reach.high, offsets_of(counts)[:-1]) == 0
    unit = widened(1 / counts, 1 / counts, 4 * ROUNDOFF)
    low, high = (unit.low, unit.high) if guard.rule == "unit" else (0.0, 0.0)
    return Interval(np.where(zero, low, means.low), np.where(zero, high, means.high))


def _factors(reach: Interval, counts: Indices, rows: Indices) -> Interval:
    owners = owners_of(counts)
    ratios = Interval(reach.low[owners] / reach.high[rows], reach.high[owners] / reach.low[rows])
    factors = _means(ratios, counts)
    infinite = reach.high == 0
    beside_infinite = np.logical_or.reduceat(infinite[rows], offsets_of(counts)[:-1])
    special = [infinite & beside_infinite, beside_infinite, infinite], [1.0, np.inf, 0.0]
    return Interval(np.select(*special, factors.low), np.select(*special, factors.high))
