"""Checks the calls of a file that a person wrote or edited, and derives the answers that it lacks."""

import re
from dataclasses import replace
from typing import Any

from knn_conformance.answers import derive
from knn_conformance.corpus.mistakes import Mistake, inside
from knn_conformance.corpus.records import digest
from knn_conformance.corpus.stored import check_answer
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import declare
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_reference import MalformedInput
from knn_reference.id_order import STATE_FIELDS

_LEADING_PLACE = re.compile(r"(\w+(?:\[\d+\]|\.\w+)*) (.*)", re.DOTALL)
_RENEW = "delete its expect, or run `knncheck generate FILE --out DIR`"
_INPUTS_ONLY = "write the inputs only, and delete expect: knncheck works out the exact answer"


def checked_call(case: Case, call: Call, stored_digest: Any, renew: bool) -> Call:
    """The call with its answer. With `renew`, a stored one gives way to a golden derived now."""
    if call.expect is None or renew:
        derived = _derived(case, call, enumerated=renew, by_hand=stored_digest is None)
        # An answer for other keys is left to the judge, which rounds the inputs first.
        return replace(call, expect=None if case.declared else derived)
    resembles_one = isinstance(call.expect, dict) and call.expect.keys() & Expectation.__annotations__
    if stored_digest is None and not resembles_one:
        raise Mistake("this is not an answer as knncheck stores it", "expect", hint=_INPUTS_ONLY)
    if stored_digest not in (None, digest(call, case.declared)):
        raise Mistake("the inputs have changed since this answer was stored", "expect", hint=_RENEW)
    derived_now = _derived(case, call, enumerated=False, by_hand=True) if stored_digest is None else None
    try:
        with inside("expect"):
            check_answer(call)
    except Mistake as mistake:
        mistake.hint = mistake.hint or (_INPUTS_ONLY if stored_digest is None else None)
        raise
    if not derived_now or case.declared:
        return call
    if _goldens(derived_now) != _goldens(call.expect):
        raise Mistake("this is not the exact answer for these inputs", "expect", hint=_RENEW)
    # Other inputs can have the same exact answer, but other ties and tolerances.
    return replace(call, expect=derived_now)


def _goldens(expect: Expectation) -> list[Any]:
    """The exact answer alone, without what a later release may bound more tightly."""
    frames = expect.get("frames", [])
    parts = [expect, *frames, *(frame["regression"] or {} for frame in frames)]
    return [part.get(key) for part in parts for key in ("ids", "indices", "nearest", "order", "votes")]


def _derived(case: Case, call: Call, enumerated: bool, by_hand: bool) -> Expectation:
    """The answer under the profile's defaults. The reference is the one judge of what is malformed."""
    try:
        derived = derive(call, declare({"profile": case.profile}), enumerated=enumerated)
    except MalformedInput as error:
        raise _at_argument(call, str(error)) from None
    written = call.expect.get("refusal") if isinstance(call.expect, dict) else None
    if derived.get("refusal") == "due" and written is None:
        # Otherwise a typing error would quietly turn the case into a test of refusal.
        hint = "to test that this input is refused, add `expect: {refusal: due}` to the call"
        raise _at_argument(call, derived.get("because", "the input must be refused"), hint)
    if by_hand and written == "due" and "refusal" not in derived:
        raise Mistake("the input is valid, so no refusal is due", "expect")
    return derived


def _at_argument(call: Call, complaint: str, hint: str | None = None) -> Mistake:
    """A complaint such as `x[2] is empty`, placed at the value that it starts with."""
    if match := _LEADING_PLACE.fullmatch(complaint):
        place = [int(step) if step.isdigit() else step for step in re.findall(r"\w+", match[1])]
        if call.operation.takes(Role.STATE) and place[0] in STATE_FIELDS:
            place.insert(0, Role.STATE.argument)
        if place[0] in call.written and not match[2].startswith("-"):
            return Mistake(match[2], "args", *place, hint=hint)
    return Mistake(complaint, "args", hint=hint)
