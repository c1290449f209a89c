"""How a run stands against the known failures."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from knn_conformance.errors import KnncheckError
from knn_conformance.gate.allowances import allowances_for, has_slack, is_marginal, worsening
from knn_conformance.gate.known import CallKey, Entry, KnownFailures, call_name
from knn_conformance.gate.plan import Plan
from knn_conformance.gate.selection import Selection, is_tailored
from knn_conformance.results import Outcome, Run, Verdict
from knn_conformance.spec.cases import TAILORED, Case

_LONGEST_REASON = 160
SMALLEST_GROUP = 10
"""Fewer new failures with one cause get a line each."""
# The start of "ValueError: k is too large". The rest may hold numbers that differ between machines.
_ERROR_TYPE = re.compile(r"(?:[A-Za-z_][\w.]*)?(?:Error|Exception)(?=:|$)", re.ASCII)
_WRITE = "`knncheck run` with --write-known-failures updates the list"
_PRUNE = "delete its line, or `knncheck run` with --prune-known-failures removes all such"


@dataclass(frozen=True)
class ListComparison:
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
    return _change(entry, outcome) is None if entry else _marginal_like(outcome, known) is not None


def _marginal_like(outcome: Outcome, known: KnownFailures) -> Entry | None:
    """Where a known fault's errors lie around the tolerance, which calls cross it depends on the machine."""
    if not (known.marginal and outcome.case.family == TAILORED and is_marginal(outcome)):
        return None
    entries = [known.marginal.get((outcome.call.op, flaw.part)) for flaw in outcome.flaws]
    return entries[0] if all(entries) else None


def _now_passing(run: Run, known: KnownFailures) -> set[CallKey]:
    """The listed calls that pass. A marginal one counts only when its whole group does."""
    passed = {key_of(outcome) for outcome in run.outcomes if outcome.verdict.is_right} & known.entries.keys()
    marginal = {key for key in passed if known.entries[key].is_marginal}
    unmended = {entry.group for key, entry in known.entries.items() if key not in passed} if marginal else ()
    return passed - {key for key in marginal if known.entries[key].group in unmended}


def _change(entry: Entry, outcome: Outcome) -> str | None:
    """How a failure differs from its entry, where that matters."""
    if outcome.verdict != entry.verdict:
        return f"is now {outcome.verdict}"
    if entry.error and entry.error != (error := _error_type(outcome)):
        return f"is now refused with {error or 'another error'}"
    return worsening(outcome, entry.allowances) if entry.allowances else None


def _error_type(outcome: Outcome) -> str | None:
    found = _ERROR_TYPE.match(outcome.detail) if outcome.verdict is Verdict.REFUSED else None
    return found[0] if found else None


def _entry_for(outcome: Outcome, run: Run, reason: str) -> Entry:
    allowances = allowances_for(outcome, run.declaration.precision)
    return Entry(key_of(outcome), outcome.verdict, reason, allowances, _error_type(outcome))


def compare_with_list(run: Run, known: KnownFailures, selection: Selection) -> ListComparison:
    unlisted = (outcome for outcome in run.failures if key_of(outcome) not in known.entries)
    reasons = {key_of(each): like.reason for each in unlisted if (like := _marginal_like(each, known))}
    problems, mended = [], _now_passing(run, known)
    for entry, outcome in _entries_in_scope(run, known, selection):
        listed = f"{call_name(entry.key)} is listed as {entry.failure}"
        if outcome is None or outcome.verdict is Verdict.UNCLAIMED:
            problems.append(_stale(known, entry, outcome))
        elif not outcome.verdict.fails:
            if entry.key in mended:
                problems.append(f"{known.path}: unexpected pass: {listed}; {_WRITE}")
        elif change := _change(entry, outcome):
            now = f": {_entry_for(outcome, run, '').failure}" if entry.allowances and outcome.flaws else ""
            problems.append(f"{known.path}: changed failure: {listed}, and {change}{now}; {_WRITE}")
        else:
            reasons[entry.key] = entry.reason
    return ListComparison(reasons, tuple(problems))


def _stale(known: KnownFailures, entry: Entry, outcome: Outcome | None = None) -> str:
    why = f"is no longer asked ({outcome.detail})" if outcome else "is not among the cases"
    return f"{known.path}: stale entry: {call_name(entry.key)} {why}; {_PRUNE}"


def stale_calls(run: Run, known: KnownFailures, selection: Selection) -> set[CallKey]:
    """The listed calls that the run ought to have asked, and could not."""
    tested = _entries_in_scope(run, known, selection)
    return {entry.key for entry, outcome in tested if not outcome or outcome.verdict is Verdict.UNCLAIMED}


def entries_without_a_case(known: KnownFailures, cases: Sequence[Case]) -> list[str]:
    """The problems that show without asking anything."""
    ids, selection = {case.id for case in cases}, Selection(cases)
    absent = (entry for entry in known.entries.values() if entry.key[0] not in ids)
    return [_stale(known, entry) for entry in absent if selection.would_choose(entry.key[0])]


def updated_entries(run: Run, known: KnownFailures) -> list[Entry]:
    """The list after this run: its failures, with any reason already given, and all that it did not ask."""
    mended = _now_passing(run, known)
    entries = {key: entry for key, entry in known.entries.items() if key not in mended}
    new = [each for each in run.failures if key_of(each) not in entries and not is_excused(each, known)]
    shared = _shared_reasons(run, new)
    causes = {key_of(outcome): finding.cause for finding in run.findings for outcome in finding.outcomes}

    def now(outcome: Outcome, reason: str, is_grouped: bool) -> Entry:
        marginal = is_grouped and outcome.case.family == TAILORED and is_marginal(outcome)
        return replace(_entry_for(outcome, run, reason), is_grouped=is_grouped, is_marginal=marginal)

    for outcome in run.failures:
        if listed := entries.get(key_of(outcome)):
            entry = now(outcome, listed.reason, listed.is_grouped)
            entries[entry.key] = listed if _still_fits(listed, entry, outcome) else entry
    for outcome in new:
        key = key_of(outcome)
        own = _one_line(f"{outcome.call.op}: {causes.get(key) or outcome.detail}")
        entries[key] = now(outcome, shared.get(key, own), key in shared)
    return list(entries.values())


def _shared_reasons(run: Run, new: Sequence[Outcome]) -> dict[CallKey, str]:
    """The reason of its group, for each new failure that is one of many in a finding."""
    keys = set(map(key_of, new))
    reasons: dict[CallKey, str] = {}
    for finding in run.findings:
        outcomes = [outcome for outcome in finding.outcomes if key_of(outcome) in keys]
        if len(outcomes) >= SMALLEST_GROUP:
            operations = [name for name, _ in Counter(each.call.op for each in outcomes).most_common()]
            named = ", ".join(operations[:3]) + (" and others" if operations[3:] else "")
            reason = _one_line(f"{named}: {finding.cause or f'as in: {outcomes[0].detail}'}")
            reasons |= dict.fromkeys(map(key_of, outcomes), reason)
    return reasons


def _still_fits(listed: Entry, now: Entry, outcome: Outcome) -> bool:
    """A line that fits stays as it is, so that writing on another machine changes nothing."""
    says_how = bool(listed.allowances or listed.error)
    return says_how and not _change(listed, outcome) and not has_slack(listed.allowances, now.allowances)


def _entries_in_scope(
    run: Run, known: KnownFailures, selection: Selection
) -> Iterator[tuple[Entry, Outcome | None]]:
    """Each entry that the run has a bearing on, with its outcome, or None where there is no such call."""
    if not known.entries:
        return
    outcomes = {key_of(outcome): outcome for outcome in run.outcomes}
    loaded = {case.id for case in selection.loaded}
    chosen = {case.id for case in selection.chosen()}
    for key, entry in known.entries.items():
        case_id, _ = key
        if outcome := outcomes.get(key):
            # Which tailored cases are asked goes with the claim, so one that is not is never stale.
            is_dormant = outcome.verdict is Verdict.UNCLAIMED and is_tailored(case_id)
            if outcome.call.op not in run.missing and not is_dormant:
                yield entry, outcome
        elif not run.stopped and (
            case_id in chosen if case_id in loaded else selection.would_choose(case_id)
        ):
            yield entry, None


def _one_line(text: str) -> str:
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return line if len(line) <= _LONGEST_REASON else line[: _LONGEST_REASON - 3] + "..."
