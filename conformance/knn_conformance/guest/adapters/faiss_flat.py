"""FAISS's flat, exhaustive indexes. They have no way to leave a point out of its own neighbours."""

from __future__ import annotations

from typing import Any

import faiss
import numpy as np
from library_output import neighbours, unpadded

KNNCHECK = {
    "profile": "generic",
    "precision": "float32",
    "arithmetic": "expanded",  # Large batches of queries go through a matrix product.
    "metrics": "euclidean,sqeuclidean,manhattan,chebyshev,minkowski,cosine,dot,jaccard,canberra,braycurtis",
    "ties": "any",  # The first row wins a tie in distance, but not in inner product.
    "excess_k": "clamp",
}

METRICS = {
    "euclidean": faiss.METRIC_L2,
    "sqeuclidean": faiss.METRIC_L2,
    "manhattan": faiss.METRIC_L1,
    "chebyshev": faiss.METRIC_Linf,
    "minkowski": faiss.METRIC_Lp,
    "cosine": faiss.METRIC_INNER_PRODUCT,
    "dot": faiss.METRIC_INNER_PRODUCT,
    "jaccard": faiss.METRIC_Jaccard,
    "canberra": faiss.METRIC_Canberra,
    "braycurtis": faiss.METRIC_BrayCurtis,
}
# FAISS scores these by similarity, which is this number less the distance.
SIMILARITY_AT_ZERO = {"cosine": 1.0, "dot": 0.0, "jaccard": 1.0}


class Flat:
    """An index of the rows, with the conversions between its scores and distances."""

    def __init__(self, x: Any, metric: dict[str, Any]) -> None:
        self.name = "chebyshev" if metric.get("p") == np.inf else metric["name"]
        self.power = {"euclidean": 2, "minkowski": metric.get("p")}.get(self.name) or 1
        self.index = self.empty_index(x.shape[1])
        self.index.add(self.vectors(x))

    def empty_index(self, dimensions: int) -> Any:
        index = faiss.IndexFlat(dimensions, METRICS[self.name])
        index.metric_arg = self.power
        return index

    def vectors(self, rows: Any) -> Any:
        if self.name == "cosine":
            rows = np.array(rows, dtype=np.float32, order="C")
            faiss.normalize_L2(rows)
        return rows

    def distances(self, scores: Any) -> Any:
        if self.name in SIMILARITY_AT_ZERO:
            return SIMILARITY_AT_ZERO[self.name] - scores.astype(float)
        return scores.astype(float) ** (1 / self.power)

    def threshold(self, r: float) -> float:
        """A range search leaves out its threshold, so the radius is given as the next score beyond it."""
        if self.name in SIMILARITY_AT_ZERO:
            return float(np.nextafter(np.float32(SIMILARITY_AT_ZERO[self.name] - r), np.float32(-np.inf)))
        return float(np.nextafter(np.float32(np.power(r, self.power)), np.float32(np.inf)))

    def search(self, z: Any, k: int) -> dict[str, Any]:
        scores, indices = self.index.search(self.vectors(z), k)
        return unpadded(indices, self.distances(scores), self.index.ntotal, padding=-1)

    def radius(self, z: Any, r: float) -> dict[str, Any]:
        limits, scores, indices = self.index.range_search(self.vectors(z), self.threshold(r))
        starts = limits[1:-1].astype(int)
        return neighbours(np.split(indices, starts), np.split(self.distances(scores), starts))


def search(z: Any, x: Any, k: int, metric: dict[str, Any]) -> dict[str, Any]:
    return Flat(x, metric).search(z, k)


def radius(z: Any, x: Any, r: float, metric: dict[str, Any]) -> dict[str, Any]:
    return Flat(x, metric).radius(z, r)
