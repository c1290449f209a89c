"""Finds a declaration under which failing calls would pass."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median

from knn_conformance.answers import derive
from knn_conformance.answers.claims import prepare
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.cause import Cause, Keys
from knn_conformance.diagnosis.wrong_arithmetic import EXPANDED, FLOAT32
from knn_conformance.judge.compare import compare
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.operations import GENERIC

_MOST_CHECKED = 40
_LEAST_ERRORS = 4
_CLAIMS = ("range", "max_k")
# A change to one of these can turn a pass into a failure. The others only admit more.
_CONVENTIONS = ("ties", "vote_ties", "excess_k", "zero_distance", "lof_duplicates")


def would_pass(
    failed: Sequence[Outcome],
    passed: Sequence[Outcome],
    declaration: Declaration,
    options: Sequence[Keys],
) -> Keys:
    """The first of the options that holds up, or nothing."""
    for keys in options:
        if declaration.profile != GENERIC and any(KEYS[key].generic_only for key in keys):
            continue
        other = declaration.replace(**keys)
        if other == declaration:
            continue
        checked = failed[:_MOST_CHECKED]
        verdicts = list(takewhile(lambda v: not v.fails, (_verdict(outcome, other) for outcome in checked)))
        # Only a claim is meant to take calls out of the run.
        is_evasive = not keys.keys() & _CLAIMS and 2 * verdicts.count(Verdict.UNCLAIMED) > len(checked)
        at_risk = passed[:_MOST_CHECKED] if keys.keys() & _CONVENTIONS else ()
        if (
            len(verdicts) == len(checked)
            and not is_evasive
            and not any(_verdict(o, other).fails for o in at_risk)
        ):
            return keys
    return {}


def is_admitted(failed: Sequence[Outcome], declaration: Declaration, keys: Keys) -> bool:
    """Under these keys none of the calls would fail."""
    other = declaration.replace(**keys)
    return not any(_verdict(outcome, other).fails for outcome in failed[:_MOST_CHECKED])


def admitted_cause(failed: Sequence[AnsweredCall], declaration: Declaration) -> Cause | None:
    """Ties or rounding that no model repeats exactly, but that a looser declaration describes."""
    outcomes = [each.outcome for each in failed]

    def passes_with(**keys: str) -> bool:
        return bool(would_pass(outcomes, (), declaration, [keys]))

    if declaration.ties in ("first", "last") and passes_with(ties="any"):
        return Cause("ties-unordered", declares={"ties": "any"})
    if len(failed) > 1 and passes_with(**EXPANDED) and not passes_with(arithmetic="rescaled"):
        return Cause("expanded-form", declares=EXPANDED)
    errors = [got / due - 1 for each in failed[:_MOST_CHECKED] for got, due in each.wrong_numbers if due]
    errors = [error for error in errors if math.isfinite(error)]
    if len(errors) < _LEAST_ERRORS or not min(errors) < 0 < max(errors):
        return None
    is_single = 1e-9 < median(map(abs, errors)) < 1e-6
    return Cause("float32-inside", declares=FLOAT32) if is_single and passes_with(**FLOAT32) else None


def looser_keys() -> Iterator[Keys]:
    """Those worth trying where no cause is known, mildest first."""
    yield from ({key: "any"} for key in ("vote_ties", "ties", "excess_k"))
    yield from ({"ties": "keep"}, {"range": "ordinary"})
    yield from ({"arithmetic": name} for name in ("rescaled", "expanded", "wide"))
    yield from ({"precision": "float32"}, {"precision": "float32", "arithmetic": "expanded"})


def _verdict(outcome: Outcome, declaration: Declaration) -> Verdict:
    if outcome.reply is None or outcome.verdict in (Verdict.CRASH, Verdict.TIMEOUT):
        return outcome.verdict
    call = outcome.case.calls[outcome.index]
    sent, expectation = prepare(outcome.case, call, declaration)
    verdict = compare(sent, expectation, outcome.reply, declaration).verdict
    if verdict.fails and sent.args != outcome.call.args:
        # Declared as float32 it would get rounded inputs, but this reply is to the inputs as they are.
        return compare(call, derive(call, declaration), outcome.reply, declaration).verdict
    return verdict
