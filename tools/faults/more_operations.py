"""Mistakes in predictions within a radius, several outputs, novelty scores and weighted densities."""

import numpy as np

from faults.fault import fault
from faults.programs import GenericMore
from faults.programs.generic_more import USUAL

IN_RANGE = "radiusClassify radiusRegress"


@fault(GenericMore.blank, causes="nan-cast-to-integer", each_alone="radiusRegress")
def blank_of_the_targets_type(self, outcomes):
    """The NaN for a query with no row in range is made in the targets' own type."""
    return np.full_like(outcomes[0], np.nan)


@fault(GenericMore.blank, causes="empty-range-as-number", each_alone=IN_RANGE)
def blank_is_zero(self, outcomes):
    """A query with no row in range gets 0."""
    return np.zeros(outcomes.shape[1:])


@fault(GenericMore.in_range, causes="empty-range-takes-nearest", each_alone=IN_RANGE)
def empty_range_takes_nearest(self, d, r):
    """A query with no row in range takes the nearest."""
    return np.flatnonzero(d <= r) if d.min() <= r else d.argmin(keepdims=True)


@fault(GenericMore.in_range, causes="radius-open", each_alone=IN_RANGE)
def range_open(self, d, r):
    """A row on the boundary is out of range."""
    return np.flatnonzero(d < r)


@fault(GenericMore.averaged, causes="outputs-pooled", each_alone="radiusRegress")
def outputs_pooled(self, values, w):
    """The mean is taken over the outputs too."""
    return np.mean(self.right.averaged(values, w))


@fault(GenericMore.around_queries, causes="query-skips-coincident", each_alone="novelty")
def query_taken_for_a_row(self, z, x, k, metric):
    """A row at distance zero is dropped, as if it were the query itself."""
    near = USUAL.search(z, x, k + 1, metric)
    is_on_a_row = near["distances"][:, :1] == 0
    return {name: np.where(is_on_a_row, part[:, 1:], part[:, :-1]) for name, part in near.items()}


@fault(GenericMore.scored, causes="decision-function", each_alone="novelty")
def decision_function(self, factors):
    """The negated decision function stands in for the factor."""
    return factors - 1.5


@fault(GenericMore.volume, causes="volume-of-other-dimensions", each_alone="density")
def volume_of_a_line(self, kernel, p):
    """Every kernel but the Gaussian is normalised as in one dimension."""
    return self.right.volume(kernel, p if kernel == "gaussian" else 1)


@fault(GenericMore.mean_kernel, causes="sample-weights-divided-by-n", each_alone="density")
def weights_divided_by_n(self, kernels, sample_weights):
    """The weighted kernels are averaged over the rows, whatever the weights total."""
    return (kernels if sample_weights is None else kernels * sample_weights).mean(axis=1)


@fault(GenericMore.density, causes="result-epsilon-added", each_alone="density")
def density_never_zero(self, z, x, h, kernel, sample_weights):
    """The machine epsilon is added to every density."""
    return self.right.density(z, x, h, kernel, sample_weights) + 2.0**-52


@fault(GenericMore.blank, causes="nan-cast-to-integer", each_alone="radiusRegress", dimensions="5")
def wide_blank_of_the_targets_type(self, outcomes):
    """The NaN for an empty range is made in the targets' type, at a width that no stored case has."""
    return np.full_like(outcomes[0], np.nan)


@fault(GenericMore.in_range, causes="when-large", each_alone="radiusClassify")
def thousand_nearest_vote(self, d, r):
    """At most the 1,000 nearest rows in range are found."""
    return np.argsort(d, kind="stable")[: min(np.count_nonzero(d <= r), 1000)]


@fault(GenericMore.averaged, causes="when-several-outputs", each_alone="radiusRegress")
def weights_along_the_outputs(self, values, w):
    """Where there are as many outputs as rows in range, the weights go along the outputs."""
    return np.average(values, axis=-1 if values.shape[-1] == len(w) else 0, weights=w)
