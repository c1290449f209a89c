"""Checks that a stored answer is whole and agrees with itself and its call, so the judge can rely on it."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.answers.kind import NUMBERS
from knn_conformance.corpus.mistakes import Mistake, Step, brief, inside
from knn_conformance.corpus.validation import check
from knn_conformance.guest.recipes import row_count
from knn_conformance.spec.cases import Call
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.labels import classes_of, has_text_labels
from knn_conformance.spec.operations import Role
from knn_reference import MalformedInput

_BESIDE_ANY_ANSWER = ("method", "unclaimed", "range", "refusal", "because", "tied", "bounded")
_ALTERED = "one of the two has been altered"
_FRACTION = re.compile(r"(-?[0-9]{1,400})/([1-9][0-9]{0,400})")


def check_answer(call: Call) -> None:
    expect: Any = call.expect
    check(Expectation, expect)
    kind = answer_kind(call)
    needs = () if "unclaimed" in expect or expect.get("refusal") == "due" else kind.stored
    if needs and kind.is_choice and has_text_labels(call):
        needs = (*needs, "labels")
    optional = ["contests"] if "indices" in needs else ["alternatives"] if "nearest" in needs else []
    for key in expect:
        if key not in (*needs, *optional, *_BESIDE_ANY_ANSWER):
            raise Mistake(f"{key} has no place in this answer", key)
    _require_keys(expect, needs)

    if "frames" in needs:
        _check_frames(expect, call)
    elif "indices" in needs:
        _check_lists(expect, _queries(call), kind.is_ordered)
    elif needs:
        _check_values(
            expect, None if kind.per == "call" else _queries(call), call.operation.takes(Role.RADIUS)
        )
    if "labels" in needs:
        _check_labels(expect, classes_of(call))


def _queries(call: Call) -> int:
    """Every result has a row for each row of the first argument."""
    return row_count(call.written[call.operation.roles[0].argument])


def _require_keys(holder: Any, keys: Iterable[str]) -> None:
    for key in keys:
        if key not in holder:
            raise Mistake(f"{key} is missing")


def _require_length(holder: Any, key: str, length: int) -> None:
    if not isinstance(holder[key], list):
        raise Mistake(f"expected a list, not {brief(holder[key])}", key)
    if len(holder[key]) != length:
        raise Mistake(f"expected a list of {length}, not of {len(holder[key])}", key)


def _check_row(holder: Any, queries: int) -> None:
    if holder["row"] >= queries:
        raise Mistake(f"expected a row of the answer, not {brief(holder['row'])}", "row")


def _check_rows(rows: list[int], limit: float, *place: Step) -> None:
    if max(rows, default=0) >= limit or len(set(rows)) < len(rows):
        raise Mistake(
            "expected distinct row numbers" + (f" below {limit}" if limit < math.inf else ""), *place
        )


def _check_like(value: Any, model: Any, check_entry: Callable[[Any, Any], None] | None = None) -> None:
    """Require the model's shape, and check each entry against the model's."""
    if value is None or model is None:
        if value is not model:
            raise Mistake("null stands only for a query with no row in range, and then in all of its answer")
        return
    if not isinstance(model, list):
        if isinstance(value, list):
            raise Mistake("expected one value, to match the rest of the answer")
        if check_entry:
            check_entry(value, model)
        return
    if not isinstance(value, list) or len(value) != len(model):
        raise Mistake(f"expected a list of {len(model)}, to match the rest of the answer")
    for index, (part, model_part) in enumerate(zip(value, model, strict=True)):
        try:
            _check_like(part, model_part, check_entry)
        except Mistake as mistake:
            mistake.place = (index, *mistake.place)
            raise


def _check_shapes(holder: Any, keys: Iterable[str], shape: Any) -> None:
    for key in keys:
        if key in holder:
            with inside(key):
                _check_like(holder[key], shape)


def _check_numbers(holder: Any, shape: Any) -> None:
    _check_shapes(holder, ("nearest", "tolerance"), shape)
    if "exact" in holder:
        with inside("exact"):
            _check_like(holder["exact"], holder["nearest"], _check_exact)


def _check_exact(exact: str, nearest: float) -> None:
    if exact == "double":
        return
    try:
        fraction = _FRACTION.fullmatch(exact)
        double = int(fraction[1]) / int(fraction[2]) if fraction else float(exact)
    except (ValueError, OverflowError):
        raise Mistake(f"{brief(exact)} is no fraction or decimal that a double can hold") from None
    if double != nearest:
        raise Mistake(f"{exact} is not what nearest says, {nearest!r}", hint=_ALTERED)


def _check_values(expect: Any, queries: int | None, may_be_blank: bool) -> None:
    shape: Any = 0
    if queries is not None:
        _require_length(expect, "nearest", queries)
        known = [
            *expect["nearest"],
            *(each["low"] for each in expect.get("alternatives", ()) if "row" in each),
        ]
        first = next((row for row in known if row is not None), 0)
        if first == []:
            raise Mistake("expected a row of numbers, not []", "nearest", 0)
        shape = [[0] * len(first) if isinstance(first, list) else 0] * queries
    if may_be_blank:
        _check_numbers(expect, [row if row is None else shape[0] for row in expect["nearest"]])
    else:
        _check_numbers(expect, shape)
    for index, other in enumerate(expect.get("alternatives", ())):
        with inside("alternatives", index):
            if "row" in other:
                _check_row(other, queries or 0)
            is_blank = may_be_blank and other["low"] is None
            _check_shapes(other, ("low", "high"), None if is_blank else shape[0] if "row" in other else shape)


def _check_labels(expect: Any, classes: list[str]) -> None:
    """The judge reads only the classes' numbers, so an altered name would otherwise go unnoticed."""
    _require_length(expect, "labels", len(expect["nearest"]))
    names: dict[int | None, str | None] = {None: None, **dict(enumerate(classes))}
    others = [each["low"] for each in expect.get("alternatives", ()) if "row" in each]
    for number in (*expect["nearest"], *others):
        if isinstance(number, list | float) or number not in names:
            raise Mistake(f"{brief(number)} is not the number of a class, from 0 to {len(classes) - 1}")
    for query, (name, number) in enumerate(zip(expect["labels"], expect["nearest"], strict=True)):
        if name != names[number]:
            complaint = f"{brief(name)} is not what nearest says, {brief(names[number])}"
            raise Mistake(complaint, "labels", query, hint=_ALTERED)


def _check_lists(expect: Any, queries: int, is_ordered: bool) -> None:
    columns = expect.get("columns", math.inf)
    _require_length(expect, "indices", queries)
    for query, rows in enumerate(expect["indices"]):
        _check_rows(rows, columns, "indices", query)
    _check_numbers(expect, expect["indices"])
    _check_shapes(expect, ["ids"], expect["indices"])
    for index, contest in enumerate(expect.get("contests", ())):
        with inside("contests", index):
            _require_keys(contest, ["k"] if is_ordered else [])
            _check_row(contest, queries)
            for place, group in enumerate(contest["groups"]):
                with inside("groups", place):
                    _check_rows(group["rows"], columns, "rows")
                    _require_keys(group, ["span"] if "k" in contest else [])
                    _require_keys(group, ["nearest", "tolerance"] if group.keys() & NUMBERS else [])


def _check_frames(expect: Any, call: Call) -> None:
    try:
        samples = call.problem.row_count
    except MalformedInput as error:
        raise Mistake(f"there can be no frames for an input that must be refused: {error}") from None
    _require_length(expect, "frames", len(call.problems))
    for index, frame in enumerate(expect["frames"]):
        with inside("frames", index):
            _require_length(frame, "order", samples)
            _check_rows(frame["order"], samples, "order")
            _check_rows(frame["duplicates"], samples, "duplicates")
            _check_numbers(frame, frame["order"])
            if frame["selected"] > samples:
                raise Mistake(f"expected a count of samples, not {brief(frame['selected'])}", "selected")
            with inside("regression"):
                _check_numbers(frame["regression"] or {}, 0)
            for place, tie in enumerate(frame.get("binding", ())):
                _check_rows(tie, samples, "binding", place)
