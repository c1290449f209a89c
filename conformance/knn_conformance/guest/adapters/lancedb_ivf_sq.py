"""A LanceDB table under an IVF_SQ index, which keeps each coordinate in 8 bits."""

from __future__ import annotations

from typing import Any

import lancedb_table

KNNCHECK = {**lancedb_table.KNNCHECK, "min_rows": 256, "min_recall": 0.9, "distance_error": 0.05}


class Index(lancedb_table.Index):
    """The first rows train the index. Later ones are scanned."""

    # `optimize` may train again on a few rows and clip all that lies beyond them, which no error bounds.
    compact = None
    is_trained = False

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        super().add(ids, x, tags)
        if not self.is_trained:
            self.table.create_index(metric=self.metric, index_type="IVF_SQ", num_partitions=1)
            self.is_trained = True
