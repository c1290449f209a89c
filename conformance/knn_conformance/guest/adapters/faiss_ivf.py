"""FAISS's inverted lists, which hold ids themselves. Every list is probed, so the search is exact."""

from __future__ import annotations

from typing import Any

import faiss
import numpy as np
from faiss_common import DECLARATION, FaissIndex

KNNCHECK = DECLARATION
LISTS = 4


def train(index: Any) -> None:
    """On a sample of its own, so that it can start empty. The centres decide only where a row is kept."""
    index.train(np.random.default_rng(0).standard_normal((40 * LISTS, index.d), np.float32))


class Index(FaissIndex):
    factory = f"IVF{LISTS},Flat"

    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        super().__init__(dimensions, metric)
        train(self.index)
        # `update_vectors` needs this map.
        self.index.set_direct_map_type(faiss.DirectMap.Hashtable)  # type: ignore[attr-defined]

    def parameters(self, **selector: Any) -> Any:
        return faiss.SearchParametersIVF(nprobe=LISTS, **selector)  # type: ignore[call-arg]

    def remove(self, ids: Any) -> None:
        self.index.remove_ids(faiss.IDSelectorArray(ids))

    def update(self, ids: Any, x: Any, tags: Any) -> None:
        self.index.update_vectors(ids, self.units.vectors(x))
        self.tags.write(ids, tags)
