"""Stores for a periodic box and for packed bits."""

import numpy as np

from correct.formulas import nearest_multiple
from correct.stores_base import lengths, packed, unpacked
from correct.stores_slots import SlotStore


class PeriodicStore(SlotStore):
    """Saves its box with its rows."""

    def __init__(self, dimensions, metric):
        super().__init__(dimensions, metric)
        self.box = np.array(metric.get("box") or [], self.dtype)

    @classmethod
    def claims(cls):
        return super().claims() | {"metrics": "euclidean", "periodic": True}

    def measure(self, z, slots):
        z, x = z[:, None], self.columns["x"][slots]
        return lengths(nearest_multiple(z, x, self.box) if len(self.box) else x - z)

    def save(self):
        return super().save() | {"header": packed(box=self.box)}

    def load(self, saved):
        super().load(saved)
        self.box = unpacked(saved["header"])["box"]


class BitStore(SlotStore):
    """Counts the bits of packed rows, in 16 lanes of a byte each."""

    def __init__(self, dimensions, metric):
        super().__init__(dimensions, {"name": "euclidean"})

    @classmethod
    def claims(cls):
        return super().claims() | {"metrics": "jaccard", "values": "bits"}

    def lane_totals(self, counts):
        return counts.sum(axis=-2)

    def ones(self, packed_bits):
        counts = np.unpackbits(packed_bits[..., None], axis=-1).sum(axis=-1)
        blocks = -(-counts.shape[-1] // 16)
        counts = np.pad(counts, ((0, 0), (0, 0), (0, 16 * blocks - counts.shape[-1])))
        return self.lane_totals(counts.reshape(*counts.shape[:2], blocks, 16)).sum(axis=-1)

    def measure(self, z, slots):
        z, x = (np.packbits(each != 0, axis=-1) for each in (z[:, None], self.columns["x"][slots]))
        return self.ones(z ^ x) / np.maximum(self.ones(z | x), 1)
