"""Builds a live index of the user's own rows, and asks it their queries."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.answers.matching.values import a_field, a_list, shown
from knn_conformance.bulk.auditing.filters import groups_before_deletion, measurable
from knn_conformance.bulk.auditing.listing import Listing
from knn_conformance.bulk.auditing.live import MOST_PER_REPLY, Live, numbers_in, reading
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.stored_answers import PADDING
from knn_conformance.metrics import as_record
from knn_conformance.search.arrays import Indices, Mask, split
from knn_conformance.search.groups import Members
from knn_conformance.spec.cases import Call, linked
from knn_conformance.spec.exclusions import fewest_rows
from knn_reference.index import Id

UNUSED_TAG = 255
"""The greatest tag. It is kept for queries that match no row, and so one index holds this many groups."""
MOST_PER_CALL = 2_000_000
"""Coordinates."""
_ID_LIMITS = {"int32": 2**31, "int64": 2**63}


def index_neighbours(live: Live, dataset: Dataset, k: int) -> Listing:
    """Deleted rows are added and then removed, if the index can remove."""
    chosen, present = dataset.filter, live.candidate.present or live.declaration.claimed_operations
    groups, asking = np.zeros(dataset.row_count, np.int64), np.zeros(dataset.query_count, np.int64)
    exists, notes = np.ones(dataset.row_count, bool), []
    if chosen is not None:
        groups, asking, exists = chosen.row_groups, chosen.query_groups, chosen.exists
        if "remove" in present:
            groups = np.where(measurable(dataset), groups_before_deletion(chosen), -1)
        elif not exists.all():
            notes.append(f"removal, because {live.candidate.name} has no remove; deleted rows were not added")
    if groups.max() >= UNUSED_TAG:
        notes.append(
            f"more than {UNUSED_TAG} groups in one index, because tags end there; it was built in parts"
        )

    store = _Store(live, dataset, k, has_filter=bool(chosen and chosen.match))
    queries = Members.of(
        asking + 1, exists if dataset.queries is None else asking >= -1, int(asking.max()) + 2
    )
    asked = np.flatnonzero(queries.counts) - 1
    for part in np.unique(np.maximum(asked, 0) // UNUSED_TAG).tolist():
        rows = np.flatnonzero(groups // UNUSED_TAG == part)
        store.build(rows, groups[rows] % UNUSED_TAG, ~exists[rows])
        for group in asked[np.maximum(asked, 0) // UNUSED_TAG == part].tolist():
            store.query(queries[group + 1], group % UNUSED_TAG if group >= 0 else UNUSED_TAG)
    distances = store.distances if store.gave_distances else None
    return Listing(store.rows, True, distances, ("plain",), tuple(notes), from_store=True)


def _ids_for(dataset: Dataset, kind: str) -> list[Id]:
    """The user's own if the index can hold them, and otherwise the rows' numbers."""
    own = dataset.row_ids
    ids: list[Any] = list(range(dataset.row_count))
    values = [] if own is None or own.missing.any() else own.values.tolist()
    if own is not None and len(set(values)) == len(ids):
        fits = kind == "text" or (not own.is_text and min(values) >= 0 and max(values) < _ID_LIMITS[kind])
        ids = values if fits else ids
    return list(map(str, ids)) if kind == "text" else ids


class _Store:
    def __init__(self, live: Live, dataset: Dataset, k: int, has_filter: bool) -> None:
        self._live, self._dataset, self._has_filter = live, dataset, has_filter
        self._within, self._width = dataset.queries is None, dataset.train.values.shape[1]
        self._k, self._ids = k, _ids_for(dataset, live.declaration.ids)
        self._row_of = {name: row for row, name in enumerate(self._ids)}
        self.rows = np.full((dataset.query_count, k), PADDING)
        self.distances = np.full((dataset.query_count, k), np.nan)
        self.gave_distances: bool | None = None
        self._history: list[Call] = []

    def build(self, rows: Indices, tags: Indices, deleted: Mask) -> None:
        fewest = fewest_rows(self._live.declaration.min_rows or 1, self._width)
        create = Call("create", {"dimensions": self._width, "metric": as_record(self._dataset.metric)})
        batches = split(np.arange(len(rows)), max(MOST_PER_CALL // self._width, 2 * fewest))
        adding = [Call("add", {"ids": self._named(rows[each]), "x": [], "tags": []}) for each in batches]
        removed = split(rows[deleted], MOST_PER_CALL) if deleted.any() else []
        removing = [Call("remove", {"ids": self._named(each)}) for each in removed]
        query = Call("query", {"z": [], "k": self._k + self._within, "where": self._where(0)})
        self._history = list(linked([create, *adding, *removing, query]))
        for call in self._history:
            self._live.require(call)
        self._live.send(self._history[0])
        for call, batch in zip(self._history[1:], batches, strict=False):
            self._live.send(call, x=self._dataset.train.values[rows[batch]], tags=tags[batch].tolist())
        for call in self._history[1 + len(adding) : -1]:
            self._live.send(call)

    def _named(self, rows: Indices) -> list[Id]:
        return [self._ids[row] for row in rows.tolist()]

    def _where(self, tag: int) -> dict[str, list[int]] | None:
        return {"tags": [tag]} if self._has_filter else None

    def query(self, queries: Indices, tag: int) -> None:
        call = self._history[-1]
        for batch in split(
            queries, max(min(MOST_PER_CALL // self._width, MOST_PER_REPLY // (self._k + 1)), 1)
        ):
            reply = self._live.send(call, z=self._dataset.asked.values[batch], where=self._where(tag))
            with reading(call):
                for query, rows, distances in self._lists(batch, reply):
                    self.rows[query, : len(rows)], self.distances[query, : len(distances)] = rows, distances

    def _lists(self, queries: Indices, reply: Any) -> Iterator[tuple[int, list[int], list[float]]]:
        lists, given = a_list(a_field(reply, "result", "ids"), "ids", len(queries)), reply.get("distances")
        if self.gave_distances not in (None, given is not None):
            raise Mismatch("only some replies have distances")
        self.gave_distances = given is not None
        for place, query in enumerate(queries.tolist()):
            ids, name = a_list(lists[place], f"ids[{place}]"), f"query {self._dataset.query_id(query)!r}"
            if len(ids) > self._k + self._within:
                raise Mismatch(f"{name} gets {len(ids)} rows, but k is {self._k + self._within}")
            rows = [self._row_of.get(each, -1) if type(each) in (int, float, str) else -1 for each in ids]
            if -1 in rows:
                raise Mismatch(f"{name} gets {shown(ids[rows.index(-1)])}, which was never added")
            distances, part = [], f"distances[{place}]"
            if given is not None:
                distances = numbers_in(
                    a_list(a_list(given, "distances", len(lists))[place], part, len(ids)), part
                )
            if self._within and query in rows:
                own = rows.index(query)
                del rows[own], distances[own : own + 1]
            yield query, rows[: self._k], distances[: self._k]
