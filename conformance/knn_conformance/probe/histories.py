"""An index under study. Each experiment is one history, and generic's `search` is asked as a short one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from knn_conformance.answers.claims import as_float32
from knn_conformance.judge.histories import judge_history
from knn_conformance.judge.replies import Replay
from knn_conformance.probe.calls import Arrangement, Setup, call_of
from knn_conformance.probe.candidate import ProbedCandidate, failing, spelling
from knn_conformance.results import Candidate, Outcome, Reply, Verdict
from knn_conformance.spec.cases import Call, linked
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import CREATE, INDEX, OPERATIONS, Role, operations_of

SEARCH, RADIUS, WITHIN = "search", "radius", "within"


def step(op: str, *args: Any) -> Call:
    return Call(op, dict(zip(OPERATIONS[op].arguments, args, strict=True)))


def creation(setup: Setup) -> Call:
    """A history of `create` alone."""
    point = setup.line([1])
    search = call_of(SEARCH, Arrangement(point, point), setup)
    return linked([step(CREATE, setup.dimensions, search.given(Role.METRIC))])[0]


class ProbedIndex(ProbedCandidate):
    """Where it takes a call, that is a `search` or the last call of a history."""

    def __init__(self, candidate: Candidate, declared: Mapping[str, Any]) -> None:
        super().__init__(candidate, declared)
        self.usable_ops = [SEARCH]
        self.least_rows = declared.get("min_rows", 1)
        """So many are known to be enough for the first `add`."""
        self.plain_recall: float | None = None
        """Its recall with no change and no filter."""
        self.use_ids(declared.get("ids", self.defaults.ids))
        self._answered: dict[tuple[str, str], list[Reply]] = {}

    def use_ids(self, kind: str) -> None:
        self._all_arguments["ids"] = kind

    def ids(self, count: int, kind: str | None = None) -> list[Any]:
        """None is its row's position, and a text one is no number."""
        first = {"int32": 10, "int64": 2**53, "text": 10}[kind := kind or self._all_arguments["ids"]]
        return [f"row-{n}" if kind == "text" else n for n in range(first, first + count)]

    def history(
        self, search: Call, *then: Call, ids: str | None = None, rows: int | None = None, where: Any = None
    ) -> Call:
        """The last call of a history that adds the search's rows, makes these calls, and queries.

        Even rows have tag 0 and odd ones 1. Copies of the last row make up the number that it needs.
        """
        z, x = search.given(Role.QUERIES), search.given(Role.ROWS)
        rows = max(len(x), self.least_rows) if rows is None else rows
        x = [*x, *[x[-1]] * rows][:rows]
        create = step(CREATE, len(z[0]), search.given(Role.METRIC))
        add = step("add", self.ids(rows, ids), x, [row % 2 for row in range(rows)])
        return linked([create, *[add] * bool(rows), *then, step("query", z, search.given(Role.K), where)])[-1]

    def radius_calls(self, arrangements: Sequence[Arrangement]) -> list[Call]:
        if WITHIN not in (self.candidate.present or self.declaration.claimed_operations):
            return []
        calls = []
        for points in arrangements:
            *earlier, _ = self.history(call_of(SEARCH, points, self.setup)).history
            asked = call_of(RADIUS, points, self.setup)
            within = step(WITHIN, asked.given(Role.QUERIES), asked.given(Role.RADIUS), None)
            calls.append(linked([*earlier, within])[-1])
        return calls

    def ask(self, call: Call, precision: str | None = None) -> Reply:
        return self._replies_to(self._steps(call), precision)[-1]

    def declined(self, call: Call, precision: str | None = None) -> Outcome | None:
        self.experiments[self.subject][spelling(call)] = call
        steps = self._steps(call)
        for sent, reply in zip(steps, self._replies_to(steps, precision), strict=False):
            if reply.kind != "result":
                verdict = Verdict.REFUSED if reply.kind == "error" else Verdict(reply.kind)
                return Outcome(self._case(*steps), sent.step, verdict, sent, reply.message, reply=reply)
        return None

    def outcomes(self, call: Call, declaration: Declaration, asked_as: str | None = None) -> list[Outcome]:
        """Those of every step."""
        steps = self._steps(call)
        with suppress(OverflowError):  # The judge then leaves it unclaimed.
            steps = (
                linked([as_float32(each) for each in steps]) if declaration.precision == "float32" else steps
            )
        replay = Replay(cache(lambda: self._replies_to(steps, asked_as or declaration.precision)))
        return judge_history(replay, declaration, self._case(*steps), operations_of(INDEX))

    def _judge(self, call: Call, declaration: Declaration, asked_as: str | None = None) -> Outcome:
        key = (spelling(call), declaration, asked_as)
        if key not in self._judged:
            outcomes = self.outcomes(call, declaration, asked_as)
            self._judged[key] = next(iter(failing(outcomes)), outcomes[-1])
        return self._judged[key]

    def _has(self, call: Call, present: Sequence[str]) -> bool:
        return all(each.op in present for each in self._steps(call))

    def _steps(self, call: Call) -> Sequence[Call]:
        return linked((self.history(call) if call.op == SEARCH else call).history)

    def _replies_to(self, steps: Sequence[Call], precision: str | None) -> list[Reply]:
        """Up to the first call that gets no answer."""
        key = (spelling(steps[-1]), precision or self.declaration.precision)
        if key not in self._answered:
            replies = self._answered[key] = []
            for call in steps:
                replies.append(self._sent(call, key[1]))
                if replies[-1].kind != "result":
                    break
        return self._answered[key]
