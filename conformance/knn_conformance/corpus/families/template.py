"""A template holds the inputs of a case, and becomes a call to any keep-ties or generic operation."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Any, NamedTuple

from knn_conformance.guest.recipes import RECIPE, expand, is_recipe, row_count
from knn_conformance.spec.cases import FIRST_CORPUS, LAYOUTS, Call
from knn_conformance.spec.operations import GENERIC, OPERATIONS, Role

# These groups are the corpus's own, so that a new metric or operation adds nothing to a released version.
# Take from them by name, never by position.
KEEP_QUERIES = (
    *("neighboursOf", "knnVotes", "knnClassify", "knnShares"),
    *("knnRegress", "knnWeighted", "knnCloseness"),
)
WEIGHABLE = ("classify", "shares", "regress")
GENERIC_QUERIES = ("search", "radius", *WEIGHABLE)
QUERIES = (*KEEP_QUERIES, *GENERIC_QUERIES)
LOF_STEPS = ("kDistance", "reachFrom", "localDensity", "outlierFactor", "lof")
WITHIN = ("neighboursIn", "searchSelf", *LOF_STEPS)
NEIGHBOURS = (*QUERIES, *WITHIN)
WITH_METRIC = (*GENERIC_QUERIES, "searchSelf", "lof")
VOTING = ("knnVotes", "knnClassify", "knnShares", "classify", "shares")
AVERAGING = ("knnRegress", "knnWeighted", "regress")
CENTROIDS = ("centroidPredict", "centroid")
DENSITIES = ("kernelDensity", "kde", "logKde")
ON_POINTS = (*NEIGHBOURS, *CENTROIDS, *DENSITIES)
RANKING = ("nearestK", "rowBelow")

INVERSE_WEIGHTS = ("inverse", "inverse-square")
OTHER_NORMS: tuple[dict[str, Any], ...] = (
    *({"name": name} for name in ("sqeuclidean", "manhattan", "chebyshev")),
    {"name": "minkowski", "p": 3},
)
OTHER_POINT_METRICS = (*OTHER_NORMS, *({"name": name} for name in ("cosine", "dot", "hamming")))
OTHER_METRICS = (*OTHER_POINT_METRICS, {"name": "precomputed"})
OTHER_AVERAGES = ("geometric", "harmonic", "median")

# Unlike row numbers, first seen out of order, and ordered differently as text.
_LABELS = (7, 3, 10, 3, 7, 10, 10, 3, 7, 7, 3)
# reachFrom answers with n² numbers.
_MOST_REACH_ROWS = 7


class Draft(NamedTuple):
    """A case that does not yet know its family."""

    name: str
    hunts: str
    calls: tuple[Call, ...]
    since: int = FIRST_CORPUS


def since(version: int, *groups: Iterable[Draft]) -> Iterator[Draft]:
    """Cases that arrived in a later version of the corpus."""
    return (draft._replace(since=version) for group in groups for draft in group)


@dataclass(frozen=True)
class Template:
    name: str
    hunts: str
    x: Any
    z: Any = field(default_factory=lambda: [[0, 0]])
    k: int = 1
    y: Any = None
    labels: Any = None
    g: Any = None
    """One-hot labels, where they are not simply those of `labels`."""
    d: Any = None
    """Given distances, where they are not the squared ones between the points."""
    r: float | None = None
    h: float | None = None
    metric: dict[str, Any] = field(default_factory=lambda: {"name": "euclidean"})
    weights: str = "uniform"
    average: str = "arithmetic"
    kernel: str = "gaussian"
    sample_weights: Any = None
    joined: bool = False
    """Operations on one set get the queries as further rows, so that they meet the same neighbourhoods."""
    layout: str | None = None

    def but(self, **changes: Any) -> "Template":
        return replace(self, **changes)

    def moved(self, move: Callable[[float], float]) -> "Template":
        x, z = ([[move(value) for value in row] for row in expand(rows)] for rows in (self.x, self.z))
        return self.but(x=x, z=z)

    def shifted(self, offset: float) -> "Template":
        return self.moved(lambda value: value + offset)

    def scaled(self, exponent: int) -> "Template":
        """Every length times 2^exponent, which keeps ties and gaps exactly."""
        r, h = (length and math.ldexp(length, exponent) for length in (self.r, self.h))
        return self.moved(lambda value: value and math.ldexp(value, exponent)).but(r=r, h=h)

    def reordered(self, order: Sequence[int]) -> "Template":
        x, y, labels = ([rows[i] for i in order] for rows in (self.x, _targets(self), _labels(self)))
        return self.but(x=x, y=y, labels=labels)

    def under(self, name: str, **keys: Any) -> "Template":
        """The same points under another metric. Precomputed distances are the squared ones."""
        squared = name in ("sqeuclidean", "precomputed")
        return self.but(metric={"name": name, **keys}, r=self.r * self.r if self.r and squared else self.r)

    def call(self, op: str) -> Call:
        operation = OPERATIONS[op]
        z, x = (self.points, self.points) if operation.is_within else (self.z, self.x)
        if operation.takes(Role.METRIC) and self.metric["name"] == "precomputed":
            z = self.d or squared_distances(z, x)
            if operation.is_novelty:
                x = squared_distances(x, x)
            else:
                x = z if operation.is_within else _unused_rows(len(expand(z)[0]))
        makers: dict[Role, Callable[[], Any]] = {
            Role.QUERIES: lambda: z,
            Role.ROWS: lambda: x,
            Role.DISTANCES: lambda: self.d or squared_distances(z, x),
            Role.TARGETS: lambda: _targets(self),
            Role.LABELS: lambda: _labels(self),
            Role.ONE_HOT_LABELS: lambda: self.g or one_hot(_labels(self)),
            Role.K: lambda: self.k,
            Role.RADIUS: lambda: self.r,
            Role.BANDWIDTH: lambda: self.h,
            Role.METRIC: lambda: self.metric,
            Role.WEIGHTS: lambda: self.weights,
            Role.AVERAGE: lambda: self.average,
            Role.KERNEL: lambda: self.kernel,
            Role.SAMPLE_WEIGHTS: lambda: self.sample_weights,
        }
        return Call(op, {role.argument: makers[role]() for role in operation.roles}, self.layout)

    @property
    def points(self) -> Any:
        return self.x + self.z if self.joined else self.x

    def suits(self, op: str) -> bool:
        """Whether the template has the operation's arguments, within what its profile specifies."""
        operation = OPERATIONS[op]
        if (operation.takes(Role.RADIUS) and self.r is None) or (
            operation.takes(Role.BANDWIDTH) and self.h is None
        ):
            return False
        if op == "reachFrom" and row_count(self.points) > _MOST_REACH_ROWS:
            return False
        if op in LOF_STEPS:
            return 1 <= self.k < row_count(self.points)
        if operation.is_novelty:
            return 1 <= self.k < row_count(self.x)
        if op == "searchSelf" and row_count(self.points) == 1:
            return False
        return self.k >= 1 or operation.profile != GENERIC or not operation.takes(Role.K)

    def slug(self, op: str) -> str:
        """The template's name, the operation, and each choice that is not the default."""
        words = [self.name, kebab(op)]
        if self.metric["name"] != "euclidean":
            words.append(self.metric["name"])
        if "p" in self.metric:
            words.append(f"p{self.metric['p']}".replace(".", "-"))
        choices = (self.weights, self.average, self.kernel)
        words += [word for word in choices if word not in ("uniform", "arithmetic", "gaussian")]
        return "-".join(words)


def kebab(op: str) -> str:
    return OPERATIONS[op].snake_name.replace("_", "-")


def squared_distances(z: Any, x: Any) -> list[list[float]]:
    def squared(a: list[float], b: list[float]) -> float:
        total = math.fsum((left - right) * (left - right) for left, right in zip(a, b, strict=True))
        return int(total) if total.is_integer() and total < 2**53 else total

    rows = expand(x)
    return [[squared(query, row) for row in rows] for query in expand(z)]


def one_hot(labels: Any) -> Any:
    """Columns in ascending label order. A recipe's labels are already column numbers."""
    if is_recipe(labels):
        return {RECIPE: {**labels[RECIPE], "one_hot": max(expand(labels)) + 1}}
    classes = sorted(set(labels))
    return [[int(label == column) for column in classes] for label in labels]


def _unused_rows(count: int) -> Any:
    return [[0] for _ in range(count)] if count <= 16 else recipe(count, cycle=[[0]])


def _targets(template: Template) -> Any:
    return template.y or [(29 * row * row + 17 * row + 40) % 97 + 1 for row in range(row_count(template.x))]


def _labels(template: Template) -> Any:
    return template.labels or list(islice(cycle(_LABELS), row_count(template.x)))


def per_op(template: Template, operations: Iterable[str] = NEIGHBOURS) -> Iterator[Draft]:
    """One case for each operation that the template suits."""
    for op in filter(template.suits, operations):
        yield Draft(template.slug(op), template.hunts, (template.call(op),))


def weighted(template: Template, operations: Sequence[str] = WEIGHABLE) -> Iterator[Draft]:
    for weights in INVERSE_WEIGHTS:
        yield from per_op(template.but(weights=weights), operations)


def averaged(template: Template) -> Iterator[Draft]:
    for average in OTHER_AVERAGES:
        yield from per_op(template.but(average=average), ["regress"])


def per_op_and_setting(template: Template, operations: Iterable[str] = NEIGHBOURS) -> Iterator[Draft]:
    """The operations, and generic's under each further weighting and average."""
    yield from per_op(template, operations)
    yield from weighted(template)
    yield from averaged(template)


def in_turn(name: str, op: str, first: Template, second: Template) -> Draft:
    """Two calls with arguments of the same shapes."""
    return Draft(
        f"{name}-{kebab(op)}",
        "an answer or a model kept from the call before",
        (first.call(op), second.call(op)),
    )


def laid_out(template: Template, operations: Iterable[str]) -> Iterator[Draft]:
    """In each layout of a Python module's arrays. The template's numbers must be whole."""
    for layout in LAYOUTS:
        hunts = f"arrays mishandled in the layout {layout}"
        yield from per_op(template.but(name=layout, hunts=hunts, layout=layout), operations)


def single(name: str, hunts: str, op: str, *arguments: Any, layout: str | None = None) -> Draft:
    written = dict(zip(OPERATIONS[op].arguments, arguments, strict=True))
    return Draft(name, hunts, (Call(op, written, layout),))


def recipe(rows: int, **keys: Any) -> dict[str, Any]:
    return {RECIPE: {"rows": rows, **keys}}


def column(*values: float) -> list[list[float]]:
    """Points in one dimension."""
    return [[value] for value in values]


def on_axis(*values: float) -> list[list[float]]:
    """Points on a line in the plane, for candidates that take two dimensions only."""
    return [[value, 0] for value in values]
