"""Asks a candidate the chosen cases, and refuses to call a run that judged nothing a verdict."""

from collections import Counter
from collections.abc import Callable, Sequence

from knn_conformance.errors import KnncheckError
from knn_conformance.gate.known import KnownFailures
from knn_conformance.gate.plan import Started
from knn_conformance.gate.standing import is_excused
from knn_conformance.judge.runner import run_cases
from knn_conformance.results import Candidate, Outcome, Run, Verdict
from knn_conformance.spec.cases import Case
from knn_conformance.spec.operations import operations_of


def judge(
    started: Started,
    cases: Sequence[Case],
    known: KnownFailures,
    fail_fast: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Run:
    """The run, with findings when a failure is new. `fail_fast` does not stop at a known failure."""

    def is_new(outcome: Outcome) -> bool:
        return not is_excused(outcome, known)

    run = run_cases(started.candidate, started.declaration, cases, fail_fast and is_new, progress)
    if not was_asked(run):
        raise nothing_asked(run)
    return diagnosed(run, started.candidate) if any(map(is_new, run.failures)) else run


def was_asked(run: Run) -> bool:
    return any(outcome.verdict != Verdict.UNCLAIMED for outcome in run.outcomes)


def diagnosed(run: Run, candidate: Candidate | None = None) -> Run:
    from knn_conformance.diagnosis.diagnose import diagnose

    return diagnose(run, candidate)


def nothing_asked(run: Run) -> KnncheckError:
    message = f"no case was asked of {run.candidate}, so there is no verdict"
    if len(run.missing) + len(run.absent) == len(operations_of(run.declaration.profile)):
        names = ", ".join(operations_of(run.declaration.profile))
        return KnncheckError(message, f"it has none of the {run.declaration.profile} operations: {names}")
    reasons = Counter(outcome.detail for outcome in run.outcomes).most_common(3)
    return KnncheckError(message, "; ".join(f"{count:,} unclaimed: {reason}" for reason, count in reasons))
