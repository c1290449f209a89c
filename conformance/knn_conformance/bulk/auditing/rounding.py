"""Generous, vectorised bounds on what a declared arithmetic can compute, and the rows they leave in play."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import localcontext
from fractions import Fraction
from functools import cached_property

import numpy as np

from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import distance_bounds, search_some
from knn_conformance.expect.distances import gauges_of
from knn_conformance.expect.intervals import CONTEXT, FORMATS
from knn_conformance.expect.scene import Scene
from knn_conformance.search.arrays import Doubles, Indices, spans
from knn_conformance.spec.declaration import Declaration
from knn_reference.metrics import Distances, Metric, parse_metric

# The error is read from `expect` at 32 distances per doubling. Across one step it varies by under 7%.
_STEPS = 64
_MARGIN = 1.25
_PAIRS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Rounding:
    dataset: Dataset
    declaration: Declaration

    @cached_property
    def metric(self) -> Metric:
        return parse_metric(self.dataset.metric)

    def low(self, distances: Doubles) -> Doubles:
        """Below the interval of any query and row that are this far apart."""
        return np.nextafter(distances - self._error(distances), -np.inf)

    def high(self, distances: Doubles) -> Doubles:
        return np.nextafter(distances + self._error(distances), np.inf)

    def corners(self) -> list[list[float]]:
        """Extra points that give a scene of a few rows the extent of all the data, where that matters."""
        return self._box if self.declaration.arithmetic == "wide" and self.metric.p is not None else []

    def rows_below(
        self, queries: Indices, ceilings: Doubles, k: int, most: int
    ) -> Iterator[tuple[int, Indices, bool]]:
        """For each position in `queries`: the nearest rows, ascending, that can be computed as no farther
        than its ceiling, and whether they are all such rows. The search stops widening at `most`."""
        pending, limit = np.arange(len(queries)), min(most, self.dataset.available)
        while pending.size:
            k, unfinished = min(4 * k + 8, limit), []
            for span in spans(len(pending), _PAIRS_AT_ONCE // k):
                batch = pending[span]
                found = search_some(self.dataset, queries[batch], k)
                lows, _ = distance_bounds(self.dataset, queries[batch, None], found.indices)
                inside = self.low(lows) <= ceilings[batch, None]
                for place, position in enumerate(batch.tolist()):
                    rows = found.indices[place, inside[place]]
                    if len(rows) < k or k == self.dataset.available:
                        yield position, np.sort(rows), True
                    elif k == limit:
                        yield position, np.sort(rows), False
                    else:
                        unfinished.append(position)
            pending = np.array(unfinished, np.int64)

    @cached_property
    def _ranges(self) -> list[Doubles]:
        """The least and the greatest of each column, for the rows and then for the queries."""
        sources = (self.dataset.train.values, self.dataset.asked.values)
        return [np.array([values.min(axis=0), values.max(axis=0)], np.float64) for values in sources]

    @cached_property
    def _box(self) -> list[list[float]]:
        ends = np.concatenate(self._ranges)
        low, high = ends.min(axis=0), ends.max(axis=0)
        if self.declaration.arithmetic == "wide":
            # A centre drifts with the number of points, of which a scene sees only a few.
            count = self.dataset.row_count + self.dataset.query_count
            drift = float(FORMATS[self.declaration.precision].error(count)) * np.abs(ends).max(axis=0)
            high = np.minimum(high + drift, sys.float_info.max)
        return [low.tolist(), high.tolist()]

    def _error(self, distances: Doubles) -> Doubles:
        if self.dataset.precomputed or not distances.size:
            return np.zeros(distances.shape)
        finite = np.isfinite(distances)
        mantissas, exponents = np.frexp(np.where(finite, np.abs(distances), 0))
        steps = [np.ldexp(whole(mantissas * _STEPS) / _STEPS, exponents) for whole in (np.floor, np.ceil)]
        grid, places = np.unique(np.minimum(steps, sys.float_info.max), return_inverse=True)
        errors = self._errors_at(grid.tolist())[places.reshape(2, *distances.shape)]
        return np.where(finite, _MARGIN * errors.max(axis=0), 0)

    def _errors_at(self, distances: list[float]) -> Doubles:
        """For the query with the largest coordinates, among rows that fill the data's box."""
        least, greatest = self._ranges[1]
        query = tuple(np.where(-least > greatest, least, greatest).tolist())
        scene = Scene(self.declaration, self.metric, [query], self._box, [Distances(distances, Fraction)])
        with localcontext(CONTEXT):
            (gauge,) = gauges_of(scene)
            ends = [(gauge.exact(place), *gauge.widest(place)) for place in range(len(distances))]
            return np.array([float(max(high - exact, exact - low)) for exact, low, high in ends])
