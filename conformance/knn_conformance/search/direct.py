"""Scores from SciPy's coordinate differences: slower than a product, but free of cancellation."""

import math
from dataclasses import dataclass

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
    dtype = np.float64

    @property
    def p(self) -> float:
        """A high power would overflow, and is close enough to the largest difference to filter by that."""
        return self.norm.p if self.norm.p <= _LARGEST_POWER else math.inf

    def prepare_rows(self, rows: Array) -> tuple[Doubles, Doubles]:
        points = np.asarray(self.norm.place(rows), np.float64)
        if self.norm.scales is not None:
            points = points / self.norm.scales
        # Clipping prevents overflow, and brings no two points farther apart.
        return np.clip(points, -self._limit, self._limit, order="C"), np.zeros(len(points))

    def prepare_queries(self, queries: Array) -> tuple[Doubles, Doubles]:
        """A query's size is the absolute error of its scores."""
        points, errors = self.prepare_rows(queries)
        errors += 2 * self.dimensions / self._limit
        extents = np.abs(points).sum(axis=1)
        errors += self.norm.place_error
        if self.norm.scales is not None:
            errors += 3 * ROUNDOFF * extents
        errors[extents > self._limit / 2] = np.inf
        return points, errors

    def score(self, tile: Array, block: Array, out: Array) -> None:
        from scipy.spatial.distance import cdist  # Slow to import, and most searches never get here.

        if self.p in _SCIPY_NAMES:
            cdist(tile, block, _SCIPY_NAMES[self.p], out=out)
        else:
            cdist(tile, block, "minkowski", p=self.p, out=out)

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array | None = None) -> Array:
        stretch = 1 + (self.dimensions + 32) * 2.0**-38
        if self.norm.p != self.p:
            stretch *= self.dimensions ** (1 / self.norm.p)
        ceilings = (scores + 3 * query_sizes) * stretch
        return np.where(scores < self._limit / 4, ceilings, np.inf)

    @property
    def _limit(self) -> float:
        return math.pow(2, 900 if self.p == math.inf else 900 // self.p)


@dataclass(frozen=True)
class TableScorer:
    """A metric's own scores, which compare exactly."""

    exact: ByTable
    dtype = np.float64

    def prepare_rows(self, rows: Array) -> tuple[Doubles, Doubles]:
        return np.ascontiguousarray(rows, np.float64), np.zeros(len(rows))

    def prepare_queries(self, queries: Array) -> tuple[Doubles, Doubles]:
        return self.prepare_rows(queries)

    def score(self, tile: Array, block: Array, out: Array) -> None:
        out[:] = self.exact.table(tile, block)

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array) -> Array:
        return scores
