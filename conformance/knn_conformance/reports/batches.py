"""Names the tests that stand for many cases, in pytest and in JUnit."""

from knn_conformance.spec.cases import TAILORED, Case
from knn_conformance.spec.operations import INDEX

UNCLAIMED = "unclaimed"


def batch_of(case: Case) -> str | None:
    """A tailored case shares a test with the others of its operation and metric. No input is made."""
    if case.family != TAILORED:
        return None
    if case.profile == INDEX:  # Its name starts with its theme and metric.
        return f"{INDEX}/{TAILORED}/{'-'.join(case.id.rpartition('/')[2].split('-')[:2])}"
    from knn_conformance.corpus.tailored.factors import factors_of

    factors = factors_of(case.id)
    if factors is None:
        return None
    return f"{case.profile}/{TAILORED}/{'-'.join(filter(None, (factors.op, factors.variant.metric)))}"
