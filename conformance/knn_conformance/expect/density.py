"""The interval of a kernel density, and of its logarithm. docs/judging.md derives them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import takewhile

from knn_conformance.expect.contests import MOST_SELECTIONS
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, ONE, ZERO, Interval
from knn_conformance.expect.scene import Scene
from knn_reference.density import GAUSSIAN, KERNELS
from knn_reference.reals import to_decimal

_TAU = Decimal("6.283185307179586476925286766559005768394")
# A term this many powers of e below the largest changes nothing in 40 digits.
_NEGLIGIBLE = 100

# The reference's shapes on decimals. Each is monotone in s, the squared distance over h².
_SHAPES: dict[str, Callable[[Decimal], Decimal]] = {
    "gaussian": lambda s: s / 2,
    "epanechnikov": lambda s: 1 - s,
    "exponential": Decimal.sqrt,
    "linear": lambda s: 1 - s.sqrt(),
}
STEP = "tophat"
"""The one kernel that jumps at its edge."""


class KernelSums:
    """What the densities at all the queries of a scene share."""

    def __init__(self, scene: Scene) -> None:
        assert scene.bandwidth is not None
        self.scene, self.number = scene, scene.format
        self.n, self.dimensions, self.h = len(scene.rows), len(scene.rows[0]), Decimal(scene.bandwidth)
        self.weights = list(map(Decimal, scene.sample_weights)) or [ONE] * self.n
        self.log_total = sum(self.weights, ZERO).ln()
        factor, turns = map(to_decimal, KERNELS[scene.kernel].volume(self.dimensions))
        self.log_volume = factor.ln() + turns * _TAU.ln()
        self.log_bump = self.log_volume + self.dimensions * self.h.ln()
        self._note_range()

    def log_density(self, gauge: Gauge) -> Interval:
        log_sum = self._log_sum(gauge)
        logarithm = self._logarithm(log_sum)
        self.scene.note("a sum of kernels", _exp(log_sum.low))
        self.scene.note("a density", _exp(logarithm.low))
        return logarithm

    def densities(self, gauge: Gauge) -> tuple[Interval, list[Interval] | None]:
        """That of the exact selection of rows, and the others; None for those if there are too many."""
        if self.scene.kernel == STEP:
            exact, sure, edge = self._step(gauge)
            sums = {sure}
            for weight in edge:
                sums |= {each + weight for each in sums}
                if len(sums) > MOST_SELECTIONS:
                    break
            others = (self._of_sum(Interval.point(each)) for each in sorted(sums - {exact}))
            return self._of_sum(Interval.point(exact)), None if len(sums) > MOST_SELECTIONS else list(others)
        if KERNELS[self.scene.kernel].is_compact:
            return self._of_sum(self._compact_sum(gauge)), []
        return self._of_log_sum(self._log_sum(gauge)), []

    def bound_density(self, gauge: Gauge) -> Interval:
        """Holds all of `densities`."""
        _, sure, edge = self._step(gauge)
        return self._of_sum(Interval(sure, sum(edge, sure)))

    def _scaled(self, distance: Interval) -> Interval:
        """s, from the squared distance."""
        low, high = (end / (self.h * self.h) for end in distance)
        if self.scene.kernel == GAUSSIAN:
            return Interval(low, high).stretched(self.number.error(4))
        # A root and a division count twice in the square.
        return Interval(low, high).at_least(NOTHING).stretched(self.number.error(8))

    def _shape(self, distance: Interval) -> Interval:
        return Interval(*sorted(map(_SHAPES[self.scene.kernel], self._scaled(distance))))

    def _counting(self, gauge: Gauge) -> Iterator[int]:
        """The rows that have any weight, nearest first."""
        return filter(self.weights.__getitem__, gauge.order)

    def _in_reach(self, gauge: Gauge) -> Iterator[int]:
        return takewhile(lambda row: self._scaled(gauge.widest(row)).low <= 1, self._counting(gauge))

    def _step(self, gauge: Gauge) -> tuple[Decimal, Decimal, list[Decimal]]:
        """The weight exactly inside; that surely inside; and that of each row at the edge."""
        sure, edge = ZERO, []
        square = Fraction(self.h) ** 2
        for row in self._in_reach(gauge):
            if self._scaled(gauge.interval(row)).high < 1:
                sure += self.weights[row]
            else:
                edge.append(row)
        exact = sum((self.weights[row] for row in edge if gauge.distances.value(row) < square), sure)
        return exact, sure, [self.weights[row] for row in edge]

    def _compact_sum(self, gauge: Gauge) -> Interval:
        terms = []
        for row in self._in_reach(gauge):
            kernel = self._shape(gauge.interval(row)).widened(self.number.error(2)).at_least(NOTHING)
            terms.append(Interval(*(end * self.weights[row] for end in kernel)))
        return Interval.total(terms)

    def _log_sum(self, gauge: Gauge) -> Interval:
        nearest = next(self._counting(gauge))
        cut = self._shape(gauge.widest(nearest)).high + _NEGLIGIBLE + 2 * self._log_weights
        exponents: dict[Interval, Decimal] = defaultdict(Decimal)
        for row in self._counting(gauge):
            if self._shape(gauge.widest(row)).low > cut:
                break
            exponents[self._shape(gauge.interval(row))] += self.weights[row]

        def log_sum(end: int) -> Decimal:
            least = min(each[end] for each in exponents)
            return sum((w * (least - each[end]).exp() for each, w in exponents.items()), ZERO).ln() - least

        self.scene.note("the bandwidth's powers", max(self._shape(gauge.widest(gauge.order[-1])).high, ONE))
        return Interval(log_sum(1), log_sum(0))

    @cached_property
    def _log_weights(self) -> Decimal:
        """The largest size of a weight's logarithm."""
        return max(abs(pick(filter(None, self.weights)).ln()) for pick in (min, max))

    def _logarithm(self, log_sum: Interval) -> Interval:
        """In the log domain each of the n additions errs in proportion to the logarithms that it handles."""
        p = self.dimensions
        sizes = log_sum.magnitude + abs(self.log_total) + self._log_weights + p * (abs(self.h.ln()) + 1) + 1
        if self.scene.kernel != GAUSSIAN:
            sizes += p * Decimal(p).ln()  # At least ln p!, which the volume holds.
        roundings = self.n + 4 + (self.n if self.scene.sample_weights else 0)
        normaliser = self.log_total + self.log_bump
        return Interval(*(end - normaliser for end in log_sum)).widened(self.number.error(roundings) * sizes)

    def _of_log_sum(self, log_sum: Interval) -> Interval:
        result = Interval(*map(_exp, self._logarithm(log_sum)))
        if self.log_bump + min(self.log_total, ZERO) < 0 and result.high >= self.number.tiny:
            # A small normaliser magnifies what underflow took from the sum.
            least = _exp(log_sum.low)
            self.scene.note("a sum of kernels", least, least / self.log_total.exp())
        return result.widened((self.n + 2) * self.number.tiny)

    def _of_sum(self, kernels: Interval) -> Interval:
        """With no row in reach the density is exactly 0."""
        low, high = (self._of_log_sum(Interval.point(end.ln())) if end else NOTHING for end in kernels)
        return Interval(low.low, high.high)

    def _note_range(self) -> None:
        note, p = self.scene.note, self.dimensions
        note(
            "the bandwidth's powers", 2 * self.h**2, _exp(self.log_bump), _exp(self.log_bump + self.log_total)
        )
        note("a power of the bandwidth", self.h**p, _exp(Decimal(p)))
        if self.scene.kernel != GAUSSIAN:
            note("the kernel's volume", _exp(self.log_volume), Decimal(math.factorial(p)))
        if self.scene.sample_weights:
            least, total = min(filter(None, self.weights)), self.log_total.exp()
            note("a sample weight", least, total, least / total)
            note("a part of the normaliser", total * _exp(self.log_volume), total * self.h**p)


def _exp(logarithm: Decimal) -> Decimal:
    """Held far outside every format's range, but never zero or infinite."""
    return min(max(logarithm, Decimal(-5000)), Decimal(5000)).exp()
