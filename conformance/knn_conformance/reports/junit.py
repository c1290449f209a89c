"""JUnit XML: a suite for each candidate and a test for each stored call and each batch of tailored ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from knn_conformance.reports import summary, terminal
from knn_conformance.reports.batches import UNCLAIMED, batch_of
from knn_conformance.reports.markup import SIGNATURE, Markup, lines, tag
from knn_conformance.reports.report import Report, key_of
from knn_conformance.reports.text import clip, plural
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
    prefixes = _prefixes(reports)
    tests = [
        [replace(test, classname=prefix + test.classname) for test in _tests(report)]
        for prefix, report in zip(prefixes, reports, strict=True)
    ]
    is_repeated = len(set(map(summary.title, reports))) < len(reports)
    suites = [
        tag(
            "testsuite",
            lines(["", *map(_testcase, own), ""]),
            name=summary.title(report) + (f" #{place}" if is_repeated else ""),
            **_totals(own, report.run.seconds),
        )
        for place, (report, own) in enumerate(zip(reports, tests, strict=True), start=1)
    ]
    totals = _totals([test for own in tests for test in own], sum(each.run.seconds for each in reports))
    del totals["skipped"]  # The usual schema has no such attribute on the root.
    root = tag("testsuites", lines(["", *suites, ""]), name="knncheck", **totals)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{SIGNATURE}\n{root}\n'


def _prefixes(reports: Sequence[Report]) -> list[str]:
    """CI services know a test by its class and name, whatever suite or file it is in."""
    names = [clip(report.run.candidate, 100).replace(".", "_") for report in reports]
    if len(set(names)) < len(names):
        names = [f"{name} #{place}" for place, name in enumerate(names, start=1)]
    return [f"{name}." for name in names]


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
    batches: dict[str, list[Outcome]] = {}
    for outcome in (each for each in report.run.outcomes if each.verdict is not Verdict.UNCLAIMED):
        if batch := batch_of(outcome.case):
            batches.setdefault(batch, []).append(outcome)
        else:
            yield _call_test(report, outcome, key_of(outcome) in explained)
    for batch, outcomes in batches.items():
        yield _batch_test(report, batch, outcomes, explained)
    if reasons := report.unclaimed:
        gate = f"{report.run.declaration.profile}.gate"
        yield _Test(gate, UNCLAIMED, status="skipped", message=summary.unclaimed_in_brief(reasons))
    # A viewer that reads only this file must see red whenever the exit status is.
    for number, problem in enumerate(summary.problems(report), start=1):
        gate = f"{report.run.declaration.profile}.gate"
        yield _Test(gate, f"problem {number}", status="failure", kind="gate", message=problem, body=[problem])


def _batch_test(
    report: Report, name: str, outcomes: Sequence[Outcome], explained: set[tuple[str, int]]
) -> _Test:
    """It fares as its first new failure, or else its first known one. Tailored cases come smallest first."""
    failing = [each for each in outcomes if each.verdict.fails]
    new = [each for each in failing if report.known_reason(each) is None]
    telling = new or failing or outcomes
    lead = next((each for each in telling if key_of(each) in explained), telling[0])
    test = _call_test(report, lead, key_of(lead) in explained)
    share = f"{len(telling):,} of {plural(len(outcomes), 'call')}, such as {summary.call_name(lead)}"
    return replace(
        test,
        name=name,
        seconds=sum(each.reply.seconds for each in outcomes if each.reply),
        message=test.message and f"{share}: {test.message}",
    )


def _call_test(report: Report, outcome: Outcome, explained: bool) -> _Test:
    case, verdict = outcome.case, outcome.verdict
    place = f"[{outcome.index}]" if len(case.calls) > 1 else ""
    name = (f"{case.profile}.{case.family}", f"{case.id}{place} {outcome.call.op}")
    seconds = outcome.reply.seconds if outcome.reply else 0.0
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
