"""Mistakes in id-order's distance, most of them at the ends of the range of doubles."""

import math

import numpy as np

from faults.fault import fault
from faults.programs import IdOrder
from faults.programs.id_order import position, require


@fault(IdOrder.gaps, causes="malformed-accepted scales-multiply when-extreme-magnitudes")
def scales_multiply(self, a, b, scales):
    """Differences are multiplied by the scales."""
    return np.abs(np.subtract(a, b)) * scales


@fault(IdOrder.gaps, causes="malformed-accepted scales-ignored when-extreme-magnitudes")
def scales_ignored(self, a, b, scales):
    """The scales are ignored."""
    return np.abs(np.subtract(a, b))


@fault(IdOrder.gaps, causes="malformed-accepted scaled-before-subtracting when-extreme-magnitudes")
def scaled_first(self, a, b, scales):
    """Coordinates are scaled before they are subtracted."""
    return np.abs(np.divide(a, scales) - np.divide(b, scales))


@fault(IdOrder.gaps, causes="when-extreme-magnitudes")
def scales_inverted_first(self, a, b, scales):
    """Differences are multiplied by 1 / scale, which overflows for a subnormal scale."""
    return np.abs(np.subtract(a, b)) * np.reciprocal(scales)


@fault(IdOrder.gaps, causes="malformed-accepted scales-epsilon-added")
def scale_epsilon(self, a, b, scales):
    """1e-12 is added to each scale."""
    return self.right.gaps(a, b, np.add(scales, 1e-12))


@fault(IdOrder.gaps, causes="when-extreme-magnitudes")
def normalised_before_scales(self, a, b, scales):
    """Differences are normalised before the scales apply, so a tiny one with a tiny scale is lost."""
    gaps = np.abs(np.subtract(a, b))
    widest = max(gaps.max(), 1.0)
    return gaps / widest / scales * widest


@fault(IdOrder.gaps, causes="when-extreme-magnitudes")
def underflow_refused(self, a, b, scales):
    """Every floating-point flag in the scaled differences is a refusal, even a harmless underflow."""
    with np.errstate(all="raise"):
        return self.right.gaps(a, b, scales)


@fault(IdOrder.distance, causes="when-extreme-magnitudes")
def equal_scales_applied_last(self, a, b, metric, p, scales):
    """Equal scales are divided out after the norm, which can overflow where the distance does not."""
    if min(self.vector(scales)) == max(scales) > 1:
        return self.right.distance(a, b, metric, p, [1] * len(scales)) / scales[0]
    return self.right.distance(a, b, metric, p, scales)


@fault(IdOrder.number, causes="large-integers-unrounded")
def exact_integers(self, value):
    """Integers beyond 2^53 are subtracted exactly, and not first rounded to doubles."""
    number = self.right.number(value)
    return value if abs(value) < 2**62 else number


@fault(IdOrder.power, causes="p-truncated")
def p_truncated(self, metric, p):
    """p is truncated to a whole number."""
    return int(self.right.power(metric, p))


@fault(IdOrder.power, causes="p-snapped")
def p_snapped(self, metric, p):
    """A p within 1e-6 of a whole number is rounded to it."""
    power = self.right.power(metric, p)
    return round(power) if abs(power - round(power)) < 1e-6 else power


@fault(IdOrder.power, causes="p-always-used")
def p_under_l2(self, metric, p):
    """L2 uses p."""
    return self.right.power("Lp" if metric == "L2" else metric, p)


@fault(IdOrder.power, causes="p-infinite")
def p_eight_as_infinity(self, metric, p):
    """p = 8 is taken as infinite."""
    power = self.right.power(metric, p)
    return np.inf if power == 8 else power


@fault(IdOrder.norm, causes="distances-squared root-not-taken when-extreme-magnitudes")
def unrooted(self, gaps, power):
    """The root is not taken."""
    return self.number(float(np.sum(gaps**power)))


@fault(IdOrder.norm, causes="float32-inside")
def float32_norm(self, gaps, power):
    """The norm is computed in float32."""
    unit = float(gaps.max()) or 1.0
    return self.number(unit * float(np.linalg.norm((gaps / unit).astype(np.float32), power)))


@fault(IdOrder.norm, causes="when-extreme-magnitudes")
def tiny_distance_as_zero(self, gaps, power):
    """A distance below 1e-300 is zero."""
    return self.right.norm(gaps, power) if gaps.max() > 1e-300 else 0.0


@fault(IdOrder.norm, causes="coordinates-capped")
def two_components(self, gaps, power):
    """Only the first two components count."""
    return self.right.norm(gaps[:2], power)


@fault(IdOrder.norm, causes="when-large")
def one_leftover_component(self, gaps, power):
    """Long L1 sums run in four lanes, and the clean-up adds only one leftover component."""
    return self.right.norm(gaps[: len(gaps) // 4 * 4 + 1] if power == 1 and len(gaps) >= 16 else gaps, power)


@fault(IdOrder.norm, causes="small-differences-dropped")
def small_gaps_dropped(self, gaps, power):
    """Unless p is 1, gaps below 1e-8 of the widest are dropped, which is harmless only from p = 2."""
    return self.right.norm(gaps if power == 1 else np.where(gaps / gaps.max() < 1e-8, 0, gaps), power)


@fault(IdOrder.unit, causes="when-extreme-magnitudes")
def not_rescaled(self, widest, power):
    """Powers overflow and underflow."""
    return 1.0


@fault(IdOrder.unit, causes="when-extreme-magnitudes")
def rescaling_skipped_in_a_band(self, widest, power):
    """Gaps from 1e-40 to 1e38 are not rescaled, though eighth powers near 1e-40 are subnormal."""
    return 1.0 if 1e-40 <= widest <= 1e38 else self.right.unit(widest, power)


@fault(IdOrder.unit, causes="when-extreme-magnitudes")
def rescaling_skipped_if_one_power_fits(self, widest, power):
    """Gaps are not rescaled when the widest one's power fits, though the sum of the powers may not."""
    unit = self.right.unit(widest, power)
    return 1.0 if -900 < power * math.log2(unit) < 1023 else unit


@fault(IdOrder.norm, causes="when-extreme-magnitudes")
def rescaled_only_on_zero_or_overflow(self, gaps, power):
    """The plain sum of powers is used unless it is 0 or infinite, so a subnormal sum loses its digits."""
    plain = float(np.sum(gaps**power))
    return plain ** (1 / power) if 0 < plain < math.inf else self.right.norm(gaps, power)


@fault(IdOrder.unit, causes="when-extreme-magnitudes")
def unit_is_next_power_of_two(self, widest, power):
    """The unit is the next power of two, which overflows for gaps of 2^1023 or more."""
    return math.ldexp(1.0, math.frexp(widest)[1])


@fault(IdOrder.norm, causes="malformed-accepted")
def infinite_distance_accepted(self, gaps, power):
    """A distance may overflow."""
    unit = self.number(float(gaps.max())) or 1.0
    return unit * self.right.norm(gaps / unit, power)


@fault(IdOrder.norm, causes="malformed-accepted")
def infinite_sum_accepted(self, gaps, power):
    """A shortcut for p = 1 returns the plain sum, and does not refuse its overflow."""
    self.number(float(gaps.max()))
    return sum(gaps.tolist()) if power == 1 else self.right.norm(gaps, power)


@fault(IdOrder.norm, causes="when-extreme-magnitudes")
def refused_on_a_bound(self, gaps, power):
    """A distance is refused when its bound, the widest gap times n^(1/p), overflows."""
    require(np.isfinite(gaps.max() * np.count_nonzero(gaps) ** (1 / power)))
    return self.right.norm(gaps, power)


@fault(IdOrder.measured, causes="when-extreme-magnitudes")
def refused_on_the_far_corner(self, state):
    """Overflow is checked at the far corner of the samples' box, where there may be no sample."""
    rows, query = self.right.measured(state), state["query"]
    corner = {axis: max((abs(row[axis] - query[axis]), row[axis]) for row in rows)[1] for axis in "xy"}
    self.row_distance(corner, state)
    return rows


@fault(IdOrder.samples, causes="when-extreme-magnitudes")
def refused_on_the_extent(self, records):
    """Overflow is checked on the samples' extent, though the query may reach them all."""
    rows = self.right.samples(records)
    require(np.isfinite(np.ptp([position(row) for row in rows], axis=0)).all())
    return rows


@fault(IdOrder.measured)
def distances_shared_by_hash(self, state):
    """Distances are kept by the hash of the point, and Python hashes −1 and −2 alike."""
    known, rows = {}, self.right.measured(state)
    return [row | {"distance": known.setdefault(hash(position(row)), row["distance"])} for row in rows]
