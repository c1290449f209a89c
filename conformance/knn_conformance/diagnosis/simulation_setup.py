"""A problem as arrays and rules, so that a hypothesis is written once for all three profiles."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knn_conformance.diagnosis.scopes import stated
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import Problem
from knn_reference import id_order
from knn_reference.keep_ties import WEIGHT_FLOOR
from knn_reference.metrics import Metric

Array = NDArray[Any]
_WEIGHT_POWERS = {"uniform": 0, "inverse": 1, "inverse-square": 2}


@dataclass(frozen=True)
class PlainMetric(Metric):
    """A metric as an ordinary program computes it."""

    @property
    def kind(self) -> MetricKind:
        return metric_kind(self.name)

    @property
    def is_squared(self) -> bool:
        return self.kind.is_norm and self.kind.degree == 2

    @property
    def divisors(self) -> Array:
        return np.array(self.scales or [1], float)

    def between(self, z: Array, x: Array) -> Array:
        return self.kind.plain(z, x, self)


@dataclass(frozen=True)
class SimulationSetup:
    """What a simulation works from. The letters are those of the formulas."""

    z: Array
    x: Array
    y: Array
    metric: PlainMetric
    row_count: int
    within: bool
    k: int
    r: float
    h: float
    labels: Array
    """Each row's class, as a column number."""
    classes: Array
    weight_power: float
    average: str
    state: Any
    """id-order's checked state."""
    stated_p: Any
    """id-order's p, which only Lp uses."""
    unit: float = 1.0
    """What the points and the bandwidth have been divided by."""

    # Named as generic's keys are. The other profiles have these values.
    ties: str = "keep"
    zero_distance: str = f"floor:{float(WEIGHT_FLOOR.epsilon)}"
    lof_duplicates: str = "unit"

    @cached_property
    def distances(self) -> Array:
        return self.metric.between(self.z, self.x)


def setup_of(problem: Problem, call: Call, declaration: Declaration) -> SimulationSetup:
    rules = declaration.as_dict()
    return SimulationSetup(
        z=np.array(problem.queries, float),
        x=np.array(problem.rows, float),
        y=np.array(problem.targets, float),
        metric=PlainMetric(problem.metric.name, problem.metric.p, problem.metric.scales),
        row_count=problem.row_count,
        within=problem.within,
        k=problem.k or 0,
        r=problem.radius or 0.0,
        h=problem.bandwidth or 1.0,
        labels=np.searchsorted(problem.classes, problem.labels),
        classes=np.array(problem.classes),
        weight_power=_WEIGHT_POWERS[problem.weights],
        average=problem.average,
        state=_state_of(problem) if problem.ids else None,
        stated_p=stated(call, Role.POWER),
        **{each.name: rules[each.name] for each in fields(SimulationSetup) if each.name in rules},
    )


def _state_of(problem: Problem) -> id_order.Sheet:
    columns = zip(problem.ids, problem.rows, problem.labels, problem.targets, strict=True)
    samples = (id_order.Sample(name, x, y, id_order.CATEGORIES[c], t) for name, (x, y), c, t in columns)
    return id_order.Sheet(tuple(samples), tuple(problem.queries[0]), problem.k or 0, problem.metric)
