"""What pgvector's adapters share: one table, and the SQL that changes and searches it."""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from typing import Any

import psycopg
from postgres_schema import UnusableDatabase, configure, connect, own_schema
from psycopg.types.json import Jsonb

CONVENTIONS = {
    "profile": "index",
    "metrics": "euclidean,manhattan,cosine,dot",
    "precision": "float32",
    "ids": "int64",
    "filters": True,
}
OPERATORS = {"euclidean": "<->", "manhattan": "<+>", "cosine": "<=>", "dot": "<#>"}
OLDEST = (0, 8)
"""The first release with iterative scans."""


def _extension_schema() -> str:
    with connect() as connection:
        found = connection.execute(
            "SELECT extnamespace::regnamespace::text, extversion FROM pg_extension WHERE extname = 'vector'"
        ).fetchone()
    if found is None:
        raise UnusableDatabase("the database lacks pgvector. To add it, run there: CREATE EXTENSION vector;")
    if tuple(map(int, found[1].split(".")[:2])) < OLDEST:
        update = "Install 0.8 or later, and run there: ALTER EXTENSION vector UPDATE;"
        raise UnusableDatabase(f"the database has pgvector {found[1]}. {update}")
    return found[0]


try:
    _EXTENSION_SCHEMA = _extension_schema()
    TABLE = f"{own_schema()}.items"
except (UnusableDatabase, psycopg.Error) as error:
    print(error, file=sys.stderr, flush=True)
    os._exit(2)  # An exception would be shown with its traceback, as a fault of this module.


@lru_cache(maxsize=1)
def _connection(settings: str) -> psycopg.Connection[Any]:
    """Kept from one history to the next, since connecting takes longer than most of them."""
    connection = connect()
    common = {
        "search_path": _EXTENSION_SCHEMA,
        "extra_float_digits": "3",  # A database may be set to round the distances that it sends.
        "synchronous_commit": "off",
        "client_connection_check_interval": "1s",  # Else a killed run's query would delay the DROP.
    }
    configure(connection, common)
    connection.execute(settings)
    return connection


class VectorTable:
    """With no index on the vectors, pgvector's search is exact."""

    settings = ""
    """SQL to run on each new connection."""

    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        self._distance = f"embedding {OPERATORS[metric['name']]} %(z)s::vector"
        self.connection = _connection(self.settings)
        # jsonb holds whole numbers and text alike. Without autovacuum, only `compact` vacuums.
        self.connection.execute(
            f"DROP TABLE IF EXISTS {TABLE}; CREATE TABLE {TABLE} "
            f"(id jsonb PRIMARY KEY, embedding vector({dimensions:d}), tag bigint) "
            "WITH (autovacuum_enabled = false)"
        )

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self._for_each(f"INSERT INTO {TABLE} (embedding, tag, id) VALUES (%s::vector, %s, %s)", ids, x, tags)

    def update(self, ids: Any, x: Any, tags: Any) -> None:
        self._for_each(f"UPDATE {TABLE} SET embedding = %s::vector, tag = %s WHERE id = %s", ids, x, tags)

    def remove(self, ids: Any) -> None:
        self.connection.execute(f"DELETE FROM {TABLE} WHERE id = ANY(%s)", [_as_jsonb(ids)])

    def query(self, z: Any, k: int, where: dict[str, Any] | None) -> dict[str, Any]:
        return self._select(z, where, "ORDER BY distance LIMIT %(limit)s", k)

    def within(self, z: Any, r: float, where: dict[str, Any] | None) -> dict[str, Any]:
        return self._select(z, where, f"AND {self._distance} <= %(limit)s", r)

    def count(self) -> int:
        return self.connection.execute(f"SELECT count(*) FROM {TABLE}").fetchall()[0][0]

    def reload(self) -> None:
        self.connection.close()
        _connection.cache_clear()
        self.connection = _connection(self.settings)

    def compact(self) -> None:
        # Left to itself, VACUUM skips the indexes when few rows are dead.
        self.connection.execute(f"VACUUM (INDEX_CLEANUP ON) {TABLE}")

    def _for_each(self, statement: str, ids: Any, x: Any, tags: Any) -> None:
        rows = zip(map(str, x.tolist()), tags.tolist(), _as_jsonb(ids))
        self.connection.cursor().executemany(statement, rows)

    def _select(self, z: Any, where: dict[str, Any] | None, choice: str, limit: float) -> dict[str, Any]:
        matches = "true" if where is None else "tag = ANY(%(tags)s::bigint[])"
        statement = f"SELECT id, {self._distance} AS distance FROM {TABLE} WHERE {matches} {choice}"
        found = [
            self.connection.execute(statement, {"z": str(point), "limit": limit, **(where or {})}).fetchall()
            for point in z.tolist()
        ]
        return {
            "ids": [[name for name, _ in rows] for rows in found],
            "distances": [[distance for _, distance in rows] for rows in found],
        }


def _as_jsonb(ids: Any) -> list[Jsonb]:
    return [Jsonb(name) for name in (ids if isinstance(ids, list) else ids.tolist())]
