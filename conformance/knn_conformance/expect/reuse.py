"""When a stored answer serves a declaration other than the one that it was derived for."""

from functools import lru_cache
from itertools import chain
from typing import Any

from knn_conformance.guest.recipes import row_count
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration, declare
from knn_conformance.spec.operations import GENERIC, Result

# Changes that keep the exact answer, and can only widen its tolerance.
_KEEPING_PASSES = {
    ("ties", "any", "first"),
    ("vote_ties", "any", "smallest"),
    ("excess_k", "any", "clamp"),
    ("arithmetic", "direct", "rescaled"),
}
# These do so too, but can also leave a case unclaimed.
_CANCELLING = {("arithmetic", "direct", "expanded"), ("arithmetic", "direct", "wide")}
_SENSITIVE_TO_CANCELLING = (Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR, Result.DENSITY, Result.LOG_DENSITY)
_FAR_FROM_OVERFLOW = 1e100
_NARROWING = ("precision", "float64", "float32")
_CHOICES = (
    *(Result.NEIGHBOUR_MASK, Result.VOTES, Result.WINNER_MASK, Result.WINNER),
    *(Result.CENTROID, Result.CENTROID_MASK),
)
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
    others = _changes(case, call, declaration) - _KEEPING_PASSES
    if declaration.precision == "float32":
        return others <= {_NARROWING, *_CANCELLING} and _stays_claimed(call) and _is_mild_choice(call)
    return not others or (others <= _CANCELLING and _stays_claimed(call))


def _stays_claimed(call: Call) -> bool:
    operation, args = call.operation, call.args
    is_weighted = operation.inverse_square or args.get("weights", "uniform") != "uniform"
    if is_weighted or operation.result in _SENSITIVE_TO_CANCELLING or "scales" in call.metric:
        return False
    rows = chain(args.get("z", ()), args.get("x", ()))
    return (
        "state" not in args
        and "a" not in args
        and max(map(abs, chain(*rows)), default=0) < _FAR_FROM_OVERFLOW
    )


def _is_mild_choice(call: Call) -> bool:
    """The answer holds no measured number, and no intermediate nears an end of float32."""
    if call.operation.result not in _CHOICES or call.metric.get("name") == "minkowski":
        return False
    values = set().union(*(row for name in "zxd" for row in call.args.get(name, ())))
    return all(1 / _MILD < abs(value) < _MILD for value in values if value)


@lru_cache
def _defaults(profile: str) -> Declaration:
    return declare({"profile": profile})


def _changes(case: Case, call: Call, declaration: Declaration) -> set[Change]:
    """Each key that bears on the call and differs, with its stored and its declared value."""
    assumed = _defaults(declaration.profile)
    if case.declared:
        assumed = assumed.replace(**case.declared)
    keys = ["precision", "arithmetic"]
    if declaration.profile == GENERIC:
        args, result, stored = call.written, call.operation.result, call.expect or {}
        is_given = "z" in args and call.metric.get("name") == "precomputed"
        rows = len(call.args["z"][0]) if is_given else row_count(args["x"])
        bearing = {
            "ties": "tied" in stored or "unclaimed" in stored,
            "vote_ties": result in (Result.WINNER, Result.CENTROID),
            "excess_k": args.get("k", 0) >= rows,
            "zero_distance": args.get("weights", "uniform") != "uniform",
            "lof_duplicates": result is Result.OUTLIER_FACTOR,
        }
        keys += [key for key, bears in bearing.items() if bears]
    pairs = ((key, getattr(assumed, key), getattr(declaration, key)) for key in keys)
    return {(key, old, new) for key, old, new in pairs if old != new}
