"""The last filter, for queries that have a crowd of rows at or near their k-th distance.

It holds a bit for each pair, and hands on only the first few of the rows that it can prove to tie.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Array, Indices, spans, split, weighted_spans
from knn_conformance.search.decide import Candidates, Followers
from knn_conformance.search.points import Points
from knn_conformance.search.scan import Scorer
from knn_conformance.search.tuning import Tuning
from knn_conformance.search.workers import Workers

_BITS = 8


@dataclass(frozen=True, eq=False)
class Crowds:
    scorer: Scorer
    tie_classes: Callable[[Array, Array], Array]
    train: Points
    queries: Points
    wanted: int
    tuning: Tuning

    def batches(self, queries: Indices) -> list[Indices]:
        room = self.tuning.pairs // max(len(self.train) // 64, self.wanted)
        return split(queries, min(self.tuning.block, room))

    def narrow(
        self, queries: Indices, workers: Workers, advance: Callable[[float], None]
    ) -> Iterator[Candidates]:
        points = self.queries.read(queries)
        prepared, sizes = self.scorer.prepare_queries(points)
        prepared[~np.isfinite(sizes)] = 0
        cutoffs, boundary = self._boundary(prepared, sizes, workers)
        points = points.astype(np.float64)
        classes = self._classes(points, self.train.read(boundary)).diagonal()[:, None]
        tied, others = np.zeros((2, len(queries), -(-len(self.train) // _BITS)), np.uint8)

        def mark(tile: slice) -> Array:
            # A query whose scores mean nothing may get NaN, which rules no row out.
            possible = ~(self._scores(tile, prepared)[0] > cutoffs[:, None])
            proved = self._classes(points, self.train.read(tile)) == classes
            columns = slice(tile.start // _BITS, -(-tile.stop // _BITS))
            tied[:, columns] = np.packbits(possible & proved, axis=1)
            others[:, columns] = np.packbits(possible & ~proved, axis=1)
            return np.asarray(np.count_nonzero(possible & ~proved, axis=1))

        counts = np.zeros(len(queries), np.int64)
        for done, found in enumerate(workers.map(mark, tiles := self._tiles())):
            counts += found
            advance((done + 1) / len(tiles))
        for span in weighted_spans(counts + self.wanted, self.tuning.pairs):
            yield self._candidates(queries[span], tied[span], others[span])

    def _tiles(self) -> list[slice]:
        """Each starts on a whole byte."""
        n, height = len(self.train), max(self.tuning.tile, self.wanted) // _BITS + 1
        return [
            slice(span.start * _BITS, min(span.stop * _BITS, n)) for span in spans(-(-n // _BITS), height)
        ]

    def _classes(self, points: Array, rows: Array) -> Array:
        return self.tie_classes(points, rows.astype(np.float64))

    def _scores(self, tile: slice, prepared: Array) -> tuple[Array, Array]:
        """A line for each query, and the rows' sizes."""
        rows, row_sizes = self.scorer.prepare_rows(self.train.read(tile))
        scores = np.empty((len(rows), len(prepared)), self.scorer.dtype)
        self.scorer.score(rows, prepared, scores)
        return np.ascontiguousarray(scores.T), row_sizes

    def _boundary(self, prepared: Array, sizes: Array, workers: Workers) -> tuple[Array, Indices]:
        """Each query's cutoff, and the row whose ceiling that is."""

        def least(ceilings: Array, rows: Indices) -> tuple[Array, Indices]:
            last = min(self.wanted, ceilings.shape[1]) - 1
            places = np.argpartition(ceilings, last, axis=1)[:, : last + 1]
            rows = np.broadcast_to(rows, ceilings.shape)
            return np.take_along_axis(ceilings, places, 1), np.take_along_axis(rows, places, 1)

        def visit(tile: slice) -> tuple[Array, Indices]:
            scores, row_sizes = self._scores(tile, prepared)
            return least(
                self.scorer.ceiling(scores, sizes[:, None], row_sizes), np.arange(tile.start, tile.stop)
            )

        ceilings, rows = np.empty((len(sizes), 0)), np.empty((len(sizes), 0), np.int64)
        for more_ceilings, more_rows in workers.map(visit, self._tiles()):
            ceilings, rows = least(np.hstack([ceilings, more_ceilings]), np.hstack([rows, more_rows]))
        return np.where(np.isfinite(sizes), ceilings[:, -1], np.inf), rows[:, -1]

    def _candidates(self, queries: Indices, tied: Array, others: Array) -> Candidates:
        shown = self.wanted + 1
        lists, leaders = [], np.full((len(queries), 1), -1)
        for place in range(len(queries)):
            # Each of these bytes has at least one of the rows.
            starts = np.flatnonzero(tied[place])[: shown + 1]
            byte, bit = np.divmod(_set_bits(tied[place, starts]), _BITS)
            first = starts[byte] * _BITS + bit
            lists.append(np.append(_set_bits(others[place]), first[:shown]))
            if len(first) > shown:
                leaders[place] = first[0]
        followers = Followers(leaders, lambda place, _: _set_bits(tied[place])[shown:])
        return Candidates(queries, np.array([len(rows) for rows in lists]), np.concatenate(lists), followers)


def _set_bits(packed: Array) -> Indices:
    return np.flatnonzero(np.unpackbits(packed).view(bool))
