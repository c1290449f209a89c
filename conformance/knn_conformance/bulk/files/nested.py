"""Makes columns of the fields of nested records, as in a store's payloads and its lists of hits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_conformance.bulk.files.database import LIST, NATIVE, Table, numbered, sql_text
from knn_conformance.errors import KnncheckError


@dataclass(frozen=True)
class _Column:
    path: tuple[str, ...]
    cell: str
    kind: Any
    """DuckDB's type."""

    @property
    def holds_records(self) -> bool:
        return bool(self.kind.id == "list" and self.kind.children[0][1].id == "struct")

    @property
    def is_list_of_other_things(self) -> bool:
        """Than numbers."""
        return bool((listed := LIST.fullmatch(str(self.kind))) and not NATIVE.fullmatch(listed[1]))

    def fields(self) -> Iterator["_Column"]:
        """Itself, if it is no record."""
        if self.kind.id != "struct":
            yield self
            return
        for name, kind in self.kind.children:
            cell = f"struct_extract({self.cell}, {sql_text(name)})"
            yield from _Column((*self.path, name), cell, kind).fields()


def flattened(table: Table) -> Table:
    """A field goes by its own name, or by its whole path if another column has that name too."""
    if not any("STRUCT(" in kind for kind in table.types):
        return table
    kinds = table.database.sql(f"FROM {table.relation}").types
    outer = [_Column((table.names[at],), f"c{at}", kind) for at, kind in enumerate(kinds)]
    _refuse_columns_as_records(table, outer)
    columns = [field for column in outer for field in column.fields()]
    if table.request.role != "answers":
        # Records stay, so that a condition may say payload.tags. Tags are no rival for the vector.
        fields = [each for each in columns if len(each.path) > 1 and not each.is_list_of_other_things]
        return _of_columns(table, outer + fields, table.relation)
    hits = [column for column in columns if column.holds_records]
    return _by_hit(table, columns, hits[0]) if len(hits) == 1 else _of_columns(table, columns, table.relation)


def _by_hit(table: Table, columns: list[_Column], hits: _Column) -> Table:
    """A long table. A hit's rank is its place in the list, unless it states one."""
    (lengths,) = table.arrays(f"SELECT coalesce(len({hits.cell}), 0) FROM {table.relation}")
    each = f"unnest({hits.cell}) AS hit, generate_subscripts({hits.cell}, 1) AS place"
    rows = f"(SELECT *, {each} FROM {table.relation})"
    fields = [*_Column(hits.path, "hit", hits.kind.children[0][1]).fields()]
    if not any(field.path[-1].casefold() == "rank" for field in fields):
        fields.append(_Column((*hits.path, "rank"), "place", "BIGINT"))
    long = _of_columns(table, [column for column in columns if column is not hits] + fields, rows)
    return replace(long, lines=None if table.lines is None else np.repeat(table.lines, lengths))


def _of_columns(table: Table, columns: list[_Column], rows: str) -> Table:
    """Where names clash, the outermost column keeps its own."""
    depths: dict[str, Counter[int]] = {}
    for column in columns:
        depths.setdefault(column.path[-1].casefold(), Counter())[len(column.path)] += 1

    def name(path: tuple[str, ...]) -> str:
        rivals = depths[path[-1].casefold()]
        return path[-1] if min(rivals) == len(path) and rivals[len(path)] == 1 else ".".join(path)

    relation = numbered(f"(SELECT {', '.join(each.cell for each in columns)} FROM {rows})", len(columns))
    names, types = [name(each.path) for each in columns], [str(each.kind) for each in columns]
    return replace(table, relation=relation, names=names, types=types)


def _refuse_columns_as_records(table: Table, columns: list[_Column]) -> None:
    """By default pandas writes one object of columns, each an object with a field for each row."""
    if table.file_format == "json" and table.row_count == 1 and all(c.kind.id == "struct" for c in columns):
        raise KnncheckError(
            f"{table.request.path} is one object of objects, and not an object for each row",
            'with pandas, save it by to_json(orient="records")',
        )
