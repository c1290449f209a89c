"""Exact ties between distances. Small whole numbers and dyadic fractions make them binding."""

from collections.abc import Iterator
from itertools import permutations, product

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.families.id_order_inputs import NORMS, derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import (
    NEIGHBOURS,
    QUERIES,
    RANKING,
    WEIGHABLE,
    WITHIN,
    Draft,
    Template,
    column,
    on_axis,
    per_op,
    per_op_and_setting,
    recipe,
    weighted,
)


def ring(radius: int) -> list[list[float]]:
    """Every whole point at this distance from the origin."""
    steps = range(-radius, radius + 1)
    return [[a, b] for a, b in product(steps, steps) if a * a + b * b == radius * radius]


def mirrored(a: float, b: float) -> list[list[float]]:
    """Four points that tie under every norm, scale and arithmetic that can bind."""
    return [[a, b], [-a, b], [-a, -b], [a, -b]]


PAIR = Template(
    "pair",
    "two rows equally near, and the wrong rule between them",
    on_axis(1, -1, 3),
    on_axis(0, 2),
    joined=True,
)
# The first, the last and all of the tied rows each elect a different label.
BOUNDARY = Template(
    "boundary",
    "five rows tied for the last place, behind two nearer ones",
    [[3, 4], [-5, 0], [8, -6], [4, -3], [0, 1], [0, -5], [-3, 4], [2, 0]],
    k=3,
    labels=[7, 10, 3, 10, 3, 10, 3, 7],
    r=5,
    joined=True,
)


def drafts() -> Iterator[Draft]:
    yield from per_op(PAIR, (*NEIGHBOURS, *RANKING))
    yield from per_op_and_setting(BOUNDARY, (*NEIGHBOURS, *RANKING))
    hunts = "the first, the last and all of four tied rows confused"
    four = Template("four-way", hunts, [[1, 0], [0, 1], [-1, 0], [0, -1]], labels=[7, 10, 10, 3])
    yield from per_op(four, WEIGHABLE)
    yield from weighted(four)
    for template in _small_templates():
        yield from per_op(template, (*NEIGHBOURS, "nearestK"))
    hunts = "equal sums of unlike squares, split by rescaling on the largest difference"
    x = [[23, 24], [12, 31], [9, 32], [4, 33], [32, 9], [31, 12], [24, 23]]
    yield from per_op(Template("four-spellings", hunts, x, k=7), ["search"])
    yield from per_op(Template("four-spellings", hunts, x), ("neighboursOf", "knnRegress"))
    yield from _crowds()
    yield from _id_order()


def _small_templates() -> Iterator[Template]:
    yield Template(
        "inside",
        "k counted in distinct distances, or a tie inside the k nearest taken as one row",
        on_axis(3, -1, 2, 1, -4, -2),
        k=4,
        labels=[3, 7, 10, 7, 3, 3],
        joined=True,
    )
    yield Template(
        "just-outside",
        "a tie after the k-th place drawn into the selection",
        [[0, 3], [1, 0], [-3, 0], [3, 0]],
        labels=[3, 7, 3, 3],
        joined=True,
    )
    yield Template(
        "unlike-coordinates",
        "equal sums of unlike squares, split by a root or a rescaling",
        [[7, 6], [9, 2], [-2, -9], [-6, 7], [10, 1]],
        k=2,
        labels=[7, 7, 3, 3, 10],
        joined=True,
    )
    yield Template(
        "inexact-centre",
        "equal differences from a long fraction, split by expanding the square",
        column(1.1 + 0.125, 1.1 - 0.125, 1.7 - 0.25, 1.7 + 0.25),
        column(1.1, 1.7),
        joined=True,
    )
    yield Template(
        "three-dimensions",
        "ties in three dimensions",
        [[2, 1, 2], [0, 0, -3], [1, 0, 0], [-2, 2, 1], [4, 0, 1]],
        [[0, 0, 0]],
        k=2,
        labels=[7, 10, 7, 10, 3],
        r=3,
        joined=True,
    )


def _crowds() -> Iterator[Draft]:
    everyone = Template("every-row", "every row equally far", Draw(11).shuffled(ring(5)), k=5, r=5)
    yield from per_op(everyone, (*QUERIES, *RANKING))
    lattice = Draw(1161786359).shuffled([a, b] for a in range(4) for b in range(3))
    queries = [[1.5, 0.5], [1, 1], [0.5, 2], [3, 0.5]]
    yield from per_op(Template("lattice", "a different tie for each query", lattice, queries, k=3, r=1))
    rim = Draw(154510883).shuffled(ring(25))
    unstable = Template(
        "twenty-rows",
        "a sort or partition that is stable only on short rows",
        [*rim[:9], [30, 1], *rim[9:], [1, 0], [0, 2]],
        k=3,
        labels=[7, *[10] * 19, 3, 3, 7],
        joined=True,
    )
    yield from per_op(unstable, (*NEIGHBOURS, "nearestK"))
    hundreds = Template(
        "hundreds",
        "a tie of 300 rows cut short, or counted in a byte",
        recipe(302, cycle=mirrored(3, 4), set=[[100, [1, 0]], [200, [0, 2]]]),
        k=3,
        y=recipe(302, offset=1),
        labels=recipe(302, cycle=[2], set=[[0, 1], [100, 0], [200, 1], [301, 0], *([i, 0] for i in (7, 9))]),
    )
    yield from per_op(hundreds, (*QUERIES, "nearestK"))
    yield from weighted(hundreds, ["regress"])
    tips = Draw(4028519447).shuffled(ring(5))
    star = Template("star", "one row with 12 equally near neighbours", [*tips, [0, 0]], k=2)
    yield from per_op(star, WITHIN)


def _id_order() -> Iterator[Draft]:
    for ids in permutations("abc"):
        value = state(mirrored(1, 2)[:3], 2, ids=ids, categories="BAB")
        yield derive_case("order-" + "".join(ids), "a tie broken by row, position or category", value)
    for name, norm in NORMS.items():
        value = state([(3, 3), *mirrored(1, 2), (0.5, 0)], 3, **norm)
        yield from derive_and_trace(f"boundary-{name}", "a tie for the last place not broken by ID", value)
    two_pairs = [(2, 1), (0, 1), (-2, 1), (0, -1), (4, 4)]
    for k, hunts in ((1, "at"), (2, "before and after"), (3, "at"), (4, "before"), (5, "with no row after")):
        yield derive_case(f"flag-k{k}", f"boundaryTie with ties {hunts} the k-th place", state(two_pairs, k))
    yield from derive_and_trace(
        "flag-inside", "boundaryTie raised by a tie inside", state([(0, 1), (0, -1), (5, 2)], 2)
    )
    yield from derive_and_trace(
        "flag-all-rows", "boundaryTie when k is the row count", state([(0, 1), (0, -1)], 2)
    )
    yield derive_case("flag-excess-k", "boundaryTie without a selection", state([(0, 1), (0, -1)], 3))
    value = state([(-3, 1), (0, 1), (3, 1)], query=(1, 2), ids="cba")
    yield from derive_and_trace("along-the-path", "ties that arise only in later frames", value)
    value = state([(1.1 + 0.125, 0.7), (1.1 - 0.125, 0.7)], query=(1.1, 0.2), ids="ba", scales=[0.3, 7])
    yield derive_case("scaled", "a tie split by scaling before subtracting", value)
    crowd = state([mirrored(3, 4)[row % 4] for row in range(32)], 9)
    yield derive_case("every-row", "32 tied rows, which an unstable sort reorders", crowd)
    for name, points in (("7-6-9-2", [(7, 6), (9, 2)]), ("9-2-7-6", [(9, 2), (7, 6)])):
        value = state(points, ids="ab")
        yield derive_case(f"split-{name}", "an order or flag at odds with the reported distances", value)
    value = state([(1, 144), (81, 100)], metric="Lp", p=1.5)
    yield derive_case("split-fractional-power", "an order or flag at odds with the reported distances", value)
    value = state([(3, 4), (5, 0), (0, 5), (-4, 3)], 2)
    yield derive_case("split-ring", "an order or flag at odds with the reported distances", value)
