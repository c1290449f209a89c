"""Judges which rows a list holds at all, and finds what a store did with its filter."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from knn_conformance.bulk.auditing.findings import (
    NeighbourFindings,
    ReturnedFindings,
    ShownCause,
    WrongRow,
    by_grade,
)
from knn_conformance.bulk.auditing.grading import Grade, sample_of
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.filtering import RowFilter
from knn_conformance.bulk.searching import search_some
from knn_conformance.bulk.stored_answers import PADDING
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Indices, Mask, spans

_SAMPLE = 48
_DEEPEST = 2048
"""How many rows a store is suspected of fetching before it filters them."""
_MOST = 0.8
_TELLING = 3


def excluded_in(dataset: Dataset, answers: Indices) -> Mask:
    """The returned rows that their query cannot see."""
    if dataset.filter is None:
        return np.zeros(answers.shape, bool)
    return np.asarray(
        (answers != PADDING) & ~dataset.filter.allows(np.arange(len(answers))[:, None], answers)
    )


def judge_returned(dataset: Dataset, answers: Indices, k: int, count: int) -> ReturnedFindings:
    everyone, chosen, excluded = np.arange(len(answers)), dataset.filter, excluded_in(dataset, answers)
    deleted = excluded & ~chosen.exists[answers] if chosen else excluded
    filtered, ordered = excluded & ~deleted, np.sort(answers, axis=1)
    twice = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != PADDING)
    lengths = (answers != PADDING).sum(axis=1)
    faults = deleted.any(axis=1), filtered.any(axis=1), twice.any(axis=1), lengths > k
    kinds = list(map(np.flatnonzero, faults))

    def first(rows: Indices, marked: Mask) -> int:
        return int(rows[marked.argmax()])

    def of_deleted(query: int) -> tuple[int, str]:
        assert chosen is not None
        return first(answers[query], deleted[query]), f"is deleted, going by {chosen.where or 'where'!r}"

    def of_filtered(query: int) -> tuple[int, str]:
        assert chosen is not None
        row = first(answers[query], filtered[query])
        return row, f"has {chosen.match} {chosen.row_value(row)!r}, not {chosen.query_value(query)!r}"

    def of_repeated(query: int) -> tuple[int, str]:
        return first(ordered[query], twice[query]), "comes twice"

    def of_too_long(query: int) -> tuple[int, str]:
        return int(answers[query, lengths[query] - 1]), f"is one of {lengths[query]} rows, but k is {k}"

    def working(kind: int, query: int) -> WrongRow:
        row, why = (of_deleted, of_filtered, of_repeated, of_too_long)[kind](query)
        return WrongRow(dataset.query_id(query), dataset.row_id(row), why)

    # Each kind of fault gets its turn.
    turns = sorted(
        (at, kind, q) for kind, each in enumerate(kinds) for at, q in enumerate(each[:count].tolist())
    )
    grades = np.where(np.isin(everyone, np.concatenate(kinds)), Grade.WRONG, Grade.EXACT)
    return ReturnedFindings(
        deleted=kinds[0], filtered=kinds[1], repeated=kinds[2], too_long=kinds[3],
        worst=[working(kind, query) for _, kind, query in turns[:count]],
        **by_grade(everyone, grades),
    )  # fmt: skip


def causes_of(
    dataset: Dataset, answers: Indices, returned: ReturnedFindings, found: NeighbourFindings
) -> Iterator[ShownCause]:
    if (chosen := dataset.filter) is None:
        return
    if returned.deleted.size:
        listed = answers[returned.deleted].ravel()
        rows = np.unique(listed[(listed != PADDING) & ~chosen.exists[listed]])
        others = f" and {len(rows) - 1:,} more" * (len(rows) > 1)
        yield ShownCause(
            "removed-row-listed",
            f"a deleted row came back: row {dataset.row_id(int(rows[0]))!r}{others},"
            f" in {len(returned.deleted):,} of the answers",
        )
    if returned.filtered.size:
        yield ShownCause(
            "filtered-row-listed",
            f"a row that the filter leaves out is returned, in {len(returned.filtered):,} of the answers",
        )
    if not found.short.size:
        return
    full = np.setdiff1d(np.flatnonzero(found.places), found.short)
    short, full = sample_of(found.short, _SAMPLE), sample_of(full, _SAMPLE)
    for words, wider in _wider(dataset):
        with suppress(KnncheckError):  # A hidden row is not valid under the metric.
            if fetched := _rows_fetched(dataset, wider, answers, short, full, found.k):
                yield ShownCause(
                    "filter-after-selection",
                    f"filter applied after selection: {len(found.short):,} of the lists are short, and hold"
                    f" what is left of about {fetched:,} nearest rows of {words}",
                )
                return


def measurable(dataset: Dataset) -> Mask:
    """The rows that have a vector. One that no query sees may be a mere tombstone."""
    assert dataset.filter is not None
    usable = dataset.filter.row_groups >= 0
    if dataset.precomputed:
        return np.ones_like(usable)
    hidden = np.flatnonzero(~usable)
    for span in spans(len(hidden), 1 << 12):
        points = dataset.train.values[hidden[span]]
        is_valid = points.any(axis=1) | (dataset.kind.coordinates != "nonzero")
        usable[hidden[span]] = np.isfinite(points).all(axis=1) & is_valid
    return usable


def groups_before_deletion(chosen: RowFilter) -> Indices:
    count = None if chosen.within else len(chosen.query_groups)
    return RowFilter.of(
        np.ones_like(chosen.exists), None, chosen.row_values, chosen.query_values, count
    ).row_groups


def _wider(dataset: Dataset) -> Iterator[tuple[str, Dataset]]:
    """The data with all of its filter lifted, and then with either half."""
    chosen, usable = dataset.filter, measurable(dataset)
    assert chosen is not None

    def seeing(row_groups: Indices, query_groups: Indices) -> Dataset:
        row_groups = np.where(usable, row_groups, -1)
        return replace(dataset, filter=replace(chosen, row_groups=row_groups, query_groups=query_groups))

    everyone = np.minimum(chosen.query_groups, 0)
    yield "the whole table", seeing(np.zeros(len(usable), np.int64), everyone)
    if not chosen.exists.all() and chosen.row_groups.max() > 0:
        yield "all that exist", seeing(np.where(chosen.exists, 0, -1), everyone)
        yield "their group, deleted ones too", seeing(groups_before_deletion(chosen), chosen.query_groups)


def _rows_fetched(
    dataset: Dataset, wider: Dataset, answers: Indices, short: Indices, full: Indices, k: int
) -> int | None:
    """A number of rows, from k up, such that most lists end where that many rows of the wider data do."""
    assert dataset.filter is not None
    queries, depth = np.concatenate([short, full]), min(max(_DEEPEST, 16 * k), wider.available)
    near = search_some(wider, queries, depth)
    matching = dataset.filter.allows(queries[:, None], near.indices)
    fits, counts = np.zeros((len(queries), depth + 1), bool), np.arange(depth + 1)
    for place, query in enumerate(queries.tolist()):
        listed = answers[query][answers[query] != PADDING]
        given, ranks = np.isin(near.indices[place], listed), near.ranks[place].astype(np.int64)
        if np.count_nonzero(given & matching[place]) < dataset.filter.allows(np.array(query), listed).sum():
            continue
        last = int(ranks[given].max(initial=-1))
        # Tied rows may have been fetched in any order.
        lacking = ranks[matching[place] & ~given & (ranks >= last)]
        most = (
            np.searchsorted(ranks, lacking[0], "right") - 1 if lacking.size and place < len(short) else depth
        )
        fits[place] = (counts > last) & (counts <= most) & (counts >= k)
    best = int(fits.sum(axis=0).argmax())
    fitting = fits[: len(short), best]
    is_telling = best == k or np.count_nonzero(fitting & (answers[short] != PADDING).any(axis=1)) >= _TELLING
    agrees = fitting.mean() >= _MOST and fits[len(short) :, best].sum() >= _MOST * len(full)
    return best if is_telling and agrees else None
