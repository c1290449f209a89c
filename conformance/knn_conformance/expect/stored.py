"""Turns exact values and intervals into the plain data of an Expectation."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

from knn_conformance.expect.intervals import Interval, NumberFormat, Unjudgeable
from knn_conformance.spec.expectation import Alternative, Expectation
from knn_reference.reals import nearest_double, spell, to_decimal

Box = Any
"""An Interval, a list of Boxes, or None for a query with no row in range."""

_TWO_DIGITS_UP = Context(prec=2, rounding=ROUND_CEILING)


def measured(exact: Any, interval: Interval, number: NumberFormat) -> tuple[float, float]:
    """The nearest double, and the tolerance around it that holds the interval."""
    nearest = nearest_double(exact)
    if isinstance(exact, float):
        return nearest, 0.0  # An infinity by definition.
    if abs(nearest) > number.largest:
        raise Unjudgeable("the answer is too large for the declared precision")
    centre, interval = to_decimal(nearest), _as_written(interval, number)
    if not interval.low <= centre <= interval.high:
        raise AssertionError(f"the exact answer {spell(exact)} is outside its own interval {interval}")
    tolerance = _TWO_DIGITS_UP.plus(max(interval.high - centre, centre - interval.low))
    if tolerance > number.largest:
        raise Unjudgeable("the declared arithmetic puts no useful bound on the answer")
    return nearest, float(tolerance)


def numbers(exact: Any, box: Box, number: NumberFormat) -> Expectation:
    """`exact`, `nearest` and `tolerance`, each in the shape of the answer."""

    def three(value: Any, part: Box) -> tuple[Any, Any, Any]:
        if part is None:
            return None, None, None
        if isinstance(part, Interval):
            return spell(value), *measured(value, part, number)
        triples = [three(*pair) for pair in zip(value, part, strict=True)]
        return [t[0] for t in triples], [t[1] for t in triples], [t[2] for t in triples]

    spelt, nearest, tolerance = three(exact, box)
    return Expectation(exact=spelt, nearest=nearest, tolerance=tolerance)


def alternatives(
    boxes: Sequence[Box], golden: Box, number: NumberFormat | None, row: int | None
) -> list[Alternative]:
    """The boxes that add something to the golden one. Without a format, they hold whole numbers."""
    found: dict[str, Alternative] = {}
    for box in (golden, *boxes):
        low, high = _ends(box, 0, number), _ends(box, 1, number)
        entry = Alternative(low=low) if row is None else Alternative(row=row, low=low)
        if high != low:
            entry["high"] = high
        found.setdefault(repr(entry), entry)
    return list(found.values())[1:]


def is_as_narrow(box: Box, golden: Box) -> bool:
    """Whether a bound turned out to allow little more than the golden's own rounding."""
    if golden is None:
        return False
    if isinstance(box, Interval):
        return bool(
            box == golden or (box.high.is_finite() and box.high - box.low <= 8 * (golden.high - golden.low))
        )
    return all(is_as_narrow(*pair) for pair in zip(box, golden, strict=True))


def _as_written(interval: Interval, number: NumberFormat) -> Interval:
    """Whatever is computed is then rounded to the format, and perhaps printed in its shortest digits."""
    return interval if interval.is_zero else interval.stretched(number.unit).widened(number.tiny)


def _ends(box: Box, end: int, number: NumberFormat | None) -> Any:
    if box is None:
        return None
    if not isinstance(box, Interval):
        return [_ends(part, end, number) for part in box]
    if number is None:
        return int(box[end])
    bound = _as_written(box, number)[end]
    nearest = float(bound)
    is_inside = Decimal(nearest) < bound if end else Decimal(nearest) > bound
    return math.nextafter(nearest, math.inf if end else -math.inf) if is_inside else nearest
