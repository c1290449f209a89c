"""Scores from SciPy's coordinate differences: slower than a product, but free of cancellation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_conformance.metrics.array_form import ByNorm, ByTable
from knn_conformance.metrics.numeric import ROUNDOFF
from knn_conformance.search.arrays import Array, Doubles

_LARGEST_POWER = 32
_SCIPY_NAMES = {1.0: "cityblock", 2.0: "euclidean", math.inf: "chebyshev"}


@dataclass(frozen=True)
class NormScorer:
    """The Lp distance between the places of two rows."""

    norm: ByNorm
    dimensions: int
    """Of a place."""
    dtype = np.float64

    @property
    def p(self) -> float:
        """A high power would overflow, and is close enough to the largest difference to filter by that."""
        return self.norm.p if self.norm.p <= _LARGEST_POWER else math.inf

    @cached_property
    def periods(self) -> Doubles | None:
        if self.norm.box is None:
            return None
        return np.asarray(np.clip(np.divide(self.norm.box, self.norm.scales or 1.0), 2.0**-1000, self._limit))

    def prepare_rows(self, rows: Array) -> tuple[Doubles, Doubles]:
        points = np.asarray(self.norm.place(rows), np.float64)
        if self.norm.scales is not None:
            points = points / self.norm.scales
        # Clipping prevents overflow, and brings no two points farther apart.
        points = np.clip(points, -self._limit, self._limit, order="C")
        return points if self.periods is None else points % self.periods, np.zeros(len(points))

    def prepare_queries(self, queries: Array) -> tuple[Doubles, Doubles]:
        """A query's size is the absolute error of its scores."""
        points, errors = self.prepare_rows(queries)
        errors += 2 * self.dimensions / self._limit
        extents = np.abs(points).sum(axis=1)
        errors += 2 * (self.norm.place_error + self.norm.relative_place_error * extents)
        if self.periods is not None:
            extents[:] = self.periods.sum()
            errors += 8 * ROUNDOFF * extents
        if self.norm.scales is not None:
            errors += 3 * ROUNDOFF * extents
        errors[extents > self._limit / 2] = np.inf
        return points, errors

    def score(self, tile: Array, block: Array, out: Array) -> None:
        if self.periods is not None:
            out[:] = self._wrapped(tile, block, self.periods)
            return
        from scipy.spatial.distance import cdist  # Slow to import, and most searches never get here.

        if self.p in _SCIPY_NAMES:
            cdist(tile, block, _SCIPY_NAMES[self.p], out=out)
        else:
            cdist(tile, block, "minkowski", p=self.p, out=out)

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array | None = None) -> Array:
        stretch = 1 + (self.dimensions + 32) * 2.0**-38 + 4 * self.norm.relative_place_error
        if self.norm.p != self.p:
            stretch *= self.dimensions ** (1 / self.norm.p)
        ceilings = (scores + 3 * query_sizes) * stretch
        return np.where(scores < self._limit / 4, ceilings, np.inf)

    def _wrapped(self, tile: Doubles, block: Doubles, periods: Doubles) -> Array:
        totals = np.zeros((len(tile), len(block)))
        for column, period in enumerate(periods):
            gaps = np.abs(tile[:, column, None] - block[:, column])
            np.minimum(gaps, period - gaps, out=gaps)
            totals = np.maximum(totals, gaps) if self.p == math.inf else totals + gaps**self.p
        return totals if self.p == math.inf else np.asarray(totals ** (1 / self.p))

    @property
    def _limit(self) -> float:
        return math.pow(2, 900 if self.p == math.inf else 900 // self.p)


@dataclass(frozen=True)
class TableScorer:
    """A metric's own scores."""

    own: ByTable
    dtype = np.float64

    def prepare_rows(self, rows: Array) -> tuple[Doubles, Doubles]:
        return np.ascontiguousarray(rows, np.float64), np.zeros(len(rows))

    def prepare_queries(self, queries: Array) -> tuple[Doubles, Doubles]:
        return self.prepare_rows(queries)

    def score(self, tile: Array, block: Array, out: Array) -> None:
        out[:] = self.own.table(tile, block)

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array) -> Array:
        return scores * (1 + 3 * self.own.error)
