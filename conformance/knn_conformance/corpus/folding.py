"""Lets the answers of a long history be derived without folding it anew for each call."""

from knn_conformance.spec.cases import Call, linked
from knn_conformance.spec.history import Fold
from knn_conformance.spec.operations import Result, Role


def stand_in(fold: Fold, call: Call) -> Call:
    """Take the call as the fold's next step, and give one that has the same answer after a short history.

    Raises MalformedInput.
    """
    fold.apply(call)
    return linked(call.history[:1])[0] if call.operation.result is Result.CHANGE else on_rows_of(fold, call)


def on_rows_of(fold: Fold, call: Call) -> Call:
    """A query or count, after a history that adds the fold's rows at once."""
    rows, create = fold.index.rows, call.history[0]
    written = {
        Role.IDS.argument: list(rows),
        Role.ROWS.argument: [list(row.point) for row in rows.values()],
        Role.TAGS.argument: [row.tag for row in rows.values()],
    }
    return linked([create, *[Call("add", written)] * bool(rows), call])[-1]
