"""`knncheck agree` as users run it."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from knn_conformance.answers import claims
from knn_conformance.cli.main import main
from knn_conformance.guest.browser import find_browser
from knn_conformance.spec.operations import PROFILES

MODULE = """
import numpy as np

KNNCHECK = {{"profile": "generic", **{keys!r}}}

def regress(z, x, y, k, metric, weights, average):
    if k > len(x) and {refusal!r}:
        raise ValueError({refusal!r})
    d = ((z[:, None] - x) ** 2).sum(axis=2)
    order = np.array([np.lexsort(({direction} * np.arange(len(x)), row)) for row in d])
    chosen = y[order[:, :k]]
    return {mean}
"""


def case(name, z, k):
    args = {"z": [[z]], "x": [[0], [1], [5]], "y": [1, 2, 7], "k": k, "metric": {"name": "euclidean"}}
    return {
        "id": f"generic/own/{name}",
        "op": "regress",
        "args": args | {"weights": "uniform", "average": "arithmetic"},
    }


CASES = [case("plain", 4, 1), case("tie", 0.5, 1), case("thirds", 0, 3), case("excess", 0, 4)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    (tmp_path / "cases.json").write_text(json.dumps({"format": 1, "cases": CASES}))
    return tmp_path


def module(name, direction=1, mean="chosen.mean(axis=1)", refusal="too few rows", **keys):
    Path(f"{name}.py").write_text(MODULE.format(keys=keys, direction=direction, mean=mean, refusal=refusal))
    return f"{name}.py"


def agree(*words, status, cases=("--fixtures", "cases.json")):
    assert main(["agree", *words, *cases, "--json", "report.json"]) == status
    return json.loads(Path("report.json").read_text()) if status < 2 else None


def groups(report):
    return [
        (group["kind"], group["reasons"], group["calls"][0]["id"].split("/")[-1])
        for group in report["groups"]
    ]


VOTER = """
import numpy as np

KNNCHECK = {{"profile": "generic", **{keys!r}}}

def shares(z, x, labels, k, metric, weights):
    return np.array([[2 / 3, 1 / 3]], KNNCHECK.get("precision"))

def classify(z, x, labels, k, metric, weights):
    return [min(labels)]
"""


def test_other_labels_explain_another_winner_but_no_other_share():
    Path("a.py").write_text(VOTER.format(keys={"labels": "text"}))
    Path("b.py").write_text(VOTER.format(keys={"precision": "float32"}))
    args = {"z": [[0]], "x": [[0], [1], [5]], "labels": [3, 3, 7], "k": 3}
    Path("cases.json").write_text(
        json.dumps([{"id": op, "op": op, "args": args} for op in ("shares", "classify")])
    )
    found = groups(agree("a.py", "b.py", status=0))
    assert sorted(found) == [("convention", ["labels"], "classify"), ("convention", ["precision"], "shares")]


def test_identical_answers_and_differently_worded_refusals():
    report = agree(module("a"), module("b", refusal="k is too large"), "--identical", status=0)
    counts = {"identical": 4, "allowed": 0, "convention": 0, "wrong": 0}
    evidence = {"operations": {"regress": 4}, "metrics": {"euclidean": 4}, "limits": {}}
    assert report["pairs"] == [{"candidates": ["a.py", "b.py"], **counts, "evidence": evidence}]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"direction": -1}, ("allowed", ["tie"], "tie")),
        ({"mean": "np.nextafter(chosen.mean(axis=1), 9)"}, ("allowed", ["rounding"], "plain")),
        ({"refusal": ""}, ("allowed", ["refusal"], "excess")),
        ({"direction": -1, "ties": "last", "arithmetic": "expanded"}, ("convention", ["ties"], "tie")),
        ({"refusal": "", "excess_k": "clamp"}, ("convention", ["excess_k"], "excess")),
        ({"precision": "float32", "vote_ties": "smallest"}, ("convention", ["precision"], "thirds")),
    ],
)
def test_a_difference_that_is_no_fault_fails_only_under_identical(other, expected):
    pair = module("a"), module("b", **other)
    assert groups(agree(*pair, status=0)) == [expected]
    assert groups(agree(*pair, "--identical", status=1)) == [expected]


def test_the_wrong_one_is_named_with_each_answer(capsys):
    report = agree(module("a"), module("b", mean="chosen.sum(axis=1)"), module("c"), status=1)
    (group,) = report["groups"]
    assert (group["kind"], group["candidates"]) == ("wrong", ["b.py"])
    answers = [(each["verdict"], each["answer"], each["exact"]) for each in group["smallest"]["answers"]]
    assert answers[1] == ("wrong", "10.0", "10/3") and answers[0][0] == answers[2][0] == "pass"
    assert [pair["wrong"] for pair in report["pairs"]] == [1, 0, 1]
    assert "FAIL b.py is wrong" in capsys.readouterr().out


def test_two_that_agree_on_a_wrong_answer_are_wrong(capsys):
    report = agree(*(module(name, mean="chosen.sum(axis=1)") for name in "ab"), status=1)
    (group,) = report["groups"]
    assert (group["candidates"], group["same_wrong_answer"]) == (["a.py", "b.py"], 1)
    assert "agree on the wrong answer" in capsys.readouterr().out


@pytest.mark.parametrize("mean", ["None", "{'a': [float('nan')]}", "__import__('os')._exit(3)"])
def test_an_answer_of_any_shape_is_reported(mean):
    report = agree(module("a"), module("b", mean=mean), "--html", "report.html", status=1)
    assert {tuple(group["candidates"]) for group in report["groups"]} == {("b.py",)}


def test_flags_apply_to_all_and_settings_to_each(folder):
    pair = module("a"), module("b", direction=-1)
    assert agree(*pair, "--ties", "first", status=1)["groups"][0]["candidates"] == ["b.py"]
    tables = [
        f'[candidates.{rule}]\nmodule = "{name}"\nties = "{rule}"\n'
        for name, rule in zip(pair, ("first", "last"), strict=True)
    ]
    (folder / "knncheck.toml").write_text("".join(tables))
    report = agree(status=0)
    assert groups(report) == [("convention", ["ties"], "tie")]
    assert report["groups"][0]["candidates"] == ["first", "last"]


def test_a_missing_operation_fails(capsys):
    agree(module("a"), module("b"), "--operations", "regress,search", status=1)
    assert "missing: search" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("other", "words", "message"),
    [
        ({"profile": "keep-ties"}, [], "different profiles"),
        ({"metrics": "manhattan"}, ["--fuzz", "5"], "nothing to compare"),
        ({"metrics": "manhattan"}, ["--only", "generic/metrics"], "nothing to compare"),
        ({}, ["--seed", "1"], "--fuzz"),
        ({}, ["--fuzz", "0"], "--fuzz takes"),
        ({}, ["--only", "nothing"], "matches no case"),
    ],
)
def test_no_verdict(other, words, message, folder, capsys):
    (folder / "knncheck.toml").write_text("corpus = 2\n")
    agree(module("a"), module("b", **other), *words, status=2, cases=())
    assert message in capsys.readouterr().err


def test_too_few_shared_calls_are_no_verdict(folder, capsys):
    (folder / "knncheck.toml").write_text("corpus = 2\n")
    agree(module("a"), module("b", max_k=1), status=0)
    assert (
        "both a.py and b.py (--max-k 1 --corpus 2): calls by operation: regress 2;" in capsys.readouterr().out
    )
    exported = [each | {"id": each["id"].replace("/own/", "/documented/")} for each in CASES]
    exported += [case(f"more-{number}", number, 2) for number in range(10)]
    (folder / "cases.json").write_text(json.dumps({"format": 1, "cases": exported}))
    agree(module("a"), module("b", max_k=2), status=0)
    agree(module("a"), module("b", max_k=1), status=2)
    assert "too few calls were asked of both a.py and b.py (regress 2" in capsys.readouterr().err


def test_tailored_answers_are_compared_and_the_smallest_difference_is_kept():
    pair = module("a"), module("b", precision="float32")
    report = agree(
        *pair,
        "--dimensions",
        "2",
        "--max-rows",
        "9",
        "--max-k",
        "3",
        status=0,
        cases=("--only", "*/tailored/*-k3-*"),
    )
    (counts,) = report["pairs"]
    assert counts["convention"] and counts["evidence"]["limits"]["max_rows"] == 9
    (group,) = (group for group in report["groups"] if group["reasons"] == ["precision"])
    ours, theirs = (float(each["answer"]) for each in group["smallest"]["answers"])
    assert ours != theirs == pytest.approx(ours, rel=1e-4)


def test_one_candidate_is_too_few(capsys):
    agree(module("a"), status=2)
    assert "two or more" in capsys.readouterr().err


def test_fuzzed_cases_repeat_lie_within_both_claims_and_are_derived_once(monkeypatch):
    derived, original = [], claims.derive
    monkeypatch.setattr(claims, "derive", lambda *args: derived.append(args) or original(*args))
    pair = module("a", dimensions=[1, 2]), module("b", direction=-1, dimensions=[2, 3], max_k=3)
    report = agree(*pair, status=0, cases=("--fuzz", "60", "--seed", "5"))
    counts = report["pairs"][0]
    assert counts["allowed"] and counts["identical"] + counts["allowed"] >= max(60, len(derived))
    assert derived
    assert agree(*pair, status=0, cases=("--fuzz", "60", "--seed", "5"))["pairs"] == report["pairs"]


def test_the_page_keeps_a_name_as_text(folder):
    agree(module("a"), module("<b>x", mean="chosen.sum(axis=1)"), "--html", "report.html", status=1)
    page = (folder / "report.html").read_text()
    assert "&lt;b&gt;x.py is wrong" in page and "<b>x" not in page and "<svg" in page


@pytest.mark.skipif(not find_spec("skl2onnx"), reason="skl2onnx is not installed")
@pytest.mark.sweep
def test_onnx_is_blamed_for_the_distance_weights():
    only = ("--only", "generic/reported/*weights*", "--only", "generic/guards/*regress*", "--timeout", "120")
    report = agree("--adapter", "sklearn", "--adapter", "onnx", status=1, cases=only)
    wrong = [group for group in report["groups"] if group["kind"] == "wrong"]
    assert {tuple(group["candidates"]) for group in wrong} == {("onnx",)}
    assert "weights" in wrong[0]["cause"]


@pytest.mark.skipif(
    not (shutil.which("node") and find_browser() and find_spec("playwright")),
    reason="Node, Chromium or Playwright is not installed",
)
@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.sweep
def test_the_browser_agrees_with_python_and_node(profile):
    words = [
        "--example",
        "numpy",
        "--example",
        "node",
        "--adapter",
        f"browser-{profile}",
        "--profile",
        profile,
    ]
    cases = (
        "--fuzz",
        "10" if profile == "index" else "150",
        "--seed",
        "1",
        "--timeout",
        "120",
        "--start-timeout",
        "120",
    )
    report = agree(*words, status=0, cases=cases)
    for pair in report["pairs"]:
        assert pair["identical"] > 75 and pair["wrong"] == 0
