"""The result of an exact search."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask, among, offsets_of, run_starts
from knn_conformance.search.balls import Balls


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A query's tie set is every row exactly as far as its k-th neighbour, whether or not in `indices`.

    Only `ties`, and `tie_indices` for all queries at once, write a tie set out. A query with fewer than
    k rows in its group has an empty tie set, and its line ends in rows of -1 at an infinite distance.
    """

    indices: Indices
    """m×k rows in exact order of distance, ties by row index."""
    distances: Doubles
    """m×k, non-decreasing, and equal where rows tie exactly."""
    ranks: Array
    """m×k: how many rows are strictly nearer than each neighbour."""
    ball_of: Indices
    """Each query's number in `balls`, or -1 where `indices` holds its whole tie set."""
    balls: Balls | None
    """None if the search was told to keep no tie sets."""
    own: Indices | None = None
    """In a self-search, each query's own row. That is in no tie set, though its ball may hold it."""

    @cached_property
    def counts(self) -> Indices:
        """How many neighbours each query has."""
        return np.asarray(np.count_nonzero(self.indices >= 0, axis=1), np.int64)

    @property
    def nearer(self) -> Indices:
        """How many of each query's neighbours are strictly nearer than its k-th."""
        return self.ranks[:, -1].astype(np.int64)

    @property
    def has_choice(self) -> Mask:
        """Where more rows tie than there are places left for."""
        return self.ball_of >= 0

    @cached_property
    def tie_counts(self) -> Indices:
        """The size of each tie set."""
        sizes, choosing = self.counts.copy(), self.has_choice
        if choosing.any():
            balls = self.ball_of[choosing]
            sizes[choosing] = self.stored_balls.sizes[balls]
            if self.own is not None:
                sizes[choosing] -= self.stored_balls.hold(balls, self.own[choosing])
        return np.asarray(sizes - self.nearer)

    def is_tied(self, queries: Indices, rows: Indices) -> Mask:
        """Whether each row is in its query's tie set. The arrays broadcast, and a row may be -1."""
        queries, rows = np.broadcast_arrays(queries, rows)
        stride = int(self.indices.max(initial=0)) + 1
        keys = np.arange(len(self.indices))[:, None] * stride + self.indices
        asked = np.where((rows >= 0) & (rows < stride), queries * stride + rows, -1)
        last = self._tied_places
        tied, choosing = among(asked, keys[last]), self.has_choice[queries]
        if choosing.any():
            queries, rows = queries[choosing], rows[choosing]
            inside = self.stored_balls.hold(self.ball_of[queries], rows)
            if self.own is not None:
                inside &= rows != self.own[queries]
            tied[choosing] = inside & ~among(asked[choosing], np.sort(keys[self.ranks < self.ranks[:, -1:]]))
        return tied

    @property
    def _tied_places(self) -> Mask:
        return np.asarray((self.ranks == self.ranks[:, -1:]) & (self.indices >= 0))

    def ties(self, query: int) -> Indices:
        """One tie set, ascending."""
        nearer, tied = np.split(self.indices[query], [self.ranks[query, -1]])
        if self.ball_of[query] < 0:
            return np.asarray(tied[tied >= 0])
        rows = self.stored_balls.members(self.ball_of[query])
        return rows[~np.isin(rows, nearer if self.own is None else np.append(nearer, self.own[query]))]

    @cached_property
    def tie_offsets(self) -> Indices:
        """m + 1 positions in `tie_indices`."""
        return offsets_of(self.tie_counts)

    @cached_property
    def tie_indices(self) -> Indices:
        """Every tie set, end to end. With repeated rows this can be as large as queries × rows."""
        rows, offsets = np.empty(self.tie_offsets[-1], np.int64), self.tie_offsets
        whole = self._tied_places & ~self.has_choice[:, None]
        rows[np.repeat(~self.has_choice, self.tie_counts)] = self.indices[whole]
        for query in np.flatnonzero(self.has_choice).tolist():
            rows[offsets[query] : offsets[query + 1]] = self.ties(query)
        return rows

    @property
    def stored_balls(self) -> Balls:
        if self.balls is None:
            raise KnncheckError("this search kept no tie sets", "search again with tie_sets=True")
        return self.balls

    def only(self, queries: Indices | slice) -> "Neighbours":
        """The result for these queries, in this order."""
        own = None if self.own is None else self.own[queries]
        columns = self.indices[queries], self.distances[queries], self.ranks[queries]
        return Neighbours(*columns, self.ball_of[queries], self.balls, own)

    def narrowed(self, k: int) -> "Neighbours":
        """The result for a k that is no larger, with nothing measured again."""
        if k == self.indices.shape[1]:
            return self
        choosing = (self.ranks[:, k] == self.ranks[:, k - 1]) & (self.indices[:, k] >= 0)
        ball_of, balls = self._balls_at(self.ranks[:, k - 1], choosing)
        indices, distances, ranks = (
            self.indices[:, :k].copy(),
            self.distances[:, :k].copy(),
            self.ranks[:, :k],
        )
        return Neighbours(indices, distances, ranks, ball_of, balls, self.own)

    def without(self, own: Indices) -> "Neighbours":
        """The result for one neighbour fewer, where query i may not take row own[i]."""
        k = self.indices.shape[1] - 1
        indices, distances, ranks = (
            self.indices[:, 1:].copy(),
            self.distances[:, 1:].copy(),
            self.ranks[:, 1:].copy(),
        )
        own_ranks, absent = self.ranks[:, 0].copy(), np.zeros(len(own), bool)
        # That has dropped the first neighbour, which for most queries is their own row.
        others = np.flatnonzero(self.indices[:, 0] != own)
        kept = self.indices[others] != own[others, None]
        absent[others] = kept.all(axis=1)
        kept[absent[others], k] = False
        own_ranks[others] = self.ranks[others][~kept]
        for narrow, wide in ((indices, self.indices), (distances, self.distances), (ranks, self.ranks)):
            narrow[others] = wide[others][kept].reshape(-1, k)
        at_end = (ranks[:, -1] == self.ranks[:, -1]) & (indices[:, -1] >= 0)
        ball_of, balls = self._balls_at(ranks[:, -1], at_end & (absent | self.has_choice))
        ranks -= ranks > own_ranks[:, None]
        return Neighbours(indices, distances, ranks, ball_of, balls, own)

    def _balls_at(self, ranks: Array, choosing: Mask) -> tuple[Indices, Balls | None]:
        """For the queries that are `choosing`, the balls that end at these ranks."""
        if self.balls is None:
            return np.where(choosing, 0, -1), None
        ball_of = np.where(choosing, self.ball_of, -1)
        fresh = np.flatnonzero(choosing & ((ranks < self.ranks[:, -1]) | ~self.has_choice))
        if not fresh.size:
            return ball_of, self.balls
        # Such a ball lies within `indices`.
        inside = self.ranks[fresh] <= ranks[fresh, None]
        table = np.sort(np.where(inside, self.balls.copies.original_of(self.indices[fresh]), -1), axis=1)
        listed = run_starts(table.ravel()).reshape(table.shape)
        listed[:, 0] = True
        listed &= table >= 0
        ball_of[fresh] = len(self.balls) + np.arange(len(fresh))
        return ball_of, self.balls.extended(listed.sum(axis=1), table[listed])
