"""The final verdict on a reply, from a provisional expectation."""

from collections.abc import Callable, Sequence
from typing import Any

from knn_conformance.answers import answer_kind, favouring
from knn_conformance.answers.claims import is_from_arrays, settled
from knn_conformance.judge.compare import compare, flaws_of
from knn_conformance.results import Outcome, Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation


def judge_reply(
    case: Case, index: int, sent: Call, provisional: Expectation, reply: Reply, declaration: Declaration
) -> Outcome:
    """`sent` and `provisional` are what `prepare` gave for that call of the case."""
    on_arrays = is_from_arrays(sent, provisional)
    expectation = favouring(sent, provisional, reply.result, declaration) if on_arrays else provisional
    verdict, detail, row = compare(sent, expectation, reply, declaration)
    # Of a tailored call's provisional verdicts, only a difference in some query's answer is in doubt.
    if (verdict is Verdict.WRONG and row is not None) if sent.is_tailored else verdict is not Verdict.PASS:
        unsettled, on_arrays = (expectation, True) if sent.is_tailored else (provisional, False)
        expectation = settled(case, index, sent, unsettled, reply.result, declaration)
        verdict, detail, row = compare(sent, expectation, reply, declaration)
    if verdict is Verdict.PASS and on_arrays and answer_kind(sent).is_ordered:
        verdict = (
            Verdict.PASS if expectation.get("indices") == provisional.get("indices") else Verdict.ADMISSIBLE
        )
    flaws = flaws_of(sent, expectation, reply, declaration) if verdict is Verdict.WRONG else ()
    return Outcome(case, index, verdict, sent, detail, row, expectation, reply, flaws)


class Replay:
    """A candidate that repeats an index's replies to one history. Where they end, the last one stands."""

    name, present = "replay", None

    def __init__(self, replies: Callable[[], Sequence[Reply]]) -> None:
        self._replies = replies
        self.declared: dict[str, Any] = {}

    def ask(self, call: Call, precision: str) -> Reply:
        return self._replies()[: call.step + 1][-1]

    def finish(self) -> None:
        return None
