"""Expectations for id-order, where the order follows from the distances that a program itself reports."""

from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise
from typing import Any

from knn_conformance.expect import stored
from knn_conformance.expect.averages import averages_of
from knn_conformance.expect.contests import grouped
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import CONTEXT, Unjudgeable
from knn_conformance.expect.scene import scene_of
from knn_conformance.metrics import gauges_of, note_range
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import of_samples
from knn_reference import MalformedInput, id_order
from knn_reference.selection import is_enumerable

Frame = dict[str, Any]

# Python strips all of these but the last, and JavaScript only the last.
_BLANK_IN_ONE_RUNTIME = frozenset("\x1c\x1d\x1e\x1f\x85\ufeff")


def expect_distance(call: Call, declaration: Declaration) -> Expectation:
    def answer(gauges: Sequence[Gauge]) -> Expectation:
        return stored.numbers(_distance(gauges[0], 0), gauges[0].value(0), gauges[0].scene.format)

    return _expect(call, declaration, answer)


def expect_frames(
    call: Call, states: Callable[[], list[Any]], declaration: Declaration, enumerated: bool
) -> Expectation:
    def answer(gauges: Sequence[Gauge]) -> Expectation:
        checked_states = list(map(id_order.read_state, states()))
        count, k = len(checked_states[0].samples), checked_states[0].k
        by_subsets = enumerated and k <= count and is_enumerable(count, k)
        frames = [_frame(*pair, enumerated) for pair in zip(checked_states, gauges, strict=True)]
        return Expectation(method="enumeration" if by_subsets else "rank", frames=frames)

    _require_specified_ids(call.given(Role.STATE))
    return _expect(call, declaration, answer)


def following_from(state: Any, declaration: Declaration, distances: Sequence[float]) -> Frame:
    """What a program must conclude once it has computed these distances, one for each sample."""
    checked = id_order.read_state(state)
    with localcontext(CONTEXT):
        gauge = Gauge(scene_of(of_samples(checked), declaration), 0)
        return _conclusions(checked, gauge, id_order.conclude(checked, distances, distances))


def _expect(
    call: Call, declaration: Declaration, answer: Callable[[Sequence[Gauge]], Expectation]
) -> Expectation:
    """id-order refuses malformed input, and distances that overflow."""
    try:
        scenes = [scene_of(problem, declaration) for problem in call.problems]
    except MalformedInput as error:
        return Expectation(method="formula", refusal="due", because=str(error))
    gauges = [gauges_of(scene)[0] for scene in scenes]
    overflow = _overflow(gauges)
    if overflow.get("refusal") == "due":
        return overflow
    for gauge in gauges:
        note_range([gauge])
    expectation = Expectation(method="formula") | answer(gauges)
    if any(scene.needs_full_range for scene in scenes):
        expectation["range"] = "full"
    return overflow | expectation


def _require_specified_ids(state: Any) -> None:
    samples = state.get("samples") if isinstance(state, dict) else None
    for sample in samples if isinstance(samples, list) else ():
        name = sample.get("id") if isinstance(sample, dict) else None
        if (
            isinstance(name, str)
            and set(name) & _BLANK_IN_ONE_RUNTIME
            and not name.replace("\ufeff", "").strip()
        ):
            raise Unjudgeable("runtimes disagree on whether an ID is blank")


def _overflow(gauges: Sequence[Gauge]) -> Expectation:
    number = gauges[0].scene.format
    farthest = [gauge.widest(gauge.order[-1]) for gauge in gauges]
    if gauges[0].scene.declaration.precision == "float32":
        spans = (
            abs(a - b)
            for g in gauges
            for row in g.scene.rows
            for a, b in zip(g.scene.queries[0], row, strict=True)
        )
        if max(*map(Decimal, spans), *(interval.high for interval in farthest)) > number.largest:
            raise Unjudgeable("a distance or a difference overflows float32")
    if all(interval.high <= number.largest for interval in farthest):
        return {}
    if any(interval.low > number.largest for interval in farthest):
        return Expectation(
            method="formula", range="full", refusal="due", because="a distance overflows a double"
        )
    return Expectation(
        method="formula", refusal="allowed", because="rounding decides whether a distance overflows"
    )


def _distance(gauge: Gauge, row: int) -> Any:
    """A distance just past the largest double can still be answered, with that double."""
    largest = gauge.scene.format.largest
    return Fraction(largest) if gauge.exact(row) > largest else gauge.distances.value(row)


def _frame(checked: id_order.CheckedState, gauge: Gauge, enumerated: bool) -> Frame:
    distances = [_distance(gauge, row) for row in range(len(checked.samples))]
    frame = _conclusions(
        checked, gauge, id_order.conclude(checked, distances, gauge.distances.keys, enumerated=enumerated)
    )
    order = frame.pop("order")
    shown = stored.numbers(
        [distances[row] for row in order], [gauge.value(row) for row in order], gauge.scene.format
    )

    # Judged by the stored tolerances, since those are what a reported distance is held to.
    ends = [(d - 2 * t, d + 2 * t) for d, t in zip(shown["nearest"], shown["tolerance"], strict=True)]
    close = [pair for pair, (a, b) in zip(pairwise(order), pairwise(ends), strict=True) if a[1] >= b[0]]
    groups = grouped(gauge, list(dict.fromkeys(row for pair in close for row in pair)))
    ties = [group["rows"] for group in groups if len(group["rows"]) > 1]
    if ties:
        frame["binding"] = ties
    if not all(any(a in tie and b in tie for tie in ties) for a, b in close):
        frame["tied"] = True
    return {"order": order, **shown, **frame}


def _conclusions(checked: id_order.CheckedState, gauge: Gauge, derived: dict[str, Any]) -> Frame:
    index_of = {sample.id: index for index, sample in enumerate(checked.samples)}
    selected = [index_of[name] for name in derived["selectedIds"]]
    mean = (
        stored.numbers(derived["regression"], averages_of(gauge, selected)[0], gauge.scene.format)
        if selected
        else None
    )
    return {
        "order": [index_of[row["id"]] for row in derived["rows"]],
        "selected": len(selected),
        "votes": [vote["count"] for vote in derived["votes"]],
        "regression": mean,
        **{field: derived[field] for field in ("classification", "voteTie", "boundaryTie")},
        "duplicates": [index_of[name] for name in derived["duplicateIds"]],
    }
