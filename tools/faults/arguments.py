"""Programs that change their arguments, or misread how an array lies in memory."""

import numpy as np

from faults.fault import fault
from faults.parts import in_memory_order
from faults.programs import ArrayProgram, Generic, IdOrder, KeepTies
from faults.programs.generic import lengths
from faults.programs.id_order import STOPS
from faults.programs.keep_ties import FAR


@fault(ArrayProgram.coordinates, causes="memory-order-misread")
def rows_in_memory_order(self, z, x):
    """Rows are read in memory order, so Fortran arrays are scrambled."""
    return self.right.coordinates(z, in_memory_order(x))


@fault(ArrayProgram.coordinates, causes="memory-order-misread")
def queries_in_memory_order(self, z, x):
    """Queries are read in memory order, so Fortran arrays are scrambled."""
    return self.right.coordinates(in_memory_order(z), x)


@fault(KeepTies.knn_shares, causes="memory-order-misread")
def labels_in_memory_order(self, z, x, g, k):
    """One-hot labels are read in memory order, so Fortran arrays are scrambled."""
    return self.right.knn_shares(z, x, in_memory_order(g), k)


@fault(ArrayProgram.coordinates, causes="memory-order-misread")
def strides_ignored(self, z, x):
    """A strided array is read as if it were contiguous."""
    if not x.flags.forc:
        x = np.lib.stride_tricks.as_strided(x, strides=(x.shape[1] * x.itemsize, x.itemsize))
    return self.right.coordinates(z, x)


@fault(KeepTies.apart_from, causes="memory-order-misread")
def diagonal_through_ravel(self, d):
    """The diagonal is written through ravel(), which is a copy of a Fortran array."""
    apart = d.astype(float)
    apart.ravel()[:: len(d) + 1] += FAR
    return apart


@fault(KeepTies.apart_from, causes="arguments-changed")
def diagonal_in_place(self, d):
    """apartFrom changes its argument."""
    d = np.asarray(d, float)
    d += FAR * np.eye(len(d))
    return d


@fault(KeepTies.squared, causes="arguments-changed")
def centred_in_place(self, z, x):
    """The caller's queries and rows are shifted in place."""
    if z is not x and len(x) > 8:
        origin = x[0].copy()
        x -= origin
        z -= origin
    return self.right.squared(z, x)


@fault(Generic.pairwise, causes="arguments-changed")
def normalised_in_place(self, z, x, metric):
    """Cosine normalises the caller's rows in place."""
    d = self.right.pairwise(z, x, metric)
    if metric["name"] == "cosine" and x.dtype == float:
        x /= lengths(x)[:, None]
    return d


@fault(IdOrder.measured, causes="arguments-changed")
def samples_changed(self, state):
    """Distances are written into the caller's samples."""
    rows = self.right.measured(state)
    for sample, row in zip(state["samples"], rows, strict=True):
        sample["distance"] = row["distance"]
    return rows


@fault(IdOrder.replay, causes="arguments-changed")
def query_left_moved(self, state, later):
    """trace moves the query in the caller's state, and a later frame's refusal leaves it moved."""
    given, frames = state["query"], []
    for query in (given, *STOPS):
        state["query"] = query
        frames.append(self.derive(dict(state)))
    state["query"] = given
    return frames
