"""Exact distances from queries to rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import lru_cache
from itertools import compress, count, pairwise
from operator import add, lt, mul, ne, sub
from typing import Any, NamedTuple, Self

from knn_reference import arguments, sphere
from knn_reference.algebra import HALF, Exact, power, total
from knn_reference.arguments import MalformedInput, Matrix, Vector

POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": math.inf}
LARGEST_POWER = 1024
OUTSIDE_THE_BOX = "lies outside the box: each coordinate must be at least 0 and below its period"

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


@dataclass(frozen=True)
class Metric:
    name: str
    p: float | None = None
    """The power of a norm; None for the other metrics."""
    scales: tuple[float, ...] | None = None
    box: tuple[float, ...] | None = None
    """For a norm whose coordinates wrap around: the period of each."""
    inverse_covariance: tuple[Vector, ...] | None = None

    @property
    def definition(self) -> "Definition":
        return DEFINITIONS[self.name]

    def as_record(self) -> dict[str, Any]:
        """What `parse_metric` reads."""
        given = {name: getattr(self, name) for name in (*self.definition.needs, *self.definition.may_take)}
        return {"name": self.name} | {name: _as_lists(value) for name, value in given.items() if value}

    def on_columns(self, kept: Sequence[int]) -> Self:
        """The metric for points that are cut down to these coordinates."""

        def cut(entries: Any) -> Any:
            is_per_column = isinstance(entries, tuple)
            return tuple(cut(entries[column]) for column in kept) if is_per_column else entries

        return replace(self, **{each.name: cut(getattr(self, each.name)) for each in fields(self)})

    @property
    def is_given(self) -> bool:
        """The caller brings a matrix of distances, and no points."""
        return self.name == GIVEN.name

    def measure(self, z: Any, x: Any) -> Sequence[Distances]:
        """One entry per query. Equal queries share theirs."""
        queries = arguments.matrix(z, "z")
        if self.is_given:
            return [Distances(row, Fraction) for row in queries]
        return self._between(queries, arguments.matrix(x, "x"))

    def measure_within(self, x: Any) -> Sequence[Distances]:
        if self.is_given:
            return self.measure(arguments.square_matrix(x, "x"), None)
        rows = arguments.matrix(x, "x")
        return self._between(rows, rows)

    def require_width(self, width: int, name: str) -> None:
        """That points of this many coordinates, such as the one named, fit the metric."""
        for field, value in vars(self).items():
            if isinstance(value, tuple):
                arguments.require_length(value, f"metric.{field}", width, name)
        widths = self.definition.widths
        if width not in widths:
            needed = widths[0] if len(widths) == 1 else f"at least {widths[0]}"
            raise MalformedInput(name, f"must have {needed} coordinates under {self.name}, not {width}")

    def require_valid(self, points: Matrix, name: str) -> None:
        self.require_width(len(points[0]), f"{name}[0]")
        domain = Domain(self._is_in_box, OUTSIDE_THE_BOX) if self.box else self.definition.domain
        if domain:
            for index, point in enumerate(points):
                if not domain.holds(point):
                    raise MalformedInput(f"{name}[{index}]", domain.complaint)

    def _is_in_box(self, point: Vector) -> bool:
        return min(point) >= 0 and all(map(lt, point, self.box or ()))

    def _between(self, queries: Matrix, rows: Matrix) -> Sequence[Distances]:
        arguments.require_length(queries[0], "z[0]", len(rows[0]), "x[0]")
        self.require_valid(rows, "x")
        self.require_valid(queries, "z")
        return _remembered_table(self, queries, rows)


@dataclass(frozen=True)
class CallableMetric:
    """Any function of two points of any type that returns an int, a Fraction or a float."""

    function: Callable[[Any, Any], Any]

    def measure(self, z: Any, x: Any) -> Sequence[Distances]:
        rows = arguments.items(x, "x")
        table = [[self._distance(query, row) for row in rows] for query in arguments.items(z, "z")]
        return [Distances(keys, Fraction) for keys in table]

    def measure_within(self, x: Any) -> Sequence[Distances]:
        return self.measure(arguments.items(x, "x"), x)

    def _distance(self, query: Any, row: Any) -> Fraction:
        distance = self.function(query, row)
        exact = isinstance(distance, int | Fraction)
        return Fraction(distance if exact else arguments.number(distance, "the metric's result"))


SQUARED = Metric("sqeuclidean", 2)
GIVEN = Metric("precomputed")


def parse_metric(spec: Any) -> Metric:
    """A name, or a record with `name` and the parameters that its definition lists."""
    given = arguments.record({"name": spec} if isinstance(spec, str) else spec, "metric", ["name"])
    name = arguments.choice(given["name"], "metric.name", NAMES)
    definition = DEFINITIONS[name]
    arguments.record(given, "metric", definition.needs)
    parameters: dict[str, Any] = {"p": POWERS.get(name)}
    for field, value in given.items():
        if field in definition.needs or (field in definition.may_take and value is not None):
            parameters[field] = _READERS[field](value, f"metric.{field}")
        elif field != "name" and value is not None:
            raise MalformedInput(f"metric.{field}", f"does not apply to {name}")
    return Metric(name, **parameters)


def _read_power(p: Any, name: str) -> float:
    return math.inf if p == math.inf else arguments.number(p, name, 1, LARGEST_POWER)


def _as_lists(value: Any) -> Any:
    return list(map(_as_lists, value)) if isinstance(value, tuple) else value


def read_scales(scales: Any, name: str) -> tuple[float, ...]:
    entries = arguments.items(scales, name)
    return tuple(arguments.positive(scale, f"{name}[{index}]") for index, scale in enumerate(entries))


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "p": _read_power,
    "scales": read_scales,
    "box": read_scales,
    "inverse_covariance": lambda matrix, name: tuple(arguments.square_matrix(matrix, name)),
}


class WholePoints(NamedTuple):
    """A call's points and the metric's box, scaled, as whole multiples of one unit."""

    queries: list[Point]
    rows: list[Point]
    unit: Fraction
    box: Point | None


def as_whole(metric: Metric, queries: Sequence[Any], rows: Sequence[Any]) -> WholePoints:
    points, unit = as_integers([*queries, *rows, *([metric.box] if metric.box else [])], metric.scales)
    box = points.pop() if metric.box else None
    return WholePoints(points[: len(queries)], points[len(queries) :], unit, box)


def exact_table(metric: Metric, queries: Sequence[Any], rows: Sequence[Any]) -> Sequence[Distances]:
    """`Metric.measure` for checked points, whose coordinates may be any rationals."""
    distinct = list(dict.fromkeys(queries))
    whole = as_whole(metric, distinct, rows)
    found = dict(zip(distinct, map(metric.definition.measure(metric, whole), whole.queries), strict=True))
    return [found[query] for query in queries]


# One input usually serves several operations in a row.
_remembered_table = lru_cache(maxsize=2)(exact_table)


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


Measure = Callable[[Point], Distances]


def _norm(metric: Metric, whole: WholePoints) -> Measure:
    assert metric.p is not None
    p, (queries, rows, unit, box) = metric.p, whole
    varying = [axis for axis, column in enumerate(zip(*queries, *rows, strict=True)) if len(set(column)) > 1]
    columns = {axis: [row[axis] for row in rows] for axis in varying}

    def column_near(query: Point, axis: int) -> list[int]:
        """The rows' coordinates. In a box, each is moved by whole periods to be nearest to the query's."""
        if box is None:
            return columns[axis]
        start = query[axis] - box[axis] // 2
        return [start + (v - start) % box[axis] for v in columns[axis]]

    def differences(query: Point) -> list[list[int]]:
        """One list per coordinate, after a list of zeros that stands for those that never vary."""
        return [
            [0] * len(rows),
            *([abs(v - query[axis]) for v in column_near(query, axis)] for axis in varying),
        ]

    def largest(query: Point) -> Distances:
        return Distances(list(map(max, zip(*differences(query), strict=True))), unit.__mul__)

    def whole_power(query: Point) -> Distances:
        degree, sums = int(p), [0] * len(rows)
        for axis in varying:
            at, column = query[axis], column_near(query, axis)
            if degree == 2:
                sums = [s + (v - at) * (v - at) for s, v in zip(sums, column, strict=True)]
            else:
                sums = [s + abs(v - at) ** degree for s, v in zip(sums, column, strict=True)]
        if metric.name == "sqeuclidean":
            return Distances(sums, (unit * unit).__mul__)
        return Distances(sums, lambda key: power(key, Fraction(1, degree)) * unit)

    powers: dict[int, Exact] = {}

    def fractional_power(query: Point) -> Distances:
        by_row = [tuple(sorted(row)) for row in zip(*differences(query), strict=True)]
        for difference in set().union(*by_row).difference(powers):
            powers[difference] = power(difference, Fraction(p))
        sums = {row: total(map(powers.__getitem__, row)) for row in dict.fromkeys(by_row)}
        order = sorted(sums, key=sums.__getitem__)
        ranks, levels = {order[0]: 0}, [sums[order[0]]]
        for nearer, row in pairwise(order):
            if sums[row] != sums[nearer]:
                levels.append(sums[row])
            ranks[row] = len(levels) - 1
        return Distances(
            [ranks[row] for row in by_row], lambda key: power(levels[key], 1 / Fraction(p)) * unit
        )

    if p == math.inf:
        return largest
    return whole_power if p == int(p) else fractional_power


def _inner(first: Point, second: Point) -> int:
    return sum(map(mul, first, second))


def _dot(metric: Metric, whole: WholePoints) -> Measure:
    return lambda query: Distances([-_inner(query, row) for row in whole.rows], (whole.unit**2).__mul__)


def _hamming(metric: Metric, whole: WholePoints) -> Measure:
    return lambda query: Distances(
        [sum(map(ne, query, row)) for row in whole.rows], Fraction(1, len(query)).__mul__
    )


def _jaccard(metric: Metric, whole: WholePoints) -> Measure:
    sets = [set(compress(count(), row)) for row in whole.rows]

    def measure(query: Point) -> Distances:
        """Two empty sets differ in nothing, and so are at 0."""
        ones = set(compress(count(), query))
        return Distances([Fraction(len(ones ^ row), len(ones | row) or 1) for row in sets], Fraction)

    return measure


def _cosine(metric: Metric, whole: WholePoints) -> Measure:
    rows = whole.rows
    norms = [_inner(row, row) for row in rows]

    def measure(query: Point) -> Distances:
        """A key is the square of the cosine times the query's squared length, with the opposite sign."""
        products = (_inner(query, row) for row in rows)
        keys = [Fraction(-dot * abs(dot), norm) for dot, norm in zip(products, norms, strict=True)]
        length = _inner(query, query)
        return Distances(keys, lambda key: 1 + power(abs(key) / length, HALF) * (1 if key > 0 else -1))

    return measure


def _correlation(metric: Metric, whole: WholePoints) -> Measure:
    """The cosine distance of the points less their means."""

    def centred(point: Point) -> Point:
        width, summed = len(point), sum(point)
        return tuple(width * value - summed for value in point)

    measure = _cosine(metric, whole._replace(rows=list(map(centred, whole.rows))))
    return lambda query: measure(centred(query))


def _canberra(metric: Metric, whole: WholePoints) -> Measure:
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


def _bray_curtis(metric: Metric, whole: WholePoints) -> Measure:
    def between(query: Point, row: Point) -> Fraction:
        if not (size := sum(map(abs, map(add, query, row)))):
            raise MalformedInput(
                "x", "holds the negative of a query, and the two have no Bray–Curtis distance"
            )
        return Fraction(sum(map(abs, map(sub, query, row))), size)

    return lambda query: Distances([between(query, row) for row in whole.rows], Fraction)


def _haversine(metric: Metric, whole: WholePoints) -> Measure:
    def in_radians(point: Point) -> sphere.Place:
        return tuple(value * whole.unit for value in point)

    rows = list(map(in_radians, whole.rows))
    return lambda query: Distances(*sphere.ranked_arcs(in_radians(query), rows))


def _mahalanobis(metric: Metric, whole: WholePoints) -> Measure:
    matrix, matrix_unit = _whole_matrix(metric.inverse_covariance)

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


def _as_given(metric: Metric, whole: WholePoints) -> Measure:
    return lambda query: Distances(query, whole.unit.__mul__)


class Domain(NamedTuple):
    holds: Callable[[Vector], bool]
    complaint: str
    """What is wrong with a point outside it."""


class Definition(NamedTuple):
    measure: Callable[[Metric, WholePoints], Measure]
    domain: Domain | None = None
    """Unless it is defined on every point."""
    widths: range = range(1, 2**62)
    needs: tuple[str, ...] = ()
    """The parameters that its record must have."""
    may_take: tuple[str, ...] = ()


_NORM = Definition(_norm, may_take=("scales", "box"))
DEFINITIONS = {
    **dict.fromkeys(POWERS, _NORM),
    "minkowski": _NORM._replace(needs=("p",)),
    "cosine": Definition(_cosine, Domain(any, "is zero, and so has no cosine distance")),
    "dot": Definition(_dot),
    "hamming": Definition(_hamming),
    "jaccard": Definition(
        _jaccard,
        Domain({0, 1}.issuperset, "holds a value other than 0 and 1, and so has no Jaccard distance"),
    ),
    "haversine": Definition(
        _haversine,
        Domain(sphere.is_on_sphere, "is not [latitude, longitude] in radians, within ±π/2 and ±2π"),
        widths=range(2, 3),
    ),
    "mahalanobis": Definition(_mahalanobis, needs=("inverse_covariance",)),
    "canberra": Definition(_canberra),
    "braycurtis": Definition(
        _bray_curtis, Domain(any, "is zero, and so has no Bray–Curtis distance from itself")
    ),
    "correlation": Definition(
        _correlation,
        Domain(lambda point: min(point) < max(point), "is constant, and so has no correlation"),
        widths=range(2, 2**62),
    ),
    GIVEN.name: Definition(_as_given),
}
NAMES = tuple(DEFINITIONS)
