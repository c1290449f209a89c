"""Small number types, text labels, limits and conventions: declared, judged, and found by `probe`."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from correct import program
from knn_conformance.cli.main import main
from knn_conformance.corpus.fresh import fresh_cases
from knn_conformance.corpus.tailored.choosing import case_named, tailored_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.guest.number_types import VALUE_TYPES, WHOLE_RANGES
from knn_conformance.judge.runner import declaration_of, run_cases
from knn_conformance.probe.investigation import probe
from knn_conformance.results import Verdict
from knn_conformance.spec.declaration import as_flags, declare
from knn_conformance.spec.labels import classes_of, relabelled
from knn_conformance.spec.operations import Role
from knn_reference import MalformedInput, generic
from support.in_process import InProcess
from support.needs import need_for_example
from support.plain_knn import plain_knn, plain_source
from support.sampling import failures, stored_cases

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SMALL_TYPES = VALUE_TYPES[1:]
HELD = "return points.astype(float)"
CLASSES = "return sorted(set(labels))"
WEIGH = "def weigh(d, weights):"
FIRST_ALONE = {WEIGH: f"{WEIGH}\n    if d[0] == 0:\n        return np.eye(len(d))[0]"}
UNSORTED = {"order[each[order] <= r]": "np.flatnonzero(each <= r)"}


def refusing(condition):
    head = "def distances(z, x):"
    return {head: f"{head}\n    if {condition}:\n        raise ValueError('unsupported')"}


def stored_as(value_type):
    name = {"bits": "bool"}.get(value_type, value_type)
    return {HELD: f"return points.astype('{name}').astype(float)"}


def generic_keys(**keys):
    return declare({"profile": "generic"}, keys)


def asked(candidate, *families, operations=(), every=12):
    """The stored cases of these families, and a sample of the small tailored ones of these operations."""
    declaration = declaration_of(candidate)
    cases = [case for case in stored_cases("generic") if case.family in families]
    cases += tailored_cases(declaration.replace(max_rows=130), operations)[::every]
    run = run_cases(candidate, declaration, cases)
    assert len(run.outcomes) - run.counts[Verdict.UNCLAIMED] >= 5
    return run


def probed(changes, **keys):
    """The declaration that the experiments give, with the values that are left to confirm."""
    found = probe(plain_knn(changes, **keys), {"max_k": 8}, lambda _: [], lambda _: [])
    return found, found.declaration.replace(**found.unconfirmed)


# Ranges


@pytest.mark.parametrize("spelt", ["1-5,384", "1..5, 384", ["1-5", 384], [1, 2, 3, 4, 5, 384]])
def test_dimensions_take_ranges(spelt):
    declaration = generic_keys(dimensions=spelt)
    assert declaration.dimensions == (1, 2, 3, 4, 5, 384)
    assert as_flags(declaration.changes()) == ["--dimensions", "1-5,384"]


@pytest.mark.parametrize(
    "keys",
    [
        {"dimensions": "0-3"},
        {"dimensions": "5-2"},
        {"dimensions": "1-99999999999"},
        {"labels": "9-0"},
        {"labels": "LOW-HIGH"},
        {"labels": f"0-{2**53}"},
        {"profile": "index", "min_rows": "dimensions+1"},
    ],
)
def test_a_range_that_cannot_be_meant_is_refused(keys):
    with pytest.raises(KnncheckError, match="|".join(keys)):
        generic_keys(**keys)


@pytest.mark.sweep
def test_a_limit_on_dimensions_is_found_to_the_last_one():
    found, declaration = probed(refusing("x.shape[1] > 127"))
    assert declaration.dimensions == tuple(range(1, 128))
    assert "dimensions" in found.unconfirmed and not found.has_fault


@pytest.mark.parametrize(
    ("condition", "min_rows"), [("len(x) <= x.shape[1]", "dimensions+1"), ("len(x) < 20", 20)]
)
@pytest.mark.sweep
def test_the_fewest_rows_are_found_and_kept_to(condition, min_rows):
    found, declaration = probed(refusing(condition))
    assert (declaration.min_rows, declaration.dimensions, found.has_fault) == (min_rows, None, False)
    run = asked(plain_knn(refusing(condition), min_rows=min_rows), "plain", operations=["search"])
    assert failures(run.outcomes) == []
    assert failures(asked(plain_knn(refusing(condition)), "k-edges").outcomes)


# values


@pytest.mark.parametrize("value_type", SMALL_TYPES)
def test_a_store_of_a_small_type_passes_only_when_that_is_declared(value_type):
    run = asked(plain_knn(stored_as(value_type), values=value_type), "number-types", operations=["search"])
    assert failures(run.outcomes) == []
    assert failures(asked(plain_knn(stored_as(value_type)), "plain", "near-ties").outcomes)


@pytest.mark.parametrize(
    ("value_type", "spoilt"),
    [
        ("int8", "points.astype('int8')"),
        ("uint8", "points.astype('uint8')"),
        ("uint8", "points.astype('int8').astype(float)"),
        ("int8", "np.maximum(points, -127)"),
        ("float16", "points.astype('float16')"),
        ("float16", "np.where(abs(points) < 2.0**-14, 0, points)"),
    ],
)
@pytest.mark.sweep
def test_tailored_cases_reach_the_ends_of_a_type(value_type, spoilt):
    candidate = plain_knn({HELD: f"return {spoilt}"}, values=value_type, precision="float32")
    assert failures(asked(candidate, operations=["search"], every=20).outcomes)


@pytest.mark.parametrize("value_type", WHOLE_RANGES)
@pytest.mark.parametrize("profile", ["generic", "index"])
def test_made_cases_hold_only_the_type_and_all_of_its_range(profile, value_type):
    declaration = declare({"profile": profile, "values": value_type, "max_rows": 70, "metrics": "cosine"})
    operations = ["search"] if profile == "generic" else ["create", "add", "query"]
    cases = tailored_cases(declaration, operations)[::25]
    fresh = fresh_cases(declaration, operations, 0)
    calls = [call for case in (*cases, *(next(fresh) for _ in range(5))) for call in case.calls]
    numbers = {value for call in calls for point in call.given(Role.ROWS, ()) for value in point}
    assert (min(numbers), max(numbers)) == WHOLE_RANGES[value_type]
    assert [call for call in calls if declaration.excludes(call)] == []
    assert list(case_named(cases[-1].id).calls) == list(cases[-1].calls)


@pytest.mark.parametrize("value_type", SMALL_TYPES)
@pytest.mark.sweep
def test_probe_names_a_small_type_but_leaves_it_to_the_user(value_type):
    exact = f"(points != points.astype('{value_type.replace('bits', 'bool')}')).any()"
    found, declaration = probed({HELD: f"if {exact}:\n        raise ValueError\n    {HELD}"}, dimensions=[4])
    assert (found.declaration.values, declaration.values, found.has_fault) == ("real", value_type, False)
    rounding, _ = probed(stored_as(value_type), dimensions=[4])
    said = [each.text for key in rounding.observations if key.key == "values" for each in key.evidence]
    assert rounding.has_fault and f"--values {value_type} would hide" in said[-1]
    assert probed(stored_as(value_type), dimensions=[4], values=value_type)[0].fits


@settings(max_examples=25)
@given(
    st.sampled_from(SMALL_TYPES),
    st.sampled_from(["forward", "float32", "float32-expanded"]),
    st.sampled_from(["integer", "text", "0-9"]),
    st.sampled_from(["coincident", "first"]),
    st.sampled_from(["any", "first", "last", "keep"]),
    st.integers(0, 2**20),
)
@pytest.mark.sweep
def test_no_correct_program_fails_under_these_keys(values, style, labels, zero_distance, ties, seed):
    keys = {"values": values, "labels": labels, "zero_distance": zero_distance, "ties": ties}
    candidate = InProcess(program(style, "generic", **keys))
    declaration = declaration_of(candidate)
    cases = fresh_cases(declaration, ["search", "classify", "shares", "regress", "centroid"], seed)
    assert failures(run_cases(candidate, declaration, [next(cases) for _ in range(8)]).outcomes) == []


# labels


def test_text_labels_ascend_by_code_point():
    x, labels = [[0], [1], [2], [3]], ["\U0001f600", "\uff5a", "a", "Z"]
    assert generic.shares([[0]], x, labels, 1) == [[0, 0, 0, 1]]
    assert generic.classify([[0]], x, labels, 2) == ["\uff5a"]
    with pytest.raises(MalformedInput, match=r"labels\[1\]"):
        generic.classify([[0]], x[:2], ["a", 1], 1)


@pytest.mark.parametrize("labels", ["text", "0-255", "int32"])
def test_renaming_keeps_the_order_of_the_classes(labels):
    calls = [case.calls[0] for case in tailored_cases(generic_keys(max_rows=70), ["shares"])[::10]]
    for call in calls:
        before, after = call.given(Role.LABELS), relabelled(call, labels).given(Role.LABELS)
        assert np.array_equal(*(np.unique(each, return_inverse=True)[1] for each in (before, after)))
        assert classes_of(relabelled(call, labels)) == sorted(set(after))


def test_text_is_asked_only_when_declared_and_then_arrives_as_a_list():
    takes_text = {CLASSES: f"assert type(labels) is list and type(labels[0]) is str\n    {CLASSES}"}
    candidate = plain_knn(takes_text, labels="text", vote_ties="smallest")
    run = asked(candidate, "text-labels", "votes", operations=["classify", "shares"])
    assert failures(run.outcomes) == []
    numbers_only = plain_knn({CLASSES: "return sorted(set(labels.tolist()))"})
    assert failures(asked(numbers_only, "text-labels", "votes").outcomes) == []


@pytest.mark.parametrize(
    "spoilt",
    [
        {CLASSES: "return sorted(set(labels), key=str.lower)"},
        {CLASSES: "return sorted(set(labels), key=lambda name: name.encode('utf-16-be'))"},
        {"[classes[best] for": "[classes[best].strip() for"},
        {"[classes[best] for": "[classes[best] or None for"},
        {"[classes[best] for": "[best for"},
    ],
)
def test_mistakes_with_text_are_caught(spoilt):
    assert failures(asked(plain_knn(spoilt, labels="text"), "text-labels").outcomes)


def test_a_wrong_text_label_is_explained_shrunk_and_scripted(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "knn.py").write_text(plain_source({".argmax(": ".argmin("}, labels="text"))
    assert main(["run", "knn.py", "--only", "*/words-classify", "--shrink"]) == 1
    assert "'wolf'" in capsys.readouterr().out
    main(["show", "generic/text-labels/words-classify", "knn.py", "--snippet"])
    with pytest.raises(AssertionError, match="should be '"):
        exec(capsys.readouterr().out, {"__name__": "__main__"})


@pytest.mark.parametrize(
    ("condition", "labels"),
    [
        ("not isinstance(labels, list)", "text"),
        ("min(labels) < 0 or max(labels) > 99", "0-99"),
        ("(labels != labels.astype('int32')).any()", f"{-(2**31)}-{2**31 - 1}"),
    ],
)
@pytest.mark.sweep
def test_the_labels_that_a_program_takes_are_found(condition, labels):
    changes = {CLASSES: f"if {condition}:\n        raise ValueError\n    {CLASSES}"}
    found, declaration = probed(changes, dimensions=[2])
    assert (declaration.labels, "labels" in found.unconfirmed, found.has_fault) == (labels, True, False)
    run = asked(plain_knn(changes, labels=labels), "votes", operations=["classify"], every=25)
    assert failures(run.outcomes) == []


# zero_distance = first


def test_the_first_coincident_row_decides_under_every_weighting():
    z, x, y = [[0], [3]], [[1], [0], [0]], [6, 2, 4]
    for weights, apart in (("uniform", 4), ("inverse", Fraction(30, 7))):
        assert generic.regress(z, x, y, 3, weights=weights, zero_distance="first") == [2, apart]
    assert generic.regress(z, x, y, 3, average="median", ties="last", zero_distance="first") == [4, 4]


def test_taking_the_first_coincident_row_is_a_convention_that_must_be_declared():
    keys, families = {"weights": "uniform,inverse", "ties": "first"}, ("guards", "duplicates")
    run = asked(plain_knn(FIRST_ALONE, zero_distance="first", **keys), *families, operations=["shares"])
    assert failures(run.outcomes) == []
    assert failures(asked(plain_knn(FIRST_ALONE, **keys), *families).outcomes)
    assert failures(asked(plain_knn(zero_distance="first", **keys), *families).outcomes)
    found, declaration = probed(FIRST_ALONE, dimensions=[2], weights="uniform,inverse")
    assert (declaration.zero_distance, declaration.ties, found.fits) == ("first", "first", True)


def test_which_coincident_row_is_first_follows_the_tie_rule():
    last = {WEIGH: f"{WEIGH}\n    if d[0] == 0:\n        return np.eye(len(d))[(d == 0).sum() - 1]"}
    assert failures(asked(plain_knn(last, zero_distance="first"), "duplicates").outcomes) == []
    assert failures(asked(plain_knn(last, zero_distance="first", ties="first"), "duplicates").outcomes)


# radius_order


def test_rows_within_a_radius_must_be_sorted_only_if_that_is_declared():
    assert failures(asked(plain_knn(UNSORTED), "radii", operations=["radius"]).outcomes) == []
    run = asked(plain_knn(radius_order="nearest"), "radii", "near-ties", operations=["radius"])
    assert failures(run.outcomes) == []
    for cases in ({"operations": ["radius"]}, {}):
        run = asked(plain_knn(UNSORTED, radius_order="nearest"), *["plain"] * (not cases), "radii", **cases)
        assert {detail.count("should be nearest first") for _, detail in failures(run.outcomes)} == {1}


@pytest.mark.parametrize(("changes", "order"), [({}, "nearest"), (UNSORTED, "any")])
def test_the_order_within_a_radius_is_found(changes, order):
    assert probed(changes, dimensions=[2])[1].radius_order == order


# Other runtimes


@pytest.mark.sweep
@pytest.mark.parametrize("example", ["numpy", "node"])
def test_the_starters_take_text_labels(example):
    need_for_example(f"--example {example}")
    only = ["--only", "generic/text-labels/*", "--only", "*-euclidean-d2-*-q17-*"]
    assert main(["run", "--example", example, "--profile", "generic", "--labels", "text", *only]) == 0


def test_a_range_of_labels_may_start_below_zero_in_a_flag(tmp_path, capsys):
    (tmp_path / "knn.py").write_text(plain_source())
    assert main(["run", str(tmp_path / "knn.py"), "--labels", "-5-5", "--only", "generic/votes/*"]) == 0
    assert "(--labels -5-5)" in capsys.readouterr().out


@pytest.mark.sweep
def test_probe_names_a_constant_that_is_added_to_a_density(tmp_path, capsys):
    source = "from knn_conformance.guest.starters import generic\n"
    source += "kde = lambda z, x, h: generic.kde(z, x, h) + 2**-52"
    (tmp_path / "knn.py").write_text(source)
    assert main(["probe", str(tmp_path / "knn.py"), "--profile", "generic", "--dimensions", "2"]) == 1
    assert "2.22045e-16 is added" in capsys.readouterr().out
