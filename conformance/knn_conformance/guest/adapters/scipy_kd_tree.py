"""SciPy's KDTree. It has no way to leave a point out of its own neighbours."""

from __future__ import annotations

from typing import Any

import numpy as np
from library_output import unpadded
from scipy.spatial import KDTree

KNNCHECK = {
    "profile": "generic",
    "metrics": "euclidean,manhattan,chebyshev,minkowski",
    "periodic": True,
    "excess_k": "clamp",
}

POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


def _power(metric: dict[str, Any]) -> float:
    return metric["p"] if metric["name"] == "minkowski" else POWERS[metric["name"]]


def search(z: Any, x: Any, k: int, metric: dict[str, Any]) -> dict[str, Any]:
    distances, indices = KDTree(x, boxsize=metric.get("box")).query(z, k, p=_power(metric))
    shape = (len(z), k)  # With k = 1 the second axis is dropped.
    return unpadded(indices.reshape(shape), distances.reshape(shape), len(x), padding=len(x))


def radius(z: Any, x: Any, r: float, metric: dict[str, Any]) -> dict[str, Any]:
    # `return_sorted` sorts by row, not by distance, so `radius_order` is not claimed.
    tree = KDTree(x, boxsize=metric.get("box"))
    return {"indices": list(tree.query_ball_point(z, r, p=_power(metric), return_sorted=True))}
