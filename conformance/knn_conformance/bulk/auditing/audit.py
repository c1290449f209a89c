"""Judges stored answers, or a live candidate, on the user's own data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knn_conformance.bulk.auditing import hints, sets
from knn_conformance.bulk.auditing import predictions as predicting
from knn_conformance.bulk.auditing.findings import Audit
from knn_conformance.bulk.auditing.inputs import Model, as_seen, declaration_for, read_answers, read_model
from knn_conformance.bulk.auditing.live import Live, NoAnswer
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.dataset import MetricSpec, load, whole_k
from knn_conformance.bulk.files.reading import Data, naming_a_metric
from knn_conformance.bulk.searching import Resources, decide_among, pairs_of, search_all, search_some
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Indices
from knn_conformance.search.neighbours import Neighbours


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
    min_recall: float | None = None,
    labels: Data | None = None,
    targets: Data | None = None,
    predictions: Data | None = None,
    weights: str = "uniform",
    average: str = "arithmetic",
    worst: int = 5,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **declared: Any,
) -> Audit:
    """Judge row numbers, predictions or both. With no queries, each training row is searched for.

    Further keywords are declaration keys, such as `precision` and `arithmetic`.
    """
    if min_recall is not None and not 0 <= min_recall <= 1:
        raise KnncheckError(f"the least recall must be from 0 to 1, not {min_recall:g}")
    live = answers if isinstance(answers, Live) else None
    stored = naming_a_metric(answers, "answers")
    dataset = load(
        train, queries, metric, p, scales, stored, bytes_are, outcomes=(labels, targets, predictions)
    )
    declared = live.declaration.as_dict() if live else declared
    declaration = declaration_for(dataset, declared)
    dataset = as_seen(dataset, declaration.precision)
    model, predicted = read_model(dataset, labels, targets, predictions, weights, average)
    k = None if k is None else whole_k(k)
    listed = None if answers is None or isinstance(answers, Live) else read_answers(answers, dataset, k)
    asks_neighbours = live is not None and (model is None or min_recall is not None)
    if listed is not None:
        k = dataset.check_k(min(listed.shape[1], max(dataset.available, 1)))
    elif live is None and model is None:
        raise KnncheckError("there is nothing to judge", "pass --answers FILE, or name a candidate")
    elif k is None:
        raise KnncheckError("with no stored answers to take it from, k must be given", "pass -k")
    elif min_recall is not None and live is None:
        raise KnncheckError("recall is measured on neighbours", "pass --answers FILE")

    # A prediction is certain only if the next row is surely farther, so that row is wanted too.
    k = dataset.check_k(k)
    found = search_all(
        dataset, min(k + (model is not None), dataset.available), Resources(scheduler, threads, progress)
    )
    assumed = tuple(key for key in ("precision", "arithmetic") if declared.get(key) is None)
    result = Audit(
        dataset.describe(), dataset.metric, dataset.query_count, k, declaration, assumed, min_recall
    )
    try:
        if live and asks_neighbours:
            listed = live.neighbours(dataset, k)
        if live and model:
            predicted = live.predictions(dataset, model, k)
    except NoAnswer as failure:
        return replace(result, failure=str(failure))

    rounding = Rounding(dataset, declaration)
    with np.errstate(all="ignore"):
        if listed is not None:
            result = _with_neighbours(result, rounding, listed, found, max(worst, 0))
        if stored and not result.neighbours_pass:
            result = replace(result, hints=(*hints.other_metric(dataset, stored), *result.hints))
        if model is not None:
            result = _with_predictions(result, rounding, model, predicted, found, max(worst, 0))
    return result


def assert_correct(
    train: Data | None,
    queries: Data | None,
    answers: Data | None = None,
    k: int | None = None,
    **options: Any,
) -> Audit:
    """`audit` for a test: raises AssertionError, with the report as its message, unless the audit passes."""
    __tracebackhide__ = True
    if answers is None and options.get("predictions") is None:
        raise KnncheckError("there is nothing to judge", "pass answers, predictions or both")
    result = audit(train, queries, answers, k, **options)
    if not result.passed:
        raise AssertionError("\n".join(report_lines(result)))
    return result


def _with_neighbours(
    result: Audit, rounding: Rounding, answers: Indices, truth: Neighbours, worst: int
) -> Audit:
    dataset, k, everyone = rounding.dataset, result.k, np.arange(result.query_count)
    if truth.indices.shape[1] > k:
        truth = decide_among(dataset, everyone, *pairs_of(truth), k)
    findings = sets.with_worst(
        sets.judge_sets(rounding, everyone, answers, truth), dataset, answers, truth, worst
    )

    def still_wrong(looser: Rounding, sample: Indices) -> Indices:
        return sets.judge_sets(looser, sample, answers[sample], search_some(looser.dataset, sample, k)).wrong

    result = replace(result, neighbours=findings)
    if result.neighbours_pass:
        return result
    found = hints.other_declarations(rounding, findings.wrong, "answer", still_wrong)
    return replace(result, hints=(*hints.misreadings(dataset, answers, truth, findings), *found))


def _with_predictions(
    result: Audit, rounding: Rounding, model: Model, predicted: Array | None, found: Neighbours, worst: int
) -> Audit:
    k, everyone = result.k, np.arange(result.query_count)
    findings = predicting.judge_predictions(rounding, model, everyone, predicted, found, k)
    if predicted is None:
        return replace(result, predictions=findings)
    if len(findings.unjudged) == result.query_count:
        raise KnncheckError(
            "the declared rounding leaves every prediction open, so none can be judged",
            "centre the data, or declare a closer --precision or --arithmetic",
        )

    def still_wrong(looser: Rounding, sample: Indices) -> Indices:
        near = search_some(looser.dataset, sample, found.indices.shape[1])
        return predicting.judge_predictions(looser, model, sample, predicted[sample], near, k).wrong

    findings = predicting.with_worst(findings, rounding, model, predicted, k, worst)
    others = hints.other_declarations(rounding, findings.wrong, "prediction", still_wrong)
    return replace(result, predictions=findings, hints=(*result.hints, *others))
