"""Small sets with no tie, guard or extreme: each formula on its own."""

from collections.abc import Iterator
from itertools import permutations

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.families.id_order_inputs import derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import (
    LOF_STEPS,
    ON_POINTS,
    QUERIES,
    RANKING,
    WITHIN,
    Draft,
    Template,
    column,
    on_axis,
    per_op,
    per_op_and_setting,
)

# Whole numbers, so that shifting and scaling it are exact. Other families build on it.
BASE = Template(
    "",
    "",
    [[7, 1], [-3, 4], [0, -1], [2, 9], [-6, -5]],
    [[1, 2], [-5, 0], [6, 7]],
    k=3,
    labels=[7, 3, 3, 10, 7],
    r=6.5,
    h=3,
)


def scattered(draw: Draw, rows: int, queries: int, dimensions: int, k: int) -> Template:
    """Decimal fractions, which neither float32 nor rounding to a few digits preserves."""
    x, z = (draw.points(count, dimensions, 500, 100) for count in (rows, queries))
    y = [draw.between(1, 999) / 10 for _ in range(rows)]
    return Template("", "", x, z, k, y, r=3.3, h=0.7)


SCATTER = scattered(Draw(7), 7, 4, 2, 3)


def drafts() -> Iterator[Draft]:
    hunts = "a wrong formula, or float32 or rounding inside it"
    yield from per_op_and_setting(SCATTER.but(name="plane", hunts=hunts), (*ON_POINTS, *RANKING))
    yield from per_op(scattered(Draw(2), 6, 3, 1, 2).but(name="line", hunts=hunts), ON_POINTS)
    yield from per_op(scattered(Draw(3), 9, 3, 3, 4).but(name="space", hunts=hunts), ON_POINTS)
    many = scattered(Draw(4), 14, 12, 2, 5).but(
        name="twelve-queries", hunts="a wrong winner for a few queries"
    )
    yield from per_op(many, ("neighboursOf", "knnVotes", "knnClassify", "classify", "neighboursIn"))
    square = Template(
        "square-shapes",
        "axes mixed up, unnoticed because every shape is 2×2",
        [[1, 8], [5, 2]],
        [[4, 1], [7, 3]],
        r=3,
        h=2,
    )
    yield from per_op(square, (*ON_POINTS, *RANKING))
    chain = Template(
        "one-way", "neighbourhoods made mutual, or the wrong end's k-distance", on_axis(7, 0, 15, 3, 1)
    )
    yield from per_op(chain, WITHIN)
    yield from per_op(chain.but(name="one-way-k2", k=2, x=column(7, 0, 16, 3, 1, 33)), LOF_STEPS)
    yield from _row_orders()


def _row_orders() -> Iterator[Draft]:
    hunts = "an answer that depends on the order of the rows"
    trio = Template("", hunts, [[1, 0], [-3, 4], [5, 12]], k=2, labels=[7, 7, 3], r=6)
    for order in permutations(range(3)):
        name = "order-" + "".join(map(str, order))
        template = trio.reordered(order).but(name=name)
        yield from per_op(template, (*QUERIES, "nearestK"))
        yield from per_op(
            template.but(k=1), ("neighboursIn", "kDistance", "outlierFactor", "searchSelf", "lof")
        )
        yield derive_case(name, hunts, state(template.x, 2))
    hunts = "a wrong formula, or float32 or rounding inside it"
    for k in (1, 3, 4):
        value = state(SCATTER.x[:5], k, SCATTER.z[k - 1], targets=SCATTER.y)
        yield from derive_and_trace(f"plane-k{k}", hunts, value)
