"""Chooses among the hypotheses that fit, by the evidence of every operation together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from knn_conformance.diagnosis.all_hypotheses import hypotheses_for
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.cause import Cause
from knn_conformance.diagnosis.codes import Topic
from knn_conformance.diagnosis.fitting import Fit, explain
from knn_conformance.diagnosis.hypothesis import Hypothesis

# Any small disturbance can tip a near-tie, so these need more than a few tipped ones.
_EASILY_MISTAKEN = (Topic.FLOAT32, Topic.EXPANDED, Topic.ROUNDING, Topic.EPSILON, Topic.TOLERANCE)
_MANY = 6
_PLENTY = 30


def modelled_causes(
    failed: Mapping[str, Sequence[AnsweredCall]], passed: Mapping[str, Sequence[AnsweredCall]]
) -> dict[str, tuple[Cause, list[AnsweredCall]]]:
    """For each operation that a hypothesis explains: the cause, and the failures that it leaves out."""
    rivals: dict[str, list[Fit]] = {}
    support: Counter[Hypothesis] = Counter()
    # The operation with the most failures says the most, and what explains it is tried first on the rest.
    for operation in sorted(failed, key=lambda name: -len(failed[name])):
        fitting = hypotheses_for(failed[operation][0].outcome.call.operation.result)
        leading = [hypothesis for hypothesis in support if support[hypothesis] >= _MANY]
        found = explain(leading, failed[operation], passed[operation])
        if not found or found[0].unexplained or found[0].contradictions:
            found = explain(list(dict.fromkeys([*support, *fitting])), failed[operation], passed[operation])
        rivals[operation] = found
        support.update({each.hypothesis: len(each.reproduced) for each in found})

    chosen = {}
    failures = sum(map(len, failed.values()))
    for operation, found in rivals.items():
        most = max((support[each.hypothesis] for each in found), default=0)
        best = [each for each in found if support[each.hypothesis] == most]
        if best and _is_convincing(best, most, failures):
            cause = _cause([each.hypothesis for each in best])
            others = [each.hypothesis for each in best if each.hypothesis.code != cause.code]
            rival = _cause(others) if others and most < _MANY and not best[0].is_telling else None
            chosen[operation] = replace(cause, scope=best[0].scope, rival=rival), best[0].unexplained
    return chosen


def _is_convincing(best: Sequence[Fit], support: int, failures: int) -> bool:
    first = best[0]
    if support >= _PLENTY:
        return True
    # A few answers do not outweigh many more that the hypothesis leaves unexplained.
    least_share = 1 / 3 if support >= _MANY else 2 / 3
    if support < least_share * failures and not first.is_final:
        return False
    if first.scope and support < min(_MANY, failures):
        return False
    if support >= _MANY or (first.is_telling and not first.unexplained and support > 1):
        return True
    if len({each.hypothesis.topic for each in best}) > 1 or first.unexplained:
        return False
    if first.is_telling:
        return True
    return (
        first.hypothesis.topic not in _EASILY_MISTAKEN
        and (support > 1 or not first.scope)
        and first.has_one_way
    )


def _cause(alike: Sequence[Hypothesis]) -> Cause:
    """The first one's, with a range for its number if the answers do not tell that from others."""
    first = alike[0]
    values = [each.value for each in alike if each.code == first.code]
    numbers = [value for value in values if isinstance(value, int | float)]
    ends = dict.fromkeys(f"{end(numbers):g}" for end in (min, max)) if numbers else [str(first.value or "")]
    return Cause(first.code, " to ".join(ends), first.declares)
