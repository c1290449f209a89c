"""Great-circle distances on the unit sphere, between points of [latitude, longitude] in radians.

The cosine of such a distance is a rational combination of cosines of rational angles. By the theorem of
Lindemann and Weierstrass, the cosines of different rational angles from 0 up are linearly independent, so
two distances are equal exactly when their combinations are the same.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, cmp_to_key, lru_cache
from itertools import pairwise
from operator import mul

from knn_reference import enclosures
from knn_reference.algebra import Exact, applied, total

Place = tuple[Fraction, ...]

# π/2 and 2π as float32 has them, which is a little above, so that rounding leaves a valid point valid.
MOST_LATITUDE, MOST_LONGITUDE = 1.5707963705062866, 6.2831854820251465

_BITS = 160
_DOUBT = 64 << _BITS
"""Far more than the error of an inner product of two rough unit vectors."""


def is_on_sphere(point: Sequence[float]) -> bool:
    return abs(point[0]) <= MOST_LATITUDE and abs(point[1]) <= MOST_LONGITUDE


def arc_cosine(first: Place, second: Place) -> Exact:
    """sin a sin b + cos a cos b cos t, for latitudes a and b and a turn t, with its products as sums."""
    (a, west), (b, east) = first, second
    turn = east - west
    halves = _cos(a - b) - _cos(a + b)
    quarters = total(_cos(angle + side) for angle in (a - b, a + b) for side in (turn, -turn))
    return halves * Fraction(1, 2) + quarters * Fraction(1, 4)


def arc(first: Place, second: Place) -> Exact:
    """Rational only along a meridian or the equator, up to half way round."""
    cosine = arc_cosine(first, second)
    for along in (abs(first[0] - second[0]), abs(first[1] - second[1])):
        if cosine == _cos(along) and along < applied(enclosures.pi):
            return along
    return applied(enclosures.arccos, cosine)


def ranked_arcs(query: Place, rows: Sequence[Place]) -> tuple[list[int], Callable[[int], Exact]]:
    """Each row's rank by its distance from the query, with equal ranks for ties, and each rank's distance."""
    origin = _rough_unit_vector(query)
    rough = [sum(map(mul, origin, _rough_unit_vector(row))) for row in rows]
    exact = cache(lambda place: arc_cosine(query, place))

    def compare(one: int, other: int) -> int:
        if abs(rough[one] - rough[other]) > _DOUBT:
            return rough[other] - rough[one]
        if rows[one] == rows[other] or exact(rows[one]) == exact(rows[other]):
            return 0
        return 1 if exact(rows[one]) < exact(rows[other]) else -1

    order = sorted(range(len(rows)), key=rough.__getitem__, reverse=True)
    order.sort(key=cmp_to_key(compare))
    ranks, firsts = [0] * len(rows), [order[0]]
    for nearer, row in pairwise(order):
        if compare(nearer, row):
            firsts.append(row)
        ranks[row] = len(firsts) - 1
    return ranks, lambda rank: arc(query, rows[firsts[rank]])


def _cos(angle: Fraction) -> Exact:
    return applied(enclosures.cos, abs(angle)) if angle else 1


@lru_cache(maxsize=4096)
def _rough_unit_vector(place: Place) -> tuple[int, int, int]:
    """In units of 2 ** -_BITS, and within a few of them."""
    (across, up), (x, y) = (enclosures.rough_cos_sin(angle, _BITS) for angle in place)
    return across * x >> _BITS, across * y >> _BITS, up
