"""Which hypotheses can explain which kind of result, simplest first."""

from collections.abc import Callable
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
from knn_conformance.spec.operations import Result

_ID_ORDER = {Result.DERIVATION, Result.TRACE}
_VOTED = {Result.VOTES, Result.WINNER_MASK, Result.WINNER, Result.SHARES}
_CENTROIDS = {Result.CENTROID, Result.CENTROID_MASK}
_OUTLIERS = {Result.K_DISTANCE, Result.REACH, Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR}
_DENSITIES = {Result.DENSITY, Result.LOG_DENSITY}
_LISTED = {Result.NEIGHBOUR_MASK, Result.NEIGHBOUR_LIST}
_SELECTING = _LISTED | _VOTED | _OUTLIERS | {Result.AVERAGE, Result.WEIGHTS}
_ALL = set(Result)

_FAMILIES: list[tuple[Callable[[], Hypotheses], set[Result]]] = [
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
    (wrong_densities.kernels, _DENSITIES),
    (wrong_densities.logarithms, {Result.LOG_DENSITY}),
    (wrong_selection.radii, {Result.RADIUS_LIST}),
    (wrong_votes.tallies, _VOTED | _CENTROIDS),
    (wrong_shortcuts.searches, _SELECTING),
    (wrong_shortcuts.lost_rows, _SELECTING | {Result.RADIUS_LIST}),
    (wrong_shortcuts.deliveries, {Result.NEIGHBOUR_LIST, Result.RADIUS_LIST}),
    (wrong_shortcuts.unanswered_numbers, {Result.AVERAGE, Result.WINNER, Result.SHARES} | _DENSITIES),
    (wrong_shortcuts.boxes, {Result.RADIUS_LIST}),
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


def hypotheses_for(kind: Result) -> list[Hypothesis]:
    return [hypothesis for family, kinds in _FAMILIES if kind in kinds for hypothesis in _listed(family)]
