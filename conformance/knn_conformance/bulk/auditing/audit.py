"""Judges stored answers, or a live candidate, on the user's own data."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knn_conformance.bulk.auditing import hints, model_audit
from knn_conformance.bulk.auditing.findings import Audit
from knn_conformance.bulk.auditing.in_range import FIRST_WIDTH
from knn_conformance.bulk.auditing.inputs import (
    Model,
    as_seen,
    declaration_for,
    is_spelt_as_single,
    read_model,
    read_probabilities,
)
from knn_conformance.bulk.auditing.list_audit import with_lists
from knn_conformance.bulk.auditing.listing import Listing, listing_of
from knn_conformance.bulk.auditing.live import Live, NoAnswer
from knn_conformance.bulk.auditing.live_index import index_neighbours
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.dataset import Dataset, MetricSpec, load, whole_k
from knn_conformance.bulk.files.reading import Data, naming_a_metric
from knn_conformance.bulk.row_keys import RowKeys
from knn_conformance.bulk.searching import Resources, search_all
from knn_conformance.bulk.stored_answers import read_answers, read_per_query
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import as_record
from knn_conformance.search.arrays import Array
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.operations import INDEX

_STORED = ("predictions", "probabilities", "outlier_scores")


@dataclass(frozen=True, eq=False)
class _Submitted:
    """All that a program gave, or is still to be asked for."""

    listed: Listing | None
    model: Model | None
    predicted: Array | None
    probabilities: tuple[Model, Array] | None
    scores: Array | None
    live: Live | None


def audit(
    train: Data | None,
    queries: Data | None,
    answers: Data | Live | None = None,
    k: int | None = None,
    *,
    metric: MetricSpec = None,
    p: float | None = None,
    scales: Sequence[float] | None = None,
    bytes_are: str | None = None,
    ids: Any = None,
    query_ids: Any = None,
    match: Any = None,
    where: Any = None,
    train_columns: Any = None,
    query_columns: Any = None,
    min_recall: float | None = None,
    distances_are: str | None = None,
    distance_error: float | None = None,
    labels: Data | None = None,
    targets: Data | None = None,
    predictions: Data | None = None,
    probabilities: Data | None = None,
    outlier_scores: Data | None = None,
    weights: str = "uniform",
    average: str = "arithmetic",
    radius: float | None = None,
    worst: int = 5,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **declared: Any,
) -> Audit:
    """Judge neighbours, predictions, probabilities or outlier scores. With no queries, each row is a query.

    Further keywords are declaration keys, such as `precision` and `arithmetic`.
    """
    if min_recall is not None and not 0 <= min_recall <= 1:
        raise KnncheckError(f"the least recall must be from 0 to 1, not {min_recall:g}")
    if distance_error is not None:
        distance_error = KEYS["distance_error"].parse(distance_error)
    live = answers if isinstance(answers, Live) else None
    if live:
        declared = live.declaration.as_dict()
        min_recall = live.declaration.min_recall if min_recall is None else min_recall
        distance_error = distance_error or live.declaration.distance_error
    naming = naming_a_metric(answers, "answers")
    keys = RowKeys(ids, query_ids, match, where, train_columns, query_columns)
    outcomes = labels, targets, predictions, probabilities, outlier_scores
    given = load(train, queries, metric, p, scales, naming, bytes_are, outcomes, keys=keys, keep_packed=True)
    declaration = declaration_for(given, declared)
    assumed = {"precision": "the data's type", "arithmetic": ""}
    assumed = {key: source for key, source in assumed.items() if declared.get(key) is None}

    k, listed = None if k is None else whole_k(k), None
    if answers is not None and not isinstance(answers, Live):
        listed = listing_of(read_answers(answers, given, k), given, k, distances_are)
        assumed |= {"k": "the longest list"} if k is None and listed.from_store else {}
        k = min(k or listed.rows.shape[1], max(given.available, 1))
    elif distances_are is not None:
        raise KnncheckError("--distances-are describes stored answers", "pass --answers FILE")
    model, predicted = read_model(given, labels, targets, predictions, weights, average, radius is not None)
    model = model and replace(model, radius=None if radius is None else float(radius))
    submitted = _Submitted(
        listed,
        model,
        predicted,
        None if probabilities is None else read_probabilities(probabilities, given, model),
        None if outlier_scores is None else read_per_query(outlier_scores, "scores", given).values,
        live,
    )
    if radius is None:
        k = _checked_k(given, submitted, k, min_recall)
    else:
        _check_radius(given, radius, submitted, k, min_recall)
        given.check_k(1)
        k = 0
    if live:
        _check_candidate(live, given, model)
    result = Audit(
        given.describe(), as_record(given.metric), given.query_count, k, declaration, assumed, min_recall,
        distance_error=distance_error, radius=model.radius if model else None,
    )  # fmt: skip
    resources, guessing = Resources(scheduler, threads, progress), declared.get("lof_duplicates") is None

    def judged(result: Audit) -> Audit:
        return _judged(result, given, submitted, resources, guessing, max(worst, 0))

    is_export = listed is not None and (listed.from_store or given.row_ids is not None)
    if is_export and "precision" in assumed and declaration.precision == "float64":
        result = _in_fitting_precision(result, given, judged)
    else:
        result = judged(result)
    if naming and result.outcome != "pass":
        result = replace(result, hints=(*hints.overridden_metric(given, naming), *result.hints))
    result = result.adding(*hints.for_a_verdict(result))
    if given.query_ids is None:
        return result
    names = given.query_ids.values
    return result.adding(
        query_ids=names, **{name: each.named(names) for name, each in result.sections.items()}
    )


def assert_correct(
    train: Data | None,
    queries: Data | None,
    answers: Data | None = None,
    k: int | None = None,
    **options: Any,
) -> Audit:
    """`audit` for a test: raises AssertionError, with the report as its message, unless the audit passes."""
    __tracebackhide__ = True
    if answers is None and all(options.get(name) is None for name in _STORED):
        raise KnncheckError("there is nothing to judge", f"pass answers or one of {', '.join(_STORED)}")
    result = audit(train, queries, answers, k, **options)
    if not result.passed:
        raise AssertionError("\n".join(report_lines(result)))
    return result


def _checked_k(dataset: Dataset, submitted: _Submitted, k: int | None, min_recall: float | None) -> int:
    live, has_lists = submitted.live, bool(submitted.listed or submitted.live)
    if not has_lists and submitted.model is None and submitted.scores is None:
        raise KnncheckError("there is nothing to judge", "pass --answers FILE, or name a candidate")
    if k is None:
        raise KnncheckError("with no stored answers to take it from, k must be given", "pass -k, or --radius")
    if min_recall is not None and not has_lists:
        raise KnncheckError("recall is measured on neighbours", "pass --answers FILE")
    if live and _is_index(live.declaration):
        k = min(k, max(dataset.available, 1))
    if submitted.scores is not None:
        model_audit.check_outlier_data(dataset, k)
    if submitted.model:
        model_audit.predicting_queries(dataset, dataset.check_k(k))
    return dataset.check_k(k)


def _check_radius(
    dataset: Dataset, radius: float, submitted: _Submitted, k: int | None, min_recall: float | None
) -> None:
    if not math.isfinite(radius):
        raise KnncheckError(f"the radius must be a finite number, not {radius!r}")
    if radius < 0 and not dataset.kind.can_be_negative:
        raise KnncheckError(f"the radius is {radius!r}, but no {dataset.metric.name} distance is below 0")
    others = submitted.listed, submitted.probabilities, submitted.scores, min_recall
    if submitted.model is None or any(each is not None for each in others):
        raise KnncheckError(
            "only predictions are judged under a radius",
            "pass --labels or --targets, and nothing else to judge",
        )
    if k is not None:
        raise KnncheckError(
            "a model takes either the k nearest rows or those in range", "pass -k or --radius"
        )


def _check_candidate(live: Live, dataset: Dataset, model: Model | None) -> None:
    if _is_index(live.declaration):
        if model or dataset.precomputed:
            raise KnncheckError(
                "an index takes points and gives neighbours, so it has no labels, targets or matrix"
            )
    elif dataset.filter:
        raise KnncheckError(
            f"{live.candidate.name} follows the generic profile, which has no filters and removes no rows",
            f"leave out --match and --where, or audit a candidate of the {INDEX} profile",
        )
    live.require_values(dataset)


def _is_index(declaration: Declaration) -> bool:
    return declaration.profile == INDEX


def _in_fitting_precision(wide: Audit, given: Dataset, judged: Callable[[Audit], Audit]) -> Audit:
    """An export does not say which type a store has, but nearly every store's is float32."""

    def as_single(evidence: str, may_be_expanded: bool = True) -> Audit:
        assumed = wide.assumed | {"precision": evidence}
        used = {key: source for key, source in assumed.items() if may_be_expanded or key != "arithmetic"}
        narrow = replace(wide, declaration=wide.declaration.replace(precision="float32"), assumed=used)
        return replace(judged(narrow), assumed=assumed)

    if is_spelt_as_single(given):
        single = as_single("the data's digits")
        return min(single, judged(wide), key=_doubts) if _doubts(single) else single
    double = judged(wide)
    numbers, sets = double.distances, double.neighbours
    assert sets is not None
    with suppress(KnncheckError):  # The data does not fit float32.
        if numbers and numbers.unjudged.size:
            return as_single("the answers")
        if numbers and 2 * (len(numbers.doubted) - len(numbers.coarse)) > np.count_nonzero(sets.places):
            return min(double, as_single("the answers"), key=_doubts)
        # A few near ties are too little evidence for the far larger errors of a matrix product.
        if _doubts(double) and (numbers is None or numbers.digits):
            return min(double, as_single("the answers", may_be_expanded=False), key=_doubts)
    return double


def _doubts(result: Audit) -> int:
    """How many queries are doubted where rounding can be the reason."""
    found, lists = result.neighbours, [each for each in (result.order, result.distances) if each]
    count = sum(len(each.doubted) - len(each.unjudged) for each in lists)
    if found and result.min_recall is None:
        broken = np.concatenate([found.short, result.returned.wrong if result.returned else found.short])
        count += len(np.setdiff1d(found.doubted, broken))
    return count


def _judged(
    result: Audit, given: Dataset, submitted: _Submitted, resources: Resources, guessing: bool, worst: int
) -> Audit:
    dataset, k = as_seen(given, result.declaration.precision), result.k
    listed, model, predicted, live = submitted.listed, submitted.model, submitted.predicted, submitted.live
    # A prediction is certain only if the next row is surely farther, so that row is wanted too.
    wants_next = model is not None or submitted.scores is not None
    width = k + wants_next if result.radius is None else FIRST_WIDTH
    found = search_all(dataset, min(width, dataset.available), resources)
    try:
        if live and _is_index(live.declaration):
            listed = index_neighbours(live, dataset, k)
        elif live and (model is None or result.min_recall is not None):
            listed = live.neighbours(dataset, k)
        if live and model:
            predicted = live.predictions(dataset, model, k)
    except NoAnswer as failure:
        return replace(result, failure=str(failure))

    rounding = Rounding(
        dataset, result.declaration, given, "arithmetic" in result.assumed, result.distance_error
    )
    with np.errstate(all="ignore"):
        if listed is not None:
            result = with_lists(result, rounding, listed, found.narrowed(k), worst)
        if model and (predicted is not None or submitted.probabilities is None):
            result = model_audit.with_predictions(
                result, rounding, model, predicted, not live, listed, found, worst
            )
        if submitted.probabilities is not None:
            result = model_audit.with_predictions(
                result, rounding, *submitted.probabilities, True, listed, found, worst
            )
        if submitted.scores is not None:
            result = model_audit.with_outlier_scores(
                result, rounding, submitted.scores, found, guessing, resources, worst
            )
    return result
