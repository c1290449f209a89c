"""From candidate rows to the exact answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Indices, offsets_of, owners_of, run_starts, weighted_spans
from knn_conformance.search.balls import BallStore
from knn_conformance.search.copies import NO_COPIES, find_copies
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.problem import Problem
from knn_conformance.search.ranking import Ranked, rank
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


class Decider:
    """Takes candidates for each query, from any thread, and then gives the result.

    The `copies` among the rows and the `repeats` among the queries are left out, and are put back here.
    """

    def __init__(self, problem: Problem, k: int, tie_sets: bool) -> None:
        self._problem, self._store = problem, BallStore() if tie_sets else None
        m, n, multiples = len(problem.queries), problem.row_count, problem.metric.name == "cosine"
        self.copies = self.repeats = NO_COPIES
        if not problem.precomputed:
            self.copies = self.repeats = find_copies(problem.train, m, multiples)
            if multiples or not problem.within:
                self.repeats = find_copies(problem.queries, m)
        # A self-search looks for one more, and drops the query's own row last.
        self._width = k + problem.within
        self.wanted = min(self._width, n - len(self.copies))
        """How many of the nearest originals the candidates must include."""
        self._indices, self._distances = np.empty((m, self._width), np.int64), np.empty((m, self._width))
        self._ranks = np.empty((m, self._width), np.min_scalar_type(self._width))
        self._ball_of = np.full(m, -1)

    def decide(self, candidates: Candidates, workers: Workers) -> None:
        most = self._problem.tuning.decision
        share = min(max(len(candidates.rows) // (2 * workers.count), most // 16), most)
        list(workers.map(self._decide, list(candidates.parts(share))))

    def result(self) -> Neighbours:
        for column in (self._indices, self._distances, self._ranks, self._ball_of):
            column[self.repeats.rows] = column[self.repeats.originals]
        ball_of, balls = self._ball_of, None
        if self._store is not None:
            ball_of, balls = self._store.finished(ball_of, self.copies)
        found = Neighbours(self._indices, self._distances, self._ranks, ball_of, balls)
        return found.without(np.arange(len(ball_of))) if self._problem.within else found

    def _decide(self, part: Candidates) -> None:
        width, queries = self._width, part.queries
        originals = rank(self._problem, queries, owners_of(part.counts), part.rows, width)
        ranked = self._with_copies(originals) if len(self.copies) else originals
        starts = np.flatnonzero(run_starts(ranked.owners))
        chosen = starts[:, None] + np.arange(width)
        levels = ranked.levels[chosen]
        # Tied rows report the first one's value. A value raised to its predecessor's stays within tolerance.
        firsts = np.searchsorted(ranked.levels, levels)
        self._indices[queries], self._ranks[queries] = ranked.rows[chosen], firsts - starts[:, None]
        self._distances[queries] = np.maximum.accumulate(ranked.values[firsts], axis=1)

        choosing = np.searchsorted(ranked.levels, levels[:, -1], "right") > starts + width
        if self._store is None:
            self._ball_of[queries[choosing]] = 0
        elif choosing.any():
            inside = originals.levels <= np.where(choosing, levels[:, -1], -1)[originals.owners]
            owners, n = originals.owners[inside], self._problem.row_count
            rows = np.sort(owners * n + originals.rows[inside]) - owners * n
            lengths = np.bincount(owners, minlength=len(queries))[choosing]
            self._ball_of[queries[choosing]] = self._store.add(lengths, rows)

    def _with_copies(self, ranked: Ranked) -> Ranked:
        """Enough of the copies to fill every place, and to show whether a tied row is left over."""
        before = offsets_of(self.copies.sizes(ranked.rows))
        level_starts = np.searchsorted(ranked.levels, ranked.levels)
        nearer = before[level_starts] - before[np.searchsorted(ranked.owners, ranked.owners)]
        # Originals ascend within a level, so those before one have taken at least a place each.
        room = self._width + 1 - nearer - (np.arange(len(nearer)) - level_starts)
        needed = (nearer < self._width) & (room > 0)
        ranked = ranked.only(needed)
        places, rows = self.copies.restored(ranked.rows, room[needed])
        order = np.argsort(ranked.levels[places] * self._problem.row_count + rows, kind="stable")
        places = places[order]
        return Ranked(ranked.owners[places], rows[order], ranked.values[places], ranked.levels[places])
