"""A verdict says what it rests on, and too little evidence is no verdict."""

import json

import pytest

from knn_conformance.cli.main import main

SEARCH = """
import numpy as np

KNNCHECK = {"profile": "generic"}

def search(z, x, k, metric):
    d = np.array([(np.abs(query - x) ** POWER).sum(axis=1) for query in z.astype(float)])
    return {"indices": np.argsort(d, axis=1, kind="stable")[:, :k]}
"""


@pytest.fixture
def run(empty, monkeypatch, capsys):
    monkeypatch.chdir(empty.folder)

    def command(source, *words):
        empty.write("knn.py", source)
        status = main(["run", "knn.py", "--corpus", "2", *words])
        return status, "".join(capsys.readouterr())

    return command


def test_a_claim_that_is_hardly_asked_gets_no_verdict(run):
    status, output = run(SEARCH.replace("POWER", "1"), "--dimensions", "128")
    assert status == 2
    assert "too few calls were asked of knn.py (search 1, euclidean 1)" in output
    assert "--dimensions 128" in output


def test_cases_that_the_user_picks_are_judged_however_few(run):
    assert run(SEARCH.replace("POWER", "2"), "--dimensions", "128", "--only", "search")[0] == 0


def test_a_pass_shows_its_calls_and_every_limit(run, empty):
    limits = ["--max-k", "4", "--dimensions", "1,2"]
    status, output = run(SEARCH.replace("POWER", "2"), *limits, "--json", "report.json")
    report = json.loads(empty.read("report.json"))
    asked = report["counts"]["pass"] + report["counts"]["admissible"]
    assert status == 0
    assert "PASS knn.py against generic (--max-k 4 --dimensions 1,2 --corpus 2)" in output
    assert f"calls by operation: search {asked}\ncalls by metric: euclidean {asked}\n" in output
    assert report["evidence"] == {
        "operations": {"search": asked},
        "metrics": {"euclidean": asked},
        "limits": {"max_k": 4, "dimensions": [1, 2], "corpus": 2},
    }


@pytest.mark.parametrize(
    "source",
    [
        'KNNCHECK = {"profile": "keep-ties", "operations": ["rowBelow"]}\nrow_below = lambda d: "garbage"',
        # This one passes every call that must be refused.
        'KNNCHECK = {"profile": "id-order", "operations": ["distance"]}\ndistance = lambda *args: 1 / 0',
    ],
)
def test_known_failures_cannot_pass_a_program_that_never_answers_rightly(run, empty, source):
    status, output = run(source, "--known-failures", "known.txt", "--write-known-failures")
    assert status == 2
    assert "answered no call rightly" in output
    assert not (empty.folder / "known.txt").exists()


def test_pytest_gives_no_pass_on_too_few_calls(empty):
    empty.write("knn.py", SEARCH.replace("POWER", "1"))
    empty.write_pytest_file("dimensions=[128], corpus=2")
    assert "too few calls" in empty.pytest("-q", "-k", "declaration", status=1)


def test_a_legal_tie_is_not_shown_as_the_difference(run, empty):
    case = {"op": "search", "args": {"z": [[0]], "x": [[1], [-1]], "k": 1}}
    empty.write("tie.json", json.dumps([case]))
    source = (
        'KNNCHECK = {"profile": "generic"}\nsearch = lambda *args: {"indices": [[1]], "distances": [[2]]}'
    )
    status, output = run(source, "--fixtures", "tie.json")
    assert status == 1
    assert "k = 1 selects row 1" in output
    assert "expected indices [1], got [1]" in output
    assert "expected distances [1.0], got [2]" in output


@pytest.mark.sweep
def test_a_pin_holds_back_what_our_own_candidates_have_since_come_to_claim(capsys):
    example = ["run", "--example", "numpy", "--profile", "generic", "--corpus", "2"]
    assert main(example) == 0
    assert main([*example, "--metrics", "euclidean,haversine"]) == 2
    assert "haversine 0" in capsys.readouterr().err
