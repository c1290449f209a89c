"""Scores from one matrix product, with the norms and the error bound folded in as two extra columns.

For a query a and a row b, centred and scaled, the true score is ‖b‖² − 2a·b (under dot, −2a·b), which orders
rows as their distances do. The product gives that less ε(β² + 2αβ), where α and β are the padded lengths,
so it is a lower bound however it was rounded, and a far row weakens no bound but its own.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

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

    @classmethod
    def fitted(
        cls, filtering: ByNorm | ByInnerProduct, precision: Precision, sample: Array
    ) -> "Product | None":
        """Centred and scaled for rows like the sample. None where the bound's conditions cannot be met."""
        norm = filtering if isinstance(filtering, ByNorm) else ByNorm(2)
        points = norm.place(sample)
        dimensions = points.shape[1]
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
        epsilon = ((2 * dimensions + 16) * precision.roundoff + 3 * norm.relative_place_error) * (1 + 1 / 16)
        return cls(norm, isinstance(filtering, ByInnerProduct), precision, centre, divisor, epsilon)

    @cached_property
    def padding(self) -> float:
        moved = self.norm.place_error
        if self.norm.relative_place_error:
            moved += self.norm.relative_place_error * math.hypot(*self.centre.tolist())
        return 2.0**-self.precision.reach + moved / float(self.divisor.min()) / self.epsilon

    @property
    def dtype(self) -> type[np.floating]:
        return self.precision.dtype

    def prepare_rows(self, rows: Array) -> tuple[Array, Array]:
        tile = np.empty((len(rows), len(self.centre) + 2), self.dtype)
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

    def centred_on(self, row: Array) -> "Product":
        """`row` is a matrix of one training row."""
        return replace(self, centre=self.norm.place(row)[0].astype(self.centre.dtype))

    def prepare_queries(self, queries: Array) -> tuple[Array, Array]:
        return self.as_queries(self.placed(queries))

    def placed(self, queries: Array) -> Array:
        """The points a."""
        if self.is_inner:
            return near_one(queries).astype(self.dtype)
        points = np.empty((len(queries), len(self.centre)), self.dtype)
        self._place(queries, points)
        return points

    def as_queries(self, points: Array) -> tuple[Array, Array]:
        block = np.empty((len(points), points.shape[1] + 2), self.dtype)
        lengths = np.sqrt(squared_norms(points)) + self.padding
        np.multiply(points, -2, out=block[:, :-2])
        block[:, -2] = 1
        block[:, -1] = -2 * self.epsilon * lengths
        lengths[~(lengths < 2.0 ** (self.precision.reach - 3))] = np.inf
        return block, lengths

    def score(self, tile: Array, block: Array, out: Array) -> None:
        np.matmul(tile, block.T, out=out)

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array) -> Array:
        magnitudes = row_sizes * (2 * query_sizes if self.is_inner else 2 * query_sizes + row_sizes)
        return np.asarray(scores + 2.25 * self.epsilon * magnitudes)

    def radii(self, cutoffs: Array, sizes: Array) -> Doubles:
        """Bounds on ‖a − b‖ for the rows whose true scores meet the cutoffs. Not under dot."""
        return np.asarray(np.sqrt(cutoffs + (1 + 2 * self.epsilon) * sizes.astype(np.float64) ** 2))

    def ball_around(self, points: Array, sizes: Array, radii: Doubles) -> tuple[Array, float]:
        """A point, and a cutoff for it that every row within its radius of one of the points meets."""
        centre = points.mean(axis=0, dtype=np.float64).astype(self.dtype)
        exact = centre.astype(np.float64)
        reach = (np.sqrt(squared_norms(points - exact)) + self.epsilon * sizes + radii).max()
        return centre, float((1 + self.epsilon) * reach**2 - (1 - self.epsilon) * (exact @ exact))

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
