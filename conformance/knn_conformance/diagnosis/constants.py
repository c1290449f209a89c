"""Hypotheses whose constant is read from the wrong answers, because no list holds every one."""

import math
from collections.abc import Sequence
from functools import lru_cache

from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.hypothesis import EPSILONS, Hypothesis, Mistakes, swapping_for
from knn_conformance.diagnosis.wrong_densities import ADDED_BEFORE_LOGARITHM
from knn_conformance.spec.operations import Result

_MOST_READ = 40
_ADDITIONS: dict[Result, Mistakes] = {
    Result.DENSITY: {"result-epsilon-added": lambda e, density, s: density + e},
    Result.LOG_DENSITY: ADDED_BEFORE_LOGARITHM,
}


def added_constants(failed: Sequence[AnsweredCall]) -> list[Hypothesis]:
    """A constant that is added to every density shows best where the density is least."""
    result = failed[0].outcome.call.operation.result
    pairs = (
        [pair for each in failed[:_MOST_READ] for pair in each.wrong_numbers] if result in _ADDITIONS else []
    )
    if result is Result.LOG_DENSITY:
        pairs = [(math.exp(got), math.exp(due)) for got, due in pairs if due < got < 0]
    got, due = min(
        (pair for pair in pairs if pair[1] < pair[0] < 1), key=lambda pair: pair[1], default=(0, 0)
    )
    constant = float(f"{got - due:.13g}")
    is_listed = any(math.isclose(constant, each, rel_tol=1e-9) for each in EPSILONS)
    return [_adding(result, constant)] if constant and not is_listed else []


@lru_cache
def _adding(result: Result, constant: float) -> Hypothesis:
    """The same object for each operation, so that their evidence adds up."""
    return next(swapping_for([constant], "finish", _ADDITIONS[result]))
