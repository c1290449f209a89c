"""The interval of every distance: what the declared precision and arithmetic can compute for it."""

from collections.abc import Hashable
from decimal import Decimal
from functools import cached_property
from typing import Any

from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.scene import Scene
from knn_reference.reals import to_decimal
from knn_reference.selection import by_rank

EXACT = "exact"


class Gauge:
    """The distances from one query, each with its interval. Each metric extends it with its own error bound.

    As it stands it is for distances that are given, and so have no error.
    """

    def __init__(self, scene: Scene, query: int) -> None:
        self.scene = scene
        self.query = query
        self.distances = scene.table[query]
        self.is_exact = scene.declaration.arithmetic == "exact" or scene.metric.is_given
        self._signatures: dict[Hashable, Hashable | None] = {}
        self._exact: dict[Any, Decimal] = {}
        self._widest: dict[Any, Interval] = {}

    @cached_property
    def order(self) -> list[int]:
        """The rows to choose from, nearest first, with exact ties in the order of the tie rule."""
        order = by_rank(self.distances.keys, len(self.distances.keys), self.scene.ties)
        if self.scene.within:
            order.remove(self.query)
        return order

    def exact(self, row: int) -> Decimal:
        key = self.distances.keys[row]
        if key not in self._exact:
            self._exact[key] = to_decimal(self.distances.value(row))
        return self._exact[key]

    def signature(self, row: int) -> Hashable | None:
        """Equally distant rows are a binding tie when they have one signature and it is not None.

        The signature is EXACT where nothing is rounded before the root.
        """
        if self.is_exact or self.scene.declaration.arithmetic == "wide":
            return EXACT if self.is_exact else None
        # Repeated rows share theirs. Equal class means can still come from unlike members.
        point = tuple(self.scene.rows[row]) if self.scene.rows and not self.scene.members else row
        if point not in self._signatures:
            self._signatures[point] = self._signature(row)
        return self._signatures[point]

    def widest(self, row: int) -> Interval:
        """Holds the row's interval, and both ends grow with the exact distance."""
        key = self.distances.keys[row]
        if key not in self._widest:
            self._widest[key] = self._around(self.exact(row))
        return self._widest[key]

    def interval(self, row: int) -> Interval:
        return self.widest(row)

    def value(self, row: int) -> Interval:
        """The interval of the distance as a number in the declared format, where it may underflow."""
        return self.interval(row)

    def place(self, row: int) -> tuple[Any, Any]:
        """The two ends that decide the row's place in the order."""
        return (self.distances.keys[row],) * 2 if self.is_exact else self.interval(row)

    def is_unrounded(self, row: int) -> bool:
        """Every program with the declared arithmetic gets this very distance."""
        interval = self.interval(row)
        return interval.low == interval.high

    def outermost(self, row: int) -> tuple[Any, Any]:
        """To `place` what `widest` is to `interval`."""
        return self.place(row) if self.is_exact else self.widest(row)

    def extreme_rows(self) -> list[int]:
        """The nearest row that is not at distance zero, and the farthest."""
        apart = (row for row in self.order if self.distances.keys[row] or self.distances.value(row))
        nearest = next(apart, None)
        if nearest is None:
            return self.order[:1] or [self.query]
        return [nearest, self.order[-1]]

    def _around(self, distance: Decimal) -> Interval:
        """The error bound: all that rounding can make of an exact distance."""
        return Interval(distance, distance)

    def _signature(self, row: int) -> Hashable | None:
        """`signature`, for arithmetic that rounds. Unless a metric knows better, no tie binds."""
        return None
