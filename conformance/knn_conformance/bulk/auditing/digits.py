"""Numbers that were saved with fewer digits than they were computed with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from knn_conformance.bulk.auditing.findings import Graded
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask

_SAMPLE = 512
_EXACT_POWERS = 22
"""A double holds every power of ten up to this one."""
_TELLING = 3
"""So many different numbers that are right but for coarse digits are no coincidence."""

Findings = TypeVar("Findings", bound=Graded)


@dataclass(frozen=True, eq=False)
class Digits:
    words: str
    """Completes "saved ..."."""
    slack: Doubles
    """How far saving can have moved each number."""


def digits_of(values: Array) -> Digits | None:
    """The fewest digits that nearly all the numbers have, or None if they have all of a double's."""
    wide = values.astype(np.float64)
    usable = np.isfinite(wide) & (wide != 0)
    kind = values.dtype if values.dtype.kind == "f" else np.dtype(np.float64)
    sample = _spread_over(np.unique(_spread_over(wide[usable], 16 * _SAMPLE)), _SAMPLE)
    if not sample.size:
        return None
    found: list[Digits] = []
    for words, counts, decimals in (
        ("with {} decimal", range(_EXACT_POWERS), lambda count, each: np.full(each.shape, count)),
        ("with {} significant digit", range(1, 16), lambda count, each: count - 1 - _exponents(each)),
    ):
        for count in counts:
            places = decimals(count, sample)
            if np.median(places + _exponents(sample)) >= np.finfo(kind).precision:
                break
            if _nearly_all(_is_rounded(sample, places, kind)):
                places = decimals(count, wide)
                slack = np.where(_is_rounded(wide, places, kind), 0.5 * 10.0**-places, 0)
                slack[~usable & (counts.start > 0)] = 0
                found.append(Digits(words.format(count) + "s" * (count != 1), slack))
                break
    decimal = np.max([each.slack for each in found] or [np.zeros(wide.shape)], axis=0)
    binary: Doubles | float = 0.0
    if kind.itemsize < 8 or is_single(sample):
        narrow = kind if kind.itemsize < 8 else np.dtype(np.float32)
        binary = np.nan_to_num(np.spacing(np.abs(wide).astype(narrow)).astype(np.float64))
        found.append(Digits(f"as {narrow.name}", 2 * binary))  # Its shortest spelling has few digits too.
    if not found:
        return None
    coarsest = max(found, key=lambda each: float(each.slack[usable].mean()))
    return Digits(coarsest.words, decimal + binary + np.where(usable, np.spacing(np.abs(wide)), 0))


def is_single(values: Array) -> bool:
    """Whether a sample of these doubles are float32 numbers, exactly or in their shortest spelling."""
    sample = _spread_over(np.asarray(values, np.float64).ravel(), 8 * _SAMPLE)
    with np.errstate(over="ignore"):
        narrow = sample.astype(np.float32)
    return _nearly_all((narrow == sample) | (narrow.astype(str).astype(np.float64) == sample))


def _spread_over(values: Array, count: int) -> Array:
    return values[:: len(values) // count + 1]


def _exponents(values: Doubles) -> Indices:
    usable = np.isfinite(values) & (values != 0)
    return np.asarray(np.floor(np.log10(np.abs(np.where(usable, values, 1)))), np.int64)


def _is_rounded(values: Doubles, decimals: Indices, kind: np.dtype[np.floating]) -> Mask:
    power = 10.0 ** np.minimum(np.abs(decimals), _EXACT_POWERS)
    nearest = np.where(decimals < 0, np.rint(values / power) * power, np.rint(values * power) / power)
    return np.asarray((nearest.astype(kind) == values) | (np.abs(decimals) > _EXACT_POWERS))


def _nearly_all(holds: Mask) -> bool:
    """A wrong number may have come from elsewhere, and must not take the others' excuse away."""
    return bool(np.count_nonzero(~holds) <= (len(holds) + 10) // 20)


def with_digits(
    findings: Findings, values: Array, digits: Digits | None, fine: float, again: Callable[[Indices], Graded]
) -> Findings:
    """Judge the doubted queries again, allowing each of their numbers what saving can have done to it.

    A slack above `fine` could hide a fault, so it leaves a query undecided.
    """
    doubted = findings.doubted
    if not doubted.size or digits is None:
        return findings
    second = again(doubted)
    mended = np.setdiff1d(doubted, second.doubted)
    coarse = mended[digits.slack[mended].reshape(len(mended), values[0].size).max(axis=1) > fine]
    is_whole = digits.slack[coarse].max(initial=0) >= 0.5
    if is_whole and len(np.unique(values[coarse])) < _TELLING:
        return findings
    shortened = np.union1d(mended, np.setdiff1d(findings.wrong, second.wrong))
    if not shortened.size:
        return findings
    return replace(
        findings,
        wrong=second.wrong,
        explained=np.union1d(findings.explained, np.setdiff1d(mended, coarse)),
        undecided=np.union1d(second.undecided, coarse),
        blind=second.blind,
        unjudged=second.unjudged,
        coarse=coarse,
        shortened=shortened,
        digits=digits.words,
    )
