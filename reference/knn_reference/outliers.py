"""The local outlier factor and its parts."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from knn_reference import arguments
from knn_reference.aggregation import Guard, safe
from knn_reference.algebra import Exact, quotient, total
from knn_reference.arguments import MalformedInput
from knn_reference.metrics import Distances
from knn_reference.selection import select


def density_guard(spec: str) -> Guard:
    return Guard.parse(spec, "lof_duplicates", ("infinite", "add:EPS", "unit"))


class Neighbourhoods:
    """Every point's k nearest among the others."""

    def __init__(self, table: Sequence[Distances], k: Any, ties: str, enumerated: bool) -> None:
        k = arguments.whole(k, "k", 1)
        if k >= len(table):
            raise MalformedInput("k", f"must be below the number of points, {len(table)}, not {k}")
        self.table, self.k, self.ties, self.enumerated = table, k, ties, enumerated
        self.chosen = [
            select(row.keys, k, ties, without=point, enumerated=enumerated) for point, row in enumerate(table)
        ]

    @cached_property
    def k_distances(self) -> list[Exact]:
        return [row.value(chosen[-1]) for row, chosen in zip(self.table, self.chosen, strict=True)]

    def reach(self, distances: Distances, other: int) -> Exact:
        """From the point that has these distances."""
        return max(self.k_distances[other], distances.value(other))

    def densities(self, guard: Guard) -> list[Exact | None]:
        """None stands for an infinite density."""
        return [self.density(row, chosen, guard) for row, chosen in zip(self.table, self.chosen, strict=True)]

    def density(self, distances: Distances, chosen: Sequence[int], guard: Guard) -> Exact | None:
        """Of any point, given its distances to these points and its neighbours among them."""
        if distances.value(chosen[0]) < 0:
            raise MalformedInput("metric", "gives a negative distance, so there is no local density")
        reach = total(self.reach(distances, other) for other in chosen) + len(chosen) * guard.epsilon
        if guard.rule == "unit":
            reach = safe(reach)
        return None if reach == 0 else quotient(len(chosen), reach)

    def outlier_factors(self, guard: Guard) -> list[Exact | float]:
        densities = self.densities(guard)
        return [
            _factor(own, [densities[other] for other in chosen])
            for own, chosen in zip(densities, self.chosen, strict=True)
        ]

    def new_factor(self, distances: Distances, guard: Guard) -> Exact | float:
        """Of a further point, which leaves these points' neighbours and densities as they are."""
        arguments.require_length(distances.keys, "z[0]", len(self.table), "x")
        chosen = select(distances.keys, self.k, self.ties, enumerated=self.enumerated)
        around = [self.density(self.table[other], self.chosen[other], guard) for other in chosen]
        return _factor(self.density(distances, chosen, guard), around)


def _factor(own: Exact | None, around: list[Exact | None]) -> Exact | float:
    finite = [density for density in around if density is not None]
    if len(finite) < len(around):
        return 1 if own is None else math.inf
    return 0 if own is None else quotient(total(finite), own * len(around))
