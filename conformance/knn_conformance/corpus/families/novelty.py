"""The outlier factors of new points, against rows that they do not join."""

from collections.abc import Iterator

from knn_conformance.corpus.families.near_ties import above_one
from knn_conformance.corpus.families.template import (
    Draft,
    Template,
    in_turn,
    laid_out,
    on_axis,
    per_op,
    since,
)

PLAIN = Template("plain", "the factor inverted, negated or shifted", on_axis(0, 1, 3, 7), on_axis(-2, 6, 17))
PAIRS = PLAIN.but(name="two-neighbours", hunts="a reach from the wrong point", k=2, x=on_axis(0, 1, 4, 9))


def drafts() -> Iterator[Draft]:
    singly = (draft for template in _templates() for draft in per_op(template, ["novelty"]))
    again = in_turn("other-rows", "novelty", PLAIN, PLAIN.but(x=on_axis(0, 4, 5, 15)))
    return since(3, singly, laid_out(PAIRS, ["novelty"]), [again])


def _templates() -> Iterator[Template]:
    yield from (PLAIN, PAIRS)
    yield PLAIN.but(name="all-but-one", hunts="k lowered, as if a query were among the rows", k=3)
    yield PAIRS.but(name="on-a-row", hunts="a coincident row left out as the query itself", z=on_axis(4, 9))
    yield PLAIN.but(name="close-queries", hunts="queries as each other's neighbours", z=on_axis(17, 17.5))
    yield PAIRS.but(name="query-tie", hunts="another tie rule for the query", z=on_axis(2, 5))
    rows = on_axis(0, 1, 2, 5, 9, 15)
    yield PAIRS.but(name="row-tie", hunts="another tie rule among the rows", x=rows, z=on_axis(4.25))
    x = on_axis(-above_one(30), 1, 5, -1.5)
    yield PLAIN.but(name="near-tie", hunts="distances compared in float32", x=x, z=on_axis(0))
    yield PLAIN.but(
        name="duplicates", hunts="an undeclared guard", x=on_axis(0, 0, 5, 7), z=on_axis(0, -2, 8)
    )
    yield PLAIN.but(hunts="the rows' own distances not taken from x").under("precomputed")
    plane = Template(
        "plane", "the rows fitted under another metric", [[0, 0], [3, 3], [-5, 0], [3, 11]], [[-1, 1]]
    )
    yield plane.under("manhattan")
    yield PLAIN.scaled(-600).but(name="tiny", hunts="squares that underflow")
