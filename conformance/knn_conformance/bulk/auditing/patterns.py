"""Faults of a store that leave a pattern in its lists: ids out of step, stale vectors, another unit."""

from collections.abc import Iterator

import numpy as np

from knn_conformance.bulk.auditing.findings import NeighbourFindings, ShownCause, mean_recall
from knn_conformance.bulk.auditing.listing import Listing
from knn_conformance.bulk.auditing.sets import count_found
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.stored_answers import PADDING
from knn_conformance.search.arrays import Doubles, Indices, Mask
from knn_conformance.search.neighbours import Neighbours

_TELLING = 3
_NEARLY_ALL = 0.9
_SAME_FACTOR = 1e-4


def shifted_ids(
    dataset: Dataset, answers: Indices, truth: Neighbours, found: NeighbourFindings
) -> Iterator[ShownCause]:
    """Ids that are one off, in the order of the rows or in their own."""
    ids, count = dataset.row_ids, dataset.row_count
    if ids is None or found.recall is None or 2 * found.recall > 1 or found.places.sum() <= _TELLING:
        return
    orders = {"row of the table": np.arange(count), "id": np.argsort(ids.values, kind="stable")}
    for unit, order in orders.items():
        for side, step in (("next", 1), ("previous", -1)):
            meant = np.empty(count, np.int64)
            meant[order] = np.roll(order, step)
            mended = count_found(np.where(answers == PADDING, PADDING, meant[answers]), truth, count)
            if 4 * (1 - (recall := mean_recall(mended, found.places) or 0)) < 1 - found.recall:
                yield ShownCause(
                    "ids-shifted",
                    f"the ids are shifted by one: the answers name the {side} {unit} in place of each"
                    f" neighbour, and recall would otherwise be {float(recall):.4g}",
                )
                return


def stale_vectors(dataset: Dataset, rows: Indices, misfits: Mask) -> Iterator[ShownCause]:
    """A minority of rows whose distances are wrong wherever they are listed, beside rows that are right."""
    listed = rows != PADDING
    suspects, counts = np.unique(rows[misfits], return_counts=True)
    is_consistent = misfits.sum() >= _NEARLY_ALL * np.isin(rows, suspects).sum()
    beside = listed[misfits.any(axis=1)].sum()
    if counts.max(initial=0) > 1 and is_consistent and 2 * misfits.sum() <= beside:
        others = f", and {len(suspects) - 1:,} more are suspect" * (len(suspects) > 1)
        yield ShownCause(
            "stale-vector",
            "the store has another vector than the export, as after a lost update: the distance of row"
            f" {dataset.row_id(int(suspects[counts.argmax()]))!r} is wrong in {counts.max():,} answers"
            + others,
        )


def common_factor(listing: Listing, expected: Doubles) -> Iterator[ShownCause]:
    assert listing.distances is not None
    usable = np.isfinite(listing.distances) & np.isfinite(expected) & (expected != 0)
    stored, expected = listing.distances[usable].astype(np.float64), expected[usable]
    if len(np.unique(stored)) < _TELLING:
        return
    factor = float(np.median(stored / expected))
    slack = _SAME_FACTOR * np.abs(stored) + (0 if listing.slack is None else listing.slack[usable])
    fits, fits_as_it_is = ((np.abs(stored - each * expected) <= slack).mean() for each in (factor, 1))
    if fits >= _NEARLY_ALL and 2 * fits_as_it_is < 1:
        yield ShownCause("distances-scaled", f"the stored numbers are {factor:.5g} times the right ones")
