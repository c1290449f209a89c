"""Kernel density estimates, by Euclidean distance."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from operator import itemgetter
from typing import Any

from knn_reference import arguments, enclosures
from knn_reference.algebra import HALF, Exact, applied, enclose, power, quotient, total
from knn_reference.arguments import MalformedInput
from knn_reference.enclosures import Enclosure
from knn_reference.metrics import SQUARED, Distances

Volume = tuple[Fraction, Fraction]
"""A rational number, and the power of 2π that multiplies it."""


@dataclass(frozen=True)
class Kernel:
    shape: Callable[[Any], Exact]
    """A function of s, the squared distance over h²."""
    volume: Callable[[int], Volume]
    """The kernel's integral over p dimensions, at h = 1."""
    is_compact: bool
    """The kernel is its shape where s < 1, and 0 elsewhere. Any other kernel is exp(-shape)."""


def _unit_ball(p: int, times: Fraction | int = 1) -> Volume:
    """Its volume is 1 in no dimensions and 2 in one, and that of p - 2 dimensions times 2π/p."""
    return times * Fraction(1 + p % 2, math.prod(range(p, 0, -2))), Fraction(p // 2)


KERNELS = {
    "gaussian": Kernel(lambda s: s / 2, lambda p: (Fraction(1), Fraction(p, 2)), False),
    "tophat": Kernel(lambda s: 1, _unit_ball, True),
    "epanechnikov": Kernel(lambda s: 1 - s, lambda p: _unit_ball(p, Fraction(2, p + 2)), True),
    "exponential": Kernel(lambda s: power(s, HALF), lambda p: _unit_ball(p, math.factorial(p)), False),
    "linear": Kernel(lambda s: 1 - power(s, HALF), lambda p: _unit_ball(p, Fraction(1, p + 1)), True),
}
GAUSSIAN = "gaussian"


def densities(z: Any, x: Any, h: Any, name: Any = GAUSSIAN, sample_weights: Any = None) -> list[Exact]:
    """The weighted mean of the kernels, over h^p times the kernel's volume."""
    kernel = KERNELS[arguments.choice(name, "kernel", KERNELS)]
    if not kernel.is_compact:
        return [applied(enclosures.exp, each) for each in log_densities(z, x, h, kernel, sample_weights)]
    table, width = SQUARED.measure(z, x), Fraction(arguments.positive(h, "h"))
    counts = _as_counts(sample_weights, len(x))
    factor, turns = kernel.volume(len(x[0]))
    normaliser = sum(counts) * width ** len(x[0]) * factor * (power(_tau(), turns) if turns else 1)
    sums = (
        total(kernel.shape(s) * count for s, count in _pooled(row, width, counts) if s < 1) for row in table
    )
    return [quotient(each, normaliser) for each in sums]


def log_densities(
    z: Any, x: Any, h: Any, kernel: Kernel = KERNELS[GAUSSIAN], sample_weights: Any = None
) -> list[Exact]:
    """The logarithms of `densities`, for a kernel that is not compact."""
    table, width = SQUARED.measure(z, x), Fraction(arguments.positive(h, "h"))
    counts = _as_counts(sample_weights, len(x))
    factor, turns = kernel.volume(len(x[0]))
    ln = partial(applied, enclosures.log)
    normaliser = ln(sum(counts) * factor) + ln(width) * len(x[0]) + ln(_tau()) * turns
    results = []
    for row in table:
        exponents = [(kernel.shape(s), count) for s, count in _pooled(row, width, counts)]
        # With the largest kernel taken out, the rest cannot all be negligible.
        least = exponents[0][0]
        terms = [(exponent - least, count) for exponent, count in exponents]
        results.append(ln(applied(partial(_sum_of_decays, terms))) - least - normaliser)
    return results


def read_sample_weights(value: Any, rows: int) -> Sequence[float]:
    """Empty for None, which weighs all rows alike."""
    if value is None:
        return ()
    weights = arguments.vector(value, "sampleWeights")
    arguments.require_length(weights, "sampleWeights", rows, "x")
    for index, weight in enumerate(weights):
        arguments.number(weight, f"sampleWeights[{index}]", low=0)
    if not any(weights):
        raise MalformedInput("sampleWeights", "are all zero")
    return weights


def _tau() -> Exact:
    return applied(enclosures.pi) * 2


def _as_counts(sample_weights: Any, rows: int) -> list[int]:
    """Whole numbers in the weights' proportions."""
    ratios = [weight.as_integer_ratio() for weight in read_sample_weights(sample_weights, rows)]
    common = max((bottom for _, bottom in ratios), default=1)
    return [top * (common // bottom) for top, bottom in ratios] or [1] * rows


def _pooled(distances: Distances, h: Fraction, counts: Sequence[int]) -> list[tuple[Exact, int]]:
    """Each s that occurs, ascending, with the count of its rows. A count of zero is left out."""
    pooled: Counter[Any] = Counter()
    for key, count in zip(distances.keys, counts, strict=True):
        pooled[key] += count
    one_row_each, square = {key: row for row, key in enumerate(distances.keys)}, h * h
    return [
        (distances.value(one_row_each[key]) / square, count) for key, count in sorted(pooled.items()) if count
    ]


def _sum_of_decays(terms: list[tuple[Exact, int]], bits: int) -> Enclosure:
    """The sum of count × exp(-exponent), for ascending exponents."""
    near = bisect_right(terms, bits, key=itemgetter(0))
    negligible = sum(count for _, count in terms[near:])
    result = enclosures.up_to_power_of_two(negligible.bit_length() - bits)
    for exponent, count in terms[:near]:
        decay = enclosures.exp(enclose(-exponent, bits), bits)
        if count > 1:
            decay = enclosures.multiply(decay, enclosures.rational(count, bits), bits)
        result = enclosures.add(result, decay, bits)
    return result
