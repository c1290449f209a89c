"""Intervals that are certain to hold a real number. Every function takes its precision in bits."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, TypeVar, cast

Float = Any
Enclosure = tuple[Float, Float]
Rounded = TypeVar("Rounded", float, Decimal)

# Results are refined through these precisions. The last is the cap.
PRECISIONS = (192, 768, 3072, 12288)

# Below 2 to the minus this, a number's digits are not worth writing out.
NEGLIGIBLE_BITS = 20_000

# mpmath's exp, log and pi are not always rounded as asked, so they get spare bits and are then padded.
_SPARE_BITS = 20


@cache
def _mp() -> Any:
    """Imported on use: rational answers, and runs against stored ones, never wait for mpmath."""
    from mpmath import libmp

    return libmp


def add(first: Enclosure, second: Enclosure, bits: int) -> Enclosure:
    return cast(Enclosure, _mp().libmpi.mpi_add(first, second, bits))


def multiply(first: Enclosure, second: Enclosure, bits: int) -> Enclosure:
    return cast(Enclosure, _mp().libmpi.mpi_mul(first, second, bits))


def divide(first: Enclosure, second: Enclosure, bits: int) -> Enclosure:
    return cast(Enclosure, _mp().libmpi.mpi_div(first, second, bits))


def sqrt(argument: Enclosure, bits: int) -> Enclosure:
    return cast(Enclosure, _mp().libmpi.mpi_sqrt(argument, bits))


def rational(value: Fraction | int, bits: int) -> Enclosure:
    libmpf = _mp().libmpf
    top, bottom = value.as_integer_ratio()
    if bottom.bit_count() == 1:
        exact = libmpf.from_man_exp(top, 1 - bottom.bit_length())
        return exact, exact
    return (
        libmpf.from_rational(top, bottom, bits, libmpf.round_floor),
        libmpf.from_rational(top, bottom, bits, libmpf.round_ceiling),
    )


def _padded(low: Float, high: Float, bits: int) -> Enclosure:
    libmpf = _mp().libmpf

    def margin(end: Float) -> Float:
        return libmpf.mpf_shift(libmpf.mpf_abs(end), -bits)

    return (
        libmpf.mpf_sub(low, margin(low), bits, libmpf.round_floor),
        libmpf.mpf_add(high, margin(high), bits, libmpf.round_ceiling),
    )


def exp(argument: Enclosure, bits: int) -> Enclosure:
    libelefun = _mp().libelefun
    libmpf = _mp().libmpf
    if libmpf.mpf_lt(argument[1], libmpf.from_int(-NEGLIGIBLE_BITS)):
        return up_to_power_of_two(-NEGLIGIBLE_BITS - 1)
    low, high = (libelefun.mpf_exp(end, bits + _SPARE_BITS) for end in argument)
    return _padded(low, high, bits)


def log(argument: Enclosure, bits: int) -> Enclosure:
    libelefun = _mp().libelefun
    libmpf = _mp().libmpf
    if sign(argument) != 1:
        return libmpf.fninf, libmpf.finf
    # mpmath 1.4 renamed it.
    natural = getattr(libelefun, "mpf_ln", None) or libelefun.mpf_log
    low, high = (natural(end, bits + _SPARE_BITS) for end in argument)
    return _padded(low, high, bits)


def cos(argument: Enclosure, bits: int) -> Enclosure:
    low, high = _mp().libmpi.mpi_cos(argument, bits + _SPARE_BITS)
    return _padded(low, high, bits)


def arccos(argument: Enclosure, bits: int) -> Enclosure:
    """Of a number that is known to be from -1 to 1, although its enclosure may reach beyond."""
    libmpf, precision = _mp().libmpf, bits + _SPARE_BITS

    def at(end: Float) -> Float:
        sides = (libmpf.mpf_sub(libmpf.fone, end), libmpf.mpf_add(libmpf.fone, end))
        roots = (
            libmpf.mpf_sqrt(side if libmpf.mpf_sign(side) > 0 else libmpf.fzero, precision) for side in sides
        )
        return libmpf.mpf_shift(_mp().libelefun.mpf_atan2(*roots, precision), 1)

    return _padded(at(argument[1]), at(argument[0]), bits)


def rough_cos_sin(angle: Fraction, bits: int) -> tuple[int, int]:
    """Of an angle of a few radians, in units of 2 ** -bits, and within two of them."""
    libmpf, precision = _mp().libmpf, bits + _SPARE_BITS
    cosine, sine = _mp().libelefun.mpf_cos_sin(rational(angle, precision)[0], precision)
    return int(libmpf.to_fixed(cosine, bits)), int(libmpf.to_fixed(sine, bits))


def pi(bits: int) -> Enclosure:
    libelefun = _mp().libelefun
    estimate = libelefun.mpf_pi(bits + _SPARE_BITS)
    return _padded(estimate, estimate, bits)


def up_to_power_of_two(exponent: int) -> Enclosure:
    libmpf = _mp().libmpf
    return libmpf.fzero, libmpf.mpf_shift(libmpf.fone, exponent)


def sign(enclosure: Enclosure) -> int | None:
    """The sign of every number inside, or None if zero is among them."""
    libmpf = _mp().libmpf
    if libmpf.mpf_sign(enclosure[0]) > 0:
        return 1
    return -1 if libmpf.mpf_sign(enclosure[1]) < 0 else None


def is_below(first: Enclosure, second: Enclosure) -> bool:
    libmpf = _mp().libmpf
    return bool(libmpf.mpf_lt(first[1], second[0]))


def ends(enclosure: Enclosure) -> list[tuple[int, int]] | None:
    """Each end as a numerator and a denominator, a negligible one as zero; None while an end is infinite."""
    libmpf = _mp().libmpf
    ratios = []
    for end in enclosure:
        negative, mantissa, exponent, length = end
        if not mantissa and end != libmpf.fzero:
            return None
        if exponent + length <= -NEGLIGIBLE_BITS:
            ratios.append((0, 1))
        else:
            signed = int(-mantissa if negative else mantissa)
            ratios.append((signed << max(exponent, 0), 1 << max(-exponent, 0)))
    return ratios


def rounded(enclose: Callable[[int], Enclosure], rounding: Callable[[int, int], Rounded]) -> Rounded:
    """Raise the precision until both ends round alike. At the cap either is right."""
    low = None
    for bits in PRECISIONS:
        if ratios := ends(enclose(bits)):
            low, high = rounding(*ratios[0]), rounding(*ratios[1])
            if low == high:
                return high
    if low is None:
        raise ZeroDivisionError("a divisor cannot be told from zero")
    return low


def double_of_ratio(top: int, bottom: int) -> float:
    try:
        return top / bottom
    except OverflowError:
        return math.inf if top > 0 else -math.inf
