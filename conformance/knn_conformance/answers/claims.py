"""Which calls a declaration claims, as what input, and against which expectation."""

import math
from array import array
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from knn_conformance.answers import accepted, accepted_by, derive, plain_program, recent_program, reuse
from knn_conformance.answers.confirming import confirmed
from knn_conformance.answers.ordinary import is_ordinary
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.labels import NoSuchLabels, relabelled
from knn_conformance.spec.operations import Role
from knn_reference import MalformedInput

_WHOLE_NUMBERS = {
    role.argument for role in (Role.K, Role.LABELS, Role.DIMENSIONS, Role.IDS, Role.TAGS, Role.WHERE)
}


def prepare(
    case: Case, call: Call, declaration: Declaration, provisional: bool = False
) -> tuple[Call, Expectation]:
    """The call as the candidate gets it, and what it may answer. An unclaimed call says so, and why.

    A provisional expectation is quicker to get, but only a pass against it is final.
    """
    if reason := declaration.excludes(call):
        return call, Expectation(unclaimed=reason)
    try:
        call = relabelled(call, declaration.labels)
    except NoSuchLabels as reason:
        return call, Expectation(unclaimed=str(reason))
    if call.is_tailored and provisional and (clearly_right := accepted(call, declaration)):
        return call, clearly_right
    call = call.spelt_out() if call.is_tailored else call
    try:
        sent = as_float32(call) if declaration.precision == "float32" else call
    except OverflowError:
        return call, Expectation(unclaimed="an input overflows float32")
    serves = reuse.fits(case, call, declaration) or (
        provisional and sent is call and reuse.keeps_passes(case, call, declaration)
    )
    if provisional and not serves and (clearly_right := _from_arrays(call, sent, declaration)):
        return sent, clearly_right
    expectation = call.expect if call.expect and serves else _derived(case, call, sent, declaration)
    return sent, _within_range(expectation, declaration)


class _FromArrays(dict[str, Any]):
    """The plain program's expectation for a stored call."""


def _from_arrays(call: Call, sent: Call, declaration: Declaration) -> Expectation | None:
    try:
        if not (call.expect and is_ordinary(call, sent, declaration)):
            return None
    except (MalformedInput, ValueError, TypeError):  # The derivation says what is wrong with the input.
        return None
    found = accepted_by(recent_program(sent, declaration))
    # Its rows must be the exact ones, and not only admissible, for its verdict to be `pass`.
    if sent is call and found.get("indices") != call.expect.get("indices"):
        return None
    return cast(Expectation, _FromArrays(found | ({"tied": True} if "tied" in call.expect else {})))


def is_from_arrays(sent: Call, provisional: Expectation) -> bool:
    return sent.is_tailored or isinstance(provisional, _FromArrays)


def settled(
    case: Case, index: int, sent: Call, provisional: Expectation, result: Any, declaration: Declaration
) -> Expectation:
    """The expectation that gives the final verdict on a result that did not pass the provisional one."""
    if plain := plain_program(sent, declaration):
        return _within_range(confirmed(plain, provisional, result), declaration)
    call = case.calls[index]
    is_final = provisional is not call.expect and not is_from_arrays(sent, provisional)
    return provisional if is_final else prepare(case, call, declaration)[1]


def _within_range(expectation: Expectation, declaration: Declaration) -> Expectation:
    if expectation.get("range") == "full" and declaration.range != "full":
        return Expectation(unclaimed="needs range full")
    return expectation


def as_float32(call: Call) -> Call:
    """The call with its numbers rounded. Raises OverflowError if one does not fit."""
    rounded = _rounded(call.args)
    changed = {name: value for name, value in rounded.items() if value != call.args[name]}
    return replace(call, written=call.written | changed, expect=None) if changed else call


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: part if key in _WHOLE_NUMBERS else _rounded(part) for key, part in value.items()}
    if isinstance(value, list):
        numbers = list(chain.from_iterable(value)) if set(map(type, value)) == {list} else value
        if set(map(type, numbers)) <= {int, float} and max(map(abs, numbers), default=0) < 1e38:
            singles = array("f", numbers).tolist()
            if singles == numbers:
                return value
            if numbers is value:
                return singles
        return [_rounded(part) for part in value]
    if type(value) not in (int, float) or not -1.8e308 < value < 1.8e308:
        return value
    single = array("f", [value])[0]
    if math.isinf(single):
        raise OverflowError
    return value if single == value else single


def _derived(case: Case, call: Call, sent: Call, declaration: Declaration) -> Expectation:
    try:
        return derive(sent, declaration)
    except MalformedInput as error:
        if sent is call:
            raise KnncheckError(f"{case.id}: {call.op}: {error}") from error
        return Expectation(unclaimed="rounding to float32 makes the input malformed")
