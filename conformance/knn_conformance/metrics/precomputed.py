"""Distances that the caller has computed, given as a matrix."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.kind import MetricKind
from knn_reference.metrics import Metric

if TYPE_CHECKING:
    from knn_conformance.metrics.kind import Array


class Precomputed(MetricKind):
    name = "precomputed"
    degree = 1
    ignores_shifts = False
    is_given = True

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (Gauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        """Nothing is computed."""

    def plain(self, z: "Array", x: "Array", metric: Metric) -> "Array":
        return z

    def noun(self, metric: Metric) -> str:
        return "given distance"
