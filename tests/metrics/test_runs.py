"""The rarer metrics through `run`: stored and tailored cases, histories, binding ties and causes."""

import random
from functools import cache

import numpy as np
import pytest

from correct import STYLES, program
from correct.formulas import FORMULAS
from faults import faults_in
from knn_conformance.answers import derive, match
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.corpus.files import load_cases
from knn_conformance.corpus.tailored.choosing import case_named, tailored_cases
from knn_conformance.diagnosis.diagnose import diagnose
from knn_conformance.guest.number_types import VALUE_TYPES
from knn_conformance.guest.starters import index, more_metrics
from knn_conformance.judge.runner import declaration_of, run_cases
from knn_conformance.results import Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import declare
from support.in_process import InProcess
from support.sampling import failures

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

CLAIMS = {name: {"metrics": name, "periodic": False} for name in FORMULAS} | {
    "boxed": {"metrics": "euclidean,minkowski", "periodic": True}
}


def slow(values):
    return [pytest.param(each, marks=pytest.mark.sweep) for each in values]


@cache
def stored():
    families = ("more-metrics", "sphere", "periodic")
    return [case for case in load_cases(profile="generic") if case.family in families]


def run(candidate, cases):
    candidate = InProcess(candidate)
    return run_cases(candidate, declaration_of(candidate), cases)


@pytest.mark.parametrize("style", ["float32", *slow(style for style in STYLES if style != "float32")])
def test_correct_programs_pass_the_stored_cases(style):
    outcomes = run(program(style, "generic", ties="first"), stored()).outcomes
    assert failures(outcomes) == []
    assert sum(each.verdict.is_right for each in outcomes) > 0.9 * len(stored())


@pytest.mark.parametrize("values", [VALUE_TYPES[0], *slow(VALUE_TYPES[1:])])
@pytest.mark.parametrize("name", CLAIMS)
def test_tailored_cases_are_valid_and_can_be_found_by_name(name, values):
    correct = program("float32", "generic", max_rows=65, values=values, **CLAIMS[name])
    cases = tailored_cases(declare(correct.KNNCHECK), ["search", "radius"])
    cases = random.Random(0).sample([case for case in cases if name in case.id], 12)
    for case in cases:
        problem = case_named(case.id).calls[0].spelt_out().problem
        for points in (problem.queries, problem.rows):
            problem.metric.require_valid(points, case.id)
    outcomes = run(correct, cases).outcomes
    assert [each.case.id for each in outcomes if not each.verdict.is_right] == []


def store_with(formula, **claims):
    class Index(index.Index):
        def _distances(self, z, where):
            ids = [name for name, (_, tag) in self.rows.items() if where is None or tag in where["tags"]]
            x = np.reshape([self.rows[name][0] for name in ids], (-1, self.dimensions))
            return ids, np.array([formula(query, x, self.metric) for query in z])

    return {"Index": Index, "KNNCHECK": index.KNNCHECK | {"max_rows": 30} | claims}


@pytest.mark.parametrize("name", CLAIMS)
def test_an_index_is_judged_under_each(name):
    right = more_metrics.METRICS.get(name, more_metrics.norm)
    declaration = declare(store_with(right, **CLAIMS[name])["KNNCHECK"])
    cases = tailored_cases(declaration, ["create", "add", "query", "remove", "within"])
    cases = [case_named(case.id) for case in cases if name in case.id and "churn" in case.id][:3]
    outcomes = run(store_with(right, **CLAIMS[name]), cases).outcomes
    assert len(outcomes) > 30
    assert [each.case.id for each in outcomes if not each.verdict.is_right] == []
    flat = store_with(lambda z, x, metric: np.linalg.norm(x - z, axis=1), **CLAIMS[name])
    assert run(flat, cases).counts[Verdict.WRONG]


@pytest.mark.parametrize(("period", "binds"), [(8, True), (10, False)])
def test_a_tie_across_a_face_binds_only_if_the_period_is_a_power_of_two(period, binds):
    declaration = declare({"profile": "generic", "periodic": True, "ties": "first"})
    metric = {"name": "euclidean", "box": [period]}
    call = Call("search", {"z": [[1]], "x": [[period - 1], [3]], "k": 1, "metric": metric})
    later = call, derive(call, declaration), {"indices": [[1]]}, declaration
    if binds:
        with pytest.raises(Mismatch):
            match(*later)
    else:
        assert match(*later) is False


@pytest.mark.sweep
@pytest.mark.parametrize("fault", faults_in("rarer_metrics"), ids=lambda fault: fault.id)
def test_the_stored_cases_alone_catch_each_fault_and_name_its_cause(fault):
    found = run(fault.program(), stored())
    # To tell that a fault needs a box takes passing calls without one, which these families lack.
    mechanisms = fault.causes - {"when-periodic"}
    assert found.failures and mechanisms <= {finding.code for finding in diagnose(found).findings}
