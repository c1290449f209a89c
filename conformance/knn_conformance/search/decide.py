"""From candidate rows to the exact answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import (
    Indices,
    Mask,
    among,
    offsets_of,
    owners_of,
    run_starts,
    weighted_spans,
)
from knn_conformance.search.balls import BallStore
from knn_conformance.search.geometry import Geometry
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.ranking import Ranked, rank
from knn_conformance.search.workers import Workers


@dataclass(frozen=True, eq=False)
class Followers:
    """Rows that are known to tie with a candidate, their leader, and so need not be measured.

    More than `Decider.wanted` candidates precede each of them, by distance and then by row.
    """

    leaders: Indices
    """A line for each query, with -1 in the places that it does not use."""
    rows: Callable[[int, int], Indices]
    """The followers of the leader at this line and place."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """For each listed query, different rows that, with their followers, hold its ball."""

    queries: Indices
    counts: Indices
    rows: Indices
    followers: Followers | None = None

    @staticmethod
    def joined(parts: list["Candidates"]) -> "Candidates":
        """Of parts that have no followers."""
        queries, counts, rows = zip(*((part.queries, part.counts, part.rows) for part in parts), strict=True)
        return Candidates(np.concatenate(queries), np.concatenate(counts), np.concatenate(rows))

    def renumbered(self, numbers: Indices) -> "Candidates":
        """With numbers[row] for each row."""
        given = self.followers
        followers = given and Followers(
            np.where(given.leaders < 0, -1, numbers[given.leaders]), lambda *at: numbers[given.rows(*at)]
        )
        return Candidates(self.queries, self.counts, numbers[self.rows], followers)


class Decider:
    """Takes candidates for each query, from any thread, and then gives the result.

    The `copies` among the rows and the `repeats` among the queries are left out, and are put back here.
    """

    def __init__(self, geometry: Geometry, k: int, tie_sets: bool) -> None:
        self._geometry, self._store = geometry, BallStore() if tie_sets else None
        m, n = len(geometry.queries), geometry.row_count
        self.copies, self.repeats = geometry.copies()
        # A self-search looks for one more, and drops the query's own row last.
        self._width = k + geometry.within
        self.wanted = min(self._width, n - len(self.copies))
        """How many of the nearest originals the candidates must include."""
        self._indices, self._distances = np.full((m, self._width), -1), np.full((m, self._width), np.inf)
        self._ranks = np.zeros((m, self._width), np.min_scalar_type(self._width))
        self._ball_of = np.full(m, -1)

    def decide(self, candidates: Candidates, workers: Workers) -> None:
        most = self._geometry.tuning.decision
        share = min(max(len(candidates.rows) // (2 * workers.count), most // 16), most)
        offsets = offsets_of(candidates.counts)

        def decide_part(span: slice) -> None:
            self._decide(candidates, span, candidates.rows[offsets[span.start] : offsets[span.stop]])

        list(workers.map(decide_part, list(weighted_spans(candidates.counts, share))))

    def result(self) -> Neighbours:
        for column in (self._indices, self._distances, self._ranks, self._ball_of):
            column[self.repeats.rows] = column[self.repeats.originals]
        ball_of, balls = self._ball_of, None
        if self._store is not None:
            ball_of, balls = self._store.finished(ball_of, self.copies)
        found = Neighbours(self._indices, self._distances, self._ranks, ball_of, balls)
        return found.without(np.arange(len(ball_of))) if self._geometry.within else found

    def _decide(self, candidates: Candidates, span: slice, rows: Indices) -> None:
        width, queries = self._width, candidates.queries[span]
        if not len(rows):
            return
        originals = rank(self._geometry, queries, owners_of(candidates.counts[span]), rows, width)
        ranked = self._with_copies(originals) if len(self.copies) else originals
        counts = np.bincount(ranked.owners, minlength=len(queries))
        starts, listed = offsets_of(counts)[:-1], np.arange(width) < counts[:, None]
        chosen = np.where(listed, starts[:, None] + np.arange(width), 0)
        last = ranked.levels[chosen[:, -1]]
        # Tied rows report the first one's value. A value raised to its predecessor's stays within tolerance.
        firsts = np.flatnonzero(begins := run_starts(ranked.levels))[np.cumsum(begins)[chosen] - 1]
        self._indices[queries] = np.where(listed, ranked.rows[chosen], -1)
        self._ranks[queries] = np.where(listed, firsts - starts[:, None], counts[:, None])
        self._distances[queries] = np.maximum.accumulate(
            np.where(listed, ranked.values[firsts], np.inf), axis=1
        )

        choosing = (np.searchsorted(ranked.levels, last, "right") > starts + width) & (counts > width)
        if self._store is None:
            self._ball_of[queries[choosing]] = 0
        elif choosing.any():
            inside = originals.levels <= np.where(choosing, last, -1)[originals.owners]
            balls = self._balls(originals.only(inside), choosing, candidates.followers, span)
            self._ball_of[queries[choosing]] = self._store.add(balls)

    def _balls(
        self, inside: Ranked, choosing: Mask, followers: Followers | None, span: slice
    ) -> Iterator[Indices]:
        """For each query that is choosing, the originals in its ball, ascending."""
        n = self._geometry.row_count
        keys = np.sort(inside.owners * n + inside.rows)
        rows, offsets = keys % n, offsets_of(np.bincount(inside.owners, minlength=len(choosing))).tolist()
        leaders = np.empty((len(choosing), 0), np.int64) if followers is None else followers.leaders[span]
        leading = (leaders >= 0) & among(np.arange(len(choosing))[:, None] * n + leaders, keys)
        led = np.count_nonzero(leading, axis=1).tolist()
        for owner in np.flatnonzero(choosing).tolist():
            ball = rows[offsets[owner] : offsets[owner + 1]]
            if followers and led[owner]:
                more = (
                    followers.rows(span.start + owner, place)
                    for place in np.flatnonzero(leading[owner]).tolist()
                )
                ball = np.sort(np.concatenate([ball, *more]), kind="stable")
            yield ball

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
        order = np.argsort(ranked.levels[places] * self._geometry.row_count + rows, kind="stable")
        places = places[order]
        return Ranked(ranked.owners[places], rows[order], ranked.values[places], ranked.levels[places])
