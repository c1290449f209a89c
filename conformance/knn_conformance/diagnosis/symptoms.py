"""Causes that show in a failure itself, or in which calls fail, and need no simulation."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial

from knn_conformance.diagnosis.cause import Cause
from knn_conformance.diagnosis.equivalent_calls import without_extra_fields
from knn_conformance.diagnosis.scopes import size_scopes, stated, valid_problem
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.operations import GENERIC, Role
from knn_conformance.spec.sizes import sizes_of

_LEAST_PASSES = 8
_NEARLY_ALL = 0.9
_LARGE = 64
_VERBS = {Verdict.REFUSED: "refuses valid input", Verdict.CRASH: "crashes", Verdict.TIMEOUT: "hangs"}


def plain_cause(outcome: Outcome) -> Cause | None:
    """What one failure shows by itself."""
    if outcome.verdict is not Verdict.WRONG or not outcome.reply:
        return None
    if outcome.reply.changed:
        return Cause("arguments-changed")
    expectation = outcome.expectation or {}
    if expectation.get("refusal") != "due":
        return None
    rule, _, value = expectation.get("because", "").partition(", not ")
    if outcome.call.operation.profile == GENERIC:  # It has no other refusal.
        return Cause("excess-k-answered", declares={"excess_k": "clamp"})
    if rule.endswith("must be a number"):
        what = {"T": "a boolean", "F": "a boolean", "N": "null", "[": "a list", "{": "a record"}.get(
            value[:1], "text"
        )
        return Cause("non-number-accepted", what)
    rule = re.sub(r"repeats .*", "repeats another", re.sub(r"\[\d+\]", "[i]", rule))
    rule = re.sub(r"has \d+ entries, but (.*) has \d+", r"and \1 differ in length", rule)
    return Cause("malformed-accepted", rule)


def wording(outcome: Outcome) -> str:
    """A failure's message without its numbers and quotations."""
    return re.sub(r"'[^']*'|-?\d[\d.e+-]*", "", outcome.detail)[:120]


def confinement(failed: Sequence[Outcome], passed: Sequence[Outcome]) -> Cause | None:
    """A kind or a size of call that fails, and outside which everything passes."""
    for code, holds in _CONDITIONS.items():
        # Whether an extreme call overflows depends on the order of the program's steps.
        least_share = 0 if code == "when-extreme-magnitudes" else _NEARLY_ALL
        if all(map(holds, failed)) and _share(holds, failed, passed) >= least_share:
            return Cause(code, _VERBS.get(failed[0].verdict, "fails"))
    sized = [
        (_share(scope.holds, failed, passed), scope.size, scope)
        for scope in size_scopes(failed)
        if scope.size
    ]
    for share, (_, least), scope in sorted(sized, key=lambda each: (-each[0], -each[1][1])):
        least_share = 0.15 if least >= _LARGE else 0.4 if len(failed) >= 3 else 1
        if len(failed) >= 2 and share >= least_share:  # One failure is no trend.
            return Cause("when-large", _VERBS.get(failed[0].verdict, "turns wrong"), scope=scope)
    return None


def _share(holds: Callable[[Outcome], bool], failed: Sequence[Outcome], passed: Sequence[Outcome]) -> float:
    """Of the calls in scope, the share that fail; less than any if too few passed outside it."""
    exceptions = sum(map(holds, passed))
    return len(failed) / (len(failed) + exceptions) if len(passed) - exceptions >= _LEAST_PASSES else -1


def _excess(outcome: Outcome) -> int:
    problem = valid_problem(outcome)
    return problem.k - problem.available if problem and problem.k is not None else -1


def _ids(outcome: Outcome) -> Sequence[str]:
    return problem.ids if (problem := valid_problem(outcome)) else ()


def _ids_collide(change: Callable[[str], str], outcome: Outcome) -> bool:
    return len(set(map(change, _ids(outcome)))) < len(_ids(outcome))


def _has_extra_field(outcome: Outcome) -> bool:
    state = outcome.call.given(Role.STATE)
    return bool(_ids(outcome)) and without_extra_fields(state) != state


_CONDITIONS: dict[str, Callable[[Outcome], bool]] = {
    "when-integer-arrays": lambda o: o.call.layout == "integer",
    "when-not-contiguous": lambda o: o.call.layout in ("fortran", "strided"),
    "when-extreme-magnitudes": lambda o: (o.expectation or {}).get("range") == "full",
    "when-k-exceeds-rows": lambda o: _excess(o) > 0,
    "when-k-is-zero": lambda o: sizes_of(o.call).get("k") == 0,
    "when-k-equals-rows": lambda o: _excess(o) == 0,
    "when-k-reaches-rows": lambda o: _excess(o) >= 0,
    "when-single-row": lambda o: sizes_of(o.call).get("rows") == 1,
    "when-single-query": lambda o: sizes_of(o.call).get("queries") == 1,
    "when-single-class": lambda o: sizes_of(o.call).get("classes") == 1,
    "when-k-has-a-point": lambda o: isinstance(stated(o.call, Role.K), float),
    "when-provenance-empty": lambda o: bool(_ids(o)) and not o.call.given(Role.STATE)["provenance"],
    "when-extra-field": _has_extra_field,
    "when-lone-surrogate": lambda o: any(re.search("[\ud800-\udfff]", name) for name in _ids(o)),
    "when-ids-differ-in-space": partial(_ids_collide, str.strip),
    "when-ids-differ-in-case": partial(_ids_collide, str.lower),
    "when-ids-differ-in-form": partial(_ids_collide, partial(unicodedata.normalize, "NFC")),
}
