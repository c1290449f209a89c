import json
import os
import shlex
import sys
import time
from pathlib import Path

import pytest

from knn_conformance.cli import output

ONE = ("--only", "keep-ties/documented/one-neighbour-tie")
FILES = {"--json": "r.json", "--junit": "r.xml", "--markdown": "r.md", "--html": "new/r.html"}
EVERY_REPORT = [word for pair in FILES.items() for word in pair]
CASE = {"id": "keep-ties/own/one", "op": "nearestK", "args": {"d": [[2, 1]], "k": 1}}
OWN = ("right.py", "--fixtures", "mine.json")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def earlier_reports(knncheck):
    Path("mine.json").write_text(json.dumps([CASE]))
    assert knncheck("run", *OWN, *EVERY_REPORT)[0] == 0
    assert all(Path(name).exists() for name in FILES.values())


@pytest.mark.parametrize("mistake", [["absent.py"], [*OWN, "--only", "x"], ["--settings", "right.py"]])
def test_no_verdict_leaves_no_earlier_report(knncheck, earlier_reports, mistake):
    assert knncheck("run", *mistake, *EVERY_REPORT)[0] == 2
    assert not any(Path(name).exists() for name in FILES.values())


def test_help_and_usage_errors_change_no_file(knncheck, earlier_reports, folder):
    before = contents(folder)
    for command, *words in (
        ["run", "--help"],
        ["run", "--no-such-flag"],
        ["run", "--metrics", "no-such-metric"],
        ["run", "--timeout", "soon"],
        ["run", "--corpus", "0"],
        ["run", "--markdown", "right.py"],
        ["fuzz", "--cases", "0"],
        ["fuzz", "--seed", "-1"],
        ["agree", "--seed", "1"],
        ["show", "--snippet"],
        ["probe", "--help"],
    ):
        flags = ["--json", "r.json"] if command == "probe" else ["--html", "new/r.html"]
        assert knncheck(command, "right.py", *flags, *words)[0] == (0 if "--help" in words else 2)
        assert contents(folder) == before, words


def test_an_earlier_report_among_the_fixtures_is_replaced(knncheck, earlier_reports):
    assert knncheck("run", "right.py", "--fixtures", ".", "--json", "r.json")[0] == 0


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("words", "settings", "read"),
    [
        ("run", 'module = "right.py"\nfixtures = ["mine.json"]', "mine.json"),
        ("run", 'module = "right.py"\nfixtures = ["own"]', "own/deep/cases.json"),
        ("run", 'module = "right.py"\nknown_failures = "known.txt"', "known.txt"),
        ("run a", 'candidates.a.module = "right.py"\ncandidates.b.cmd = "./knn"', "knn"),
        ("run right.py", "", "knncheck.toml"),
        ("run right.py --settings mine.txt", "", "mine.txt"),
        ("run right.py --fixtures mine.json", "", "mine.json"),
        ("run right.py --known-failures known.txt", "", "known.txt"),
        ("run right.py --python ./knn", "", "knn"),
        ("run --cmd ./knn", "", "knn"),
        ("run --cmd tool", "", "bin/tool"),
        ("run --cmd 'node knn.js --model=model.json'", "", "model.json"),
        ('run --cmd "sh -c \'./knn <\\"my model.json\\"\'"', "", "my model.json"),
        ("run package.knn", "", "package/knn.py"),
        ("fuzz right.py", "", "right.py"),
        ("probe --cmd ./knn", "", "knn"),
        ("agree right.py wrong.py", 'fixtures = ["mine.json"]', "mine.json"),
        ("show one", 'fixtures = ["cases.txt"]', "cases.txt"),
        ("audit --train rows.txt:a,b --answers answers.csv", "", "rows.txt"),
        ("audit --train parts --answers answers.csv", "", "parts/one"),
    ],
)
def test_no_report_is_a_file_that_the_command_reads(
    knncheck, folder, monkeypatch, words, settings, read, link
):
    Path(read).parent.mkdir(parents=True, exist_ok=True)
    Path(read).write_text("# precious\n")
    Path("knncheck.toml").write_text(settings)
    if read == "bin/tool":
        Path(read).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    if link:
        link(read, "link.out")
    before = contents(folder)
    flag = "--html" if words.startswith("show") else "--json"
    status, _, errors = knncheck(*shlex.split(words), flag, "link.out" if link else read)
    assert status == 2
    assert f"{read}, which is " in errors
    assert "not a report" not in errors
    assert contents(folder) == before


def test_the_known_failures_are_not_written_over_another_input(knncheck):
    Path("knncheck.toml").write_text("# Nothing yet.\n")
    status, _, errors = knncheck(
        "run", "right.py", "--known-failures", "knncheck.toml", "--write-known-failures"
    )
    assert (status, "which is the settings file" in errors) == (2, True)
    assert Path("knncheck.toml").read_text() == "# Nothing yet.\n"


def test_answers_are_not_generated_over_another_of_the_files_given(knncheck, folder):
    Path("a.json").write_text(json.dumps([CASE]))
    Path("b.json").write_text(json.dumps([CASE | {"id": "keep-ties/own/two"}]))
    assert knncheck("generate", "b.json", "--out", "first")[0] == 0
    Path("second").mkdir()
    Path("second/a.json").symlink_to(folder / "first/b.json")
    before = contents(folder)
    status, _, errors = knncheck("generate", "a.json", "first/b.json", "--out", "second")
    assert (status, "would overwrite first/b.json" in errors) == (2, True)
    assert contents(folder) == before


def test_a_folder_for_failures_is_checked_before_the_search(knncheck):
    status, _, errors = knncheck("fuzz", "absent.py", "--out", "right.py")
    assert (status, "cannot write right.py" in errors) == (2, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--json", "right.py/r.json"], "cannot write right.py/r.json"),
        (["--html", "."], "it is a folder"),
        (["--json", "right.py"], "would overwrite right.py"),
        (["--json", "same", "--junit", "./same"], "which is another output"),
        (["--json", "own/cases.json", "--fixtures", "own"], "which is among the fixtures"),
    ],
)
def test_a_bad_path_is_found_before_the_candidate_starts(knncheck, folder, words, cause):
    Path("own").mkdir()
    Path("own/cases.json").write_text("[]")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    status, _, errors = knncheck("run", "absent.py", *words)
    assert status == 2
    assert cause in errors
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_another_tools_report_is_replaced(knncheck):
    Path("r.json").write_text("{}")
    assert knncheck("run", "wrong.py", *ONE, "--json", "r.json")[0] == 1
    assert json.loads(Path("r.json").read_text())["passed"] is False


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
def test_a_report_on_standard_output_has_it_to_itself(python, path):
    done = python("-m", "knn_conformance", "run", "wrong.py", *ONE, "--json", path, PYTHONIOENCODING="ascii")
    assert json.loads(done.stdout)["cases"][0]["verdict"] == "wrong"
    assert "expected 3/2 +/- " in done.stderr


def test_a_passing_run_reports_without_the_heavy_imports(python):
    words = ["run", "right.py", *ONE, *EVERY_REPORT]
    code = f"import sys, knn_conformance.cli.main as m; m.main({words}); print(*sys.modules)"
    done = python("-c", code)
    assert "PASS right.py" in done.stdout
    assert not {"numpy", "mpmath", "knn_conformance.reports.explanation"} & set(done.stdout.split())


def progress_over(monkeypatch, capsys, seconds, total, is_terminal=False):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with output.progress(total) as update:
        for done in range(1, 101):
            clock[0] = seconds * done / 100
            update(done)
    return capsys.readouterr().err


def test_a_short_run_shows_no_progress(monkeypatch, capsys):
    assert progress_over(monkeypatch, capsys, 1, 100, is_terminal=True) == ""


def test_a_log_gets_a_few_plain_lines(monkeypatch, capsys):
    lines = progress_over(monkeypatch, capsys, 100, None).splitlines()
    assert len(lines) == 10
    assert lines[0] == "knncheck: 10 cases in 10 s"


def test_a_terminal_gets_one_line_that_is_wiped(monkeypatch, capsys):
    text = progress_over(monkeypatch, capsys, 100, 100, is_terminal=True)
    assert "\rknncheck: 50 of 100 cases (50%) in 50 s" in text
    assert "\n" not in text
    assert text.split("\r")[-2].isspace()
