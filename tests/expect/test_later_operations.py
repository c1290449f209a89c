"""Radius predictions, novelty, density and several outputs: their bounds against real programs."""

import random
from collections import Counter

import pytest

from correct import STYLES, program
from knn_conformance.diagnosis.wrong_densities import _VARIANCES
from knn_conformance.expect import density
from knn_conformance.judge.runner import declaration_of, judge_case
from knn_conformance.metrics.kernels import PLAIN_KERNELS
from knn_conformance.results import Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import OPERATIONS
from knn_reference.density import KERNELS
from support import awkward
from support.in_process import InProcess
from support.sampling import failures

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

LATER = ("radiusClassify", "radiusRegress", "novelty", "density", "regress")


def awkward_case(op, draw):
    args = awkward._arrays(draw, OPERATIONS[op])
    call = Call(op, {name: args[name] for name in OPERATIONS[op].arguments})
    return Case("generic/awkward/drawn", "an unsound bound", (call,))


@pytest.mark.parametrize("count", [34, pytest.param(500, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("op", LATER)
def test_no_correct_program_fails_on_awkward_input(op, count):
    verdicts = Counter()
    for seed in range(count):
        draw, style = random.Random(f"{op}{seed}"), list(STYLES)[seed % len(STYLES)]
        candidate = InProcess(program(style, "generic", **awkward.rules(draw)))
        outcomes = judge_case(candidate, declaration_of(candidate), awkward_case(op, draw))
        assert failures(outcomes) == [], (style, seed)
        verdicts.update(outcome.verdict for outcome in outcomes)
    assert verdicts[Verdict.PASS] > count / 3


def test_every_table_of_kernels_is_complete():
    shapes = {*density._SHAPES, density.STEP}
    assert shapes == set(PLAIN_KERNELS) == set(_VARIANCES) == set(KEYS["kernels"].values) == set(KERNELS)
