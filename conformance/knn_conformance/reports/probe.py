"""A probe's findings, as lines for the terminal and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from knn_conformance import __version__
from knn_conformance.probe.observations import KeyEvidence, Observation, ProbeResult, Status
from knn_conformance.reports import json_report
from knn_conformance.reports.story import spell_call
from knn_conformance.reports.summary import headline
from knn_conformance.reports.text import clip, plural, shell
from knn_conformance.results import Finding, Outcome, Run, Verdict
from knn_conformance.spec.declaration import KEYS, as_flags
from knn_conformance.spec.keys import Purpose

_SHOWN_FAILURES = _SHOWN_STEPS = 5


def report_lines(probe: ProbeResult, words: Sequence[str], findings: Sequence[Finding] = ()) -> Iterator[str]:
    """`words` name the candidate on a command line."""
    for observation in probe.observations:
        yield _heading(probe, observation)
        for evidence in observation.evidence:
            yield from _evidence_lines(evidence)
    yield ""
    for name, run in probe.runs.items():
        yield from _run_lines(name, run)
    for finding in findings[:_SHOWN_FAILURES]:
        yield f"under this declaration, {headline(finding)}"
    yield f"judge it with: {shell(command(probe, words))}"
    doubts = shell(as_flags(probe.unconfirmed))
    if doubts:
        yield f"if it is meant to be so, and only then, add to that command or to probe's: {doubts}"
    name, seconds = clip(probe.candidate), f"({probe.seconds:.1f} s)"
    if probe.has_fault:
        yield f"FAIL {name} has a fault, which this declaration does not excuse {seconds}"
    elif doubts:
        yield f"NO VERDICT {name} fits only with {doubts}, which could hide a fault {seconds}"
    else:
        asked = plural(sum(map(_asked, probe.runs.values())), "call")
        yield f"PASS this declaration describes {name} in all {asked} judged {seconds}"


def command(probe: ProbeResult, words: Sequence[str]) -> list[str]:
    unobserved = {each.key for each in probe.observations if each.status is Status.UNOBSERVED}
    idle = unobserved - probe.declaration.changes().keys()
    return [
        "knncheck",
        "run",
        *words,
        *as_flags({key: probe.keys[key] for key in probe.keys if key not in idle}),
    ]


def _heading(probe: ProbeResult, observation: Observation) -> str:
    key = observation.key
    value = probe.declaration.as_dict().get(key)
    unset = {Purpose.LIMIT: "no limit", Purpose.APPROXIMATION: "none"}.get(KEYS[key].purpose, "the default")
    text = unset if value is None else as_flags({key: value})[1]
    if observation.status is Status.NOTHING_FITS:
        return f"FAIL {key}: left as {text}"
    if observation.status is Status.UNCONFIRMED:
        return f"{key}: {as_flags({key: probe.unconfirmed[key]})[1]} is yours to confirm; left as {text}"
    if observation.status is Status.UNOBSERVED:
        return f"{key}: cannot be observed; left as {text}"
    return f"{key}: {text}"


def _evidence_lines(evidence: KeyEvidence) -> Iterator[str]:
    example = evidence.example
    if example and example.verdict is Verdict.REFUSED and ": refused" in evidence.text:
        yield f"  {evidence.text} ({example.call.op}: {clip(example.detail, 80)})"
        return
    yield f"  {evidence.text}"
    if example:
        yield from _example_lines(example)


def _example_lines(outcome: Outcome) -> Iterator[str]:
    for call in (*outcome.call.history[: outcome.call.step][-_SHOWN_STEPS:], outcome.call):
        yield f"    {spell_call(call, 60)}"
    yield f"    {outcome.verdict}: {clip(outcome.detail, 160)}"


def _run_lines(name: str, run: Run) -> Iterator[str]:
    failures = run.failures
    if run.stopped:
        yield f"FAIL {name}: {run.stopped}"
    if not failures:
        yield f"{name}: {plural(_asked(run), 'call')} asked, and none fails"
        return
    yield f"FAIL {name}: {len(failures):,} of {plural(_asked(run), 'call')} fail"
    for op, count in Counter(outcome.call.op for outcome in failures).most_common(_SHOWN_FAILURES):
        first = min((each for each in failures if each.call.op == op), key=lambda o: len(repr(o.call.args)))
        yield f"  {op}, {plural(count, 'call')}, as in {clip(first.case.id)}: {clip(first.detail, 160)}"


def _asked(run: Run) -> int:
    return len(run.outcomes) - run.counts[Verdict.UNCLAIMED]


def render_json(probe: ProbeResult, words: Sequence[str]) -> str:
    declared = probe.declaration.as_dict()
    keys = {
        each.key: {
            "value": declared.get(each.key),
            "status": each.status.value,
            "evidence": [_evidence_entry(evidence) for evidence in each.evidence],
        }
        for each in probe.observations
    }
    return json_report.dump(
        {
            "knncheck": __version__,
            "format": json_report.FORMAT,
            "passed": probe.fits,
            "candidate": probe.candidate,
            "declaration": declared,
            "unconfirmed": probe.unconfirmed,
            "command": command(probe, words),
            "keys": keys,
            "calls": probe.calls,
            **{name: _run_entry(run) for name, run in probe.runs.items()},
            "seconds": round(probe.seconds, 6),
        }
    )


def _evidence_entry(evidence: KeyEvidence) -> dict[str, Any]:
    example = {"example": json_report.call_entry(evidence.example)} if evidence.example else {}
    return {"text": evidence.text, **example}


def _run_entry(run: Run) -> dict[str, Any]:
    return {
        "asked": _asked(run),
        "stopped": run.stopped,
        "failures": [json_report.call_entry(outcome) for outcome in run.failures],
    }
