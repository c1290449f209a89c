"""A LanceDB table with no vector index, so every search is a scan. It lives in LanceDB's memory store."""

from __future__ import annotations

from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from index_support import found

KNNCHECK = {
    "profile": "index",
    "precision": "float32",
    "metrics": "euclidean,cosine",  # Its 1 - dot rounds a small product away.
    "ids": "int64",
    "filters": True,
}
METRICS = {"euclidean": "l2", "cosine": "cosine"}


class Index:
    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        self.metric = METRICS[metric["name"]]
        self.schema = pa.schema(
            {"id": pa.int64(), "vector": pa.list_(pa.float32(), dimensions), "tag": pa.int64()}
        )
        self.db: Any = lancedb.connect("memory://")
        self.table: Any = self.db.create_table("items", schema=self.schema)

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self.table.add(self._rows(ids, x, tags))

    def update(self, ids: Any, x: Any, tags: Any) -> None:
        self.table.merge_insert("id").when_matched_update_all().execute(self._rows(ids, x, tags))

    def remove(self, ids: Any) -> None:
        self.table.delete(_among("id", ids.tolist()))

    def query(self, z: Any, k: int, where: dict[str, Any] | None) -> dict[str, Any]:
        return self._found(self._search(query, where).limit(k) for query in z)

    def within(self, z: Any, r: float, where: dict[str, Any] | None) -> dict[str, Any]:
        """A range leaves out its upper bound, so the radius is given as the next score beyond it."""
        bound = float(np.nextafter(np.float32(r * r if self.metric == "l2" else r), np.float32(np.inf)))
        most = self.count() + 1  # A search must have a limit.
        return self._found(self._search(query, where).distance_range(None, bound).limit(most) for query in z)

    def count(self) -> int:
        return self.table.count_rows()

    def reload(self) -> None:
        self.table = self.db.open_table("items")

    def compact(self) -> None:
        self.table.optimize()

    def _rows(self, ids: Any, x: Any, tags: Any) -> Any:
        return pa.table(
            [ids, pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1]), tags], schema=self.schema
        )

    def _search(self, query: Any, where: dict[str, Any] | None) -> Any:
        search = self.table.search(query).distance_type(self.metric).select(["id", "_distance"])
        return search if where is None else search.where(_among("tag", where["tags"]), prefilter=True)

    def _found(self, searches: Any) -> dict[str, Any]:
        tables = (search.to_arrow().to_pydict() for search in searches)
        return found(((table["id"], table["_distance"]) for table in tables), self.metric == "l2")


def _among(column: str, values: list[int]) -> str:
    return f"{column} IN ({', '.join(f'{value:d}' for value in values)})" if values else "false"
