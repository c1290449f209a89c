"""Moved. Import from the new place."""

from knn_conformance.answers import match

__all__ = ["match"]
