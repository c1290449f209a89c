"""Asks each call once, and judges the reply under as many declarations as it takes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from knn_conformance.answers.claims import prepare
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.compare import compare
from knn_conformance.judge.runner import GiveUpRule
from knn_conformance.probe.calls import Arrangement, Setup, call_of, is_specified, takes
from knn_conformance.probe.observations import KeyEvidence, Observation, Status
from knn_conformance.results import Candidate, Outcome, Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration, claiming_all, declare
from knn_conformance.spec.operations import GENERIC, OPERATIONS, PROFILES, Result, Role

_DECLINED = (Verdict.REFUSED, Verdict.CRASH, Verdict.TIMEOUT)


class ProbedCandidate:
    """A candidate under study, and what is known of it so far."""

    def __init__(self, candidate: Candidate, declared: Mapping[str, Any]) -> None:
        self.candidate = candidate
        self.declared = declared
        """The keys that the candidate, the settings or the flags give. The profile is one."""
        self.keys = dict(declared)
        """What it does, where an experiment has shown that, and otherwise what it declares."""
        self.observations: dict[str, Observation] = {}
        self.setup = Setup()
        """Arguments that it is known to support."""
        self.weighting: str | None = None
        """The weighting that it gets right and that depends most on distances."""
        self.usable_ops: list[str] = []
        """The operations to learn from."""
        self.subject = "operations"
        """The key whose experiment is under way."""
        self.experiments: dict[str, dict[str, Call]] = defaultdict(dict)
        """For each key, the calls of its experiment."""
        self.asked = 0
        self._replies: dict[tuple[str, str], Reply] = {}
        self._judged: dict[tuple[str, Declaration, str | None], Outcome] = {}
        self._give_up = GiveUpRule()
        widest = claiming_all({"profile": declared["profile"]}).changes()
        self._all_arguments = {key: value for key, value in widest.items() if KEYS[key].profiles != PROFILES}

    @property
    def declaration(self) -> Declaration:
        return declare(self.keys)

    @property
    def defaults(self) -> Declaration:
        return declare({"profile": self.keys["profile"]})

    def values(self, key: str) -> Sequence[str]:
        """The values of a list that the profile knows."""
        return tuple(self._all_arguments.get(key, KEYS[key].values))

    def allowed(self, key: str) -> Sequence[str]:
        """The values of a list that it can be held to."""
        return tuple(self.declared.get(key, self.values(key)))

    def ops(self, *roles: Role) -> list[str]:
        """The usable operations that take any of these arguments."""
        return [op for op in self.usable_ops if any(takes(op, role) for role in roles)]

    def dimensions_near(self, wanted: int) -> int:
        return min(self.declaration.dimensions or [wanted], key=lambda size: abs(size - wanted))

    def k(self, wanted: int) -> int:
        return min(wanted, int(self.keys.get("max_k") or wanted))

    def calls(
        self, ops: Iterable[str], arrangements: Sequence[Arrangement], setup: Setup | None = None
    ) -> list[Call]:
        setup = setup or self.setup
        return [call_of(op, each, setup) for op in ops if is_specified(op, setup) for each in arrangements]

    def radius_calls(self, arrangements: Sequence[Arrangement]) -> list[Call]:
        """Those that list the rows within a radius."""
        ops = [op for op in self.usable_ops if OPERATIONS[op].result is Result.RADIUS_LIST]
        return self.calls(ops, arrangements)

    def adopt(self, **fields: Any) -> None:
        self.setup = replace(self.setup, **fields)

    def record(
        self,
        key: str,
        value: Any,
        status: Status,
        evidence: Sequence[KeyEvidence],
        looser: Sequence[str] = (),
    ) -> None:
        """With no value, the key is as declared, or else has its default."""
        self.keys[key] = self.declared.get(key) if value is None else value
        self.observations[key] = Observation(key, status, evidence, looser)

    def revise(self, key: str, value: Any, status: Status, *evidence: KeyEvidence) -> None:
        """Overrule an experiment, whose evidence still stands."""
        self.record(key, value, status, [*self.observations[key].evidence, *evidence])

    def unobserved(self, key: str, why: str) -> None:
        self.record(key, None, Status.UNOBSERVED, [KeyEvidence(why)])

    def ask(self, call: Call, precision: str | None = None) -> Reply:
        precision = precision or self.keys.get("precision") or self.defaults.precision
        key = (spelling(call), precision)
        if key not in self._replies:
            self._replies[key] = self._sent(call, precision)
        return self._replies[key]

    def _sent(self, call: Call, precision: str) -> Reply:
        if call.op in self._give_up.abandoned:
            return Reply("timeout", message=f"{call.op} kept timing out")
        self.asked += 1
        reply = self.candidate.ask(call, precision)
        verdict = Verdict(reply.kind) if reply.kind in ("crash", "timeout") else Verdict.PASS
        if reason := self._give_up.after([Outcome(self._case(call), 0, verdict, call)]):
            raise KnncheckError(f"{self.candidate.name} cannot be probed: {reason}", reply.message)
        return reply

    def declined(self, call: Call, precision: str | None = None) -> Outcome | None:
        """The outcome of a call that gets no answer, right or wrong."""
        self.experiments[self.subject][spelling(call)] = call
        reply = self.ask(call, precision)
        if reply.kind == "result":
            return None
        verdict = Verdict.REFUSED if reply.kind == "error" else Verdict(reply.kind)
        return Outcome(self._case(call), 0, verdict, call, reply.message, reply=reply)

    def first_declined(self, calls: Iterable[Call]) -> Outcome | None:
        return next(filter(None, map(self.declined, calls)), None)

    def judge(self, call: Call, asked_as: str | None = None, **keys: Any) -> Outcome:
        """Under the keys found so far and these, with every metric, weighting and average claimed."""
        self.experiments[self.subject][spelling(call)] = call
        forms = {"labels": self.setup.labels} if self.keys["profile"] == GENERIC else {}
        return self._judge(call, declare(self.keys, self._all_arguments, forms, keys), asked_as)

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

    def rejudged(self, key: str, declaration: Declaration) -> list[Outcome]:
        """The calls of a key's experiment, as `run` would judge them under this declaration."""
        present = self.candidate.present or declaration.claimed_operations
        self.subject = key
        calls = self.experiments[key].values()
        return [self._judge(call, declaration) for call in calls if self._has(call, present)]

    def _has(self, call: Call, present: Sequence[str]) -> bool:
        return call.op in present

    def _judge(self, call: Call, declaration: Declaration, asked_as: str | None = None) -> Outcome:
        key = (spelling(call), declaration, asked_as)
        if key not in self._judged:
            case = self._case(call)
            sent, expectation = prepare(case, call, declaration)
            if "unclaimed" in expectation:
                return Outcome(case, 0, Verdict.UNCLAIMED, sent, expectation["unclaimed"])
            reply = self.ask(sent, asked_as or declaration.precision)
            verdict, detail, row = compare(sent, expectation, reply, declaration)
            self._judged[key] = Outcome(case, 0, verdict, sent, detail, row, expectation, reply)
        return self._judged[key]

    def _case(self, *calls: Call) -> Case:
        return Case(f"{self.keys['profile']}/probe/{self.subject}", "a convention", calls)


def spelling(call: Call) -> str:
    return "".join(f"{each.op}{each.written!r}" for each in call.history or [call])


def is_right(outcome: Outcome) -> bool:
    return outcome.verdict.is_right


def is_declined(outcome: Outcome) -> bool:
    return outcome.verdict in _DECLINED


def failing(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.verdict.fails]


def excused(outcomes: Iterable[Outcome], others: Iterable[Outcome]) -> list[Outcome]:
    """The failures that are none among `others`, which are the same calls judged in another way."""
    return failing(each for each, other in zip(outcomes, others, strict=True) if not other.verdict.fails)


def smallest(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=lambda outcome: len(repr(outcome.call.written)))
