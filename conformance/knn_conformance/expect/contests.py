"""The rows of one query that are surely neighbours, and those whose place is open."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, takewhile

from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Unjudgeable
from knn_conformance.spec.expectation import Group
from knn_reference.algebra import Exact
from knn_reference.reals import to_decimal
from knn_reference.selection import by_rank

MOST_SELECTIONS = 512


@dataclass(frozen=True)
class Neighbourhood:
    golden: list[int]
    """The exact selection, nearest first."""
    sure: list[int]
    groups: list[Group]
    places: int
    ties: str
    tied: bool
    """Another tie rule could select other rows."""

    @property
    def contested(self) -> list[int]:
        return [row for group in self.groups for row in group["rows"]]

    @property
    def may_be_empty(self) -> bool:
        return not self.sure and not self.places

    def selections(self, identity: Callable[[int], Hashable]) -> list[list[int]] | None:
        """Every admissible selection, the exact one first, or None if there are too many.

        Of those that differ only by rows with the same identity and interval, one stands for all.
        """
        partial: list[list[int]] = [[]]
        remaining = len(self.contested)
        for size, options in self._options(identity):
            remaining -= size
            least, most = self.places - remaining, math.inf if self.ties == "keep" else self.places
            grown = []
            for rows in partial:
                grown += [rows + option for option in options if least <= len(rows) + len(option) <= most]
                if len(grown) > MOST_SELECTIONS:
                    return None
            partial = grown
        return [self.golden, *(self.sure + rows for rows in partial if self._admits(rows))]

    def _admits(self, rows: list[int]) -> bool:
        return bool(rows) and admits_set(self.groups, self.places, self.ties, set(rows))

    def _options(self, identity: Callable[[int], Hashable]) -> Iterator[tuple[int, list[list[int]]]]:
        """For each set of rows that are taken together or in turn: its size, and the ways to take from it."""
        alike: dict[Hashable, list[int]] = {}
        for group in self.groups:
            rows = group["rows"]
            if len(rows) == 1 or self.ties == "any":
                for row in rows:
                    alike.setdefault((*group["span"], identity(row)), []).append(row)
            else:
                yield (len(rows), [[], rows]) if self.ties == "keep" else self._prefixes(rows)
        yield from map(self._prefixes, alike.values())

    def _prefixes(self, rows: list[int]) -> tuple[int, list[list[int]]]:
        ordered = sorted(rows, reverse=self.ties == "last")
        most = len(rows) if self.ties == "keep" else min(len(rows), self.places)
        return len(rows), [ordered[:count] for count in range(most + 1)]


class InRange(Neighbourhood):
    """The rows within a radius. Each contested group is in or out, whatever becomes of the others."""

    def _admits(self, rows: list[int]) -> bool:
        return bool(self.groups)


def neighbourhood(gauge: Gauge) -> Neighbourhood:
    return _nearest(gauge) if gauge.scene.radius is None else _in_range(gauge, gauge.scene.radius)


def _in_range(gauge: Gauge, r: float) -> Neighbourhood:
    limit: Exact = Fraction(r)
    golden = gauge.order[: bisect_right(gauge.order, limit, key=gauge.distances.value)]
    contested = dict.fromkeys(on_the_boundary(gauge, r))
    sure = [row for row in golden if row not in contested]
    # With no place to fill, `keep` lets any number of whole groups in.
    return InRange(golden, sure, grouped(gauge, list(contested)), 0, "keep", tied=False)


def _nearest(gauge: Gauge) -> Neighbourhood:
    order, ties = gauge.order, gauge.scene.ties
    k = min(gauge.scene.k or 0, len(order))
    golden = order[:k]
    if k in (0, len(order)) or gauge.outermost(order[k - 1])[1] < gauge.outermost(order[k])[0]:
        return Neighbourhood(golden, golden, [], 0, ties, tied=False)

    reach, nearest_left = gauge.outermost(order[k - 1])[1], gauge.outermost(order[k])[0]
    start = bisect_left(order, nearest_left, hi=k, key=lambda row: gauge.outermost(row)[1])
    window = order[start : bisect_right(order, reach, lo=k, key=lambda row: gauge.outermost(row)[0])]
    kept = by_rank(
        [gauge.distances.keys[row] for row in window], k - start, "keep" if ties == "keep" else "first"
    )
    golden = order[: start + len(kept)]

    ends = {row: gauge.place(row) for row in window}
    sure_below = sorted(low for low, _ in ends.values())[k - start]
    out_above = sorted(high for _, high in ends.values())[k - start - 1]
    sure = order[:start] + [row for row in window if ends[row][1] < sure_below]
    if len(sure) == k:
        return Neighbourhood(golden, golden, [], 0, ties, tied=False)
    groups = grouped(
        gauge, [row for row in window if ends[row][1] >= sure_below and ends[row][0] <= out_above]
    )
    if len(groups) == 1 and ties != "any":
        return Neighbourhood(golden, golden, [], 0, ties, tied=True)
    return Neighbourhood(golden, sure, groups, k - len(sure), ties, tied=True)


def coincident(gauge: Gauge) -> Neighbourhood | None:
    """The choice of one among the nearest rows, if those are at distance zero."""
    scene, rows = gauge.scene, list(takewhile(lambda row: gauge.widest(row).low <= 0, gauge.order))
    rows = [row for row in rows if gauge.value(row).low <= 0]
    if not rows or gauge.value(rows[0]).high < 0 or (scene.radius or 0) < 0:
        return None
    if not all(gauge.value(row).is_zero for row in rows):
        raise Unjudgeable("rounding decides whether a distance is zero")
    # No tie rule orders the rows within a radius.
    if len(rows) > 1 and (scene.ties in ("any", "keep") or scene.radius is not None):
        return Neighbourhood([min(rows)], [], [Group(rows=sorted(rows), span=[0, 0])], 1, "any", tied=True)
    return Neighbourhood(rows[:1], rows[:1], [], 0, scene.ties, tied=len(rows) > 1)


def grouped(gauge: Gauge, rows: Sequence[int]) -> list[Group]:
    """The rows as binding ties and single rows, with the ends of their intervals as ranks."""
    members: dict[Hashable, list[int]] = {}
    for row in rows:
        signature = gauge.signature(row)
        members.setdefault(row if signature is None else (gauge.distances.keys[row], signature), []).append(
            row
        )
    places = [gauge.place(tied[0]) for tied in members.values()]
    ranks = {end: rank for rank, end in enumerate(sorted({end for place in places for end in place}))}
    return [
        Group(rows=sorted(tied), span=[ranks[low], ranks[high]])
        for tied, (low, high) in zip(members.values(), places, strict=True)
    ]


def clusters(gauge: Gauge, near: Neighbourhood) -> Iterator[tuple[int, list[int]]]:
    """Runs of rows whose order is open, each with the place in the list where it starts."""
    chosen = set(near.golden)
    outside = [row for row in near.contested if row not in chosen]
    rows = near.golden + outside
    if len(rows) < 2:
        return
    ends = [gauge.place(row) for row in rows]
    highest = list(accumulate((high for _, high in ends), max))
    lowest = list(accumulate((low for low, _ in reversed(ends)), min))[::-1]
    start = 0
    for stop in range(1, len(rows) + 1):
        if stop == len(rows) or highest[stop - 1] < lowest[stop]:
            if stop - start > 1:
                yield start, rows[start:stop]
            start = stop


def on_the_boundary(gauge: Gauge, r: float) -> list[int]:
    """The rows that rounding can put on either side of the radius."""
    if gauge.is_exact:
        return []
    order, limit = gauge.order, to_decimal(r)

    def is_open(row: int) -> bool:
        low, high = gauge.place(row)
        is_exactly_on_it = gauge.distances.value(row) == Fraction(r) and gauge.is_unrounded(row)
        return bool(low <= limit < high) and not is_exactly_on_it

    start = bisect_right(order, limit, key=lambda row: gauge.widest(row).high)
    stop = bisect_right(order, limit, key=lambda row: gauge.widest(row).low)
    return [row for row in order[start:stop] if is_open(row)]
