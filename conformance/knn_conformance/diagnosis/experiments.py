"""Puts a suspicion to the test, by asking the candidate changed forms of its failing calls."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.equivalent_calls import Change
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.runner import judge_case
from knn_conformance.results import Candidate, Outcome, Verdict
from knn_conformance.shrink import edits
from knn_conformance.shrink.search import exact_work_of, work_of
from knn_conformance.spec.cases import Call, Case

_SMALLEST_TRIED, _OTHERS_TRIED = 4, 3
_MOST_WORK_OF_A_CALL = 150_000
_MOST_WORK = 2_500_000


class Experimenter:
    """Asks about one group of failures, within a fixed amount of work."""

    def __init__(self, failed: Sequence[AnsweredCall], candidate: Candidate | None) -> None:
        # Each crash costs a restart, and each timeout its wait.
        is_answering = failed[0].outcome.verdict in (Verdict.WRONG, Verdict.REFUSED)
        self.candidate = candidate if is_answering else None
        self._failed, self._declaration, self._work = failed, failed[0].declaration, 0

    def ask(self, case: Case) -> list[Outcome]:
        """Nothing if the input is malformed, or would take more work than is left."""
        work = sum(map(work_of, case.calls))
        if not self.candidate or self._work + work > _MOST_WORK:
            return []
        self._work += work
        try:
            return judge_case(self.candidate, self._declaration, case)
        except KnncheckError:
            return []

    def ask_instead(self, calls: Iterable[Call]) -> list[Outcome]:
        return self.ask(Case(f"{self._declaration.profile}/changed/call", "", tuple(calls)))

    @cached_property
    def sample(self) -> list[AnsweredCall]:
        """The smallest failures and some larger ones, with their inputs spelt out."""
        light = [each for each in self._failed if exact_work_of(each.part.call) <= _MOST_WORK_OF_A_CALL]
        rest = light[_SMALLEST_TRIED:]
        chosen = light[:_SMALLEST_TRIED] + rest[:: -(len(rest) // _OTHERS_TRIED + 1)]
        return [plain for each in chosen if (plain := self._spelt_out(each))] if self.candidate else []

    def _spelt_out(self, each: AnsweredCall) -> AnsweredCall | None:
        if not each.outcome.call.is_tailored:
            return each
        for call in (each.part.call, each.outcome.call):
            if exact_work_of(call) <= _MOST_WORK_OF_A_CALL:
                for again in self.ask_instead([call.spelt_out()]):
                    if again.verdict is each.outcome.verdict:
                        return AnsweredCall(again, self._declaration)
        return None

    def variants(self) -> list[AnsweredCall]:
        """The smallest failure, answered again with fewer of its rows or queries, or in another order."""
        if not self.candidate:
            return []
        first = self._failed[0]
        call = replace(first.part.call, expect=None).spelt_out()
        if exact_work_of(call) > _MOST_WORK_OF_A_CALL:
            return []
        calls = [call]  # Of a tailored call, this is the wrong query without the others.
        if (n := edits.length(call, "rows")) > 1:
            rows = range(n)
            parts = (rows[::-1], rows[::2], rows[1::2], rows[: -n // 4], rows[n // 4 :], rows[: -n // 8])
            calls += [edits.keeping(call, "rows", part) for part in dict.fromkeys(parts)]
        if (m := edits.length(call, "queries")) > 1:
            calls.append(edits.keeping(call, "queries", [min(first.part.row or 0, m - 1)]))
        outcomes = (outcome for each in calls for outcome in self.ask_instead([each]))
        answered = (each for each in outcomes if each.reply and each.reply.kind == "result")
        return [AnsweredCall(each, self._declaration) for each in answered]

    def first_cure(self, changes: dict[str, Change]) -> str | None:
        """The code of the first change that makes every call of the sample pass."""
        cures = (code for code, change in changes.items() if all(self._cures(change, e) for e in self.sample))
        return next(cures, None) if self.sample else None

    def _cures(self, change: Change, each: AnsweredCall) -> bool:
        """Before and after the call fails once more, so that neither chance nor left-over state did it."""
        calls = change(each)

        def passes() -> bool:
            found = self.ask_instead(calls)
            return bool(found) and all(outcome.verdict.is_right for outcome in found)

        def fails_as_it_was() -> bool:
            found = self.ask_instead([replace(each.outcome.call, expect=None)])
            return [outcome.verdict for outcome in found] == [each.outcome.verdict]

        return passes() and fails_as_it_was() and passes()
