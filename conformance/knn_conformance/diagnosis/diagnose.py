"""Groups a run's failures by cause, and says of each group what is wrong, when and, if it can, how."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from knn_conformance.diagnosis import symptoms
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.best_fit import simulated_causes
from knn_conformance.diagnosis.cause import Cause, sentence_of
from knn_conformance.diagnosis.codes import WHEN, Topic
from knn_conformance.diagnosis.equivalent_calls import MECHANISMS
from knn_conformance.diagnosis.experiments import Experimenter
from knn_conformance.diagnosis.grouping import Failures, joined, split
from knn_conformance.diagnosis.histories import diagnose_histories
from knn_conformance.diagnosis.leftover_state import stale_operations
from knn_conformance.diagnosis.triggers import when_of
from knn_conformance.diagnosis.would_pass import (
    admitted_cause,
    is_admitted,
    other_rules,
    passing_under,
    still_fails,
)
from knn_conformance.diagnosis.wrong_arithmetic import EXPANDED
from knn_conformance.results import Candidate, Finding, Outcome, Run, Statement, Verdict
from knn_conformance.shrink.search import is_large, shrink_briefly
from knn_conformance.spec.operations import INDEX
from knn_conformance.spec.sizes import bulk_of

Group = tuple[Cause | None, Failures]

# Rounding shows differently in each operation, and a declaration that admits it describes them all.
_ROUNDING = (Topic.FLOAT32, Topic.EXPANDED)
_STALE = Cause("state-left-over")
_NOT_COVERED = " (the flag that makes the other such calls pass does not make these pass)"
_NOT_ASKED = " (these are not asked under the flag that makes the other such calls pass)"
_SEVERAL = 4
_MOST_INVESTIGATED = 8
"""Further groups are described from the run alone."""
_ANSWERED = (Verdict.WRONG, Verdict.REFUSED)


def diagnose(run: Run, candidate: Candidate | None = None) -> Run:
    """The run with its findings: those whose mechanism is known first, and then the largest.

    Only with the candidate, which is restarted, can experiments be made and large failures be shrunk.
    """
    if run.declaration.profile == INDEX:
        return diagnose_histories(run, candidate)
    with warnings.catch_warnings(action="ignore"):  # Mistaken steps overflow and divide by zero.
        return replace(run, findings=tuple(_Diagnosis(run, candidate).findings()))


class _Diagnosis:
    def __init__(self, run: Run, candidate: Candidate | None) -> None:
        self.declaration = run.declaration
        self.candidate = candidate
        failing = {outcome.call.op for outcome in run.failures}
        asked = (AnsweredCall(o, run.declaration) for o in run.outcomes if o.reply and o.call.op in failing)
        by_size = sorted(asked, key=_smallness)
        self.asked = Counter(each.outcome.call.op for each in by_size)
        self.failed = [each for each in by_size if each.outcome.verdict.fails]
        right = (each for each in by_size if each.outcome.verdict.is_right)
        self.passed = _by_operation(e for e in right if e.outcome.reply and e.outcome.reply.kind == "result")

    def findings(self) -> Iterator[Finding]:
        merged: dict[object, Group] = {}
        groups = self._with_shared_rounding([group for group in self._groups() if group[1]])
        for number, (cause, failed) in enumerate(sorted(groups, key=lambda group: -len(group[1]))):
            merged.setdefault(cause or number, (cause, []))[1].extend(failed)
        ordered = sorted(merged.values(), key=lambda group: (not group[0], -len(group[1])))
        for place, (cause, failed) in enumerate(ordered):
            candidate = self.candidate if place < _MOST_INVESTIGATED else None
            yield from self._findings_of(cause, sorted(failed, key=_smallness), candidate)

    def _findings_of(
        self, cause: Cause | None, failed: Failures, candidate: Candidate | None
    ) -> list[Finding]:
        """One, or two where keys account for only some of the failures."""
        if cause == _STALE:
            # A later call of a case brings its own history along.
            failed.sort(key=lambda each: each.outcome.index == 0)
            after = Statement("when-after-other-calls", WHEN["when-after-other-calls"])
            return [replace(_finding(failed, cause, (after,)), needs_history=failed[0].outcome.index == 0)]
        passed = [each for op in _by_operation(failed) for each in self.passed[op]]
        asked = sum(self.asked[op] for op in _by_operation(failed))
        experimenter = Experimenter(failed, candidate)
        # Even a small failure is cut down, to see which of its sizes matter.
        shrunk = self._shrunk(failed[0], experimenter.candidate)
        when = when_of(failed, [each.traits for each in passed], shrunk, experimenter, asked)

        def finding(part: Failures, remark: str = "") -> Finding:
            found = _finding(part, cause, when, remark)
            if not is_large(part[0].outcome.call):
                return found
            small = shrunk if part[0] is failed[0] else self._shrunk(part[0], experimenter.candidate)
            return replace(found, shrunk=small.outcome if small else None)

        options = ([cause.declares] if cause.declares else []) if cause else other_rules(self.declaration)
        for keys in options:
            if cured := passing_under(keys, failed, passed, self.declaration):
                rest = [each for each in failed if each not in cured]
                offered = replace(finding(cured), would_pass=keys)
                remark = _NOT_COVERED if still_fails(rest, self.declaration.replace(**keys)) else _NOT_ASKED
                return [offered, finding(rest, remark)] if rest else [offered]
        return [finding(failed)]

    def _shrunk(self, each: AnsweredCall, candidate: Candidate | None) -> AnsweredCall | None:
        def is_alike(outcome: Outcome) -> bool:
            return symptoms.symptom_of(outcome).code == each.symptom.code

        if not candidate:
            return None
        outcome = shrink_briefly(candidate, self.declaration, each.outcome, is_alike)
        return AnsweredCall(outcome, self.declaration) if outcome else None

    def _groups(self) -> Iterator[Group]:
        unanswered: dict[tuple[Verdict, str], Failures] = defaultdict(list)
        answered = []
        stale = self._stale_operations()
        for each in self.failed:
            outcome = each.outcome
            if outcome.call.op in stale and outcome.verdict in _ANSWERED:
                yield _STALE, [each]
            elif outcome.verdict is not Verdict.WRONG:
                unanswered[outcome.verdict, symptoms.wording(outcome)].append(each)
            elif cause := symptoms.plain_cause(outcome):
                yield cause, [each]
            else:
                answered.append(each)
        yield from ((self._tested(failed), failed) for failed in unanswered.values())

        wrong = _by_operation(answered)
        left = dict(wrong)
        yield from self._simulated(left)
        # A program can have a second fault, and either may hide the other from the models.
        parts: list[Failures] = []
        for operation, failed in left.items():
            for part in split(failed, self.passed[operation]) if failed else ():
                rest = {operation: part}
                if _SEVERAL <= len(part) < len(wrong[operation]):
                    yield from self._simulated(rest)
                parts += filter(None, rest.values())
        unexplained = []
        for part in parts:
            if cause := self._tested(part) or admitted_cause(part, self.declaration):
                yield cause, part
            else:
                unexplained.append(part)
        yield from ((None, failed) for failed in joined(unexplained, self.passed))

    def _simulated(self, failed: dict[str, Failures]) -> Iterator[Group]:
        """Takes out of `failed` what the models explain."""
        causes = simulated_causes(failed, self.passed, lambda e: Experimenter([e], self.candidate).variants())
        for operation, (cause, left) in causes.items():
            unexplained = set(left)
            yield cause, [each for each in failed[operation] if each not in unexplained]
            failed[operation] = [each for each in failed[operation] if each in unexplained]

    def _stale_operations(self) -> set[str]:
        answered = _by_operation(each for each in self.failed if each.outcome.verdict in _ANSWERED)
        failed = {operation: [each.outcome for each in group] for operation, group in answered.items()}
        return stale_operations(failed, self.candidate, self.declaration) if self.candidate else set()

    def _tested(self, failed: Failures) -> Cause | None:
        code = Experimenter(failed, self.candidate).first_cure(MECHANISMS)
        return Cause(code) if code else None

    def _with_shared_rounding(self, groups: list[Group]) -> Iterator[Group]:
        """Failures with no cause of their own join a rounding found elsewhere, if it would admit them."""
        named = sorted(
            (g for g in groups if g[0] and g[0].topic in _ROUNDING), key=lambda group: -len(group[1])
        )
        shared = named[0][0] if named else None
        rounded = [each for _, failed in named for each in failed]
        if (
            shared
            and shared.topic is Topic.FLOAT32
            and passing_under(EXPANDED, rounded, (), self.declaration)
        ):
            # At a large offset both lose every digit. Only float32 would show elsewhere too.
            shared = Cause("expanded-form", declares=EXPANDED)
        for cause, failed in groups:
            is_open = cause is None or cause.topic in _ROUNDING
            if (
                shared
                and is_open
                and cause is not shared
                and is_admitted(failed, self.declaration, shared.declares or {})
            ):
                cause = shared
            yield cause, failed


def _finding(failed: Failures, cause: Cause | None, when: Sequence[Statement], remark: str = "") -> Finding:
    what, how = symptoms.what_of([each.symptom for each in failed]), cause.statement if cause else None
    outcomes = tuple(each.outcome for each in failed)
    return Finding(outcomes, sentence_of(what, when, how) + remark, what=what, when=tuple(when), how=how)


def _by_operation(calls: Iterable[AnsweredCall]) -> Mapping[str, Failures]:
    found = defaultdict(list)
    for each in calls:
        found[each.outcome.call.op].append(each)
    return found


def _smallness(each: AnsweredCall) -> tuple[bool, int]:
    """A case of the specification's own comes first: its reader may know it already."""
    return each.outcome.case.family != "documented", bulk_of(each.outcome.call)
