"""Training rows, queries and a metric, and the distance of any (query, row) pair at each level of rigour."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.search import estimates, grids, limbs
from knn_conformance.search.arrays import (
    Array,
    Doubles,
    Indices,
    Mask,
    run_starts,
    spans,
    weighted_spans,
)
from knn_conformance.search.points import Points
from knn_conformance.search.tuning import Tuning
from knn_reference import MalformedInput
from knn_reference.algebra import Exact
from knn_reference.metrics import Distances, Metric, parse_metric
from knn_reference.reals import nearest_double

_SMALLEST = 5e-324
_Measure = Callable[[Metric, Doubles, Doubles], Array]


@dataclass(frozen=True, eq=False)
class Problem:
    train: Points
    queries: Points
    metric: Metric
    within: bool
    """Whether query i is training row i, and so not its own neighbour."""
    tuning: Tuning

    @classmethod
    def of(cls, train: Array | None, queries: Array | None, spec: Any, tuning: Tuning) -> "Problem":
        try:
            metric = parse_metric(spec)
        except MalformedInput as error:
            raise KnncheckError(str(error)) from None
        nonzero = metric.name == "cosine"
        if metric.name == "precomputed" and queries is not None:
            matrix = Points.of(queries, "queries")
            return cls(matrix, matrix, metric, False, tuning)
        rows = Points.of(np.asarray(train), "train", nonzero)
        asked = rows if queries is None else Points.of(queries, "queries", nonzero)
        if asked.dimensions != rows.dimensions:
            raise KnncheckError(f"queries have {asked.dimensions} columns, but train has {rows.dimensions}")
        if metric.scales is not None and len(metric.scales) != rows.dimensions:
            raise KnncheckError(f"there are {len(metric.scales)} scales for {rows.dimensions} columns")
        if metric.name == "precomputed" and len(rows) != rows.dimensions:
            raise KnncheckError(f"a precomputed self-search needs a square matrix, not {rows.array.shape}")
        return cls(rows, asked, metric, queries is None, tuning)

    @property
    def precomputed(self) -> bool:
        return self.metric.name == "precomputed"

    @property
    def row_count(self) -> int:
        return self.queries.dimensions if self.precomputed else len(self.train)

    def distances(self, queries: Indices, rows: Indices) -> Doubles:
        """Values that `enclose` turns into certified intervals."""
        values = self._estimates(queries, rows)
        for pair, exact in self._exact_values(queries, rows, np.isnan(values)):
            values[pair] = nearest_double(exact)
        return values

    def enclose(self, values: Doubles) -> tuple[Doubles, Doubles]:
        """Bounds on the true distances. Both rise with the value."""
        if self.precomputed:
            return values, values
        finite = np.clip(values, -sys.float_info.max, sys.float_info.max)
        error = np.abs(finite) * estimates.tolerance(self.metric, self.train.dimensions) + 2 * _SMALLEST
        return finite - error, finite + error

    def bounds(self, queries: Indices, rows: Indices) -> tuple[Doubles, Doubles]:
        """Certified intervals, in which a distance of exactly zero is [0, 0]."""
        values = self._estimates(queries, rows)
        zero = values == 0
        for pair, exact in self._exact_values(queries, rows, np.isnan(values)):
            values[pair], zero[pair] = nearest_double(exact), exact == 0
        low, high = self.enclose(values)
        if self.metric.name not in ("dot", "precomputed"):
            low = np.maximum(low, 0.0)
        return np.where(zero, 0.0, low), np.where(zero, 0.0, high)

    def exact_keys(self, queries: Indices, rows: Indices) -> Doubles:
        """Per query, doubles that compare exactly as the distances do; NaN where there is no proof."""
        if self.precomputed:
            return self._estimates(queries, rows)
        return self._paired(grids.exact_keys, queries, rows)

    def long_keys(self, queries: Indices, rows: Indices) -> Array:
        """The same as Python objects, for more pairs at more cost; None where there is no proof."""
        return self._paired(limbs.long_keys, queries, rows, object)

    def identical(self, rows: Indices, others: Indices) -> Mask:
        same = np.zeros(len(rows), bool)
        if not self.precomputed:
            for span in self._steps(len(rows)):
                same[span] = (self.train.read(rows[span]) == self.train.read(others[span])).all(axis=1)
        return same

    def reference(self, query: int, rows: Indices) -> Distances:
        point = self.queries.read(slice(query, query + 1))
        return self.metric.measure(point.tolist(), self.train.read(rows).tolist())[0]

    def _estimates(self, queries: Indices, rows: Indices) -> Doubles:
        if self.precomputed:
            given = self.queries.array[queries, rows].astype(np.float64) + 0.0
            if not np.isfinite(given).all():
                self.queries.check()
            return given
        values = estimates.finished(self.metric, self.train.dimensions, self._totals(queries, rows))
        doubtful = np.flatnonzero(np.isnan(values))
        values[doubtful] = self._paired(estimates.second_look, queries[doubtful], rows[doubtful])
        return values

    def _totals(self, queries: Indices, rows: Indices) -> Doubles:
        """Training rows go unchecked here: a bad one gives NaN, and the second look names it."""
        starts = run_starts(queries)
        runs, offsets = np.cumsum(starts) - 1, np.append(np.flatnonzero(starts), len(rows))
        counts = np.diff(offsets)
        step = max(1, self.tuning.coordinates // self.train.dimensions)
        sums = np.empty(len(rows))
        for chunk in spans(len(counts), step):
            points = estimates.lifted(self.metric, self.queries.read(queries[offsets[chunk]]))
            for group in weighted_spans(counts[chunk], step):
                first, last = offsets[chunk.start + group.start], offsets[chunk.start + group.stop]
                for start in range(first, last, 2 * step):
                    span = slice(start, min(start + 2 * step, last))
                    z = points[group if group.stop - group.start == 1 else runs[span] - chunk.start]
                    x = estimates.lifted(self.metric, self.train.array[rows[span]])
                    sums[span] = estimates.totals(self.metric, z, x)
        return sums

    def _exact_values(self, queries: Indices, rows: Indices, wanted: Mask) -> Iterator[tuple[int, Exact]]:
        pairs = np.flatnonzero(wanted)
        for run in np.split(pairs, np.flatnonzero(run_starts(queries[pairs])))[1:]:
            for span in self._steps(len(run)):
                part = run[span]
                exact = self.reference(int(queries[part[0]]), rows[part]).values(range(len(part)))
                yield from zip(part.tolist(), exact, strict=True)

    def _paired(self, measure: _Measure, queries: Indices, rows: Indices, kind: type = float) -> Array:
        results: Array = np.empty(len(rows), kind)
        for span in self._steps(len(rows)):
            z = np.ascontiguousarray(self.queries.read(queries[span]), np.float64)
            x = np.ascontiguousarray(self.train.read(rows[span]), np.float64)
            results[span] = measure(self.metric, z, x)
        return results

    def _steps(self, pairs: int) -> list[slice]:
        return spans(pairs, self.tuning.coordinates // self.train.dimensions)
