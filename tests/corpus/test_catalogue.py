"""What the corpus as a whole must be: well named, decisive, and even in its coverage."""

import hashlib
import re
from collections import Counter
from functools import cache
from itertools import permutations
from pathlib import Path

import pytest

from knn_conformance.answers import golden
from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.catalogue import FAMILIES, all_cases
from knn_conformance.corpus.files import load_cases
from knn_conformance.judge.compare import compare
from knn_conformance.results import Reply
from knn_conformance.spec.cases import LAYOUTS
from knn_conformance.spec.declaration import KEYS, declare
from knn_conformance.spec.labels import has_text_labels
from knn_conformance.spec.operations import OPERATIONS, PROFILES, operations_of

ROOT = Path(__file__).parents[2]
EVERYTHING = {name: KEYS[name].values for name in ("metrics", "weights", "averages", "kernels")} | {
    "scales": True,
    "periodic": True,
    "multi_output": True,
}
NEIGHBOUR_OPERATIONS = ("search", "searchSelf", "classify", "shares", "regress", "lof")
WEIGHABLE = ("classify", "shares", "regress")

OWN_FAMILIES = {
    "radiusClassify": "in-range",
    "radiusRegress": "in-range",
    "novelty": "novelty",
    "density": "kernels",
}


def long(*values):
    return pytest.param(*values, marks=pytest.mark.sweep)


@cache
def stored(profile):
    return load_cases(profile=profile)


@pytest.mark.parametrize("profile", PROFILES)
def test_ids_are_unique_slugs_and_each_case_says_what_it_hunts(profile):
    cases = all_cases(profile)
    assert [name for name, count in Counter(case.id for case in cases).items() if count > 1] == []
    for case in cases:
        assert re.fullmatch(rf"{profile}(/[a-z0-9]+(-[a-z0-9]+)*){{2}}", case.id)
        assert re.fullmatch(r"\S.{5,90}", case.hunts), case.id
        for call in case.calls:
            assert call.operation.profile == profile
            assert tuple(call.written) == call.operation.arguments


@pytest.mark.parametrize("profile", PROFILES)
def test_the_fixtures_hold_the_catalogue(profile):
    def inputs(cases):
        return {
            case.id: repr([(call.op, call.written, call.layout) for call in case.calls]) for case in cases
        }

    assert inputs(stored(profile)) == inputs(all_cases(profile))


@pytest.mark.parametrize(("version", "checksum"), [(1, "acd65bb37250a758"), (2, "716be7f76f826ee2")])
def test_a_released_version_of_the_corpus_never_changes(version, checksum):
    """Users pin a version, and list known failures by id."""
    cases = [case for profile in PROFILES for case in stored(profile) if case.since == version]
    inputs = sorted((case.id, [(c.op, c.written, c.layout) for c in case.calls]) for case in cases)
    assert hashlib.sha256(ascii(inputs).encode()).hexdigest()[:16] == checksum


def test_the_docs_list_every_family():
    page = (ROOT / "docs/corpus.md").read_text(encoding="utf-8")
    assert tuple(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE)) == FAMILIES


def is_open(answer):
    """Whether more than one answer is admissible. An id-order frame is `tied` when a tie does not bind."""
    may_split = any("tied" in frame for frame in answer.get("frames", ()))
    listed = bool(answer.keys() & {"contests", "alternatives"})
    return may_split or listed or answer.get("refusal") == "allowed"


@pytest.mark.parametrize("profile", ["keep-ties", "id-order", long("generic")])
def test_every_case_can_be_judged_and_nine_in_ten_have_one_answer(profile):
    fixed = {"ties": "first", "vote_ties": "smallest", **EVERYTHING} if profile == "generic" else {}
    declaration = declare({"profile": profile, "range": "full"}, fixed)
    answers = [
        prepare(case, call, declaration.replace(labels="text") if has_text_labels(call) else declaration)[1]
        for case in stored(profile)
        for call in case.calls
    ]
    assert not any("unclaimed" in answer for answer in answers)

    answers = [answer for answer in answers if answer.get("refusal") != "due"]
    assert sum(map(is_open, answers)) <= 0.1 * len(answers)
    assert sum("bounded" in answer for answer in answers) < 0.02 * len(answers)


@pytest.mark.parametrize("op", [op for op in OPERATIONS if OPERATIONS[op].profile == "index"])
def test_each_operation_of_an_index_is_in_several_histories(op):
    assert sum(op in case.operations for case in stored("index")) > 1


@pytest.mark.parametrize(
    "op", [op for op in OPERATIONS if OPERATIONS[op].profile != "index" and op not in OWN_FAMILIES]
)
def test_each_operation_meets_each_kind_of_case(op):
    operation = OPERATIONS[op]
    families = {case.family for case in stored(operation.profile) if case.calls[0].op == op}
    wanted = {"state"}
    if operation.profile != "id-order":
        wanted |= {"layouts", "sizes"}
    if "x" in operation.arguments:
        wanted |= {"plain", "duplicates", "magnitudes", "dimensions"}
    if "k" in operation.arguments:
        wanted |= {"k-edges", "ties", "near-ties"}
    if "state" in operation.arguments:
        wanted |= {"k-edges", "ties", "near-ties", "duplicates", "ids", "votes", "targets", "accepted"}
    if operation.profile == "id-order":
        wanted |= {"refusals", "norms", "magnitudes"}
    assert wanted <= families


@pytest.mark.parametrize("op", OWN_FAMILIES)
def test_a_later_operation_meets_what_tailored_cases_lack(op):
    cases = [case for case in stored("generic") if case.calls[0].op == op and case.family == OWN_FAMILIES[op]]
    assert {case.calls[0].layout for case in cases} == {None, *LAYOUTS}
    assert any(len(case.calls) > 1 for case in cases)


def tells_apart(op, actual, claimed):
    """Whether a program that is exact under one declaration fails a case under another."""
    for case in stored(actual.profile):
        call = case.calls[0]
        if call.op != op or case.family in ("sizes", "reported", "metrics"):
            continue
        (_, given), (sent, wanted) = (prepare(case, call, each) for each in (actual, claimed))
        if "unclaimed" in given:
            continue
        reply = Reply("error") if given.get("refusal") == "due" else Reply("result", golden(call, given))
        if compare(sent, wanted, reply, claimed).verdict.fails:
            return True
    return False


GUARDS = ("floor:1e-12", "add:1e-12", "floor:1e-10", "add:1e-8")


@pytest.mark.parametrize(
    ("key", "values", "operations", "claims"),
    [
        ("ties", ("first", "last", "keep"), NEIGHBOUR_OPERATIONS, {}),
        ("ties", ("first", "last", "keep"), WEIGHABLE, {"weights": "inverse"}),
        ("ties", ("first", "last", "keep"), ("novelty",), {}),
        ("zero_distance", ("coincident", "floor:1e-12", "first"), ("radiusRegress",), {"weights": "inverse"}),
        ("lof_duplicates", ("infinite", "unit", "add:1e-10"), ("novelty",), {}),
        ("excess_k", ("refuse", "clamp"), NEIGHBOUR_OPERATIONS[:-1], {}),
        long("zero_distance", ("coincident", *GUARDS), WEIGHABLE, {"weights": "inverse"}),
        long("zero_distance", ("coincident", *GUARDS), WEIGHABLE, {"weights": "inverse-square"}),
        long("lof_duplicates", ("infinite", "unit", "add:1e-10", "add:1e-12"), ("lof",), {}),
    ],
)
def test_each_operation_tells_every_value_of_a_key_from_every_other(key, values, operations, claims):
    base = declare({"profile": "generic", "dimensions": [2]}, claims)
    confused = [
        (op, actual, claimed)
        for op in operations
        for actual, claimed in permutations(values, 2)
        if not tells_apart(op, base.replace(**{key: actual}), base.replace(**{key: claimed}))
    ]
    assert confused == []


@pytest.mark.parametrize("profile", [long("keep-ties"), "id-order", long("generic")])
def test_each_operation_shows_float32_inside_a_float64_claim(profile):
    double = declare({"profile": profile})
    single = double.replace(precision="float32")
    blind = [op for op in operations_of(profile) if not tells_apart(op, single, double)]
    assert blind == (["neighbourCount"] if profile == "keep-ties" else [])
