"""The second opinion is worth having only if it accepts right answers and objects to wrong ones."""

from dataclasses import replace

import pytest

import second_opinion
from knn_conformance.corpus.tailored.choosing import tailored_cases
from knn_conformance.guest.starters import generic
from knn_conformance.judge.runner import Runner, declaration_of
from knn_conformance.spec.operations import operations_of
from library_runs import corpus
from second_opinion import objection
from support.in_process import InProcess

LONGEST_INPUT = 400
STARTER = InProcess(generic)
DECLARATION = declaration_of(STARTER)


def answered(cases):
    run = Runner(STARTER, DECLARATION, keeps_replies=True).run(cases)
    return [outcome for outcome in run.outcomes if outcome.reply]


def spoilt(result):
    """One part in a million more, which for an index or a label is no longer any."""
    if isinstance(result, dict):
        return {**result, "distances": spoilt(result["distances"])}
    return list(map(spoilt, result)) if isinstance(result, list) else result * (1 + 1e-6) + 1e-6


def objection_to_spoilt(outcome, row=None):
    return objection(
        outcome.call, replace(outcome.reply, result=spoilt(outcome.reply.result)), DECLARATION, row
    )


@pytest.mark.parametrize("every", [20, pytest.param(2, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("operation", [name for name in operations_of("generic") if name in STARTER.present])
def test_it_accepts_right_answers_and_objects_to_spoilt_ones(operation, every):
    cases = [case for case in corpus() if case.calls[0].op == operation]
    small = [
        case for case in cases if len(str(case.calls[0].written)) < LONGEST_INPUT and case.family != "sizes"
    ]
    right = answered(small[::every])
    assert [each.case.id for each in right if objection(each.call, each.reply, DECLARATION)] == []
    plain = answered([case for case in small if case.family == "plain"][::every])
    assert plain
    assert all(map(objection_to_spoilt, plain))


@pytest.mark.sweep
@pytest.mark.parametrize("operation", ["search", "searchSelf", "radius", "shares", "regress"])
def test_it_judges_one_query_of_a_tailored_call(operation):
    for each in answered(tailored_cases(DECLARATION, [operation])[::97]):
        assert objection(each.call, each.reply, DECLARATION, row=0) is None, each.case.id
        if operation.startswith("search") and each.reply.result["indices"][0]:
            first = {name: [rows[0][:-1], *rows[1:]] for name, rows in each.reply.result.items()}
            assert objection(each.call, replace(each.reply, result=first), DECLARATION, row=0), each.case.id


@pytest.mark.parametrize(
    "keys", [{}, {"precision": "float32", "arithmetic": "expanded"}, {"arithmetic": "wide"}]
)
def test_rough_bounds_hold_the_exact_ones(keys):
    declaration = DECLARATION.replace(**keys, max_rows=9, dimensions=(1, 17))
    for case in tailored_cases(declaration, ["search"])[::61]:
        examiner = second_opinion._Examiner(case.calls[0].args, declaration)
        for row, (low, high) in enumerate(zip(*examiner.rough_bounds(0), strict=True)):
            exact = examiner.distance(0, row)
            assert low <= float(exact.low) <= float(exact.high) <= high, case.id
