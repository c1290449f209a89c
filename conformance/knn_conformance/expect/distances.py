"""Moved. Import from the new place."""

from knn_conformance.expect.gauge import Gauge
from knn_conformance.metrics import gauges_of

__all__ = ["Gauge", "gauges_of"]
