"""A filter for few dimensions: ask a k-d tree for more neighbours until the last is clearly too far."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from knn_conformance.search.arrays import Indices, spans, split
from knn_conformance.search.decide import Candidates
from knn_conformance.search.direct import NormScorer
from knn_conformance.search.points import Points
from knn_conformance.search.tuning import Tuning
from knn_conformance.search.workers import Workers


class Tree:
    def __init__(self, norm: NormScorer, train: Points, queries: Points, wanted: int, tuning: Tuning) -> None:
        self._norm, self._queries, self._wanted, self._tuning = norm, queries, wanted, tuning
        self._most = min(len(train), 8 * wanted + 8 * tuning.crowd)
        self._tree = self._built(train)

    def batches(self, queries: Indices) -> list[Indices]:
        """Near queries go together, so that they find their part of the tree in the cache."""
        arranged = queries[self._built(self._queries.only(queries)).indices]
        return split(arranged, min(self._tuning.batch, self._tuning.pairs // self._most))

    def _built(self, rows: Points) -> Any:
        from scipy.spatial import KDTree  # Slow to import, and most searches never get here.

        points = np.empty((len(rows), self._norm.dimensions))
        for span in spans(len(rows), self._tuning.coordinates // rows.dimensions):
            points[span] = self._norm.prepare_rows(rows.read(span))[0]
        return KDTree(
            points, leafsize=32, balanced_tree=False, compact_nodes=False, boxsize=self._norm.periods
        )

    def narrow(
        self, queries: Indices, workers: Workers, advance: Callable[[float], None]
    ) -> Iterator[Candidates]:
        points, errors = self._norm.prepare_queries(self._queries.read(queries))
        answered, counts, found = [], [], []
        asked = min(self._wanted + 1, self._most)
        while True:
            scores, rows = self._tree.query(points, asked, p=self._norm.p, workers=workers.count)
            scores, rows = scores.reshape(-1, asked), rows.reshape(-1, asked)
            possible = scores <= self._norm.ceiling(scores[:, self._wanted - 1], errors)[:, None]
            complete = ~possible[:, -1] | (asked == self._tree.n)
            answered.append(queries[complete])
            counts.append(np.count_nonzero(possible[complete], axis=1))
            found.append(rows[possible & complete[:, None]])
            if complete.all() or asked == self._most:
                yield Candidates(np.concatenate(answered), np.concatenate(counts), np.concatenate(found))
                return
            queries, points, errors = queries[~complete], points[~complete], errors[~complete]
            asked = min(3 * asked, self._most)
