"""Asks a living index one history, and judges each query on the rows that are alive by then."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from knn_conformance.answers.claims import as_float32, prepare
from knn_conformance.answers.index import as_generic, by_rows, nothing_found, with_ids
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.answers.matching.values import shown
from knn_conformance.judge.approximate import ApproximateJudge
from knn_conformance.judge.compare import compare, flaws_of
from knn_conformance.judge.replies import judge_reply
from knn_conformance.results import Candidate, Flaw, Outcome, Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.history import Fold
from knn_conformance.spec.operations import Result, Role
from knn_reference.index import Id

_MILD = 2.0**20
"""Coordinates within this factor of 1 keep every intermediate in range, so arrays may judge them."""


def judge_history(
    candidate: Candidate, declaration: Declaration, case: Case, present: Collection[str]
) -> list[Outcome]:
    """One outcome for each call. A history is claimed whole or not at all."""
    calls: Sequence[Call] = case.calls
    reason = why_unclaimed(case, declaration, present)
    try:
        calls = list(map(as_float32, calls)) if declaration.precision == "float32" and not reason else calls
    except OverflowError:
        reason = "an input overflows float32"
    judge, outcomes = _HistoryJudge(case, declaration), []
    for step, call in enumerate(calls):
        if reason:
            outcomes.append(Outcome(case, step, Verdict.UNCLAIMED, call, reason))
            continue
        outcomes.append(outcome := judge.judge(call, lambda call: candidate.ask(call, declaration.precision)))
        is_lost = outcome.verdict in (Verdict.CRASH, Verdict.TIMEOUT)
        if is_lost or (outcome.verdict.fails and call.operation.result is Result.CHANGE):
            reason = "an earlier step failed"
    return outcomes


def why_unclaimed(case: Case, declaration: Declaration, present: Collection[str]) -> str | None:
    if case.profile != declaration.profile:
        return f"needs profile {case.profile}"
    if lacking := next((name for name in case.operations if name not in present), None):
        return f"needs operation {lacking}"
    return next(filter(None, map(declaration.excludes, case.calls)), None)


class _HistoryJudge:
    def __init__(self, case: Case, declaration: Declaration) -> None:
        self._case, self._declaration, self._generic = case, declaration, as_generic(declaration)
        self._fold = Fold()
        self._is_mild = True
        is_exact = declaration.min_recall is None and declaration.distance_error is None
        self._approximate = None if is_exact else ApproximateJudge(declaration)

    def judge(self, call: Call, ask: Callable[[Call], Reply]) -> Outcome:
        self._fold.apply(call)
        for points in filter(None, (call.given(Role.ROWS), call.given(Role.QUERIES))):
            sizes = set(map(abs, set().union(*points))) - {0}
            self._is_mild &= all(1 / _MILD <= size <= _MILD for size in sizes)
            if self._approximate:
                self._approximate.see(points, self._fold.index.metric)
        if call.operation.takes(Role.QUERIES):
            return self._query(call, ask)
        expectation = (
            Expectation(nearest=self._fold.index.count()) if call.operation.result is Result.COUNT else {}
        )
        reply = ask(call)
        verdict, detail, _ = compare(call, expectation, reply, self._declaration)
        flaws = flaws_of(call, expectation, reply, self._declaration) if verdict is Verdict.WRONG else ()
        if verdict is Verdict.WRONG and not reply.changed:
            detail = f"the count should be {expectation['nearest']}, not {shown(reply.result)}"
            flaws = tuple(flaw._replace(part="count") for flaw in flaws)
        return Outcome(self._case, call.step, verdict, call, detail, None, expectation, reply, flaws)

    def _query(self, call: Call, ask: Callable[[Call], Reply]) -> Outcome:
        ids = self._fold.index.matching(call.given(Role.WHERE))
        generic = self._fold.as_generic(call, ids, on_arrays=self._is_mild and bool(ids))
        lone = Case(self._case.id, "", (generic,))
        sent, expectation = generic, nothing_found(len(call.given(Role.QUERIES)))
        if ids:
            sent, expectation = prepare(lone, generic, self._generic, provisional=True)
        outcome = Outcome(self._case, call.step, Verdict.UNCLAIMED, call, expectation.get("unclaimed", ""))
        if "unclaimed" in expectation:
            return outcome
        reply = ask(call)
        outcome = replace(outcome, reply=reply, expectation=with_ids(expectation, ids))
        try:
            rows = by_rows(call, self._fold, ids, reply.result) if reply.kind == "result" else None
            if rows is not None and ids and self._approximate and not reply.changed:
                is_exact = self._approximate.judge(generic, ids, rows)
                return replace(outcome, verdict=Verdict.PASS if is_exact else Verdict.ADMISSIBLE)
        except Mismatch as first:
            flaws = (Flaw(each.row, each.part, each.size, each.tolerance) for each in (first, *first.later))
            return replace(
                outcome, verdict=Verdict.WRONG, detail=first.detail, row=first.row, flaws=tuple(flaws)
            )
        judged = judge_reply(lone, 0, sent, expectation, replace(reply, result=rows), self._generic)
        final = with_ids(judged.expectation or {}, ids)
        detail = (
            self._in_ids(judged, final, reply.result) if judged.verdict is Verdict.WRONG else judged.detail
        )
        return replace(
            outcome,
            verdict=judged.verdict,
            detail=detail,
            row=judged.row,
            flaws=judged.flaws,
            expectation=final,
        )

    def _in_ids(self, judged: Outcome, expectation: Expectation, result: Any) -> str:
        """A mismatch of rows, told by id."""
        parts = [flaw.part for flaw in judged.flaws if flaw.row == judged.row]
        if judged.row is None or not parts or parts[0] not in ("rows", "order") or "ascend" in judged.detail:
            return judged.detail
        due: list[Id] = expectation["ids"][judged.row]
        got = result["ids"][judged.row]
        if parts[0] == "order":
            return f"the query returns {shown(got)}, but nearest first they are {shown(due)}"
        if lacking := [name for name in due if name not in got]:
            since = f"alive since step {self._fold.changed_at[lacking[0]]}"
            return f"the query returns {shown(got)} and lacks {shown(lacking[0])}, which is {since}"
        return f"the query should return {shown(due)}, not {shown(got)}"
