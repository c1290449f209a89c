"""Judges stored answers, or a live candidate, on the user's own data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knn_conformance.bulk.auditing import hints, lists, sets
from knn_conformance.bulk.auditing import predictions as predicting
from knn_conformance.bulk.auditing.findings import Audit, Graded, by_grade
from knn_conformance.bulk.auditing.grading import Grade
from knn_conformance.bulk.auditing.inputs import Model, as_seen, declaration_for, read_answers, read_model
from knn_conformance.bulk.auditing.lists import Listing
from knn_conformance.bulk.auditing.live import Live, NoAnswer
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.dataset import MetricSpec, load, whole_k
from knn_conformance.bulk.files.reading import Data, naming_a_metric, read
from knn_conformance.bulk.searching import Resources, search_all, search_some
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import as_record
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
    distances_are: str | None = None,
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
    given = load(
        train, queries, metric, p, scales, stored, bytes_are, outcomes=(labels, targets, predictions)
    )
    declared = live.declaration.as_dict() if live else declared
    declaration = declaration_for(given, declared)
    dataset = as_seen(given, declaration.precision)
    model, predicted = read_model(dataset, labels, targets, predictions, weights, average)
    k = None if k is None else whole_k(k)
    listed = None
    if answers is not None and not isinstance(answers, Live):
        rows, source = read_answers(answers, dataset, k), read(answers, "answers", dataset.query_count)
        listed = lists.listing_of(source, rows, dataset, distances_are)
    elif distances_are is not None:
        raise KnncheckError("--distances-are describes stored answers", "pass --answers FILE")
    asks_neighbours = live is not None and (model is None or min_recall is not None)
    if listed is not None:
        k = dataset.check_k(min(listed.rows.shape[1], max(dataset.available, 1)))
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
        dataset.describe(),
        as_record(dataset.metric),
        dataset.query_count,
        k,
        declaration,
        assumed,
        min_recall,
    )
    try:
        if live and asks_neighbours:
            listed = live.neighbours(dataset, k)
        if live and model:
            predicted = live.predictions(dataset, model, k)
    except NoAnswer as failure:
        return replace(result, failure=str(failure))

    rounding, worst = Rounding(dataset, declaration, given, "arithmetic" in assumed), max(worst, 0)
    with np.errstate(all="ignore"):
        if listed is not None:
            truth = found.narrowed(k)
            result = _with_neighbours(result, rounding, listed.rows, truth, worst)
            result = _with_lists(result, rounding, listed, truth, worst)
        if stored and result.outcome != "pass":
            result = replace(result, hints=(*hints.other_metric(dataset, stored), *result.hints))
        if model is not None:
            result = _with_predictions(result, rounding, model, predicted, listed, found, worst)
    return replace(result, hints=tuple(dict.fromkeys((*result.hints, *hints.for_a_verdict(result)))))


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
    findings = sets.with_worst(
        sets.judge_sets(rounding, everyone, answers, truth), dataset, answers, truth, worst
    )

    def again(looser: Rounding, sample: Indices) -> Graded:
        return sets.judge_sets(looser, sample, answers[sample], search_some(looser.dataset, sample, k))

    result = replace(result, neighbours=findings)
    if result.neighbours_outcome == "pass":
        return result
    found = hints.other_declarations(rounding, findings, "answer", again)
    return replace(result, hints=(*hints.misreadings(dataset, answers, truth, findings), *found))


def _with_lists(result: Audit, rounding: Rounding, listed: Listing, truth: Neighbours, worst: int) -> Audit:
    if result.min_recall is not None:
        return replace(result, not_judged=("order and distances, because --min-recall lets recall decide",))
    result, everyone = replace(result, not_judged=listed.not_judged), np.arange(result.query_count)

    def again(looser: Rounding, sample: Indices) -> Graded:
        near = search_some(looser.dataset, sample, result.k)
        return lists.judge_order(looser, sample, listed.only(sample), near)

    if listed.ordered:
        order = lists.judge_order(rounding, everyone, listed, truth, worst)
        found = hints.other_declarations(rounding, order, "order", again)
        result = replace(result, order=order, hints=(*result.hints, *found))
    return result if listed.distances is None else _with_distances(result, rounding, listed, truth, worst)


def _with_distances(
    result: Audit, rounding: Rounding, listed: Listing, truth: Neighbours, worst: int
) -> Audit:
    everyone, every_form = np.arange(result.query_count), tuple(rounding.dataset.kind.stored_forms)
    form, share = lists.best_form(rounding, everyone, listed, truth, listed.forms or every_form)
    findings = lists.judge_distances(rounding, everyone, listed, truth, form, worst)

    def again(looser: Rounding, sample: Indices) -> Graded:
        near = search_some(looser.dataset, sample, result.k)
        return lists.judge_distances(looser, sample, listed.only(sample), near, form)

    found = list(hints.other_declarations(rounding, findings, "distance", again))
    if findings.wrong.size:
        other, other_share = lists.best_form(rounding, everyone, listed, truth, every_form)
        if other_share > max(share, 0.5):
            found.insert(0, f"the stored distances fit --distances-are {other}")
        elif not listed.forms and len(findings.wrong) == result.query_count:
            # With no convention to go by, numbers that never fit may mean something else.
            unjudged = by_grade(everyone, np.full(len(everyone), Grade.UNJUDGED))
            findings = replace(findings, worst=[], **unjudged)
    return replace(result, distances=findings, hints=(*result.hints, *found))


def _with_predictions(
    result: Audit,
    rounding: Rounding,
    model: Model,
    predicted: Array | None,
    listed: Listing | None,
    found: Neighbours,
    worst: int,
) -> Audit:
    k, everyone, used = result.k, np.arange(result.query_count), {}
    if listed is not None and result.neighbours is not None:
        exact = np.flatnonzero(result.neighbours.found == k).tolist()
        used = {query: np.unique(listed.rows[query])[-k:] for query in exact}
    findings = predicting.judge_predictions(rounding, model, everyone, predicted, found, k, used)
    if predicted is None:
        return replace(result, predictions=findings)

    def again(looser: Rounding, sample: Indices) -> Graded:
        near = search_some(looser.dataset, sample, found.indices.shape[1])
        return predicting.judge_predictions(looser, model, sample, predicted[sample], near, k)

    findings = predicting.with_worst(findings, rounding, model, predicted, k, worst)
    others = hints.other_declarations(rounding, findings, "prediction", again)
    return replace(result, predictions=findings, hints=(*result.hints, *others))
