"""A query's ball is every row no farther than its k-th neighbour. Queries with the same ball share it.

Balls are stored, and not tie sets, because they are more often the same: queries that overlap few rows under
cosine, or equal no row under Hamming, all have the whole data as their ball.
"""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from knn_conformance.search.arrays import Indices, Mask, among, offsets_of, owners_of, ranges
from knn_conformance.search.copies import Copies


@dataclass(frozen=True, eq=False)
class Balls:
    """Ball b is rows[offsets[b]:offsets[b + 1]], which ascend, and all their copies."""

    offsets: Indices
    rows: Indices
    copies: Copies

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Indices:
        """How many originals each ball lists."""
        return np.diff(self.offsets)

    @cached_property
    def sizes(self) -> Indices:
        """How many rows each ball holds."""
        return np.diff(offsets_of(self.copies.sizes(self.rows))[self.offsets])

    def listed(self, balls: Indices) -> tuple[Indices, Indices]:
        """Each original of these balls: its ball's position in `balls`, and its row."""
        lengths = self.lengths[balls]
        return owners_of(lengths), self.rows[ranges(self.offsets[balls], lengths)]

    def members(self, ball: int) -> Indices:
        return np.sort(self.copies.restored(self.rows[self.offsets[ball] : self.offsets[ball + 1]])[1])

    def hold(self, balls: Indices, rows: Indices) -> Mask:
        originals = self.copies.original_of(rows)
        possible = (originals >= 0) & (originals < self._stride)
        return possible & among(balls * self._stride + originals, self._keys)

    def compacted(self, numbers: Indices) -> tuple[Indices, "Balls"]:
        """With only the balls of these numbers, each once, and only their copies."""
        store = BallStore()
        numbers, balls = store.finished(
            np.array([*store.add(self.rows[a:b] for a, b in pairwise(self.offsets.tolist())), -1])[numbers],
            self.copies,
        )
        return numbers, Balls(balls.offsets, balls.rows, self.copies.of(balls.rows))

    def extended(self, lengths: Indices, rows: Indices) -> "Balls":
        offsets = offsets_of(np.concatenate([self.lengths, lengths]))
        return Balls(offsets, np.concatenate([self.rows, rows]), self.copies)

    @cached_property
    def _stride(self) -> int:
        return int(self.rows.max(initial=0)) + 1

    @cached_property
    def _keys(self) -> Indices:
        return owners_of(self.lengths) * self._stride + self.rows


class BallStore:
    """Collects balls from any thread, and keeps each once."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._lock = threading.Lock()

    def add(self, balls: Iterable[Indices]) -> list[int]:
        """The number of each ball, which is given as its originals."""
        return [self._number(ball.tobytes()) for ball in balls]

    def _number(self, ball: bytes) -> int:
        with self._lock:
            return self._numbers.setdefault(ball, len(self._numbers))

    def finished(self, numbers: Indices, copies: Copies) -> tuple[Indices, Balls]:
        """Renumbered in order of first use, so that the order of the work leaves no trace. -1 stays."""
        used, first = np.unique(numbers[numbers >= 0], return_index=True)
        used = used[np.argsort(first)]
        renumbered = np.full(len(self._numbers) + 1, -1)
        renumbered[used] = np.arange(len(used))
        stored = list(self._numbers)
        parts = [stored[number] for number in used.tolist()]
        lengths = np.fromiter(map(len, parts), np.int64, len(parts)) // np.dtype(np.int64).itemsize
        rows = np.frombuffer(b"".join(parts), np.int64)
        return renumbered[numbers], Balls(offsets_of(lengths), rows, copies)
