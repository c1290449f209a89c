"""Answers that list each query's rows, with their distances."""

import math
from functools import cache, partial
from itertools import chain
from typing import Any

from knn_conformance.answers.kind import (
    NUMBERS,
    Measured,
    MeasuredKind,
    Part,
    listed,
    numbers_part,
    part_at,
)
from knn_conformance.answers.matching.rows import match_lists
from knn_conformance.answers.plain import Chosen, PlainProgram
from knn_conformance.expect import contests, stored
from knn_conformance.expect.intervals import FORMATS
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Contest, Expectation, Group
from knn_conformance.spec.operations import Role


class _RowList(MeasuredKind):
    stored = ("indices", *NUMBERS)

    def golden(self, call: Call, expectation: Expectation) -> Any:
        return {"indices": expectation["indices"], "distances": expectation["nearest"]}

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        return [
            Part("indices", expectation["indices"][query], part_at(result, "indices", query)),
            numbers_part("distances", expectation, part_at(result, "distances", query), query),
        ]

    def returned_rows(self, call: Call, result: Any, query: int) -> list[int] | None:
        rows = part_at(result, "indices", query)
        if not isinstance(rows, list):
            return None
        return [int(row) for row in rows if type(row) is int or (type(row) is float and row.is_integer())]


class NeighbourList(_RowList):
    is_ordered = True

    def build(self, measured: Measured) -> Expectation:
        scene, found, tied = measured.scene, [], False
        for query, (gauge, near) in enumerate(zip(measured.gauges, measured.near, strict=True)):
            for start, rows in contests.clusters(gauge, near):
                tied, groups = True, contests.grouped(gauge, rows)
                if len(groups) > 1 or scene.ties in ("any", "keep"):
                    found.append(Contest(row=query, k=min(len(rows), (scene.k or 0) - start), groups=groups))
        return (Expectation(tied=True) if tied else {}) | _with_distances(measured, found)

    def accepted(self, plain: PlainProgram) -> Expectation:
        return _listing(plain, plain.near)

    def favouring(self, plain: PlainProgram, accepted: Expectation, result: Any) -> Expectation:
        metric, golden = metric_kind(plain.metric.name), accepted["indices"]
        never_binds = not metric.ties_can_bind or (
            plain.declaration.arithmetic == "wide" and not metric.is_given
        )
        keeps, is_open = plain.ties == "keep", plain.ties == "any"
        k = min(plain.call.given(Role.K), plain.available)
        if not k or not (keeps or is_open or never_binds):
            return accepted
        lists, counts = part_at(result, "indices"), list(map(len, golden))
        if keeps and never_binds and isinstance(lists, list) and len(lists) == len(golden):
            counts = [max(len(each), k) if isinstance(each, list) else k for each in lists]
        flat = _row_array(lists, counts, plain.distances.shape[1])
        if flat is None:
            return accepted
        sizes = np.array(counts)[:, None]  # Shorter lists are padded with their last row.
        rows = flat[np.cumsum(sizes, axis=0) - sizes + np.minimum(np.arange(sizes.max()), sizes - 1)]
        own, others = np.take_along_axis(plain.distances, rows, axis=1), plain.distances.copy()
        np.put_along_axis(others, rows, np.inf, axis=1)
        # Where the order of exact sums is not known to hold, rows within their errors may swap.
        blurs = never_binds or (not keeps and plain.metric.p not in (None, 1, 2, math.inf))
        with np.errstate(invalid="ignore"):
            errors = plain.error(own, np.arange(len(own))[:, None])
            highest = np.maximum.accumulate(own - errors * blurs, axis=1)
            # A tie with no error binds under every arithmetic, so only the tie rule can leave it open.
            precedes = np.less_equal if keeps or is_open else np.less
            is_right = precedes(highest[:, :-1], own[:, 1:]).all(axis=1)
            is_right &= (np.less_equal if is_open else np.less)(highest[:, -1], others.min(axis=1))
            is_right &= highest[:, -1] <= own[:, k - 1 :].min(axis=1)  # Rows past the k-th tie with it.
        is_right &= np.isfinite(own).all(axis=1)
        is_right &= np.count_nonzero(np.diff(np.sort(rows)), axis=1) == sizes[:, 0] - 1
        taken = [
            given if right else usual for given, usual, right in zip(lists, golden, is_right, strict=True)
        ]
        lengths, flat = np.array(list(map(len, taken))), np.fromiter(chain.from_iterable(taken), int)
        queries = np.repeat(np.arange(len(taken)), lengths)
        return accepted | _listing(plain, Chosen(queries, flat, plain.distances[queries, flat], lengths))

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        return partial(match_lists, ties=declaration.ties, rounding=_last_rounding(call, declaration))


class RadiusList(_RowList):
    def build(self, measured: Measured) -> Expectation:
        radius, found = measured.scene.radius, []
        assert radius is not None
        for query, gauge in enumerate(measured.gauges):
            if rows := contests.on_the_boundary(gauge, radius):
                groups = [Group(rows=group["rows"]) for group in contests.grouped(gauge, rows)]
                found.append(Contest(row=query, groups=groups))
        return _with_distances(measured, found)

    def accepted(self, plain: PlainProgram) -> Expectation:
        return _listing(plain, plain.nearest_first(plain.distances <= plain.call.given(Role.RADIUS)))

    def favouring(self, plain: PlainProgram, accepted: Expectation, result: Any) -> Expectation:
        lists, counts = part_at(result, "indices"), list(map(len, accepted["indices"]))
        rows = _row_array(lists, counts, plain.distances.shape[1])
        if rows is None:
            return accepted
        queries, distances = np.repeat(np.arange(len(counts)), counts), plain.distances
        listed = np.zeros(distances.shape, bool)
        listed[queries, rows] = True
        if not np.array_equal(listed, distances <= plain.call.given(Role.RADIUS)):
            return accepted
        own = distances[queries, rows]
        if plain.declaration.radius_order == "nearest" and (np.diff(own) < 0)[np.diff(queries) == 0].any():
            return accepted
        return _listing(plain, Chosen(queries, rows, own, np.array(counts)))

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        radius, rounding = float(call.given(Role.RADIUS)), _last_rounding(call, declaration)
        ascending = declaration.radius_order == "nearest"
        return partial(match_lists, radius=radius, rounding=rounding, ascending=ascending)


def _listing(plain: PlainProgram, chosen: Chosen) -> Expectation:
    rows, distances, errors = map(
        chosen.split, (chosen.rows, chosen.distances, plain.error(chosen.distances, chosen.queries))
    )
    return Expectation(indices=rows, nearest=distances, tolerance=errors)


def _row_array(lists: Any, counts: list[int], rows: int) -> Array | None:
    """The lists end to end. None unless they hold so many row numbers each."""
    if not isinstance(lists, list) or set(map(type, lists)) != {list} or list(map(len, lists)) != counts:
        return None
    flat = list(chain.from_iterable(lists))
    if not set(map(type, flat)) <= {int, float} or not all(0 <= row < rows for row in set(flat)):
        return None
    return np.array(flat, int)


def _last_rounding(call: Call, declaration: Declaration) -> tuple[float, float] | None:
    """The relative and absolute error between the number that a program compares and the one it reports.

    An exact program compares numbers that it never rounds, so its intervals alone bound what it reports.
    """
    if declaration.arithmetic == "exact":
        return None
    return _rounding_of(call.metric["name"], declaration.precision)


@cache
def _rounding_of(metric: str, precision: str) -> tuple[float, float]:
    number = FORMATS[precision]
    absolute = number.error(4) if metric_kind(metric).is_from_one else 4 * number.tiny
    return float(number.error(1)), float(absolute)


def _with_distances(measured: Measured, found: list[Contest]) -> Expectation:
    number, indices = measured.scene.format, measured.exact["indices"]
    for contest in found:
        gauge, golden = measured.gauges[contest["row"]], set(indices[contest["row"]])
        for group in contest["groups"]:
            if not golden.issuperset(group["rows"]):
                row = group["rows"][0]
                group["nearest"], group["tolerance"] = stored.measured(
                    gauge.distances.value(row), gauge.value(row), number
                )
    boxes = [list(map(gauge.value, rows)) for gauge, rows in zip(measured.gauges, indices, strict=True)]
    distances = stored.numbers(measured.exact["distances"], boxes, number)
    return Expectation(indices=indices) | distances | listed("contests", found)
