"""The search for a short history that fails as a long one does."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from knn_conformance.errors import KnncheckError
from knn_conformance.judge.runner import judge_case
from knn_conformance.results import Candidate, Outcome, Verdict
from knn_conformance.shrink import history_edits as edits
from knn_conformance.shrink.history_edits import History
from knn_conformance.shrink.naming import shrunk_case
from knn_conformance.shrink.pieces import drop_pieces
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Result, Role
from knn_reference import MalformedInput

BRIEF, THOROUGH = 3_000_000, 30_000_000
"""Work is counted in calls and their sizes, not in seconds, so that a result can be repeated."""
_TRIES_PER_LENGTH = 8
_WORK_OF_ANY_CALL = 400
_WORK_OF_A_LOSS = {Verdict.CRASH: 100_000, Verdict.TIMEOUT: 2_000_000}


def flaw_of(outcome: Outcome) -> str:
    """The part that is wrong in the first wrong query, or else the verdict."""
    return next((flaw.part for flaw in outcome.flaws if flaw.row in (None, outcome.row)), outcome.verdict)


def history_of(outcome: Outcome) -> History:
    return tuple(Call(call.op, call.args) for call in (*outcome.call.history[: outcome.index], outcome.call))


def shrink_history(
    candidate: Candidate, declaration: Declaration, failure: Outcome, work: int = THOROUGH
) -> Outcome | None:
    """None if the history passes in a new process."""
    shrinker = HistoryShrinker(candidate, declaration, failure, work)
    return shrinker.result() if shrinker.shrink() else None


class HistoryShrinker:
    def __init__(self, candidate: Candidate, declaration: Declaration, failure: Outcome, work: int) -> None:
        self._candidate, self._declaration, self._failure, self._work = candidate, declaration, failure, work
        self.history, self._outcome = history_of(failure), failure

    def shrink(self) -> bool:
        """False if the history passes in a new process."""
        whole = self.history, self._outcome
        if not self._fails_afresh():
            return False
        before = None
        while before is not self.history and not self._is_spent():
            before = self.history
            self._drop_steps()
            # Recall is a mean over fair queries. On picked ones, an honest index would fall short too.
            if flaw_of(self._failure) != "recall":
                self._drop_rows()
        if flaw_of(self._failure) != "recall":
            for edit in edits.plainer(self.history):
                self.keep(edit(self.history))
        if not self._fails_afresh():  # It failed only because of the attempts before it.
            self.history, self._outcome = whole
        return True

    def result(self) -> Outcome:
        case = shrunk_case(self._failure.case, self.history)
        return replace(self._outcome, case=case, call=case.calls[-1])

    def fails(self, history: History) -> Outcome | bool | None:
        """The first failure of the same kind. False if there is none, and None if it cannot be asked."""
        self._work -= sum(map(_work_of, history))
        try:
            outcomes = judge_case(
                self._candidate, self._declaration, replace(self._failure.case, calls=history)
            )
        except (KnncheckError, MalformedInput):
            return None
        self._work -= sum(_WORK_OF_A_LOSS.get(outcome.verdict, 0) for outcome in outcomes)
        wanted = self._failure.call.op, flaw_of(self._failure)
        alike = (each for each in outcomes if each.verdict.fails and (each.call.op, flaw_of(each)) == wanted)
        return next(alike, False if outcomes[-1].verdict is not Verdict.UNCLAIMED else None)

    def keep(self, history: History) -> bool:
        history = edits.repaired(history)
        if (
            history == self.history
            or self._is_spent()
            or not isinstance(found := self.fails(history), Outcome)
        ):
            return False
        self.history, self._outcome = history[: found.index + 1], found
        return True

    def _is_spent(self) -> bool:
        return self._work <= 0

    def _fails_afresh(self) -> bool:
        self._candidate.finish()
        if isinstance(found := self.fails(self.history), Outcome):
            self.history, self._outcome = self.history[: found.index + 1], found
        return bool(found)

    def _drop(self, length: Callable[[], int], edit: Callable[[Sequence[int]], History]) -> None:
        drop_pieces(length, lambda places: self.keep(edit(places)), _TRIES_PER_LENGTH, self._is_spent)

    def _drop_steps(self) -> None:
        def keeping(places: Sequence[int]) -> History:
            return (self.history[0], *(self.history[1 + place] for place in places), self.history[-1])

        def where(is_kept: Callable[[Call], bool]) -> History:
            return keeping([place for place, call in enumerate(self.history[1:-1]) if is_kept(call)])

        if len(self.history) < 2:
            return
        self.keep(where(lambda call: call.operation.result is Result.CHANGE))
        for op in ("reload", "compact", "update", "remove"):
            self.keep(where(lambda call, op=op: call.op != op))  # type: ignore[misc]
        self.keep(edits.unfiltered(self.history))
        self.keep(edits.with_one_add(self.history))
        self._drop(lambda: len(self.history) - 2, keeping)
        for place in reversed(range(2, len(self.history) - 1)):
            if place < len(self.history) - 1:
                self.keep(edits.joined(self.history, place))

    def _drop_rows(self) -> None:
        def keeping_ids(places: Sequence[int]) -> History:
            ids = edits.ids_of(self.history)
            return edits.keeping_ids(self.history, {ids[place] for place in places})

        if self._outcome.row is not None:
            wrong = self.history[-1].given(Role.QUERIES)[self._outcome.row]
            self.keep(edits.with_last(self.history, Role.QUERIES, [wrong]))
        self._drop(
            lambda: self.history[0].given(Role.DIMENSIONS),
            lambda axes: edits.keeping_dimensions(self.history, axes),
        )
        while (k := self.history[-1].given(Role.K, 1)) > 1 and any(
            self.keep(edits.with_last(self.history, Role.K, fewer)) for fewer in (1, k // 2, k - 1)
        ):
            pass
        self._drop(lambda: len(edits.ids_of(self.history)), keeping_ids)
        for step in reversed(range(1, len(self.history))):
            self._drop(partial(self._length, step), partial(self._keeping_in, step))

    def _length(self, step: int) -> int:
        """The ids of an `add` have been tried already."""
        if step >= len(self.history) or (call := self.history[step]).op == "add":
            return 0
        return len(call.given(Role.IDS) or call.given(Role.QUERIES, ()))

    def _keeping_in(self, step: int, places: Sequence[int]) -> History:
        (call,) = edits.mapped(
            (edits.keeping_rows(self.history[step], places),),
            [Role.QUERIES],
            lambda z: [z[place] for place in places],
        )
        return (*self.history[:step], call, *self.history[step + 1 :])


def _work_of(call: Call) -> int:
    points = call.given(Role.ROWS) or call.given(Role.QUERIES, ())
    return _WORK_OF_ANY_CALL + sum(4 + len(point) for point in points)
