"""A kernel density, or its logarithm."""

import math
from fractions import Fraction
from functools import cache, partial
from typing import Any

from knn_conformance.answers.kind import Column, Contributions, Measured, MeasuredKind, listed
from knn_conformance.answers.numbers import Numbers, Options, listed_or_bounded, per_query
from knn_conformance.answers.plain import PlainProgram, numbers_near
from knn_conformance.expect import stored
from knn_conformance.expect.density import STEP, KernelSums
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.kernels import PLAIN_KERNELS, log_volume
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.expectation import Alternative, Expectation
from knn_conformance.spec.operations import Role
from knn_reference.algebra import total
from knn_reference.density import GAUSSIAN, KERNELS


class Density(Numbers, MeasuredKind):
    needs_distances_near_zero = True

    def __init__(self, is_logarithm: bool) -> None:
        self.is_logarithm = is_logarithm

    def build(self, measured: Measured) -> Expectation:
        sums = KernelSums(measured.scene)
        if self.is_logarithm:
            intervals = list(map(cache(sums.log_density), measured.gauges))
            return stored.numbers(measured.exact, intervals, measured.scene.format)

        def options(gauge: Gauge) -> Options:
            return listed_or_bounded(*sums.densities(gauge), partial(sums.bound_density, gauge))

        return per_query(measured, list(map(cache(options), measured.gauges)))

    def accepted(self, plain: PlainProgram) -> Expectation:
        estimate = _PlainEstimate(plain)
        if KERNELS[estimate.name].is_compact:
            return estimate.compact()
        exponents = PLAIN_KERNELS[estimate.name].shape(estimate.s)
        least = exponents.min(axis=1)
        logarithms, errors = estimate.normalised(
            np.log(np.exp(least[:, None] - exponents) @ estimate.weights) - least
        )
        if self.is_logarithm:
            return numbers_near(logarithms, errors)
        return numbers_near(np.exp(logarithms), -np.exp(logarithms) * np.expm1(-errors))

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        assert scene.bandwidth is not None
        kernel, square = KERNELS[scene.kernel], Fraction(scene.bandwidth) ** 2
        scaled = [distance / square for distance in scene.table[query].values(range(scene.available))]
        columns: dict[str, Column] = (
            {"kernel": [kernel.shape(s) if s < 1 else 0 for s in scaled]}
            if kernel.is_compact
            else {"exponent": [-kernel.shape(s) for s in scaled]}
        )
        totals: dict[str, Any] = {}
        if scene.sample_weights:
            columns["weight"] = scene.sample_weights
            totals["total weight"] = total(map(Fraction, scene.sample_weights))
        return columns, totals


def formula_of(scene: Scene) -> str:
    """How the columns of `contributions` give the density."""
    term = "the kernel" if KERNELS[scene.kernel].is_compact else "exp(exponent)"
    mean, p, n = "weighted mean" if scene.sample_weights else "mean", len(scene.rows[0]), len(scene.rows)
    normaliser = PLAIN_KERNELS[scene.kernel].normaliser.format(p=p)
    ball = (
        ""
        if scene.kernel == GAUSSIAN
        else f", where the unit ball's volume V is {math.exp(log_volume(STEP, p)):.6g}"
    )
    return (
        f"the density is the {mean} of {term} over {n:,} row{'s' * (n != 1)}, divided by {normaliser}{ball}"
    )


class _PlainEstimate:
    def __init__(self, plain: PlainProgram) -> None:
        call = plain.call
        self.unit, self.name, self.h = (
            plain.unit,
            call.given(Role.KERNEL, GAUSSIAN),
            call.given(Role.BANDWIDTH),
        )
        self.n, self.p = plain.given(Role.ROWS).shape
        is_weighted = call.written.get(Role.SAMPLE_WEIGHTS.argument) is not None
        self.weights = plain.given(Role.SAMPLE_WEIGHTS) if is_weighted else np.ones(self.n)
        self.s = plain.distances / (self.h * self.h)
        self.log_total = math.log(self.weights.sum())
        self.log_normaliser = self.log_total + log_volume(self.name, self.p) + self.p * math.log(self.h)

    def normalised(self, log_sums: Array) -> tuple[Array, Array]:
        """The logarithms of the densities, and their errors."""
        sizes = np.abs(log_sums) + abs(self.log_total) + self.p * (abs(math.log(self.h)) + 1) + 1
        if self.name != GAUSSIAN:
            sizes += self.p * math.log(self.p)
        return log_sums - self.log_normaliser, 0.9 * (self.n + 4) * self.unit * sizes

    def compact(self) -> Expectation:
        inside = self.s < 1
        densities, errors = self._of_sums((PLAIN_KERNELS[self.name].shape(self.s) * inside) @ self.weights)
        if self.name != STEP:
            near_the_edge = 2 * self.unit * (inside @ self.weights) / math.exp(self.log_normaliser)
            return numbers_near(densities, errors + near_the_edge)
        closed, margins = self._of_sums((self.s <= 1) @ self.weights)
        others = [
            Alternative(
                row=query,
                low=float(closed[query] - margins[query]),
                high=float(closed[query] + margins[query]),
            )
            for query in np.flatnonzero(closed != densities).tolist()
        ]
        return numbers_near(densities, errors) | listed("alternatives", others)

    def _of_sums(self, sums: Array) -> tuple[Any, Any]:
        logarithms, errors = self.normalised(np.log(np.where(sums > 0, sums, 1)))
        densities = np.exp(logarithms) * (sums > 0)
        return densities, -densities * np.expm1(-errors)
