"""Norms in a box whose coordinates wrap around."""

from collections.abc import Iterator

from knn_conformance.corpus.families.more_metrics import through_operations
from knn_conformance.corpus.families.template import OTHER_NORMS, Draft, Template, column, per_op, since

_LISTS = ("search", "radius")


def _in_box(template: Template, *box: float) -> Template:
    return template.but(metric=template.metric | {"box": list(box)})


def _drafts() -> Iterator[Draft]:
    # The gaps from 1, 1 are 2, 0; 3, 4; 0, 3; 5, 10; and 1, 6.
    hunts = "the box ignored, or one period used for every coordinate"
    corner = Template("corner", hunts, [[9, 1], [8, 17], [1, 4], [6, 11], [2, 7]], [[1, 1]], k=3, r=5.5)
    yield from through_operations(_in_box(corner, 10, 20))
    for metric in OTHER_NORMS:
        yield from per_op(_in_box(corner.but(metric=metric), 10, 20), ["search"])
    scaled = corner.but(name="scaled", hunts="the box applied after the scales")
    yield from per_op(_in_box(scaled.under("euclidean", scales=[0.5, 4]), 10, 20), ["search"])

    hunts = "wrapping in one direction only"
    both = Template("both-ways", hunts, [[0, 4], [7.5, 4], [2, 4], [5, 4]], [[0.5, 4], [7, 4]], k=2, r=1.25)
    yield from per_op(_in_box(both, 8, 8), _LISTS)
    hunts = "a row found once for each of its images"
    half = Template("half-way", hunts, [[4, 0], [1, 0], [4, 4]], k=3, r=20)
    yield from per_op(_in_box(half, 8, 8), _LISTS)
    hunts = "the tie rule or the boundary lost across a face of the box"
    tied = Template("tied", hunts, [[3, 0], [7, 0], [1, 2], [1, 6]], [[1, 0]], k=2, r=2)
    yield from per_op(_in_box(tied, 8, 8), _LISTS)
    hunts = "images across the faces and edges of the box, but not across its corners"
    cube = Template(
        "cube", hunts, [[4, 5, 2], [7, 7.5, 6.5], [5, 4, 5.5], [7.25, 1, 2]], [[1, 1, 1]], k=2, r=4.75
    )
    yield from per_op(_in_box(cube, 8, 8, 8), _LISTS)
    ring = Template(
        "ring", "a period that is no whole number", column(0.25, 0.5, 0.0625), column(0.6875), k=3
    )
    yield from per_op(_in_box(ring, 0.75), ["search"])


def drafts() -> Iterator[Draft]:
    return since(3, _drafts())
