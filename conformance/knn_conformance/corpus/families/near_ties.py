"""Distances that differ by little more than rounding, which only a tolerance or a short format confuses."""

import math
from collections.abc import Iterator, Sequence

from knn_conformance.corpus.families.id_order_inputs import NORMS, derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import (
    CENTROIDS,
    NEIGHBOURS,
    QUERIES,
    RANKING,
    Draft,
    Template,
    per_op,
    per_op_and_setting,
)

# Relative gaps of 2^-bits, from 2e-3 to 4e-15. Of them, 19 is just outside float32's rounding.
GAP_BITS = (9, 19, 23, 30, 36, 43, 48)


def above_one(bits: int) -> float:
    return 1 + math.ldexp(1, -bits)


def ladder(gap_bits: Sequence[int] = GAP_BITS) -> Template:
    """The nearest row stands between rows that are ever less near.

    Whichever rule settles a false tie, it takes the farthest row that was merged. So the fault shows
    even where the declared arithmetic excuses the narrowest gaps.
    """
    rungs = [above_one(bits) for bits in gap_bits]
    x = [*([rung, 0] for rung in rungs), [-1, 0], *([0, rung] for rung in reversed(rungs))]
    labels = [3] * len(rungs) + [7] + [10] * len(rungs)
    hunts = "unequal distances merged by a tolerance, rounding or float32"
    return Template("ladder", hunts, x, labels=labels, r=1, joined=True)


def drafts() -> Iterator[Draft]:
    full = ladder()
    yield from per_op_and_setting(full, (*NEIGHBOURS, *RANKING))
    yield from per_op(full.but(labels=list(range(len(full.x)))), CENTROIDS)
    yield from per_op(full.but(name="ladder-order", k=8, x=full.x[:8]), ["search", "searchSelf"])
    short = ladder((19, 48))
    behind = short.but(
        name="third-place", x=[*short.x, [0, -0.5], [-0.25, 0]], k=3, labels=[3, 3, 7, 3, 3, 3, 7]
    )
    yield from per_op(behind)
    for name, exponent in (("tiny", -40), ("large", 40)):
        template = short.scaled(exponent).but(name=name, hunts="a tolerance that shows only at this scale")
        yield from per_op(template, (*QUERIES, "neighboursIn", "searchSelf", "outlierFactor", "lof"))
        yield from per_op(template.but(labels=[0, 1, 2, 3, 4]), CENTROIDS)
    for name, side in (("whole-numbers", 2**23), ("whole-numbers-float32", 2**9)):
        x = [[side, 1], [-side, 0], [-1, side]]
        hunts = "squared distances one apart taken for equal"
        yield from per_op(Template(name, hunts, x, r=side, joined=True), (*NEIGHBOURS, *CENTROIDS))
    slanted = [[1, math.ldexp(1, -40)], [-1, 0], [math.ldexp(1, -40), 1]]
    yield from per_op(
        Template("below-rounding", "rounding inside arithmetic declared exact", slanted, joined=True)
    )
    yield from _id_order()


def _id_order() -> Iterator[Draft]:
    hunts = "unequal distances merged, so that the ID or boundaryTie decides"
    for name, norm in NORMS.items():
        # The farther a row, the earlier its ID. Roots other than the square are less accurate.
        points = [(0, above_one(bits)) for bits in (9, 18, 30, 40, 46 if name == "lp" else 47)]
        yield from derive_and_trace(f"ladder-{name}", hunts, state([*points, (0, -1)], ids="abcdef", **norm))
    for name, exponent in (("tiny", -70), ("large", 70)):
        points = [(0, math.ldexp(value, exponent)) for value in (above_one(18), above_one(47), -1)]
        yield from derive_and_trace(name, hunts, state(points, ids="abc"))
    yield derive_case("float32-flag", hunts, state([(0, above_one(18)), (0, -1)], ids="ba"))
    yield derive_case("whole-numbers", hunts, state([(2**22, 1), (2**22, 0)], ids="ab"))
    yield derive_case("tiny-absolute", hunts, state([(3e-13, 0), (0, 0), (0, 1e-13)], ids="acb"))
    value = state([(1, math.ldexp(1, -26)), (1, 0)], ids="ab")
    yield from derive_and_trace(
        "same-root", "rows ordered by their sums, whose roots are reported equal", value
    )
    value = state([(1, math.ldexp(1, -40)), (1, 0)], ids="ab")
    yield derive_case("below-rounding", "an order or flag at odds with the reported distances", value)
