"""Closed streams, a full disk, no memory and our own faults are never a verdict on the candidate."""

import errno
import json
import os
import subprocess
import sys
import tempfile

import pytest

from knn_conformance.cli import run
from knn_conformance.cli.main import COMMANDS, main

HELLO = """echo '{"op": "hello"}' |"""


def shell(project, line, unbuffered=""):
    script = f'knncheck() {{ "$0" -m knn_conformance "$@"; }}; {line}'
    return subprocess.run(
        ["sh", "-c", script, sys.executable],
        cwd=project.folder,
        env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("knncheck run >/dev/full", "No space left on device"),
        ("knncheck run --json - >/dev/full", "No space left on device"),
        ("knncheck run >&-", "it is closed"),
        ("knncheck --help >/dev/full", "No space left on device"),
        (f"{HELLO} knncheck serve --profile generic >&-", "it is closed"),
    ],
)
def test_output_that_is_lost_is_no_verdict(project, line, cause):
    done = shell(project, line)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1] == f"knncheck: cannot write to standard output: {cause}"
    assert "Traceback" not in done.stderr


def test_report_files_are_written_with_every_stream_closed(project):
    assert shell(project, "knncheck run --json out.json <&- >&- 2>&-").returncode == 2
    assert {case["verdict"] for case in json.loads(project.read("out.json"))["cases"]} == {"pass"}


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "<&- 2>&-"])
def test_a_run_needs_neither_input_nor_standard_error(project, redirection):
    done = shell(project, f"knncheck run --trace {redirection}")
    assert (done.returncode, done.stdout.splitlines()[-1][:4]) == (0, "PASS")


def test_an_error_with_nowhere_to_go_stays_off_standard_output(project):
    done = shell(project, "knncheck run absent.py 2>&-")
    assert (done.returncode, done.stdout) == (2, "")


def test_a_document_that_is_cut_short_is_no_verdict(project):
    done = shell(project, "ulimit -f 1; knncheck run --html - >page.html", unbuffered="1")
    assert done.returncode == 2
    assert "cannot write to standard output: File too large" in done.stderr


def test_serve_needs_its_input(project):
    done = shell(project, "knncheck serve --profile generic <&-")
    assert done.returncode == 2
    assert "standard input is closed" in done.stderr


@pytest.mark.parametrize(("body", "status"), [("ctypes.CDLL(None).exit(1)", 2), ("1", 1)])
def test_a_library_that_exits_under_a_memory_limit_gives_no_verdict(project, body, status):
    project.write(
        "driver.py",
        f"""
        import ctypes
        from knn_conformance.cli import main, run
        run.main = lambda options: {body}
        raise SystemExit(main.main(["run"]))
        """,
    )
    done = shell(project, 'ulimit -v 8000000; "$0" driver.py')
    assert (done.returncode, "out of memory" in done.stderr) == (status, status == 2)


def raising(error):
    def command(*_):
        raise error

    return command


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "knncheck: out of memory\n"),
        (OSError(errno.ENOSPC, "No space left on device", "o.npz"), "knncheck: o.npz: No space left"),
        (KeyError("k"), "knncheck: internal error"),
        (RecursionError(), "knncheck: internal error"),
        (GeneratorExit(), "knncheck: internal error"),
    ],
)
def test_any_other_error_is_one_message(monkeypatch, capsys, error, message):
    monkeypatch.delenv("KNNCHECK_TRACEBACK", raising=False)
    monkeypatch.setattr(run, "main", raising(error))
    assert main(["run"]) == 2
    assert capsys.readouterr().err.startswith(message)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_internal_error_of_any_command_can_show_its_traceback(monkeypatch, capsys, command):
    monkeypatch.setattr(f"knn_conformance.cli.{command}.add_arguments", raising(KeyError("k")))
    monkeypatch.setenv("KNNCHECK_TRACEBACK", "1")
    assert main([command]) == 2
    assert capsys.readouterr().err.startswith("Traceback")


def test_with_no_temporary_folder(project, monkeypatch, capsys):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", lambda: ["absent"])
    assert main(["run", "--json", "out.json"]) == 0
    monkeypatch.setattr(run, "main", lambda _: tempfile.mkdtemp())
    assert main(["run"]) == 2
    assert "set TMPDIR" in capsys.readouterr().err


def test_in_a_folder_that_was_removed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert main(["run"]) == 2
    assert capsys.readouterr().err == "knncheck: the current folder no longer exists\n"
