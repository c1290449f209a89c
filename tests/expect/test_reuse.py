"""Stored answers only save time: every verdict is the one that deriving the answer would give."""

from dataclasses import replace

import pytest

from correct import program
from knn_conformance.answers import golden
from knn_conformance.answers.claims import is_from_arrays, prepare
from knn_conformance.answers.ordinary import is_ordinary
from knn_conformance.judge.compare import compare
from knn_conformance.judge.replies import judge_reply
from knn_conformance.judge.runner import declaration_of, judge_case
from knn_conformance.results import Reply, Verdict
from knn_conformance.spec.cases import Call, Case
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


def nudged(nearest, tolerance, way):
    if isinstance(nearest, list):
        return [nudged(*pair, way) for pair in zip(nearest, tolerance, strict=True)]
    return nearest + way * tolerance


def check_stored_calls_on_arrays(keys, only=""):
    """How many the plain program answered."""
    declaration, count = claiming_all(keys).replace(range="ordinary"), 0
    for case in stored_cases(declaration.profile):
        for index, call in enumerate(case.calls if only in case.id else ()):
            if not is_ordinary(call, call, declaration):
                continue
            sent, clear = prepare(case, call, declaration, provisional=True)
            if not is_from_arrays(sent, clear):
                continue
            count += 1
            exact = prepare(case, call, declaration)[1]
            assert "unclaimed" not in exact, case.id
            ways = (-0.99, 0.99, 1e3) if "tolerance" in clear else ()
            near = (clear | {"nearest": nudged(clear["nearest"], clear["tolerance"], way)} for way in ways)
            for expectation in (clear, exact, call.expect, *near):
                reply = Reply("result", golden(call, expectation))
                verdict = judge_reply(case, index, sent, clear, reply, declaration).verdict
                assert verdict is compare(sent, exact, reply, declaration).verdict, case.id
    return count


def test_a_stored_call_gets_one_verdict_on_arrays_and_by_derivation():
    assert check_stored_calls_on_arrays({"profile": "generic", "precision": "float32"}, "/state/") > 0


def test_a_large_stored_call_that_float32_makes_malformed_is_unclaimed():
    points = [[row] for row in range(20)]
    written = {"z": points, "x": points, "k": 1, "metric": {"name": "euclidean", "scales": [1e-60]}}
    call = Call("search", written, expect={"indices": points})
    declaration = claiming_all({"profile": "generic", "precision": "float32"})
    _, expectation = prepare(Case("generic/own/scale", "", [call]), call, declaration, provisional=True)
    assert "malformed" in expectation["unclaimed"]


@pytest.mark.sweep
@pytest.mark.parametrize("profile", ["keep-ties", "generic"])
@pytest.mark.parametrize(
    "keys",
    [{"precision": "float32"}, {"precision": "float32", "arithmetic": "expanded"}, {"arithmetic": "wide"}],
    ids=["float32", "float32-expanded", "wide"],
)
def test_every_stored_call_gets_one_verdict_on_arrays_and_by_derivation(profile, keys):
    assert check_stored_calls_on_arrays({"profile": profile} | keys) > 10
