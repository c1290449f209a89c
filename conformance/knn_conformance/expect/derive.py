"""Moved. Import from the new place."""

from knn_conformance.answers import derive
from knn_conformance.answers.kind import exact_answer

__all__ = ["derive", "exact_answer"]
