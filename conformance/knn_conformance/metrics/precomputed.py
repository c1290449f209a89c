"""Distances that the caller has computed, given as a matrix."""

from collections.abc import Iterable, Sequence

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm
from knn_conformance.metrics.audited import Pairs, Sizes
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.metrics.numeric import Array
from knn_reference.metrics import Metric


class Precomputed(MetricKind):
    name = "precomputed"
    degree = 1
    ignores_shifts = False
    is_given = True
    error_follows_distance = True

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (Gauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        """Nothing is computed."""

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        raise TypeError("given distances have no points to measure")

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        return z

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        return Sizes(0.0, 0.0)

    def noun(self, metric: Metric) -> str:
        return "given distance"
