"""What can be said of failures whose cause is not found."""

from collections.abc import Sequence

from knn_conformance.diagnosis.scopes import option_scopes
from knn_conformance.expect.matching import match
from knn_conformance.expect.shapes import Mismatch
from knn_conformance.judge.compare import golden
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Result

_DERIVED_FIELDS = (
    *("selectedIds", "votes", "classification", "regression", "reason"),
    *("voteTie", "boundaryTie", "duplicateIds", "shapes"),
)
_LEAST_FAILURES = 3


def clue(failed: Sequence[Outcome], passed: Sequence[Outcome], declaration: Declaration) -> str | None:
    clues = [f"only {field} is wrong" for field in _faulty_fields(failed, declaration)]
    scopes = option_scopes(failed) if len(failed) >= _LEAST_FAILURES else ()
    if narrow := [scope.text for scope in scopes if 2 * sum(map(scope.holds, passed)) < len(passed)]:
        clues.append(f"it fails only {', and '.join(narrow)}")
    return "; ".join(clues) or None


def _faulty_fields(failed: Sequence[Outcome], declaration: Declaration) -> list[str]:
    """The one part of the answer whose repair would make every call pass, if there is one."""
    kind = failed[0].call.operation.result
    fields: Sequence[str] = ("distances",) if kind in (Result.NEIGHBOUR_LIST, Result.RADIUS_LIST) else ()
    if kind in (Result.DERIVATION, Result.TRACE):
        fields = _DERIVED_FIELDS
    return [field for field in fields if all(_passes_with_repair(o, field, declaration) for o in failed)]


def _passes_with_repair(outcome: Outcome, field: str, declaration: Declaration) -> bool:
    if outcome.verdict is not Verdict.WRONG or outcome.reply is None:
        return False
    expectation, got = outcome.expectation or {}, outcome.reply.result
    exact = golden(outcome.call, expectation)
    try:
        if isinstance(exact, list):
            pairs = zip(got, exact, strict=True)
            repaired = [
                ours | {"derived": ours["derived"] | {field: due["derived"][field]}} for ours, due in pairs
            ]
        else:
            repaired = got | {field: None if field == "distances" else exact[field]}
        match(outcome.call, expectation, repaired, declaration)
    except (Mismatch, LookupError, TypeError, ValueError):
        return False
    return True
