"""Whether two replies give the same answer, to the last bit of everything that is judged."""

from contextlib import suppress
from typing import Any, NamedTuple

from knn_conformance.answers import answer_kind
from knn_conformance.results import Outcome
from knn_conformance.spec.operations import Result


def are_same(first: Outcome, second: Outcome) -> bool:
    if not (first.reply and second.reply) or first.reply.kind != second.reply.kind:
        return False
    if first.reply.kind != "result":
        return first.reply.kind == "error"
    if first.call.operation.result is Result.CHANGE:  # What it returns is ignored.
        return True
    return first.reply.result == second.reply.result or first_difference(first, second) is None


def first_difference(first: Outcome, second: Outcome) -> int | None:
    """The first query, point or frame for which two results differ."""
    results = [outcome.reply and outcome.reply.result for outcome in (first, second)]
    with_distances = all(isinstance(each, dict) and each.get("distances") is not None for each in results)
    ours, theirs = (_rows(outcome, with_distances) for outcome in (first, second))
    pairs = enumerate(zip(ours, theirs, strict=False))
    differing = (row for row, (a, b) in pairs if a != b and _comparable(first, a) != _comparable(second, b))
    return next(differing, None if len(ours) == len(theirs) else 0)


class _Columns(NamedTuple):
    """One query's rows and their distances."""

    indices: Any
    distances: Any


def _rows(outcome: Outcome, with_distances: bool) -> list[Any]:
    kind, result = answer_kind(outcome.call), outcome.reply and outcome.reply.result
    if isinstance(result, dict) and "indices" in kind.stored:
        with suppress(TypeError, KeyError, ValueError):  # A result of the wrong shape is compared as it is.
            rows = result["ids" if "ids" in kind.stored else "indices"]
            columns = rows, result["distances"] if with_distances else rows
            return [_Columns(*row) for row in zip(*columns, strict=True)]
    result = kind.judged_part(outcome.call, outcome.expectation or {}, result)
    return result if isinstance(result, list) else [result]


def _comparable(outcome: Outcome, row: Any) -> Any:
    """One query's answer in a form that is equal where the answers are."""
    if not isinstance(row, _Columns):
        return _plain(row)
    columns = [row.indices, _plain(row.distances)]  # As doubles, two large ids could be equal.
    with suppress(TypeError, ValueError):
        return columns if answer_kind(outcome.call).is_ordered else sorted(zip(*columns, strict=True))
    return columns


def _plain(value: Any) -> Any:
    """Numbers as the doubles that they stand for, and NaN as something that equals itself."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, int) and value.bit_length() < 1024:
        return float(value)
    return "NaN" if value != value else value
