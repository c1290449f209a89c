"""The audit of what a model makes of neighbours: predictions, class probabilities and outlier scores."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from knn_conformance.bulk.auditing import alternatives, hints
from knn_conformance.bulk.auditing.digits import digits_of, with_digits
from knn_conformance.bulk.auditing.findings import (
    Audit,
    Graded,
    PredictionFindings,
    ScoreFindings,
    ShownCause,
)
from knn_conformance.bulk.auditing.grading import COARSE, sample_of
from knn_conformance.bulk.auditing.in_range import judge_in_range, usual_count
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.listing import Listing
from knn_conformance.bulk.auditing.outliers import OutlierJudge, Searched
from knn_conformance.bulk.auditing.predictions import judge_predictions, with_worst
from knn_conformance.bulk.auditing.rounding import Rounding, choices
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.files import columns
from knn_conformance.bulk.searching import Resources, search_all, search_some
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Doubles, Indices
from knn_conformance.search.neighbours import Neighbours

_SCIKIT_LEARN_GUARD = "add:1e-10"
_SAMPLE, _LARGEST = 256, 16
_MOST_VALUES = 1 << 18
"""Outlier scores need a whole search under each other reading, so hints are only for so much data."""


def predicting_queries(dataset: Dataset, k: int) -> Indices:
    """All of them, but for the rows of a self-search that do not exist."""
    queries = np.arange(dataset.query_count)
    if dataset.filter and dataset.queries is None:
        queries = queries[dataset.filter.exists]
    for query in queries[choices(dataset)[queries] < k][:1].tolist():
        seen = f"query {dataset.query_id(query)!r} sees only {choices(dataset)[query]}"
        raise KnncheckError(f"a prediction needs {k} rows, but {seen}", "leave out such queries, or lower -k")
    return queries


def with_predictions(
    result: Audit,
    rounding: Rounding,
    model: Model,
    predicted: Array | None,
    saved: bool,
    listed: Listing | None,
    found: Neighbours,
    worst: int,
) -> Audit:
    """Each of several outputs is judged by itself."""
    if not model.outputs:
        return _with_output(result, rounding, model, predicted, saved, listed, found, worst)
    parts, remarks = [], defaultdict[str | ShownCause, list[str]](list)
    for column, name in enumerate(model.outputs):
        alone = replace(model, values=model.values[:, column], outputs=())
        given = None if predicted is None else predicted[:, column]
        blank = replace(result, causes=(), hints=())
        part = _with_output(blank, rounding, alone, given, saved, listed, found, worst)
        assert part.predictions is not None
        named = [replace(each, output=name) for each in part.predictions.worst]
        parts.append(replace(part.predictions, worst=named))
        for remark in list[str | ShownCause]((*part.causes, *part.hints)):
            remarks[remark].append(name)
        worst -= len(named)
    shown = (each if len(names) == len(parts) else _only_for(names, each) for each, names in remarks.items())
    return result.adding(*shown, predictions=PredictionFindings.joined(parts))


def _only_for(outputs: list[str], remark: str | ShownCause) -> str | ShownCause:
    scope = f"for output{'s' * (len(outputs) > 1)} {columns.listed(outputs)}, "
    return scope + remark if isinstance(remark, str) else replace(remark, sentence=scope + remark.sentence)


def _with_output(
    result: Audit,
    rounding: Rounding,
    model: Model,
    predicted: Array | None,
    saved: bool,
    listed: Listing | None,
    found: Neighbours,
    worst: int,
) -> Audit:
    queries, used = predicting_queries(rounding.dataset, result.k), {}
    k = result.k if model.radius is None else usual_count(rounding.dataset, queries, found, model.radius)
    section = "probabilities" if model.gives_shares else "predictions"
    if listed is not None and result.neighbours is not None:
        exact = np.flatnonzero(result.neighbours.found == k).tolist()
        used = {query: np.unique(listed.rows[query])[-k:] for query in exact}

    def judged(looser: Rounding, other: Model, sample: Indices, slack: Doubles | None) -> PredictionFindings:
        given = None if predicted is None else predicted[sample]
        is_same = looser.dataset is rounding.dataset
        near = found.only(sample) if is_same else search_some(looser.dataset, sample, found.indices.shape[1])
        if other.radius is not None:
            return judge_in_range(looser, other, sample, given, near, slack)
        return judge_predictions(looser, other, sample, given, near, k, used, slack)

    findings = judged(rounding, model, queries, None)
    if predicted is None:
        return result.adding(predictions=findings)
    is_number = model.gives_shares or not model.classifies
    digits = digits_of(predicted) if saved and is_number and findings.doubted.size else None

    def again(looser: Rounding, sample: Indices, other: Model = model) -> Graded:
        if other.weights != "uniform" and looser.dataset.kind.can_be_negative:
            return findings
        return judged(looser, other, sample, digits.slack[sample] if digits else None)

    def with_k(other: int, sample: Indices) -> Graded:
        near = search_some(rounding.dataset, sample, min(other + 1, rounding.dataset.available))
        slack = digits.slack[sample] if digits else None
        return judge_predictions(rounding, model, sample, predicted[sample], near, other, None, slack)

    fine = COARSE * (1 if model.gives_shares else _scatter(model.values)) / k
    findings = with_digits(findings, predicted, digits, fine, lambda sample: again(rounding, sample))
    findings = with_worst(findings, rounding, model, predicted, k, worst)
    causes = [
        *alternatives.other_model(
            rounding.dataset, model, findings, queries, lambda other, sample: again(rounding, sample, other)
        )
    ] or [*alternatives.metric_of_numbers(rounding, findings, queries, again, k)]
    if not causes and model.radius is None:
        most = int(choices(rounding.dataset)[queries].min())
        causes = [*alternatives.other_k(k, most, findings, queries, with_k)]
    found_hints = hints.other_declarations(
        rounding, findings, "answer" if model.gives_shares else "prediction", again
    )
    if model.radius is not None and k == rounding.dataset.available and findings.wrong.size and not causes:
        result = result.adding(f"every row is in range; is --radius in the unit of {rounding.metric.name}?")
    return result.adding(*causes, *found_hints, **{section: findings})


def _scatter(targets: Array) -> float:
    """How far a target usually lies from the median one, whatever a few outliers do."""
    gaps = np.abs(targets - np.median(targets))
    return float(np.median(gaps[gaps > 0])) if gaps.any() else float(np.abs(targets[0]))


def with_outlier_scores(
    result: Audit,
    rounding: Rounding,
    stored: Array,
    found: Neighbours,
    guessing: bool,
    resources: Resources,
    worst: int,
) -> Audit:
    """With `guessing`, the guard on a density was not declared."""
    everyone, k = np.arange(result.query_count), result.k
    # No outlier factor is below zero, so scikit-learn's opposite sign is plain to see.
    negated = np.count_nonzero(stored < 0) > np.count_nonzero(stored > 0)
    scores = stored.astype(np.float64) * (-1 if negated else 1)
    digits = digits_of(stored)

    def searched(model: Rounding, count: int, near: Neighbours | None = None) -> Searched:
        wanted = min(count + 1, model.dataset.available)
        return Searched(model, near or search_all(model.dataset, wanted, replace(resources, progress=None)))

    def outliers_under(model: Rounding, count: int = k) -> OutlierJudge:
        points = searched(model, count, found if model.dataset is rounding.dataset and count == k else None)
        if model.dataset.queries is None:
            return OutlierJudge(points, points, count)
        seen, as_read = (replace(each, queries=None) for each in (model.dataset, model.given))
        return OutlierJudge(points, searched(replace(model, dataset=seen, given=as_read), count), count)

    def given(sample: Indices) -> tuple[Indices, Array, Array | float]:
        return sample, scores[sample], digits.slack[sample] if digits else 0.0

    outliers, guard = outliers_under(rounding), rounding.declaration.lof_duplicates
    if guessing:
        guards, sample = [guard, _SCIKIT_LEARN_GUARD][:: -1 if negated else 1], sample_of(everyone, _SAMPLE)
        sample = np.union1d(sample, np.argsort(scores)[-_LARGEST:])
        guard = min(guards, key=lambda each: len(outliers.glance(each, *given(sample)).wrong))
    graded = outliers.judge(guard, everyone, scores)
    findings = ScoreFindings(negated=bool(negated), lof_duplicates=guard, **vars(graded))
    findings = with_digits(
        findings, stored, digits, COARSE / k, lambda sample: outliers.judge(guard, *given(sample))
    )
    worked = [
        outliers.worked(guard, point, float(scores[point])) for point in findings.wrong[:worst].tolist()
    ]
    result = result.adding(outlier_scores=replace(findings, worst=worked))
    if not findings.doubted.size or np.prod(rounding.dataset.train.values.shape) > _MOST_VALUES:
        return result

    def again(other: Rounding, sample: Indices) -> Graded:
        if other.dataset.kind.can_be_negative:
            return findings
        return outliers_under(other).glance(guard, *given(sample))

    def with_k(other: int, sample: Indices) -> Graded:
        return outliers_under(rounding, other).glance(guard, *given(sample))

    found_hints = [*hints.other_declarations(rounding, findings, "score", again)]
    if found_hints or 2 * len(findings.doubted) < len(everyone):
        return result.adding(*found_hints)
    causes = [*alternatives.metric_of_numbers(rounding, findings, everyone, again, k)]
    most = rounding.dataset.row_count - 1
    return result.adding(*causes or alternatives.other_k(k, most, findings, everyone, with_k))


def check_outlier_data(dataset: Dataset, k: int) -> None:
    if dataset.filter:
        raise KnncheckError(
            "outlier scores are not judged under --match or --where",
            "pass only the rows that the model was fitted on",
        )
    if dataset.kind.can_be_negative:
        raise KnncheckError(f"there is no local density among these rows under {dataset.metric.name}")
    dataset.check_outlier_k(k)
