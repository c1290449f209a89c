"""The Gaussian kernel density estimate, summed in the log domain with a bound on every rounding."""

import math
from dataclasses import dataclass

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.metrics.numeric import ROUNDOFF, all_pairs, squared_norms
from knn_conformance.search.arrays import Array, Doubles, spans, split
from knn_conformance.search.bounds import Bounds, widened
from knn_conformance.search.copies import find_copies
from knn_conformance.search.geometry import geometry_of
from knn_conformance.search.points import Points
from knn_conformance.search.search import Progress
from knn_conformance.search.tuning import DEFAULT, Tuning
from knn_conformance.search.workers import working
from knn_reference import MalformedInput
from knn_reference.arguments import positive

_LARGEST_SQUARE = 2.0**1000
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
    *,
    progress: Progress | None = None,
    threads: int | None = None,
    tuning: Tuning = DEFAULT,
) -> DensityBounds:
    """Generic's `kde` and `logKde` at each query."""
    try:
        h = positive(h, "h")
    except MalformedInput as error:
        raise KnncheckError(str(error)) from None
    geometry = geometry_of(train, queries, "sqeuclidean", tuning)
    n, m, dimensions = len(geometry.train), len(geometry.queries), geometry.train.dimensions
    if n == 0:
        raise KnncheckError("train has no rows")
    least, sums = np.empty(m), np.empty(m)
    with working(threads) as workers:
        copies, repeats = find_copies(geometry.train, m), find_copies(geometry.queries, n)
        originals, asked = copies.distinct(n), repeats.distinct(m)
        rows = geometry.train.only(originals) if len(copies) else geometry.train
        weights = copies.sizes(originals).astype(np.float64) if len(copies) else None
        blocks = split(asked, min(tuning.coordinates // tuning.tile, -(-len(asked) // workers.count)))
        results = workers.map(
            lambda block: _kernel_sums(geometry.queries.read(block), rows, weights, h, tuning), blocks
        )
        done = len(repeats)
        for block, result in zip(blocks, results, strict=True):
            least[block], sums[block] = result
            done += len(block)
            if progress is not None:
                progress(done, m)
        least[repeats.rows], sums[repeats.rows] = least[repeats.originals], sums[repeats.originals]

        logs = np.log(sums) - least - (math.log(n) + dimensions * (math.log(2 * math.pi) / 2 + math.log(h)))
        margin = ROUNDOFF * (
            2 * (dimensions + 24) * (least + math.log(n))
            + 2 * (min(n, tuning.tile) + 12 * (n // tuning.tile + 2))
            + 16 * dimensions * (1 + abs(math.log(h)))
        )
        low, high = np.where(least < _LARGEST_SQUARE / 4, logs - margin, -np.inf), logs + margin
        return DensityBounds(widened(np.exp(low), np.exp(high), 16 * ROUNDOFF), Bounds(low, high))


def _kernel_sums(
    queries: Array, rows: Points, weights: Doubles | None, h: float, tuning: Tuning
) -> tuple[Doubles, Doubles]:
    """With t = D / 2h² for each row: the least t, and the weighted sum of exp(least − t)."""
    fraction, exponent = math.frexp(h)
    queries = queries.astype(np.float64)
    least, sums = np.full(len(queries), np.inf), np.zeros(len(queries))
    for span in spans(len(rows), tuning.tile):
        terms = _scaled_squares(queries, rows.read(span).astype(np.float64), -exponent)
        np.minimum(terms, _LARGEST_SQUARE, out=terms)
        terms *= 0.5 / (fraction * fraction)
        before, least = least, np.minimum(least, terms.min(axis=1))
        np.subtract(least[:, None], terms, out=terms)
        np.exp(np.maximum(terms, _NEGLIGIBLE, out=terms), out=terms)
        if weights is not None:
            terms *= weights[span]
        sums = sums * np.exp(least - before) + terms.sum(axis=1)
    return least, sums


def _scaled_squares(queries: Doubles, rows: Doubles, exponent: int) -> Doubles:
    """Squared distances in units of 2 ** -exponent."""
    z, x = np.ldexp(queries, exponent), np.ldexp(rows, exponent)
    if np.isfinite(z).all() and np.isfinite(x).all():
        return all_pairs(z, x, "sqeuclidean")
    return np.array([squared_norms(np.ldexp(query - rows, exponent)) for query in queries])
