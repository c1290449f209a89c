"""The correlation distance: the cosine distance of two points less their own means, for those that vary."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, ONE, Interval, Unjudgeable
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByNorm, Filtering
from knn_conformance.metrics.audited import Pairs, Sizes, unchanged
from knn_conformance.metrics.cosine import ChordForm, Cosine
from knn_conformance.metrics.kind import MetricKind, complaint_of
from knn_conformance.metrics.limbs import Limbs
from knn_conformance.metrics.numeric import (
    ROUNDOFF,
    Array,
    Doubles,
    Mask,
    near_one,
    np,
    row_sums,
    squared_norms,
)
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

_ONE_PASS = ("expanded", "wide")
"""The arithmetics that may take sums of raw products, and subtract the means afterwards."""
_ROWS_AT_ONCE = 4096


def _roundings(dimensions: int, offset: Decimal, arithmetic: str) -> Decimal:
    """`offset` is the most by which a point is longer than it is once centred, as a factor."""
    one_pass = 6 * (dimensions + 1) * offset**2 if arithmetic in _ONE_PASS else 0
    return 2 * dimensions + 6 + 2 * (dimensions + 2) * offset + one_pass


def _offset(point: Sequence[int]) -> Decimal:
    squares = len(point) * sum(value * value for value in point)
    centred = squares - sum(point) ** 2
    return (Decimal(squares) / centred).sqrt() if centred else ONE


class _CorrelationGauge(Gauge):
    def __init__(self, scene: Scene, query: int, offsets: Sequence[Decimal]) -> None:
        super().__init__(scene, query)
        self._own, self._offsets, self._worst = _offset(scene.whole.queries[query]), offsets, max(offsets)

    def interval(self, row: int) -> Interval:
        return self._widened(self.exact(row), self._offsets[row])

    def _around(self, distance: Decimal) -> Interval:
        return self._widened(distance, self._worst)

    def _widened(self, distance: Decimal, offset: Decimal) -> Interval:
        if self.is_exact and not distance:
            return NOTHING
        scene = self.scene
        roundings = _roundings(len(scene.rows[0]), max(self._own, offset), scene.declaration.arithmetic)
        return Interval.point(distance).widened(scene.format.error(roundings))


class Correlation(MetricKind):
    name = "correlation"
    degree = 0
    ignores_shifts = True
    is_from_one = True
    ties_can_bind = False
    coordinates = "uneven"
    telling_widths = range(3, 2**62)
    """In the plane every distance is 0 or 2."""
    stored_forms = {"plain": unchanged, "similarities": lambda d, _: 1 - d}

    def valid_point(self, point: Point) -> Point:
        return point if min(point) < max(point) else [*point[:-1], 0 if point[0] else 1]

    def least_precise(self, points: Array) -> list[Point]:
        blocks = (points[start : start + _ROWS_AT_ONCE] for start in range(0, len(points), _ROWS_AT_ONCE))
        return [points[np.concatenate(list(map(_offsets, blocks))).argmax()].astype(float).tolist()]

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        offsets = list(map(_offset, scene.whole.rows))
        return (_CorrelationGauge(scene, query, offsets) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        points, width = (*scene.queries, *scene.rows), len(scene.rows[0])
        least = min(Decimal(max(point)) - Decimal(min(point)) for point in points) / (2 * width)
        most = Decimal(max(max(map(abs, point)) for point in points)) * 2 * width
        scene.note("a product of squared lengths", least**4, most**4)
        if scene.declaration.arithmetic != "exact" and any(
            gauge.widest(0).high - gauge.exact(0) >= 1 for gauge in gauges
        ):
            raise Unjudgeable("rounding decides whether a point is constant")

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _CorrelationForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        z, x = (points - points.mean(axis=1, keepdims=True) for points in (z, x))
        return Cosine().plain(z, x, metric)

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        offsets = (_offsets(pairs.z) + _offsets(pairs.x)) / 2
        size = offsets**2 if pairs.arithmetic in _ONE_PASS else 1.0
        return Sizes(math.sqrt(1.5) * size, 1.5 * size + offsets / 2)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        return 0, float(_roundings(dimensions, ONE, "direct"))


def _centred(rows: Doubles) -> Doubles:
    """Taking the first coordinate away leaves no large mean, and a second pass mends the mean's rounding."""
    centred = rows - rows[:, :1]
    for _ in range(2):
        centred -= (row_sums(centred) / rows.shape[1])[:, None]
    return centred


def _offsets(rows: Array) -> Doubles:
    scaled = near_one(rows)
    return np.asarray(np.sqrt(squared_norms(scaled) / squared_norms(_centred(scaled))))


class _CorrelationForm(ChordForm):
    complaint = complaint_of(Correlation.name)

    def valid(self, rows: Array) -> Mask:
        return np.asarray((rows != rows[:, :1]).any(axis=1))

    @property
    def filtering(self) -> Filtering:
        return ByNorm(2, place=self.lifted, place_error=(3 * self.dimensions + 16) * ROUNDOFF)

    def direction(self, rows: Array) -> Doubles:
        return _centred(np.ascontiguousarray(rows, np.float64))

    def finished(self, totals: Doubles) -> Doubles:
        return np.where(totals >= 2.0**-18, totals / 2, np.nan)

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        """Only small angles come here. In sin² / (1 + cos) nothing cancels."""
        query, row = Limbs(z), Limbs(x)
        sines = np.array(
            [(squares - both * both) / (squares or 1) for both, squares in _moments(query, row, z)]
        )
        return np.where(query.complete & row.complete, sines / (1 + np.sqrt(1 - sines)), np.nan)

    def long_keys(self, z: Doubles, x: Doubles) -> Array:
        query, row = Limbs(z), Limbs(x)
        keys = (Fraction(-both * abs(both), squares or 1) for both, squares in _moments(query, row, z))
        return query.where_complete(row, np.fromiter(keys, object))


def _moments(query: Limbs, row: Limbs, like: Doubles) -> list[tuple[int, int]]:
    """The correlation is the first over the root of the second."""
    ones = Limbs(np.ones_like(like))
    count, z_sum, x_sum = (each.inner(ones)[0] for each in (ones, query, row))
    z_spread, x_spread = count * query.inner(query)[0] - z_sum**2, count * row.inner(row)[0] - x_sum**2
    return list(zip(count * row.inner(query)[0] - z_sum * x_sum, z_spread * x_spread, strict=True))
