"""Answers that choose the class with the nearest mean."""

from collections.abc import Sequence
from typing import Any

from knn_conformance.answers.kind import AnswerKind, Contributions, Measured, part_at
from knn_conformance.answers.masks import NeighbourMask
from knn_conformance.answers.numbers import Options, per_query
from knn_conformance.answers.plain import PlainProgram
from knn_conformance.answers.votes import Winner, label_options, winners_of
from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.scene import Scene, centroid_scene
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import Problem
from knn_reference.metrics import SQUARED


class _OnClassMeans(AnswerKind):
    noun = "class"

    def scene(self, problem: Problem, declaration: Declaration) -> Scene:
        return centroid_scene(problem, declaration)

    def names(self, scene: Scene) -> Sequence[int | str]:
        return scene.classes

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        return {"points": [len(points) for points in scene.members]}, {}


class CentroidMask(_OnClassMeans, NeighbourMask):
    """Every class at the least distance."""

    def accepted(self, plain: PlainProgram) -> Expectation:
        distances = _to_means(plain)
        indices = [np.flatnonzero(row == row.min()).tolist() for row in distances]
        return Expectation(indices=indices, columns=distances.shape[1])


class Centroid(_OnClassMeans, Winner):
    """One such class, by its label."""

    def build(self, measured: Measured) -> Expectation:
        def options(near: Neighbourhood, golden: int) -> Options:
            rows = [row for row in near.contested if admits_set(near.groups, 1, near.ties, {row})]
            return label_options(golden, [measured.scene.classes[row] for row in rows])

        return per_query(measured, list(map(options, measured.near, measured.exact)), whole=True)

    def accepted(self, plain: PlainProgram) -> Expectation:
        return winners_of(plain, -_to_means(plain))

    def returned_rows(self, call: Call, result: Any, query: int) -> list[int] | None:
        return [row for row, label in enumerate(call.problem.classes) if label == part_at(result, query)]


def _to_means(plain: PlainProgram) -> Array:
    classes, places = plain.labels
    counts = np.bincount(places, minlength=len(classes))
    by_class = plain.given(Role.ROWS).take(np.argsort(places.astype(np.uint16), kind="stable"), axis=0)
    means = np.add.reduceat(by_class, np.cumsum(counts) - counts) / counts[:, None]
    return metric_kind(SQUARED.name).plain(plain.given(Role.QUERIES), means, SQUARED)
