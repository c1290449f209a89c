"""The audit of lists of neighbours: their rows, their order and their distances."""

from dataclasses import replace

import numpy as np

from knn_conformance.bulk.auditing import alternatives, filters, hints, lists, patterns, sets
from knn_conformance.bulk.auditing.digits import digits_of, with_digits
from knn_conformance.bulk.auditing.findings import Audit, Graded, ShownCause, by_grade
from knn_conformance.bulk.auditing.grading import COARSE, Grade
from knn_conformance.bulk.auditing.listing import IGNORED, Listing
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.searching import search_some
from knn_conformance.bulk.stored_answers import PADDING
from knn_conformance.search.arrays import Indices
from knn_conformance.search.neighbours import Neighbours


def with_lists(result: Audit, rounding: Rounding, listed: Listing, truth: Neighbours, worst: int) -> Audit:
    dataset = rounding.dataset
    result = _with_neighbours(result, rounding, listed.rows, truth, worst)
    assert result.neighbours is not None
    shifted = [*patterns.shifted_ids(dataset, listed.rows, truth, result.neighbours)]
    if dataset.filter or listed.from_store:
        returned = filters.judge_returned(dataset, listed.rows, result.k, worst)
        causes = filters.causes_of(dataset, listed.rows, returned, result.neighbours)
        result = result.adding(*causes, returned=returned)
    if shifted:  # That brings in deleted rows and those of other tenants too.
        result = replace(result, causes=tuple(shifted))
    if result.min_recall is not None and not listed.from_store:
        return replace(result, not_judged=("order and distances, because --min-recall lets recall decide",))
    # A row that the filter hides is already wrong, and may have no vector to measure.
    listed = listed.without(filters.excluded_in(dataset, listed.rows))
    result = replace(result, not_judged=listed.not_judged)
    if listed.ordered:
        result = _with_order(result, rounding, listed, truth, worst)
    if listed.distances is not None:
        result = _with_distances(result, rounding, listed, truth, worst)
    if result.hints or result.causes or rounding.loss:
        return result
    return result.adding(*hints.other_vectors(result, rounding.given, listed))


def _with_neighbours(
    result: Audit, rounding: Rounding, answers: Indices, truth: Neighbours, worst: int
) -> Audit:
    dataset, everyone = rounding.dataset, np.arange(result.query_count)
    findings = sets.with_details(
        sets.judge_sets(rounding, everyone, answers, truth), dataset, answers, truth, worst
    )

    def again(looser: Rounding, sample: Indices) -> Graded:
        return sets.judge_sets(looser, sample, answers[sample], search_some(looser.dataset, sample, result.k))

    result = replace(result, neighbours=findings)
    if result.neighbours_outcome == "pass":
        return result
    found = [*hints.misreadings(dataset, answers, truth, findings)]
    found += hints.other_declarations(rounding, findings, "answer", again)
    causes = alternatives.metric_of_neighbours(rounding, answers, findings) if findings.wrong.size else ()
    return result.adding(*found, *causes)


def _with_order(result: Audit, rounding: Rounding, listed: Listing, truth: Neighbours, worst: int) -> Audit:
    def again(looser: Rounding, sample: Indices) -> Graded:
        near = search_some(looser.dataset, sample, result.k)
        return lists.judge_order(looser, sample, listed.only(sample), near)

    everyone = np.arange(result.query_count)
    order = lists.judge_order(rounding, everyone, listed, truth, worst)
    backwards = listed.reversed()
    if order.wrong.size and not lists.judge_order(rounding, everyone, backwards, truth).wrong.size:
        result = result.adding(ShownCause("farthest-first", "the lists are in reverse order, farthest first"))
    return result.adding(*hints.other_declarations(rounding, order, "order", again), order=order)


def _with_distances(
    result: Audit, rounding: Rounding, listed: Listing, truth: Neighbours, worst: int
) -> Audit:
    assert listed.distances is not None
    everyone, every_form = np.arange(result.query_count), tuple(rounding.dataset.kind.stored_forms)
    stored = np.where(listed.rows == PADDING, 0, listed.distances).astype(listed.distances.dtype)
    digits = digits_of(stored) if listed.saved else None
    lenient = replace(listed, slack=digits.slack if digits else None)
    form, share = lists.best_form(rounding, everyone, lenient, truth, listed.forms or every_form)

    def judged(model: Rounding, sample: Indices, read_as: str = form) -> Graded:
        return lists.judge_distances(model, sample, lenient.only(sample), truth.only(sample), read_as)

    def in_any_form(model: Rounding, sample: Indices) -> Graded:
        found = (judged(model, sample, each) for each in model.dataset.kind.stored_forms)
        return min(found, key=lambda each: len(each.doubted))

    findings = lists.judge_distances(rounding, everyone, listed, truth, form)
    sizes = np.abs(stored[np.isfinite(stored) & (stored != 0)])
    fine = COARSE * float(np.median(sizes)) if sizes.size else 0.0
    findings = with_digits(findings, stored, digits, fine, lambda sample: judged(rounding, sample))
    findings = lists.with_worst(findings, rounding, lenient, truth, worst)
    result = result.adding(*hints.other_declarations(rounding, findings, "distance", judged))
    if not findings.wrong.size:
        return result.adding(distances=findings)

    other, other_share = lists.best_form(rounding, everyone, lenient, truth, every_form)
    expected, misfits = lists.compared(findings, rounding, lenient, truth)
    # Under Hamming distance any two rows of real numbers are at 1, so one number alone shows no metric.
    varies = len(np.unique(stored[listed.rows != PADDING])) > 1
    is_unclear = listed.scores or not listed.forms
    never_fit = len(findings.wrong) == np.count_nonzero((listed.rows != PADDING).any(axis=1))
    if other_share > max(share, 0.5):
        result = replace(result, hints=(f"the stored distances fit --distances-are {other}", *result.hints))
        never_fit = listed.scores and not judged(rounding, everyone, other).wrong.size
    elif varies and (
        causes := [*alternatives.metric_of_numbers(rounding, findings, everyone, in_any_form, k=None)]
    ):
        result, never_fit = result.adding(*causes), False
    elif causes := [*patterns.common_factor(lenient, expected)]:
        unit = f"if that is only another unit, divide them by it, or pass --distances-are {IGNORED}"
        result = result.adding(*causes, unit)
    elif is_unclear and never_fit:
        result = result.adding(
            "the file has no convention for its distances, and no usual one fits;"
            f" pass --distances-are with their form, or with {IGNORED}"
        )
    else:
        result = result.adding(*patterns.stale_vectors(rounding.dataset, listed.rows, misfits))
    if is_unclear and never_fit:
        # With no convention to go by, such numbers may mean something else.
        findings = replace(findings, worst=[], **by_grade(everyone, np.full(len(everyone), Grade.UNJUDGED)))
    return result.adding(distances=findings)
