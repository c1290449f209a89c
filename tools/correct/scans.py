"""Exhaustive scans: each batch of queries meets each shard of rows, and the shards' k best are merged."""

import numpy as np

from correct.structure import POWERS, Structure, spans

PRODUCTS = ("cosine", "dot")


class ShardedScan(Structure):
    metrics = (*POWERS, "minkowski", *PRODUCTS)
    batch_size = 128
    shard_size = 1024

    def build(self):
        self.shards = spans(len(self.x), self.shard_size)

    def products(self, z, x):
        return z @ x.T

    def lengths(self, rows):
        return np.linalg.norm(self.x[rows], axis=1)

    def measure(self, z, rows):
        if self.name == "dot":
            return -self.products(z, self.x[rows[0]])
        if self.name == "cosine":
            cosines = self.products(z, self.x[rows[0]]) / np.linalg.norm(z, axis=1)[:, None]
            return np.clip(1 - cosines / self.lengths(rows[0]), 0, 2)
        if self.p != 2 or self.arithmetic not in ("expanded", "wide"):
            return super().measure(z, rows)
        centre = self.x[rows[0, 0]] if self.arithmetic == "wide" else 0
        z, x = (z - centre) / self.scales, (self.x[rows[0]] - centre) / self.scales
        return np.maximum((z * z).sum(axis=1)[:, None] + (x * x).sum(axis=1) - 2 * self.products(z, x), 0)

    def distances(self, keys):
        return keys.astype(float) if self.name in PRODUCTS else super().distances(keys)

    def scan_shard(self, batch, number):
        self.offer(batch, np.arange(len(batch.z)), self.shards[number][None])

    def explore(self, batch):
        for number in range(len(self.shards)):
            self.scan_shard(batch, number)


class HeapScan(ShardedScan):
    """Merges through a bounded heap of (key, row) for each query, with the worst at its root."""

    shard_size = 8192
    """Rows that come farthest first cost k pushes for each shard."""

    def sift_down(self, heap, entry):
        """Puts `entry` in place of the root."""
        at = 0
        while (child := 2 * at + 1) < len(heap):
            if child + 1 < len(heap) and heap[child + 1] > heap[child]:
                child += 1
            if heap[child] <= entry:
                break
            heap[at], at = heap[child], child
        heap[at] = entry

    def displaces(self, entry, root):
        return entry < root

    def merge(self, batch, queries, keys, rows):
        for query, offered, numbers in zip(queries, keys, rows, strict=True):
            heap, hopeful = batch.heaps[query], offered <= batch.keys[query, -1]
            for entry in zip(offered[hopeful].tolist(), numbers[hopeful].tolist(), strict=True):
                if self.displaces(entry, heap[0]):
                    self.sift_down(heap, entry)
            batch.keys[query, -1] = heap[0][0]

    def explore(self, batch):
        lines = zip(batch.keys.tolist(), batch.rows.tolist(), strict=True)
        batch.heaps = [list(zip(keys, rows, strict=True)) for keys, rows in lines]
        super().explore(batch)
        if self.k:
            for query, heap in enumerate(batch.heaps):
                batch.keys[query], batch.rows[query] = zip(*sorted(heap), strict=True)
