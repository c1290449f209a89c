"""Turns the chosen columns of any table into an array. DuckDB parses each decimal to the nearest double."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from knn_conformance.bulk.files.columns import choose_columns, names_of, refuse_doubtful
from knn_conformance.bulk.files.database import Table
from knn_conformance.bulk.files.headers import is_value
from knn_conformance.bulk.files.selection import HEADER, ColumnChoice
from knn_conformance.bulk.files.source import Array, LoadedArray, Request
from knn_conformance.errors import KnncheckError

_NATIVE = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE")
# DuckDB's own cast from these is not always to the nearest double, so they go by way of their digits.
_DIGITS = re.compile(r"DECIMAL\(.*\)|U?HUGEINT")
_LIST = re.compile(r"(.*)\[\d*\]")
_WRITTEN_LIST = re.compile(r"\s*[\[{(]\s*[-+]?\.?\d.*[\]})]\s*", re.DOTALL)
# DuckDB would also take 2020_01 and +-1 for numbers.
_NUMBER = "CASE WHEN NOT (contains(cell, '_') OR contains(cell, '+-')) THEN try_cast({} AS DOUBLE) END"
_TRUTH = "CASE lower(trim(cell)) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
_GROUPED = r"regexp_full_match(trim(cell), '[-+]?[1-9]\d{0,2}[.,]\d{3}')"


def read_table(opened: Callable[[Request], AbstractContextManager[Table]], request: Request) -> LoadedArray:
    with opened(request) as table:
        if not (first_row := table.first_row()):
            raise KnncheckError(f"{request} is empty")
        vectors = {
            column: cell
            for column, (cell, kind) in enumerate(zip(first_row, table.types, strict=True))
            if _LIST.fullmatch(kind) or (isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell))
        }
        # Beside numbers, text such as (1, 2) is as likely to be a remark as to be the data.
        rivals = [at for at, cell in enumerate(first_row) if table.delimiter and is_value(cell or "")]
        chosen, names = choose_columns(table, vectors, set(rivals) - set(vectors)), names_of(table)
        if request.text and not _LIST.fullmatch(table.types[chosen[0]]):
            values = _labels(table, chosen[0])
        elif chosen[0] in vectors:
            values = _vectors(table, chosen[0], vectors[chosen[0]])
        else:
            values = _coordinates(table, chosen)
        if table.lines is not None and len(values) != len(table.lines):
            raise KnncheckError(
                f"{request.path} has {len(table.lines):,} rows, but {len(values):,} were parsed"
            )
    read = set(chosen)
    return LoadedArray(
        values,
        str(request),
        table.lines,
        columns=tuple(names[column] for column in chosen if table.headed),
        left_out=tuple(name for column, name in enumerate(names) if column not in read),
        file_format=table.file_format,
    )


@dataclass(frozen=True)
class _Cells:
    """The values of some columns, or of a column of lists, as one run in the order of the rows."""

    table: Table
    row: str
    """SQL for the list of a row's values."""
    columns: list[int]
    """The column that each of them is in."""

    def each(self, expression: str) -> Array:
        (values,) = self.table.arrays(f"SELECT {expression} FROM ({self._query})")
        return values

    def first(self, condition: str) -> int | None:
        flags = self.each(f"coalesce({condition}, false)")
        return int(flags.argmax()) if flags.any() else None

    def any(self, condition: str) -> bool:
        return bool(len(self.table.arrays(f"SELECT 1 FROM ({self._query}) WHERE {condition} LIMIT 1")[0]))

    def text(self, position: int) -> str:
        row, at = divmod(position, len(self.columns))
        query = f"SELECT ({self.row})[{at + 1}]::VARCHAR FROM {self.table.relation} LIMIT 1 OFFSET {row}"
        return str(self.table.database.execute(query).fetchall()[0][0] or "").strip()

    def place(self, position: int) -> str:
        row, at = divmod(position, len(self.columns))
        return self.table.place(row, self.columns[at])

    @property
    def _query(self) -> str:
        return f"SELECT unnest(cells) AS cell FROM (SELECT {self.row} AS cells FROM {self.table.relation})"


def _labels(table: Table, column: int) -> Array:
    kind, cell = table.types[column], table.cell(column)
    text = f"{cell} ->> '$'" if kind == "JSON" else f"{cell}::VARCHAR"
    (values,) = table.arrays(f"SELECT {cell if _NATIVE.fullmatch(kind) else text} FROM {table.relation}")
    values = _present(table, column, values)
    if values.dtype.hasobject:
        values = np.char.strip(values.astype(str)) if table.delimiter else values.astype(str)
    return values[:, None]


def _coordinates(table: Table, chosen: list[int]) -> Array:
    types = [table.types[column] for column in chosen]
    try:
        if table.delimiter is None:
            _refuse_other_types(table, chosen, types)
        if all(map(_NATIVE.fullmatch, types)):
            arrays = table.arrays(f"SELECT {', '.join(map(table.cell, chosen))} FROM {table.relation}")
            values = np.column_stack([_present(table, *each) for each in zip(chosen, arrays, strict=True)])
        else:
            values = _parsed(_Cells(table, table.texts(chosen), chosen))
    except KnncheckError:
        refuse_doubtful(table, chosen, None)  # An identifier that is no number is best reported as one.
        raise
    refuse_doubtful(table, chosen, values)
    return values


def _refuse_other_types(table: Table, chosen: list[int], types: list[str]) -> None:
    """Text that a typed file keeps as text, such as postal codes, is read as numbers only if it is named."""
    named = ColumnChoice.of(table.request).kept
    for column, kind in zip(chosen, types, strict=True):
        if not (_NATIVE.fullmatch(kind) or _DIGITS.fullmatch(kind) or kind == "JSON" or named):
            holds = "text" if kind == "VARCHAR" else f"{kind:.60}"
            raise KnncheckError(
                f"{table.request.path}: column {table.names[column]!r} holds {holds}, not numbers",
                _leave_out(table, column),
            )


def _vectors(table: Table, column: int, first: object) -> Array:
    """A column of lists, or of text such as [1, 2], {1,2} or NumPy's [1. 2.]."""
    row, listed = table.cell(column), _LIST.fullmatch(table.types[column])
    if not listed:
        inner = f"trim({row}, '[]{{}}() ')"
        row = f"string_split({inner}, ',')" if "," in str(first) else rf"regexp_extract_all({inner}, '\S+')"
    lengths = _present(table, column, table.arrays(f"SELECT len({row}) FROM {table.relation}")[0])
    width = int(lengths[0])
    for at in np.flatnonzero(lengths != width)[:1]:
        raise KnncheckError(f"{table.place(at, column)}: the list is not {width} values long, as row 0 is")
    if not width:
        raise KnncheckError(f"{table.place(0, column)}: the list is empty")
    if not (listed and _NATIVE.fullmatch(listed[1])):
        return _parsed(_Cells(replace(table, delimiter=None), f"{row}::VARCHAR[]", [column] * width))
    values = _Cells(table, row, [column] * width).each("cell")
    return _present(table, column, values.reshape(-1, width), "a value of the list")


def _present(table: Table, column: int, values: Array, what: str = "the value") -> Array:
    if np.ma.is_masked(values):
        row = np.unravel_index(np.ma.getmaskarray(values).argmax(), values.shape)[0]
        raise KnncheckError(f"{table.place(int(row), column)}: {what} is missing")
    return np.asarray(values)


def _parsed(cells: _Cells) -> Array:
    values = cells.each(_NUMBER.format("cell"))
    commas = cells.table.delimiter is not None and np.ma.is_masked(values)
    if np.ma.is_masked(values):
        spelling = "replace(trim(cell), ',', '.')" if commas else "trim(cell)"
        values = cells.each(f"coalesce({_NUMBER.format(spelling)}, {_TRUTH})")
    if np.ma.is_masked(values):
        at = int(np.ma.getmaskarray(values).argmax())
        cell, leave_out = cells.text(at), _leave_out(cells.table, cells.columns[at % len(cells.columns)])
        if not cell:
            raise KnncheckError(f"{cells.place(at)}: the value is missing", leave_out)
        hint = "write numbers like 1234.5" + (f", or {leave_out}" if leave_out else "")
        request = cells.table.request
        no_numbers = np.ma.getmaskarray(values)[: len(cells.columns)].all()
        if no_numbers and not cells.table.headed and ColumnChoice.of(request).header is None:
            hint = f"if the line names the columns, write {ColumnChoice.of(request).spelled(request, HEADER)}"
        raise KnncheckError(f"{cells.place(at)}: {cell[:40]!r} is not a number", hint)
    # A point groups thousands only where semicolons part the columns.
    if (commas and cells.any("contains(cell, ',')")) or cells.table.delimiter == ";":
        _refuse_doubtful_marks(cells)
    return np.asarray(values).reshape(-1, len(cells.columns))


def _refuse_doubtful_marks(cells: _Cells) -> None:
    conditions = [f"contains(cell, '{mark}')" for mark in ".,"]
    found = [condition for condition in conditions if cells.any(condition)]
    if len(found) == 1 and cells.any(f"{found[0]} AND NOT {_GROUPED}"):
        return
    places = sorted(cells.first(condition) or 0 for condition in found)
    if len(places) == 2:
        raise KnncheckError(
            f"{cells.place(places[1])}: numbers are written with both points and commas: "
            + " and ".join(repr(cells.text(at)) for at in places),
            "use one decimal mark and no thousands separators",
        )
    for at in places:
        raise KnncheckError(
            f"{cells.place(at)}: {cells.text(at)!r} has a decimal or a thousands mark",
            "save the table with commas between columns, decimal points and no thousands separators",
        )


def _leave_out(table: Table, column: int) -> str | None:
    selection, name = ColumnChoice.of(table.request), names_of(table)[column]
    if selection.kept or len(table.names) - len(selection.dropped) < 2:
        return None
    return f"leave the column out with {selection.spelled(table.request, f'-{name}')}"
