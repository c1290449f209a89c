"""Heavily repeated training rows are searched once each, and their copies put back afterwards."""

from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Array, Indices, offsets_of, ranges, run_starts, spans
from knn_conformance.search.problem import Problem
from knn_conformance.search.ranking import Ranked


@dataclass(frozen=True, eq=False)
class Copies:
    originals: Indices
    """One row for each set of identical rows, ascending."""
    members: Indices
    """All rows, set by set."""
    starts: Indices
    counts: Indices
    """By row number: where an original's set begins in `members`, and its size."""

    def restore(self, ranked: Ranked, most: int) -> Ranked:
        """With each original's first `most` copies in its place."""
        counts = np.minimum(self.counts[ranked.rows], most)
        rows = self.members[ranges(self.starts[ranked.rows], counts)]
        levels = np.repeat(ranked.levels, counts)
        order = np.argsort(levels * len(self.members) + rows, kind="stable")
        values = np.repeat(ranked.values, counts)
        return Ranked(np.repeat(ranked.owners, counts), rows[order], values[order], levels)

    def needed(self, ranked: Ranked, wanted: int) -> Ranked:
        """Without the pairs that have `wanted` strictly nearer rows once copies are counted."""
        before = offsets_of(self.counts[ranked.rows])
        level_starts = np.searchsorted(ranked.levels, ranked.levels)
        owner_starts = np.searchsorted(ranked.owners, ranked.owners)
        return ranked.only(before[level_starts] - before[owner_starts] < wanted)

    def all_of(self, originals: Indices) -> Indices:
        """Every copy of these rows, ascending."""
        starts, counts = self.starts[originals], self.counts[originals]
        if len(originals) == 1:
            return self.members[starts[0] : starts[0] + counts[0]]
        return np.sort(self.members[ranges(starts, counts)])


def find_copies(problem: Problem) -> Copies | None:
    """None unless a sample shows enough repetition to repay a pass over the data."""
    if problem.precomputed:
        return None
    train = problem.train
    n = len(train)
    sample = _fingerprints(train.sample(problem.tuning.sample))
    repeats = np.unique(sample, return_counts=True)[1]
    # How many copies the average row has, estimated from the equal pairs in the sample.
    if (repeats * (repeats - 1)).sum() * n <= 8 * len(sample) ** 2 and repeats.max() < 16:
        return None

    steps = spans(n, problem.tuning.coordinates // train.dimensions)
    prints = np.concatenate([_fingerprints(train.read(span)) for span in steps])
    members = np.argsort(prints, kind="stable")
    begins = run_starts(prints[members])
    followers = np.flatnonzero(~begins)
    begins[followers] = ~problem.identical(members[followers], members[followers - 1])
    positions = np.flatnonzero(begins)
    starts, counts = np.zeros(n, np.int64), np.zeros(n, np.int64)
    starts[members[positions]] = positions
    counts[members[positions]] = np.diff(positions, append=n)
    return Copies(np.flatnonzero(counts), members, starts, counts)


def _fingerprints(rows: Array) -> Array:
    """Equal rows get equal numbers. A collision costs a comparison and nothing else."""
    words = np.ascontiguousarray(rows + 0.0).view(np.uint32)
    multipliers = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    return np.asarray(np.einsum("ij,j->i", words, multipliers))
