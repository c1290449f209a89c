"""The Lp norms on arrays."""

import math

from knn_conformance.metrics.array_form import ArrayForm, ByNorm, Filtering
from knn_conformance.metrics.grids import on_grid, share_a_grid
from knn_conformance.metrics.limbs import Limbs
from knn_conformance.metrics.numeric import Array, Doubles, all_pairs, in_range, np, row_sums, squared_norms

_LARGEST_EXACT_POWER = 16


class NormForm(ArrayForm):
    def __init__(self, dimensions: int, p: float, scales: tuple[float, ...] | None, is_squared: bool) -> None:
        super().__init__(dimensions)
        self._p, self._scales, self._takes_square_root = p, scales, p == 2 and not is_squared

    @property
    def filtering(self) -> Filtering:
        return ByNorm(self._p, self._scales)

    def totals(self, z: Doubles, x: Doubles) -> Array:
        x -= z
        if self._scales is not None:
            x /= self._scales
        return squared_norms(x) if self._p == 2 else _rescaled_norm(x, self._p)

    def finished(self, totals: Doubles) -> Doubles:
        values = np.where(in_range(totals), totals, np.nan)
        return np.sqrt(values) if self._takes_square_root else values

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        values = np.where((z == x).all(axis=1), 0.0, np.nan)
        if not self._takes_square_root:
            return values
        norms = _rescaled_norm((z - x) / (self._scales or 1.0), 2)
        return np.where(in_range(norms), norms, values)

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        """Sums of p-th powers, exact when they are under 2 ** 53 times the p-th power of the grid's step."""
        p, same = self._p, z == x
        exact = np.ones(len(z), bool)
        if self._scales is not None:
            scales = np.array(self._scales)
            exact &= ((z / scales * scales == z) & (x / scales * scales == x)).all(axis=1)
            exact &= (np.frexp(scales)[0] == 0.5).all()
            z, x = z / scales, x / scales
        degree = 1 if p == math.inf else int(p)
        if p != math.inf and (p != degree or p > _LARGEST_EXACT_POWER):
            return np.where(same.all(axis=1), 0.0, np.nan)
        keys = _sum_of_powers(z - x, p)
        exponents = -((52 - np.frexp(keys)[1]) // degree)
        exact &= (keys > 2.0**-900) & (keys < 2.0**900)
        exact &= (same | (on_grid(z, exponents) & on_grid(x, exponents))).all(axis=1)
        return np.where(same.all(axis=1), 0.0, np.where(exact, keys, np.nan))

    def long_keys(self, z: Doubles, x: Doubles) -> Array:
        if self._scales is not None or self._p not in (1, 2, math.inf):
            return super().long_keys(z, x)
        if self._p == math.inf:
            return _largest_differences(z, x)
        query, row = Limbs(z), Limbs(x)
        if self._p == 2:
            return query.where_complete(row, row.units(row) - 2 * row.units(query))
        signs = Limbs(np.sign(z - x))
        return query.where_complete(row, signs.units(query) - signs.units(row))

    def tie_classes(self, z: Doubles, x: Doubles) -> Doubles:
        if self._scales is not None or self._p not in (1, 2, math.inf):
            return super().tie_classes(z, x)
        if self._p == 2:
            keys = squared_norms(x) - 2 * (z @ x.T)
        else:
            keys = all_pairs(z, x, "cityblock" if self._p == 1 else "chebyshev")
        return np.where(share_a_grid(z, x), keys, np.nan)


def _rescaled_norm(differences: Doubles, p: float) -> Array:
    sizes = np.abs(differences, out=differences)
    if p == 1:
        return row_sums(sizes)
    largest: Doubles = sizes.max(axis=1)
    if p == math.inf:
        return largest
    return np.asarray(largest * row_sums((sizes / largest[:, None]) ** p) ** (1 / p))


def _sum_of_powers(differences: Doubles, p: float) -> Array:
    if p == 2:
        return squared_norms(differences)
    terms = sizes = np.abs(differences)
    if p == math.inf:
        return np.asarray(sizes.max(axis=1))
    for _ in range(int(p) - 1):
        terms = terms * sizes  # pow() is not promised to be exact.
    return row_sums(terms)


def _largest_differences(z: Doubles, x: Doubles) -> Array:
    """The rounded difference, then what rounding took from it, which Fast2Sum recovers exactly."""
    high, low = np.maximum(z, x), -np.minimum(z, x)
    rounded = high + low
    lost = np.where(np.abs(high) >= np.abs(low), low - (rounded - high), high - (rounded - low))
    largest = rounded.max(axis=1)
    most_lost = np.where(rounded == largest[:, None], lost, -np.inf).max(axis=1)
    keys = np.fromiter(zip(largest.tolist(), most_lost.tolist(), strict=True), object)
    keys[largest == np.inf] = None
    return keys
