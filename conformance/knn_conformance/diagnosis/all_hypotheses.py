"""Which hypotheses can explain which kind of result, simplest first."""

from collections.abc import Callable, Set
from functools import cache

from knn_conformance.diagnosis import (
    wrong_arithmetic,
    wrong_averages,
    wrong_densities,
    wrong_distances,
    wrong_id_order,
    wrong_selection,
    wrong_shortcuts,
    wrong_votes,
)
from knn_conformance.diagnosis.hypothesis import Hypotheses, Hypothesis
from knn_conformance.spec.operations import Operation, Result, Role

_ID_ORDER = {Result.DERIVATION, Result.TRACE}
_VOTED = {Result.VOTES, Result.WINNER_MASK, Result.WINNER, Result.SHARES}
_CENTROIDS = {Result.CENTROID, Result.CENTROID_MASK}
_OUTLIERS = {Result.K_DISTANCE, Result.REACH, Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR}
_DENSITIES = {Result.DENSITY, Result.LOG_DENSITY}
_LISTED = {Result.NEIGHBOUR_MASK, Result.NEIGHBOUR_LIST}
_SELECTING = _LISTED | _VOTED | _OUTLIERS | {Result.AVERAGE, Result.WEIGHTS}
_ALL = set(Result)

# A family applies to an operation that has one of its results, or takes one of its roles.
_FAMILIES: list[tuple[Callable[[], Hypotheses], Set[Result | Role]]] = [
    (wrong_selection.empty_ranges, {Role.RADIUS}),
    (wrong_densities.other_kernels, {Role.KERNEL}),
    (wrong_selection.ties, _SELECTING),
    (wrong_id_order.ids, _ID_ORDER),
    (wrong_votes.winners, _VOTED | _CENTROIDS),
    (wrong_selection.own_row, _SELECTING),
    (wrong_selection.counts, _SELECTING | _ID_ORDER),
    (wrong_id_order.fields, _ID_ORDER),
    (wrong_id_order.traces, {Result.TRACE}),
    (wrong_selection.order, _SELECTING | _ID_ORDER | {Result.COUNTS}),
    (wrong_averages.weights, {Result.AVERAGE, Result.WEIGHTS, Result.WINNER, Result.SHARES}),
    (wrong_distances.norms, _ALL),
    (wrong_distances.coordinates, _ALL),
    (wrong_distances.other_metrics, (_SELECTING | {Result.RADIUS_LIST, Result.COUNTS}) - {Result.WEIGHTS}),
    (wrong_distances.scales, _SELECTING | _ID_ORDER | {Result.RADIUS_LIST, Result.DISTANCE}),
    (wrong_arithmetic.precision, _ALL),
    (wrong_arithmetic.cancellation, _ALL),
    (wrong_distances.rescaling, _ALL),
    (wrong_averages.averages, {Result.AVERAGE}),
    (wrong_averages.divisors, {Result.AVERAGE, Result.SHARES}),
    (wrong_averages.centroids, _CENTROIDS),
    (wrong_densities.outliers, _OUTLIERS),
    (wrong_densities.new_points, {Result.OUTLIER_FACTOR}),
    (wrong_densities.kernels, _DENSITIES),
    (wrong_densities.logarithms, {Result.LOG_DENSITY}),
    (wrong_selection.radii, {Role.RADIUS}),
    (wrong_votes.tallies, _VOTED | _CENTROIDS),
    (wrong_shortcuts.searches, _SELECTING),
    (wrong_shortcuts.lost_rows, _SELECTING | {Result.RADIUS_LIST}),
    (wrong_shortcuts.deliveries, {Result.NEIGHBOUR_LIST, Result.RADIUS_LIST}),
    (wrong_shortcuts.unanswered_numbers, {Result.AVERAGE, Result.WINNER, Result.SHARES} | _DENSITIES),
    (wrong_shortcuts.boxes, {Role.RADIUS}),
    (wrong_shortcuts.sums, _DENSITIES | _CENTROIDS),
    (
        wrong_densities.small_divisors,
        {Result.AVERAGE, Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR, Result.DENSITY},
    ),
    (wrong_selection.given_matrices, {Result.COUNTS, Result.PUSHED_DIAGONAL, Result.REACH}),
    (wrong_selection.tolerances, _SELECTING | _ID_ORDER | _CENTROIDS | {Result.COUNTS}),
    (wrong_arithmetic.small_changes, _ALL),
    (wrong_arithmetic.results, _ALL),
]


@cache
def _listed(family: Callable[[], Hypotheses]) -> list[Hypothesis]:
    return list(family())


def hypotheses_for(operation: Operation) -> list[Hypothesis]:
    traits = {operation.result, *operation.roles}
    return [hypothesis for family, wanted in _FAMILIES if traits & wanted for hypothesis in _listed(family)]
