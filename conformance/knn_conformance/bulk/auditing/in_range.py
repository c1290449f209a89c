"""Judges predictions from the rows within a radius.

A query with c rows in range has those as its c nearest. Only rows at the boundary need more than that.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import localcontext
from typing import Any

import numpy as np

from knn_conformance.bulk.auditing.findings import PredictionFindings, by_grade
from knn_conformance.bulk.auditing.grading import Grade, also_allowed, grade, is_fine, sample_of
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.outcomes import Outcomes, outcomes_of
from knn_conformance.bulk.auditing.predictions import MOST_ROWS, as_stated, judge_predictions
from knn_conformance.bulk.auditing.rounding import PAIRS_AT_ONCE, Bound, Rounding, Typical, rows_below
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import search_some
from knn_conformance.expect.intervals import CONTEXT, Unjudgeable
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask, spans
from knn_conformance.search.neighbours import Neighbours
from knn_reference.aggregation import FIRST_ALONE

FIRST_WIDTH = 64
"""How many neighbours to search for before anything is known of how many are in range."""
_SAMPLE = 32


def judge_in_range(
    rounding: Rounding,
    model: Model,
    queries: Indices,
    predicted: Array | None,
    nearest: Neighbours,
    slack: Doubles | None = None,
) -> PredictionFindings:
    """`nearest` holds any number of neighbours for each of `queries`."""
    assert model.radius is not None
    rounding = replace(rounding, declaration=rounding.declaration.replace(ties="any"))
    parts = []
    for count, at, found in _by_count(rounding.dataset, queries, nearest, model.radius):
        given, room = (None if each is None else each[at] for each in (predicted, slack))
        parts.append(_judge_alike(rounding, model, queries[at], given, room, found, count))
    return PredictionFindings.joined(parts)


def usual_count(dataset: Dataset, queries: Indices, everyones: Neighbours, radius: float) -> int:
    """How many rows a middling query has in range, and at least one."""
    sample = sample_of(queries, _SAMPLE)
    groups = _by_count(dataset, sample, everyones.only(sample), radius)
    return max(int(np.median([count for count, at, _ in groups for _ in at])), 1)


def _by_count(
    dataset: Dataset, queries: Indices, found: Neighbours, radius: float
) -> Iterator[tuple[int, Indices, Neighbours]]:
    """Each count of rows in range, the positions of queries that have it, and one neighbour more."""
    width, counts = found.indices.shape[1], np.count_nonzero(found.distances <= radius, axis=1)
    is_whole = (counts < width) | (width == dataset.available)
    for count in np.unique(counts[is_whole]).tolist():
        at = np.flatnonzero(counts == count)
        yield count, at, found.only(at).narrowed(min(count + 1, width))
    rest, width = np.flatnonzero(~is_whole), min(4 * width, dataset.available)
    for places in (rest[span] for span in spans(len(rest), PAIRS_AT_ONCE // width + 1)):
        wider = search_some(dataset, queries[places], width)
        for count, at, near in _by_count(dataset, queries[places], wider, radius):
            yield count, places[at], near


def _judge_alike(
    rounding: Rounding,
    model: Model,
    queries: Indices,
    predicted: Array | None,
    slack: Doubles | None,
    found: Neighbours,
    count: int,
) -> PredictionFindings:
    """These queries all have `count` rows in range."""
    grades, on_tie, on_rounding = np.zeros(len(queries), np.int64), queries[:0], queries[:0]
    if count:
        nearest = replace(model, radius=None)
        plain = judge_predictions(rounding, nearest, queries, predicted, found, count, None, slack)
        grades, on_tie, on_rounding = plain.grades(queries), plain.on_tie, plain.on_rounding
    elif predicted is not None:
        grades[~model.is_blank(predicted)] = Grade.WRONG

    is_open = np.ones(len(queries), bool)
    if rounding.declaration.zero_distance == FIRST_ALONE:  # A query that lies on a row heeds no other.
        is_open = found.distances[:, 0] != 0
        rounding = replace(rounding, declaration=rounding.declaration.replace(zero_distance="coincident"))
    given = [] if predicted is None else as_stated(model, predicted, slack)
    boundary = _Boundary(model, queries, given, found, count)
    with localcontext(CONTEXT):
        settled = (grades <= Grade.EXPLAINED) | ~is_open
        truth, places = found.narrowed(max(count, 1)), np.flatnonzero(is_open)
        again = grade(rounding, queries, truth, settled, boundary)
        grades = np.where(settled, grades, np.minimum(grades, again))
        changing = [
            place
            for typical, at in [(Typical(rounding), places), *also_allowed(rounding, queries, truth, places)]
            for place, outcomes in boundary.contests(typical, at)
            if outcomes is None or outcomes.has_choice()
        ]
    return PredictionFindings(
        judged=predicted is not None,
        on_tie=on_tie,
        on_rounding=np.setdiff1d(np.union1d(on_rounding, queries[changing]), on_tie),
        **by_grade(queries, grades),
    )


@dataclass(frozen=True, eq=False)
class _Boundary:
    """The claim that rounding put rows on the other side of the radius."""

    model: Model
    queries: Indices
    given: list[Any]
    found: Neighbours
    count: int

    def explained(self, typical: Typical, places: Indices) -> Mask:
        return np.asarray(self._grades(typical, places) == Grade.WORST_CASE)

    def blind(self, typical: Typical, places: Indices) -> Mask:
        return ~is_fine(typical, self.queries[places], self.found.only(places).narrowed(max(self.count, 1)))

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        return self._grades(rounding, places)

    def _grades(self, bound: Bound, places: Indices) -> Indices:
        grades = np.full(len(self.queries), Grade.WRONG)
        for place, outcomes in self.contests(bound, places):
            grades[place] = Grade.UNJUDGED
            with suppress(Unjudgeable):
                if outcomes and (allowed := outcomes.allow(self.given[place])) is not None:
                    grades[place] = Grade.WORST_CASE if allowed else Grade.WRONG
        return grades[places]

    def contests(self, bound: Bound, places: Indices) -> Iterator[tuple[int, Outcomes | None]]:
        """The places at which a row may be on either side. They have no outcomes if too many rows may be."""
        radius, rounding = self.model.radius, bound.rounding if isinstance(bound, Typical) else bound
        assert radius is not None
        lows, highs = bound.order_ends(self.queries[places, None], self.found.indices[places])
        places = places[((lows <= radius) & (radius < highs)).any(axis=1)]
        queries, radii = self.queries[places], np.full(len(places), radius)
        for at, rows, _, whole in rows_below(bound, queries, radii, self.count, self.count + MOST_ROWS):
            outcomes = None
            with suppress(Unjudgeable):
                if whole:
                    outcomes = outcomes_of(rounding, bound, self.model, queries[at], rows, self.count)
            yield int(places[at]), outcomes
