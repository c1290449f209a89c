"""FAISS's flat index of bits. It counts the bits that differ, where `hamming` is their share."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import faiss
import numpy as np
from faiss_flat import Flat

KNNCHECK = {
    "profile": "generic",
    "values": "bits",
    "metrics": "hamming",
    "ties": "first",
    "excess_k": "clamp",
}


class Packed(Flat):
    def empty_index(self, dimensions: int) -> Any:
        self.bits = dimensions
        return faiss.IndexBinaryFlat(8 * math.ceil(dimensions / 8))

    def vectors(self, rows: Any) -> Any:
        return np.packbits(rows.astype(bool), axis=1)

    def distances(self, scores: Any) -> Any:
        return scores.astype(float) / self.bits

    def threshold(self, r: float) -> int:
        return math.floor(Fraction(min(r, 1)) * self.bits) + 1


def search(z: Any, x: Any, k: int, metric: dict[str, Any]) -> dict[str, Any]:
    return Packed(x, metric).search(z, k)


def radius(z: Any, x: Any, r: float, metric: dict[str, Any]) -> dict[str, Any]:
    return Packed(x, metric).radius(z, r)
