"""Float64 distances between paired rows, each within `tolerance` of the truth or else NaN.

Every result depends on its own pair alone, so blocking changes no bit of it.
"""

import math
from collections.abc import Callable

import numpy as np

from knn_conformance.search import limbs
from knn_conformance.search.arrays import Array, Doubles, Mask, squared_norms
from knn_conformance.search.grids import exact_dots
from knn_reference.metrics import Metric

ROUNDOFF = 2.0**-53
_CANCELLATION = 1024


def tolerance(metric: Metric, dimensions: int) -> float:
    """The relative error of a distance, with room for the roundings that turn it into an interval."""
    if metric.name == "precomputed":
        return 0.0
    plain = 2 * (dimensions + 32) * ROUNDOFF
    return _CANCELLATION * plain if metric.name in ("cosine", "dot") else plain


def lifted(metric: Metric, rows: Array) -> Doubles:
    """A copy of the rows in the form that `totals` takes."""
    return directions(rows) if metric.name == "cosine" else np.array(rows, np.float64, order="C")


def totals(metric: Metric, z: Doubles, x: Doubles) -> Array:
    """The part of the work that touches every coordinate. It overwrites x, and z may be a single row."""
    if metric.name == "hamming":
        return np.where(np.isfinite(x).all(axis=1), np.count_nonzero(z != x, axis=1), np.nan)
    if metric.name == "dot":
        x *= z
        sums = _sums(x)
        return np.where(_sums(np.abs(x, out=x)) / _CANCELLATION <= np.abs(sums), sums, np.nan)
    x -= z
    if metric.scales is not None:
        x /= metric.scales
    # Cosine is half the squared chord, which loses far less than 1 − cos where the angle is small.
    return squared_norms(x) if metric.p in (2, None) else _rescaled_norm(x, metric.p)


def finished(metric: Metric, dimensions: int, sums: Doubles) -> Doubles:
    """Distances from `totals`. NaN where only `second_look` or exact arithmetic can tell."""
    if metric.name == "hamming":
        return sums / dimensions
    if metric.name == "cosine":
        terms = dimensions + 32
        return np.where(sums / 2 >= (128.0 * terms) ** -2 + terms * ROUNDOFF, sums / 2, np.nan)
    values = np.where(_in_range(np.abs(sums)), sums, np.nan)
    if metric.name == "dot":
        return -values
    return np.sqrt(values) if _has_square_root(metric) else values


def second_look(metric: Metric, z: Doubles, x: Doubles) -> Doubles:
    """Slower ways for the pairs left as NaN. A zero is exact."""
    if metric.name == "dot":
        return 0.0 - _filled(exact_dots(z, x), limbs.dot_products, z, x)
    values = np.where((z == x).all(axis=1), 0.0, np.nan)
    if metric.name == "cosine":
        return _filled(values, limbs.small_cosine_distances, z, x)
    if _has_square_root(metric):
        norms = _rescaled_norm((z - x) / (metric.scales or 1.0), 2)
        return np.where(_in_range(norms), norms, values)
    return values


def _filled(
    values: Doubles, measure: Callable[[Doubles, Doubles], Doubles], z: Doubles, x: Doubles
) -> Doubles:
    missing = np.isnan(values)
    if missing.any():
        values[missing] = measure(z[missing], x[missing])
    return values


def near_one(rows: Array) -> Doubles:
    """Each row times the power of two that brings its largest entry between 1/2 and 1."""
    _, exponents = np.frexp(np.abs(rows).max(axis=1, keepdims=True))
    scaled: Doubles = np.ldexp(rows, -exponents, dtype=np.float64)
    return scaled


def directions(rows: Array) -> Doubles:
    """Nonzero rows scaled to length one."""
    units = np.array(rows, np.float64, order="C")
    squares = squared_norms(units)
    extreme = ~_in_range(squares)
    if extreme.any():
        units[extreme] = near_one(units[extreme])
        squares[extreme] = squared_norms(units[extreme])
    units *= (1 / np.sqrt(squares))[:, None]
    return units


def leading_one(rows: Array) -> Array:
    """Each row over its largest magnitude. Multiples have the same exact quotients, so they round alike."""
    return np.asarray(np.divide(rows, np.abs(rows).max(axis=1, keepdims=True), dtype=np.float64))


def same_direction(z: Doubles, x: Doubles) -> Mask:
    """Where one row is proved to be a positive multiple of the other."""
    return np.asarray(
        (leading_one(z) == leading_one(x)).all(axis=1) & (limbs.small_cosine_distances(z, x) == 0)
    )


def _in_range(magnitudes: Array) -> Mask:
    """Where nothing has overflowed, and underflow has cost far less than a rounding."""
    return (magnitudes > 2.0**-960) & (magnitudes < 2.0**1023)


def _has_square_root(metric: Metric) -> bool:
    return metric.p == 2 and metric.name != "sqeuclidean"


def _sums(terms: Doubles) -> Array:
    return np.asarray(np.einsum("ij->i", terms))


def _rescaled_norm(differences: Doubles, p: float) -> Array:
    sizes = np.abs(differences, out=differences)
    if p == 1:
        return _sums(sizes)
    largest: Doubles = sizes.max(axis=1)
    if p == math.inf:
        return largest
    return np.asarray(largest * _sums((sizes / largest[:, None]) ** p) ** (1 / p))
