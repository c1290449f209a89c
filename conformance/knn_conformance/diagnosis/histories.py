"""What is wrong with an index's answers, and which steps of a history it takes to bring that about."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from knn_conformance.diagnosis.cause import sentence_of
from knn_conformance.diagnosis.codes import WHEN
from knn_conformance.diagnosis.symptoms import PLAIN_FLAWS, UNANSWERED, Symptom, what_of
from knn_conformance.results import ANY_INPUT, Candidate, Finding, Outcome, Run, Statement
from knn_conformance.shrink import history_edits as edits
from knn_conformance.shrink.histories import BRIEF, HistoryShrinker, flaw_of
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Result, Role
from knn_conformance.spec.sizes import bulk_of

_MOST_INVESTIGATED = 8
_CODES: dict[Any, str] = {
    **UNANSWERED,
    **PLAIN_FLAWS,
    "unknown": "row-unknown",
    "removed": "removed-row-listed",
    "filtered": "filtered-row-listed",
    "repeated": "row-repeated",
    "rows": "selection-wrong",
    "order": "rows-out-of-order",
    "distances": "distance-wrong",
    "count": "count-wrong",
    "recall": "recall-too-low",
}


class Need(NamedTuple):
    """Something in a history that a failure may depend on."""

    code: str
    is_in: Callable[[Sequence[Call]], bool]
    without: Callable[[edits.History], edits.History]


def _step(code: str, is_one: Callable[[Call], bool]) -> Need:
    return Need(
        code,
        lambda history: any(map(is_one, history[:-1])),
        lambda history: (*(call for call in history[:-1] if not is_one(call)), history[-1]),
    )


def _after(op: str, code: str) -> Need:
    return _step(code, lambda call: call.op == op)


_NEEDS = (
    _after("reload", "when-after-reload"),
    _after("compact", "when-after-compact"),
    _after("update", "when-after-update"),
    _after("remove", "when-after-remove"),
    Need("when-filtered", lambda history: any(c.given(Role.WHERE) for c in history), edits.unfiltered),
    _step("when-after-a-query", lambda call: call.operation.result is not Result.CHANGE),
    Need(
        "when-after-second-add", lambda history: sum(c.op == "add" for c in history) > 1, edits.with_one_add
    ),
)


def diagnose_histories(run: Run, candidate: Candidate | None) -> Run:
    """Without the candidate, nothing can be shrunk, and only what is wrong is said."""
    groups: dict[object, Finding] = {}
    left = sorted(run.failures, key=_smallness)
    number = 0
    while left:
        first, found, needs = left[0], Finding(()), list[Need]()
        if candidate and number < _MOST_INVESTIGATED:
            found, needs = _investigated(first, candidate, run.declaration)
        is_alike = [_is_like(each, first, needs) for each in left]
        outcomes = tuple(each for each, alike in zip(left, is_alike, strict=True) if alike)
        left = [each for each, alike in zip(left, is_alike, strict=True) if not alike]
        # One fault shows in several ways, such as in the rows and in the count.
        key = (found.when, _failing_step(first)) if needs or found.needs_history else number
        home = groups.get(key, found)
        groups[key] = replace(home, outcomes=home.outcomes + outcomes)
        number += 1
    findings = sorted(map(_worded, groups.values()), key=lambda each: (not each.when, -len(each.outcomes)))
    return replace(run, findings=tuple(findings))


def _investigated(failure: Outcome, candidate: Candidate, claim: Declaration) -> tuple[Finding, list[Need]]:
    shrinker = HistoryShrinker(candidate, claim, failure, BRIEF)
    if not shrinker.shrink():
        return Finding((), when=(_statement("when-after-other-calls"),), needs_history=True), []
    needs = [need for need in _NEEDS if _is_needed(need, shrinker)]
    rows = len(edits.ids_of(shrinker.history))
    any_input = Statement(ANY_INPUT, WHEN[ANY_INPUT].format(f"as few as {rows:,} row{'s' * (rows != 1)}"))
    when = tuple(_statement(need.code) for need in needs) or (any_input,)
    return Finding((), shrunk=shrinker.result(), when=when), needs


def _is_needed(need: Need, shrinker: HistoryShrinker) -> bool:
    """The history is asked once more without it, and passes."""
    history = shrinker.history
    return need.is_in(history) and shrinker.fails(edits.repaired(need.without(history))) is False


def _is_like(outcome: Outcome, first: Outcome, needs: Sequence[Need]) -> bool:
    if outcome is first:
        return True
    history = outcome.call.history[: outcome.index + 1]
    is_same = _symptom(outcome) == _symptom(first) and _failing_step(outcome) == _failing_step(first)
    return is_same and all(need.is_in(history) for need in needs)


def _failing_step(outcome: Outcome) -> str | None:
    """A wrong answer may come from any earlier step, but an error belongs to the one that raised it."""
    return outcome.call.op if outcome.verdict in UNANSWERED else None


def _symptom(outcome: Outcome) -> Symptom:
    return Symptom(_CODES[flaw_of(outcome)])


def _statement(code: str) -> Statement:
    return Statement(code, WHEN[code])


def _worded(finding: Finding) -> Finding:
    what = what_of(list(map(_symptom, finding.outcomes)))
    cause = sentence_of(what, finding.when, None) if finding.when else what.text
    return replace(finding, what=what, cause=cause)


def _smallness(outcome: Outcome) -> tuple[bool, int]:
    """Low recall comes last, because it cannot be shrunk far."""
    return flaw_of(outcome) == "recall", bulk_of(outcome.call)
