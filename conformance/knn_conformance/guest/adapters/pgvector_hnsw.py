"""pgvector's HNSW index with its default sizes, and iterative scans in strict order."""

from __future__ import annotations

from typing import Any

from pgvector_table import CONVENTIONS, TABLE, VectorTable

# pgvector promises no figure for recall. With most rows removed, a rare tag can get under 0.7.
# Under `dot` it can get 0.1, so no figure is claimed there.
KNNCHECK = {**CONVENTIONS, "metrics": "euclidean,manhattan,cosine", "min_recall": 0.5}

OPERATOR_CLASSES = {
    "euclidean": "vector_l2_ops",
    "manhattan": "vector_l1_ops",
    "cosine": "vector_cosine_ops",
    "dot": "vector_ip_ops",
}


class Index(VectorTable):
    # A single scan is documented to give short lists under a filter, after removals, and for k above 40.
    # The planner would scan a small table and never use the graph. Forbidding that would start the JIT.
    settings = "SET hnsw.iterative_scan = strict_order; SET enable_seqscan = off; SET jit = off"

    def __init__(self, dimensions: int, metric: dict[str, Any]) -> None:
        super().__init__(dimensions, metric)
        self.connection.execute(
            f"CREATE INDEX ON {TABLE} USING hnsw (embedding {OPERATOR_CLASSES[metric['name']]})"
        )
