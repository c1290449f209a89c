"""Asks a candidate the chosen cases, and refuses to call a run on too little evidence a verdict."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from knn_conformance.errors import KnncheckError
from knn_conformance.gate.known import KnownFailures
from knn_conformance.gate.known_comparison import is_excused
from knn_conformance.gate.plan import PACKAGED, Plan, Started
from knn_conformance.judge.evidence import FEWEST_CALLS, Evidence, evidence_of, is_answered_rightly, limits_of
from knn_conformance.judge.runner import Runner
from knn_conformance.results import Candidate, Outcome, Run, Verdict
from knn_conformance.spec.cases import CORPUS_VERSION, Case
from knn_conformance.spec.declaration import as_flags
from knn_conformance.spec.operations import operations_of


def judge(
    started: Started,
    runner: Runner,
    cases: Sequence[Case],
    known: KnownFailures,
    fail_fast: bool = False,
    progress: Callable[[int], None] | None = None,
    is_whole: bool = False,
) -> Run:
    """The run, with findings when a failure is new. `fail_fast` does not stop at a known failure.

    A run is whole unless the user picked among its cases.
    """

    def is_new(outcome: Outcome) -> bool:
        return not is_excused(outcome, known)

    run = runner.run(cases, fail_fast and is_new, progress)
    run = replace(run, corpus=started.plan.corpus)
    if not was_asked(run):
        raise nothing_asked(run)
    if any(map(is_new, run.failures)):
        return diagnosed(run, started.candidate)
    if is_whole:
        require_evidence(run, started.plan, cases)
    return run


def require_evidence(run: Run, plan: Plan, cases: Sequence[Case]) -> None:
    """Raise unless a whole run shows enough to pass. One that fails anyway needs none."""
    if run.missing or run.stopped:
        return
    if not any(map(is_answered_rightly, run.outcomes)):
        raise nothing_passed(run)
    require_enough_calls(run, evidence_of(run.declaration, run.outcomes), plan, cases)


def require_enough_calls(run: Run, evidence: Evidence, plan: Plan, cases: Sequence[Case]) -> None:
    """Cases of the user's own, without the corpus, vouch for no more than themselves."""
    thin = evidence.hardly_asked(run.present)
    if not thin or not asks_the_corpus(plan, cases):
        return
    counts = ", ".join(f"{name} {count}" for name, count in thin.items())
    limits = " ".join(as_flags(limits_of(run.declaration)))
    remedies = [
        *([f"raise corpus to {CORPUS_VERSION}"] if plan.corpus and plan.corpus < CORPUS_VERSION else []),
        *([f"loosen {limits}"] if limits else []),
        "claim less",
    ]
    raise KnncheckError(
        f"too few calls were asked of {run.candidate} ({counts}), so there is no verdict",
        f"each operation and metric needs {FEWEST_CALLS}: {', '.join(remedies)} or add cases of your own",
    )


def asks_the_corpus(plan: Plan, cases: Sequence[Case]) -> bool:
    """The packaged one, or an export of it."""
    return PACKAGED in plan.fixtures or any(case.family == "documented" for case in cases)


def nothing_passed(run: Run) -> KnncheckError:
    return KnncheckError(
        f"{run.candidate} answered no call rightly, so there is no verdict",
        "known failures excuse the faults of a program that works; run without the list to see them",
    )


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
