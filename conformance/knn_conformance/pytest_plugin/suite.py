"""One candidate under pytest: its child process, and what each of its tests does."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import pytest

from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.tailored.factors import factors_of
from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import inert
from knn_conformance.gate.judging import (
    diagnosed,
    nothing_asked,
    nothing_passed,
    require_enough_calls,
    was_asked,
)
from knn_conformance.gate.known import read_known
from knn_conformance.gate.known_comparison import compare_with_list, entries_without_a_case
from knn_conformance.gate.plan import Plan, Started, start
from knn_conformance.gate.selection import Selection, load, tailored
from knn_conformance.judge.evidence import FEWEST_CALLS, Evidence, is_answered_rightly
from knn_conformance.judge.histories import why_unclaimed
from knn_conformance.judge.runner import GiveUpRule, judge_case, operations_present, without_long_answer
from knn_conformance.reports import summary, terminal
from knn_conformance.reports.batches import UNCLAIMED, batch_of
from knn_conformance.reports.report import Report
from knn_conformance.reports.text import clip, plural
from knn_conformance.results import Outcome, Run
from knn_conformance.spec.cases import TAILORED, Case
from knn_conformance.spec.operations import INDEX, operations_of

WHOLE = "declaration"
"""The last part of the id of the test that judges what no single case can."""
MISSING = "missing"
_MOST_WORKED = 10
"""Later failures of stored cases get a few lines each."""


@dataclass
class Check:
    """What a test receives as `knncheck_case`."""

    id: str
    cases: Sequence[Case] = field(repr=False)
    suite: "Suite" = field(repr=False)
    has_run: bool = field(default=False, repr=False)
    selection: Sequence["Check"] = field(default=(), repr=False, compare=False)
    """For the first test of cases that pytest will run: all of them. It fails if none can be asked."""

    @property
    def keywords(self) -> set[str]:
        """What `-k` matches beside the id. A batch has no ids here, or `not` one would leave out all."""
        named = (case.id for case in self.cases if case.family != TAILORED)
        return {*named, *(name for case in self.cases for name in case.operations)}

    def check(self) -> None:
        """Ask the candidate, and pass, fail, skip or xfail the test accordingly."""
        self.has_run = True
        try:
            self._refuse_idle_selection()
            return self.suite.check_cases(self.cases) if self.cases else self.suite.check_whole()
        except KnncheckError as error:
            message = f"knncheck: {error}"
        pytest.fail(inert(message), pytrace=False)

    def _refuse_idle_selection(self) -> None:
        claimed = (each.suite.claims(case) for each in self.selection for case in each.cases)
        if self.selection and not any(claimed):
            raise KnncheckError(
                "every selected case is unclaimed, so no case was asked and there is no verdict",
                "select a case that the candidate claims, or widen its declaration",
            )


class Suite:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._command = ("knncheck", "run", *plan.words)
        self._known = read_known(plan.known_failures, self._command)
        self._stack = ExitStack()
        self._answered = False
        self._give_up = GiveUpRule()
        self._stopped: str | None = None
        self._diagnosed: set[tuple[str, bool]] = set()
        self._worked = 0

    @cached_property
    def _start(self) -> Started | KnncheckError:
        try:
            return self._stack.enter_context(start(self.plan))
        except KnncheckError as error:
            return error  # Every test reports it, and none waits for it again.

    @property
    def _started(self) -> Started:
        if isinstance(self._start, KnncheckError):
            raise self._start.with_traceback(None)
        return self._start

    @cached_property
    def _cases(self) -> list[Case]:
        declaration = self._started.declaration
        made = tailored(self.plan, [declaration.replace(operations=self._present)])
        return [*load(self.plan, declaration.profile, strays=True), *made]

    def checks(self, keyword: str = "") -> list[Check]:
        """`keyword` is the expression of `-k`. A tailored case that it names gets a test of its own."""
        profile, named = (
            self._cases[0].profile,
            {word.rpartition("/")[2] for word in re.split(r"[\s()]", keyword)},
        )
        tests: dict[str, list[Case]] = {}
        for case in self._cases:
            if batch := batch_of(case):
                name = case.id if case.id.rpartition("/")[2] in named else batch
            elif self._may_ask(case):
                name = case.id
            elif lacking := [each for each in case.operations if each in self._blank.missing]:
                name = f"{profile}/{MISSING}-{lacking[0]}"
            else:
                name = f"{profile}/{UNCLAIMED}"
            tests.setdefault(name, []).append(case)
        return [
            *(Check(name, cases, self) for name, cases in tests.items()),
            Check(f"{profile}/{WHOLE}", (), self),
        ]

    def _may_ask(self, case: Case) -> bool:
        """As far as shows without deriving an answer."""
        declaration = self._started.declaration
        if case.profile == INDEX:
            return not why_unclaimed(case, declaration, self._present)
        return any(call.op in self._present and not declaration.excludes(call) for call in case.calls)

    def close(self) -> None:
        self._stack.close()

    def claims(self, case: Case) -> bool:
        """Whether its test gives a verdict. Nothing is asked to find out."""
        if any(name in self._blank.missing for name in case.operations):
            return True
        if case.profile == INDEX:
            return self._may_ask(case)
        calls = (call for call in case.calls if call.op in self._present)
        return any(
            "unclaimed" not in prepare(case, call, self._started.declaration, True)[1] for call in calls
        )

    def check_cases(self, cases: Sequence[Case]) -> None:
        outcomes: list[Outcome] = []
        stopped = None
        for case in cases:
            if self._stopped or any(name in self._give_up.abandoned for name in case.operations):
                if not self._may_ask(case):
                    outcomes += self._ask(case)
                    continue
                stopped = self._stopped or "its operation kept timing out"
                if not outcomes:
                    raise KnncheckError(f"not asked: {stopped}")
                break
            outcomes += self._ask(case)
        operations = {name for case in cases for name in case.operations}
        missing = tuple(name for name in self._blank.missing if name in operations)
        run = replace(self._blank, outcomes=tuple(outcomes), missing=missing, stopped=stopped)
        found = compare_with_list(run, self._known, Selection(cases, partial=True))
        report = Report(run, self._command, found.known, found.problems)
        if not report.passed:
            self._fail(report)
        if report.known:
            reasons = "; ".join(summary.at_most(list(dict.fromkeys(report.known.values())), "reason"))
            share = f"{len(report.known):,} of {plural(len(outcomes), 'call')}: " if len(cases) > 1 else ""
            pytest.xfail(inert(share + reasons))
            self._fail(replace(report, known={}))  # Reached under --runxfail.
        if not was_asked(run):
            pytest.skip(inert(summary.unclaimed_in_brief(report.unclaimed)))

    def check_whole(self) -> None:
        if self._stopped:
            raise KnncheckError(f"stopped early: {self._stopped}")
        problems = entries_without_a_case(self._known, self._cases)
        if complaint := self._started.candidate.finish():
            problems.append(complaint)
        if lines := summary.problems(Report(self._blank, problems=tuple(problems))):
            _fail_with(lines)
        self._require_evidence()

    def _require_evidence(self) -> None:
        outcomes: list[Outcome] = []
        for case in self._cases:
            if self._answered or self._stopped:
                break
            outcomes += self._ask(case)  # Its own test may have gone to another worker.
        if not self._answered:
            run = replace(self._blank, outcomes=tuple(outcomes))
            raise nothing_passed(run) if was_asked(run) else nothing_asked(run)
        declaration = self._started.declaration
        evidence = Evidence(declaration)

        def is_short(operation: str, metric: str | None) -> bool:
            counts = [evidence.operations[operation], *([evidence.metrics[metric]] if metric else [])]
            return operation in self._present and min(counts) < FEWEST_CALLS

        for case in self._cases:
            if case.profile == INDEX:
                if any(is_short(name, metric) for name in case.operations for metric in declaration.metrics):
                    is_asked = self._may_ask(case)
                    for call in case.calls:
                        evidence.add(call, is_asked)
                continue
            factors = factors_of(case.id) if case.family == TAILORED else None
            if factors and not is_short(factors.op, factors.variant.metric):
                continue  # Its input need not be made.
            for call in (call for call in case.calls if is_short(call.op, call.metric.get("name"))):
                evidence.add(call, "unclaimed" not in prepare(case, call, declaration, provisional=True)[1])
        require_enough_calls(self._blank, evidence, self.plan, self._cases)

    @cached_property
    def _present(self) -> tuple[str, ...]:
        return operations_present(self._started.candidate, self._started.declaration)

    @cached_property
    def _blank(self) -> Run:
        """A run with no outcomes yet."""
        declaration = self._started.declaration
        lacking = [name for name in operations_of(declaration.profile) if name not in self._present]
        missing = tuple(name for name in lacking if name in declaration.claimed_operations)
        absent = tuple(name for name in lacking if name not in missing)
        return Run(self._started.candidate.name, declaration, (), missing, absent)

    def _ask(self, case: Case) -> list[Outcome]:
        outcomes = judge_case(self._started.candidate, self._started.declaration, case, self._present)
        self._stopped = self._stopped or self._give_up.after(outcomes)
        self._answered = self._answered or any(map(is_answered_rightly, outcomes))
        return list(map(without_long_answer, outcomes))

    def _fail(self, report: Report) -> NoReturn:
        lines = self._failure_lines(report) if report.failures else ()
        _fail_with([*lines, *summary.problems(report)])

    def _failure_lines(self, report: Report) -> Iterator[str]:
        """Of each operation, only the first stored case and the first batch that fail are diagnosed."""
        first, run = report.failures[0], report.run
        is_batch = first.case.family == TAILORED
        if (first.call.op, is_batch) not in self._diagnosed:
            self._diagnosed.add((first.call.op, is_batch))
            run = diagnosed(run, self._started.candidate if is_batch and not self._stopped else None)
            yield from (line for block in terminal.finding_blocks(replace(report, run=run)) for line in block)
            return
        count = f"{len(report.failures):,} of {plural(len(run.outcomes), 'call')}"
        yield f"FAIL {first.call.op}: {count}, first {summary.call_name(first)}"
        self._worked += 1
        if self._worked <= _MOST_WORKED:
            yield from terminal.outcome_lines(first, run.declaration)
        else:
            yield f"{first.verdict}: {clip(first.detail)}"
        yield from terminal.command_lines(report, first)


def _fail_with(lines: Sequence[str]) -> NoReturn:
    text = io.StringIO()
    terminal.write(lines, text)
    pytest.fail(inert(text.getvalue()), pytrace=False)
