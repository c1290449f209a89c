"""hnswlib's BFIndex, an exhaustive scan of a fixed capacity."""

from __future__ import annotations

from typing import Any

import hnswlib
from hnswlib_common import DECLARATION, HnswlibIndex

CAPACITY = 10_000
KNNCHECK = {**DECLARATION, "max_rows": CAPACITY}


class Index(HnswlibIndex):
    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        super().__init__(hnswlib.BFIndex, dimensions, metric)
        self.index.init_index(CAPACITY)

    def remove(self, ids: Any) -> None:
        for name in ids.tolist():
            self.index.delete_vector(name)
            self.tags.drop(name)

    def count(self) -> int:
        return self.index.get_current_count()
