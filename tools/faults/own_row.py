"""Mistakes in keeping a point from being its own neighbour."""

import numpy as np

from faults.fault import fault
from faults.parts import blocks
from faults.programs import Generic, KeepTies
from faults.programs.keep_ties import FAR


@fault(KeepTies.neighbours_in, causes="self-included")
def self_in_mask(self, x, k):
    """A point is its own neighbour in neighboursIn."""
    return self.neighbours_of(x, x, k)


@fault(Generic.nearest_others, causes="self-included")
def self_in_list(self, d, k):
    """A point is its own neighbour in searchSelf."""
    return self.take(self.ordered(d)[:, :-1], d, k)


@fault(KeepTies.neighbours_in, causes="duplicates-excluded when-large")
def duplicates_excluded(self, x, k):
    """Above 128 rows, a point's duplicates are left out with it."""
    d = self.among_others(x)
    return self.nearest_k(d + FAR * (d == 0) if len(x) > 128 else d, k)


@fault(KeepTies.neighbours_in, causes="diagonal-pushed-otherwise when-some-scales")
def small_sentinel(self, x, k):
    """The diagonal is pushed by 1e30, not 1e300."""
    return self.nearest_k(self.squared(x, x) + 1e30 * np.eye(len(x)), k)


@fault(KeepTies.neighbours_in, causes="when-some-scales")
def sentinel_is_largest_plus_one(self, x, k):
    """The diagonal holds the largest distance plus 1, which ties with the farthest pair past 2^53."""
    d = self.squared(x, x)
    np.fill_diagonal(d, d.max() + 1)
    return self.nearest_k(d, k)


@fault(KeepTies.apart_from, causes="self-by-place-in-block when-large")
def diagonal_cut_short(self, d):
    """Points after the 512th are their own neighbours."""
    return d + FAR * np.diag(np.arange(len(d)) < 512)


@fault(KeepTies.among_others, each_alone="neighboursIn kDistance", causes="self-by-place-in-block when-large")
def block_diagonal_without_offset(self, x):
    """Rows go in blocks of 512, and each block hides the first block's diagonal."""
    return np.vstack([d + FAR * np.eye(*d.shape) for d in blocks(self.squared(x, x), 512)])


@fault(Generic.nearest_others, causes="self-by-place-in-block when-large")
def own_index_without_offset(self, d, k):
    """Points after the 512th leave out the row at their place in the block."""
    order = self.ordered(d)
    return self.take(order[order != np.arange(len(d))[:, None] % 512].reshape(len(d), len(d) - 1), d, k)


@fault(Generic.nearest_others, causes="nearest-dropped-as-self when-large")
def self_by_position(self, d, k):
    """Above 200 rows, the nearest row is dropped as the point itself."""
    return self.take(self.ordered(d)[:, 1:], d, k) if len(d) > 200 else self.right.nearest_others(d, k)


@fault(Generic.search_self, causes="nearest-dropped-as-self")
def self_by_position_without_duplicates(self, x, k, metric):
    """Barring duplicates, the nearest row is dropped, though under dot it need not be the point itself."""
    if len(np.unique(x, axis=0)) < len(x) or metric["name"] in ("cosine", "precomputed"):
        return self.right.search_self(x, k, metric)
    d = self.pairwise(x, x, metric)
    return self.take(self.ordered(d)[:, 1:], d, k)


def without_self_or_first(program, order, d, k):
    head = order[:, : k + 1]
    is_other = head != np.arange(len(d))[:, None]
    is_other[is_other.all(axis=1), 0] = False
    return program.take(head[is_other].reshape(len(d), head.shape[1] - 1), d, k)


@fault(Generic.nearest_others, causes="self-crowded-out")
def nearest_dropped_for_absent_self(self, d, k):
    """Of k + 1 rows the nearest is dropped if the point is not among them, which is wrong under dot."""
    return without_self_or_first(self, self.ordered(d), d, k)


@fault(Generic.nearest_others, ties="first", metrics="euclidean", causes="self-crowded-out")
def first_duplicate_dropped_for_absent_self(self, d, k):
    """Of k + 1 rows the first is dropped if duplicates crowd the point out, against the declared order."""
    return without_self_or_first(self, self.ordered(d), d, k)
