"""How two answers to one call stand to each other: identical, allowed, a declared convention, or wrong."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from knn_conformance.agree.differences import Outcomes, Pair, Relatedness, Relation
from knn_conformance.agree.expectations import Expectations, rules_of
from knn_conformance.agree.histories import HistoryRejudge
from knn_conformance.agree.sameness import are_same
from knn_conformance.answers import accepted, answer_kind, favouring
from knn_conformance.answers.kind import part_at
from knn_conformance.judge.compare import compare
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.operations import Role


class Relater:
    def __init__(self, declarations: Sequence[Declaration], expectations: Expectations) -> None:
        self._declarations = declarations
        self._expectations = expectations
        self._histories = HistoryRejudge()

    def relate(self, answers: Outcomes, pair: Pair) -> Relatedness:
        first, second = (answers[place] for place in pair)
        if first.verdict.fails or second.verdict.fails:
            return Relation.WRONG, ()
        if are_same(first, second):
            return Relation.IDENTICAL, ()
        ours, theirs = (self._declarations[place] for place in pair)
        if ours.labels != theirs.labels and _answer_in_other_labels(first.call, second.call):
            return Relation.CONVENTION, ("labels",)
        keys = {
            *self._keys_needed(first, ours, second, theirs),
            *self._keys_needed(second, theirs, first, ours),
        }
        if keys:
            return Relation.CONVENTION, tuple(key for key in KEYS if key in keys)
        if any(each.reply and each.reply.kind == "error" for each in (first, second)):
            return Relation.ALLOWED, ("refusal",)
        # Two answers that are both the exact one, within its tolerance, differ by rounding alone.
        is_tie = Verdict.ADMISSIBLE in (first.verdict, second.verdict)
        return Relation.ALLOWED, ("tie" if is_tie else "rounding",)

    def _keys_needed(
        self, outcome: Outcome, own: Declaration, rival: Outcome, other: Declaration
    ) -> tuple[str, ...]:
        """The fewest of its own keys that the rival's declaration needs before it allows this answer."""
        differing = {key: value for key, value in rules_of(own).items() if value != getattr(other, key)}
        # The likeliest first: a rule changes an answer by more than rounding does.
        keys = sorted(differing, key=lambda key: (key != "precision", key == "arithmetic"))
        for count in range(len(keys)):
            for chosen in combinations(keys, count):
                changes: dict[str, Any] = {key: differing[key] for key in chosen}
                allows = None if chosen else _passes_in_place_of(rival, outcome, other)
                if self._allows(replace(other, **changes), outcome) if allows is None else allows:
                    return chosen
        return tuple(keys)

    def _allows(self, declaration: Declaration, outcome: Outcome) -> bool:
        sent = outcome.call
        if sent.history:
            return self._histories.allows(declaration, outcome)
        if outcome.reply and (clear := accepted(sent, declaration)):
            # Both answers are right, so this only names their difference, which is not worth a derivation.
            expectation = favouring(sent, clear, outcome.reply.result, declaration)
        else:
            sent, expectation = self._expectations.of(outcome.case, outcome.index, declaration)
        return (
            outcome.reply is not None
            and compare(sent, expectation, outcome.reply, declaration).verdict.is_right
        )


def _answer_in_other_labels(first: Call, second: Call) -> bool:
    """Renaming keeps the classes' order, so it changes a winner but no share."""
    return answer_kind(first).is_choice and first.given(Role.LABELS) != second.given(Role.LABELS)


def _passes_in_place_of(rival: Outcome, outcome: Outcome, declaration: Declaration) -> bool | None:
    """Spares answering a tailored call again. None where another choice among ties may be the difference."""
    if not (rival.call.is_tailored and rival.expectation and outcome.reply):
        return None
    if compare(rival.call, rival.expectation, outcome.reply, declaration).verdict.is_right:
        return True
    ours, theirs = (part_at(each.reply and each.reply.result, "indices") for each in (outcome, rival))
    return False if isinstance(ours, list) and ours == theirs else None
