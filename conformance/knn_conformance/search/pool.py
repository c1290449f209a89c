"""The rows that may still be neighbours during a scan, and the cutoffs that they justify."""

import threading
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Array, Indices, Mask, offsets_of, order_by_owner, tabulated


@dataclass(frozen=True, eq=False)
class Hits:
    owners: Indices
    rows: Indices
    scores: Array
    ceilings: Array

    def only(self, which: Mask) -> "Hits":
        kept = np.flatnonzero(which)
        return Hits(self.owners[kept], self.rows[kept], self.scores[kept], self.ceilings[kept])

    @staticmethod
    def joined(parts: list["Hits"]) -> "Hits":
        columns = zip(*((part.owners, part.rows, part.scores, part.ceilings) for part in parts), strict=True)
        return Hits(*map(np.concatenate, columns))


class Pool:
    """Shared by threads. Every cutoff that it has ever held is valid, so reading one needs no lock."""

    def __init__(self, cutoffs: Array, wanted: int, row_count: int, spare: tuple[int, int]) -> None:
        """`spare` is how many more than 2 × wanted rows a query may keep, at the start and by the end."""
        self.cutoffs = cutoffs
        """The largest score of a possible neighbour. NaN, which no score meets, marks a query given up."""
        self._wanted, self._row_count, self._spare = wanted, row_count, spare
        nothing = np.zeros(0, np.int64)
        self._kept = Hits(nothing, nothing, cutoffs[:0], cutoffs[:0])
        self._fresh: list[Hits] = []
        self._fresh_count = self._rows_seen = 0
        self._adding, self._tightening = threading.Lock(), threading.Lock()

    def add(self, hits: Hits, rows_seen: int) -> None:
        with self._adding:
            self._fresh.append(hits)
            self._fresh_count += len(hits.rows)
            self._rows_seen += rows_seen
            if self._fresh_count < max(len(self._kept.rows), self._wanted * len(self.cutoffs)) * 1.5:
                return
            self._fresh_count = 0
        self.tighten()

    def tighten(self) -> Hits:
        """Lower each cutoff to its query's `wanted`-th ceiling, and keep the hits that meet it."""
        with self._tightening:
            with self._adding:
                fresh, self._fresh, seen = self._fresh, [], self._rows_seen / self._row_count
            hits = Hits.joined([self._kept, *fresh])
            cutoffs = np.minimum(self.cutoffs, self._ranked_ceilings(hits))
            possible = hits.scores <= cutoffs[hits.owners]
            first, last = self._spare
            counts = np.bincount(hits.owners[possible], minlength=len(cutoffs))
            crowded = counts > 2 * self._wanted + first + (last - first) * seen * (1 + seen) / 2
            cutoffs[crowded] = np.nan
            possible &= ~crowded[hits.owners]
            self.cutoffs, self._kept = cutoffs, hits.only(possible)
            return self._kept

    def _ranked_ceilings(self, hits: Hits) -> Array:
        counts = np.bincount(hits.owners, minlength=len(self.cutoffs))
        ceilings = hits.ceilings[order_by_owner(hits.owners)]
        last = self._wanted - 1
        # The few long lists are ranked one by one, lest they widen the table for all.
        width = max(self._wanted, min(int(counts.max()), 4 * int(counts.mean()) + 16))
        long = counts > width
        table = tabulated(ceilings[np.repeat(~long, counts)], np.where(long, 0, counts), width)
        table.partition(last, axis=1)
        ranked, offsets = table[:, last], offsets_of(counts)
        for owner in np.flatnonzero(long):
            ranked[owner] = np.partition(ceilings[offsets[owner] : offsets[owner + 1]], last)[last]
        return ranked
