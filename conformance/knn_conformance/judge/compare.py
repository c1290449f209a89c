"""The verdict on one reply."""

from typing import NamedTuple

from knn_conformance.answers import match
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.results import Flaw, Reply, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation


class Judgement(NamedTuple):
    verdict: Verdict
    detail: str = ""
    row: int | None = None


def compare(call: Call, expectation: Expectation, reply: Reply, declaration: Declaration) -> Judgement:
    if "unclaimed" in expectation:
        return Judgement(Verdict.UNCLAIMED, expectation["unclaimed"])
    if reply.kind in ("crash", "timeout"):
        return Judgement(Verdict(reply.kind), reply.message)
    if reply.changed:
        return Judgement(Verdict.WRONG, f"the call changed its input: {', '.join(reply.changed)}")
    refusal = expectation.get("refusal")
    if reply.kind == "error":
        if refusal is None:
            return Judgement(Verdict.REFUSED, reply.message)
        return Judgement(Verdict.PASS if refusal == "due" else Verdict.ADMISSIBLE)
    if refusal == "due":
        return Judgement(Verdict.WRONG, f"accepted input that must be refused: {expectation.get('because')}")
    try:
        is_exact = match(call, expectation, reply.result, declaration)
    except Mismatch as mismatch:
        return Judgement(Verdict.WRONG, mismatch.detail, mismatch.row)
    return Judgement(Verdict.PASS if is_exact else Verdict.ADMISSIBLE)


def flaws_of(
    call: Call, expectation: Expectation, reply: Reply, declaration: Declaration
) -> tuple[Flaw, ...]:
    """All that is wrong with a wrong reply, where `compare` stops at the first thing."""
    found = [Flaw(None, "input", len(reply.changed))] if reply.changed else []
    if reply.kind == "result" and expectation.get("refusal") == "due":
        found.append(Flaw(None, "acceptance", 1))
    elif reply.kind == "result":
        try:
            match(call, expectation, reply.result, declaration)
        except Mismatch as first:
            found += (Flaw(each.row, each.part, each.size, each.tolerance) for each in (first, *first.later))
    worst: dict[tuple[int | None, str], Flaw] = {}
    for flaw in found:
        worst[flaw.row, flaw.part] = max(flaw, worst.get((flaw.row, flaw.part), flaw), key=lambda f: f.size)
    return tuple(worst.values())
