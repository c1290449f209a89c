"""The nearest class mean."""

from collections.abc import Iterator

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.families.near_ties import above_one
from knn_conformance.corpus.families.template import CENTROIDS, Draft, Template, on_axis, per_op, recipe


def drafts() -> Iterator[Draft]:
    for template in _templates():
        yield from per_op(template, CENTROIDS)


def _templates() -> Iterator[Template]:
    yield Template(
        "skewed-class",
        "a median, midrange, sum or nearest member in place of the mean",
        on_axis(0, 10, 1, 11),
        on_axis(6.75, 7.25, 0, 11),
        labels=[7, 3, 7, 7],
    )
    yield Template(
        "wide-class",
        "the mean of the distances, or a distance scaled by the spread",
        [[-20, 0], [3, 1], [20, 0], [3, -1]],
        on_axis(1.25, 1.75),
        labels=[7, 3, 7, 3],
    )
    yield Template(
        "two-way-tie",
        "a tie between centroids not kept, or the wrong label chosen",
        [[1, 1], [-3, 1], [3, -1], [-1, -1], [2, 6]],
        [[0, 0], [0, -3], [2, 3]],
        labels=[7, 3, 7, 3, 10],
    )
    yield Template(
        "three-way-tie",
        "more than two tied centroids",
        [[3, 4], [-5, 0], [9, 9], [0, 5]],
        labels=[9, 10, 1, 2],
    )
    yield Template(
        "same-centroid",
        "classes with one mean merged",
        on_axis(-1, 1, -2, 2, 9),
        on_axis(0, 1, 8),
        labels=[7, 7, 3, 3, 10],
    )
    yield Template("one-class", "a single class", on_axis(1, 4), on_axis(0, 9), labels=[7, 7])
    yield Template(
        "straight-line",
        "another norm than the Euclidean",
        [[36, 0], [32, 12], [26, 26]],
        labels=[3, 10, 7],
    )
    yield Template(
        "repeated-rows",
        "coincident rows counted once in the mean",
        on_axis(0, 0, 0, 8, 10),
        on_axis(5.75, 6.25),
        labels=[7, 7, 7, 7, 3],
    )
    gaps = [sign * (above_one(bits) - 1) for bits in (6, 14, 22, 32, 43) for sign in (1, -1)]
    yield Template(
        "across-the-border",
        "a mean slightly off: an epsilon in the count, shrinkage or float32",
        on_axis(1, 2, 4, 5, 6, 6),
        on_axis(*(4 + gap for gap in gaps)),
        labels=[7, 7, 7, 3, 3, 3],
    )
    yield Template(
        "unequal-counts",
        "a mean slightly off, or pulled by the size of the class",
        on_axis(1, 2, 3, 6, 5),
        on_axis(*(4 + gap for gap in gaps)),
        labels=[3, 3, 3, 3, 7],
    )
    draw = Draw(21)
    yield Template(
        "scatter", "a wrong winner for a few queries", draw.points(11, 2, 40), draw.points(16, 2, 20)
    )
    yield Template(
        "large-classes",
        "a class count held in a byte, or rows past a block left out of the mean",
        recipe(1030, cycle=[[0, 0], [8, 0]], set=[[0, [1030, 0]], [1024, [-515, 0]], [1029, [1038, 0]]]),
        on_axis(5.375, 5.625),
        labels=recipe(1030, cycle=[1, 0]),
    )
