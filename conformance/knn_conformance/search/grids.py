"""Where paired rows lie on a coarse enough binary grid, float64 is exact and settles ties by itself."""

import math

import numpy as np

from knn_conformance.search.arrays import Array, Doubles, Mask, squared_norms
from knn_reference.metrics import Metric

_LARGEST_POWER = 16


def exact_keys(metric: Metric, z: Doubles, x: Doubles) -> Doubles:
    """For one query, numbers that compare exactly as its distances do; NaN where that is not proved."""
    if metric.p is not None:
        return _norm_keys(metric, metric.p, z, x)
    if metric.name == "hamming":
        return np.asarray(np.count_nonzero(z != x, axis=1), np.float64)
    return _cosine_keys(z, x) if metric.name == "cosine" else -exact_dots(z, x)


def exact_dots(z: Doubles, x: Doubles) -> Doubles:
    bits = (53 - z.shape[1].bit_length()) // 2
    disjoint = ((z == 0) | (x == 0)).all(axis=1)
    exact = disjoint | (_has_few_bits(z, bits) & _has_few_bits(x, bits))
    return np.where(exact, np.einsum("ij,ij->i", z, x), np.nan)


def _has_few_bits(rows: Doubles, bits: int) -> Array:
    _, exponents = np.frexp(np.abs(rows).max(axis=1))
    return np.asarray((np.abs(exponents) < 400) & _on_grid(rows, exponents - bits).all(axis=1))


def _on_grid(rows: Doubles, exponents: Array) -> Mask:
    """Which entries are whole multiples of 2 ** their row's exponent."""
    steps = np.ldexp(1.0, exponents)[:, None]
    multiples = rows * (1 / steps)
    np.rint(multiples, out=multiples)
    multiples *= steps
    return np.asarray(multiples == rows)


def _norm_keys(metric: Metric, p: float, z: Doubles, x: Doubles) -> Doubles:
    """Sums of p-th powers, exact when they are under 2 ** 53 times the p-th power of the grid's step."""
    same = z == x
    exact = np.ones(len(z), bool)
    if metric.scales is not None:
        scales = np.array(metric.scales)
        exact &= ((z / scales * scales == z) & (x / scales * scales == x)).all(axis=1)
        exact &= (np.frexp(scales)[0] == 0.5).all()
        z, x = z / scales, x / scales
    degree = 1 if p == math.inf else int(p)
    if p != math.inf and (p != degree or p > _LARGEST_POWER):
        return np.where(same.all(axis=1), 0.0, np.nan)
    keys = _sum_of_powers(z - x, p)
    exponents = -((52 - np.frexp(keys)[1]) // degree)
    exact &= (keys > 2.0**-900) & (keys < 2.0**900)
    exact &= (same | (_on_grid(z, exponents) & _on_grid(x, exponents))).all(axis=1)
    return np.where(same.all(axis=1), 0.0, np.where(exact, keys, np.nan))


def _sum_of_powers(differences: Doubles, p: float) -> Array:
    if p == 2:
        return squared_norms(differences)
    terms = sizes = np.abs(differences)
    if p == math.inf:
        return np.asarray(sizes.max(axis=1))
    for _ in range(int(p) - 1):
        terms = terms * sizes  # pow() is not promised to be exact.
    return np.asarray(np.einsum("ij->i", terms))


def _cosine_keys(z: Doubles, x: Doubles) -> Doubles:
    """Fractions of integers under 2 ** 26 round to the same double only if they are equal."""
    dots, squares = np.einsum("ij,ij->i", z, x), squared_norms(x)
    whole = ((np.rint(z) == z) & (np.rint(x) == x)).all(axis=1)
    small = (np.abs(dots) < 2**13) & (squares < 2**26) & (squared_norms(z) < 2**26)
    keys = np.where(whole & small, -dots * np.abs(dots) / squares, np.nan)
    return np.where(((z == 0) | (x == 0)).all(axis=1), 0.0, keys)
