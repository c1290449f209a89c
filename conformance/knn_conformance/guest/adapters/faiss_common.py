"""What FAISS's indexes with ids share."""

from __future__ import annotations

from typing import Any

import faiss
import numpy as np
from faiss_flat import Flat
from index_support import Tags, found

DECLARATION = {
    "profile": "index",
    "precision": "float32",
    "metrics": "euclidean,sqeuclidean,cosine,dot",
    "ids": "int64",
    "filters": True,
}
PADDING = -1


class FaissIndex:
    factory: str
    """The index, as `index_factory` spells it."""

    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        self.units, self.tags = Flat(np.empty((0, dimensions), np.float32), metric), Tags()
        self.index = faiss.index_factory(dimensions, self.factory, self.units.index.metric_type)

    def parameters(self, **selector: Any) -> Any:
        return faiss.SearchParameters(**selector)

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self.index.add_with_ids(self.units.vectors(x), ids)
        self.tags.write(ids, tags)

    def query(self, z: Any, k: int, where: dict[str, Any] | None) -> dict[str, Any]:
        scores, ids = self.index.search(self.units.vectors(z), k, params=self._filtering(where))
        return found(
            (names[kept], self.units.distances(each[kept]))
            for names, each, kept in zip(ids, scores, ids != PADDING)
        )

    def within(self, z: Any, r: float, where: dict[str, Any] | None) -> dict[str, Any]:
        queries, threshold = self.units.vectors(z), self.units.threshold(r)
        limits, scores, ids = self.index.range_search(queries, threshold, params=self._filtering(where))
        starts = limits[1:-1].astype(int)
        return found(zip(np.split(ids, starts), np.split(self.units.distances(scores), starts)))

    def count(self) -> int:
        return self.index.ntotal

    def reload(self) -> None:
        self.index = faiss.deserialize_index(faiss.serialize_index(self.index))

    def _filtering(self, where: dict[str, Any] | None) -> Any:
        if where is None:
            return self.parameters()
        return self.parameters(sel=faiss.IDSelectorBatch(np.array(self.tags.matching(where), np.int64)))
