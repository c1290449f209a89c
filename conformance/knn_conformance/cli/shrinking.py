"""Shrinks a run's failures and saves them as fixtures, for `fuzz` and `run --shrink`."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from knn_conformance.cli import output
from knn_conformance.gate.plan import Started
from knn_conformance.results import Run

FOLDER = Path("knncheck-failures")


def add_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--out", type=Path, default=FOLDER, metavar="DIR", help=f"where shrunk failures go (default {FOLDER})"
    )


def shrunk(run: Run, started: Started) -> Run:
    from knn_conformance.shrink import shrink_findings

    with output.progress(len(run.findings), "failures to shrink") as progress:
        return shrink_findings(run, started.candidate, progress)


def save(run: Run, words: Sequence[str], folder: Path) -> list[str]:
    """One file for each finding, named after its content. Returns the lines that say where they are."""
    from knn_conformance.corpus.answers import with_answers
    from knn_conformance.corpus.files import write_cases

    lines = []
    for finding in run.findings:
        # A failure that did not happen again is kept as it was: it may be the only trace of a flaky fault.
        case = (finding.shrunk or finding.outcomes[0]).case
        path = folder / f"{case.id.replace('/', '-')}.yaml"
        if not path.exists():
            write_cases(path, [with_answers(case, run.declaration)])
        lines.append(f"saved {path}" + ("" if finding.shrunk else ", not shrunk"))
    replay = shlex.join(["knncheck", "run", *words, "--fixtures", str(folder)])
    return [*dict.fromkeys(lines), f"replay: {replay}"] if lines else []
