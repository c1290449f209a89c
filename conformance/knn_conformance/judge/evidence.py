"""What a verdict rests on, and whether that is enough for one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.keys import Purpose
from knn_conformance.spec.operations import INDEX, OPERATIONS, Operation, Result, Role

FEWEST_CALLS = 10
"""An operation or metric with fewer was hardly asked."""


@dataclass
class Evidence:
    declaration: Declaration
    operations: Counter[str] = field(default_factory=Counter)
    """The calls judged, by operation."""
    metrics: Counter[str] = field(default_factory=Counter)
    within_claims: set[str] = field(default_factory=set)
    """Operations that the claims leave something to ask of, whatever the limits leave."""

    def add(self, call: Call, is_judged: bool) -> None:
        if is_judged:
            self.operations[call.op] += 1
            if _is_measured_as_claimed(call.operation):
                self.metrics[call.metric["name"]] += 1
        if call.op not in self.within_claims and (
            is_judged or not self.declaration.excludes(call, Purpose.CLAIM)
        ):
            self.within_claims.add(call.op)

    def hardly_asked(self, present: Iterable[str]) -> dict[str, int]:
        """Each operation and metric that a pass would vouch for on too few calls, with their number.

        An operation that is only present does not count if no claimed metric or weighting is defined for it.
        """
        claimed = self.declaration.claimed_operations
        owed = [name for name in present if name in claimed or name in self.within_claims]
        counts = {name: self.operations[name] for name in owed}
        if any(_is_measured_as_claimed(OPERATIONS[name]) for name in owed):
            counts |= {name: self.metrics[name] for name in self.declaration.metrics}
        return {name: count for name, count in counts.items() if count < FEWEST_CALLS}


def _is_measured_as_claimed(operation: Operation) -> bool:
    return operation.takes(Role.QUERIES if operation.profile == INDEX else Role.METRIC) and (
        operation.profile in KEYS["metrics"].profiles
    )


def evidence_of(declaration: Declaration, outcomes: Iterable[Outcome]) -> Evidence:
    evidence = Evidence(declaration)
    for outcome in outcomes:
        evidence.add(outcome.call, outcome.verdict is not Verdict.UNCLAIMED)
    return evidence


def is_answered_rightly(outcome: Outcome) -> bool:
    """A refusal that passes shows nothing: a program that refuses everything has those too."""
    if outcome.call.operation.result is Result.CHANGE:  # Nor does a change, whose result is ignored.
        return False
    return outcome.verdict.is_right and outcome.reply is not None and outcome.reply.kind == "result"


def limits_of(declaration: Declaration) -> dict[str, object]:
    return {
        name: value
        for name, value in declaration.changes().items()
        if KEYS[name].purpose in (Purpose.LIMIT, Purpose.FORM, Purpose.APPROXIMATION)
    }
