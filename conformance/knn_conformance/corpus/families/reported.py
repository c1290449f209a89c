"""Inputs on which a release of a well-known library has been seen to go wrong."""

from collections.abc import Iterator
from typing import Any

from knn_conformance.corpus.families.template import Draft, Template, column, per_op, recipe

Report = tuple[Template, tuple[str, ...]]

_SEARCH = ("search", "neighboursOf")
_DENSITY = ("logKde", "kde", "kernelDensity")


def drafts() -> Iterator[Draft]:
    for template, operations in (*_weights(), *_distances(), *_densities(), *_batches()):
        yield from per_op(template, operations)


def _line(name: str, hunts: str, x: tuple[float, ...], z: float = 0, **changes: object) -> Template:
    return Template(name, hunts, column(*x), column(z)).but(**changes)


def _weights() -> Iterator[Report]:
    inverse: dict[str, Any] = {"k": 2, "weights": "inverse"}
    yield _line("weights-lost", "distance weights ignored", (0, 1), 0.25, y=[0, 100], **inverse), ("regress",)
    yield (
        _line("weight-at-zero", "no number at zero distance", (0, 1, 5), y=[4, 6, 9], **inverse),
        ("regress",),
    )
    yield _line("weights-squared", "1/d² in place of 1/d", (1, 3), y=[0, 8], **inverse), ("regress",)
    template = Template("feature-weights-lost", "scales ignored", [[2, 0], [0, 1]])
    yield template.under("minkowski", p=2, scales=[1, 0.1]), ("search", "classify", "regress")
    template = Template(
        "caller-array-changed", "an argument normalised in place", [[3, 1], [1, 3]], k=2, y=[3, 1]
    )
    yield template.under("euclidean", scales=[3, 1]), ("search",)
    yield template, ("regress", "knnRegress")


def _distances() -> Iterator[Report]:
    template = _line("timestamps", "cancellation on few rows", (1.7e9, 1.7e9 + 3, 1.7e9 + 10), 1.7e9 + 2)
    yield template, (*_SEARCH, "classify", "regress")
    yield (
        _line("own-neighbour", "a duplicated row as its own neighbour", (0, 0, 5)),
        ("searchSelf", "neighboursIn"),
    )
    template = _line("power-100", "a high power that overflows", (2000, 1500), k=2)
    yield template.under("minkowski", p=100), ("search",)
    yield _line("float32-overflow", "squares that overflow float32", (3e19, 2e19)), _SEARCH
    yield _line("float64-overflow", "squares that overflow float64", (3e200, 1e200, 2e200)), ("search",)
    yield _line("radius-boundary", "the boundary left out", (1, 2), r=2), ("radius",)
    yield _line("ball-boundary", "a ball's radius rounded down", (0, 2, 3), -1, r=1), ("radius",)
    template = Template(
        "pruning-at-high-power", "a bound that loses its small terms", [[5, 1], [500, 10]], [[500, 3]]
    )
    yield template.but(r=2.5).under("minkowski", p=16), ("radius",)
    template = Template("infinite-power", "the maximum computed as a power", [[5, 2], [1, 3]], k=2)
    yield template.under("chebyshev"), ("search",)
    yield (
        _line("unsigned-difference", "integer differences that wrap", (1, 11), 10, layout="integer"),
        _SEARCH,
    )
    template = Template(
        "short-vectors", "a short vector taken as zero", [[0, 1], [3e-18, 4e-18]], [[1, 0]], r=0.5
    )
    yield template.under("cosine"), ("search", "radius", "regress")
    template = _line("spare-votes", "places beyond n filled with row 0", (9, 1, 2), labels=[0, 1, 1], k=7)
    for metric in ("euclidean", "manhattan", "chebyshev"):
        yield template.under(metric), ("classify", "shares")
    yield _line("lof-ties", "ties dropped from the outlier factor", (0, 2, 4, 5)), ("lof", "outlierFactor")


def _densities() -> Iterator[Report]:
    hunts = "a tree's bounds on the density, wrong in the tail"
    yield (
        Template("repeated-rows-density", hunts, recipe(81, cycle=[[0, 20], [20, 0], [30, 30]]), h=1),
        _DENSITY,
    )
    lattice = [[i, 17 * i % 100] for i in range(100)]
    yield Template("tail-density", hunts, lattice, [[40, -20]], h=1), _DENSITY
    x, z = (recipe(rows, columns=50, seed=12, levels=20_001, offset=-10_000) for rows in (100, 1))
    yield Template("normaliser-overflow", "a normaliser that overflows", x, z, h=10_000), ("logKde",)


def _batches() -> Iterator[Report]:
    x, z = (
        recipe(3, cycle=column(10000, 10001, 10003), pad=128),
        recipe(1000, cycle=column(10000.75), pad=128),
    )
    yield Template("large-batch", "the expanded square, used only on a large batch", x, z), ("search",)
    x, z = recipe(2, cycle=column(4100, 4097), pad=1024), recipe(125, cycle=column(4098.25), pad=1024)
    yield Template("wide-batch", "the same switch, reached by width", x, z), ("classify", "search")
    x, z = (recipe(1200, columns=1, offset=offset) for offset in (0, 0.25))
    yield Template("later-chunks", "later chunks of queries left unfilled", x, z), ("search",)
