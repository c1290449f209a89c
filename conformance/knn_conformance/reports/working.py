"""How the reference gets from one query to its answer: distances, order, selection, votes and weights."""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.answers.densities import formula_of
from knn_conformance.answers.kind import Column
from knn_conformance.expect.scene import Scene
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import Point
from knn_reference import MalformedInput
from knn_reference.aggregation import Guard
from knn_reference.algebra import Exact
from knn_reference.metrics import Metric

_MOST_MEMBERS = 100


@dataclass(frozen=True)
class RankedRow:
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
    entries: Sequence[RankedRow]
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
    formula: str | None
    """How a density follows from the rows."""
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
    kind = answer_kind(call)
    try:
        if (problem := kind.problem(call, query)) is None:
            return None
        if not problem.within:  # The other queries do not bear on this one.
            one = slice(None) if kind.per == "frame" else slice(query, query + 1)
            problem, query = replace(problem, queries=problem.queries[one]), 0
        scene = kind.scene(problem, declaration)
        return None if scene is None else _work(call, scene, query, most, claimed)
    except MalformedInput:
        return None


def _work(call: Call, scene: Scene, query: int, most: int, claimed: Collection[int] | None) -> Working:
    kind, distances = answer_kind(call), scene.table[query]
    keys, names = distances.keys, kind.names(scene)
    order, chosen = kind.order_and_selection(call, scene, query)
    if scene.ties == "any" and scene.k and claimed is not None:
        order = _order_nearest_to_claim(order, keys, set(claimed))
        chosen = order[: len(chosen)]
    columns, totals = kind.contributions(scene, query, chosen)
    disputed = set() if claimed is None else set(claimed).symmetric_difference(chosen)
    deciding = order if kind.per == "call" else chosen
    ordered_keys = [keys[row] for row in order]
    entries = [
        RankedRow(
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
        noun=kind.noun,
        metric=scene.metric,
        query=scene.queries[query] if scene.rows else None,
        entries=entries,
        available=len(order),
        k=scene.k,
        ties="id" if kind.per == "frame" else scene.ties,
        chosen=[names[row] for row in chosen],
        level=[names[row] for row in order if chosen and keys[row] == keys[chosen[-1]]],
        farthest=distances.value(deciding[-1]) if deciding else None,
        radius=call.given(Role.RADIUS),
        bandwidth=scene.bandwidth,
        formula=formula_of(scene) if scene.bandwidth else None,
        guard=_guard(call, scene, distances.value(chosen[0])) if chosen else None,
        totals=totals,
        members=[point for points in scene.members for point in points][:_MOST_MEMBERS],
    )


def _guard(call: Call, scene: Scene, least: Exact) -> Guard | None:
    guard = answer_kind(call).guard(scene)
    if guard is None:
        return None
    divisor = least * least if scene.weights == "inverse-square" else least
    return guard if guard.rule == "add" or divisor <= guard.epsilon else None


def _holds(column: Column, row: int) -> bool:
    return row in column if isinstance(column, Mapping) else bool(column)


def _order_nearest_to_claim(order: list[int], keys: Sequence[Any], claimed: set[int]) -> list[int]:
    """Of the orders that `any` allows, the one nearest a claim, so that a legal tie is never blamed."""
    return sorted(order, key=lambda row: (keys[row], row not in claimed))


def _telling_rows(order: Sequence[int], chosen: int, disputed: set[int], most: int) -> list[tuple[int, int]]:
    """Places and rows: some that are disputed, those on each side of the boundary, then the nearest."""
    contested = [place for place, row in enumerate(order) if row in disputed][: most // 2]
    boundary = [place for place in (chosen - 1, chosen, chosen + 1) if 0 <= place < len(order)]
    places = list(dict.fromkeys([*contested, *boundary, *range(min(most, len(order)))]))[:most]
    return [(place, order[place]) for place in sorted(places)]
