"""Evaluates `--where`: one SQL condition, on the columns of one table and on nothing else."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from knn_conformance.bulk.files.database import Table, sql_name, sql_text
from knn_conformance.bulk.files.source import Array
from knn_conformance.errors import KnncheckError, unknown

_DECIMAL = r"(?i)[-+]?((0|[1-9]\d*)([.,]\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?"
_DAY = r"\d{4}-\d\d-\d\d"
_TIME_TYPES = {"DATE": _DAY, "TIMESTAMPTZ": rf"{_DAY}([ T]\d\d:\d\d[\d:.]*(Z| UTC|[-+][\d:]+)?)?"}
# DuckDB's casts take far more, such as 1.5 for a whole number, so the spelling decides. 007 stays text.
_TEXT_TYPES = {
    "BOOLEAN": "(?i)t|f|true|false",
    "HUGEINT": r"0|-?[1-9]\d{0,37}",
    "DOUBLE": _DECIMAL,
    **_TIME_TYPES,
}
_TYPES_BY_FORMAT = {"text": _TEXT_TYPES, "json": _TIME_TYPES}
_BEYOND_NAMED_COLUMNS = ("SUBQUERY", "STAR", "POSITIONAL_REFERENCE")
_NO_NUMBER = "('NA', 'NaN', 'nan', '#N/A', 'null', 'None')"


def meeting(table: Table, condition: str) -> tuple[Array, set[int]]:
    """Whether each row meets the condition, and the columns that it reads. NULL does not meet it."""
    import duckdb

    mentioned: set[str] = set()
    try:
        mentioned = _mentioned(table, condition)
        table.database.execute("SET TimeZone = 'UTC'")
        columns = _columns(table, mentioned)
        number = "n" + "_" * max(map(len, mentioned), default=0)
        typed = [f"{_typed(table, at)} AS {sql_name(table.names[at])}" for at in sorted(columns)]
        rows = f"SELECT {', '.join([f'row_number() OVER () - 1 AS {number}', *typed])} FROM {table.relation}"
        (kept,) = table.arrays(f"SELECT {number} FROM ({rows}) WHERE {condition}")
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, RecursionError, UnicodeError) as error:
        cause = str(error).partition("\n")[0][:300]
        for name in sorted(mentioned) if "Referenced column" in cause else ():
            if not _columns(table, {name}):
                hint = unknown(f"column of {table.request.path} in --where:", name, table.names)
                raise KnncheckError(f"{hint}; text goes in 'single quotes'") from None
        odd = next(filter(None, (_odd_cell(table, at) for at in sorted(_columns(table, mentioned)))), None)
        message = f"--where {condition!r:.200} fails on {table.request.path}: {cause}"
        raise KnncheckError(message, odd) from None
    if not len(kept):
        raise KnncheckError(f"no row of {table.request.path} meets --where {condition!r:.200}")
    exists = np.zeros(table.row_count, bool)
    exists[kept] = True
    return exists, columns


def _mentioned(table: Table, condition: str) -> set[str]:
    """The names in it. DuckDB's own parser shows that it is one expression, with no query inside."""

    def parsed(text: str) -> Any:
        query = f"SELECT json_serialize_sql({sql_text(f'SELECT 1 WHERE {text}')})"
        return json.loads(table.database.execute(query).fetchall()[0][0])

    def around(tree: Any) -> list[Any]:
        """All but the condition, and the places in the text."""
        nodes = (statement["node"] for statement in tree["statements"])
        return [
            [each for each in node.items() if not each[0].startswith(("where", "query"))] for node in nodes
        ]

    tree, hint = parsed(condition), "write one SQL condition, such as: deleted = false AND lang = 'en'"
    if tree["error"]:
        raise KnncheckError(f"--where {condition!r:.200}: {tree['error_message']:.200}", hint)
    nodes = list(_nodes(tree))
    if around(tree) != around(parsed("true")) or any(
        node.get("class") in _BEYOND_NAMED_COLUMNS for node in nodes
    ):
        raise KnncheckError(
            f"--where {condition!r:.200} is more than a condition on a row's named columns", hint
        )
    return {node["column_names"][0] for node in nodes if node.get("class") == "COLUMN_REF"}


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _nodes(part)


def _columns(table: Table, names: set[str]) -> set[int]:
    """As in SQL, case does not matter."""
    found = set()
    for name in names:
        alike = [at for at, each in enumerate(table.names) if each.lower() == name.lower()]
        if len(alike) > 1:
            raise KnncheckError(f"{table.request.path} has {len(alike)} columns named {name!r}", "rename one")
        found.update(alike)
    return found


def _typed(table: Table, column: int) -> str:
    """SQL for a column. Where the format has no types, it gets the first that all its cells fit."""
    types = _TYPES_BY_FORMAT.get(table.file_format)
    if not types or table.types[column] != "VARCHAR":
        return table.cell(column)
    text = table.text(column)
    tests = [f"bool_and(regexp_full_match(cell, {sql_text(spelling)}))" for spelling in types.values()]
    cells = f"SELECT {text} AS cell FROM {table.relation}"
    query = f"SELECT {', '.join(tests)} FROM ({cells}) WHERE cell NOT IN {_NO_NUMBER}"
    (fits,) = table.database.execute(query).fetchall()
    kind = next((kind for kind, fit in zip(types, fits, strict=True) if fit), None)
    if kind is None:
        # A column with no value at all may be compared with anything.
        return "NULL" if not len(table.arrays(f"FROM ({cells}) WHERE cell IS NOT NULL LIMIT 1")[0]) else text
    if kind == "DOUBLE":
        grouped = r"regexp_full_match(cell, '[-+]?[1-9]\d{0,2},\d{3}')"
        query = f"SELECT bool_and({grouped}), min(cell) FROM ({cells}) WHERE contains(cell, ',')"
        ((doubtful, example),) = table.database.execute(query).fetchall()
        if doubtful:
            place = f"{table.request.path}, column {table.names[column]!r}"
            raise KnncheckError(f"{place}: {example!r} has a decimal or a thousands mark", "write 1234.5")
    value = f"replace({text}, ',', '.')" if kind == "DOUBLE" else text
    return f"CASE WHEN {text} NOT IN {_NO_NUMBER} THEN {value}::{kind} END"


def _odd_cell(table: Table, column: int) -> str | None:
    """The first cell that keeps a column from having the type that most of its cells have."""
    text = table.text(column)
    for spelling in _TYPES_BY_FORMAT.get(table.file_format, {}).values():
        fit = f"coalesce(regexp_full_match({text}, {sql_text(spelling)}) OR {text} IN {_NO_NUMBER}, true)"
        fits, cells = table.arrays(f"SELECT {fit}, {text} FROM {table.relation}")
        if fits.all():
            break
        if spelling != _TEXT_TYPES["HUGEINT"] and fits.mean() >= 0.5:
            row = int(fits.argmin())
            return f"{table.place(row, column)} holds {cells[row]!r:.60}, so that column is read as text"
    return None
