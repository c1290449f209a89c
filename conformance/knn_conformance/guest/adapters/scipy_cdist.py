"""SciPy's `cdist`, with a stable sort of each query's distances."""

from __future__ import annotations

from typing import Any

import numpy as np
from library_output import neighbours
from scipy.spatial.distance import cdist

KNNCHECK = {
    "profile": "generic",
    "metrics": "euclidean,sqeuclidean,manhattan,chebyshev,minkowski,cosine,hamming,jaccard,"
    "mahalanobis,canberra,braycurtis,correlation",
    "ties": "first",
    "excess_k": "clamp",
    "radius_order": "nearest",
}

NAMES = {"manhattan": "cityblock"}
PARAMETERS = {"p": "p", "inverse_covariance": "VI"}


def _ranked(z: Any, x: Any, metric: dict[str, Any]) -> tuple[Any, Any]:
    parameters = {theirs: metric[ours] for ours, theirs in PARAMETERS.items() if ours in metric}
    distances = cdist(z, x, NAMES.get(metric["name"], metric["name"]), **parameters)
    indices = np.argsort(distances, axis=1, kind="stable")
    return indices, np.take_along_axis(distances, indices, axis=1)


def search(z: Any, x: Any, k: int, metric: dict[str, Any]) -> dict[str, Any]:
    indices, distances = _ranked(z, x, metric)
    return neighbours(indices[:, :k], distances[:, :k])


def radius(z: Any, x: Any, r: float, metric: dict[str, Any]) -> dict[str, Any]:
    indices, distances = _ranked(z, x, metric)
    inside = distances <= r
    return neighbours(map(np.extract, inside, indices), map(np.extract, inside, distances))
