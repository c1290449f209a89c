"""Judges a candidate on an endless stream of cases, in bounded memory."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from knn_conformance.judge.runner import run_cases
from knn_conformance.results import Candidate, Outcome, Run
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration

BATCH = 1000
ENOUGH_FAILURES = 100


def fuzz(
    candidate: Candidate,
    declaration: Declaration,
    cases: Iterator[Case],
    seconds: float | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> tuple[Run, int]:
    """The run, and how many cases it took. It ends early once there are enough failures to work on."""
    started = time.monotonic()
    outcomes: list[Outcome] = []
    done = failures = 0

    def counted() -> Iterator[Case]:
        nonlocal done
        for case in islice(cases, BATCH):
            done += 1
            yield case
            progress(done)
            if is_late():
                return

    def is_late() -> bool:
        return seconds is not None and time.monotonic() - started >= seconds

    while True:
        before = done
        run = run_cases(candidate, declaration, counted())
        failures += len(run.failures)
        # Diagnosis and shrinking need the calls around a failure, and diagnosis some that passed.
        outcomes += run.outcomes if run.failures or not before else map(_verdict_only, run.outcomes)
        if run.stopped or is_late() or done - before < BATCH or failures >= ENOUGH_FAILURES:
            return replace(run, outcomes=tuple(outcomes), seconds=time.monotonic() - started), done


def _verdict_only(outcome: Outcome) -> Outcome:
    is_bounded = (outcome.expectation or {}).get("bounded", False)
    case, call = Case(outcome.case.id, "", ()), Call(outcome.call.op, {})
    return replace(
        outcome, case=case, call=call, reply=None, expectation={"bounded": True} if is_bounded else None
    )
