"""Asks each call once, and judges the reply under as many declarations as it takes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from knn_conformance.errors import KnncheckError
from knn_conformance.expect.claims import prepare
from knn_conformance.judge.compare import compare
from knn_conformance.judge.runner import Patience
from knn_conformance.probe.calls import Arrangement, Setup, call_of, is_specified, takes
from knn_conformance.probe.observations import KeyEvidence, Observation, Status
from knn_conformance.results import Candidate, Outcome, Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration, declare
from knn_conformance.spec.operations import GENERIC

_DECLINED = (Verdict.REFUSED, Verdict.CRASH, Verdict.TIMEOUT)


class ProbedCandidate:
    """A candidate under study, and what is known of it so far."""

    def __init__(self, candidate: Candidate, profile: str) -> None:
        self.candidate = candidate
        self.keys: dict[str, Any] = {"profile": profile}
        self.observations: dict[str, Observation] = {}
        self.setup = Setup()
        """Arguments that it is known to support."""
        self.usable_ops: list[str] = []
        """The operations to learn from."""
        self._replies: dict[tuple[str, str, str], Reply] = {}
        self._patience = Patience()
        self._case = Case(f"{profile}/probe/call", "a convention", ())
        claims = {name: KEYS[name].values for name in ("metrics", "weights", "averages")}
        self._claims = claims | {"scales": True} if profile == GENERIC else {}

    @property
    def declaration(self) -> Declaration:
        return declare(self.keys)

    @property
    def asked(self) -> int:
        return len(self._replies)

    def ops(self, *arguments: str) -> list[str]:
        """The usable_ops that take all of these arguments."""
        return [op for op in self.usable_ops if all(takes(op, argument) for argument in arguments)]

    def k(self, wanted: int) -> int:
        return min(wanted, int(self.keys.get("max_k") or wanted))

    def calls(
        self, ops: Iterable[str], arrangements: Sequence[Arrangement], setup: Setup | None = None
    ) -> list[Call]:
        setup = setup or self.setup
        return [
            call_of(op, points, setup) for op in ops if is_specified(op, setup) for points in arrangements
        ]

    def record(
        self,
        key: str,
        value: Any,
        status: Status,
        evidence: Sequence[KeyEvidence],
        looser: Sequence[str] = (),
    ) -> None:
        self.keys[key] = value
        self.observations[key] = Observation(key, status, evidence, looser)

    def unobserved(self, key: str, why: str) -> None:
        self.record(key, None, Status.UNOBSERVED, [KeyEvidence(why)])

    def ask(self, call: Call, precision: str | None = None) -> Reply:
        precision = precision or self.keys.get("precision", "float64")
        key = (call.op, repr(call.written), precision)
        if key in self._replies:
            return self._replies[key]
        if call.op in self._patience.abandoned:
            return Reply("timeout", message=f"{call.op} kept timing out")
        reply = self._replies[key] = self.candidate.ask(call, precision)
        verdict = Verdict(reply.kind) if reply.kind in ("crash", "timeout") else Verdict.PASS
        if reason := self._patience.after([Outcome(self._case, 0, verdict, call)]):
            raise KnncheckError(f"{self.candidate.name} cannot be probed: {reason}", reply.message)
        return reply

    def declined(self, call: Call, precision: str | None = None) -> Outcome | None:
        """The outcome of a call that gets no answer, right or wrong."""
        reply = self.ask(call, precision)
        if reply.kind == "result":
            return None
        verdict = Verdict.REFUSED if reply.kind == "error" else Verdict(reply.kind)
        return Outcome(self._case, 0, verdict, call, reply.message, reply=reply)

    def judge(self, call: Call, asked_as: str | None = None, **keys: Any) -> Outcome:
        """Under the keys found so far and these, with everything claimed."""
        declaration = declare(self.keys, self._claims, keys)
        sent, expectation = prepare(self._case, call, declaration)
        if "unclaimed" in expectation:
            return Outcome(self._case, 0, Verdict.UNCLAIMED, sent, expectation["unclaimed"])
        reply = self.ask(sent, asked_as or declaration.precision)
        verdict, detail, row = compare(sent, expectation, reply, declaration)
        return Outcome(self._case, 0, verdict, sent, detail, row, expectation, reply)

    def leniently(self, call: Call, asked_as: str | None = None, **keys: Any) -> Outcome:
        """A failure only if no arithmetic and no tie rule would excuse it."""
        tie_rules = ("any", "keep") if self.keys["profile"] == GENERIC else (None,)
        outcomes = []
        for arithmetic, ties in product(("rescaled", "wide", "expanded"), tie_rules):
            outcome = self.judge(call, asked_as, **{"arithmetic": arithmetic, "ties": ties} | keys)
            if is_right(outcome) or is_declined(outcome):
                return outcome
            outcomes.append(outcome)
        return next((each for each in outcomes if each.verdict is Verdict.UNCLAIMED), outcomes[0])

    def adopt(self, **fields: Any) -> None:
        self.setup = replace(self.setup, **fields)


def is_right(outcome: Outcome) -> bool:
    return outcome.verdict.is_right


def is_declined(outcome: Outcome) -> bool:
    return outcome.verdict in _DECLINED


def smallest(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=lambda outcome: len(repr(outcome.call.written)))
