"""Checks that a stored answer is whole and agrees with itself, so that the judge can rely on it."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.answers.kind import NUMBERS
from knn_conformance.corpus.mistakes import Mistake, brief, check_keys, inside
from knn_conformance.guest.recipes import row_count
from knn_conformance.spec.cases import Call
from knn_conformance.spec.expectation import Alternative, Contest, Expectation, Group
from knn_reference import MalformedInput

_WORDS = {"method": ("enumeration", "rank", "formula"), "range": ("full",), "refusal": ("due", "allowed")}
_TYPES = {"unclaimed": str, "because": str, "tied": bool, "bounded": bool}
_FRAME_NEEDS = (
    *("order", *NUMBERS, "selected", "votes", "regression"),
    *("classification", "voteTie", "boundaryTie", "duplicates"),
)
FRAME_KEYS = dict.fromkeys((*_FRAME_NEEDS, "binding", "tied"))
_FRACTION = re.compile(r"(-?[0-9]{1,400})/([1-9][0-9]{0,400})")


def check_answer(call: Call) -> None:
    expect: Any = call.expect
    kind = answer_kind(call)
    check_keys(expect, "key", Expectation.__annotations__)
    for key, words in _WORDS.items():
        if key in expect:
            _require(expect[key] in words, " or ".join(words), expect[key], key)
    for key, wanted in _TYPES.items():
        if key in expect:
            _require(
                type(expect[key]) is wanted, "text" if wanted is str else "true or false", expect[key], key
            )

    needs = () if "unclaimed" in expect or expect.get("refusal") == "due" else kind.stored
    optional = ["contests"] if "indices" in needs else ["alternatives"] if "nearest" in needs else []
    for key in expect:
        if key not in (*needs, *optional, *_WORDS, *_TYPES):
            raise Mistake(f"{key} has no place in this answer", key)
    check_keys(expect, "key", expect, required=needs)

    if "frames" in needs:
        samples = _sample_count(call)
        for index, frame in _entries(expect, "frames", len(call.problems)):
            with inside("frames", index):
                _check_frame(frame, samples)
    elif "indices" in needs:
        _check_lists(expect, _queries(call), kind.is_ordered)
    elif needs:
        _check_values(expect, None if kind.per == "call" else _queries(call))


def _queries(call: Call) -> int:
    """Every result has a row for each row of the first argument."""
    return row_count(call.written[call.operation.arguments[0]])


def _sample_count(call: Call) -> int:
    try:
        return call.problem.row_count
    except MalformedInput as error:
        raise Mistake(f"there can be no frames for an input that must be refused: {error}") from None


def _require(holds: bool, wanted: str, value: Any, *place: str | int) -> None:
    if not holds:
        raise Mistake(f"expected {wanted}, not {brief(value)}", *place)


def _entries(holder: Any, key: str | int, length: int | None = None) -> Iterator[tuple[int, Any]]:
    _require(isinstance(holder[key], list), "a list", holder[key], key)
    if length is not None and len(holder[key]) != length:
        raise Mistake(f"expected a list of {length}, not of {len(holder[key])}", key)
    return enumerate(holder[key])


def _is_number(value: Any) -> bool:
    return not math.isnan(value) if type(value) is float else _is_whole(value, -sys.float_info.max)


def _is_whole(value: Any, low: float = 0, high: float = sys.float_info.max) -> bool:
    return type(value) is int and low <= value <= high


def _is_tolerance(value: Any) -> bool:
    return _is_number(value) and 0 <= value < math.inf


def _check_rows(holder: Any, key: str | int, limit: float = math.inf) -> None:
    rows = [row for _, row in _entries(holder, key)]
    if not all(_is_whole(row, 0, limit - 1) for row in rows) or len(set(rows)) < len(rows):
        raise Mistake("expected distinct row numbers" + (f" below {limit}" if limit < math.inf else ""), key)


def _check_like(value: Any, model: Any, check: Callable[[Any, Any], None]) -> None:
    """Require the model's shape, and check each entry against the model's."""
    if not isinstance(model, list):
        check(value, model)
        return
    if not isinstance(value, list) or len(value) != len(model):
        raise Mistake(f"expected a list of {len(model)}, to match the rest of the answer")
    for index, pair in enumerate(zip(value, model, strict=True)):
        try:
            _check_like(*pair, check)
        except Mistake as mistake:
            mistake.place = (index, *mistake.place)
            raise


def _check_numbers(holder: dict[str, Any], shape: Any) -> None:
    """`nearest`, and `exact` and `tolerance` where present."""
    for key, model, check in (
        ("nearest", shape, _check_number),
        ("tolerance", shape, _check_tolerance),
        ("exact", holder["nearest"], _check_exact),
    ):
        if key in holder:
            with inside(key):
                _check_like(holder[key], model, check)


def _check_number(value: Any, _: Any) -> None:
    _require(_is_number(value), "a number", value)


def _check_tolerance(value: Any, _: Any) -> None:
    _require(_is_tolerance(value), "a finite tolerance of zero or more", value)


def _check_exact(exact: Any, nearest: float) -> None:
    _require(isinstance(exact, str), 'text such as "3/2"', exact)
    if exact == "double":
        return
    try:
        fraction = _FRACTION.fullmatch(exact)
        double = int(fraction[1]) / int(fraction[2]) if fraction else float(exact)
    except (ValueError, OverflowError):
        raise Mistake(f"{brief(exact)} is no fraction or decimal that a double can hold") from None
    if double != nearest:
        raise Mistake(
            f"{exact} is not what nearest says, {nearest!r}", hint="one of the two has been altered"
        )


def _check_values(expect: dict[str, Any], queries: int | None) -> None:
    shape: Any = 0
    if queries is not None:
        first = next(_entries(expect, "nearest", queries), (0, 0))[1]
        _require(first != [], "a row of numbers", first, "nearest", 0)
        shape = [[0] * len(first) if isinstance(first, list) else 0] * queries
    _check_numbers(expect, shape)
    for index, other in _entries(expect, "alternatives") if "alternatives" in expect else ():
        with inside("alternatives", index):
            check_keys(other, "key", Alternative.__annotations__, required=["low"])
            if "row" in other:
                _require(
                    _is_whole(other["row"], 0, (queries or 0) - 1), "a row of the answer", other["row"], "row"
                )
            for end in other.keys() & {"low", "high"}:
                with inside(end):
                    _check_like(other[end], shape[0] if "row" in other else shape, _check_number)


def _check_lists(expect: dict[str, Any], queries: int, is_ordered: bool) -> None:
    columns = expect.get("columns", math.inf)
    _require("columns" not in expect or _is_whole(columns, 1, 2**24), "a width", columns, "columns")
    for query, _ in _entries(expect, "indices", queries):
        with inside("indices"):
            _check_rows(expect["indices"], query, columns)
    if "nearest" in expect:
        _check_numbers(expect, expect["indices"])
    for index, contest in _entries(expect, "contests") if "contests" in expect else ():
        with inside("contests", index):
            needs = ["row", "groups", "k"] if is_ordered else ["row", "groups"]
            check_keys(contest, "key", Contest.__annotations__, needs)
            _require(_is_whole(contest["row"], 0, queries - 1), "a row of the answer", contest["row"], "row")
            _require(_is_whole(contest.get("k", 1), 1), "a whole number from 1 up", contest.get("k"), "k")
            for place, group in _entries(contest, "groups"):
                with inside("groups", place):
                    _check_group(group, columns, ranked="k" in contest)


def _check_group(group: Any, columns: float, ranked: bool) -> None:
    check_keys(group, "key", Group.__annotations__, ["rows", "span"] if ranked else ["rows"])
    _check_rows(group, "rows", columns)
    if "span" in group:
        _require(all(_is_whole(end) for _, end in _entries(group, "span", 2)), "ranks", group["span"], "span")
    if "nearest" in group or "tolerance" in group:
        check_keys(group, "key", group, required=["nearest", "tolerance"])
        _check_numbers(group, 0)


def _check_frame(frame: Any, samples: int) -> None:
    check_keys(frame, "key", FRAME_KEYS, _FRAME_NEEDS)
    _entries(frame, "order", samples)
    _check_rows(frame, "order", samples)
    _check_rows(frame, "duplicates", samples)
    _check_numbers(frame, frame["order"])
    _require(_is_whole(frame["selected"], 0, samples), "a count of samples", frame["selected"], "selected")
    _require(
        all(_is_whole(count) for _, count in _entries(frame, "votes", 2)), "counts", frame["votes"], "votes"
    )
    _require(frame["classification"] in ("A", "B", None), "A or B", frame["classification"], "classification")
    for flag in ("voteTie", "boundaryTie", "tied"):
        _require(type(frame.get(flag, False)) is bool, "true or false", frame.get(flag), flag)
    if frame["regression"] is not None:
        with inside("regression"):
            check_keys(frame["regression"], "key", dict.fromkeys(NUMBERS), NUMBERS)
            _check_numbers(frame["regression"], 0)
    for index, tie in _entries(frame, "binding") if "binding" in frame else ():
        with inside("binding"):
            _check_rows(frame["binding"], index, samples)
            _require(len(tie) > 1, "two or more samples", tie, index)
