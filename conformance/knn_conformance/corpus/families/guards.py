"""Each side of the constants that guard a division: the weight's floor and the local density's."""

import math
from collections.abc import Iterator

from knn_conformance.corpus.families.template import LOF_STEPS, Draft, Template, on_axis, per_op, weighted

_FLOORED = ("knnWeighted", "knnCloseness")


def drafts() -> Iterator[Draft]:
    for template in _around_the_floor():
        yield from per_op(template, _FLOORED)
        yield from weighted(template)
    on_row = Template(
        "on-a-row", "the zero-distance rule lost in this average", on_axis(1, 0, 3), k=3, y=[9, 4, 25]
    )
    for average in ("geometric", "harmonic", "median"):
        yield from weighted(on_row.but(average=average), ["regress"])
        yield from weighted(on_row.scaled(-45).but(name="near-a-row", average=average), ["regress"])
    for weights, step, ratio in (("inverse", 3, 2.125), ("inverse-square", 2, 1.4375)):
        yield from per_op(_overturned_votes(step, ratio).but(weights=weights), ["classify"])
    for name, length in (("small", 1e-3), ("smaller", 1e-6), ("smallest", 1e-11)):
        x = on_axis(*(length * place for place in (0, 1, 3, 7)), 1)
        hunts = "an epsilon or floor on a reachability sum that is small but not zero"
        yield from per_op(Template(f"reach-{name}", hunts, x, k=2), LOF_STEPS)


def _around_the_floor() -> Iterator[Template]:
    # A target of 0 on the heaviest row leaves the light rows' share to be seen at full precision.
    yield Template(
        "on-a-row", "the guard's size, or a shortcut to the row's target", on_axis(1, 0, 3), k=3, y=[6, 0, 9]
    )
    yield Template("on-a-row-close", "the guard's size", on_axis(1e-5, 0, 2), k=2, y=[6, 1, 9])
    yield Template(
        "on-three-rows",
        "only the first coincident row counted",
        on_axis(0, 1, 0, 0, 2),
        k=4,
        labels=[3, 3, 7, 7, 3],
    )
    yield Template(
        "each-side", "the floor added, or put on the unsquared distance", on_axis(9e-7, -1.1e-6, 3e-6), k=3
    )
    yield Template("at-the-floor", "the floor added, or misplaced", on_axis(1e-6, -2e-6, 5), k=2)
    yield Template("all-below", "no floor short of zero", on_axis(2e-7, -1e-9, 3e-13, 4e-16), k=4)
    yield Template("selected-below", "the floor applied before selecting", on_axis(2e-14, -1e-14, 3e-14))
    yield Template(
        "almost-on-a-row",
        "a tolerance in the test for zero",
        on_axis(1e-18, 0, -2e-18),
        k=3,
        labels=[3, 7, 3],
    )
    yield Template(
        "one-query-on-a-row",
        "the zero-distance rule spread to the other queries",
        on_axis(0, 1, 5),
        on_axis(0.75, 0, 4, 5),
        k=3,
    )
    yield Template(
        "light-weights", "an epsilon or floor on the sum of the weights", on_axis(1e13, -3e13, 9e13), k=2
    )


def _overturned_votes(step: int, ratio: float) -> Template:
    """One near row narrowly outvotes two others at every scale, until a guard of that size evens them."""
    lengths = [math.ldexp(1, -step * rung) for rung in range(1, 17)]
    x = [[place * length, 4 * rung] for rung, length in enumerate(lengths) for place in (1, ratio, -ratio)]
    z = [[0, 4 * rung] for rung in range(len(lengths))]
    hunts = "a guard of the wrong size or kind, seen through the winner alone"
    return Template("every-scale", hunts, x, z, k=3, labels=[7, 3, 3] * len(lengths))
