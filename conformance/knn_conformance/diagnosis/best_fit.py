"""Chooses among the hypotheses that fit, by the evidence of every operation together."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from knn_conformance.diagnosis.all_hypotheses import hypotheses_for
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.cause import Cause
from knn_conformance.diagnosis.codes import Topic
from knn_conformance.diagnosis.constants import added_constants
from knn_conformance.diagnosis.fitting import Fit, explain
from knn_conformance.diagnosis.hypothesis import Hypothesis

# Any small disturbance can tip a near-tie, so these need more than a few tipped ones.
_SMALL_CHANGES = (Topic.ROUNDING, Topic.EPSILON, Topic.TOLERANCE)
_EASILY_MISTAKEN = (*_SMALL_CHANGES, Topic.FLOAT32, Topic.EXPANDED)
_FEW = 3
_MANY = 6
_PLENTY = 30


def simulated_causes(
    failed: Mapping[str, Sequence[AnsweredCall]],
    passed: Mapping[str, Sequence[AnsweredCall]],
    variants_of: Callable[[AnsweredCall], Sequence[AnsweredCall]],
) -> dict[str, tuple[Cause, list[AnsweredCall]]]:
    """For each operation that a hypothesis explains: the cause, and the failures that it leaves out.

    `variants_of` gives the answers to further calls that are like one of the failures.
    """
    rivals: dict[str, list[Fit]] = {}
    support: Counter[Hypothesis] = Counter()
    # The operation with the most failures says the most, and what explains it is tried first on the rest.
    for operation in sorted(failed, key=lambda name: -len(failed[name])):
        fitting = hypotheses_for(failed[operation][0].outcome.call.operation)
        fitting += added_constants(failed[operation])
        supported = [hypothesis for hypothesis in support if hypothesis in fitting]
        leading = [hypothesis for hypothesis in supported if support[hypothesis] >= _MANY]
        found = explain(leading, failed[operation], passed[operation])
        if not found or not found[0].is_complete:
            found = explain(list(dict.fromkeys([*supported, *fitting])), failed[operation], passed[operation])
        rivals[operation] = found
        support.update({each.hypothesis: len(each.reproduced) for each in found})

    chosen = {}
    failures = sum(map(len, failed.values()))
    for operation, found in rivals.items():
        most = max((support[each.hypothesis] for each in found), default=0)
        best = [each for each in found if support[each.hypothesis] == most]
        if best and most < _FEW and _is_convincing(best, most, failures):
            # One of hundreds of hypotheses can match a few answers by chance, but not fresh ones too.
            variants = variants_of(best[0].reproduced[0])
            best = [each for each in best if all(map(each.predicts, variants))]
        if best and _is_convincing(best, most, failures):
            cause = _cause(best)
            others = [each for each in best if each.hypothesis.code != cause.code]
            rival = _cause(others) if others and most < _MANY and not best[0].is_telling else None
            chosen[operation] = (
                replace(cause, rival=rival),
                best[0].left_out_of(failed[operation]),
            )
    return chosen


def _is_convincing(best: Sequence[Fit], support: int, failures: int) -> bool:
    first = best[0]
    topic, is_partial = first.hypothesis.topic, 10 * len(first.unexplained) > len(first.reproduced)
    if topic in _SMALL_CHANGES and is_partial and not first.is_telling:
        return False  # A larger change of any kind tips the same near-ties, and these others too.
    if topic is Topic.FLOAT32 and all(each.symptom.code == "value-not-finite" for each in first.reproduced):
        return False  # Any overflow gives these answers.
    if support >= _PLENTY:
        return True
    # A few answers do not outweigh many more that the hypothesis leaves unexplained.
    least_share = 1 / 3 if support >= _MANY else 2 / 3
    if support < least_share * failures and not first.is_final:
        return False
    if first.scope and support < min(_MANY, failures):
        return False
    if support == 1 and any(scope.code == "when-large" for scope in first.scope):
        return False  # The first failure of a run is often its largest call so far, so no pass tests this.
    if support >= _MANY or (first.is_telling and not first.unexplained and support > 1):
        return True
    if topic is Topic.EPSILON and first.hypothesis.declares and first.is_complete and support > 1:
        return True  # A guard that programs have on purpose, and that votes seldom show.
    if len({each.hypothesis.topic for each in best}) > 1 or first.unexplained:
        return False
    if first.is_telling:
        return True
    return topic not in _EASILY_MISTAKEN and (support > 1 or not first.scope) and first.has_one_way


def _cause(alike: Sequence[Fit]) -> Cause:
    """The first one's, with its number given no more exactly than the answers show it."""
    fit, first = alike[0], alike[0].hypothesis
    if not isinstance(first.value, int | float):
        return Cause(first.code, first.value or "", first.declares)
    values = (each.hypothesis.value for each in alike if each.hypothesis.code == first.code)
    least, *_, most = 2 * sorted(value for value in values if isinstance(value, int | float))
    # Choices, unlike measured numbers, are the same for a constant near the one that was tried.
    is_exact = fit.is_telling or (fit.is_complete and isinstance(least, int))
    is_narrow = least == most or (not is_exact and most < 2 * least)
    number = f"{least:g}" if is_narrow else f"{least:g} to {most:g}"
    return Cause(first.code, number if is_exact else f"about {number}", first.declares)
