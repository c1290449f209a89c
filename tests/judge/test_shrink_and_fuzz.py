import json
import re
from subprocess import CompletedProcess

import pytest

from knn_conformance.cli.main import main
from knn_conformance.judge import fuzz
from knn_conformance.judge.runner import judge_case
from knn_conformance.shrink import shrink_findings
from knn_conformance.spec.sizes import sizes_of
from support.starters import Fault

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MEAN = "_divide(near @ y, neighbour_count(near))"
OVER_K = {MEAN: "near @ y / max(k, 1)"}
EVERY_ROW = 'KNNCHECK = {"profile": "keep-ties"}\ndef nearestK(d, k): return d == d'
FLAKY = """
import os
KNNCHECK = {{"profile": "keep-ties"}}
def nearestK(d, k):
    has_failed = os.path.exists("{mark}")
    open("{mark}", "w").close()
    return [[int(has_failed)]]
"""


@pytest.fixture
def knncheck(tmp_path, monkeypatch, capfd):
    """Commands run in this process, with short batches."""

    def run(*words):
        return CompletedProcess(words, main(words), *capfd.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fuzz, "BATCH", 25)
    return run


def shrunk(run, candidate):
    outcome = shrink_findings(run, candidate).findings[0].shrunk
    candidate.finish()
    assert (
        judge_case(candidate, run.declaration, outcome.case)[-1].verdict
        == run.findings[0].outcomes[0].verdict
    )
    return outcome


def test_rows_queries_dimensions_k_and_digits_all_go(diagnosed):
    call = shrunk(*diagnosed("keep-ties", "knnRegress", OVER_K)).call
    assert sizes_of(call) == {"rows": 2, "queries": 1, "dimensions": 1, "k": 1}
    assert {value for row in (*call.args["z"], *call.args["x"], call.args["y"]) for value in row} <= {0, 1, 2}


def test_a_fault_that_needs_its_size_is_cut_to_that_size(diagnosed):
    call = shrunk(*diagnosed("keep-ties", "knnRegress", {MEAN: f"{MEAN} + (len(x) > 1500)"})).call
    assert sizes_of(call)["rows"] == 1501


def test_a_failure_that_needs_an_earlier_call_keeps_it(diagnosed):
    edits = {MEAN: f"_SEEN.setdefault(len(z), {MEAN})", "Array = ": "_SEEN = {}\nArray = "}
    assert len(shrunk(*diagnosed("keep-ties", "knnRegress", edits)).case.calls) == 2


def test_accepted_malformed_input_stays_malformed(diagnosed):
    outcome = shrunk(*diagnosed("id-order", "derive", {"MAX_K = 64": "MAX_K = 65"}))
    state = outcome.call.args["state"]
    assert (state["k"], len(state["samples"])) == (65, 1)


def verdicts(path):
    return [(case["id"], case["verdict"]) for case in json.loads(path.read_text())["cases"]]


def test_fuzz_repeats_from_its_printed_seed_and_saves_what_run_replays(knncheck, tmp_path):
    (tmp_path / "faulty.py").write_text(EVERY_ROW)
    first = knncheck("fuzz", "faulty.py", "--cases", "30", "--json", "first.json")
    assert first.returncode == 1
    repeat = re.search(r"^repeat: knncheck (.*)", first.stdout, re.MULTILINE)[1]
    assert knncheck(*repeat.split(), "--json", "second.json").returncode == 1
    assert verdicts(tmp_path / "first.json") == verdicts(tmp_path / "second.json")

    assert knncheck("run", "faulty.py", "--fixtures", "knncheck-failures").returncode == 1
    correct = "--example", "numpy", "--profile", "keep-ties"
    assert knncheck("run", *correct, "--fixtures", "knncheck-failures").returncode == 0


@pytest.mark.parametrize("limit", [("--cases", "55"), ("--seconds", "0.1")])
def test_fuzz_passes_a_correct_program_and_saves_nothing(knncheck, tmp_path, limit):
    files = "--json", "r.json", "--html", "r.html", "--junit", "r.xml", "--markdown", "r.md"
    done = knncheck("fuzz", "--example", "numpy", "--profile", "generic", "--seed", "1", *limit, *files)
    assert done.returncode == 0, done.stdout + done.stderr
    asked = int(re.search(r"--cases (\d+)", done.stdout)[1])
    assert len(dict(verdicts(tmp_path / "r.json"))) == asked
    assert asked == 55 or limit[0] == "--seconds"
    assert not (tmp_path / "knncheck-failures").exists()


@pytest.mark.parametrize("words", [("--cases", "0"), ("--seed", "-1"), ("--seconds", "soon")])
def test_fuzz_refuses_a_bad_limit(knncheck, words):
    done = knncheck("fuzz", "--example", "numpy", "--profile", "generic", *words)
    assert (done.returncode, words[0] in done.stderr) == (2, True)


def test_fuzz_has_no_verdict_on_a_module_with_no_operations(knncheck, tmp_path):
    (tmp_path / "empty.py").write_text("")
    assert knncheck("fuzz", "empty.py", "--profile", "generic").returncode == 2


def test_a_flaky_failure_is_saved_beside_another_of_the_same_id(knncheck, tmp_path):
    for number in (1, 2):
        (tmp_path / "flaky.py").write_text(FLAKY.format(mark=f"failed{number}"))
        case = {"id": "keep-ties/own/one", "op": "nearestK", "args": {"d": [[number]], "k": 1}}
        (tmp_path / "own.json").write_text(json.dumps([case]))
        assert "not shrunk" in knncheck("run", "flaky.py", "--fixtures", "own.json", "--shrink").stdout
    assert "2 calls: 2 pass" in knncheck("run", "flaky.py", "--fixtures", "knncheck-failures").stdout


@pytest.mark.sweep
def test_run_shrinks_a_large_failure(knncheck, tmp_path):
    (tmp_path / "faulty.py").write_text(
        Fault("keep-ties/large", "", {MEAN: f"{MEAN} + (len(x) > 1100)"}).source
    )
    assert knncheck("run", "faulty.py", "--only", "knnRegress", "--shrink", "--out", "small").returncode == 1
    replayed = knncheck("run", "faulty.py", "--fixtures", "small")
    assert (replayed.returncode, "1 wrong" in replayed.stdout) == (1, True)
