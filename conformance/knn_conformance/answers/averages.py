"""An average of the neighbours' targets."""

from typing import Any

from knn_conformance.answers.kind import Measured, MeasuredKind
from knn_conformance.answers.numbers import Numbers, Options, listed_or_bounded, per_query
from knn_conformance.answers.plain import PlainProgram, numbers_near
from knn_conformance.expect.averages import averages_of, bound_average
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_reference.reals import to_decimal


class Average(Numbers, MeasuredKind):
    def build(self, measured: Measured) -> Expectation:
        def options(gauge: Gauge, near: Neighbourhood, exact: Any) -> Options:
            selections = near.selections(measured.scene.targets.__getitem__)
            own, *others = (averages_of(gauge, rows) for rows in selections or [near.golden])
            golden = (
                own[0]
                if len(own) == 1
                else min(own, key=lambda box: abs(box.low + box.high - 2 * to_decimal(exact)))
            )
            boxes = [box for each in (own, *others) for box in each]
            return listed_or_bounded(
                golden, boxes if selections else None, lambda: bound_average(gauge, near)
            )

        return per_query(measured, list(map(options, measured.gauges, measured.near, measured.exact)))

    def accepted(self, plain: PlainProgram) -> Expectation:
        near, average = plain.near, plain.call.given(Role.AVERAGE, "arithmetic")
        targets = plain.given(Role.TARGETS)[near.rows]
        if average == "median":
            medians = _medians(plain, targets)
            return numbers_near(medians, plain.unit * np.abs(medians))
        # Each mean is an arithmetic mean of transformed targets.
        transforms: dict[str, Any] = {
            "arithmetic": np.asarray,
            "geometric": np.log,
            "harmonic": np.reciprocal,
        }
        values = transforms[average](targets)
        means, moved = plain.mean(values)
        counts = plain.weights(near)[0] > 0
        errors = moved + (near.totals(counts) + 4) * plain.unit * near.largest(np.abs(values) * counts)
        if average == "geometric":
            return numbers_near(np.exp(means), np.exp(means) * (errors + 4 * plain.unit))
        return (
            numbers_near(1 / means, errors / means**2)
            if average == "harmonic"
            else numbers_near(means, errors)
        )


def _medians(plain: PlainProgram, targets: Array) -> Array:
    near = plain.near
    order = np.lexsort((targets, near.queries))
    ascending, starts = targets[order], np.cumsum(near.counts) - near.counts
    if plain.call.given(Role.WEIGHTS) == "uniform":
        return np.asarray(
            (ascending[starts + (near.counts - 1) // 2] + ascending[starts + near.counts // 2]) / 2
        )
    running = map(np.cumsum, np.split(plain.weights(near)[0][order], starts[1:]))
    return np.asarray(ascending[starts + [np.searchsorted(each, each[-1] / 2) for each in running]])
