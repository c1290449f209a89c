"""What a query's exact neighbours can predict, worked out from their distances with no coordinates read.

A tie set is summarised once, however many queries share it.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.shares import Stated, can_share
from knn_conformance.bulk.auditing.tied_averages import proposals
from knn_conformance.expect.averages import averages_of
from knn_conformance.expect.contests import MOST_SELECTIONS
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import FORMATS, UNIT, Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.expect.weights import weights_of
from knn_conformance.search.arrays import Array, Doubles, Indices
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.spec.declaration import Declaration
from knn_reference.metrics import GIVEN, Distances

MOST_KEPT = 4096
"""The most tied rows that are averaged for one query under `ties = keep`."""
MOST_IN_VAIN = 64
"""After so many searches among tied rows that found no such average, the rest are not worth their time."""
_NEARLY_ZERO = Decimal("1e-1000")


def above_zero(intervals: Sequence[Interval]) -> list[Interval]:
    """Where rounding decides whether a distance is zero, zero becomes the limit of small distances."""
    if all(interval.low > 0 or interval.is_zero for interval in intervals):
        return list(intervals)
    return [interval.at_least(Interval.point(_NEARLY_ZERO)) for interval in intervals]


def holds(intervals: Sequence[Interval], got: Any) -> bool:
    low, high = got if isinstance(got, Stated) else (got, got)
    return any(float(interval.low) <= high and low <= float(interval.high) for interval in intervals)


def middle(intervals: Sequence[Interval]) -> float:
    return float(sum(Interval.hull(intervals)) / 2)


class _Bounded(Gauge):
    """Distances whose intervals are already known."""

    def __init__(self, scene: Scene, intervals: Sequence[Interval]) -> None:
        super().__init__(scene, 0)
        self._intervals = intervals

    def interval(self, row: int) -> Interval:
        return self._intervals[row]


@dataclass(frozen=True, eq=False)
class _TieSet:
    rows: Indices
    """Ascending. In a self-search the query's own row may be among them."""
    values: Array

    @cached_property
    def by_value(self) -> Indices:
        return self.rows[np.argsort(self.values, kind="stable")]

    @cached_property
    def counts(self) -> Counter[int]:
        return Counter(self.values.tolist())


@dataclass(frozen=True)
class Screened:
    surely: bool
    """Some selection that the tie rule allows gives the prediction."""
    maybe: bool
    """False if no selection of the exact neighbours can."""
    choice: bool
    """Another way to break a tie of distances or votes would predict something else."""
    close: bool = False
    """A vote is too close for these intervals to call."""
    countless: bool = False
    """The tied rows give more averages than can be listed."""


class Screen:
    def __init__(self, declaration: Declaration, model: Model, truth: Neighbours) -> None:
        self._declaration, self._model, self._truth = declaration, model, truth
        self._k, self._nearer, self._has_choice = truth.indices.shape[1], truth.nearer, truth.has_choice
        self._tie_set = lru_cache(maxsize=1024)(self._summary)
        self._found: dict[tuple[Any, ...], Indices | None] = {}
        self._in_vain = 0

    def read(
        self, place: int, lows: Doubles, highs: Doubles, got: Any, used: Indices | None = None
    ) -> Screened:
        """The ends are those of the query's k nearest rows. `used` is a right set that the program gave."""
        intervals = self._intervals(place, lows, highs)
        if self._model.gives_shares:
            return self._shares(place, self._weights(intervals), got)
        if self._model.classifies:
            return self._vote(place, self._weights(intervals), got)
        return self._average(place, intervals, got, used)

    def loosest_share(self, place: int, lows: Doubles, highs: Doubles) -> float:
        """The most by which one neighbour's share of the weight can vary."""
        weights = self._weights(self._intervals(place, lows, highs, even=False))
        others = (Interval.total(weights[:i] + weights[i + 1 :]) for i in range(len(weights)))
        return max(
            float(own.high / (own.high + rest.low) - own.low / (own.low + rest.high))
            for own, rest in zip(weights, others, strict=True)
        )

    def _intervals(self, place: int, lows: Doubles, highs: Doubles, even: bool = True) -> list[Interval]:
        """Empty where every neighbour has the same weight."""
        if self._model.weights == "uniform" or (even and not self._nearer[place] and lows[0] == highs[0]):
            return []
        largest = np.finfo(np.float64).max
        pairs = zip(np.minimum(lows, largest).tolist(), np.minimum(highs, largest).tolist(), strict=True)
        return above_zero([Interval(Decimal(low), Decimal(high)) for low, high in pairs])

    def _gauge(self, intervals: list[Interval], targets: Sequence[float] = ()) -> Gauge:
        """Rows beyond the k-th are tied with it."""
        intervals = intervals + intervals[-1:] * (len(targets) - len(intervals))
        weights = self._model.weights if intervals else "uniform"
        scene = Scene(
            GIVEN, (), (), declaration=self._declaration,
            table=[Distances([low for low, _ in intervals], Fraction)],
            targets=targets, weights=weights, average=self._model.average,
        )  # fmt: skip
        return _Bounded(scene, intervals)

    def _weights(self, intervals: list[Interval]) -> list[Interval]:
        return weights_of(self._gauge(intervals), range(self._k)) if intervals else [UNIT] * self._k

    def _summary(self, originals: tuple[int, ...]) -> _TieSet:
        rows = np.sort(self._truth.stored_balls.copies.restored(np.array(originals))[1])
        return _TieSet(rows, self._model.values[rows])

    def _ties(self, place: int) -> tuple[_TieSet, int | None]:
        """The query's tie set, and its own row if that must be left out of it."""
        truth, balls = self._truth, self._truth.stored_balls
        ball = truth.ball_of[place]
        originals = set(balls.rows[balls.offsets[ball] : balls.offsets[ball + 1]].tolist())
        originals -= set(balls.copies.original_of(truth.indices[place, : self._nearer[place]]).tolist())
        if truth.own is None:
            return self._tie_set(tuple(sorted(originals))), None
        original = balls.copies.original_of(truth.own[place, None])
        if balls.copies.sizes(original)[0] == 1:
            originals.discard(int(original[0]))
        return self._tie_set(tuple(sorted(originals))), int(truth.own[place]) if original[
            0
        ] in originals else None

    def _ruled(self, place: int, ties: _TieSet, own: int | None) -> Indices:
        """The k rows under `first` or `last`."""
        rows = ties.rows[::-1] if self._declaration.ties == "last" else ties.rows
        return self._filled(place, rows, own)

    def _filled(self, place: int, rows: Indices, own: int | None) -> Indices:
        """The strictly nearer rows, and then the first of these."""
        rows = rows[: self._k + 1]
        return np.concatenate([self._truth.indices[place, : self._nearer[place]], rows[rows != own]])[
            : self._k
        ]

    def _shares(self, place: int, weights: list[Interval], got: Stated) -> Screened:
        values, nearest, rule = self._model.values, self._truth.indices[place], self._declaration.ties

        def gives(rows: Indices, tied: Counter[int] | None = None, places: int = 0) -> bool:
            error = float(FORMATS[self._declaration.precision].error(len(rows) + places + 1))
            return can_share(got, self._model.classes, values[rows], weights, error, tied, places)

        if not self._has_choice[place] or weights[-1].is_zero:
            return Screened(fits := gives(nearest), fits, False)
        (ties, own), nearer = self._ties(place), nearest[: self._nearer[place]]
        tied = ties.counts if own is None else ties.counts - Counter([int(values[own])])
        if rule == "keep":
            return Screened(gives(nearer, tied, tied.total()), True, len(tied) > 1)
        maybe = gives(nearer, tied, self._k - len(nearer))
        return Screened(
            maybe and (rule == "any" or gives(self._ruled(place, ties, own))), maybe, len(tied) > 1
        )

    def _vote(self, place: int, weights: list[Interval], got: Any) -> Screened:
        values, rule = self._model.values, self._declaration.ties
        sizes = [float(weight.low / max(weights).high) for weight in weights]
        slack = float(sum(weight.high - weight.low for weight in weights) / max(weights).high)

        def vote(rows: Indices, tied: Counter[int] | None = None, places: int = 0) -> _Vote:
            totals: dict[int, float] = {}
            for label, size in zip(values[rows].tolist(), sizes, strict=False):
                totals[label] = totals.get(label, 0) + size
            return _Vote(totals, tied or Counter(), places, sizes[-1])

        free = ruled = vote(self._truth.indices[place])
        if self._has_choice[place] and sizes[-1] + slack:
            ties, own = self._ties(place)
            tied = ties.counts if own is None else ties.counts - Counter([int(values[own])])
            nearer = self._truth.indices[place, : self._nearer[place]]
            free = ruled = vote(nearer, tied, self._k - len(nearer))
            if rule == "keep":
                ruled, slack = vote(nearer, tied, tied.total()), slack * tied.total()
            elif rule != "any":
                ruled = vote(self._ruled(place, ties, own))
        smallest = self._declaration.vote_ties == "smallest"
        surely = got is not None and ruled.can_win(got, -slack, smallest)
        choice = free.has_two_winners(-slack)
        close = bool(slack) and (
            choice != free.has_two_winners(slack) or surely != ruled.can_win(got, slack, smallest)
        )
        return Screened(surely, (ruled if rule == "keep" else free).can_win(got, slack), choice, close)

    def _average(self, place: int, intervals: list[Interval], got: Any, used: Indices | None) -> Screened:
        def averages(rows: Indices) -> list[Interval]:
            return averages_of(self._gauge(intervals, self._model.values[rows].tolist()), range(len(rows)))

        nearest, got = self._truth.indices[place], np.nan if got is None else got
        if not self._has_choice[place]:
            only = averages(nearest)
            return Screened(len(only) == 1 and holds(only, got), holds(only, got), False, len(only) > 1)

        (ties, own), rule, nearer = self._ties(place), self._declaration.ties, nearest[: self._nearer[place]]
        least, greatest = (averages(self._filled(place, ties.by_value[::step], own)) for step in (1, -1))
        lowest, highest = Interval.hull(least), Interval.hull(greatest)

        def selections() -> Iterator[Indices]:
            if rule == "keep":
                if len(ties.rows) <= MOST_KEPT:
                    yield np.concatenate([nearer, ties.rows[ties.rows != own]])
                return
            yield self._ruled(place, ties, own)
            if rule != "any":
                return
            if used is not None:
                yield self._filled(place, used[~np.isin(used, nearer)], None)
            yield from (
                self._filled(place, rows, own)
                for rows in (ties.rows[::-1], ties.by_value, ties.by_value[::-1])
            )
            key = ties, own, nearer.tobytes(), got
            if key not in self._found and self._in_vain < MOST_IN_VAIN:
                values, rows = self._model.values, ties.by_value[ties.by_value != own]
                ends, places = (middle(least), middle(greatest)), self._k - len(nearer)
                found = proposals(
                    self._model.average, values[nearer], values[rows], places, ends, sum(got) / 2
                )
                whole = (np.append(nearer, rows[each]) for each in found)
                self._found[key] = next((each for each in whole if holds(averages(each), got)), None)
                self._in_vain += self._found[key] is None and places > 1
            if (witness := self._found.get(key)) is not None:
                yield witness

        maybe = rule == "keep" or holds([Interval.hull([lowest, highest])], got)
        surely = maybe and any(len(each) == 1 and holds(each, got) for each in map(averages, selections()))
        countless = rule == "any" and math.comb(len(ties.counts) - 1, self._k - len(nearer)) > MOST_SELECTIONS
        return Screened(surely, maybe, lowest.high < highest.low, len(least) > 1, countless)


@dataclass(frozen=True)
class _Vote:
    """Votes that are cast, and tied rows of one weight from which more are to be chosen."""

    totals: dict[int, float]
    tied: Counter[int]
    places: int
    weight: float

    def can_win(self, label: int, head_start: float, smallest: bool = False) -> bool:
        """Take all that can be had of the label, and see if the other places can be filled harmlessly."""
        if label not in self.totals and label not in self.tied:
            return False
        taken = min(self.places, self.tied[label])
        best, left = self.totals.get(label, 0) + taken * self.weight + head_start, self.places - taken

        def beats(other: int, more: int) -> bool:
            total = self.totals.get(other, 0) + more * self.weight
            return best > total or (best == total and not (smallest and other < label))

        if not all(beats(other, 0) for other in self.totals if other != label):
            return False
        for other, count in self.tied.items():
            if left <= 0:
                break
            if other != label:
                left -= bisect_left(range(1, count + 1), True, key=lambda more: not beats(other, more))
        return left <= 0

    def has_two_winners(self, head_start: float) -> bool:
        winners = (label for label in {**self.totals, **self.tied} if self.can_win(label, head_start))
        return next(winners, None) is not None and next(winners, None) is not None
