"""Moved. Import from the new place."""

from knn_conformance.expect.gauge import EXACT
from knn_conformance.metrics.norm_ties import is_expanded, signature

__all__ = ["EXACT", "is_expanded", "signature"]
