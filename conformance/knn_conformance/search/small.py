"""The first filter: groups that are small enough to score whole, with little fixed cost for each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Indices, order_by_owner, ranges, spans, weighted_spans
from knn_conformance.search.decide import Candidates
from knn_conformance.search.geometry import Geometry
from knn_conformance.search.groups import Members
from knn_conformance.search.scan import Scorer, first_cutoffs

_PAIRS_WORTH_SCORING = 128
_PAIRS_WORTH_A_SCAN = 4096
"""Measuring this many pairs costs about as much as setting up the later filters for one group."""
_CALL = 1 << 11
"""The fixed cost of scoring a group, in scores."""


@dataclass(frozen=True, eq=False)
class SmallGroups:
    geometry: Geometry
    rows: Members
    queries: Members
    wanted: int

    def plan(self) -> tuple[list[Indices], list[Indices]]:
        """Batches of groups whose every pair is best measured, and batches of groups to score first."""
        tuning, heights, widths = self.geometry.tuning, self.rows.counts, self.queries.counts
        pairs, values = heights * widths, heights * self.geometry.train.dimensions
        small = (pairs > 0) & (pairs <= tuning.small) & (values <= tuning.small // 2)
        small &= widths * self.wanted <= tuning.pairs // 8
        tiny = (pairs <= _PAIRS_WORTH_SCORING) | (heights <= 2 * self.wanted)

        def batches(groups: Indices, costs: Indices, budget: int) -> list[Indices]:
            return [groups[span] for span in weighted_spans(costs[groups], budget)]

        costs = pairs + values + _CALL + 256 * widths * self.wanted
        return (
            batches(np.flatnonzero(small & tiny), pairs, tuning.decision),
            batches(np.flatnonzero(small & ~tiny), costs, tuning.small // 2),
        )

    def every_pair(self, groups: Indices) -> Candidates:
        widths = self.queries.counts[groups]
        queries = self.queries.items[ranges(self.queries.offsets[groups], widths)]
        groups = np.repeat(groups, widths)
        counts = self.rows.counts[groups]
        return Candidates(queries, counts, self.rows.items[ranges(self.rows.offsets[groups], counts)])

    def scored(self, scorer: Scorer, groups: Indices) -> Candidates:
        """Without the queries that are left with too many candidates."""
        parts = [part for group in groups.tolist() for part in self._scored(scorer, group)]
        return Candidates(*map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[arg-type]

    def _scored(self, scorer: Scorer, group: int) -> Iterator[tuple[Indices, Indices, Indices]]:
        rows, queries, tuning = self.rows[group], self.queries[group], self.geometry.tuning
        tile, row_sizes = scorer.prepare_rows(self.geometry.train.read(rows))
        most = 2 * self.wanted + max(tuning.crowd + len(rows) // 64, _PAIRS_WORTH_A_SCAN // len(queries))
        for block in spans(len(queries), max(tuning.tile * tuning.block // len(rows), tuning.block // 4)):
            prepared, sizes = scorer.prepare_queries(self.geometry.queries.read(queries[block]))
            scores = np.empty((len(tile), len(prepared)), scorer.dtype)
            scorer.score(tile, prepared, scores)
            cutoffs = first_cutoffs(scorer, scores, sizes, row_sizes, self.wanted, 8 * self.wanted + 32)
            usable = np.isfinite(sizes)
            found, owners = np.divmod(np.flatnonzero(scores <= cutoffs), len(prepared))
            counts = np.bincount(owners, minlength=len(prepared))
            usable &= counts <= most
            found, owners = found[usable[owners]], owners[usable[owners]]
            yield queries[block][usable], counts[usable], rows[found[order_by_owner(owners)]]
