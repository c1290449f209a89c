"""FAISS's graph under an id map. It can neither remove nor update a row."""

from __future__ import annotations

from typing import Any

import faiss
from faiss_common import DECLARATION, FaissIndex

KNNCHECK = {**DECLARATION, "min_recall": 0.9}


class Index(FaissIndex):
    factory = "IDMap,HNSW32"

    def parameters(self, **selector: Any) -> Any:
        # A filter does not lengthen the search, so it takes a search of the whole graph to reach far rows.
        length = max(64, self.count() if selector else 0)
        return faiss.SearchParametersHNSW(efSearch=length, **selector)  # type: ignore[call-arg]
