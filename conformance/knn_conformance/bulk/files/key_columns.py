"""Reads the columns of a table that say which row is which: its ids and its tenants."""

import re

import numpy as np

from knn_conformance.bulk.files.columns import find_column, is_shuffled_count, names_of, row_labels
from knn_conformance.bulk.files.database import NATIVE, Table
from knn_conformance.bulk.files.ids import Ids
from knn_conformance.bulk.files.selection import ColumnChoice
from knn_conformance.errors import KnncheckError

_WIDE_NUMBERS = re.compile(r"DECIMAL\(.*\)|U?HUGEINT")
_NESTED = re.compile(r".*\[\d*\]|(STRUCT|MAP)\(.*")


def key_positions(table: Table, required: bool) -> dict[str, int]:
    """Where each of the request's keys is."""
    found = {name: find_column(table, name, required) for name in table.request.keys}
    return {name: position for name, position in found.items() if position is not None}


def read_key(table: Table, column: int) -> Ids:
    name, kind = names_of(table)[column], table.types[column]
    if _NESTED.fullmatch(kind):
        raise KnncheckError(f"{table.request.path}: column {name!r} holds {kind:.60}, not numbers or text")
    if table.file_format == "text":
        values = table.computed(likely_key(table, column))
        if not np.ma.is_masked(values):
            return Ids(np.asarray(values), name, np.zeros(len(values), bool))
    return ids_from(table, table.cell(column) if NATIVE.fullmatch(kind) else table.text(column), kind, name)


def refuse_shuffled(table: Table, read: list[int]) -> None:
    """The lines are about to be taken by position, so no other column may give them another order."""
    request, what = table.request, table.request.follows
    for at in row_labels(table):
        if at in read or not (table.file_format == "text" or "INT" in table.types[at]):
            continue
        (numbers,) = table.arrays(f"SELECT try_cast({table.cell(at)} AS BIGINT) FROM {table.relation}")
        if not np.ma.is_masked(numbers) and is_shuffled_count(np.asarray(numbers)):
            name, flag = names_of(table)[at], "--ids" if what == "row" else "--query-ids"
            raise KnncheckError(
                f"{request.path}: column {name!r} may say which {what} each line is for",
                f"if it does, sort the lines by it, or pass {flag}; if they are in the right order,"
                f" write {ColumnChoice.of(request).spelled(request, f'-{name}')}",
            )


def likely_key(table: Table, column: int) -> str:
    """SQL for a column of a text table, as its first row suggests. NULL where a cell needs more care."""
    first = (table.first_values or [""] * (column + 1))[column] or ""
    return _whole(table.cell(column)) if re.fullmatch(r"\s*(0|-?[1-9]\d*)\s*", first) else table.text(column)


def ids_from(table: Table, cells: str, kind: str, name: str) -> Ids:
    """`cells` is SQL for values of this type, or for their text if NumPy has no such type."""
    rows = f"(SELECT {cells} AS cell FROM {table.relation})"
    if NATIVE.fullmatch(kind):
        try:
            return Ids.of(table.arrays(f"FROM {rows}")[0], name)
        except KnncheckError as error:
            raise KnncheckError(f"{table.request.path}, column {error}") from None
    if table.file_format == "text" or kind == "JSON" or _WIDE_NUMBERS.fullmatch(kind):
        numbers, missing = table.arrays(f"SELECT {_whole('cell')}, cell IS NULL FROM {rows}")
        if (np.ma.getmaskarray(numbers) == missing).all():
            return Ids(np.ma.filled(numbers, 0), name, missing)
    (texts,) = table.arrays(f"FROM {rows}")
    return Ids(np.ma.filled(texts, ""), name, np.ma.getmaskarray(texts))


def _whole(cell: str) -> str:
    """Text is a number only if it would be written back as it is."""
    return f"CASE WHEN try_cast({cell} AS BIGINT)::VARCHAR = {cell} THEN try_cast({cell} AS BIGINT) END"
