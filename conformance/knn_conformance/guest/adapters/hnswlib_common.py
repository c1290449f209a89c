"""What hnswlib's graph and its brute-force index share."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from index_support import Tags, found

DECLARATION = {
    "profile": "index",
    "precision": "float32",
    "metrics": "euclidean,sqeuclidean,cosine",  # Its 1 - dot rounds a small product away.
    "ids": "int64",
    "filters": True,
}
SPACES = {"euclidean": "l2", "sqeuclidean": "l2", "cosine": "cosine"}


class HnswlibIndex:
    def __init__(self, kind: Any, dimensions: int, metric: dict[str, Any]) -> None:
        self._blank = partial(kind, space=SPACES[metric["name"]], dim=dimensions)
        self._is_squared = metric["name"] == "euclidean"
        self.index, self.tags = self._blank(), Tags()

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self.index.add_items(x, ids)
        self.tags.write(ids, tags)

    def update(self, ids: Any, x: Any, tags: Any) -> None:
        self.add(ids, x, tags)

    def query(self, z: Any, k: int, where: dict[str, Any] | None) -> dict[str, Any]:
        """It returns exactly k rows for each query, so it cannot be asked for more than there are."""
        allowed = set(self.tags.matching(where))
        lists = self._nearest(z, min(k, len(allowed)), None if where is None else allowed.__contains__)
        return found(lists, self._is_squared)

    def _nearest(self, z: Any, k: int, allows: Any) -> list[tuple[Any, Any]]:
        if k == 0:
            return [([], [])] * len(z)
        return list(zip(*self.index.knn_query(z, k, num_threads=1, filter=allows)))

    def reload(self) -> None:
        with TemporaryDirectory(prefix="knncheck-") as folder:
            path = str(Path(folder, "index"))
            self.index.save_index(path)
            self.index = self._blank()
            self.index.load_index(path)
