"""k from nothing to past the number of rows."""

from collections.abc import Iterator

from knn_conformance.corpus.families.id_order_inputs import derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import (
    NEIGHBOURS,
    ON_POINTS,
    QUERIES,
    Draft,
    Template,
    averaged,
    per_op,
    weighted,
)

FIVE_ROWS = Template(
    "", "", [[6, 8], [0, 1], [-12, 5], [3, -4], [-2, 0]], [[0, 0], [-9, 1]], labels=[3, 7, 3, 3, 7]
)

_EDGES = {
    0: ("zero", "k = 0 refused, raised to 1, read as an index from the end, or divided by"),
    1: ("one", "a shortcut for k = 1"),
    4: ("all-but-one", "k = n - 1 off by one"),
    5: ("all", "k = n refused, cut to n - 1, or used as an index"),
    6: ("one-too-many", "k = n + 1 padded, wrapped round or divided by"),
    100_000: ("far-too-many", "k far past n"),
}


def drafts() -> Iterator[Draft]:
    for k, (name, hunts) in _EDGES.items():
        template = FIVE_ROWS.but(name=name, hunts=hunts, k=k)
        yield from per_op(template, (*NEIGHBOURS, "nearestK"))
        if k in (1, 5, 6):
            yield from weighted(template)
            yield from averaged(template)
    lone = Template("one-row", "an axis of length one dropped", [[3, 4]], [[0, 0], [3, 5]], r=1, h=2)
    yield from per_op(lone, (*ON_POINTS, "nearestK", "rowBelow"))
    yield from per_op(lone.but(name="one-row-excess", k=2), QUERIES)
    yield from per_op(Template("two-rows", "the smallest set with a neighbour", [[1, 1], [4, 5]], h=1))
    yield from _id_order()


def _id_order() -> Iterator[Draft]:
    points = [(3, 4), (0, 1), (-2, 0.5), (1, -1)]
    for k, name in ((1, "one"), (3, "all-but-one"), (4, "all"), (5, "one-too-many"), (64, "limit")):
        yield from derive_and_trace(name, "k refused, clamped or off by one at this edge", state(points, k))
    yield from derive_and_trace("one-row", "a single observation", state(points[:1]))
    yield derive_case("one-row-excess", "a prediction from too few rows", state(points[:1], 2))
    yield from derive_and_trace("float-spelling", "k = 3.0 refused or used as an index", state(points, 3.0))
    yield derive_case("past-row-limit", "k limited to 32 like the rows", state(points[:2], 33))
    full = [(row * 13 % 32 + 1, 0) for row in range(32)]
    yield from derive_and_trace("most-rows-k32", "32 rows refused, or the last one lost", state(full, 32))
    yield derive_case("most-rows-k33", "k past the most rows refused", state(full, 33))
