"""How large a call is. Nothing is checked here, so a call that must be refused has sizes too."""

from typing import Any

from knn_conformance.guest.recipes import RECIPE, is_cloud, is_recipe
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import INDEX, Role
from knn_reference.metrics import GIVEN


def sizes_of(call: Call) -> dict[str, int]:
    """Those of rows, queries, k, dimensions and classes that the call has."""
    lists = _counted(call) | {"classes": _classes(call)}
    sizes = {name: len(value) for name, value in lists.items() if isinstance(value, list | range)}
    k = k_of(call)
    return sizes | ({"k": int(k)} if k is not None and abs(k) < 2**53 else {})


def k_of(call: Call) -> float | None:
    k = call.given(Role.K, _state_field(call, "k"))
    return k if isinstance(k, int | float) else None


def dimensions_of(call: Call) -> int | None:
    """None where the distances are given."""
    if call.history:
        return int(call.history[0].given(Role.DIMENSIONS))
    point = _counted(call).get("dimensions")
    if isinstance(point, list | range):
        return len(point)
    return 2 if call.operation.takes(Role.STATE) or call.operation.takes(Role.FIRST_POINT) else None


def rows_of(call: Call) -> int:
    rows = _counted(call).get("rows")
    return len(rows) if isinstance(rows, list | range) else 0


def outputs_of(call: Call) -> int | None:
    """The columns of its targets. None unless those are a matrix."""
    written: Any = call.written.get(Role.TARGETS.argument)
    first = range(written[RECIPE].get("columns", 0)) or None if is_cloud(written) else _first_target(call)
    return len(first) if isinstance(first, list | range) else None


def _first_target(call: Call) -> Any:
    targets = call.given(Role.TARGETS)
    return targets[0] if isinstance(targets, list) and targets else None


def bulk_of(call: Call) -> int:
    """Roughly the length of its arguments as text."""
    if call.history:
        return call.history.bulk[call.step]
    if call.is_tailored:
        sizes = sizes_of(call)
        return 100 + 8 * (sizes["rows"] + sizes["queries"]) * sizes.get("dimensions", sizes["queries"])
    if any(map(is_recipe, call.written.values())):
        return 1000 + 4 * sum(size for name, size in sizes_of(call).items() if name != "k")
    return len(repr(call.written))


def _counted(call: Call) -> dict[str, Any]:
    """For each size, a list of that length."""
    if call.operation.profile == INDEX:
        sizes = {
            "rows": range(call.history.alive[call.step] if call.history else 0),
            "dimensions": range(dimensions_of(call) or 0) if call.history else None,
        }
        return sizes | {"queries": call.given(Role.QUERIES)}
    if call.operation.takes(Role.STATE):
        return {"rows": _state_field(call, "samples")}
    if call.operation.takes(Role.FIRST_POINT):
        return {"dimensions": call.given(Role.FIRST_POINT)}
    first = call.operation.roles[0]
    queries, columns = _shape(call, first)
    if not call.operation.takes(Role.ROWS) or call.metric.get("name") == GIVEN.name:
        return {"rows": columns, "queries": queries}
    return {"rows": _shape(call, Role.ROWS)[0], "queries": queries, "dimensions": columns}


def _shape(call: Call, role: Role) -> tuple[range, range]:
    written = call.written[role.argument]
    if is_cloud(written):
        return range(written[RECIPE]["rows"]), range(written[RECIPE]["columns"])
    matrix = call.given(role)
    return range(len(matrix)), range(len(matrix[0]))


def _classes(call: Call) -> range | None:
    if call.operation.takes(Role.ONE_HOT_LABELS):
        return _shape(call, Role.ONE_HOT_LABELS)[1]
    if not call.operation.takes(Role.LABELS):
        return None
    written = call.written[Role.LABELS.argument]
    return range(written[RECIPE]["classes"] if is_cloud(written) else len(set(call.given(Role.LABELS))))


def _state_field(call: Call, name: str) -> Any:
    state = call.given(Role.STATE)
    return state.get(name) if isinstance(state, dict) else None
