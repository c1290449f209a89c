"""What a candidate declares about itself: the keys, their values and their defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.spec.operations import GENERIC, ID_ORDER, OPERATIONS, PROFILES, operations_of


@dataclass(frozen=True)
class Key:
    name: str
    help: str
    kind: Literal["choice", "choices", "count", "counts", "switch"]
    values: tuple[str, ...] = ()
    """A value that ends in `:EPS` takes a positive number there."""
    generic_only: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parse(self, value: object) -> Any:
        """Read a value as a flag, a settings file or a hello spells it."""
        if self.kind == "switch":
            if str(value).lower() not in ("true", "false"):
                raise unknown(f"value of {self.name}", value, ("false", "true"))
            return str(value).lower() == "true"
        parse_one = self._count if self.kind in ("count", "counts") else self._choice
        if self.kind in ("choice", "count"):
            return parse_one(value)
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        items = value if isinstance(value, list | tuple) else [value]
        if not items and self.name != "operations":
            raise KnncheckError(f"{self.name} is an empty list, which no case can meet")
        return tuple(dict.fromkeys(parse_one(item) for item in items))

    def _count(self, value: object) -> int:
        number = _number(value)
        if not (number >= 1 and number.is_integer()):
            raise KnncheckError(f"{self.name} takes whole numbers from 1 up, not {value!r}")
        return int(number)

    def _choice(self, value: object) -> str:
        rule, _, epsilon = str(value).partition(":")
        if f"{rule}:EPS" in self.values:
            if not 0 < _number(epsilon) < math.inf:
                raise KnncheckError(f"{self.name} {value!r} needs a positive number, as in {rule}:1e-12")
            return f"{rule}:{float(epsilon)!r}"
        if value not in self.values:
            raise unknown(f"value of {self.name}", value, self.values)
        return str(value)


def _number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan


METRICS = (
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski"),
    *("cosine", "dot", "hamming", "precomputed"),
)
ARITHMETICS = ("direct", "expanded", "rescaled", "wide", "exact")
AVERAGES = ("arithmetic", "geometric", "harmonic", "median")

KEYS = {
    key.name: key
    for key in (
        Key("profile", "the specification to follow", "choice", PROFILES),
        Key("operations", "operations that must be present", "choices", tuple(OPERATIONS)),
        Key("precision", "the number type", "choice", ("float64", "float32")),
        Key("arithmetic", "how distances are computed", "choice", ARITHMETICS),
        Key("range", "whether overflow and underflow are avoided", "choice", ("ordinary", "full")),
        Key("max_k", "the largest k supported", "count"),
        Key("dimensions", "the numbers of dimensions supported", "counts"),
        Key("metrics", "the metrics supported", "choices", METRICS, True),
        Key("scales", "whether per-coordinate scales are supported", "switch", (), True),
        Key("weights", "the weightings supported", "choices", ("uniform", "inverse", "inverse-square"), True),
        Key("averages", "the averages supported", "choices", AVERAGES, True),
        Key("ties", "which rows win at equal distance", "choice", ("any", "first", "last", "keep"), True),
        Key("vote_ties", "which label wins a tied vote", "choice", ("any", "smallest"), True),
        Key("excess_k", "what happens when k exceeds the rows", "choice", ("any", "refuse", "clamp"), True),
        Key("zero_distance", "the guard on a weight", "choice", ("coincident", "floor:EPS", "add:EPS"), True),
        Key(
            "lof_duplicates", "the guard on a local density", "choice", ("infinite", "add:EPS", "unit"), True
        ),
    )
}

_PROFILE_DEFAULTS: dict[str, dict[str, Any]] = {ID_ORDER: {"arithmetic": "rescaled", "range": "full"}}


@dataclass(frozen=True)
class Declaration:
    """Build one with `declare`, which checks the values and knows each profile's defaults."""

    profile: str
    operations: tuple[str, ...] | None = None
    precision: str = "float64"
    arithmetic: str = "direct"
    range: str = "ordinary"
    max_k: int | None = None
    dimensions: tuple[int, ...] | None = None
    metrics: tuple[str, ...] = ("euclidean",)
    scales: bool = False
    weights: tuple[str, ...] = ("uniform",)
    averages: tuple[str, ...] = ("arithmetic",)
    ties: str = "any"
    vote_ties: str = "any"
    excess_k: str = "any"
    zero_distance: str = "coincident"
    lof_duplicates: str = "infinite"

    @property
    def claimed_operations(self) -> tuple[str, ...]:
        if self.operations is not None:
            return self.operations
        return tuple(name for name, operation in operations_of(self.profile).items() if operation.main)

    def as_dict(self) -> dict[str, Any]:
        """Every key that applies and has a value, as JSON and TOML spell it."""
        pairs = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in pairs
            if value is not None and (self.profile == GENERIC or not KEYS[name].generic_only)
        }

    def changes(self) -> dict[str, Any]:
        """The keys that differ from the profile's defaults."""
        defaults = declare({"profile": self.profile}).as_dict()
        return {name: value for name, value in self.as_dict().items() if value != defaults.get(name)}

    def replace(self, **keys: Any) -> "Declaration":
        return declare(self.as_dict(), keys)


def declare(*layers: Mapping[str, Any]) -> Declaration:
    """Merge mappings of keys into a declaration. A later layer overrides an earlier one; None is unset."""
    given = {name: value for layer in layers for name, value in layer.items() if value is not None}
    for name in given:
        if name not in KEYS:
            raise unknown("declaration key", name, KEYS)
    keys = {name: KEYS[name].parse(value) for name, value in given.items()}
    if "profile" not in keys:
        raise KnncheckError("no profile is declared", f"pass --profile with one of {', '.join(PROFILES)}")
    profile = keys["profile"]
    for name in keys:
        if KEYS[name].generic_only and profile != GENERIC:
            raise KnncheckError(f"{name} is a key of the generic profile; {profile} fixes that itself")
    for name in keys.get("operations", ()):
        if OPERATIONS[name].profile != profile:
            raise unknown(f"{profile} operation", name, operations_of(profile))
    return Declaration(**_PROFILE_DEFAULTS.get(profile, {}) | keys)


def claiming_all(*layers: Mapping[str, Any]) -> Declaration:
    """These keys, over a claim to every operation, metric, weighting and average, and the full range."""
    profile = declare(*layers).profile
    claims: dict[str, Any] = {"operations": list(operations_of(profile)), "range": "full"}
    if profile == GENERIC:
        claims |= {name: KEYS[name].values for name in ("metrics", "weights", "averages")} | {"scales": True}
    return declare(claims, *layers)


def as_flags(keys: Mapping[str, Any]) -> list[str]:
    """Declaration keys as command-line words."""
    words = []
    for name, value in keys.items():
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        words += [KEYS[name].flag, text.lower() if isinstance(value, bool) else text]
    return words
