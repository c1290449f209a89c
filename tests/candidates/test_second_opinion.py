"""The second opinion is worth having only if it accepts right answers and objects to wrong ones."""

from dataclasses import replace

import pytest

from knn_conformance.guest.starters import generic
from knn_conformance.spec.operations import operations_of
from library_runs import corpus, judge
from second_opinion import objection
from support.in_process import InProcess

LONGEST_INPUT = 400


def judged_small_cases(operation):
    cases = [case for case in corpus() if case.calls[0].op == operation]
    run = judge(InProcess(generic), [case for case in cases if len(str(case.calls[0].args)) < LONGEST_INPUT])
    return run.declaration, [outcome for outcome in run.outcomes if outcome.reply]


def spoilt(result):
    """One part in a million more, which for an index or a label is no longer any."""
    if isinstance(result, dict):
        return {**result, "distances": spoilt(result["distances"])}
    return list(map(spoilt, result)) if isinstance(result, list) else result * (1 + 1e-6) + 1e-6


@pytest.mark.parametrize("operation", operations_of("generic"))
def test_it_accepts_right_answers_and_objects_to_spoilt_ones(operation):
    declaration, outcomes = judged_small_cases(operation)
    assert [each.case.id for each in outcomes if objection(each.call, each.reply, declaration)] == []
    plain = [each for each in outcomes if each.case.family == "plain"]
    assert plain
    for each in plain:
        assert objection(each.call, replace(each.reply, result=spoilt(each.reply.result)), declaration)
