"""State left over between calls: caches whose key leaves something out."""

import numpy as np

from faults.fault import fault
from faults.parts import column_moments
from faults.programs import ArrayProgram, Generic, IdOrder, KeepTies
from faults.programs.id_order import position, require


@fault(ArrayProgram.coordinates, only=KeepTies, causes="state-left-over")
def rows_cached_by_sum(self, z, x):
    """The rows are cached by their shape and sum."""
    return self.right.coordinates(z, self.cached((x.shape, x.sum()), x.copy))


@fault(ArrayProgram.coordinates, only=Generic, metrics="manhattan", causes="state-left-over")
def rows_cached_by_first_row(self, z, x):
    """The rows are cached by their shape and first row."""
    return self.right.coordinates(z, self.cached((x.shape, x[0].tobytes()), x.copy))


@fault(KeepTies.knn_votes, causes="state-left-over")
def votes_cached_without_labels(self, z, x, g, k):
    """Votes are cached without regard to the labels."""
    return self.cached((z.tobytes(), x.tobytes(), g.shape, k), lambda: self.right.knn_votes(z, x, g, k))


@fault(ArrayProgram.centres, causes="state-left-over")
def centroids_cached_without_labels(self, x, members):
    """The last centroids are reused when the rows and the sizes of the classes are the same."""
    key = x.shape, x.tobytes(), tuple(members.sum(axis=0))
    return self.cached_last(key, lambda: self.right.centres(x, members))


@fault(KeepTies.neighbours_in, causes="state-left-over")
def graph_cached_by_moments(self, x, k):
    """The last neighboursIn is reused when k and the columns' moments match, as for reordered rows."""
    return self.cached_last((column_moments(x), k), lambda: self.right.neighbours_in(x, k))


@fault(KeepTies.k_distance, causes="state-left-over")
def k_distance_cached_by_moments(self, x, k):
    """The last kDistance is reused when k and the columns' moments match, as for reordered rows."""
    return self.cached_last((column_moments(x), k), lambda: self.right.k_distance(x, k))


@fault(KeepTies.k_distance, causes="state-left-over")
def k_distance_cached_without_shape(self, x, k):
    """The last kDistance is reused when k and the bytes of x match, whatever its shape."""
    return self.cached_last((x.astype(float).tobytes(), k), lambda: self.right.k_distance(x, k))


@fault(KeepTies.k_distance, causes="state-left-over")
def k_distance_cached_by_raw_memory(self, x, k):
    """kDistance is cached by raw memory, so a Fortran array can hit the entry of other rows."""
    return self.cached((x.tobytes(order="A"), x.shape, x.dtype, k), lambda: self.right.k_distance(x, k))


@fault(KeepTies.k_distance, causes="state-left-over")
def k_distance_cached_by_text(self, x, k):
    """kDistance is cached by the printed form of x, which keeps only eight digits."""
    return self.cached((str(x), x.shape, k), lambda: self.right.k_distance(x, k))


@fault(KeepTies.k_distance, causes="state-left-over")
def k_distance_cached_if_close(self, x, k):
    """From 64 rows, the last kDistance is reused when the new rows are allclose to the old."""
    last = self.cached_last((x.shape, k), x.copy)
    if len(x) < 64 or not np.allclose(last, x):
        last = self.memory[x.shape, k] = x.copy()
    return self.right.k_distance(last, k)


@fault(Generic.search_self, causes="state-left-over")
def distances_cached_without_scales(self, x, k, metric):
    """searchSelf reuses its last distances when the rows and metric match, whatever the scales."""
    key = x.shape, x.tobytes(), metric["name"], metric.get("p")
    return self.nearest_others(self.cached_last(key, lambda: self.pairwise(x, x, metric)), k)


@fault(Generic.lof, causes="state-left-over")
def graph_cached_without_p(self, x, k, metric):
    """From 64 rows, lof reuses its last graph whatever Minkowski's p is."""
    if len(x) < 64:
        return self.right.lof(x, k, metric)
    key = x.shape, x.tobytes(), k, metric["name"], str(metric.get("scales"))
    return self.cached_last(key, lambda: self.right.lof(x, k, metric))


@fault(IdOrder.measured, causes="state-left-over")
def ranking_cached_without_scales(self, state):
    """The distances of a state are cached without regard to the scales."""
    return self.memory.setdefault(repr({**state, "scales": None}), self.right.measured(state))


@fault(IdOrder.regression, causes="state-left-over")
def mean_cached_without_targets(self, rows, taken):
    """The last mean is reused when the same samples are selected, whatever their targets."""
    key = tuple((row["id"], row["category"], *position(row)) for row in rows[:taken])
    return self.cached_last(key, lambda: self.right.regression(rows, taken))


@fault(IdOrder.power, causes="state-left-over")
def power_check_cached(self, metric, p):
    """The check of metric and p is cached, so p = true passes once p = 1 has been seen."""
    return self.cached((metric, p), lambda: self.right.power(metric, p))


@fault(IdOrder.scales, causes="state-left-over")
def scales_check_cached(self, values, a, b):
    """Checked scales are cached, so [true, 1] passes once [1, 1] has been seen."""
    require(isinstance(values, list))
    return self.right.scales(self.cached(tuple(values), lambda: self.vector(values)), a, b)
