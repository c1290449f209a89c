"""NumPy, loaded on first use so that a run against stored answers never waits for it, and small helpers."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Array = NDArray[Any]
    Doubles = NDArray[np.float64]
    Mask = NDArray[np.bool_]
else:

    class _NumPy:
        def __getattr__(self, name):
            value = vars(self)[name] = getattr(import_module("numpy"), name)
            return value

    np = _NumPy()
    Array = Doubles = Mask = Any

__all__ = ["ROUNDOFF", "Array", "Doubles", "Mask", "np"]

ROUNDOFF = 2.0**-53
_SHORT_SUM, _BLOCK = 33, 2**15


def row_sums(terms: Doubles) -> Array:
    return np.asarray(np.einsum("ij->i", terms))


def squared_norms(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def inner_products(z: Doubles, x: Doubles) -> Doubles:
    """Of each query with each row. Without BLAS, whose idle threads would take the candidate's core."""
    if x.shape[1] < len(x) and x.shape[1] < 32:
        return np.asarray(np.einsum("ij,jk->ik", z, np.ascontiguousarray(x.T)))
    return np.asarray(np.einsum("ij,kj->ik", z, x))


def over_pairs(z: Doubles, x: Doubles, reduced: Callable[[Doubles, Doubles, int], Array]) -> Doubles:
    """For each query and each row. `reduced` gets blocks that broadcast, and the coordinates' axis."""
    found, step = np.empty((len(z), len(x))), max(_BLOCK // x.size, 1)
    # NumPy is quickest with the longest axis innermost.
    if x.shape[1] <= min(len(x), _SHORT_SUM):
        axis, z, x = 1, z[:, :, None], np.ascontiguousarray(x.T)[None]
    else:
        axis, z, x = 2, z[:, None], x[None]
    for start in range(0, len(z), step):
        found[start : start + step] = reduced(z[start : start + step], x, axis)
    return found


def in_range(magnitudes: Array) -> Mask:
    """Where nothing has overflowed, and underflow has cost far less than a rounding."""
    return (magnitudes > 2.0**-960) & (magnitudes < 2.0**1023)


def near_one(rows: Array) -> Doubles:
    """Each row times the power of two that brings its largest entry between 1/2 and 1."""
    _, exponents = np.frexp(np.abs(rows).max(axis=1, keepdims=True))
    return np.asarray(np.ldexp(rows, -exponents, dtype=np.float64))


def filled(
    values: Doubles, measure: Callable[[Doubles, Doubles], Doubles], z: Doubles, x: Doubles
) -> Doubles:
    """With the NaNs measured."""
    missing = np.isnan(values)
    if missing.any():
        values[missing] = measure(z[missing], x[missing])
    return values


def overlaps(z: Array, x: Array) -> Array:
    """For each query and each row, in how many columns neither is zero."""
    kind = np.float32 if z.shape[1] <= 2**24 else np.float64
    return np.asarray((z != 0).astype(kind) @ (x != 0).astype(kind).T)


def all_pairs(z: Doubles, x: Doubles, name: str) -> Doubles:
    """One of SciPy's distances from each query to each row."""
    from scipy.spatial.distance import cdist  # Slow to import, and most searches never get here.

    return np.asarray(cdist(z, x, name))
