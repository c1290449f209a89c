"""Stores that keep each row in a slot of an array, and reuse the slots of removed rows."""

import json

import numpy as np

from correct.stores_base import Store, cosine, kth, lengths, listed, packed, ranked, resized, unpacked


class SlotStore(Store):
    """A scan over slots, with a free list. Compaction swaps the last rows into the holes."""

    first_capacity = 64
    most_holes = 256

    def clear(self):
        self.columns = self.empty_columns()
        self.valid = np.zeros(0, bool)
        self.labels = []
        """The id last put in each slot that has been used."""
        self.slot_of, self.free = {}, []

    def empty_columns(self):
        x = self.vectors([])
        return {"x": x, "lengths": lengths(x), "tags": np.zeros(0, np.int64)}

    def key(self, label):
        return label

    def add(self, ids, x, tags):
        needed = len(self.labels) + len(ids)
        if needed > len(self.valid):
            self.grow(max(needed, 2 * len(self.valid), self.first_capacity))
        self.write([self.claim(label) for label in listed(ids)], self.vectors(x), np.asarray(tags))

    def grow(self, capacity):
        self.columns = {name: resized(column, capacity) for name, column in self.columns.items()}
        self.valid = resized(self.valid, capacity)

    def claim(self, label):
        if self.free:
            slot = self.free.pop()
            self.labels[slot] = label
        else:
            slot = len(self.labels)
            self.labels.append(label)
        self.slot_of[self.key(label)], self.valid[slot] = slot, True
        return slot

    def write(self, slots, x, tags):
        self.columns["x"][slots], self.columns["tags"][slots] = x, tags
        if self.metric == "cosine":
            self.columns["lengths"][slots] = lengths(x)

    def update(self, ids, x, tags):
        self.write(
            [self.slot_of[self.key(label)] for label in listed(ids)], self.vectors(x), np.asarray(tags)
        )

    def remove(self, ids):
        for label in listed(ids):
            if (slot := self.slot_of.pop(self.key(label), None)) is not None:
                self.valid[slot] = False
                self.free.append(slot)
        if len(self.free) > self.most_holes:
            self.compact()

    def count(self):
        return len(self.labels) - len(self.free)

    def compact(self):
        for hole in sorted(self.free, reverse=True):
            last = len(self.labels) - 1
            if hole != last:
                self.move(last, hole)
            self.valid[last] = False
            self.labels.pop()
        self.free = []

    def move(self, source, target):
        for column in self.columns.values():
            column[target] = column[source]
        label = self.labels[target] = self.labels[source]
        self.slot_of[self.key(label)], self.valid[target] = target, True

    def matching(self, where):
        if where is None:
            return np.flatnonzero(self.valid)
        return np.flatnonzero(self.valid & np.isin(self.columns["tags"], where["tags"]))

    def measure(self, z, slots):
        if self.metric == "cosine":
            return cosine(z, self.columns["x"][slots], self.columns["lengths"][slots])
        return self.kernel(z, self.columns["x"][slots])

    def search(self, z, where, **limit):
        slots = self.matching(where)
        return ranked([self.labels[slot] for slot in slots.tolist()], self.measure(z, slots), **limit)

    def save(self):
        used = len(self.labels)
        return {
            "labels": json.dumps(self.labels),
            "valid": np.packbits(self.valid[:used]).tobytes(),
            "columns": packed(**{name: column[:used] for name, column in self.columns.items()}),
        }

    def load(self, saved):
        self.labels, self.columns = json.loads(saved["labels"]), unpacked(saved["columns"])
        self.valid = np.unpackbits(np.frombuffer(saved["valid"], np.uint8), count=len(self.labels)) == 1
        self.map_slots()

    def map_slots(self):
        self.slot_of = {self.key(self.labels[slot]): slot for slot in np.flatnonzero(self.valid).tolist()}
        self.free = np.flatnonzero(~self.valid).tolist()


class QuantisedStore(SlotStore):
    """Scans signed bytes, with a scale for each block of 16 coordinates, and reports their distances.

    A block's largest coordinate is exact and the others are within 1/254 of it. So a row moves by at most
    √15/254 of its length, or 15/254 in L1, and no metric's `distance_error` exceeds 15/508.

    Bytes alone keep no recall on rows that are close together and far from the origin. So where the rows that
    may be among the k nearest number more than 5k/4, the doubtful ones are measured again from the originals.
    At least 3/4 of every answer is then right.
    """

    block = 16

    @classmethod
    def claims(cls):
        return super().claims() | {"distance_error": 0.03, "min_recall": 0.75}

    def empty_columns(self):
        blocks = -(-self.dimensions // self.block)
        return super().empty_columns() | {
            "codes": np.zeros((0, blocks, self.block), np.int8),
            "scales": np.zeros((0, blocks, 1)),
            "errors": np.zeros(0),
        }

    def prepared(self, x):
        x = x.astype(float)
        return x / lengths(x)[:, None] if self.metric == "cosine" else x

    def write(self, slots, x, tags):
        super().write(slots, x, tags)
        x = self.prepared(x)
        blocks = np.pad(x, ((0, 0), (0, -self.dimensions % self.block)))
        blocks = blocks.reshape(len(x), *self.columns["codes"].shape[1:])
        scales = np.abs(blocks).max(axis=2, keepdims=True) / 127
        self.columns["scales"][slots] = scales
        self.columns["codes"][slots] = np.rint(blocks / np.where(scales == 0, 1, scales))
        order = 1 if self.metric == "manhattan" else 2
        moved, size = (np.linalg.norm(rows, order, axis=1) for rows in (self.decoded(slots) - x, x))
        # The second term covers the rounding of an estimate.
        self.columns["errors"][slots] = moved + 1e-11 * size

    def decoded(self, slots):
        blocks = self.columns["codes"][slots] * self.columns["scales"][slots]
        return blocks.reshape(len(blocks), blocks.shape[1] * self.block)[:, : self.dimensions]

    def estimate(self, z, slots):
        """The distances to the decoded rows, and how far each may be from the true one."""
        z, x, errors = self.prepared(z), self.decoded(slots), self.columns["errors"][slots]
        found = np.clip(1 - z @ x.T, 0, 2) if self.metric == "cosine" else self.kernel(z, x)
        if self.metric == "sqeuclidean":
            errors = errors * (2 * np.sqrt(found) + errors)
        elif self.metric == "dot":
            errors = np.outer(lengths(z), errors)
        return found, errors + 1e-11 * np.abs(found)

    def search(self, z, where, k=None, r=np.inf):
        slots = self.matching(where)
        found, errors = self.estimate(z, slots)
        low, high = found - errors, found + errors
        if k is None:
            possible, doubtful = low <= r, high > r
        else:
            possible = low <= kth(high, k)
            doubtful = (high >= kth(low, k + 1)) & (possible.sum(axis=1, keepdims=True) > 1.25 * k)
        found[~possible] = np.inf
        for query, again in enumerate(possible & doubtful):
            if again.any():
                found[query, again] = self.measure(z[query, None], slots[again])[0]
        return ranked([self.labels[slot] for slot in slots.tolist()], found, k, r)
