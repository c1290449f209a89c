"""`knncheck probe`: work out the declaration that describes a candidate."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from knn_conformance.atomic import write_text
from knn_conformance.cli import candidates, output
from knn_conformance.errors import KnncheckError
from knn_conformance.gate import pinning
from knn_conformance.gate.settings import SETTINGS_FILE
from knn_conformance.results import Candidate, Finding
from knn_conformance.spec.cases import Case
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.keys import Purpose
from knn_conformance.transport.session import Session

if TYPE_CHECKING:
    from knn_conformance.probe.observations import ProbeResult

FRESH_CASES = 100
FRESH_SEED = 1
_NOTES = {"unobserved": "could not be observed", "nothing-fits": "it has a fault here"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--thorough",
        action="store_true",
        help="confirm the result on every stored case, not only the relevant ones",
    )
    group = parser.add_argument_group("settings", "An existing file is never overwritten.")
    place = group.add_mutually_exclusive_group()
    place.add_argument("--out", type=Path, metavar="FILE", help="write settings that `run --settings` reads")
    place.add_argument(
        "--write", dest="out", action="store_const", const=Path(SETTINGS_FILE), help=f"write {SETTINGS_FILE}"
    )
    output.add_report_arguments(parser, ["json"])
    candidates.add_candidate_arguments(parser)


def main(options: argparse.Namespace) -> int:
    output.check_paths(options)
    plan = candidates.one_plan(options)
    source = {}
    if options.out:
        pinning.require_free(options.out)
        source = pinning.launch_keys(plan, options.out.absolute().parent)

    # Not `candidates.started`, which needs a profile to be declared.
    trace = sys.stderr if options.trace else None
    with Session(plan.launch, plan.timeout, plan.start_timeout, trace) as session:
        from knn_conformance.corpus.files import load_cases  # While the child starts.
        from knn_conformance.probe.investigation import probe
        from knn_conformance.reports import probe as report

        with output.progress(None, "calls") as progress:
            found = probe(
                session, plan.keys, lambda name: load_cases([], name), fresh, options.thorough, progress
            )
        findings = _findings(session, found)

    words = _without_keys(plan.words)
    lines = list(report.report_lines(found, words, findings))
    try:
        if options.out:
            notes = {each.key: _NOTES[each.status] for each in found.observations if each.status in _NOTES}
            pinning.require_free(options.out)
            write_text(options.out, pinning.settings_text(source, found.keys, notes, found.unconfirmed))
            lines.insert(-1, f"wrote {options.out}")
    finally:
        output.deliver(options, lines, {"json": report.render_json(found, words)} if options.json else {})
    return 1 if found.has_fault else 2 if found.unconfirmed else 0


def fresh(declaration: Declaration) -> Iterable[Case]:
    from knn_conformance.corpus.fresh import fresh_cases

    try:
        return islice(fresh_cases(declaration, declaration.claimed_operations, FRESH_SEED), FRESH_CASES)
    except KnncheckError:  # Its claims leave none.
        return ()


def _findings(candidate: Candidate, found: "ProbeResult") -> Sequence[Finding]:
    """The mistakes that `run` can name. One of them may be all that a looser precision would excuse."""
    limits = {
        key: value for key, value in found.unconfirmed.items() if KEYS[key].purpose is not Purpose.ROUNDING
    }
    if (limits == found.unconfirmed and not found.has_fault) or any(
        run.stopped for run in found.runs.values()
    ):
        return ()
    from knn_conformance.diagnosis.diagnose import diagnose
    from knn_conformance.judge.runner import operations_present, run_cases

    declaration = found.declaration.replace(**limits)
    present = declaration.replace(operations=operations_present(candidate, declaration))
    run = diagnose(run_cases(candidate, declaration, fresh(present)))
    return [finding for finding in run.findings if finding.how]


def _without_keys(words: Sequence[str]) -> list[str]:
    """The report gives every key itself."""
    flags = {key.flag for key in KEYS.values()}
    return [word for before, word in pairwise(["", *words]) if not flags & {before, word}]
