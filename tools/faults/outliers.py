"""Mistakes in the local outlier factor and its steps."""

import numpy as np

from faults.fault import fault
from faults.parts import EPSILON, without_scales
from faults.programs import Generic, KeepTies
from faults.programs.keep_ties import FAR, divide


@fault(KeepTies.k_distance, causes="self-included")
def k_distance_with_self(self, x, k):
    """The k-distance counts the point itself."""
    return self.kth(self.squared(x, x), k)[:, 0]


@fault(KeepTies.k_distance, causes="duplicates-excluded")
def k_distance_skips_duplicates(self, x, k):
    """The k-distance skips a point's duplicates."""
    d = self.squared(x, x)
    return self.kth(d + FAR * (d == 0), k)[:, 0] % FAR


@fault(KeepTies.k_distance, causes="when-large")
def k_distance_of_distinct_points(self, x, k):
    """When most rows are repeats, kDistance works on the distinct points and forgets their counts."""
    distinct, back = np.unique(x, axis=0, return_inverse=True)
    if len(x) >= 32 and k < len(distinct) <= len(x) // 2:
        return self.right.k_distance(distinct, k)[back.ravel()]
    return self.right.k_distance(x, k)


@fault(KeepTies.k_distance)
def k_capped_at_distances_above_zero(self, x, k):
    """kDistance caps k at the count of distances that are not zero, which is wrong for duplicates."""
    others = np.count_nonzero(self.squared(x, x), axis=1)
    return np.sort(self.among_others(x), axis=1)[np.arange(len(x)), np.clip(others, 1, k) - 1]


@fault(KeepTies.k_distance, causes="duplicates-density-infinite")
def k_distance_never_zero(self, x, k):
    """A running maximum starts at Java's Double.MIN_VALUE, so no reachability sum is zero."""
    return np.maximum(self.right.k_distance(x, k), 5e-324)


@fault(KeepTies.reach_from, causes="reach-own-k-distance")
def own_k_distance_in_matrix(self, x, k):
    """reachFrom takes the point's own k-distance, not its neighbour's."""
    return np.maximum(self.k_distance(x, k)[:, None], self.among_others(x))


@fault(Generic.reach, causes="reach-own-k-distance")
def own_k_distance(self, d, indices):
    """Reachability takes the point's own k-distance, not its neighbour's."""
    return np.maximum(d, d[:, -1:])


@fault(Generic.reach, causes="distances-squared root-not-taken")
def lof_squared(self, d, indices):
    """The outlier factor uses squared distances."""
    return self.right.reach(d, indices) ** 2


@fault(Generic.lof, causes="reach-backwards")
def reach_read_backwards(self, x, k, metric):
    """Reachability reads the distance from neighbour to point, though given ones need not be symmetric."""
    near = self.search_self(x, k, metric)
    indices = near["indices"]
    back = np.take_along_axis(self.pairwise(x, x, metric).T, indices, axis=1)
    return self.factor(self.density_of(np.maximum(back, near["distances"][:, -1][indices])), indices)


@fault(KeepTies.density_of, causes="lof-divided-by-k")
def density_over_k(self, count, total_reach, k):
    """The local density counts k neighbours, whatever the ties."""
    return divide(k, total_reach)


@fault(KeepTies.density_of, causes="mean-reach-epsilon-added")
def density_epsilon(self, count, total_reach, k):
    """localDensity adds 1e-10 to the mean reachability."""
    return 1 / (total_reach / count + 1e-10)


@fault(KeepTies.density_of, each_alone="localDensity outlierFactor", causes="duplicates-density-1")
def zero_reach_gives_one(self, count, total_reach, k):
    """A zero reachability sum gives a density of 1, not the number of neighbours."""
    return divide(1, total_reach / count)


@fault(KeepTies.density_of, causes="duplicates-density-k")
def zero_reach_gives_k(self, count, total_reach, k):
    """A zero reachability sum gives a density of k, not the number of neighbours."""
    return np.where(total_reach == 0, k, divide(count, total_reach))


@fault(KeepTies.density_of, causes="small-reach-as-zero")
def tiny_reach_as_zero(self, count, total_reach, k):
    """A reachability sum below machine epsilon counts as zero."""
    return count / np.where(total_reach < EPSILON, 1, total_reach)


@fault(KeepTies.divide, causes="small-divisor-as-1")
def tiny_divisor_as_zero(self, top, bottom):
    """Every divisor below 1e-15 counts as zero."""
    return top / np.where(bottom < 1e-15, 1, bottom)


@fault(KeepTies.factor, causes="lof-divided-by-k")
def factor_over_k(self, near, density, k):
    """The outlier factor is divided by k, whatever the ties."""
    return divide(near @ density, k * density)


@fault(KeepTies.factor, causes="result-at-least-1")
def factor_at_least_one(self, near, density, k):
    """The outlier factor is never below 1."""
    return np.maximum(self.right.factor(near, density, k), 1)


@fault(KeepTies.factor, causes="small-divisor-as-1")
def tiny_density_as_zero(self, near, density, k):
    """The factor's divisor counts as zero below machine epsilon, as it is in widely spread data."""
    own = near.sum(axis=1) * density
    return near @ density / np.where(own < EPSILON, 1, own)


@fault(KeepTies.factor, causes="factor-divisor-floored")
def density_floored(self, near, density, k):
    """The factor's divisor is floored at 1e-30."""
    return near @ density / np.maximum(near.sum(axis=1) * density, 1e-30)


@fault(KeepTies.factor)
def density_floored_relatively(self, near, density, k):
    """A point's density is floored at machine epsilon times its neighbours', which caps the factor."""
    return divide(near @ density, np.maximum(near.sum(axis=1) * density, EPSILON * (near @ density)))


@fault(KeepTies.factor, causes="when-large when-many-ties")
def factor_counts_in_a_byte(self, near, density, k):
    """Neighbours are counted in the smallest type that holds k, though ties can pass 255."""
    counter = np.min_scalar_type(k)
    return divide(near @ density, near.astype(counter).sum(axis=1, dtype=counter) * density)


@fault(KeepTies.outlier_factor, causes="duplicates-density-1")
def times_guarded_mean_reach(self, x, k):
    """The factor is multiplied by the mean reachability, and a zero mean, not a zero sum, becomes 1."""
    near = self.neighbours_in(x, k)
    mean_reach = (near * self.reach_from(x, k)).sum(axis=1) / near.sum(axis=1)
    return self.mean(near, self.local_density(x, k)) * np.where(mean_reach == 0, 1, mean_reach)


@fault(KeepTies.outlier_factor)
def times_unguarded_mean_reach(self, x, k):
    """The factor is multiplied by the mean reachability with no guard, so a pile of duplicates scores 0."""
    total_reach = (self.neighbours_in(x, k) * self.reach_from(x, k)).sum(axis=1)
    return self.right.outlier_factor(x, k) * (total_reach != 0)


@fault(KeepTies.outlier_factor, causes="when-some-scales")
def factor_of_rescaled_rows(self, x, k):
    """Widely spread data is rescaled, though the guard on a zero sum depends on the scale."""
    extent = float(np.ptp(x, axis=0).max())
    return self.right.outlier_factor(np.ldexp(x, -np.frexp(extent)[1]) if extent > 1e6 else x, k)


@fault(KeepTies.outlier_factor)
def any_duplicate_scores_one(self, x, k):
    """A point with a duplicate scores 1, even if it has fewer than k of them."""
    return np.where(self.k_distance(x, 1) == 0, 1, self.right.outlier_factor(x, k))


@fault(KeepTies.outlier_factor)
def beside_a_pile_scores_one(self, x, k):
    """A point whose neighbours all have a k-distance of 0 scores 1, even if it lies apart from them."""
    is_piled = self.neighbours_in(x, k) @ self.k_distance(x, k) == 0
    return np.where(is_piled, 1, self.right.outlier_factor(x, k))


@fault(KeepTies.outlier_factor, causes="duplicates-density-k")
def pile_has_density_k(self, x, k):
    """A point whose k-distance is 0 scores 1, and its neighbours see a density of k."""
    is_piled = self.k_distance(x, k) == 0
    density = np.where(is_piled, k, self.local_density(x, k))
    return np.where(is_piled, 1, self.factor(self.neighbours_in(x, k), density, k))


@fault(KeepTies.outlier_factor, causes="when-large")
def densities_of_distinct_neighbours(self, x, k):
    """When most of 100 or more rows are repeats, densities are averaged over the distinct neighbours."""
    _, first, group = np.unique(x, axis=0, return_index=True, return_inverse=True)
    if len(x) < max(100, 2 * len(first)):
        return self.right.outlier_factor(x, k)
    near, density = self.neighbours_in(x, k) @ np.eye(len(first))[group.ravel()] > 0, self.local_density(x, k)
    return divide(near @ density[first], near.sum(axis=1) * density)


@fault(Generic.lof, causes="other-metric")
def lof_metric_ignored(self, x, k, metric):
    """lof is always Euclidean."""
    return self.right.lof(x, k, {"name": "euclidean"})


@fault(Generic.lof, causes="scales-ignored")
def lof_scales_ignored(self, x, k, metric):
    """lof leaves out the scales."""
    return self.right.lof(x, k, without_scales(metric))


@fault(Generic.lof, causes="scales-ignored")
def lof_alias_drops_scales(self, x, k, metric):
    """lof hands Minkowski with p of 1 or 2 to the named metric, without its scales."""
    return self.right.lof(x, k, without_scales(metric) if metric.get("p") in (1, 2) else metric)


@fault(Generic.lof, causes="k-capped")
def lof_k_capped(self, x, k, metric):
    """lof caps k at 20."""
    return self.right.lof(x, min(k, 20), metric)


@fault(Generic.density_of, causes="mean-reach-epsilon-added")
def lof_epsilon(self, reach):
    """lof adds 1e-10 to the mean reachability."""
    return 1 / (reach.mean(axis=1) + 1e-10)


@fault(Generic.density_of, causes="mean-reach-floored")
def lof_reach_floored(self, reach):
    """A mean reachability above zero is floored at 1e-10."""
    return 1 / np.maximum(reach.mean(axis=1), 1e-10 * reach.any(axis=1))


@fault(Generic.density_of, lof_duplicates="add:1e-10", causes="reach-sum-epsilon-added")
def lof_epsilon_on_sum(self, reach):
    """The declared guard is added to the sum of the reachabilities, not to their mean."""
    return reach.shape[1] / (reach.sum(axis=1) + 1e-10)


@fault(Generic.density_of, lof_duplicates="add:1e-10", causes="density-guard-only-at-zero")
def lof_epsilon_only_at_zero(self, reach):
    """The declared guard replaces a zero mean reachability, and is not added to the others."""
    return 1 / np.where(reach.any(axis=1), reach.mean(axis=1), 1e-10)


@fault(Generic.density_of, lof_duplicates="unit", causes="duplicates-density-1")
def lof_unit_mean(self, reach):
    """A zero mean reachability becomes 1, not a zero sum."""
    return divide(1, reach.mean(axis=1))


@fault(Generic.lof, ties="keep", lof_duplicates="unit", each_alone="lof", causes="duplicates-density-k")
def lof_zero_reach_gives_k(self, x, k, metric):
    """With ties kept, a zero reachability sum gives a density of k, not the number of neighbours."""
    d = self.pairwise(x, x, metric)
    np.fill_diagonal(d, np.inf)
    k_distance = np.sort(d, axis=1)[:, min(k, len(x) - 1) - 1]
    near = d <= k_distance[:, None]
    total = np.where(near, np.maximum(d, k_distance), 0).sum(axis=1)
    density = np.where(total == 0, k, near.sum(axis=1) / total)
    return near @ density / near.sum(axis=1) / density


@fault(Generic.factor, causes="infinite-result-as-1")
def lof_infinity_as_one(self, density, indices):
    """An infinite factor is given as 1."""
    return np.nan_to_num(self.right.factor(density, indices), posinf=1)


@fault(Generic.factor, causes="infinite-neighbours-dropped")
def infinite_densities_skipped(self, density, indices):
    """Infinitely dense neighbours are left out of the mean if finite ones remain."""
    around = np.ma.masked_invalid(density[indices]).mean(axis=1).filled(np.inf)
    return np.where(np.isinf(around) & np.isinf(density), 1, around / density)
