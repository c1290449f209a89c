"""Ordinary shapes far from the origin, and at scales up to the ends of float32 and float64."""

import math
from collections.abc import Iterator

from knn_conformance.corpus.families.id_order_inputs import (
    derive_and_trace,
    derive_case,
    distance_case,
    state,
)
from knn_conformance.corpus.families.plain import BASE
from knn_conformance.corpus.families.template import (
    CENTROIDS,
    DENSITIES,
    ON_POINTS,
    QUERIES,
    WITH_METRIC,
    WITHIN,
    Draft,
    Template,
    column,
    on_axis,
    per_op,
    weighted,
)

# Two queries have a clear vote, each for another label, and the third has a split one.
SMALL = BASE.but(x=BASE.x[:4], z=[[1, 2], [6, 7], [5, -3]], k=2, labels=[7, 3, 3, 7])
FAR_OUT = 2**20
# Rows 0 and 2 are a little farther from the point (FAR_OUT, 0) than row 1. The expanded square, float32
# and a tolerance each lose that, so one case at each size shows all three.
DELICATE: list[list[float]] = [[FAR_OUT, 1 + 2**-30], [FAR_OUT, -1], [FAR_OUT, 1 + 2**-29]]
_SELECTING = (
    "neighboursOf",
    "knnVotes",
    "knnClassify",
    "knnShares",
    "knnRegress",
    "neighboursIn",
    "centroidPredict",
)
_FROM_QUERIES = (*QUERIES, *CENTROIDS, *DENSITIES)
_GENERIC = (*WITH_METRIC, "centroid", "logKde")


def drafts() -> Iterator[Draft]:
    yield from _offsets()
    yield from _scales()
    yield from _id_order()


def _offsets() -> Iterator[Draft]:
    hunts = "cancellation in the expanded square, or float32 inside"
    nearest = BASE.but(k=1, labels=[7, 3, 10, 1, 20], hunts=hunts)

    yield from per_op(nearest.shifted(2**22).but(name="offset-float32"), ON_POINTS)
    yield from per_op(nearest.shifted(-1.7e12).but(name="offset-timestamp"), ON_POINTS)
    for name, offset in (("offset-float32", 2**22), ("offset-timestamp", 1.7e12)):
        yield from weighted(BASE.shifted(offset).but(name=name, hunts=hunts))
    line = Template("offset-on-a-line", hunts, column(0, 3, 10), column(1, 2, 7), h=2).shifted(1.7e12)
    yield from per_op(line, (*CENTROIDS, *DENSITIES))
    outlier = SMALL.but(
        name="far-outlier",
        hunts="detail lost by centring or rescaling on a far row",
        x=[[math.ldexp(1, 62), 0], *SMALL.x],
        labels=[1, 7, 3, 10, 20],
        k=1,
    )
    yield from per_op(outlier, _FROM_QUERIES)
    far_query = SMALL.but(name="far-query", hunts="a search that gives up beyond some distance", r=1e6, h=1e6)
    yield from per_op(far_query.but(z=[[1e6, -3e5], [1, 2]]), _FROM_QUERIES)
    pairs = Template(
        "two-far-clusters",
        "detail lost by centring on the mean, or a marker smaller than a distance",
        [[0, 0], [2**40, 1], [0, 3], [2**40, 6], [0, 4], [2**40, 8]],
    )
    yield from per_op(pairs, WITHIN)
    fractions = pairs.but(name="fractions-and-far", x=on_axis(0.1, 0.4, 1.1, 1e12, 1e12 + 3))
    yield from per_op(fractions, ("searchSelf", "kDistance", "lof"))


def _scales() -> Iterator[Draft]:
    def at(exponent: int, name: str, hunts: str) -> Template:
        return SMALL.scaled(exponent).but(name=name, hunts=hunts)

    small, large = "an absolute epsilon, floor or rounding", "a finite marker or start value for the far"
    yield from per_op(at(-50, "scale-1e-15", small), ON_POINTS)
    yield from weighted(at(-50, "scale-1e-15", small))
    yield from per_op(at(50, "scale-1e15", large), ON_POINTS)
    yield from per_op(at(-80, "scale-1e-24", "squares that underflow float32"), (*_SELECTING, *_GENERIC))
    yield from per_op(at(70, "scale-1e21", "squares that overflow float32"), (*_SELECTING, *_GENERIC))
    yield from per_op(at(-470, "scale-1e-142", small), ON_POINTS)
    yield from per_op(at(475, "scale-1e143", large), ON_POINTS)
    yield from weighted(at(475, "scale-1e143", large))
    hunts = "self pushed away by too little to pass the farthest row"
    yield from per_op(Template("far-pair", hunts, [[0, 0], [3, 4]]).scaled(40), WITHIN)
    underflow, overflow = (f"squares that {flow}flow float64" for flow in ("under", "over"))
    yield from per_op(at(-600, "scale-1e-181", underflow), (*_SELECTING, *_GENERIC))
    yield from per_op(at(600, "scale-1e180", overflow), WITH_METRIC)
    yield from per_op(
        at(-1070, "subnormal", "subnormal coordinates flushed"), ("search", "radius", *CENTROIDS)
    )
    for exponent, name, hunts in ((-600, "scale-1e-181", underflow), (600, "scale-1e180", overflow)):
        yield from weighted(at(exponent, name, hunts))


def _id_order() -> Iterator[Draft]:
    points = [(7, 1), (-3, 4), (0, -1)]
    for name, offset in (("offset-float32", 2**22), ("offset-timestamp", 1.7e12)):
        hunts = "cancellation from expanding the square, or from scaling before subtracting"
        moved = [(x + offset, y - offset) for x, y in points]
        query = (offset + 1, 2 - offset)
        yield from derive_and_trace(name, hunts, state(moved, 1, query, scales=[0.3, 7]))
        yield distance_case(name, hunts, list(moved[0]), list(query), scales=[0.3, 7])
    hunts = "integers subtracted before rounding to binary64"
    value = state([(2**53 + 1, 0), (2**53 - 1, 0), (2**53 + 7, 0)], 1, (2**53, 0), ids="cab")
    yield from derive_and_trace("past-2-53", hunts, value)
    yield derive_case(
        "past-2-53-query", hunts, state([(0, 2**53), (0, 2**53 + 2)], 1, (0, 2**53 + 1), ids="ba")
    )
    yield derive_case(
        "past-2-64", "integers held in 64 bits", state([(10**25, 0), (0, -(2**64))], targets=[1, 10**20])
    )
    yield distance_case("past-2-53", hunts, [2**53 + 1, 3], [2**53, 0])
    yield distance_case("past-2-64", "integers held in 64 bits", [2**64, 2**62], [0, -(2**62)])
