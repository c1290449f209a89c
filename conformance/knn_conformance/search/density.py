"""Kernel density estimates, with a bound on every rounding. docs/bulk-method.md derives it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.metrics.kernels import PLAIN_KERNELS, log_volume
from knn_conformance.metrics.numeric import ROUNDOFF, all_pairs, squared_norms
from knn_conformance.search.arrays import Array, Doubles, Indices, spans, split
from knn_conformance.search.bounds import Bounds, widened
from knn_conformance.search.copies import find_copies
from knn_conformance.search.geometry import geometry_of
from knn_conformance.search.points import Points
from knn_conformance.search.search import Progress
from knn_conformance.search.tuning import DEFAULT, Tuning
from knn_conformance.search.workers import working
from knn_reference import MalformedInput
from knn_reference.arguments import choice, positive
from knn_reference.density import GAUSSIAN, KERNELS

_LARGEST_SQUARE = 2.0**1000
_FEW_DIMENSIONS = 8
_LEAST_WEIGHT = 2.0**-960
_NEGLIGIBLE = -100.0
"""Smaller exponents are raised to this, which adds nothing visible and keeps exp off its slow path."""


@dataclass(frozen=True, eq=False)
class DensityBounds:
    density: Bounds
    log_density: Bounds


def certified_density(
    train: Array,
    queries: Array,
    h: float,
    kernel: str = GAUSSIAN,
    sample_weights: Array | None = None,
    *,
    progress: Progress | None = None,
    threads: int | None = None,
    tuning: Tuning = DEFAULT,
) -> DensityBounds:
    """Generic's `density`, and its logarithm, at each query. No weight is negative, and one is positive."""
    try:
        h, is_compact = positive(h, "h"), KERNELS[choice(kernel, "kernel", KERNELS)].is_compact
    except MalformedInput as error:
        raise KnncheckError(str(error)) from None
    geometry = geometry_of(train, queries, "sqeuclidean", tuning)
    n, m, dimensions = len(geometry.train), len(geometry.queries), geometry.train.dimensions
    if n == 0:
        raise KnncheckError("train has no rows")
    log_sums = np.empty((2, m))
    with working(threads) as workers:
        rows, repeats = geometry.train, find_copies(geometry.queries, n)
        weights = None if sample_weights is None else np.asarray(sample_weights, np.float64)
        if weights is None and len(copies := find_copies(rows, m)):
            originals = copies.distinct(n)
            rows, weights = rows.only(originals), copies.sizes(originals).astype(np.float64)
        sums = (_CompactSums if is_compact else _DecayingSums)(rows, weights, h, kernel, tuning.tile)
        asked, done = repeats.distinct(m), len(repeats)
        size = min(tuning.coordinates // tuning.tile, -(-len(asked) // workers.count))
        blocks = _close_together(geometry.queries, asked, size) if is_compact else split(asked, size)
        results = workers.map(lambda block: sums.log_ends(geometry.queries.read(block)), blocks)
        for block, result in zip(blocks, results, strict=True):
            log_sums[:, block] = result
            done += len(block)
            if progress is not None:
                progress(done, m)
        log_sums[:, repeats.rows] = log_sums[:, repeats.originals]

        log_total = math.log(n) if weights is None else _log_of_sum(weights)
        logs = log_sums - (log_total + log_volume(kernel, dimensions) + dimensions * math.log(h))
        margin = ROUNDOFF * (
            2 * (dimensions + 24) * math.log(n)
            + 2 * (min(n, tuning.tile) + 12 * (n // tuning.tile + 2))
            + 16 * dimensions * (1 + abs(math.log(h)) + math.log(dimensions))
            + (0 if weights is None else 32 * (1 + np.abs(np.log(weights[weights > 0])).max()))
        )
        low, high = logs[0] - margin, logs[1] + margin
        density = widened(np.exp(low), np.exp(high), 16 * ROUNDOFF)
        return DensityBounds(
            Bounds(density.low, np.where(high > -np.inf, density.high, 0)), Bounds(low, high)
        )


def _close_together(queries: Points, asked: Indices, size: int) -> list[Indices]:
    """Blocks of at most this size, each of which has few rows in reach."""
    if len(asked) <= max(size, 1) or queries.dimensions > _FEW_DIMENSIONS:
        return split(asked, size)
    points, half = queries.read(asked), len(asked) // 2
    order = asked[np.argpartition(points[:, np.ptp(points, axis=0).argmax()], half)]
    return _close_together(queries, order[:half], size) + _close_together(queries, order[half:], size)


def _log_of_sum(weights: Doubles) -> float:
    """The sum itself may overflow."""
    return math.log(math.fsum(weights / weights.max())) + math.log(weights.max())


@dataclass(frozen=True, eq=False)
class _Sums:
    """`log_ends` bounds the logarithm of each query's weighted sum of kernels, but for a shared margin."""

    rows: Points
    weights: Doubles | None
    h: float
    kernel: str
    tile: int

    def squares(self, queries: Array, rows: Points) -> Iterator[tuple[slice, Doubles]]:
        """For each tile of rows, the squared distances over h²."""
        fraction, exponent = math.frexp(self.h)
        queries = queries.astype(np.float64)
        for span in spans(len(rows), self.tile):
            squares = _scaled_squares(queries, rows.read(span).astype(np.float64), -exponent)
            np.minimum(squares, _LARGEST_SQUARE, out=squares)
            squares *= 1 / (fraction * fraction)
            yield span, squares

    def shape(self, squares: Doubles) -> Doubles:
        return PLAIN_KERNELS[self.kernel].shape(squares)


class _DecayingSums(_Sums):
    @cached_property
    def _handicaps(self) -> tuple[Doubles, float]:
        """What each weight adds to an exponent, and the logarithm of the weight that adds nothing."""
        assert self.weights is not None
        logs = np.log(self.weights)
        return np.minimum(logs.max() - logs, _LARGEST_SQUARE), float(logs.max())

    def log_ends(self, queries: Array) -> Doubles:
        """With the least exponent taken out, the sum cannot underflow."""
        least, sums = np.full(len(queries), np.inf), np.zeros(len(queries))
        for span, squares in self.squares(queries, self.rows):
            terms = self.shape(squares)
            if self.weights is not None:
                terms += self._handicaps[0][span]
            before, least = least, np.minimum(least, terms.min(axis=1))
            np.subtract(least[:, None], terms, out=terms)
            np.exp(np.maximum(terms, _NEGLIGIBLE, out=terms), out=terms)
            sums = sums * np.exp(least - before) + terms.sum(axis=1)
        logs = np.log(sums) - least + (0 if self.weights is None else self._handicaps[1])
        error = 2 * (self.rows.dimensions + 24) * ROUNDOFF * least
        is_capped = least >= self.shape(np.array(_LARGEST_SQUARE)) / 2
        return np.array([np.where(is_capped, -np.inf, logs - error), logs + error])


class _CompactSums(_Sums):
    @cached_property
    def _weight_ends(self) -> tuple[Doubles, int]:
        """In units of a power of two, and so that no product with a kernel underflows."""
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        exponent = math.frexp(weights.max())[1]
        scaled = np.ldexp(weights, -exponent)
        is_tiny = (weights > 0) & (scaled < _LEAST_WEIGHT)
        return np.where(is_tiny, [[0.0], [_LEAST_WEIGHT]], scaled), exponent

    @cached_property
    def _columns(self) -> Doubles:
        return np.ascontiguousarray(self.rows.read(slice(None)).T, np.float64)

    def _in_reach(self, queries: Array) -> Indices:
        """All rows but those that a single coordinate puts farther than h from every query."""
        lows = np.nextafter(queries.min(axis=0).astype(np.float64) - self.h, -np.inf)
        highs = np.nextafter(queries.max(axis=0).astype(np.float64) + self.h, np.inf)
        return np.flatnonzero(
            ((lows[:, None] <= self._columns) & (self._columns <= highs[:, None])).all(axis=0)
        )

    def log_ends(self, queries: Array) -> Doubles:
        """No kernel grows with the distance, so each end of a square gives the other end of its term."""
        (weights, exponent), error = self._weight_ends, 2 * (self.rows.dimensions + 12) * ROUNDOFF
        sums, rows = np.zeros((2, len(queries))), self.rows
        if rows.dimensions <= _FEW_DIMENSIONS:
            reached = self._in_reach(queries)
            rows, weights = rows.only(reached), weights[:, reached]
        for span, squares in self.squares(queries, rows):
            near = np.flatnonzero(squares * (1 - error) < 1)
            (owners, places), near_squares = np.divmod(near, squares.shape[1]), squares.ravel()[near]
            for end, stretch in enumerate((1 + error, 1 - error)):
                moved = near_squares * stretch
                terms = np.where(moved < 1, self.shape(moved), 0) * weights[end, span][places]
                sums[end] += np.bincount(owners, terms, len(queries))
        logs = np.log(sums)
        return np.asarray(logs * (1 + 8 * ROUNDOFF * np.sign(logs) * [[-1], [1]]) + exponent * math.log(2))


def _scaled_squares(queries: Doubles, rows: Doubles, exponent: int) -> Doubles:
    """Squared distances in units of 2 ** -exponent."""
    z, x = np.ldexp(queries, exponent), np.ldexp(rows, exponent)
    if np.isfinite(z).all() and np.isfinite(x).all():
        return all_pairs(z, x, "sqeuclidean")
    return np.array([squared_norms(np.ldexp(query - rows, exponent)) for query in queries])
