"""Faults of great circles, covariances, quotients, correlations and periodic boxes."""

import numpy as np

from faults.fault import fault
from faults.programs import Generic
from knn_conformance.guest.starters import more_metrics as right


def under(name, causes="", **declared):
    """Registers a function from a query, the rows and the record as the program's only formula."""

    def register(formula):
        def pairwise(self, z, x, metric):
            if not right.formula_for(metric):
                return self.right.pairwise(z, x, metric)
            return np.array([formula(query, x.astype(float), metric) for query in z.astype(float)])

        pairwise.__name__, pairwise.__doc__ = formula.__name__, formula.__doc__
        return fault(Generic.pairwise, metrics=name, causes=causes, **declared)(pairwise)

    return register


@under("haversine", "degrees-for-radians")
def radians_taken_for_degrees(z, x, metric):
    """The angles are converted from degrees, although they are radians already."""
    return right.haversine(np.radians(z), np.radians(x), metric)


@under("haversine", "latitude-longitude-swapped")
def longitude_first(z, x, metric):
    """A point is read as longitude and latitude."""
    return right.haversine(z[::-1], x[:, ::-1], metric)


@under("haversine", "arc-cosine")
def law_of_cosines(z, x, metric):
    """The arc is the arc cosine of its cosine, which has lost the digits of close points."""
    cosines = np.sin(z[0]) * np.sin(x[:, 0]) + np.cos(z[0]) * np.cos(x[:, 0]) * np.cos(x[:, 1] - z[1])
    return np.arccos(np.clip(cosines, -1, 1))


@under("haversine", "haversine-past-one")
def no_arc_to_the_antipode(z, x, metric):
    """The root of 1 − h is taken although rounding can put h above 1."""
    h = np.sin((x[:, 0] - z[0]) / 2) ** 2 + np.cos(z[0]) * np.cos(x[:, 0]) * np.sin((x[:, 1] - z[1]) / 2) ** 2
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


@under("haversine", "arc-times-radius")
def arc_in_kilometres(z, x, metric):
    """The distance is on the Earth, not on the unit sphere."""
    return 6371 * right.haversine(z, x, metric)


@under("mahalanobis", "covariance-inverted")
def matrix_taken_for_the_covariance(z, x, metric):
    """The matrix is inverted, although it is the inverse already."""
    return right.mahalanobis(z, x, {"inverse_covariance": np.linalg.inv(metric["inverse_covariance"])})


@under("mahalanobis", "covariance-factor-transposed")
def whitened_by_the_wrong_triangle(z, x, metric):
    """Rows are multiplied by the transpose of the Cholesky factor that they need."""
    return np.linalg.norm((x - z) @ np.linalg.cholesky(metric["inverse_covariance"]).T, axis=1)


@under("canberra", "canberra-zero-over-zero")
def canberra_divides_zero_by_zero(z, x, metric):
    """A coordinate that is zero in both points makes the distance NaN."""
    return (np.abs(x - z) / (np.abs(x) + np.abs(z))).sum(axis=1)


@under("braycurtis", "braycurtis-epsilon-added")
def bray_curtis_guarded(z, x, metric):
    """A constant keeps the divisor from zero."""
    return np.abs(x - z).sum(axis=1) / (np.abs(x + z).sum(axis=1) + 1e-10)


@under("correlation", "correlation-not-centred")
def correlation_without_centring(z, x, metric):
    """The means are not subtracted, which leaves the cosine distance."""
    return 1 - x @ z / (np.linalg.norm(x, axis=1) * np.linalg.norm(z))


@under("euclidean", "periods-ignored", periodic=True)
def box_ignored(z, x, metric):
    """Coordinates do not wrap around."""
    return np.linalg.norm((x - z) / (metric.get("scales") or 1), axis=1)


@under("euclidean", "wrapped-one-way", periodic=True)
def box_wraps_upwards_only(z, x, metric):
    """A difference above half a period is wrapped, but not one below minus half."""
    gaps, box = x - z, np.array(metric["box"])
    return np.linalg.norm(np.where(gaps > box / 2, gaps - box, gaps) / (metric.get("scales") or 1), axis=1)


@under("mahalanobis")
def small_eigenvalues_dropped(z, x, metric):
    """Eigenvalues below a millionth of the largest count as zero, as in a pseudo-inverse."""
    values, vectors = np.linalg.eigh(metric["inverse_covariance"])
    return np.linalg.norm((x - z) @ (vectors * np.sqrt(values * (values > 1e-6 * values[-1]))), axis=1)


@under("mahalanobis", "float32-inside")
def matrix_kept_in_float32(z, x, metric):
    """The matrix is rounded to float32, although the points are not."""
    return right.mahalanobis(z, x, {"inverse_covariance": np.float32(metric["inverse_covariance"]).tolist()})


@under("euclidean", "when-periodic", periodic=True, dimensions="3")
def no_images_across_corners(z, x, metric):
    """Rows are copied across the faces and edges of the box, but not across its corners."""
    straight = np.abs(x - z)
    gaps = np.minimum(straight, np.array(metric["box"]) - straight)
    gaps[:, 0] = np.where((gaps < straight).all(axis=1), straight[:, 0], gaps[:, 0])
    return np.linalg.norm(gaps / (metric.get("scales") or 1), axis=1)
