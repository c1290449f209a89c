import ast
import random
from dataclasses import replace
from functools import wraps
from pathlib import Path
from types import SimpleNamespace

import pytest

from knn_conformance.corpus.files import load_cases
from knn_conformance.guest import starters
from knn_conformance.guest.encoding import plain
from knn_conformance.guest.starters import more_operations
from knn_conformance.judge.runner import judge_case
from knn_conformance.reports.snippet import script
from knn_conformance.results import Verdict
from knn_conformance.spec.operations import operations_of
from support import awkward
from support.in_process import InProcess
from support.profiles import STATELESS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def starter(profile):
    namespace = {}
    exec((starters.FOLDER / f"{profile.replace('-', '_')}.py").read_text(encoding="utf-8"), namespace)
    if profile == "generic":
        more_operations.extend(namespace)
    return namespace


def passes(text, module):
    namespace = {"__name__": "snippet"}
    exec(text, namespace)
    namespace["load"] = lambda target: module
    try:
        namespace["main"]()
    except Exception:
        return False
    return True


def spoiled(value, source):
    """The value with one part changed, or the parts of one list reversed."""
    if isinstance(value, dict) and value:
        key = source.choice(list(value))
        return value | {key: spoiled(value[key], source)}
    if isinstance(value, list) and value:
        place = source.randrange(len(value))
        changed = [*value[:place], spoiled(value[place], source), *value[place + 1 :]]
        return value[::-1] if source.random() < 0.2 else changed
    return source.choice([value + 1, value * (1 + 1e-9), bool(value)]) if type(value) in (int, float) else 7


def spoiler(function, seed):
    @wraps(function)
    def answer(*args):
        try:
            return spoiled(plain(function(*args)), random.Random(seed))
        except ValueError:
            return None

    return answer


@pytest.mark.parametrize("profile", STATELESS)
def test_a_script_fails_exactly_when_the_judge_does(make, profile):
    declaration, source, functions = make.declaration(profile), random.Random(3), starter(profile)
    names = [operation.snake_name for operation in operations_of(profile).values()]
    verdicts = set()
    cases = [case for case in load_cases([], profile) if case.family != "sizes"]
    for seed, case in enumerate(source.sample(cases, 40)):
        faulty = {name: spoiler(functions[name], seed) for name in names}
        for module in (SimpleNamespace(**functions), SimpleNamespace(**faulty)):
            outcomes = judge_case(InProcess(module), declaration, case)
            conforms = not any(outcome.verdict.fails for outcome in outcomes)
            assert passes(script(outcomes, declaration, "module", Path.cwd()), module) == conforms, case.id
            verdicts.add(conforms)
    assert verdicts == {True, False}


@pytest.mark.sweep
@pytest.mark.parametrize("profile", STATELESS)
def test_every_admissible_answer_passes_its_script(make, profile):
    declaration, source, candidate = make.declaration(profile), random.Random(4), InProcess(starter(profile))
    verdicts = set()
    for _ in range(150):
        (outcome,) = judge_case(candidate, declaration, awkward.case(source, profile))
        if outcome.verdict in (Verdict.PASS, Verdict.ADMISSIBLE) and outcome.reply.kind == "result":
            text = script([outcome], declaration, "module", Path.cwd())
            assert passes(text, SimpleNamespace(**starter(profile))), outcome.call
            verdicts.add(outcome.verdict)
    assert verdicts == {Verdict.PASS, Verdict.ADMISSIBLE}


def test_a_changed_input_fails(make):
    def knn_regress(z, x, y, k):
        y[0] = 99
        return [1.5]

    text = script([make.outcome([1.5])], make.declaration("keep-ties"), "module", Path.cwd())
    assert passes(text, SimpleNamespace(knn_regress=lambda *args: [1.5]))
    assert not passes(text, SimpleNamespace(knn_regress=knn_regress))


def test_a_script_is_ascii_python_3_8_whatever_the_text(make):
    text = 'coding: nothing """ \n raise 1 \ud800 é \\'
    outcome = make.outcome([text], name=f"own/{text}")
    source = script([replace(outcome, detail=text)], make.declaration("keep-ties"), text, Path.cwd())
    ast.parse(source.encode("ascii"), feature_version=(3, 8))
    assert passes(source, SimpleNamespace(knn_regress=lambda *args: [1.5]))
