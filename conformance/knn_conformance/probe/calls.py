"""One arrangement of points, turned into a call of any operation of any profile, under any metric."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from knn_conformance.corpus.draw import Draw
from knn_conformance.guest.number_types import REAL, nearest_held, spread_over
from knn_conformance.guest.recipes import RECIPE
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.metrics.periodic import in_box
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.exclusions import fewest_rows
from knn_conformance.spec.labels import NoSuchLabels, relabelled
from knn_conformance.spec.operations import ID_ORDER, OPERATIONS, Role
from knn_conformance.spec.problem import Point
from knn_reference import generic
from knn_reference.reals import nearest_double

DIMENSIONS = (*range(1, 34), 48, 50, 64, 96, 100, 128, 200, 256, 300, 384, 512, 768, 1024, 1536)
MOST_SAMPLES = 32
_CLASSES = 5
_SCALES, _PERIODS = (4.0, 0.25, 2.0), (8.0, 6.0, 5.0)


@dataclass(frozen=True)
class Setup:
    """The arguments that a candidate may support only some values of. Four are named as their roles are."""

    dimensions: int = 2
    metric: str = Declaration.metrics[0]
    weights: str = Declaration.weights[0]
    average: str = Declaration.averages[0]
    kernel: str = Declaration.kernels[0]
    scaled: bool = False
    boxed: bool = False
    multi_output: bool = False
    values: str = Declaration.values
    labels: str = Declaration.labels
    min_rows: int | str | None = None

    @property
    def kind(self) -> MetricKind:
        return metric_kind(self.metric)

    def choosing(self, role: Role, value: Any) -> "Setup":
        return replace(self, **{role.argument: value})

    def valid_point(self, point: Point) -> Point:
        held = point if self.values == REAL else nearest_held(point, self.values).tolist()
        return in_box(held, _by_axis(_PERIODS, held)) if self.boxed else self.kind.valid_point(held)

    def line(self, positions: Iterable[float]) -> list[list[float]]:
        """Points along the first axis, or beside it if the metric is not defined at the origin."""
        beside = float(any(self.kind.valid_point([0] * self.dimensions)))
        rest = [beside, *[0.0] * self.dimensions][: self.dimensions - 1]
        return [[position, *rest] for position in positions]


@dataclass(frozen=True)
class Arrangement:
    queries: Sequence[Point]
    rows: Sequence[Point]
    k: int = 1
    labels: Sequence[int] | None = None
    targets: Sequence[float] | None = None
    radius: float | None = None
    """By default, half way from the first query's k-th distance to the next."""
    bandwidth: float = 2.0
    power: float = 3.0
    copies: int = 1
    """How many times the queries are repeated."""

    def moved(self, offset: float = 0.0, factor: float = 1.0) -> "Arrangement":
        moved = self.mapped(lambda point: [offset + factor * value for value in point])
        return replace(moved, bandwidth=self.bandwidth * factor)

    def mapped(self, change: Callable[[Point], Point]) -> "Arrangement":
        return replace(self, queries=list(map(change, self.queries)), rows=list(map(change, self.rows)))


def plainness(metric: str) -> tuple[bool, ...]:
    """The metric that shows the most at the start comes first."""
    kind = metric_kind(metric)
    return not kind.is_norm, kind.is_given, kind.can_be_negative


def drawing(seed: int) -> Draw:
    return Draw((seed + 1) * 2654435761)  # Neighbouring seeds of the generator start alike.


def scattered(setup: Setup, seed: int, k: int = 1, rows: int = 9, queries: int = 6) -> Arrangement:
    """Coordinates from -4 to 4 that are exact in float32, or what the type and metric make of those."""
    draw, rows = drawing(seed), max(rows, fewest_rows(setup.min_rows, setup.dimensions))
    z, x = (draw.points(count, setup.dimensions, 2048, 512) for count in (queries, rows))
    if setup.values != REAL:
        x, z = (points.tolist() for points in spread_over(setup.values, x, z))
        z = [query for query in z if query not in x] or z  # A query on a row shows nothing of weights.
    return Arrangement(z, x, k).mapped(setup.kind.telling_point)


def takes(op: str, role: Role) -> bool:
    """id-order's state holds a k."""
    return OPERATIONS[op].takes(role) or (role is Role.K and OPERATIONS[op].takes(Role.STATE))


def is_within(op: str) -> bool:
    """Its rows are measured against each other, so that many rows take long."""
    return OPERATIONS[op].is_within or OPERATIONS[op].is_novelty


def has_density_guard(op: str) -> bool:
    return KEYS["lof_duplicates"].affects(Call(op, {}))


def is_specified(op: str, setup: Setup) -> bool:
    if OPERATIONS[op].profile == ID_ORDER:
        return setup.dimensions == 2 or (takes(op, Role.FIRST_POINT) and setup.dimensions <= MOST_SAMPLES)
    if takes(op, Role.METRIC) and not setup.kind.widths_among([setup.dimensions]):
        return False
    divides = has_density_guard(op) or (takes(op, Role.WEIGHTS) and setup.weights != Setup.weights)
    return not (divides and setup.kind.can_be_negative)


def call_of(op: str, points: Arrangement, setup: Setup) -> Call:
    """An operation without queries gets the first query as one more row."""
    operation = OPERATIONS[op]
    if operation.profile == ID_ORDER:
        given = _of_id_order(op, points)
    else:
        setup = setup if takes(op, Role.METRIC) else replace(setup, metric=Setup.metric)
        points = points.mapped(setup.valid_point)
        if operation.is_within or operation.roles == (Role.DISTANCES,):
            rows = [*points.rows, points.queries[0]]
            points = replace(points, queries=rows, rows=rows)
        given = {role: _ARGUMENTS[role](points, setup) for role in operation.roles}
        if operation.takes(Role.WEIGHTS) and operation.takes(Role.RADIUS) and points.k >= len(points.rows):
            given[Role.RADIUS] += abs(given[Role.RADIUS])  # Or the farthest row would be on the boundary.
        if setup.kind.is_given:
            given[operation.roles[0]] = _distances(points)
        if setup.kind.is_given and operation.is_novelty:
            given[Role.ROWS] = _distances(replace(points, queries=points.rows))
    call = Call(op, {role.argument: given[role] for role in operation.roles})
    with suppress(NoSuchLabels):  # The judge then leaves it unclaimed.
        return relabelled(call, setup.labels)
    return call


def distances_from_first(points: Arrangement, setup: Setup) -> list[float]:
    """In ascending order, as nearest doubles."""
    points = points.mapped(setup.valid_point)
    queries = _distances(points) if setup.kind.is_given else points.queries
    found = generic.search(queries[:1], points.rows, len(points.rows), _metric(points, setup))
    return [nearest_double(distance) for distance in found["distances"][0]]


def _queries(points: Arrangement) -> Any:
    if points.copies == 1:
        return points.queries
    return {RECIPE: {"rows": points.copies * len(points.queries), "cycle": points.queries}}


def _labels(points: Arrangement) -> list[int]:
    return list(points.labels or (row % _CLASSES for row in range(len(points.rows))))


def _one_hot(labels: Sequence[int]) -> list[list[int]]:
    return [[int(label == each) for each in sorted(set(labels))] for label in labels]


def _targets(points: Arrangement) -> list[float]:
    count = len(points.rows)
    return list(points.targets or (row * 37 % 101 + 1 for row in range(count)))[:count]


def _outputs(points: Arrangement) -> list[list[float]]:
    return [[target, row + 1] for row, target in enumerate(_targets(points))]


def _radius(points: Arrangement, setup: Setup) -> float:
    if points.radius is not None:
        return points.radius
    distances = distances_from_first(points, setup)[points.k - 1 : points.k + 1]
    return distances[0] / 2 + distances[-1] / 2


def _metric(points: Arrangement, setup: Setup) -> dict[str, Any]:
    metric = setup.kind.record(len(points.rows[0]), drawing(9).choice)
    if setup.kind.takes_power:
        metric["p"] = points.power
    if setup.scaled:
        metric["scales"] = _by_axis(_SCALES, points.rows[0])
    if setup.boxed:
        metric["box"] = _by_axis(_PERIODS, points.rows[0])
    return metric


def _by_axis(values: Sequence[float], point: Point) -> list[float]:
    return [values[axis % len(values)] for axis in range(len(point))]


def _distances(points: Arrangement) -> list[list[float]]:
    """A matrix of distances, for the operations that take one."""
    return [[sum(abs(a - b) for a, b in zip(z, x, strict=True)) for x in points.rows] for z in points.queries]


_ARGUMENTS: dict[Role, Callable[[Arrangement, Setup], Any]] = {
    Role.QUERIES: lambda points, _: _queries(points),
    Role.ROWS: lambda points, _: points.rows,
    Role.DISTANCES: lambda points, _: _distances(points),
    Role.MASK: lambda points, _: [[int(entry < row[0]) for entry in row] for row in _distances(points)],
    Role.ONE_HOT_LABELS: lambda points, _: _one_hot(_labels(points)),
    Role.LABELS: lambda points, _: _labels(points),
    Role.TARGETS: lambda points, setup: _outputs(points) if setup.multi_output else _targets(points),
    Role.K: lambda points, _: points.k,
    Role.RADIUS: _radius,
    Role.BANDWIDTH: lambda points, _: points.bandwidth,
    Role.METRIC: _metric,
    Role.WEIGHTS: lambda _, setup: setup.weights,
    Role.AVERAGE: lambda _, setup: setup.average,
    Role.KERNEL: lambda _, setup: setup.kernel,
    Role.SAMPLE_WEIGHTS: lambda *_: None,
}


def _of_id_order(op: str, points: Arrangement) -> dict[Role, Any]:
    query = points.queries[0]
    geometry: dict[Role, Any] = {Role.METRIC: "L2", Role.POWER: 2, Role.SCALES: [1] * len(query)}
    if takes(op, Role.FIRST_POINT):
        return {Role.FIRST_POINT: points.rows[0], Role.SECOND_POINT: query, **geometry}
    rows = enumerate(zip(points.rows[:MOST_SAMPLES], _targets(points), strict=False))
    samples = [
        {"id": f"s{row:02}", "x": x, "y": y, "category": "AB"[row % 2], "target": target}
        for row, ((x, y), target) in rows
    ]
    state = {"samples": samples, "query": dict(zip("xy", query, strict=True)), "k": points.k}
    return {
        Role.STATE: state | {role.argument: geometry[role] for role in geometry} | {"provenance": "probe"}
    }
