"""The options that give rows their ids, and say which rows a query sees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from knn_conformance.bulk.files.conditions import meeting
from knn_conformance.bulk.files.ids import Ids
from knn_conformance.bulk.files.key_columns import key_positions, read_key
from knn_conformance.bulk.files.reading import Data, opened_table
from knn_conformance.bulk.files.source import LoadedArray, Role
from knn_conformance.bulk.filtering import RowFilter
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Mask


@dataclass(frozen=True, eq=False)
class RowKeys:
    """Text names a column, or is the condition. Arrays give the values themselves."""

    ids: ArrayLike | None = None
    query_ids: ArrayLike | None = None
    match: str | tuple[ArrayLike, ArrayLike] | None = None
    where: ArrayLike | None = None
    train_columns: Data | None = None
    """A table to find the columns in, in place of the one with the vectors."""
    query_columns: Data | None = None

    def to_read(self, role: Role) -> dict[str, Any]:
        """What the reader of the vectors is asked for besides."""
        return self._wanted(role) if self._table(role) is None else {}

    def resolved(
        self, train: LoadedArray | None, queries: LoadedArray | None, row_count: int
    ) -> tuple[Ids | None, Ids | None, RowFilter | None]:
        """The ids of rows and queries, and the filter. A matrix of distances to queries has no `train`."""
        own_ids = isinstance(self.query_ids, str) and isinstance(self.ids, str) and self.query_ids == self.ids
        if queries is None and (self.query_columns is not None or not (self.query_ids is None or own_ids)):
            hint = "in a self-search the rows are the queries, and --ids names both"
            raise KnncheckError("the queries have columns of their own, but there are no --queries", hint)
        rows = self._columns("train", train, row_count)
        exists = rows.exists if isinstance(self.where, str) else _mask(self.where, row_count)
        row_ids = _unique(_column(self.ids, rows, "id", row_count), rows, exists)
        asked, count, query_ids = rows, row_count, row_ids
        if queries is not None:
            asked, count = self._columns("queries", queries, len(queries.values)), len(queries.values)
            query_ids = _unique(_column(self.query_ids, asked, "query_id", count), asked, None)
        if self.match is None and exists is None:
            return row_ids, query_ids, None
        pair = (self.match, self.match) if self.match is None or isinstance(self.match, str) else self.match
        if len(pair) != 2:
            raise KnncheckError("match is a column's name, or a pair: the rows' values and the queries'")
        return (
            row_ids,
            query_ids,
            RowFilter.of(
                np.ones(row_count, bool) if exists is None else exists,
                self.where if self.where is None or isinstance(self.where, str) else "the mask is true",
                _column(pair[0], rows, "group", row_count),
                _column(pair[queries is not None], asked, "group", count),
                None if queries is None else count,
            ),
        )

    def _table(self, role: Role) -> Data | None:
        return self.train_columns if role == "train" else self.query_columns

    def _wanted(self, role: Role) -> dict[str, Any]:
        names = (self.ids if role == "train" else self.query_ids, self.match)
        return {
            "keys": tuple(dict.fromkeys(name for name in names if isinstance(name, str))),
            "where": self.where if role == "train" and isinstance(self.where, str) else None,
        }

    def _columns(self, role: Role, vectors: LoadedArray | None, count: int) -> LoadedArray:
        """The input that holds the keys."""
        given, wanted = self._table(role), self._wanted(role)
        flag, is_needed = f"--{'train' if role == 'train' else 'query'}-columns", any(wanted.values())
        if given is None:
            if vectors is None and is_needed:
                hint = f"pass a table with a line for each of its columns, with {flag} FILE"
                raise KnncheckError("a matrix of distances has no columns that describe the rows", hint)
            return vectors or LoadedArray(np.empty(count), role)
        if not is_needed:
            raise KnncheckError(f"{flag} is given, but no option names a column of it")
        with opened_table(given, role, rows=count, **wanted) as table:
            if table is None:
                raise KnncheckError(f"{flag} takes a table: CSV, Parquet or JSON Lines")
            name = str(table.request)
            if table.row_count != count:
                raise KnncheckError(f"{name} has {table.row_count:,} rows, but there are {count:,} vectors")
            keys = {key: read_key(table, at) for key, at in key_positions(table, True).items()}
            exists = None if wanted["where"] is None else meeting(table, wanted["where"])[0]
            return LoadedArray(np.empty(count), name, table.lines, keys=keys, exists=exists)


NO_KEYS = RowKeys()


def _column(given: Any, source: LoadedArray, default_name: str, count: int) -> Ids | None:
    if given is None:
        return None
    name = getattr(given, "name", None)
    name = name if isinstance(name, str) and name.isidentifier() else default_name
    column = source.keys[given] if isinstance(given, str) else Ids.of(given, name)
    if len(column) != count:
        raise KnncheckError(
            f"{column.column} has {len(column):,} values, but {source.name} has {count:,} rows"
        )
    return column


def _mask(given: Any, count: int) -> Mask | None:
    if given is None:
        return None
    mask = np.asarray(given)
    if mask.dtype != bool or mask.shape != (count,):
        raise KnncheckError(f"where is a condition, or true or false for each of the {count:,} rows")
    return mask


def _unique(ids: Ids | None, source: LoadedArray, exists: Mask | None) -> Ids | None:
    """A row that does not exist may share its id, as an older version of a row does."""
    if ids is None:
        return None
    ids, live = replace(ids, preferred=exists), np.ones(len(ids), bool) if exists is None else exists
    for row in np.flatnonzero(ids.missing & live)[:1]:
        raise KnncheckError(f"{source.place(row)}: its {ids.column} is missing")
    firsts = ids.rows_of(ids)
    for row in np.flatnonzero((firsts != np.arange(len(ids))) & live)[:1]:
        raise KnncheckError(
            f"{source.place(row)}: {ids.column} {ids[row]!r:.80} is also that of {source.place(firsts[row])}",
            "each row needs an id of its own; a spreadsheet rounds ids of more than 15 digits",
        )
    return ids
