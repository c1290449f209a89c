"""Shrinks a run's failures and saves them as fixtures, for `fuzz` and `run --shrink`."""

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from knn_conformance.atomic import require_writable, writing
from knn_conformance.cli import output
from knn_conformance.command_lines import shell
from knn_conformance.gate.plan import Started
from knn_conformance.reports.report import Report
from knn_conformance.results import Run
from knn_conformance.spec.cases import Case

FOLDER = Path("knncheck-failures")
MOST_UNDIAGNOSED = 20
_NOT_IN_A_FILE_NAME = re.compile(r'[/\\<>:"|?*]')  # On Windows, where a saved case may be checked out.


def add_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--out", type=Path, default=FOLDER, metavar="DIR", help=f"where shrunk failures go (default {FOLDER})"
    )


def check_folder(folder: Path) -> None:
    """Find out before a long search whether what it finds can be saved."""
    if folder != FOLDER or os.path.lexists(folder):  # A run that passes needs no writable current folder.
        with writing(folder):
            require_writable(folder)


def steps(run: Run, started: Started) -> Iterator[Run]:
    """The run, each time with one more finding shrunk, so that an interruption loses only the one in hand."""
    from knn_conformance.shrink.search import MOST_FINDINGS, shrink_findings

    findings = list(run.findings)
    with output.progress(len(findings), "failures to shrink") as progress:
        for place, finding in enumerate(findings[:MOST_FINDINGS]):
            (findings[place],) = shrink_findings(
                replace(run, findings=(finding,)), started.candidate
            ).findings
            yield replace(run, findings=tuple(findings))
            progress(place + 1)


def save(report: Report, words: Sequence[str], folder: Path) -> list[str]:
    """A new file for each case, named after its content. Returns the lines that say where they are."""
    from knn_conformance.corpus.answers import with_answers
    from knn_conformance.corpus.files import write_cases

    lines = []
    for case, remark in _cases_to_save(report):
        path = folder / f"{_NOT_IN_A_FILE_NAME.sub('-', case.id)}.yaml"
        if not os.path.lexists(path):
            write_cases(path, [with_answers(case, report.run.declaration)])
        lines.append(f"saved {path}{remark}")
    replay = shell(["knncheck", "run", *words, "--fixtures", str(folder)])
    return [*dict.fromkeys(lines), f"replay: {replay}"] if lines else []


def _cases_to_save(report: Report) -> Iterator[tuple[Case, str]]:
    # Before diagnosis a group may hold several faults, so one case cannot stand for it.
    count = 1 if report.run.findings else MOST_UNDIAGNOSED
    for finding in report.run.findings or report.findings:
        if finding.shrunk:
            yield finding.shrunk.case, ""
        else:  # If it did not happen again, it may be the only trace of a flaky fault.
            yield from ((_named_by_content(each.case), ", not shrunk") for each in finding.outcomes[:count])


def _named_by_content(case: Case) -> Case:
    """One seed gives other cases, of the same ids, under another declaration."""
    from hashlib import sha256

    digest = sha256(ascii([(call.op, call.written) for call in case.calls]).encode()).hexdigest()[:10]
    calls = tuple(call.spelt_out() for call in case.calls)
    return replace(case, id=f"{case.id.removesuffix(f'-{digest}')}-{digest}", calls=calls)
