"""Tests the usual explanations of wrong answers, and names only those that hold."""

from collections.abc import Callable, Iterator

import numpy as np

from knn_conformance.bulk.auditing.findings import NeighbourFindings
from knn_conformance.bulk.auditing.inputs import PADDING, as_seen
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.auditing.sets import count_found
from knn_conformance.bulk.dataset import Dataset, metric_of
from knn_conformance.bulk.files.source import Source
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Indices
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.spec.declaration import as_flags

SAMPLE = 32
_MOST_VALUES_TO_ROUND = 1 << 26


def other_declarations(
    rounding: Rounding, wrong: Indices, noun: str, still_wrong: Callable[[Rounding, Indices], Indices]
) -> Iterator[str]:
    """Judge a sample of the wrong queries again under looser declarations."""
    if not wrong.size:
        return
    sample = wrong[np.linspace(0, len(wrong) - 1, min(SAMPLE, len(wrong))).round().astype(int)]
    best, flags = 0, ""
    for keys in _looser(rounding):
        try:
            declaration = rounding.declaration.replace(**keys)
            looser = Rounding(as_seen(rounding.dataset, declaration.precision), declaration)
            explained = len(sample) - len(still_wrong(looser, sample))
        except KnncheckError:  # The data does not fit float32.
            continue
        if explained > best:
            best, flags = explained, " ".join(as_flags(keys))
        if best == len(sample):
            break
    if best == len(wrong):
        yield f"{flags} would explain every wrong {noun}"
    elif 2 * best > len(sample):
        yield f"{flags} would explain {best} of the {len(sample)} wrong {noun}s that were tried with it"


def _looser(rounding: Rounding) -> list[dict[str, str]]:
    declaration, options = rounding.declaration, []
    if rounding.metric.p == 2 and declaration.arithmetic != "expanded":
        options.append({"arithmetic": "expanded"})
    if declaration.precision == "float64" and rounding.dataset.train.values.size <= _MOST_VALUES_TO_ROUND:
        options += [{"precision": "float32"} | keys for keys in ({}, *options)]
    return options


def other_metric(dataset: Dataset, answers: Source) -> Iterator[str]:
    if metric_of(answers) != dataset.metric:
        yield f"{answers.name} is meant for the metric {answers.metric:.200}, which the options override"


def misreadings(
    dataset: Dataset, answers: Indices, truth: Neighbours, findings: NeighbourFindings
) -> Iterator[str]:
    if not findings.wrong.size:
        return
    if dataset.queries is None and (answers == np.arange(len(answers))[:, None]).any(axis=1).mean() > 0.5:
        yield "a self-search leaves out each query's own row; to keep it, pass the same file as --queries"
    elif len(answers) > 2 and findings.k > 1 and (answers[:, 0] == np.arange(len(answers))).all():
        yield "the first column counts the queries; if it is an index, leave it out with FILE.csv:-0"
    if not (answers == 0).any():
        shifted = count_found(np.maximum(answers - 1, PADDING), truth, dataset.row_count)
        recall = shifted.mean() / findings.k
        if 1 - recall < (1 - findings.recall) / 2:  # The shift mends most of the misses.
            yield f"rows count from 0; with 1 taken from each answer, recall is {recall:.4g}"
