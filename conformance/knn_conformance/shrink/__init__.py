"""Makes a failing case smaller while the same verdict holds."""

from knn_conformance.shrink.search import shrink, shrink_findings

__all__ = ["shrink", "shrink_findings"]
