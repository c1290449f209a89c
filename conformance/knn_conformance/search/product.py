"""Scores from one matrix product, with the norms and the error bound folded in as two extra columns.

For a query a and a row b, centred and scaled, the true score is ‖b‖² − 2a·b (under dot, −2a·b), which orders
rows as their distances do. The product gives that less ε(β² + 2αβ), where α and β are the padded lengths,
so it is a lower bound however it was rounded, and a far row weakens no bound but its own.
"""

import math
from dataclasses import dataclass

import numpy as np

from knn_conformance.metrics.array_form import ByInnerProduct, ByNorm
from knn_conformance.metrics.numeric import ROUNDOFF, near_one, squared_norms
from knn_conformance.search.arrays import Array, Doubles


@dataclass(frozen=True)
class Precision:
    dtype: type[np.floating]
    roundoff: float
    reach: int
    """Lengths from 2 ** -reach to 2 ** reach can be squared and summed safely."""


SINGLE = Precision(np.float32, 2.0**-24, 40)
DOUBLE = Precision(np.float64, ROUNDOFF, 400)


@dataclass(frozen=True, eq=False)
class Product:
    norm: ByNorm
    is_inner: bool
    """Whether the score is the inner product alone."""
    precision: Precision
    centre: Array
    """Float32 only where centring in float32 is as good as rounding afterwards."""
    divisor: Array
    """A power of two, times the metric's scales if it has any."""
    epsilon: float
    padding: float

    @classmethod
    def fitted(
        cls, filtering: ByNorm | ByInnerProduct, precision: Precision, sample: Array
    ) -> "Product | None":
        """Centred and scaled for rows like the sample. None where the bound's conditions cannot be met."""
        dimensions = sample.shape[1]
        norm = filtering if isinstance(filtering, ByNorm) else ByNorm(2)
        points = norm.place(sample)
        centre = np.partition(points, len(points) // 2, axis=0)[len(points) // 2]
        scales = np.array(1.0 if norm.scales is None else norm.scales)
        # No divisor may be subnormal, or so large that a difference that overflowed could be within reach.
        least = -1000 - math.frexp(scales.min())[1]
        most = 1020 - precision.reach - math.frexp(scales.max())[1]
        if least > most or dimensions * precision.roundoff > 2**-8:
            return None
        exponent = _typical_exponent(np.subtract(points, centre, dtype=np.float64) / scales)
        divisor = np.ldexp(scales, min(max(exponent, least), most))
        if precision is DOUBLE or norm.scales is not None or abs(exponent) > 60:
            centre = centre.astype(np.float64)
        epsilon = (2 * dimensions + 16) * precision.roundoff * (1 + 1 / 16)
        padding = 2.0**-precision.reach + norm.place_error / float(divisor.min()) / epsilon
        return cls(norm, isinstance(filtering, ByInnerProduct), precision, centre, divisor, epsilon, padding)

    @property
    def dtype(self) -> type[np.floating]:
        return self.precision.dtype

    def prepare_rows(self, rows: Array) -> tuple[Array, Array]:
        tile = np.empty((len(rows), rows.shape[1] + 2), self.dtype)
        self._place(rows, tile[:, :-2])
        squares = squared_norms(tile[:, :-2])
        lengths = np.sqrt(squares) + self.padding
        tile[:, -2] = 0 if self.is_inner else squares - self.epsilon * lengths * lengths
        tile[:, -1] = lengths
        limit = 4.0**self.precision.reach
        far = np.flatnonzero(~(squares < limit))
        if far.size:
            # Too long to multiply. Under dot such a row may be the nearest; otherwise it is surely distant.
            tile[far] = 0
            tile[far, -2] = -(2.0**30) * limit if self.is_inner else limit / 2
            lengths[far] = np.inf
        return tile, lengths

    def prepare_queries(self, queries: Array) -> tuple[Array, Array]:
        block = np.empty((len(queries), queries.shape[1] + 2), self.dtype)
        if self.is_inner:
            block[:, :-2] = near_one(queries)
        else:
            self._place(queries, block[:, :-2])
        lengths = np.sqrt(squared_norms(block[:, :-2])) + self.padding
        block[:, :-2] *= -2
        block[:, -2] = 1
        block[:, -1] = -2 * self.epsilon * lengths
        lengths[~(lengths < 2.0 ** (self.precision.reach - 3))] = np.inf
        return block, lengths

    def score(self, tile: Array, block: Array, out: Array) -> None:
        np.matmul(tile, block.T, out=out)

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array) -> Array:
        magnitudes = row_sizes * (2 * query_sizes if self.is_inner else 2 * query_sizes + row_sizes)
        return np.asarray(scores + 2.25 * self.epsilon * magnitudes)

    def _place(self, rows: Array, out: Array) -> None:
        points = self.norm.place(rows)
        dtype = np.promote_types(points.dtype, self.centre.dtype)
        if (self.divisor == 1).all():
            np.subtract(points, self.centre, out=out, dtype=dtype)
        else:
            np.divide(np.subtract(points, self.centre, dtype=dtype), self.divisor, out=out, dtype=dtype)


def _typical_exponent(offsets: Doubles) -> int:
    """The binary exponent of the median row's size, or 0 if that is too ordinary to need scaling."""
    sizes = np.abs(offsets).max(axis=1)
    sizes = np.sort(sizes[(sizes > 0) & (sizes < np.inf)])
    exponent = math.frexp(sizes[len(sizes) // 2])[1] if sizes.size else 0
    return exponent if abs(exponent) > 10 else 0
