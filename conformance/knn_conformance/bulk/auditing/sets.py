"""Judges each query's answer as a set of rows."""

from dataclasses import replace
from decimal import localcontext

import numpy as np

from knn_conformance.bulk.auditing.findings import NeighbourFindings, WrongNeighbours
from knn_conformance.bulk.auditing.inputs import PADDING
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import distance_bounds
from knn_conformance.expect import binding
from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.contests import grouped
from knn_conformance.expect.distances import gauges_of
from knn_conformance.expect.intervals import CONTEXT
from knn_conformance.expect.scene import Scene
from knn_conformance.search.arrays import Indices, Mask, owners_of
from knn_conformance.search.neighbours import Neighbours

_MOST_RIVALS = 256


def count_found(answers: Indices, truth: Neighbours, row_count: int) -> Indices:
    """Rows at the k-th distance fill only the places that the strictly nearer ones leave."""
    count, k = truth.indices.shape
    starts = np.arange(count)[:, None] * (row_count + 1)
    ordered = np.sort(answers, axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = PADDING
    given, nearest = starts + ordered, starts + truth.indices
    tied = owners_of(np.diff(truth.tie_offsets)) * (row_count + 1) + truth.tie_indices
    at_boundary = _among(given, tied)
    nearer = _among(given, np.sort(nearest, axis=1).ravel()) & ~at_boundary
    found: Indices = nearer.sum(axis=1) + np.minimum(
        at_boundary.sum(axis=1), _among(nearest, tied).sum(axis=1)
    )
    return np.minimum(found, k)


def _among(values: Indices, ascending: Indices) -> Mask:
    found: Mask = ascending[np.minimum(np.searchsorted(ascending, values), len(ascending) - 1)] == values
    return found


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
    doubtful = np.flatnonzero(sound & (found < k))
    explained = np.zeros(len(queries), bool)
    if doubtful.size:
        explained[doubtful] = _explained(
            rounding, queries[doubtful], chosen[doubtful], truth.indices[doubtful]
        )
    return NeighbourFindings(k, found, queries[~(sound & (found == k)) & ~explained], queries[explained])


def _explained(rounding: Rounding, queries: Indices, chosen: Indices, nearest: Indices) -> Mask:
    """An answer is explained when none of its rows is surely farther than a row that it leaves out."""
    dataset, starts = rounding.dataset, np.arange(len(queries))[:, None] * rounding.dataset.row_count
    first_missed = _among(starts + nearest, (starts + chosen).ravel()).argmin(axis=1)
    missed = nearest[np.arange(len(queries)), first_missed]
    lows, highs = distance_bounds(dataset, queries[:, None], chosen)
    missed_low, missed_high = distance_bounds(dataset, queries, missed)
    possible = rounding.low(lows.max(axis=1)) <= rounding.high(missed_high)

    explained, uneven = np.zeros(len(queries), bool), []
    for place in np.flatnonzero(possible):
        farthest = chosen[place, highs[place] >= lows[place].max()]
        explained[place] = _admits(rounding, queries[place], farthest, missed[place, None])
        if explained[place] and not _error_follows_distance(rounding, queries[place]):
            uneven.append(place)

    # Where a row can have a narrower interval than a nearer one, the two extreme rows prove too little.
    places = np.array(uneven, np.int64)
    ceilings = rounding.high(highs[places].max(axis=1))
    k = chosen.shape[1]
    for position, rows, _ in rounding.rows_below(queries[places], ceilings, k, k + _MOST_RIVALS):
        place = places[position]
        suspects = chosen[place, highs[place] >= missed_low[place]]
        explained[place] = _admits(rounding, queries[place], suspects, np.setdiff1d(rows, chosen[place]))
    return explained


def _scene(rounding: Rounding, query: int, rows: list[list[float]]) -> Scene:
    point = rounding.dataset.point(query)
    table = rounding.metric.measure([point], rows)
    points = [tuple(each) for each in (point, *rounding.corners())]
    return Scene(rounding.declaration, rounding.metric, points, rows, table, ties="any")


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
    scene = Scene(rounding.declaration, rounding.metric, [point], [[0.0] * len(point)], ())
    return rounding.metric.name != "dot" and not (
        binding.is_expanded(scene) and binding.signature(scene, 0, 0) is binding.EXACT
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
