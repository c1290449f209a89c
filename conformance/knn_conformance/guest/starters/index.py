"""The index profile in NumPy: a dictionary of rows, searched by brute force. Put your store in its place."""

from __future__ import annotations

import pickle
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

KNNCHECK = {"profile": "index", "metrics": "euclidean,cosine", "filters": True, "ids": "int64"}

Array = NDArray[Any]
Found = Any


class Index:
    """Delete the methods that your store lacks. Only `add` and `query` are required."""

    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        self.dimensions, self.metric = dimensions, metric
        self.rows: dict[Any, tuple[Array, int]] = {}

    def add(self, ids: Any, x: Array, tags: Array) -> None:
        self.rows.update(zip(ids, zip(x.astype(float), tags.tolist())))

    def update(self, ids: Any, x: Array, tags: Array) -> None:
        self.add(ids, x, tags)

    def remove(self, ids: Any) -> None:
        for name in ids:
            del self.rows[name]

    def query(self, z: Array, k: int, where: dict[str, Any] | None) -> Found:
        ids, d = self._distances(z, where)
        return _found(ids, d, np.argsort(d, axis=1, kind="stable")[:, :k])

    def within(self, z: Array, r: float, where: dict[str, Any] | None) -> Found:
        ids, d = self._distances(z, where)
        return _found(ids, d, [np.flatnonzero(row <= r) for row in d])

    def count(self) -> int:
        return len(self.rows)

    def reload(self) -> None:
        """Save the index, drop it, and load it again."""
        self.rows = pickle.loads(pickle.dumps(self.rows))

    def compact(self) -> None:
        """Optimise or rebuild it."""
        self.rows = dict(self.rows)

    def _distances(self, z: Array, where: dict[str, Any] | None) -> tuple[list[Any], Array]:
        """The ids that match, and the distance from each query to each."""
        ids = [name for name, (_, tag) in self.rows.items() if where is None or tag in where["tags"]]
        x, z = np.reshape([self.rows[name][0] for name in ids], (-1, self.dimensions)), z.astype(float)
        return ids, _pairwise(z, x, self.metric)


def _pairwise(z: Array, x: Array, metric: dict[str, Any]) -> Any:
    if metric["name"] == "euclidean" and not metric.get("box"):
        return np.linalg.norm(z[:, None] - x, axis=2)
    if metric["name"] == "cosine":
        return 1 - z @ x.T / np.outer(np.linalg.norm(z, axis=1), np.linalg.norm(x, axis=1))
    if not find_spec("more_metrics"):
        raise ValueError(f"{metric} needs more_metrics.py, which `knncheck init --metrics` writes")
    more = import_module("more_metrics")
    formula = more.formula_for(metric) or more.USUAL[metric["name"]]
    return np.array([formula(query, x, metric) for query in z])


def _found(ids: list[Any], d: Array, chosen: Any) -> Found:
    return {
        "ids": [[ids[row] for row in rows] for rows in chosen],
        "distances": [distances[rows] for distances, rows in zip(d, chosen)],
    }
