"""Mistakes in reading coordinates, and in squared and Euclidean distances."""

import numpy as np

from faults.fault import fault
from faults.parts import expanded, singles, varying
from faults.programs import ArrayProgram, Generic, KeepTies


@fault(KeepTies.squared, causes="distances-not-squared")
def unsquared(self, z, x):
    """Distances are not squared."""
    return np.sqrt(self.right.squared(z, x))


@fault(KeepTies.squared, causes="other-metric")
def summed_before_squaring(self, z, x):
    """Differences are summed before they are squared."""
    return Generic().pairwise(z, x, {"name": "manhattan"}) ** 2


@fault(ArrayProgram.coordinates, causes="float32-inputs")
def float32_inputs(self, z, x):
    """Coordinates are rounded to float32."""
    return singles(z), singles(x)


@fault(KeepTies.squared, causes="float32-distances")
def float32_distances(self, z, x):
    """Distances are stored as float32."""
    return singles(self.right.squared(z, x))


@fault(KeepTies.squared, precision="float32", causes="float16-distances")
def float16_under_float32(self, z, x):
    """Distances are stored as float16, though float32 is declared."""
    return self.right.squared(z, x).astype(np.float16).astype(float)


@fault(KeepTies.squared, causes="distances-rounded")
def rounded_distances(self, z, x):
    """Distances are rounded to 12 decimals."""
    return self.right.squared(z, x).round(12)


@fault(KeepTies.squared, causes="distances-epsilon-added")
def distance_epsilon(self, z, x):
    """1e-12 is added to every distance."""
    return self.right.squared(z, x) + 1e-12


@fault(Generic.search, metrics="euclidean", causes="integer-arrays-mishandled")
def integer_distances(self, z, x, k, metric):
    """Distances take the type of integer rows."""
    d = self.pairwise(z, x, metric)
    return self.take(self.ordered(d), d.astype(x.dtype), k)


@fault(KeepTies.squared, causes="when-large")
def pixels_squared_in_int16(self, z, x):
    """Wide whole-number data in 0..255 is subtracted and squared in int16, which wraps above 181."""
    if x.shape[1] < 16 or not np.isin(np.vstack([z, x]), range(256)).all():
        return self.right.squared(z, x)
    return np.array([((x.astype(np.int16) - q) ** 2).sum(axis=1, dtype=float) for q in z.astype(np.int16)])


def expanded_if(condition, program, z, x, metric):
    """keep-ties passes no metric."""
    if not metric:
        return expanded(z, x) if condition else program.squared(z, x)
    if condition and metric[0] == {"name": "euclidean"}:
        return np.sqrt(expanded(z, x))
    return program.norm(z, x, *metric)


@fault(KeepTies.squared, Generic.norm, causes="expanded-form")
def expanded_form(self, z, x, *metric):
    """Distances use the expanded form, which cancels."""
    return expanded_if(True, self.right, z, x, metric)


@fault(Generic.norm, arithmetic="wide", causes="expanded-form")
def expanded_as_wide(self, z, x, *metric):
    """Distances use the expanded form, though wide is declared."""
    return expanded_if(True, self.right, z, x, metric)


@fault(KeepTies.squared, Generic.norm, causes="expanded-form when-large")
def expanded_when_wide(self, z, x, *metric):
    """The expanded form is used above 64 dimensions."""
    return expanded_if(x.shape[1] > 64, self.right, z, x, metric)


@fault(KeepTies.squared, Generic.norm, causes="expanded-form when-large")
def expanded_for_many_rows(self, z, x, *metric):
    """The expanded form is used above 1,000 rows."""
    return expanded_if(len(x) > 1000, self.right, z, x, metric)


@fault(KeepTies.squared, Generic.norm, causes="expanded-form when-large")
def expanded_for_many_queries(self, z, x, *metric):
    """The expanded form is used from 20 queries up."""
    return expanded_if(len(z) >= 20, self.right, z, x, metric)


@fault(KeepTies.squared, arithmetic="expanded", causes="expanded-form-float32")
def expanded_in_float32(self, z, x):
    """The expanded form is computed in float32."""
    z, x = z.astype(np.float32), x.astype(np.float32)
    return np.maximum((z * z).sum(axis=1)[:, None] + (x * x).sum(axis=1) - 2 * z @ x.T, 0).astype(float)


@fault(ArrayProgram.coordinates, only=KeepTies, causes="coordinate-tail-dropped when-large")
@fault(ArrayProgram.coordinates, only=Generic, metrics="cosine", causes="coordinate-tail-dropped when-large")
def vector_tail(self, z, x):
    """Coordinates after the last whole group of 16 are dropped."""
    whole = x.shape[1] // 16 * 16 or None
    return self.right.coordinates(z[:, :whole], x[:, :whole])


@fault(ArrayProgram.coordinates, only=KeepTies, causes="coordinates-capped")
def dimensions_capped(self, z, x):
    """Coordinates after the 512th are dropped."""
    return self.right.coordinates(z[:, :512], x[:, :512])


@fault(KeepTies.squared, causes="constant-coordinate-dropped when-large")
def constant_columns_skipped(self, z, x):
    """Above 8 dimensions, columns that are constant over the rows are skipped, though a query differs."""
    kept = varying(x) if x.shape[1] > 8 else slice(None)
    return self.right.squared(z[:, kept], x[:, kept])


@fault(KeepTies.squared, causes="when-far-from-origin")
def close_columns_skipped(self, z, x):
    """Above 8 dimensions, columns that np.allclose finds constant over rows and queries are skipped."""
    kept = ~np.isclose(np.vstack([z, x]), x[0]).all(axis=0) | (x.shape[1] <= 8)
    return self.right.squared(z[:, kept], x[:, kept])
