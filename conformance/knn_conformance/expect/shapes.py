"""Moved. Import from the new place."""

from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.answers.matching.values import a_field, a_list, a_number

__all__ = ["Mismatch", "a_field", "a_list", "a_number"]
