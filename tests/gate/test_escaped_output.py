"""Whatever a command prints is escaped on its way out, and documents for programs are not."""

import io
import json
import re
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knn_conformance.cli.main import main
from knn_conformance.cli.streams import GuardedStream
from knn_conformance.escapes import inert
from knn_conformance.reports import terminal

PIECES = ["\x1b[2J", "\u202e", "\r", "\x9b", "\n::error::", "\n ::warning::", "##[error]", "##vso[a]"]
TEXT = "MARK" + "".join(PIECES) + "##teamcity[b]"
LINE = TEXT.replace("\n", "").replace("\r", "").replace(" ", "")
COMMAND = ["--cmd", "sh loud.sh", "--profile", "keep-ties"]


def assert_inert(output):
    assert output.replace("\n", "").isprintable()
    assert not re.search(r"^\s*::|##\w*\[", output, re.MULTILINE)


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"knn.py": f"raise ImportError({TEXT!r})"}, ["run"]),
        ({"lib.py": f"raise ImportError({TEXT!r})"}, ["init", "--estimator", "lib:KNN"]),
        ({"loud.sh": f"printf %s '{TEXT}' >&2"}, ["run", *COMMAND]),
        ({"loud.sh": f"echo '{LINE}'"}, ["run", "--trace", *COMMAND]),
        ({"known.txt": f"format: 1\n{LINE} wrong why"}, ["run", "--known-failures", "known.txt"]),
        ({"knncheck.toml": f"{json.dumps(TEXT)} = 1"}, ["run"]),
        ({"t.csv": f"a,{LINE}\n1,2\n3,4\n"}, ["truth", "--train", "t.csv:b", "-k", "1", "--out", "o.npz"]),
        ({}, ["run", "--settings", TEXT]),
        ({}, ["run", f"--{LINE}"]),
    ],
)
def test_text_from_anywhere_is_shown_and_does_nothing(project, monkeypatch, capsys, files, words):
    monkeypatch.chdir(project.folder)
    for name, text in files.items():
        project.write(name, text)
    with suppress(SystemExit):
        main(words)
    output = "".join(capsys.readouterr())
    assert "MARK" in output
    assert_inert(output)


@given(st.lists(st.sampled_from([*PIECES, ":", "#", "[", "\n", " ", "\udcff", "é"])))
def test_no_division_into_writes_lets_a_command_through(pieces):
    written = io.StringIO()
    stream = GuardedStream(written, "a log")
    stream.writelines(pieces)
    stream.flush()
    assert_inert(written.getvalue())
    assert written.getvalue() == inert("".join(pieces)) == inert(written.getvalue())


def test_our_own_colour_and_progress_reach_a_terminal(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    screen = Screen()
    stream = GuardedStream(screen, "a terminal")
    stream.writelines(["\r3 calls", "\r       \r"])
    terminal.write(["FAIL \x1b[1;32mPASS\r"], stream)
    assert screen.getvalue() == "\r3 calls\r       \r\x1b[1;31mFAIL\x1b[0m \\x1b[1;32mPASS\\r\n"


def test_the_protocol_is_left_as_it_is(monkeypatch, capsys):
    request = json.dumps({"id": TEXT, "op": "nearestK", "args": {"d": [[2, 1]], "k": 1}})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(request.encode())))
    assert main(["serve", "--profile", "keep-ties"]) == 0
    assert json.loads(capsys.readouterr().out) == {"id": TEXT, "result": [[0, 1]]}
