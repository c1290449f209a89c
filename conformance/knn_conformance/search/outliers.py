"""The local outlier factor: exact neighbourhoods, then interval arithmetic over every valid one."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.metrics.numeric import ROUNDOFF
from knn_conformance.search.arrays import (
    Array,
    Doubles,
    Indices,
    Mask,
    among,
    offsets_of,
    order_within_owners,
    weighted_spans,
)
from knn_conformance.search.bounds import Bounds, widened
from knn_conformance.search.geometry import Geometry, GivenGeometry, geometry_of
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.points import BadRow
from knn_conformance.search.search import Progress, bounds, search
from knn_conformance.search.tuning import DEFAULT, Tuning
from knn_conformance.search.workers import Workers, working
from knn_reference import MalformedInput
from knn_reference.aggregation import Guard
from knn_reference.arguments import choice
from knn_reference.outliers import density_guard
from knn_reference.selection import TIE_RULES

_Term = Callable[[Indices, Indices | int, Indices], Array]
"""A number, not negative, for points, the columns of their distances, and their neighbours."""


def exact_lof(
    x: Array,
    k: int,
    metric: Any = "euclidean",
    ties: str = "any",
    lof_duplicates: str = "infinite",
    *,
    queries: Array | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
    tuning: Tuning = DEFAULT,
) -> Bounds:
    """Generic's `lof` for each row, or `novelty` for each query.

    Under `any`, the bounds hold for every valid choice among tied rows.
    """
    try:
        choice(ties, "ties", TIE_RULES)
        guard = density_guard(lof_duplicates)
    except MalformedInput as error:
        raise KnncheckError(str(error)) from None
    given = geometry_of(x, None, metric, tuning)
    # `last` is `first` on the rows in reverse.
    order = slice(None, None, -1 if ties == "last" else 1)
    rows = given.train.array[order, order] if isinstance(given, GivenGeometry) else given.train.array[order]

    def searched(points: Array | None, noun: str) -> tuple[_Neighbourhoods, Bounds]:
        geometry = geometry_of(rows, points, metric, tuning)
        try:
            found = search(geometry, k, workers, progress, tie_sets=ties in ("any", "keep"))
        except BadRow:
            given.train.check()
            raise
        for point in np.flatnonzero(np.signbit(found.distances[order if points is None else ..., 0]))[:1]:
            raise KnncheckError(f"{noun} {point} has a negative distance, so there is no local density")
        count = len(found.indices)
        if found.balls is None:
            found = replace(found, ball_of=np.full(count, -1))
        counts = found.nearer + found.tie_counts if ties == "keep" else np.full(count, k)
        return _Neighbourhoods(found, counts, len(rows), tuning.pairs), _distances(geometry, found, workers)

    with working(threads) as workers:
        around, distances = searched(None, "row")
        reach = _mean_reach(around, distances, distances, guard)
        if queries is None:
            factors = _factors(around, reach, reach)
            return Bounds(factors.low[order], factors.high[order])
        around, from_queries = searched(queries, "query")
        return _factors(around, _mean_reach(around, from_queries, distances, guard), reach)


def _distances(geometry: Geometry, found: Neighbours, workers: Workers) -> Bounds:
    """With exact zeros told apart from distances that underflow."""
    low, high = geometry.enclose(found.distances)
    zero = found.distances == 0
    firsts = zero & (found.ranks == np.arange(zero.shape[1]))
    high[firsts] = bounds(geometry, np.nonzero(firsts)[0], found.indices[firsts], workers)[1]
    return Bounds(np.maximum(low, 0.0), np.take_along_axis(high, found.ranks.astype(np.int64), axis=1))


@dataclass(frozen=True, eq=False)
class _Neighbourhoods:
    """Each point takes its strictly nearer rows, and then tied rows until it has `counts` in all."""

    found: Neighbours
    counts: Indices
    row_count: int
    budget: int

    def least(self, term: _Term) -> Doubles:
        """For each point, the least sum of the term over a valid neighbourhood."""
        return self._sums(term, 1)

    def greatest(self, term: _Term) -> Doubles:
        return self._sums(term, -1)

    def means(self, low: _Term, high: _Term, added: float = 0.0) -> Bounds:
        least = np.minimum(self.least(low), sys.float_info.max) / self.counts + added
        return widened(least, self.greatest(high) / self.counts + added, 2 * (self.counts + 8) * ROUNDOFF)

    def _sums(self, term: _Term, sign: int) -> Doubles:
        found, (m, k) = self.found, self.found.indices.shape
        certain = np.where(found.has_choice, found.nearer, k)
        terms = term(np.arange(m)[:, None], np.arange(k), found.indices)
        sums: Doubles = np.where(np.arange(k) < certain[:, None], terms, 0.0).sum(axis=1)
        for points, owners, rows, sizes in self._tied():
            terms = term(points[owners], k - 1, rows).astype(np.float64)
            order = order_within_owners(owners, sign * terms)
            terms, sizes = terms[order], sizes[order]
            before = offsets_of(sizes)[:-1]
            before -= before[np.searchsorted(owners, owners)]
            taken = np.clip((self.counts - certain)[points][owners] - before, 0, sizes)
            sums[points] += np.bincount(owners, np.where(taken > 0, terms, 0.0) * taken, len(points))
        return sums

    def _tied(self) -> Iterator[tuple[Indices, Indices, Indices, Indices]]:
        """Points that have a choice; then for each tied original, its point's position among those, its row,
        and how many tied rows it stands for. Copies have the same valid neighbourhoods, so one serves."""
        found = self.found
        choosing = np.flatnonzero(found.has_choice)
        if not choosing.size:
            return
        balls, n = found.stored_balls, self.row_count
        for span in weighted_spans(balls.lengths[found.ball_of[choosing]], self.budget):
            points = choosing[span]
            owners, rows = balls.listed(found.ball_of[points])
            nearer = np.arange(len(points))[:, None] * n + balls.copies.original_of(found.indices[points])
            nearer = np.sort(nearer[found.ranks[points] < found.ranks[points, -1:]])
            sizes = balls.copies.sizes(rows)
            if found.own is not None:
                sizes = sizes - (rows == balls.copies.original_of(points)[owners])
            yield points, owners, rows, np.where(among(owners * n + rows, nearer), 0, sizes)


@dataclass(frozen=True, eq=False)
class _MeanReach:
    """The reciprocal of the local density, over all valid neighbourhoods."""

    positive: Bounds
    """Holds every value but zero."""
    may_be_zero: Mask
    must_be_zero: Mask


def _mean_reach(around: _Neighbourhoods, distances: Bounds, among_rows: Bounds, guard: Guard) -> _MeanReach:
    def reach(ends: Doubles, of_rows: Doubles) -> _Term:
        return lambda points, columns, rows: np.maximum(ends[points, columns], of_rows[rows, -1])

    high = reach(distances.high, among_rows.high)
    means = around.means(reach(distances.low, among_rows.low), high, float(guard.epsilon))
    never = np.zeros(len(around.counts), bool)
    if guard.epsilon or distances.high[:, -1].all():
        return _MeanReach(means, never, never)
    may, must = around.least(high) == 0, around.greatest(high) == 0
    if guard.rule != "unit":
        return _MeanReach(means, may, must)
    unit = widened(1 / around.counts, 1 / around.counts, 4 * ROUNDOFF)
    return _MeanReach(_hull((~must, means), (may, unit)), never, never)


def _factors(around: _Neighbourhoods, own: _MeanReach, reach: _MeanReach) -> Bounds:
    """`own` is of the points that are scored, and `reach` of the rows."""
    low, high = own.positive.low, own.positive.high
    finite = around.means(
        lambda points, _, rows: low[points] / reach.positive.high[rows],
        lambda points, _, rows: np.where(
            reach.must_be_zero[rows], 0.0, high[points] / reach.positive.low[rows]
        ),
    )
    if not (own.may_be_zero.any() or reach.may_be_zero.any()):
        return finite
    # A zero is an infinite density. The factor is then 1, infinite or 0, as the reference defines it.
    beside_zero = around.greatest(lambda _, __, rows: reach.may_be_zero[rows]) > 0
    beside_none = around.least(lambda _, __, rows: reach.must_be_zero[rows]) == 0

    def exactly(value: float) -> Bounds:
        return Bounds(np.full_like(low, value), np.full_like(low, value))

    return _hull(
        (~own.must_be_zero & beside_none, finite),
        (~own.must_be_zero & beside_zero, exactly(np.inf)),
        (own.may_be_zero & beside_zero, exactly(1.0)),
        (own.may_be_zero & beside_none, exactly(0.0)),
    )


def _hull(*cases: tuple[Mask, Bounds]) -> Bounds:
    """Around the cases that are possible."""
    low = np.min([np.where(possible, each.low, np.inf) for possible, each in cases], axis=0)
    return Bounds(low, np.max([np.where(possible, each.high, 0.0) for possible, each in cases], axis=0))
