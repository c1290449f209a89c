"""A filter for clustered data: queries that lie together look only at the rows around them.

Each query gets a radius that holds its neighbours. One ball around a cluster of queries reaches as far as
all of them, so one pass with the centres as queries finds every row that each cluster can need.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knn_conformance.search.arrays import (
    Array,
    Doubles,
    Indices,
    offsets_of,
    order_by_owner,
    spans,
    split,
    squared_norms,
)
from knn_conformance.search.decide import Candidates
from knn_conformance.search.groups import Members
from knn_conformance.search.points import Points
from knn_conformance.search.product import Product
from knn_conformance.search.scan import Scan, bundle_ceilings, bundle_count, nth_least
from knn_conformance.search.tuning import Tuning
from knn_conformance.search.whole import Whole, fits_whole
from knn_conformance.search.workers import ALONE, Workers

_LEAST_SAMPLED, _MOST_SAMPLED = 1 / 16, 1 / 3
"""The share of the rows that sets the radii."""
_TOGETHER = 1.75
"""A query joins another that is within so many of the other's radii."""
_FETCH = 200
"""Fetching and preparing a row costs about as much as scoring it for so many queries."""
_MOST_PASSES = 4
"""The clusters' lists of rows are together at most about so many times as long as the data."""
_MOST_CLUSTERS = 2048
_PROBES = 32


@dataclass(frozen=True, eq=False)
class Clusters:
    product: Product
    train: Points
    queries: Points
    wanted: int
    tuning: Tuning
    sampled: float = _LEAST_SAMPLED

    def fitted(self, queries: Indices) -> "Clusters | None":
        """With a sample that is large enough for the clusters. None unless a few queries show some."""
        if self.tuning.clusters is not None:
            return self if self.tuning.clusters else None
        if len(queries) < 3 * _FETCH or len(self.train) < 128 * bundle_count(self.wanted):
            return None
        probes, sizes = self.product.prepare_queries(self.queries.read(queries[:: len(queries) // _PROBES]))
        squares = self._scores(self._sample, probes) + sizes**2
        nearest = np.maximum(np.partition(squares, 1, axis=0)[1], 16 * self.product.epsilon * sizes**2)
        # A query's cluster is taken to be the rows within twice the distance of a near one.
        small, typical = np.sort((squares <= 4 * nearest).mean(axis=0))[[len(probes) // 4, len(probes) // 2]]
        if typical > 1 / 6 or typical * len(queries) < 2:
            return None
        needed = (1.5 * self.wanted + 12) / max(small * len(self.train), 1)
        return replace(self, sampled=max(needed, _LEAST_SAMPLED)) if needed <= _MOST_SAMPLED else None

    def batches(self, queries: Indices) -> list[Indices]:
        return split(queries, min(4 * self.tuning.batch, 2 * self.tuning.pairs // bundle_count(self.wanted)))

    def narrow(
        self, queries: Indices, workers: Workers, advance: Callable[[float], None]
    ) -> Iterator[Candidates]:
        """Candidates for the queries of the clusters that repay the work."""
        points = self.product.placed(self.queries.read(queries))
        prepared, sizes = self.product.as_queries(points)
        radii = self.product.radii(self._cutoffs(prepared, sizes, workers), sizes)
        clusters = self._clusters(points, radii)
        if not clusters:
            return
        balls = [self.product.ball_around(points[each], sizes[each], radii[each]) for each in clusters]
        centres = self.product.as_queries(np.array([centre for centre, _ in balls]))[0]
        cutoffs = np.array([cutoff for _, cutoff in balls], self.product.dtype)
        chosen = self._repaying(centres, cutoffs, np.array([len(each) for each in clusters]))
        if not chosen.size:
            return
        rows = self._rows_within(centres[chosen], cutoffs[chosen], workers, advance)
        jobs = [(rows[place], queries[clusters[cluster]]) for place, cluster in enumerate(chosen.tolist())]
        parts = []
        for part in workers.map(lambda job: self._narrow_cluster(*job), jobs):
            parts.append(part)
            advance((1 + len(parts) / len(jobs)) / 2)
        yield Candidates.joined(parts)

    @cached_property
    def _sample(self) -> Array:
        return self.product.prepare_rows(self.train.sample(4 * self.tuning.sample))[0]

    def _scores(self, tile: Array, prepared: Array) -> Array:
        scores = np.empty((len(tile), len(prepared)), self.product.dtype)
        self.product.score(tile, prepared, scores)
        return scores

    def _cutoffs(self, prepared: Array, sizes: Array, workers: Workers) -> Array:
        bundles = min(bundle_count(self.wanted), len(self.train))
        height = bundles * max(4, self.tuning.tile // bundles)
        rows = self.train.sampled_rows(height * math.ceil(self.sampled * len(self.train) / height))

        def visit(share: slice) -> Array:
            least = np.full((bundles, len(prepared)), np.inf, self.product.dtype)
            for start in range(share.start * height, share.stop * height, height):
                tile, row_sizes = self.product.prepare_rows(self.train.read(rows[start : start + height]))
                for block in spans(len(prepared), self.tuning.block):
                    scores = self._scores(tile, prepared[block])
                    ceilings = bundle_ceilings(self.product, scores, sizes[block], row_sizes, bundles)
                    np.fmin(least[:, block], ceilings, out=least[:, block])
            return least

        tiles = -(-len(rows) // height)
        shares = list(workers.map(visit, spans(tiles, -(-tiles // workers.count))))
        return nth_least(np.minimum.reduce(shares), self.wanted)

    def _clusters(self, points: Array, radii: Doubles) -> list[Indices]:
        """Positions in `points`. Any grouping would be right, so rounding does not matter here."""
        free, squares = np.isfinite(radii), squared_norms(points)
        most = min(len(points) // 2, len(self.train) // 64, _MOST_CLUSTERS)
        clusters: list[Indices] = []
        for leader in np.argsort(radii).tolist():
            if len(clusters) > most and not self.tuning.clusters:
                break
            if free[leader]:
                near = (
                    squares - 2 * (points @ points[leader])
                    <= (_TOGETHER * radii[leader]) ** 2 - squares[leader]
                )
                near[leader] = True
                clusters.append(np.flatnonzero(near & free))
                free &= ~near
        return clusters

    def _repaying(self, centres: Array, cutoffs: Array, counts: Indices) -> Indices:
        """The clusters whose share of the rows is small enough."""
        if self.tuning.clusters:
            return np.arange(len(counts))
        shares = (self._scores(self._sample, centres) <= cutoffs).mean(axis=0)
        savings = counts - 1 - shares * (_FETCH + counts)
        best: Indices = np.argsort(shares / counts)
        best = best[savings[best] > -1]
        best = best[np.cumsum(shares[best]) <= _MOST_PASSES]
        return np.asarray(best if savings[best].sum() > _FETCH else best[:0])

    def _rows_within(
        self, centres: Array, cutoffs: Array, workers: Workers, advance: Callable[[float], None]
    ) -> Members:
        def visit(span: slice) -> tuple[Indices, Indices]:
            scores = self._scores(self.product.prepare_rows(self.train.read(span))[0], centres)
            rows, owners = np.divmod(np.flatnonzero(scores <= cutoffs), len(centres))
            return rows + span.start, owners.astype(np.min_scalar_type(len(centres)))

        tiles, parts = spans(len(self.train), 2 * self.tuning.tile), []
        for part in workers.map(visit, tiles):
            parts.append(part)
            advance(len(parts) / len(tiles) / 2)
        rows, owners = map(np.concatenate, zip(*parts, strict=True))
        return Members(rows[order_by_owner(owners)], offsets_of(np.bincount(owners, minlength=len(centres))))

    def _narrow_cluster(self, rows: Indices, queries: Indices) -> Candidates:
        """Centred on the cluster, so that a tight and remote one is told apart too."""
        product = self.product.centred_on(self.train.read(rows[len(rows) // 2, None]))
        if fits_whole(len(rows), len(queries), self.train.dimensions, self.wanted, self.tuning):
            return Whole(product, self.train, self.queries, self.wanted, self.tuning).candidates(
                rows, queries
            )
        scan = Scan(product, self.train.only(rows), self.queries, self.wanted, self.tuning)
        parts = [
            part for batch in scan.batches(queries) for part in scan.narrow(batch, ALONE, lambda _: None)
        ]
        return Candidates.joined(parts).renumbered(rows)
