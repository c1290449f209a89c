"""`min_recall` and `distance_error`. Either would excuse a fault, so they are measured and never adopted."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from knn_conformance.corpus.tailored.histories import histories
from knn_conformance.judge.approximate import POOL
from knn_conformance.probe.calls import call_of, scattered
from knn_conformance.probe.candidate import failing, is_right
from knn_conformance.probe.histories import SEARCH, ProbedIndex
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.history import fold_before
from knn_conformance.spec.operations import Role

_ERRORS = (1e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.02, 0.04, 0.08, KEYS["distance_error"].most)
_ANY_RECALL = 1e-9
_FEWEST_ROWS = 10
"""Among fewer, the margin of recall is too wide for a measurement to bear on the key."""
_ROWS, _DIMENSIONS = 2000, 24
_HISTORIES = 3


def _search(probed: ProbedIndex) -> Call:
    """Large enough for an approximate index to miss something, in numbers that no short type holds."""
    setup = replace(probed.setup, dimensions=probed.dimensions_near(_DIMENSIONS))
    rows = min(_ROWS, probed.keys.get("max_rows") or _ROWS, 50 * _ROWS // setup.dimensions + POOL)
    return call_of(SEARCH, scattered(setup, 9, probed.k(10), rows, POOL).moved(factor=1 / 3), setup)


def _judged(probed: ProbedIndex, call: Call, **keys: float | None) -> Outcome:
    """Rounding is not approximation."""
    return probed.leniently(call, probed.declaration.precision, precision="float32", **keys)


def _least_error(judge: Callable[[float], bool]) -> float | None:
    return next(filter(judge, _ERRORS)) if judge(_ERRORS[-1]) else None


def find_distance_error(probed: ProbedIndex) -> None:
    if "distance_error" in probed.declared:
        probed.record("distance_error", None, Status.FOUND, [])
        return
    call = _search(probed)
    exact = _judged(probed, call, min_recall=_ANY_RECALL)
    if is_right(exact):
        probed.record(
            "distance_error", None, Status.FOUND, [KeyEvidence("only rounding moves what it lists")]
        )
    elif error := _least_error(
        lambda error: is_right(_judged(probed, call, min_recall=_ANY_RECALL, distance_error=error))
    ):
        text = f"its distances are off by up to {error:g} of the data's extent, which is more than rounding"
        # Roomy enough for few dimensions, where codes err more, and too tight to pass one metric for another.
        roomy = _ERRORS[: _ERRORS.index(error) + 4][-1]
        probed.record("distance_error", roomy, Status.UNCONFIRMED, [KeyEvidence(text, exact)])
    else:
        why = KeyEvidence("it fails in a way that no bound excuses", exact)
        probed.record("distance_error", None, Status.UNOBSERVED, [why])


def _recall(outcome: Outcome) -> float | None:
    """From an outcome under a `min_recall` of 1. None where something else is wrong."""
    missed = [flaw.size for flaw in outcome.flaws if flaw.part == "recall"]
    return 1.0 if is_right(outcome) else 1 - missed[0] if missed else None


def find_min_recall(probed: ProbedIndex) -> None:
    """An index that misses nothing here is taken as exact, and what it misses after a change as a fault."""
    call = _search(probed)
    error = probed.keys["distance_error"]
    if error and "distance_error" not in probed.declared:  # A loose bound would make ties of misses.
        error = _least_error(
            lambda error: is_right(_judged(probed, call, min_recall=_ANY_RECALL, distance_error=error))
        )
    recall = probed.plain_recall = _recall(_judged(probed, call, min_recall=1, distance_error=error))
    if recall is None:
        probed.unobserved("min_recall", "it fails in a way that no recall excuses")
        return
    text = f"recall is {recall:.3f} over {POOL} queries of {len(call.given(Role.ROWS)):,} rows"
    text += f", where distances within {error:g} of the data's extent count as tied" if error else ""
    is_doubtful = recall < 1 and "min_recall" not in probed.declared
    status = Status.UNCONFIRMED if is_doubtful else Status.FOUND
    probed.record("min_recall", _ANY_RECALL if is_doubtful else None, status, [KeyEvidence(text)])


def measure(probed: ProbedIndex, fresh: Iterable[Case]) -> None:
    """So far an unconfirmed value was a loose guess. Offer one that histories of every kind meet."""
    declaration = probed.declaration
    present = probed.candidate.present or declaration.claimed_operations
    pools = [case for case in histories(declaration, present) if "/recall-" in case.id]
    pools.sort(key=lambda case: case.calls[0].metric["name"] != probed.setup.metric)
    if probed.observations["distance_error"].status is Status.UNCONFIRMED:
        _measure_error(probed, [_search(probed), *(case.calls[-1] for case in (*pools, *fresh))])
    if declaration.min_recall:
        _measure_recall(probed, [case.calls[-1] for case in pools[: _HISTORIES + len(declaration.metrics)]])


def _measure_error(probed: ProbedIndex, calls: Sequence[Call]) -> None:
    declaration, place = probed.declaration, 0

    def wrong(call: Call, error: float) -> int:
        return len(failing(probed.outcomes(call, declaration.replace(distance_error=error))))

    for call in calls:
        if wrong(call, _ERRORS[place]):
            faults = wrong(call, _ERRORS[-1])
            place = next(n for n in range(place, len(_ERRORS)) if wrong(call, _ERRORS[n]) <= faults)
    text = f"{_ERRORS[place]:g} covers {len(calls)} histories, and the value offered leaves some room"
    probed.revise("distance_error", _ERRORS[: place + 2][-1], Status.UNCONFIRMED, KeyEvidence(text))


def _matching_rows(call: Call) -> int:
    return len(fold_before(call).index.matching(call.given(Role.WHERE)))


def _measure_recall(probed: ProbedIndex, calls: Sequence[Call]) -> None:
    """Recall below half of the plain one has collapsed, and the value offered does not cover it."""
    probed.subject, plain = "min_recall", probed.plain_recall or 0
    strictest = probed.declaration.replace(min_recall=1)
    recalls = [plain] if plain else []
    for call in calls:
        probed.declined(call)  # So that it is judged again under the declaration.
        for outcome in probed.outcomes(call, strictest):
            is_pool = len(outcome.call.given(Role.QUERIES, ())) >= POOL
            if (
                is_pool
                and outcome.verdict is not Verdict.UNCLAIMED
                and (recall := _recall(outcome)) is not None
                and _matching_rows(outcome.call) >= _FEWEST_ROWS
            ):
                recalls.append(recall)
    found = probed.observations["min_recall"]
    if recalls:
        least = min(recall for recall in recalls if recall >= plain / 2)
        value = max(math.floor(least * 20 - 0.5) / 20, 0.01) if found.status is Status.UNCONFIRMED else None
        text = f"the lowest is {min(recalls):.3f} in {len(recalls)} such calls, with changes and filters"
        probed.revise("min_recall", value, found.status, KeyEvidence(text))
