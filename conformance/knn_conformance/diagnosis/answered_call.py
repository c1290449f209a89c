"""What one call says for or against a hypothesis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from knn_conformance.answers import answer_kind, favouring, golden, match
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.diagnosis.excerpts import excerpt, telling_queries
from knn_conformance.diagnosis.simulation import ANSWERING, Simulation
from knn_conformance.diagnosis.simulation_setup import SimulationSetup, problems_of, setup_of
from knn_conformance.diagnosis.symptoms import Symptom, symptom_of
from knn_conformance.diagnosis.traits import Traits, traits_of
from knn_conformance.results import Outcome
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Result, Role
from knn_conformance.spec.sizes import sizes_of

_LIGHT_STEPS = 100_000
_MOST_STEPS = 1_200_000
_STEPS_PER_QUERY = 1000
_ROUNDING = 1e-14
_CORRECT = Simulation()
_NO_ANSWER = object()


@dataclass(frozen=True, eq=False)
class AnsweredCall:
    """A call that the candidate answered, rightly or wrongly."""

    outcome: Outcome
    declaration: Declaration

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.outcome)

    @cached_property
    def symptom(self) -> Symptom:
        return symptom_of(self.outcome)

    @cached_property
    def _queries(self) -> list[int] | None:
        return telling_queries(self.outcome)

    @cached_property
    def part(self) -> Outcome:
        """What the models are tried on: a few queries of a tailored call, and the whole of any other."""
        return excerpt(self.outcome, self._queries, self.declaration)

    @cached_property
    def setups(self) -> list[SimulationSetup]:
        call = self.part.call
        setups = [setup_of(problem, call, self.declaration) for problem in problems_of(call)]
        if self._queries:
            return [
                replace(setups[0], query_numbers=tuple(self._queries), query_count=self.traits["queries"])
            ]
        return setups

    def release(self) -> None:
        """Hundreds of large inputs would fill the memory."""
        vars(self).pop("setups", None)

    @cached_property
    def steps(self) -> int:
        sizes = sizes_of(self.outcome.call) | ({"queries": len(self._queries)} if self._queries else {})
        measured = sizes.get("queries", 1) + sizes.get("rows", 1) * self.outcome.call.operation.is_novelty
        return measured * (sizes.get("rows", 1) * sizes.get("dimensions", 1) + _STEPS_PER_QUERY)

    @property
    def is_light(self) -> bool:
        """The call is small enough to try every hypothesis on."""
        return self.steps <= _LIGHT_STEPS

    @cached_property
    def is_usable(self) -> bool:
        """The call is not too large, and the simulation gets it right when no step is swapped."""
        is_judged = self.steps <= _MOST_STEPS and self.part.expectation is not None
        return is_judged and self._is_accepted(self.predict(_CORRECT))

    @cached_property
    def is_open(self) -> bool:
        """Ties or rounding leave a choice, which a simulation need not make as the candidate did."""
        expectation = self.part.expectation or {}
        has_open_frame = any(frame.get("tied") for frame in expectation.get("frames", ()))
        return "contests" in expectation or "alternatives" in expectation or has_open_frame

    @cached_property
    def is_telling(self) -> bool:
        """Its answer holds measured numbers, which a wrong hypothesis is unlikely to hit by chance."""
        return any(not (got * 720).is_integer() for got, _ in self.wrong_numbers)

    @cached_property
    def wrong_numbers(self) -> list[tuple[float, float]]:
        """Each number of the answer that is not the exact one to 14 digits, with the exact one."""
        assert self.part.reply is not None
        pairs = _paired(self.part.reply.result, golden(self.part.call, self.part.expectation or {}))
        return [(got, due) for got, due in pairs if not math.isclose(got, due, rel_tol=_ROUNDING)]

    def predict(self, way: Simulation) -> Any:
        answering = ANSWERING[self.outcome.call.operation.result]
        try:
            return answering(way, self.setups)
        except (ArithmeticError, LookupError, TypeError, ValueError):
            return _NO_ANSWER  # A mistaken step need not work on every input.

    def is_consistent_with(self, ways: Sequence[Simulation]) -> bool:
        """For a call that passed: one of the ways would pass it too."""
        return any(self._is_accepted(self.predict(way)) for way in ways)

    def is_reproduced_by(self, ways: Sequence[Simulation]) -> bool:
        """For a call that failed: one of the ways gives the same wrong answer."""
        assert self.part.reply is not None
        got = self._arranged(self.part.reply.result)
        predictions = (self.predict(way) for way in ways)
        return any(
            _is_close(self._arranged(p), got, *self._allowance) and not self._is_accepted(p)
            for p in predictions
        )

    def _arranged(self, result: Any) -> Any:
        """Without the order of an unordered list, or the spelling of a blank."""
        call, kind = self.part.call, answer_kind(self.part.call)
        if call.operation.takes(Role.RADIUS):
            result = kind.judged_part(call, self.part.expectation or {}, result)
        return result if kind.is_ordered else _by_row(result)

    @cached_property
    def _allowance(self) -> tuple[float, float]:
        """Relative and absolute: the candidate's own rounding, as far as the tolerances show it."""
        expectation = self.part.expectation or {}
        pairs = list(
            zip(_flat(expectation.get("nearest")), _flat(expectation.get("tolerance")), strict=False)
        )
        if self.outcome.call.operation.result in (Result.AVERAGE, Result.LOG_DENSITY):
            return self._unit, max((tolerance for _, tolerance in pairs), default=0)
        ratios = [tolerance / abs(value) for value, tolerance in pairs if abs(value) > 1e6 * tolerance]
        # The simulation's density comes from a logarithm, whose own rounding grows with its size.
        own = self._unit * (100 if self.outcome.call.operation.result is Result.DENSITY else 1)
        # One minus a similarity is no finer than the numbers near 1.
        return max([own, *ratios]), self._unit if self.setups[0].metric.kind.is_from_one else 1e-320

    @property
    def _unit(self) -> float:
        return _ROUNDING * (2**29 if self.declaration.precision == "float32" else 1)

    def _is_accepted(self, answer: Any) -> bool:
        call, expectation = self.part.call, self.part.expectation or {}
        if call.is_tailored and not self.outcome.verdict.fails:  # Its expectation lists no ties.
            expectation = favouring(call, expectation, answer, self.declaration)
        try:
            match(call, expectation, answer, self.declaration)
        except Mismatch:
            return False
        return True


def _paired(got: Any, due: Any) -> Iterator[tuple[float, float]]:
    if isinstance(due, dict) and isinstance(got, dict):
        for field in due:
            yield from _paired(got.get(field), due[field])
    elif isinstance(due, list) and isinstance(got, list):
        for ours, theirs in zip(got, due, strict=False):
            yield from _paired(ours, theirs)
    elif type(due) in (int, float) and isinstance(got, float):
        yield got, float(due)


def _flat(value: Any) -> Sequence[float]:
    if isinstance(value, list):
        return [number for part in value for number in _flat(part)]
    return [] if value is None else [value]


def _by_row(found: Any) -> Any:
    """A list in no fixed order, sorted. Any other answer stays as it is."""
    try:
        orders = [sorted(range(len(rows)), key=rows.__getitem__) for rows in found["indices"]]
        return {
            name: [
                [values[place] for place in order] for values, order in zip(found[name], orders, strict=True)
            ]
            for name in ("indices", "distances")
            if found.get(name) is not None
        }
    except (AttributeError, LookupError, TypeError, ValueError):
        return found


def _is_close(predicted: Any, got: Any, relative: float, absolute: float) -> bool:
    if isinstance(predicted, dict):
        if not isinstance(got, dict):
            return False
        unjudged = (
            ("reason", "distances") if "indices" in got and got.get("distances") is None else ("reason",)
        )
        fields = (field for field in predicted if field not in unjudged)
        return all(_is_close(predicted[field], got.get(field), relative, absolute) for field in fields)
    if isinstance(predicted, list):
        if not isinstance(got, list) or len(got) != len(predicted):
            return False
        return predicted == got or all(
            _is_close(ours, theirs, relative, absolute) for ours, theirs in zip(predicted, got, strict=True)
        )
    if isinstance(predicted, float) and isinstance(got, int | float):
        both_nan = math.isnan(predicted) and math.isnan(got)
        return both_nan or math.isclose(predicted, got, rel_tol=relative, abs_tol=absolute)
    return bool(predicted == got)
