"""`knncheck run`: judge candidates against the fixtures."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from knn_conformance.cli import candidates, case_options, output, shrinking
from knn_conformance.cli.inputs import KNOWN_FAILURES, inputs_of, refuse_overwriting
from knn_conformance.cli.interruption import Interruption
from knn_conformance.cli.streams import OutputLost
from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import printable
from knn_conformance.gate.known import KnownFailures, read_known
from knn_conformance.gate.known_comparison import (
    compare_with_list,
    refuse_shared_lists,
    stale_calls,
    updated_entries,
)
from knn_conformance.gate.plan import Plan
from knn_conformance.gate.selection import Selection, load, outside_claim, tailored
from knn_conformance.gate.settings import corpus_version
from knn_conformance.reports.report import Report
from knn_conformance.reports.text import plural
from knn_conformance.results import Run
from knn_conformance.spec.cases import Case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cases = parser.add_argument_group("cases")
    case_options.add_selection_arguments(cases)
    cases.add_argument(
        "--corpus",
        metavar="VERSION",
        help="leave out built-in cases that are newer than this version of them, such as 2",
    )
    cases.add_argument("--fail-fast", action="store_true", help="stop at the first failure, known ones aside")
    shrink = parser.add_argument_group("shrinking")
    shrink.add_argument(
        "--shrink", action="store_true", help="make failures smaller, and save them for --fixtures"
    )
    shrinking.add_arguments(shrink)
    known = parser.add_argument_group("known failures")
    known.add_argument(
        "--known-failures", type=Path, metavar="FILE", help="a list of failures that do not fail the run"
    )
    known.add_argument(
        "--write-known-failures",
        action="store_true",
        help="record this run's failures in that file, and remove those that now pass",
    )
    known.add_argument(
        "--prune-known-failures",
        action="store_true",
        help="the same, and also remove entries whose calls are gone or no longer claimed",
    )
    output.add_report_arguments(parser)
    candidates.add_candidate_arguments(parser)


def main(options: argparse.Namespace) -> int:
    options.write_known_failures |= options.prune_known_failures
    corpus = None if options.corpus is None else corpus_version(options.corpus)
    output.check_paths(options)
    plans = [_with_flags(plan, options, corpus) for plan in candidates.plans(options)]
    _check_lists(plans, options)
    if options.shrink:
        shrinking.check_folder(options.out)

    reports: list[Report] = []
    unjudged: list[tuple[Plan, KnncheckError]] = []
    with Interruption() as interruption:
        for plan in plans:
            try:
                if not interruption.reason and (report := _run(plan, options, interruption)):
                    reports.append(report)
            except KnncheckError as error:
                if len(plans) == 1 or isinstance(error, OutputLost):
                    raise
                unjudged.append((plan, error))
        if unjudged:
            output.publish_unfinished(options, reports)
            raise _without_verdict(unjudged)
        if interruption.reason and not any(report.failures for report in reports):
            return interruption.without_verdict()
        notes = []
        try:
            for plan, report in zip(plans, reports, strict=False) if options.shrink else ():
                notes += shrinking.save(report, plan.words, options.out)
        finally:
            output.publish(options, reports, notes)
        return interruption.status(all(report.passed for report in reports))


def _without_verdict(unjudged: Sequence[tuple[Plan, KnncheckError]]) -> KnncheckError:
    names = ", ".join(plan.name or plan.source.value for plan, _ in unjudged)
    causes = dict.fromkeys(str(error) for _, error in unjudged)  # A bad file of cases stops them all alike.
    return KnncheckError("\n".join([f"there is no verdict on {names}", *causes]))


def _with_flags(plan: Plan, options: argparse.Namespace, corpus: int | None) -> Plan:
    return replace(
        plan,
        fixtures=tuple(options.fixtures) or plan.fixtures,
        known_failures=options.known_failures or plan.known_failures,
        corpus=corpus or plan.corpus,
        deep=options.deep or plan.deep,
    )


def _check_lists(plans: Sequence[Plan], options: argparse.Namespace) -> None:
    refuse_shared_lists(plans)
    if not options.write_known_failures:
        return
    lists = {plan.known_failures: "writing the known failures" for plan in plans if plan.known_failures}
    if not lists:
        raise KnncheckError(
            "--write-known-failures has no file to write",
            "pass --known-failures FILE, or set known_failures in the settings",
        )
    refuse_overwriting(lists, (each for each in inputs_of(options) if each.role != KNOWN_FAILURES))


def _run(plan: Plan, options: argparse.Namespace, interruption: Interruption) -> Report | None:
    """None if it is interrupted before the first case."""
    known = read_known(
        plan.known_failures, _command(plan, options), may_be_absent=options.write_known_failures
    )

    @cache
    def cases_of(profile: str) -> list[Case]:
        return load(plan, profile, strays=True)

    def load_early() -> None:
        if "profile" in plan.keys:
            cases_of(plan.keys["profile"])

    runner = run = None
    with interruption.allowed(), candidates.started(options, plan, meanwhile=load_early) as started:
        from knn_conformance.gate.judging import (
            judge,
            require_evidence,
        )  # The child has not waited for these.
        from knn_conformance.judge.runner import Runner, operations_present

        # A list in the settings describes the settings' cases, not a file given for this one run.
        partial = bool(options.fixtures and not options.known_failures)
        declaration = started.declaration
        claims = [declaration.replace(operations=operations_present(started.candidate, declaration))]
        loaded = [*cases_of(declaration.profile), *tailored(plan, claims, options.only)]
        selection = Selection(loaded, options.only, partial)
        cases = selection.chosen()
        calls = [0, *accumulate(len(case.calls) for case in cases)]
        runner = Runner(started.candidate, declaration)
        with output.progress(calls[-1], "calls") as progress:
            run = judge(
                started,
                runner,
                cases,
                known,
                options.fail_fast,
                lambda done: progress(calls[done]),
                not options.only,
            )
        for step in shrinking.steps(run, started) if options.shrink else ():
            run = step
    if runner is None:
        return None
    run = run or runner.so_far()
    run = replace(run, candidate=plan.name or run.candidate, stopped=run.stopped or interruption.reason)

    if options.write_known_failures and not interruption.reason:
        if not options.only:  # Once they are listed, the new failures are no verdict either.
            require_evidence(run, plan, cases)
        known = _rewritten(known, run, plan, selection, options.prune_known_failures)
        return Report(run, _command(plan, options), compare_with_list(run, known, selection).known)
    found = compare_with_list(run, known, selection)
    return Report(run, _command(plan, options), found.known, found.problems)


def _rewritten(
    known: KnownFailures, run: Run, plan: Plan, selection: Selection, prune: bool
) -> KnownFailures:
    stale = stale_calls(run, known, selection)
    if prune and not run.stopped:
        claim = run.declaration.replace(operations=[*run.present, *run.missing])
        outside = outside_claim((case_id for case_id, _ in known.entries), plan, claim, selection.only)
        stale |= {key for key in known.entries if key[0] in outside}
    entries = updated_entries(run, known)
    known = known.rewrite(entry for entry in entries if not (prune and entry.key in stale))
    note = f"knncheck: wrote {known.path}, which lists {len(known.entries):,}"
    if (lines := sum(bool(held) for _, held in known.lines)) < len(known.entries):
        note += f" in {plural(lines, 'line')}"
    if stale and prune:
        note += f"; removed {len(stale):,} stale"
    elif stale:
        note += f"; kept {len(stale):,} that this run could not ask, which --prune-known-failures removes"
    print(printable(note), file=sys.stderr)
    return known


def _command(plan: Plan, options: argparse.Namespace) -> tuple[str, ...]:
    words = ["knncheck", "run", *plan.words]
    for path in options.fixtures:
        words += ["--fixtures", path]
    return tuple(words)
