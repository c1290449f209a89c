"""The sentences that sum up a run and head its findings, shared by every format."""

import re
from collections import Counter

from knn_conformance.judge.evidence import Evidence, limits_of
from knn_conformance.reports.report import Report
from knn_conformance.reports.text import clip, listing, plural, shell
from knn_conformance.results import Finding, Outcome, Verdict
from knn_conformance.spec.declaration import METRICS, as_flags
from knn_conformance.spec.operations import OPERATIONS

MAX_LISTED = 8
_MOST_ALIKE = 2
_KIND_OF_PROBLEM = re.compile(r".*?: (unexpected pass|changed failure|stale entry): ")
_MOST_KINDS = 4
_NEEDS_ONE_OF = re.compile(r"(needs (?:profile|operation|metric|weights|average)) (.+)")
_WITHOUT_ANSWER = {
    Verdict.REFUSED: "valid input was refused",
    Verdict.CRASH: "the candidate crashed",
    Verdict.TIMEOUT: "the candidate ran out of time",
}


def title(report: Report) -> str:
    """The candidate, its profile, the rules that it changes, and every limit in force."""
    run = report.run
    rules = {name: value for name, value in run.declaration.changes().items() if isinstance(value, str)}
    words = as_flags(rules | limits_of(run.declaration)) + (
        ["--corpus", str(run.corpus)] if run.corpus else []
    )
    flags = f" ({shell(words)})" if words else ""
    return f"{clip(run.candidate, 100)} against {run.declaration.profile}{flags}"


def tally(report: Report) -> str:
    """`120 calls: 100 pass, 20 wrong (3 known)`."""
    counts = report.run.counts
    known = [outcome.verdict for outcome in report.known_failures]
    parts = [
        f"{counts[verdict]:,} {verdict}" + (f" ({known.count(verdict):,} known)" if verdict in known else "")
        for verdict in Verdict
        if counts[verdict]
    ]
    return f"{plural(counts.total(), 'call')}: {', '.join(parts) or 'none made'}"


def problems(report: Report) -> list[str]:
    """Everything that fails the gate besides the calls themselves."""
    run = report.run
    lines = [f"missing: {', '.join(run.missing)} (claimed, but not there)"] if run.missing else []
    if run.stopped:
        lines.append(f"stopped early: {clip(run.stopped)}")
    alike: dict[str, list[str]] = {}
    for problem in report.problems:
        kind = _KIND_OF_PROBLEM.match(problem)
        alike.setdefault(kind[0] if kind else problem, []).append(problem)
    for start, found in alike.items():
        lines += [clip(problem, 500) for problem in found[:_MOST_ALIKE]]
        if found[_MOST_ALIKE:]:
            lines.append(f"{clip(start)}and {len(found) - _MOST_ALIKE:,} more, which the JSON report lists")
    return lines


def remarks(report: Report) -> list[str]:
    """What the run judged, what it did not, and what it judged less closely."""
    lines = evidence_lines(report.evidence)
    lines += [unclaimed_in_brief(report.unclaimed)] if report.unclaimed else []
    if report.run.absent:
        lines.append(f"absent, so not judged: {', '.join(report.run.absent)}")
    if report.bounded:
        lines.append(f"{report.bounded:,} bounded: too many right answers to list, so judged against bounds")
    return lines


def evidence_lines(evidence: Evidence) -> list[str]:
    return [
        f"calls by {noun}: {', '.join(f'{name} {counts[name]:,}' for name in names if counts[name])}"
        for noun, counts, names in (
            ("operation", evidence.operations, OPERATIONS),
            ("metric", evidence.metrics, METRICS),
        )
        if counts
    ]


def unclaimed_in_brief(reasons: Counter[str]) -> str:
    """One line, in which reasons that differ only in a name are one kind."""
    counts: Counter[str] = Counter()
    names: dict[str, list[str]] = {}
    for reason, count in reasons.most_common():
        match = _NEEDS_ONE_OF.fullmatch(reason)
        kind = match[1] if match else reason
        counts[kind] += count
        names.setdefault(kind, []).extend([match[2]] if match else [])

    def phrase(kind: str) -> str:
        # Operations have lines of their own, as absent or missing.
        text = "no such operation" if kind == "needs operation" else f"{kind} {listing(names[kind], 3)}"
        return clip(text.strip(), 100) + (f" ({counts[kind]:,})" if len(counts) > 1 else "")

    # Cases of another profile are the user's own, so they are never among those left out.
    kinds = sorted(counts, key=lambda kind: (kind != "needs profile", -counts[kind]))
    parts = list(map(phrase, kinds[:_MOST_KINDS]))
    if rest := sum(counts[kind] for kind in kinds[_MOST_KINDS:]):
        parts.append(f"other reasons ({rest:,})")
    return f"{counts.total():,} unclaimed: {'; '.join(parts)}"


def known_reasons(report: Report) -> list[str]:
    reasons = Counter(report.known_reason(outcome) or "" for outcome in report.known_failures)
    return at_most(
        [f"{count:,} known: {clip(reason, 200)}" for reason, count in reasons.most_common()], "reason"
    )


def operations(report: Report) -> list[str]:
    """Those that were called, in the table's order."""
    called = {outcome.call.op for outcome in report.run.outcomes}
    return [name for name in OPERATIONS if name in called]


def at_most(lines: list[str], noun: str) -> list[str]:
    if len(lines) <= MAX_LISTED:
        return lines
    return [*lines[:MAX_LISTED], f"and {plural(len(lines) - MAX_LISTED, f'more {noun}')}"]


def headline(finding: Finding) -> str:
    """`knnRegress: 31 cases, one cause: ...`."""
    outcomes = finding.outcomes
    operations = listing(dict.fromkeys(outcome.call.op for outcome in outcomes), 4)
    count = len({outcome.case.id for outcome in outcomes})
    start = f"{operations}: {plural(count, 'case')}"
    start += f" ({len(outcomes):,} calls)" if len(outcomes) > count else ""
    if finding.cause:
        return f"{start}, {'one ' if count > 1 else ''}cause: {clip(finding.cause, 500)}"
    verdicts = {outcome.verdict for outcome in outcomes}
    if len(verdicts) == 1 and outcomes[0].verdict in _WITHOUT_ANSWER:
        return f"{start}: {_WITHOUT_ANSWER[outcomes[0].verdict]}"
    return f"{start}: the answer is wrong"


def would_pass(finding: Finding) -> str:
    """The flags under which the finding's calls pass, or nothing."""
    return shell(as_flags(finding.would_pass))


def commands(report: Report, outcome: Outcome) -> list[tuple[str, str]]:
    """The labelled commands that reproduce a failure."""
    pairs = (("again", report.again(outcome)), ("to debug", report.snippet(outcome)))
    return [(label, shell(words)) for label, words in pairs if words]


def call_name(outcome: Outcome) -> str:
    """The case id and, where the case has several calls, which one."""
    count = len(outcome.case.calls)
    place = f" (call {outcome.index + 1} of {count})" if count > 1 else ""
    return clip(outcome.case.id) + place
