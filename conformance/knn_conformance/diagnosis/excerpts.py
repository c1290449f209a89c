"""A few queries of a tailored call, which stand for it where the whole would take too long."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from knn_conformance.answers import accepted
from knn_conformance.answers.kind import NUMBERS
from knn_conformance.results import Outcome
from knn_conformance.shrink.edits import picking
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.sizes import sizes_of


def telling_queries(outcome: Outcome) -> list[int] | None:
    """The first wrong query, or some from all over a right answer. None where the call must stay whole."""
    count = sizes_of(outcome.call).get("queries", 0)
    if not outcome.call.is_tailored or picking(outcome.call, "queries", [0]) is None:
        return None
    if outcome.verdict.fails:
        return None if outcome.row is None else [outcome.row]
    return sorted({0, count // 3, count // 2, count - 1})


def excerpt(outcome: Outcome, queries: Sequence[int] | None, declaration: Declaration) -> Outcome:
    """The outcome as it would be had only those queries been asked, and answered as they were."""
    call = (queries and picking(outcome.call, "queries", queries)) or outcome.call
    part = replace(outcome, call=call, case=replace(outcome.case, calls=(call,)), index=0)
    if not outcome.verdict.fails:
        return replace(part, expectation=accepted(call, declaration)) if call.is_tailored else outcome
    if not queries:
        return outcome
    assert outcome.reply and outcome.expectation
    (query,) = queries
    expectation: dict[str, Any] = dict(outcome.expectation)
    for key in expectation.keys() & {"indices", *NUMBERS}:
        expectation[key] = [expectation[key][query]]
    for key in ("contests", "alternatives"):
        if kept := [each | {"row": 0} for each in expectation.pop(key, ()) if each["row"] == query]:
            expectation[key] = kept
    result = outcome.reply.result
    if isinstance(result, dict):
        result = {
            key: [result[key][query]] for key in ("indices", "distances") if result.get(key) is not None
        }
    else:
        result = [result[query]]
    reply = replace(outcome.reply, result=result)
    return replace(part, row=0, expectation=cast(Expectation, expectation), reply=reply)
