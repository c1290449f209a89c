import pytest

from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.files import load_cases
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.simulation import ANSWERING
from knn_conformance.metrics import METRIC_KINDS
from knn_conformance.results import Outcome, Verdict
from knn_conformance.shrink import edits
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import claiming_all
from knn_conformance.spec.operations import operations_of
from support.profiles import STATELESS


def test_every_kind_of_answer_is_simulated():
    assert ANSWERING.keys() == {each.result for name in STATELESS for each in operations_of(name).values()}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("profile", STATELESS)
def test_with_no_mistake_each_operation_and_metric_is_answered_rightly(profile):
    declaration, firsts = claiming_all({"profile": profile}), {}
    for case in sorted(load_cases(None, profile), key=lambda case: case.family != "plain"):
        call = case.calls[0]
        if call.expect and not call.expect.keys() & {"refusal", "range", "unclaimed"}:
            firsts.setdefault(call.op, case)
            firsts.setdefault(call.metric.get("name") or call.op, case)
    assert firsts.keys() >= operations_of(profile).keys()
    # That one counts the entries of a mask, which has no step to go wrong in.
    for case in (case for name, case in firsts.items() if name != "neighbourCount"):
        sent, expectation = prepare(case, case.calls[0], declaration)
        outcome = Outcome(case, 0, Verdict.PASS, sent, expectation=expectation)
        assert AnsweredCall(outcome, declaration).is_usable, case.id


@pytest.mark.parametrize(
    "kind", [k for k in METRIC_KINDS.values() if not k.is_given and k.widths_among([1])], ids=lambda k: k.name
)
def test_points_stay_valid_for_their_metric_when_dimensions_are_dropped(kind):
    metric = kind.record(2)
    call = Call("search", {"z": [[0, 1]], "x": [[1, 0], [0, 1]], "k": 1, "metric": metric})
    problem = edits.keeping(call, "dimensions", [0]).problem
    assert len(problem.queries[0]) == 1
    assert len(problem.metric.measure(problem.queries, problem.rows)[0].keys) == 2
