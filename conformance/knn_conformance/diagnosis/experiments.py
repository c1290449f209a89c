"""Puts a suspicion to the test, by asking the candidate changed forms of its failing calls."""

from collections.abc import Sequence
from dataclasses import replace

from knn_conformance.diagnosis import codes
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.cause import Cause
from knn_conformance.diagnosis.equivalent_calls import EXPERIMENTS, Change, cut_to
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.runner import judge_case
from knn_conformance.results import Candidate, Verdict
from knn_conformance.spec.cases import Call

_SMALLEST_TRIED, _LARGEST_TRIED = 4, 2
_FEW_ROWS = 10


def cause_by_experiment(failed: Sequence[AnsweredCall], candidate: Candidate, says_how: bool) -> Cause | None:
    tried = _sample(failed)
    for code, change in EXPERIMENTS.items() if tried else ():
        if codes.says_how(code) == says_how and all(_cures(change, each, candidate) for each in tried):
            return Cause(code)
    return None


def fails_on_few_rows(failed: Sequence[AnsweredCall], candidate: Candidate, least_rows: int) -> bool:
    """Then size is not the cause, although only large cases of the corpus show the fault."""
    rows = min(least_rows // 2, _FEW_ROWS)
    cuts = ((each, call) for each in _sample(failed) for call in cut_to(rows, each))
    return any(Verdict.WRONG in _verdicts([call], each, candidate) for each, call in cuts)


def _sample(failed: Sequence[AnsweredCall]) -> list[AnsweredCall]:
    light = [each for each in failed if each.is_light]
    return light[:_SMALLEST_TRIED] + light[_SMALLEST_TRIED:][-_LARGEST_TRIED:]


def _cures(change: Change, each: AnsweredCall, candidate: Candidate) -> bool:
    """Both before and after the call fails once more, so that neither chance nor left-over state did it."""
    calls = change(each)

    def passes() -> bool:
        found = _verdicts(calls, each, candidate)
        return bool(found) and all(verdict.is_right for verdict in found)

    as_it_was = [replace(each.outcome.call, expect=None)]
    return passes() and _verdicts(as_it_was, each, candidate) == {each.outcome.verdict} and passes()


def _verdicts(calls: Sequence[Call], each: AnsweredCall, candidate: Candidate) -> set[Verdict]:
    case = replace(each.outcome.case, calls=tuple(calls), declared=None)
    try:
        return {outcome.verdict for outcome in judge_case(candidate, each.declaration, case)}
    except KnncheckError:  # The change made the input malformed.
        return set()
