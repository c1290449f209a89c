"""Array types, and helpers for ragged lists held as one flat array."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from knn_conformance.metrics.numeric import Array as Array
from knn_conformance.metrics.numeric import Doubles as Doubles
from knn_conformance.metrics.numeric import Mask as Mask
from knn_conformance.metrics.numeric import squared_norms as squared_norms

Indices = NDArray[np.int64]


def offsets_of(counts: Array) -> Indices:
    """Where each list starts, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def owners_of(counts: Array) -> Indices:
    """The list that each item belongs to."""
    return np.repeat(np.arange(len(counts)), counts)


def ranges(starts: Array, counts: Array) -> Indices:
    """The ranges start, ..., start + count - 1, end to end."""
    offsets = offsets_of(counts)
    return np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


def run_starts(values: Array) -> Mask:
    """Which items differ from the one before."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def ascending_set(values: Array) -> Array:
    """What `np.unique` gives. That imports `numpy.ma`, which takes longer than a small search."""
    ordered = np.sort(values)
    return np.asarray(ordered[run_starts(ordered)])


def among(values: Indices, ascending: Indices) -> Mask:
    if not len(ascending):
        return np.zeros(values.shape, bool)
    return np.asarray(ascending[np.minimum(np.searchsorted(ascending, values), len(ascending) - 1)] == values)


def order_by_owner(owners: Array) -> Indices:
    """A stable order. Narrow integers get NumPy's radix sort."""
    narrow = np.min_scalar_type(int(owners.max(initial=0)))
    return np.argsort(owners.astype(narrow), kind="stable")


def order_within_owners(owners: Array, values: Array) -> Indices:
    """The order by owner, then by value. Equal values come in any order."""
    by_value = np.argsort(values)
    return by_value[order_by_owner(owners[by_value])]


def spans(length: int, step: int) -> list[slice]:
    """Consecutive slices of nearly equal length, none longer than `step`."""
    count = -(-length // max(step, 1))
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def split(items: Indices, step: int) -> list[Indices]:
    return [items[span] for span in spans(len(items), step)]


def weighted_spans(weights: Array, budget: int) -> Iterator[slice]:
    """Consecutive slices that each weigh at most `budget`, or hold a single item."""
    totals = offsets_of(weights).tolist()
    start = 0
    while start < len(weights):
        stop = max(start + 1, bisect_right(totals, totals[start] + budget) - 1)
        yield slice(start, stop)
        start = stop


def tabulated(values: Array, counts: Array, width: int) -> Array:
    """A line for each list, none longer than `width`, padded with infinity."""
    table = np.full((len(counts), width), np.inf, values.dtype)
    table[np.arange(width) < counts[:, None]] = values
    return table
