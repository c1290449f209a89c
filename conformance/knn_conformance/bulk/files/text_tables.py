"""Opens CSV and its relatives. DuckDB is handed a UTF-8 copy of the rows alone, each in quotes.

Its own detection stays off, because it silently skips a short first row and takes `#N/A` for a comment.
"""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, repeat
from typing import NamedTuple, TextIO

import numpy as np

from knn_conformance.bulk.files import headers
from knn_conformance.bulk.files.blanks import with_nan_lines
from knn_conformance.bulk.files.database import MOST_OWN_COLUMNS, Table, connected, sql_file
from knn_conformance.bulk.files.decoding import decoded, scratch_file
from knn_conformance.bulk.files.source import Array, Request
from knn_conformance.errors import KnncheckError

SAMPLE_ROWS = 64
MAX_ROW_BYTES = 1 << 24
BLOCK_LINES = 512
_ONE_CELL = re.compile(r'"(?<![^\s,;|]")(?:[^"]++|"")*+("|\Z)|[\[({][^\[\](){}\n]*+[\])}]')
_TOTALS = re.compile(r'"?(grand )?(totals?|sum):?"?[,;|\t]', re.IGNORECASE)
_DELIMITER_NOTE = re.compile(r'"?sep=([^"\n])"?[,;\t]*\s*')


class _Record(NamedTuple):
    line: int
    text: str
    quoted_cells: list[str] | None = None
    after_blank: bool = False
    height: int = 1
    """More for a block: lines that have equally many cells, and nothing that needs a closer look."""

    def cells(self, delimiter: str) -> list[str]:
        plain = None if delimiter == " " else delimiter
        return [cell.strip() for cell in self.quoted_cells or self.text.split(plain)]

    def row(self, delimiter: str) -> headers.Row:
        cells = self.cells(delimiter)
        partly_quoted = self.text[0] == '"' and self.text.count('"') < 2 * len(cells)
        return headers.Row(self.line, cells, partly_quoted, self.after_blank)

    @property
    def is_comment(self) -> bool:
        return self.text.startswith(("# ", "#\n", "```"))


@contextmanager
def open_text(request: Request) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    with scratch_file() as copy, connected(request, "a table") as database:
        with decoded(request) as file, copy.open("w", encoding="utf-8", newline="") as out:
            delimiter, records = _records(request, file)
            names, headed, first_line, lines = _copy_rows(request, delimiter, records, out)
        is_narrow = len(names) <= MOST_OWN_COLUMNS
        columns = [f"c{at}" for at in range(len(names))] if is_narrow else ["line"]
        typed = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
        rows = (
            f"read_csv({sql_file(database, copy)}, auto_detect = false, columns = {{{typed}}}, "
            f"header = {lines[0] < first_line}, delim = ',', quote = '\"', escape = '\"', "
            f"new_line = '\\n', max_line_size = {MAX_ROW_BYTES}, buffer_size = {MAX_ROW_BYTES}, "
            "hive_partitioning = false)"
        )
        relation = rows if is_narrow else f"(SELECT string_split(line, chr(0)) AS cells FROM {rows})"
        types, lines = ["VARCHAR"] * len(names), lines[lines >= first_line]
        yield Table(request, database, relation, names, types, "text", headed, (), lines, delimiter)


def _records(request: Request, file: TextIO) -> tuple[str, Iterator[_Record]]:
    head = list(islice(file, 4 * SAMPLE_ROWS))
    if any("\0" in line for line in head):
        raise KnncheckError(f"{request.path} is not text", "save it as CSV UTF-8")
    if head and (note := _DELIMITER_NOTE.fullmatch(head[0])):
        delimiter, head[0] = note[1], "\n"
    else:
        delimiter = _delimiter(request, [line for line in head if not _Record(0, line).is_comment])
    if request.blanks:
        head = with_nan_lines(request, [*head, *file], delimiter)
    return delimiter, _in_blocks(request, chain(head, file), delimiter)


def _delimiter(request: Request, head: list[str]) -> str:
    """The mark that most lines have equally often. Commas come late, because they may be decimal."""
    unquoted = _ONE_CELL.sub("q", "".join(head))
    lines = [line.strip(" ") for line in unquoted.split("\n") if line.strip()]
    body = lines[len(lines) // 2 :]  # Titles come first.
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in body) >= len(body)]

    def evenness(mark: str) -> int:
        return Counter(line.count(mark) for line in lines if mark in line).most_common(1)[0][1]

    if common and lines:
        return max(common, key=evenness)
    spaced = all(len(words) > 1 and any(map(headers.is_value, words)) for words in map(str.split, body))
    return " " if spaced and (request.part or not request.text) else "\t"


def _in_blocks(request: Request, lines: Iterator[str], delimiter: str) -> Iterator[_Record]:
    """The first rows one by one, since they are studied, and then as many at once as can be."""
    start, studied, after_blank = 1, 0, False

    def taken() -> Iterator[str]:
        for line in lines:
            batch.append(line)
            yield line

    while batch := list(islice(lines, BLOCK_LINES)):
        if studied >= SAMPLE_ROWS and (text := _plain_text(batch, delimiter)):
            yield _Record(start, text, height=len(batch))
        else:
            for record in _split(request, enumerate(batch[:], start), taken(), delimiter, after_blank):
                studied += not record.is_comment
                yield record
        start, after_blank = start + len(batch), not batch[-1].strip()


def _plain_text(lines: list[str], delimiter: str) -> str:
    """The lines without their quotes if they make a block, or else nothing."""
    marks = lines[0].count(delimiter)
    if delimiter == " " or not marks or len(lines) < 2 or lines[0].count('"') % 2:
        return ""
    if set(map(str.count, lines, repeat(delimiter))) != {marks}:
        return ""
    text = "".join(["\n", *lines, "" if lines[-1].endswith("\n") else "\n"])
    if '"' in text:
        parts = text.split('"')
        inside, pairs = "".join(parts[1::2]), len(parts) // 2
        opening, closing = (
            sum(text.count(form.format(edge)) for edge in (delimiter, "\n")) for form in ('{}"', '"{}')
        )
        if delimiter in inside or "\n" in inside or not opening == closing == pairs:
            return ""
        text = "".join(parts)
    is_odd = "\0" in text or re.search(rf"\n[\s#`{re.escape(delimiter)}]", text)
    return "" if is_odd else text[1:]


def _split(
    request: Request,
    lines: Iterator[tuple[int, str]],
    later: Iterator[str],
    delimiter: str,
    after_blank: bool,
) -> Iterator[_Record]:
    """Each line that is not blank, with those that its quotes run over."""
    for number, text in lines:
        record = _Record(number, text, None, after_blank)
        if after_blank := not text.strip(" \n\x1a"):
            continue
        if '"' in text and not record.is_comment and (cells := _around_one_quote(text, delimiter)):
            record = _Record(number, text, cells, record.after_blank)
        elif '"' in text and not record.is_comment:
            runs_on = text.count('"') % 2 == 1
            more = chain((line for _, line in lines), later) if runs_on else ()
            source = chain([text.strip() + "\n" if delimiter == " " else text], more)
            try:
                cells = next(csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=runs_on))
            except csv.Error as error:
                cause = f"a quotation mark is not closed, or is misplaced ({error})"
                raise KnncheckError(f"{request.path}, line {number}: {cause}") from error
            record = _Record(number, text, cells, record.after_blank)
        yield record


def _around_one_quote(text: str, delimiter: str) -> list[str]:
    """The cells, if just one is in quotes. A vector is, and `csv` would take it a character at a time."""
    before, _, rest = text.removesuffix("\n").partition('"')
    inside, closed, after = rest.partition('"')
    if not closed or '"' in after or delimiter == " " or not {before[-1:], after[:1]} <= {"", delimiter}:
        return []
    return [*before.split(delimiter)[:-1], inside, *after.split(delimiter)[1:]]


def _copy_rows(
    request: Request, delimiter: str, records: Iterator[_Record], out: TextIO
) -> tuple[list[str], bool, int, Array]:
    """The names, whether the file gave them, the first line of data, and the line of each row copied."""
    head: list[_Record] = []
    sample: list[_Record] = []
    for record in records:
        head.append(record)
        sample += [] if record.is_comment else [record]
        if len(sample) == SAMPLE_ROWS:
            break
    rows = headers.table_start(request, [record.row(delimiter) for record in sample])
    top, width = rows[0], len(rows[0].cells)
    body = (
        _Record(top.line, record.text, top.cells) if record.line == top.line else record
        for record in chain(head, records)
        if record.line >= top.line
    )
    lines = _write(request, delimiter, width, body, out, headers.is_clear_header(rows))
    if headers.is_header(request, rows, len(lines)):
        if len(lines) == 1 and request.role != "answers":  # A long table may have no line at all.
            raise KnncheckError(f"{request.path} holds no rows of numbers")
        return top.cells, True, top.line + 1, lines
    above = next((each.text[2:] for each in head if each.line == top.line - 1 and each.is_comment), "")
    names = headers.commented_names(request, _Record(0, above).cells(delimiter), width, delimiter)
    return names or [str(column) for column in range(width)], bool(names), top.line, lines


def _write(
    request: Request, delimiter: str, width: int, records: Iterable[_Record], out: TextIO, headed: bool
) -> Array:
    """Every row, with `width` cells. What might be a row is never skipped: that would renumber the rest."""
    lines, empty_line, after_blanks, last = array("q"), 0, [], ""
    between = '","' if width <= MOST_OWN_COLUMNS else "\0"

    def one_by_one() -> Iterator[_Record]:
        """A block is copied here if it fits."""
        nonlocal last
        for record in records:
            if record.height == 1:
                yield record
            elif empty_line or record.text.count(delimiter) != record.height * (width - 1):
                texts = record.text.split("\n")[:-1]
                yield from (_Record(line, f"{text}\n") for line, text in enumerate(texts, record.line))
            else:
                out.write('"' + record.text[:-1].replace(delimiter, between).replace("\n", '"\n"') + '"\n')
                lines.frombytes(np.arange(record.line, record.line + record.height, dtype=np.int64).tobytes())
                last = record.text[record.text.rindex("\n", 0, -1) + 1 :]

    def refusal(line: int, cause: str, hint: str | None = None) -> KnncheckError:
        return KnncheckError(
            f"{request.path}, row {max(len(lines) - headed, 0)} (line {line}): {cause}", hint
        )

    for record in one_by_one():
        line, text, quoted_cells, after_blank, _ = record
        if record.is_comment:
            if text.count(delimiter) == width - 1 > 0 and delimiter != " ":
                hint = "if it is a comment, delete it; if it is a row, put its first cell in quotes"
                raise refusal(line, "it starts like a comment, but has the cells of a row", hint)
            continue
        if not text.lstrip(f'{delimiter}" \n') and not any(record.cells(delimiter)):
            empty_line = empty_line or line
            continue
        if empty_line:
            hint = "fill the row in or delete it; deleting it changes the numbers of the rows below"
            raise refusal(empty_line, "every value is missing", hint)
        if not quoted_cells and delimiter != " " and text.count(delimiter) == width - 1:
            joined = text.removesuffix("\n").replace(delimiter, between)
        else:
            cells = record.cells(delimiter)
            if len(cells) < width or any(cells[width:]):
                hint = (
                    "give each column a name, and write decimals with a point where commas part the columns"
                )
                raise refusal(line, f"{len(cells)} values, but the table has {width} columns", hint)
            joined = between.join([cell.replace('"', '""') for cell in cells[:width]])
        if "\0" in ("".join(quoted_cells) if quoted_cells else text):
            raise refusal(line, "it is not text", "save it as CSV UTF-8")
        out.write(f'"{joined}"\n')
        lines.append(line)
        last = text
        if after_blank and width == 1:
            after_blanks.append(line)
    if width > 1 and len(lines) > 2 and request.role != "answers" and _TOTALS.match(last):
        raise KnncheckError(
            f"{request.path}, line {lines[-1]}: the last line may be totals",
            "if it is, delete it; if it is a row, change its first cell",
        )
    # Where the number of rows is known, it tells. So does a blank line after every row.
    if request.rows is None and 0 < len(after_blanks) < len(lines) - 1:
        raise KnncheckError(
            f"{request.path}, line {after_blanks[0] - 1}: a blank line in a lone column may be a lost value",
            "fill it in or delete it",
        )
    return np.asarray(lines)
