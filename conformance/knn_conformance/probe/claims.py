"""Holds a candidate to all that `run` would hold it to without a probe.

A declared key is never changed. A key that is not declared never comes to ask less than its default does.
"""

from typing import Any

from knn_conformance.probe.candidate import ProbedCandidate, excused, failing, is_declined, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.spec.declaration import KEYS, as_flags, declare
from knn_conformance.spec.keys import Purpose


def hold_to_claims(probed: ProbedCandidate, key: str) -> None:
    if key in probed.declared:
        _hold_to_declared(probed, key)
    elif KEYS[key].selects_calls or KEYS[key].purpose is Purpose.FORM:
        _hold_to_default(probed, key)


def _hold_to_declared(probed: ProbedCandidate, key: str) -> None:
    observed, status = probed.declaration, probed.observations[key].status
    claimed = observed.replace(**{key: probed.declared[key]})
    outcomes = probed.rejudged(key, claimed)
    if status is Status.NOTHING_FITS:
        failures = failing(outcomes)
    else:
        failures = excused(outcomes, probed.rejudged(key, observed))
    if failures:
        text = f"it declares {_flag(key, probed.declared[key])}, under which {len(failures)} calls fail"
        probed.revise(key, None, Status.NOTHING_FITS, KeyEvidence(text, smallest(failures)))
    else:
        status = Status.UNOBSERVED if status is Status.UNOBSERVED else Status.FOUND
        probed.revise(key, None, status, KeyEvidence("it is declared"))


def _hold_to_default(probed: ProbedCandidate, key: str) -> None:
    observed, status = probed.declaration, probed.observations[key].status
    value, default = getattr(observed, key), getattr(probed.defaults, key)
    if value == default:
        probed.revise(key, value, status)  # So that the fixtures cannot loosen it.
        return
    widened = (
        [each for each in KEYS[key].values if each in (*value, *default)] if _is_list(default) else default
    )
    widest = declare(probed.keys | {key: widened})
    dropped = excused(probed.rejudged(key, widest), probed.rejudged(key, observed))
    if wrong := [outcome for outcome in dropped if not is_declined(outcome)]:
        text = f"{_flag(key, value)} would hide {len(wrong)} wrong answers, so only you can declare it"
        probed.revise(key, widened, Status.NOTHING_FITS, KeyEvidence(text, smallest(wrong)))
    elif dropped and status is Status.NOTHING_FITS:
        probed.revise(key, widened, status)
    elif dropped:
        probed.revise(key, value, Status.UNCONFIRMED, KeyEvidence("an error can be a limit or a fault"))
    elif KEYS[key].purpose is Purpose.LIMIT and status is Status.FOUND:
        probed.revise(key, None, status, KeyEvidence("no limit is needed, as those calls are not claimed"))


def _is_list(value: Any) -> bool:
    return isinstance(value, tuple)


def _flag(key: str, value: Any) -> str:
    return " ".join(as_flags({key: value}))


def withdraw_unshown_fault(probed: ProbedCandidate, key: str) -> None:
    """A key may fit nothing only in calls that the declaration turned out not to claim."""
    is_unfit = probed.observations[key].status is Status.NOTHING_FITS
    if is_unfit and not failing(probed.rejudged(key, probed.declaration)):
        why = KeyEvidence("the calls that fit no value lie outside its claims")
        probed.record(key, probed.keys[key], Status.UNOBSERVED, [why])
