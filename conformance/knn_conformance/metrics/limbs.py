"""Exact sums of products for rows on no coarse grid, such as decimals.

Each row is cut into a few limbs: small whole numbers, whose products float64 sums exactly. Python's integers
then join the handful of sums, so the slow arithmetic is paid per pair and not per coordinate.
"""

from knn_conformance.metrics.grids import exact_bits
from knn_conformance.metrics.numeric import Array, Doubles, np

_MOST_LIMBS = 6
UNIT = 2500
"""Every product of limbs is a whole multiple of 2 ** -UNIT."""


class Limbs:
    """Row i is the sum over j of parts[i, j] × 2 ** (tops[i] − (j + 1) × bits), where it is complete."""

    def __init__(self, rows: Doubles) -> None:
        self._bits = exact_bits(rows.shape[1])
        self._tops = np.frexp(np.abs(rows).max(axis=1))[1]
        rest = np.ldexp(rows, self._bits - self._tops[:, None])
        kept = ((rest == 0) == (rows == 0)).all(axis=1)
        parts = []
        for _ in range(_MOST_LIMBS):
            parts.append(np.rint(rest))
            rest = (rest - parts[-1]) * 2.0**self._bits
            if not rest.any():
                break
        self._parts, self.complete = np.stack(parts, axis=1), kept & ~rest.any(axis=1)

    def inner(self, other: "Limbs") -> tuple[Array, Array]:
        """Row by row, as Python integers and the powers of two that they count."""
        products = np.matmul(self._parts, other._parts.transpose(0, 2, 1)).astype(np.int64)[:, ::-1]
        mine, theirs = products.shape[1:]
        whole = np.zeros(len(products), object)
        for diagonal in range(1 - mine, theirs):
            whole = (whole << self._bits) + products.trace(diagonal, axis1=1, axis2=2).astype(object)
        return whole, self._tops + other._tops - (mine + theirs) * self._bits

    def units(self, other: "Limbs") -> Array:
        whole, exponents = self.inner(other)
        return np.asarray(whole << (exponents + UNIT).astype(object))

    def where_complete(self, other: "Limbs", keys: Array) -> Array:
        """The keys, with None for each pair that does not fit."""
        return np.where(self.complete & other.complete, keys, np.full_like(keys, None))
