"""USearch's graph, storing float32. Its Python binding has no filter and no update."""

from __future__ import annotations

from typing import Any

import usearch.index
from index_support import found

KNNCHECK = {
    "profile": "index",
    "precision": "float32",
    "metrics": "euclidean,sqeuclidean,cosine",  # Its 1 - dot rounds a small product away.
    "ids": "int64",
    "min_recall": 0.95,
}
METRICS = {"euclidean": "l2sq", "sqeuclidean": "l2sq", "cosine": "cos"}


class Index:
    """It uses one thread, because several would build another graph in each run."""

    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        self.index: Any = usearch.index.Index(ndim=dimensions, metric=METRICS[metric["name"]], dtype="f32")
        self.is_squared = metric["name"] == "euclidean"

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self.index.add(ids, x, threads=1)

    def remove(self, ids: Any) -> None:
        self.index.remove(ids, threads=1)

    def query(self, z: Any, k: int, where: None) -> dict[str, Any]:
        matches = self.index.search(z, k, threads=1)
        lists = [matches] if len(z) == 1 else [matches[query] for query in range(len(z))]
        return found(((each.keys, each.distances) for each in lists), self.is_squared)

    def count(self) -> int:
        return len(self.index)

    def reload(self) -> None:
        self.index = usearch.index.Index.restore(self.index.save())
