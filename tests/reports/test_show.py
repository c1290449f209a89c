import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

TIE = "keep-ties/documented/one-neighbour-tie"
OWN = """\
- {id: mine/tie, op: regress, args: {z: [[0]], x: [[1], [-1], [3]], y: [2, 4, 9], k: 1, metric: manhattan}}
- {id: other/tie, op: search, args: {z: [[0], [0.1]], x: [[1], [-1]], k: 1}}
"""


@pytest.fixture
def show_own(knncheck):
    Path("own.yaml").write_text(OWN)
    return lambda *words: knncheck("show", *words, "--fixtures", "own.yaml")


@pytest.mark.parametrize("name", [TIE, "documented/one-neighbour-tie"])
def test_a_case_with_its_working(knncheck, name):
    status, text, _ = knncheck("show", name, "--html", "case.html")
    assert status == 0
    assert text.startswith(TIE)
    assert "k = 1 selects rows 1 and 2" in text
    assert "expected 3/2 ± " in text
    assert "<figure" in Path("case.html").read_text(encoding="utf-8")


def test_the_declaration_decides_what_is_admissible(show_own):
    assert "also admissible: about 4" in show_own("mine/tie")[1]
    text = show_own("mine/tie", "--ties", "last")[1]
    assert "expected 4 ± " in text
    assert "admissible" not in text
    assert "unclaimed: needs metric manhattan" in show_own("mine/tie", "--metrics", "cosine")[1]


def test_one_query_as_a_float32_candidate_gets_it(show_own):
    text = show_own("other/tie", "--query", 1, "--precision", "float32")[1]
    assert "query 1 of 2 at [0.10000000149011612]" in text
    assert "query 0" not in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tie"], "generic/mine/tie and generic/other/tie"),
        (["mine/tei"], "did you mean 'generic/mine/tie'?"),
        (["mine/tie", "--query", 1], "--query 1 is out of range"),
        (["mine/tie", "right.py"], "is a case of generic, not of keep-ties"),
        (["mine/tie", "--snippet"], "no candidate is named"),
    ],
)
def test_mistakes_are_named(show_own, words, message):
    status, _, errors = show_own(*words)
    assert status == 2
    assert message in errors


def test_with_a_candidate_its_answer_is_shown_and_judged(knncheck):
    assert knncheck("show", TIE, "right.py")[0] == 0
    status, text, _ = knncheck("show", TIE, "wrong.py")
    assert status == 1
    assert ", got 1.0" in text


def test_the_command_in_a_report_prints_a_script_that_fails_until_the_fault_is_mended(knncheck, python):
    report = knncheck("run", "wrong.py", "--only", TIE, "--corpus", 1)[1]
    command = next(line for line in report.splitlines() if "to debug:" in line).partition(": knncheck")[2]
    status, script, _ = knncheck(*shlex.split(command))
    assert status == 0
    assert "knn_conformance" not in script
    Path("again.py").write_text(script)
    assert "AssertionError: result[0] should be 1.5" in python("again.py").stderr
    Path("right.py").replace("wrong.py")
    assert python("again.py").stdout == "no discrepancy\n"


def test_the_script_passes_the_declared_dtype_and_the_layout(knncheck, python):
    Path("own.yaml").write_text(
        "- {id: a, op: kDistance, layout: fortran, args: {x: [[0, 1], [2, 3]], k: 1}}\n"
    )
    Path("nosy.py").write_text(
        "KNNCHECK = {'profile': 'keep-ties', 'precision': 'float32'}\n"
        "def k_distance(x, k):\n    raise ValueError(x.dtype.name, x.flags.c_contiguous, k)\n"
    )
    Path("again.py").write_text(knncheck("show", "a", "--snippet", "nosy", "--fixtures", "own.yaml")[1])
    assert "ValueError: ('float32', False, 1)" in python("again.py").stderr


def test_a_command_gets_the_request_lines(knncheck):
    serve = [sys.executable, "-m", "knn_conformance", "serve", "--profile", "keep-ties"]
    _, requests, errors = knncheck("show", TIE, "--cmd", shlex.join(serve), "--snippet")
    replies = subprocess.run(serve, input=requests, capture_output=True, text=True).stdout.splitlines()
    assert json.loads(replies[1]) == {"id": 1, "result": [1.5]}
    assert "passes this case" in errors


def test_text_labels_need_no_flag_to_be_shown(knncheck):
    Path("own.yaml").write_text(
        "- {id: words, op: classify, args: {z: [[0]], x: [[1], [3]], labels: [b, a], k: 1}}"
    )
    assert "expected 'b'" in knncheck("show", "words", "--fixtures", "own.yaml")[1]
    assert (
        "needs labels text" in knncheck("show", "words", "--fixtures", "own.yaml", "--labels", "integer")[1]
    )
