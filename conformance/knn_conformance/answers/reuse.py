"""When a stored answer serves a declaration other than the one that it was derived for."""

from functools import lru_cache
from itertools import chain
from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.metrics import metric_kind
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration, declare
from knn_conformance.spec.operations import ID_ORDER, Role

# These changes keep the exact answer and only widen its tolerance, but can leave a case unclaimed.
_CANCELLING = {("arithmetic", "direct", "expanded"), ("arithmetic", "direct", "wide")}
_FAR_FROM_OVERFLOW = 1e100
_NARROWING = ("precision", "float64", "float32")
_MILD = 1e6

Change = tuple[str, Any, Any]


def fits(case: Case, call: Call, declaration: Declaration) -> bool:
    """The stored answer is the very one that would be derived."""
    return bool(call.expect) and not _changes(case, call, declaration)


def keeps_passes(case: Case, call: Call, declaration: Declaration) -> bool:
    """What passes the stored answer passes the one that would be derived, so only the rest need that.

    The call must be one that the declared precision leaves as it is.
    """
    if not call.expect or call.expect.keys() & {"unclaimed", "bounded"}:
        return False
    changes = _changes(case, call, declaration)
    others = {(key, old, new) for key, old, new in changes if (old, new) not in KEYS[key].keeps_passes}
    if declaration.precision == "float32":
        return others <= {_NARROWING, *_CANCELLING} and _stays_claimed(call) and _is_mild_choice(call)
    return not others or (others <= _CANCELLING and _stays_claimed(call))


def _stays_claimed(call: Call) -> bool:
    operation = call.operation
    is_weighted = operation.inverse_square or call.given(Role.WEIGHTS, "uniform") != "uniform"
    if is_weighted or answer_kind(call).needs_distances_near_zero or call.metric.keys() - {"name", "p"}:
        return False
    coordinates = chain(*call.given(Role.QUERIES, ()), *call.given(Role.ROWS, ()))
    return operation.profile != ID_ORDER and max(map(abs, coordinates), default=0) < _FAR_FROM_OVERFLOW


def _is_mild_choice(call: Call) -> bool:
    """The answer holds no measured number, and no intermediate nears an end of float32."""
    if not answer_kind(call).is_choice or (call.metric and metric_kind(call.metric["name"]).takes_power):
        return False
    matrices = (call.given(role, ()) for role in (Role.QUERIES, Role.ROWS, Role.DISTANCES))
    return all(1 / _MILD < abs(value) < _MILD for value in set().union(*chain(*matrices)) if value)


def _changes(case: Case, call: Call, declaration: Declaration) -> list[Change]:
    """Each key that affects the call and differs, with its stored and its declared value."""
    assumed = _defaults(declaration.profile)
    if case.declared:
        assumed = assumed.replace(**case.declared)
    return [
        (name, old, new)
        for name, old, new in _differences(assumed, declaration)
        if KEYS[name].affects(call) and not KEYS[name].spares(call, old, new)
    ]


@lru_cache
def _defaults(profile: str) -> Declaration:
    return declare({"profile": profile})


@lru_cache
def _differences(assumed: Declaration, declaration: Declaration) -> list[Change]:
    names = (name for name, key in KEYS.items() if not key.selects_calls)
    pairs = ((name, getattr(assumed, name), getattr(declaration, name)) for name in names)
    return [(name, old, new) for name, old, new in pairs if old != new]
