"""Changes to a call that should make no difference, each with what it shows if it does."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.simulation import nearest
from knn_conformance.shrink.edits import Args, keeping, length
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Result
from knn_reference import id_order

_SMALL_TIE = 4
_FAR_FROM_ONE = 2**6

Change = Callable[[AnsweredCall], Sequence[Call]]
"""The calls that together ask the same question. There are none where the change does not apply."""


def _on_arguments(change: Callable[[Args, AnsweredCall], Args | None]) -> Change:
    def changed(each: AnsweredCall) -> list[Call]:
        call = each.outcome.call
        args = change(call.args, each)
        return [] if args is None or args == call.args else [Call(call.op, args, call.layout)]

    return changed


def _on_points(change: Callable[[Args, Any, Any], Args | None]) -> Change:
    """`change` also gets the rows and the queries as arrays."""

    def changed(args: Args, each: AnsweredCall) -> Args | None:
        if "x" not in args or each.outcome.call.metric.get("name") in ("precomputed", "hamming"):
            return None
        return change(args, each.setups[0].x, each.setups[0].z)

    return _on_arguments(changed)


def _frame_by_frame(each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    if call.operation.result is not Result.TRACE or not each.is_valid_state:
        return []
    return [Call("derive", {"state": state}) for state in id_order.trace_states(call.args["state"])]


def _query_by_query(each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    count = length(call.args, "queries") if call.op != "apartFrom" else 0
    if count < 2:
        return []
    return [Call(call.op, keeping(call.args, "queries", [query]), call.layout) for query in range(count)]


def _without_extra_fields(args: Args, each: AnsweredCall) -> Args | None:
    if not each.is_valid_state:
        return None

    def bare(record: dict[str, Any], fields: Sequence[str]) -> dict[str, Any]:
        return {field: value for field, value in record.items() if field in fields}

    state = bare(args["state"], id_order.STATE_FIELDS)
    samples = [bare(sample, id_order.SAMPLE_FIELDS) for sample in state["samples"]]
    return {"state": state | {"samples": samples, "query": bare(state["query"], id_order.QUERY_FIELDS)}}


def _in_usual_order(each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    if not each.is_valid_state:
        return []

    def ordered(record: dict[str, Any]) -> dict[str, Any]:
        return {field: record[field] for field in id_order.SAMPLE_FIELDS if field in record} | record

    state = call.args["state"]
    usual = state | {"query": ordered(state["query"]), "samples": list(map(ordered, state["samples"]))}
    return [Call(call.op, {"state": usual})] if repr(usual) != repr(state) else []


def _as_doubles(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: part if key == "labels" else _as_doubles(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_as_doubles, value))
    return float(value) if type(value) is int and 2**53 < abs(value) < 2**1023 else value


def _with_plain_ids(args: Args, each: AnsweredCall) -> Args | None:
    if not each.is_valid_state:
        return None
    samples = args["state"]["samples"]
    ordered = sorted((sample["id"] for sample in samples), key=id_order.id_key)
    renamed = [sample | {"id": f"s{ordered.index(sample['id']):02}"} for sample in samples]
    return {"state": args["state"] | {"samples": renamed}}


def _with_plain_labels(args: Args, each: AnsweredCall) -> Args | None:
    return args | {"labels": each.setups[0].labels.tolist()} if "labels" in args else None


def _without_far_targets(args: Args, each: AnsweredCall) -> Args | None:
    s = each.setups[0]
    if "y" not in args or not (near := nearest(s.distances[each.outcome.row or 0], s.k, "keep")):
        return None
    # As large as the neighbours' but unlike them, so that taking a wrong row still shows.
    unit = min(float(np.abs(s.y[near]).max()), 1e300) or 1
    return args | {
        "y": [value if row in near else unit * (2 + row % 7) for row, value in enumerate(args["y"])]
    }


def _with_thinner_ties(args: Args, each: AnsweredCall) -> Args | None:
    if "k" not in args:
        return None
    s = each.setups[0]
    kept = {int(row) for d in s.distances for row in nearest(d, s.k + _SMALL_TIE)}
    is_large = any(len(nearest(d, s.k, "keep")) > s.k + 2 * _SMALL_TIE for d in s.distances)
    return keeping(args, "rows", sorted(kept)) if is_large else None


def _in_row_order(each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    return [Call(call.op, call.written)] if call.layout in ("fortran", "strided") else []


def _as_floats(each: AnsweredCall) -> list[Call]:
    call = each.outcome.call
    return [Call(call.op, call.written)] if call.layout == "integer" else []


def _moved(args: Args, move: Callable[[Any], Any]) -> Args:
    return args | {name: move(np.array(args[name], float)).tolist() for name in "zx" if name in args}


def _in_the_plane(args: Args, x: Any, z: Any) -> Args | None:
    is_plain_line = x.shape[1] == 1 and "scales" not in args.get("metric", {})
    return _moved(args, lambda points: np.pad(points, ((0, 0), (0, 1)))) if is_plain_line else None


def _at_the_origin(args: Args, x: Any, z: Any) -> Args | None:
    is_far = np.abs(x[0]).max() > _FAR_FROM_ONE * np.ptp(np.vstack([x, z]), axis=0).max()
    is_norm = args.get("metric", {}).get("name") not in ("cosine", "dot")
    return _moved(args, lambda points: points - x[0]) if is_far and is_norm else None


def _at_unit_scale(args: Args, x: Any, z: Any) -> Args | None:
    extent = float(np.ptp(np.vstack([x, z]), axis=0).max())
    if 1 / _FAR_FROM_ONE < extent < _FAR_FROM_ONE**3 or not 1e-300 < extent < 1e300:
        return None
    factor = math.ldexp(1, 3 - math.frexp(extent)[1])
    name = args.get("metric", {}).get("name")
    power = {"sqeuclidean": 2, "dot": 2, "cosine": 0}.get(name, 1)
    lengths = {key: args[key] * math.prod([factor] * power) for key in "rh" if key in args}
    return _moved(args, lambda points: points * factor) | lengths


EXPERIMENTS: dict[str, Change] = {
    "memory-order-misread": _in_row_order,
    "integer-arrays-mishandled": _as_floats,
    "extra-fields-read": _on_arguments(_without_extra_fields),
    "fields-by-position": _in_usual_order,
    "large-integers-unrounded": _on_arguments(lambda args, each: _as_doubles(args)),
    "trace-differs-from-derive": _frame_by_frame,
    "far-targets-leak": _on_arguments(_without_far_targets),
    "label-values-mishandled": _on_arguments(_with_plain_labels),
    "when-some-ids": _on_arguments(_with_plain_ids),
    "when-one-dimension": _on_points(_in_the_plane),
    "when-many-ties": _on_arguments(_with_thinner_ties),
    "when-far-from-origin": _on_points(_at_the_origin),
    "when-some-scales": _on_points(_at_unit_scale),
    "when-among-queries": _query_by_query,
}
"""Each change, under the code of what it shows if it makes the failing calls pass."""


def cut_to(rows: int, each: AnsweredCall) -> Iterator[Call]:
    """The call with that many of its rows: the first, the last, some from all over, and the nearest."""
    call, s = each.outcome.call, each.setups[0]
    everything = range(length(call.args, "rows"))
    if len(everything) <= rows:  # Beside given distances, x can have any length.
        return
    closest = sorted(nearest(s.distances[0 if s.state else each.outcome.row or 0], rows))
    for kept in (
        everything[:rows],
        everything[-rows:],
        everything[:: len(everything) // rows][:rows],
        closest,
    ):
        yield Call(call.op, keeping(call.args, "rows", kept), call.layout)
