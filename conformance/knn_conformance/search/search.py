"""Exact neighbours of arrays, in memory or mapped. Entries mean the doubles nearest to them."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Doubles, Indices, spans
from knn_conformance.search.decide import Decider
from knn_conformance.search.filters import Filter, filters
from knn_conformance.search.geometry import Geometry, geometry_of
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.tuning import DEFAULT, Tuning
from knn_conformance.search.workers import ALONE, Workers, working

Progress = Callable[[int, int], None]
"""Told how many queries' worth of work is done and how many there are, in the caller's thread."""


def exact_neighbours(
    train: Array | None,
    queries: Array | None,
    k: int,
    metric: Any = "euclidean",
    *,
    tie_sets: bool = True,
    progress: Progress | None = None,
    threads: int | None = None,
    tuning: Tuning = DEFAULT,
) -> Neighbours:
    """The k nearest training rows to each query, or with no queries, to each training row but itself.

    Under precomputed, `queries` is the m×n matrix and `train` is unused; with no queries it is the n×n one.
    Raises `points.BadRow` for NaN, infinity or, under cosine, a zero vector.
    """
    geometry = geometry_of(train, queries, metric, tuning)
    with working(threads) as workers:
        return search(geometry, k, workers, progress, tie_sets)


def pair_bounds(
    train: Array | None,
    queries: Array | None,
    query_indices: Array,
    rows: Array,
    metric: Any = "euclidean",
    *,
    threads: int | None = None,
) -> tuple[Doubles, Doubles]:
    """Certified low and high for the distance from each query index to its row. The two arrays broadcast."""
    geometry = geometry_of(train, queries, metric, DEFAULT)
    query_indices, rows = np.broadcast_arrays(
        _checked(query_indices, len(geometry.queries), "query"), _checked(rows, geometry.row_count, "row")
    )
    with working(threads) as workers:
        low, high = bounds(geometry, query_indices.ravel(), rows.ravel(), workers)
    return low.reshape(rows.shape), high.reshape(rows.shape)


def bounds(geometry: Geometry, queries: Indices, rows: Indices, workers: Workers) -> tuple[Doubles, Doubles]:
    low, high = np.empty(len(rows)), np.empty(len(rows))

    def fill(span: slice) -> None:
        low[span], high[span] = geometry.bounds(queries[span], rows[span])

    list(workers.map(fill, spans(len(rows), geometry.tuning.decision)))
    return low, high


def search(
    geometry: Geometry, k: int, workers: Workers, progress: Progress | None = None, tie_sets: bool = True
) -> Neighbours:
    _check_k(geometry, k)
    return _Search(geometry, Decider(geometry, k, tie_sets), progress).run(workers)


class _Search:
    def __init__(self, geometry: Geometry, decider: Decider, progress: Progress | None) -> None:
        self._geometry, self._decider, self._progress = geometry, decider, progress
        self._train = geometry.train
        if len(decider.copies):
            self._train = geometry.train.only(decider.copies.distinct(geometry.row_count))
        self._pending = np.ones(len(geometry.queries), bool)
        self._pending[decider.repeats.rows] = False
        self._answered, self._reported = len(decider.repeats), 0

    def run(self, workers: Workers) -> Neighbours:
        ladder = filters(
            self._geometry, self._train, self._decider.wanted, workers.count, self._pending_queries
        )
        while self._pending.any():
            for queries in self._apply(next(ladder), workers):
                self._pending[queries] = False
                self._answered += len(queries)
                self._report(self._answered)
        return self._decider.result()

    def _pending_queries(self) -> Indices:
        return np.flatnonzero(self._pending)

    def _apply(self, chosen: Filter, workers: Workers) -> Iterator[Indices]:
        """Threads share out the batches if there are many and each is brief, else each batch's rows."""
        batches = chosen.batches(self._pending_queries())
        if len(batches) >= 4 * workers.count and self._geometry.train.array.size <= 1 << 23:
            return workers.map(lambda batch: self._answer(chosen, batch, ALONE, False), batches)
        return (self._answer(chosen, batch, workers, True) for batch in batches)

    def _answer(self, chosen: Filter, batch: Indices, workers: Workers, reporting: bool) -> Indices:
        """The queries that the filter has answered."""

        def advance(fraction: float) -> None:
            if reporting:
                self._report(self._answered + int(fraction * (len(batch) - 1)))

        numbers, answered = self._train.subset, []
        for candidates in chosen.narrow(batch, workers, advance):
            self._decider.decide(candidates if numbers is None else candidates.renumbered(numbers), workers)
            answered.append(candidates.queries)
        return np.concatenate(answered)

    def _report(self, done: int) -> None:
        if self._progress is not None and done > self._reported:
            self._reported = done
            self._progress(done, len(self._pending))


def _check_k(geometry: Geometry, k: int) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise KnncheckError(f"k must be a whole number from 1 up, not {k!r}")
    available = max(geometry.row_count - geometry.within, 0)
    if k > available:
        raise KnncheckError(f"k is {k}, but there are only {available} rows to choose from")


def _checked(indices: Array, count: int, what: str) -> Indices:
    indices = np.asarray(indices, np.int64)
    outside = indices[(indices < 0) | (indices >= count)]
    if outside.size:
        raise KnncheckError(f"there is no {what} {outside[0]}: they run from 0 to {count - 1}")
    return indices
