"""The error bound of an Lp norm, under each arithmetic. docs/metrics.md derives it."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

from knn_conformance.expect.gauge import EXACT, Gauge
from knn_conformance.expect.intervals import NOTHING, ONE, ZERO, Interval, is_power_of_two
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics import norm_ties
from knn_conformance.spec.operations import GENERIC
from knn_reference.algebra import HALF, Real, power

ROUGH = Context(prec=8, Emin=-9_999_999, Emax=9_999_999)
_LIBRARY_POW = 4
"""The roundings that one call of pow is worth."""
WRAPPING = 4
"""Roundings of the period, in a difference that is wrapped."""


def norm_gauges(scene: Scene, queries: Sequence[int], is_squared: bool) -> Iterator[Gauge]:
    errors = NormErrors(scene, is_squared)
    if scene.members:
        displacements = [_displacement(errors, row) for row in range(len(scene.rows))]
        return (_CentroidGauge(scene, query, errors, displacements) for query in queries)
    return (_NormGauge(scene, query, errors) for query in queries)


class NormErrors:
    """The sources of error in one scene's Lp norms that do not depend on the query."""

    def __init__(self, scene: Scene, is_squared: bool) -> None:
        assert scene.metric.p is not None
        self.scene = scene
        self.is_squared = is_squared
        self.p = Decimal(scene.metric.p)
        self.scales = [Decimal(scale) for scale in scene.metric.scales or [1] * len(scene.rows[0])]
        points = [*dict.fromkeys(scene.queries), *(p for m in scene.members or [scene.rows] for p in m)]
        self.extremes = [(min(column), max(column)) for column in zip(*points, strict=True)]
        self.varying = max(1, sum(low != high for low, high in self.extremes))
        self.occupied = sum(bool(low or high) for low, high in self.extremes)
        # In generic, a program may divide the points by the scales or the bandwidth before it subtracts.
        exact_scaling = scene.scales_exactly and is_power_of_two(scene.bandwidth or 1)
        may_cancel = scene.declaration.arithmetic in ("expanded", "wide") and scene.bandwidth is not None
        self.prescales = (scene.declaration.profile == GENERIC or may_cancel) and not exact_scaling

    def length(self, coordinates: Iterable[Any]) -> Decimal:
        """The scaled L2 length, or under a smaller p the L1 length: neither is below the Lp length."""
        scaled = [
            abs(Decimal(value)) / scale
            for value, scale in zip(coordinates, self.scales, strict=True)
            if value
        ]
        return sum(scaled, ZERO) if self.p < 2 else sum((value * value for value in scaled), ZERO).sqrt()

    @cached_property
    def roundings(self) -> Decimal:
        n, p = Decimal(self.varying), self.p
        count = Decimal(1 + (2 if self.scene.metric.scales else 0))
        if p == 1:
            count += n - 1
        elif p == 2:
            count += n / 2 + 1
        elif p.is_finite():
            count += (n - 1 + _LIBRARY_POW) / p + _LIBRARY_POW
        return count + (
            2 + n / 2 if self.scene.declaration.arithmetic in ("rescaled", "wide", "exact") else 0
        )

    @cached_property
    def least_ordinary(self) -> Decimal:
        """The distance whose p-th power is the least normal number."""
        least = self.scene.format.least_normal
        return ROUGH.power(ROUGH.plus(least), ROUGH.divide(1, self.p)) if self.p.is_finite() else least

    @cached_property
    def extent(self) -> Decimal:
        """Of the box around all the points, with room for a centre that rounding has put just outside."""
        if box := self.scene.metric.box:  # A program may add an image of each row on either side.
            return 3 * self.length(box)
        drift = self.scene.format.error(len(self.scene.rows) + len(self.scene.queries))
        sides = [(Decimal(low), Decimal(high)) for low, high in self.extremes]
        return self.length(high - low + drift * max(-low, high) for low, high in sides)

    @cached_property
    def wrapping(self) -> Decimal:
        """How far the rounding of a wrapped difference can move a distance."""
        box = self.scene.metric.box
        return self.scene.format.error(WRAPPING) * self.length(box) if box else ZERO

    def relative(self, distance: Decimal) -> Decimal:
        count = self.roundings
        if distance and self.p.is_finite():
            count += self.varying / self.p * min(self.least_ordinary / distance, ONE)  # Terms that underflow.
            if self.p not in (1, 2):
                count += abs(distance.ln(ROUGH))  # The root's exponent, 1/p, is itself rounded.
        return self.scene.format.error(count)


class _NormGauge(Gauge):
    def __init__(self, scene: Scene, query: int, errors: NormErrors) -> None:
        super().__init__(scene, query)
        self.errors = errors
        self.is_squared = errors.is_squared
        self.is_expanded = norm_ties.is_expanded(scene)
        self._uncancelled: dict[Any, Interval] = {}
        self._rooted: dict[Any, Interval] = {}

    def interval(self, row: int) -> Interval:
        if self.is_expanded and self.signature(row) is EXACT:
            key = self.distances.keys[row]
            if key not in self._uncancelled:
                self._uncancelled[key] = self._computed(self.exact(row), ZERO, cancels=False)
            return self._uncancelled[key]
        return self.widest(row)

    def value(self, row: int) -> Interval:
        interval = self.interval(row)
        if self.is_squared and not interval.is_zero:
            return interval.widened((self.errors.varying + 1) * self.scene.format.tiny)
        return interval

    def place(self, row: int) -> tuple[Any, Any]:
        if self.is_exact or self.scene.metric.p not in (1, 2) or self.signature(row) is not EXACT:
            return super().place(row)
        # Only a root, perhaps squared again, can move a sum that is exact.
        roundings = 0 if self.errors.p == 1 else 3 if self.is_squared else 1
        key = self.distances.keys[row]
        if key not in self._rooted:
            self._rooted[key] = Interval.point(self.exact(row)).stretched(self.scene.format.error(roundings))
        return self._rooted[key]

    def is_unrounded(self, row: int) -> bool:
        if self.scene.metric.p not in (1, 2, math.inf) or self.signature(row) is not EXACT:
            return False
        distance = self.distances.value(row)
        root = power(distance, HALF) if self.is_squared else distance  # A program may take it and square it.
        return not isinstance(root, Real) and self.scene.format.sums_exactly([Fraction(root)])

    def _around(self, distance: Decimal) -> Interval:
        return self._computed(distance, ZERO, self.is_expanded)

    def _signature(self, row: int) -> Hashable | None:
        return norm_ties.signature(self.scene, self.query, row)

    @cached_property
    def _length(self) -> Decimal:
        return self.errors.length(self.scene.queries[self.query])

    def _computed(self, exact: Decimal, displaced: Decimal, cancels: bool) -> Interval:
        """`displaced` bounds how far the row itself may be from where it should be."""
        errors, number = self.errors, self.scene.format
        distance = exact.sqrt() if self.is_squared else exact
        absolute = displaced + ((errors.varying + 1) * number.tiny + errors.wrapping if distance else 0)
        on_square = ZERO
        if errors.prescales or cancels:
            # The lengths of the query and the row together, by the triangle inequality.
            lengths = 2 * self._length + distance * (errors.varying if 1 < errors.p != 2 else 1) + displaced
            if errors.prescales and (distance or not self.is_exact):
                absolute += number.error(2) * lengths
            if cancels:
                on_square = number.error(errors.occupied + 2) * lengths**2
        if self.scene.declaration.arithmetic == "wide":
            absolute += number.error(errors.varying + 4) * 2 * errors.extent
            if errors.p == 2:
                on_square = number.error(errors.varying + 2) * (2 * errors.extent) ** 2

        result = Interval(distance, distance).widened(absolute).at_least(NOTHING)
        relative = errors.relative(distance)
        if self.is_squared:
            return result.stretched(relative).squared().widened(on_square)
        if on_square:
            result = Interval(*(end.sqrt() for end in result.squared().widened(on_square).at_least(NOTHING)))
        return result.stretched(relative)


class _CentroidGauge(_NormGauge):
    def __init__(self, scene: Scene, query: int, errors: NormErrors, displacements: list[Decimal]) -> None:
        super().__init__(scene, query, errors)
        self.displacements = displacements

    def interval(self, row: int) -> Interval:
        cancels = self.is_expanded and self.signature(row) is not EXACT
        return self._computed(self.exact(row), self.displacements[row], cancels)

    def _around(self, distance: Decimal) -> Interval:
        return self._computed(distance, max(self.displacements), self.is_expanded)


def _displacement(errors: NormErrors, row: int) -> Decimal:
    """How far a computed class mean can be from the exact one."""
    scene, members = errors.scene, errors.scene.members[row]
    if norm_ties.has_exact_mean(scene, row):
        return ZERO
    largest = errors.length(max(map(abs, column)) for column in zip(*members, strict=True))
    scene.note("a class's sum", largest * len(members))
    return scene.format.error(len(members) + 2) * largest + len(members) * errors.varying * scene.format.tiny
