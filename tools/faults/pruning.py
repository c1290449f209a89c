"""Searches that skip rows on a bound that does not hold."""

import numpy as np

from faults.fault import fault
from faults.parts import places
from faults.programs import Generic, KeepTies
from faults.programs.generic import lengths
from faults.programs.keep_ties import FAR


@fault(KeepTies.neighbours_of, causes="when-large when-many-ties when-one-dimension")
def window_on_a_line(self, z, x, k):
    """On a long line only k + 8 sorted rows each side of a query are seen, which cuts long ties."""
    d = self.squared(z, x)
    if x.shape[1] == 1 and len(x) > 64:
        offset = places(x[:, 0]) - np.searchsorted(np.sort(x[:, 0]), z[:, 0])[:, None]
        d[(offset < -k - 8) | (offset >= k + 8)] = np.inf
    return self.nearest_k(d, k)


def places_apart(x):
    return np.abs(np.subtract.outer(places(x[:, 0]), places(x[:, 0])))


@fault(KeepTies.neighbours_in, causes="when-large when-one-dimension")
def window_on_a_line_in_self(self, x, k):
    """On a line neighboursIn looks only 2k + 8 places each way, which cuts long ties."""
    d = self.among_others(x)
    if x.shape[1] == 1:
        d[places_apart(x) > 2 * k + 8] = np.inf
    return self.nearest_k(d, k)


@fault(KeepTies.k_distance, causes="when-one-dimension")
def fixed_window_on_a_line(self, x, k):
    """On a line kDistance looks only 16 places each way, for k up to 32."""
    d = self.among_others(x)
    if x.shape[1] == 1 and k <= 32:
        window = places_apart(x) <= 16
        d[~window & (window.sum(axis=1, keepdims=True) > k)] = FAR
    return self.kth(d, k)[:, 0]


@fault(KeepTies.neighbours_of, causes="when-large when-many-ties")
def tree_bound_counts_an_axis_twice(self, z, x, k):
    """A k-d tree's running bound keeps an axis's old offset when that axis is split again."""
    if len(x) <= 256 or x.shape[1] > 4 or not 0 < k <= 32:
        return self.right.neighbours_of(z, x, k)
    z, x = self.coordinates(z, x)

    def build(rows):
        if len(rows) <= 10:
            return rows
        axis = np.ptp(x[rows], axis=0).argmax()
        rows, half = rows[np.argsort(x[rows, axis])], len(rows) // 2
        return axis, x[rows[half], axis], build(rows[:half]), build(rows[half:])

    def visit(node, query, found, bound):
        if bound > np.partition(found, k - 1)[k - 1]:
            return
        if not isinstance(node, tuple):
            found[node] = self.squared(query[None], x[node])[0]
            return
        axis, cut, low, high = node
        gap = query[axis] - cut
        visit(low if gap < 0 else high, query, found, bound)
        visit(high if gap < 0 else low, query, found, bound + gap * gap)

    root, d = build(np.arange(len(x))), np.full((len(z), len(x)), np.inf)
    for query, found in zip(z, d, strict=True):
        visit(root, query, found, 0.0)
    return self.nearest_k(d, k)


@fault(KeepTies.neighbours_of, causes="when-large")
def abandoned_sum_as_tie(self, z, x, k):
    """In wide data a sum is abandoned on reaching the k-th distance, and then passes for a tie."""
    d = self.squared(z, x)
    if x.shape[1] > 32 and 0 < k < len(x):
        partial = self.squared(z[:, :32], x[:, :32])
        seeds = places(partial) < k
        bound = np.where(seeds, d, 0).max(axis=1, keepdims=True)
        d = np.where(seeds | (partial < bound), d, partial)
    return self.nearest_k(d, k)


@fault(KeepTies.neighbours_of, causes="when-large")
def shortlist_by_leading_columns(self, z, x, k):
    """In wide data only a shortlist made from the first 32 columns is ranked."""
    listed = self.selected(self.squared(z[:, :32], x[:, :32]), max(64, 8 * k))
    return self.nearest_k(np.where(listed, self.squared(z, x), np.inf), k)


@fault(KeepTies.neighbours_of, causes="when-large")
def slab_of_a_squared_width(self, z, x, k):
    """Large sets are pruned to a slab whose half-width is a squared distance, too thin below 1."""
    d = self.squared(z, x)
    if len(x) > 256 and 0 < k <= 64:
        d[np.abs(z[:, [0]] - x[:, 0]) > self.kth(d[:, :128], k)] = np.inf
    return self.nearest_k(d, k)


@fault(Generic.search, causes="when-large")
def triangle_inequality_under_cosine(self, z, x, k, metric):
    """Large searches prune by the triangle inequality through a pivot, also under cosine."""
    d = self.pairwise(z, x, metric)
    if len(x) > 512 and k <= 32 and metric["name"] in ("euclidean", "manhattan", "chebyshev", "cosine"):
        spokes = self.pairwise(x[:1], x, metric)[0]
        for row in d:
            lower = np.abs(spokes - row[0]) - 1e-9 * (spokes + row[0])
            row[lower > row[np.argsort(lower)[: 4 * k]].max()] = np.inf
    return self.nearest(d, k)


@fault(Generic.search, causes="when-large")
def dot_bound_without_query_length(self, z, x, k, metric):
    """A search under dot scans by falling length, and stops on a bound that omits the query's length."""
    d = self.pairwise(z, x, metric)
    if metric["name"] == "dot" and len(x) > 256 and k <= 64:
        sizes = lengths(x)
        longest = np.argsort(-sizes)
        for row in d:
            for seen in range(128, len(x), 128):
                if -np.partition(row[longest[:seen]], k - 1)[k - 1] > sizes[longest[seen]]:
                    row[longest[seen:]] = np.inf
                    break
    return self.nearest(d, k)


@fault(Generic.search_self, causes="when-large")
def grid_stops_a_ring_early(self, x, k, metric):
    """A planar grid stops one ring after it has k rows, which is too soon across a gap."""
    d = self.pairwise(x, x, metric)
    if len(x) > max(400, k) and x.shape[1] == 2 and metric == {"name": "euclidean"}:
        points = x.astype(float) - x.min(axis=0)
        cells = np.floor(points / (points.max() / 16 or 1))
        for row, cell in zip(d, cells, strict=True):
            ring = np.abs(cells - cell).max(axis=1)
            row[ring > np.partition(ring, k)[k] + 1] = np.inf
    return self.nearest_others(d, k)
