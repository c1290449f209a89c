"""Every operation on every kind of data at size, for shortcuts that are wrong only where two conditions meet.

Size, k and layout take turns, so that each operation and each kind of data meets each of their values.
Every turn is written out as a number, so no case depends on the order or length of a table.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from knn_conformance.corpus.families import data_kinds as data
from knn_conformance.corpus.families.data_kinds import DataKind, usual_distance
from knn_conformance.corpus.families.template import (
    CENTROIDS,
    DENSITIES,
    INVERSE_WEIGHTS,
    OTHER_AVERAGES,
    Draft,
    Template,
    per_op,
    recipe,
    since,
)


class _Cycle(NamedTuple):
    """Values that take turns, by the remainder of the turn."""

    period: int
    values: dict[int, Any]

    def at(self, turn: int) -> Any:
        return self.values[turn % self.period]


_KINDS = {
    0: data.TIED_LINE,
    1: data.TIED_PLANE,
    2: data.SIGNED,
    3: data.SORTED,
    4: data.BYTES,
    5: data.BITS,
    6: data.FRACTIONS,
    7: data.TINY,
    8: data.HUGE,
    9: data.REMOTE,
    10: data.ON_ROWS,
    11: data.STRAGGLERS,
}
_ROWS = _Cycle(3, {0: 300, 1: 1100, 2: 600})
_LAYOUTS = _Cycle(7, {0: None, 1: "fortran", 2: None, 3: "strided", 4: None, 5: "integer", 6: None})
# Squares of these would overflow 64-bit integers.
_NEVER_INTEGERS = (data.HUGE, data.REMOTE)
_NO_K, _ANY_K = _Cycle(1, {0: 1}), _Cycle(5, {0: 1, 1: 3, 2: 21, 3: 5, 4: 41})
# For each operation: its turn, its number of queries, and its values of k.
_OPERATIONS = {
    "neighboursOf": (0, 9, _Cycle(4, {0: 1, 1: 2, 2: 5, 3: 3})),
    "knnVotes": (1, 6, _ANY_K),
    "knnClassify": (2, 9, _ANY_K),
    "knnRegress": (3, 3, _ANY_K),
    "knnWeighted": (4, 2, _ANY_K),
    "centroidPredict": (5, 20, _NO_K),
    "kernelDensity": (6, 2, _NO_K),
    "search": (7, 2, _Cycle(2, {0: 1, 1: 2})),
    "radius": (8, 2, _NO_K),
    "classify": (9, 30, _ANY_K),
    "regress": (10, 3, _ANY_K),
    "centroid": (11, 30, _NO_K),
    "logKde": (12, 2, _NO_K),
    "knnShares": (13, 2, _ANY_K),
    "knnCloseness": (14, 1, _Cycle(3, {0: 1, 1: 2, 2: 3})),
    "shares": (15, 2, _ANY_K),
    "kde": (16, 2, _NO_K),
}
# These share their work with another operation, and meet every other kind of data.
_SECONDARY = ("knnShares", "knnCloseness", "shares", "kde")


def drafts() -> Iterator[Draft]:
    return since(
        2,
        _each_kind(),
        _each_metric(),
        _each_weighting(),
        _most_rows(),
        _extremes(),
        _many_classes(),
        _many_queries(),
        _abandoned(),
        _within(),
    )


def _asked(template: Template, op: str) -> Iterator[Draft]:
    """With a radius or bandwidth that suits the data."""
    if op in ("radius", *DENSITIES, *CENTROIDS):
        template = template.but(name=template.name.rpartition("-k")[0])
    if op == "radius":
        template = template.but(r=usual_distance(template))
    if op in DENSITIES:
        template = template.but(h=usual_distance(template) / 4)
    return per_op(template, [op])


def _each_kind() -> Iterator[Draft]:
    for (i, kind), (op, (j, queries, ks)) in product(_KINDS.items(), _OPERATIONS.items()):
        if (op in _SECONDARY or kind is data.BITS) and (i + j) % 2:
            continue
        layout = _LAYOUTS.at(i + 3 * j)
        if layout == "integer" and kind in _NEVER_INTEGERS:
            layout = None
        template = kind.template(_ROWS.at(i + j), queries, ks.at(i + 2 * j), seed=10 + j)
        yield from _asked(template.but(layout=layout), op)


def _each_metric() -> Iterator[Draft]:
    """With a label for almost every row, the winner at k = 1 shows the nearest row in a few bytes."""
    plain: dict[int, Any] = {0: {"name": "sqeuclidean"}, 1: {"name": "manhattan"}, 2: {"name": "chebyshev"}}
    norms: dict[int, Any] = plain | {3: {"name": "minkowski", "p": 3}}
    norms[4] = {"name": "manhattan", "scales": [0.25, 8]}
    products: dict[int, Any] = {0: {"name": "cosine"}, 1: {"name": "dot"}}
    first_turns = (
        (0, data.TINY, norms),
        (5, data.STRAGGLERS, norms),
        (10, data.ASKEW, products),
        (12, data.SIGNED, products),
        (14, data.BYTES, products),
        (16, data.FRACTIONS, plain),
        (19, data.BYTES, plain),
    )
    turns = (
        (first + i, kind, metric) for first, kind, metrics in first_turns for i, metric in metrics.items()
    )
    for turn, kind, metric in turns:
        rows = min(600 if turn % 2 else 1100, kind.most_rows)
        template = kind.template(rows, 8 if kind is data.BYTES else 24, 1, seed=turn).but(
            labels=recipe(rows, seed=8, levels=50)
        )
        name = template.name + "-scaled" * ("scales" in metric)
        yield from _asked(template.but(name=name).under(**metric), "classify")
        if turn % 2 == 0:
            yield from _asked(kind.template(rows, 2, 1, seed=turn).but(name=name).under(**metric), "radius")


def _each_weighting() -> Iterator[Draft]:
    kinds = _Cycle(5, {0: data.ON_ROWS, 1: data.TINY, 2: data.STRAGGLERS, 3: data.FRACTIONS, 4: data.HUGE})
    weightings = {"uniform": 0, "inverse": 3, "inverse-square": 6}
    averages = {"geometric": 0, "harmonic": 1, "median": 2}
    for weights, average in product(weightings, averages):
        turn = weightings[weights] + averages[average]
        template = kinds.at(turn).template(600, 2, 40 if turn % 2 else 6, seed=turn)
        yield from _asked(template.but(weights=weights, average=average), "regress")
    ks = _Cycle(3, {0: 4, 1: 24, 2: 9})
    for i, kind in kinds.values.items():
        for turn, op, queries in ((2 * i, "classify", 30), (2 * i + 1, "regress", 2)):
            template = kind.template(300, queries, ks.at(turn), seed=turn)
            yield from _asked(template.but(weights="inverse-square" if i % 2 else "inverse"), op)


def _most_rows() -> Iterator[Draft]:
    hunts = "another method when k takes most rows, or all"
    for k, weights in ((139, "inverse-square"), (140, "inverse"), (150, "inverse")):
        template = data.SIGNED.template(140, 2, k, seed=k).but(hunts=hunts)
        yield from per_op(template, ("knnVotes", "knnRegress", "knnWeighted"))
        yield from per_op(template.but(weights=weights), ("shares", "regress"))
    for k, op in ((70, "neighboursOf"), (75, "knnClassify"), (69, "nearestK"), (75, "nearestK")):
        template = data.SIGNED.template(70, 1, k, seed=k).but(
            hunts=hunts, d=recipe(1, columns=70, seed=k, levels=999)
        )
        yield from per_op(template, [op])
    for weights, average in product(INVERSE_WEIGHTS, OTHER_AVERAGES):
        template = data.SIGNED.template(70, 4 if average == "median" else 1, 70, seed=3).but(hunts=hunts)
        yield from per_op(template.but(weights=weights, average=average), ["regress"])

    hunts = "a vote closed early, although ties bring far more than k rows"
    piles = DataKind("piles", hunts, {"columns": 1, "seed": 1, "levels": 4}, {"levels": 8, "step": 0.5}, True)
    for k in (3, 17, 65):
        template = piles.template(600, 8, k, seed=k).but(labels=recipe(600, seed=k, levels=3))
        yield from per_op(template, ("knnClassify", "knnShares" if k == 17 else "knnRegress"))


def _extremes() -> Iterator[Draft]:
    hunts = "a tie of over a thousand rows cut short"
    tie = data.SIGNED.template(1100, 1, 2, seed=1).but(
        name="tie-of-1100", hunts=hunts, x=recipe(1100, cycle=[[1, 2, 3]])
    )
    yield from per_op(tie, ("knnVotes", "knnRegress", "knnWeighted"))
    wide = DataKind("wide", "a shortlist from some of the columns", {"columns": 130, "seed": 1, "levels": 10})
    yield from per_op(wide.template(300, 6, 2, seed=2), ["neighboursOf"])
    yield from per_op(
        wide.template(300, 6, 1, seed=2).but(labels=recipe(300, seed=8, levels=50)), ["classify"]
    )


def _many_classes() -> Iterator[Draft]:
    hunts = "another method for many classes"
    template = data.SIGNED.template(70, 60, 1, seed=5).but(hunts=hunts)
    template = template.but(name="classes-40", labels=recipe(70, cycle=list(range(40))))
    yield from per_op(template, CENTROIDS)
    yield from per_op(
        template.but(z=data.SIGNED.template(70, 3, 1, seed=5).z, k=4), ("knnClassify", "classify")
    )
    walk = recipe(99, columns=1, offset=-9.25, step=2.5)
    line = Template("classes-24", "the last winner tried first", recipe(24, columns=1, step=9), walk)
    yield from per_op(line.but(labels=recipe(24)), CENTROIDS)

    hunts = "rows taken to be grouped by label"
    for name, cycle in (
        ("rising", [0] * 64 + [1] * 64 + [2] * 128),
        ("falling", [2] * 9 + [1] * 9 + [0] * 22),
    ):
        rows = 600 if name == "rising" else 40
        template = data.SIGNED.template(rows, 30, 1, seed=2).but(labels=recipe(rows, cycle=cycle))
        yield from per_op(template.but(name=f"labels-{name}", hunts=hunts), CENTROIDS)


def _many_queries() -> Iterator[Draft]:
    hunts = "another method, or blocks, for many queries of many rows"
    template = data.SIGNED.template(520, 270, 1, seed=4).but(name="queries-270-of-520", hunts=hunts)
    yield from per_op(template, ("neighboursOf", "classify", "centroid"))
    hunts = "z equal to x taken for a search within one set"
    yield from per_op(
        data.ON_ROWS.template(70, 70, 1, seed=1).but(hunts=hunts), ("neighboursOf", "classify", "centroid")
    )


def _abandoned() -> Iterator[Draft]:
    """Row 150 ties the nearest until its last coordinate, and row 200 ties it in the end."""
    x = recipe(300, cycle=[[9]], set=[[0, [2]], [150, [2, *[0] * 68, 1]], [200, [*[0] * 69, 2]]], pad=70)
    hunts = "a sum abandoned as soon as it reaches the bound"
    template = Template("abandoned", hunts, x, recipe(1, cycle=[[0]], pad=70), r=2)
    return per_op(template, ("neighboursOf", "radius"))


def _within() -> Iterator[Draft]:
    """Each row has an answer, so these sets are smaller."""
    for kind, rows, k, layout in (
        (data.STRAGGLERS, 270, 1, None),
        (data.TIED_PLANE, 140, 2, None),
        (data.BYTES, 70, 1, "integer"),
        (data.FRACTIONS, 70, 2, "fortran"),
        (data.REMOTE, 70, 1, None),
        (data.TINY, 70, 3, "strided"),
    ):
        yield from per_op(kind.template(rows, 1, k, seed=1).but(layout=layout), ["neighboursIn"])
    yield from per_op(
        data.SIGNED.template(40, 1, 1, seed=1).but(layout="integer").under("manhattan"), ["searchSelf"]
    )
    yield from per_op(data.TIED_PLANE.template(140, 1, 4, seed=1), ["kDistance"])
    yield from per_op(data.STRAGGLERS.template(72, 1, 2, seed=1), ("kDistance", "outlierFactor", "lof"))
    yield from per_op(data.STRAGGLERS.template(72, 1, 1, seed=1), ["searchSelf"])
    yield from per_op(data.BYTES.template(34, 1, 2, seed=1), ("kDistance", "lof"))
    piles = DataKind("piles", "repeated rows merged", {"columns": 1, "seed": 1, "levels": 40}, has_ties=True)
    yield from per_op(piles.template(130, 1, 4, seed=1), ("kDistance", "localDensity", "outlierFactor"))
    # From row 417, the last two rows lie in a smaller box than the line does, but farther off.
    x = recipe(420, columns=1, pad=2, set=[[417, [200.25, 270]], [418, [0, 470]], [419, [400, 471]]])
    yield from per_op(Template("across-a-gap", data.STRAGGLERS.hunts, x, k=2), ["lof"])
