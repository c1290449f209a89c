"""Mistakes in weighting by distance, and in the guard against a distance of zero."""

import numpy as np

from faults.fault import fault
from faults.parts import EPSILON, varying
from faults.programs import Generic, KeepTies
from faults.programs.keep_ties import FLOOR


@fault(KeepTies.closeness, causes="weights-rooted")
def closeness_unsquared(self, d, k):
    """Weights are 1/d, not 1/d²."""
    return self.nearest_k(d, k) / np.maximum(np.sqrt(d), FLOOR)


@fault(KeepTies.closeness, causes="weight-epsilon-added")
def floor_added(self, d, k):
    """1e-12 is added to a weight's divisor, and is not its floor."""
    return self.nearest_k(d, k) / (d + FLOOR)


@fault(KeepTies.closeness, causes="weight-divisor-floored")
def floor_too_high(self, d, k):
    """The floor on a weight's divisor is 1e-9."""
    return self.nearest_k(d, k) / np.maximum(d, 1e-9)


@fault(KeepTies.closeness, causes="weight-divisor-floored")
def floor_too_low(self, d, k):
    """The floor on a weight's divisor is 1e-24."""
    return self.nearest_k(d, k) / np.maximum(d, 1e-24)


@fault(KeepTies.closeness, causes="weight-zero-replaced")
def floor_only_at_zero(self, d, k):
    """The floor applies only to a distance of zero."""
    return self.nearest_k(d, k) / np.where(d == 0, FLOOR, d)


@fault(KeepTies.closeness, causes="guard-only-at-zero")
def closeness_floored_only_beside_zero(self, d, k):
    """The floor applies only to queries that have a distance of zero."""
    return self.nearest_k(d, k) / np.where((d == 0).any(axis=1, keepdims=True), np.maximum(d, FLOOR), d)


@fault(KeepTies.closeness, each_alone="knnCloseness knnWeighted", causes="floored-before-selection")
def floor_before_selection(self, d, k):
    """Neighbours are selected on floored distances, so all rows within 1e-6 tie."""
    return self.right.closeness(np.maximum(d, FLOOR), k)


@fault(KeepTies.knn_closeness, causes="constant-coordinate-dropped")
def weights_skip_constant_columns(self, z, x, k):
    """Weights skip columns that are constant over the rows, which keeps the order but not the weights."""
    return self.right.knn_closeness(z[:, varying(x)], x[:, varying(x)], k)


@fault(KeepTies.closeness, each_alone="knnWeighted", causes="coincident-only")
def exact_matches_take_all(self, d, k):
    """Exact matches take all the weight, also from rows at or near the floor."""
    return self.right.closeness(d, k) * ((d == 0) | (d > 0).all(axis=1, keepdims=True))


@fault(KeepTies.closeness, each_alone="knnWeighted")
def exact_match_drops_rows_past_floor(self, d, k):
    """An exact match takes the weight from every neighbour beyond the floor."""
    return self.right.closeness(d, k) * ((d <= FLOOR) | (d > 0).all(axis=1, keepdims=True))


@fault(KeepTies.weighted_mean, causes="divisor-floored")
def total_weight_floored(self, y, w):
    """The total weight is floored at 1e-12."""
    return w @ y / np.maximum(w.sum(axis=1), 1e-12)


@fault(KeepTies.weighted_mean, causes="small-divisor-as-1")
def tiny_total_weight_as_zero(self, y, w):
    """A total weight below machine epsilon counts as zero."""
    return w @ y / np.where(w.sum(axis=1) < EPSILON, 1, w.sum(axis=1))


@fault(KeepTies.weighted_mean)
def light_neighbours_dropped(self, y, w):
    """Weights under 1e-12 of the heaviest are dropped, however large their targets are."""
    return self.right.weighted_mean(y, w * (w >= 1e-12 * w.max(axis=1, keepdims=True)))


@fault(Generic.inverse, causes="weights-squared")
def weights_squared(self, d, power):
    """Inverse weights are 1/d²."""
    return self.right.inverse(d, 2)


@fault(Generic.inverse, causes="weights-rooted")
def weights_unsquared(self, d, power):
    """Inverse-square weights are 1/d."""
    return self.right.inverse(d, 1)


@fault(Generic.inverse, causes="weight-epsilon-added")
def weight_epsilon(self, d, power):
    """1e-10 is added to a weight's divisor."""
    return 1 / (d**power + 1e-10)


@fault(Generic.inverse, causes="zero-distance-weight-1")
def coincident_as_one(self, d, power):
    """A coincident row has weight 1 beside the others."""
    return 1 / np.where(d == 0, 1, d) ** power


@fault(Generic.inverse, causes="near-as-coincident")
def coincident_close(self, d, power):
    """A distance below 1e-12 counts as coincident."""
    return self.right.inverse(np.where(d < 1e-12, 0, d), power)


@fault(Generic.inverse, causes="when-among-queries")
def coincident_across_queries(self, d, power):
    """One coincident query changes the weights of all."""
    return 1.0 * (d == 0) if (d == 0).any() else 1 / d**power


@fault(Generic.inverse, weights="inverse-square", causes="k-capped neighbours-capped")
def weighted_rows_capped(self, d, power):
    """Only the 128 nearest rows get a weight."""
    return self.right.inverse(d, power) * (np.arange(d.shape[1]) < 128)


@fault(Generic.inverse, zero_distance="floor:1e-9", causes="guard-before-square")
def floor_before_square(self, d, power):
    """The floor guards d, not d²."""
    return 1 / np.maximum(d, 1e-9) ** power


@fault(Generic.inverse, zero_distance="add:1e-9", causes="guard-before-square")
def added_before_square(self, d, power):
    """The guard is added to d, not to d²."""
    return 1 / (d + 1e-9) ** power


@fault(Generic.inverse, zero_distance="add:1e-12", causes="weight-divisor-floored")
def floor_as_add(self, d, power):
    """The guard is a floor, though add is declared."""
    return 1 / np.maximum(d**power, 1e-12)


@fault(Generic.inverse, zero_distance="floor:1e-12", causes="guard-only-at-zero")
def floored_only_beside_zero(self, d, power):
    """The declared floor applies only to queries that have a distance of zero."""
    return 1 / np.maximum(d**power, 1e-12 * (d == 0).any(axis=1, keepdims=True))


@fault(Generic.inverse, zero_distance="add:1e-9", causes="guard-only-at-zero")
def added_only_beside_zero(self, d, power):
    """The declared guard is added only for queries that have a distance of zero."""
    return 1 / (d**power + 1e-9 * (d == 0).any(axis=1, keepdims=True))


@fault(
    Generic.inverse,
    zero_distance="floor:1e-9",
    each_alone="classify shares regress",
    causes="coincident-only when-some-scales",
)
def exact_match_overrides_floor(self, d, power):
    """Exact matches take all the weight, though a floor is declared."""
    return np.where((d == 0).any(axis=1, keepdims=True), d == 0, 1 / np.maximum(d**power, 1e-9))


@fault(Generic.inverse, zero_distance="add:1e-8", each_alone="shares", causes="coincident-only")
def exact_match_overrides_add(self, d, power):
    """Exact matches take all the weight, though add is declared."""
    return np.where((d == 0).any(axis=1, keepdims=True), d == 0, 1 / (d**power + 1e-8))
