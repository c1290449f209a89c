import io
import re
import shlex
from dataclasses import replace

import pytest

from knn_conformance.reports import html_report, terminal
from knn_conformance.results import Finding, Reply, Verdict


def text_of(report):
    return "\n".join(terminal.report_lines(report))


def test_a_failure_is_explained_with_its_working(make):
    lines = [line.strip() for line in terminal.report_lines(make.report(make.outcome([1.0])))]
    assert lines[:2] == ["FAIL knnRegress: 1 case: the answer is wrong", "smallest: keep-ties/own/tie"]
    assert "z = [[1.5]]   x = [[0], [1], [2], [10], [11], [12]]" in lines[2]
    assert "rows 1 and 2 are both at squared distance 1/4, and ties are kept" in lines
    assert any(line.startswith("expected 3/2 ± ") and line.endswith(", got 1.0") for line in lines)
    assert "again: knncheck run 'my knn.py' --only keep-ties/own/tie" in lines
    assert "to debug: knncheck show keep-ties/own/tie 'my knn.py' --snippet" in lines
    assert lines[-1].startswith("FAIL my knn.py against keep-ties")


def test_a_finding_gives_its_cause_its_flags_and_its_shrunk_input(make):
    failures = make.copies(make.outcome([1.0]), 3)
    shrunk = make.outcome([1.0], args={"z": [[0]], "x": [[-1], [1]], "y": [1, 3], "k": 1})
    finding = Finding(tuple(failures), "ties are broken", {"arithmetic": "expanded"}, shrunk=shrunk)
    text = text_of(make.report(*failures, findings=(finding,)))
    assert "FAIL knnRegress: 3 cases, one cause: ties are broken" in text
    assert "would pass with: --arithmetic expanded" in text
    assert "shrunk from: keep-ties/own/tie-0\n    z = [[0]]   x = [[-1], [1]]" in text


def test_known_failures_are_counted_and_not_explained(make):
    first, second = make.copies(make.outcome([1.0]), 2)
    known, findings = {(first.case.id, 0): "on the list"}, (Finding((first, second)),)
    assert make.report(first, known=known).passed
    report = make.report(first, second, known=known, findings=findings)
    assert not report.passed
    assert "tie-0" not in text_of(report)
    assert "2 wrong (1 known)" in text_of(report)
    assert "1 known: on the list" in text_of(report)


@pytest.mark.parametrize(
    ("facts", "line"),
    [
        ({"missing": ("kDistance",)}, "FAIL missing: kDistance"),
        ({"stopped": "it hung"}, "FAIL stopped early: it hung"),
        ({"problems": ("an unexpected pass",)}, "FAIL an unexpected pass"),
    ],
)
def test_the_gate_can_fail_with_no_failing_call(make, facts, line):
    report = make.report(make.outcome([1.5]), **facts)
    assert not report.passed
    assert line in text_of(report)


def test_the_summary_says_what_was_not_judged(make):
    passing = make.outcome([1.5])
    unclaimed = replace(passing, verdict=Verdict.UNCLAIMED, detail="k is above max_k")
    bounded = replace(passing, expectation={"bounded": True})
    lines = list(terminal.report_lines(make.report(bounded, unclaimed, unclaimed, absent=("rowBelow",))))
    assert lines[:3] == [
        "calls by operation: knnRegress 1",
        "2 unclaimed: k is above max_k",
        "absent, so not judged: rowBelow",
    ]
    assert lines[3].startswith("1 bounded: too many right answers to list")
    assert lines[4].startswith("PASS ")
    assert "3 calls: 1 pass, 2 unclaimed (" in lines[4]


def test_many_reasons_for_unclaimed_calls_take_one_line(make):
    passing = make.outcome([1.5])
    reasons = [f"needs operation {name}" for name in "abcdef"] + [f"needs metric {name}" for name in "vwxyz"]
    reasons += ["needs scales"] * 3 + ["k is above max_k"] * 2 + ["needs range full", "needs profile generic"]
    report = make.report(
        passing, *(replace(passing, verdict=Verdict.UNCLAIMED, detail=why) for why in reasons)
    )
    assert list(terminal.report_lines(report))[1:-1] == [
        "18 unclaimed: needs profile generic (1); no such operation (6); needs metric v, w and 3 more (5); "
        "needs scales (3); other reasons (3)"
    ]
    folded = html_report.render([report]).split("<summary>Unclaimed calls")[1].split("</details>")[0]
    assert all(reason in folded for reason in reasons)


def test_an_irrational_answer_has_one_spelling(make):
    args = {"z": [[0, 0]], "x": [[1, 1]], "k": 1, "metric": {"name": "euclidean"}}
    outcome = make.outcome({"indices": [[0]], "distances": [[2.0]]}, "search", args)
    spellings = re.findall(r"1\.414\d+", text_of(make.report(outcome)))
    assert len(spellings) >= 3
    assert set(spellings) == {repr(2**0.5)}


def test_a_crash_shows_the_end_of_standard_error(make):
    noise = "".join(f"line {number}\n" for number in range(500))
    text = text_of(make.report(make.outcome(Reply("crash", message="killed by SIGSEGV", stderr=noise))))
    assert "crash: killed by SIGSEGV" in text
    assert "| line 499" in text
    assert "| line 400" not in text


def test_a_legal_tie_is_not_blamed(make):
    args = {"z": [[0]], "x": [[0], [1], [-1], [5]], "k": 2, "metric": {"name": "euclidean"}}
    text = text_of(make.report(make.outcome({"indices": [[2, 3]]}, "search", args)))
    blamed = [line.split()[0] for line in text.splitlines() if "but not" in line]
    assert blamed == ["0", "3"]


def test_length_is_bounded_however_much_fails(make):
    args = {"z": [[0] * 40], "x": [[row] * 40 for row in range(600)], "k": 300}
    failures = make.copies(make.outcome([[1] * 600], "neighboursOf", args), 2000)
    findings = tuple(Finding((failure,), "a cause") for failure in failures)
    text = text_of(make.report(*failures, findings=findings, problems=tuple(map(str, range(5000)))))
    assert sum(1 + len(line) // 120 for line in text.splitlines()) < 100
    assert "(600 x 40)" in text


def test_again_selects_an_id_that_looks_like_a_glob(make):
    from knn_conformance.gate.selection import Selection

    odd, other = make.outcome([1.0], name="own/a[0]* b"), make.outcome([1.0], name="own/a0 b")
    line = next(line for line in terminal.report_lines(make.report(odd)) if "again:" in line)
    assert Selection([odd.case, other.case], shlex.split(line)[-1:]).chosen() == [odd.case]


@pytest.mark.parametrize(
    ("is_terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_is_for_terminals(monkeypatch, is_terminal, no_color, coloured):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    terminal.write(["FAIL it"], stream)
    assert ("\x1b[" in stream.getvalue()) == coloured


def test_an_ascii_stream_gets_escapes():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    terminal.write(["1 ± 2 é"], stream)
    assert stream.buffer.getvalue() == b"1 +/- 2 \\xe9\n"
