"""The local outlier factor, and the steps towards it."""

import math
from collections.abc import Sequence
from functools import partial

from knn_conformance.answers.kind import (
    Contributions,
    Measured,
    MeasuredKind,
    listed,
)
from knn_conformance.answers.matrices import WithPushedDiagonal
from knn_conformance.answers.numbers import Numbers, Options, listed_or_bounded, per_query
from knn_conformance.answers.plain import PlainProgram, numbers_near
from knn_conformance.expect import stored
from knn_conformance.expect.contests import neighbourhood
from knn_conformance.expect.outliers import Outliers
from knn_conformance.expect.scene import Scene, scene_of_rows
from knn_conformance.metrics import gauges_of, note_range
from knn_conformance.metrics.numeric import np
from knn_conformance.spec.expectation import Expectation
from knn_reference.aggregation import Guard
from knn_reference.algebra import Exact, total
from knn_reference.metrics import Distances
from knn_reference.outliers import Neighbourhoods


class KDistance(Numbers, MeasuredKind):
    def build(self, measured: Measured) -> Expectation:
        return stored.numbers(measured.exact, _outliers(measured).k_distances, measured.scene.format)

    def accepted(self, plain: PlainProgram) -> Expectation:
        return numbers_near(plain.k_distances, plain.error(plain.k_distances))


class Reach(WithPushedDiagonal, MeasuredKind):
    def build(self, measured: Measured) -> Expectation:
        outliers = _outliers(measured)
        boxes = [[outliers.reach(point, other) for other in outliers.points] for point in outliers.points]
        return self.pushed(measured.exact, boxes, measured.scene.format)

    def accepted(self, plain: PlainProgram) -> Expectation:
        return self.plainly_pushed(plain, np.maximum(plain.distances, plain.k_distances))

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        return _reaches(_neighbourhoods(scene), scene.table[query], range(len(scene.table)))[0], {}


class LocalDensity(Numbers, MeasuredKind):
    needs_distances_near_zero = True

    def build(self, measured: Measured) -> Expectation:
        outliers = _outliers(measured)
        options = [
            listed_or_bounded(
                outliers.exact_density(point),
                outliers.densities(point),
                partial(outliers.bound_density, point),
            )
            for point in outliers.points
        ]
        return per_query(measured, options)

    def accepted(self, plain: PlainProgram) -> Expectation:
        densities, errors = plain.local_densities
        return numbers_near(densities, densities * errors)

    def guard(self, scene: Scene) -> Guard | None:
        return scene.density_guard

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        near = _neighbourhoods(scene)
        return _reaches(near, scene.table[query], near.chosen[query])


class OutlierFactor(LocalDensity):
    def build(self, measured: Measured) -> Expectation:
        if measured.scene.among_rows:
            return _new_factors(measured)
        outliers, number = _outliers(measured), measured.scene.format
        answers = outliers.factors()
        if answers is None:
            pairs = zip(outliers.exact_factors(), outliers.bound_factors(), strict=True)
            options = [Options(golden, [box], not stored.is_as_narrow(box, golden)) for golden, box in pairs]
            return per_query(measured, options)
        others = stored.alternatives(answers[1:], answers[0], number, None) if len(answers) > 1 else []
        return stored.numbers(measured.exact, answers[0], number) | listed("alternatives", others)

    def accepted(self, plain: PlainProgram) -> Expectation:
        near, (densities, errors) = plain.near, plain.local_densities
        theirs, their_errors = (each[near.rows] for each in plain.fitted.local_densities)
        with np.errstate(invalid="ignore"):
            around = near.totals(theirs)
            factors = np.where(np.isinf(around) & np.isinf(densities), 1, around / near.counts / densities)
            moved = np.nan_to_num(near.totals(theirs * their_errors) / around + errors)
            return numbers_near(factors, factors * (moved * np.isfinite(densities) + 2 * plain.unit))

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        near = _neighbourhoods(scene_of_rows(scene) if scene.among_rows else scene)

        def density(distances: Distances, rows: Sequence[int]) -> Exact | float:
            found = near.density(distances, rows, scene.density_guard)
            return math.inf if found is None else found

        columns, totals = _reaches(near, scene.table[query], chosen)
        columns["its density"] = {other: density(near.table[other], near.chosen[other]) for other in chosen}
        return columns, totals | {"own density": density(scene.table[query], chosen)}


def _new_factors(measured: Measured) -> Expectation:
    """Each query is judged by itself, as a program may fit the rows anew for each."""
    gauges = gauges_of(scene_of_rows(measured.scene))
    note_range(gauges)
    near = list(map(neighbourhood, gauges))
    outliers = Outliers([*gauges, *measured.gauges], [*near, *measured.near])
    options = [
        listed_or_bounded(
            outliers.exact_new_factor(point),
            outliers.new_factors(point),
            partial(outliers.bound_new_factor, point),
        )
        for point in outliers.points[len(gauges) :]
    ]
    return (Expectation(tied=True) if any(each.tied for each in near) else {}) | per_query(measured, options)


def _outliers(measured: Measured) -> Outliers:
    return Outliers(measured.gauges, measured.near)


def _neighbourhoods(scene: Scene) -> Neighbourhoods:
    return Neighbourhoods(scene.table, scene.k, scene.ties, enumerated=False)


def _reaches(near: Neighbourhoods, distances: Distances, others: Sequence[int]) -> Contributions:
    reaches = {other: near.reach(distances, other) for other in others}
    return {"its k-distance": near.k_distances, "reach": reaches}, {"sum of reaches": total(reaches.values())}
