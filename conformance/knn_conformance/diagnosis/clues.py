"""What can be said of failures whose cause is not found."""

from collections.abc import Sequence

from knn_conformance.diagnosis.scopes import option_scopes
from knn_conformance.results import Outcome

_LEAST_FAILURES = 3
# An answer that is wrong in one of these has no other part that is right.
_WHOLE_ANSWER = {"shape", "values", "rows"}


def clue(failed: Sequence[Outcome], passed: Sequence[Outcome]) -> str | None:
    parts = {flaw.part for outcome in failed for flaw in outcome.flaws}
    clues = [f"it is wrong only in {part}" for part in parts - _WHOLE_ANSWER if len(parts) == 1]
    scopes = option_scopes(failed) if len(failed) >= _LEAST_FAILURES else ()
    if narrow := [scope.text for scope in scopes if 2 * sum(map(scope.holds, passed)) < len(passed)]:
        clues.append(f"it fails only {', and '.join(narrow)}")
    return "; ".join(clues) or None
