"""Which rows each query may see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import (
    Array,
    Indices,
    Mask,
    among,
    ascending_set,
    offsets_of,
    order_by_owner,
)


@dataclass(frozen=True, eq=False)
class Groups:
    """A query sees only the rows with its own label. A negative label matches nothing."""

    of_rows: Array
    of_queries: Array

    def only(self, rows: slice | Indices, queries: slice | Indices) -> "Groups":
        return Groups(self.of_rows[rows], self.of_queries[queries])

    def renumbered(self, row_count: int, query_count: int) -> "Groups":
        """With labels from 0 up for the groups that have both rows and queries, and -1 for the rest."""
        rows, queries = np.asarray(self.of_rows), np.asarray(self.of_queries)
        for labels, count, name in ((rows, row_count, "rows"), (queries, query_count, "queries")):
            if labels.shape != (count,) or (count and labels.dtype.kind not in "iu"):
                raise KnncheckError(f"groups need one whole number for each of the {count} {name}")
        shared = ascending_set(queries[queries >= 0])
        shared = shared[among(shared, ascending_set(rows))]
        return Groups(_places(rows, shared), _places(queries, shared))


def _places(labels: Array, ascending: Array) -> Indices:
    places = np.searchsorted(ascending, labels)
    return (
        np.where(ascending.take(places, mode="clip") == labels, places, -1) if len(ascending) else places - 1
    )


@dataclass(frozen=True, eq=False)
class Members:
    """The rows, or the queries, of each group, ascending."""

    items: Indices
    offsets: Indices

    @classmethod
    def of(cls, labels: Array, included: Mask, group_count: int) -> "Members":
        items = np.flatnonzero(included & (labels >= 0))
        if group_count == 1:
            return cls(items, np.array([0, len(items)]))
        labels = labels[items]
        return cls(items[order_by_owner(labels)], offsets_of(np.bincount(labels, minlength=group_count)))

    @cached_property
    def counts(self) -> Indices:
        return np.diff(self.offsets)

    def __getitem__(self, group: int) -> Indices:
        return self.items[self.offsets[group] : self.offsets[group + 1]]
