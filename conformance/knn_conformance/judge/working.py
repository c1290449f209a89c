"""How the reference gets from one query to its answer: distances, order, selection, votes and weights."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from knn_conformance.expect.scene import Point, Scene, scene_of
from knn_conformance.expect.sheets import states_of
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Result
from knn_reference import MalformedInput, generic, id_order
from knn_reference.aggregation import Guard, tally, weigh
from knn_reference.algebra import Exact, total
from knn_reference.metrics import Metric
from knn_reference.outliers import Neighbourhoods
from knn_reference.selection import select

_ON_SHEETS = (Result.DERIVATION, Result.TRACE)
_ON_REACHES = (Result.REACH, Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR)
_MOST_MEMBERS = 100

Column = Mapping[int, Any] | Sequence[Any]


@dataclass(frozen=True)
class Entry:
    """One row, as the query sees it."""

    row: int
    name: int | str
    """Its row number, its ID or its class."""
    place: int
    """Where it comes in the order, from 0."""
    rank: int
    """One more than the number of rows that are strictly nearer, so exact ties share a rank."""
    point: Point | None
    distance: Exact
    chosen: bool
    values: Mapping[str, Any]
    """What else it brings to the answer, such as its label, target or weight."""


@dataclass(frozen=True)
class Working:
    noun: str
    """What the entries are: row, sample or class."""
    metric: Metric
    query: Point | None
    """None where the distances are given."""
    entries: Sequence[Entry]
    """Nearest first. Of many rows, only those that matter most."""
    available: int
    k: int | None
    ties: str
    """keep, first, last, any, or id."""
    chosen: Sequence[int | str]
    level: Sequence[int | str]
    """The rows that are exactly as far as the farthest chosen one."""
    farthest: Exact | None
    """The distance of the farthest chosen row, or the one distance that was asked for."""
    radius: float | None
    bandwidth: float | None
    guard: Guard | None
    """What keeps a divisor from zero, where it may have acted."""
    totals: Mapping[str, Any]
    """What the chosen rows add up to, such as the votes of each class."""
    members: Sequence[Point]
    """Some of the points behind the class means."""


def working_of(
    call: Call,
    declaration: Declaration,
    query: int = 0,
    most: int = 10,
    claimed: Collection[int] | None = None,
) -> Working | None:
    """The working of one query, point or frame. None if nothing is measured, or the input is malformed.

    It lists at most `most` rows. Those on which `claimed`, someone's selection, differs are kept first.
    """
    call, query = _alone(call, query)
    try:
        scene = scene_of(call, declaration)
        return None if scene is None else _work(call, scene, query, most, claimed)
    except MalformedInput:
        return None


def _alone(call: Call, query: int) -> tuple[Call, int]:
    """The call cut down to one query, where the others do not bear on it, and that query's new number."""
    if call.operation.result is Result.TRACE:
        return Call("derive", {"state": states_of(call)[query]}), 0
    for name in ("z", "d"):
        if name in call.args:
            return Call(call.op, call.args | {name: call.args[name][query : query + 1]}), 0
    return call, query


def _work(call: Call, scene: Scene, query: int, most: int, claimed: Collection[int] | None) -> Working:
    distances = scene.table[query]
    keys = distances.keys
    noun, names = _names(call, scene)
    order, chosen = _order_and_selection(call, scene, query)
    if scene.ties == "any" and scene.k and claimed is not None:
        order = _favouring(order, keys, set(claimed))
        chosen = order[: len(chosen)]
    columns, totals = _aggregation(call, scene, query, chosen)
    disputed = set() if claimed is None else set(claimed).symmetric_difference(chosen)
    deciding = order if call.operation.result is Result.DISTANCE else chosen
    ordered_keys = [keys[row] for row in order]
    entries = [
        Entry(
            row=row,
            name=names[row],
            place=place,
            rank=bisect_left(ordered_keys, keys[row]) + 1,
            point=scene.rows[row] if scene.rows else None,
            distance=distances.value(row),
            chosen=row in chosen,
            values={name: column[row] for name, column in columns.items() if _holds(column, row)},
        )
        for place, row in _telling_rows(order, len(chosen), disputed, most)
    ]
    return Working(
        noun=noun,
        metric=scene.metric,
        query=scene.queries[query] if scene.rows else None,
        entries=entries,
        available=len(order),
        k=scene.k,
        ties="id" if call.operation.result in _ON_SHEETS else scene.ties,
        chosen=[names[row] for row in chosen],
        level=[names[row] for row in order if chosen and keys[row] == keys[chosen[-1]]],
        farthest=distances.value(deciding[-1]) if deciding else None,
        radius=call.args.get("r"),
        bandwidth=scene.bandwidth,
        guard=_guard(call, scene, distances.value(chosen[0])) if chosen else None,
        totals=totals,
        members=[point for points in scene.members for point in points][:_MOST_MEMBERS],
    )


def _guard(call: Call, scene: Scene, least: Exact) -> Guard | None:
    if call.operation.result in (Result.LOCAL_DENSITY, Result.OUTLIER_FACTOR):
        guard = scene.density_guard
    elif scene.weights != "uniform":
        guard = scene.weight_guard
    else:
        return None
    divisor = least * least if scene.weights == "inverse-square" else least
    return guard if guard.rule == "add" or divisor <= guard.epsilon else None


def _holds(column: Column, row: int) -> bool:
    return row in column if isinstance(column, Mapping) else bool(column)


def _names(call: Call, scene: Scene) -> tuple[str, Sequence[int | str]]:
    if call.operation.result in _ON_SHEETS:
        return "sample", [sample["id"] for sample in call.args["state"]["samples"]]
    if scene.members:
        return "class", scene.classes
    return "row", range(len(scene.table[0].keys))


def _order_and_selection(call: Call, scene: Scene, query: int) -> tuple[list[int], list[int]]:
    keys, kind = scene.table[query].keys, call.operation.result
    if kind in _ON_SHEETS:
        sheet = id_order.read_sheet(call.args["state"])
        derived = id_order.conclude(sheet, keys, keys)
        ids = [sample.id for sample in sheet.samples]
        order = [ids.index(row["id"]) for row in derived["rows"]]
        return order, order[: len(derived["selectedIds"])]
    itself = query if scene.within else None
    order = select(keys, len(keys), scene.ties, without=itself, enumerated=False)
    if kind is Result.RADIUS_LIST:
        return order, generic.radius(*call.args.values())["indices"][0]
    return order, select(keys, scene.k or 0, scene.ties, without=itself, enumerated=False)


def _favouring(order: list[int], keys: Sequence[Any], claimed: set[int]) -> list[int]:
    """Of the orders that `any` allows, the one nearest a claim, so that a legal tie is never blamed."""
    return sorted(order, key=lambda row: (keys[row], row not in claimed))


def _telling_rows(order: Sequence[int], chosen: int, disputed: set[int], most: int) -> list[tuple[int, int]]:
    """Places and rows: some that are disputed, those on each side of the boundary, then the nearest."""
    contested = [place for place, row in enumerate(order) if row in disputed][: most // 2]
    boundary = [place for place in (chosen - 1, chosen, chosen + 1) if 0 <= place < len(order)]
    places = list(dict.fromkeys([*contested, *boundary, *range(min(most, len(order)))]))[:most]
    return [(place, order[place]) for place in sorted(places)]


def _aggregation(
    call: Call, scene: Scene, query: int, chosen: list[int]
) -> tuple[dict[str, Column], dict[str, Any]]:
    """What each row contributes, as named columns, and what the contributions come to."""
    kind, distances = call.operation.result, scene.table[query]
    if kind in _ON_REACHES:
        return _reaches(kind, scene, query)
    if scene.members:
        return {"points": [len(points) for points in scene.members]}, {}
    if scene.bandwidth is not None:
        spread = 2 * Fraction(scene.bandwidth) ** 2
        return {"exponent": [-distances.value(row) / spread for row in range(scene.available)]}, {}

    label_names: Any = id_order.CATEGORIES if kind in _ON_SHEETS else {c: c for c in scene.classes}
    weights = weigh(distances.values(chosen), scene.weights, scene.weight_guard)
    columns: dict[str, Column] = {
        "class": [label_names[label] for label in scene.labels],
        "target": scene.targets,
    }
    ids = [sample["id"] for sample in call.args["state"]["samples"]] if kind in _ON_SHEETS else []
    if not all(map(str.isascii, ids)):  # Such IDs can look alike, and their order is not plain to see.
        columns["UTF-16"] = [id_order.id_key(name).hex(" ", 2) for name in ids]
    totals: dict[str, Any] = {}
    if scene.weights != "uniform":
        columns["weight"] = dict(zip(chosen, weights, strict=True))
        totals["total weight"] = total(weights)
    if scene.labels:
        votes = tally([scene.labels[row] for row in chosen], weights, scene.classes)
        totals["votes"] = {label_names[c]: vote for c, vote in zip(scene.classes, votes, strict=True)}
    if scene.targets and chosen:
        weighted = "" if scene.weights == "uniform" else "weighted "
        average = "median" if scene.average == "median" else f"{scene.average} mean"
        totals[f"targets for the {weighted}{average}"] = [scene.targets[row] for row in chosen]
    return columns, totals


def _reaches(kind: Result, scene: Scene, point: int) -> tuple[dict[str, Column], dict[str, Any]]:
    near = Neighbourhoods(scene.table, scene.k, scene.ties, enumerated=False)
    others = range(len(scene.table)) if kind is Result.REACH else near.chosen[point]
    reaches = {other: near.reach(point, other) for other in others}
    columns: dict[str, Column] = {"its k-distance": near.k_distances, "reach": reaches}
    if kind is Result.REACH:
        return columns, {}
    totals: dict[str, Any] = {"sum of reaches": total(reaches.values())}
    if kind is Result.OUTLIER_FACTOR:
        densities = [float("inf") if each is None else each for each in near.densities(scene.density_guard)]
        columns["its density"] = {other: densities[other] for other in others}
        totals["own density"] = densities[point]
    return columns, totals
