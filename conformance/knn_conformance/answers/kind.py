"""What every kind of answer owns: how it is expected, matched, stored and shown."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Any, Literal, cast

from knn_conformance.answers.plain import PlainProgram
from knn_conformance.expect import contests
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.scene import Scene, scene_of
from knn_conformance.metrics import gauges_of, note_range
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import GENERIC
from knn_conformance.spec.problem import Problem
from knn_reference.aggregation import FIRST_ALONE, Guard, tally, weigh
from knn_reference.algebra import Exact, total
from knn_reference.selection import is_enumerable, select

NUMBERS = ("exact", "nearest", "tolerance")
Column = Mapping[int, Any] | Sequence[Any]
Contributions = tuple[dict[str, Column], dict[str, Any]]
"""What each row brings to an answer, as named columns, and what those come to."""


class _Absent:
    def __repr__(self) -> str:
        return "nothing"


ABSENT = _Absent()


@dataclass(frozen=True)
class Part:
    """One query's answer, or one field of it: as expected, and as it came back."""

    name: str
    expected: Any
    got: Any
    exact: Any = ABSENT
    """The expected numbers' exact values, as they are stored."""
    tolerance: Any = ABSENT
    is_main: bool = True
    """A brief report shows it even where it is right."""

    @property
    def differs(self) -> bool:
        return bool(self.got != self.expected)


@dataclass(frozen=True)
class Measured:
    """A problem's exact answer and the intervals of its distances: all that an expectation is built from."""

    scene: Scene
    gauges: Sequence[Gauge]
    exact: Any

    @cached_property
    def near(self) -> list[Neighbourhood]:
        return list(map(cache(contests.neighbourhood), self.gauges))

    @cached_property
    def voters(self) -> list[Neighbourhood]:
        """The neighbours that a vote or an average is taken over."""
        if self.scene.weight_guard.rule != FIRST_ALONE:
            return self.near
        return [
            contests.coincident(gauge) or near for gauge, near in zip(self.gauges, self.near, strict=True)
        ]


class AnswerKind(ABC):
    stored: tuple[str, ...]
    """The keys that its stored answer needs."""
    per: Literal["query", "frame", "call"] = "query"
    """What the stored answer has one entry for."""
    is_ordered = False
    """The rows that it selects come nearest first."""
    is_choice = False
    """It holds rows, labels or counts, and no measured number."""
    needs_distances_near_zero = False
    """Rounding that blurs small distances can leave it with no bound."""
    is_square = False
    """It has an entry for every pair of points."""
    noun = "row"
    """What it chooses among."""

    # Expecting

    @abstractmethod
    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        """All that a correct program may answer. Raises MalformedInput and Unjudgeable."""

    def accepted(self, plain: PlainProgram) -> Expectation:
        """For a tailored call: answers that are clearly right, found on arrays. Others may be right too."""
        raise NotImplementedError(f"{type(self).__name__} has no tailored cases")

    def favouring(self, plain: PlainProgram, accepted: Expectation, result: Any) -> Expectation:
        """The same, with the result's own choice among ties wherever that is clearly right."""
        return accepted

    def problem(self, call: Call, query: int) -> Problem | None:
        """What the call asks of that query, point or frame. None where it asks nothing of any rows."""
        return call.problems[query if self.per == "frame" else 0]

    def scene(self, problem: Problem, declaration: Declaration) -> Scene | None:
        """None where nothing is measured."""
        return scene_of(problem, declaration)

    def as_reported(self, call: Call, exact: Any) -> Any:
        """The reference's answer as a program that reports nearest doubles must give it."""
        return exact

    # Matching

    @abstractmethod
    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        """A function of `matching`, with all its arguments but the expectation and the result."""

    @abstractmethod
    def golden(self, call: Call, expectation: Expectation) -> Any:
        """The exact answer in the result's own shape, as nearest doubles."""

    # Showing

    @abstractmethod
    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        """One query's part of the answer. The result may have any shape."""

    def judged_part(self, call: Call, expectation: Expectation, result: Any) -> Any:
        """The result without what the profile leaves free."""
        return result

    def inexact_detail(self, expectation: Expectation, result: Any, query: int) -> list[Part]:
        """Of a right result: the first number that `parts` leaves out and that is not the nearest double."""
        return []

    def returned_rows(self, call: Call, result: Any, query: int) -> list[int] | None:
        """The rows that a result selects, where it tells."""
        return None

    def names(self, scene: Scene) -> Sequence[int | str]:
        """What each row of the scene is called."""
        return scene.ids or range(len(scene.table[0].keys))

    def order_and_selection(self, call: Call, scene: Scene, query: int) -> tuple[list[int], list[int]]:
        """Every row, nearest first, and those that the exact answer takes."""
        keys, itself = scene.table[query].keys, query if scene.within else None
        order = select(keys, len(keys), scene.ties, without=itself, enumerated=False)
        if scene.radius is not None:
            limit: Exact = Fraction(scene.radius)
            return order, order[: bisect_right(order, limit, key=scene.table[query].value)]
        return order, select(keys, scene.k or 0, scene.ties, without=itself, enumerated=False)

    def guard(self, scene: Scene) -> Guard | None:
        """What keeps a divisor from zero."""
        is_idle = scene.weights == "uniform" and scene.weight_guard.rule != FIRST_ALONE
        return None if is_idle else scene.weight_guard

    def class_names(self, scene: Scene) -> Mapping[int, Any] | Sequence[Any]:
        return {label: label for label in scene.classes}

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        names = self.class_names(scene)
        weights = weigh(scene.table[query].values(chosen), scene.weights, scene.weight_guard)
        columns: dict[str, Column] = {"class": [names[c] for c in scene.labels], "target": scene.targets}
        totals: dict[str, Any] = {}
        if scene.weights != "uniform" or 0 in weights:
            columns["weight"] = dict(zip(chosen, weights, strict=True))
            totals["total weight"] = total(weights)
        if scene.labels:
            votes = tally([scene.labels[row] for row in chosen], weights, scene.classes)
            totals["votes"] = {names[c]: vote for c, vote in zip(scene.classes, votes, strict=True)}
        if scene.targets and chosen:
            weighted = "" if scene.weights == "uniform" else "weighted "
            average = "median" if scene.average == "median" else f"{scene.average} mean"
            totals[f"targets for the {weighted}{average}"] = [scene.targets[row] for row in chosen]
        return columns, totals


class MeasuredKind(AnswerKind):
    """An answer that follows from the distances between queries and rows."""

    @abstractmethod
    def build(self, measured: Measured) -> Expectation:
        """The exact answer with its tolerance, and the admissible alternatives."""

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        answering = declaration.replace(excess_k="clamp") if declaration.excess_k == "refuse" else declaration
        exact = exact_answer(call, answering, enumerated)
        scene = self.scene(call.problem, declaration)
        assert scene is not None
        excess, summary = excess_k(declaration, scene.k, scene.available), Expectation(method="formula")
        if excess.get("refusal") == "due":
            return summary | excess
        gauges = gauges_of(scene)
        note_range(gauges)
        measured = Measured(scene, gauges, exact)
        answer = self.build(measured)
        if scene.k is not None:
            by_subsets = enumerated and is_enumerable(scene.available, scene.k)
            summary["method"] = "enumeration" if by_subsets else "rank"
            if any(near.tied for near in measured.near):
                summary["tied"] = True
        if scene.needs_full_range:
            summary["range"] = "full"
        return summary | excess | answer


def exact_answer(call: Call, declaration: Declaration, enumerated: bool = False) -> Any:
    """The reference's own result, under the declared rules."""
    function = call.operation.reference
    rules = {**vars(declaration), "enumerated": enumerated}
    return function(*call.args.values(), **{name: rules[name] for name in function.__kwdefaults__ or ()})


def excess_k(declaration: Declaration, k: int | None, available: int) -> Expectation:
    rule = declaration.excess_k
    if declaration.profile != GENERIC or rule == "clamp" or (k or 0) <= available:
        return {}
    because = f"k is {k}, but there are only {available} rows to choose from"
    return Expectation(refusal="due" if rule == "refuse" else "allowed", because=because)


def listed(name: Literal["contests", "alternatives"], entries: list[Any]) -> Expectation:
    """An empty list is not stored."""
    return cast(Expectation, {name: entries} if entries else {})


def numbers_part(name: str, stored: Any, got: Any, *path: int) -> Part:
    exact, nearest, tolerance = (part_at(stored, key, *path) for key in NUMBERS)
    return Part(name, nearest, got, exact, tolerance)


def part_at(value: Any, *path: int | str) -> Any:
    """A part of a value that may have any shape, or ABSENT."""
    for step in path:
        if isinstance(step, str):
            value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else ABSENT
    return value
