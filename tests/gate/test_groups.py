"""One line of known failures for many tailored cases."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from knn_conformance.cli.main import main
from knn_conformance.corpus.tailored import choosing
from knn_conformance.errors import KnncheckError
from knn_conformance.gate import known as known_module
from knn_conformance.gate.allowances import Allowance
from knn_conformance.gate.known import Entry, KnownFailures, parse_known, read_known
from knn_conformance.results import Verdict

SEARCH = """
import numpy as np

KNNCHECK = {{"profile": "generic", "operations": ["search"], "dimensions": [2], "max_rows": 40}}

def search(z, x, k, metric):
    n = len(x)
    d = np.sqrt(((z[:, None] - x) ** 2).sum(axis=2))
    rows = np.argsort({order}, axis=1, kind="stable")[:, :k]
    return {{"indices": rows, "distances": np.take_along_axis(d, rows, axis=1) * ({factor})}}
"""
FAULT = "1.25 if k > 1 else 1"
LIST = ("--known-failures", "known.txt")
TAILORED = ("--only", "generic/tailored")


@pytest.fixture
def run(empty, monkeypatch, capfd):
    """Runs a search whose distances are off by a factor, on the few tailored cases with few queries."""
    monkeypatch.chdir(empty.folder)
    every = choosing.tailored_factors

    def few(declaration, present, deep=False):
        found = [each for each in every(declaration, present) if each.size.queries <= 9]
        return found[:: len(found) // 40 or 1]

    def command(*words, factor=FAULT, order="d", status=0):
        empty.write("knn.py", SEARCH.format(factor=factor, order=order))
        found = main(["run", "knn.py", *words])
        output = "".join(capfd.readouterr())
        assert found == status, output
        return output

    monkeypatch.setattr(choosing, "tailored_factors", few)
    return command


@pytest.fixture(scope="module")
def written():
    return []


@pytest.fixture
def listed(run, written):
    if not written:
        run(*TAILORED, *LIST, "--write-known-failures")
        written.append(Path("known.txt").read_text())
    Path("known.txt").write_text(written[0])
    return read_known(Path("known.txt"))


def test_one_fault_takes_one_line_which_writing_again_leaves_alone(run, listed):
    text = Path("known.txt").read_text()
    (line,) = text.splitlines()[2:]
    assert line.startswith("generic/tailored/search-euclidean-d2-*  wrong(distances as recorded)  search: ")
    assert f"{len(listed.entries)} known" in run(*TAILORED, *LIST)
    run(*TAILORED, *LIST, "--write-known-failures", factor=f"({FAULT}) * (1 + 2**-52 * (k > 1))")
    assert Path("known.txt").read_text() == text


@pytest.mark.parametrize(
    ("change", "messages"),
    [
        ({"factor": "1.25"}, ["FAIL search"]),
        ({"factor": "1.25 if k != 2 else 1"}, ["FAIL search", "unexpected pass"]),
        ({"factor": "2 if k > 1 else 1"}, ["has grown", "changed failure: and"]),
        ({"order": "-d if k > 1 else d"}, ["not only the distances"]),
        ({"factor": "1"}, ["unexpected pass: and"]),
    ],
)
def test_a_group_hides_no_change(run, listed, change, messages):
    output = run(*TAILORED, *LIST, **change, status=1)
    assert all(message in output for message in messages), output
    assert len(output.splitlines()) < 100


def test_part_of_a_group_is_held_to_its_own_entries(run, listed):
    one = ("--only", next(iter(listed.entries))[0])
    assert "1 known" in run(*one, *LIST)
    assert "unexpected pass" in run(*one, *LIST, factor="1", status=1)
    run(*one, *LIST, "--write-known-failures", factor="1")
    assert list(read_known(Path("known.txt")).entries.values()) == list(listed.entries.values())[1:]


def test_entries_outside_the_claim_stay_until_they_are_pruned(run, listed):
    other = (*LIST, "--dimensions", "3")
    run(*TAILORED, *other, "--write-known-failures", factor="1")
    run("--only", "generic/ties", *LIST, "--corpus", "2", "--prune-known-failures", factor="1")
    run(*TAILORED, *LIST, "--prune-known-failures")
    assert read_known(Path("known.txt")).entries == listed.entries
    assert f"removed {len(listed.entries)} stale" in run(
        *TAILORED, *other, "--prune-known-failures", factor="1"
    )
    assert not read_known(Path("known.txt")).entries


@pytest.mark.sweep
def test_errors_around_the_tolerance_may_come_and_go(run):
    run(*TAILORED, *LIST, "--write-known-failures", factor="1 + 2**-48 * (k != 2)")
    run(*TAILORED, *LIST, factor="1 + 2**-48 * (k != 1)")
    run(*TAILORED, *LIST, factor="1 + 2**-48 + 2**-30 * (k == 2)", status=1)
    assert "unexpected pass" in run(*TAILORED, *LIST, factor="1", status=1)


def test_tailored_failures_are_one_test_in_junit_and_mostly_brief_in_json(run, monkeypatch):
    monkeypatch.setattr("knn_conformance.reports.json_report.MAX_TAILORED", 3)
    run(*TAILORED, "--junit", "out.xml", "--json", "out.json", status=1)
    (test,) = ElementTree.parse("out.xml").iter("testcase")
    wrong = [each for each in json.loads(Path("out.json").read_text())["cases"] if each["verdict"] == "wrong"]
    assert test.get("name") == "generic/tailored/search-euclidean"
    assert test.find("failure").get("message").startswith(f"{len(wrong)} of ")
    assert sum("args" in each for each in wrong) == 3 < len(wrong)


def test_under_pytest_a_batch_is_one_test(empty, listed):
    def pytest_run(factor, keyword, status=0):
        empty.write("knn.py", SEARCH.format(factor=factor, order="d"))
        return empty.pytest("-q", "-k", keyword, status=status)

    empty.write_pytest_file("known_failures='known.txt'")
    assert "1 xfailed" in pytest_run(FAULT, "tailored")
    assert "1 failed" in pytest_run("1.25", "tailored", status=1)
    one, _ = next(iter(listed.entries))
    assert f"unexpected pass: {one}" in pytest_run("1", one, status=1)


MEMBERS = [
    Entry(
        (f"generic/own/a {size}", size % 2),
        Verdict.WRONG,
        "why {1:A}",
        (Allowance("rows", 1, size),),
        None,
        True,
    )
    for size in (1, 2, 3)
]
TEXT = KnownFailures().text_with(MEMBERS)


def test_a_groups_reason_and_failure_can_be_edited():
    assert list(parse_known(TEXT, Path("k")).entries.values()) == MEMBERS
    edited = parse_known(TEXT.replace(" as recorded)  why", ")\tours"), Path("k"))
    loose = [replace(each, reason="ours {1:A}", allowances=(Allowance("rows"),)) for each in MEMBERS]
    assert list(edited.entries.values()) == loose


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{3:", "{4:", "line 3: .*damaged"),
        ("{3:e", "{3:", "damaged"),
        ("generic/own/*", "generic/other/*", "does not match"),
        ("wrong(rows as", "refused(any as", "is recorded as wrong"),
        ("format: 2", "format: 2\ngeneric/own/a%202 crash x", "listed twice"),
    ],
)
def test_a_damaged_group_is_refused(old, new, message):
    with pytest.raises(KnncheckError, match=message):
        parse_known(TEXT.replace(old, new), Path("k"))


def test_records_unpack_within_a_limit(monkeypatch):
    monkeypatch.setattr(known_module, "MAX_BYTES", 50)
    with pytest.raises(KnncheckError, match="unpack to more than"):
        parse_known(TEXT, Path("k"))
