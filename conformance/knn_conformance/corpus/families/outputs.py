"""Regression on a matrix of targets, with a column for each output."""

from collections.abc import Iterator

from knn_conformance.corpus.families.template import (
    OTHER_AVERAGES,
    Draft,
    Template,
    laid_out,
    on_axis,
    per_op,
    since,
)

BOTH = ("regress", "radiusRegress")
# As many queries as outputs, so that a transposed answer has the right shape. The second has no row in range.
PLAIN = Template(
    "plain",
    "outputs mixed, dropped or transposed",
    x=on_axis(0, 3, 4, 20),
    z=on_axis(1, 13),
    k=3,
    r=4,
    y=[[4, 80], [1, 10], [16, 20], [9, 50]],
)


def drafts() -> Iterator[Draft]:
    return since(3, _drafts())


def _drafts() -> Iterator[Draft]:
    yield from per_op(PLAIN, BOTH)
    yield from per_op(PLAIN.but(weights="inverse", hunts="weights applied along the outputs", k=2), BOTH)
    for average in OTHER_AVERAGES:
        yield from per_op(
            PLAIN.but(average=average, hunts="one order of the rows for all outputs"), ["regress"]
        )
    yield from per_op(
        PLAIN.but(name="one-column", hunts="an axis squeezed out", y=[[4], [1], [16], [9]]), BOTH
    )
    tied = PLAIN.but(name="tie", hunts="a tie broken otherwise for each output", z=on_axis(3.5), k=1)
    yield from per_op(tied, ["regress"])
    yield from laid_out(PLAIN, ["regress"])
    yield from per_op(
        PLAIN.but(name="integer", hunts="NaN cast to an integer", layout="integer"), ["radiusRegress"]
    )
