"""An exact number as its nearest double, and as text."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from knn_reference import enclosures
from knn_reference.algebra import Exact, Real

_DIGITS = Context(prec=40, Emin=MIN_EMIN, Emax=MAX_EMAX)
_LONGEST_FRACTION_BITS = 130


def nearest_double(value: Exact | float) -> float:
    """Ties go to even, and what overflows is infinite."""
    if isinstance(value, Real):
        return float(value)
    return value if isinstance(value, float) else enclosures.double_of_ratio(*value.as_integer_ratio())


def to_decimal(value: Exact | float, context: Context = _DIGITS) -> Decimal:
    """Rounded to the context's digits."""
    if isinstance(value, Real):
        return enclosures.rounded(value.enclose, context.divide)
    if isinstance(value, float):
        return context.create_decimal(value)
    return context.divide(*value.as_integer_ratio())


def spell(value: Exact | float) -> str:
    """A short fraction, or "double" for a longer one that is a double, or else 40 digits."""
    nearest = nearest_double(value)
    if isinstance(value, float):
        return repr(value)
    if not isinstance(value, Real):
        if sum(part.bit_length() for part in value.as_integer_ratio()) <= _LONGEST_FRACTION_BITS:
            return str(value)
        if value == nearest:
            return "double"
    digits = to_decimal(value)
    if float(digits) != nearest:  # The value is on a midpoint between doubles, or within 40 digits of one.
        digits = _DIGITS.next_toward(digits, Decimal(nearest))
    return f"{digits:.39e}" if digits else "0.0"
