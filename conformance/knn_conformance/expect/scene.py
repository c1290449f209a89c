"""A problem with its exact distances, and the declared rules that apply to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

from knn_conformance.expect.intervals import FORMATS, NumberFormat, Unjudgeable, is_power_of_two
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import GENERIC, ID_ORDER, KEEP_TIES
from knn_conformance.spec.problem import Point, Problem
from knn_reference import keep_ties
from knn_reference.aggregation import Guard, weight_guard
from knn_reference.centroids import class_means, to_centroids
from knn_reference.metrics import SQUARED, Distances, WholePoints, as_whole
from knn_reference.outliers import density_guard


@dataclass(frozen=True, kw_only=True)
class Scene(Problem):
    declaration: Declaration
    table: Sequence[Distances]
    """The exact distances from each query to every row."""
    ties: str = "keep"
    members: Sequence[Sequence[Point]] = ()
    """Where the rows are class means: the points that each is the mean of."""
    needs_full_range: set[str] = field(default_factory=set, compare=False)
    """The intermediates found so far that overflow or underflow in the formula as written."""

    @cached_property
    def format(self) -> NumberFormat:
        return FORMATS[self.declaration.precision]

    @cached_property
    def whole(self) -> WholePoints:
        return as_whole(self.metric, self.queries, self.rows)

    @cached_property
    def scales_exactly(self) -> bool:
        return all(map(is_power_of_two, self.metric.scales or ()))

    @property
    def row_count(self) -> int:
        return len(self.table[0].keys)

    @cached_property
    def weight_guard(self) -> Guard:
        return weight_guard_of(self.declaration)

    @cached_property
    def density_guard(self) -> Guard:
        return density_guard_of(self.declaration)

    def note(self, intermediate: str, *values: Decimal) -> None:
        if not all(map(self.format.is_ordinary, values)):
            self.needs_full_range.add(intermediate)

    def require_representable(self, distance: Decimal) -> None:
        if distance > self.format.largest:
            raise Unjudgeable(f"a distance overflows {self.declaration.precision}")


def ties_of(declaration: Declaration) -> str:
    return {GENERIC: declaration.ties, KEEP_TIES: "keep", ID_ORDER: "first"}[declaration.profile]


def weight_guard_of(declaration: Declaration) -> Guard:
    return (
        keep_ties.WEIGHT_FLOOR
        if declaration.profile == KEEP_TIES
        else weight_guard(declaration.zero_distance)
    )


def density_guard_of(declaration: Declaration) -> Guard:
    if declaration.profile == KEEP_TIES:
        return keep_ties.ZERO_SUM_IS_ONE
    return density_guard(declaration.lof_duplicates)


def scene_of(problem: Problem, declaration: Declaration) -> Scene:
    metric, queries = problem.metric, problem.queries
    table = metric.measure_within(queries) if problem.within else metric.measure(queries, problem.rows)
    return Scene(declaration=declaration, table=table, ties=ties_of(declaration), **vars(problem))


def scene_of_rows(scene: Scene) -> Scene:
    """For a novelty score: each row among the others."""
    # The new points come last and get no distances. They still count towards the box around all points.
    queries = [*scene.among_rows, *scene.queries]
    return replace(scene, queries=queries, within=True, table=scene.metric.measure_within(scene.among_rows))


def centroid_scene(problem: Problem, declaration: Declaration) -> Scene:
    """The scene whose rows are the class means."""
    points, labels, classes = problem.rows, problem.labels, problem.classes
    means = class_means(points, labels, classes)
    generic_ties = "first" if declaration.vote_ties == "smallest" else "any"
    return Scene(
        SQUARED,
        problem.queries,
        means,
        declaration=declaration,
        table=to_centroids(problem.queries, means),
        k=1,
        ties=generic_ties if declaration.profile == GENERIC else "keep",
        classes=classes,
        members=[[p for p, label in zip(points, labels, strict=True) if label == c] for c in classes],
    )
