"""Reads a table of answers that says which query each line is for, or that holds ids."""

import re
from dataclasses import dataclass

import numpy as np

from knn_conformance.bulk.files.columns import (
    choose_columns,
    find_column,
    is_numbered,
    is_shuffled_count,
    listed,
    names_of,
    refuse_doubtful,
    suggests_an_id,
)
from knn_conformance.bulk.files.database import LIST, NATIVE, Table, as_text
from knn_conformance.bulk.files.ids import Ids
from knn_conformance.bulk.files.key_columns import ids_from, likely_key, read_key
from knn_conformance.bulk.files.selection import LONG_USES, NO_HEADER, ColumnChoice
from knn_conformance.bulk.files.source import Array
from knn_conformance.bulk.files.tables import likely_number, numbers_of
from knn_conformance.errors import KnncheckError

_WRITTEN_LIST = re.compile(r"\s*(\[.*\]|\{.*\})\s*", re.DOTALL)
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?")
_QUERY_NAMES = ("query_id", "qid", "query")
_ROW_NAMES = ("row", "neighbor", "neighbour", "neighbors", "neighbours", "indices")
_LIST_MEASURES = {"distance": "distances", "score": "scores"}
_UNREAD_MEASURE = re.compile(r"(?i).*(dist|score|similarity|rank).*|sim|pos|position|rn|row_number")


@dataclass(frozen=True, eq=False)
class AnswerLines:
    """One entry for each neighbour, in the order of the file."""

    rows: Ids
    owners: Array
    """The row of the table that each entry is in."""
    queries: Ids | None
    """For each row of the table. None if the rows are in the order of the queries."""
    is_long: bool
    ranks: Array | None = None
    distances: Array | None = None
    measure: str | None = None
    columns: tuple[str, ...] = ()


def long_names(row_ids: Ids | None, query_ids: Ids | None) -> tuple[str, str]:
    """The names of the query column and the row column."""
    query, row = (
        "query" if query_ids is None else query_ids.column,
        "row" if row_ids is None else row_ids.column,
    )
    taken = ("rank", "distance", "score")
    row = f"row_{row}" if row.casefold() in taken else row
    return f"query_{query}" if query.casefold() in (row.casefold(), *taken) else query, row


def answer_lines(table: Table, row_ids: Ids | None, query_ids: Ids | None) -> AnswerLines | None:
    """None for a plain matrix of row numbers."""
    layout = _Layout(table, row_ids, query_ids)
    names, uses = names_of(table), layout.uses
    if "query" not in uses and row_ids is None and not layout.lists:
        return None
    neighbours = layout.neighbours()
    is_long = "query" in uses and len(neighbours) == 1 and neighbours[0] not in layout.lists
    if is_long and table.file_format == "text":
        keys = [likely_key(table, at) for at in (uses["query"], *neighbours)]
        table.compute(keys + [likely_number(table, uses[use]) for use in LONG_USES[2:] if use in uses])
    if "query" not in uses:
        refuse_ignored_queries(table, [*neighbours, *uses.values()], query_ids)
    if neighbours[0] in layout.lists:
        cells, kind = _list_cells(table, neighbours[0])
        lengths = table.arrays(f"SELECT coalesce(len({cells}), 0) FROM {table.relation}")[0]
        rows = _unnested(table, cells, kind, names[neighbours[0]])
    elif len(neighbours) == 1:
        rows, lengths = read_key(table, neighbours[0]), np.ones(table.row_count, np.int64)
    else:
        rows = _unnested(table, f"[{', '.join(map(table.text, neighbours))}]", "JSON", names[neighbours[0]])
        lengths = np.full(table.row_count, len(neighbours))
    measure = next((use for use in _LIST_MEASURES if use in uses), None)
    distances = None
    if measure and neighbours[0] in layout.lists and uses[measure] in layout.lists:
        distances = _listed_numbers(table, uses[measure], lengths)
    elif measure and is_long:
        distances = numbers_of(table, uses[measure], needed=~rows.missing)
    ranks = numbers_of(table, uses["rank"], needed=~rows.missing) if is_long and "rank" in uses else None
    read = [*neighbours, uses.get("query"), None if ranks is None else uses["rank"]]
    read.append(None if measure is None or distances is None else uses[measure])
    if is_long or neighbours[0] in layout.lists:
        layout.refuse_unread_measures(read, is_long)
    return AnswerLines(
        rows,
        np.repeat(np.arange(len(lengths)), lengths),
        read_key(table, uses["query"]) if "query" in uses else None,
        is_long,
        ranks,
        distances,
        None if distances is None else measure,
        tuple(name for at, name in enumerate(names) if at in read),
    )


class _Layout:
    """Which column has which use."""

    def __init__(self, table: Table, row_ids: Ids | None, query_ids: Ids | None) -> None:
        self._table, self._names, self._row_ids = table, names_of(table), row_ids
        self._choice = choice = ColumnChoice.of(table.request)
        first = table.first_values or [None] * len(self._names)
        self.lists = {
            at
            for at, (cell, kind) in enumerate(zip(first, table.types, strict=True))
            if LIST.fullmatch(kind) or (isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell))
        }
        self.uses = {use: self._assigned(name) for use, name in choice.assigned.items()}
        self._dropped = {self._assigned(name) for name in choice.dropped}
        query, row = long_names(row_ids, query_ids)
        if not self.uses and [name.casefold() for name in self._names].count(row.casefold()) > 1:
            raise self._unclear(f"has two columns named {row!r}")
        # Without --query-ids, a column such as query_id is taken for numbers only on the user's word.
        self._find("query", (query,) if query_ids is None else (query, *_QUERY_NAMES))
        if "query" in self.uses:
            self._find("row", (row, *_ROW_NAMES))
        self._find("rank", ("rank",))
        for use, plural in _LIST_MEASURES.items():
            if not self.uses.keys() & _LIST_MEASURES.keys():
                self._find(use, (use, plural))
        others = [at for at, name in enumerate(self._names) if _bare(name) in map(_bare, _QUERY_NAMES)]
        for at in (at for at in others if "query" not in self.uses and at not in self._dropped):
            if not (table.row_count == table.request.rows and _is_in_order(read_key(table, at), None)):
                raise KnncheckError(
                    f"{table.request.path}: column {self._names[at]!r} says which query each line is for",
                    "pass --query-ids COLUMN to name the ids of the queries; "
                    f"if it holds their numbers from 0, write {self._spelled(f'query={self._names[at]}')}",
                )
        is_narrow = table.headed and 1 < len(self._names) <= 6 and not is_numbered(self._names)
        looks_long = table.row_count != table.request.rows and not self.lists and is_narrow
        is_one_short = table.delimiter and table.headed and table.row_count + 1 == table.request.rows
        if is_one_short and row_ids and (row_ids.rows_of(self._names) >= 0).all():
            raise KnncheckError(
                f"{table.request.path}: the first line may be a header or the first answer",
                f"if it is an answer, write {self._spelled(NO_HEADER)}",
            )
        if "query" not in self.uses and looks_long:
            raise self._unclear(f"has {table.row_count:,} lines for {table.request.rows:,} queries")

    def neighbours(self) -> list[int]:
        """One column, or those of a matrix."""
        if "row" in self.uses:
            return [self.uses["row"]]
        table, used = self._table, {*self.uses.values(), *self._dropped}
        if self._choice.assigned:
            chosen = [at for at in range(len(self._names)) if at not in used]
        else:
            chosen = choose_columns(table, self.lists - used, (), used)
            chosen = [at for at in chosen if at != self.uses.get("query")]
        if "query" not in self.uses:
            refuse_doubtful(table, chosen, None)
            return chosen
        lists, names = [at for at in chosen if at in self.lists], [self._names[at] for at in chosen]
        ids = [at for at in chosen if suggests_an_id(self._names[at])]
        if len(lists) == 1:
            return lists
        by_name = bool(self._choice.kept) and not self._choice.assigned
        is_matrix = len(chosen) == 1 or (chosen and table.row_count == table.request.rows)
        if is_matrix and not lists and (by_name or is_numbered(names) or not table.headed):
            return chosen
        if len(ids) == 1 and self._row_ids is not None:
            return ids
        raise self._unclear(f"holds {listed(self._names)}")

    def refuse_unread_measures(self, read: list[int | None], is_long: bool) -> None:
        """A pass must not rest on a column of distances that was never looked at."""
        for at, name in enumerate(self._names):
            if at not in read and at not in self._dropped and _UNREAD_MEASURE.fullmatch(name):
                is_rank = re.search("(?i)rank|pos|rn|number", name)
                uses = ("rank",) if is_rank else tuple(_LIST_MEASURES)
                can_be_read = is_long or (at in self.lists and not is_rank)
                if can_be_read and not self.uses.keys() & set(uses):
                    spellings = " or ".join(self._spelled(f"{use}={name}") for use in uses)
                    raise KnncheckError(
                        f"{self._table.request.path}: column {name!r} may hold the {uses[0]}s",
                        f"write {spellings} to judge it, or {self._spelled(f'-{name}')} to leave it out",
                    )

    def _assigned(self, name: str) -> int:
        by_position = name.isdecimal() and name not in self._names and int(name) < len(self._names)
        position = int(name) if by_position else find_column(self._table, name)
        assert position is not None
        return position

    def _find(self, use: str, names: tuple[str, ...]) -> None:
        for name in names:
            found = [at for at, each in enumerate(self._names) if _bare(each) == _bare(name)]
            if len(found) == 1 and found[0] not in (*self._dropped, *self.uses.values()):
                self.uses.setdefault(use, found[0])

    def _spelled(self, *words: str) -> str:
        return self._choice.spelled(self._table.request, *words)

    def _unclear(self, fact: str) -> KnncheckError:
        lacking = [use for use in LONG_USES[:2] if use not in self.uses]
        ids = "" if self._row_ids is not None else "pass --ids COLUMN if the neighbours are ids, or "
        return KnncheckError(
            f"{self._table.request.path} {fact}: which column names the {' and which the '.join(lacking)}?",
            f"{ids}write {self._spelled(*(f'{use}=COLUMN' for use in lacking))}, "
            "with each column's name or its position from 0",
        )


def _bare(name: str) -> str:
    """query_id, queryId and Query ID are one name."""
    return re.sub(r"(?<=[^-_ ])[-_ ]", "", name).casefold()


def refuse_ignored_queries(table: Table, read: list[int], query_ids: Ids | None) -> None:
    """Rows are about to be matched to queries by position, so no other column may say otherwise."""
    choice, names = ColumnChoice.of(table.request), names_of(table)
    for at, name in enumerate(names):
        if at in read or name in choice.dropped or LIST.fullmatch(table.types[at]):
            continue
        try:
            column = read_key(table, at)
        except KnncheckError:  # It holds no ids.
            continue
        if _is_in_order(column, query_ids):
            continue
        are_query_ids = query_ids is not None and (query_ids.rows_of(column) >= 0).all()
        is_label = not table.names[at] or name in table.index
        named = (suggests_an_id(name) or _could_be_ids(column)) and not is_label and not choice.kept
        if are_query_ids or named or (not column.is_text and is_shuffled_count(column.values)):
            first = (
                "" if query_ids is not None else " (with --query-ids, unless it holds their numbers from 0)"
            )
            raise KnncheckError(
                f"{table.request.path}: column {name!r} may say which query each row answers",
                f"if it does, write {choice.spelled(table.request, f'query={name}')}{first}; "
                f"if rows and queries have one order, write {choice.spelled(table.request, f'-{name}')}",
            )


def _could_be_ids(column: Ids) -> bool:
    """Each value is another, and they are no measurements."""
    values = column.values.tolist()
    return len(set(values)) == len(values) > 1 and not any(map(_FRACTION.fullmatch, map(str, values)))


def _is_in_order(column: Ids, query_ids: Ids | None) -> bool:
    everyone = np.arange(len(column))
    if query_ids is not None and ((found := query_ids.rows_of(column)) >= 0).all():
        return np.array_equal(found, everyone)
    return not column.is_text and any(np.array_equal(column.values, everyone + start) for start in (0, 1))


def _list_cells(table: Table, column: int) -> tuple[str, str]:
    """SQL for each row's list, and the type of its values."""
    if typed := LIST.fullmatch(table.types[column]):
        return table.cell(column), typed[1]
    words = rf"""regexp_extract_all(trim({table.text(column)}, '[]{{}} '), '"[^"]*"|''[^'']*''|[^,\s]+')"""
    return f"""[nullif(trim(word, '"'''), 'NULL') FOR word IN {words}]""", "JSON"


def _unnested(table: Table, lists: str, kind: str, name: str) -> Ids:
    """JSON stands for text that may be numbers."""
    is_typed = LIST.fullmatch(table.types[names_of(table).index(name)])
    cells = f"unnest({lists})"
    return ids_from(
        table, cells if NATIVE.fullmatch(kind) or not is_typed else as_text(cells, kind), kind, name
    )


def _listed_numbers(table: Table, column: int, lengths: Array) -> Array:
    cells = _list_cells(table, column)[0]
    (own,) = table.arrays(f"SELECT coalesce(len({cells}), 0) FROM {table.relation}")
    for row in np.flatnonzero(own != lengths)[:1]:
        raise KnncheckError(f"{table.place(row, column)}: {own[row]} numbers for {lengths[row]} neighbours")
    (values,) = table.arrays(f"SELECT try_cast(unnest({cells}) AS DOUBLE) FROM {table.relation}")
    return np.asarray(np.ma.filled(values, np.nan))
