"""Changes to a call that should make no difference, each with what it shows if it does."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.simulation import nearest
from knn_conformance.diagnosis.simulation_setup import Array, SimulationSetup
from knn_conformance.diagnosis.traits import Record, without_extra_fields
from knn_conformance.shrink.edits import POINTS, keeping, length
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role
from knn_reference import id_order

_SMALL_TIE = 4
_FAR_FROM_ONE = 2**6

Change = Callable[[AnsweredCall], Sequence[Call]]
"""The calls that together ask the same question. There are none where the change does not apply."""


def _giving(call: Call, changes: Mapping[Role, object]) -> list[Call]:
    # As text, so that the order of fields and the types of numbers count.
    is_new = any(repr(call.given(role, value)) != repr(value) for role, value in changes.items())
    return [call.giving(changes)] if is_new else []


def _on_state(change: Callable[[Record], Record], each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    return _giving(call, {Role.STATE: change(call.given(Role.STATE))}) if call.problem.ids else []


def _in_usual_order(state: Record) -> Record:
    def ordered(record: Record) -> Record:
        return {field: record[field] for field in id_order.SAMPLE_FIELDS if field in record} | record

    return state | {"query": ordered(state["query"]), "samples": list(map(ordered, state["samples"]))}


def _with_plain_ids(state: Record) -> Record:
    samples = state["samples"]
    ordered = sorted((sample["id"] for sample in samples), key=id_order.id_key)
    return state | {"samples": [sample | {"id": f"s{ordered.index(sample['id']):02}"} for sample in samples]}


def _frame_by_frame(each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    states = id_order.trace_states(call.given(Role.STATE)) if len(call.problems) > 1 else []
    return [Call("derive", {Role.STATE.argument: state}) for state in states]


def _query_by_query(each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    count = length(call, "queries")
    return [keeping(call, "queries", [query]) for query in range(count)] if count > 1 else []


def _as_doubles(each: AnsweredCall) -> list[Call]:
    def rounded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rounded(part) for key, part in value.items()}
        if isinstance(value, list):
            return list(map(rounded, value))
        return float(value) if type(value) is int and 2**53 < abs(value) < 2**1023 else value

    call = each.outcome.call
    numbers = {role: rounded(call.given(role)) for role in call.operation.roles if role is not Role.LABELS}
    return _giving(call, {role: value for role, value in numbers.items() if value != call.given(role)})


def _with_plain_labels(each: AnsweredCall) -> list[Call]:
    return _giving(each.outcome.call, {Role.LABELS: each.setups[0].labels.tolist()})


def _without_far_targets(each: AnsweredCall) -> list[Call]:
    call, s = each.outcome.call, each.setups[0]
    targets = call.given(Role.TARGETS)
    if (
        not targets
        or s.y.ndim > 1
        or s.by_radius
        or not (near := nearest(s.distances[each.outcome.row or 0], s.k, "keep"))
    ):
        return []
    # As large as the neighbours' but unlike them, so that taking a wrong row still shows.
    unit = min(float(np.abs(s.y[near]).max()), 1e300) or 1
    others = [value if row in near else unit * (2 + row % 7) for row, value in enumerate(targets)]
    return _giving(call, {Role.TARGETS: others})


def _with_thinner_ties(each: AnsweredCall) -> list[Call]:
    call, s = each.outcome.call, each.setups[0]
    if not call.operation.takes(Role.K) or s.is_novelty:
        return []
    kept = {int(row) for d in s.distances for row in nearest(d, s.k + _SMALL_TIE)}
    is_large = any(len(nearest(d, s.k, "keep")) > s.k + 2 * _SMALL_TIE for d in s.distances)
    return [keeping(call, "rows", sorted(kept))] if is_large and len(kept) < s.row_count else []


def _without_layout(layouts: Sequence[str], each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    return [replace(call, layout=None, expect=None)] if call.layout in layouts else []


def _on_points(change: Callable[[Call, SimulationSetup], Call | None], each: AnsweredCall) -> list[Call]:
    call, s = each.outcome.call, each.setups[0]
    # Moved points would no longer arrive as integers, and that alone may be the cure.
    can_move = call.operation.takes(Role.ROWS) and not s.metric.is_given and call.layout != "integer"
    changed = change(call, s) if can_move else None
    return [changed] if changed else []


def _moved(call: Call, s: SimulationSetup, move: Callable[[Array], Array]) -> Call:
    return call.giving({role: move(points).tolist() for role, points in zip(POINTS, (s.z, s.x), strict=True)})


def _extent(s: SimulationSetup) -> float:
    return float(np.ptp(np.vstack([s.x, s.z]), axis=0).max())


def _nudged(points: Array, s: SimulationSetup, seed: int) -> Array:
    """By much less than any two coordinates differ, so that little changes but the ties."""
    gaps = np.diff(np.unique(np.vstack([s.x, s.z])))
    reach = (gaps.min() if len(gaps) else abs(s.x[0, 0]) or 1) / 8
    return np.asarray(points + reach * np.random.default_rng(seed).uniform(-1, 1, points.shape))


def _without_repeats(call: Call, s: SimulationSetup) -> Call | None:
    is_copy = np.ones(len(s.x), bool)
    is_copy[np.unique(s.x, axis=0, return_index=True)[1]] = False
    rows = np.where(is_copy[:, None], _nudged(s.x, s, 0), s.x)
    return call.giving({Role.ROWS: rows.tolist()}) if is_copy.any() else None


def _off_the_rows(call: Call, s: SimulationSetup) -> Call | None:
    is_on = (s.z[:, None] == s.x).all(axis=2).any(axis=1)
    queries = np.where(is_on[:, None], _nudged(s.z, s, 1), s.z)
    return call.giving({Role.QUERIES: queries.tolist()}) if is_on.any() and not s.within else None


def _without_ties(call: Call, s: SimulationSetup) -> Call | None:
    return _moved(call, s, lambda points: _nudged(points, s, int(points is s.z)))


def _nudging(change: Callable[[Call, SimulationSetup], Call | None], each: AnsweredCall) -> list[Call]:
    """Only where a slight move changes the distances slightly."""
    return _on_points(change, each) if each.setups[0].metric.kind.coordinates in ("any", "nonzero") else []


def _at_the_origin(call: Call, s: SimulationSetup) -> Call | None:
    is_far = np.abs(s.x[0]).max() > _FAR_FROM_ONE * _extent(s)
    return (
        _moved(call, s, lambda points: points - s.x[0]) if is_far and s.metric.kind.ignores_shifts else None
    )


def _at_unit_scale(call: Call, s: SimulationSetup) -> Call | None:
    extent, degree = _extent(s), s.metric.kind.degree
    if (
        degree is None
        or s.metric.box
        or 1 / _FAR_FROM_ONE < extent < _FAR_FROM_ONE**3
        or not 1e-300 < extent < 1e300
    ):
        return None
    factor = math.ldexp(1, 3 - math.frexp(extent)[1])
    lengths = {Role.RADIUS: math.prod([s.r, *[factor] * degree]), Role.BANDWIDTH: s.h * factor}
    return _moved(call, s, lambda points: points * factor).giving(lengths)


MECHANISMS: dict[str, Change] = {
    "memory-order-misread": partial(_without_layout, ("fortran", "strided")),
    "integer-arrays-mishandled": partial(_without_layout, ("integer",)),
    "extra-fields-read": partial(_on_state, without_extra_fields),
    "fields-by-position": partial(_on_state, _in_usual_order),
    "large-integers-unrounded": _as_doubles,
    "trace-differs-from-derive": _frame_by_frame,
    "far-targets-leak": _without_far_targets,
    "label-values-mishandled": _with_plain_labels,
}
"""Each change, under the code of what it shows if it makes the failing calls pass."""
TIES: dict[str, Change] = {
    "when-many-ties": _with_thinner_ties,
    "when-repeated-rows": partial(_nudging, _without_repeats),
    "when-query-on-row": partial(_nudging, _off_the_rows),
    "when-ties": partial(_nudging, _without_ties),
}
TRIGGERS: dict[str, Change] = {
    "when-some-ids": partial(_on_state, _with_plain_ids),
    "when-far-from-origin": partial(_on_points, _at_the_origin),
    "when-some-scales": partial(_on_points, _at_unit_scale),
    "when-among-queries": _query_by_query,
    **TIES,
}
"""The same for changes that show only when the fault arises."""
