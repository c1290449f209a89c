"""Judges predicted labels and values, and finds those that depend on a tie or on rounding."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from knn_conformance.answers.kind import exact_answer
from knn_conformance.bulk.auditing.findings import PredictionFindings, WrongPrediction, by_grade
from knn_conformance.bulk.auditing.grading import COARSE, Grade, excuses_poor_rows, grade, poor_places
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.rounding import Bound, Rounding, Typical, rows_below
from knn_conformance.bulk.auditing.screening import Screen, Screened, above_zero, holds, middle
from knn_conformance.bulk.auditing.shares import Stated, can_share
from knn_conformance.bulk.auditing.tied_averages import proposals
from knn_conformance.bulk.searching import search_some
from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.averages import averages_of, bound_average
from knn_conformance.expect.contests import Neighbourhood, neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import CONTEXT, Interval, Unjudgeable
from knn_conformance.expect.scene import scene_of
from knn_conformance.expect.votes import Ballot
from knn_conformance.expect.weights import weights_of
from knn_conformance.metrics import gauges_of, note_range
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_reference.aggregation import FIRST_ALONE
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
    slack: Doubles | None = None,
) -> PredictionFindings:
    """`found` holds one more than k neighbours where there are that many, for each of `queries`.

    `used` holds the program's own neighbours for the queries at which they are exact, and `slack` how far
    saving can have moved each number.
    """
    if rounding.declaration.zero_distance == FIRST_ALONE:
        return _with_first_alone(rounding, model, queries, predicted, found, k, used, slack)
    given: list[Any] = [None] * len(queries)
    if predicted is not None and model.classifies and not model.gives_shares:
        given = predicted.tolist()
    elif predicted is not None:
        predicted, room = predicted.astype(np.float64), 0 if slack is None else slack
        lows, highs = predicted - room, predicted + room
        if model.gives_shares:  # Nothing is said of a class that has no column.
            ends = np.zeros((2, len(queries), len(model.classes))) + np.array([0, 1])[:, None, None]
            ends[:, :, model.shared] = lows, highs
            lows, highs = ends
        given = list(map(Stated, lows, highs))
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


def _with_first_alone(
    rounding: Rounding,
    model: Model,
    queries: Indices,
    predicted: Array | None,
    found: Neighbours,
    k: int,
    used: dict[int, Indices] | None,
    slack: Doubles | None,
) -> PredictionFindings:
    """Under that rule a query that lies on a row has one neighbour, and the others need no guard."""
    plain, on_a_row = rounding.declaration.replace(zero_distance="coincident"), found.distances[:, 0] == 0
    alone = plain.replace(ties="first") if plain.ties == "keep" else plain
    parts = []
    for chosen, rules, count, own in ((on_a_row, alone, 1, None), (~on_a_row, plain, k, used)):
        if (at := np.flatnonzero(chosen)).size:
            given, room = (None if each is None else each[at] for each in (predicted, slack))
            near = found.only(at).narrowed(min(count + 1, found.indices.shape[1]))
            ruled = replace(rounding, declaration=rules)
            parts.append(vars(judge_predictions(ruled, model, queries[at], given, near, count, own, room)))
    merged = dict(parts[0])
    for name, value in parts[-1].items():
        merged[name] = np.union1d(merged[name], value) if isinstance(value, np.ndarray) else value
    return PredictionFindings(**merged)


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """The labels, as points, or the averages that a program can predict from distances within a gauge."""

    gauge: Gauge
    model: Model

    @property
    def classifies(self) -> bool:
        return self.model.classifies

    def allow(self, got: Any) -> bool | None:
        """None where there are too many selections to tell."""
        if self.model.gives_shares:
            return self._allow_shares(got)
        if self._near.groups and not holds(self._bounds, got):
            return False
        if self._selections is None:
            is_sure = len(self._bounds) == 1 if self.classifies else self._has_witness(got)
            return is_sure or None
        return any(holds(self._of(rows), got) for rows in self._selections)

    def _has_witness(self, got: Stated) -> bool:
        near, scene = self._near, self.gauge.scene
        targets = np.array(scene.targets, np.float64)
        rows = np.array(sorted(near.contested, key=scene.targets.__getitem__))
        first, last = (middle(self._of([*near.sure, *rows[::step][: near.places]])) for step in (1, -1))
        found = proposals(
            scene.average, targets[near.sure], targets[rows], near.places, (first, last), float(sum(got) / 2)
        )
        return any(
            admits_set(near.groups, near.places, near.ties, chosen)
            and holds(self._of(near.sure + chosen), got)
            for chosen in chain([rows[: near.places].tolist()], (rows[each].tolist() for each in found))
        )

    def _allow_shares(self, got: Stated) -> bool | None:
        near, scene = self._near, self.gauge.scene
        labels = np.array(scene.labels)

        def gives(rows: list[int], rivals: list[int], places: int) -> bool:
            weights, error = weights_of(self.gauge, rows + rivals), scene.format.error(len(rows) + places + 1)
            weights[len(rows) :] = [Interval.hull(weights[len(rows) :])] if rivals else []
            tied = Counter(labels[rivals].tolist())
            return can_share(got, self.model.classes, labels[rows], weights, float(error), tied, places)

        if self._selections is not None:
            return any(gives(rows, [], 0) for rows in self._selections)
        most = len(near.contested) if near.ties == "keep" else near.places
        return any(gives(near.sure, near.contested, places) for places in range(near.places, most + 1))

    def has_choice(self) -> bool:
        if self.model.gives_shares:
            return len({self.gauge.scene.labels[row] for row in self._near.contested}) > 1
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
        has_steps = self.model.average == "median" or (self.model.classifies and not self.model.gives_shares)
        wanted = self.model.weights != "uniform" and has_steps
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
        given = np.array([self.given[place] for place in places.tolist()])
        if self.model.gives_shares:
            outside = ~((given[:, 0].sum(axis=1) <= 1 + COARSE) & (given[:, 1].sum(axis=1) >= 1 - COARSE))
        elif self.model.classifies:
            outside = ~np.isin(given, values)
        else:
            room = COARSE * np.abs(values).max()
            outside = ~((values.min() - room <= given[:, 1]) & (given[:, 0] <= values.max() + room))
        grades[places[outside]] = Grade.WRONG
        for place, reading, rows in self._contests(bound, places[~outside], True):
            if reading is not None and not reading.maybe:
                grades[place] = Grade.WRONG
            elif rows is not None and not (reading and reading.countless):
                with suppress(Unjudgeable):
                    allowed = self._outcomes(bound, place, rows).allow(self.given[place])
                    grades[place] = {True: Grade.EXPLAINED, False: Grade.WRONG, None: Grade.UNJUDGED}[allowed]
        return grades[places]

    def _contests(
        self, bound: Bound, places: Indices, read: bool
    ) -> Iterator[tuple[int, Screened | None, Indices | None]]:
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

        def reading(at: int) -> Screened:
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
        return _Outcomes(_Narrowed(worst, bound, query, rows), self.model)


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
    dataset, queries, worst = rounding.dataset, findings.wrong[:count], []
    if not queries.size:
        return findings
    found = search_some(dataset, queries, k)
    for place, query in enumerate(queries.tolist()):
        ties = found.ties(place)
        if rounding.declaration.ties != "keep":
            ties = np.concatenate([ties[: 2 * k], ties[-k:]])
        rows = np.union1d(found.indices[place], ties)
        exact = exact_answer(_call(rounding, model, query, rows, k), rounding.declaration)[0]
        values = map(model.shown, model.values[rows].tolist())
        ids = map(dataset.row_id, rows.tolist())
        listed = zip(ids, dataset.exact_distances(query, rows), values, strict=True)
        expected: Any
        if model.gives_shares:
            expected = _by_class(model, np.unique(model.values[rows]), list(map(nearest_double, exact)))
            got = _by_class(model, model.classes[model.shared], predicted[query].tolist())
        else:
            expected = model.shown(exact) if model.classifies else nearest_double(exact)
            got = model.shown(predicted[query].item())
        nearest_first = sorted(listed, key=lambda neighbour: neighbour[1])[: 2 * k]
        worst.append(WrongPrediction(dataset.query_id(query), got, expected, nearest_first))
    return replace(findings, worst=worst)


def _by_class(model: Model, classes: Array, shares: list[float]) -> dict[str, float]:
    return {
        str(model.shown(code)): share for code, share in zip(classes.tolist(), shares, strict=True) if share
    }
