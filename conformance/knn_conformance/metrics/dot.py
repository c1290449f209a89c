"""The inner product as a distance: −z·x."""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from operator import mul
from typing import TYPE_CHECKING

from knn_conformance.expect.gauge import EXACT, Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.kind import Contour, Line, MetricKind, magnitudes
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

if TYPE_CHECKING:
    from knn_conformance.metrics.kind import Array


class _DotGauge(Gauge):
    def interval(self, row: int) -> Interval:
        exact = Interval.point(self.exact(row))
        if not self.is_exact and self.signature(row) is EXACT:
            return exact
        return exact.widened(self._error(self.scene.rows[row]))

    def _around(self, distance: Decimal) -> Interval:
        return Interval(distance, distance).widened(self._worst)

    def _signature(self, row: int) -> Hashable | None:
        if self.scene.declaration.arithmetic == "rescaled":
            return None
        queries, rows, unit = self.scene.whole
        products = list(map(mul, queries[self.query], rows[row]))
        return EXACT if self.scene.format.multiples_sum_exactly(products, unit * unit) else None

    @cached_property
    def _worst(self) -> Decimal:
        return self._error([max(map(abs, column)) for column in zip(*self.scene.rows, strict=True)])

    def _error(self, x: Point) -> Decimal:
        number, pairs = self.scene.format, zip(self.scene.queries[self.query], x, strict=True)
        products = [abs(Decimal(a) * Decimal(b)) for a, b in pairs if a and b]
        # Two more for a program that rescales its vectors.
        return number.error(len(products) + 2) * sum(products) + len(products) * number.tiny


class Dot(MetricKind):
    name = "dot"
    degree = 2
    ignores_shifts = False
    can_be_negative = True

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_DotGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        (z_least, z_most), (x_least, x_most) = magnitudes(scene.queries), magnitudes(scene.rows)
        scene.note("a product", z_least * x_least, z_most * x_most * len(scene.rows[0]))
        scene.require_representable(
            max(gauge.widest(row).magnitude for gauge in gauges for row in gauge.extreme_rows())
        )

    def plain(self, z: "Array", x: "Array", metric: Metric) -> "Array":
        return -(z @ x.T)

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        x, y = map(Decimal, (*query, 0)[:2])
        return Contour(lines=[Line((x, y), -distance - x * x - y * y)])
