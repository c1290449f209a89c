"""Judges an index's answer under other rules than its own, without asking again."""

from dataclasses import replace

from knn_conformance.corpus.folding import on_rows_of
from knn_conformance.judge.histories import judge_history
from knn_conformance.judge.replies import Replay
from knn_conformance.results import Outcome, Reply
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.history import Fold
from knn_conformance.spec.operations import INDEX, operations_of


class HistoryRejudge:
    """The outcomes of a history must come in order, so that it is folded only once."""

    def __init__(self) -> None:
        self._case_id, self._fold = "", Fold()

    def allows(self, declaration: Declaration, outcome: Outcome) -> bool:
        case = outcome.case
        if case.id != self._case_id:
            self._case_id, self._fold = case.id, Fold()
        for call in case.calls[self._fold.step + 1 : outcome.index]:
            self._fold.apply(call)
        short = replace(case, calls=on_rows_of(self._fold, case.calls[outcome.index]).history)
        replies = [*[Reply("result")] * (len(short.calls) - 1), *filter(None, [outcome.reply])]
        rules = replace(declaration, min_rows=None)
        return judge_history(Replay(lambda: replies), rules, short, operations_of(INDEX))[-1].verdict.is_right
