"""`values` and `labels`: the numbers and the labels that a candidate can take in."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from knn_conformance.guest.number_types import (
    BITS,
    LARGEST_HALF,
    REAL,
    VALUE_TYPES,
    WHOLE_RANGES,
    nearest_held,
)
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.probe.calls import Arrangement, Setup, call_of, scattered, takes
from knn_conformance.probe.candidate import ProbedCandidate, failing, is_declined, is_right, smallest
from knn_conformance.probe.histories import SEARCH
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Call
from knn_conformance.spec.labels import INTEGER, TEXT
from knn_conformance.spec.operations import GENERIC, Role
from knn_conformance.spec.spans import spelt

_MANY_ROWS = 130
_LARGEST_LABEL = 2**53 - 1


def adopt_first_forms(
    probed: ProbedCandidate, ops: Sequence[str], first_call: Callable[[ProbedCandidate, str, Setup], Outcome]
) -> None:
    """Where the plainest calls fail, adopt more rows, a smaller type or text labels if that mends them."""

    def adopt_mending(asked: Sequence[str], key: str, options: Sequence[object]) -> None:
        if key in probed.declared or any(is_right(first_call(probed, op, probed.setup)) for op in asked):
            return
        for option in options:
            before = probed.setup
            probed.adopt(**{key: option})
            if asked and is_right(first_call(probed, asked[0], probed.setup)):
                return
            probed.setup = before

    if probed.keys["profile"] == GENERIC:
        if all(is_declined(first_call(probed, op, probed.setup)) for op in ops):
            adopt_mending(ops, "min_rows", [_MANY_ROWS])
        firsts = (first_call(probed, op, probed.setup) for op in ops[:1])
        types = [name for first in firsts for name in VALUE_TYPES[1:] if _may_be_held_as(probed, first, name)]
        adopt_mending(ops, "values", types)
        adopt_mending([op for op in ops if takes(op, Role.LABELS)], "labels", [TEXT])


def _may_be_held_as(probed: ProbedCandidate, outcome: Outcome, value_type: str) -> bool:
    """Whether the call is declined, or gets the answer for its points cast or rounded to the type.

    Without this, many a wrong program would be right on bits by chance.
    """
    if not outcome.verdict.fails or is_declined(outcome):
        return outcome.verdict.fails
    search = outcome.call
    if search.history:  # Its rows came in an earlier step.
        rows = next(call.given(Role.ROWS) for call in search.history if call.operation.takes(Role.ROWS))
        search = Call(
            SEARCH, search.written | {Role.ROWS.argument: rows, Role.METRIC.argument: search.metric}
        )
    points = {role: search.given(role) for role in (Role.QUERIES, Role.ROWS) if search.operation.takes(role)}
    if value_type not in WHOLE_RANGES and any(np.abs(each).max() > LARGEST_HALF for each in points.values()):
        return True  # The cast gives infinities, which no call may hold.
    for convert in _conversions(value_type):
        converted = search.giving({role: convert(np.array(each)).tolist() for role, each in points.items()})
        if repr(probed.ask(converted).result) == repr(probed.ask(search).result):
            return True
    return False


def _conversions(value_type: str) -> Iterator[Callable[[Array], Array]]:
    yield partial(nearest_held, value_type=value_type)
    if value_type == BITS:
        yield from (lambda points: 1.0 * (points != 0), lambda points: 1.0 * (points > 0))
    elif value_type in WHOLE_RANGES:
        yield lambda points: points.astype(int).astype(value_type).astype(float)


def _judged(probed: ProbedCandidate, call: Call, **keys: str) -> Outcome:
    """Rounding plays no part."""
    asked_as = probed.declaration.precision
    return probed.declined(call) or probed.leniently(
        call, asked_as, precision="float32", range="full", **keys
    )


def find_values(probed: ProbedCandidate) -> None:
    """The widest type whose whole range it gets right."""
    ops = sorted(probed.ops(Role.ROWS), key=lambda op: not takes(op, Role.K))[:1]
    if not ops or probed.setup.kind.is_given or probed.declaration.distance_error:
        probed.unobserved("values", "no answer shows which coordinates it holds exactly")
        return

    def failures(value_type: str) -> list[Outcome]:
        setup = replace(probed.setup, values=value_type)
        arrangements = [scattered(setup, seed, k=probed.k(2), queries=12) for seed in (1, 2)]
        if value_type == REAL:  # Beyond float16: rows that differ in the 14th bit, and larger ones.
            close = Arrangement(setup.line([1 + 2**-13]), setup.line([1, 1 + 2**-13, 3]))
            arrangements += [close, arrangements[0].moved(factor=2.0**15)]
        calls = probed.calls(ops, arrangements, setup)
        return failing(_judged(probed, call, values=value_type) for call in calls)

    wanted = probed.declared.get("values", REAL)
    if not (failed := failures(wanted)):
        probed.record("values", wanted, Status.FOUND, [KeyEvidence(f"right across the range of {wanted}")])
        return
    evidence = KeyEvidence(f"not {wanted}", smallest(failed))
    narrower = VALUE_TYPES[VALUE_TYPES.index(wanted) + 1 :] if "values" not in probed.declared else ()
    explaining = (name for name in narrower if _may_be_held_as(probed, failed[0], name))
    if fitting := next((name for name in explaining if not failures(name)), None):
        probed.adopt(values=fitting)
        right = KeyEvidence(f"right across the range of {fitting}")
        probed.record("values", fitting, Status.FOUND, [right, evidence])
    elif "values" in probed.declared:
        probed.record("values", None, Status.NOTHING_FITS, [evidence])
    else:
        probed.adopt(values=REAL)
        probed.unobserved("values", "no small type explains the calls that it fails")


def find_labels(probed: ProbedCandidate) -> None:
    ops = probed.ops(Role.LABELS)
    if not ops:
        probed.unobserved("labels", "none of its operations takes labels")
        return

    def failure(kind: str, low: int = 0) -> Outcome | None:
        """With two labels, of which each must win once."""
        probed.adopt(labels=kind)
        points = scattered(probed.setup, seed=3, rows=2)
        labels = [low + row % 2 for row in range(len(points.rows))]
        points = replace(points, queries=points.rows[:2], labels=labels)
        outcomes = (_judged(probed, call_of(op, points, probed.setup)) for op in ops)
        return next(iter(failing(outcomes)), None)

    declared = probed.declared.get("labels")
    if declared:
        ends = [failure(declared, low) for low in (-_LARGEST_LABEL, _LARGEST_LABEL - 1)]
        failed = next(filter(None, ends), None)
        evidence = KeyEvidence("it fails at an end of their range" if failed else "right with them", failed)
        probed.record("labels", None, Status.NOTHING_FITS if failed else Status.FOUND, [evidence])
    elif failed := failure(INTEGER):
        if failure(TEXT):
            probed.adopt(labels=INTEGER)
            probed.unobserved("labels", "it fails the same calls with numbers and with text")
        else:
            probed.record("labels", TEXT, Status.FOUND, [KeyEvidence("right with text only", failed)])
    else:
        _find_span(probed, lambda low: failure(INTEGER, low))


def _find_span(probed: ProbedCandidate, failure: Callable[[int], Outcome | None]) -> None:
    """`failure` asks with the labels from this one up, and it has none at 0."""

    def reach(low_at: Callable[[int], int], most: int) -> int:
        if not failure(low_at(most)):
            return most
        return bisect_left(range(most), True, lo=1, key=lambda step: bool(failure(low_at(step)))) - 1

    low, high = -reach(lambda step: -step, _LARGEST_LABEL), reach(int, _LARGEST_LABEL - 1) + 1
    if (low, high) == (-_LARGEST_LABEL, _LARGEST_LABEL):
        probed.record("labels", INTEGER, Status.FOUND, [KeyEvidence("right with labels up to 2^53 in size")])
        return
    beyond = failure(high) if high < _LARGEST_LABEL else failure(low - 1)
    probed.adopt(labels=spelt(range(low, high + 1)))
    text = f"right with labels from {low:,} to {high:,}, but not beyond"
    probed.record("labels", probed.setup.labels, Status.FOUND, [KeyEvidence(text, beyond)])
