"""Judges what a list of neighbours says beyond its rows: their order, and the distances beside them."""

from dataclasses import dataclass, replace

import numpy as np

from knn_conformance.bulk.auditing.findings import (
    DistanceFindings,
    OrderFindings,
    WrongDistance,
    WrongOrder,
    by_grade,
)
from knn_conformance.bulk.auditing.grading import (
    COARSE,
    Grade,
    excuses_poor_rows,
    grade,
    poor_places,
    sample_of,
)
from knn_conformance.bulk.auditing.listing import Listing
from knn_conformance.bulk.auditing.rounding import Bound, Ends, Rounding, Typical, exact_ends
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.stored_answers import PADDING
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask
from knn_conformance.search.neighbours import Neighbours
from knn_reference.index import Id

_SAMPLE = 64


def judge_order(
    rounding: Rounding, queries: Indices, listing: Listing, truth: Neighbours, worst: int = 0
) -> OrderFindings:
    dataset, claim = rounding.dataset, _Order(queries, listing.rows, truth, 2 * rounding.loss)
    late = claim.late(exact_ends(dataset, queries[:, None], listing.rows), listing.rows)
    grades = grade(rounding, queries, truth, np.asarray(~late.any(axis=1)), claim)
    worked = [
        _worst_pair(dataset, int(queries[place]), listing.rows[place])
        for place in np.flatnonzero(grades == Grade.WRONG)[:worst]
    ]
    return OrderFindings(worst=worked, **by_grade(queries, grades))


@dataclass(frozen=True, eq=False)
class _Order:
    queries: Indices
    rows: Indices
    truth: Neighbours
    slack: float

    def late(self, ends: Ends, rows: Indices) -> Mask:
        """The rows that follow a row that is surely farther, or an empty place."""
        lows, highs = (np.where(rows == PADDING, np.inf, end) for end in ends)
        late: Mask = np.maximum.accumulate(lows, axis=1) > highs + self.slack
        return late

    def explained(self, typical: Bound, places: Indices) -> Mask:
        rows = self.rows[places]
        ends = typical.order_ends(self.queries[places, None], rows)
        return np.asarray(~self.late(ends, rows).any(axis=1))

    def blind(self, typical: Typical, places: Indices) -> Mask:
        beyond = poor_places(self.truth.indices.shape[1] // 2)
        return excuses_poor_rows(typical, self.queries[places], self.truth.only(places), 1, beyond)

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        possible = self.explained(rounding, places) & (rounding.declaration.arithmetic != "exact")
        return np.where(possible, Grade.WORST_CASE, Grade.WRONG)


def _worst_pair(dataset: Dataset, query: int, rows: Indices) -> WrongOrder:
    def measured(place: int) -> tuple[Id, float]:
        return dataset.row_id(int(rows[place])), dataset.exact_distances(query, rows[place, None])[0]

    lows, _ = exact_ends(dataset, np.array(query), rows)
    later = int(np.where(rows == PADDING, 0, np.maximum.accumulate(lows) - lows).argmax())
    earlier = int(lows[:later].argmax())
    first = None if rows[earlier] == PADDING else measured(earlier)
    return WrongOrder(dataset.query_id(query), first, measured(later))


def best_form(
    rounding: Rounding, queries: Indices, listing: Listing, truth: Neighbours, forms: tuple[str, ...]
) -> tuple[str, float]:
    """The first of the forms that fits the most of a sample of the queries, and the share that it fits."""
    places = sample_of(np.flatnonzero((listing.rows != PADDING).any(axis=1)), _SAMPLE)
    if not places.size:
        return forms[0], 1.0
    sample = queries[places], listing.only(places), truth.only(places)
    fits = {form: 1 - len(judge_distances(rounding, *sample, form).wrong) / len(places) for form in forms}
    return max(fits.items(), key=lambda pair: pair[1])


def judge_distances(
    rounding: Rounding, queries: Indices, listing: Listing, truth: Neighbours, form: str
) -> DistanceFindings:
    assert listing.distances is not None
    claim = _Distances(rounding, queries, listing.rows, listing.distances, listing.slack, truth, form)
    everyone = np.arange(len(queries))
    exact = claim.fit(exact_ends(rounding.dataset, *claim.pairs(everyone)), everyone).all(axis=1)
    grades = grade(rounding, queries, truth, np.asarray(exact), claim)
    return DistanceFindings(form=form, **by_grade(queries, grades))


def with_worst(
    findings: DistanceFindings, rounding: Rounding, listing: Listing, truth: Neighbours, count: int
) -> DistanceFindings:
    assert listing.distances is not None
    everyone = np.arange(len(listing.rows))
    claim = _Distances(
        rounding, everyone, listing.rows, listing.distances, listing.slack, truth, findings.form
    )
    return replace(findings, worst=list(map(claim.first_wrong, findings.wrong[:count].tolist())))


def compared(
    findings: DistanceFindings, rounding: Rounding, listing: Listing, truth: Neighbours
) -> tuple[Doubles, Mask]:
    """The number that each place of each list should have, and the places that make queries wrong."""
    assert listing.distances is not None
    everyone, wrong = np.arange(len(listing.rows)), findings.wrong
    claim = _Distances(
        rounding, everyone, listing.rows, listing.distances, listing.slack, truth, findings.form
    )
    misfits = np.zeros(listing.rows.shape, bool)
    misfits[wrong] = ~claim.fit((rounding.expanded or rounding).ends(*claim.pairs(wrong)), wrong)
    return claim.in_form(exact_ends(rounding.dataset, *claim.pairs(everyone))[1]), misfits


@dataclass(frozen=True, eq=False)
class _Distances:
    rounding: Rounding
    queries: Indices
    rows: Indices
    stored: Array
    slack: Doubles | None
    truth: Neighbours
    form: str

    def pairs(self, places: Indices) -> tuple[Indices, Indices]:
        return self.queries[places, None], self.rows[places]

    def fit(self, ends: Ends, places: Indices) -> Mask:
        """Which stored numbers are within the ends, but for the rounding of their own type."""
        stored, loss = self.stored[places], self.rounding.loss
        first, second = self.in_form(ends[0] - loss), self.in_form(ends[1] + loss)
        number = np.finfo(stored.dtype if stored.dtype.kind == "f" else np.float64)
        stored = stored.astype(np.float64)
        slack = float(number.eps) * np.abs(stored) + float(number.smallest_subnormal)
        slack += 0 if self.slack is None else self.slack[places]
        slack[np.isinf(stored)] = 0
        fit = (np.minimum(first, second) <= stored + slack) & (stored - slack <= np.maximum(first, second))
        return np.asarray(fit | (self.rows[places] == PADDING))

    def explained(self, typical: Bound, places: Indices) -> Mask:
        return np.asarray(self.fit(typical.ends(*self.pairs(places)), places).all(axis=1))

    def blind(self, typical: Typical, places: Indices) -> Mask:
        lows, highs = exact_ends(typical.dataset, *self.pairs(places))
        middling = typical.rounding.spread(self.queries[places], self.truth.distances[places, 0])
        room = COARSE * np.maximum(middling[:, None], np.abs(highs))
        # With no scale to go by, as where all rows are one, the typical error is the only measure.
        room[room == 0] = np.inf
        return np.asarray(~self.fit((lows - room, highs + room), places).all(axis=1))

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        return np.where(self.explained(rounding, places), Grade.WORST_CASE, Grade.WRONG)

    def first_wrong(self, place: int) -> WrongDistance:
        places, query = np.array([place]), int(self.queries[place])
        column = int(self.fit(self.rounding.ends(*self.pairs(places)), places)[0].argmin())
        row = self.rows[place, column, None]
        dataset = self.rounding.dataset
        (expected,) = self.in_form(np.array(dataset.exact_distances(query, row))).tolist()
        got = float(self.stored[place, column])
        return WrongDistance(dataset.query_id(query), dataset.row_id(int(row[0])), got, expected)

    def in_form(self, distances: Doubles) -> Doubles:
        dataset = self.rounding.dataset
        return dataset.kind.stored_forms[self.form](distances, dataset.train.values.shape[1])
