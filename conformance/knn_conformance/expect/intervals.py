"""Intervals, and the floating-point formats whose rounding they describe.

Ends are 40-digit decimals: the same on every platform, free of overflow, and rounded so finely that the
slack in every bound covers it many times over.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, DivisionByZero, InvalidOperation
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

CONTEXT = Context(prec=40, Emin=-9_999_999, Emax=9_999_999, traps=[InvalidOperation, DivisionByZero])
ZERO, ONE, INFINITY = Decimal(0), Decimal(1), Decimal("Infinity")

# Every first-order error bound is multiplied by this, which covers the higher orders too.
SLACK = 2


class Unjudgeable(Exception):
    """The declaration leaves the answer open, so the case is unclaimed."""


class Interval(NamedTuple):
    low: Decimal
    high: Decimal

    @staticmethod
    def point(value: Decimal | float) -> "Interval":
        return Interval(Decimal(value), Decimal(value))

    @staticmethod
    def hull(intervals: Iterable["Interval"]) -> "Interval":
        lows, highs = zip(*intervals, strict=True)
        return Interval(min(lows), max(highs))

    @staticmethod
    def total(intervals: Iterable["Interval"]) -> "Interval":
        low = high = ZERO
        for interval in intervals:
            low += interval.low
            high += interval.high
        return Interval(low, high)

    @property
    def magnitude(self) -> Decimal:
        return max(-self.low, self.high)

    @property
    def is_zero(self) -> bool:
        return not self.low and not self.high

    def widened(self, absolute: Decimal) -> "Interval":
        return Interval(self.low - absolute, self.high + absolute)

    def stretched(self, relative: Decimal) -> "Interval":
        """Each end moves outward by that fraction of itself."""
        low, high = self
        return Interval(
            low * (1 - relative if low > 0 else 1 + relative),
            high * (1 + relative if high > 0 else 1 - relative),
        )

    def at_least(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), max(self.high, other.high))

    def squared(self) -> "Interval":
        return Interval(max(self.low, ZERO) ** 2, self.magnitude**2)

    def reciprocal(self) -> "Interval":
        if self.low <= 0:
            raise Unjudgeable("rounding decides whether a divisor is zero")
        return Interval(1 / self.high, 1 / self.low)


NOTHING = Interval(ZERO, ZERO)
UNIT = Interval(ONE, ONE)


@dataclass(frozen=True)
class NumberFormat:
    bits: int
    least_exponent: int

    @cached_property
    def unit(self) -> Decimal:
        """The largest relative error of one rounding."""
        return Decimal(math.ldexp(1, -self.bits))

    @cached_property
    def least_normal(self) -> Decimal:
        return CONTEXT.create_decimal(math.ldexp(1, self.least_exponent))

    @cached_property
    def tiny(self) -> Decimal:
        """The spacing of subnormal numbers."""
        return CONTEXT.create_decimal(math.ldexp(1, self.least_exponent - self.bits + 1))

    @cached_property
    def largest(self) -> Decimal:
        return Decimal(math.ldexp(1 - math.ldexp(1, -self.bits), 2 - self.least_exponent))

    @cached_property
    def roomy(self) -> Decimal:
        """Below this, doubling a number or adding a few like it does not overflow."""
        return CONTEXT.divide(self.largest, 4)

    def error(self, roundings: Decimal | int) -> Decimal:
        """The relative error that so many roundings can build up, with slack."""
        return SLACK * roundings * self.unit

    def is_ordinary(self, value: Decimal) -> bool:
        return not value or self.least_normal <= abs(value) <= self.roomy

    def sums_exactly(self, terms: Sequence[Fraction]) -> bool:
        """Whether every term, and every partial sum in any order, is a normal number of this format."""
        denominator = math.lcm(*(term.denominator for term in terms))
        return self.multiples_sum_exactly(
            [int(term * denominator) for term in terms], Fraction(1, denominator)
        )

    def multiples_sum_exactly(self, multiples: Sequence[int], unit: Fraction) -> bool:
        """The same for terms that are whole multiples of a unit, which is far quicker."""
        common = math.gcd(*multiples)
        if not common:
            return True
        top, bottom = (common * unit).as_integer_ratio()
        quantum, size = (top & -top).bit_length(), (sum(map(abs, multiples)) // common * top).bit_length()
        return (
            bottom.bit_count() == 1
            and size - quantum < self.bits
            and quantum - bottom.bit_length() >= self.least_exponent
            and size - bottom.bit_length() <= -self.least_exponent
        )


FORMATS = {"float64": NumberFormat(53, -1022), "float32": NumberFormat(24, -126)}


def is_power_of_two(value: Fraction | float) -> bool:
    return all(part.bit_count() == 1 for part in value.as_integer_ratio())
