"""The usual ways to compute the rarer metrics. Each takes (total, query, rows, metric) in one number type."""

import numpy as np


def _constant(value, like):
    return like.dtype.type(value)


# Great circles


def _haversine_of(z, x):
    rise, turn = np.sin((x - z) / 2).T
    return np.clip(rise * rise + np.cos(z[0]) * np.cos(x[:, 0]) * turn * turn, 0, 1)


def by_arc_sine(total, z, x, metric):
    return 2 * np.arcsin(np.sqrt(_haversine_of(z, x)))


def by_arc_tangent(total, z, x, metric):
    h = _haversine_of(z, x)
    return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


def vincenty(total, z, x, metric):
    a, b, turn = z[0], x[:, 0], x[:, 1] - z[1]
    north = np.cos(a) * np.sin(b) - np.sin(a) * np.cos(b) * np.cos(turn)
    cosine = np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(turn)
    return np.arctan2(np.hypot(np.cos(b) * np.sin(turn), north), cosine)


def _unit_vectors(points):
    a, b = points.T
    return np.stack([np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)], axis=-1)


def by_chord(total, z, x, metric):
    return 2 * np.arcsin(np.minimum(np.sqrt(total((_unit_vectors(x) - _unit_vectors(z)) ** 2)) / 2, 1))


def by_cross_product(total, z, x, metric):
    a, b = _unit_vectors(z), _unit_vectors(x)
    return np.arctan2(np.sqrt(total(np.cross(a, b) ** 2)), total(a * b))


def by_half_angle(total, z, x, metric):
    """From the difference and the sum of the unit vectors."""
    a, b = _unit_vectors(z), _unit_vectors(x)
    return 2 * np.arctan2(np.sqrt(total((a - b) ** 2)), np.sqrt(total((a + b) ** 2)))


def in_degrees_and_kilometres(total, z, x, metric):
    """A wrapper around a library that works in those."""
    to_degrees, to_radians, radius = (_constant(each, x) for each in (180 / np.pi, np.pi / 180, 6371.0088))
    z, x = (points * to_degrees * to_radians for points in (z, x))
    return by_arc_sine(total, z, x, metric) * radius / radius


# Mahalanobis


def _matrix(metric, like):
    return np.array(metric["inverse_covariance"], like.dtype)


def _root(squares):
    return np.sqrt(np.maximum(squares, 0))


def matrix_then_vector(total, z, x, metric):
    return _root(total(total((x - z)[:, None] * _matrix(metric, x)) * (x - z)))


def in_one_sum(total, z, x, metric):
    gaps = x - z
    return _root(total((gaps[:, :, None] * gaps[:, None] * _matrix(metric, x)).reshape(len(x), -1)))


def _as_lapack_takes_it(matrix):
    return matrix.astype(float) if matrix.dtype == np.longdouble else matrix


def whitened_first(total, z, x, metric):
    factor = np.linalg.cholesky(_as_lapack_takes_it(_matrix(metric, x)))
    return _root(total((x @ factor - z @ factor) ** 2))


def by_eigenvectors(total, z, x, metric):
    values, vectors = np.linalg.eigh(_as_lapack_takes_it(_matrix(metric, x)))
    return _root(total(((x - z) @ (vectors * _root(values))) ** 2))


def expanded_form(total, z, x, metric):
    matrix = _matrix(metric, x)
    return _root(total(x @ matrix * x) - 2 * (x @ (matrix @ z)) + z @ matrix @ z)


def centred_and_expanded(total, z, x, metric):
    return expanded_form(total, z - x.mean(axis=0), x - x.mean(axis=0), metric)


# Canberra and Bray–Curtis


def _sizes(z, x):
    sizes = np.abs(x) + np.abs(z)
    return np.where(sizes == 0, 1, sizes)


def quotients(total, z, x, metric):
    return total(np.abs(x - z) / _sizes(z, x))


def reciprocals(total, z, x, metric):
    return total(np.abs(x - z) * (1 / _sizes(z, x)))


def over_the_sum(total, z, x, metric):
    return total(np.abs(x - z)) / total(np.abs(x + z))


def over_both_sums(total, z, x, metric):
    return total(np.abs(x - z)) * (1 / (total(np.abs(x)) + total(np.abs(z))))


def one_minus_shared(total, z, x, metric):
    return np.maximum(1 - 2 * total(np.minimum(x, z)) / (total(x) + total(z)), 0)


# Correlation


def _centred(total, points):
    return points - np.asarray(total(points))[..., None] / points.shape[-1]


def _from_moments(both, first, second):
    return np.clip(1 - both / (np.sqrt(first) * np.sqrt(second)), 0, 2)


def centred_first(total, z, x, metric):
    z, x = _centred(total, z), _centred(total, x)
    return _from_moments(total(x * z), total(x * x), total(z * z))


def standardised(total, z, x, metric):
    def scores(points):
        spread = points.std(axis=-1, keepdims=True)
        return points / spread - points.mean(axis=-1, keepdims=True) / spread

    return np.clip(1 - total(scores(x) * scores(z)) / len(z), 0, 2)


def by_distance_of_scores(total, z, x, metric):
    z, x = (
        each / np.sqrt(total(each * each))[..., None] for each in (_centred(total, z), _centred(total, x))
    )
    return total((x - z) ** 2) / 2


def welford(total, z, x, metric):
    z_mean = x_mean = both = first = second = np.zeros(len(x), x.dtype)
    for count, (a, b) in enumerate(zip(z, x.T, strict=True), 1):
        z_step, x_step = a - z_mean, b - x_mean
        z_mean, x_mean = z_mean + z_step / count, x_mean + x_step / count
        both = both + z_step * (b - x_mean)
        first, second = first + z_step * (a - z_mean), second + x_step * (b - x_mean)
    return _from_moments(both, first, second)


def from_raw_sums(total, z, x, metric):
    def moment(a, b):
        return len(z) * total(a * b) - total(a) * total(b)

    return _from_moments(moment(x, z), moment(x, x), moment(z, z))


# Differences in a periodic box: (query, rows, box)


def shorter_way(z, x, box):
    return np.minimum(np.abs(x - z), box - np.abs(x - z))


def nearest_multiple(z, x, box):
    return (x - z) - box * np.rint((x - z) / box)


def by_remainder(z, x, box):
    return (x - z + box / 2) % box - box / 2


def by_images(z, x, box):
    return np.min([np.abs(x + shift * box - z) for shift in (-1, 0, 1)], axis=0)


def as_fractions(z, x, box):
    gaps = x / box - z / box
    return (gaps - np.rint(gaps)) * box


FORMULAS = {
    "haversine": (
        by_arc_sine,
        by_arc_tangent,
        vincenty,
        by_chord,
        by_cross_product,
        in_degrees_and_kilometres,
        by_half_angle,
    ),
    "mahalanobis": (matrix_then_vector, in_one_sum, whitened_first, by_eigenvectors),
    "canberra": (quotients, reciprocals),
    "braycurtis": (over_the_sum, over_both_sums, one_minus_shared),
    "correlation": (centred_first, standardised, welford, by_distance_of_scores),
}
"""Those of direct arithmetic."""
CANCELLING = {
    ("mahalanobis", "expanded"): expanded_form,
    ("mahalanobis", "wide"): centred_and_expanded,
    ("correlation", "expanded"): from_raw_sums,
    ("correlation", "wide"): from_raw_sums,
}
WRAPPINGS = (shorter_way, nearest_multiple, by_remainder, by_images, as_fractions)


def formula_of(name, arithmetic, turn):
    """Programs take the formulas in turn."""
    return CANCELLING.get((name, arithmetic)) or FORMULAS[name][turn % len(FORMULAS[name])]
