"""Every bound, held against real floating-point programs."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from correct import PROGRAMS, program
from knn_conformance.corpus.files import load_cases
from knn_conformance.judge.reference_candidate import ReferenceCandidate
from knn_conformance.judge.runner import declaration_of, judge_case, run_cases
from knn_conformance.results import Verdict
from knn_conformance.spec.declaration import claiming_all
from knn_conformance.spec.operations import PROFILES
from support import awkward
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def failures(outcomes):
    return [(outcome.case.id, outcome.detail) for outcome in outcomes if outcome.verdict.fails]


@pytest.mark.parametrize(("style", "profile"), PROGRAMS)
def test_on_the_corpus(style, profile, corpus):
    rules = awkward.rules(random.Random(style)) if profile == "generic" else {}
    candidate = InProcess(program(style, profile, **rules))
    run = run_cases(candidate, declaration_of(candidate), corpus[profile])
    assert failures(run.outcomes) == []
    assert run.counts[Verdict.PASS] > len(run.outcomes) / 2


@settings(max_examples=2000)
@given(st.sampled_from(PROGRAMS), st.integers(0, 2**32))
def test_on_awkward_input(chosen, seed):
    (style, profile), draw = chosen, random.Random(seed)
    candidate = InProcess(program(style, profile, **awkward.rules(draw) if profile == "generic" else {}))
    assert failures(judge_case(candidate, declaration_of(candidate), awkward.case(draw, profile))) == []


@settings(max_examples=600)
@given(st.sampled_from(PROFILES), st.sampled_from(["direct", "exact"]), st.integers(0, 2**32))
def test_the_reference_passes(profile, arithmetic, seed):
    draw = random.Random(seed)
    keys = {"profile": profile, "arithmetic": arithmetic} | (
        awkward.rules(draw) if profile == "generic" else {}
    )
    candidate = ReferenceCandidate(claiming_all(keys))
    assert failures(judge_case(candidate, candidate.declaration, awkward.case(draw, profile))) == []


@pytest.fixture(scope="module")
def corpus():
    return {profile: load_cases([], profile) for profile in PROFILES}
