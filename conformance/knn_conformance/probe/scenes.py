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
class Scene:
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

    def moved(self, offset: float = 0.0, factor: float = 1.0) -> "Scene":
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


def scattered(setup: Setup, seed: int, k: int = 1, rows: int = 9, queries: int = 6) -> Scene:
    draw = Draw(seed)
    levels = 4 if setup.metric == "hamming" else 4096
    z, x = (draw.points(count, setup.dimensions, levels) for count in (queries, rows))
    return Scene(z, x, k)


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


def call_of(op: str, scene: Scene, setup: Setup) -> Call:
    """An operation without queries gets the first query as one more row."""
    operation = OPERATIONS[op]
    if operation.profile == ID_ORDER:
        return Call(op, _sheet(op, scene))
    if is_among_rows(op) or op == "apartFrom":
        rows = [*scene.x, scene.z[0]]
        scene = replace(scene, z=rows, x=rows)
    return Call(op, {name: _argument(name, op, scene, setup) for name in operation.arguments})


def distances_from_first(scene: Scene, setup: Setup) -> list[float]:
    """In ascending order, as nearest doubles."""
    z = _given(scene)[:1] if setup.metric == "precomputed" else scene.z[:1]
    found = generic.search(z, scene.x, len(scene.x), _metric(scene, setup))
    return [nearest_double(distance) for distance in found["distances"][0]]


def _argument(name: str, op: str, scene: Scene, setup: Setup) -> Any:
    is_given = OPERATIONS[op].profile == GENERIC and takes(op, "metric") and setup.metric == "precomputed"
    labels = _labels(scene)
    match name:
        case "d":
            return _given(scene)
        case "z" | "x" if is_given and (name == "z" or is_among_rows(op)):
            return _given(scene)
        case "z" if scene.copies > 1:
            return {RECIPE: {"rows": scene.copies * len(scene.z), "cycle": scene.z}}
        case "m":
            return [[int(entry < row[0]) for entry in row] for row in _given(scene)]
        case "g":
            classes = sorted(set(labels))
            return [[int(label == each) for each in classes] for label in labels]
        case "labels":
            return labels
        case "y":
            return _targets(scene)
        case "r" if scene.r is None:
            distances = distances_from_first(scene, setup)[scene.k - 1 : scene.k + 1]
            return distances[0] / 2 + distances[-1] / 2
        case "metric":
            return _metric(scene, setup)
        case "weights" | "average":
            return getattr(setup, name)
    return getattr(scene, name)


def _labels(scene: Scene) -> list[int]:
    return list(scene.labels or (row % _CLASSES for row in range(len(scene.x))))


def _targets(scene: Scene) -> list[float]:
    return list(scene.y or (row * 37 % 101 + 1 for row in range(len(scene.x))))


def _metric(scene: Scene, setup: Setup) -> dict[str, Any]:
    metric: dict[str, Any] = {"name": setup.metric}
    if setup.metric == "minkowski":
        metric["p"] = scene.p
    if setup.scaled:
        metric["scales"] = [(4.0, 0.25, 2.0)[axis % 3] for axis in range(len(scene.x[0]))]
    return metric


def _given(scene: Scene) -> list[list[float]]:
    """A matrix of distances, for the operations that take one."""
    return [[sum(abs(a - b) for a, b in zip(z, x, strict=True)) for x in scene.x] for z in scene.z]


def _sheet(op: str, scene: Scene) -> dict[str, Any]:
    geometry = {"metric": "L2", "p": 2, "scales": [1] * len(scene.z[0])}
    if op == "distance":
        return {"a": scene.x[0], "b": scene.z[0], **geometry}
    rows = enumerate(zip(scene.x[:MOST_SAMPLES], _targets(scene), strict=False))
    samples = [
        {"id": f"s{row:02}", "x": x, "y": y, "category": "AB"[row % 2], "target": target}
        for row, ((x, y), target) in rows
    ]
    query = dict(zip("xy", scene.z[0], strict=True))
    return {"state": {"samples": samples, "query": query, "k": scene.k, **geometry, "provenance": "probe"}}
