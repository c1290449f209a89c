"""Which rows each query may see, under `--match` and `--where`."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_conformance.bulk.files.ids import Id, Ids
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Indices, Mask
from knn_conformance.search.groups import Groups, Members

_ALIKE = "export the column in the same way in both tables, with the same case and leading zeros"
_TRUTHS = {"t": "true", "true": "true", "1": "true", "f": "false", "false": "false", "0": "false"}


@dataclass(frozen=True, eq=False)
class RowFilter:
    """A query sees the rows of its own group. Groups count from 0, and -1 is in none."""

    row_groups: Indices
    query_groups: Indices
    exists: Mask
    """Whether each row meets `where`."""
    within: bool
    """A self-search, in which a row that does not exist asks for nothing."""
    where: str | None
    row_values: Ids | None
    """Of the column to match."""
    query_values: Ids | None

    @classmethod
    def of(
        cls, exists: Mask, where: str | None, rows: Ids | None, queries: Ids | None, query_count: int | None
    ) -> "RowFilter":
        """A self-search has no `query_count`."""
        of_rows, of_queries = np.zeros(len(exists), np.int64), np.zeros(query_count or 0, np.int64)
        if rows is not None and queries is not None:
            of_rows, of_queries = _groups(rows, queries)
        of_rows = np.where(exists, of_rows, -1)
        within = query_count is None
        return cls(of_rows, of_rows if within else of_queries, exists, within, where, rows, queries)

    @property
    def match(self) -> str | None:
        return None if self.row_values is None else self.row_values.column

    @property
    def for_search(self) -> Groups:
        return Groups(self.row_groups, self.query_groups)

    @cached_property
    def sizes(self) -> Indices:
        """How many rows each query can choose from."""
        counts = np.bincount(self.row_groups + 1, minlength=self._group_count + 1)
        return np.where(self.query_groups >= 0, counts[self.query_groups + 1] - self.within, 0)

    def allows(self, queries: Indices, rows: Indices) -> Mask:
        """The arrays broadcast, and a row may be -1."""
        groups = self.query_groups[queries]
        return np.asarray((rows >= 0) & (groups >= 0) & (self.row_groups[rows] == groups))

    def row_value(self, row: int) -> Id | None:
        return _value(self.row_values, row)

    def query_value(self, query: int) -> Id | None:
        return _value(self.query_values, query)

    def groups(self) -> Iterator[tuple[Indices, Indices]]:
        """The rows and the queries of each group that has both."""
        rows, queries = (
            Members.of(labels, labels >= 0, self._group_count)
            for labels in (self.row_groups, self.query_groups)
        )
        for group in np.flatnonzero((rows.counts > 0) & (queries.counts > 0)).tolist():
            yield rows[group], queries[group]

    def describe(self) -> str:
        matching = [] if self.match is None else [f"matching {self.match}"]
        return ", ".join(matching + ([] if self.where is None else [f"where {self.where}"]))

    @property
    def _group_count(self) -> int:
        return int(max(self.row_groups.max(), self.query_groups.max())) + 1


def _value(values: Ids | None, at: int) -> Id | None:
    return None if values is None or values.missing[at] else values[at]


def _groups(rows: Ids, queries: Ids) -> tuple[Indices, Indices]:
    """As in SQL, NULL equals nothing. A value that no row has is a tenant with no rows."""
    truths = _as_truths(rows), _as_truths(queries)
    if truths[0] is not None and truths[1] is not None:
        rows, queries = truths[0], truths[1]
    firsts, asked = rows.rows_of(rows), rows.rows_of(queries)
    if rows.missing.all():
        raise KnncheckError(f"no row has a {rows.column}: the column is empty")
    _refuse_near_misses(rows, queries, asked)
    if (asked < 0).all() and not queries.missing.all():
        ours, theirs = queries[int(queries.missing.argmin())], rows[int(rows.missing.argmin())]
        raise KnncheckError(
            f"no query has a {rows.column} that a row has: a query has {ours!r}, and a row has {theirs!r}",
            _ALIKE,
        )
    numbers = np.append(np.cumsum(firsts == np.arange(len(rows))) - 1, -1)
    return numbers[firsts], numbers[asked]


def _refuse_near_misses(rows: Ids, queries: Ids, asked: Indices) -> None:
    """A tenant with no rows, and one that an export has respelled, call for opposite verdicts."""

    def bare(value: Id) -> str:
        text = unicodedata.normalize("NFKC", str(value)).strip().casefold()
        return text if rows.is_text == queries.is_text else text.lstrip("0")

    unmatched = set(queries.values[(asked < 0) & ~queries.missing].tolist())
    held = {bare(value): value for value in set(rows.values[~rows.missing].tolist())} if unmatched else {}
    for value in sorted(unmatched):
        if (alike := held.get(bare(value))) is not None:
            raise KnncheckError(
                f"a query's {rows.column} is {value!a:.80}, which no row has, but a row's is {alike!a:.80}",
                _ALIKE,
            )


def _as_truths(column: Ids) -> Ids | None:
    """Each program writes true and false in its own way."""
    items = column.values.tolist()
    distinct = set(column.values[~column.missing].tolist())
    words = {item: _TRUTHS.get(str(item).lower()) for item in distinct if len(distinct) <= 2}
    if not words or len(set(words.values()) - {None}) < len(words):
        return None
    return Ids(np.array([words.get(item, "") for item in items], object), column.column, column.missing)
