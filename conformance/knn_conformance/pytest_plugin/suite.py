"""One candidate under pytest: its child process, and what each of its tests does."""

import io
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import pytest

from knn_conformance.answers.claims import prepare
from knn_conformance.errors import KnncheckError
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
from knn_conformance.judge.runner import Patience, judge_case, operations_present
from knn_conformance.reports import summary, terminal
from knn_conformance.reports.report import Report
from knn_conformance.results import Outcome, Run
from knn_conformance.spec.cases import Case
from knn_conformance.spec.operations import operations_of

WHOLE = "declaration"
"""The last part of the id of the test that judges what no single case can."""


@dataclass
class Check:
    """What a test receives as `knncheck_case`."""

    id: str
    case: Case | None = field(repr=False)
    suite: "Suite" = field(repr=False)
    times_run: int = field(default=0, repr=False)
    selection: Sequence["Check"] = field(default=(), repr=False, compare=False)
    """For the first case that pytest will run: all of them. It fails if none can be asked."""

    def check(self) -> None:
        """Ask the candidate, and pass, fail, skip or xfail the test accordingly."""
        self.times_run += 1
        try:
            self._refuse_idle_selection()
            return self.suite.check_case(self.case) if self.case else self.suite.check_whole()
        except KnncheckError as error:
            message = f"knncheck: {error}"
        pytest.fail(message, pytrace=False)

    def _refuse_idle_selection(self) -> None:
        if self.selection and not any(each.case and each.suite.claims(each.case) for each in self.selection):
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
        self._patience = Patience()
        self._stopped: str | None = None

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

    def checks(self) -> list[Check]:
        whole = Check(f"{self._cases[0].profile}/{WHOLE}", None, self)
        return [*(Check(case.id, case, self) for case in self._cases), whole]

    def close(self) -> None:
        self._stack.close()

    def claims(self, case: Case) -> bool:
        """Whether its test gives a verdict. Nothing is asked to find out."""
        if any(call.op in self._blank.missing for call in case.calls):
            return True
        calls = (call for call in case.calls if call.op in self._present)
        return any(
            "unclaimed" not in prepare(case, call, self._started.declaration, True)[1] for call in calls
        )

    def check_case(self, case: Case) -> None:
        operations = {call.op for call in case.calls}
        if self._stopped or operations.intersection(self._patience.abandoned):
            raise KnncheckError(f"not asked: {self._stopped or 'its operation kept timing out'}")
        run = self._ask(case)
        missing = tuple(name for name in run.missing if name in operations)
        report = self._report(replace(run, missing=missing), Selection([case], partial=True))
        if not report.passed:
            _fail(report)
        if reasons := "; ".join(dict.fromkeys(report.known.values())):
            pytest.xfail(reasons)
            _fail(replace(report, known={}))  # Reached under --runxfail.
        if not was_asked(run):
            pytest.skip(f"unclaimed: {run.outcomes[0].detail}")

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
            outcomes += self._ask(case).outcomes  # Its own test may have gone to another worker.
        if not self._answered:
            run = replace(self._blank, outcomes=tuple(outcomes))
            raise nothing_passed(run) if was_asked(run) else nothing_asked(run)
        declaration = self._started.declaration
        evidence = Evidence(declaration)
        for case in self._cases:
            for call in (call for call in case.calls if call.op in self._present):
                counts = [evidence.operations[call.op], evidence.metrics[call.metric.get("name", "")]]
                if min(counts if call.metric else counts[:1]) < FEWEST_CALLS:
                    evidence.add(
                        call, "unclaimed" not in prepare(case, call, declaration, provisional=True)[1]
                    )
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

    def _ask(self, case: Case) -> Run:
        outcomes = judge_case(self._started.candidate, self._started.declaration, case, self._present)
        self._stopped = self._stopped or self._patience.after(outcomes)
        self._answered = self._answered or any(map(is_answered_rightly, outcomes))
        return replace(self._blank, outcomes=tuple(outcomes))

    def _report(self, run: Run, selection: Selection) -> Report:
        found = compare_with_list(run, self._known, selection)
        return Report(run, self._command, found.known, found.problems)


def _fail(report: Report) -> NoReturn:
    report = replace(report, run=diagnosed(report.run)) if report.failures else report
    lines = [line for finding in report.findings for line in terminal.finding_lines(report, finding)]
    _fail_with([*lines, *summary.problems(report)])


def _fail_with(lines: Sequence[str]) -> NoReturn:
    text = io.StringIO()
    terminal.write(lines, text)
    pytest.fail(text.getvalue(), pytrace=False)
