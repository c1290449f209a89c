"""Stored answers only save time: every verdict is the one that deriving the answer would give."""

from dataclasses import replace

import pytest

from correct import program
from knn_conformance.answers import golden
from knn_conformance.answers.claims import prepare
from knn_conformance.judge.compare import compare
from knn_conformance.judge.runner import declaration_of, judge_case
from knn_conformance.results import Reply, Verdict
from knn_conformance.spec.declaration import claiming_all
from support.in_process import InProcess
from support.sampling import stored_cases

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

STRICT = {"ties": "first", "vote_ties": "smallest", "excess_k": "clamp"}
SAMPLES = [pytest.param(41, id="few"), pytest.param(3, id="many", marks=pytest.mark.sweep)]


@pytest.mark.parametrize(
    ("profile", "style", "follows", "declares"),
    [
        ("keep-ties", "forward", {}, {"arithmetic": "wide"}),
        ("keep-ties", "expanded", {}, {"range": "full"}),
        ("generic", "forward", STRICT, {"arithmetic": "expanded"}),
        ("generic", "rescaled", {"ties": "last"}, STRICT),
        ("generic", "forward", {}, {"ties": "keep", "excess_k": "refuse", "zero_distance": "add:1e-9"}),
    ],
)
@pytest.mark.parametrize("every", SAMPLES)
def test_verdicts_do_not_depend_on_stored_answers(profile, style, follows, declares, every):
    candidate = InProcess(program(style, profile, **follows))
    declaration = declaration_of(candidate, declares)
    for case in (case for case in stored_cases(profile)[::every] if case.family != "sizes"):
        bare = replace(case, calls=tuple(replace(call, expect=None) for call in case.calls))
        stored, derived = ([o.verdict for o in judge_case(candidate, declaration, c)] for c in (case, bare))
        assert stored == derived, case.id


@pytest.mark.parametrize("profile", ["keep-ties", "generic"])
@pytest.mark.parametrize(
    "keys",
    [{"precision": "float32"}, {"precision": "float32", "arithmetic": "expanded"}, {"arithmetic": "wide"}],
    ids=["float32", "float32-expanded", "wide"],
)
@pytest.mark.parametrize("every", SAMPLES)
def test_what_passes_the_stored_answer_passes_the_derived_one(profile, keys, every):
    declaration = claiming_all({"profile": profile}, keys).replace(range="ordinary")
    verdicts = {}
    for case in stored_cases(profile)[::every]:
        for call in case.calls:
            if prepare(case, call, declaration, provisional=True)[1] is call.expect:
                reply = Reply("result", golden(call, call.expect))
                verdicts[case.id] = compare(*prepare(case, call, declaration), reply, declaration).verdict
    assert len(verdicts) > 200 // every
    assert {name: verdict for name, verdict in verdicts.items() if verdict is not Verdict.PASS} == {}
