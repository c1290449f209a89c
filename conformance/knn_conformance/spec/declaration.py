"""What a candidate declares about itself. Each key is one field of `Declaration`, and stands nowhere else."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from typing import Any

from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.guest.number_types import REAL, VALUE_TYPES
from knn_conformance.spec import exclusions
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.keys import Key, Purpose
from knn_conformance.spec.labels import INTEGER, LABEL_KINDS, TEXT, has_text_labels, is_labelled_as
from knn_conformance.spec.operations import (
    GENERIC,
    ID_ORDER,
    INDEX,
    OPERATIONS,
    PROFILES,
    Result,
    Role,
    operations_of,
)
from knn_conformance.spec.sizes import k_of, rows_of
from knn_reference.density import KERNELS
from knn_reference.metrics import GIVEN, NAMES

METRICS = NAMES
ARITHMETICS = ("direct", "expanded", "rescaled", "wide", "exact")
AVERAGES = ("arithmetic", "geometric", "harmonic", "median")

_PROFILE_DEFAULTS: dict[str, dict[str, Any]] = {ID_ORDER: {"arithmetic": "rescaled", "range": "full"}}


def _key(default: Any, purpose: Purpose, kind: str, help: str, *values: str, **traits: Any) -> Any:
    """A field of `Declaration`, with the rest of its `Key`."""
    described = {"help": help, "kind": kind, "purpose": purpose, "values": values}
    return field(default=default, metadata=described | traits)


def _may_tie(call: Call) -> bool:
    return call.expect is None or "tied" in call.expect or "unclaimed" in call.expect


def _computes(*results: Result) -> Callable[[Call], bool]:
    return lambda call: call.operation.result in results


@dataclass(frozen=True)
class Declaration:
    """Build one with `declare`, which checks the values and knows each profile's defaults."""

    # fmt: off
    profile: str = _key(MISSING, Purpose.PROFILE, "choice", "the specification to follow", *PROFILES)
    operations: tuple[str, ...] | None = _key(
        None, Purpose.CLAIM, "choices", "operations that must be present", *OPERATIONS,
    )
    precision: str = _key(
        "float64", Purpose.ROUNDING, "choice", "the number type", "float64", "float32",
        by_strictness=("float64", "float32"),
    )
    arithmetic: str = _key(
        "direct", Purpose.ROUNDING, "choice", "how distances are computed", *ARITHMETICS,
        keeps_passes=(("direct", "rescaled"),),
        by_strictness=("exact", "direct", "rescaled", "expanded", "wide"),
    )
    # Only a call's derived answer tells whether it needs the full range.
    range: str = _key(
        "ordinary", Purpose.CLAIM, "choice", "whether overflow and underflow are avoided", "ordinary", "full",
        by_strictness=("full", "ordinary"),
    )
    max_k: int | None = _key(
        None, Purpose.LIMIT, "count", "the largest k supported", excludes=exclusions.above_max_k,
    )
    max_rows: int | None = _key(
        None, Purpose.LIMIT, "count", "the most rows supported", excludes=exclusions.above_max_rows,
    )
    dimensions: tuple[int, ...] | None = _key(
        None, Purpose.LIMIT, "counts", "the numbers of dimensions supported, such as 2,3 or 1-127",
        excludes=exclusions.other_dimensions,
    )
    min_rows: int | str | None = _key(
        None, Purpose.LIMIT, "count", "the fewest rows supported, or in an index's first add",
        exclusions.ABOVE_DIMENSIONS, profiles=(GENERIC, INDEX), excludes=exclusions.below_min_rows,
    )
    values: str = _key(
        REAL, Purpose.LIMIT, "choice", "the type that holds the coordinates", *VALUE_TYPES,
        profiles=(GENERIC, INDEX), excludes=exclusions.other_values, by_strictness=VALUE_TYPES,
    )
    metrics: tuple[str, ...] = _key(
        ("euclidean",), Purpose.CLAIM, "choices", "the metrics supported", *METRICS,
        profiles=(GENERIC, INDEX), excludes=exclusions.other_metric, role=Role.METRIC,
    )
    scales: bool = _key(
        False, Purpose.CLAIM, "switch", "whether per-coordinate scales are supported",
        profiles=(GENERIC,), excludes=exclusions.needs_scales,
    )
    periodic: bool = _key(
        False, Purpose.CLAIM, "switch", "whether coordinates may wrap around in a box",
        profiles=(GENERIC, INDEX), excludes=exclusions.needs_box,
    )
    weights: tuple[str, ...] = _key(
        ("uniform",), Purpose.CLAIM, "choices", "the weightings supported",
        "uniform", "inverse", "inverse-square",
        profiles=(GENERIC,), excludes=exclusions.other_choice(Role.WEIGHTS), role=Role.WEIGHTS,
    )
    averages: tuple[str, ...] = _key(
        ("arithmetic",), Purpose.CLAIM, "choices", "the averages supported", *AVERAGES,
        profiles=(GENERIC,), excludes=exclusions.other_choice(Role.AVERAGE), role=Role.AVERAGE,
    )
    kernels: tuple[str, ...] = _key(
        ("gaussian",), Purpose.CLAIM, "choices", "the kernels that density supports", *KERNELS,
        profiles=(GENERIC,), excludes=exclusions.other_choice(Role.KERNEL), role=Role.KERNEL,
    )
    multi_output: bool = _key(
        False, Purpose.CLAIM, "switch", "whether a row may have several targets",
        profiles=(GENERIC,), excludes=exclusions.needs_multi_output,
    )
    labels: str = _key(
        INTEGER, Purpose.FORM, "choice", "what labels are", *LABEL_KINDS,
        profiles=(GENERIC,), affects=lambda call: call.operation.takes(Role.LABELS),
        spares=lambda call, *kinds: all(is_labelled_as(call, kind) for kind in kinds),
    )
    ties: str = _key(
        "any", Purpose.RULE, "choice", "which rows win at equal distance", "any", "first", "last", "keep",
        profiles=(GENERIC,), affects=_may_tie, keeps_passes=(("any", "first"),),
        by_strictness=("first", "last", "keep", "any"),
    )
    vote_ties: str = _key(
        "any", Purpose.RULE, "choice", "which label wins a tied vote", "any", "smallest",
        profiles=(GENERIC,), affects=_computes(Result.WINNER, Result.CENTROID),
        keeps_passes=(("any", "smallest"),), by_strictness=("smallest", "any"),
    )
    excess_k: str = _key(
        "any", Purpose.RULE, "choice", "what happens when k exceeds the rows", "any", "refuse", "clamp",
        profiles=(GENERIC,), affects=lambda call: (k_of(call) or 0) >= rows_of(call),
        keeps_passes=(("any", "clamp"),), by_strictness=("refuse", "clamp", "any"),
    )
    # An order is checked against the stored distances, so no answer has to be derived anew.
    radius_order: str = _key(
        "any", Purpose.RULE, "choice", "the order of the rows within a radius", "any", "nearest",
        profiles=(GENERIC, INDEX), affects=lambda call: False, by_strictness=("nearest", "any"),
    )
    zero_distance: str = _key(
        "coincident", Purpose.GUARD, "choice", "what a row at distance zero weighs",
        "coincident", "first", "floor:EPS", "add:EPS",
        profiles=(GENERIC,), affects=lambda call: call.operation.takes(Role.WEIGHTS),
        spares=lambda call, *rules: call.given(Role.WEIGHTS) == "uniform" and "first" not in rules,
    )
    lof_duplicates: str = _key(
        "infinite", Purpose.GUARD, "choice", "the guard on a local density", "infinite", "add:EPS", "unit",
        profiles=(GENERIC,), affects=_computes(Result.OUTLIER_FACTOR),
    )
    ids: str = _key(
        "int32", Purpose.CLAIM, "choice", "the kind of ids", "int32", "int64", "text",
        profiles=(INDEX,), excludes=exclusions.other_ids, by_strictness=("text", "int64", "int32"),
    )
    reuse_ids: bool = _key(
        True, Purpose.CLAIM, "switch", "whether a removed id may be added again",
        profiles=(INDEX,), excludes=exclusions.reuses_an_id,
    )
    filters: bool = _key(
        False, Purpose.CLAIM, "switch", "whether a query may name tags",
        profiles=(INDEX,), excludes=exclusions.needs_filters,
    )
    min_recall: float | None = _key(
        None, Purpose.APPROXIMATION, "share", "the recall of an approximate index", profiles=(INDEX,),
    )
    distance_error: float | None = _key(
        None, Purpose.APPROXIMATION, "share", "how far lossy storage moves a distance, relative to the data",
        profiles=(INDEX,), most=0.125,
    )
    # fmt: on

    @property
    def claimed_operations(self) -> tuple[str, ...]:
        if self.operations is not None:
            return self.operations
        return tuple(name for name, operation in operations_of(self.profile).items() if operation.main)

    def as_dict(self) -> dict[str, Any]:
        """Every key that applies and has a value, as JSON and TOML spell it."""
        pairs = ((name, getattr(self, name)) for name in KEYS)
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in pairs
            if value is not None and self.profile in KEYS[name].profiles
        }

    def changes(self) -> dict[str, Any]:
        """The keys that differ from the profile's defaults."""
        defaults = declare({"profile": self.profile}).as_dict()
        return {name: value for name, value in self.as_dict().items() if value != defaults.get(name)}

    def excludes(self, call: Call, purpose: Purpose | None = None) -> str | None:
        """The claim or limit that the call's arguments lie outside, if any. `purpose` picks which."""
        for key, value in self._selecting:
            if purpose in (None, key.purpose) and (reason := key.excludes(call, value)):
                return reason
        return None

    @cached_property
    def _selecting(self) -> list[tuple[Key, Any]]:
        """Claims come before limits: they say more about why a call is not asked."""
        keys = [KEYS[name] for name in self.as_dict() if KEYS[name].selects_calls]
        keys.sort(key=lambda key: key.purpose is Purpose.LIMIT)
        return [(key, getattr(self, key.name)) for key in keys]

    def replace(self, **keys: Any) -> "Declaration":
        return declare(self.as_dict(), keys)


KEYS = {each.name: Key(each.name, **each.metadata) for each in fields(Declaration)}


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
        if profile not in KEYS[name].profiles:
            owner = KEYS[name].profiles[0]
            raise KnncheckError(f"{name} is a key of the {owner} profile; {profile} fixes that itself")
    if profile == INDEX and keys.get("min_rows") == exclusions.ABOVE_DIMENSIONS:
        raise KnncheckError("min_rows of an index is a whole number")
    for name in keys.get("operations", ()):
        if OPERATIONS[name].profile != profile:
            raise unknown(f"{profile} operation", name, operations_of(profile))
    return Declaration(**_PROFILE_DEFAULTS.get(profile, {}) | keys)


def claiming_all(*layers: Mapping[str, Any]) -> Declaration:
    """These keys, over a claim to every operation, every choice of argument, and the full range."""
    profile = declare(*layers).profile
    claims: dict[str, Any] = {"operations": list(operations_of(profile)), "range": "full"}
    for key in KEYS.values():
        if key.purpose is Purpose.CLAIM and profile in key.profiles and key.name not in claims:
            claims[key.name] = {"switch": True, "choices": key.values, "choice": None}[key.kind]
    if profile == INDEX:
        claims |= {"metrics": [name for name in METRICS if name != GIVEN.name], "ids": "int64"}
    return declare(claims, *layers)


def claiming_case(case: Case, keys: Mapping[str, Any]) -> Declaration:
    """These keys, over the widest claim that takes the case as it is written."""
    # No one declaration takes both text and numbers, so here the case decides.
    forms = {
        "labels": TEXT if any(map(has_text_labels, case.calls)) else None,
        "ids": "text" if any(exclusions.other_ids(call, "int64") for call in case.calls) else None,
    }
    return claiming_all({"profile": case.profile}, forms, case.declared or {}, keys)


def as_flags(keys: Mapping[str, Any]) -> list[str]:
    """Declaration keys as command-line words."""
    words = []
    for name, value in keys.items():
        value = KEYS[name].written(value)
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        words += [KEYS[name].flag, text.lower() if isinstance(value, bool) else text]
    return words
