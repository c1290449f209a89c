"""An average of the neighbours' targets."""

from typing import Any

from knn_conformance.answers.kind import Measured, MeasuredKind
from knn_conformance.answers.numbers import Numbers, Options, listed_or_bounded, per_query
from knn_conformance.expect.averages import averages_of, bound_average
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.spec.expectation import Expectation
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
