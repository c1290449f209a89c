"""`knncheck show`: one case with its working, or a script that reproduces it."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from knn_conformance.answers.claims import prepare
from knn_conformance.cli import candidates, output
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.plan import PACKAGED, Plan
from knn_conformance.judge.runner import Runner
from knn_conformance.reports.text import clip, listing, shell
from knn_conformance.results import Candidate, Outcome, Run, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration, as_flags, claiming_case
from knn_conformance.spec.operations import INDEX, PROFILES
from knn_conformance.transport import messages
from knn_conformance.transport.wire import encode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE", help="a case's id, or the end of it")
    parser.add_argument(
        "--fixtures",
        action="append",
        default=[],
        metavar="PATH",
        help=f"look in this file or folder of cases, instead of the built-in ones ({PACKAGED}); repeatable",
    )
    parser.add_argument("--query", type=int, metavar="N", help="work through only this query, counted from 0")
    parser.add_argument(
        "--snippet",
        action="store_true",
        help="print a script that reproduces the case on the candidate; for --cmd, the request lines",
    )
    parser.add_argument("--corpus", help=argparse.SUPPRESS)  # So that the words of any run will do here.
    output.add_report_arguments(parser, ["html"])
    candidates.add_candidate_arguments(parser)


def main(options: argparse.Namespace) -> int:
    if options.snippet and options.html:
        raise KnncheckError("--snippet prints a script in place of the case, so it does not go with --html")
    output.check_paths(options)
    plan = candidates.one_plan(options) if options.sources or options.snippet else None
    from knn_conformance.corpus.tailored.choosing import case_named

    case = case_named(options.case) or find_case(options.case, _cases(options, plan))
    if plan is None:
        _show(options, case, _widest_declaration(case, candidates.declared_keys(options)), None)
        return 0
    with candidates.started(options, plan) as started:
        _require_profile(case, started.declaration.profile)
        # Spelt out, a tailored call gets its exact answer for every query.
        shown = replace(case, calls=[call.spelt_out() if call.is_tailored else call for call in case.calls])
        run = Runner(started.candidate, started.declaration, keeps_replies=True).run([shown])
        shrunk = _shrunk_history(run, started.candidate) if options.snippet else None
    if all(outcome.verdict is Verdict.UNCLAIMED for outcome in run.outcomes):
        raise KnncheckError(f"{clip(run.candidate)} does not claim {case.id}: {run.outcomes[0].detail}")
    if options.snippet:
        _print_snippet(plan, replace(run, outcomes=_with_recipes(case, run.outcomes)), shrunk)
        return 0
    _show(options, case, run.declaration, run)
    return 1 if run.failures else 0


def _shrunk_history(run: Run, candidate: Candidate) -> Outcome | None:
    """An index's first failure, at the end of as short a history as still shows it."""
    from knn_conformance.shrink.histories import shrink_history

    if run.declaration.profile != INDEX or not run.failures:
        return None
    return shrink_history(candidate, run.declaration, run.failures[0])


def _with_recipes(case: Case, outcomes: Sequence[Outcome]) -> tuple[Outcome, ...]:
    return tuple(
        each if each.call.history else replace(each, call=_as_recipes(case.calls[each.index], each.call))
        for each in outcomes
    )


def _as_recipes(call: Call, sent: Call) -> Call:
    """A script makes a tailored call's arrays itself, unless they had to be rounded."""
    return call if call.is_tailored and call.args == sent.args else sent


def _cases(options: argparse.Namespace, plan: Plan | None) -> list[Case]:
    paths = options.fixtures or (plan and plan.fixtures)
    if not paths:
        settings = candidates.settings_of(options)
        tables = [settings.shared, *settings.candidates.values()]
        paths = [PACKAGED, *(path for table in tables for path in table.get("fixtures", ()))]
    start = options.case.partition("/")[0]
    profile = start if start in PROFILES else (plan.keys if plan else vars(options)).get("profile")
    own = [path for path in paths if path != PACKAGED]
    cases = [
        *(load_cases([], profile) if PACKAGED in paths else ()),
        *(load_cases(own, profile) if own else ()),
    ]
    return list({case.id: case for case in cases}.values())


def find_case(name: str, cases: Sequence[Case]) -> Case:
    """The case with this id, or the only one whose id ends so: by whole parts if any does."""
    for ending in (f"\0{name}", f"/{name}", name):
        found = [case for case in cases if f"\0{case.id}".endswith(ending)]
        if len(found) == 1:
            return found[0]
        if found:
            raise KnncheckError(f"{name!r} is the end of several ids", listing(case.id for case in found))
    parts = name.count("/") + 1
    tails = {"/".join(case.id.split("/")[-parts:]): case.id for case in cases}
    nearest = [tails[tail] for tail in get_close_matches(name, tails, n=1, cutoff=0.5)]
    nearest = nearest or [case.id for case in cases if name in case.id]
    hint = f"did you mean {nearest[0]!r}?" if nearest else "for a case of your own, pass --fixtures PATH"
    raise KnncheckError(f"there is no case {name!r}", hint)


def _widest_declaration(case: Case, keys: dict[str, Any]) -> Declaration:
    """With no candidate to speak for itself, everything is claimed that the flags do not rule out."""
    _require_profile(case, keys.get("profile", case.profile))
    return claiming_case(case, keys)


def _require_profile(case: Case, profile: str) -> None:
    if profile != case.profile:
        raise KnncheckError(f"{case.id} is a case of {case.profile}, not of {profile}")


def _show(options: argparse.Namespace, case: Case, declaration: Declaration, run: Run | None) -> None:
    from knn_conformance.reports.explanation import count_of
    from knn_conformance.reports.walkthrough import Step, Walkthrough

    if run:
        steps = [Step(each.call, each.expectation or {}, each) for each in run.outcomes]
        keys, facts = declaration.changes(), [("candidate", clip(run.candidate))]
    else:
        steps = [Step(*prepare(case, call, declaration)) for call in case.calls]
        keys, facts = (case.declared or {}) | candidates.declared_keys(options), []
    if keys:
        facts.append(("declared", shell(as_flags(keys))))
    count = max(count_of(step.expectation) for step in steps)
    if options.query is not None and not 0 <= options.query < count:
        raise KnncheckError(f"--query {options.query} is out of range: {case.id} has {count}, counted from 0")
    walkthrough = Walkthrough(case, declaration, steps, facts, options.query)
    output.deliver(options, walkthrough.lines(), {"html": walkthrough.html()} if options.html else {})


def _print_snippet(plan: Plan, run: Run, shrunk: Outcome | None) -> None:
    from knn_conformance.reports.history_script import history_script
    from knn_conformance.reports.snippet import script

    launch = plan.launch
    if launch.worker:
        folder = (launch.cwd or Path()).absolute()
        if run.declaration.profile == INDEX:
            last = shrunk or next(iter(run.failures), run.outcomes[-1])
            text = history_script(last, run.declaration, launch.argv[-1], folder)
        else:
            text = script(run.outcomes, run.declaration, launch.argv[-1], folder)
        sys.stdout.buffer.write(text.encode())
    else:
        calls = shrunk.case.calls if shrunk else [each.call for each in run.outcomes if each.reply]
        sys.stdout.buffer.writelines(_request_lines(calls, run.declaration))
        print(f"knncheck: pipe these lines into {shell(launch.argv)}", file=sys.stderr)
    if not run.failures:
        print(f"knncheck: {clip(run.candidate)} passes this case when it is asked alone", file=sys.stderr)


def _request_lines(calls: Sequence[Call], declaration: Declaration) -> list[bytes]:
    asked = enumerate(calls, start=1)
    requests = [messages.request(number, call, declaration.precision, worker=False) for number, call in asked]
    return [encode(messages.hello(worker=False)), *requests]
