"""A table as DuckDB sees it, in a database that can reach neither an extension nor the network."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from knn_conformance.bulk.files.source import Array, Request
from knn_conformance.errors import KnncheckError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

NATIVE = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE")
"""The types that NumPy has too."""
LIST = re.compile(r"(.*)\[\d*\]")
MOST_OWN_COLUMNS = 16
_MOST_GAPS = 64
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,  # It would keep the whole file in memory.
    "python_enable_replacements": False,
    "preserve_insertion_order": True,
    "temp_directory": "",
}


@dataclass(frozen=True)
class Table:
    request: Request
    database: "DuckDBPyConnection"
    relation: str
    """SQL for its rows, in order. The columns are c0, c1 and so on, so that no name of theirs is ever SQL.

    A wide text table has only `cells`, the list of a row's texts, as thousands of columns plan slowly.
    """
    names: list[str]
    """Positions, where the file gives no names."""
    types: list[str]
    file_format: str
    headed: bool = True
    index: tuple[str, ...] = ()
    """The columns that the file declares to be row labels."""
    lines: Array | None = None
    delimiter: str | None = None
    exists: Array | None = None
    """Whether each row meets the request's condition. The others need no values."""
    _computed: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def row_count(self) -> int:
        if self.lines is not None:
            return len(self.lines)
        return int(self.arrays(f"SELECT count(*) FROM {self.relation}")[0][0])

    @property
    def _is_listed(self) -> bool:
        return self.file_format == "text" and len(self.names) > MOST_OWN_COLUMNS

    def place(self, row: int, column: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"{self.request.path}, row {row}{line}, column {self.names[column]!r}"

    def cell(self, column: int) -> str:
        """SQL for one value of a row."""
        return f"nullif(cells[{column + 1}], '')" if self._is_listed else f"c{column}"

    def text(self, column: int) -> str:
        """SQL for one value as text. In a text table, the usual ways to write NULL are NULL."""
        cell, kind = self.cell(column), self.types[column]
        if self.delimiter is not None:
            return rf"(CASE WHEN trim({cell}) NOT IN ('', '\N', 'NULL') THEN trim({cell}) END)"
        return as_text(cell, kind)

    def texts(self, columns: list[int]) -> str:
        """SQL for the list of these values of a row, as text."""
        if not self._is_listed:
            # A float's own digits are those of another double.
            texts = (f"c{at}{'::DOUBLE' * (self.types[at] == 'FLOAT')}::VARCHAR" for at in columns)
            return f"[{', '.join(texts)}]"
        if columns == list(range(columns[0], columns[-1] + 1)):
            return f"cells[{columns[0] + 1}:{columns[-1] + 1}]"
        return f"list_select(cells, {sql_text(str([at + 1 for at in columns]))}::BIGINT[])"

    @cached_property
    def first_values(self) -> list[Any]:
        """The first text or bytes of each column that has any. Empty if there is no row."""
        textual = [at for at, kind in enumerate(self.types) if kind in ("VARCHAR", "BLOB")]
        cells = "cells" if self._is_listed else ", ".join(f"c{at}" for at in textual) or "1"
        rows = self.database.execute(f"SELECT {cells} FROM {self.relation} LIMIT 1").fetchall()
        if not rows:
            return []
        first = dict(zip(textual, rows[0][0] if self._is_listed else rows[0], strict=False))
        gaps = [at for at, cell in first.items() if cell in (None, "", r"\N", "NULL")][:_MOST_GAPS]
        if gaps:
            later = (f"any_value({self.text(at) if self.delimiter else self.cell(at)})" for at in gaps)
            (found,) = self.database.execute(f"SELECT {', '.join(later)} FROM {self.relation}").fetchall()
            first.update(zip(gaps, found, strict=True))
        return [first.get(at) for at in range(len(self.types))]

    def compute(self, expressions: list[str]) -> None:
        """In one pass over the rows, for `computed` to hand out."""
        named = (f"{expression} AS value{at}" for at, expression in enumerate(expressions))
        arrays = self.arrays(f"SELECT {', '.join(named)} FROM {self.relation}")
        self._computed.update(zip(expressions, arrays, strict=True))

    def computed(self, expression: str) -> Array:
        if expression not in self._computed:
            self.compute([expression])
        return self._computed.pop(expression)

    def arrays(self, query: str) -> list[Array]:
        """One for each column of the result, masked where a value is null."""
        return [np.asanyarray(array) for array in self.database.sql(query).fetchnumpy().values()]


@contextmanager
def connected(request: Request, format_name: str) -> Iterator["DuckDBPyConnection"]:
    import duckdb  # Here, so that other formats do not wait for it.

    try:
        with duckdb.connect(config=_SETTINGS) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                yield database
            finally:
                database.interrupt()  # Or closing would wait for a query that Ctrl-C left running.
    except duckdb.OutOfMemoryException as error:
        raise MemoryError from error
    except (duckdb.Error, UnicodeError) as error:
        cause = re.sub(r' in file "[^"]*",?', "", str(error)).partition("\n")[0][:300]  # It names a copy.
        raise KnncheckError(f"{request.path} is truncated, damaged or not {format_name}: {cause}") from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # All that DuckDB leaves of a signal's exception.
            raise KeyboardInterrupt from None
        raise


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_text(cell: str, kind: str) -> str:
    if kind == "BLOB":
        return f"lower(hex({cell}))"
    return f"({cell} ->> '$')" if kind == "JSON" else f"({cell}::VARCHAR)"


def sql_file(database: "DuckDBPyConnection", path: Path) -> str:
    """SQL for this one file. DuckDB takes every name for a pattern, and some relative ones for addresses."""
    whole = str(path.resolve())
    pattern = sql_text(re.sub(r"[*?\[]", r"[\g<0>]", whole))
    encodable = not re.search("[\ud800-\udfff]", whole)
    if not encodable or database.execute(f"FROM glob({pattern})").fetchall() != [(whole,)]:
        raise KnncheckError(f"cannot open {path} by that name", "rename it with letters and digits")
    return pattern


def numbered(relation: str, width: int) -> str:
    return f"{relation} AS input({', '.join(f'c{column}' for column in range(width))})"
