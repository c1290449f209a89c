"""Densities under each kernel, and with sample weights."""

from collections.abc import Iterator

from knn_conformance.corpus.families.near_ties import above_one
from knn_conformance.corpus.families.template import (
    Draft,
    Template,
    column,
    in_turn,
    laid_out,
    on_axis,
    per_op,
    since,
)

# The corpus's own lists, so that a new kernel adds nothing to a released version.
_COMPACT = ("tophat", "epanechnikov", "linear")
_ALL = ("gaussian", "exponential", *_COMPACT)

# The first query is 0, 5 and 13 from the rows, and the second is out of reach of them all.
PLANE = Template(
    "plane", "another kernel, or a constant added", [[0, 0], [3, 4], [12, 5]], [[0, 0], [-90, 0]], h=10
)
WEIGHTED = PLANE.but(
    name="weighted", hunts="weights ignored, or not normalised", z=[[0, 0]], sample_weights=[1, 4, 3]
)


def drafts() -> Iterator[Draft]:
    singly = (draft for template in _templates() for draft in per_op(template, ["density"]))
    again = in_turn("other-weights", "density", WEIGHTED, WEIGHTED.but(sample_weights=[5, 1, 2]))
    return since(3, singly, laid_out(WEIGHTED, ["density"]), [again])


def _templates() -> Iterator[Template]:
    line = Template(
        "line", "h taken as the kernel's deviation or its width", column(0, 1, 1, 5), column(0.5), h=2
    )
    space = Template(
        "space", "the normaliser of another dimension", [[0, 0, 0], [1, 2, 2], [9, 0, 0]], [[0, 0, 0]], h=4
    )
    for kernel in _ALL:
        yield from (template.but(kernel=kernel) for template in (line, PLANE, space, WEIGHTED))
    for kernel in _COMPACT:
        edge = on_axis(1, above_one(30), 2**-30 - 1, 0.5)
        yield Template("edge", "a tolerance at the kernel's edge", edge, h=1, kernel=kernel)
    yield WEIGHTED.but(
        name="zero-weight", hunts="the logarithm of a zero weight", sample_weights=[0, 0.25, 0.5]
    )
    yield WEIGHTED.but(
        name="small-weights", hunts="a guard on the total weight", sample_weights=[2**-70, 2**-68, 2**-69]
    )
    decimals = on_axis(0.1, 0.7, -0.3)
    for kernel in ("gaussian", "epanechnikov"):
        yield Template("decimals", "float32 inside a float64 claim", decimals, h=0.9, kernel=kernel)
    yield Template("far", "a floor under the density", on_axis(60, 70), h=1, kernel="exponential")
