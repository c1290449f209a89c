"""Mistakes in choosing the k nearest: ties, order, and the edges of k."""

import numpy as np

from faults.fault import fault
from faults.parts import places, radix_keys, singles
from faults.programs import Generic, KeepTies
from faults.programs.keep_ties import FAR


@fault(KeepTies.selected, causes="ties-broken-first")
def first_k(self, d, k):
    """Ties at the k-th distance go to the earlier row."""
    return places(d) < k


@fault(KeepTies.selected, causes="ties-broken-last")
def last_k(self, d, k):
    """Ties at the k-th distance go to the later row."""
    return places(d[:, ::-1])[:, ::-1] < k


@fault(KeepTies.selected, causes="k-counts-distances")
def dense_rank(self, d, k):
    """The k smallest distinct distances are selected."""
    return np.array([np.unique(row, return_inverse=True)[1] for row in d]) < k


@fault(KeepTies.kth, causes="ties-absolute-tolerance")
def ties_absolute_epsilon(self, d, k):
    """Distances within 1e-12 of the k-th count as tied."""
    return self.right.kth(d, k) + 1e-12


@fault(KeepTies.kth, causes="ties-relative-tolerance")
def ties_relative_epsilon(self, d, k):
    """Distances within a relative 1e-13 of the k-th count as tied."""
    kth = self.right.kth(d, k)
    return kth + 1e-13 * abs(kth)


@fault(KeepTies.selected, causes="ties-from-shortlist when-large when-many-ties")
def ties_from_a_shortlist(self, d, k):
    """Ties are sought only among the nearest 4k + 256 entries."""
    return self.right.selected(d, k) & (places(d) < 4 * k + 256)


@fault(KeepTies.neighbours_of, causes="ties-from-shortlist when-large when-many-ties")
def neighbours_from_a_shortlist(self, z, x, k):
    """neighboursOf alone seeks ties only among the nearest max(8k, 512) rows."""
    d = self.squared(z, x)
    return self.nearest_k(d, k) * (places(d) < max(8 * k, 512))


@fault(KeepTies.nearest_k, causes="given-negatives-zeroed")
def negative_scores_clipped(self, d, k):
    """Negative scores are clipped to zero."""
    return self.right.nearest_k(np.maximum(d, 0), k)


@fault(KeepTies.nearest_k, causes="when-large")
def selected_on_raw_bits(self, d, k):
    """Rows of over 128 entries are selected on their bit patterns, which reverses negative scores."""
    return self.right.nearest_k((d + 0.0).view(np.int64) if d.shape[1] > 128 else d, k)


@fault(KeepTies.nearest_k, causes="minus-zero-first")
def selected_on_radix_keys(self, d, k):
    """nearestK compares radix keys, which put −0 below 0."""
    return self.right.nearest_k(radix_keys(d), k)


@fault(KeepTies.row_below, causes="minus-zero-first")
def ranked_on_radix_keys(self, d):
    """rowBelow compares radix keys, which put −0 below 0."""
    return self.right.row_below(radix_keys(d))


@fault(KeepTies.row_below, causes="equal-counted-smaller")
def below_or_equal(self, d):
    """rowBelow counts equal entries too."""
    return np.array([np.searchsorted(np.sort(row), row, side="right") - 1 for row in d])


@fault(KeepTies.row_below, causes="integer-arrays-mishandled")
def ranked_by_counting(self, d):
    """Long rows of small integers are ranked by counting, and negative ones wrap to the top."""
    is_countable = d.dtype.kind == "i" and d.shape[1] > 16 and np.abs(d).max() < 1024
    return self.right.row_below(d % 2048 if is_countable else d)


@fault(KeepTies.row_below)
def ranked_in_bands(self, d):
    """Each row is shifted into a band of its own for one flat search, which absorbs small gaps."""
    rows = np.arange(len(d))[:, None]
    banded = d + rows * (2.0 * np.ptp(d) + 1)
    return np.searchsorted(np.sort(banded, axis=None), banded) - rows * d.shape[1]


@fault(KeepTies.nearest_k, causes="k-zero-as-one")
def k_zero_as_one(self, d, k):
    """k = 0 is taken as 1."""
    return self.right.nearest_k(d, k or 1)


@fault(KeepTies.kth, causes="k-clamped-short")
def k_below_n(self, d, k):
    """k is clamped to n − 1."""
    return self.right.kth(d, min(k, max(d.shape[1] - 1, 1)))


@fault(KeepTies.kth, causes="when-k-exceeds-rows")
def k_unclamped(self, d, k):
    """A k above n is refused."""
    return np.partition(d, k - 1, axis=1)[:, [k - 1]]


@fault(KeepTies.neighbours_of, causes="duplicates-excluded")
def query_on_row_excluded(self, z, x, k):
    """A row that coincides with the query is left out."""
    d = self.squared(z, x)
    return self.nearest_k(d + FAR * (d == 0), k)


@fault(KeepTies.neighbours_of, causes="when-among-queries when-far-from-origin")
def close_queries_as_rows(self, z, x, k):
    """The rows stand in for the queries when the two arrays are allclose."""
    is_same = z.shape == x.shape and len(x) > 1 and np.allclose(z, x)
    return self.right.neighbours_of(x if is_same else z, x, k)


@fault(KeepTies.neighbours_of, each_alone="knnShares", causes="when-among-queries")
def equal_queries_as_self(self, z, x, k):
    """Queries that equal the rows are taken for the rows themselves, and each is left out."""
    is_same = k < len(x) and np.array_equal(z, x)
    return self.neighbours_in(x, k) if is_same else self.right.neighbours_of(z, x, k)


@fault(KeepTies.neighbours_of, each_alone="knnShares", causes="when-among-queries when-some-scales")
def queries_merged_by_rounding(self, z, x, k):
    """Queries that are equal to 12 decimals share one answer."""
    _, first, back = np.unique(z.round(12), axis=0, return_index=True, return_inverse=True)
    return self.right.neighbours_of(z[first], x, k)[back.ravel()]


@fault(Generic.ordered, ties="first", causes="ties-unordered")
def unstable_sort(self, d):
    """An unstable sort orders ties, though first is declared."""
    return np.argsort(d, axis=1, kind="heapsort")


def partitioned(program, d, k):
    pool = np.sort(np.argpartition(d, k - 1, axis=1)[:, :k], axis=1)
    order = program.ordered(np.take_along_axis(d, pool, axis=1))
    return program.take(np.take_along_axis(pool, order, axis=1), d, k)


@fault(Generic.nearest, ties="first", causes="ties-unordered")
def partition_loses_first(self, d, k):
    """Above 512 rows a partition comes first, which loses the earliest rows of a tie at the k-th."""
    return partitioned(self, d, k) if d.shape[1] > max(512, k) else self.right.nearest(d, k)


@fault(Generic.nearest_others, ties="first", causes="ties-unordered")
def partition_loses_first_in_self(self, d, k):
    """Above 128 rows searchSelf alone partitions, which loses the earliest rows of a tie at the k-th."""
    if len(d) > max(128, k + 1):
        return partitioned(self, d + np.diag(np.full(len(d), np.inf)), k)
    return self.right.nearest_others(d, k)


@fault(Generic.take, causes="listed-by-row")
def unsorted(self, order, d, k):
    """Neighbours come in row order, not nearest first."""
    return self.right.take(np.sort(order[:, :k], axis=1), d, k)


@fault(Generic.nearest, causes="float32-comparison")
def order_in_float32(self, d, k):
    """Rows are ordered by float32 distances."""
    return self.take(self.ordered(singles(d)), d, k)


@fault(Generic.nearest, causes="comparison-rounded")
def order_rounded(self, d, k):
    """Rows are ordered by distances rounded to 10 decimals."""
    return self.take(self.ordered(d.round(10)), d, k)
