"""Every bound, held against real floating-point programs."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from correct import PROGRAMS, STYLES, program
from false_alarms import WEAKER, Claimant, Sample, claimants, fuzzed, judged
from knn_conformance.judge.reference_candidate import ReferenceCandidate
from knn_conformance.judge.runner import declaration_of, judge_case
from knn_conformance.results import Verdict
from knn_conformance.spec.declaration import claiming_all
from knn_conformance.spec.operations import ID_ORDER
from support import awkward
from support.in_process import InProcess
from support.profiles import STATELESS
from support.sampling import failures, sampled_run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


CLAIMANTS = [each for each in claimants() if each.profile != ID_ORDER]
AWKWARD = st.sampled_from(PROGRAMS), st.integers(0, 2**32)
FOR_THE_REFERENCE = st.sampled_from(STATELESS), st.sampled_from(["direct", "exact"]), st.integers(0, 2**32)


def check_stored_cases(number, every):
    style, profile = PROGRAMS[number]
    rules = awkward.rules(random.Random(style)) if profile == "generic" else {}
    run = sampled_run(InProcess(program(style, profile, **rules)), every, None, start=number)
    assert failures(run.outcomes) == []
    assert run.counts[Verdict.PASS] > len(run.outcomes) / 3


@pytest.mark.parametrize("number", range(0, len(PROGRAMS), 8), ids=lambda number: "-".join(PROGRAMS[number]))
def test_on_a_few_stored_cases(number):
    check_stored_cases(number, every=61)


@pytest.mark.sweep
@pytest.mark.parametrize("number", range(len(PROGRAMS)), ids=lambda number: "-".join(PROGRAMS[number]))
def test_on_stored_cases(number):
    check_stored_cases(number, every=7)


@pytest.mark.sweep
@pytest.mark.parametrize(("own", "weaker"), [(own, each) for own in WEAKER for each in WEAKER[own]])
def test_a_program_meets_each_arithmetic_that_is_weaker_than_its_own(own, weaker):
    style = next(name for name, each in STYLES.items() if each.declared.get("arithmetic", "direct") == own)
    run, _ = judged(Claimant(style, "keep-ties", {"arithmetic": weaker}), fuzzed, 0)
    assert failures(run.outcomes) == []
    assert run.counts[Verdict.PASS] > len(run.outcomes) / 3


def check_tailored_cases(numbers, every):
    calls = derived = 0
    for number in numbers:
        run, derivations = judged(CLAIMANTS[number], Sample(every), number)
        assert failures(run.outcomes) == [], CLAIMANTS[number]
        # On a line every query has the direction of some row, so none can be kept apart from them.
        unclaimed = [each.case.id for each in run.outcomes if each.verdict is Verdict.UNCLAIMED]
        assert [name for name in unclaimed if not re.search(r"-cosine-.*-d1-.*-apart-", name)] == []
        # Rescaling splits some ties and not others, and only the exact path knows which a tie rule binds.
        if run.declaration.arithmetic != "rescaled" or run.declaration.ties not in ("first", "last"):
            calls, derived = calls + len(run.outcomes), derived + derivations.total()
    assert derived < calls / 10, "right answers should seldom need exact arithmetic"


def test_on_a_few_tailored_cases():
    check_tailored_cases(range(0, len(CLAIMANTS), 37), every=401)


@pytest.mark.sweep
@pytest.mark.parametrize("part", range(4))
def test_on_tailored_cases(part):
    check_tailored_cases(range(part, len(CLAIMANTS), 4), every=401)


def check_awkward_input(chosen, seed):
    (style, profile), draw = chosen, random.Random(seed)
    candidate = InProcess(program(style, profile, **awkward.rules(draw) if profile == "generic" else {}))
    assert failures(judge_case(candidate, declaration_of(candidate), awkward.case(draw, profile))) == []


def check_the_reference(profile, arithmetic, seed):
    draw = random.Random(seed)
    keys = {"profile": profile, "arithmetic": arithmetic} | (
        awkward.rules(draw) if profile == "generic" else {}
    )
    candidate = ReferenceCandidate(claiming_all(keys))
    assert failures(judge_case(candidate, candidate.declaration, awkward.case(draw, profile))) == []


@settings(max_examples=100)
@given(*AWKWARD)
def test_on_awkward_input(chosen, seed):
    check_awkward_input(chosen, seed)


@pytest.mark.sweep
@settings(max_examples=2000)
@given(*AWKWARD)
def test_on_much_awkward_input(chosen, seed):
    check_awkward_input(chosen, seed)


@settings(max_examples=50)
@given(*FOR_THE_REFERENCE)
def test_the_reference_passes(profile, arithmetic, seed):
    check_the_reference(profile, arithmetic, seed)


@pytest.mark.sweep
@settings(max_examples=600)
@given(*FOR_THE_REFERENCE)
def test_the_reference_passes_on_much_more(profile, arithmetic, seed):
    check_the_reference(profile, arithmetic, seed)
