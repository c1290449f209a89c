"""Asks a candidate each call of each case."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any, cast

from knn_conformance.answers import plain_program
from knn_conformance.answers.claims import prepare
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.histories import judge_history
from knn_conformance.judge.replies import judge_reply
from knn_conformance.results import Candidate, Outcome, Reply, Run, Verdict
from knn_conformance.spec.cases import TAILORED, Case
from knn_conformance.spec.declaration import KEYS, Declaration, declare
from knn_conformance.spec.labels import is_labelled_as
from knn_conformance.spec.operations import INDEX, operations_of

# How many failures in a row show that asking on would only waste time.
_BEFORE_ANY_ANSWER = {Verdict.TIMEOUT: 3, Verdict.CRASH: 20}
_AFTER_AN_ANSWER = {Verdict.TIMEOUT: 6, Verdict.CRASH: 300}
_TIMEOUTS_OF_ONE_OPERATION = 3
_MOST_KEPT_NUMBERS = 100
# Crashes in a row that have taken this long get no more chances than timeouts.
_SECONDS_BEFORE_ANY_ANSWER, _SECONDS_AFTER_AN_ANSWER = 5, 30


def declaration_of(candidate: Candidate, *overrides: Mapping[str, Any]) -> Declaration:
    """The candidate's own keys, under those of the settings and the flags."""
    try:
        for name, value in candidate.declared.items():
            if name not in KEYS:
                declare({name: value})
            elif value is not None and not any(layer.get(name) is not None for layer in overrides):
                KEYS[name].parse(value)
    except KnncheckError as error:
        raise KnncheckError(f"in the declaration of {candidate.name}: {error}") from error
    return declare(candidate.declared, *overrides)


def operations_present(candidate: Candidate, declaration: Declaration) -> tuple[str, ...]:
    """A program that does not say which operations it has is taken to have those that it claims."""
    present = declaration.claimed_operations if candidate.present is None else candidate.present
    return tuple(name for name in operations_of(declaration.profile) if name in present)


def judge_case(
    candidate: Candidate,
    declaration: Declaration,
    case: Case,
    present: Collection[str] | None = None,
    upcoming: Case | None = None,
) -> list[Outcome]:
    """One outcome for each call. The `upcoming` case may be made while the candidate computes."""
    if present is None:
        present = operations_present(candidate, declaration)
    if case.profile == INDEX:
        return judge_history(candidate, declaration, case, present)
    return [
        _judge_call(candidate, declaration, case, index, present, upcoming)
        for index in range(len(case.calls))
    ]


def _judge_call(
    candidate: Candidate,
    declaration: Declaration,
    case: Case,
    index: int,
    present: Collection[str],
    upcoming: Case | None,
) -> Outcome:
    call = case.calls[index]
    if call.op not in present:
        need = f"operation {call.op}" if case.profile == declaration.profile else f"profile {case.profile}"
        return Outcome(case, index, Verdict.UNCLAIMED, call, f"needs {need}")
    if (
        getattr(candidate, "works_apart", False)
        and plain_program(call, declaration)
        and not declaration.excludes(call)
        and is_labelled_as(call, declaration.labels)
    ):
        # Such a call is surely claimed, so its expectation can be worked out while the candidate computes.
        expecting = cache(partial(prepare, case, call, declaration, provisional=True))

        def meanwhile() -> None:
            expecting()
            if upcoming:
                upcoming.calls[0]

        reply = cast(Any, candidate).ask(call, declaration.precision, meanwhile=meanwhile)
        return judge_reply(case, index, *expecting(), reply, declaration)
    sent, expectation = prepare(case, call, declaration, provisional=True)
    if "unclaimed" in expectation:
        return Outcome(case, index, Verdict.UNCLAIMED, sent, expectation["unclaimed"])
    return judge_reply(
        case, index, sent, expectation, candidate.ask(sent, declaration.precision), declaration
    )


class Runner:
    """Asks one candidate. Whenever `run` is interrupted, `so_far` still holds what it had found."""

    def __init__(self, candidate: Candidate, declaration: Declaration, keeps_replies: bool = False) -> None:
        """Unless it `keeps_replies`, a long right answer to a tailored call is dropped once it is judged."""
        self._candidate, self._declaration, self._keeps_replies = candidate, declaration, keeps_replies
        self._name, self._present = candidate.name, operations_present(candidate, declaration)
        self._started = time.perf_counter()
        self._outcomes: list[Outcome] = []
        self.done = 0
        """How many cases have been dealt with."""

    def run(
        self,
        cases: Iterable[Case],
        fail_fast: bool | Callable[[Outcome], bool] = False,
        progress: Callable[[int], None] | None = None,
    ) -> Run:
        """`fail_fast` stops at the first failure or, as a function, at the first for which it is true."""
        give_up = GiveUpRule()
        stopped = None
        later = islice(cases, 1, None) if isinstance(cases, Sequence) else iter(())
        for case in cases:
            upcoming = next(later, None)
            if not any(name in give_up.abandoned for name in case.operations):
                judged = judge_case(self._candidate, self._declaration, case, self._present, upcoming)
                self._outcomes += judged if self._keeps_replies else map(without_long_answer, judged)
                stopped = give_up.after(judged)
                failures = (outcome for outcome in judged if outcome.verdict.fails)
                if fail_fast and any(fail_fast is True or fail_fast(outcome) for outcome in failures):
                    stopped = "--fail-fast stops at the first failure"
            self.done += 1
            if progress:
                progress(self.done)
            if stopped:
                break
        _blame_stray_output(self._candidate.finish(), self._outcomes)
        if give_up.abandoned and not stopped:
            stopped = f"{', '.join(give_up.abandoned)} kept timing out, so its other cases were not asked"
        return replace(self.so_far(), stopped=stopped)

    def so_far(self) -> Run:
        claimed = self._declaration.claimed_operations
        lacking = [name for name in operations_of(self._declaration.profile) if name not in self._present]
        return Run(
            self._name,
            self._declaration,
            tuple(self._outcomes),
            missing=tuple(name for name in lacking if name in claimed),
            absent=tuple(name for name in lacking if name not in claimed),
            seconds=time.perf_counter() - self._started,
        )


def run_cases(
    candidate: Candidate,
    declaration: Declaration,
    cases: Iterable[Case],
    fail_fast: bool | Callable[[Outcome], bool] = False,
    progress: Callable[[int], None] | None = None,
) -> Run:
    return Runner(candidate, declaration).run(cases, fail_fast, progress)


def without_long_answer(outcome: Outcome) -> Outcome:
    """Thousands of long answers would fill the memory. Such an outcome has a reply, but no expectation."""
    if not (
        outcome.case.family == TAILORED and outcome.verdict.is_right and outcome.reply and outcome.expectation
    ):
        return outcome
    rows = outcome.expectation.get("indices") or outcome.expectation.get("nearest")
    if not isinstance(rows, list) or not rows:
        return outcome
    width = outcome.expectation.get("columns") or (len(rows[0]) if isinstance(rows[0], list) else 1)
    if len(rows) * (width + 1) <= _MOST_KEPT_NUMBERS:
        return outcome
    return replace(outcome, expectation=None, reply=replace(outcome.reply, result=None))


class GiveUpRule:
    """Notices a candidate that has stopped answering."""

    def __init__(self) -> None:
        self.abandoned: list[str] = []
        self._limits, self._seconds = _BEFORE_ANY_ANSWER, _SECONDS_BEFORE_ANY_ANSWER
        self._streak: Counter[Verdict] = Counter()
        self._timeouts: Counter[str] = Counter()
        self._crash_seconds = 0.0

    def after(self, outcomes: Iterable[Outcome]) -> str | None:
        """Why to stop, if it is time to."""
        for outcome in outcomes:
            operation, verdict = outcome.call.op, outcome.verdict
            if verdict in self._limits:
                self._streak[verdict] += 1
                self._timeouts[operation] += verdict is Verdict.TIMEOUT
                if verdict is Verdict.CRASH and outcome.reply:
                    self._crash_seconds += outcome.reply.seconds
                if self._streak[verdict] >= self._limits[verdict] or self._crashes_slowly():
                    return f"{self._streak.total()} calls in a row crashed or timed out"
                if (
                    self._timeouts[operation] >= _TIMEOUTS_OF_ONE_OPERATION
                    and operation not in self.abandoned
                ):
                    self.abandoned.append(operation)
            elif verdict is not Verdict.UNCLAIMED:
                self._limits, self._seconds = _AFTER_AN_ANSWER, _SECONDS_AFTER_AN_ANSWER
                self._streak.clear()
                self._crash_seconds = 0.0
                self._timeouts[operation] = 0
        return None

    def _crashes_slowly(self) -> bool:
        enough = self._streak[Verdict.CRASH] >= self._limits[Verdict.TIMEOUT]
        return enough and self._crash_seconds >= self._seconds


def _blame_stray_output(complaint: str | None, outcomes: list[Outcome]) -> None:
    """Output after the last reply breaks the protocol on the last call."""
    asked = [index for index, outcome in enumerate(outcomes) if outcome.reply]
    if complaint and asked:
        reply = Reply("crash", message=complaint)
        outcomes[asked[-1]] = replace(
            outcomes[asked[-1]], verdict=Verdict.CRASH, detail=complaint, reply=reply
        )
