"""The table of metrics: their names, parameters and valid points."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import lru_cache, partial
from operator import lt
from typing import Any, NamedTuple, Self

from knn_reference import arguments, formulas, sphere
from knn_reference.arguments import MalformedInput, Matrix, Vector
from knn_reference.formulas import Distances as Distances
from knn_reference.formulas import Point as Point
from knn_reference.formulas import WholePoints as WholePoints

POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": math.inf}
LARGEST_POWER = 1024
OUTSIDE_THE_BOX = "lies outside the box: each coordinate must be at least 0 and below its period"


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


def as_whole(metric: Metric, queries: Sequence[Any], rows: Sequence[Any]) -> WholePoints:
    points, unit = formulas.as_integers([*queries, *rows, *filter(None, [metric.box])], metric.scales)
    box = points.pop() if metric.box else None
    return WholePoints(points[: len(queries)], points[len(queries) :], unit, box)


def exact_table(metric: Metric, queries: Sequence[Any], rows: Sequence[Any]) -> Sequence[Distances]:
    """`Metric.measure` for checked points, whose coordinates may be any rationals."""
    distinct = list(dict.fromkeys(queries))
    whole = as_whole(metric, distinct, rows)
    measure = metric.definition.formula(whole, *(getattr(metric, name) for name in metric.definition.needs))
    found = dict(zip(distinct, map(measure, whole.queries), strict=True))
    return [found[query] for query in queries]


# One input usually serves several operations in a row.
_remembered_table = lru_cache(maxsize=2)(exact_table)


class Domain(NamedTuple):
    holds: Callable[[Vector], bool]
    complaint: str
    """What is wrong with a point outside it."""


class Definition(NamedTuple):
    formula: Callable[..., formulas.Measure]
    """It takes the points, and then the parameters that the record needs."""
    domain: Domain | None = None
    """Unless it is defined on every point."""
    widths: range = range(1, 2**62)
    needs: tuple[str, ...] = ()
    """The parameters that its record must have."""
    may_take: tuple[str, ...] = ()
    other_names: tuple[str, ...] = ()
    """What libraries call it, the likeliest first. The commands take these too."""
    unclear_names: Mapping[str, str] = {}
    """Names that some libraries give to it and some to another formula, each with the hint for a user."""


_norm = partial(Definition, may_take=("scales", "box"))
DEFINITIONS = {
    "euclidean": _norm(
        partial(formulas.norm, p=2),
        unclear_names={"l2": "write euclidean, or sqeuclidean if it is squared, as in FAISS and hnswlib"},
    ),
    "sqeuclidean": _norm(formulas.squared_euclidean, other_names=("l2sq", "squared_euclidean")),
    "manhattan": _norm(partial(formulas.norm, p=1), other_names=("cityblock", "l1", "taxicab")),
    "chebyshev": _norm(partial(formulas.norm, p=math.inf), other_names=("linf", "infinity")),
    "minkowski": _norm(formulas.norm, needs=("p",)),
    "cosine": Definition(
        formulas.cosine,
        Domain(any, "is zero, and so has no cosine distance"),
        other_names=("cos",),
        unclear_names={"angular": "write cosine, whose distance is 1 − cos; Annoy reports √(2 − 2 cos)"},
    ),
    "dot": Definition(
        formulas.dot,
        other_names=("inner_product", "dot_product"),
        unclear_names={"ip": "write dot, whose distance is −z·x; FAISS reports z·x, and hnswlib 1 − z·x"},
    ),
    "hamming": Definition(formulas.hamming),
    "jaccard": Definition(
        formulas.jaccard,
        Domain({0, 1}.issuperset, "holds a value other than 0 and 1, and so has no Jaccard distance"),
    ),
    "haversine": Definition(
        formulas.haversine,
        Domain(sphere.is_on_sphere, "is not [latitude, longitude] in radians, within ±π/2 and ±2π"),
        widths=range(2, 3),
        other_names=("great_circle",),
    ),
    "mahalanobis": Definition(formulas.mahalanobis, needs=("inverse_covariance",)),
    "canberra": Definition(formulas.canberra),
    "braycurtis": Definition(
        formulas.bray_curtis,
        Domain(any, "is zero, and so has no Bray–Curtis distance from itself"),
        other_names=("bray_curtis",),
    ),
    "correlation": Definition(
        formulas.correlation,
        Domain(lambda point: min(point) < max(point), "is constant, and so has no correlation"),
        widths=range(2, 2**62),
        other_names=("pearson",),
    ),
    GIVEN.name: Definition(formulas.as_given),
}
NAMES = tuple(DEFINITIONS)
