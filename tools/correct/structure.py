"""What the index structures share: the distance kernel, the k best of each query, and the operations.

A structure has `build`, and `explore`, which offers each query every row that it cannot rule out.
Queries advance together, so that each step is one NumPy call for a whole batch.
"""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": np.inf}
WEIGHT_POWERS = {"uniform": 0, "inverse": 1, "inverse-square": 2}
NO_ROW = -1
MOST_TERMS = 2**17
"""How many coordinate differences are held at once."""


def spans(count, size):
    return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]


def norm(gaps, p):
    """Over the last axis. Dividing by the largest gap keeps the powers in range."""
    if p == 1:
        return gaps.sum(axis=-1)
    largest = gaps.max(axis=-1)
    if p == np.inf:
        return largest
    return largest * ((gaps / np.where(largest == 0, 1, largest)[..., None]) ** p).sum(axis=-1) ** (1 / p)


@dataclass
class Batch:
    """Some queries, and what has been found for them."""

    z: np.ndarray
    own: np.ndarray
    """The row that each query leaves out."""
    keys: np.ndarray
    """For each query a sorted buffer of what rows are ordered by, such as squared distances."""
    rows: np.ndarray
    r: float | None = None
    hits: list = field(default_factory=list)
    """Under a radius: arrays of queries, rows and distances."""
    heaps: list = field(default_factory=list)
    """For a structure that keeps heaps, and fills the buffers from them at the end."""


class Structure:
    profile = "generic"
    metrics = (*POWERS, "minkowski")
    batch_size = 2048

    def __init__(self, **declared):
        self.KNNCHECK = {
            "profile": self.profile,
            "metrics": ",".join(self.metrics),
            "scales": True,
            "weights": ",".join(WEIGHT_POWERS),
            "excess_k": "clamp",
        } | declared
        self.dtype = np.dtype(declared.get("precision", "float64"))
        self.arithmetic = declared.get("arithmetic", "direct")
        self.lowest_first = {"any": False, "first": True}[declared.get("ties", "any")]

    def fit(self, x, k, metric):
        self.x, self.k, self.name = np.ascontiguousarray(x, self.dtype), k, metric["name"]
        self.p = metric["p"] if self.name == "minkowski" else POWERS.get(self.name)
        self.scaled = metric.get("scales") is not None
        self.scales = np.array(metric["scales"] if self.scaled else [1] * x.shape[1], self.dtype)
        # Bounds are lowered by more than the rounding of a bound and a distance together.
        rounding = 4 * (x.shape[1] + 8) * float(np.finfo(self.dtype).eps) + 1e-12
        self.slack = 0 if self.arithmetic == "wide" else rounding
        self.build()

    # Distances

    def gaps(self, a, b, columns=slice(None)):
        gaps = np.abs(a[..., columns] - b[..., columns])
        return gaps / self.scales[columns] if self.scaled else gaps

    def apart(self, a, b):
        """The distance that obeys the triangle inequality, in float64, for building and pruning."""
        return norm(self.gaps(a.astype(float, copy=False), b), self.p)

    def terms(self, gaps):
        if self.p in (1, np.inf):
            return gaps
        return gaps * gaps if self.p == 2 else gaps.astype(float) ** self.p

    def expanded(self, z, x):
        z, x = z / self.scales, x / self.scales
        return np.maximum((z * z).sum(axis=-1) + (x * x).sum(axis=-1) - 2 * (z * x).sum(axis=-1), 0)

    def kernel(self, z, x):
        """The keys of m×1×p queries, against m×c×p rows or the same 1×c×p rows for all."""
        if self.arithmetic == "rescaled":
            return norm(self.gaps(z, x), self.p)
        if self.arithmetic == "expanded" and self.p == 2:
            return self.expanded(z, x)
        fold = np.maximum if self.p == np.inf else np.add
        if z.shape[-1] <= 8:
            return reduce(fold, (self.terms(self.gaps(z, x, column)) for column in range(z.shape[-1])))
        return fold.reduce(self.terms(self.gaps(z, x)), axis=-1)

    def measure(self, z, rows):
        """`rows` has a line for each query, or one line for all."""
        shared = self.x[rows] if len(rows) == 1 else None
        parts = spans(len(z), max(1, MOST_TERMS // max(1, rows.shape[1] * z.shape[1])))
        return np.concatenate(
            [self.kernel(z[part, None], self.x[rows[part]] if shared is None else shared) for part in parts]
        )

    def distances(self, keys):
        keys = keys.astype(float)
        if self.arithmetic == "rescaled":
            return keys**2 if self.name == "sqeuclidean" else keys
        if self.name == "sqeuclidean" or self.p in (1, np.inf):
            return keys
        return np.sqrt(keys) if self.p == 2 else keys ** (1 / self.p)

    def reported(self, keys):
        return self.distances(keys).astype(self.dtype).astype(float)

    # Pruning

    def reach(self, batch, queries):
        """How far off a row may be and still matter, in the units of `apart`."""
        d = self.distances(batch.keys[queries, -1]) if batch.r is None else np.full(len(queries), batch.r)
        return np.sqrt(np.maximum(d, 0)) if self.name == "sqeuclidean" else d

    def worth_visiting(self, batch, queries, bounds, lowest_rows):
        bounds, reach = np.maximum(bounds, 0) * (1 - self.slack), self.reach(batch, queries)
        if batch.r is not None:
            return bounds <= reach
        wins_tie = self.lowest_first & (lowest_rows < batch.rows[queries, -1])
        return (bounds < reach) | ((bounds == reach) & wins_tie)

    # Results

    def offer(self, batch, queries, rows):
        keys = self.measure(batch.z[queries], rows)
        rows = np.broadcast_to(rows, keys.shape)
        keys[(rows == NO_ROW) | (rows == batch.own[queries, None])] = np.inf
        (self.keep_best if batch.r is None else self.keep_within)(batch, queries, keys, rows)

    def keep_within(self, batch, queries, keys, rows):
        d = self.reported(keys)
        inside = d <= batch.r
        batch.hits.append((queries[inside.nonzero()[0]], rows[inside], d[inside]))

    def keep_best(self, batch, queries, keys, rows):
        improved = keys.min(axis=1, initial=np.inf) <= batch.keys[queries, -1]
        queries, keys, rows = queries[improved], keys[improved], rows[improved]
        if len(queries):
            self.merge(batch, queries, *self.shortlist(keys, rows))

    def shortlist(self, keys, rows):
        """The k best of each line, and any that tie with them, in the order given."""
        if keys.shape[1] <= 4 * self.k + 32:
            return keys, rows
        beyond = keys > np.partition(keys, self.k - 1, axis=1)[:, [self.k - 1]]
        places = np.argsort(beyond, axis=1, kind="stable")[:, : (~beyond).sum(axis=1).max()]
        return np.take_along_axis(keys, places, 1), np.take_along_axis(rows, places, 1)

    def ranked(self, keys, rows):
        # Complex numbers sort by their real parts, and then by their imaginary ones.
        return np.argsort(keys + 1j * rows if self.lowest_first else keys, axis=1, kind="stable")

    def merge(self, batch, queries, keys, rows):
        keys, rows = np.hstack([batch.keys[queries], keys]), np.hstack([batch.rows[queries], rows])
        best = np.arange(len(queries))[:, None], self.ranked(keys, rows)[:, : self.k]
        batch.keys[queries], batch.rows[queries] = keys[best], rows[best]

    def new_batch(self, z, own, r):
        shape = len(z), self.k
        return Batch(z, own, np.full(shape, np.inf), np.full(shape, NO_ROW), r)

    def explored(self, z, own, r=None):
        z = np.ascontiguousarray(z, self.dtype)
        for part in spans(len(z), self.batch_size):
            batch = self.new_batch(z[part], own[part], r)
            if self.k or r is not None:
                self.explore(batch)
            yield batch

    def nearest(self, z, own):
        batches = list(self.explored(z, own))
        return {
            "indices": [rows for batch in batches for rows in batch.rows],
            "distances": [d for batch in batches for d in self.reported(batch.keys)],
        }

    # Operations

    def search(self, z, x, k, metric):
        self.fit(x, min(k, len(x)), metric)
        return self.nearest(z, np.full(len(z), NO_ROW))

    def search_self(self, x, k, metric):
        self.fit(x, min(k, len(x) - 1), metric)
        return self.nearest(x, np.arange(len(x)))

    def radius(self, z, x, r, metric):
        self.fit(x, 0, metric)
        found, none = {"indices": [], "distances": []}, np.zeros(0, int)
        for batch in self.explored(z, np.full(len(z), NO_ROW), float(r)):
            queries, rows, d = map(np.concatenate, zip((none, none, none), *batch.hits, strict=True))
            order = np.argsort(queries, kind="stable")
            cuts = np.searchsorted(queries[order], np.arange(1, len(batch.z)))
            found["indices"] += np.split(rows[order], cuts)
            found["distances"] += np.split(d[order], cuts)
        return found

    def regress(self, z, x, y, k, metric, weights, average):
        near, power = self.search(z, x, k, metric), WEIGHT_POWERS[weights]
        means = []
        for rows, d in zip(near["indices"], near["distances"], strict=True):
            w = d == 0 if power and not d.all() else d**-power
            means.append(np.average(y[rows].astype(float), weights=w))
        return means
