"""For each kind of result: the exact answer with its tolerance, and the admissible alternatives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import compress
from typing import Any, cast

from knn_conformance.expect import contests, density, stored
from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.averages import averages_of, bound_average
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.distances import Gauge
from knn_conformance.expect.intervals import FORMATS, Format, Interval
from knn_conformance.expect.outliers import Outliers
from knn_conformance.expect.scene import Scene
from knn_conformance.expect.stored import Box
from knn_conformance.expect.votes import Ballot
from knn_conformance.expect.weights import weights_of
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Contest, Expectation, Group
from knn_conformance.spec.operations import Result
from knn_reference.aggregation import weigh
from knn_reference.keep_ties import OUT_OF_REACH
from knn_reference.reals import to_decimal

MOST_ALTERNATIVES = 128


@dataclass(frozen=True)
class Working:
    call: Call
    scene: Scene
    gauges: Sequence[Gauge]
    exact: Any

    @cached_property
    def near(self) -> list[Neighbourhood]:
        return list(map(cache(contests.neighbourhood), self.gauges))


def without_distances(call: Call, exact: Any, declaration: Declaration) -> Expectation:
    if call.operation.result is Result.COUNTS:
        return Expectation(nearest=exact)
    boxes = [[Interval.point(to_decimal(entry)) for entry in row] for row in exact]
    return _with_pushed_diagonal(exact, boxes, FORMATS[declaration.precision])


def _with_pushed_diagonal(exact: Any, boxes: Box, number: Format) -> Expectation:
    for index, row in enumerate(exact):
        if number.largest < to_decimal(OUT_OF_REACH):
            row[index] = math.inf
        boxes[index][index] = Interval.point(to_decimal(row[index])).stretched(number.error(1))
    return stored.numbers(exact, boxes, number)


def _listing(name: str, entries: list[Any]) -> Expectation:
    return cast(Expectation, {name: entries} if entries else {})


# Sets and lists of rows


def _mask(working: Working) -> Expectation:
    scene, columns = working.scene, len(working.exact[0])
    found = [
        Contest(row=q, k=near.places, groups=near.groups)
        for q, near in enumerate(working.near)
        if near.groups
    ]
    if scene.within and (scene.k or 0) >= columns:
        # The definition selects the diagonal here, and its description says that it never does.
        found = [Contest(row=point, groups=[Group(rows=[point])]) for point in range(columns)]
    indices = [list(compress(range(columns), row)) for row in working.exact]
    return Expectation(indices=indices, columns=columns) | _listing("contests", found)


def _closeness(working: Working) -> Expectation:
    scene, mask = working.scene, _mask(working)
    for contest in mask.get("contests", ()):
        gauge = working.gauges[contest["row"]]
        for group in contest["groups"]:
            row = group["rows"][0]
            weight = weigh([gauge.distances.value(row)], scene.weights, scene.weight_guard)[0]
            group["nearest"], group["tolerance"] = stored.measured(
                weight, weights_of(gauge, [row])[0], scene.format
            )
    exact = [
        [weights[row] for row in rows] for weights, rows in zip(working.exact, mask["indices"], strict=True)
    ]
    boxes = [weights_of(gauge, rows) for gauge, rows in zip(working.gauges, mask["indices"], strict=True)]
    return mask | stored.numbers(exact, boxes, scene.format)


def _neighbour_list(working: Working) -> Expectation:
    scene, found, tied = working.scene, [], False
    for query, (gauge, near) in enumerate(zip(working.gauges, working.near, strict=True)):
        for start, rows in contests.clusters(gauge, near):
            tied, groups = True, contests.grouped(gauge, rows)
            if len(groups) > 1 or scene.ties in ("any", "keep"):
                found.append(Contest(row=query, k=min(len(rows), (scene.k or 0) - start), groups=groups))
    return (Expectation(tied=True) if tied else {}) | _with_distances(working, found)


def _radius_list(working: Working) -> Expectation:
    r, found = float(working.call.args["r"]), []
    for query, gauge in enumerate(working.gauges):
        if rows := contests.on_the_boundary(gauge, r):
            groups = [Group(rows=group["rows"]) for group in contests.grouped(gauge, rows)]
            found.append(Contest(row=query, groups=groups))
    return _with_distances(working, found)


def _with_distances(working: Working, found: list[Contest]) -> Expectation:
    number, indices = working.scene.format, working.exact["indices"]
    for contest in found:
        gauge, listed = working.gauges[contest["row"]], set(indices[contest["row"]])
        for group in contest["groups"]:
            if not listed.issuperset(group["rows"]):
                row = group["rows"][0]
                group["nearest"], group["tolerance"] = stored.measured(
                    gauge.distances.value(row), gauge.value(row), number
                )
    boxes = [list(map(gauge.value, rows)) for gauge, rows in zip(working.gauges, indices, strict=True)]
    distances = stored.numbers(working.exact["distances"], boxes, number)
    return Expectation(indices=indices) | distances | _listing("contests", found)


# A value, or a row of values, for each query


@dataclass(frozen=True)
class _Options:
    """What one row of the answer may be."""

    golden: Box
    others: Sequence[Box] = ()
    bounded: bool = False


def _per_query(working: Working, options: Sequence[_Options], whole: bool) -> Expectation:
    number = None if whole else working.scene.format
    answer = (
        stored.numbers(working.exact, [each.golden for each in options], number)
        if number
        else Expectation(nearest=working.exact)
    )
    others = [
        alternative
        for row, each in enumerate(options)
        if each.others
        for alternative in stored.alternatives(each.others, each.golden, number, row)
    ]
    if any(each.bounded for each in options):
        answer["bounded"] = True
    return answer | _listing("alternatives", others)


def _listed_or_bounded(golden: Box, listed: list[Box] | None, bound: Callable[[], Box]) -> _Options:
    if listed is not None:
        distinct = list({repr(box): box for box in listed}.values()) if len(listed) > 1 else listed
        if len(distinct) <= MOST_ALTERNATIVES:
            return _Options(golden, [box for box in distinct if box != golden])
    box = bound()
    return _Options(golden, [box], bounded=not stored.is_as_narrow(box, golden))


def _tallied(read: Callable[[Ballot], Box], whole: bool, working: Working) -> Expectation:
    def options(gauge: Gauge, near: Neighbourhood) -> _Options:
        selections = near.selections(working.scene.labels.__getitem__)
        listed = [read(Ballot(gauge, rows)) for rows in selections or [near.golden]]
        return _listed_or_bounded(
            listed[0], selections and listed, lambda: read(Ballot.bounding(gauge, near))
        )

    return _per_query(working, list(map(options, working.gauges, working.near)), whole)


def _label_options(golden: int, labels: Sequence[int], bounded: bool = False) -> _Options:
    others = [Interval.point(label) for label in sorted(set(labels) - {golden})]
    return _Options(Interval.point(golden), others, bounded and bool(others))


def _winner(working: Working) -> Expectation:
    def options(gauge: Gauge, near: Neighbourhood, golden: int) -> _Options:
        selections = near.selections(working.scene.labels.__getitem__)
        if selections is None:
            return _label_options(golden, Ballot.bounding(gauge, near).winners(), bounded=True)
        return _label_options(
            golden, [label for rows in selections for label in Ballot(gauge, rows).winners()]
        )

    return _per_query(working, list(map(options, working.gauges, working.near, working.exact)), whole=True)


def _centroid(working: Working) -> Expectation:
    def options(near: Neighbourhood, golden: int) -> _Options:
        rows = [row for row in near.contested if admits_set(near.groups, 1, near.ties, {row})]
        return _label_options(golden, [working.scene.classes[row] for row in rows])

    return _per_query(working, list(map(options, working.near, working.exact)), whole=True)


def _average(working: Working) -> Expectation:
    def options(gauge: Gauge, near: Neighbourhood, exact: Any) -> _Options:
        selections = near.selections(working.scene.targets.__getitem__)
        own, *others = (averages_of(gauge, rows) for rows in selections or [near.golden])
        golden = (
            own[0]
            if len(own) == 1
            else min(own, key=lambda box: abs(box.low + box.high - 2 * to_decimal(exact)))
        )
        listed = [box for boxes in (own, *others) for box in boxes]
        return _listed_or_bounded(golden, listed if selections else None, lambda: bound_average(gauge, near))

    return _per_query(working, list(map(options, working.gauges, working.near, working.exact)), whole=False)


def _estimated(estimate: Callable[[Gauge], Interval], working: Working) -> Expectation:
    return stored.numbers(working.exact, list(map(cache(estimate), working.gauges)), working.scene.format)


# The local outlier factor


def _k_distance(working: Working) -> Expectation:
    return stored.numbers(
        working.exact, Outliers(working.gauges, working.near).k_distances, working.scene.format
    )


def _reach(working: Working) -> Expectation:
    outliers = Outliers(working.gauges, working.near)
    boxes = [[outliers.reach(point, other) for other in outliers.points] for point in outliers.points]
    return _with_pushed_diagonal(working.exact, boxes, working.scene.format)


def _local_density(working: Working) -> Expectation:
    outliers = Outliers(working.gauges, working.near)
    options = [
        _listed_or_bounded(
            outliers.exact_density(point), outliers.densities(point), partial(outliers.bound_density, point)
        )
        for point in outliers.points
    ]
    return _per_query(working, options, whole=False)


def _outlier_factor(working: Working) -> Expectation:
    outliers, number = Outliers(working.gauges, working.near), working.scene.format
    answers = outliers.factors()
    if answers is None:
        pairs = zip(outliers.exact_factors(), outliers.bound_factors(), strict=True)
        options = [
            _Options(golden, [bound], not stored.is_as_narrow(bound, golden)) for golden, bound in pairs
        ]
        return _per_query(working, options, whole=False)
    others = stored.alternatives(answers[1:], answers[0], number, None) if len(answers) > 1 else []
    return stored.numbers(working.exact, answers[0], number) | _listing("alternatives", others)


BUILDERS: dict[Result, Callable[[Working], Expectation]] = {
    Result.NEIGHBOUR_MASK: _mask,
    Result.CENTROID_MASK: _mask,
    Result.WEIGHTS: _closeness,
    Result.NEIGHBOUR_LIST: _neighbour_list,
    Result.RADIUS_LIST: _radius_list,
    Result.VOTES: partial(_tallied, Ballot.counts, True),
    Result.WINNER_MASK: partial(_tallied, Ballot.winner_mask, True),
    Result.SHARES: partial(_tallied, Ballot.shares, False),
    Result.WINNER: _winner,
    Result.CENTROID: _centroid,
    Result.AVERAGE: _average,
    Result.DENSITY: partial(_estimated, density.density),
    Result.LOG_DENSITY: partial(_estimated, density.log_density),
    Result.K_DISTANCE: _k_distance,
    Result.REACH: _reach,
    Result.LOCAL_DENSITY: _local_density,
    Result.OUTLIER_FACTOR: _outlier_factor,
}
