"""Moved. Import from the new place."""

from knn_conformance.spec.sizes import bulk_of, sizes_of

__all__ = ["bulk_of", "sizes_of"]
