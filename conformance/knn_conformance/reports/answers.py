"""One query's part of an answer: what is expected, what else is admissible, and what came back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from knn_conformance.expect.frames import frame_answer
from knn_conformance.reports.text import Verbatim, listing, plural, spell
from knn_conformance.spec.cases import Call
from knn_conformance.spec.expectation import Alternative, Contest, Expectation
from knn_conformance.spec.operations import Result

MAX_ALTERNATIVES = 6
_LONGEST_FRACTION = 30
_FRAME_FIELDS = ("selectedIds", "classification", "regression", "voteTie", "boundaryTie", "duplicateIds")
ABSENT = Verbatim("nothing")


@dataclass(frozen=True)
class Part:
    """A value, or one field of a record."""

    name: str
    expected: Any
    got: Any
    tolerance: Any = None

    @property
    def differs(self) -> bool:
        return bool(self.got != self.expected)


def count_of(expectation: Expectation) -> int:
    """How many queries, points or frames the answer has."""
    rows = expectation.get("frames", expectation.get("indices", expectation.get("nearest", [])))
    return len(rows) if isinstance(rows, list) else 1


def parts_of(call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
    if "frames" in expectation:
        return _frame_parts(call, expectation["frames"][query], _derived(call, result, query))
    if "columns" in expectation:
        row = _at(result, query)
        marked = _marked(row)
        noun = "classes" if call.operation.result is Result.CENTROID_MASK else "rows"
        parts = [Part(noun, expectation["indices"][query], row if marked is None else marked)]
        if "nearest" in expectation:
            weights = row if marked is None else [row[column] for column in marked]
            parts.append(_numbers("weights", expectation, weights, query))
        return parts
    if "indices" in expectation:
        return [
            Part("indices", expectation["indices"][query], _at(result, "indices", query)),
            _numbers("distances", expectation, _at(result, "distances", query), query),
        ]
    path = (query,) if isinstance(expectation["nearest"], list) else ()
    return [_numbers("", expectation, _at(result, *path), *path)]


def returned_rows(call: Call, result: Any, query: int) -> list[int] | None:
    """The rows that a result selects, where it tells."""
    kind = call.operation.result
    if kind in (Result.NEIGHBOUR_MASK, Result.CENTROID_MASK, Result.WEIGHTS):
        return _marked(_at(result, query))
    if kind in (Result.DERIVATION, Result.TRACE):
        names = [sample["id"] for sample in call.args["state"]["samples"]]
        listed = _at(_derived(call, result, query), "selectedIds")
    elif kind is Result.CENTROID:
        names, listed = sorted(set(call.args["labels"])), [_at(result, query)]
    elif kind in (Result.NEIGHBOUR_LIST, Result.RADIUS_LIST):
        listed = _at(result, "indices", query)
        return [int(row) for row in listed if _is_whole(row)] if isinstance(listed, list) else None
    else:
        return None
    return [row for row, name in enumerate(names) if name in listed] if isinstance(listed, list) else None


def allowances(expectation: Expectation, query: int) -> list[str]:
    """The other answers that ties or rounding allow."""
    others = [each for each in expectation.get("alternatives", ()) if each.get("row", query) == query]
    texts = [_contest(each) for each in expectation.get("contests", ()) if each["row"] == query]
    texts += dict.fromkeys(_alternative(each, query) for each in others)
    if "frames" in expectation and expectation["frames"][query].get("tied"):
        texts.append("whatever follows from the reported distances, where rounding reorders or merges them")
    if len(texts) > MAX_ALTERNATIVES:
        texts[MAX_ALTERNATIVES:] = [f"and {len(texts) - MAX_ALTERNATIVES:,} more"]
    return texts


def _contest(contest: Contest) -> str:
    rows = [row for group in contest["groups"] for row in group["rows"]]
    named = f"{'row' if len(rows) == 1 else 'rows'} {listing(sorted(rows))}"
    if "k" not in contest:
        return f"{named} in or out"
    if contest["k"] == len(rows):
        return f"{named} in another order that ties or rounding give"
    if len(contest["groups"]) == 1:
        return f"{named} tie for {plural(contest['k'], 'place')}, which the tie rule fills"
    return f"{named} are too close for rounding to order, and compete for {plural(contest['k'], 'place')}"


def _alternative(alternative: Alternative, query: int) -> str:
    low, high = alternative["low"], alternative.get("high", alternative["low"])
    if "row" not in alternative:
        return f"{spell(_span(low[query], high[query]))}, with the other answers to match"
    return spell(_span(low, high))


def _span(low: Any, high: Any) -> Any:
    if isinstance(low, list):
        return list(map(_span, low, high))
    if low == high:
        return low
    rounded = f"{low:.12g}"
    return Verbatim(f"about {rounded}" if rounded == f"{high:.12g}" else f"{low!r} to {high!r}")


def _numbers(name: str, stored: Any, got: Any, *path: int) -> Part:
    exact = _exact(_at(stored, "exact", *path), _at(stored, "nearest", *path))
    tolerance = _at(stored, "tolerance", *path)
    return Part(name, exact, got, None if tolerance is ABSENT else tolerance)


def _exact(spelling: Any, nearest: Any) -> Any:
    """A stored exact answer, short enough to read."""
    if isinstance(spelling, list):
        return list(map(_exact, spelling, nearest))
    if spelling is ABSENT or spelling == "double" or not isinstance(spelling, str):
        return nearest
    is_decimal = "e" in spelling
    if is_decimal and not 0 < abs(nearest) < math.inf:
        return Verbatim(f"~{Decimal(spelling):.17g}")
    # The verdict quotes the nearest double, and other digits here would seem to contradict it.
    return Verbatim(f"~{nearest!r}" if is_decimal or len(spelling) > _LONGEST_FRACTION else spelling)


def _frame_parts(call: Call, frame: dict[str, Any], derived: Any) -> list[Part]:
    answer = frame_answer(call.args["state"]["samples"], frame)

    def parts() -> Iterator[Part]:
        yield Part("order", _field_of_each(answer["rows"], "id"), _field_of_each(_at(derived, "rows"), "id"))
        yield Part("votes", frame["votes"], _field_of_each(_at(derived, "votes"), "count"))
        for name in _FRAME_FIELDS:
            if name == "regression" and frame[name]:
                yield _numbers(name, frame[name], _at(derived, name))
            else:
                yield Part(name, answer[name], _at(derived, name))

    return list(parts())


def _field_of_each(records: Any, name: str) -> Any:
    return [_at(record, name) for record in records] if isinstance(records, list) else records


def _derived(call: Call, result: Any, frame: int) -> Any:
    return _at(result, frame, "derived") if call.operation.result is Result.TRACE else result


def _at(value: Any, *path: int | str) -> Any:
    """A part of a value that may have any shape, or ABSENT."""
    for step in path:
        if isinstance(step, str):
            value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else ABSENT
    return value


def _marked(row: Any) -> list[int] | None:
    if isinstance(row, list) and all(isinstance(entry, int | float) for entry in row):
        return [column for column, entry in enumerate(row) if entry]
    return None


def _is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, float) and value.is_integer())
