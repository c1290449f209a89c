"""Whether other declaration keys account for failures: the same calls are asked, and they pass."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import median

from knn_conformance.answers import derive
from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.tailored.choosing import tailored_factors
from knn_conformance.corpus.tailored.factors import Factors, factors_of
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.cause import Cause, Keys
from knn_conformance.diagnosis.simulation import Simulation
from knn_conformance.diagnosis.wrong_arithmetic import EXPANDED, FLOAT32, cancellation
from knn_conformance.judge.compare import compare
from knn_conformance.judge.replies import judge_reply
from knn_conformance.results import Outcome, Reply, Verdict
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.keys import Purpose

_FIRST_CHECKED = 40
_LEAST_ERRORS = 4
_BACKWARDS = Simulation(bend=lambda d: 2 * d.max() - d)
"""It takes the farthest rows for the nearest, which no rounding should excuse."""


def passing_under(
    keys: Keys, failed: Sequence[AnsweredCall], passed: Sequence[AnsweredCall], declaration: Declaration
) -> list[AnsweredCall]:
    """The failures that are still asked under these keys and pass, if the keys describe the program.

    They do if none of the smallest failures stays, most are still asked, and no pass is lost.
    """
    if not keys.keys() <= declaration.as_dict().keys():
        return []
    other, cured = declaration.replace(**keys), []
    if not is_admitted(failed, declaration, keys):
        return []
    # A declaration gets tailored cases on which its own rounding and ties leave no doubt.
    failed = [each for each in failed if _is_still_made(each.outcome, other)]
    for place, each in enumerate(failed):
        verdict = _verdict(each.outcome, other)
        if verdict.fails and place < _FIRST_CHECKED:
            return []
        cured += [each] if verdict.is_right else []
    conventions = [KEYS[name] for name in keys if KEYS[name].purpose is not Purpose.ROUNDING]
    kept = (each.outcome for each in passed if each.outcome.expectation)
    at_risk = [outcome for outcome in kept if any(key.affects(outcome.call) for key in conventions)]
    is_lost = any(_verdict(outcome, other).fails for outcome in at_risk[:_FIRST_CHECKED])
    return cured if 2 * len(cured) >= len(failed) and not is_lost else []


def still_fails(failed: Sequence[AnsweredCall], declaration: Declaration) -> bool:
    """Whether this declaration asks one of these calls too, and does not accept its answer."""
    asked = (each.outcome for each in failed if _is_still_made(each.outcome, declaration))
    return any(_verdict(outcome, declaration).fails for outcome in asked)


def _is_still_made(outcome: Outcome, declaration: Declaration) -> bool:
    factors = factors_of(outcome.case.id) if outcome.call.is_tailored else None
    return not factors or _design_row(factors) in _design(declaration, factors.op)


@lru_cache(maxsize=64)
def _design(declaration: Declaration, operation: str) -> set[object]:
    return set(map(_design_row, tailored_factors(declaration, [operation])))


def _design_row(factors: Factors) -> object:
    """Whatever its sizes, which `--deep` adds to."""
    return factors.variant, factors.size.data, factors.picked


def other_rules(declaration: Declaration) -> Iterator[Keys]:
    """Keys that may be offered with no cause. They choose among right answers, and so hide no error."""
    for name, declared in declaration.as_dict().items():
        if KEYS[name].purpose is Purpose.RULE:
            yield from ({name: value} for value in KEYS[name].values if value != declared)


def is_admitted(failed: Sequence[AnsweredCall], declaration: Declaration, keys: Keys) -> bool:
    """Under these keys none of the smallest failures would fail, though some might not be asked."""
    other = declaration.replace(**keys)
    light = [each for each in failed[:_FIRST_CHECKED] if each.is_light] or failed[:1]
    return not any(_verdict(each.part, other).fails for each in light)


def admitted_cause(failed: Sequence[AnsweredCall], declaration: Declaration) -> Cause | None:
    """Ties or rounding that no simulation repeats exactly, but that a looser declaration describes."""
    failed = failed[:_FIRST_CHECKED]

    def passes_with(**keys: str) -> bool:
        return bool(passing_under(keys, failed, (), declaration))

    if declaration.ties in ("first", "last") and passes_with(ties="any"):
        return Cause("ties-unordered", declares={"ties": "any"})
    if declaration.arithmetic == "exact":
        rounding = next((name for name in ("direct", "rescaled") if passes_with(arithmetic=name)), None)
        return Cause("not-exact", declares={"arithmetic": rounding}) if rounding else None
    is_expanded = len(failed) > 1 and passes_with(**EXPANDED) and not passes_with(arithmetic="rescaled")
    if is_expanded and _is_like_cancellation(failed, declaration.replace(**EXPANDED)):
        return Cause("expanded-form", declares=EXPANDED)
    errors = [got / due - 1 for each in failed for got, due in each.wrong_numbers if due]
    errors = [error for error in errors if math.isfinite(error)]
    if len(errors) < _LEAST_ERRORS or not min(errors) < 0 < max(errors):
        return None
    is_single = 1e-9 < median(map(abs, errors)) < 1e-6
    return Cause("float32-inside", declares=FLOAT32) if is_single and passes_with(**FLOAT32) else None


def _is_like_cancellation(failed: Sequence[AnsweredCall], expanded: Declaration) -> bool:
    """The expanded form does go wrong on most of these calls, and its bound on some is not merely vast."""
    ways = next(hypothesis.ways for hypothesis in cancellation() if hypothesis.declares == EXPANDED)
    usable = [each for each in failed if each.is_usable]
    spoilt = sum(not all(each.is_consistent_with([way]) for way in ways) for each in usable)
    backwards = (replace(each.part, reply=Reply("result", each.predict(_BACKWARDS))) for each in usable)
    return 2 * spoilt >= len(usable) and any(_verdict(outcome, expanded).fails for outcome in backwards)


def _verdict(outcome: Outcome, declaration: Declaration) -> Verdict:
    if outcome.reply is None or outcome.verdict in (Verdict.CRASH, Verdict.TIMEOUT):
        return outcome.verdict
    call = outcome.case.calls[outcome.index]
    sent, expectation = prepare(outcome.case, call, declaration, provisional=call.is_tailored)
    if sent.is_tailored and "unclaimed" not in expectation:
        return judge_reply(outcome.case, outcome.index, sent, expectation, outcome.reply, declaration).verdict
    verdict = compare(sent, expectation, outcome.reply, declaration).verdict
    if verdict.fails and sent.args != outcome.call.args:
        # Declared as float32 it would get rounded inputs, but this reply is to the inputs as they are.
        return compare(call, derive(call.spelt_out(), declaration), outcome.reply, declaration).verdict
    return verdict
