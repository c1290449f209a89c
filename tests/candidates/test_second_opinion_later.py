"""The second opinion on the later operations accepts right answers, and objects to wrong ones."""

from dataclasses import replace

import pytest

from knn_conformance.guest.starters import generic, more_operations
from knn_conformance.judge.runner import Runner, declaration_of
from library_runs import corpus
from second_opinion_later import objection
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LONGEST_INPUT = 400


def answered(family, **keys):
    starter = vars(generic) | {"KNNCHECK": dict(generic.KNNCHECK)}
    more_operations.extend(starter)
    candidate = InProcess(starter)
    declaration = declaration_of(candidate, keys)
    cases = [
        case for case in corpus() if case.family == family and len(str(case.calls[0].written)) < LONGEST_INPUT
    ]
    run = Runner(candidate, declaration, keeps_replies=True).run(cases)
    return [each for each in run.outcomes if each.reply and each.reply.kind == "result"], declaration


def spoilt(result):
    if isinstance(result, list):
        return list(map(spoilt, result))
    return 1.0 if result is None else result * (1 + 1e-6) + 1e-6 if abs(result) < float("inf") else 0.5


@pytest.mark.parametrize("family", ["in-range", "novelty", "kernels", "outputs"])
def test_it_accepts_right_answers_and_objects_to_spoilt_ones(family):
    outcomes, declaration = answered(family)
    assert [each.case.id for each in outcomes if objection(each.call, each.reply, declaration)] == []
    objected = [
        each
        for each in outcomes
        if objection(each.call, replace(each.reply, result=spoilt(each.reply.result)), declaration)
    ]
    # Where ties or duplicates leave a range of answers, a spoilt one can lie in it.
    assert len(objected) > 0.75 * len(outcomes) > 4


def test_it_objects_to_an_unsorted_radius_only_where_order_is_claimed():
    outcomes, declaration = answered("plain", operations="radius")
    call, reply = next((each.call, each.reply) for each in outcomes if each.call.op == "radius")
    pairs = [
        sorted(zip(*each, strict=True), key=lambda pair: -pair[1])
        for each in zip(reply.result["indices"], reply.result["distances"], strict=True)
    ]
    backwards = replace(reply, result={"indices": [[row for row, _ in each] for each in pairs]})
    assert objection(call, backwards, declaration.replace(radius_order="any")) is None
    assert "out of order" in objection(call, backwards, declaration.replace(radius_order="nearest")).kind
