"""A filter for rows that are few enough to score in one piece. It has little fixed cost."""

from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Array, Indices, order_by_owner, spans
from knn_conformance.search.decide import Candidates
from knn_conformance.search.points import Points
from knn_conformance.search.scan import Scorer, bundle_ceilings, bundle_count, nth_least
from knn_conformance.search.tuning import Tuning

_PAIRS_WORTH_A_SCAN = 4096
"""Measuring this many pairs costs about as much as setting up the later filters for one group."""


def fits_whole(
    rows: int | Array, queries: int | Array, dimensions: int, wanted: int, tuning: Tuning
) -> Array:
    """For numbers of rows and queries."""
    few_values = (rows * np.maximum(queries, 2 * dimensions) <= tuning.small) & (rows <= tuning.small >> 7)
    return np.asarray(few_values & (queries * wanted <= tuning.pairs // 8))


@dataclass(frozen=True, eq=False)
class Whole:
    scorer: Scorer
    train: Points
    queries: Points
    wanted: int
    tuning: Tuning

    def candidates(self, rows: Indices, queries: Indices) -> Candidates:
        """Candidates among `rows`, for those of `queries` that are not left with too many."""
        scorer, wanted, tuning = self.scorer, self.wanted, self.tuning
        tile, row_sizes = scorer.prepare_rows(self.train.read(rows))
        most = 2 * wanted + max(tuning.crowd + len(rows) // 64, _PAIRS_WORTH_A_SCAN // len(queries))
        bundles, parts = min(bundle_count(wanted), len(rows)), []
        for block in spans(len(queries), max(tuning.tile * tuning.block // len(rows), tuning.block // 4)):
            prepared, sizes = scorer.prepare_queries(self.queries.read(queries[block]))
            scores = np.empty((len(tile), len(prepared)), scorer.dtype)
            scorer.score(tile, prepared, scores)
            cutoffs = nth_least(bundle_ceilings(scorer, scores, sizes, row_sizes, bundles), wanted)
            found, owners = np.divmod(np.flatnonzero(scores <= cutoffs), len(prepared))
            counts = np.bincount(owners, minlength=len(prepared))
            answered = np.isfinite(sizes) & (counts <= most)
            found, owners = found[answered[owners]], owners[answered[owners]]
            parts.append(
                Candidates(queries[block][answered], counts[answered], rows[found[order_by_owner(owners)]])
            )
        return Candidates.joined(parts)
