"""The Gaussian density: its normaliser, its bandwidth and its tails."""

from collections.abc import Iterator

from knn_conformance.corpus.families.template import (
    DENSITIES,
    Draft,
    Template,
    column,
    on_axis,
    per_op,
    recipe,
)


def drafts() -> Iterator[Draft]:
    for template in _representable():
        yield from per_op(template, DENSITIES)
    for template in _logarithm_only():
        yield from per_op(template, ["logKde"])


def _representable() -> Iterator[Template]:
    trio = on_axis(0, -1, -2.5)
    hunts = "a kernel cut off, clipped or floored"
    yield Template("near-tail", hunts, trio, on_axis(3.5, 4.5, 6.5, 9, 12), h=1)
    yield Template("far-tail", hunts, trio, on_axis(15, 22, 30, 37), h=1)
    yield Template("far-tail-line", hunts, column(0, -0.25), column(1, 3, 9), h=0.25)
    yield Template(
        "vanishing", "a floor, or no number, where the density rounds to zero", trio, on_axis(0, 45, 1e3), h=1
    )
    yield Template("faint-rows", "small terms dropped beside a large one", on_axis(0, 4, 5.5, 7), h=1)
    for name, h in (("narrow", 1e-9), ("small", 0.05), ("whole", 3), ("wide", 1e9)):
        rows, queries = [[0, 0], [h, -2 * h], [3 * h, h]], [[0, 0], [h / 2, h]]
        yield Template(
            f"bandwidth-{name}", "h in place of h², or an epsilon or limit on it", rows, queries, h=h
        )
    yield Template("flat", "a bandwidth far above the spread", trio, on_axis(0, 7), h=1e4)
    yield Template("spike", "a density above 1 clipped", trio, on_axis(0, -1.001), h=1e-3)
    yield Template(
        "unequal-spreads", "h rescaled by each feature's spread", [[0, 0], [1, 40], [2, -3]], [[1, 1]], h=2
    )
    yield Template(
        "high-peak-far-tail",
        "a kernel that underflows before it is normalised",
        [[0, 0]],
        [[4e-99, 0]],
        h=1e-100,
    )
    for dimensions, h in ((5, 1.5), (51, 0.75), (200, 0.5)):
        x, z = (recipe(rows, columns=dimensions, seed=rows, levels=4, step=0.25) for rows in (3, 2))
        yield Template(f"normaliser-{dimensions}", "the power of the normaliser rounded or capped", x, z, h=h)
    x = recipe(2, columns=800, seed=1, levels=2, step=0.0625)
    yield Template("normaliser-in-parts", "(2π)^(p/2) and h^p out of range on their own", x, x, h=0.390625)


def _logarithm_only() -> Iterator[Template]:
    trio = on_axis(0, -1, -2.5)
    hunts = "the logarithm of a density that has underflowed"
    yield Template("beyond-underflow", hunts, trio, on_axis(40, 1e3, 1e8), h=1)
    yield Template("near-and-far", "one shift for all queries in the log-sum", trio, on_axis(0, 60, -1), h=1)
    yield Template("far-and-equal", "the largest term taken for the sum", on_axis(-50, 50, 50.0078125), h=1)
    for name, h in (("overflows", 1e8), ("underflows", 1e-8)):
        x, z = (recipe(rows, columns=50, seed=rows, levels=4, step=h) for rows in (3, 2))
        yield Template(f"normaliser-{name}", "the normaliser formed before its logarithm", x, z, h=h)
