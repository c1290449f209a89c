"""From candidate rows to the exact answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Indices, offsets_of, owners_of, run_starts, weighted_spans
from knn_conformance.search.copies import Copies
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.problem import Problem
from knn_conformance.search.ranking import rank
from knn_conformance.search.workers import Workers


@dataclass(frozen=True, eq=False)
class Candidates:
    """For each listed query, different rows among which are all its neighbours and their ties."""

    queries: Indices
    counts: Indices
    rows: Indices

    def parts(self, budget: int) -> Iterator["Candidates"]:
        offsets = offsets_of(self.counts)
        for span in weighted_spans(self.counts, budget):
            rows = self.rows[offsets[span.start] : offsets[span.stop]]
            yield Candidates(self.queries[span], self.counts[span], rows)


def decide(
    problem: Problem, candidates: Candidates, k: int, workers: Workers, copies: Copies | None = None
) -> Iterator[tuple[Indices, Neighbours]]:
    """Pieces for `merged`. With `copies`, the candidates are originals."""
    most = problem.tuning.decision
    share = min(max(len(candidates.rows) // (2 * workers.count), most // 16), most)
    return workers.map(
        lambda part: (part.queries, _decided(problem, part, k, copies)), list(candidates.parts(share))
    )


def _decided(problem: Problem, part: Candidates, k: int, copies: Copies | None) -> Neighbours:
    wanted = k + problem.within
    ranked = originals = rank(problem, part.queries, owners_of(part.counts), part.rows, wanted)
    if copies is not None:
        ranked = copies.restore(copies.needed(originals, wanted), wanted)
    if problem.within:
        ranked = ranked.only(ranked.rows != part.queries[ranked.owners])

    chosen = np.flatnonzero(run_starts(ranked.owners))[:, None] + np.arange(k)
    levels = ranked.levels[chosen]
    # Tied rows report the first one's value. Raising a value to its predecessor's keeps it within tolerance.
    distances = np.maximum.accumulate(ranked.values[np.searchsorted(ranked.levels, levels)], axis=1)

    pool = ranked if copies is None else originals
    tied = pool.only(pool.levels == levels[:, -1][pool.owners])
    tie_offsets, tie_indices = offsets_of(np.bincount(tied.owners)), tied.rows
    if copies is not None:
        sets = [copies.all_of(rows) for rows in np.split(tie_indices, tie_offsets[1:-1])]
        if problem.within:
            sets = [rows[rows != query] for rows, query in zip(sets, part.queries, strict=True)]
        tie_offsets, tie_indices = offsets_of(np.array([len(rows) for rows in sets])), np.concatenate(sets)
    return Neighbours(ranked.rows[chosen], distances, tie_offsets, tie_indices)
