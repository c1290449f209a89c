"""generic's further metrics and scales. Each meets every kind of case, as it may be the only one claimed."""

import math
from collections.abc import Iterator
from typing import Any

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.families.dimensions import decided_last
from knn_conformance.corpus.families.magnitudes import SMALL
from knn_conformance.corpus.families.near_ties import above_one, ladder
from knn_conformance.corpus.families.plain import scattered
from knn_conformance.corpus.families.sizes import TIE_ACROSS_BLOCKS, cloud, last_vote_decides, planted
from knn_conformance.corpus.families.template import (
    GENERIC_QUERIES,
    OTHER_NORMS,
    OTHER_POINT_METRICS,
    WITH_METRIC,
    Draft,
    Template,
    on_axis,
    per_op,
    recipe,
    weighted,
)

# Seen from the origin, the rows win in turn under p = 1, 1.5, 2, 3 and ∞.
RIVALS = [[36, 0], [-34, 5], [32, -12], [-28, -20], [26, 26]]

_WITHOUT_LOF = tuple(op for op in WITH_METRIC if op != "lof")
_WITHOUT_SHARES = tuple(op for op in WITH_METRIC if op != "shares")
_FORMULA = scattered(Draw(7), 5, 3, 2, 3).but(name="plane", hunts="a wrong formula for this metric")
_WINNER = Template("winner", "another metric or power", RIVALS, labels=[7, 3, 10, 1, 20], r=35.5, joined=True)
_TIED = Template(
    "tied",
    "the tie rule lost under this metric",
    on_axis(4, -4, 4, 1, -4, -2),
    k=3,
    labels=[7, 10, 10, 3, 3, 7],
    r=4,
)
_TREE = cloud(300, 3, 1).but(name="tree", hunts="a tree that prunes as if by another metric", r=40.5)
_COINCIDENT = Template(
    "coincident",
    "a zero distance divided by, or taken for the row itself",
    [[1, 2], [4, 6], [1, 2], [9, 7]],
    [[1, 2], [9, 7]],
    k=2,
    labels=[7, 3, 7, 10],
    r=0.5,
)


def drafts() -> Iterator[Draft]:
    for metric in (*OTHER_NORMS, {"name": "precomputed"}):
        yield from _every_kind(metric)
    yield from _powers()
    yield from _scales()
    yield from _cosine()
    yield from _dot()
    yield from _hamming()
    for metric in OTHER_POINT_METRICS:
        yield from _at_size(metric)


def _every_kind(metric: dict[str, Any]) -> Iterator[Draft]:
    yield from weighted(_FORMULA.under(**metric))
    for template in (_FORMULA, _TIED, _COINCIDENT):
        yield from per_op(template.under(**metric), WITH_METRIC)
    yield from per_op(SMALL.but(name="excess-k", hunts="k past n", k=5).under(**metric), ["search"])
    if metric["name"] == "precomputed":
        return
    nearest = SMALL.but(k=1, hunts="float32, an epsilon or cancellation under this metric")
    for template in (_WINNER, ladder((18, 46)), decided_last(17, metric)):
        yield from per_op(template.under(**metric), _WITHOUT_SHARES)
    operations = WITH_METRIC if metric["name"] == "sqeuclidean" else ("search", "classify", "regress")
    yield from per_op(nearest.shifted(1.7e12).but(name="offset").under(**metric), operations)
    yield from per_op(nearest.scaled(-40).but(name="tiny").under(**metric), ("search", "classify"))
    yield from per_op(_TREE.under(**metric), ("search", "radius", "classify", "regress"))
    if metric["name"] != "sqeuclidean":
        for name, exponent in (("range-small", -600), ("range-large", 600)):
            template = nearest.scaled(exponent).but(name=name, hunts="powers that leave the range")
            yield from per_op(template.under(**metric), ("search", "radius"))


def _at_size(metric: dict[str, Any]) -> Iterator[Draft]:
    """Many rows, neighbours, queries and dimensions."""
    name = metric["name"]
    # Seen from this query, the planted rows are nearest by angle, by product and by length.
    rows = planted(1025, lambda step: [-64 + step * (name != "hamming"), step]).but(z=[[-64, 0]])
    yield from per_op(rows.under(**metric), ("search", "classify"))
    many = last_vote_decides(257 if name == "hamming" else 300)
    yield from per_op(many.under(**metric), ("classify", "regress"))
    if name != "minkowski":
        yield from per_op(many.but(name="k-101", k=101, z=[[-1, 0]]).under(**metric), ["search"])
    if name in ("sqeuclidean", "manhattan", "chebyshev"):
        yield from per_op(TIE_ACROSS_BLOCKS.under(**metric), ["search"])
    corners = [[12, 5], [-5, 12], [-12, -5], [5, -12]]
    hunts = "later queries left unfilled or shifted"
    for count, op in ((34, "search"), (258, "classify")):
        z = recipe(count, cycle=[[12, 0], [-12, 0], [0, -12], [0, 12], [5, -12]])
        template = Template(f"queries-{count}", hunts, corners, z, labels=[7, 3, 1, 2])
        yield from per_op(template.under(**metric), [op])
    if name != "hamming":
        width = 33 if name == "chebyshev" else 129  # The last of more seldom holds the largest difference.
        yield from per_op(decided_last(width, metric).under(**metric), ["search"])


def _powers() -> Iterator[Draft]:
    yield from per_op(_WINNER, WITH_METRIC)
    yield from per_op(_WINNER.under("minkowski", p=1.5), WITH_METRIC)
    for p in (1, 2, 2.5, 4, 16):
        hunts = "a power rounded, capped or sent to the wrong special case"
        yield from per_op(
            _WINNER.but(hunts=hunts, k=2).under("minkowski", p=p), ("search", "radius", "regress")
        )
    close = Template(
        "high-power", "a high power taken for the maximum", [[1, 1], [1.0078125, 0], [0, 1.5]], r=1.01
    )
    yield from per_op(close.under("minkowski", p=50), GENERIC_QUERIES)
    for name, length in (("power-overflows", 4096), ("power-underflows", 1 / 4096)):
        x = [[3 * length, length], [-2 * length, length], [0, 4 * length]]
        template = Template(name, "powers that leave the range", x, r=2.5 * length)
        yield from per_op(template.under("minkowski", p=100), WITH_METRIC)
    tie = Template("fractional-tie", "irrational sums that are equal", [[1, 144], [81, 100], [200, 0]])
    yield from per_op(tie.under("minkowski", p=1.5), ["search"])


def _scales() -> Iterator[Draft]:
    hunts = "scales ignored, multiplied, swapped or applied outside the power"
    x = [[18, 0], [0, 1.25], [-15, 0.25], [2, -3]]
    stretched = Template("scaled-winner", hunts, x, labels=[7, 3, 10, 1], r=2.1875, joined=True)
    for metric in ({"name": "euclidean"}, *OTHER_NORMS):
        yield from per_op(stretched.under(**metric, scales=[8, 0.5]), WITH_METRIC)
        formula = _FORMULA.but(name="scaled-plane", hunts=hunts).under(**metric, scales=[0.7, 3])
        yield from per_op(formula, WITH_METRIC if metric["name"] == "euclidean" else ("search", "classify"))
    yield from weighted(_FORMULA.but(name="scaled-plane", hunts=hunts).under("euclidean", scales=[0.7, 3]))
    alike = SMALL.but(name="scaled-alike", hunts="equal scales dropped, or scales normalised", r=1.5)
    yield from per_op(alike.under("euclidean", scales=[4, 4]), ("search", "searchSelf", "radius"))
    almost = alike.but(name="scaled-almost-one", hunts="scales close to 1, or to each other, dropped")
    yield from per_op(almost.under("euclidean", scales=[1, 1.0000000001]), ["search"])
    tied = Template(
        "scaled-tie", "a tie that only the scales make", [[4, 0], [0, 1], [0, -1], [9, 0]], r=2, joined=True
    )
    yield from per_op(tied.under("euclidean", scales=[2, 0.5]), WITH_METRIC)
    tiny = SMALL.scaled(-40).but(name="scaled-tiny", hunts="an epsilon on the scales", r=3)
    yield from per_op(tiny.under("euclidean", scales=[1e-12, 3e-12]), WITH_METRIC)
    space = Template("scaled-space", hunts, Draw(8).points(4, 3, 9), [[1, 0, -2], [5, 5, 5]], r=9)
    yield from per_op(space.under("euclidean", scales=[2, 5, 0.25]), WITH_METRIC)


def _cosine() -> Iterator[Draft]:
    x, z = [[10, 1], [0.5, 0.375], [-3, -2], [2, 30], [-4, 1], [1, -6]], [[2, 1], [-1, 3], [0.5, -4]]
    angles = Template("angles", "lengths that count, or a cosine clipped at zero", x, z, k=4, r=1.25)
    nearest = angles.but(k=1, x=x[:4], r=0.25)
    rungs = [[1, above_one(16)], [1, above_one(42)], [1, -1], [1, above_one(41)], [1, above_one(15)]]
    templates = (
        angles,
        _FORMULA.but(k=1, r=0.4),
        _COINCIDENT.but(r=0.01),
        nearest.scaled(-40).but(name="short-vectors", hunts="an epsilon on the lengths", r=0.25),
        nearest.scaled(300).but(name="long-vectors", hunts="the product of the squared lengths", r=0.25),
        decided_last(17, {"name": "cosine"}).but(r=0.25),
    )
    for template in templates:
        yield from per_op(template.under("cosine"), WITH_METRIC)
    yield from weighted(angles.under("cosine"))
    close = ladder().but(x=rungs, z=[[1, 0]], labels=[3, 3, 7, 10, 10], r=None)
    yield from per_op(close.under("cosine"), GENERIC_QUERIES)
    x = [[-3, -4], [6, 8], [4, -3], [0.1, 0.7]]
    ends = Template(
        "parallel-and-opposite", "a cosine past ±1 turned into no number", x, [[3, 4], [0.3, 2.1]], k=4, r=2.5
    )
    yield from per_op(ends.under("cosine"), ("search", "radius"))
    hunts = "vectors of almost unit length left as they are"
    almost = Template("almost-unit", hunts, [[0.6, 0.8000001], [0.99999995, 0]], [[1, 0]], k=2, r=0.5)
    yield from per_op(almost.under("cosine"), ("search", "searchSelf", "radius"))
    for name, exponent in (("range-small", -600), ("range-large", 600)):
        template = nearest.scaled(exponent).but(name=name, hunts="squared lengths that leave the range")
        yield from per_op(template.under("cosine"), ["search"])


def _dot() -> Iterator[Draft]:
    x, z = [[1, 1], [10, 2], [-3, -2], [0, 0], [2, 7]], [[1, 1], [-1, 0.5], [0.25, -4]]
    products = Template(
        "products", "the sign lost, vectors normalised, or self assumed nearest", x, z, k=2, r=-2.5
    )
    rungs = [[2 - above_one(bits), 0] for bits in (18, 46)]
    templates = (
        products,
        products.but(name="largest-product", k=1, r=0.125),
        _FORMULA.but(r=-1),
        _TIED.but(x=[[1, 1], [2, 0], [0, 2], [5, 0], [3, -1], [1, 2]], z=[[1, 1]], r=-2.5),
        ladder().but(
            x=[*rungs, [1, 5], *rungs[::-1]], z=[[1, 0]], labels=[3, 3, 7, 10, 10], r=None, joined=False
        ),
        decided_last(17, {"name": "dot"}).but(r=-150.5),
    )
    for template in templates:
        yield from per_op(template.under("dot"), _WITHOUT_LOF)


def _hamming() -> Iterator[Draft]:
    hunts = "values compared as bits when only one side holds bits"
    binary, others = [[1, 0, 1], [0, 0, 1]], [[2, 0, -1], [0, 0.5, 1]]
    for name, x, z in (("bit-rows", binary, others), ("bit-queries", others, binary)):
        yield from per_op(Template(name, hunts, x, z, k=2).under("hamming"), ["search"])
    x = [[1, 2, 3, 4, 50], [2, 3, 4, 5, 6], [1, 2, 0, 0, 5], [0, 0, 0, 0, 5], [1, 9, 3, 0, 0]]
    codes = Template(
        "codes", "a count in place of a fraction, or values read as bits", x, [[1, 2, 3, 4, 5]], k=3, r=0.5
    )
    close = [[1, math.nextafter(2, 3)], [above_one(20), 7], [1, 2], [-0.0, 2], [1e-30, 9]]
    bits = recipe(5, columns=600, seed=3, levels=2)
    templates = (
        codes,
        codes.but(name="nearest-code", k=1, z=[[1, 2, 3, 4, 5], [0, 0, 0, 1, 1], [2, 3, 4, 0, 0]]),
        _TIED.but(x=[[1, 1], [2, 1], [1, 2], [0, 1], [3, 3], [0, 0]], r=0.75),
        Template(
            "nearly-equal",
            "coordinates compared with a tolerance, or by their bits",
            close,
            [[1, 2], [0, 2]],
            r=0.25,
        ),
        Template(
            "long-codes", "a count held in a byte", bits, recipe(2, columns=600, seed=9, levels=2), r=0.499
        ),
        _COINCIDENT.but(r=0.25),
        decided_last(65, {"name": "hamming"}).but(r=0.85),
    )
    for template in templates:
        yield from per_op(template.under("hamming"), WITH_METRIC)
    yield from weighted(codes.under("hamming"))
