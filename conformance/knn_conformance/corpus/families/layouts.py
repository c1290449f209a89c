"""Arrays that a Python module gets in Fortran order, as strided views, or as integers."""

from collections.abc import Iterator

from knn_conformance.corpus.families.magnitudes import SMALL
from knn_conformance.corpus.families.template import (
    CENTROIDS,
    ON_POINTS,
    OTHER_POINT_METRICS,
    RANKING,
    WITH_METRIC,
    Draft,
    Template,
    averaged,
    on_axis,
    per_op,
    single,
    weighted,
)

_HUNTS = {
    "fortran": "memory read as if it were in row order",
    "strided": "memory read as if it were contiguous",
    "integer": "a result truncated to the integer type of the input",
}


def drafts() -> Iterator[Draft]:
    for layout, hunts in _HUNTS.items():
        template = SMALL.but(name=layout, hunts=hunts, layout=layout, y=[4, 7, 2, 9], h=2.5)
        yield from per_op(template, (*ON_POINTS, *RANKING))
        yield from per_op(template.under("precomputed"), ("search", "searchSelf"))
        yield single(
            f"{layout}-apart-from", hunts, "apartFrom", [[0, 1, 2], [3, 0, 4], [5, 6, 0]], layout=layout
        )
        yield single(
            f"{layout}-neighbour-count", hunts, "neighbourCount", [[1, 1, 1], [0, 0, 1]], layout=layout
        )
        if layout == "fortran":
            yield from weighted(template, ["regress"])
            for metric in OTHER_POINT_METRICS:
                yield from per_op(template.under(**metric), ["search"])
        if layout == "integer":
            yield from _integers(template)


def _integers(template: Template) -> Iterator[Draft]:
    yield from weighted(template)
    yield from averaged(template)
    yield from per_op(
        template.but(name="integer-scaled", r=5).under("euclidean", scales=[3, 0.5]), WITH_METRIC
    )
    for metric in ("cosine", "hamming"):
        yield from per_op(template.but(k=4).under(metric), ["search"])
    yield from per_op(template.under("minkowski", p=1.5), ["search"])
    # The means are 3/4 and 7/2. Cut to whole numbers, they give the query to the other class.
    means = template.but(
        name="integer-means", x=on_axis(0, 1, 1, 1, 3, 4), z=on_axis(2), labels=[7, 7, 7, 7, 3, 3]
    )
    yield from per_op(means, CENTROIDS)
