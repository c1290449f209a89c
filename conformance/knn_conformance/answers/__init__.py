"""The one table of kinds of answer, and what most callers want of them."""

import threading
from decimal import localcontext
from typing import Any

from knn_conformance.answers import (
    averages,
    centroids,
    densities,
    id_order,
    index,
    lists,
    masks,
    matrices,
    outliers,
    votes,
)
from knn_conformance.answers.kind import AnswerKind, excess_k, part_at
from knn_conformance.answers.plain import PlainProgram
from knn_conformance.expect.intervals import CONTEXT, Unjudgeable
from knn_conformance.guest.clouds import CLOUD, LONG_SHAPES
from knn_conformance.guest.recipes import RECIPE
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Result, Role

_LAST = threading.local()

ANSWER_KINDS: dict[Result, AnswerKind] = {
    Result.NEIGHBOUR_MASK: masks.NeighbourMask(),
    Result.WEIGHTS: masks.Weights(),
    Result.NEIGHBOUR_LIST: lists.NeighbourList(),
    Result.RADIUS_LIST: lists.RadiusList(),
    Result.VOTES: votes.Votes(),
    Result.WINNER_MASK: votes.WinnerMask(),
    Result.WINNER: votes.Winner(),
    Result.SHARES: votes.Shares(),
    Result.AVERAGE: averages.Average(),
    Result.CENTROID_MASK: centroids.CentroidMask(),
    Result.CENTROID: centroids.Centroid(),
    Result.K_DISTANCE: outliers.KDistance(),
    Result.REACH: outliers.Reach(),
    Result.LOCAL_DENSITY: outliers.LocalDensity(),
    Result.OUTLIER_FACTOR: outliers.OutlierFactor(),
    Result.DENSITY: densities.Density(is_logarithm=False),
    Result.LOG_DENSITY: densities.Density(is_logarithm=True),
    Result.COUNTS: matrices.Counts(),
    Result.PUSHED_DIAGONAL: matrices.PushedDiagonal(),
    Result.DISTANCE: id_order.Distance(),
    Result.DERIVATION: id_order.Derivation(),
    Result.TRACE: id_order.Trace(),
    Result.CHANGE: index.Change(),
    Result.COUNT: index.RowCount(),
    Result.ID_LIST: index.IdList(lists.NeighbourList()),
    Result.ID_RADIUS_LIST: index.IdList(lists.RadiusList()),
}


def answer_kind(call: Call) -> AnswerKind:
    return ANSWER_KINDS[call.operation.result]


def derive(call: Call, declaration: Declaration, enumerated: bool = False) -> Expectation:
    """All that a correct program may answer.

    Raises MalformedInput where the profile does not say what becomes of malformed input.
    """
    try:
        with localcontext(CONTEXT):
            return answer_kind(call).expect(call, declaration, enumerated)
    except Unjudgeable as reason:
        return Expectation(unclaimed=str(reason))


def plain_program(call: Call, declaration: Declaration) -> PlainProgram | None:
    """For a tailored call, a program whose answers are right. None where only a derivation can tell."""
    if not call.is_tailored or declaration.arithmetic == "exact":
        return None
    shape = call.written[call.operation.arguments[0]][RECIPE][CLOUD]["shape"]
    return (
        None
        if declaration.precision == "float32" and shape in LONG_SHAPES
        else recent_program(call, declaration)
    )


def recent_program(call: Call, declaration: Declaration) -> PlainProgram:
    """A call is looked at before and after its reply, and its distances need only be computed once."""
    plain = getattr(_LAST, "plain", None)
    if plain is None or plain.call is not call or plain.declaration is not declaration:
        plain = _LAST.plain = PlainProgram(call, declaration)
    return plain


def accepted(call: Call, declaration: Declaration) -> Expectation | None:
    """The answers that are clearly right, where there is a `plain_program`."""
    plain = plain_program(call, declaration)
    return accepted_by(plain) if plain else None


def accepted_by(plain: PlainProgram) -> Expectation:
    call = plain.call
    excess = excess_k(plain.declaration, k, plain.available) if (k := call.given(Role.K)) else {}
    return excess if excess.get("refusal") == "due" else excess | answer_kind(call).accepted(plain)


def favouring(call: Call, clear: Expectation, result: Any, declaration: Declaration) -> Expectation:
    """What `accepted` gave, with the result's own choice among ties wherever that is clearly right."""
    if clear.get("refusal") == "due" or part_at(result, "indices") == clear.get("indices"):
        return clear
    return answer_kind(call).favouring(recent_program(call, declaration), clear, result)


def match(call: Call, expectation: Expectation, result: Any, declaration: Declaration) -> bool:
    """True for the exact answer and False for another admissible one. Anything else raises Mismatch."""
    return answer_kind(call).matcher(call, declaration)(expectation, result)


def golden(call: Call, expectation: Expectation) -> Any:
    """The exact answer in the result's own shape, as nearest doubles. None where there is no answer."""
    kind = answer_kind(call)
    return kind.golden(call, expectation) if expectation.keys() & kind.stored else None
