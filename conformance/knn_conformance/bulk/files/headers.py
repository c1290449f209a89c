"""Decides whether the first line of a text table names its columns, and refuses where it may or may not."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high

from knn_conformance.bulk.files.selection import HEADER, NO_HEADER, ColumnChoice
from knn_conformance.bulk.files.source import Request
from knn_conformance.errors import KnncheckError

# Whatever may have been meant as a value, so that a bad first row is reported and not taken for a header.
_VALUE = re.compile(
    r"[-+−(\[{$€£'=\s]*+[.,]?\d(?:[\d.,'\s]|e?[-+]?(?=\d))*+[%)\]}\s-]*"
    r"|[-+]?(nan|inf|infinity)|(?-i:NA|na|<NA>|\\N)|#?n/a|null|none|true|false|\?|-|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_LABEL_HEADING = re.compile(r"(label|target|prediction)s?|pred(icted)?|class|category", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?\d+")


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def is_heading(request: Request, cell: str) -> bool:
    """Whether the first cell of a column is surely its name."""
    return bool(_LABEL_HEADING.fullmatch(cell)) if request.text else not is_value(cell)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    partly_quoted: bool
    """The first cell is in quotes, and some other is not."""
    after_blank: bool

    @property
    def filled(self) -> list[str]:
        """Without the empty cells that a spreadsheet adds at the end."""
        return self.cells[: max((at + 1 for at, cell in enumerate(self.cells) if cell), default=0)]


def table_start(request: Request, rows: list[Row]) -> list[Row]:
    """The rows from the header or first row on, which has just as many cells as the table has columns."""
    while rows and not rows[-1].filled:
        rows = rows[:-1]
    if not rows:
        raise KnncheckError(f"{request.path} is empty")
    width = median_high(len(row.filled) for row in rows[len(rows) // 2 :])
    top, *below = rows = _without_titles(request, rows, width)
    unheaded = len(top.cells) == width - 1 and _start_with_row_names(below)
    cells = ["", *top.cells] if unheaded else top.cells[: max(width, len(top.filled), 1)]
    return [replace(top, cells=cells), *below]


def _start_with_row_names(rows: list[Row]) -> bool:
    """R's write.table gives their column no heading. They are quoted, or count from the start."""
    firsts = [row.cells[0] for row in rows]
    counted = len(rows) > 4 and any(
        firsts == [str(start + at) for at in range(len(rows))] for start in (0, 1)
    )
    return counted or all(row.partly_quoted for row in rows)


def _without_titles(request: Request, rows: list[Row], width: int) -> list[Row]:
    """Titles stand above a header. They are narrower than the table, or set apart from a lone column."""
    for start, (title, row) in enumerate(pairwise(rows), 1):
        if len(title.filled) >= max(width, 2) or is_value(title.cells[0]):
            break
        below = rows[start:]
        if len(row.filled) >= width > 1 and _names_columns(request, below):
            return below
        apart = not title.filled or (row.after_blank and not all(each.after_blank for each in below))
        if width == 1 and apart and row.filled and (request.text or is_clear_header(below)):
            return below
    return rows


def _names_columns(request: Request, rows: list[Row]) -> bool:
    return (
        is_clear_header(rows)
        or not any(map(is_value, rows[0].cells))
        or bool(ColumnChoice.of(request).header)
    )


def _over_values(rows: list[Row]) -> dict[int, str]:
    """The first row's cells in the columns that hold values further down."""
    below = rows[1:9]

    def holds_values(at: int) -> bool:
        cells = [row.cells[at] for row in below if at < len(row.cells) and row.cells[at]]
        return 2 * sum(map(is_value, cells)) > len(cells)

    return {at: cell for at, cell in enumerate(rows[0].cells) if holds_values(at)}


def is_clear_header(rows: list[Row]) -> bool:
    cells = [cell for cell in _over_values(rows).values() if cell]
    mistyped = len(cells) == 1 and cells[0][0].isdigit()
    return bool(cells) and not mistyped and not any(map(is_value, cells))


def is_header(request: Request, rows: list[Row], count: int) -> bool:
    """`rows` are the first few of `count`."""
    selection, top = ColumnChoice.of(request), rows[0].filled
    if selection.header is not None:
        return selection.header
    positions = {str(at) for at in range(len(top))}
    mentioned = (*selection.mentioned, *request.keys)
    is_label = request.text and any(row.filled == top for row in rows[1:])  # A header is not among them.
    if (is_clear_header(rows) and not is_label) or any(
        name in top and name not in positions for name in mentioned
    ):
        return True
    if request.training_columns and set(request.training_columns) <= set(top):
        return True
    cells = _over_values(rows)
    spare_row = request.rows is not None and count > request.rows
    if not cells:
        if not request.text:
            return bool(top) and not any(map(is_value, top))
        if is_label:
            return False
        if spare_row or any(map(_LABEL_HEADING.fullmatch, top)):
            return True
        if 8 * len({tuple(row.filled) for row in rows[1:]}) < len(rows):
            raise _either(request, rows[0])  # The only one of its class, or a header over a label too few.
        return False
    numerals = {at: cell for at, cell in cells.items() if is_value(cell)}
    counts = bool(numerals) and list(numerals.values()) == [str(at) for at in range(len(numerals))]
    if top and not top[0] and (counts or not numerals):
        return True
    if request.role == "probabilities" and spare_row and all(map(_WHOLE.fullmatch, numerals.values())):
        return len(set(numerals.values())) == len(numerals)  # Classes, in any order.
    words = any(cell and not is_value(cell) for cell in cells.values())
    if not (counts or (words and numerals) or _look_like_names(numerals, rows[1:])):
        return False
    if request.rows is not None:
        return spare_row
    if counts and len(numerals) > 1 and words:
        return True
    if counts and len(numerals) > 2 and _all_decimals(numerals, rows[1:]):
        return True
    raise _either(request, rows[0])


def _either(request: Request, row: Row) -> KnncheckError:
    selection, top = ColumnChoice.of(request), row.filled
    by_name = selection.renamed({str(at): cell for at, cell in enumerate(top) if cell})
    return KnncheckError(
        f"{request.path}, line {row.line}: {','.join(top[:4])[:80]}{'...' if len(top) > 4 else ''} "
        "may be a header or the first row",
        f"write {by_name.spelled(request, HEADER)} if it names the columns, "
        f"or {selection.spelled(request, NO_HEADER)} if it is a row",
    )


def _all_decimals(numerals: dict[int, str], below: list[Row]) -> bool:
    return not any(_WHOLE.fullmatch(row.cells[at]) for row in below for at in numerals if at < len(row.cells))


def _look_like_names(numerals: dict[int, str], below: list[Row]) -> bool:
    """Numbers that head columns, as years and wavelengths do, run in order and are unlike those below."""
    try:
        top = [float(cell.replace(",", ".")) for cell in numerals.values()]
        if not _in_order(top) and not all(map(_WHOLE.fullmatch, numerals.values())):
            return False  # The usual case, which need not wait for the rows below.
        rest = [[float(row.cells[at].replace(",", ".")) for at in numerals] for row in below]
    except (ValueError, IndexError):
        # Such as dates. What is no number over numbers is reported as a bad cell, if its column is read.
        return all(map(_WHOLE.fullmatch, numerals.values())) and _all_decimals(numerals, below)
    if not top or not _in_order(top):
        return False
    years = [all(1800 <= value <= 2200 and value.is_integer() for value in row) for row in (top, *rest)]
    if years[0] and not any(years[1:]):
        return True
    if len(top) == 1:
        return False
    far_larger = all(abs(top[at]) > 10 * abs(value) for row in rest for at, value in enumerate(row))
    whole = all(map(_WHOLE.fullmatch, numerals.values()))
    even = len(top) > 2 and len({round(b - a, 9) for a, b in pairwise(top)}) == 1
    alone_in_order = sum(map(_in_order, rest)) < len(rest) / 2
    return (
        far_larger
        or (whole and _all_decimals(numerals, below) and (len(top) > 2 or len(below) > 4))
        or (even and (len(top) > 4 or min(top) >= 10) and alone_in_order)
        or (even and top[:2] == [1, 2] and not any(row[1] - row[0] == row[2] - row[1] == 1 for row in rest))
        or (len(top) > 7 and alone_in_order)
    )


def _in_order(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def commented_names(request: Request, cells: list[str], width: int, delimiter: str) -> list[str]:
    """The names in a comment such as `# a,b,c` just above the first row, as numpy.savetxt writes a header.

    Between spaces, names cannot be told from prose. Columns that are chosen by position stay so.
    """
    by_position = any(name.isdigit() for name in ColumnChoice.of(request).mentioned)
    fits = len(set(cells)) == len(cells) == width > 1 and all(map(str.isidentifier, cells))
    return cells if fits and delimiter != " " and not by_position else []
