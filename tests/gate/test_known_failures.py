import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_conformance.cli.main import main
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.allowances import Allowance
from knn_conformance.gate.known import Entry, KnownFailures, parse_known, read_known
from knn_conformance.results import Verdict

LIST = ("--known-failures", "known.txt")
WRITE = (*LIST, "--write-known-failures")
ONE = "keep-ties/a/one  wrong  my reason"
TWO = "keep-ties/b/two  wrong  another"
GONE = "keep-ties/z/gone  wrong  old"
PACKAGED = "keep-ties/documented/one-neighbour-tie  wrong  of the corpus"


@pytest.fixture
def project(project, monkeypatch, capfd):
    """The project, with its commands run in this process."""

    def run(*words, status=0):
        found = main(["run", *words])
        output = "".join(capfd.readouterr())
        assert found == status, output
        return output

    monkeypatch.chdir(project.folder)
    project.run = run
    return project


def upgraded(line):
    return line.replace("  wrong  ", "  wrong(any)  ")


@pytest.mark.parametrize(
    ("faults", "lines", "words", "status", "message"),
    [
        ({1: "wrong"}, [ONE], [], 0, "1 known"),
        ({1: "wrong", 2: "wrong"}, [ONE], [], 1, "keep-ties/b/two"),
        ({}, [ONE], [], 1, "unexpected pass: keep-ties/a/one"),
        ({1: "refused"}, [ONE], [], 1, "listed as wrong(any), and is now refused"),
        ({}, [PACKAGED], [], 0, "PASS"),
        ({}, [GONE], [], 1, "keep-ties/z/gone is not among the cases"),
        ({}, ["keep-ties/a/one#2 wrong x"], [], 1, "keep-ties/a/one#2 is not among the cases"),
        ({1: "wrong"}, [ONE], ["--max-k", "1"], 1, "keep-ties/a/one is no longer asked"),
        ({}, [ONE, GONE], ["--only", "keep-ties/b/*"], 0, "PASS"),
        ({}, [GONE], ["--only", "keep-ties/*"], 1, "stale entry"),
        ({1: "wrong"}, [ONE], ["--fail-fast"], 0, "5 calls"),
        ({1: "wrong", 2: "wrong"}, [ONE], ["--fail-fast"], 1, "3 calls"),
        ({1: "wrong"}, [ONE], ["--operations", "knnRegress,knnVotes"], 1, "knnVotes"),
    ],
)
def test_the_gate(project, faults, lines, words, status, message):
    project.candidate(faults)
    project.known(*lines)
    assert message in project.run(*LIST, *words, status=status)


def test_an_entry_for_an_operation_that_has_gone_is_stale(project):
    project.candidate(extra="del nearestK\n")
    project.known("keep-ties/c/mask wrong x")
    assert "no longer asked" in project.run(*LIST, status=1)


def test_writing_turns_the_gate_green(project):
    project.candidate({1: "wrong", 2: "crash", 3: "refused"})
    project.run(*WRITE)
    entries = read_known(project.folder / "known.txt").entries.values()
    assert {entry.key[0]: entry.verdict for entry in entries} == {
        "keep-ties/a/one": "wrong",
        "keep-ties/b/two": "crash",
        "keep-ties/b/three": "refused",
    }
    project.run(*LIST)


def test_rewriting_keeps_reasons_and_comments_and_drops_what_passes(project):
    project.candidate({1: "refused"})
    project.known("# ours", ONE, TWO)
    project.run(*WRITE)
    assert project.read("known.txt") == "format: 2\n# ours\nkeep-ties/a/one  refused(ValueError)  my reason\n"


@pytest.mark.parametrize(
    ("words", "status", "extra"),
    [
        (["--only", "*/zero"], 0, ""),
        (["--fail-fast"], 1, ""),
        (["--max-k", "1"], 0, ""),
        (["--dimensions", "2"], 0, ""),
        (["--fixtures", "other.json"], 0, ""),
        ([], 1, "del knnRegress\n"),
        (["--operations", "nearestK"], 0, "del knnRegress\n"),
    ],
)
def test_rewriting_keeps_every_entry_that_was_not_asked(project, words, status, extra):
    project.write("other.json", json.dumps([project.cases[-1]]))
    project.candidate({0: "wrong"}, extra=extra)
    project.known(TWO, GONE, PACKAGED)
    project.run(*WRITE, *words, status=status)
    assert project.read("known.txt").splitlines()[1:4] == [*map(upgraded, (TWO, GONE, PACKAGED))]


def test_an_entry_that_a_corpus_pin_holds_back_is_not_stale(project):
    late = next(case for case in load_cases([], "keep-ties") if case.since == 2)
    project.write("knncheck.toml", 'profile = "keep-ties"\ncorpus = 1\n')
    project.known(f"{late.id}  crash  why")
    words = "--example", "numpy", *LIST, "--max-k", "1", "--dimensions", "1", "--only", "keep-ties/*"
    project.run(*words, "--prune-known-failures")
    assert f"{late.id}  crash  why" in project.read("known.txt")


def test_pruning_removes_what_is_stale_and_nothing_else(project):
    project.candidate({1: "wrong"})
    project.known(ONE, TWO, GONE, PACKAGED)
    assert "kept 2 that this run could not ask" in project.run(*WRITE, "--max-k", "2")
    assert "--prune-known-failures" in project.run(*LIST, "--max-k", "2", status=1)
    assert "removed 2 stale" in project.run(*LIST, "--max-k", "2", "--prune-known-failures")
    assert [entry.reason for entry in read_known(Path("known.txt")).entries.values()] == [
        "my reason",
        "of the corpus",
    ]
    project.run(*LIST, "--max-k", "2")


SEARCH = """
import numpy as np
KNNCHECK = {{"profile": "generic"}}

def search(z, x, k, metric):
    if k == 1:
        return {{"indices": [[0]]}}
    d = np.sqrt(((z[:, None] - x) ** 2).sum(axis=2))
    rows = {rows}
    d = np.take_along_axis(d, rows, axis=1)
    return {{"indices": rows, "distances": {distances}}}
"""
FIRST = "np.argsort(d, axis=1, kind='stable')[:, :k]"
LAST = "len(x) - 1 - np.argsort(d[:, ::-1], axis=1, kind='stable')[:, :k]"
TWO_QUERIES = "d * [[1.25], [1.25], [1]]"


def searching(project, rows=FIRST, distances=TWO_QUERIES):
    args = {"z": [[0.5], [3.5], [8.25]], "x": [[0], [1], [2], [5], [9]], "k": 3, "metric": "euclidean"}
    passing = {"id": "generic/own/right", "op": "search", "args": args | {"z": [[0]], "k": 1}}
    project.write_cases([{"id": "generic/own/ties", "op": "search", "args": args}, passing])
    project.write("knn.py", SEARCH.format(rows=rows, distances=distances))


@pytest.mark.parametrize(
    ("rows", "distances", "change"),
    [
        (LAST, f"{TWO_QUERIES} * (1 + 2**-50)", None),
        ("np.argsort(d, axis=1)[:, -k:]", TWO_QUERIES, "now wrong, not only the distances"),
        (FIRST, "d * [[1.25], [1.25], [1.01]]", "more queries have wrong distances"),
        (FIRST, "d * [[2], [2], [1]]", "the error in the distances has grown"),
        (FIRST, "d * [[np.nan], [1.25], [1]]", "the error in the distances has grown"),
    ],
)
def test_only_a_worse_answer_is_a_changed_failure(project, rows, distances, change):
    searching(project)
    project.known("generic/own/ties  wrong  my reason")
    project.run(*WRITE)
    listed = project.read("known.txt")
    assert listed == "format: 2\ngeneric/own/ties  wrong(distances in 2 by 0.63)  my reason\n"
    searching(project, rows, distances)
    assert (change or "1 known") in project.run(*LIST, status=1 if change else 0)
    project.run(*WRITE)
    assert (project.read("known.txt") == listed) == (change is None)
    assert project.read("known.txt").endswith("  my reason\n")


def test_a_refusal_may_change_its_words_but_not_its_type(project):
    def refusing(error):
        project.candidate(extra=f"def nearestK(d, k):\n    raise {error}\n")

    refusing("ValueError('k is 1')")
    project.run(*WRITE)
    refusing("ValueError('k = 1 is refused')")
    project.run(*LIST)
    refusing("KeyError('k')")
    assert "listed as refused(ValueError), and is now refused with KeyError" in project.run(*LIST, status=1)


def test_a_list_that_release_0_2_0_wrote_excuses_as_it_did_and_is_upgraded_whole():
    old = [
        "# Known failures for knncheck. Each line is: CASE[#CALL] VERDICT REASON",
        "format: 1",
        "",
        "generic/own/a*b[0]#2  wrong  (rows) look like a description",
        "# ours",
        "generic/own/c  refused  search: ValueError: no",
    ]
    known = parse_known("\n".join(old), Path("k"))
    assert list(known.entries.values()) == [
        Entry(("generic/own/a*b[0]", 1), Verdict.WRONG, "(rows) look like a description"),
        Entry(("generic/own/c", 0), Verdict.REFUSED, "search: ValueError: no"),
    ]
    text = known.text_with(known.entries.values())
    assert text.splitlines()[1:] == [
        "format: 2",
        "",
        "generic/own/a%2Ab%5B0%5D#2  wrong(any)  (rows) look like a description",
        *old[4:],
    ]
    assert parse_known(text, Path("k")).entries == known.entries


def test_what_is_wrong_can_be_typed_loosely():
    text = "format: 2\na/b/c\tWrong( rows  in 2 ,distances by 1E-3, order, values in 1 by inf )  why (not)"
    (entry,) = parse_known(text, Path("k")).entries.values()
    assert entry.allowances[:2] == (Allowance("rows", 2), Allowance("distances", None, 0.001))
    assert entry.line == "a/b/c  wrong(rows in 2, distances by 0.001, order, values in 1 by inf)  why (not)"


def test_one_off_fixtures_leave_the_list_of_the_settings_whole(project):
    project.write("knncheck.toml", 'module = "knn.py"\nknown_failures = "known.txt"\n')
    project.known(GONE)
    project.run("--fixtures", "cases.json", "--write-known-failures")
    assert upgraded(GONE) in project.read("known.txt")


def test_a_file_of_another_kind_is_never_overwritten(project):
    project.write("notes.txt", "Ours.\n")
    assert "notes.txt, line 1" in project.run("--known-failures", "notes.txt", WRITE[-1], status=2)
    assert project.read("notes.txt") == "Ours.\n"


def test_each_call_of_a_case_has_its_own_entry(project):
    calls = [{"op": case["op"], "args": case["args"]} for case in project.cases[:3]]
    project.write_cases([{"id": "keep-ties/my cases/#1 of 100%", "calls": calls}])
    project.candidate({1: "wrong"})
    project.run(*WRITE)
    assert "keep-ties/my%20cases/%231%20of%20100%25#2  wrong" in project.read("known.txt")
    project.candidate({1: "wrong", 2: "wrong"})
    project.run(*LIST, "--json", "out.json", status=1)
    assert len(json.loads(project.read("out.json"))["cases"]) == 3


def test_a_candidates_text_cannot_add_an_entry(project):
    message = r"'x\nkeep-ties/c/mask wrong injected\x1b\ud800'"
    project.candidate(extra=f"def knnRegress(z, x, y, k):\n    raise ValueError({message})\n")
    project.run(*WRITE)
    assert len(read_known(project.folder / "known.txt").entries) == 4


def test_candidates_cannot_share_a_list(project):
    project.known()
    assert "cannot share" in project.run("knn.py", "knn", *LIST, status=2)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "known.txt"
    path.write_bytes("\ufeffformat: 1\r\n\r\n  a/b/c#2\tWrong\tsee #12: naïve \r\n".encode())
    assert list(read_known(path).entries.values()) == [Entry(("a/b/c", 1), Verdict.WRONG, "see #12: naïve")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a/b/c wrong x", "line 1: .* starts with the line `format: 2`"),
        ("format: 3", "reads formats 1 and 2, not '3'"),
        ("format: 2\na/b/c wrong x", r"does not say what is wrong\n.*wrong\(any\)"),
        ("format: 2\na/b/c wrong(rows in two) x", "'rows in two' does not say what is wrong"),
        ("format: 2\na/b/c wrong(rows by nan) x", "does not say what is wrong"),
        ("format: 2\na/b/c wrong() x", "does not say what is wrong"),
        ("format: 2\na/b/c wrong(rows x", "brackets"),
        ("format: 2\na/b/c crash(rows) x", "does not go with crash"),
        ("format: 2\na/b/* crash x", "is a pattern"),
        ("format: 1\na/b/c wrong", "line 2: a/b/c needs a verdict and a reason"),
        ("format: 1\na/b/c crashed x", "did you mean 'crash'"),
        ("format: 1\na/b/c pass x", "unknown failing verdict"),
        ("format: 1\na/b/c#0 wrong x", "is not a case id"),
        ("format: 1\na/b/c wrong x\na/b/c#1 crash y", "line 3: a/b/c is listed twice"),
        ("format: 1\n<<<<<<< HEAD", "line 2"),
    ],
)
def test_a_malformed_list_names_the_line_and_cause(text, message):
    with pytest.raises(KnncheckError, match=message):
        parse_known(text, Path("known.txt"))


@settings(derandomize=True, deadline=None)
@given(st.text(), st.integers(0, 99))
def test_any_id_survives_a_round_trip(name, index):
    entry = Entry((f"generic/own/{name}", index), Verdict.CRASH, "why")
    assert parse_known(KnownFailures().text_with([entry]), Path("k")).entries == {entry.key: entry}
