"""Any call, seen the same way: queries, rows, a metric, and the rules that apply to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

from knn_conformance.expect.intervals import FORMATS, Format, is_power_of_two
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import GENERIC, ID_ORDER, KEEP_TIES, Result
from knn_reference import arguments, generic, id_order, keep_ties
from knn_reference.aggregation import Guard, weight_guard
from knn_reference.centroids import class_means, to_centroids
from knn_reference.metrics import SQUARED, Distances, Metric, as_integers, parse_metric
from knn_reference.outliers import density_guard

Point = Sequence[Any]


@dataclass(frozen=True)
class Scene:
    declaration: Declaration
    metric: Metric
    queries: Sequence[Point]
    rows: Sequence[Point]
    """The training points or the class means. Empty where the distances are given."""
    table: Sequence[Distances]
    """The exact distances from each query to every row."""
    k: int | None = None
    ties: str = "keep"
    within: bool = False
    """The queries are the rows, and none is its own neighbour."""
    labels: Sequence[int] = ()
    classes: Sequence[int] = ()
    targets: Sequence[float] = ()
    weights: str = "uniform"
    average: str = "arithmetic"
    members: Sequence[Sequence[Point]] = ()
    """For class means: the points that each is the mean of."""
    bandwidth: float | None = None
    needs_full_range: set[str] = field(default_factory=set, compare=False)
    """The intermediates found so far that overflow or underflow in the formula as written."""

    @cached_property
    def format(self) -> Format:
        return FORMATS[self.declaration.precision]

    @cached_property
    def whole(self) -> tuple[list[tuple[int, ...]], list[tuple[int, ...]], Fraction]:
        """The queries and the rows, scaled, as whole multiples of a unit."""
        points, unit = as_integers([*self.queries, *self.rows], self.metric.scales)
        return points[: len(self.queries)], points[len(self.queries) :], unit

    @cached_property
    def scales_exactly(self) -> bool:
        return all(map(is_power_of_two, self.metric.scales or ()))

    @property
    def available(self) -> int:
        """How many rows a query can choose from."""
        return len(self.table[0].keys) - self.within

    @cached_property
    def weight_guard(self) -> Guard:
        if self.declaration.profile == KEEP_TIES:
            return keep_ties.WEIGHT_FLOOR
        return weight_guard(self.declaration.zero_distance)

    @cached_property
    def density_guard(self) -> Guard:
        if self.declaration.profile == KEEP_TIES:
            return keep_ties.ZERO_SUM_IS_ONE
        return density_guard(self.declaration.lof_duplicates)

    def note(self, intermediate: str, *values: Decimal) -> None:
        if not all(map(self.format.is_ordinary, values)):
            self.needs_full_range.add(intermediate)


def scene_of(call: Call, declaration: Declaration) -> Scene | None:
    """None for the operations that measure nothing. A trace gives the scene of its first frame."""
    operation, args = call.operation, call.args
    if operation.result in (Result.COUNTS, Result.PUSHED_DIAGONAL):
        return None
    if operation.result is Result.DISTANCE:
        first, second, norm = id_order.read_pair(*args.values())
        return Scene(declaration, norm, [first], [second], norm.measure([first], [second]))
    if operation.profile == ID_ORDER:
        return sheet_scene(id_order.read_sheet(args["state"]), declaration)
    if operation.result in (Result.CENTROID, Result.CENTROID_MASK):
        return _centroid_scene(args, declaration)

    metric = Metric("precomputed") if "d" in args else parse_metric(args.get("metric", SQUARED.name))
    within = "z" not in args and "d" not in args
    source = "x" if within else "z" if "z" in args else "d"
    queries = arguments.matrix(args[source], source)
    table = metric.measure_within(queries) if within else metric.measure(queries, args.get("x"))
    labels, classes = _labels(args, len(table[0].keys))
    return Scene(
        declaration,
        metric,
        queries,
        rows=() if metric.name == "precomputed" else arguments.matrix(args["x"], "x"),
        table=table,
        k=arguments.whole(args["k"], "k") if "k" in args else None,
        ties=declaration.ties if operation.profile == GENERIC else "keep",
        within=within,
        labels=labels,
        classes=classes,
        targets=arguments.vector(args["y"], "y") if "y" in args else (),
        weights="inverse" if operation.inverse_square else args.get("weights", "uniform"),
        average=args.get("average", "arithmetic"),
        bandwidth=arguments.positive(args["h"], "h") if "h" in args else None,
    )


def sheet_scene(sheet: id_order.Sheet, declaration: Declaration) -> Scene:
    return Scene(
        declaration,
        sheet.metric,
        [sheet.query],
        sheet.points,
        [sheet.measure()],
        k=sheet.k,
        ties="first",
        labels=[id_order.CATEGORIES.index(sample.category) for sample in sheet.samples],
        classes=range(len(id_order.CATEGORIES)),
        targets=[sample.target for sample in sheet.samples],
    )


def _labels(args: dict[str, Any], rows: int) -> tuple[Sequence[int], Sequence[int]]:
    if "g" in args:
        return keep_ties.read_one_hot(args["g"], rows)
    return generic.read_labels(args["labels"], rows) if "labels" in args else ((), ())


def _centroid_scene(args: dict[str, Any], declaration: Declaration) -> Scene:
    points = arguments.matrix(args["x"], "x")
    labels, classes = _labels(args, len(points))
    means = class_means(points, labels, classes)
    generic_ties = "first" if declaration.vote_ties == "smallest" else "any"
    return Scene(
        declaration,
        SQUARED,
        arguments.matrix(args["z"], "z"),
        means,
        to_centroids(args["z"], means),
        k=1,
        ties=generic_ties if declaration.profile == GENERIC else "keep",
        classes=classes,
        members=[[p for p, label in zip(points, labels, strict=True) if label == c] for c in classes],
    )
