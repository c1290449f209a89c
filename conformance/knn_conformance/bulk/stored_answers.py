"""Stored answers as row numbers for each query, and other inputs in the order of the rows or queries."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.files.answer_tables import (
    AnswerLines,
    answer_lines,
    long_names,
    refuse_ignored_queries,
)
from knn_conformance.bulk.files.columns import leaving_out, listed, names_of
from knn_conformance.bulk.files.containers import STORED_IDS
from knn_conformance.bulk.files.database import Table
from knn_conformance.bulk.files.ids import Ids
from knn_conformance.bulk.files.reading import Data, WrongCount, checked, locate, note, opened_table, read
from knn_conformance.bulk.files.source import Array, LoadedArray, Role
from knn_conformance.bulk.files.tables import table_values
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Indices, offsets_of

PADDING = -1
_MOST_PADDING = 1 << 26


@dataclass(frozen=True, eq=False)
class StoredAnswers:
    rows: Indices
    """A line of row numbers for each query, padded with -1."""
    source: LoadedArray
    """Its values are `rows`, and its lines are where each query's answer starts."""
    ranked: bool = False
    """A long table has a rank column, and so claims an order."""
    measure: str | None = None
    """distance or score, where a table's column says which it holds."""
    origins: Indices | None = None
    """For a long table: the line of each neighbour, or its row where the format has no lines."""

    @property
    def distances(self) -> Array | None:
        return self.source.distances

    def place(self, query: int, position: int) -> str:
        if self.origins is None:
            return self.source.place(query)
        origin, unit = self.origins[query, position], "row" if self.source.lines is None else "line"
        return self.source.name if origin < 0 else f"{self.source.name}, {unit} {origin}"


def read_answers(data: Data, dataset: Dataset, k: int | None) -> StoredAnswers:
    """With `k`, the first k of each answer whose order is known."""
    try:
        with opened_table(data, "answers", rows=dataset.query_count) as table:
            if table is None:
                return _from_array(data, dataset, k)
            if lines := answer_lines(table, dataset.row_ids, dataset.query_ids):
                return _from_lines(lines, table, dataset, k)
            source = replace(table_values(table), request=table.request)
            unread = [at for at, name in enumerate(names_of(table)) if name not in source.left_out]
            refuse_ignored_queries(table, unread, dataset.query_ids)
            return _from_matrix(checked(source, table.request), dataset, k, None)
    except WrongCount as error:
        raise _miscounted(str(error), dataset) from None


def _miscounted(message: str, dataset: Dataset) -> KnncheckError:
    assumed = "with no --queries this is a self-search, in which each training row is a query"
    return KnncheckError(message, assumed if dataset.queries is None else None)


def _from_array(data: Any, dataset: Dataset, k: int | None) -> StoredAnswers:
    """Ground truth that names its metric holds row numbers, and may have their ids beside them."""
    row_ids, query_ids, count = dataset.row_ids, dataset.query_ids, dataset.query_count
    is_file = isinstance(data, str | os.PathLike)
    if (
        isinstance(data, list | tuple)
        and data
        and all(isinstance(each, list | tuple | np.ndarray) for each in data)
    ):
        lengths = [len(each) for each in data]
        if row_ids is not None or len(set(lengths)) > 1 or not lengths[0]:
            flat = Ids.of([item for each in data for item in each], "answers")
            lines = AnswerLines(flat, np.repeat(np.arange(len(data)), lengths), None, False)
            return _joined(lines, LoadedArray(np.empty(len(data)), "answers"), dataset, k)
    wanted = [name for name, ids in zip(STORED_IDS, (row_ids, query_ids), strict=True) if ids is not None]
    source = read(data, "answers", count, row_ids is not None, keys=tuple(wanted) if is_file else ())
    ids = source.keys.get("ids")
    if source.metric and row_ids is not None and ids is not None and len(ids) == source.values.size:
        rows = _rows(replace(ids, missing=source.values.ravel() < 0), row_ids, source, "row")
        source = replace(source, values=rows.reshape(source.values.shape))
    if query_ids is not None and "query_ids" in source.keys:
        source = _in_order(source, source.keys["query_ids"], query_ids, "query", _askers(dataset))
    if len(source.values) != count:
        raise WrongCount(f"{source.name} has {len(source.values):,} answers, but there are {count:,} queries")
    return _from_matrix(source, dataset, k, None if source.metric else row_ids)


def _from_matrix(source: LoadedArray, dataset: Dataset, k: int | None, row_ids: Ids | None) -> StoredAnswers:
    if k is not None and k > source.values.shape[1] < dataset.most_available:
        raise KnncheckError(f"k is {k}, but {source.name} has only {source.values.shape[1]} columns")
    distances = None if source.distances is None else np.asarray(source.distances[:, :k])
    source = replace(source, values=np.asarray(source.values[:, :k]), distances=distances)
    if row_ids is None:
        rows = row_numbers(source, dataset.row_count)
    else:
        rows = _rows(Ids.of(source.values.ravel(), source.name), row_ids, source, "row")
    rows = rows.reshape(source.values.shape)
    return StoredAnswers(rows, replace(source, values=rows))


def row_numbers(source: LoadedArray, row_count: int) -> Indices:
    def refuse(bad: Array, cause: str, hint: str) -> None:
        for at in np.argwhere(bad)[:1]:
            raise KnncheckError(f"{source.place(at[0])}: {cause.format(source.values[tuple(at)])}", hint)

    values = source.values
    if values.dtype.kind == "b":
        raise KnncheckError(f"{source.name} holds true and false, not row numbers")
    if values.dtype.kind == "f":
        refuse(values != np.floor(values), "{} is not a row number", "answers are indices, not distances")
    if values.dtype.kind == "u" and values.dtype.itemsize >= 4:
        values = values.astype(f"i{values.dtype.itemsize}")  # Padding of all ones is -1.
    refuse(
        (values < PADDING) | (values >= row_count),
        f"there is no row {{:.0f}}: the last is {row_count - 1}",
        "rows count from 0, and -1 stands for a place left empty; if these are ids, pass --ids COLUMN",
    )
    return values.astype(np.int64)


def _from_lines(lines: AnswerLines, table: Table, dataset: Dataset, k: int | None) -> StoredAnswers:
    source = LoadedArray(
        np.empty(table.row_count),
        str(table.request),
        table.lines,
        columns=lines.columns,
        left_out=tuple(name for name in names_of(table) if name not in lines.columns),
        request=table.request,
        file_format="long" if lines.is_long else table.file_format,
    )
    answers = _joined(lines, source, dataset, k)
    empty = int((answers.rows < 0).all(axis=1).sum())
    note(
        f"read answers from {source.name}: {table.row_count:,} lines ({listed(lines.columns)})"
        + leaving_out(source.left_out)
        + (f"; {empty:,} of the queries got no row" if empty else "")
    )
    return answers


def _joined(lines: AnswerLines, source: LoadedArray, dataset: Dataset, k: int | None) -> StoredAnswers:
    """`source` has a row for each row of the table."""
    m, height = dataset.query_count, len(source.values)
    if lines.queries is None and height != m:
        raise WrongCount(f"{source.name} has {height:,} rows of answers, but there are {m:,} queries")
    asked = np.arange(m)
    if lines.queries is not None:
        _refuse_missing(lines.queries, source)
        asked = _rows(lines.queries, dataset.query_ids or m, source, "query")
    if lines.is_long:
        _refuse_missing(lines.rows, source, "a query that found nothing needs no line")
    elif lines.queries is not None:
        _refuse_repeats(lines.queries, asked, source)
    rows = _rows(lines.rows, dataset.row_ids or dataset.row_count, source, "row", lines.owners)
    queries = asked[lines.owners]
    order = _line_order(lines, queries, rows, source) if lines.is_long else np.argsort(queries, kind="stable")
    counts = np.bincount(queries, minlength=m)
    places, width = (
        np.arange(len(order)) - np.repeat(offsets_of(counts)[:-1], counts),
        max(int(counts.max()), 1),
    )
    if k is not None:
        width = max(width, k) if lines.is_long and lines.ranks is None else k
    if m * width > max(_MOST_PADDING, 16 * len(order)):
        raise KnncheckError(
            f"{source.name} would be {m:,} answers of {width:,} rows each, but it lists only {len(order):,}",
            f"query {dataset.query_id(int(counts.argmax()))!r} has the most: {counts.max():,}",
        )
    order, places = order[places < width], places[places < width]

    cells = np.repeat(np.arange(m) * width, np.minimum(counts, width)) + places

    def spread(values: Array, padding: float) -> Array:
        table = np.full((m, width), padding, values.dtype)
        table.ravel()[cells] = values[order]
        return table

    origins = spread((np.arange(height) if source.lines is None else source.lines)[lines.owners], -1)
    distances = None if lines.distances is None else spread(lines.distances, np.nan)
    starts = None if source.lines is None else origins[:, 0]
    source = replace(source, values=spread(rows, PADDING), distances=distances, lines=starts)
    return StoredAnswers(source.values, source, lines.ranks is not None, lines.measure, origins)


def _line_order(lines: AnswerLines, queries: Indices, rows: Indices, source: LoadedArray) -> Indices:
    """By query, then rank, then distance, then row, so that the order of the lines leaves no trace."""
    nearness = lines.distances if lines.distances is None or lines.measure == "distance" else -lines.distances
    keys = [key for key in (rows, nearness, lines.ranks, queries) if key is not None]
    if lines.ranks is None:
        return np.lexsort((*keys[:-1], rows < 0, queries))
    for at in np.flatnonzero(~np.isfinite(lines.ranks) | (lines.ranks != np.floor(lines.ranks)))[:1]:
        raise KnncheckError(f"{source.place(at)}: its rank is {lines.ranks[at]}, not a whole number")
    ranks = lines.ranks - lines.ranks.min(initial=0)
    places = queries * (ranks.max(initial=0) + 1.0) + ranks
    order = np.argsort(places)  # Several times as fast, and enough where no rank repeats.
    if np.diff(places[order]).all() and places.max(initial=0) < 2**53:
        return order
    order = np.lexsort(keys)
    before, after = order[:-1], order[1:]
    repeated = (queries[before] == queries[after]) & (lines.ranks[before] == lines.ranks[after])
    if nearness is not None:  # SQL's rank() gives rows at one distance the same rank.
        repeated &= (nearness[before] != nearness[after]) | (rows[before] == rows[after])
    for at in np.flatnonzero(repeated)[:1]:
        first, second = sorted((before[at], after[at]))
        raise KnncheckError(
            f"{source.place(second)}: its query and rank repeat those of {source.place(first)}",
            "export one run, and number each query's lines with row_number()",
        )
    return order


def _rows(
    ids: Ids, known: Ids | int, source: LoadedArray, what: str, owners: Indices | None = None
) -> Indices:
    """`known` is the ids of the rows or queries, or else how many there are. A missing row is padding."""
    among = known if isinstance(known, Ids) else Ids.of(np.arange(known), what)
    found = among.rows_of(ids)
    unknown = np.flatnonzero((found < 0) & ~ids.missing)
    if what == "row":
        paddings = ("-1", "-1.0", "", str(2**64 - 1)) if ids.is_text else (PADDING, 2**32 - 1)
        unknown = unknown[~np.isin(ids.values[unknown], paddings)]
    for at in unknown[:1]:
        place = source.place(at * len(source.values) // len(ids) if owners is None else owners[at])
        flag = "--ids" if what == "row" else "--query-ids"
        if not isinstance(known, Ids):
            cause = f"there is no {what} {ids[at]!r:.80}: the last is {known - 1}"
            raise KnncheckError(
                f"{place}: {cause}", f"numbers count from 0; if these are ids, pass {flag} COLUMN"
            )
        hint = f"with {flag}, this column holds ids and not positions"
        if (alike := known.lookalike(ids[at])) is not None:
            hint = f"one has {alike!r:.80}; ids must be written in the same way everywhere"
        elif what == "row":
            hint = (
                "either the export lacks rows, or the store returned one that was deleted;"
                " export deleted rows too, even if only their ids, and say which rows exist with --where"
            )
        more = f" ({len(unknown):,} are unknown in all)" if len(unknown) > 1 else ""
        raise KnncheckError(f"{place}: no {what} has the {known.column} {ids[at]!r:.80}{more}", hint)
    return found


def _refuse_missing(ids: Ids, source: LoadedArray, hint: str | None = None) -> None:
    for at in np.flatnonzero(ids.missing)[:1]:
        raise KnncheckError(f"{source.place(at)}: its {ids.column} is missing", hint)


def _refuse_repeats(ids: Ids, found: Indices, source: LoadedArray) -> None:
    _, firsts, places = np.unique(found, return_index=True, return_inverse=True)
    for at in np.flatnonzero(firsts[places] != np.arange(len(found)))[:1]:
        earlier = source.place(firsts[places[at]])
        raise KnncheckError(f"{source.place(at)}: {ids.column} {ids[at]!r:.80} is also that of {earlier}")


def read_per_query(data: Data, role: Role, dataset: Dataset, **options: bool) -> LoadedArray:
    """A table that has the column of --query-ids is joined by it, and any other input goes by position."""
    names = (
        () if dataset.query_ids is None else (long_names(dataset.row_ids, dataset.query_ids)[0], "query_id")
    )
    try:
        return _read_joined(
            data, role, dataset.asked, dataset.query_ids, names, "query", _askers(dataset), options
        )
    except WrongCount as error:
        raise _miscounted(str(error), dataset) from None


def read_per_row(data: Data, role: Role, dataset: Dataset, **options: bool) -> LoadedArray:
    """A table that has the column of --ids is joined by it, and any other input goes by position."""
    exists = np.ones(dataset.row_count, bool) if dataset.filter is None else dataset.filter.exists
    return _read_joined(data, role, dataset.train, dataset.row_ids, (), "row", exists, options)


def _askers(dataset: Dataset) -> Array:
    """The queries that exist."""
    within = dataset.filter is not None and dataset.queries is None
    return dataset.filter.exists if dataset.filter and within else np.ones(dataset.query_count, bool)


def _read_joined(
    data: Data,
    role: Role,
    points: LoadedArray,
    ids: Ids | None,
    names: tuple[str, ...],
    what: str,
    needed: Array,
    options: dict[str, Any],
) -> LoadedArray:
    keys = () if ids is None else tuple(dict.fromkeys((*names, ids.column)))
    is_file = isinstance(data, str | os.PathLike)
    is_own = isinstance(data, str | os.PathLike) and points.request and locate(data)[0] == points.request.path
    follows = what if is_file and not is_own else None
    source = read(data, role, len(needed), keys=keys, follows=follows, **options)
    if ids is None or not source.keys or (is_own and len(source.values) == len(needed)):
        return source
    return _in_order(source, next(iter(source.keys.values())), ids, what, needed)


def _in_order(source: LoadedArray, ids: Ids, known: Ids, what: str, needed: Array) -> LoadedArray:
    """With a row for each of the `known`. Those that are not `needed` may be absent, and get any row."""
    if len(ids) != len(source.values):
        raise KnncheckError(
            f"{source.name} has {len(source.values):,} rows, but {len(ids):,} of {ids.column}"
        )
    if np.array_equal(ids.values, known.values):
        return source
    _refuse_missing(ids, source)
    found = _rows(ids, known, source, what)
    for at in np.flatnonzero(found < 0)[:1]:
        raise KnncheckError(f"{source.place(at)}: no {what} has the {known.column} {ids[at]!r:.80}")
    _refuse_repeats(ids, found, source)
    order = np.full(len(known), -1)
    order[found] = np.arange(len(found))
    for at in np.flatnonzero((order < 0) & needed)[:1]:
        raise KnncheckError(
            f"{source.name} has no line for the {what} with {known.column} {known[at]!r:.80}",
            "if it has no prediction, give it a line with an empty one"
            if source.request and source.request.blanks
            else None,
        )
    lines, distances = (None if each is None else each[order] for each in (source.lines, source.distances))
    return replace(source, values=source.values[order], lines=lines, distances=distances)
