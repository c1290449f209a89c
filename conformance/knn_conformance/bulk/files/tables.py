"""Turns the chosen columns of any table into an array. DuckDB parses each decimal to the nearest double."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from knn_conformance.bulk.files.bit_cells import holds_bits, holds_bytes, read_bits, read_bytes
from knn_conformance.bulk.files.blanks import NAN_IF_BLANK, with_nan
from knn_conformance.bulk.files.columns import choose_columns, names_of, refuse_doubtful
from knn_conformance.bulk.files.conditions import meeting
from knn_conformance.bulk.files.database import LIST, NATIVE, Table, as_text, sql_text
from knn_conformance.bulk.files.headers import is_value
from knn_conformance.bulk.files.key_columns import key_positions, read_key, refuse_shuffled
from knn_conformance.bulk.files.selection import HEADER, ColumnChoice
from knn_conformance.bulk.files.source import POINT_ROLES, Array, LoadedArray, Request
from knn_conformance.errors import KnncheckError

# DuckDB's own cast from these is not always to the nearest double, so they go by way of their digits.
_DIGITS = re.compile(r"DECIMAL\(.*\)|U?HUGEINT")
_NUMBERS = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL\(.*\)")
_NUMERAL = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*", re.IGNORECASE)
_LONGEST_REMARK = 60
_VECTOR_NAME = re.compile("embedding|vector", re.IGNORECASE)
_WRITTEN_LIST = re.compile(r"\s*[\[{(]\s*[-+]?\.?\d.*[\]})]\s*", re.DOTALL)
# DuckDB would also take 2020_01 and +-1 for numbers.
_NUMBER = "CASE WHEN NOT (contains(cell, '_') OR contains(cell, '+-')) THEN try_cast({} AS DOUBLE) END"
_TRUTH = "CASE lower(trim(cell)) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
_GROUPED = r"regexp_full_match(trim(cell), '[-+]?[1-9]\d{0,2}[.,]\d{3}')"


def read_table(opened: Callable[[Request], AbstractContextManager[Table]], request: Request) -> LoadedArray:
    with opened(request) as table:
        return table_values(table)


def table_values(table: Table) -> LoadedArray:
    request, names = table.request, names_of(table)
    if not (first := table.first_values):
        raise KnncheckError(f"{request} is empty")
    keys, tested = key_positions(table, request.role in POINT_ROLES), set[int]()
    if request.where is not None:
        exists, tested = meeting(table, request.where)
        table = replace(table, exists=exists)
    numeric = {
        at
        for at, (cell, kind) in enumerate(zip(first, table.types, strict=True))
        if (_NUMERAL.fullmatch(cell or "") if table.delimiter else _NUMBERS.fullmatch(kind))
    }
    # A number that the condition tests may also be a coordinate, and a list that it tests may be the vector.
    lists = _lists_of(table, first)
    apart = {*keys.values(), *(tested - numeric - set(lists))}
    if request.role in ("predictions", "probabilities"):  # A record's fields are columns already.
        apart |= {at for at, kind in enumerate(table.types) if kind.startswith("STRUCT(")}
    candidates = [at for at in range(len(names)) if at not in keys.values()]
    alone = ColumnChoice.of(request).kept or [names[at] for at in candidates if at not in tested]
    bytes_at = {at for at in candidates if holds_bytes(table, first[at])}
    bits_at = {at for at in candidates if holds_bits(table, at, first[at], alone == [names[at]])}
    vectors = {*lists, *bits_at} or bytes_at  # Beside a vector, bytes are a hash or a picture.
    # Beside numbers, text such as (1, 2) is as likely to be a remark as to be the data.
    evident = any(len(first[at] or "") > _LONGEST_REMARK or _VECTOR_NAME.search(names[at]) for at in vectors)
    rivals = [at for at, cell in enumerate(first) if table.delimiter and not evident and is_value(cell or "")]
    chosen = choose_columns(table, vectors, set(rivals) - vectors, apart - vectors)
    if request.follows and not keys:
        refuse_shuffled(table, chosen)
    cells: Literal["numbers", "bits", "bytes"] = "numbers"
    if request.text and not LIST.fullmatch(table.types[chosen[0]]):
        values = _labels(table, chosen[0])
    elif chosen[0] in lists:
        values = _vectors(table, chosen[0], first[chosen[0]])
    elif chosen[0] in bits_at:
        values, cells = read_bits(table, chosen[0]), "bits"
    elif chosen[0] in bytes_at and len(chosen) == 1:
        values, cells = read_bytes(table, chosen[0]), "bytes"
    else:
        values = _coordinates(table, chosen, tested)
    if table.lines is not None and len(values) != len(table.lines):
        raise KnncheckError(f"{request.path} has {len(table.lines):,} rows, but {len(values):,} were parsed")
    read = {*chosen, *keys.values()}
    return LoadedArray(
        values,
        str(request),
        table.lines,
        columns=tuple(names[column] for column in chosen if table.headed),
        left_out=tuple(name for column, name in enumerate(names) if column not in read),
        file_format=table.file_format,
        keys={name: read_key(table, column) for name, column in keys.items()},
        exists=table.exists,
        cells=cells,
    )


def numbers_of(table: Table, column: int, needed: Array) -> Array:
    """One column, in its own precision if it has one. Only the `needed` rows must have a number."""
    table = replace(table, exists=needed)
    if NATIVE.fullmatch(table.types[column]):
        values = _present(table, column, table.computed(table.cell(column)))
        return values if values.dtype.kind == "f" else values.astype(np.float64)
    if table.delimiter and not np.ma.is_masked(values := table.computed(likely_number(table, column))):
        return np.asarray(values)
    return _parsed(_Cells(table, table.texts([column]), [column]))[:, 0] if len(needed) else np.empty(0)


def likely_number(table: Table, column: int) -> str:
    """SQL for a column of a text table. It is NULL where a cell needs more care."""
    return _NUMBER.format("cell").replace("cell", table.cell(column))


def _lists_of(table: Table, first: list[Any]) -> list[int]:
    """The columns with a list of numbers in each cell."""
    return [
        column
        for column, (cell, kind) in enumerate(zip(first, table.types, strict=True))
        if LIST.fullmatch(kind) or (isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell))
    ]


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
    text = as_text(cell, kind)
    (values,) = table.arrays(f"SELECT {cell if NATIVE.fullmatch(kind) else text} FROM {table.relation}")
    if table.request.blanks and np.ma.is_masked(values):
        values = with_nan(values, True)
    values = _present(table, column, values)
    if values.dtype.kind in "OU":
        values = np.char.strip(values.astype(str)) if table.delimiter else values.astype(str)
    return values[:, None]


def _coordinates(table: Table, chosen: list[int], tested: set[int]) -> Array:
    types = [table.types[column] for column in chosen]
    try:
        if table.delimiter is None:
            _refuse_other_types(table, chosen, types)
        if all(map(NATIVE.fullmatch, types)):
            arrays = table.arrays(f"SELECT {', '.join(map(table.cell, chosen))} FROM {table.relation}")
            values = np.column_stack([_present(table, *each) for each in zip(chosen, arrays, strict=True)])
        else:
            values = _parsed(_Cells(table, table.texts(chosen), chosen))
    except KnncheckError:
        refuse_doubtful(
            table, chosen, None, tested
        )  # An identifier that is no number is best reported as one.
        raise
    refuse_doubtful(table, chosen, values, tested)
    return values


def _refuse_other_types(table: Table, chosen: list[int], types: list[str]) -> None:
    """Text that a typed file keeps as text, such as postal codes, is read as numbers only if it is named."""
    named = ColumnChoice.of(table.request).kept
    for column, kind in zip(chosen, types, strict=True):
        if not (NATIVE.fullmatch(kind) or _DIGITS.fullmatch(kind) or kind == "JSON" or named):
            holds = "text" if kind == "VARCHAR" else f"{kind:.60}"
            raise KnncheckError(
                f"{table.request.path}: column {table.names[column]!r} holds {holds}, not numbers",
                _leave_out(table, column),
            )


def _vectors(table: Table, column: int, first: object) -> Array:
    """A column of lists, or of text such as [1, 2], {1,2} or NumPy's [1. 2.]."""
    row, listed = table.cell(column), LIST.fullmatch(table.types[column])
    if not listed and (plain := _plain_vectors(table, column, str(first).count(",") + 1)) is not None:
        return plain
    if not listed:
        inner = f"trim({table.text(column)}, '[]{{}}() ')"
        row = f"string_split({inner}, ',')" if "," in str(first) else rf"regexp_extract_all({inner}, '\S+')"
    lengths = _present(table, column, table.arrays(f"SELECT len({row}) FROM {table.relation}")[0])
    if (is_blank := np.isnan(lengths)).any():
        width = int(np.nan_to_num(lengths).max())
        lengths = np.where(is_blank, width, lengths)
        row = f"coalesce({row}[:], list_resize([], {width}))"
    start = 0 if table.exists is None else int(table.exists.argmax())
    width = int(lengths[start])
    ragged = lengths != width
    for at in np.flatnonzero(ragged if table.exists is None else ragged & table.exists)[:1]:
        cause = f"the list is not {width} values long, as row {start} is"
        raise KnncheckError(f"{table.place(at, column)}: {cause}")
    if not width:
        raise KnncheckError(f"{table.place(start, column)}: the list is empty")
    if ragged.any():
        row = f"list_resize(CASE WHEN len({row}) = {width} THEN {row}[:] ELSE [] END, {width})"
    if not (listed and NATIVE.fullmatch(listed[1])):
        return _parsed(_Cells(replace(table, delimiter=None), f"{row}::VARCHAR[]", [column] * width))
    values = _Cells(table, row, [column] * width).each("cell")
    return _present(table, column, values.reshape(-1, width), "a value of the list")


def _plain_vectors(table: Table, column: int, width: int) -> Array | None:
    """One pass, if every cell is as plain as [1,2] or {1,2}."""
    cell = table.cell(column)
    odd = " OR ".join(f"contains({cell}, {sql_text(mark)})" for mark in ("_", "+-", "'", '"'))
    cast = f"try_cast(replace(replace({cell}, '{{', '['), '}}', ']') AS DOUBLE[])"
    lists = f"SELECT CASE WHEN NOT ({odd}) THEN {cast} END AS list FROM {table.relation}"
    padded = f"list_resize(CASE WHEN len(list) = {width} THEN list ELSE [] END, {width})"
    values = _spared(table, table.arrays(f"SELECT unnest({padded}) FROM ({lists})")[0])
    return None if np.ma.is_masked(values) else np.asarray(values).reshape(-1, width)


def _spared(table: Table, values: Array) -> Array:
    """With 0 for whatever is missing in the rows that do not exist."""
    if table.exists is None or not np.ma.is_masked(values):
        return values
    missing = np.ma.getmaskarray(values).reshape(len(table.exists), -1) & table.exists[:, None]
    return np.ma.array(np.ma.filled(values, 0), mask=missing.reshape(values.shape))


def _present(table: Table, column: int, values: Array, what: str = "the value") -> Array:
    values = _spared(table, values)
    if np.ma.is_masked(values):
        if table.request.blanks:
            return with_nan(values, False)
        row = np.unravel_index(np.ma.getmaskarray(values).argmax(), values.shape)[0]
        raise KnncheckError(f"{table.place(int(row), column)}: {what} is missing")
    return np.asarray(values)


def _parsed(cells: _Cells) -> Array:
    values = cells.each(_NUMBER.format("cell"))
    commas = cells.table.delimiter is not None and np.ma.is_masked(values)
    if np.ma.is_masked(values):
        spelling = "replace(trim(cell), ',', '.')" if commas else "trim(cell)"
        readings = [_NUMBER.format(spelling), _TRUTH, *[NAN_IF_BLANK] * cells.table.request.blanks]
        values = _spared(cells.table, cells.each(f"coalesce({', '.join(readings)})"))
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
