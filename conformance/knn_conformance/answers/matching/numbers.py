"""Matches answers that are a number, or a number or a row of numbers for each query."""

from __future__ import annotations

import math
from typing import Any

from knn_conformance.answers.matching.mismatch import Mismatch, every_row
from knn_conformance.answers.matching.values import (
    a_list,
    is_between,
    is_within,
    numbers_like,
    require_within,
    shown,
)
from knn_conformance.spec.expectation import Expectation


def match_numbers(
    expectation: Expectation, result: Any, booleans: bool = False, infinite_from: float | None = None
) -> bool:
    """With `infinite_from`, the answer is a matrix whose entries of that size or more count as infinite."""
    nearest, tolerance = expectation["nearest"], expectation.get("tolerance")
    got = numbers_like(result, nearest, "result", booleans)
    if infinite_from:
        got = [[math.inf if entry >= infinite_from else entry for entry in row] for row in got]
    if is_within(got, nearest, tolerance):
        return True
    if not isinstance(nearest, list):
        require_within(got, nearest, tolerance, "result")
    return _match_rows(expectation, got)


def match_in_range(expectation: Expectation, result: Any, outputs: int | None = None) -> bool:
    """For answers from the rows within a radius, of which a query may have none."""
    model = 0 if outputs is None else [0] * outputs
    rows = enumerate(a_list(result, "result", len(expectation["nearest"])))
    got = [None if is_blank(row, outputs) else numbers_like(row, model, f"result[{i}]") for i, row in rows]
    return is_within(got, expectation["nearest"], expectation.get("tolerance")) or _match_rows(
        expectation, got
    )


def is_blank(row: Any, outputs: int | None) -> bool:
    """Null or NaN, or one of those for each output."""
    entries = row if isinstance(row, list) and len(row) == outputs else [row]
    return all(entry is None or entry != entry for entry in entries)


def _match_rows(expectation: Expectation, got: Any) -> bool:
    nearest, tolerance = expectation["nearest"], expectation.get("tolerance")
    others: dict[int | None, list[tuple[Any, Any]]] = {}
    for other in expectation.get("alternatives", ()):
        others.setdefault(other.get("row"), []).append((other["low"], other.get("high", other["low"])))
    if any(is_between(got, *ends) for ends in others.get(None, ())):
        return False

    def match_row(row: int) -> bool:
        if nearest[row] is None and got[row] is None:
            return True
        is_another = any(is_between(got[row], *ends) for ends in others.get(row, ()))
        if is_another and (tolerance is not None or got[row] is None or _is_whole(got[row])):
            return False
        if nearest[row] is None:
            raise Mismatch(
                f"result[{row}] should be null or NaN, as no row is in range, not {shown(got[row])}", "empty"
            )
        if got[row] is None:
            raise Mismatch(f"result[{row}] should be {shown(nearest[row])}, not null or NaN", "blank")
        require_within(got[row], nearest[row], tolerance and tolerance[row], f"result[{row}]")
        return True

    return every_row(len(nearest), match_row)


def _is_whole(got: Any) -> bool:
    """Counts have no tolerance, and bounds on them admit no fractions."""
    return all(value.is_integer() for value in (got if isinstance(got, list) else [got]))
