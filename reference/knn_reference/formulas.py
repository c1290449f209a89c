"""Each metric's formula, on points of whole numbers. `metrics` names them and checks their input."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import compress, count, pairwise
from operator import add, mul, ne, sub
from typing import Any, NamedTuple

from knn_reference import sphere
from knn_reference.algebra import HALF, Exact, power, total
from knn_reference.arguments import MalformedInput, Matrix

Point = tuple[int, ...]


class Distances:
    """From one query to every row. The keys compare exactly as the distances do, and cost far less."""

    def __init__(self, keys: Sequence[Any], value_of: Callable[[Any], Exact]) -> None:
        self.keys = keys
        self._value_of = value_of
        self._values: dict[Any, Exact] = {}

    def value(self, row: int) -> Exact:
        key = self.keys[row]
        if key not in self._values:
            self._values[key] = self._value_of(key)
        return self._values[key]

    def values(self, rows: Sequence[int]) -> list[Exact]:
        return [self.value(row) for row in rows]


Measure = Callable[[Point], Distances]


class WholePoints(NamedTuple):
    """A call's points and the metric's box, scaled, as whole multiples of one unit."""

    queries: list[Point]
    rows: list[Point]
    unit: Fraction
    box: Point | None


def as_integers(points: Sequence[Any], scales: Sequence[float] | None) -> tuple[list[Point], Fraction]:
    """The scaled points as whole multiples of one unit: integers are far faster than Fractions."""
    ratios = {value: value.as_integer_ratio() for value in set().union(*points)}
    denominator = math.lcm(*{bottom for _, bottom in ratios.values()})
    whole = {value: top * (denominator // bottom) for value, (top, bottom) in ratios.items()}
    integers = [tuple(map(whole.__getitem__, point)) for point in points]
    if scales is None:
        return integers, Fraction(1, denominator)
    common = math.lcm(*(Fraction(scale).numerator for scale in scales))
    factors = [int(common / Fraction(scale)) for scale in scales]
    return [tuple(map(mul, point, factors)) for point in integers], Fraction(1, denominator * common)


def norm(whole: WholePoints, p: float) -> Measure:
    axes, unit = _Axes(whole), whole.unit
    if p == math.inf:
        return lambda query: Distances(list(map(max, axes.differences(query))), unit.__mul__)
    if p != int(p):
        return _fractional_norm(axes, Fraction(p), unit)
    root = Fraction(1, int(p))
    return lambda query: Distances(axes.power_sums(query, int(p)), lambda key: power(key, root) * unit)


def squared_euclidean(whole: WholePoints) -> Measure:
    axes = _Axes(whole)
    return lambda query: Distances(axes.power_sums(query, 2), (whole.unit**2).__mul__)


class _Axes:
    """The rows by coordinate, without the coordinates in which all points agree."""

    def __init__(self, whole: WholePoints) -> None:
        self._box, self._zeros = whole.box, [0] * len(whole.rows)
        self._columns = {
            axis: column[len(whole.queries) :]
            for axis, column in enumerate(zip(*whole.queries, *whole.rows, strict=True))
            if len(set(column)) > 1
        }

    def _beside(self, query: Point) -> Iterator[tuple[int, Sequence[int]]]:
        """Each coordinate of the query, with the rows'. In a box, those move by whole periods towards it."""
        for axis, column in self._columns.items():
            if self._box is None:
                yield query[axis], column
            else:
                period = self._box[axis]
                start = query[axis] - period // 2
                yield query[axis], [start + (v - start) % period for v in column]

    def differences(self, query: Point) -> Iterator[Point]:
        """For each row, a zero that stands for the coordinates left out, and then the others' sizes."""
        sizes = ([abs(v - at) for v in column] for at, column in self._beside(query))
        return zip(self._zeros, *sizes, strict=True)

    def power_sums(self, query: Point, degree: int) -> list[int]:
        sums = self._zeros
        for at, column in self._beside(query):
            if degree == 2:
                sums = [s + (v - at) * (v - at) for s, v in zip(sums, column, strict=True)]
            else:
                sums = [s + abs(v - at) ** degree for s, v in zip(sums, column, strict=True)]
        return sums


def _fractional_norm(axes: _Axes, p: Fraction, unit: Fraction) -> Measure:
    raised = cache(lambda difference: power(difference, p))

    def measure(query: Point) -> Distances:
        """A key is the rank of the row's sum, as such sums are slow to compare."""
        by_row = [tuple(sorted(row)) for row in axes.differences(query)]
        sums = {row: total(map(raised, row)) for row in dict.fromkeys(by_row)}
        order = sorted(sums, key=sums.__getitem__)
        ranks, levels = {order[0]: 0}, [sums[order[0]]]
        for nearer, row in pairwise(order):
            if sums[row] != sums[nearer]:
                levels.append(sums[row])
            ranks[row] = len(levels) - 1
        return Distances([ranks[row] for row in by_row], lambda key: power(levels[key], 1 / p) * unit)

    return measure


def _inner(first: Point, second: Point) -> int:
    return sum(map(mul, first, second))


def dot(whole: WholePoints) -> Measure:
    return lambda query: Distances([-_inner(query, row) for row in whole.rows], (whole.unit**2).__mul__)


def hamming(whole: WholePoints) -> Measure:
    return lambda query: Distances(
        [sum(map(ne, query, row)) for row in whole.rows], Fraction(1, len(query)).__mul__
    )


def jaccard(whole: WholePoints) -> Measure:
    sets = [set(compress(count(), row)) for row in whole.rows]

    def measure(query: Point) -> Distances:
        """Two empty sets differ in nothing, and so are at 0."""
        ones = set(compress(count(), query))
        return Distances([Fraction(len(ones ^ row), len(ones | row) or 1) for row in sets], Fraction)

    return measure


def cosine(whole: WholePoints) -> Measure:
    rows = whole.rows
    sizes = [_inner(row, row) for row in rows]

    def measure(query: Point) -> Distances:
        """A key is the square of the cosine times the query's squared length, with the opposite sign."""
        products = (_inner(query, row) for row in rows)
        keys = [Fraction(-inner * abs(inner), size) for inner, size in zip(products, sizes, strict=True)]
        length = _inner(query, query)
        return Distances(keys, lambda key: 1 + power(abs(key) / length, HALF) * (1 if key > 0 else -1))

    return measure


def correlation(whole: WholePoints) -> Measure:
    """The cosine distance of the points less their means."""

    def centred(point: Point) -> Point:
        width, summed = len(point), sum(point)
        return tuple(width * value - summed for value in point)

    measure = cosine(whole._replace(rows=list(map(centred, whole.rows))))
    return lambda query: measure(centred(query))


def canberra(whole: WholePoints) -> Measure:
    def between(query: Point, row: Point) -> Fraction:
        """Equal coordinates add nothing, even where that is 0/0."""
        return _sum_of_quotients(
            [(abs(a - b), abs(a) + abs(b)) for a, b in zip(query, row, strict=True) if a != b]
        )

    return lambda query: Distances([between(query, row) for row in whole.rows], Fraction)


def _sum_of_quotients(terms: list[tuple[int, int]]) -> Fraction:
    """In pairs, and reduced once: adding Fractions in turn takes far longer."""
    while len(terms) > 1:
        sums = [(a * d + c * b, b * d) for (a, b), (c, d) in zip(terms[::2], terms[1::2], strict=False)]
        terms = sums + terms[2 * len(sums) :]
    return Fraction(*terms[0]) if terms else Fraction(0)


def bray_curtis(whole: WholePoints) -> Measure:
    def between(query: Point, row: Point) -> Fraction:
        if not (size := sum(map(abs, map(add, query, row)))):
            raise MalformedInput(
                "x", "holds the negative of a query, and the two have no Bray–Curtis distance"
            )
        return Fraction(sum(map(abs, map(sub, query, row))), size)

    return lambda query: Distances([between(query, row) for row in whole.rows], Fraction)


def haversine(whole: WholePoints) -> Measure:
    def in_radians(point: Point) -> sphere.Place:
        return tuple(value * whole.unit for value in point)

    rows = list(map(in_radians, whole.rows))
    return lambda query: Distances(*sphere.ranked_arcs(in_radians(query), rows))


def mahalanobis(whole: WholePoints, inverse_covariance: Matrix) -> Measure:
    matrix, matrix_unit = _whole_matrix(inverse_covariance)

    def image(point: Point) -> Point:
        return tuple(_inner(line, point) for line in matrix)

    images = list(map(image, whole.rows))

    def measure(query: Point) -> Distances:
        """(z − x)ᵀ A (z − x), with A (z − x) as Az − Ax."""
        own = image(query)
        squares = [
            _inner(tuple(map(sub, query, row)), tuple(map(sub, own, theirs)))
            for row, theirs in zip(whole.rows, images, strict=True)
        ]
        if min(squares) < 0:
            raise MalformedInput("metric.inverse_covariance", "is not positive definite")
        return Distances(squares, lambda key: power(key * matrix_unit, HALF) * whole.unit)

    return measure


@lru_cache(maxsize=2)
def _whole_matrix(matrix: Matrix) -> tuple[list[Point], Fraction]:
    return as_integers(matrix, None)


def as_given(whole: WholePoints) -> Measure:
    return lambda query: Distances(query, whole.unit.__mul__)
