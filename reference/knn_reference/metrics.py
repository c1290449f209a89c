"""Exact distances from queries to rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import compress, count, pairwise
from operator import mul, ne
from typing import Any

from knn_reference import arguments
from knn_reference.algebra import HALF, Exact, power, total
from knn_reference.arguments import MalformedInput, Matrix, Vector

POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": math.inf}
LARGEST_POWER = 1024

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

    def require_valid(self, points: Matrix, name: str) -> None:
        if self.name in _DOMAINS:
            is_valid, complaint = _DOMAINS[self.name]
            for index, point in enumerate(points):
                if not is_valid(point):
                    raise MalformedInput(f"{name}[{index}]", complaint)

    def _between(self, queries: Matrix, rows: Matrix) -> Sequence[Distances]:
        arguments.require_length(queries[0], "z[0]", len(rows[0]), "x[0]")
        if self.scales is not None:
            arguments.require_length(self.scales, "metric.scales", len(rows[0]), "x[0]")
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
    """A name, or a record with `name` and perhaps `p` and `scales`."""
    fields = arguments.record({"name": spec} if isinstance(spec, str) else spec, "metric", ["name"])
    name = arguments.choice(fields["name"], "metric.name", NAMES)
    p = POWERS.get(name)
    allowed = {"name"} if p is None else {"name", "scales"}
    if name == "minkowski":
        allowed = {"name", "p", "scales"}
        p = arguments.record(fields, "metric", ["p"])["p"]
        if p != math.inf:
            p = arguments.number(p, "metric.p", 1, LARGEST_POWER)
    for field, value in fields.items():
        if field not in allowed and value is not None:
            raise MalformedInput(f"metric.{field}", f"does not apply to {name}")
    scales = fields.get("scales")
    return Metric(name, p, None if scales is None else read_scales(scales, "metric.scales"))


def read_scales(scales: Any, name: str) -> tuple[float, ...]:
    entries = arguments.items(scales, name)
    return tuple(arguments.positive(scale, f"{name}[{index}]") for index, scale in enumerate(entries))


def exact_table(metric: Metric, queries: Sequence[Any], rows: Sequence[Any]) -> Sequence[Distances]:
    """`Metric.measure` for checked points, whose coordinates may be any rationals."""
    distinct = list(dict.fromkeys(queries))
    points, unit = as_integers([*distinct, *rows], metric.scales)
    whole_rows = points[len(distinct) :]
    if metric.p is None:
        measure = _OTHERS[metric.name](whole_rows, unit)
    else:
        measure = _norm(metric, points, whole_rows, unit)
    found = {query: measure(point) for query, point in zip(distinct, points, strict=False)}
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


def _norm(metric: Metric, points: list[Point], rows: list[Point], unit: Fraction) -> Measure:
    assert metric.p is not None
    p = metric.p
    varying = [axis for axis, column in enumerate(zip(*points, strict=True)) if len(set(column)) > 1]
    columns = {axis: [row[axis] for row in rows] for axis in varying}

    def differences(query: Point) -> list[list[int]]:
        """One list per coordinate, after a list of zeros that stands for those that never vary."""
        return [[0] * len(rows), *([abs(v - query[axis]) for v in columns[axis]] for axis in varying)]

    def largest(query: Point) -> Distances:
        return Distances(list(map(max, zip(*differences(query), strict=True))), unit.__mul__)

    def whole_power(query: Point) -> Distances:
        degree, sums = int(p), [0] * len(rows)
        for axis, column in columns.items():
            at = query[axis]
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


def _dot(rows: list[Point], unit: Fraction) -> Measure:
    return lambda query: Distances([-_inner(query, row) for row in rows], (unit * unit).__mul__)


def _hamming(rows: list[Point], unit: Fraction) -> Measure:
    return lambda query: Distances(
        [sum(map(ne, query, row)) for row in rows], Fraction(1, len(query)).__mul__
    )


def _jaccard(rows: list[Point], unit: Fraction) -> Measure:
    sets = [set(compress(count(), row)) for row in rows]

    def measure(query: Point) -> Distances:
        """Two empty sets differ in nothing, and so are at 0."""
        ones = set(compress(count(), query))
        return Distances([Fraction(len(ones ^ row), len(ones | row) or 1) for row in sets], Fraction)

    return measure


def _cosine(rows: list[Point], unit: Fraction) -> Measure:
    norms = [_inner(row, row) for row in rows]

    def measure(query: Point) -> Distances:
        """A key is the square of the cosine times the query's squared length, with the opposite sign."""
        products = (_inner(query, row) for row in rows)
        keys = [Fraction(-dot * abs(dot), norm) for dot, norm in zip(products, norms, strict=True)]
        length = _inner(query, query)
        return Distances(keys, lambda key: 1 + power(abs(key) / length, HALF) * (1 if key > 0 else -1))

    return measure


_OTHERS = {"cosine": _cosine, "dot": _dot, "hamming": _hamming, "jaccard": _jaccard}
# The metrics that are not defined on every point: which points are valid, and what is wrong with the rest.
_DOMAINS: dict[str, tuple[Callable[[Vector], bool], str]] = {
    "cosine": (any, "is zero, and so has no cosine distance"),
    "jaccard": ({0, 1}.issuperset, "holds a value other than 0 and 1, and so has no Jaccard distance"),
}
NAMES = (*POWERS, "minkowski", *_OTHERS, GIVEN.name)
