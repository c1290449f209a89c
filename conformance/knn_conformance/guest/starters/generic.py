"""The generic profile in NumPy: every metric, weighting and average. Ties go to the earlier row."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

KNNCHECK = {
    "profile": "generic",
    "metrics": "euclidean,sqeuclidean,manhattan,chebyshev,minkowski,cosine,dot,hamming,jaccard,precomputed",
    "scales": True,
    "weights": "uniform,inverse,inverse-square",
    "averages": "arithmetic,geometric,harmonic,median",
}

Array = NDArray[Any]
POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": np.inf}


def pairwise(z: Array, x: Array, metric: dict[str, Any]) -> Array:
    """The m×n matrix of distances from the rows of z to the rows of x."""
    name = metric["name"]
    z = z.astype(float)  # Integer differences can wrap.
    if name == "precomputed":
        return z
    x = x.astype(float)
    if name == "dot":
        return -(z @ x.T)
    if name == "cosine":
        lengths = np.outer(np.linalg.norm(z, axis=1), np.linalg.norm(x, axis=1))
        return np.clip(1 - z @ x.T / lengths, 0, 2)
    if name == "hamming":
        return np.array([(x != query).mean(axis=1) for query in z])
    if name == "jaccard":
        shared = z @ x.T
        union = np.add.outer(z.sum(axis=1), x.sum(axis=1)) - shared
        return (union - shared) / np.maximum(union, 1)  # Two zero rows are at 0.
    p = metric["p"] if name == "minkowski" else POWERS[name]
    scales = metric.get("scales") or [1] * x.shape[1]
    total = np.zeros((len(z), len(x)))
    for z_column, x_column, scale in zip(z.T, x.T, scales):  # A coordinate at a time keeps memory at m×n.
        gap = np.abs(np.subtract.outer(z_column, x_column)) / scale
        total = np.maximum(total, gap) if p == np.inf else total + gap**p
    return total if name == "sqeuclidean" or p == np.inf else total ** (1 / p)


def _order(d: Array, count: int) -> Array:
    """For each query, the first `count` rows. Sorting is quick once all that are farther are alike."""
    last = min(count, d.shape[1]) - 1
    limit = np.partition(d, last, axis=1)[:, [last]]
    return np.argsort(np.where(d > limit, np.inf, d), axis=1, kind="stable")[:, :count]


def _take(order: Array, d: Array, k: int) -> dict[str, Array]:
    indices = order[:, :k]
    return {"indices": indices, "distances": np.take_along_axis(d, indices, axis=1)}


def search(z: Array, x: Array, k: int, metric: dict[str, Any]) -> dict[str, Array]:
    d = pairwise(z, x, metric)
    return _take(_order(d, k), d, k)


def search_self(x: Array, k: int, metric: dict[str, Any]) -> dict[str, Array]:
    d = pairwise(x, x, metric)
    order = _order(d, k + 1)
    # By index, not by position: a duplicate can come before the point itself.
    is_itself = order == np.arange(len(d))[:, None]
    others_first = np.take_along_axis(order, np.argsort(is_itself, axis=1, kind="stable"), axis=1)
    return _take(others_first[:, :-1], d, k)


def radius(z: Array, x: Array, r: float, metric: dict[str, Any]) -> dict[str, list[Array]]:
    d = pairwise(z, x, metric)
    indices = [np.flatnonzero(row <= r) for row in d]
    return {"indices": indices, "distances": [row[inside] for row, inside in zip(d, indices)]}


def _weights(d: Array, rule: str) -> Array:
    if rule == "uniform":
        return np.ones(d.shape)
    coincident = d == 0
    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)
    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)


def shares(z: Array, x: Array, labels: Array, k: int, metric: dict[str, Any], weights: str) -> Array:
    near = search(z, x, k, metric)
    w, voters = _weights(near["distances"], weights), np.asarray(labels)[near["indices"]]
    votes = np.column_stack([(w * (voters == label)).sum(axis=1) for label in np.unique(labels)])
    return votes / w.sum(axis=1, keepdims=True)


def classify(z: Array, x: Array, labels: Array, k: int, metric: dict[str, Any], weights: str) -> Array:
    winners = shares(z, x, labels, k, metric, weights).argmax(axis=1)
    return np.unique(labels)[winners]


def _weighted_median(values: Array, w: Array) -> Any:
    order = np.argsort(values)
    running = np.cumsum(w[order])
    return values[order][np.searchsorted(running, running[-1] / 2)]


def regress(
    z: Array, x: Array, y: Array, k: int, metric: dict[str, Any], weights: str, average: str
) -> Array:
    near = search(z, x, k, metric)
    w, values = _weights(near["distances"], weights), y.astype(float)[near["indices"]]

    def mean(terms: Array) -> Array:
        return np.average(terms, axis=1, weights=w)

    if average == "arithmetic":
        return mean(values)
    if average == "geometric":
        return np.exp(mean(np.log(values)))
    if average == "harmonic":
        return 1 / mean(1 / values)
    if weights == "uniform":
        return np.median(values, axis=1)
    return np.array([_weighted_median(row, row_weights) for row, row_weights in zip(values, w)])


def centroid(z: Array, x: Array, labels: Array) -> Array:
    classes, places = np.unique(labels, return_inverse=True)
    centroids = np.array([x[places == place].mean(axis=0, dtype=float) for place in range(len(classes))])
    winners = pairwise(z, centroids, {"name": "sqeuclidean"}).argmin(axis=1)
    return classes[winners]


def lof(x: Array, k: int, metric: dict[str, Any]) -> Array:
    near = search_self(x, k, metric)
    indices, d = near["indices"], near["distances"]
    reach = np.maximum(d, d[:, -1][indices])
    with np.errstate(divide="ignore", invalid="ignore"):  # Duplicates have infinite density.
        density = 1 / reach.mean(axis=1)
        around = density[indices].mean(axis=1)
        return np.where(np.isinf(around) & np.isinf(density), 1, around / density)


def log_kde(z: Array, x: Array, h: float) -> Array:
    count, dimensions = x.shape
    exponents = -pairwise(z, x, {"name": "sqeuclidean"}) / (2 * h * h)
    # Taking out the largest exponent keeps the sum from underflowing far from the data.
    largest = exponents.max(axis=1)
    log_mean = largest + np.log(np.exp(exponents - largest[:, None]).sum(axis=1) / count)
    return log_mean - dimensions / 2 * np.log(2 * np.pi * h * h)


def kde(z: Array, x: Array, h: float) -> Array:
    return np.exp(log_kde(z, x, h))


for _rarer in ("more_metrics", "more_operations"):  # Either file may be left out.
    if find_spec(_rarer):
        import_module(_rarer).extend(globals())
