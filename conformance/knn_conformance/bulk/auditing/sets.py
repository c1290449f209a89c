"""Judges each query's answer as a set of rows."""

from dataclasses import dataclass, replace
from decimal import localcontext

import numpy as np

from knn_conformance.bulk.auditing.findings import NeighbourFindings, WrongNeighbours, by_grade
from knn_conformance.bulk.auditing.grading import Grade, excuses_poor_rows, grade, poor_places
from knn_conformance.bulk.auditing.inputs import PADDING
from knn_conformance.bulk.auditing.rounding import Rounding, Typical, rows_below
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import distance_bounds
from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.contests import grouped
from knn_conformance.expect.gauge import EXACT
from knn_conformance.expect.intervals import CONTEXT
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics import gauges_of
from knn_conformance.metrics.norm_ties import is_expanded, signature
from knn_conformance.search.arrays import Indices, Mask, among
from knn_conformance.search.neighbours import Neighbours

_MOST_RIVALS = 256


def count_found(answers: Indices, truth: Neighbours, row_count: int) -> Indices:
    """Rows at the k-th distance fill only the places that the strictly nearer ones leave."""
    count, k = truth.indices.shape
    ordered = np.sort(answers, axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = PADDING
    at_boundary = truth.is_tied(np.arange(count)[:, None], ordered)
    nearer = _in_each(ordered, np.sort(truth.indices, axis=1), row_count) & ~at_boundary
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
    chosen = ordered[:, -k:]
    sound = ((ordered != PADDING).sum(axis=1) == k) & (chosen[:, 1:] != chosen[:, :-1]).all(axis=1)
    if dataset.queries is None:
        sound &= (chosen != queries[:, None]).all(axis=1)
    grades, places = np.full(len(queries), Grade.WRONG), np.flatnonzero(sound)
    claim = _Sets(queries[places], chosen[places], truth.only(places))
    grades[places] = grade(rounding, claim.queries, claim.truth, found[places] == k, claim)
    return NeighbourFindings(k=k, found=found, **by_grade(queries, grades))


@dataclass(frozen=True, eq=False)
class _Sets:
    """A set can be computed if none of its rows is surely farther than a row that it leaves out."""

    queries: Indices
    chosen: Indices
    truth: Neighbours

    def explained(self, typical: Typical, places: Indices) -> Mask:
        queries, nearest = self.queries[places, None], self.truth.indices[places]
        lows, _ = typical.order_ends(queries, self.chosen[places])
        _, highs = typical.order_ends(queries, nearest)
        highs[_in_each(nearest, self.chosen[places], typical.dataset.row_count)] = np.inf
        explained: Mask = lows.max(axis=1) <= highs.min(axis=1)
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


def _error_follows_distance(rounding: Rounding, query: int) -> bool:
    """It does not for dot products, nor where the expanded form is exact for some rows."""
    point = rounding.dataset.point(query)
    scene = Scene(rounding.metric, [point], [[0.0] * len(point)], declaration=rounding.declaration, table=())
    return rounding.dataset.kind.error_follows_distance and not (
        is_expanded(scene) and signature(scene, 0, 0) is EXACT
    )


def with_worst(
    findings: NeighbourFindings, dataset: Dataset, answers: Indices, truth: Neighbours, count: int
) -> NeighbourFindings:
    """The wrong queries with the fewest right rows, worked out."""
    worst = findings.wrong[np.argsort(findings.found[findings.wrong], kind="stable")[:count]]
    return replace(
        findings,
        worst=[_working(dataset, q, answers[q], truth, int(findings.found[q])) for q in worst.tolist()],
    )


def _working(dataset: Dataset, query: int, answer: Indices, truth: Neighbours, found: int) -> WrongNeighbours:
    nearest, ties = truth.indices[query], truth.ties(query)
    rows, counts = np.unique(answer[answer != PADDING], return_counts=True)
    is_own = (rows == query) & (dataset.queries is None)
    missed = ~np.isin(nearest, ties) & ~np.isin(nearest, rows)
    too_far = rows[~is_own & ~np.isin(rows, nearest) & ~np.isin(rows, ties)]
    distances = dataset.exact_distances(query, too_far)
    return WrongNeighbours(
        query,
        found,
        boundary=dataset.exact_distances(query, nearest[-1:])[0],
        missed=list(
            zip(nearest[missed].tolist(), dataset.exact_distances(query, nearest[missed]), strict=True)
        ),
        missed_at_boundary=len(nearest) - found - int(missed.sum()),
        boundary_rows=np.setdiff1d(ties, rows)[: len(nearest)].tolist(),
        too_far=sorted(zip(too_far.tolist(), distances, strict=True), key=lambda pair: -pair[1]),
        repeated=rows[counts > 1].tolist(),
        padding=max(0, len(nearest) - int(counts.sum())),
        own_row=bool(is_own.any()),
    )
