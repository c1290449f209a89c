"""Reads a candidate's answer strictly: nothing is broadcast, and nothing but a number stands for one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from knn_conformance.answers.matching.mismatch import Mismatch

_NUMBERS = {int, float}


def shown(value: Any) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge integer"
    if isinstance(value, list) and (len(value) > 12 or any(isinstance(part, (list, dict)) for part in value)):
        return f"a list of {len(value)}"
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, dict):
        return "an object"
    text = (
        {None: "null", True: "true", False: "false"}[value]
        if value is None or isinstance(value, bool)
        else repr(value)
    )
    return text if len(text) <= 60 else text[:57] + "..."


def a_list(value: Any, name: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list):
        raise Mismatch(f"wrong shape: {name} should be a list, not {shown(value)}")
    if length is not None and len(value) != length:
        raise Mismatch(f"wrong shape: {name} should have {length} entries, not {len(value)}")
    return value


def a_field(value: Any, name: str, field: str) -> Any:
    if not isinstance(value, dict):
        raise Mismatch(f"wrong shape: {name} should be an object, not {shown(value)}")
    if field not in value:
        raise Mismatch(f"wrong shape: {name} has no {field}")
    return value[field]


def a_number(value: Any, name: str) -> float:
    if type(value) not in _NUMBERS:
        raise Mismatch(f"wrong type: {name} should be a number, not {shown(value)}")
    try:
        return float(value)
    except OverflowError:
        raise Mismatch(f"{name} is an integer too large for a double") from None


def numbers_like(value: Any, model: Any, name: str, booleans: bool = False) -> Any:
    """The value as floats, once it is known to have the model's shape."""
    if not isinstance(model, list):
        return float(value) if booleans and isinstance(value, bool) else a_number(value, name)
    entries = a_list(value, name, len(model))
    if model and not isinstance(model[0], list) and set(map(type, entries)) <= {float}:
        return entries
    return [
        numbers_like(entry, part, f"{name}[{i}]", booleans)
        for i, (entry, part) in enumerate(zip(entries, model))
    ]


def is_within(got: Any, nearest: Any, tolerance: Any) -> bool:
    if got is None or nearest is None:
        return got is nearest
    if isinstance(nearest, list):
        return got == nearest or (tolerance is not None and all(map(is_within, got, nearest, tolerance)))
    return bool(
        got == nearest or (tolerance is not None and math.isfinite(got) and abs(got - nearest) <= tolerance)
    )


def is_between(got: Any, low: Any, high: Any) -> bool:
    if got is None or low is None:
        return got is low
    return all(map(is_between, got, low, high)) if isinstance(low, list) else bool(low <= got <= high)


def require_within(got: Any, nearest: Any, tolerance: Any, name: str, part: str = "values") -> None:
    """The mismatch describes the first number that is out, and measures the worst."""
    misses = list(_misses(got, nearest, tolerance, name))
    if not misses:
        return
    name, got, nearest, tolerance = misses[0]
    if tolerance is None and got.is_integer() and abs(got) < 2**53:
        got = int(got)
    allowed = f" \u00b1 {tolerance:.2g}" if tolerance else ""
    worst = max((_error(*miss[1:]), miss[3] or 0) for miss in misses)
    raise Mismatch(f"{name} should be {nearest!r}{allowed}, not {got!r}", part, *worst)


def _misses(got: Any, nearest: Any, tolerance: Any, name: str) -> Iterator[tuple[str, float, Any, Any]]:
    if is_within(got, nearest, tolerance):
        return
    if not isinstance(nearest, list):
        yield name, got, nearest, tolerance
        return
    for index, (value, due, allowed) in enumerate(zip(got, nearest, tolerance or [None] * len(got))):
        yield from _misses(value, due, allowed, f"{name}[{index}]")


def _error(got: float, nearest: float, tolerance: float | None) -> float:
    """Labels and counts have no tolerance, and one wrong label is no worse than another."""
    if not math.isfinite(got - nearest):
        return math.inf
    return 1 if tolerance is None else abs(got - nearest)
