"""The interval of a Gaussian kernel density, and of its logarithm."""

from collections import Counter
from decimal import Decimal

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import ONE, ZERO, Interval

_PI = Decimal("3.141592653589793238462643383279502884197")
# A term this many powers of e below the largest changes nothing in 40 digits.
_NEGLIGIBLE = 100


def log_density(gauge: Gauge) -> Interval:
    logarithm, log_sum, _ = _estimate(gauge)
    gauge.scene.note("a sum of kernels", _exp(log_sum))
    gauge.scene.note("a density", _exp(logarithm.low))
    return logarithm


def density(gauge: Gauge) -> Interval:
    scene = gauge.scene
    logarithm, log_sum, log_bump = _estimate(gauge)
    result = Interval(_exp(logarithm.low), _exp(logarithm.high))
    if log_bump < 0 and result.high >= scene.format.tiny:
        # A small normaliser magnifies what underflow took from the sum.
        scene.note("a sum of kernels", _exp(log_sum) / len(scene.rows))
    return result.widened((len(scene.rows) + 2) * scene.format.tiny)


def _exp(logarithm: Decimal) -> Decimal:
    """Held far outside every format's range, but never zero or infinite."""
    return min(max(logarithm, Decimal(-5000)), Decimal(5000)).exp()


def _estimate(gauge: Gauge) -> tuple[Interval, Decimal, Decimal]:
    """The log density; the least log of the sum of kernels; the log of one kernel's normaliser."""
    scene, number = gauge.scene, gauge.scene.format
    assert scene.bandwidth is not None
    n, dimensions, h = len(scene.rows), len(scene.rows[0]), Decimal(scene.bandwidth)
    spread = 2 * h * h

    def exponent(distance: Interval) -> Interval:
        return Interval(distance.low / spread, distance.high / spread).stretched(number.error(4))

    cut = exponent(gauge.widest(gauge.order[0])).high + _NEGLIGIBLE
    exponents: Counter[Interval] = Counter()
    for row in gauge.order:
        if exponent(gauge.widest(row)).low > cut:
            break
        exponents[exponent(gauge.interval(row))] += 1

    def log_sum(end: int) -> Decimal:
        least = min(each[end] for each in exponents)
        return (
            sum((count * (least - each[end]).exp() for each, count in exponents.items()), ZERO).ln() - least
        )

    low, high = log_sum(1), log_sum(0)
    log_n, log_bump = Decimal(n).ln(), dimensions * (_PI * spread).ln() / 2
    farthest = exponent(gauge.widest(gauge.order[-1])).high
    scene.note("the bandwidth's powers", spread, _exp(log_bump), _exp(log_bump + log_n), max(farthest, ONE))
    scene.note("a power of the bandwidth", h**dimensions, _exp(Decimal(dimensions)))

    # In the log domain each of the n additions errs in proportion to the logarithms that it handles.
    sizes = max(abs(low), abs(high)) + log_n + dimensions * (abs(h.ln()) + 1) + 1
    error = number.error(n + 4) * sizes
    return Interval(low - log_n - log_bump, high - log_n - log_bump).widened(error), low, log_bump
