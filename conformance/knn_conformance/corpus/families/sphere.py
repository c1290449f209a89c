"""Great-circle distances. Along a meridian or the equator they are differences of angles."""

import math
from collections.abc import Iterator

from knn_conformance.corpus.families.more_metrics import through_operations
from knn_conformance.corpus.families.template import Draft, Template, per_op, since

_POLE = math.pi / 2
_LISTS = ("search", "radius")


def _in_degrees(*places: tuple[float, float]) -> list[list[float]]:
    return [[angle * (math.pi / 180) for angle in place] for place in places]


def _drafts() -> Iterator[Draft]:
    # At latitude 1 a step east counts for little more than half of a step north.
    hunts = "degrees for radians, longitude before latitude, or a flat map"
    rows = [[1.25, 0.5], [1, 0.875], [0.5, 0.5], [1, -0.5], [-0.25, 2]]
    yield from through_operations(Template("north", hunts, rows, [[1, 0.5]], k=2, r=0.375).under("haversine"))

    close = _in_degrees((40, 10.0000005), (40, 10.0000001))
    metres = [[0.75 + 2**-13, 0.125], [0.75, 0.125 + 2**-13], [0.75 - 2**-14, 0.125]]
    poles, geokdbush = [[1.5, 0], [_POLE, 3], [-_POLE, 1]], "the arc cosine, as in geokdbush 1.1.0"
    for name, hunts, x, z, k, r in (
        ("date-line", "longitudes that do not wrap", [[0, 2.75], [0, -3.125], [0.5, -3]], [[0, 3]], 2, 0.2),
        ("over-the-pole", "no way over the pole", [[1.25, 0], [1.5, 3], [1.5, -1.5]], [[1.5, 0]], 2, 0.2),
        ("at-the-pole", "a longitude that counts at a pole", poles, [[_POLE, 0]], 3, None),
        ("whole-sphere", "a radius above π, whose haversine is small", [[0, 3], [0, 1]], [[0, 0]], 2, 4),
        ("centimetres", geokdbush, close, _in_degrees((40, 10)), 1, 4e-9),
        ("metres", "the arc cosine on close points, in float32 too", metres, [[0.75, 0.125]], 3, None),
    ):
        yield from per_op(Template(name, hunts, x, z, k=k, r=r).under("haversine"), _LISTS)

    # At these latitudes the haversine of the antipode, or the cosine of no distance, rounds to above 1.
    z = [[latitude, 0] for latitude in (0.08, 0.33, 0.58, 1.39)]
    hunts = "a root or an arc sine of a number that rounding has put out of range"
    for number, (latitude, _) in enumerate(z, 1):
        rows = [[-latitude, math.pi], [-latitude, 3]]
        antipode = Template(f"antipode-{number}", hunts, rows, [[latitude, 0]], k=2)
        yield from per_op(antipode.under("haversine"), ["search"])
    yield from per_op(Template("same-place", hunts, z, z).under("haversine"), ["search"])


def drafts() -> Iterator[Draft]:
    return since(3, _drafts())
