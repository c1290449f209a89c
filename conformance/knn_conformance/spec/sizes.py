"""How large a call is. Nothing is checked here, so a call that must be refused has sizes too."""

from typing import Any

from knn_conformance.guest.recipes import is_recipe
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role
from knn_reference.metrics import GIVEN


def sizes_of(call: Call) -> dict[str, int]:
    """Those of rows, queries, k, dimensions and classes that the call has."""
    lists = _counted(call) | {"classes": _classes(call)}
    sizes = {name: len(value) for name, value in lists.items() if isinstance(value, list)}
    k = k_of(call)
    return sizes | ({"k": int(k)} if k is not None and abs(k) < 2**53 else {})


def k_of(call: Call) -> float | None:
    k = call.given(Role.K, _state_field(call, "k"))
    return k if isinstance(k, int | float) else None


def dimensions_of(call: Call) -> int | None:
    """None where the distances are given."""
    point = _counted(call).get("dimensions")
    if isinstance(point, list):
        return len(point)
    return 2 if call.operation.takes(Role.STATE) or call.operation.takes(Role.FIRST_POINT) else None


def rows_of(call: Call) -> int:
    return len(_counted(call)["rows"])


def bulk_of(call: Call) -> int:
    """Roughly the length of its arguments as text."""
    if any(map(is_recipe, call.written.values())):
        return 1000 + 4 * sum(size for name, size in sizes_of(call).items() if name != "k")
    return len(repr(call.written))


def _counted(call: Call) -> dict[str, Any]:
    """For each size, a list of that length."""
    if call.operation.takes(Role.STATE):
        return {"rows": _state_field(call, "samples")}
    if call.operation.takes(Role.FIRST_POINT):
        return {"dimensions": call.given(Role.FIRST_POINT)}
    queries = call.given(call.operation.roles[0])
    if not call.operation.takes(Role.ROWS) or call.metric.get("name") == GIVEN.name:
        return {"rows": queries[0], "queries": queries}
    return {"rows": call.given(Role.ROWS), "queries": queries, "dimensions": queries[0]}


def _classes(call: Call) -> list[Any] | None:
    if call.operation.takes(Role.ONE_HOT_LABELS):
        return list(call.given(Role.ONE_HOT_LABELS)[0])
    return list(set(call.given(Role.LABELS))) if call.operation.takes(Role.LABELS) else None


def _state_field(call: Call, name: str) -> Any:
    state = call.given(Role.STATE)
    return state.get(name) if isinstance(state, dict) else None
