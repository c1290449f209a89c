"""hnswlib's graph. Its own count includes the rows that are marked as deleted, so there is no `count`."""

from __future__ import annotations

from typing import Any

import hnswlib
from hnswlib_common import DECLARATION, HnswlibIndex

KNNCHECK = {**DECLARATION, "min_recall": 0.95}
EF = 64


class Index(HnswlibIndex):
    seed = 100

    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        super().__init__(hnswlib.Index, dimensions, metric)
        self.index.init_index(1, random_seed=self.seed)

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self.index.resize_index(max(self.index.max_elements, self.index.element_count + len(ids)))
        self.index.set_num_threads(1)  # Several would build another graph in each run.
        super().add(ids, x, tags)

    def remove(self, ids: Any) -> None:
        for name in ids.tolist():
            self.index.mark_deleted(name)
            self.tags.drop(name)

    def _nearest(self, z: Any, k: int, allows: Any) -> list[tuple[Any, Any]]:
        """It refuses the whole call if one query reaches fewer than k rows. Such a list is short."""
        self.index.set_ef(max(EF, k))
        return self._reached(z, k, allows) or [self._most(query[None], k, allows) for query in z]

    def _reached(self, z: Any, k: int, allows: Any) -> list[tuple[Any, Any]] | None:
        try:
            return super()._nearest(z, k, allows)
        except RuntimeError as error:
            if "Cannot return the results" not in str(error):
                raise
            return None

    def _most(self, query: Any, k: int, allows: Any) -> tuple[Any, Any]:
        attempts = (self._reached(query, fewer, allows) for fewer in range(k, -1, -1))
        return next(filter(None, attempts))[0]
