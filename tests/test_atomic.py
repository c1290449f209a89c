"""A file is written whole or not at all, and no output takes the place of another."""

import os
import threading

import pytest

from knn_conformance.atomic import replacing, require_writable, write_text
from knn_conformance.cli.main import main
from knn_conformance.corpus.output import Output, seal_of
from knn_conformance.paths import relative

CASE = "format: 1\ncases:\n- {id: keep-ties/a/one, calls: [{op: nearestK, args: {d: [[1]], k: 1}}]}\n"


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "é.txt"
    require_writable(tmp_path / "not" / "yet")
    write_text(path, "old ±\n")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("new")
        raise KeyboardInterrupt
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"old \xc2\xb1\n")]


def test_a_file_that_a_scanner_holds_for_a_moment_is_replaced(tmp_path):
    path = tmp_path / "report"
    write_text(path, "old")
    closing = threading.Timer(0.02, path.open("rb").close)
    closing.start()
    write_text(path, "new")
    closing.join()
    assert path.read_text() == "new"


@pytest.mark.parametrize(("first", "second"), [("out", "OUT"), ("\u00e9", "e\u0301")])
def test_two_reports_whose_names_some_systems_merge(tmp_path, monkeypatch, capsys, first, second):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "--example", "numpy", "--json", first, "--junit", second]) == 2
    assert "another output" in capsys.readouterr().err


def test_two_fixture_files_whose_names_differ_in_case(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("a/own.yaml", "b/Own.yaml"):
        write_text(tmp_path / name, CASE)
    assert main(["generate", "a", "b", "--out", "out"]) == 2
    assert "would both be written to" in capsys.readouterr().err


def test_a_generated_file_that_is_listed_under_another_name_is_not_swept_away(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(tmp_path / "own.yaml", CASE)
    assert main(["generate", "own.yaml", "--out", "out"]) == 0
    listed, wanted = tmp_path / "out" / "own.yaml", tmp_path / "out" / "OWN.yaml"
    if not wanted.exists():  # A link stands in for a system that ignores case.
        os.link(listed, wanted)
    output = Output(seal_of(listed).kind, {wanted: listed.read_text(encoding="utf-8")}, (listed.parent,))
    assert output.drift() == {}


def test_a_path_on_another_drive_stays_whole():
    assert relative("/a/b", "/a") == "b"
    if os.name == "nt":
        assert relative(r"C:\Python\python.exe", r"D:\project") == r"C:\Python\python.exe"
