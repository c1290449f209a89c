"""An average of the neighbours' targets."""

import math
from functools import partial
from itertools import product
from typing import Any

from knn_conformance.answers.kind import Measured, MeasuredKind
from knn_conformance.answers.numbers import MOST_ALTERNATIVES, Numbers, Options, listed_or_bounded, per_query
from knn_conformance.answers.plain import PlainProgram, numbers_near
from knn_conformance.expect.averages import averages_of, bound_average
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.stored import Box
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_reference.reals import to_decimal


class Average(Numbers, MeasuredKind):
    def build(self, measured: Measured) -> Expectation:
        return per_query(measured, list(map(_options, measured.gauges, measured.voters, measured.exact)))

    def accepted(self, plain: PlainProgram) -> Expectation:
        targets = plain.given(Role.TARGETS)[plain.near.rows]
        with np.errstate(invalid="ignore", divide="ignore"):  # Where no row is in range.
            if targets.ndim == 1:
                means, errors = _plain_averages(plain, targets)
            else:
                means, errors = np.stack([_plain_averages(plain, each) for each in targets.T], axis=-1)
        return plain.near.blanked(numbers_near(means, errors))


def _options(gauge: Gauge, near: Neighbourhood, exact: Any) -> Options:
    """One selection must explain all the outputs."""
    count = gauge.scene.outputs
    outputs = [None] if count is None else range(count)

    def shaped(intervals: Any) -> Box:
        return intervals[0] if count is None else list(intervals)

    def per_output(rows: list[int]) -> list[list[Interval]] | None:
        is_blank = not rows and gauge.scene.radius is not None
        return None if is_blank else [averages_of(gauge, rows, output) for output in outputs]

    selections = near.selections(gauge.scene.targets.__getitem__)
    own, *others = map(per_output, selections or [near.golden])
    golden = own and shaped(list(map(_closest, own, [exact] if count is None else exact)))
    boxes: list[Box] | None = None
    if selections and all(math.prod(map(len, each or ())) <= MOST_ALTERNATIVES for each in (own, *others)):
        boxes = [box for each in (own, *others) for box in (map(shaped, product(*each)) if each else [None])]
    bound = partial(bound_average, gauge, near)
    return listed_or_bounded(golden, boxes, lambda: shaped(list(map(bound, outputs))), near.may_be_empty)


def _closest(intervals: list[Interval], exact: Any) -> Interval:
    if len(intervals) == 1:
        return intervals[0]
    return min(intervals, key=lambda each: abs(each.low + each.high - 2 * to_decimal(exact)))


def _plain_averages(plain: PlainProgram, targets: Array) -> tuple[Array, Array]:
    """Each query's average of a target of each neighbour, and its error."""
    near, average = plain.near, plain.call.given(Role.AVERAGE, "arithmetic")
    if average == "median":
        medians = _medians(plain, targets)
        return medians, plain.unit * np.abs(medians)
    # Each mean is an arithmetic mean of transformed targets.
    transforms: dict[str, Any] = {"arithmetic": np.asarray, "geometric": np.log, "harmonic": np.reciprocal}
    values = transforms[average](targets)
    means, moved = plain.mean(values)
    counts = plain.weights(near)[0] > 0
    errors = moved + (near.totals(counts) + 4) * plain.unit * near.largest(np.abs(values) * counts)
    if average == "geometric":
        return np.exp(means), np.exp(means) * (errors + 4 * plain.unit)
    return (1 / means, errors / means**2) if average == "harmonic" else (means, errors)


def _medians(plain: PlainProgram, targets: Array) -> Array:
    near = plain.near
    order = np.lexsort((targets, near.queries))
    ascending, starts = np.append(targets[order], np.nan), np.cumsum(near.counts) - near.counts
    if plain.call.given(Role.WEIGHTS) == "uniform":
        return np.asarray(
            (ascending[starts + (near.counts - 1) // 2] + ascending[starts + near.counts // 2]) / 2
        )
    running = map(np.cumsum, np.split(plain.weights(near)[0][order], starts[1:]))
    places = [np.searchsorted(each, each[-1] / 2) if len(each) else 0 for each in running]
    return np.asarray(ascending[starts + places])
