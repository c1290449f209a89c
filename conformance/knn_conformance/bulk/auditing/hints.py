"""Tests the usual explanations of wrong answers, and names only those that hold."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from knn_conformance.bulk.auditing.digits import digits_of
from knn_conformance.bulk.auditing.findings import Audit, Graded, NeighbourFindings, mean_recall
from knn_conformance.bulk.auditing.grading import sample_of
from knn_conformance.bulk.auditing.inputs import as_seen
from knn_conformance.bulk.auditing.listing import Listing
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.auditing.sets import count_found
from knn_conformance.bulk.dataset import Dataset, metric_of
from knn_conformance.bulk.files.source import LoadedArray
from knn_conformance.bulk.stored_answers import PADDING
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Indices
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.spec.declaration import as_flags

SAMPLE = 32
_MEASURED = 0.001
"""Numbers with fewer than three decimals are more likely the data itself than a rounded export."""
_MOST_VALUES_TO_ROUND = 1 << 26


def other_declarations(
    rounding: Rounding, findings: Graded, noun: str, again: Callable[[Rounding, Indices], Graded]
) -> Iterator[str]:
    """Judge a sample of the doubted queries again under looser declarations.

    A flag is named only for answers that it makes right, never for those that it leaves undecided.
    """
    doubted = np.setdiff1d(findings.doubted, np.concatenate([findings.unjudged, findings.coarse]))
    if not doubted.size:
        return
    sample = sample_of(doubted, SAMPLE)
    # `again` may allow more than the verdict did, such as coarse digits, and that is no merit of a flag.
    sample = np.intersect1d(sample, again(rounding, sample).doubted)
    if not sample.size:
        return
    best, flags, cancels = 0, "", False
    for keys, looser in _looser(rounding):
        found = again(looser, sample)
        if (explained := len(sample) - len(found.doubted)) > best:
            best, flags = explained, " ".join(as_flags(keys))
        cancels |= looser is rounding.expanded and 2 * np.isin(found.blind, findings.wrong).sum() > len(
            sample
        )
        if best == len(sample):
            break
    kind = "wrong or undecided" if findings.undecided.size else "wrong"
    if best == len(doubted):
        yield f"{flags} would explain every {kind} {noun}"
    elif 2 * best > len(sample):
        yield f"{flags} would explain {best} of the {len(sample)} {kind} {noun}s that were tried with it"
    elif cancels:
        yield (
            f"in {rounding.declaration.precision}, a matrix product loses this data's distances to"
            " cancellation; if the program uses one, subtract the mean row from its rows and queries first"
        )


def _looser(rounding: Rounding) -> Iterator[tuple[dict[str, str], Rounding]]:
    options: list[tuple[dict[str, str], Rounding]] = [({}, rounding)]
    if rounding.expanded:
        options.append(({"arithmetic": "expanded"}, rounding.expanded))
        yield options[-1]
    if (
        rounding.declaration.precision == "float64"
        and np.prod(rounding.given.train.values.shape) <= _MOST_VALUES_TO_ROUND
    ):
        try:
            dataset = as_seen(rounding.given, "float32")
        except KnncheckError:  # The data does not fit float32.
            return
        for keys, each in options:
            declaration = each.declaration.replace(precision="float32")
            yield {"precision": "float32"} | keys, replace(each, dataset=dataset, declaration=declaration)


def for_a_verdict(audit: Audit) -> Iterator[str]:
    """What to do about the queries that are undecided or not judged."""
    if audit.outcome != "no verdict":
        return
    precision, deciding = audit.declaration.precision, audit.deciding
    wider = "run the program in float64, if it is not so already, and pass --precision float64"
    recall = "; for an approximate index, pass --min-recall" * (audit.neighbours_outcome == "no verdict")
    if any(each.at_worst.size for each in deciding):
        remedy = wider if precision == "float32" else "look at those queries in the output of knncheck truth"
        yield (
            f"some answers need more error than real {precision} programs make, though less than the worst"
            f" case, so they are probably wrong. To be sure, {remedy}{recall}"
        )
    if any(each.blind.size for each in deciding):
        remedy = wider if precision == "float32" else "have the program subtract coordinates before squaring"
        yield (
            f"on this data {precision} rounding would excuse even a poor answer."
            f" Centre the data if the metric allows it, or {remedy}{recall}"
        )
    if audit.neighbours and audit.recall is None:
        yield "no query has a row to find under this filter; check --match and --where"
    for name, each in audit.sections.items():
        if each.coarse.size:
            yield (
                f"the {name.replace('_', ' ')} were saved {each.digits}, which is too few to tell a right one"
                " from a wrong one. Save them with more digits"
            )
        if each.unjudged.size and audit.radius is not None:
            yield (
                "too many rows lie within rounding of the radius to try every choice that the program had."
                " Run it with a radius that lies between the distances of your data"
            )
        elif each.unjudged.size and each is not audit.distances:
            used = "Declare" if each is audit.outlier_scores else "Pass its neighbours as --answers, declare"
            yield (
                "too many rows compete for some queries' places to try every choice that the program had."
                f" {used} its --ties rule, or remove repeated rows"
            )


def other_vectors(audit: Audit, given: Dataset, listed: Listing) -> Iterator[str]:
    """If the store's vectors are not quite those that were read, that moves most distances, not a few."""
    if audit.distances:
        if 2 * (len(audit.distances.doubted) - len(audit.distances.coarse)) <= np.count_nonzero(
            (listed.rows != PADDING).any(axis=1)
        ):
            return
    elif not (audit.order and audit.order.wrong.size):
        return
    if audit.min_recall is not None:
        yield "if the store keeps its vectors with loss, as a quantiser does, pass --distance-error"
    for source in (given.train, given.asked) if audit.distances and listed.from_store else ():
        digits = digits_of(np.asarray(source.values[:SAMPLE]))
        if digits and digits.words.startswith("with") and digits.slack.max() < _MEASURED:
            yield f"{source.name} was saved {digits.words}; if the store's vectors have more, export them all"


def overridden_metric(dataset: Dataset, answers: LoadedArray) -> Iterator[str]:
    if metric_of(answers) != dataset.metric:
        yield f"{answers.name} is meant for the metric {answers.metric:.200}, which the options override"


def misreadings(
    dataset: Dataset, answers: Indices, truth: Neighbours, findings: NeighbourFindings
) -> Iterator[str]:
    if not findings.wrong.size or findings.recall is None:
        return
    if dataset.queries is None and (answers == np.arange(len(answers))[:, None]).any(axis=1).mean() > 0.5:
        yield "a self-search leaves out each query's own row; to keep it, pass the same file as --queries"
    elif (
        dataset.row_ids is None
        and len(answers) > 2
        and findings.k > 1
        and (answers[:, 0] == np.arange(len(answers))).all()
        and (answers[:, 0] != truth.indices[:, 0]).any()
    ):
        yield "the first column counts the queries; if it is an index, leave it out with FILE.csv:-0"
    if dataset.row_ids is None and not (answers == 0).any():
        shifted = count_found(np.maximum(answers - 1, PADDING), truth, dataset.row_count)
        recall = float(mean_recall(shifted, findings.places) or 0)
        if 1 - recall < (1 - findings.recall) / 2:  # The shift mends most of the misses.
            yield f"rows count from 0; with 1 taken from each answer, recall is {recall:.4g}"
