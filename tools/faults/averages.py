"""Mistakes in averaging the neighbours' targets."""

import numpy as np

from faults.fault import fault
from faults.parts import EPSILON, singles
from faults.programs import ArrayProgram, Generic, KeepTies
from faults.programs.keep_ties import divide


@fault(ArrayProgram.targets, causes="float32-targets")
def float32_targets(self, y):
    """Targets are rounded to float32."""
    return singles(y)


@fault(KeepTies.knn_regress, causes="divided-by-k")
def tied_mean_over_k(self, z, x, y, k):
    """The sum of the targets is divided by k, whatever the ties."""
    return self.neighbours_of(z, x, k) @ y / max(min(k, len(x)), 1)


@fault(Generic.arithmetic, causes="divided-by-k")
def weighted_mean_over_k(self, values, w):
    """The weighted sum is divided by k."""
    return (values * w).mean(axis=1)


@fault(KeepTies.mean, causes="empty-divided-by-zero")
def mean_of_nothing(self, near, y):
    """The mean of no neighbours is NaN."""
    return near @ y / near.sum(axis=1)


@fault(KeepTies.mean, causes="zero-targets-dropped")
def zero_targets_uncounted(self, near, y):
    """Targets of zero are not counted."""
    return divide(near @ y, near @ (y != 0))


@fault(KeepTies.knn_regress, causes="integer-arrays-mishandled")
def integer_mean(self, z, x, y, k):
    """The mean takes the type of integer targets."""
    return self.right.knn_regress(z, x, y, k).astype(y.dtype)


@fault(KeepTies.knn_regress)
def equal_neighbours_merged(self, z, x, y, k):
    """Rows are joined as by SQL's UNION, which merges equal pairs of distance and target."""
    d = self.squared(z, x)
    rows = zip(d, self.nearest_k(d, k) > 0, strict=True)
    found = [set(zip(row[near], self.targets(y)[near], strict=True)) for row, near in rows]
    return np.array([sum(target for _, target in pairs) / (len(pairs) or 1) for pairs in found])


@fault(KeepTies.mean, causes="far-targets-leak")
def targets_centred(self, near, y):
    """Targets are centred on the mean of all rows, so a huge far one swamps the near ones."""
    return self.right.mean(near, y - y.mean()) + y.mean() * near.any(axis=1)


@fault(KeepTies.weighted_mean, causes="far-targets-leak")
def weighted_targets_centred(self, y, w):
    """knnWeighted centres targets on the mean of all rows, so a huge far one swamps the near ones."""
    return self.right.weighted_mean(y - y.mean(), w) + y.mean() * w.any(axis=1)


@fault(KeepTies.knn_regress, causes="far-targets-leak")
def sum_by_complement(self, z, x, y, k):
    """When most rows are neighbours, the others are subtracted from the total, which cancels."""
    near = self.neighbours_of(z, x, k)
    return divide(y.sum() - (1 - near) @ y if 0.75 * len(x) < k < len(x) else near @ y, near.sum(axis=1))


@fault(KeepTies.knn_regress, causes="far-targets-leak")
def prefix_sums_on_a_line(self, z, x, y, k):
    """On a long line, sums are differences of prefix sums, so a huge far target leaks in."""
    if x.shape[1] > 1 or len(x) <= 128:
        return self.right.knn_regress(z, x, y, k)
    order = np.argsort(x[:, 0], kind="stable")
    near = self.neighbours_of(z, x[order], k)
    start, count = near.argmax(axis=1), near.sum(axis=1).astype(int)
    prefix = np.cumsum([0.0, *y[order]])
    return divide(prefix[start + count] - prefix[start], count)


@fault(KeepTies.mean, causes="far-targets-leak when-among-queries")
def one_running_sum_for_all_queries(self, near, y):
    """Sums are differences of one running total, so a huge target spoils later queries."""
    counts = near.sum(axis=1).astype(int)
    running, ends = np.cumsum([0.0, *y[np.nonzero(near)[1]]]), np.cumsum(counts)
    return divide(running[ends] - running[ends - counts], counts)


@fault(Generic.geometric, causes="weights-ignored")
def geometric_unweighted(self, values, w):
    """The geometric mean ignores the weights."""
    return np.exp(np.log(values).mean(axis=1))


@fault(Generic.geometric, causes="when-some-scales")
def geometric_by_raw_weights(self, values, w):
    """A weighted geometric mean raises targets to the raw weights, and takes the root last."""
    if (w == 1).all():
        return self.right.geometric(values, w)
    return np.prod(values**w, axis=1) ** (1 / w.sum(axis=1))


@fault(Generic.geometric, causes="when-large")
def geometric_by_rescaled_product(self, values, w):
    """An unweighted geometric mean is the root of a rescaled product, which leaves the range for large k."""
    if (w != 1).any():
        return self.right.geometric(values, w)
    unit = np.sqrt(values.max(axis=1)) * np.sqrt(values.min(axis=1))
    return unit * np.prod(values / unit[:, None], axis=1) ** (1 / values.shape[1])


@fault(Generic.geometric, causes="targets-floored")
def geometric_floored(self, values, w):
    """The geometric mean floors its targets at machine epsilon."""
    return self.right.geometric(np.maximum(values, EPSILON), w)


@fault(Generic.geometric)
def geometric_by_log1p(self, values, w):
    """The geometric mean takes log1p(y − 1), which loses small targets."""
    return np.exp(self.arithmetic(np.log1p(values - 1), w))


@fault(Generic.harmonic, causes="targets-epsilon-added")
def harmonic_epsilon(self, values, w):
    """1e-12 is added to each target of a harmonic mean."""
    return self.right.harmonic(values + 1e-12, w)


@fault(Generic.harmonic, causes="targets-floored")
def harmonic_floored(self, values, w):
    """The harmonic mean floors its targets at machine epsilon."""
    return self.right.harmonic(np.maximum(values, EPSILON), w)


@fault(Generic.regress, causes="other-average")
def harmonic_of_matches_is_plain(self, z, x, y, k, metric, weights, average):
    """The weighted harmonic mean of several coincident rows is their plain mean."""
    result = self.right.regress(z, x, y, k, metric, weights, average)
    if average != "harmonic" or weights == "uniform":
        return result
    hit = (self.pairwise(z, x, metric) == 0).any(axis=1)
    return np.where(hit, self.right.regress(z, x, y, k, metric, weights, "arithmetic"), result)


@fault(Generic.plain_median, causes="median-lower")
def lower_median(self, values, k):
    """An even median takes the lower middle target."""
    return np.sort(values, axis=1)[:, (values.shape[1] - 1) // 2]


@fault(Generic.plain_median, excess_k="clamp", causes="when-k-exceeds-rows")
def median_parity_of_unclamped_k(self, values, k):
    """The median is odd or even by the k asked for, not by the clamped count."""
    ranked, middle = np.sort(values, axis=1), values.shape[1] // 2
    return ranked[:, middle] if k % 2 else (ranked[:, middle - 1] + ranked[:, middle]) / 2


@fault(Generic.weighted_median, causes="median-weights-unsorted")
def median_weights_unsorted(self, values, w):
    """A weighted median does not sort the weights with the targets."""
    return self.halfway(np.sort(values), np.cumsum(w))


@fault(Generic.regress, causes="median-weights-unsorted when-large")
def median_of_all_skips_search(self, z, x, y, k, metric, weights, average):
    """When k covers a large set, the median sorts the targets once and leaves the weights in row order."""
    is_shortcut = average == "median" and k >= len(y) > 32
    return self.right.regress(z, x, np.sort(y) if is_shortcut else y, k, metric, weights, average)


@fault(Generic.weighted_median, causes="repeated-target-once")
def median_keeps_first_weight(self, values, w):
    """A repeated target keeps only the first of its weights."""
    distinct, first = np.unique(values, return_index=True)
    return self.right.weighted_median(distinct, w[first])


@fault(Generic.weighted_median, causes="repeated-target-once")
def median_keeps_last_weight(self, values, w):
    """Equal targets are pooled with a buffered +=, so only the last of their weights counts."""
    distinct, slot = np.unique(values[w > 0], return_inverse=True)
    pooled = np.zeros(len(distinct))
    pooled[slot] += w[w > 0]
    return self.right.weighted_median(distinct, pooled)


@fault(Generic.weighted_median, causes="repeated-target-once")
def median_of_distinct_pairs(self, values, w):
    """Neighbours that are equal in target and weight count once."""
    return self.right.weighted_median(*np.unique([values, w], axis=1))


@fault(Generic.weighted_median, causes="weights-ignored")
def median_unweighted_at_a_match(self, values, w):
    """At a coincident query, the weighted median is the plain median of all k rows."""
    return np.median(values) if np.isin(w, (0, 1)).all() else self.right.weighted_median(values, w)


@fault(Generic.weighted_medians, causes="weights-ignored")
def median_unweighted_if_close(self, values, w):
    """The median is unweighted when np.allclose finds the weights equal, as it does any tiny weights."""
    return np.median(values, axis=1) if np.allclose(w, w[:, :1]) else self.right.weighted_medians(values, w)


@fault(Generic.halfway, causes="median-close-to-half")
def half_less_epsilon(self, ascending, running):
    """Half of the weight is reached within an absolute 1e-12, which swamps tiny weights."""
    return ascending[np.searchsorted(running, running[-1] / 2 - 1e-12)]


@fault(Generic.halfway, causes="median-close-to-half")
def midpoint_if_absolutely_close(self, ascending, running):
    """The test for exactly half has an absolute tolerance, so tiny weights give a midpoint."""
    at = np.searchsorted(running, running[-1] / 2)
    is_half = np.isclose(running[at], running[-1] / 2, rtol=1e-15)
    return ascending[at : at + 2].mean() if is_half else ascending[at]


@fault(Generic.halfway, causes="median-close-to-half")
def midpoint_if_relatively_close(self, ascending, running):
    """A running weight within a relative 1e-5 of half is taken as exactly half."""
    at = np.flatnonzero(np.isclose(running[:-1] / running[-1], 0.5))
    return ascending[at[0] : at[0] + 2].mean() if len(at) else self.right.halfway(ascending, running)
