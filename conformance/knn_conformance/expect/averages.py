"""The interval of an average of neighbours' targets."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import accumulate
from math import prod

from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, ONE, ZERO, Interval, is_power_of_two
from knn_conformance.expect.scene import Scene
from knn_conformance.expect.weights import unrounded_weights, weights_of
from knn_reference.reals import to_decimal

Sample = list[tuple[Decimal, Interval]]
"""Values with their weights, none of which is zero."""

# Each mean is an arithmetic mean of transformed targets: the transform, and its inverse.
_TRANSFORMS: dict[str, tuple[Callable[[Decimal], Decimal], Callable[[Decimal], Decimal]]] = {
    "arithmetic": (Decimal, Decimal),
    "geometric": (Decimal.ln, Decimal.exp),
    "harmonic": (ONE.__truediv__, ONE.__truediv__),
}


def averages_of(gauge: Gauge, rows: Sequence[int], output: int | None = None) -> list[Interval]:
    """What a program may compute from these neighbours: one interval, or several for a weighted median.

    `output` is the column of the targets, where they are a matrix.
    """
    sample = _sample(gauge, rows, output)
    if not sample:
        return [NOTHING]
    return [_rounded(gauge.scene, value, sample) for value in _unrounded(gauge.scene, sample)]


def bound_average(gauge: Gauge, near: Neighbourhood, output: int | None = None) -> Interval:
    """Holds the average of every admissible selection that has a row.

    The extremes take the least or the greatest targets.
    """
    scene = gauge.scene
    ascending = sorted(near.contested, key=partial(_target, scene, output))
    fewest = max(near.places if scene.weights == "uniform" else 0, int(not near.sure))
    most = near.places if scene.weights == "uniform" and near.ties != "keep" else len(ascending)
    found = []
    for order, sign in ((ascending, 1), (ascending[::-1], -1)):
        for count in range(fewest, most + 1):
            found.append(Interval.hull(_unrounded(scene, _sample(gauge, near.sure + order[:count], output))))
            if count < most and all(
                sign * (_target(scene, output, order[count]) - end) > 0 for end in found[-1]
            ):
                break  # Every further row pulls the other way.
    return _rounded(scene, Interval.hull(found), _sample(gauge, near.sure + ascending, output))


def _target(scene: Scene, output: int | None, row: int) -> Decimal:
    return Decimal(scene.targets[row] if output is None else scene.targets[row][output])


def _sample(gauge: Gauge, rows: Sequence[int], output: int | None) -> Sample:
    weights = weights_of(gauge, rows)
    if gauge.scene.average == "median" and gauge.scene.weights != "uniform":
        # Exactly half is reached for certain only if the weights can also be normalised without error.
        exact = unrounded_weights(gauge, rows)
        if exact and is_power_of_two(sum(exact)):
            weights = [Interval.point(to_decimal(weight / sum(exact))) for weight in exact]
        else:
            weights = [weight.stretched(gauge.scene.format.error(len(rows) + 1)) for weight in weights]
    pairs = zip(rows, weights, strict=True)
    return [(_target(gauge.scene, output, row), weight) for row, weight in pairs if not weight.is_zero]


def _unrounded(scene: Scene, sample: Sample) -> list[Interval]:
    """The exact averages under all the weights in the intervals."""
    if scene.average == "median":
        return [Interval.point(value) for value in dict.fromkeys(_medians(scene, sorted(sample)))]
    forward, backward = _TRANSFORMS[scene.average]
    transformed = sorted((forward(value), weight) for value, weight in sample)
    ends = _least_mean(transformed), -_least_mean([(-value, weight) for value, weight in transformed[::-1]])
    return [Interval(*sorted(map(backward, ends)))]


def _least_mean(ascending: Sample) -> Decimal:
    """The least mean gives the greatest weight to every value below it, and the least to the rest."""
    top = sum((value * weight.low for value, weight in ascending), ZERO)
    bottom = sum((weight.low for _, weight in ascending), ZERO)
    for value, weight in ascending:
        if value * bottom >= top:
            break
        top += value * (weight.high - weight.low)
        bottom += weight.high - weight.low
    return top / bottom


def _medians(scene: Scene, ascending: Sample) -> Iterator[Decimal]:
    values = [value for value, _ in ascending]
    if scene.weights == "uniform":
        yield (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2
        return
    weights = [weight for _, weight in ascending]
    before = list(accumulate(weights, lambda *pair: Interval.total(pair), initial=NOTHING))
    after = list(accumulate(weights[::-1], lambda *pair: Interval.total(pair), initial=NOTHING))[::-1]
    for place, value in enumerate(values):
        reached, rest = before[place + 1], after[place + 1]
        if reached.high >= rest.low:
            if before[place].low < after[place].high:
                yield value
            if reached.low <= rest.high:
                yield (value + values[place + 1]) / 2


def _rounded(scene: Scene, average: Interval, sample: Sample) -> Interval:
    number, count = scene.format, len(sample)
    values = [value for value, _ in sample]
    underflow = (count + 1) * number.tiny if any(values) else ZERO
    if scene.average == "median":
        # A midpoint may be taken as a + (b - a) / 2.
        nearest = [max((v for v in values if v <= average.low), default=average.low)]
        nearest += [min((v for v in values if v >= average.high), default=average.high)]
        size = max(map(abs, nearest))
        scene.note("a sum of targets", max(2 * size, ONE))
        return average.widened(number.error(2) * size + underflow)

    forward, _ = _TRANSFORMS[scene.average]
    sizes = [abs(forward(value)) for value in values]
    terms = [size * weight.high for size, (_, weight) in zip(sizes, sample, strict=True)]
    scene.note("a sum of weighted targets", max(sizes), sum(sizes, ZERO), max(terms), sum(terms, ZERO))
    # A weighted running mean passes through values as large as any target, whatever its weight.
    error = number.error(count + 4) * max(sizes)
    if scene.average == "arithmetic":
        return average.widened(error + underflow)
    if scene.average == "geometric":
        scene.note(
            "a product of targets", *(prod((pick(v, ONE) for v in values), start=ONE) for pick in (min, max))
        )
        return average.stretched(2 * error + number.error(count + 4)).widened(underflow)
    reciprocal = average.reciprocal().widened(error).at_least(Interval.point(min(sizes) / 2))
    return reciprocal.reciprocal().stretched(number.error(1)).widened(underflow)
