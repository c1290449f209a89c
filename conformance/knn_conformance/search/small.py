"""The first filter: groups that are small enough to score whole, with little fixed cost for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knn_conformance.search.arrays import Indices, Mask, ranges, split, weighted_spans
from knn_conformance.search.decide import Candidates
from knn_conformance.search.geometry import Geometry
from knn_conformance.search.groups import Members
from knn_conformance.search.scan import Scorer
from knn_conformance.search.whole import Whole, fits_whole

_PAIRS_WORTH_SCORING = 128
_CALL, _NEIGHBOUR = 2048, 256
"""The costs of taking up a group and of ordering a neighbour, in scores."""

Job = tuple[Indices, Indices]
"""A group's rows, and some of its queries."""


@dataclass(frozen=True, eq=False)
class SmallGroups:
    geometry: Geometry
    rows: Members
    queries: Members
    wanted: int

    def to_measure(self) -> list[Indices]:
        """Batches of groups so tiny that measuring every pair is cheapest."""
        groups = np.flatnonzero(self._small & self._tiny)
        return [groups[span] for span in weighted_spans(self._pairs[groups], self.geometry.tuning.decision)]

    def every_pair(self, groups: Indices) -> Candidates:
        widths = self.queries.counts[groups]
        queries = self.queries.items[ranges(self.queries.offsets[groups], widths)]
        groups = np.repeat(groups, widths)
        counts = self.rows.counts[groups]
        return Candidates(queries, counts, self.rows.items[ranges(self.rows.offsets[groups], counts)])

    def to_score(self, threads: int) -> list[list[Job]]:
        """The other small groups, in enough batches for the threads."""
        tuning, groups = self.geometry.tuning, np.flatnonzero(self._small & ~self._tiny)
        if self._pairs[groups].sum() < tuning.small // 8:  # Too brief to repay starting threads.
            threads = 1
        most = max(tuning.block, -(-int(self.queries.counts[groups].sum()) // threads))
        jobs = [(self.rows[g], part) for g in groups.tolist() for part in split(self.queries[g], most)]
        heights, widths = (
            np.array([(len(rows), len(queries)) for rows, queries in jobs], int).reshape(-1, 2).T
        )
        costs = (
            heights * (widths + self.geometry.train.dimensions) + _CALL + _NEIGHBOUR * widths * self.wanted
        )
        budget = min(tuning.small // 2, int(costs.sum()) // threads)
        return [jobs[span] for span in weighted_spans(costs, budget)]

    def scored(self, scorer: Scorer, jobs: list[Job]) -> Candidates:
        whole = Whole(scorer, self.geometry.train, self.geometry.queries, self.wanted, self.geometry.tuning)
        return Candidates.joined([whole.candidates(*job) for job in jobs])

    @cached_property
    def _pairs(self) -> Indices:
        return self.rows.counts * self.queries.counts

    @cached_property
    def _small(self) -> Mask:
        sizes = self.rows.counts, self.queries.counts, self.geometry.train.dimensions
        return (self._pairs > 0) & fits_whole(*sizes, self.wanted, self.geometry.tuning)

    @cached_property
    def _tiny(self) -> Mask:
        return (self._pairs <= _PAIRS_WORTH_SCORING) | (self.rows.counts <= 2 * self.wanted)
