"""How a run stands against the known failures."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from knn_conformance.errors import KnncheckError
from knn_conformance.gate.known import CallKey, Entry, KnownFailures, call_name
from knn_conformance.gate.plan import Plan
from knn_conformance.gate.selection import Selection
from knn_conformance.results import Outcome, Run, Verdict
from knn_conformance.spec.cases import Case

_LONGEST_REASON = 160


@dataclass(frozen=True)
class Standing:
    known: Mapping[CallKey, str]
    """The reason for each failure that the list excuses."""
    problems: tuple[str, ...]
    """Entries that no longer hold. Each fails the gate."""


def refuse_shared_lists(plans: Sequence[Plan]) -> None:
    lists = [os.path.realpath(plan.known_failures) for plan in plans if plan.known_failures]
    if len(set(lists)) < len(lists):
        raise KnncheckError(
            "several candidates cannot share one list of known failures",
            "set known_failures in each [candidates.NAME] table, or run one candidate at a time",
        )


def key_of(outcome: Outcome) -> CallKey:
    return outcome.case.id, outcome.index


def is_excused(outcome: Outcome, known: KnownFailures) -> bool:
    entry = known.entries.get(key_of(outcome))
    return entry is not None and entry.verdict == outcome.verdict


def _problem_with(entry: Entry, outcome: Outcome | None) -> str | None:
    """What is out of date in an entry, given what became of its call."""
    name = call_name(entry.key)
    if outcome is None:
        return f"stale entry: {name} is not among the cases"
    if outcome.verdict == Verdict.UNCLAIMED:
        return f"stale entry: {name} is no longer asked ({outcome.detail})"
    if not outcome.verdict.fails:
        return f"unexpected pass: {name} is listed as {entry.verdict}"
    if outcome.verdict != entry.verdict:
        return f"changed failure: {name} is listed as {entry.verdict}, and is now {outcome.verdict}"
    return None


def _in_list(known: KnownFailures, problem: str | None) -> str:
    return f"{known.path}: {problem}; `knncheck run` with --write-known-failures updates the list"


def standing(run: Run, known: KnownFailures, selection: Selection) -> Standing:
    reasons, problems = {}, []
    for entry, outcome in _tested(run, known, selection):
        if problem := _problem_with(entry, outcome):
            problems.append(_in_list(known, problem))
        else:
            reasons[entry.key] = entry.reason
    return Standing(reasons, tuple(problems))


def entries_without_a_case(known: KnownFailures, cases: Sequence[Case]) -> list[str]:
    """The problems that show without asking anything."""
    ids = {case.id for case in cases}
    stale = (entry for (case_id, _), entry in known.entries.items() if case_id not in ids)
    return [_in_list(known, _problem_with(entry, None)) for entry in stale]


def updated_entries(run: Run, known: KnownFailures, selection: Selection) -> list[Entry]:
    """The list after this run: its failures, with any reason already given, and what it did not test."""
    tested = {entry.key for entry, _ in _tested(run, known, selection)}
    entries = [entry for key, entry in known.entries.items() if key not in tested]
    causes = {key_of(outcome): finding.cause for finding in run.findings for outcome in finding.outcomes}
    for outcome in run.failures:
        key = key_of(outcome)
        listed = known.entries.get(key)
        reason = (
            listed.reason if listed else _one_line(f"{outcome.call.op}: {causes.get(key) or outcome.detail}")
        )
        entries.append(Entry(key, outcome.verdict, reason))
    return entries


def _tested(run: Run, known: KnownFailures, selection: Selection) -> Iterator[tuple[Entry, Outcome | None]]:
    """Each entry that the run has a bearing on, with its outcome, or None where there is no such call."""
    if not known.entries:
        return
    outcomes = {key_of(outcome): outcome for outcome in run.outcomes}
    loaded = {case.id for case in selection.loaded}
    chosen = {case.id for case in selection.chosen()}
    for key, entry in known.entries.items():
        case_id, _ = key
        if key in outcomes:
            if outcomes[key].call.op not in run.missing:
                yield entry, outcomes[key]
        elif not run.stopped and (
            case_id in chosen if case_id in loaded else selection.would_choose(case_id)
        ):
            yield entry, None


def _one_line(text: str) -> str:
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return line if len(line) <= _LONGEST_REASON else line[: _LONGEST_REASON - 3] + "..."
