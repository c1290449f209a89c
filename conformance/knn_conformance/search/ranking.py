"""The exact order of candidate pairs: by float64 where intervals are apart, else by exact keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from knn_conformance.search.arrays import (
    Doubles,
    Indices,
    Mask,
    offsets_of,
    order_within_owners,
    run_starts,
)
from knn_conformance.search.problem import Problem
from knn_reference.selection import by_rank


@dataclass(frozen=True, eq=False)
class Ranked:
    """Pairs in order of query, then exact distance, then row."""

    owners: Indices
    """Each pair's position in the list of queries."""
    rows: Indices
    values: Doubles
    levels: Indices
    """Ascending, and equal just where pairs of one query tie exactly."""

    def only(self, which: Indices | Mask) -> "Ranked":
        return Ranked(self.owners[which], self.rows[which], self.values[which], self.levels[which])


def rank(problem: Problem, queries: Indices, owners: Indices, rows: Indices, wanted: int) -> Ranked:
    """Order the pairs, dropping those that are surely farther than `wanted` others of their query."""
    values = problem.distances(queries[owners], rows)
    order = order_within_owners(owners, values)
    owners, rows, values = owners[order], rows[order], values[order]

    # A cluster is a run of overlapping intervals. Order between clusters is certain.
    low, high = problem.enclose(values)
    starts = run_starts(owners)
    starts[1:] |= low[1:] > high[:-1]
    clusters = np.cumsum(starts) - 1
    needed = np.flatnonzero(starts)[clusters] - offsets_of(np.bincount(owners))[owners] < wanted
    owners, rows, values, clusters = owners[needed], rows[needed], values[needed], clusters[needed]

    starts = run_starts(clusters)
    unsure = np.flatnonzero(np.bincount(clusters)[clusters] > 1)
    if unsure.size:
        keys = _keys(problem, queries[owners[unsure]], rows[unsure], np.cumsum(starts[unsure]) - 1)
        order = np.lexsort((rows[unsure], keys, clusters[unsure]))
        rows[unsure], values[unsure] = rows[unsure[order]], values[unsure[order]]
        starts[unsure] |= run_starts(keys[order])
    return Ranked(owners, rows, values, np.cumsum(starts))


def _keys(problem: Problem, queries: Indices, rows: Indices, clusters: Indices) -> Doubles:
    """Numbers that order each cluster exactly, by the cheapest proof that works."""
    bounds = offsets_of(np.bincount(clusters))
    followers = np.flatnonzero(~run_starts(clusters))
    copies = problem.identical(rows[followers], rows[followers - 1])
    varied = np.zeros(len(bounds) - 1, bool)
    varied[clusters[followers[~copies]]] = True

    keys = np.zeros(len(rows))
    pairs = np.flatnonzero(varied[clusters])
    keys[pairs] = problem.exact_keys(queries[pairs], rows[pairs])
    unsettled = np.unique(clusters[np.isnan(keys)])
    pairs = np.flatnonzero(np.isin(clusters, unsettled))
    long_keys = np.empty(len(rows), object)
    long_keys[pairs] = problem.long_keys(queries[pairs], rows[pairs])
    for cluster in unsettled:
        span = slice(bounds[cluster], bounds[cluster + 1])
        exact = long_keys[span].tolist()
        if None in exact:
            exact = problem.reference(int(queries[span.start]), rows[span]).keys
        keys[span] = _ranks(exact)
    return keys


def _ranks(keys: Sequence[Any]) -> list[int]:
    ranks = [0] * len(keys)
    for nearer, row in pairwise(by_rank(keys, len(keys))):
        ranks[row] = ranks[nearer] + (keys[row] != keys[nearer])
    return ranks
