"""What a call asks, as one typed value. Every operation of every profile decodes to it."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

from knn_conformance.spec.operations import ROLES, Operation, Result, Role
from knn_reference import arguments, density, generic, id_order, keep_ties
from knn_reference.metrics import GIVEN, SQUARED, Metric, parse_metric

Point = Sequence[Any]


@dataclass(frozen=True)
class Problem:
    metric: Metric
    queries: Sequence[Point]
    """Where the metric is given, the rows of the matrix of distances, or of a mask."""
    rows: Sequence[Point]
    """The training points. Empty where the distances are given."""
    within: bool = False
    """The queries are the rows, and none is its own neighbour."""
    k: int | None = None
    radius: float | None = None
    bandwidth: float | None = None
    labels: Sequence[int] = ()
    classes: Sequence[int] = ()
    """The labels that can be predicted, ascending."""
    targets: Sequence[Any] = ()
    """For each row a number, or a sequence with one for each output."""
    weights: str = "uniform"
    """Of the metric's own distance, so keep-ties' inverse square is `inverse`."""
    average: str = "arithmetic"
    ids: Sequence[Any] = ()
    """What each row is known by, where that is not its number."""
    kernel: str = density.GAUSSIAN
    sample_weights: Sequence[float] = ()
    """Empty where the rows count alike."""
    among_rows: Sequence[Point] = ()
    """For a novelty score: the rows again, as queries of each other."""

    @property
    def outputs(self) -> int | None:
        """None unless the targets are a matrix."""
        return len(self.targets[0]) if len(self.targets) and isinstance(self.targets[0], Sized) else None

    @property
    def row_count(self) -> int:
        return len(self.queries[0] if self.metric.is_given else self.rows)

    @property
    def available(self) -> int:
        """How many rows a query can choose from."""
        return self.row_count - self.within


def decode(operation: Operation, args: Mapping[str, Any]) -> tuple[Problem, ...]:
    given = {ROLES[name]: value for name, value in args.items()}
    if Role.STATE in given:
        state = given[Role.STATE]
        frames = id_order.trace_states(state) if operation.result is Result.TRACE else [state]
        return tuple(of_samples(id_order.read_state(frame)) for frame in frames)
    if Role.FIRST_POINT in given:
        first, second, norm = id_order.read_pair(*given.values())
        return (Problem(norm, [first], [second]),)
    if Role.MASK in given:
        return (Problem(GIVEN, arguments.mask(given[Role.MASK], Role.MASK.argument), ()),)
    return (_of_matrices(operation, given),)


def of_samples(checked: id_order.CheckedState) -> Problem:
    return Problem(
        checked.metric,
        [checked.query],
        checked.points,
        k=checked.k,
        labels=[id_order.CATEGORIES.index(sample.category) for sample in checked.samples],
        classes=range(len(id_order.CATEGORIES)),
        targets=[sample.target for sample in checked.samples],
        ids=[sample.id for sample in checked.samples],
    )


def _of_matrices(operation: Operation, given: Mapping[Role, Any]) -> Problem:
    def read(reader: Any, role: Role, absent: Any = None) -> Any:
        return reader(given[role], role.argument) if role in given else absent

    named = {role.argument: value for role, value in given.items()}
    metric = metric_of(operation, named)
    queries, within = read(arguments.matrix, operation.roles[0]), operation.is_within
    rows = () if metric.is_given else queries if within else read(arguments.matrix, Role.ROWS)
    labels, classes = _labels(given, len(rows or queries[0]))
    return Problem(
        metric,
        queries,
        rows,
        within,
        k=read(arguments.whole, Role.K),
        radius=read(arguments.number, Role.RADIUS),
        bandwidth=read(arguments.positive, Role.BANDWIDTH),
        labels=labels,
        classes=classes,
        targets=generic.read_targets(given[Role.TARGETS]) if Role.TARGETS in given else (),
        weights=weights_of_call(operation, named),
        average=given.get(Role.AVERAGE, Problem.average),
        kernel=given.get(Role.KERNEL, Problem.kernel),
        sample_weights=density.read_sample_weights(given.get(Role.SAMPLE_WEIGHTS), len(rows)),
        among_rows=read(arguments.matrix, Role.ROWS) if operation.is_novelty else (),
    )


def metric_of(operation: Operation, args: Mapping[str, Any]) -> Metric:
    """For an operation on matrices."""
    return parse_metric(args.get(Role.METRIC.argument, SQUARED.name)) if operation.takes(Role.ROWS) else GIVEN


def weights_of_call(operation: Operation, args: Mapping[str, Any]) -> str:
    return "inverse" if operation.inverse_square else str(args.get(Role.WEIGHTS.argument, Problem.weights))


def _labels(given: Mapping[Role, Any], rows: int) -> tuple[Sequence[int], Sequence[int]]:
    if Role.ONE_HOT_LABELS in given:
        return keep_ties.read_one_hot(given[Role.ONE_HOT_LABELS], rows)
    return generic.read_labels(given[Role.LABELS], rows) if Role.LABELS in given else ((), ())
