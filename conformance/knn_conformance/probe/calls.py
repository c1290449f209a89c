"""One arrangement of points, turned into a call of any operation of any profile."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from knn_conformance.guest.recipes import RECIPE, lcg
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import GENERIC, ID_ORDER, OPERATIONS
from knn_reference import generic
from knn_reference.reals import nearest_double

Points = Sequence[Sequence[float]]
NORMS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski")
MOST_SAMPLES = 32
_CLASSES = 5


@dataclass(frozen=True)
class Setup:
    """The arguments that a candidate may support only some values of."""

    dimensions: int = 2
    metric: str = "euclidean"
    weights: str = "uniform"
    average: str = "arithmetic"
    scaled: bool = False

    def line(self, positions: Iterable[float]) -> list[list[float]]:
        """Points along the first axis. Under cosine the line passes beside the origin."""
        rest = [float(self.metric == "cosine"), *[0.0] * self.dimensions][: self.dimensions - 1]
        return [[position, *rest] for position in positions]


@dataclass(frozen=True)
class Arrangement:
    z: Points
    x: Points
    k: int = 1
    labels: Sequence[int] | None = None
    y: Sequence[float] | None = None
    r: float | None = None
    """By default, half way from the first query's k-th distance to the next."""
    h: float = 2.0
    p: float = 3.0
    copies: int = 1
    """How many times the queries are repeated."""

    def moved(self, offset: float = 0.0, factor: float = 1.0) -> "Arrangement":
        z, x = ([[offset + factor * value for value in row] for row in rows] for rows in (self.z, self.x))
        return replace(self, z=z, x=x, h=self.h * factor)


class Draw:
    """Repeatable random choices."""

    def __init__(self, seed: int) -> None:
        self._numbers: Iterator[int] = lcg(seed * 2654435761 % 2**32)

    def below(self, count: int) -> int:
        return next(self._numbers) * count >> 32

    def shuffled(self, items: Iterable[Any]) -> list[Any]:
        return sorted(items, key=lambda _: next(self._numbers))

    def points(self, count: int, dimensions: int, levels: int = 4096) -> list[list[float]]:
        """Coordinates from -4 to 4 that are exact in float32, and never zero."""
        return [
            [(self.below(levels) + 0.5) * 8 / levels - 4 for _ in range(dimensions)] for _ in range(count)
        ]


def scattered(setup: Setup, seed: int, k: int = 1, rows: int = 9, queries: int = 6) -> Arrangement:
    draw = Draw(seed)
    levels = 4 if setup.metric == "hamming" else 4096
    z, x = (draw.points(count, setup.dimensions, levels) for count in (queries, rows))
    return Arrangement(z, x, k)


def takes(op: str, argument: str) -> bool:
    arguments = OPERATIONS[op].arguments
    return argument in arguments or (argument == "k" and "state" in arguments)


def is_among_rows(op: str) -> bool:
    """Whether the operation finds the neighbours of the rows themselves."""
    return takes(op, "x") and not takes(op, "z")


def is_specified(op: str, setup: Setup) -> bool:
    if OPERATIONS[op].profile == ID_ORDER:
        return setup.dimensions == 2 or (op == "distance" and setup.dimensions <= MOST_SAMPLES)
    needs_positive = op == "lof" or (takes(op, "weights") and setup.weights != "uniform")
    return not (setup.metric == "dot" and needs_positive)


def call_of(op: str, points: Arrangement, setup: Setup) -> Call:
    """An operation without queries gets the first query as one more row."""
    operation = OPERATIONS[op]
    if operation.profile == ID_ORDER:
        return Call(op, _id_order_arguments(op, points))
    if is_among_rows(op) or op == "apartFrom":
        rows = [*points.x, points.z[0]]
        points = replace(points, z=rows, x=rows)
    return Call(op, {name: _argument(name, op, points, setup) for name in operation.arguments})


def distances_from_first(points: Arrangement, setup: Setup) -> list[float]:
    """In ascending order, as nearest doubles."""
    z = _given(points)[:1] if setup.metric == "precomputed" else points.z[:1]
    found = generic.search(z, points.x, len(points.x), _metric(points, setup))
    return [nearest_double(distance) for distance in found["distances"][0]]


def _argument(name: str, op: str, points: Arrangement, setup: Setup) -> Any:
    is_given = OPERATIONS[op].profile == GENERIC and takes(op, "metric") and setup.metric == "precomputed"
    labels = _labels(points)
    match name:
        case "d":
            return _given(points)
        case "z" | "x" if is_given and (name == "z" or is_among_rows(op)):
            return _given(points)
        case "z" if points.copies > 1:
            return {RECIPE: {"rows": points.copies * len(points.z), "cycle": points.z}}
        case "m":
            return [[int(entry < row[0]) for entry in row] for row in _given(points)]
        case "g":
            classes = sorted(set(labels))
            return [[int(label == each) for each in classes] for label in labels]
        case "labels":
            return labels
        case "y":
            return _targets(points)
        case "r" if points.r is None:
            distances = distances_from_first(points, setup)[points.k - 1 : points.k + 1]
            return distances[0] / 2 + distances[-1] / 2
        case "metric":
            return _metric(points, setup)
        case "weights" | "average":
            return getattr(setup, name)
    return getattr(points, name)


def _labels(points: Arrangement) -> list[int]:
    return list(points.labels or (row % _CLASSES for row in range(len(points.x))))


def _targets(points: Arrangement) -> list[float]:
    return list(points.y or (row * 37 % 101 + 1 for row in range(len(points.x))))[: len(points.x)]


def _metric(points: Arrangement, setup: Setup) -> dict[str, Any]:
    metric: dict[str, Any] = {"name": setup.metric}
    if setup.metric == "minkowski":
        metric["p"] = points.p
    if setup.scaled:
        metric["scales"] = [(4.0, 0.25, 2.0)[axis % 3] for axis in range(len(points.x[0]))]
    return metric


def _given(points: Arrangement) -> list[list[float]]:
    """A matrix of distances, for the operations that take one."""
    return [[sum(abs(a - b) for a, b in zip(z, x, strict=True)) for x in points.x] for z in points.z]


def _id_order_arguments(op: str, points: Arrangement) -> dict[str, Any]:
    geometry = {"metric": "L2", "p": 2, "scales": [1] * len(points.z[0])}
    if op == "distance":
        return {"a": points.x[0], "b": points.z[0], **geometry}
    rows = enumerate(zip(points.x[:MOST_SAMPLES], _targets(points), strict=False))
    samples = [
        {"id": f"s{row:02}", "x": x, "y": y, "category": "AB"[row % 2], "target": target}
        for row, ((x, y), target) in rows
    ]
    query = dict(zip("xy", points.z[0], strict=True))
    return {"state": {"samples": samples, "query": query, "k": points.k, **geometry, "provenance": "probe"}}
