"""The report that a person reads first."""

import os
from collections.abc import Iterable, Iterator
from typing import TextIO

from knn_conformance.escapes import TerminalCode, inert
from knn_conformance.reports import summary
from knn_conformance.reports.report import Report
from knn_conformance.reports.text import clip, indented, listing
from knn_conformance.results import Finding, Outcome
from knn_conformance.spec.declaration import Declaration

WORKING_ROWS = 60
"""Groups are worked through while they fit in so many rows of a screen. The first always is."""
_COLUMNS = 120
_COLOURS = {"FAIL": "\x1b[1;31m", "PASS": "\x1b[1;32m"}


def report_lines(report: Report) -> Iterator[str]:
    for block in finding_blocks(report):
        yield from [*block, ""]
    yield from summary.known_reasons(report)
    yield from summary.remarks(report)
    yield from problem_lines(report)
    verdict = "PASS" if report.passed else "FAIL"
    yield f"{verdict} {summary.title(report)}: {summary.tally(report)} ({report.run.seconds:.1f} s)"


def problem_lines(report: Report) -> list[str]:
    return summary.at_most([f"FAIL {problem}" for problem in summary.problems(report)], "problem")


def finding_blocks(report: Report) -> list[list[str]]:
    """The first findings worked through, and then a line for each of the next."""
    blocks = fitting(list(finding_lines(report, finding)) for finding in report.findings)
    rest = [
        f"FAIL {clip(summary.headline(finding), 240)}; smallest: {summary.call_name(finding.outcomes[0])}"
        for finding in report.findings[len(blocks) :]
    ]
    return [*blocks, summary.at_most(rest, "group")] if rest else blocks


def fitting(blocks: Iterable[list[str]], rows: int = WORKING_ROWS) -> list[list[str]]:
    """The first block, and the next ones while all fit in so many rows."""
    kept: list[list[str]] = []
    for block in blocks:
        rows -= sum(1 + len(line) // _COLUMNS for line in block)
        if kept and rows < 0:
            break
        kept.append(block)
    return kept


def finding_lines(report: Report, finding: Finding) -> Iterator[str]:
    smallest = finding.outcomes[0]
    yield f"FAIL {summary.headline(finding)}"
    yield f"  {'shrunk from' if finding.shrunk else 'smallest'}: {summary.call_name(smallest)}"
    yield from indented(outcome_lines(finding.shrunk or smallest, report.run.declaration), 4)
    others = dict.fromkeys(outcome.case.id for outcome in finding.outcomes)
    del others[smallest.case.id]
    if others:
        yield f"  also: {listing(map(clip, others), 3 if len(others) <= 3 else 2)}"
    if flags := summary.would_pass(finding):
        yield f"  would pass with: {flags}"
    yield from indented(command_lines(report, smallest), 2)


def outcome_lines(outcome: Outcome, declaration: Declaration) -> list[str]:
    """One call with its inputs, its working and what went wrong."""
    # Imported here because they load the reference, which a passing run never needs.
    from knn_conformance.reports.explanation import explain_outcome
    from knn_conformance.reports.plain import explanation_lines

    return list(explanation_lines(explain_outcome(outcome, declaration), outcome))


def command_lines(report: Report, outcome: Outcome) -> list[str]:
    return [f"{label}: {command}" for label, command in summary.commands(report, outcome)]


def write(lines: Iterable[str], stream: TextIO) -> None:
    """Print lines, escaped and in what the stream can encode, with colour where a person is watching."""
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = stream.encoding or "utf-8"
    plus_or_minus = "±" if "±".encode(encoding, "ignore") else "+/-"
    for line in map(inert, lines):
        text = line.replace("±", plus_or_minus).encode(encoding, "backslashreplace").decode(encoding)
        word, space, rest = text.partition(" ")
        if coloured and word in _COLOURS:
            stream.write(TerminalCode(f"{_COLOURS[word]}{word}\x1b[0m"))
            text = space + rest
        print(text, file=stream)
