"""Votes and averages over the rows within a radius, of which a query may have none."""

from collections.abc import Iterator

from knn_conformance.corpus.families.near_ties import above_one
from knn_conformance.corpus.families.template import (
    OTHER_AVERAGES,
    Draft,
    Template,
    column,
    in_turn,
    laid_out,
    on_axis,
    per_op,
    since,
)

BOTH = ("radiusClassify", "radiusRegress")
# The queries have rows 0 to 2 in range, then none, then row 3.
PLAIN = Template(
    "plain",
    "a query with no row in range given an answer",
    x=on_axis(0, 3, 4, 20),
    z=on_axis(1, 12, 22),
    r=4,
    y=[4, 1, 16, 9],
    labels=[7, 3, 3, 10],
)


def drafts() -> Iterator[Draft]:
    return since(3, _settings(), _edges(), _arrays())


def _settings() -> Iterator[Draft]:
    yield from per_op(PLAIN, BOTH)
    yield from per_op(PLAIN.but(weights="inverse", hunts="weights ignored"), BOTH)
    yield from per_op(PLAIN.but(weights="inverse-square", hunts="weights ignored"), ["radiusRegress"])
    for average in OTHER_AVERAGES:
        yield from per_op(PLAIN.but(average=average, hunts="another average"), ["radiusRegress"])
    yield from per_op(PLAIN.but(hunts="given distances taken for points").under("precomputed"), BOTH)


def _edges() -> Iterator[Draft]:
    x: list[list[float]] = [[3, 4], [-5, 0], [1, 1], [0, 6]]
    yield from per_op(
        Template("boundary", "the boundary left out", x, r=5, y=[1, 2, 6, 50], labels=[7, 7, 3, 3]), BOTH
    )
    x = on_axis(above_one(30), above_one(43), 0.5)
    yield from per_op(
        Template("just-outside", "a tolerance at the boundary", x, r=1, labels=[7, 7, 10]), BOTH
    )
    yield from per_op(
        PLAIN.but(name="all-empty", hunts="an error when no query has a row", z=on_axis(12)), BOTH
    )
    coincident = PLAIN.but(
        name="coincident", hunts="a division by zero", x=on_axis(1, 1.5, 0.5, 20), weights="inverse"
    )
    twice = coincident.but(x=[*coincident.x, [1, 0]], y=[*PLAIN.y, 10], labels=[*PLAIN.labels, 7])
    yield from per_op(twice, BOTH)
    close = coincident.but(
        name="close", hunts="an undeclared guard", x=on_axis(0, 2**-50, -(2**-50), 20), z=on_axis(0)
    )
    yield from per_op(close, BOTH)
    tied = PLAIN.but(name="tied-vote", hunts="a tied vote given to the nearest row", z=on_axis(-1, 1), r=4)
    yield from per_op(tied, ["radiusClassify"])
    marks = PLAIN.but(
        name="like-blanks", hunts="0 or -1 used to mark no answer", labels=[0, 0, 1, -1], y=[1, 2, -3, -1]
    )
    yield from per_op(marks, BOTH)
    yield from per_op(PLAIN.scaled(600).but(name="huge", hunts="squares that overflow"), BOTH)


def _arrays() -> Iterator[Draft]:
    yield from laid_out(PLAIN, BOTH)
    whole = Template(
        "integer-targets", "NaN cast to the targets' type", column(0, 1), column(9), r=1, y=[4, 6]
    )
    yield from per_op(whole.but(layout="integer"), ["radiusRegress"])
    for op in BOTH:
        yield in_turn("other-rows", op, PLAIN, PLAIN.but(x=on_axis(20, 13, 4, 11)))
