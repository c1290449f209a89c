"""The exact order of candidate pairs: by float64 where intervals are apart, else by exact keys."""

from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import (
    Doubles,
    Indices,
    Mask,
    offsets_of,
    order_within_owners,
    run_starts,
)
from knn_conformance.search.geometry import Geometry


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


def rank(geometry: Geometry, queries: Indices, owners: Indices, rows: Indices, wanted: int) -> Ranked:
    """Order the pairs, dropping those that are surely farther than `wanted` others of their query."""
    values = geometry.distances(queries[owners], rows)
    order = order_within_owners(owners, values)
    owners, rows, values = owners[order], rows[order], values[order]

    # A cluster is a run of overlapping intervals. Order between clusters is certain.
    low, high = geometry.enclose(values)
    starts = run_starts(owners)
    starts[1:] |= low[1:] > high[:-1]
    clusters = np.cumsum(starts) - 1
    needed = np.flatnonzero(starts)[clusters] - offsets_of(np.bincount(owners))[owners] < wanted
    owners, rows, values, clusters = owners[needed], rows[needed], values[needed], clusters[needed]

    starts = run_starts(clusters)
    unsure = np.flatnonzero(np.bincount(clusters)[clusters] > 1)
    if unsure.size:
        keys = geometry.keys(queries[owners[unsure]], rows[unsure], np.cumsum(starts[unsure]) - 1)
        order = np.lexsort((rows[unsure], keys, clusters[unsure]))
        rows[unsure], values[unsure] = rows[unsure[order]], values[unsure[order]]
        starts[unsure] |= run_starts(keys[order])
    return Ranked(owners, rows, values, np.cumsum(starts))
