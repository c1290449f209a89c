"""Mistakes in selecting the best rows of a block, and in merging heaps, shards and batches."""

import numpy as np

from correct.structure import NO_ROW
from faults.fault import fault
from faults.programs.structures import HeapSearch, ShardSearch

# Heaps and selection


@fault(HeapSearch.sift_down, only=HeapSearch, each_alone="search")
def sift_unrolled_to_eight_levels(self, heap, entry):
    """Sifting a full heap is unrolled for 8 levels, which hold only 255 entries."""
    reached = len(heap) if max(heap[-1][0], heap[0][0]) == np.inf else 255
    top = heap[:reached]
    HeapSearch.sift_down(self, top, entry)
    heap[:reached] = top


@fault(ShardSearch.shortlist, only=ShardSearch, each_alone="search")
def lane_queues_overflow(self, keys, rows):
    """Each of 32 lanes queues its best rows, with room for 8 over its share of k, and drops the others."""
    room = self.k // 32 + 8
    lanes = [
        lane + 32 * np.argsort(keys[:, lane::32], axis=1, kind="stable")[:, :room]
        for lane in range(min(32, keys.shape[1]))
    ]
    return np.take_along_axis(keys, np.hstack(lanes), 1), np.take_along_axis(rows, np.hstack(lanes), 1)


@fault(ShardSearch.shortlist, only=ShardSearch, each_alone="search", ties="first")
def vector_argmin_prefers_the_lowest_lane(self, keys, rows):
    """For k = 1 and 64 rows or more, 8 lanes keep a best row each, and a tie goes to the lowest lane."""
    if self.k > 1 or keys.shape[1] < 64:
        return ShardSearch.shortlist(self, keys, rows)
    by_lane = np.argsort(np.arange(keys.shape[1]) % 8, kind="stable")
    best = by_lane[keys[:, by_lane].argmin(axis=1), None]
    return np.take_along_axis(keys, best, 1), np.take_along_axis(rows, best, 1)


@fault(ShardSearch.shortlist, only=ShardSearch, each_alone="search")
def reservoir_loses_ties_at_its_threshold(self, keys, rows):
    """From k = 100 a reservoir is cut to the rows below its (k + 1)-th key, which ties leave too few."""
    if self.k < 100 or keys.shape[1] <= 2 * self.k:
        return ShardSearch.shortlist(self, keys, rows)
    below = keys < np.partition(keys, self.k, axis=1)[:, [self.k]]
    return np.where(below, keys, np.inf), np.where(below, rows, NO_ROW)


# Shards and batches


@fault(ShardSearch.merge, only=ShardSearch, each_alone="search")
def merge_advances_both_on_a_tie(self, batch, queries, keys, rows):
    """Merging a shard's list into the result advances both on equal distances, as a set union does."""
    met = np.array([np.isin(new, held) for new, held in zip(keys, batch.keys[queries], strict=True)])
    ShardSearch.merge(self, batch, queries, np.where(met, np.inf, keys), rows)


@fault(ShardSearch.build, only=ShardSearch, each_alone="search")
def pairwise_merge_drops_an_odd_list(self):
    """Shards are merged in pairs, and an odd list is carried over in the first round but in no later one."""
    ShardSearch.build(self)
    groups = [self.shards[start : start + 2] for start in range(0, len(self.shards), 2)]
    while len(groups) > 1:
        groups = [a + b for a, b in zip(groups[::2], groups[1::2], strict=False)]
    self.shards = groups[0]


@fault(ShardSearch.scan_shard, only=ShardSearch, each_alone="searchSelf")
def diagonal_masked_in_every_shard(self, batch, number):
    """A query's own row is masked by its place within a shard, in every shard and not only its own."""
    rows = self.shards[number][None]
    keys = self.measure(batch.z, rows)
    keys[rows % self.shard_size == batch.own[:, None] % self.shard_size] = np.inf
    self.keep_best(batch, np.arange(len(keys)), keys, np.broadcast_to(rows, keys.shape))


@fault(ShardSearch.keep_within, only=ShardSearch, each_alone="radius")
def hit_lost_when_a_page_fills(self, batch, queries, keys, rows):
    """A query's hits go in pages of 2,048, and the hit that finds a page full opens another but is lost."""
    counts = vars(batch).setdefault("counts", np.zeros(len(batch.z), int))
    inside = self.reported(keys) <= batch.r
    ordinals = counts[queries, None] + inside.cumsum(axis=1)
    counts[queries] = ordinals[:, -1]
    ShardSearch.keep_within(self, batch, queries, np.where(ordinals % 2049 == 0, np.inf, keys), rows)
