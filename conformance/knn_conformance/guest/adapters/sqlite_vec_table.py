"""A vec0 table of sqlite-vec, in memory, with the tag in a metadata column."""

from __future__ import annotations

from typing import Any

import apsw  # Many builds of Python's own sqlite3 cannot load an extension.
import sqlite_vec
from index_support import found

KNNCHECK = {
    "profile": "index",
    "precision": "float32",
    "metrics": "euclidean,manhattan,cosine",
    "ids": "int64",
    "filters": True,
    "max_k": 4096,
}
METRICS = {"euclidean": "l2", "manhattan": "l1", "cosine": "cosine"}


def _connect() -> Any:
    connection = apsw.Connection(":memory:")
    connection.enable_load_extension(True)
    connection.load_extension(sqlite_vec.loadable_path())
    return connection


class Index:
    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        self.db = _connect()
        vector = f"x float[{dimensions}] distance_metric={METRICS[metric['name']]}"
        self.db.execute(
            f"CREATE VIRTUAL TABLE items USING vec0(id integer primary key, {vector}, tag integer)"
        )

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self._write("INSERT INTO items (x, tag, id) VALUES (?, ?, ?)", ids, x, tags)

    def update(self, ids: Any, x: Any, tags: Any) -> None:
        self._write("UPDATE items SET x = ?, tag = ? WHERE id = ?", ids, x, tags)

    def remove(self, ids: Any) -> None:
        with self.db:
            self.db.executemany("DELETE FROM items WHERE id = ?", zip(ids.tolist()))

    def query(self, z: Any, k: int, where: dict[str, Any] | None) -> dict[str, Any]:
        sql = self.select(None if where is None else ", ".join(f"{tag:d}" for tag in where["tags"]))
        lists = (self.db.execute(sql, (query.tobytes(), k)).fetchall() for query in z)
        return found(([row[0] for row in rows], [row[1] for row in rows]) for rows in lists)

    def select(self, tags: str | None) -> str:
        condition = "" if tags is None else f"AND tag IN ({tags})"
        return f"SELECT id, distance FROM items WHERE x MATCH ? AND k = ? {condition} ORDER BY distance"

    def count(self) -> int:
        return self.db.execute("SELECT count(*) FROM items").fetchone()[0]

    def reload(self) -> None:
        saved, self.db = self.db.serialize("main"), _connect()
        self.db.deserialize("main", saved)

    def compact(self) -> None:
        self.db.execute("VACUUM")

    def _write(self, sql: str, ids: Any, x: Any, tags: Any) -> None:
        with self.db:
            self.db.executemany(sql, zip((row.tobytes() for row in x), tags.tolist(), ids.tolist()))
