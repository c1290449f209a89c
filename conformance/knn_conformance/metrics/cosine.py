"""The cosine distance: 1 − z·x / (‖z‖ ‖x‖), for points that are not zero."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, ZERO, Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByNorm, Directions, Filtering
from knn_conformance.metrics.audited import Pairs, Sizes, unchanged
from knn_conformance.metrics.kind import Contour, Line, MetricKind
from knn_conformance.metrics.limbs import Limbs
from knn_conformance.metrics.numeric import (
    ROUNDOFF,
    Array,
    Doubles,
    Mask,
    filled,
    in_range,
    inner_products,
    near_one,
    np,
    overlaps,
    squared_norms,
)
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric


class _CosineGauge(Gauge):
    def _around(self, distance: Decimal) -> Interval:
        if self.is_exact and not distance:
            return NOTHING
        return Interval(distance, distance).widened(self.scene.format.error(2 * len(self.scene.rows[0]) + 6))


class Cosine(MetricKind):
    name = "cosine"
    degree = 0
    ignores_shifts = False
    is_from_one = True
    ties_can_bind = False
    coordinates = "nonzero"
    error_follows_distance = True
    hdf5_name = "angular"
    names_in_files = (hdf5_name,)
    stored_forms = {"plain": unchanged, "similarities": lambda d, _: 1 - d, "squared": lambda d, _: 2 * d}
    file_conventions = {"hdf5": ("plain",), "big-ann": ("similarities", "squared")}

    def valid_point(self, point: Point) -> Point:
        return point if any(point) else [1] * len(point)

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_CosineGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        sizes = [Decimal(max(map(abs, point))) for point in (*scene.queries, *scene.rows)]
        scene.note("a product of squared lengths", min(sizes) ** 4, max(sizes) ** 4 * len(scene.rows[0]) ** 2)

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _CosineForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        cosines = inner_products(z, x)
        cosines /= np.outer(np.sqrt(squared_norms(z)), np.sqrt(squared_norms(x)))
        return np.asarray(np.subtract(1, cosines, out=cosines).clip(0, 2, out=cosines))

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        return Sizes(math.sqrt(1.5), 1.5)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        return 0, 2 * dimensions + 6

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        if len(query) == 1:
            return Contour()
        x, y = map(Decimal, query)
        cosine = 1 - min(max(distance, ZERO), Decimal(2))
        sine = (1 - cosine * cosine).sqrt()
        rays = ((x * cosine - y * turn, x * turn + y * cosine) for turn in (sine, -sine))
        return Contour(lines=[Line((-b, a), b * x - a * y, start=(-x, -y)) for a, b in rays])


class ChordForm(ArrayForm):
    """Half the squared chord between directions, which loses far less than 1 − cos at a small angle."""

    @property
    def tolerance(self) -> float:
        return 1024 * super().tolerance

    def direction(self, rows: Array) -> Doubles:
        """A new array, at any length."""
        return np.array(rows, np.float64, order="C")

    def lifted(self, rows: Array) -> Doubles:
        """Scaled to length one."""
        units = self.direction(rows)
        squares = squared_norms(units)
        extreme = ~in_range(squares)
        if extreme.any():
            units[extreme] = self.direction(near_one(rows[extreme].astype(np.float64)))
            squares[extreme] = squared_norms(units[extreme])
        units *= (1 / np.sqrt(squares))[:, None]
        return units

    def totals(self, z: Doubles, x: Doubles) -> Array:
        x -= z
        return squared_norms(x)


class _CosineForm(ChordForm):
    complaint = "is a zero vector, which has no cosine distance"

    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions)
        self.directions = Directions(_largest_one, _are_multiples)

    def valid(self, rows: Array) -> Mask:
        return np.asarray(rows.any(axis=1))

    @property
    def filtering(self) -> Filtering:
        return ByNorm(2, place=self.lifted, place_error=(self.dimensions + 8) * ROUNDOFF)

    def finished(self, totals: Doubles) -> Doubles:
        terms = self.dimensions + 32
        return np.where(totals / 2 >= (128.0 * terms) ** -2 + terms * ROUNDOFF, totals / 2, np.nan)

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        return filled(np.where((z == x).all(axis=1), 0.0, np.nan), _small_distances, z, x)

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        keys = _whole_keys(np.einsum("ij,ij->i", z, x), _small_squares(z), _small_squares(x))
        return np.where(((z == 0) | (x == 0)).all(axis=1), 0.0, keys)

    def long_keys(self, z: Doubles, x: Doubles) -> Array:
        query, row = Limbs(z), Limbs(x)
        keys = (Fraction(-dot * abs(dot), squares) for dot, squares in _parts(query, row))
        return query.where_complete(row, np.fromiter(keys, object))

    def tie_classes(self, z: Doubles, x: Doubles) -> Doubles:
        keys = _whole_keys(z @ x.T, _small_squares(z)[:, None], _small_squares(x))
        return np.where(overlaps(z, x) == 0, 0.0, keys)


def _small_squares(rows: Doubles) -> Doubles:
    """The squared lengths of short rows of whole numbers, and NaN for the rest."""
    squares = squared_norms(rows)
    return np.where((np.rint(rows) == rows).all(axis=1) & (squares < 2**26), squares, np.nan)


def _whole_keys(dots: Doubles, z_squares: Doubles, x_squares: Doubles) -> Doubles:
    """Fractions of integers under 2 ** 26 round to the same double only if they are equal."""
    return np.where((np.abs(dots) < 2**13) & ~np.isnan(z_squares), -dots * np.abs(dots) / x_squares, np.nan)


def _parts(query: Limbs, row: Limbs) -> list[tuple[int, int]]:
    """The cosine is the first over the root of the second."""
    return list(zip(row.inner(query)[0], query.inner(query)[0] * row.inner(row)[0], strict=True))


def _small_distances(z: Doubles, x: Doubles) -> Doubles:
    """For acute angles, sin² / (1 + cos), in which nothing cancels; NaN for a pair that does not fit."""
    query, row = Limbs(z), Limbs(x)
    sines = np.array([(squares - dot * dot) / squares for dot, squares in _parts(query, row)])
    return np.where(query.complete & row.complete, sines / (1 + np.sqrt(1 - sines)), np.nan)


def _largest_one(rows: Array) -> Doubles:
    """Each row over its largest magnitude. Multiples have the same exact quotients, so they round alike."""
    return np.asarray(np.divide(rows, np.abs(rows).max(axis=1, keepdims=True), dtype=np.float64))


def _are_multiples(z: Doubles, x: Doubles) -> Mask:
    return np.asarray((_largest_one(z) == _largest_one(x)).all(axis=1) & (_small_distances(z, x) == 0))
