"""Judges predicted labels and values, and finds those that depend on a tie or on rounding."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import localcontext
from functools import cached_property
from typing import Any

import numpy as np

from knn_conformance.answers.kind import exact_answer
from knn_conformance.bulk.auditing.findings import PredictionFindings, WrongPrediction, by_grade
from knn_conformance.bulk.auditing.grading import (
    COARSE,
    Grade,
    also_allowed,
    excuses_poor_rows,
    grade,
    poor_places,
)
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.outcomes import Outcomes, call_on, outcomes_of
from knn_conformance.bulk.auditing.rounding import Bound, Rounding, Typical, Unrounded, rows_below
from knn_conformance.bulk.auditing.screening import Screen, Screened
from knn_conformance.bulk.auditing.shares import Stated
from knn_conformance.bulk.searching import search_some
from knn_conformance.expect.intervals import CONTEXT, Unjudgeable
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask
from knn_conformance.search.neighbours import Neighbours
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
    given = [None] * len(queries) if predicted is None else as_stated(model, predicted, slack)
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


def as_stated(model: Model, predicted: Array, slack: Doubles | None) -> list[Any]:
    """Each label, or all that each number may have been before it was saved."""
    if model.classifies and not model.gives_shares:
        return list(predicted.tolist())
    predicted, room = predicted.astype(np.float64), 0 if slack is None else slack
    lows, highs = predicted - room, predicted + room
    if model.gives_shares:  # Nothing is said of a class that has no column.
        ends = np.zeros((2, len(predicted), len(model.classes))) + np.array([0, 1])[:, None, None]
        ends[:, :, model.shared] = lows, highs
        lows, highs = ends
    return list(map(Stated, lows, highs))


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
            parts.append(judge_predictions(ruled, model, queries[at], given, near, count, own, room))
    return PredictionFindings.joined(parts)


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
        rounding, places = self.rounding, places[~self._crowded[places]]
        bounds = [(Typical(rounding), places), *also_allowed(rounding, self.queries, self.truth, places)]
        has_steps = self.model.average == "median" or (self.model.classifies and not self.model.gives_shares)
        wanted = self.model.weights != "uniform" and has_steps
        return [
            place
            for typical, at in bounds
            for place, reading, rows in self._contests(typical, at, wanted)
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
    ) -> Outcomes:
        return outcomes_of(self.rounding, bound, self.model, self.queries[place], rows, self.k, rules)


def with_worst(
    findings: PredictionFindings, rounding: Rounding, model: Model, predicted: Array, k: int, count: int
) -> PredictionFindings:
    """The first wrong predictions, worked out."""
    dataset, queries, worst = rounding.dataset, findings.wrong[:count], []
    if not queries.size:
        return findings
    for query, rows in zip(queries.tolist(), _deciding_rows(rounding, model, queries, k), strict=True):
        if not rows.size:
            worst.append(
                WrongPrediction(dataset.query_id(query), model.shown(predicted[query].item()), None, [])
            )
            continue
        exact = exact_answer(call_on(rounding, model, query, rows, k), rounding.declaration)[0]
        values = map(model.shown, model.values[rows].tolist())
        ids = map(dataset.row_id, rows.tolist())
        listed = zip(ids, dataset.exact_distances(query, rows), values, strict=True)
        expected: Any
        if model.gives_shares:
            expected = _by_class(model, np.unique(model.values[rows]), list(map(nearest_double, exact)))
            got = _by_class(model, model.classes[model.shared], predicted[query].tolist())
        else:
            expected = model.shown(exact) if model.classifies or exact is None else nearest_double(exact)
            got = model.shown(predicted[query].item())
        nearest_first = sorted(listed, key=lambda neighbour: neighbour[1])
        # Under a radius, it is the farthest rows that programs differ on.
        shown = nearest_first[: 2 * k] if model.radius is None else nearest_first[::-1][: 2 * k + 8]
        worst.append(WrongPrediction(dataset.query_id(query), got, expected, shown))
    return replace(findings, worst=worst)


def _deciding_rows(rounding: Rounding, model: Model, queries: Indices, k: int) -> Iterator[Indices]:
    dataset = rounding.dataset
    if model.radius is not None:
        radii = np.full(len(queries), model.radius)
        inside = rows_below(Unrounded(dataset), queries, radii, k, dataset.available)
        yield from (np.sort(rows) for _, rows, *_ in sorted(inside, key=lambda found: found[0]))
        return
    found = search_some(dataset, queries, k)
    for place in range(len(queries)):
        ties = found.ties(place)
        if rounding.declaration.ties != "keep":
            ties = np.concatenate([ties[: 2 * k], ties[-k:]])
        yield np.union1d(found.indices[place], ties)


def _by_class(model: Model, classes: Array, shares: list[float]) -> dict[str, float]:
    return {
        str(model.shown(code)): share for code, share in zip(classes.tolist(), shares, strict=True) if share
    }
