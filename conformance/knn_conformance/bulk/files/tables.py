"""CSV and TSV, parsed by numpy.loadtxt, which rounds each decimal to the nearest double."""

import csv
import re
from array import array
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from knn_conformance.bulk.files.columns import choose_columns, doubtful_columns
from knn_conformance.bulk.files.source import POINT_ROLES, Array, Request, Source
from knn_conformance.bulk.files.table_layout import Layout, Line, layout_of, split
from knn_conformance.errors import KnncheckError

_HEAD_LINES = 64
_NO_CELL = ',;|"\t\r\n '
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ".,"}


def read_table(request: Request) -> Source:
    try:
        with closing(_lines(request)) as lines:
            head = list(islice(lines, _HEAD_LINES))
            count = None if request.rows is None else _count(head) + _count(lines)
        if not head:
            raise KnncheckError(f"{request.path} is empty")
        layout = layout_of(request, head, count)
        commented = None if layout.headed else _commented_header(request, layout)
        layout = replace(layout, names=commented or layout.names)
        columns = choose_columns(request, layout.names)
        if not columns:
            raise KnncheckError(f"{request} leaves no column to read")
        body = _Body(request, layout, columns)
        values = body.words() if request.text else body.numbers()
    except UnicodeDecodeError as error:
        raise KnncheckError(
            f"{request.path} is not UTF-8 text ({error.reason})", "save it as CSV UTF-8"
        ) from error
    except csv.Error as error:
        raise KnncheckError(f"{request.path} is not a table: {error}") from error
    _refuse_row_numbers(request, layout, columns, values)
    names = tuple(layout.names[column] for column in columns if layout.headed or commented)
    return Source(values, str(request), np.asarray(body.lines), columns=names, file_format="text")


def _lines(request: Request) -> Generator[Line, None, None]:
    """The numbered lines that are not blank, a comment, Excel's delimiter note or a code fence."""
    with request.path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.strip(" \n\x1a") and not line.startswith(("# ", "#\n", "sep=", "```")):
                yield number, line


def _commented_header(request: Request, layout: Layout) -> list[str] | None:
    """The names in a comment such as `# a,b,c` just above the first row, as numpy.savetxt writes a header.

    Between spaces, names cannot be told from prose. Columns that are chosen by position stay so.
    """
    by_position = re.fullmatch(r"[-\d, ]+", request.part or "")
    if layout.delimiter is None or layout.first_line < 2 or len(layout.names) < 2 or by_position:
        return None
    with request.path.open(encoding="utf-8-sig") as file:
        line = next(islice(file, layout.first_line - 2, None))
    names = split(line[2:], layout.delimiter) if line.startswith("# ") else []
    fits = len(set(names)) == len(names) == len(layout.names) and all(map(str.isidentifier, names))
    return names if fits else None


def _count(lines: Iterator[Line] | list[Line]) -> int:
    return sum(bool(line.strip(_NO_CELL)) for _, line in lines)


class _Body:
    """Feeds the rows to the parser one by one, and so knows the line of whatever goes wrong."""

    def __init__(self, request: Request, layout: Layout, columns: list[int]) -> None:
        self.request, self.layout, self.columns = request, layout, columns
        self.lines = array("q")
        self.current = ""
        self.marks: dict[str, Line] = {}
        """The first value written with a point, and the first with a comma."""
        self.mark_is_decimal = False

    def words(self) -> Array:
        rows = (split(line, self.layout.delimiter) for line in self._rows())
        return np.array([[cells[column] for column in self.columns] for cells in rows], str)

    def numbers(self) -> Array:
        rows = self._rows() if self.layout.delimiter in (",", None) else map(self._with_points, self._rows())
        try:
            values = np.loadtxt(
                rows,
                delimiter=self.layout.delimiter,
                usecols=self.columns,
                comments=None,
                quotechar='"',
                ndmin=2,
            )
        except UnicodeDecodeError:
            raise
        except ValueError as error:
            raise self._bad_cell() from error
        # A point groups thousands only where semicolons part the columns.
        for mark, (number, cell) in self.marks.items():
            if not self.mark_is_decimal and (mark == "," or self.layout.delimiter == ";"):
                raise KnncheckError(
                    f"{self.request.path}, line {number}: {cell!r} has a decimal or a thousands mark",
                    "save the table with commas between columns, decimal points and no thousands separators",
                )
        return values

    def _rows(self) -> Iterator[str]:
        delimiter, width = self.layout.delimiter, len(self.layout.names)
        empty_line = None
        for number, line in _lines(self.request):
            if number < self.layout.first_line:
                continue
            if not line.strip(_NO_CELL):
                empty_line = empty_line or number
                continue
            if empty_line:
                raise KnncheckError(
                    f"{self.request.path}, row {len(self.lines)} (line {empty_line}): every value is missing",
                    "fill the row in or delete it; deleting it changes the numbers of the rows below",
                )
            self.lines.append(number)
            self.current = line
            if '"' in line or delimiter is None or line.count(delimiter) != width - 1:
                line = self._checked(line)
            yield line

    def _checked(self, line: str) -> str:
        cells, width = split(line, self.layout.delimiter), len(self.layout.names)
        if line.count('"') % 2:
            raise KnncheckError(f"{self._place()}: a quotation mark is not closed")
        if len(cells) < width or any(cells[width:]):
            raise KnncheckError(f"{self._place()}: {len(cells)} values, but row 0 has {width}")
        return line.replace(', "', ',"')

    def _with_points(self, line: str) -> str:
        """Turn decimal commas into points, once it is clear that they are decimal."""
        if not self.mark_is_decimal or any(mark in line for mark in ".," if mark not in self.marks):
            cells = split(line, self.layout.delimiter)
            for cell in (cells[column] for column in self.columns):
                for mark in set(cell) & set(_GROUPED):
                    self.marks.setdefault(mark, (self.lines[-1], cell))
                    self.mark_is_decimal |= not _GROUPED[mark].fullmatch(cell)
            if len(self.marks) > 1:
                found = " and ".join(
                    f"{cell!r} on line {number}" for number, cell in sorted(set(self.marks.values()))
                )
                raise KnncheckError(
                    f"{self._place()}: numbers are written with both points and commas: {found}",
                    "use one decimal mark and no thousands separators",
                )
        return line.replace(",", ".")

    def _place(self) -> str:
        return f"{self.request.path}, row {len(self.lines) - 1} (line {self.lines[-1]})"

    def _bad_cell(self) -> KnncheckError:
        cells = split(self.current, self.layout.delimiter)
        for column in self.columns:
            name, cell = self.layout.names[column], cells[column]
            if not cell:
                return KnncheckError(f"{self._place()}, column {name!r}: the value is missing")
            if not is_number(cell if self.layout.delimiter == "," else cell.replace(",", ".")):
                hint = f"write numbers like 1234.5, or leave the column out with {self.request.path}:-{name}"
                return KnncheckError(f"{self._place()}, column {name!r}: {cell[:40]!r} is not a number", hint)
        return KnncheckError(f"{self._place()}: {self.current.strip()[:60]!r} is not a row of numbers")


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return word.isascii() and "_" not in word


def _refuse_row_numbers(request: Request, layout: Layout, columns: list[int], values: Array) -> None:
    """Without a header, a leading column of row numbers shows only in how it is spelled."""
    if layout.headed or request.part is not None or request.role not in POINT_ROLES:
        return
    if (
        len(columns) < 2
        or len(values) < 5
        or values[0, 0] not in (0, 1)
        or (np.diff(values[:, 0]) != 1).any()
    ):
        return
    if all(
        row[0].isdigit() and not any(cell.lstrip("-").isdigit() for cell in row[1:])
        for row in layout.sample
        if row
    ):
        raise doubtful_columns(request, ["0"], "it counts the rows, and the other columns are decimals")
