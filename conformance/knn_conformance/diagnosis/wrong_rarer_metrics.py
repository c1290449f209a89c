"""Hypotheses about great circles, covariances, quotients, correlations and periodic boxes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.hypothesis import (
    EPSILONS,
    Hypotheses,
    Hypothesis,
    Step,
    swapping,
    swapping_for,
)
from knn_conformance.diagnosis.simulation_setup import Array, PlainMetric

_EARTH_RADII = (6371, 6371.0088, 6372.8, 6378.137, 6371000, 6371008.8, 6378137, 3956, 3958.8, 3959)


def _only_under(name: str, formulas: dict[str, list[Step]]) -> dict[str, Step | list[Step]]:
    def measure(formula: Step, *given: Any) -> Any:
        *_, z, x, metric = given
        return formula(*given) if metric.name == name else metric.between(z, x)

    return {code: [partial(measure, way) for way in ways] for code, ways in formulas.items()}


def _haversines(z: Array, x: Array) -> Array:
    rise, turn = np.sin((z[:, None] - x) / 2).transpose(2, 0, 1)
    return np.asarray(rise**2 + np.outer(np.cos(z[:, 0]), np.cos(x[:, 0])) * turn**2)


def _by_arc_cosine(dtype: type, limit: float, z: Array, x: Array, metric: PlainMetric) -> Array:
    (a, west), (b, east) = z.astype(dtype).T[:, :, None], x.astype(dtype).T
    cosines = np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(east - west)
    return np.asarray(np.arccos(np.clip(cosines, -limit, limit)), float)


def _on_a_flat_map(share: float, wraps: bool, z: Array, x: Array, metric: PlainMetric) -> Array:
    """Longitudes shrink as they do at the latitude that lies this share of the way to the row."""
    rise, turn = (x - z[:, None]).transpose(2, 0, 1)
    turn = (turn + np.pi) % (2 * np.pi) - np.pi if wraps else turn
    return np.asarray(np.hypot(rise, turn * np.cos(z[:, :1] + share * rise)))


_ON_THE_SPHERE: dict[str, list[Step]] = {
    "degrees-for-radians": [
        lambda z, x, m: 2 * np.arcsin(np.sqrt(_haversines(np.radians(z), np.radians(x))))
    ],
    "latitude-longitude-swapped": [lambda z, x, m: m.between(z[:, ::-1], x[:, ::-1])],
    "arc-in-degrees": [lambda z, x, m: np.degrees(m.between(z, x))],
    "arc-not-doubled": [lambda z, x, m: m.between(z, x) / 2],
    "chord-for-arc": [lambda z, x, m: 2 * np.sqrt(_haversines(z, x))],
    "haversine-for-arc": [lambda z, x, m: _haversines(z, x)],
    "haversine-past-one": [lambda z, x, m: 2 * np.arctan2(np.sqrt(h := _haversines(z, x)), np.sqrt(1 - h))],
    "arc-cosine": [partial(_by_arc_cosine, t, limit) for t in (np.float64, np.float32) for limit in (1, 2)],
    "flat-map": [partial(_on_a_flat_map, share, wraps) for share in (0.5, 0) for wraps in (False, True)],
}


def _with_matrix(change: Step, z: Array, x: Array, metric: PlainMetric) -> Array:
    matrix = change(np.array(metric.inverse_covariance), z, x)
    return replace(metric, inverse_covariance=matrix.tolist()).between(z, x)


def _inverse_covariance_of(points: Array) -> Array:
    return np.linalg.inv(np.atleast_2d(np.cov(points.T)))


_BY_A_MATRIX: dict[str, list[Step]] = {
    "covariance-inverted": [partial(_with_matrix, lambda a, z, x: np.linalg.inv(a))],
    "covariance-diagonal-only": [partial(_with_matrix, lambda a, z, x: np.diag(a.diagonal()))],
    "covariance-factor-transposed": [
        partial(_with_matrix, lambda a, z, x: (f := np.linalg.cholesky(a)).T @ f)
    ],
    "covariance-for-its-factor": [partial(_with_matrix, lambda a, z, x: a @ a.T)],
    "covariance-estimated": [
        partial(_with_matrix, lambda a, z, x: _inverse_covariance_of(x)),
        partial(_with_matrix, lambda a, z, x: _inverse_covariance_of(np.vstack([z, x]))),
    ],
}


def _quotients(divisor: Step, of_zeros: float, z: Array, x: Array, metric: PlainMetric) -> Array:
    terms = np.abs(z[:, None] - x) / divisor(z[:, None], x)
    return np.asarray(np.where((z[:, None] == 0) & (x == 0), of_zeros, terms).sum(axis=2))


def _sizes(a: Array, b: Array) -> Array:
    return np.asarray(np.abs(a) + np.abs(b))


_CANBERRA: dict[str, list[Step]] = {
    "canberra-zero-over-zero": [partial(_quotients, _sizes, value) for value in (np.nan, 1)],
    "canberra-signed-divisor": [partial(_quotients, way, 0) for way in (np.add, lambda a, b: np.abs(a + b))],
    "canberra-averaged": [lambda z, x, m: m.between(z, x) / x.shape[1]],
}
_BRAY_CURTIS: dict[str, list[Step]] = {"braycurtis-similarity": [lambda z, x, m: 1 - m.between(z, x)]}
_COSINE = PlainMetric("cosine")
_CORRELATION: dict[str, list[Step]] = {
    "correlation-not-centred": [lambda z, x, m: _COSINE.between(z, x)],
    "correlation-centred-by-columns": [
        lambda z, x, m: _COSINE.between(z - x.mean(axis=0), x - x.mean(axis=0))
    ],
    "correlation-similarity": [lambda z, x, m: 1 - m.between(z, x)],
    "correlation-without-sign": [lambda z, x, m: 1 - np.abs(1 - m.between(z, x))],
}


def _with_box(change: Step, z: Array, x: Array, metric: PlainMetric) -> Array:
    return replace(metric, box=metric.box and change(metric.box)).between(z, x)


def _wrapped_one_way(sign: int, z: Array, x: Array, metric: PlainMetric) -> Array:
    if not metric.box:
        return metric.between(z, x)
    gaps, box = sign * (z[:, None] - x), np.array(metric.box)
    flat = np.where(gaps > box / 2, gaps - box, gaps).reshape(-1, len(box))
    return replace(metric, box=None).between(np.zeros((1, len(box))), flat).reshape(len(z), len(x))


_IN_A_BOX: dict[str, Step | list[Step]] = {
    "periods-ignored": partial(_with_box, lambda box: None),
    "first-period-for-all": partial(_with_box, lambda box: box[:1] * len(box)),
    "wrapped-one-way": [partial(_wrapped_one_way, sign) for sign in (1, -1)],
}


def _over_sums_and(epsilon: float, z: Array, x: Array, metric: PlainMetric) -> Array:
    return np.asarray(np.abs(z[:, None] - x).sum(axis=2) / (np.abs(z[:, None] + x).sum(axis=2) + epsilon))


def _over_sizes_and(epsilon: float, z: Array, x: Array, metric: PlainMetric) -> Array:
    return _quotients(lambda a, b: _sizes(a, b) + epsilon, 0, z, x, metric)


def _with_nan_sorted_last(hypothesis: Hypothesis) -> Hypothesis:
    """As NumPy sorts it. Several of these mistakes give NaN."""
    ways = [replace(way, rank_by=lambda d: np.where(np.isnan(d), np.inf, d)) for way in hypothesis.ways]
    return replace(hypothesis, ways=ways)


def rarer_metrics() -> Hypotheses:
    yield from swapping("measure", _IN_A_BOX)
    for name, formulas in (
        ("haversine", _ON_THE_SPHERE),
        ("mahalanobis", _BY_A_MATRIX),
        ("canberra", _CANBERRA),
        ("braycurtis", _BRAY_CURTIS),
        ("correlation", _CORRELATION),
    ):
        yield from map(_with_nan_sorted_last, swapping("measure", _only_under(name, formulas)))
    on_earth: list[Step] = [lambda radius, z, x, m: radius * m.between(z, x)]
    yield from swapping_for(_EARTH_RADII, "measure", _only_under("haversine", {"arc-times-radius": on_earth}))
    guarded = _only_under("canberra", {"canberra-epsilon-added": [_over_sizes_and]})
    guarded |= _only_under("braycurtis", {"braycurtis-epsilon-added": [_over_sums_and]})
    yield from swapping_for(EPSILONS, "measure", guarded)
