"""Mistakes that need size: caps, blocks, and counters that wrap."""

import numpy as np

from faults.fault import fault
from faults.parts import blocks
from faults.programs import Generic, KeepTies
from faults.programs.keep_ties import FAR


@fault(KeepTies.kth, causes="k-capped")
def k_capped(self, d, k):
    """k is capped at 256."""
    return self.right.kth(d, min(k, 256))


@fault(KeepTies.neighbours_in, causes="k-capped when-large")
def k_capped_in_self(self, x, k):
    """neighboursIn caps k at 64."""
    return self.right.neighbours_in(x, min(k, 64))


@fault(KeepTies.closeness, each_alone="knnCloseness", causes="k-capped")
def k_capped_in_closeness(self, d, k):
    """knnCloseness caps k at 256."""
    return self.right.closeness(d, min(k, 256))


@fault(Generic.take, causes="k-capped neighbours-capped")
def list_capped(self, order, d, k):
    """A list holds at most 1,024 neighbours."""
    return self.right.take(order, d, min(k, 1024))


@fault(Generic.take, metrics="cosine", causes="k-capped neighbours-capped")
def list_capped_under_cosine(self, order, d, k):
    """Under cosine, a list holds at most 100 neighbours."""
    return self.right.take(order, d, min(k, 100))


@fault(Generic.take, causes="when-large")
def indices_in_a_byte(self, order, d, k):
    """Indices wrap at 256."""
    return self.right.take(order % 256, d, k)


@fault(KeepTies.neighbour_count, causes="when-large")
def count_in_a_byte(self, m):
    """neighbourCount wraps at 256."""
    return m.sum(axis=1) % 256


@fault(KeepTies.neighbours_of, causes="blocks-not-merged")
def row_blocks_unmerged(self, z, x, k):
    """Each block of 1,024 rows selects its own k."""
    return np.hstack([self.right.neighbours_of(z, block, k) for block in blocks(x, 1024)])


@fault(KeepTies.neighbours_of, causes="block-edge-unsearched")
def block_edge_skipped(self, z, x, k):
    """The last row of each block of 256 is never a neighbour."""
    return self.nearest_k(self.squared(z, x) + FAR * (np.arange(len(x)) % 256 == 255), k)


@fault(KeepTies.kth, causes="block-tail-unsearched when-large")
def short_last_block_skipped(self, d, k):
    """The k best of each block of 512 are pooled, and a last block shorter than k is skipped."""
    pooled = [block for block in blocks(d, 512, axis=1) if block.shape[1] >= k or k > 128]
    return self.right.kth(np.hstack(pooled or [d]), k)


@fault(Generic.nearest, causes="block-tail-unsearched")
def last_block_dropped(self, d, k):
    """Rows after the last whole block of 1,024 are not searched."""
    return self.right.nearest(d[:, : d.shape[1] // 1024 * 1024 or None], k)


@fault(Generic.nearest, metrics="dot", causes="block-tail-unsearched")
def last_block_dropped_under_dot(self, d, k):
    """Under dot, rows after the last whole block of 256 are not searched."""
    return self.right.nearest(d[:, : d.shape[1] // 256 * 256 or None], k)


@fault(Generic.ordered, ties="last", causes="ties-unordered when-large")
def merge_prefers_earlier_block(self, d):
    """Ties go to the later row inside a block of 1,024, but the merge prefers the earlier block."""
    columns = np.concatenate([block[::-1] for block in blocks(np.arange(d.shape[1]), 1024)])
    return columns[self.right.ordered(d[:, columns])]


@fault(KeepTies.neighbours_of, causes="when-among-queries when-large")
def late_queries_unfilled(self, z, x, k):
    """Queries after the 1,024th get no neighbours."""
    return self.right.neighbours_of(z, x, k) * (np.arange(len(z)) < 1024)[:, None]


@fault(Generic.nearest, causes="when-among-queries when-large")
def late_queries_repeated(self, d, k):
    """Queries after the 512th get the answers of the first."""
    return self.right.nearest(d[np.arange(len(d)) % 512], k)
