"""The verdict on one reply."""

from typing import Any, NamedTuple

from knn_conformance.expect.frames import frame_answer
from knn_conformance.expect.matching import match
from knn_conformance.expect.shapes import Mismatch
from knn_conformance.results import Reply, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Result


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


def golden(call: Call, expectation: Expectation) -> Any:
    """The exact answer in the result's own shape, as nearest doubles. None where there is no answer."""
    if "frames" in expectation:
        answers = [frame_answer(call.args["state"]["samples"], frame) for frame in expectation["frames"]]
        if call.operation.result is Result.DERIVATION:
            return answers[0]
        return [{"index": index, "derived": answer} for index, answer in enumerate(answers)]
    if "columns" in expectation:
        matrix = []
        for query, rows in enumerate(expectation["indices"]):
            values = expectation["nearest"][query] if "nearest" in expectation else [1] * len(rows)
            entries = dict(zip(rows, values, strict=True))
            matrix.append([entries.get(column, 0) for column in range(expectation["columns"])])
        return matrix
    if "indices" in expectation:
        return {"indices": expectation["indices"], "distances": expectation["nearest"]}
    return expectation.get("nearest")
