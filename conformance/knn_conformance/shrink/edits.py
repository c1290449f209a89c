"""The ways to make a call smaller or plainer. They also serve calls that are malformed on purpose."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from knn_conformance.guest.recipes import RECIPE
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import BY_ROW, ROLES, Role
from knn_conformance.spec.sizes import k_of, outputs_of, sizes_of
from knn_reference.metrics import SQUARED

Axis = Literal["queries", "rows", "dimensions", "classes", "outputs"]
Path = tuple[Any, ...]
"""A role, and then the fields and indices that lead into its argument."""

AXES: tuple[Axis, ...] = ("queries", "rows", "dimensions", "classes", "outputs")
POINTS = (Role.QUERIES, Role.ROWS)
_DIGITS = (1, 2, 3, 5, 8, 12)
_NOT_MEASUREMENTS = (Role.K, Role.ONE_HOT_LABELS, Role.MASK)
_SCALES, _BOX, _MATRIX = ((Role.METRIC, field) for field in ("scales", "box", "inverse_covariance"))
_ENTRIES: dict[Axis, list[Path]] = {
    "queries": [(Role.QUERIES,), (Role.DISTANCES,), (Role.MASK,)],
    "rows": [*((role,) for role in BY_ROW), (Role.STATE, "samples")],
    "dimensions": [(Role.FIRST_POINT,), (Role.SECOND_POINT,), (Role.SCALES,), _SCALES, _BOX, _MATRIX],
    "classes": [],
    "outputs": [],
}
_COLUMNS: dict[Axis, Sequence[Role]] = {
    "queries": (),
    "rows": (Role.DISTANCES, Role.MASK),
    "dimensions": POINTS,
    "classes": (Role.ONE_HOT_LABELS,),
    "outputs": (Role.TARGETS,),
}


def _kind_of_points(call: Call) -> MetricKind | None:
    """None where the call has no matrix of points or of given distances."""
    return metric_kind(call.metric.get("name", SQUARED.name)) if call.operation.takes(Role.ROWS) else None


def _lists_along(call: Call, axis: Axis) -> list[tuple[Path, bool]]:
    """The lists that run along an axis. True marks a matrix whose columns do."""
    entries, columns, roles = _ENTRIES[axis], _COLUMNS[axis], call.operation.roles
    if (kind := _kind_of_points(call)) and kind.is_given:
        given = POINTS if call.operation.is_novelty else roles[:1]
        columns = {"rows": given, "outputs": columns}.get(axis, ())
    if axis == "outputs" and outputs_of(call) is None:
        columns = ()
    if axis == "rows" and roles == (Role.DISTANCES,) and len(d := call.given(roles[0])) == len(d[0]):
        entries = [roles]  # A square matrix may have to stay square.
    found = [(path, False) for path in entries] + [((role,), True) for role in columns]
    return [(path, by_column) for path, by_column in found if _at(call, path) is not None]


def length(call: Call, axis: Axis) -> int:
    """Zero where the call has no such axis, or where malformed input gives it no one length."""
    if call.is_tailored and picking(call, axis, [0]):
        return sizes_of(call)[axis]
    lengths = set()
    for path, by_column in _lists_along(call, axis):
        value = _at(call, path)
        if not isinstance(value, list):
            return 0
        lengths.add(len(value[0]) if by_column else len(value))
    return lengths.pop() if len(lengths) == 1 else 0


def keeping(call: Call, axis: Axis, kept: Sequence[int]) -> Call:
    kind = _kind_of_points(call)
    for path, by_column in _lists_along(call, axis):
        value = _at(call, path)
        smaller = [[row[i] for i in kept] for row in value] if by_column else [value[i] for i in kept]
        if path == _MATRIX:
            smaller = [[row[i] for i in kept] for row in smaller]
        if kind and by_column and axis == "dimensions":
            smaller = [list(kind.valid_point(point)) for point in smaller]
        call = _with(call, path, smaller)
    return call


def picking(call: Call, axis: Axis, kept: Sequence[int]) -> Call | None:
    """As `keeping`, for a tailored call that stays one and so is quick to judge. None where it cannot."""
    roles, kind = call.operation.roles, _kind_of_points(call)
    if axis == "queries" and Role.QUERIES in roles:
        key, cut = "picked", Role.QUERIES
    elif axis == "rows" and kind and not kind.is_given and call.operation.is_within:
        key, cut = "picked_rows", Role.ROWS
    else:
        return None
    recipe = call.written[cut.argument][RECIPE]
    picks = [recipe[key][place] for place in kept] if key in recipe else list(kept)
    return replace(
        call, written=call.written | {cut.argument: {RECIPE: recipe | {"rows": len(picks), key: picks}}}
    )


def lowerable_k(call: Call) -> int:
    """Zero where there is no k to make smaller."""
    k = k_of(call)
    return int(k) if k and not isinstance(k, bool) and 0 < k < 2**31 and k == int(k) else 0


def with_k(call: Call, k: int) -> Call:
    if call.is_tailored and lowerable_k(call):
        return replace(call, written=call.written | {Role.K.argument: k})
    path = (Role.K,) if call.operation.takes(Role.K) else (Role.STATE, "k")
    return _with(call, path, k) if lowerable_k(call) else call


def plainer_settings(call: Call) -> Iterator[Call]:
    for _, field in (path for path in (_SCALES, _BOX) if _at(call, path)):
        yield call.giving({Role.METRIC: {key: part for key, part in call.metric.items() if key != field}})
    if call.given(Role.SAMPLE_WEIGHTS):
        yield call.giving({Role.SAMPLE_WEIGHTS: None})
    if outputs_of(call) == 1:
        yield call.giving({Role.TARGETS: [target for (target,) in call.given(Role.TARGETS)]})
    for role in filter(call.operation.takes, (*POINTS, Role.TARGETS, Role.SAMPLE_WEIGHTS)):
        yield from (_mapped(call, [role], partial(_to_digits, digits)) for digits in _DIGITS)
    kind = _kind_of_points(call)
    if kind and kind.ignores_shifts and (origin := call.given(Role.ROWS)[0][0]):
        moved = _mapped(call, POINTS, lambda value: value - origin)
        if _spelt_length(moved.args) < _spelt_length(call.args):
            yield moved


def number_paths(call: Call) -> Iterator[Path]:
    def within(value: Any, path: Path) -> Iterator[Path]:
        if isinstance(value, dict | list):
            for step, part in value.items() if isinstance(value, dict) else enumerate(value):
                yield from within(part, (*path, step)) if ROLES.get(str(step)) is not Role.K else ()
        elif _is_finite(value):
            yield path

    for role in call.operation.roles:
        yield from within(call.given(role), (role,)) if role not in _NOT_MEASUREMENTS else ()


def plainer_numbers(call: Call, path: Path) -> Iterator[Call]:
    """With that one number made 0, 1, or shorter to write."""
    value = _at(call, path)
    for plainer in dict.fromkeys((0, 1, *(_to_digits(digits, value) for digits in _DIGITS))):
        if (_spelt_length(plainer), abs(plainer)) < (_spelt_length(value), abs(value)):
            yield _with(call, path, plainer)


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and -1e308 < value < 1e308


def _spelt_length(value: object) -> int:
    return len(repr(value))


def _to_digits(digits: int, value: float) -> float:
    short = float(f"{value:.{digits}g}")
    if _spelt_length(short) > _spelt_length(value):
        return value
    return int(short) if short.is_integer() and abs(short) < 1e6 else short


def _at(call: Call, path: Path) -> Any:
    value = call.given(path[0])
    for step in path[1:]:
        value = value.get(step) if isinstance(value, dict) else value[step] if isinstance(step, int) else None
    return value


def _with(call: Call, path: Path, new: object) -> Call:
    def changed(value: Any, steps: Path) -> Any:
        if not steps:
            return new
        copy = value.copy()
        copy[steps[0]] = changed(value[steps[0]], steps[1:])
        return copy

    return call.giving({path[0]: changed(call.given(path[0]), path[1:])})


def _mapped(call: Call, roles: Sequence[Role], change: Callable[[float], float]) -> Call:
    def each(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(each, value))
        return change(value) if _is_finite(value) else value

    return call.giving({role: each(call.given(role)) for role in roles})
