"""A filter that scores every row against a batch of queries, a cache-sized tile at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from knn_conformance.search.arrays import Array, Indices, order_by_owner, spans, split
from knn_conformance.search.decide import Candidates
from knn_conformance.search.points import Points
from knn_conformance.search.pool import Hits, Pool
from knn_conformance.search.tuning import Tuning
from knn_conformance.search.workers import Workers


class Scorer(Protocol):
    """Cheap stand-ins for distances. A size is whatever `ceiling` needs to know of a point."""

    @property
    def dtype(self) -> type[np.floating]: ...

    def prepare_rows(self, rows: Array) -> tuple[Array, Array]:
        """The rows as `score` takes them, and their sizes."""

    def prepare_queries(self, queries: Array) -> tuple[Array, Array]:
        """The same for queries. An infinite size marks one whose scores mean nothing."""

    def score(self, tile: Array, block: Array, out: Array) -> None:
        """Fill `out`, which has a line per row and a column per query."""

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array) -> Array:
        """The most that a row no farther than the scored one can score. It rises with each argument."""


def bundle_count(wanted: int) -> int:
    """Enough bundles that the nearest rows seldom share one."""
    return 4 * wanted + 24


def bundle_ceilings(
    scorer: Scorer, scores: Array, query_sizes: Array, row_sizes: Array, bundles: int
) -> Array:
    """A line for each of so many disjoint bundles of rows, with a ceiling for its best row."""
    used = len(scores) - len(scores) % bundles
    minima = scores[:used].reshape(used // bundles, bundles, -1).min(axis=0)
    return scorer.ceiling(minima, query_sizes, row_sizes[:used].reshape(-1, bundles).max(axis=0)[:, None])


def nth_least(ceilings: Array, wanted: int) -> Array:
    """Each query's cutoff, from its column of ceilings of different rows."""
    return np.ascontiguousarray(
        np.partition(np.ascontiguousarray(ceilings.T), wanted - 1, axis=1)[:, wanted - 1]
    )


@dataclass(frozen=True, eq=False)
class Scan:
    scorer: Scorer
    train: Points
    queries: Points
    wanted: int
    tuning: Tuning

    def batches(self, queries: Indices) -> list[Indices]:
        return split(queries, min(self.tuning.batch, self.tuning.pairs // (4 * self.wanted)))

    def narrow(
        self, queries: Indices, workers: Workers, advance: Callable[[float], None]
    ) -> Iterator[Candidates]:
        """Candidates for the queries that this filter can tell apart."""
        prepared, sizes = self.scorer.prepare_queries(self.queries.read(queries))
        n, usable = len(self.train), np.isfinite(sizes)
        prepared[~usable] = 0
        cutoffs = self._seed(prepared, sizes, workers)
        cutoffs[~usable] = np.nan
        # Past n / 64 candidates, measuring them costs more than another scan.
        spare = self.tuning.crowd, self.tuning.crowd + min(n // 64, 2 * self.tuning.pairs // len(queries))
        pool = Pool(cutoffs, self.wanted, n, spare)

        tiles = self._tiles(len(queries))
        for done, _ in enumerate(workers.map(lambda tile: self._visit(tile, prepared, sizes, pool), tiles)):
            advance((done + 1) / len(tiles))
        hits = pool.tighten()
        answered = ~np.isnan(pool.cutoffs)
        counts = np.bincount(hits.owners, minlength=len(queries))
        yield Candidates(queries[answered], counts[answered], hits.rows[order_by_owner(hits.owners)])

    @property
    def _depth(self) -> int:
        """Rows in a group. The more hits there are, the less a large group saves."""
        return min(self.tuning.group, 1 << ((len(self.train) // (32 * self.wanted)).bit_length() // 2))

    def _tiles(self, query_count: int) -> list[slice]:
        """In shuffled order, so that sorted data cannot keep beating the cutoffs."""
        tuning = self.tuning
        tallest = 8 * tuning.coordinates // self.train.dimensions
        height = max(tuning.tile, min(tuning.tile * tuning.block // query_count, tallest))
        height -= height % tuning.group
        n = len(self.train)
        starts = np.random.default_rng(0).permutation(range(0, n, height)).tolist()
        return [slice(start, min(start + height, n)) for start in starts]

    def _seed(self, prepared: Array, sizes: Array, workers: Workers) -> Array:
        """First cutoffs, from the best scores in disjoint groups of a sample."""
        groups = min(len(self.train), max(4 * self.wanted, self.tuning.sample // 16))
        depth = max(1, min(len(self.train) // 4, self.tuning.sample) // groups)
        tile, row_sizes = self.scorer.prepare_rows(self.train.sample(groups * depth))
        ordinary = np.flatnonzero(row_sizes <= 16 * np.sort(row_sizes)[len(tile) // 2])
        if groups <= len(ordinary) < len(tile):  # A far row would raise its whole group's ceiling.
            depth = len(ordinary) // groups
            tile, row_sizes = tile[ordinary[: groups * depth]], row_sizes[ordinary[: groups * depth]]

        def seed_block(span: slice) -> Array:
            scores = np.empty((len(tile), span.stop - span.start), self.scorer.dtype)
            self.scorer.score(tile, prepared[span], scores)
            return nth_least(
                bundle_ceilings(self.scorer, scores, sizes[span], row_sizes, groups), self.wanted
            )

        return np.concatenate(list(workers.map(seed_block, spans(len(prepared), self.tuning.block))))

    def _visit(self, span: slice, prepared: Array, sizes: Array, pool: Pool) -> None:
        cutoffs = pool.cutoffs
        live = np.flatnonzero(~np.isnan(cutoffs))
        if not live.size:
            return
        if len(live) < len(cutoffs):
            prepared, cutoffs = prepared[live], cutoffs[live]
        tile, row_sizes = self.scorer.prepare_rows(self.train.read(span))
        owners, rows, scores = self._within_cutoffs(tile, prepared, cutoffs)
        owners = live[owners]
        ceilings = self.scorer.ceiling(scores, sizes[owners], row_sizes[rows])
        pool.add(Hits(owners, rows + span.start, scores, ceilings), len(tile))

    def _within_cutoffs(self, tile: Array, queries: Array, cutoffs: Array) -> tuple[Indices, Indices, Array]:
        """The query, row and score of each hit. One pass for minima dismisses most groups of rows whole."""
        depth = self._depth
        groups = -(-len(tile) // depth)
        # With many columns, repacking the tile for each product costs more than scores leaving the cache.
        widest = self.tuning.block * (2 if self.train.dimensions > 256 else 1)
        buffer = np.empty(depth * groups * min(len(queries), widest), self.scorer.dtype)
        owner_parts, group_parts, score_parts = [], [], []
        for block in spans(len(queries), widest):
            width = block.stop - block.start
            scores = buffer[: depth * groups * width].reshape(-1, width)
            self.scorer.score(tile, queries[block], scores[: len(tile)])
            scores[len(tile) :] = np.nan
            layers = scores.reshape(depth, -1)
            minima = np.fmin.reduce(layers, axis=0).reshape(groups, width)
            promising = np.flatnonzero(minima <= cutoffs[block])
            group, owner = np.divmod(promising, width)
            owner_parts.append(owner + block.start)
            group_parts.append(group)
            score_parts.append(layers.take(promising, axis=1))
        owners, found = np.concatenate(owner_parts), np.concatenate(score_parts, axis=1)
        hits = np.flatnonzero(found <= cutoffs[owners])
        layer, column = np.divmod(hits, max(len(owners), 1))
        return owners[column], layer * groups + np.concatenate(group_parts)[column], found.ravel()[hits]
