"""JUnit XML: a suite for each candidate and a test for each call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from knn_conformance.reports import summary, terminal
from knn_conformance.reports.markup import SIGNATURE, Markup, lines, tag
from knn_conformance.reports.report import Report, key_of
from knn_conformance.reports.text import clip
from knn_conformance.results import Finding, Outcome, Verdict

MAX_EXPLAINED = 100


@dataclass(frozen=True)
class _Test:
    classname: str
    name: str
    seconds: float = 0.0
    status: str | None = None
    """The element inside it: failure, error or skipped."""
    kind: str | None = None
    message: str = ""
    body: Sequence[str] = ()


def render(reports: Sequence[Report]) -> str:
    tests = [list(_tests(report)) for report in reports]
    suites = [
        tag(
            "testsuite",
            lines(["", *map(_testcase, own), ""]),
            name=summary.title(report),
            **_totals(own, report.run.seconds),
        )
        for report, own in zip(reports, tests, strict=True)
    ]
    totals = _totals([test for own in tests for test in own], sum(each.run.seconds for each in reports))
    del totals["skipped"]  # The usual schema has no such attribute on the root.
    root = tag("testsuites", lines(["", *suites, ""]), name="knncheck", **totals)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{SIGNATURE}\n{root}\n'


def _totals(tests: Sequence[_Test], seconds: float) -> dict[str, object]:
    counts = Counter(test.status for test in tests)
    return {
        "tests": len(tests),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
        "time": f"{seconds:.3f}",
    }


def _testcase(test: _Test) -> Markup:
    status = test.status and tag(test.status, lines(test.body), type=test.kind, message=test.message)
    return tag("testcase", status, classname=test.classname, name=test.name, time=f"{test.seconds:.3f}")


def _tests(report: Report) -> Iterator[_Test]:
    explained = report.examples(MAX_EXPLAINED)
    for outcome in report.run.outcomes:
        yield _call_test(report, outcome, key_of(outcome) in explained)
    # A viewer that reads only this file must see red whenever the exit status is.
    for number, problem in enumerate(summary.problems(report), start=1):
        gate = f"{report.run.declaration.profile}.gate"
        yield _Test(gate, f"problem {number}", status="failure", kind="gate", message=problem, body=[problem])


def _call_test(report: Report, outcome: Outcome, explained: bool) -> _Test:
    case, verdict = outcome.case, outcome.verdict
    place = f"[{outcome.index}]" if len(case.calls) > 1 else ""
    name = (f"{case.profile}.{case.family}", f"{case.id}{place} {outcome.call.op}")
    seconds = outcome.reply.seconds if outcome.reply else 0.0
    if verdict is Verdict.UNCLAIMED:
        return _Test(*name, seconds, "skipped", message=f"unclaimed: {clip(outcome.detail)}")
    if not verdict.fails:
        return _Test(*name, seconds)
    if (reason := report.known_reason(outcome)) is not None:
        return _Test(*name, seconds, "skipped", message=f"known failure ({verdict}): {clip(reason)}")
    body = _about(report.finding_of(outcome))
    if explained:
        body += terminal.outcome_lines(outcome, report.run.declaration)
    body += terminal.command_lines(report, outcome)
    status = "error" if verdict in (Verdict.CRASH, Verdict.TIMEOUT) else "failure"
    return _Test(*name, seconds, status, verdict.value, clip(outcome.detail) or verdict.value, body)


def _about(finding: Finding) -> list[str]:
    facts = {"cause": clip(finding.cause or "", 500), "would pass with": summary.would_pass(finding)}
    return [f"{name}: {text}" for name, text in facts.items() if text]
