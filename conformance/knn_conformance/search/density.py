"""The Gaussian kernel density estimate, summed in the log domain with a bound on every rounding."""

import math
from dataclasses import dataclass

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Doubles, spans, squared_norms
from knn_conformance.search.estimates import ROUNDOFF
from knn_conformance.search.intervals import Interval, widened
from knn_conformance.search.problem import Problem
from knn_conformance.search.search import Progress
from knn_conformance.search.tuning import DEFAULT, Tuning
from knn_conformance.search.workers import working
from knn_reference import MalformedInput
from knn_reference.arguments import positive

_LARGEST_SQUARE = 2.0**1000
_NEGLIGIBLE = -100.0
"""Smaller exponents are raised to this, which adds nothing visible and keeps exp off its slow path."""


@dataclass(frozen=True, eq=False)
class Density:
    density: Interval
    log_density: Interval


def certified_density(
    train: Array,
    queries: Array,
    h: float,
    *,
    progress: Progress | None = None,
    threads: int | None = None,
    tuning: Tuning = DEFAULT,
) -> Density:
    """Generic's `kde` and `logKde` at each query."""
    try:
        h = positive(h, "h")
    except MalformedInput as error:
        raise KnncheckError(str(error)) from None
    problem = Problem.of(train, queries, "sqeuclidean", tuning)
    n, m, dimensions = len(problem.train), len(problem.queries), problem.train.dimensions
    if n == 0:
        raise KnncheckError("train has no rows")
    least, sums = np.empty(m), np.empty(m)
    with working(threads) as workers:
        blocks = spans(m, min(tuning.coordinates // tuning.tile, -(-m // workers.count)))
        results = workers.map(lambda block: _kernel_sums(problem, block, h), blocks)
        for block, result in zip(blocks, results, strict=True):
            least[block], sums[block] = result
            if progress is not None:
                progress(block.stop, m)

        logs = np.log(sums) - least - (math.log(n) + dimensions * (math.log(2 * math.pi) / 2 + math.log(h)))
        margin = ROUNDOFF * (
            2 * (dimensions + 24) * (least + math.log(n))
            + 2 * (min(n, tuning.tile) + 12 * (n // tuning.tile + 2))
            + 16 * dimensions * (1 + abs(math.log(h)))
        )
        low, high = np.where(least < _LARGEST_SQUARE / 4, logs - margin, -np.inf), logs + margin
        return Density(widened(np.exp(low), np.exp(high), 16 * ROUNDOFF), Interval(low, high))


def _kernel_sums(problem: Problem, block: slice, h: float) -> tuple[Doubles, Doubles]:
    """With t = D / 2h² for each row: the least t, and the sum of exp(least − t)."""
    fraction, exponent = math.frexp(h)
    queries = problem.queries.read(block).astype(np.float64)
    least, sums = np.full(len(queries), np.inf), np.zeros(len(queries))
    for span in spans(len(problem.train), problem.tuning.tile):
        terms = _scaled_squares(queries, problem.train.read(span).astype(np.float64), -exponent)
        np.minimum(terms, _LARGEST_SQUARE, out=terms)
        terms *= 0.5 / (fraction * fraction)
        before, least = least, np.minimum(least, terms.min(axis=1))
        np.subtract(least[:, None], terms, out=terms)
        np.exp(np.maximum(terms, _NEGLIGIBLE, out=terms), out=terms)
        sums = sums * np.exp(least - before) + terms.sum(axis=1)
    return least, sums


def _scaled_squares(queries: Doubles, rows: Doubles, exponent: int) -> Doubles:
    """Squared distances in units of 2 ** -exponent."""
    from scipy.spatial.distance import cdist  # Slow to import.

    z, x = np.ldexp(queries, exponent), np.ldexp(rows, exponent)
    if np.isfinite(z).all() and np.isfinite(x).all():
        return np.asarray(cdist(z, x, "sqeuclidean"))
    return np.array([squared_norms(np.ldexp(query - rows, exponent)) for query in queries])
