"""What a newcomer types by mistake, and what they are told."""

import json
import shlex

import pytest

from knn_conformance.cli.main import main

STRAY = {"id": "generic/mine/stray", "op": "search", "args": {"z": [[0]], "x": [[1]], "k": 1}}


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("run cases.json", "--fixtures cases.json"),
        ("audit --train x.npy I.npy", "--answers I.npy"),
        ("audit --train x.npy t.npz:indices", "--answers t.npz:indices"),
        ("run Knn.java", "--cmd 'java Knn.java'"),
        ("run Knn.class", "--cmd 'java -cp . Knn'"),
        ("run knn.c", "build it"),
        ("run mylib:KNN", "init --estimator mylib:KNN"),
        ("run --cmd java Knn keep-ties", "--cmd 'java Knn keep-ties'"),
        ("run java Knn keep-ties", "--cmd 'java Knn keep-ties'"),
        ("run --cmd ./knn keep-ties", "--cmd './knn keep-ties'"),
        ("run --cmd node knn.js", "--cmd 'node knn.js'"),
        ("run --cmd java -cp . Knn", "inside its quotes"),
        ("run --only ero", "did you mean '*ero*'"),
        ("run --only qqq", "such as knnRegress, or a pattern of ids, such as 'keep-ties/a/*'"),
    ],
)
def test_a_slip_gets_its_hint(project, monkeypatch, capsys, words, hint):
    monkeypatch.chdir(project.folder)
    for name in ("I.npy", "Knn.java", "Knn.class", "knn.c"):
        project.write(name, "")
    with pytest.raises(SystemExit, match="2"):
        raise SystemExit(main(words.split()))
    assert hint in capsys.readouterr().err


def test_candidates_may_be_named_like_programs(project):
    tables = "".join(f'[candidates.{name}]\nmodule = "knn.py"\n' for name in ("python", "my-port"))
    project.write("knncheck.toml", 'fixtures = ["cases.json"]\n' + tables)
    assert project.run("python", "my-port").count("PASS") == 2


def test_the_hint_for_a_missing_list_works_as_printed(project):
    project.write("knncheck.toml", "")
    words = ("knn.py", "--fixtures", "cases.json", "--known-failures", "my list.txt")
    project.knncheck(*shlex.split(project.run(*words, status=2).split("create it with: knncheck")[1]))
    assert "PASS" in project.run(*words)


def test_an_unexpected_pass_names_the_flag_that_mends_the_list(project):
    project.known("keep-ties/a/one wrong my reason")
    assert "--write-known-failures" in project.run("--known-failures", "known.txt", status=1)


def test_own_cases_of_another_profile_are_unclaimed(project):
    project.write_cases([STRAY, *project.cases])
    assert "1 unclaimed: needs profile generic" in project.run("--json", "out.json")
    last = json.loads(project.read("out.json"))["cases"][-1]
    assert (last["id"], last["verdict"]) == (STRAY["id"], "unclaimed")
    assert "needs profile generic" in project.run("--only", "search", status=2)
    project.write("test_knn.py", "def test_knn(knncheck_case):\n    knncheck_case.check()\n")
    report = project.python("-m", "pytest", "-rA")
    assert "6 passed, 1 skipped" in report
    assert "keep-ties/declaration" in report


def test_progress_counts_calls_as_the_summary_does(project, monkeypatch, capsys):
    call = {key: project.cases[0][key] for key in ("op", "args")}
    project.write_cases([{"id": "keep-ties/a/three-calls", "calls": [call] * 3}])
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr("knn_conformance.cli.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr("knn_conformance.cli.progress.LOG_INTERVAL", 0)
    assert main(["run"]) == 0
    assert "3 of 3 calls" in capsys.readouterr().err
