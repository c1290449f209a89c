"""Inverted files, rebuilt when a query finds them stale, with a tag index and a cache of answers."""

import pickle
from collections import defaultdict
from itertools import compress

import numpy as np

from correct.stores_base import KERNELS, Store, kth, lengths, listed, ranked, resized, squares

PENDING = -1
"""The cell of a row added since the last rebuild. Every query scans such rows."""


class CellStore(Store):
    """Exact: a cell is skipped only if the ball around it is too far away."""

    fewest_changes = 64
    cache_size = 16

    def clear(self):
        self.ids, self.row_of, self.postings = [], {}, defaultdict(set)
        self.x, self.tags, self.cells = self.vectors([]), np.zeros(0, np.int64), np.zeros(0, int)
        self.centres, self.radii = np.zeros((0, self.dimensions)), np.zeros(0)
        self.changes = self.version = 0
        self.cache = {}

    def add(self, ids, x, tags):
        start, end = len(self.ids), len(self.ids) + len(ids)
        if end > len(self.x):
            self.x, self.tags, self.cells = (
                resized(a, end * 3 // 2) for a in (self.x, self.tags, self.cells)
            )
        self.x[start:end], self.tags[start:end], self.cells[start:end] = self.vectors(x), tags, PENDING
        self.ids += listed(ids)
        self.post(range(start, end))
        self.changed(len(ids))

    def post(self, rows):
        for row, tag in zip(rows, self.tags[rows].tolist(), strict=True):
            self.row_of[self.ids[row]] = row
            self.postings[tag].add(row)

    def remove(self, ids):
        for label in listed(ids):
            row = self.row_of.pop(label)
            self.postings[self.tags[row]].discard(row)
        self.changed(len(ids))

    def changed(self, rows):
        self.changes += rows
        self.version += 1

    def count(self):
        return len(self.row_of)

    def placed(self, x):
        """Points in the space where the cells are balls."""
        x = x.astype(float)
        return x / lengths(x)[:, None] if self.metric == "cosine" else x

    def apart(self, points, centres):
        return KERNELS["manhattan" if self.metric == "manhattan" else "euclidean"](points, centres)

    def compact(self):
        rows = self.matching(None)
        self.ids, self.x, self.tags = [self.ids[row] for row in rows], self.x[rows], self.tags[rows]
        self.repost()
        self.cluster(self.placed(self.x))
        self.changes = 0

    def repost(self):
        self.row_of, self.postings = {}, defaultdict(set)
        self.post(range(len(self.ids)))

    def cluster(self, points):
        """One round of k-means. Rounding can give a row a poor cell, whose radius still covers it."""
        self.cells = np.full(len(points), PENDING)
        self.centres, self.radii = points[:0], np.zeros(0)
        if len(points) < self.fewest_changes:
            return
        centred = points - points.mean(axis=0)
        seeds = centred[:: 2 * int(len(points) ** 0.5)]
        nearest = np.argmin(squares(seeds) / 2 - centred @ seeds.T, axis=1)
        self.cells = np.unique(nearest, return_inverse=True)[1]
        members = [points[self.cells == cell] for cell in range(self.cells.max() + 1)]
        self.centres = np.array([rows.mean(axis=0) for rows in members])
        self.radii = np.array([self.apart(self.centres[[c]], rows).max() for c, rows in enumerate(members)])

    def matching(self, where):
        if where is None:
            rows = self.row_of.values()
        else:
            rows = set().union(*(self.postings.get(tag, ()) for tag in where["tags"]))
        return np.sort(np.fromiter(rows, int, len(rows)))

    def bounds(self, z):
        """For each query and cell, less than any distance that the kernel can give."""
        points, slack = self.placed(z), 4 * (self.dimensions + 8) * float(np.finfo(self.dtype).eps)
        if self.metric == "dot":
            reach = self.radii + slack * (self.radii + lengths(self.centres))
            return -points @ self.centres.T - np.outer(lengths(points), reach)
        gaps = np.maximum(self.apart(points, self.centres) * (1 - slack) - self.radii * (1 + slack), 0)
        if self.metric == "cosine":
            return gaps**2 / 2 - slack
        return gaps**2 if self.metric == "sqeuclidean" else gaps

    def sizes(self, rows):
        cells = self.cells[rows]
        return np.bincount(cells[cells != PENDING], minlength=len(self.centres))

    def first_cells(self, scores, sizes, wanted):
        """For each query, the cells of least score that together hold the wanted number of rows."""
        order = np.argsort(scores, axis=1, kind="stable")
        chosen = np.zeros(scores.shape, bool)
        np.put_along_axis(chosen, order, sizes[order].cumsum(axis=1) - sizes[order] < wanted, axis=1)
        return chosen

    def scan_pending(self, z, rows):
        found = np.full((len(z), len(rows)), np.inf)
        pending = self.cells[rows] == PENDING
        found[:, pending] = self.kernel(z, self.x[rows[pending]])
        return found

    def scan_cells(self, z, rows, chosen, found):
        cells = self.cells[rows]
        for cell in np.flatnonzero(chosen.any(axis=0)):
            queries, places = np.flatnonzero(chosen[:, cell]), np.flatnonzero(cells == cell)
            found[queries[:, None], places] = self.kernel(z[queries], self.x[rows[places]])

    def scan_nearest(self, z, rows, k, found):
        bounds = self.bounds(z)
        first = self.first_cells(bounds, self.sizes(rows), k)
        self.scan_cells(z, rows, first, found)
        self.scan_cells(z, rows, ~first & (bounds <= kth(found, k)), found)

    def answer(self, z, where, k=None, r=np.inf):
        if self.changes >= max(self.fewest_changes, self.count() // 2):
            self.compact()
        rows = self.matching(where)
        found = self.scan_pending(z, rows)
        if k is None:
            self.scan_cells(z, rows, self.bounds(z) <= r, found)
        else:
            self.scan_nearest(z, rows, k, found)
        return ranked([self.ids[row] for row in rows.tolist()], found, k, r)

    def cache_key(self, z, where, limit):
        return self.version, z.tobytes(), where and frozenset(where["tags"]), *limit.items()

    def search(self, z, where, **limit):
        key = self.cache_key(z, where, limit)
        if key not in self.cache:
            if len(self.cache) >= self.cache_size:
                del self.cache[next(iter(self.cache))]
            self.cache[key] = self.answer(z, where, **limit)
        return {name: [list(line) for line in lines] for name, lines in self.cache[key].items()}

    def save(self):
        used = len(self.ids)
        alive = np.isin(np.arange(used), self.matching(None))
        columns = self.ids, self.x[:used], self.tags[:used], self.cells[:used]
        return pickle.dumps((columns, alive, self.centres, self.radii, self.changes))

    def load(self, saved):
        columns, alive, self.centres, self.radii, self.changes = pickle.loads(saved)
        self.ids, self.x, self.tags, self.cells = columns
        self.post(list(compress(range(len(alive)), alive)))


class ProbingStore(CellStore):
    """Approximate: a query probes the likeliest cells until it has seen most of the matching rows.

    The share is high because uniform rows of many dimensions have no clusters, and recall is then little more
    than the share that was seen. `within` stays exact.
    """

    share = 0.8

    @classmethod
    def claims(cls):
        return super().claims() | {"min_recall": 0.7}

    def scores(self, z):
        # Under `dot` the longest rows win, wherever their cell's centre is.
        return self.bounds(z) if self.metric == "dot" else self.apart(self.placed(z), self.centres)

    def probes(self, z, rows, k):
        sizes = self.sizes(rows)
        return self.first_cells(self.scores(z), sizes, max(self.share * sizes.sum(), 2 * k, 32))

    def scan_nearest(self, z, rows, k, found):
        self.scan_cells(z, rows, self.probes(z, rows, k), found)
