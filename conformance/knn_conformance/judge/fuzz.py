"""Judges a candidate on an endless stream of cases, in bounded memory."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from knn_conformance.judge.recording import Recording
from knn_conformance.judge.runner import run_cases
from knn_conformance.results import Candidate, Outcome, Run
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Role

BATCH = 1000
ENOUGH_FAILURES = 100


@dataclass
class _Batch:
    """The cases that one process of the candidate is asked."""

    recording: Recording
    cases_before: int = 0
    outcomes_before: int = 0
    cases: list[Case] = field(default_factory=list)
    answered: int = 0


class Fuzzer:
    """Whenever `run` is interrupted, `done` and `so_far` still hold what it had found."""

    def __init__(self, candidate: Candidate, declaration: Declaration, cases: Iterator[Case]) -> None:
        self._candidate, self._declaration, self._cases = candidate, declaration, cases
        self._started = time.monotonic()
        self._outcomes: list[Outcome] = []
        self._batch = _Batch(Recording(candidate))

    @property
    def done(self) -> int:
        """How many cases have been answered."""
        return self._batch.cases_before + self._batch.answered

    def run(self, seconds: float | None = None, progress: Callable[[int], None] = lambda done: None) -> Run:
        """It ends early once there are enough failures to work on."""
        failures = 0

        def is_late() -> bool:
            return seconds is not None and time.monotonic() - self._started >= seconds

        def taken() -> Iterator[Case]:
            for case in islice(self._cases, BATCH):
                self._batch.cases.append(case)
                yield case
                if is_late():
                    return

        def count(answered: int) -> None:
            self._batch.answered = answered
            progress(self.done)

        while True:
            run = run_cases(self._batch.recording, self._declaration, taken(), progress=count)
            failures += len(run.failures)
            if run.stopped or is_late() or self._batch.answered < BATCH or failures >= ENOUGH_FAILURES:
                return self._ending_with(run)
            # Diagnosis and shrinking need the calls around a failure, and diagnosis some that passed.
            is_needed = run.failures or not self._outcomes
            self._outcomes += run.outcomes if is_needed else map(_verdict_only, run.outcomes)
            self._batch = _Batch(Recording(self._candidate), self.done, len(self._outcomes))

    def so_far(self) -> Run:
        batch = self._batch
        return self._ending_with(batch.recording.judged(self._declaration, batch.cases[: batch.answered]))

    def _ending_with(self, last: Run) -> Run:
        outcomes = (*self._outcomes[: self._batch.outcomes_before], *last.outcomes)
        return replace(last, outcomes=outcomes, seconds=time.monotonic() - self._started)


def _verdict_only(outcome: Outcome) -> Outcome:
    is_bounded = (outcome.expectation or {}).get("bounded", False)
    case, call = (
        Case(outcome.case.id, "", ()),
        Call(outcome.call.op, {Role.METRIC.argument: outcome.call.metric}),
    )
    return replace(
        outcome, case=case, call=call, reply=None, expectation={"bounded": True} if is_bounded else None
    )
