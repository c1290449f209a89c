"""Mistakes in finding the rows within a radius."""

import numpy as np

from faults.fault import fault
from faults.programs import Generic
from faults.programs.generic import POWERS


@fault(Generic.inside, causes="radius-open")
def radius_open(self, d, r):
    """The boundary is left out."""
    return d < r


@fault(Generic.inside, causes="radius-epsilon-added")
def radius_epsilon(self, d, r):
    """1e-12 is added to the radius."""
    return d <= r + 1e-12


@fault(Generic.inside, causes="radius-squared")
def radius_squared(self, d, r):
    """Distances are compared with r²."""
    return d <= r * r


@fault(Generic.inside, causes="radius-without-zero")
def radius_without_zero(self, d, r):
    """A row on the query is left out."""
    return (d <= r) & (d != 0)


@fault(Generic.inside, metrics="precomputed", causes="radius-without-zero")
def sparse_graph_drops_zeros(self, d, r):
    """Precomputed distances go through a sparse graph, which drops the zero entries."""
    return np.where(d <= r, d, 0)


@fault(Generic.inside, causes="radius-hits-capped")
def radius_capped(self, d, r):
    """A radius gives at most 256 rows."""
    return (d <= r) & (np.cumsum(d <= r, axis=1) <= 256)


@fault(Generic.inside)
def negative_radius_is_empty(self, d, r):
    """A negative r gives nothing, though dot distances can be negative."""
    return (d <= r) & (r >= 0)


def boxed(program, z, x, r, metric, box):
    d = program.pairwise(z, x, metric)
    return program.listed((d <= r) & (box <= r * (1 + 1e-9)), d)


@fault(Generic.radius, causes="box-for-squared-radius when-large")
def slab_ignores_square(self, z, x, r, metric):
    """Above 128 rows a slab of half-width r is searched, too thin under sqeuclidean when r is below 1."""
    if len(x) <= 128 or metric["name"] not in POWERS:
        return self.right.radius(z, x, r, metric)
    along = np.abs(z[:, [0]].astype(float) - x[:, 0]) / (metric.get("scales") or [1])[0]
    return boxed(self, z, x, r, metric, along)


@fault(Generic.radius, causes="box-ignores-scales when-large")
def box_ignores_scales(self, z, x, r, metric):
    """Above 64 rows a box of half-width r is searched, whatever the scales."""
    if len(x) <= 64 or metric["name"] not in ("euclidean", "manhattan", "chebyshev"):
        return self.right.radius(z, x, r, metric)
    return boxed(self, z, x, r, metric, self.pairwise(z, x, {"name": "chebyshev"}))
