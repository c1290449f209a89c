"""`knncheck run`: judge candidates against the fixtures."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from knn_conformance.cli import candidates, case_options, output, shrinking
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.known import read_known
from knn_conformance.gate.plan import Plan
from knn_conformance.gate.selection import Selection, load
from knn_conformance.gate.settings import corpus_version
from knn_conformance.gate.standing import refuse_shared_lists, standing, updated_entries
from knn_conformance.reports.model import Report
from knn_conformance.spec.cases import Case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cases = parser.add_argument_group("cases")
    case_options.add_selection_arguments(cases)
    cases.add_argument("--corpus", metavar="VERSION", help="leave out cases added after this corpus version")
    cases.add_argument("--fail-fast", action="store_true", help="stop at the first failure that is not known")
    shrink = parser.add_argument_group("shrinking")
    shrink.add_argument(
        "--shrink", action="store_true", help="make failures smaller, and save them as fixtures"
    )
    shrinking.add_arguments(shrink)
    known = parser.add_argument_group("known failures")
    known.add_argument("--known-failures", type=Path, metavar="FILE", help="the failures to expect")
    known.add_argument(
        "--write-known-failures", action="store_true", help="bring that file up to date with this run"
    )
    output.add_report_arguments(parser)
    candidates.add_candidate_arguments(parser)


def main(options: argparse.Namespace) -> int:
    output.check_paths(options)
    plans = [_with_flags(plan, options) for plan in candidates.plans(options)]
    _check_lists(plans, options)
    reports = [_run(plan, options) for plan in plans]
    notes = []
    try:
        for plan, report in zip(plans, reports, strict=True) if options.shrink else ():
            notes += shrinking.save(report.run, plan.words, options.out)
    finally:
        output.publish(options, reports, notes)
    return 0 if all(report.passed for report in reports) else 1


def _with_flags(plan: Plan, options: argparse.Namespace) -> Plan:
    return replace(
        plan,
        fixtures=tuple(options.fixtures) or plan.fixtures,
        known_failures=options.known_failures or plan.known_failures,
        corpus=plan.corpus if options.corpus is None else corpus_version(options.corpus),
    )


def _check_lists(plans: Sequence[Plan], options: argparse.Namespace) -> None:
    refuse_shared_lists(plans)
    lists = [os.path.realpath(plan.known_failures) for plan in plans if plan.known_failures]
    if options.write_known_failures and not lists:
        raise KnncheckError(
            "--write-known-failures has no file to write",
            "pass --known-failures FILE, or set known_failures in the settings",
        )
    for name, path in output.report_paths(options).items():
        if os.path.realpath(path) in lists:
            raise KnncheckError(f"--{name} {path} would overwrite the known failures")


def _run(plan: Plan, options: argparse.Namespace) -> Report:
    known = read_known(
        plan.known_failures, _command(plan, options), may_be_absent=options.write_known_failures
    )

    @cache
    def cases_of(profile: str) -> list[Case]:
        return load(plan, profile, strays=True)

    def load_early() -> None:
        if "profile" in plan.keys:
            cases_of(plan.keys["profile"])

    with candidates.started(options, plan, meanwhile=load_early) as started:
        from knn_conformance.gate.judging import judge  # The child has not had to wait for this.

        # A list in the settings describes the settings' cases, not a file given for this one run.
        partial = bool(options.fixtures and not options.known_failures)
        selection = Selection(cases_of(started.declaration.profile), options.only, partial)
        cases = selection.chosen()
        calls = [0, *accumulate(len(case.calls) for case in cases)]
        with output.progress(calls[-1], "calls") as progress:
            run = judge(started, cases, known, options.fail_fast, lambda done: progress(calls[done]))
        if options.shrink:
            run = shrinking.shrunk(run, started)

    if plan.name:
        run = replace(run, candidate=plan.name)
    if options.write_known_failures and known.path:
        known = known.rewrite(updated_entries(run, known, selection))
        print(f"knncheck: wrote {known.path}, which lists {len(known.entries):,}", file=sys.stderr)
    found = standing(run, known, selection)
    return Report(run, _command(plan, options), found.known, found.problems)


def _command(plan: Plan, options: argparse.Namespace) -> tuple[str, ...]:
    words = ["knncheck", "run", *plan.words]
    for path in options.fixtures:
        words += ["--fixtures", path]
    return tuple(words)
