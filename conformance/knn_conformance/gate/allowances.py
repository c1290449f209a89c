"""How wrong a known failure may be: what to record of a wrong answer, and whether a later one is worse."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any

from knn_conformance.errors import KnncheckError
from knn_conformance.results import Flaw, Outcome

GROWTH = 1.5
"""An error has clearly grown when it is more than this many times its recorded size."""
# An error of up to so many tolerances is one of last digits. It may be anything up to that on another
# machine, and in any number of queries. 2^29 is float32's rounding in units of float64's.
_LAST_DIGITS = {"float64": (2.0**10, 2.0**29), "float32": (2.0**4,)}
_MARGINAL_TOLERANCES = 2.0**4
"""A flaw of up to so many tolerances may be no flaw at all on another machine."""
_LARGEST_SHARE = 2.0**-14
"""Where tolerances are wide, a multiple of one is no longer last digits beyond this share of the answer."""
_TIE_SHIFT_FACTOR = 4
"""A faulty formula, such as a sum for a mean, can magnify the difference between two legal choices."""
_UNMEASURED = ("shape", "order", "input", "acceptance")
_TWO_DIGITS = Context(prec=2, rounding=ROUND_CEILING)
_SPELLING = re.compile(r"([A-Za-z][\w.]*)(?:\s+in\s+([1-9][0-9]{0,8}))?(?:\s+by\s+(\S+))?")


@dataclass(frozen=True)
class Allowance:
    """One part may be wrong in `count` queries, by up to `size`. None sets no limit."""

    part: str
    count: int | None = None
    size: float | None = None
    """Infinite where the number is NaN or infinite."""

    def __str__(self) -> str:
        count = "" if self.count is None else f" in {self.count}"
        return f"{self.part}{count}" + ("" if self.size is None else f" by {self.size:g}")

    @classmethod
    def parse(cls, text: str) -> "Allowance":
        found = _SPELLING.fullmatch(text.strip())
        try:
            size = float(found[3]) if found and found[3] else None
        except ValueError:
            found = size = None
        if not found or not (size is None or size > 0):
            raise KnncheckError(
                f"{text.strip()[:200]!r} does not say what is wrong",
                "write PART in QUERIES by SIZE, as in `distances in 3 by 0.25`; `in` and `by` are optional",
            )
        return cls(found[1], int(found[2]) if found[2] else None, size)

    def admits(self, size: float) -> bool:
        return self.size is None or size <= GROWTH * self.size


def allowances_for(outcome: Outcome, precision: str) -> tuple[Allowance, ...]:
    """The least that covers this answer, here and on a machine that rounds differently."""
    # NaN and last digits are recorded apart, so that neither hides an ordinary error of the same part.
    groups: dict[tuple[str, bool, bool], list[Flaw]] = defaultdict(list)
    for flaw in outcome.flaws:
        ceilings = (_last_digits(times, flaw, outcome) for times in _LAST_DIGITS[precision])
        ceiling = next((each for each in ceilings if flaw.size <= each), None)
        group = groups[flaw.part, ceiling is not None, math.isinf(flaw.size)]
        group.append(flaw._replace(size=ceiling or flaw.size))
    allowances = []
    for (part, is_last_digits, _), flaws in sorted(groups.items()):
        rows = {flaw.row for flaw in flaws}
        # A query that is right by one legal choice may be wrong by another.
        lucky = _tied(outcome) - {flaw.row for flaw in outcome.flaws} if part == "values" else set()
        count = None if is_last_digits or None in rows else len(rows | lucky)
        # What a tie may add is left out, or it would hide the growth of the other errors.
        size = max(
            *(flaw.size - _shift_from_ties(flaw, outcome) for flaw in flaws), min(flaw.size for flaw in flaws)
        )
        rounded = float(_TWO_DIGITS.create_decimal(repr(size)))
        allowances.append(Allowance(part, count, rounded if _is_measured(flaws[0], outcome) else None))
    return tuple(allowances)


def worsening(outcome: Outcome, allowances: Sequence[Allowance]) -> str | None:
    """How the answer is worse than the allowances permit, if it is."""
    sizes: dict[str, list[float]] = defaultdict(list)
    for flaw in outcome.flaws:
        if flaw.size > _last_digits(_MARGINAL_TOLERANCES, flaw, outcome):
            sizes[flaw.part].append(flaw.size - _shift_from_ties(flaw, outcome))
    listed = dict.fromkeys(each.part for each in allowances)
    if new := [part for part in sizes if part not in listed]:
        verb = "are" if len(new) > 1 or new[0].endswith("s") else "is"
        return f"the {' and '.join(new)} {verb} now wrong, not only the {' and '.join(listed)}"
    for part, found in sizes.items():
        own = [each for each in allowances if each.part == part]
        # Whatever admits an error admits the smaller ones, so the n-th largest needs n places that admit it.
        for needed, size in enumerate(sorted(found, reverse=True), start=1):
            places = sum(each.count or math.inf for each in own if each.admits(size))
            if places < needed:
                return f"more queries have wrong {part}" if places else f"the error in the {part} has grown"
    return None


def is_marginal(outcome: Outcome) -> bool:
    """Whether the answer is wrong only by so little that it may be right on another machine."""
    flaws = outcome.flaws
    return bool(flaws) and all(
        flaw.size <= _last_digits(_MARGINAL_TOLERANCES, flaw, outcome) for flaw in flaws
    )


def has_slack(listed: Sequence[Allowance], now: Sequence[Allowance]) -> bool:
    """Whether the answer is clearly better than listed. What is listed without a count is meant loosely."""

    def is_needed(allowance: Allowance, count: int) -> bool:
        own = (each for each in now if each.part == allowance.part and each.admits(allowance.size or 0))
        return sum(each.count or math.inf for each in own) >= count

    return not all(is_needed(each, each.count) for each in listed if each.count)


def _is_measured(flaw: Flaw, outcome: Outcome) -> bool:
    """One wrong label is no farther from the right one than another."""
    from knn_conformance.answers import answer_kind

    if flaw.part == "values" and answer_kind(outcome.call).is_choice:
        return isinstance(_of_query(outcome, "nearest", flaw.row), list)
    return flaw.part not in _UNMEASURED


def _last_digits(times: float, flaw: Flaw, outcome: Outcome) -> float:
    """So many tolerances, as far as that is small."""
    tolerance = _tolerance(flaw, outcome)
    magnitude = max(map(abs, _numbers(_of_query(outcome, "nearest", flaw.row))), default=math.inf)
    return min(times * tolerance, max(2 * tolerance, _LARGEST_SHARE * magnitude))


def _tolerance(flaw: Flaw, outcome: Outcome) -> float:
    """A number that had to be exact, such as a distance of 0, is measured by the others of its query."""
    if flaw.tolerance or flaw.size >= 1:  # Rows, counts and labels are off by 1 or more.
        return flaw.tolerance
    return min(filter(None, _numbers(_of_query(outcome, "tolerance", flaw.row))), default=0.0)


def _tied(outcome: Outcome) -> set[int | None]:
    """The queries that have more than one right value."""
    return {each["row"] for each in (outcome.expectation or {}).get("alternatives", ()) if "row" in each}


def _shift_from_ties(flaw: Flaw, outcome: Outcome) -> float:
    """How far another legal choice among ties can move a wrong number."""
    if flaw.part != "values" or math.isinf(flaw.size):
        return 0.0
    others = (outcome.expectation or {}).get("alternatives", ())
    ends = [end for each in others if each.get("row") == flaw.row for end in (each["low"], each.get("high"))]
    values = [list(_numbers(each)) for each in (_of_query(outcome, "nearest", flaw.row), *ends)]
    spreads = (max(place) - min(place) for place in zip(*filter(None, values), strict=False))
    return _TIE_SHIFT_FACTOR * max(spreads, default=0.0)


def _of_query(outcome: Outcome, key: str, row: int | None) -> Any:
    whole = (outcome.expectation or {}).get(key)
    return whole[row] if isinstance(whole, list) and row is not None and row < len(whole) else whole


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, list):
        for each in value:
            yield from _numbers(each)
    elif isinstance(value, int | float) and math.isfinite(value):
        yield value
