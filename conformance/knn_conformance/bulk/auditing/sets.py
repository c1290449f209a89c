"""Judges each query's answer as a set of rows."""

from dataclasses import dataclass, replace
from decimal import localcontext

import numpy as np

from knn_conformance.bulk.auditing.findings import (
    FilterBand,
    NeighbourFindings,
    WrongNeighbours,
    by_grade,
    mean_recall,
)
from knn_conformance.bulk.auditing.grading import Grade, excuses_poor_rows, grade, poor_places
from knn_conformance.bulk.auditing.rounding import Rounding, Typical, choices, rows_below
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import distance_bounds
from knn_conformance.bulk.stored_answers import PADDING
from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.contests import grouped
from knn_conformance.expect.gauge import EXACT
from knn_conformance.expect.intervals import CONTEXT
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics import gauges_of
from knn_conformance.metrics.norm_ties import is_expanded, signature
from knn_conformance.search.arrays import Indices, Mask, among
from knn_conformance.search.neighbours import Neighbours
from knn_reference.index import Id

_MOST_RIVALS = 256


def count_found(answers: Indices, truth: Neighbours, row_count: int) -> Indices:
    """Rows at the k-th distance fill only the places that the strictly nearer ones leave."""
    count, k = truth.indices.shape
    ordered = np.sort(answers, axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = PADDING
    at_boundary = truth.is_tied(np.arange(count)[:, None], ordered)
    nearer = _in_each(ordered, np.sort(truth.indices, axis=1), row_count) & ~at_boundary & (ordered >= 0)
    found: Indices = nearer.sum(axis=1) + np.minimum(at_boundary.sum(axis=1), k - truth.nearer)
    return found


def _in_each(rows: Indices, ascending: Indices, row_count: int) -> Mask:
    """Whether each row is on the same line of `ascending`."""
    starts = np.arange(len(rows))[:, None] * (row_count + 1)
    return among(starts + rows, (starts + ascending).ravel())


def judge_sets(
    rounding: Rounding, queries: Indices, answers: Indices, truth: Neighbours
) -> NeighbourFindings:
    """`answers` and `truth` have a row for each of `queries`. Answers wider than k must be padded."""
    dataset, k = rounding.dataset, truth.indices.shape[1]
    found = count_found(answers, truth, dataset.row_count)
    ordered = np.sort(answers, axis=1)
    chosen, lengths, counts = ordered[:, -k:], (ordered != PADDING).sum(axis=1), truth.counts
    sound = (lengths == k) & (counts == k) & (chosen[:, 1:] != chosen[:, :-1]).all(axis=1)
    if dataset.queries is None:
        sound &= (chosen != queries[:, None]).all(axis=1)
    if dataset.filter:
        sound &= dataset.filter.allows(queries[:, None], chosen).all(axis=1)
    # Where fewer than k rows match, the answer is all of them, and rounding has no say.
    grades = np.where((found == counts) & (lengths == counts), Grade.EXACT, Grade.WRONG)
    places = np.flatnonzero(sound)
    claim = _Sets(queries[places], chosen[places], truth.only(places))
    grades[places] = grade(rounding, claim.queries, claim.truth, found[places] == k, claim)
    if rounding.loss and (places := np.flatnonzero(sound & (grades > Grade.EXPLAINED))).size:
        inner = _Sets(queries[places], chosen[places], truth.only(places))
        within = inner.overlap(Typical(rounding), np.arange(len(places)), 2 * rounding.loss)
        grades[places[within]] = Grade.EXPLAINED
    short = queries[lengths < counts]
    return NeighbourFindings(k=k, found=found, places=counts, short=short, **by_grade(queries, grades))


@dataclass(frozen=True, eq=False)
class _Sets:
    """A set can be computed if none of its rows is surely farther than a row that it leaves out."""

    queries: Indices
    chosen: Indices
    truth: Neighbours

    def overlap(self, typical: Typical, places: Indices, slack: float = 0) -> Mask:
        queries, nearest = self.queries[places, None], self.truth.indices[places]
        lows, _ = typical.order_ends(queries, self.chosen[places])
        _, highs = typical.order_ends(queries, nearest)
        highs[_in_each(nearest, self.chosen[places], typical.dataset.row_count)] = np.inf
        return np.asarray(lows.max(axis=1) <= highs.min(axis=1) + slack)

    def explained(self, typical: Typical, places: Indices) -> Mask:
        explained = self.overlap(typical, places)
        # The worst case is the narrower where sums are exact, as they are on small whole numbers.
        explained[explained] = self._possible(typical.rounding, places[explained])
        return explained

    def blind(self, typical: Typical, places: Indices) -> Mask:
        k = self.chosen.shape[1]
        return excuses_poor_rows(typical, self.queries[places], self.truth.only(places), k, poor_places(k))

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        return np.where(self._possible(rounding, places), Grade.WORST_CASE, Grade.WRONG)

    def _possible(self, rounding: Rounding, places: Indices) -> Mask:
        if not places.size:
            return np.zeros(0, bool)
        return _possible(rounding, self.queries[places], self.chosen[places], self.truth.indices[places])


def _possible(rounding: Rounding, queries: Indices, chosen: Indices, nearest: Indices) -> Mask:
    """By the intervals that `run` uses."""
    dataset = rounding.dataset
    missed = nearest[np.arange(len(queries)), _in_each(nearest, chosen, dataset.row_count).argmin(axis=1)]
    lows, highs = distance_bounds(dataset, queries[:, None], chosen)
    missed_low, missed_high = distance_bounds(dataset, queries, missed)
    possible, uneven = rounding.low(lows.max(axis=1)) <= rounding.high(missed_high), []
    for place in np.flatnonzero(possible):
        farthest = chosen[place, highs[place] >= lows[place].max()]
        possible[place] = _admits(rounding, queries[place], farthest, missed[place, None])
        if possible[place] and not _error_follows_distance(rounding, queries[place]):
            uneven.append(place)

    # Where a row can have a narrower interval than a nearer one, the two extreme rows prove too little.
    places, k = np.array(uneven, np.int64), chosen.shape[1]
    ceilings = rounding.high(highs[places].max(axis=1))
    for position, rows, distances, _ in rows_below(rounding, queries[places], ceilings, k, k + _MOST_RIVALS):
        place = places[position]
        suspects = chosen[place, highs[place] >= missed_low[place]]
        rivals = np.setdiff1d(rows[distances <= highs[place].max()], chosen[place])
        possible[place] = _admits(rounding, queries[place], suspects, rivals)
    return possible


def _scene(rounding: Rounding, query: int, rows: list[list[float]]) -> Scene:
    point = rounding.dataset.point(query)
    table = rounding.metric.measure([point], rows)
    points = [tuple(each) for each in (point, *rounding.corners())]
    return Scene(rounding.metric, points, rows, declaration=rounding.declaration, table=table, ties="any")


def _admits(rounding: Rounding, query: int, taken: Indices, left: Indices) -> bool:
    """Whether a correct program can prefer all of `taken` to all of `left`."""
    if rounding.dataset.precomputed:
        return False
    rows = rounding.dataset.rows(np.concatenate([taken, left]))
    with localcontext(CONTEXT):
        (gauge,) = gauges_of(_scene(rounding, query, rows))
        return admits_set(grouped(gauge, range(len(rows))), len(taken), "any", range(len(taken)))


def is_binding_tie(rounding: Rounding, query: int, rows: Indices) -> bool:
    """Whether every correct program finds these rows equally far, and so must follow its tie rule."""
    if rounding.dataset.precomputed:
        return True
    with localcontext(CONTEXT):
        (gauge,) = gauges_of(_scene(rounding, query, rounding.dataset.rows(rows)))
        return len(grouped(gauge, range(len(rows)))) == 1


def _error_follows_distance(rounding: Rounding, query: int) -> bool:
    """It does not for dot products, nor where the expanded form is exact for some rows."""
    point = rounding.dataset.point(query)
    scene = Scene(rounding.metric, [point], [[0.0] * len(point)], declaration=rounding.declaration, table=())
    return rounding.dataset.kind.error_follows_distance and not (
        is_expanded(scene) and signature(scene, 0, 0) is EXACT
    )


def with_details(
    findings: NeighbourFindings, dataset: Dataset, answers: Indices, truth: Neighbours, count: int
) -> NeighbourFindings:
    """With the wrong queries of the least recall worked out, and with recall by the size of the filter."""
    wrong = findings.wrong
    recalls = findings.found[wrong] / np.maximum(findings.places[wrong], 1)
    worst = wrong[np.argsort(recalls, kind="stable")[:count]]
    return replace(
        findings,
        worst=[_working(dataset, q, answers[q], truth, int(findings.found[q])) for q in worst.tolist()],
        by_filter_size=_bands(findings, choices(dataset)) if dataset.filter else [],
    )


def _bands(findings: NeighbourFindings, sizes: Indices) -> list[FilterBand]:
    """No row, fewer than k rows, and then each power of ten."""
    edges = [1, findings.k, *(10**power for power in range(19) if 10**power > findings.k)]
    numbers, bands = np.searchsorted(edges, sizes, "right"), []
    for number in np.unique(numbers):
        inside = numbers == number
        recall = mean_recall(findings.found[inside], findings.places[inside])
        counts = sizes[inside].min(), sizes[inside].max(), inside.sum()
        least, most, queries = map(int, counts)
        short = int(inside[findings.short].sum())
        bands.append(FilterBand(least, most, queries, None if recall is None else float(recall), short))
    return bands


def _working(dataset: Dataset, query: int, answer: Indices, truth: Neighbours, found: int) -> WrongNeighbours:
    def named(rows: Indices) -> list[Id]:
        return list(map(dataset.row_id, rows.tolist()))

    def measured(rows: Indices) -> list[tuple[Id, float]]:
        return list(zip(named(rows), dataset.exact_distances(query, rows), strict=True))

    nearest, ties = truth.indices[query, : truth.counts[query]], truth.ties(query)
    rows, counts = np.unique(answer[answer != PADDING], return_counts=True)
    is_own = (rows == query) & (dataset.queries is None)
    excluded = ~is_own & ~dataset.filter.allows(np.array(query), rows) if dataset.filter else rows < 0
    missed = ~np.isin(nearest, ties) & ~np.isin(nearest, rows)
    too_far = rows[~is_own & ~excluded & ~np.isin(rows, nearest) & ~np.isin(rows, ties)]
    return WrongNeighbours(
        dataset.query_id(query),
        found,
        places=len(nearest),
        boundary=dataset.exact_distances(query, nearest[-1:])[0] if nearest.size else None,
        missed=measured(nearest[missed]),
        missed_at_boundary=len(nearest) - found - int(missed.sum()),
        boundary_rows=named(np.setdiff1d(ties, rows)[: len(nearest)]),
        too_far=sorted(measured(too_far), key=lambda pair: -pair[1]),
        excluded=named(rows[excluded]),
        repeated=named(rows[counts > 1]),
        padding=max(0, len(nearest) - int(counts.sum())),
        surplus=max(0, int(counts.sum()) - truth.indices.shape[1]),
        own_row=bool(is_own.any()),
    )
