"""Matches answers that are a text label for each query."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from knn_conformance.answers.matching.mismatch import Mismatch, every_row
from knn_conformance.answers.matching.numbers import is_blank, match_in_range
from knn_conformance.answers.matching.values import a_list, shown
from knn_conformance.spec.expectation import Expectation


def label_at(place: int | None, classes: Sequence[str]) -> str | None:
    return None if place is None else classes[place]


def match_text_labels(expectation: Expectation, result: Any, classes: Sequence[str]) -> bool:
    """The expectation has each label's place among the classes."""
    nearest, places = expectation["nearest"], {name: place for place, name in enumerate(classes)}
    given = a_list(result, "result", len(nearest))

    def place_of(label: Any) -> int | None:
        if isinstance(label, str):
            return places.get(label, -1)
        return None if is_blank(label, None) else -1

    try:
        return match_in_range(expectation, list(map(place_of, given)))
    except Mismatch as first:
        wrong = {each.row: each.part for each in (first, *first.later)}

    def name_label(query: int) -> None:
        if query in wrong:
            due, got = shown(label_at(nearest[query], classes)), shown(given[query])
            raise Mismatch(f"result[{query}] should be {due}, not {got}", wrong[query], 1)

    return every_row(len(nearest), name_label)
