"""Which hypotheses can explain which kind of result, simplest first."""

from collections.abc import Callable, Iterator
from functools import cache

from knn_conformance.diagnosis import (
    of_aggregates,
    of_arithmetic,
    of_densities,
    of_distances,
    of_fields,
    of_frames,
    of_ids,
    of_selection,
    of_shortcuts,
    of_votes,
)
from knn_conformance.diagnosis.model import Hypothesis
from knn_conformance.spec.operations import Result

_SHEETS = {Result.DERIVATION, Result.TRACE}
_VOTED = {Result.VOTES, Result.WINNER_MASK, Result.WINNER, Result.SHARES}
_CENTROIDS = {Result.CENTROID, Result.CENTROID_MASK}
_OUTLIERS = {Result.K_DISTANCE, Result.REACH, Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR}
_DENSITIES = {Result.DENSITY, Result.LOG_DENSITY}
_LISTED = {Result.NEIGHBOUR_MASK, Result.NEIGHBOUR_LIST}
_SELECTING = _LISTED | _VOTED | _OUTLIERS | {Result.AVERAGE, Result.WEIGHTS}
_ALL = set(Result)

_FAMILIES: list[tuple[Callable[[], Iterator[Hypothesis]], set[Result]]] = [
    (of_selection.of_ties, _SELECTING),
    (of_ids.of_order, _SHEETS),
    (of_votes.of_winners, _VOTED | _CENTROIDS),
    (of_selection.of_self, _SELECTING),
    (of_selection.of_counts, _SELECTING | _SHEETS),
    (of_fields.of_results, _SHEETS),
    (of_frames.of_traces, {Result.TRACE}),
    (of_selection.of_order, _SELECTING | _SHEETS | {Result.COUNTS}),
    (of_aggregates.of_weights, {Result.AVERAGE, Result.WEIGHTS, Result.WINNER, Result.SHARES}),
    (of_distances.of_norms, _ALL),
    (of_distances.of_coordinates, _ALL),
    (of_distances.of_other_metrics, (_SELECTING | {Result.RADIUS_LIST, Result.COUNTS}) - {Result.WEIGHTS}),
    (of_distances.of_scales, _SELECTING | _SHEETS | {Result.RADIUS_LIST, Result.DISTANCE}),
    (of_arithmetic.of_precision, _ALL),
    (of_arithmetic.of_cancellation, _ALL),
    (of_aggregates.of_averages, {Result.AVERAGE}),
    (of_aggregates.of_medians, {Result.AVERAGE}),
    (of_aggregates.of_divisors, {Result.AVERAGE, Result.SHARES}),
    (of_aggregates.of_centroids, _CENTROIDS),
    (of_densities.of_outliers, _OUTLIERS),
    (of_densities.of_kernels, _DENSITIES),
    (of_selection.of_radii, {Result.RADIUS_LIST}),
    (of_votes.of_tallies, _VOTED | _CENTROIDS),
    (of_shortcuts.of_searches, _SELECTING),
    (of_shortcuts.of_boxes, {Result.RADIUS_LIST}),
    (of_shortcuts.of_sums, _DENSITIES | _CENTROIDS),
    (
        of_densities.of_small_divisors,
        {Result.AVERAGE, Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR, Result.DENSITY},
    ),
    (of_selection.of_given_matrices, {Result.COUNTS, Result.PUSHED_DIAGONAL, Result.REACH}),
    (of_selection.of_tolerances, _SELECTING | _SHEETS | _CENTROIDS | {Result.COUNTS}),
    (of_arithmetic.of_small_changes, _ALL),
    (of_arithmetic.of_rounded_inputs, _ALL),
    (of_arithmetic.of_results, _ALL),
]


@cache
def _listed(family: Callable[[], Iterator[Hypothesis]]) -> list[Hypothesis]:
    return list(family())


def hypotheses_for(kind: Result) -> list[Hypothesis]:
    return [hypothesis for family, kinds in _FAMILIES if kind in kinds for hypothesis in _listed(family)]
