"""The kinds and sizes of call to which a set of failures is confined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from knn_conformance.diagnosis.codes import WHEN
from knn_conformance.diagnosis.traits import Traits
from knn_conformance.results import Statement

_MOST_VALUES = 3
_MOST_CONDITIONS = 3
_LEAST_THRESHOLDS = {"rows": 5, "queries": 2, "dimensions": 2, "k": 2, "classes": 3, "found": 5}
_NOUNS = {"k": "neighbours asked for", "found": "rows within the radius"}
_OPTIONS = {
    "metric": "when-metric",
    "power": "when-power",
    "weights": "when-weights",
    "average": "when-average",
    "kernel": "when-kernel",
    "data": "when-kind-of-data",
}
_LANES = (2, 4, 8, 16, 32, 64, 128, 256)
_CHANCE = 1e-3
_LEAST_EXCLUDED = 0.08
_LEAST_PASSES = 8
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Scope:
    """The calls in which one trait passes a test."""

    code: str
    trait: str
    test: Callable[[Any], bool] = field(default=bool, compare=False)
    detail: str = ""
    bound: int = 0
    """For a threshold, the last size inside it."""

    def holds(self, traits: Traits) -> bool:
        return self.trait in traits and self.test(traits[self.trait])

    @property
    def is_edge(self) -> bool:
        """A call either lies on it or does not."""
        return self.trait == self.code

    @property
    def statement(self) -> Statement:
        return Statement(self.code, WHEN[self.code].format(self.detail))


def within(scopes: Sequence[Scope], traits: Traits) -> bool:
    return all(scope.holds(traits) for scope in scopes)


def scopes_around(failed: Sequence[Traits]) -> Iterator[Scope]:
    """Every scope that holds all of these calls, each as narrow as it can be."""
    for trait in (name for name in failed[0] if all(name in each for each in failed)):
        values = {each[trait] for each in failed}
        if trait in WHEN:
            yield Scope(trait, trait)
        elif trait in _OPTIONS and len(values) <= _MOST_VALUES:
            yield Scope(_OPTIONS[trait], trait, values.__contains__, " or ".join(sorted(values)))
        elif trait == "lie" and values == {"far"}:
            yield Scope("when-queries-outside", trait, values.__contains__)
        elif trait in _LEAST_THRESHOLDS:
            yield from _size_scopes(trait, values)


def _size_scopes(trait: str, sizes: set[int]) -> Iterator[Scope]:
    least, most, noun = min(sizes), max(sizes), _NOUNS.get(trait, trait)
    if least >= _LEAST_THRESHOLDS[trait]:
        yield Scope("when-large", trait, least.__le__, f"{least:,} or more {noun}", least)
    if most > 1 and trait != "found":
        yield Scope("when-small", trait, most.__ge__, f"{most:,} {noun}", most)
    # A size or two are multiples of much by chance, but kernels do work on dimensions in lanes.
    if trait in ("dimensions", "rows", "queries") and len(sizes) > (1 if trait == "dimensions" else 2):
        if lane := max((n for n in _LANES if all(size % n == 0 for size in sizes)), default=0):
            yield Scope(
                "when-multiple", trait, lambda size: size % lane == 0, f"{noun} is a multiple of {lane}"
            )
        if group := min((n for n in _LANES if all(size % n for size in sizes)), default=0):
            detail = f"{noun} is not a multiple of {group}"
            yield Scope("when-not-multiple", trait, lambda size: size % group != 0, detail)


def conditions_of(failed: Sequence[Traits], passed: Sequence[Traits]) -> list[Scope]:
    """The few scopes that hold every failure, and leave out more passes than chance would. Best first."""
    chosen: list[Scope] = []
    offered = list(scopes_around(failed))
    while len(chosen) < _MOST_CONDITIONS:
        # Only a tailored call says what kind its data is.
        kept = {s: [t for t in passed if s.holds(t) or _is_unknown(s, t)] for s in offered}
        telling = [
            scope for scope in offered if _is_telling(scope, len(failed), len(kept[scope]), len(passed))
        ]
        if not telling:
            break
        chosen.append(min(telling, key=lambda scope: (len(kept[scope]), not scope.is_edge)))
        passed = kept[chosen[-1]]
    return chosen


def _is_unknown(scope: Scope, traits: Traits) -> bool:
    return scope.trait in ("data", "lie") and scope.trait not in traits


def _is_telling(scope: Scope, failures: int, inside: int, passes: int) -> bool:
    if passes - inside < max(_LEAST_PASSES, _LEAST_EXCLUDED * passes):
        return False
    # Whether an extreme call overflows depends on the order of the program's steps.
    if scope.is_edge and (
        failures >= NEARLY_ALL * (failures + inside) or scope.code == "when-extreme-magnitudes"
    ):
        return True
    # A scope that is drawn around the failures holds the first of them for nothing.
    return bool(((failures + inside) / (failures + passes)) ** (failures - (not scope.is_edge)) < _CHANCE)
