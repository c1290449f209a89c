"""Exact sums of products for rows on no coarse grid, such as decimals.

Each row is cut into a few limbs: small whole numbers, whose products float64 sums exactly. Python's integers
then join the handful of sums, so the slow arithmetic is paid per pair and not per coordinate.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from knn_conformance.search.arrays import Array, Doubles, Mask
from knn_reference.metrics import Metric
from knn_reference.reals import nearest_double

_MOST_LIMBS = 6
_UNIT = 2500
"""Every product of limbs is a whole multiple of 2 ** -_UNIT."""


@dataclass(frozen=True, eq=False)
class _Limbs:
    """Row i is the sum over j of parts[i, j] × 2 ** (tops[i] − (j + 1) × bits), where it is complete."""

    parts: Doubles
    tops: Array
    complete: Mask

    @classmethod
    def of(cls, rows: Doubles) -> "_Limbs":
        bits = _bits(rows.shape[1])
        tops = np.frexp(np.abs(rows).max(axis=1))[1]
        rest = np.ldexp(rows, bits - tops[:, None])
        kept = ((rest == 0) == (rows == 0)).all(axis=1)
        parts = []
        for _ in range(_MOST_LIMBS):
            parts.append(np.rint(rest))
            rest = (rest - parts[-1]) * 2.0**bits
            if not rest.any():
                break
        return cls(np.stack(parts, axis=1), tops, kept & ~rest.any(axis=1))

    def inner(self, other: "_Limbs") -> tuple[Array, Array]:
        """Row by row, as Python integers and the powers of two that they count."""
        bits = _bits(self.parts.shape[2])
        products = np.matmul(self.parts, other.parts.transpose(0, 2, 1)).astype(np.int64)[:, ::-1]
        mine, theirs = products.shape[1:]
        whole = np.zeros(len(products), object)
        for diagonal in range(1 - mine, theirs):
            whole = (whole << bits) + products.trace(diagonal, axis1=1, axis2=2).astype(object)
        return whole, self.tops + other.tops - (mine + theirs) * bits

    def units(self, other: "_Limbs") -> Array:
        whole, exponents = self.inner(other)
        return np.asarray(whole << (exponents + _UNIT).astype(object))


def long_keys(metric: Metric, z: Doubles, x: Doubles) -> Array:
    """For one query, Python objects that compare exactly as its distances do; None where there are none."""
    keys = np.full(len(z), None, object)
    if metric.scales is not None or metric.p not in (1, 2, math.inf, None) or metric.name == "hamming":
        return keys
    if metric.p == math.inf:
        return _largest_differences(z, x, keys)
    query, row = _Limbs.of(z), _Limbs.of(x)
    if metric.p == 1:
        signs = _Limbs.of(np.sign(z - x))
        keys[:] = signs.units(query) - signs.units(row)
    elif metric.p == 2:
        keys[:] = row.units(row) - 2 * row.units(query)
    elif metric.name == "dot":
        keys[:] = -row.units(query)
    else:
        keys[:] = [Fraction(-dot * abs(dot), squares) for dot, squares in _cosine_parts(query, row)]
    return np.where(query.complete & row.complete, keys, np.full_like(keys, None))


def dot_products(z: Doubles, x: Doubles) -> Doubles:
    """The nearest doubles; NaN for a pair that does not fit, or whose product underflows to zero."""
    query, row = _Limbs.of(z), _Limbs.of(x)
    units = row.units(query)
    values = np.array([nearest_double(Fraction(whole, 1 << _UNIT)) for whole in units])
    return np.where(query.complete & row.complete & ((values == 0) == (units == 0)), values, np.nan)


def small_cosine_distances(z: Doubles, x: Doubles) -> Doubles:
    """For acute angles, sin² / (1 + cos), in which nothing cancels; NaN for a pair that does not fit."""
    query, row = _Limbs.of(z), _Limbs.of(x)
    sines = np.array([(squares - dot * dot) / squares for dot, squares in _cosine_parts(query, row)])
    return np.where(query.complete & row.complete, sines / (1 + np.sqrt(1 - sines)), np.nan)


def _cosine_parts(query: _Limbs, row: _Limbs) -> list[tuple[int, int]]:
    """The cosine is the first over the root of the second."""
    return list(zip(row.inner(query)[0], query.inner(query)[0] * row.inner(row)[0], strict=True))


def _largest_differences(z: Doubles, x: Doubles, keys: Array) -> Array:
    """The rounded difference, then what rounding took from it, which Fast2Sum recovers exactly."""
    high, low = np.maximum(z, x), -np.minimum(z, x)
    rounded = high + low
    lost = np.where(np.abs(high) >= np.abs(low), low - (rounded - high), high - (rounded - low))
    largest = rounded.max(axis=1)
    most_lost = np.where(rounded == largest[:, None], lost, -np.inf).max(axis=1)
    keys[:] = np.fromiter(zip(largest.tolist(), most_lost.tolist(), strict=True), object)
    keys[largest == np.inf] = None
    return keys


def _bits(dimensions: int) -> int:
    return (53 - dimensions.bit_length()) // 2
