"""A kernel density, or its logarithm."""

import math
from fractions import Fraction
from functools import cache

from knn_conformance.answers.kind import Contributions, Measured, MeasuredKind
from knn_conformance.answers.numbers import Numbers
from knn_conformance.answers.plain import PlainProgram, numbers_near
from knn_conformance.expect import stored
from knn_conformance.expect.density import density, log_density
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.numeric import np
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role


class Density(Numbers, MeasuredKind):
    needs_distances_near_zero = True

    def __init__(self, is_logarithm: bool) -> None:
        self.is_logarithm = is_logarithm

    def build(self, measured: Measured) -> Expectation:
        intervals = list(map(cache(log_density if self.is_logarithm else density), measured.gauges))
        return stored.numbers(measured.exact, intervals, measured.scene.format)

    def accepted(self, plain: PlainProgram) -> Expectation:
        (n, dimensions), h = plain.given(Role.ROWS).shape, plain.call.given(Role.BANDWIDTH)
        exponents = plain.distances / (2 * h * h)
        least = exponents.min(axis=1)
        log_sums = np.log(np.exp(least[:, None] - exponents).sum(axis=1)) - least
        logarithms = log_sums - math.log(n) - dimensions * math.log(math.tau * h * h) / 2
        sizes = np.abs(log_sums) + math.log(n) + dimensions * (abs(math.log(h)) + 1) + 1
        errors = 0.9 * (n + 4) * plain.unit * sizes
        if self.is_logarithm:
            return numbers_near(logarithms, errors)
        return numbers_near(np.exp(logarithms), -np.exp(logarithms) * np.expm1(-errors))

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        assert scene.bandwidth is not None
        spread, distances = 2 * Fraction(scene.bandwidth) ** 2, scene.table[query]
        return {"exponent": [-distances.value(row) / spread for row in range(scene.available)]}, {}
