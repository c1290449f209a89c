"""The interval of each neighbour's weight."""

from collections.abc import Sequence
from fractions import Fraction

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, UNIT, Interval, Unjudgeable, is_power_of_two
from knn_reference.aggregation import weigh
from knn_reference.algebra import Exact, Real
from knn_reference.reals import to_decimal


def weights_of(gauge: Gauge, rows: Sequence[int]) -> list[Interval]:
    scene = gauge.scene
    if scene.weights == "uniform" or not rows:
        return [UNIT] * len(rows)
    divisors = [gauge.value(row) for row in rows]
    if scene.weights == "inverse-square":
        divisors = [divisor.squared() for divisor in divisors]
        scene.note("a squared distance", *(divisor.high for divisor in divisors))
    guard, epsilon = scene.weight_guard, Interval.point(to_decimal(scene.weight_guard.epsilon))
    if guard.rule == "floor":
        divisors = [divisor.at_least(epsilon) for divisor in divisors]
    elif guard.rule == "add":
        divisors = [Interval.total((divisor, epsilon)) for divisor in divisors]
    elif any(divisor.low <= 0 and not divisor.is_zero for divisor in divisors):
        raise Unjudgeable("rounding decides whether a distance is zero")
    elif any(divisor.is_zero for divisor in divisors):
        return [UNIT if divisor.is_zero else NOTHING for divisor in divisors]

    # A square, the guard's constant, its addition and the division.
    weights = [divisor.reciprocal().stretched(scene.format.error(4)) for divisor in divisors]
    scene.note("a weight", min(weight.low for weight in weights), Interval.total(weights).high)
    return weights


def exact_weights(gauge: Gauge, rows: Sequence[int]) -> list[Exact]:
    return weigh(gauge.distances.values(rows), gauge.scene.weights, gauge.scene.weight_guard)


def unrounded_weights(gauge: Gauge, rows: Sequence[int]) -> list[Fraction] | None:
    """The weights, if every program with the declared arithmetic computes and adds them without error."""
    intervals = weights_of(gauge, rows)
    if all(weight.low == weight.high for weight in intervals):
        return [Fraction(weight.low) for weight in intervals]
    if not all(map(gauge.is_unrounded, rows)):
        return None
    weights = [Fraction(weight) for weight in exact_weights(gauge, rows) if not isinstance(weight, Real)]
    return (
        weights if all(map(is_power_of_two, weights)) and gauge.scene.format.sums_exactly(weights) else None
    )
