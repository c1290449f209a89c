"""Groups a run's failures by cause. A cause is named only when it reproduces the candidate's answers."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from knn_conformance.diagnosis import codes, symptoms
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.best_fit import simulated_causes
from knn_conformance.diagnosis.cause import Cause
from knn_conformance.diagnosis.clues import clue
from knn_conformance.diagnosis.codes import Topic
from knn_conformance.diagnosis.experiments import cause_by_experiment, fails_on_few_rows
from knn_conformance.diagnosis.leftover_state import stale_operations
from knn_conformance.diagnosis.would_pass import (
    admitted_cause,
    is_admitted,
    other_rules,
    passing_under,
)
from knn_conformance.diagnosis.wrong_arithmetic import EXPANDED
from knn_conformance.results import Candidate, Finding, Outcome, Run, Verdict
from knn_conformance.spec.sizes import bulk_of

Group = tuple[Cause | None, Sequence[Outcome]]

# Rounding shows differently in each operation, and a declaration that admits it describes them all.
_ROUNDING = (Topic.FLOAT32, Topic.EXPANDED)
_STALE = Cause("state-left-over")
_NOT_COVERED = " (in calls that the key for this cause would leave out, or would not excuse)"
_WHERE_ROUNDING_SHOWS = ("when-large", "when-far-from-origin")
_SEVERAL = 4
_ANSWERED = (Verdict.WRONG, Verdict.REFUSED)


def diagnose(run: Run, candidate: Candidate | None = None) -> Run:
    """The run with its findings: those with a cause first, and then the largest.

    Only with the candidate, which is restarted, can left-over state be found and experiments be made.
    """
    with warnings.catch_warnings(action="ignore"):  # Mistaken steps overflow and divide by zero.
        return replace(run, findings=tuple(_Diagnosis(run, candidate).findings()))


class _Diagnosis:
    def __init__(self, run: Run, candidate: Candidate | None) -> None:
        self.declaration = run.declaration
        self.candidate = candidate
        by_size = sorted((outcome for outcome in run.outcomes if outcome.reply), key=_smallness)
        self.failed = [outcome for outcome in by_size if outcome.verdict.fails]
        answered = (o for o in by_size if not o.verdict.fails and o.reply and o.reply.kind == "result")
        self.passed = self._by_operation(answered)

    def findings(self) -> Iterator[Finding]:
        merged: dict[object, list[Group]] = defaultdict(list)
        for cause, outcomes in self._with_shared_rounding([group for group in self._groups() if group[1]]):
            first = outcomes[0]
            symptom = first.call.op if first.verdict is Verdict.WRONG else symptoms.wording(first)
            merged[cause or (first.verdict, symptom)].append((cause, outcomes))
        found = (finding for groups in merged.values() for finding in self._findings_of(groups))
        yield from sorted(found, key=lambda finding: (not finding.code, -len(finding.outcomes)))

    def _findings_of(self, groups: Sequence[Group]) -> Iterator[Finding]:
        """One, or two where keys account for only some of the failures."""
        outcomes = sorted((outcome for _, group in groups for outcome in group), key=_smallness)
        cause, passed = max(groups, key=lambda group: len(group[1]))[0], self._passes_like(outcomes)
        if cause == _STALE:
            # A later call of a case brings its own history along.
            outcomes.sort(key=lambda outcome: outcome.index == 0)
            yield Finding(
                tuple(outcomes), _STALE.sentence, code=_STALE.code, needs_history=outcomes[0].index == 0
            )
            return
        if cause:
            scopes = (each.scope for each, _ in groups if each and each.scope)
            seen = next((f" (seen only {s.text})" for s in scopes if all(map(s.holds, outcomes))), "")
            finding = Finding((), cause.sentence + seen, code=cause.code)
        else:
            finding = Finding((), clue=clue(outcomes, passed))
        options = [cause.declares] if cause and cause.declares else []
        if not (cause and codes.says_how(cause.code)):
            options += other_rules(self.declaration)
        for keys in options:
            if cured := passing_under(keys, outcomes, passed, self.declaration):
                yield replace(finding, outcomes=tuple(cured), would_pass=keys)
                taken = set(map(id, cured))
                outcomes = [outcome for outcome in outcomes if id(outcome) not in taken]
                finding = replace(finding, cause=finding.cause and finding.cause + _NOT_COVERED)
                break
        if outcomes:
            yield replace(finding, outcomes=tuple(outcomes))

    def _groups(self) -> Iterator[Group]:
        unanswered: dict[tuple[Verdict, str], list[Outcome]] = defaultdict(list)
        answered = []
        stale = self._stale_operations()
        for outcome in self.failed:
            if outcome.call.op in stale and outcome.verdict in _ANSWERED:
                yield _STALE, [outcome]
            elif outcome.verdict is not Verdict.WRONG:
                unanswered[outcome.verdict, symptoms.wording(outcome)].append(outcome)
            elif cause := symptoms.plain_cause(outcome):
                yield cause, [outcome]
            else:
                answered.append(outcome)
        for (verdict, _), outcomes in unanswered.items():
            cause = symptoms.confinement(outcomes, self._passes_like(outcomes))
            if not cause and verdict is Verdict.REFUSED:
                refused = [AnsweredCall(outcome, self.declaration) for outcome in outcomes]
                cause = self._tested(refused, says_how=True) or self._tested(refused, says_how=False)
            yield cause, outcomes

        wrong = self._by_operation(answered)
        remainders: dict[str, list[AnsweredCall]] = {}
        for operation, (cause, left) in simulated_causes(wrong, self.passed).items():
            yield cause, [each.outcome for each in wrong.pop(operation) if each not in left]
            remainders |= {operation: left} if left else {}
        # A program can have a second fault.
        several = {operation: left for operation, left in remainders.items() if len(left) >= _SEVERAL}
        for operation, (cause, left) in simulated_causes(several, self.passed).items():
            yield cause, [each.outcome for each in remainders[operation] if each not in left]
            remainders[operation] = left
        yield from ((None, [each.outcome for each in left]) for left in remainders.values())
        yield from self._unsimulated(list(wrong.values()))

    def _stale_operations(self) -> set[str]:
        failed = defaultdict(list)
        for outcome in self.failed:
            if outcome.verdict in _ANSWERED:
                failed[outcome.call.op].append(outcome)
        return stale_operations(failed, self.candidate, self.declaration) if self.candidate else set()

    def _tested(self, failed: Sequence[AnsweredCall], says_how: bool) -> Cause | None:
        return cause_by_experiment(failed, self.candidate, says_how) if self.candidate else None

    def _unsimulated(self, groups: Sequence[Sequence[AnsweredCall]]) -> Iterator[Group]:
        failures = []
        for group in groups:
            if cause := self._tested(group, says_how=True):
                yield cause, [each.outcome for each in group]
            else:
                failures.append(group)
        everything = [each for group in failures for each in group]
        if everything and (cause := self._confinement(everything)):
            yield cause, [each.outcome for each in everything]
            return
        for group in failures:
            cause = self._confinement(group) or admitted_cause(group, self.declaration)
            yield cause or self._tested(group, says_how=False), [each.outcome for each in group]

    def _confinement(self, failed: Sequence[AnsweredCall]) -> Cause | None:
        outcomes = [each.outcome for each in failed]
        cause = symptoms.confinement(outcomes, self._passes_like(outcomes))
        name, least = (cause and cause.scope and cause.scope.size) or ("", 0)
        is_refuted = name == "rows" and self.candidate and fails_on_few_rows(failed, self.candidate, least)
        return None if is_refuted else cause

    def _with_shared_rounding(self, groups: list[Group]) -> Iterator[Group]:
        """Failures with no cause of their own join a rounding found elsewhere, if it would admit them."""
        named = sorted(
            (g for g in groups if g[0] and g[0].topic in _ROUNDING), key=lambda group: -len(group[1])
        )
        shared = named[0][0] if named else None
        rounded = [outcome for _, outcomes in named for outcome in outcomes]
        if (
            shared
            and shared.topic is Topic.FLOAT32
            and passing_under(EXPANDED, rounded, (), self.declaration)
        ):
            # At a large offset both lose every digit. Only float32 would show elsewhere too.
            shared = Cause("expanded-form", declares=EXPANDED, scope=shared.scope)
        for cause, outcomes in groups:
            is_open = cause is None or cause.topic in _ROUNDING or cause.code in _WHERE_ROUNDING_SHOWS
            if (
                shared
                and is_open
                and cause is not shared
                and is_admitted(outcomes, self.declaration, shared.declares or {})
            ):
                cause = shared
            yield cause, outcomes

    def _by_operation(self, outcomes: Iterable[Outcome]) -> dict[str, list[AnsweredCall]]:
        found = defaultdict(list)
        for outcome in outcomes:
            found[outcome.call.op].append(AnsweredCall(outcome, self.declaration))
        return found

    def _passes_like(self, failed: Sequence[Outcome]) -> list[Outcome]:
        operations = dict.fromkeys(outcome.call.op for outcome in failed)
        return [each.outcome for operation in operations for each in self.passed[operation]]


def _smallness(outcome: Outcome) -> tuple[bool, int]:
    """A case of the specification's own comes first: its reader may know it already."""
    return outcome.case.family != "documented", bulk_of(outcome.call)
