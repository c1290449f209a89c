"""Rows that repeat an earlier row. Only the first of each kind, the original, is searched and stored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_conformance.metrics.array_form import Directions
from knn_conformance.search.arrays import (
    Array,
    Indices,
    Mask,
    among,
    ascending_set,
    owners_of,
    ranges,
    run_starts,
    spans,
)
from knn_conformance.search.points import Points

_LEAST_SAMPLE = 1024
_MANY = 8
_STEP = 1 << 16
"""Numbers in one step. No `Tuning` applies here, because the copies that are found shape the stored file."""


@dataclass(frozen=True, eq=False)
class Copies:
    rows: Indices
    """Ascending."""
    originals: Indices
    """For each of `rows`, the first row that is exactly as far as it from every query."""

    def __len__(self) -> int:
        return len(self.rows)

    def original_of(self, rows: Indices) -> Indices:
        if not len(self):
            return rows
        places = np.minimum(np.searchsorted(self.rows, rows), len(self) - 1)
        return np.where(self.rows[places] == rows, self.originals[places], rows)

    def distinct(self, count: int) -> Indices:
        """The rows below `count` that are no copies."""
        return np.delete(np.arange(count), self.rows)

    def sizes(self, originals: Indices) -> Indices:
        """How many rows each original stands for, itself included."""
        ordered = self._grouped[0]
        return np.searchsorted(ordered, originals, "right") - np.searchsorted(ordered, originals) + 1

    def restored(self, originals: Indices, most: Indices | None = None) -> tuple[Indices, Indices]:
        """The first `most` rows that each original stands for: its position in `originals`, and the row."""
        counts = self.sizes(originals) if most is None else np.minimum(self.sizes(originals), most)
        places = owners_of(counts)
        rows, (ordered, copies) = originals[places], self._grouped
        rows[~run_starts(places)] = copies[ranges(np.searchsorted(ordered, originals), counts - 1)]
        return places, rows

    def of(self, originals: Indices) -> "Copies":
        kept = among(self.originals, ascending_set(originals))
        return Copies(self.rows[kept], self.originals[kept])

    @cached_property
    def _grouped(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.originals, kind="stable")
        return self.originals[order], self.rows[order]


NO_COPIES = Copies(np.zeros(0, np.int64), np.zeros(0, np.int64))


def find_copies(
    points: Points, uses: int, multiples: Directions | None = None, labels: Array | None = None
) -> Copies:
    """None at all unless a sample shows enough of them to repay a pass over the data.

    Each row may be measured `uses` times, so the sample grows with that: a group too small to show in it
    costs no more in all than the pass would. With `multiples`, a positive multiple of a row is a copy too.
    With `labels`, copies must share theirs.
    """
    points = points.used()
    used = slice(None) if points.subset is None else points.subset
    salts = np.zeros(len(points), np.uint64) if labels is None else labels[used].astype(np.uint64)
    n, size = len(points), _LEAST_SAMPLE + 4 * uses
    step = _STEP // points.dimensions
    sample = np.arange(n) if 4 * size >= n else points.sampled_rows(size)
    prints = _fingerprints(points, sample, step, multiples) + salts[sample]
    repeats = np.diff(np.flatnonzero(run_starts(np.sort(prints))), append=len(sample))
    # The equal pairs in the sample tell how many copies the average row has.
    if (repeats * (repeats - 1)).sum() * n <= _MANY * len(sample) ** 2 and repeats.max(initial=0) < _MANY:
        return NO_COPIES

    if len(sample) < n:
        prints = _fingerprints(points, np.arange(n), step, multiples) + salts
    # Near multiples can share a fingerprint, and must not come between identical rows.
    order = np.lexsort((_fingerprints(points, np.arange(n), step, None), prints) if multiples else (prints,))
    begins = run_starts(prints[order])
    begins |= run_starts(salts[order])
    followers = np.flatnonzero(~begins)
    for span in spans(len(followers), step):
        places = followers[span]
        begins[places] = ~_alike(points.read(order[places]), points.read(order[places - 1]), multiples)
    originals = np.empty(n, np.int64)
    originals[order] = np.minimum.reduceat(order, np.flatnonzero(begins))[np.cumsum(begins) - 1]
    rows = np.flatnonzero(originals != np.arange(n))
    numbers = np.arange(len(points.array))[used]
    return Copies(numbers[rows], numbers[originals[rows]])


def _alike(rows: Array, others: Array, multiples: Directions | None) -> Mask:
    same: Mask = (rows == others).all(axis=1)
    if multiples and not same.all():
        same[~same] = multiples.same(rows[~same].astype(np.float64), others[~same].astype(np.float64))
    return same


def _fingerprints(points: Points, rows: Indices, step: int, multiples: Directions | None) -> Array:
    """Copies get equal numbers. A collision costs a comparison and nothing else."""
    multipliers = np.random.default_rng(0).integers(2**64, size=2 * points.dimensions, dtype=np.uint64)
    prints = np.empty(len(rows), np.uint64)
    for span in spans(len(rows), step):
        values = points.read(span if len(rows) == len(points) else rows[span])
        words = np.ascontiguousarray((multiples.representative(values) if multiples else values) + 0.0).view(
            np.uint32
        )
        prints[span] = np.einsum("ij,j->i", words, multipliers[: words.shape[1]])
    return prints
