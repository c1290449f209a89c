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
    spread,
)
from knn_conformance.bulk.auditing.inputs import PADDING
from knn_conformance.bulk.auditing.rounding import Bound, Ends, Rounding, Typical
from knn_conformance.bulk.dataset import Dataset, metric_of
from knn_conformance.bulk.files.source import LoadedArray
from knn_conformance.bulk.searching import distance_bounds
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask
from knn_conformance.search.neighbours import Neighbours

_ALWAYS_ORDERED = ("vecs", "big-ann")
_SAMPLE = 64


@dataclass(frozen=True, eq=False)
class Listing:
    """Each query's rows, with all else that their source promises of them."""

    rows: Indices
    ordered: bool = False
    distances: Array | None = None
    forms: tuple[str, ...] = ()
    """The forms that the distances may have, one for them all. Empty if their source has no convention."""
    not_judged: tuple[str, ...] = ()

    def only(self, queries: Indices) -> "Listing":
        distances = None if self.distances is None else self.distances[queries]
        return replace(self, rows=self.rows[queries], distances=distances)


def listing_of(source: LoadedArray, rows: Indices, dataset: Dataset, distances_are: str | None) -> Listing:
    """`rows` holds the first columns of the source, checked."""
    kind = dataset.kind
    distances = None if source.distances is None else source.distances.reshape(len(rows), -1)
    distances = None if distances is None else np.asarray(distances[:, : rows.shape[1]])
    is_ground_truth = bool(source.metric) or (source.file_format == "hdf5" and distances is not None)
    ordered = is_ground_truth or source.file_format in _ALWAYS_ORDERED
    notes = [] if ordered else [f"order, because {source.name} is taken as sets of rows"]
    # Only `truth` names its metric as a record.
    forms = (
        ("plain",)
        if (source.metric or "").startswith("{")
        else kind.file_conventions.get(source.file_format, ())
    )
    if distances_are is not None:
        if distances is None:
            raise KnncheckError(f"{source.name} stores no distances", "leave out --distances-are")
        if distances_are not in kind.stored_forms:
            hint = f"pass --distances-are with one of {', '.join(kind.stored_forms)}"
            raise KnncheckError(f"distances under {kind.name} cannot be {distances_are}", hint)
        forms = (distances_are,)
    elif distances is not None and source.metric and metric_of(source) not in (None, dataset.metric):
        distances = None
        notes.append(f"distances, because those in {source.name} are of another metric")
    return Listing(rows, ordered, distances, forms, tuple(notes))


def judge_order(
    rounding: Rounding, queries: Indices, listing: Listing, truth: Neighbours, worst: int = 0
) -> OrderFindings:
    dataset, claim = rounding.dataset, _Order(queries, listing.rows, truth)
    late = claim.late(distance_bounds(dataset, queries[:, None], np.maximum(listing.rows, 0)), listing.rows)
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

    @staticmethod
    def late(ends: Ends, rows: Indices) -> Mask:
        """The rows that follow a row that is surely farther, or an empty place."""
        lows, highs = (np.where(rows == PADDING, np.inf, end) for end in ends)
        late: Mask = np.maximum.accumulate(lows, axis=1) > highs
        return late

    def explained(self, typical: Bound, places: Indices) -> Mask:
        rows = self.rows[places]
        ends = typical.order_ends(self.queries[places, None], np.maximum(rows, 0))
        return np.asarray(~self.late(ends, rows).any(axis=1))

    def blind(self, typical: Typical, places: Indices) -> Mask:
        beyond = poor_places(self.truth.indices.shape[1] // 2)
        return excuses_poor_rows(typical, self.queries[places], self.truth.only(places), 1, beyond)

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        possible = self.explained(rounding, places) & (rounding.declaration.arithmetic != "exact")
        return np.where(possible, Grade.WORST_CASE, Grade.WRONG)


def _worst_pair(dataset: Dataset, query: int, rows: Indices) -> WrongOrder:
    def measured(place: int) -> tuple[int, float]:
        return int(rows[place]), dataset.exact_distances(query, rows[place, None])[0]

    lows, _ = distance_bounds(dataset, np.array(query), np.maximum(rows, 0))
    lows[rows == PADDING] = np.inf
    later = int(np.where(rows == PADDING, 0, np.maximum.accumulate(lows) - lows).argmax())
    earlier = int(lows[:later].argmax())
    return WrongOrder(query, None if rows[earlier] == PADDING else measured(earlier), measured(later))


def best_form(
    rounding: Rounding, queries: Indices, listing: Listing, truth: Neighbours, forms: tuple[str, ...]
) -> tuple[str, float]:
    """The first of the forms that fits the most of a sample of the queries, and the share that it fits."""
    places = np.unique(np.linspace(0, len(queries) - 1, _SAMPLE).round().astype(np.int64))
    sample = queries[places], listing.only(places), truth.only(places)
    fits = {form: 1 - len(judge_distances(rounding, *sample, form).wrong) / len(places) for form in forms}
    return max(fits.items(), key=lambda pair: pair[1])


def judge_distances(
    rounding: Rounding, queries: Indices, listing: Listing, truth: Neighbours, form: str, worst: int = 0
) -> DistanceFindings:
    assert listing.distances is not None
    claim = _Distances(rounding, queries, listing.rows, listing.distances, truth, form)
    everyone = np.arange(len(queries))
    exact = claim.fit(distance_bounds(rounding.dataset, *claim.pairs(everyone)), everyone).all(axis=1)
    grades = grade(rounding, queries, truth, np.asarray(exact), claim)
    worked = [claim.first_wrong(place) for place in np.flatnonzero(grades == Grade.WRONG)[:worst]]
    return DistanceFindings(form=form, worst=worked, **by_grade(queries, grades))


@dataclass(frozen=True, eq=False)
class _Distances:
    rounding: Rounding
    queries: Indices
    rows: Indices
    stored: Array
    truth: Neighbours
    form: str

    def pairs(self, places: Indices) -> tuple[Indices, Indices]:
        return self.queries[places, None], np.maximum(self.rows[places], 0)

    def fit(self, ends: Ends, places: Indices) -> Mask:
        """Which stored numbers are within the ends, but for the rounding of their own type."""
        stored, (first, second) = self.stored[places], map(self._in_form, ends)
        number = np.finfo(stored.dtype if stored.dtype.kind == "f" else np.float64)
        stored = stored.astype(np.float64)
        slack = float(number.eps) * np.abs(stored) + float(number.smallest_subnormal)
        slack[np.isinf(stored)] = 0
        fit = (np.minimum(first, second) <= stored + slack) & (stored - slack <= np.maximum(first, second))
        return np.asarray(fit | (self.rows[places] == PADDING))

    def explained(self, typical: Bound, places: Indices) -> Mask:
        return np.asarray(self.fit(typical.ends(*self.pairs(places)), places).all(axis=1))

    def blind(self, typical: Typical, places: Indices) -> Mask:
        lows, highs = distance_bounds(typical.dataset, *self.pairs(places))
        middling = spread(typical.dataset, self.queries[places], self.truth.distances[places, 0])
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
        (expected,) = self._in_form(np.array(self.rounding.dataset.exact_distances(query, row))).tolist()
        return WrongDistance(query, int(row[0]), float(self.stored[place, column]), expected)

    def _in_form(self, distances: Doubles) -> Doubles:
        dataset = self.rounding.dataset
        return dataset.kind.stored_forms[self.form](distances, dataset.train.values.shape[1])
