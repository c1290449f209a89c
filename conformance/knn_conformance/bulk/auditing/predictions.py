"""Judges predicted labels and values, and finds those that depend on a tie or on rounding."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from functools import cached_property
from typing import Any

import numpy as np

from knn_conformance.answers.kind import exact_answer
from knn_conformance.bulk.auditing.findings import PredictionFindings, WrongPrediction, by_grade
from knn_conformance.bulk.auditing.grading import COARSE, Grade, excuses_poor_rows, grade, poor_places
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.rounding import Bound, Rounding, Typical, rows_below
from knn_conformance.bulk.auditing.screening import Reading, Screen, above_zero, holds
from knn_conformance.bulk.searching import search_some
from knn_conformance.expect.averages import averages_of, bound_average
from knn_conformance.expect.contests import Neighbourhood, neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import CONTEXT, Interval, Unjudgeable
from knn_conformance.expect.scene import scene_of
from knn_conformance.expect.votes import Ballot
from knn_conformance.metrics import gauges_of, note_range
from knn_conformance.search.arrays import Array, Indices, Mask
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_reference.reals import nearest_double

MOST_ROWS = 1024
"""How many rows beyond k may compete for a query's places in exact arithmetic."""
MOST_TIED = 64
"""A query is crowded if more rows than this, beyond k, tie at its k-th distance."""
MOST_CROWDED = 32
"""So many crowded queries that are not exact get a search for all their rivals, which can be every row."""
_LOOSE_SHARE = 0.1


def judge_predictions(
    rounding: Rounding,
    model: Model,
    queries: Indices,
    predicted: Array | None,
    found: Neighbours,
    k: int,
    used: dict[int, Indices] | None = None,
) -> PredictionFindings:
    """`found` holds one more than k neighbours where there are that many, for each of `queries`.

    `used` holds the program's own neighbours for the queries at which they are exact.
    """
    given = [None] * len(queries) if predicted is None else predicted.tolist()
    claim = _Predictions(rounding, model, queries, given, found, k)
    with localcontext(CONTEXT):
        exact, on_tie = claim.without_rounding(used or {})
        grades = np.zeros(len(queries), np.int64)
        if predicted is not None:
            grades = grade(rounding, queries, claim.truth, exact, claim)
        on_rounding = np.zeros(len(queries), bool)
        on_rounding[claim.depending_on_rounding(np.flatnonzero(~on_tie))] = True
    on_rounding |= ~on_tie & (grades == Grade.UNJUDGED)
    return PredictionFindings(
        judged=predicted is not None,
        on_tie=queries[on_tie],
        on_rounding=queries[on_rounding],
        **by_grade(queries, grades),
    )


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """The labels, as points, or the averages that a program can predict from distances within a gauge."""

    gauge: Gauge
    classifies: bool

    def allow(self, got: Any) -> bool | None:
        """None where there are too many selections to tell."""
        if self._near.groups and not holds(self._bounds, got):
            return False
        if self._selections is None:
            return True if len(self._bounds) == 1 and self.classifies else None
        return any(holds(self._of(rows), got) for rows in self._selections)

    def has_choice(self) -> bool:
        if self._selections is None:
            return len(self._bounds) > 1 or not self.classifies
        first, *rest = self._selections
        return len(own := self._of(first)) > 1 or any(self._of(rows) != own for rows in rest)

    @cached_property
    def _near(self) -> Neighbourhood:
        return neighbourhood(self.gauge)

    @cached_property
    def _selections(self) -> list[list[int]] | None:
        scene = self.gauge.scene
        return self._near.selections((scene.labels if self.classifies else scene.targets).__getitem__)

    @cached_property
    def _bounds(self) -> list[Interval]:
        if self.classifies:
            return list(map(Interval.point, Ballot.bounding(self.gauge, self._near).winners()))
        return [bound_average(self.gauge, self._near)]

    def _of(self, rows: list[int]) -> list[Interval]:
        if self.classifies:
            return list(map(Interval.point, Ballot(self.gauge, rows).winners()))
        return averages_of(self.gauge, rows)


@dataclass(frozen=True, eq=False)
class _Predictions:
    rounding: Rounding
    model: Model
    queries: Indices
    given: list[Any]
    found: Neighbours
    k: int

    @cached_property
    def truth(self) -> Neighbours:
        return self.found.narrowed(self.k)

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.rounding.declaration, self.model, self.truth)

    @cached_property
    def _crowded(self) -> Mask:
        return self.truth.tie_counts > self.k + MOST_TIED

    def without_rounding(self, used: dict[int, Indices]) -> tuple[Mask, Mask]:
        """Which predictions are exact, and which depend on a tie."""
        exact, on_tie = np.zeros((2, len(self.queries)), bool)
        declaration = self.rounding.declaration
        for place, (query, got) in enumerate(zip(self.queries.tolist(), self.given, strict=True)):
            distances = self.truth.distances[place]
            reading = self._screen.read(place, distances, distances, got, used.get(query))
            exact[place], on_tie[place] = reading.surely, reading.choice
            # The screen tries only a few of the selections that an average can come from.
            untried = reading.maybe and declaration.ties == "any"
            untried &= not (reading.surely or reading.countless or self.model.classifies)
            if (reading.close or untried) and not self._crowded[place]:
                rows = np.union1d(self.truth.indices[place], self.truth.ties(place))
                if got is not None and not reading.surely:
                    exact[place] = bool(self._outcomes(None, place, rows, declaration).allow(got))
                if reading.close:
                    free = declaration.replace(ties="any", vote_ties="any")
                    on_tie[place] = self._outcomes(None, place, rows, free).has_choice()
        return exact, on_tie

    def depending_on_rounding(self, places: Indices) -> list[int]:
        typical, places = Typical(self.rounding), places[~self._crowded[places]]
        wanted = self.model.weights != "uniform" and (self.model.classifies or self.model.average == "median")
        return [
            place
            for place, reading, rows in self._contests(typical, places, wanted)
            if (reading is None or reading.close)
            and (rows is None or self._outcomes(typical, place, rows).has_choice())
        ]

    def explained(self, typical: Typical, places: Indices) -> Mask:
        return np.asarray(self._grades(typical, places) == Grade.EXPLAINED)

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        grades = self._grades(rounding, places)
        return np.where(grades == Grade.EXPLAINED, Grade.WORST_CASE, grades)

    def blind(self, typical: Typical, places: Indices) -> Mask:
        queries, truth = self.queries[places], self.truth.only(places)
        blind = excuses_poor_rows(typical, queries, truth, self.k, poor_places(self.k))
        if self.model.weights != "uniform":
            ends = zip(places.tolist(), *typical.order_ends(queries[:, None], truth.indices), strict=True)
            blind |= np.array([self._screen.loosest_share(*each) > _LOOSE_SHARE for each in ends])
        return blind

    def _grades(self, bound: Bound, places: Indices) -> Indices:
        """EXPLAINED where the bound allows the prediction, and otherwise WRONG or UNJUDGED."""
        grades = np.full(len(self.queries), Grade.UNJUDGED)
        values = self.model.values
        # No weights can take a prediction outside all the labels or targets.
        if self.model.classifies:
            outside = ~np.isin(self.given, values)
        else:
            room, given = COARSE * np.abs(values).max(), np.array(self.given)
            outside = ~((values.min() - room <= given) & (given <= values.max() + room))
        grades[outside] = Grade.WRONG
        for place, reading, rows in self._contests(bound, places[~outside[places]], True):
            if reading is not None and not reading.maybe:
                grades[place] = Grade.WRONG
            elif rows is not None and not (reading and reading.countless):
                with suppress(Unjudgeable):
                    allowed = self._outcomes(bound, place, rows).allow(self.given[place])
                    grades[place] = {True: Grade.EXPLAINED, False: Grade.WRONG, None: Grade.UNJUDGED}[allowed]
        return grades[places]

    def _contests(
        self, bound: Bound, places: Indices, read: bool
    ) -> Iterator[tuple[int, Reading | None, Indices | None]]:
        """Each place, the screen's reading if only exact neighbours compete for it, and the competing rows
        unless they are too many. Without `read`, the places that have a reading are left out."""
        if not places.size:
            return
        k, truth, queries = self.k, self.truth, self.queries
        lows, highs = bound.order_ends(queries[places, None], self.found.indices[places])
        ceilings = highs[:, :k].max(axis=1)
        contested = (lows[:, k:] <= ceilings[:, None]).any(axis=1)
        nearer = np.arange(k) < truth.nearer[places, None]
        apart = np.where(nearer, highs[:, :k], -np.inf).max(axis=1) < lows[:, k - 1]
        if read and self.model.weights != "uniform":
            lows, highs = bound.ends(queries[places, None], truth.indices[places])

        def reading(at: int) -> Reading:
            return self._screen.read(places[at], lows[at, :k], highs[at, :k], self.given[places[at]])

        if read:
            for at in np.flatnonzero(~contested).tolist():
                yield int(places[at]), reading(at), truth.indices[places[at]]
        crowded = self._crowded[places]
        searched = np.flatnonzero(crowded)[:MOST_CROWDED]
        for group in (np.flatnonzero(contested & ~crowded), searched):
            most = k + MOST_ROWS + int(truth.tie_counts[places[group]].max(initial=0))
            for position, rows, _, whole in rows_below(
                bound, queries[places[group]], ceilings[group], k, most
            ):
                at = group[position]
                place, few = int(places[at]), whole and len(rows) <= 2 * k + MOST_ROWS
                only_ties = whole and apart[at] and len(rows) == truth.nearer[place] + truth.tie_counts[place]
                if not only_ties or self.rounding.declaration.ties == "keep":
                    yield place, None, rows if few else None
                elif read:
                    yield place, reading(at), rows if few else None

    def _outcomes(
        self, bound: Bound | None, place: int, rows: Indices, rules: Declaration | None = None
    ) -> _Outcomes:
        """By exact arithmetic on the only rows that can matter. With no bound, distances have no error."""
        rounding = self.rounding if bound is None else bound.rounding if isinstance(bound, Typical) else bound
        query, rows = self.queries[place], np.sort(rows)
        declaration = rules.replace(arithmetic="exact") if rules else rounding.declaration
        scene = scene_of(_call(rounding, self.model, query, rows, self.k).problem, declaration)
        worst = gauges_of(scene)[0]
        if bound is rounding:
            note_range([worst])
        return _Outcomes(_Narrowed(worst, bound, query, rows), self.model.classifies)


class _Narrowed(Gauge):
    """The worst-case intervals, cut down to those of a bound or, with none, to the exact distances."""

    def __init__(self, worst: Gauge, bound: Bound | None, query: int, rows: Indices) -> None:
        super().__init__(worst.scene, 0)
        everyone = range(len(rows))
        self._worst, self._bound, self._pairs = worst, bound, (np.array(query), rows)
        self._places = list(map(worst.place, everyone))
        if isinstance(bound, Typical) and not self.is_exact:
            self._places = self._cut(self._places, *bound.order_ends(*self._pairs))

    @cached_property
    def _values(self) -> list[Interval]:
        everyone = range(len(self._places))
        if self._bound is None:
            return [Interval.point(self._worst.exact(row)) for row in everyone]
        values = list(map(self._worst.value, everyone))
        if isinstance(self._bound, Typical):
            values = self._cut(values, *self._bound.ends(*self._pairs))
        return above_zero(values)

    def _cut(self, intervals: list[Any], lows: Array, highs: Array) -> list[Any]:
        exact = map(self._worst.exact, range(len(intervals)))
        return [
            Interval(max(wide[0], min(Decimal(low), at)), min(wide[1], max(Decimal(high), at)))
            for wide, at, low, high in zip(intervals, exact, lows.tolist(), highs.tolist(), strict=True)
        ]

    def signature(self, row: int) -> Any:
        return self._worst.signature(row)

    def value(self, row: int) -> Interval:
        return self._values[row]

    def place(self, row: int) -> tuple[Any, Any]:
        return self._places[row]

    def outermost(self, row: int) -> tuple[Any, Any]:
        return self._worst.outermost(row)

    def is_unrounded(self, row: int) -> bool:
        return self._worst.is_unrounded(row)


def _call(rounding: Rounding, model: Model, query: int, rows: Indices, k: int) -> Call:
    dataset = rounding.dataset
    if dataset.precomputed:
        points, train = [dataset.asked.values[query, rows].astype(float).tolist()], []
    else:
        points, train = [dataset.point(query), *rounding.corners()], dataset.rows(rows)
    return model.call(points, train, model.values[rows].tolist(), k, dataset.metric)


def with_worst(
    findings: PredictionFindings, rounding: Rounding, model: Model, predicted: Array, k: int, count: int
) -> PredictionFindings:
    """The first wrong predictions, worked out."""
    queries, worst = findings.wrong[:count], []
    if not queries.size:
        return findings
    found = search_some(rounding.dataset, queries, k)
    for place, query in enumerate(queries.tolist()):
        ties = found.ties(place)
        if rounding.declaration.ties != "keep":
            ties = np.concatenate([ties[: 2 * k], ties[-k:]])
        rows = np.union1d(found.indices[place], ties)
        exact = exact_answer(_call(rounding, model, query, rows, k), rounding.declaration)[0]
        values = map(model.shown, model.values[rows].tolist())
        listed = zip(rows.tolist(), rounding.dataset.exact_distances(query, rows), values, strict=True)
        expected = model.shown(exact) if model.classifies else nearest_double(exact)
        nearest_first = sorted(listed, key=lambda neighbour: neighbour[1])[: 2 * k]
        worst.append(WrongPrediction(query, model.shown(predicted[query].item()), expected, nearest_first))
    return replace(findings, worst=worst)
