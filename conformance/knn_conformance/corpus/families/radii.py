"""Searches by radius: the boundary, the units of r, and ragged answers."""

from collections.abc import Iterator

from knn_conformance.corpus.families.near_ties import above_one
from knn_conformance.corpus.families.template import Draft, Template, on_axis, per_op, recipe

_METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "precomputed")


def drafts() -> Iterator[Draft]:
    for template in _any_metric():
        for metric in _METRICS:
            yield from per_op(template.under(metric), ["radius"])
        yield from per_op(template.under("minkowski", p=3), ["radius"])
    for template in _euclidean():
        yield from per_op(template, ["radius"])


def _any_metric() -> Iterator[Template]:
    x = [[3, 4], [5, 0], [-2, 3], [5, -5], [0, 6], [1, 1]]
    yield Template("boundary", "the boundary left out, or r in other units", x, r=5)
    yield Template("below-one", "r in other units", on_axis(0.125, 0.375, -0.625, 0.75), r=0.5)
    yield Template(
        "zero", "r = 0 taken for no limit, or for nothing", on_axis(1, 0, 1e-9, 0), on_axis(0, 5), r=0
    )
    rungs = [rung for bits in (19, 30, 43, 48) for rung in (above_one(bits), above_one(bits) - 2)]
    yield Template("each-side", "a tolerance at the boundary", on_axis(*rungs), r=1)


def _euclidean() -> Iterator[Template]:
    x = on_axis(0, 1, 2, 10)
    yield Template(
        "ragged", "empty rows dropped, padded or given the nearest", x, on_axis(-9, 1, 6, 10.5, 30), r=1.5
    )
    yield Template("nothing-found", "no neighbour for any query", x, on_axis(-9, 6), r=1)
    yield Template("everything-found", "a radius far past the data", x, on_axis(3), r=1e15)
    yield Template(
        "corners", "a box searched in place of a ball", [[4, 4], [-4, 3.5], [3, -3.5], [0, 4.5]], r=5
    )
    lattice = [[a, b] for a in range(7) for b in range(7)]
    yield Template(
        "pruned-boundary",
        "a tree that prunes a cell touching the ball",
        lattice,
        [[3, 3], [-2, 0], [6, 7]],
        r=2,
    )
    yield Template(
        "hundreds-found", "a cap on the number found", recipe(300, cycle=on_axis(1, -2, 3, 0)), r=3
    )
