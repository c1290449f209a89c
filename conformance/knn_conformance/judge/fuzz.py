"""Judges a candidate on an endless stream of cases, in bounded memory."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from knn_conformance.judge.runner import Runner
from knn_conformance.results import Candidate, Outcome, Run
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Role

BATCH = 1000
ENOUGH_FAILURES = 100


class Fuzzer:
    """Whenever `run` is interrupted, `done` and `so_far` still hold what it had found."""

    def __init__(self, candidate: Candidate, declaration: Declaration, cases: Iterator[Case]) -> None:
        self._candidate, self._declaration, self._cases = candidate, declaration, cases
        self._started = time.monotonic()
        # The outcomes and the number of cases of earlier batches, and the runner of this one. They change
        # together, so that an interruption never counts a batch twice.
        self._state: tuple[tuple[Outcome, ...], int, Runner] = ((), 0, Runner(candidate, declaration))

    @property
    def done(self) -> int:
        """How many cases have been answered."""
        return self._state[1] + self._state[2].done

    def run(self, seconds: float | None = None, progress: Callable[[int], None] = lambda done: None) -> Run:
        """It ends early once there are enough failures to work on. Each batch gets a fresh process."""
        failures = 0

        def is_late() -> bool:
            return seconds is not None and time.monotonic() - self._started >= seconds

        def taken() -> Iterator[Case]:
            for case in islice(self._cases, BATCH):
                yield case
                if is_late():
                    return

        while True:
            earlier, _, runner = self._state
            run = runner.run(taken(), progress=lambda _: progress(self.done))
            failures += len(run.failures)
            if run.stopped or is_late() or runner.done < BATCH or failures >= ENOUGH_FAILURES:
                return replace(self.so_far(), stopped=run.stopped)
            # Diagnosis and shrinking need the calls around a failure, and diagnosis some that passed.
            kept = run.outcomes if run.failures or not earlier else map(_verdict_only, run.outcomes)
            self._state = (*earlier, *kept), self.done, Runner(self._candidate, self._declaration)

    def so_far(self) -> Run:
        earlier, _, runner = self._state
        last = runner.so_far()
        return replace(last, outcomes=(*earlier, *last.outcomes), seconds=time.monotonic() - self._started)


def _verdict_only(outcome: Outcome) -> Outcome:
    is_bounded = (outcome.expectation or {}).get("bounded", False)
    case, call = (
        Case(outcome.case.id, "", ()),
        Call(outcome.call.op, {Role.METRIC.argument: outcome.call.metric}),
    )
    return replace(
        outcome, case=case, call=call, reply=None, expectation={"bounded": True} if is_bounded else None
    )
