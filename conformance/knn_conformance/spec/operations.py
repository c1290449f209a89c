"""Every operation, declared once. The fixtures, the protocol, the judge and `serve` all read this table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from importlib import import_module
from typing import Any

from knn_conformance.errors import unknown

KEEP_TIES, ID_ORDER, GENERIC, INDEX = PROFILES = ("keep-ties", "id-order", "generic", "index")
CREATE = "create"
"""The first call of every history of an index."""


class Result(Enum):
    """What an operation computes. `knn_conformance.answers` has an object for each."""

    NEIGHBOUR_MASK = auto()
    NEIGHBOUR_LIST = auto()
    RADIUS_LIST = auto()
    VOTES = auto()
    WINNER_MASK = auto()
    WINNER = auto()
    SHARES = auto()
    AVERAGE = auto()
    WEIGHTS = auto()
    CENTROID_MASK = auto()
    CENTROID = auto()
    K_DISTANCE = auto()
    REACH = auto()
    LOCAL_DENSITY = auto()
    OUTLIER_FACTOR = auto()
    DENSITY = auto()
    LOG_DENSITY = auto()
    COUNTS = auto()
    PUSHED_DIAGONAL = auto()
    DISTANCE = auto()
    DERIVATION = auto()
    TRACE = auto()
    CHANGE = auto()
    COUNT = auto()
    ID_LIST = auto()
    ID_RADIUS_LIST = auto()


class Role(Enum):
    """What an argument is to its operation: its name in calls, and how the Python worker hands it over."""

    QUERIES = "z", "matrix"
    ROWS = "x", "matrix"
    DISTANCES = "d", "matrix"
    MASK = "m", "matrix"
    ONE_HOT_LABELS = "g", "matrix"
    LABELS = "labels", "integers"
    TARGETS = "y", "vector"
    K = "k", "integer"
    RADIUS = "r", "number"
    BANDWIDTH = "h", "number"
    METRIC = "metric", None
    WEIGHTS = "weights", None
    AVERAGE = "average", None
    KERNEL = "kernel", None
    SAMPLE_WEIGHTS = "sampleWeights", "vector"
    STATE = "state", None
    FIRST_POINT = "a", None
    SECOND_POINT = "b", None
    POWER = "p", None
    SCALES = "scales", None
    DIMENSIONS = "dimensions", "integer"
    IDS = "ids", "ids"
    TAGS = "tags", "integers"
    WHERE = "where", None

    def __init__(self, argument: str, python_type: str | None) -> None:
        self.argument = argument
        self.python_type = python_type
        """None for an argument that arrives as a plain JSON value."""


ROLES = {role.argument: role for role in Role}
BY_ROW = (Role.ROWS, Role.TARGETS, Role.ONE_HOT_LABELS, Role.LABELS, Role.SAMPLE_WEIGHTS)
"""The arguments that have an entry for each row."""
ARGUMENT_TYPES = {role.argument: role.python_type for role in Role if role.python_type}


@dataclass(frozen=True)
class Operation:
    profile: str
    name: str
    arguments: tuple[str, ...]
    result: Result
    main: bool = False
    inverse_square: bool = False
    """The operation always weights by inverse squared distance, with keep-ties' floor."""
    needs_its_arity: bool = False
    """Older modules may have a helper of this name, so a function counts only if it takes these arguments."""

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(ROLES[name] for name in self.arguments)

    @property
    def is_within(self) -> bool:
        """Its queries are its rows."""
        return self.roles[:1] == (Role.ROWS,)

    @property
    def is_novelty(self) -> bool:
        """It has queries, and needs the distances between its rows as well."""
        return self.result is Result.OUTLIER_FACTOR and not self.is_within

    def takes(self, role: Role) -> bool:
        return role.argument in self.arguments

    @property
    def snake_name(self) -> str:
        return re.sub("(?=[A-Z])", "_", self.name).lower()

    @property
    def reference(self) -> Callable[..., Any]:
        module = import_module(f"knn_reference.{self.profile.replace('-', '_')}")
        function: Callable[..., Any] = getattr(module, self.snake_name)
        return function


def _declare(profile: str, signature: str, result: Result, **traits: bool) -> Operation:
    name, *arguments = re.findall(r"\w+", signature)
    return Operation(profile, name, tuple(arguments), result, **traits)


def _later(signature: str, result: Result) -> Operation:
    """An operation that generic gained after programs had been written to it."""
    return _declare(GENERIC, signature, result, needs_its_arity=True)


OPERATIONS = {
    operation.name: operation
    for operation in (
        _declare(KEEP_TIES, "nearestK(d, k)", Result.NEIGHBOUR_MASK, main=True),
        _declare(KEEP_TIES, "neighboursOf(z, x, k)", Result.NEIGHBOUR_MASK, main=True),
        _declare(KEEP_TIES, "neighboursIn(x, k)", Result.NEIGHBOUR_MASK, main=True),
        _declare(KEEP_TIES, "knnVotes(z, x, g, k)", Result.VOTES, main=True),
        _declare(KEEP_TIES, "knnClassify(z, x, g, k)", Result.WINNER_MASK, main=True),
        _declare(KEEP_TIES, "knnShares(z, x, g, k)", Result.SHARES, main=True),
        _declare(KEEP_TIES, "knnRegress(z, x, y, k)", Result.AVERAGE, main=True),
        _declare(KEEP_TIES, "knnWeighted(z, x, y, k)", Result.AVERAGE, main=True, inverse_square=True),
        _declare(KEEP_TIES, "centroidPredict(z, x, g)", Result.CENTROID_MASK, main=True),
        _declare(KEEP_TIES, "kDistance(x, k)", Result.K_DISTANCE, main=True),
        _declare(KEEP_TIES, "localDensity(x, k)", Result.LOCAL_DENSITY, main=True),
        _declare(KEEP_TIES, "outlierFactor(x, k)", Result.OUTLIER_FACTOR, main=True),
        _declare(KEEP_TIES, "kernelDensity(z, x, h)", Result.DENSITY, main=True),
        _declare(KEEP_TIES, "rowBelow(d)", Result.COUNTS),
        _declare(KEEP_TIES, "apartFrom(d)", Result.PUSHED_DIAGONAL),
        _declare(KEEP_TIES, "neighbourCount(m)", Result.COUNTS),
        _declare(KEEP_TIES, "knnCloseness(z, x, k)", Result.WEIGHTS, inverse_square=True),
        _declare(KEEP_TIES, "reachFrom(x, k)", Result.REACH),
        _declare(ID_ORDER, "derive(state)", Result.DERIVATION, main=True),
        _declare(ID_ORDER, "trace(state)", Result.TRACE, main=True),
        _declare(ID_ORDER, "distance(a, b, metric, p, scales)", Result.DISTANCE),
        _declare(GENERIC, "search(z, x, k, metric)", Result.NEIGHBOUR_LIST),
        _declare(GENERIC, "searchSelf(x, k, metric)", Result.NEIGHBOUR_LIST),
        _declare(GENERIC, "radius(z, x, r, metric)", Result.RADIUS_LIST),
        _declare(GENERIC, "classify(z, x, labels, k, metric, weights)", Result.WINNER),
        _declare(GENERIC, "shares(z, x, labels, k, metric, weights)", Result.SHARES),
        _declare(GENERIC, "regress(z, x, y, k, metric, weights, average)", Result.AVERAGE),
        _declare(GENERIC, "centroid(z, x, labels)", Result.CENTROID),
        _declare(GENERIC, "lof(x, k, metric)", Result.OUTLIER_FACTOR),
        _declare(GENERIC, "kde(z, x, h)", Result.DENSITY),
        _declare(GENERIC, "logKde(z, x, h)", Result.LOG_DENSITY),
        _later("radiusClassify(z, x, labels, r, metric, weights)", Result.WINNER),
        _later("radiusRegress(z, x, y, r, metric, weights, average)", Result.AVERAGE),
        _later("novelty(z, x, k, metric)", Result.OUTLIER_FACTOR),
        _later("density(z, x, h, kernel, sampleWeights)", Result.DENSITY),
        _declare(INDEX, "create(dimensions, metric)", Result.CHANGE, main=True),
        _declare(INDEX, "add(ids, x, tags)", Result.CHANGE, main=True),
        _declare(INDEX, "query(z, k, where)", Result.ID_LIST, main=True),
        _declare(INDEX, "remove(ids)", Result.CHANGE),
        _declare(INDEX, "update(ids, x, tags)", Result.CHANGE),
        _declare(INDEX, "within(z, r, where)", Result.ID_RADIUS_LIST),
        _declare(INDEX, "count()", Result.COUNT),
        _declare(INDEX, "reload()", Result.CHANGE),
        _declare(INDEX, "compact()", Result.CHANGE),
    )
}


def operations_of(profile: str) -> dict[str, Operation]:
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    return {name: operation for name, operation in OPERATIONS.items() if operation.profile == profile}
