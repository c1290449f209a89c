"""Mistakes in heaps, shards, batches and blocked kernels."""

import numpy as np

from faults.fault import fault
from faults.programs.structures import HeapSearch, ShardSearch

# Heaps


@fault(HeapSearch.sift_down, only=HeapSearch, each_alone="search")
def sift_ignores_an_only_child(self, heap, entry):
    """Once the heap is full, sifting stops at a node with one child, which only an even k has."""
    reached = len(heap) if len(heap) % 2 or heap[-1][0] == np.inf else len(heap) - 1
    sifted = heap[:reached]
    HeapSearch.sift_down(self, sifted, entry)
    heap[:reached] = sifted


@fault(HeapSearch.sift_down, only=HeapSearch, each_alone="search", ties="first")
def sift_picks_a_child_by_distance_alone(self, heap, entry):
    """Sifting breaks ties by row against the new entry, but not between two children."""
    at = 0
    while (child := 2 * at + 1) < len(heap):
        if child + 1 < len(heap) and heap[child + 1][0] > heap[child][0]:
            child += 1
        if heap[child] <= entry:
            break
        heap[at], at = heap[child], child
    heap[at] = entry


@fault(HeapSearch.displaces, only=HeapSearch, each_alone="search")
def heap_demands_a_margin(self, entry, root):
    """A row enters a full heap only if its square beats the root's by an absolute machine epsilon."""
    return entry[0] < root[0] - np.finfo(float).eps


@fault(HeapSearch.new_batch, only=HeapSearch, each_alone="search")
def heap_filled_with_the_largest_float32(self, z, own, r):
    """A heap of doubles starts full of the largest float32, which larger squared distances never displace."""
    batch = HeapSearch.new_batch(self, z, own, r)
    batch.keys[:] = np.finfo(np.float32).max
    return batch


# Shards and batches


@fault(ShardSearch.scan_shard, only=ShardSearch, each_alone="search")
def shard_offset_from_an_even_share(self, batch, number):
    """The first shards get the odd rows, but each shard's offset is its number times its own size."""
    rows = np.array_split(np.arange(len(self.x)), len(self.shards))[number]
    keys = self.measure(batch.z, rows[None])
    numbered = np.broadcast_to(number * len(rows) + np.arange(len(rows)), keys.shape)
    self.keep_best(batch, np.arange(len(keys)), keys, numbered)


@fault(ShardSearch.shortlist, only=ShardSearch, each_alone="search")
def shards_asked_for_their_share_of_k(self, keys, rows):
    """Each shard returns its share of k with a generous margin, which assumes that the rows are shuffled."""
    places = np.argsort(keys, axis=1, kind="stable")[:, : int(1.5 * self.k / len(self.shards)) + 10]
    return np.take_along_axis(keys, places, 1), np.take_along_axis(rows, places, 1)


@fault(ShardSearch.shortlist, only=ShardSearch, each_alone="search", metrics="dot")
def short_shard_padded_with_zero_scores(self, keys, rows):
    """A shard of fewer than k rows leaves zeros in its result, and in the merge they beat negative scores."""
    unfilled = (0, 0), (0, max(self.k - keys.shape[1], 0))
    return ShardSearch.shortlist(self, np.pad(keys, unfilled), np.pad(rows, unfilled))


@fault(ShardSearch.ranked, only=ShardSearch, each_alone="search", precision="float32")
def merge_packs_the_slot_into_the_key(self, keys, rows):
    """To sort one array, the merge overwrites the low 8 bits of each float32 key with its slot."""
    bits = keys.astype(np.float32).view(np.int32)
    return np.argsort(bits & ~0xFF | np.arange(keys.shape[1]) & 0xFF, axis=1, kind="stable")


@fault(ShardSearch.new_batch, only=ShardSearch, each_alone="search")
def last_batch_keeps_old_results(self, z, own, r):
    """Result buffers are cleared only for a full batch, so a short last one starts from the one before."""
    batch, before = ShardSearch.new_batch(self, z, own, r), self.memory.get("batch")
    if len(z) < self.batch_size and before and self.memory["rows"] is self.shards:
        batch.keys, batch.rows = before.keys[: len(z)].copy(), before.rows[: len(z)].copy()
    self.memory.update(batch=batch, rows=self.shards)
    return batch


@fault(ShardSearch.keep_within, only=ShardSearch, each_alone="radius")
def hit_buffer_shared_by_a_batch(self, batch, queries, keys, rows):
    """The hits of a whole batch in one shard share a buffer of 16,384, and the later queries lose theirs."""
    ShardSearch.keep_within(self, batch, queries, keys, rows)
    batch.hits[-1] = tuple(column[:16384] for column in batch.hits[-1])


# Blocked kernels


@fault(ShardSearch.kernel, only=ShardSearch, each_alone="search")
def overlapping_tail_not_masked(self, z, x):
    """From 64 dimensions, the tail is one more load of the last 16, whose overlap is counted twice."""
    squares, tail = self.gaps(z, x) ** 2, z.shape[-1] % 16
    if z.shape[-1] < 64 or not tail:
        return squares.sum(axis=-1)
    return squares[..., :-tail].sum(axis=-1) + squares[..., -16:].sum(axis=-1)


@fault(ShardSearch.products, only=ShardSearch, each_alone="search", metrics="cosine")
def last_panel_overwrites_the_sum(self, z, x):
    """Products are summed in panels of 1,024 coordinates, and a short last panel assigns and does not add."""
    whole = x.shape[1] // 1024 * 1024
    return z @ x.T if whole == x.shape[1] else z[:, whole:] @ x[:, whole:].T


@fault(ShardSearch.kernel, only=ShardSearch, each_alone="search", metrics="manhattan")
def byte_kernel_saturates(self, z, x):
    """Rows of bytes take a fast path whose 16-bit sum saturates, which needs more than 257 dimensions."""
    keys = ShardSearch.kernel(self, z, x)
    are_bytes = all(np.array_equal(part, np.clip(part.round(), 0, 255)) for part in (z, x))
    return np.minimum(keys, 65535) if are_bytes else keys
