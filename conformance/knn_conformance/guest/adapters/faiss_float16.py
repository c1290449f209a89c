"""FAISS's scalar quantiser with 16-bit floats. Normalised rows would not fit in them, so it has no cosine."""

from __future__ import annotations

from typing import Any

import faiss
from faiss_flat import METRICS, Flat

KNNCHECK = {
    "profile": "generic",
    "precision": "float32",
    "values": "float16",
    "metrics": "euclidean,sqeuclidean,dot",
    "excess_k": "clamp",
}


class Halved(Flat):
    def empty_index(self, dimensions: int) -> Any:
        return faiss.index_factory(dimensions, "SQfp16", METRICS[self.name])


def search(z: Any, x: Any, k: int, metric: dict[str, Any]) -> dict[str, Any]:
    return Halved(x, metric).search(z, k)


def radius(z: Any, x: Any, r: float, metric: dict[str, Any]) -> dict[str, Any]:
    return Halved(x, metric).radius(z, r)
