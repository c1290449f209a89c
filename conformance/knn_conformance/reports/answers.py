"""Moved. Use `answer_kind(call).parts`, with `count_of` and `expected_text` of `explanation`."""

from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.answers.kind import Part
from knn_conformance.reports.explanation import count_of
from knn_conformance.spec.cases import Call
from knn_conformance.spec.expectation import Expectation

__all__ = ["Part", "count_of"]


def parts_of(call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
    return answer_kind(call).parts(call, expectation, result, query)
