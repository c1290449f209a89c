"""The one table of metrics. No code outside this package tests a metric's name."""

from typing import Any

from knn_conformance.errors import unknown
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.bray_curtis import BrayCurtis
from knn_conformance.metrics.canberra import Canberra
from knn_conformance.metrics.correlation import Correlation
from knn_conformance.metrics.cosine import Cosine
from knn_conformance.metrics.dot import Dot
from knn_conformance.metrics.hamming import Hamming
from knn_conformance.metrics.haversine import Haversine
from knn_conformance.metrics.jaccard import Jaccard
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.metrics.mahalanobis import Mahalanobis
from knn_conformance.metrics.norms import Euclidean, Minkowski, Norm, SquaredEuclidean
from knn_conformance.metrics.precomputed import Precomputed
from knn_reference.metrics import Metric

METRIC_KINDS = {
    kind.name: kind
    for kind in (
        Euclidean("euclidean"),
        SquaredEuclidean("sqeuclidean"),
        Norm("manhattan"),
        Norm("chebyshev"),
        Minkowski("minkowski"),
        Cosine(),
        Dot(),
        Hamming(),
        Jaccard(),
        Haversine(),
        Mahalanobis(),
        Canberra(),
        BrayCurtis(),
        Correlation(),
        Precomputed(),
    )
}


def metric_kind(name: str) -> MetricKind:
    if name not in METRIC_KINDS:
        raise unknown("metric", name, METRIC_KINDS)
    return METRIC_KINDS[name]


def as_record(metric: Metric) -> dict[str, Any]:
    """As calls, files and reports spell it."""
    return metric.as_record()


def gauges_of(scene: Scene) -> list[Gauge]:
    """One for each query. Equal queries share theirs, unless each must leave itself out."""
    first: dict[int, int] = {}
    sources = [q if scene.within else first.setdefault(id(row), q) for q, row in enumerate(scene.table)]
    distinct = list(dict.fromkeys(sources))
    made = dict(zip(distinct, metric_kind(scene.metric.name).gauges(scene, distinct), strict=True))
    return [made[source] for source in sources]


def note_range(gauges: list[Gauge]) -> None:
    """Note on the gauges' scene whether measuring it overflows or underflows."""
    scene = gauges[0].scene
    metric_kind(scene.metric.name).note_range(scene, list(dict.fromkeys(gauges)))
