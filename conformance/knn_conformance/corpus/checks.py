"""Checks the calls of a file that a person wrote or edited, and derives the answers that it lacks."""

import re
from dataclasses import replace
from typing import Any

from knn_conformance.answers import derive
from knn_conformance.corpus.folding import stand_in
from knn_conformance.corpus.mistakes import Mistake, inside
from knn_conformance.corpus.sizes import check_work
from knn_conformance.corpus.stored import check_answer
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import declare
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.history import Fold
from knn_conformance.spec.operations import CREATE, Role
from knn_reference import MalformedInput
from knn_reference.id_order import STATE_FIELDS

_LEADING_PLACE = re.compile(r"(\w+(?:\[\d+\]|\.\w+)*) (.*)", re.DOTALL)
_RENEW = "delete its expect, or run `knncheck generate FILE --out DIR`"
_INPUTS_ONLY = "write the inputs only, and delete expect: knncheck works out the exact answer"


def checked_step(fold: Fold, call: Call) -> Call:
    """Make the next step of a history, and give the call to derive its answer from."""
    if (call.op == CREATE) != (call.step == 0):
        raise Mistake(f"a history has {CREATE} as its first call, and nowhere else", "op")
    try:
        asked = stand_in(fold, call)
    except MalformedInput as error:
        raise _at_argument(call, str(error)) from None
    check_work(call, len(fold.index.rows))
    return replace(asked, expect=call.expect)


def checked_call(case: Case, call: Call, asked: Call, is_current: bool | None, renew: bool) -> Call:
    """The call with its answer, which is that of `asked`. With `renew`, a stored one gives way to a golden.

    `is_current` says whether the stored digest fits the inputs, and is None where there is none.
    """
    by_hand = is_current is None
    if call.expect is None or renew:
        derived = _derived(case, asked, enumerated=renew, by_hand=by_hand)
        # An answer for other keys is left to the judge, which rounds the inputs first.
        return replace(call, expect=None if case.declared else derived)
    resembles_one = isinstance(call.expect, dict) and call.expect.keys() & Expectation.__annotations__
    if by_hand and not resembles_one:
        raise Mistake("this is not an answer as knncheck stores it", "expect", hint=_INPUTS_ONLY)
    if is_current is False:
        raise Mistake("the inputs have changed since this answer was stored", "expect", hint=_RENEW)
    # The judge derives a history's answers itself, so an altered one would otherwise go unnoticed.
    derived_now = _derived(case, asked, enumerated=False, by_hand=True) if by_hand or call.history else None
    try:
        with inside("expect"):
            check_answer(call)
    except Mistake as mistake:
        mistake.hint = mistake.hint or (_INPUTS_ONLY if by_hand else None)
        raise
    if not derived_now or case.declared:
        return call
    if _exact_parts(derived_now) != _exact_parts(call.expect):
        raise Mistake("this is not the exact answer for these inputs", "expect", hint=_RENEW)
    # Other inputs can have the same exact answer, but other ties and tolerances.
    return replace(call, expect=derived_now) if by_hand else call


def _exact_parts(expect: Expectation) -> list[Any]:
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
