"""The array path only saves time: its verdicts are those of deriving the whole answer exactly."""

from dataclasses import replace
from functools import cache
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_conformance.answers import accepted, answer_kind, derive, golden
from knn_conformance.answers.claims import prepare
from knn_conformance.answers.plain import plain_distances
from knn_conformance.corpus.tailored.choosing import case_named, tailored_factors
from knn_conformance.corpus.tailored.making import case_of
from knn_conformance.judge.compare import compare
from knn_conformance.judge.replies import judge_reply
from knn_conformance.results import Reply, Verdict
from knn_conformance.spec.declaration import claiming_all

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

RULES = [
    {"profile": "generic"},
    {"profile": "generic", "precision": "float32", "ties": "first", "vote_ties": "smallest"},
    {"profile": "generic", "arithmetic": "expanded", "ties": "keep", "zero_distance": "floor:1e-6"},
    {"profile": "generic", "arithmetic": "wide", "ties": "last", "lof_duplicates": "add:1e-10"},
    {"profile": "generic", "precision": "float32", "arithmetic": "expanded", "excess_k": "refuse"},
    {"profile": "generic", "arithmetic": "rescaled", "zero_distance": "add:1e-3", "lof_duplicates": "unit"},
    {"profile": "keep-ties"},
    {"profile": "keep-ties", "precision": "float32", "arithmetic": "wide"},
]


@cache
def small_factors(number):
    """For each operation, cases small enough to derive whole."""
    declaration = claiming_all(RULES[number], {"range": "ordinary", "max_rows": 65, "dimensions": "1,2,3,17"})
    by_operation = {}
    for factors in tailored_factors(declaration, declaration.operations):
        if factors.size.queries <= 17:
            by_operation.setdefault(factors.op, []).append(factors)
    return declaration, list(by_operation.values())


@st.composite
def cases(draw):
    declaration, by_operation = small_factors(draw(st.integers(0, len(RULES) - 1)))
    source = draw(st.randoms(use_true_random=True))
    factors = source.choice(source.choice(by_operation))
    return case_of(replace(factors, draw=source.randrange(10**6))), declaration, source


def moved(nearest, tolerance, source):
    if nearest is None:
        return None
    if isinstance(nearest, list):
        return [moved(*pair, source) for pair in zip(nearest, tolerance, strict=True)]
    edge = nearest + source.choice((-1, 1)) * tolerance
    return edge if abs(edge - nearest) <= tolerance else nearest


def spoiled(value, source):
    """One number changed a little or a lot, or two neighbouring entries swapped."""
    if isinstance(value, dict):
        if source.random() < 0.5:
            return {"indices": spoiled(value["indices"], source)}
        key = source.choice(list(value))
        return value | {key: spoiled(value[key], source)}
    if value is None:
        return 0
    if not isinstance(value, list):
        return source.choice([value + 1, value * (1 + 2.0 ** -source.randrange(8, 54)), None])
    if not value:
        return [0]
    place, changed = source.randrange(len(value)), list(value)
    if not isinstance(value[0], list) and source.random() < 0.5:
        changed[place - 1], changed[place] = changed[place], changed[place - 1]
    else:
        changed[place] = spoiled(value[place], source)
    return changed


def check_both_paths(case, declaration, source):
    (call,) = case.calls
    clear, exact = accepted(call, declaration), prepare(case, call, declaration)[1]
    if "unclaimed" in exact:
        return
    if exact.get("refusal") == "due":
        assert clear.get("refusal") == "due"
        return
    edges = (
        [clear | {"nearest": moved(clear["nearest"], clear["tolerance"], source)}]
        if "tolerance" in clear
        else []
    )
    others = [
        clear | {"nearest": replaced(clear["nearest"], each)} for each in clear.get("alternatives", ())[:3]
    ]
    right = [golden(call, each) for each in (clear, *others, exact)]
    for result in (
        *right,
        *(golden(call, each) for each in edges),
        *(spoiled(right[0], source) for _ in range(4)),
    ):
        reply = Reply("result", result)
        verdict = compare(call.spelt_out(), exact, reply, declaration).verdict
        assert verdict.is_right or not any(result is each for each in right[:-1]), case.id
        assert judge_reply(case, 0, call, clear, reply, declaration).verdict.is_right == verdict.is_right, (
            case.id
        )


@pytest.mark.parametrize(("ties", "arithmetic"), [("keep", "direct"), ("keep", "wide"), ("first", "wide")])
@pytest.mark.parametrize("every", [31, pytest.param(2, marks=pytest.mark.sweep)])
def test_ties_reordered_cut_or_extended_get_one_verdict(ties, arithmetic, every):
    keys = {
        "ties": ties,
        "arithmetic": arithmetic,
        "range": "ordinary",
        "max_rows": 17,
        "dimensions": "1,2",
    }
    declaration, source, verdicts = claiming_all({"profile": "generic"}, keys), Random(0), set()
    small = [each for each in tailored_factors(declaration, ["search"]) if each.size.queries <= 3]
    for case in map(case_of, small[::every]):
        (call,) = case.calls
        clear, exact = accepted(call, declaration), prepare(case, call, declaration)[1]
        first, *rest = clear["indices"]
        distances = plain_distances(call)[0]
        order = sorted(range(len(distances)), key=lambda row: (distances[row], source.random()))
        for length in (len(first) - 1, len(first), len(first) + 1):
            reply = Reply("result", {"indices": [order[:length], *rest]})
            is_right = compare(call.spelt_out(), exact, reply, declaration).verdict.is_right
            assert judge_reply(case, 0, call, clear, reply, declaration).verdict.is_right == is_right, case.id
            verdicts.add(is_right)
    assert verdicts == {False, True}


def replaced(answers, alternative):
    return [alternative["low"] if row == alternative["row"] else each for row, each in enumerate(answers)]


@settings(max_examples=120)
@given(cases())
def test_both_paths_give_one_verdict(drawn):
    check_both_paths(*drawn)


@pytest.mark.sweep
@settings(max_examples=3000)
@given(cases())
def test_both_paths_give_one_verdict_on_many_more(drawn):
    check_both_paths(*drawn)


@settings(max_examples=40)
@given(cases())
def test_a_wrong_query_is_reported_with_its_exact_answer(drawn):
    case, declaration, source = drawn
    (call,) = case.calls
    clear = accepted(call, declaration)
    result = spoiled(golden(call, clear) or [0], source)
    outcome = judge_reply(case, 0, call, clear, Reply("result", result), declaration)
    if outcome.verdict is Verdict.WRONG and outcome.row is not None:
        exact = derive(call.spelt_out(), declaration)
        for key in {"indices", "nearest", "exact"}.intersection(answer_kind(call).stored):
            assert outcome.expectation[key][outcome.row] == exact[key][outcome.row], case.id


@pytest.mark.parametrize("data", ["uniform-on", "offset-among", "jittered-among", "fine-far"])
@pytest.mark.parametrize("arithmetic", ["direct", "expanded", "wide"])
def test_errors_that_grow_with_the_query_are_within_the_bound(arithmetic, data):
    declaration = claiming_all({"profile": "generic", "arithmetic": arithmetic})
    for draw, sizes in enumerate(("search-mahalanobis-d3-n9-q3", "searchSelf-mahalanobis-d2-n9-q0")):
        shape = data if "q3" in sizes else data.partition("-")[0] + "-on"
        check_both_paths(case_named(f"{sizes}-k5-{shape}-{draw}"), declaration, Random(draw))
