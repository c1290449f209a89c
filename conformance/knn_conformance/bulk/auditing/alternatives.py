"""Finds the other metric, or the other model, under which wrong answers would be right."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from knn_conformance.bulk.auditing.findings import Graded, NeighbourFindings, ShownCause
from knn_conformance.bulk.auditing.grading import sample_of
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.auditing.sets import count_found
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import search_some
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import METRIC_KINDS, as_record
from knn_conformance.search.arrays import Indices
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.spec.declaration import AVERAGES, KEYS
from knn_reference import MalformedInput
from knn_reference.metrics import Metric, parse_metric

_FIRST, _SAMPLE, _CONFIRMING = 4, 32, 256
_TELLING = 3
_MOST_SCALES, _UNEVEN = 128, 1.25
_JUST_INSIDE = 2.0**-18
"""A share of the radius that float32 does not round away."""
_USUAL_K = (5, 20)
"""scikit-learn's defaults, for predictions and for outlier factors."""
_MOST_VALUES = 1 << 24
"""In more data than this, a search under every metric takes longer than a hint is worth."""


def other_metrics(rounding: Rounding) -> Iterator[tuple[ShownCause, Rounding]]:
    """Each metric that needs no parameter, with what to say if it fits."""
    dataset, metric = rounding.dataset, rounding.metric
    if dataset.precomputed:
        return
    others = {}
    if metric.scales:
        cause = ShownCause(
            "scales-ignored", "the scales are ignored: the answers fit the metric without them"
        )
        others[cause] = replace(metric, scales=None)
    # On bits, several metrics give one order. The one that is meant for bits is then the likeliest.
    kinds = sorted(
        METRIC_KINDS.values(), key=lambda kind: kind.bytes_may_be_bits != dataset.kind.bytes_may_be_bits
    )
    for name, kind in ((kind.name, kind) for kind in kinds):
        with suppress(MalformedInput):
            other = parse_metric(name)
            other.require_width(dataset.train.values.shape[1], "the rows")
            if not kind.is_given and name != metric.name:
                sentence = f"another metric: the answers fit --metric {name}, and not {metric.name}"
                others[ShownCause("other-metric", sentence)] = other
    for cause, other in chain(others.items(), _rescalings(dataset)):
        seen, given = (replace(each, metric=other) for each in (dataset, rounding.given))
        yield cause, replace(rounding, dataset=seen, given=given)


def _rescalings(dataset: Dataset) -> Iterator[tuple[ShownCause, Metric]]:
    """What the usual first step of a pipeline does to distances."""
    count, width = dataset.train.values.shape
    if dataset.metric.scales or dataset.filter or width > _MOST_SCALES or count * width > _MOST_VALUES:
        return
    rows = np.asarray(dataset.train.values[:], np.float64)
    for measure, spreads in (("standard deviation", rows.std(axis=0)), ("range", np.ptp(rows, axis=0))):
        sentence = (
            f"the columns were rescaled: the answers fit each one divided by its {measure};"
            " pass the rescaled data, or --scales"
        )
        with suppress(MalformedInput):  # The metric takes no scales.
            scaled = parse_metric(
                as_record(dataset.metric) | {"scales": np.where(spreads, spreads, 1).tolist()}
            )
            if spreads.max() > _UNEVEN * spreads.min():
                yield ShownCause("columns-rescaled", sentence), scaled


def metric_of_neighbours(
    rounding: Rounding, answers: Indices, found: NeighbourFindings
) -> Iterator[ShownCause]:
    """The metric under which most of the misses are none. Only the likeliest is searched in earnest."""
    dataset, k = rounding.dataset, found.k
    missing = np.flatnonzero(
        (found.found < found.places) & (found.places == k) & (answers[:, :k] >= 0).all(axis=1)
    )
    if len(missing) < min(_TELLING, dataset.query_count):
        return
    sample = sample_of(missing, _SAMPLE)
    answered, misses = answers[sample, :k], k * len(sample) - int(found.found[sample].sum())
    rivals = search_some(dataset, sample, min(4 * k, dataset.available)).indices
    likely = [
        (count, place, *pair)
        for place, pair in enumerate(other_metrics(rounding))
        if 2 * (count := _outdone(pair[1].dataset, sample, answered, rivals)) < misses
    ]
    checked = np.union1d(sample, sample_of(np.flatnonzero(found.places == k), 2 * _SAMPLE))
    misses = k * len(checked) - int(found.found[checked].sum())
    for _, _, cause, other in sorted(likely)[:_TELLING]:
        with suppress(KnncheckError):  # Some row is not valid under it.
            near = search_some(other.dataset, checked, k)
            if (
                _tells_rows_apart(near)
                and 4 * (k - count_found(answers[checked], near, dataset.row_count)).sum() < misses
            ):
                yield cause
                return


def _tells_rows_apart(near: Neighbours) -> bool:
    """Under a metric by which most rows tie, any answer fits."""
    return bool(np.median(near.tie_counts) <= 4 * near.indices.shape[1])


def _outdone(dataset: Dataset, queries: Indices, answered: Indices, rivals: Indices) -> int:
    """How many of the answered rows are surely not neighbours, going by these rivals alone."""
    count, k = 0, answered.shape[1]
    for query, own, others in zip(queries.tolist(), answered, rivals, strict=True):
        rows = np.append(own, np.setdiff1d(others[others >= 0], own))
        z, x = (
            np.asarray(each, np.float64)
            for each in (dataset.asked.values[[query]], dataset.train.values[rows])
        )
        distances = dataset.kind.plain(z, x, dataset.metric)[0]
        count += k - np.count_nonzero(distances[:k] <= np.sort(distances)[k - 1])
    return int(count)


def _fits(findings: Graded, queries: Indices, again: Callable[[Indices], Graded]) -> bool:
    """Whether another reading makes wrong queries right, and spoils none of the others."""
    wrong = findings.wrong
    if len(wrong) < _TELLING and len(queries) > _CONFIRMING:
        return False
    confirming = np.union1d(sample_of(wrong, _SAMPLE), sample_of(queries, _CONFIRMING))
    return not again(sample_of(wrong, _FIRST)).doubted.size and not again(confirming).wrong.size


def metric_of_numbers(
    rounding: Rounding,
    findings: Graded,
    queries: Indices,
    again: Callable[[Rounding, Indices], Graded],
    k: int | None,
) -> Iterator[ShownCause]:
    """`k` is None for numbers that are judged with no search."""
    if not findings.wrong.size or (k and np.prod(rounding.dataset.train.values.shape) > _MOST_VALUES):
        return
    for cause, other in other_metrics(rounding):
        with suppress(KnncheckError):  # Some row is not valid under it.
            is_telling = not k or _tells_rows_apart(search_some(other.dataset, findings.wrong[:_FIRST], k))
            if is_telling and _fits(findings, queries, partial(again, other)):
                yield cause
                return


def other_model(
    dataset: Dataset,
    model: Model,
    findings: Graded,
    queries: Indices,
    again: Callable[[Model, Indices], Graded],
) -> Iterator[ShownCause]:
    if not findings.wrong.size:
        return
    for cause, other in _other_models(dataset, model):
        if _fits(findings, queries, partial(again, other)):
            yield cause
            return


def other_k(
    k: int, most: int, findings: Graded, queries: Indices, again: Callable[[int, Indices], Graded]
) -> Iterator[ShownCause]:
    if len(findings.wrong) < _TELLING:
        return
    for other in dict.fromkeys((k + 1, k - 1, k + 2, k - 2, *_USUAL_K)):
        if other != k and 1 <= other <= most and _fits(findings, queries, partial(again, other)):
            yield ShownCause("other-k", f"another k: the answers fit -k {other}, and not {k}")
            return


def _other_models(dataset: Dataset, model: Model) -> Iterator[tuple[ShownCause, Model]]:
    if model.radius:
        sentence = f"rows at the radius are left out: the answers fit a distance below {model.radius!r}"
        inside = model.radius - abs(model.radius) * _JUST_INSIDE
        yield ShownCause("boundary-left-out", sentence), replace(model, radius=inside)
    for weights in KEYS["weights"].values:
        if weights != model.weights and not dataset.kind.can_be_negative:
            fit = f"the answers fit --weights {weights}, and not {model.weights}"
            ignored = ShownCause("weights-ignored", f"the model ignores its weights: {fit}")
            cause = ignored if weights == "uniform" else ShownCause("other-weights", f"other weights: {fit}")
            yield cause, replace(model, weights=weights)
    for average in () if model.classifies else AVERAGES:
        if average != model.average and (average in ("arithmetic", "median") or (model.values > 0).all()):
            sentence = f"another average: the answers fit --average {average}, and not {model.average}"
            yield ShownCause("other-average", sentence), replace(model, average=average)
