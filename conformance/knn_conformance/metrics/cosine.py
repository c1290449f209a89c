"""The cosine distance: 1 − z·x / (‖z‖ ‖x‖), for points that are not zero."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, ZERO, Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.kind import Contour, Line, MetricKind
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

if TYPE_CHECKING:
    from knn_conformance.metrics.kind import Array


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

    def valid_point(self, point: Point) -> Point:
        return point if any(point) else [1] * len(point)

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_CosineGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        sizes = [Decimal(max(map(abs, point))) for point in (*scene.queries, *scene.rows)]
        scene.note("a product of squared lengths", min(sizes) ** 4, max(sizes) ** 4 * len(scene.rows[0]) ** 2)

    def plain(self, z: "Array", x: "Array", metric: Metric) -> "Array":
        import numpy as np

        lengths = np.outer(np.linalg.norm(z, axis=1), np.linalg.norm(x, axis=1))
        return np.asarray(np.clip(1 - z @ x.T / lengths, 0, 2))

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        if len(query) == 1:
            return Contour()
        x, y = map(Decimal, query)
        cosine = 1 - min(max(distance, ZERO), Decimal(2))
        sine = (1 - cosine * cosine).sqrt()
        rays = ((x * cosine - y * turn, x * turn + y * cosine) for turn in (sine, -sine))
        return Contour(lines=[Line((-b, a), b * x - a * y, start=(-x, -y)) for a, b in rays])
