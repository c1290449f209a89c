"""FAISS's flat index under an id map. It has no update."""

from __future__ import annotations

from typing import Any

from faiss_common import DECLARATION, FaissIndex

KNNCHECK = {**DECLARATION, "arithmetic": "expanded"}  # Large batches of queries go through a matrix product.


class Index(FaissIndex):
    factory = "IDMap,Flat"

    def remove(self, ids: Any) -> None:
        self.index.remove_ids(ids)
