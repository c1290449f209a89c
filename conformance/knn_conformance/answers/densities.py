"""A kernel density, or its logarithm."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache

from knn_conformance.answers.kind import Contributions, Measured, MeasuredKind
from knn_conformance.answers.numbers import Numbers
from knn_conformance.expect import stored
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.spec.expectation import Expectation


class Density(Numbers, MeasuredKind):
    needs_distances_near_zero = True

    def __init__(self, estimate: Callable[[Gauge], Interval]) -> None:
        self.estimate = estimate

    def build(self, measured: Measured) -> Expectation:
        intervals = list(map(cache(self.estimate), measured.gauges))
        return stored.numbers(measured.exact, intervals, measured.scene.format)

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        assert scene.bandwidth is not None
        spread, distances = 2 * Fraction(scene.bandwidth) ** 2, scene.table[query]
        return {"exponent": [-distances.value(row) / spread for row in range(scene.available)]}, {}
