"""The result of an exact search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Doubles, Indices, offsets_of, ranges


@dataclass(frozen=True, eq=False)
class Neighbours:
    indices: Indices
    """m×k rows in exact order of distance, ties by row index."""
    distances: Doubles
    """m×k, non-decreasing, and equal where rows tie exactly."""
    tie_offsets: Indices
    """m + 1 positions in `tie_indices`."""
    tie_indices: Indices
    """For each query, every row exactly as far as its k-th, ascending, whether or not in `indices`."""

    def ties(self, query: int) -> Indices:
        return self.tie_indices[self.tie_offsets[query] : self.tie_offsets[query + 1]]


def merged(pieces: Sequence[tuple[Indices, Neighbours]], m: int, k: int) -> Neighbours:
    """One result from pieces that each answer the queries listed beside them."""
    indices = np.empty((m, k), np.int64)
    distances = np.empty((m, k))
    tie_counts = np.empty(m, np.int64)
    for queries, piece in pieces:
        indices[queries] = piece.indices
        distances[queries] = piece.distances
        tie_counts[queries] = np.diff(piece.tie_offsets)
    tie_offsets = offsets_of(tie_counts)
    tie_indices = np.empty(tie_offsets[-1], np.int64)
    for queries, piece in pieces:
        if queries.size and (np.diff(queries) == 1).all():
            tie_indices[tie_offsets[queries[0]] : tie_offsets[queries[-1] + 1]] = piece.tie_indices
        else:
            tie_indices[ranges(tie_offsets[queries], tie_counts[queries])] = piece.tie_indices
    return Neighbours(indices, distances, tie_offsets, tie_indices)
