"""The metrics that a starter leaves out, and norms in a periodic box. It works without them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": np.inf}

# Each function gives the distances from one query to all the rows.


def haversine(z: Array, x: Array, metric: dict[str, Any]) -> Array:
    rise, turn = np.sin((x - z) / 2).T
    h = rise**2 + np.cos(z[0]) * np.cos(x[:, 0]) * turn**2
    return 2 * np.arcsin(np.sqrt(np.clip(h, 0, 1)))  # Rounding can take h past 1 at the antipode.


def mahalanobis(z: Array, x: Array, metric: dict[str, Any]) -> Array:
    gaps = x - z
    return np.sqrt(np.maximum((gaps @ metric["inverse_covariance"] * gaps).sum(axis=1), 0))


def canberra(z: Array, x: Array, metric: dict[str, Any]) -> Array:
    sizes = np.abs(x) + np.abs(z)
    return (np.abs(x - z) / np.where(sizes == 0, 1, sizes)).sum(axis=1)


def braycurtis(z: Array, x: Array, metric: dict[str, Any]) -> Array:
    return np.abs(x - z).sum(axis=1) / np.abs(x + z).sum(axis=1)


def correlation(z: Array, x: Array, metric: dict[str, Any]) -> Array:
    z, x = z - z.mean(), x - x.mean(axis=1, keepdims=True)
    return np.clip(1 - x @ z / (np.linalg.norm(x, axis=1) * np.linalg.norm(z)), 0, 2)


def norm(z: Array, x: Array, metric: dict[str, Any]) -> Array:
    gaps = np.abs(x - z)
    gaps = np.minimum(gaps, (metric.get("box") or np.inf) - gaps) / (metric.get("scales") or 1)
    if metric["name"] == "sqeuclidean":
        return (gaps * gaps).sum(axis=1)
    return np.linalg.norm(gaps, metric.get("p") or POWERS[metric["name"]], axis=1)


METRICS = {each.__name__: each for each in (haversine, mahalanobis, canberra, braycurtis, correlation)}
# The generic starter has these itself, and the index starter does not.
USUAL: dict[str, Any] = {
    **dict.fromkeys([*POWERS, "minkowski"], norm),
    "dot": lambda z, x, metric: -(x @ z),
    "hamming": lambda z, x, metric: (x != z).mean(axis=1),
    "jaccard": lambda z, x, metric: (x != z).sum(axis=1) / np.maximum((x + z > 0).sum(axis=1), 1),
}


def formula_for(metric: dict[str, Any]) -> Any:
    """None for a metric that the generic starter has."""
    return norm if metric.get("box") else METRICS.get(metric["name"])


def extend(starter: dict[str, Any]) -> None:
    """Adds them, and the claims that go with them, to the generic starter's globals."""
    usual, claims = starter["pairwise"], starter["KNNCHECK"]

    def pairwise(z: Array, x: Array, metric: dict[str, Any]) -> Any:
        if not (formula := formula_for(metric)):
            return usual(z, x, metric)
        x = x.astype(float)
        return np.array([formula(query, x, metric) for query in z.astype(float)])

    starter["pairwise"] = pairwise
    claims.update(metrics=",".join([claims["metrics"], *METRICS]), periodic=True)
