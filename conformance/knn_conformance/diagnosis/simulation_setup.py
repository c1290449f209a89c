"""A problem as arrays and rules, so that a hypothesis is written once for all three profiles."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knn_conformance.diagnosis.traits import stated
from knn_conformance.guest.recipes import as_array, is_cloud
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.keys import Purpose
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import Problem, metric_of, weights_of_call
from knn_reference import id_order
from knn_reference.keep_ties import WEIGHT_FLOOR
from knn_reference.metrics import Metric

Array = NDArray[Any]
_RULES = (Purpose.RULE, Purpose.GUARD)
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
    by_radius: bool
    h: float
    labels: Array
    """Each row's class, as a column number."""
    classes: Array
    weight_power: float
    average: str
    kernel: str
    sample_weights: Array
    among_rows: Array
    """For a novelty score under given distances: those between the rows."""
    is_novelty: bool
    state: Any
    """id-order's checked state."""
    stated_p: Any
    """id-order's p, which only Lp uses."""
    unit: float = 1.0
    """What the points and the bandwidth have been divided by."""
    query_numbers: tuple[int, ...] = ()
    """Where these are only some of a call's queries, the place of each."""
    query_count: int = 0
    """Of the whole call."""

    # Named as generic's keys are. The other profiles have these values.
    ties: str = "keep"
    zero_distance: str = f"floor:{float(WEIGHT_FLOOR.epsilon)}"
    lof_duplicates: str = "unit"
    radius_order: str = "any"

    @cached_property
    def distances(self) -> Array:
        return self.metric.between(self.z, self.x)

    @cached_property
    def of_rows(self) -> "SimulationSetup":
        """For a novelty score: each row among the others."""
        points = self.among_rows if self.metric.is_given else self.x
        return replace(self, z=points, within=True, is_novelty=False, query_numbers=tuple(range(len(points))))


def distances_from(call: Call, query: int) -> Array:
    """To each row, for an operation that takes a metric."""
    metric = metric_of(call.operation, call.written)
    z = _matrix(call, call.operation.roles[0])[[query]]
    return np.asarray(
        metric_kind(metric.name).plain(z, z if metric.is_given else _matrix(call, Role.ROWS), metric)[0]
    )


def _matrix(call: Call, role: Role) -> Array:
    written = call.written[role.argument]
    return np.asarray(as_array(written) if is_cloud(written) else call.given(role), float)


def problems_of(call: Call) -> tuple[Problem, ...]:
    """Those of a tailored call hold its arrays, which need no checking."""
    if not call.is_tailored:
        return call.problems
    operation, metric = call.operation, metric_of(call.operation, call.written)
    arrays: dict[Role, Any] = {
        role: as_array(written)
        for role in operation.roles
        if is_cloud(written := call.written[role.argument])
    }
    labels = arrays.get(Role.LABELS, ())
    classes: Any = np.unique(labels).tolist()
    if (one_hot := arrays.get(Role.ONE_HOT_LABELS)) is not None:
        labels, classes = one_hot.argmax(axis=1), range(one_hot.shape[1])
    problem = Problem(
        metric,
        arrays[operation.roles[0]],
        () if metric.is_given else arrays[Role.ROWS],
        operation.is_within,
        k=call.given(Role.K),
        radius=call.given(Role.RADIUS),
        bandwidth=call.given(Role.BANDWIDTH),
        labels=labels,
        classes=classes,
        targets=arrays.get(Role.TARGETS, ()),
        weights=weights_of_call(operation, call.written),
        average=call.given(Role.AVERAGE, Problem.average),
        kernel=call.given(Role.KERNEL, Problem.kernel),
        sample_weights=arrays.get(Role.SAMPLE_WEIGHTS, ()),
        among_rows=arrays[Role.ROWS] if operation.is_novelty else (),
    )
    return (problem,)


def setup_of(problem: Problem, call: Call, declaration: Declaration) -> SimulationSetup:
    rules = {key: value for key, value in declaration.as_dict().items() if KEYS[key].purpose in _RULES}
    return SimulationSetup(
        z=np.array(problem.queries, float),
        x=np.asarray(problem.rows, float),
        y=np.array(problem.targets, float),
        metric=PlainMetric(**vars(problem.metric)),
        row_count=problem.row_count,
        within=problem.within,
        k=problem.k or 0,
        r=problem.radius or 0.0,
        by_radius=problem.radius is not None,
        h=problem.bandwidth or 1.0,
        labels=np.searchsorted(problem.classes, problem.labels),
        classes=np.array(problem.classes),
        weight_power=_WEIGHT_POWERS[problem.weights],
        average=problem.average,
        kernel=problem.kernel,
        sample_weights=np.array(problem.sample_weights, float)
        if len(problem.sample_weights)
        else np.ones(problem.row_count),
        among_rows=np.asarray(problem.among_rows, float),
        is_novelty=call.operation.is_novelty,
        query_numbers=tuple(range(len(problem.queries))),
        query_count=len(problem.queries),
        state=_state_of(problem) if problem.ids else None,
        stated_p=stated(call, Role.POWER),
        **{each.name: rules[each.name] for each in fields(SimulationSetup) if each.name in rules},
    )


def _state_of(problem: Problem) -> id_order.CheckedState:
    columns = zip(problem.ids, problem.rows, problem.labels, problem.targets, strict=True)
    samples = (id_order.Sample(name, x, y, id_order.CATEGORIES[c], t) for name, (x, y), c, t in columns)
    return id_order.CheckedState(tuple(samples), tuple(problem.queries[0]), problem.k or 0, problem.metric)
