"""The report for programs. `report.schema.json`, beside this file, describes it."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from knn_conformance import __version__
from knn_conformance.escapes import without_log_commands
from knn_conformance.judge.evidence import limits_of
from knn_conformance.reports.report import Report, is_bounded, key_of
from knn_conformance.results import Finding, Outcome, Verdict
from knn_conformance.spec.cases import TAILORED

FORMAT = 1
MAX_VALUES = 2000
MAX_DEPTH = 20
MAX_TEXT = 4000
_BRIEF_TEXT = 300
MAX_TAILORED = 100
"""So many tailored failures come with their evidence. The id of any other is enough to ask it again."""


def render(reports: Sequence[Report]) -> str:
    head = {"knncheck": __version__, "format": FORMAT}
    if len(reports) == 1:
        return dump(head | _run(reports[0]))
    passed = all(report.passed for report in reports)
    return dump(head | {"passed": passed, "runs": [_run(report) for report in reports]})


def dump(document: dict[str, Any]) -> str:
    """Strict JSON in ASCII."""
    text = json.dumps(_strict(document), allow_nan=False)
    return without_log_commands(text, "\\u{:04x}") + "\n"


def _run(report: Report) -> dict[str, Any]:
    run = report.run
    counts = run.counts
    in_full = report.examples(MAX_TAILORED, TAILORED)
    return {
        "passed": report.passed,
        "candidate": run.candidate,
        "declaration": run.declaration.as_dict(),
        "command": report.command,
        "seconds": round(run.seconds, 6),
        "counts": {verdict.value: counts[verdict] for verdict in Verdict},
        "evidence": {
            "operations": report.evidence.operations,
            "metrics": report.evidence.metrics,
            "limits": limits_of(run.declaration) | _present(corpus=run.corpus),
        },
        "bounded": report.bounded,
        "known": len(report.known_failures),
        "missing": run.missing,
        "absent": run.absent,
        "stopped": run.stopped,
        "problems": report.problems,
        "findings": [_finding(report, finding) for finding in report.findings],
        "cases": [
            call_entry(outcome, outcome.case.family != TAILORED or key_of(outcome) in in_full)
            | _present(
                known=report.known_reason(outcome), finding=report.finding_numbers.get(key_of(outcome))
            )
            for outcome in run.outcomes
        ],
    }


def _finding(report: Report, finding: Finding) -> dict[str, Any]:
    smallest = finding.outcomes[0]
    return {
        "cause": finding.cause,
        "code": finding.code,
        "what": finding.what and finding.what._asdict(),
        "when": [condition._asdict() for condition in finding.when],
        "how": finding.how and finding.how._asdict(),
        "would_pass": dict(finding.would_pass),
        "calls": len(finding.outcomes),
        "smallest": {"id": smallest.case.id, "call": smallest.index},
        "again": report.again(smallest),
    } | _present(shrunk=finding.shrunk and call_entry(finding.shrunk))


def call_entry(outcome: Outcome, in_full: bool = True) -> dict[str, Any]:
    reply = outcome.reply
    entry = {
        "id": outcome.case.id,
        "call": outcome.index,
        "op": outcome.call.op,
        "verdict": outcome.verdict.value,
        "bounded": is_bounded(outcome),
    } | _present(detail=outcome.detail[:MAX_TEXT] or None, seconds=reply and round(reply.seconds, 6))
    if not outcome.verdict.fails:
        return entry
    if in_full:
        return entry | _evidence(outcome)
    brief = _present(row=outcome.row, detail=outcome.detail[:_BRIEF_TEXT] or None)
    return entry | brief | {"omitted": ["args", "expect", "got"]}


def _evidence(outcome: Outcome) -> dict[str, Any]:
    values: dict[str, Any] = {"args": outcome.call.written}
    if outcome.expectation:
        values["expect"] = outcome.expectation
    entry = _present(row=outcome.row, layout=outcome.call.layout)
    if reply := outcome.reply:
        entry |= _present(
            error=reply.message[:MAX_TEXT] or None,
            traceback=reply.traceback[-MAX_TEXT:] or None,
            stderr=reply.stderr[-MAX_TEXT:] or None,
            changed=reply.changed or None,
        )
        if reply.kind == "result":
            values["got"] = reply.result
    omitted = [name for name, value in values.items() if not _is_small(value)]
    kept = {name: value for name, value in values.items() if name not in omitted}
    return entry | kept | _present(omitted=omitted or None)


def _present(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _is_small(value: Any) -> bool:
    total = 0.0
    for weight in _weights(value, MAX_DEPTH):
        total += weight
        if total > MAX_VALUES:
            return False
    return True


def _weights(value: Any, depth: int) -> Iterator[float]:
    """Roughly how many numbers' worth of text each part of a value takes."""
    if isinstance(value, list | tuple | dict):
        yield 1 if depth else math.inf
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _weights(item, depth - 1)
    elif isinstance(value, str):
        yield 1 + len(value) / 20
    else:
        yield 1 + value.bit_length() // 4 if isinstance(value, int) else 1


def _strict(value: Any) -> Any:
    """The value without what strict readers reject: NaN, infinities and lone surrogates."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if isinstance(value, dict):
        return {_strict(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value
