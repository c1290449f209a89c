"""Training rows, queries and a metric, and the distance of any (query, row) pair at each level of rigour."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.array_form import ArrayForm
from knn_conformance.search.arrays import (
    Array,
    Doubles,
    Indices,
    Mask,
    among,
    ascending_set,
    offsets_of,
    run_starts,
    spans,
    weighted_spans,
)
from knn_conformance.search.bits import PackedBits
from knn_conformance.search.copies import NO_COPIES, Copies, find_copies
from knn_conformance.search.groups import Groups
from knn_conformance.search.points import Points
from knn_conformance.search.tuning import Tuning
from knn_reference import MalformedInput
from knn_reference.algebra import Exact
from knn_reference.metrics import Distances, Metric, parse_metric
from knn_reference.reals import nearest_double
from knn_reference.selection import by_rank

Rows = Array | PackedBits
_SMALLEST = 5e-324
_Measure = Callable[[Doubles, Doubles], Array]


def geometry_of(
    train: Rows | None, queries: Rows | None, spec: Any, tuning: Tuning, groups: Groups | None = None
) -> "Geometry":
    try:
        metric = spec if isinstance(spec, Metric) else parse_metric(spec)
    except MalformedInput as error:
        raise KnncheckError(str(error)) from None
    kind, within = metric_kind(metric.name), queries is None
    if kind.is_given:
        matrix = Points.of(np.asarray(train if within else queries), "train" if within else "queries")
        if within and len(matrix) != matrix.dimensions:
            raise KnncheckError(f"a precomputed self-search needs a square matrix, not {matrix.array.shape}")
        if groups:
            groups = groups.renumbered(matrix.dimensions, len(matrix))
            matrix = matrix.labelled(groups.of_queries)
        return GivenGeometry(matrix, matrix, within, tuning, groups)
    rows = Points.of(train, "train")
    asked = rows if queries is None else Points.of(queries, "queries")
    if asked.dimensions != rows.dimensions:
        raise KnncheckError(f"queries have {asked.dimensions} columns, but train has {rows.dimensions}")
    try:
        metric.require_width(rows.dimensions, "a row")
    except MalformedInput as error:
        raise KnncheckError(str(error)) from None
    form = kind.on_arrays(metric, rows.dimensions)
    if groups:
        groups = groups.renumbered(len(rows), len(asked))
        rows, asked = rows.labelled(groups.of_rows), asked.labelled(groups.of_queries)
    return PointGeometry(rows.under(form), asked.under(form), within, tuning, groups, metric, form)


@dataclass(frozen=True, eq=False)
class Geometry(ABC):
    train: Points
    queries: Points
    within: bool
    """Whether query i is training row i, and so not its own neighbour."""
    tuning: Tuning
    groups: Groups | None

    @property
    @abstractmethod
    def row_count(self) -> int: ...

    @abstractmethod
    def copies(self) -> tuple[Copies, Copies]:
        """Among the rows, and among the queries."""

    @abstractmethod
    def distances(self, queries: Indices, rows: Indices) -> Doubles:
        """Values that `enclose` turns into certified intervals."""

    @abstractmethod
    def enclose(self, values: Doubles) -> tuple[Doubles, Doubles]:
        """Bounds on the true distances. Both rise with the value."""

    @abstractmethod
    def bounds(self, queries: Indices, rows: Indices) -> tuple[Doubles, Doubles]:
        """Certified intervals, in which a distance of exactly zero is [0, 0]."""

    @abstractmethod
    def keys(self, queries: Indices, rows: Indices, clusters: Indices) -> Doubles:
        """Numbers that order each cluster exactly. Clusters are runs of one query's pairs, counted from 0."""


class GivenGeometry(Geometry):
    """`train` and `queries` are both the matrix of distances."""

    @property
    def row_count(self) -> int:
        return self.queries.dimensions

    def copies(self) -> tuple[Copies, Copies]:
        return NO_COPIES, NO_COPIES

    def distances(self, queries: Indices, rows: Indices) -> Doubles:
        given: Doubles = self.queries.array[queries, rows].astype(np.float64) + 0.0
        if not np.isfinite(given).all():
            self.queries.check()
        return given

    def enclose(self, values: Doubles) -> tuple[Doubles, Doubles]:
        return values, values.copy()

    def bounds(self, queries: Indices, rows: Indices) -> tuple[Doubles, Doubles]:
        return self.enclose(self.distances(queries, rows))

    def keys(self, queries: Indices, rows: Indices, clusters: Indices) -> Doubles:
        return self.distances(queries, rows)


@dataclass(frozen=True, eq=False)
class PointGeometry(Geometry):
    metric: Metric
    form: ArrayForm

    @property
    def row_count(self) -> int:
        return len(self.train)

    def copies(self) -> tuple[Copies, Copies]:
        m, directions = len(self.queries), self.form.directions
        of_rows, of_queries = (self.groups.of_rows, self.groups.of_queries) if self.groups else (None, None)
        uses = m if of_queries is None else int(np.bincount(of_queries[of_queries >= 0]).max(initial=0))
        among_rows = find_copies(self.train, uses, directions, of_rows)
        # Only identical queries share a result: multiples could round their distances differently.
        if self.within and not directions and not self.groups:
            return among_rows, among_rows
        return among_rows, find_copies(self.queries, m, None, of_queries)

    def distances(self, queries: Indices, rows: Indices) -> Doubles:
        values = self._estimates(queries, rows)
        for pair, exact in self._exact_values(queries, rows, np.isnan(values)):
            values[pair] = nearest_double(exact)
        return values

    def enclose(self, values: Doubles) -> tuple[Doubles, Doubles]:
        finite = np.clip(values, -sys.float_info.max, sys.float_info.max)
        error = np.abs(finite) * self.form.tolerance + 2 * _SMALLEST
        return finite - error, finite + error

    def bounds(self, queries: Indices, rows: Indices) -> tuple[Doubles, Doubles]:
        values = self._estimates(queries, rows)
        zero = values == 0
        for pair, exact in self._exact_values(queries, rows, np.isnan(values)):
            values[pair], zero[pair] = nearest_double(exact), exact == 0
        low, high = self.enclose(values)
        if not metric_kind(self.metric.name).can_be_negative:
            low = np.maximum(low, 0.0)
        return np.where(zero, 0.0, low), np.where(zero, 0.0, high)

    def keys(self, queries: Indices, rows: Indices, clusters: Indices) -> Doubles:
        """By the cheapest proof that works."""
        bounds = offsets_of(np.bincount(clusters))
        followers = np.flatnonzero(~run_starts(clusters))
        varied = np.zeros(len(bounds) - 1, bool)
        varied[clusters[followers[~self._identical(rows[followers], rows[followers - 1])]]] = True

        keys = np.zeros(len(rows))
        pairs = np.flatnonzero(varied[clusters])
        keys[pairs] = self._paired(self.form.exact_keys, queries[pairs], rows[pairs])
        unsettled = ascending_set(clusters[np.isnan(keys)])
        pairs = np.flatnonzero(among(clusters, unsettled))
        long_keys = np.empty(len(rows), object)
        long_keys[pairs] = self._paired(self.form.long_keys, queries[pairs], rows[pairs], object)
        for cluster in unsettled:
            span = slice(bounds[cluster], bounds[cluster + 1])
            exact = long_keys[span].tolist()
            if None in exact:
                exact = self.reference(int(queries[span.start]), rows[span]).keys
            keys[span] = _ranks(exact)
        return keys

    def reference(self, query: int, rows: Indices) -> Distances:
        point = self.queries.read(slice(query, query + 1))
        return self.metric.measure(point.tolist(), self.train.read(rows).tolist())[0]

    def _identical(self, rows: Indices, others: Indices) -> Mask:
        same = np.zeros(len(rows), bool)
        for span in self._steps(len(rows)):
            same[span] = (self.train.read(rows[span]) == self.train.read(others[span])).all(axis=1)
        return same

    def _estimates(self, queries: Indices, rows: Indices) -> Doubles:
        values = self.form.finished(self._totals(queries, rows))
        doubtful = np.flatnonzero(np.isnan(values))
        values[doubtful] = self._paired(self.form.second_look, queries[doubtful], rows[doubtful])
        return values

    def _totals(self, queries: Indices, rows: Indices) -> Doubles:
        """Training rows go unchecked here: a bad one gives NaN, and the second look names it."""
        starts = run_starts(queries)
        runs, offsets = np.cumsum(starts) - 1, np.append(np.flatnonzero(starts), len(rows))
        counts = np.diff(offsets)
        step = max(1, self.tuning.coordinates // self.train.dimensions)
        sums = np.empty(len(rows))
        for chunk in spans(len(counts), step):
            points = self.form.lifted(self.queries.read(queries[offsets[chunk]]))
            for group in weighted_spans(counts[chunk], step):
                first, last = offsets[chunk.start + group.start], offsets[chunk.start + group.stop]
                for start in range(first, last, 2 * step):
                    span = slice(start, min(start + 2 * step, last))
                    z = points[group if group.stop - group.start == 1 else runs[span] - chunk.start]
                    x = self.form.lifted(self.train.array[rows[span]])
                    sums[span] = self.form.totals(z, x)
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
            results[span] = measure(z, x)
        return results

    def _steps(self, pairs: int) -> list[slice]:
        return spans(pairs, self.tuning.coordinates // self.train.dimensions)


def _ranks(keys: Sequence[Any]) -> list[int]:
    ranks = [0] * len(keys)
    for nearer, row in pairwise(by_rank(keys, len(keys))):
        ranks[row] = ranks[nearer] + (keys[row] != keys[nearer])
    return ranks
