"""The first filter: groups that are small enough to score whole, with little fixed cost for each."""

from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Indices, ranges, weighted_spans
from knn_conformance.search.decide import Candidates
from knn_conformance.search.geometry import Geometry
from knn_conformance.search.groups import Members
from knn_conformance.search.scan import Scorer
from knn_conformance.search.whole import fits_whole, narrow_whole

_PAIRS_WORTH_SCORING = 128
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
        small = (pairs > 0) & fits_whole(heights, widths, self.geometry.train.dimensions, self.wanted, tuning)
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
        geometry = self.geometry
        return Candidates.joined(
            [
                narrow_whole(
                    scorer,
                    geometry.train,
                    self.rows[group],
                    geometry.queries,
                    self.queries[group],
                    self.wanted,
                    geometry.tuning,
                )
                for group in groups.tolist()
            ]
        )
