"""Runs of every n-th case, for tests that cannot afford the whole corpus."""

from functools import cache

from knn_conformance.corpus.files import load_cases
from knn_conformance.corpus.tailored.choosing import tailored_cases
from knn_conformance.judge.runner import declaration_of, operations_present, run_cases


@cache
def stored_cases(profile):
    return load_cases([], profile)


def sampled_run(candidate, stored, tailored, start=0):
    """Asks every n-th stored case and every n-th tailored one, or none where n is None."""
    declaration = declaration_of(candidate)
    cases = stored_cases(declaration.profile)[start % stored :: stored] if stored else []
    if tailored:
        made = tailored_cases(declaration, operations_present(candidate, declaration))
        cases += made[start % tailored :: tailored]
    return run_cases(candidate, declaration, cases)


def failures(outcomes):
    return [(outcome.case.id, outcome.detail) for outcome in outcomes if outcome.verdict.fails]
