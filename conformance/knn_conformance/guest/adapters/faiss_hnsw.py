"""FAISS's graph under an id map. It can neither remove nor update a row."""

from __future__ import annotations

from typing import Any

import faiss
from faiss_common import DECLARATION, FaissIndex

KNNCHECK = {**DECLARATION, "min_recall": 0.9}


class Index(FaissIndex):
    factory = "IDMap,HNSW32"

    def parameters(self, **selector: Any) -> Any:
        # A filter does not lengthen the search, so a selective one needs a long search to start with.
        return faiss.SearchParametersHNSW(efSearch=512 if selector else 64, **selector)
