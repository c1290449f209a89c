"""Exact neighbours of arrays, in memory or mapped. Entries mean the doubles nearest to them."""

from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Doubles, Indices, ascending_set, spans
from knn_conformance.search.decide import Candidates, Decider
from knn_conformance.search.filters import Filter, filters, first_scorer
from knn_conformance.search.geometry import Geometry, Rows, geometry_of
from knn_conformance.search.groups import Groups, Members
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.small import SmallGroups
from knn_conformance.search.tuning import DEFAULT, Tuning
from knn_conformance.search.workers import ALONE, Workers, working

Progress = Callable[[int, int], None]
"""Told how many queries' worth of work is done and how many there are, in the caller's thread."""


def exact_neighbours(
    train: Rows | None,
    queries: Rows | None,
    k: int,
    metric: Any = "euclidean",
    *,
    groups: Groups | None = None,
    tie_sets: bool = True,
    progress: Progress | None = None,
    threads: int | None = None,
    tuning: Tuning = DEFAULT,
) -> Neighbours:
    """The k nearest training rows to each query, or with no queries, to each training row but itself.

    Under precomputed, `queries` is the m×n matrix and `train` is unused; with no queries it is the n×n one.
    With `groups`, k may be more than a query has rows, and rows that no query sees need not be valid.
    Raises `points.BadRow` for NaN, infinity or, under cosine, a zero vector.
    """
    geometry = geometry_of(train, queries, metric, tuning, groups)
    with working(threads) as workers:
        return search(geometry, k, workers, progress, tie_sets)


def pair_bounds(
    train: Rows | None,
    queries: Rows | None,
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
        n, m = geometry.row_count, len(geometry.queries)
        groups = geometry.groups or Groups(np.zeros(n, np.int8), np.zeros(m, np.int8))
        originals, self._pending = np.ones(n, bool), groups.of_queries >= 0
        originals[decider.copies.rows] = self._pending[decider.repeats.rows] = False
        count = int(groups.of_queries.max(initial=-1)) + 1
        self._labels = groups.of_queries
        self._rows = Members.of(groups.of_rows, originals, count)
        self._queries = Members.of(groups.of_queries, self._pending, count)
        self._answered, self._reported = m - len(self._queries.items), 0

    def run(self, workers: Workers) -> Neighbours:
        self._settle(self._small_groups(workers))
        for group in ascending_set(self._labels[self._pending]).tolist():
            self._climb(self._rows[group], self._queries[group], workers)
        self._report(self._answered)
        return self._decider.result()

    def _small_groups(self, workers: Workers) -> Iterator[Indices]:
        small = SmallGroups(self._geometry, self._rows, self._queries, self._decider.wanted)

        def decided(candidates: Candidates) -> Indices:
            self._decider.decide(candidates, ALONE)
            return candidates.queries

        yield from workers.map(lambda groups: decided(small.every_pair(groups)), small.to_measure())
        if (batches := small.to_score(workers.count)) and (scorer := first_scorer(self._geometry)):
            yield from workers.map(lambda jobs: decided(small.scored(scorer, jobs)), batches)

    def _climb(self, rows: Indices, queries: Indices, workers: Workers) -> None:
        """Try one filter after another on a group, until all its queries are answered."""

        def pending() -> Indices:
            return queries[self._pending[queries]]

        numbers = None if len(rows) == self._geometry.row_count else rows
        ladder = filters(
            self._geometry, numbers, min(self._decider.wanted, len(rows)), workers.count, pending
        )
        is_brief = len(rows) * self._geometry.train.dimensions <= 1 << 23
        while len(pending()):
            chosen = next(ladder)
            batches = chosen.batches(pending())
            # Threads share out the batches if there are many and each is brief, else each batch's rows.
            if is_brief and len(batches) >= 4 * workers.count:
                self._settle(workers.map(partial(self._answer, chosen, numbers, ALONE, False), batches))
            else:
                self._settle(map(partial(self._answer, chosen, numbers, workers, True), batches))

    def _answer(
        self, chosen: Filter, numbers: Indices | None, workers: Workers, reporting: bool, batch: Indices
    ) -> Indices:
        """The queries that the filter has answered."""

        def advance(fraction: float) -> None:
            if reporting:
                self._report(self._answered + int(fraction * (len(batch) - 1)))

        answered = [batch[:0]]
        for candidates in chosen.narrow(batch, workers, advance):
            self._decider.decide(candidates if numbers is None else candidates.renumbered(numbers), workers)
            answered.append(candidates.queries)
        return np.concatenate(answered)

    def _settle(self, answered: Iterator[Indices]) -> None:
        for queries in answered:
            self._pending[queries] = False
            self._answered += len(queries)
            self._report(self._answered)

    def _report(self, done: int) -> None:
        if self._progress is not None and done > self._reported:
            self._reported = done
            self._progress(done, len(self._pending))


def _check_k(geometry: Geometry, k: int) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise KnncheckError(f"k must be a whole number from 1 up, not {k!r}")
    available = max(geometry.row_count - geometry.within, 0)
    if k > available and not geometry.groups:
        raise KnncheckError(f"k is {k}, but there are only {available} rows to choose from")


def _checked(indices: Array, count: int, what: str) -> Indices:
    indices = np.asarray(indices, np.int64)
    outside = indices[(indices < 0) | (indices >= count)]
    if outside.size:
        raise KnncheckError(f"there is no {what} {outside[0]}: they run from 0 to {count - 1}")
    return indices
