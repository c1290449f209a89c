"""Chooses among the hypotheses that fit, by the evidence of every operation together."""

from collections import Counter
from collections.abc import Mapping, Sequence

from knn_conformance.diagnosis.evidence import Evidence
from knn_conformance.diagnosis.hypotheses import hypotheses_for
from knn_conformance.diagnosis.model import NUMBER, Hypothesis
from knn_conformance.diagnosis.patterns import Cause
from knn_conformance.diagnosis.trial import Explanation, explain

# Any small disturbance can tip a near-tie, so these need more than a few tipped ones.
_EASILY_MISTAKEN = ("float32", "expanded", "cancellation", "rounding", "epsilon", "tolerance")
_MANY = 6
_PLENTY = 30


def modelled_causes(
    failed: Mapping[str, Sequence[Evidence]], passed: Mapping[str, Sequence[Evidence]]
) -> dict[str, tuple[Cause, list[Evidence]]]:
    """For each operation that a hypothesis explains: the cause, and the failures that it leaves out."""
    rivals: dict[str, list[Explanation]] = {}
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
            first = best[0].hypothesis
            text = _with_range([each.hypothesis for each in best])
            others = [each.hypothesis for each in best if each.hypothesis.series != first.series]
            if others and most < _MANY and not best[0].is_telling:
                text += f"; or, with the same answers, {_with_range(others)}"
            chosen[operation] = Cause(first.kind, text, first.declares, best[0].scope), best[0].unexplained
    return chosen


def _is_convincing(best: Sequence[Explanation], support: int, failures: int) -> bool:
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
    if len({each.hypothesis.kind for each in best}) > 1 or first.unexplained:
        return False
    if first.is_telling:
        return True
    return (
        first.hypothesis.kind not in _EASILY_MISTAKEN
        and (support > 1 or not first.scope)
        and first.has_one_way
    )


def _with_range(alike: Sequence[Hypothesis]) -> str:
    """The first one's cause, with a range for its number if the answers do not tell that from others."""
    cause = alike[0].cause
    matches = (NUMBER.search(each.cause) for each in alike if each.series == alike[0].series)
    numbers = sorted({match[0] for match in matches if match}, key=float)
    return NUMBER.sub(f"{numbers[0]} to {numbers[-1]}", cause, count=1) if len(numbers) > 1 else cause
