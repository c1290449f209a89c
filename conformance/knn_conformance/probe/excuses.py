"""Whether float32, or a looser arithmetic, truly accounts for the errors that it would excuse.

Each admits more than its own errors: float32 any answer with seven good digits, and `wide` any broken tie.
"""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.answers.claims import as_float32
from knn_conformance.metrics import metric_kind
from knn_conformance.probe.calls import Arrangement, Setup, is_within
from knn_conformance.probe.candidate import ProbedCandidate, excused, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import Role

# Gaps that direct arithmetic resolves, and that the bound for wide does not.
_NEAR = {"float64": 2.0**-47, "float32": 2.0**-18}


def check_float32(probed: ProbedCandidate, failures: Sequence[Call]) -> None:
    """`failures` fail only under float64. Either its inputs or its results must be seen to be float32."""
    ops = list(dict.fromkeys(call.op for call in failures))
    # Rows on each side of a rounding boundary: a cast parts them, and a tolerance for ties does not.
    low, high = (1 + 2.0**-24 + side * 2.0**-45 for side in (-1, 1))
    line = probed.setup.line
    parted = [Arrangement(line([0]), line(rows)) for rows in ([high, -low, 9], [-low, high, 9])]
    for op in ops:
        calls = [*(call for call in failures if call.op == op), *probed.calls([op], parted)]
        results = [_answer(probed, call) for call in calls]
        # A radius may be compared in full precision with distances that are not.
        singles = (as_float32(call).giving({Role.RADIUS: call.given(Role.RADIUS)}) for call in calls)
        rounded = [_answer(probed, call) for call in singles]
        if repr(results) != repr(rounded) and not _are_float32(list(_numbers(results))):
            text = f"but {op} is seen to round neither its inputs nor its results to float32"
            probed.revise("precision", "float32", Status.UNCONFIRMED, KeyEvidence(text))
            return


def _answer(probed: ProbedCandidate, call: Call) -> list[Any]:
    """The parts of a result that are judged: others may only repeat the input."""
    kind, result = answer_kind(call), probed.ask(call, "float64").result
    if kind.per == "frame" and (expectation := probed.judge(call).expectation):
        return [part.got for part in kind.parts(call, expectation, result, 0)]
    return [result]


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _numbers(part)
    elif isinstance(value, float):
        yield value


def _are_float32(numbers: Sequence[float]) -> bool:
    """Whether they are printed from float32 values. Short numbers are so in any precision."""
    singles = array("f", numbers)
    printed = (
        number in (single, *(float(f"{single:.{digits}g}") for digits in range(1, 10)))
        for number, single in zip(numbers, singles, strict=True)
    )
    return all(printed) and any(float(f"{number:.7g}") != number for number in numbers)


def check_arithmetic(probed: ProbedCandidate, untied: Sequence[Call]) -> None:
    """`untied` are calls with no tie, in which `expanded` and `wide` make errors of their own."""
    found, default = probed.declaration.arithmetic, probed.defaults.arithmetic
    looseness = KEYS["arithmetic"].by_strictness.index
    if "arithmetic" in probed.declared or looseness(found) <= looseness(default):
        return
    probed.subject = "arithmetic"

    def judged(calls: Sequence[Call], arithmetic: str) -> list[Outcome]:
        return [probed.judge(call, arithmetic=arithmetic) for call in calls]

    loosest = judged(untied, found)
    shown = next(each for each in (default, "expanded", found) if not excused(judged(untied, each), loosest))
    controls = list(_nothing_to_round(probed))
    if faults := excused(judged(controls, default), judged(controls, found)):
        text = f"but {found} would hide a fault: {len(faults)} calls fail in which there is nothing to round"
        value = default if shown == found else shown
        probed.revise("arithmetic", value, Status.NOTHING_FITS, KeyEvidence(text, smallest(faults)))
    elif found not in (shown, "rescaled"):  # Split ties are all that rescaling shows.
        text = f"but it is not seen to make the errors of {found} where no rows tie"
        probed.revise("arithmetic", found, Status.UNCONFIRMED, KeyEvidence(text))


def _nothing_to_round(probed: ProbedCandidate) -> Iterator[Call]:
    """Ties, duplicates and rows at the radius, in mirror images about a query at the origin."""
    declaration = probed.declaration
    near = 1 + _NEAR[declaration.precision]
    setups = [replace(probed.setup, metric=name) for name in declaration.metrics if metric_kind(name).is_norm]
    for setup in setups or [replace(probed.setup, metric=Setup.metric)]:
        ops = [op for op in probed.usable_ops if setups or op not in probed.ops(Role.METRIC)]
        setup = replace(setup, weights=probed.weighting or setup.weights)
        for rows, k in (([-1, 1, -2, 2], 1), ([2, -2, 1, -1], 2), ([2, 1, -1, -2], 3), ([0, 1, 0, -1], 3)):
            yield from probed.calls(
                ops, [Arrangement(setup.line([0]), setup.line(rows), probed.k(k), radius=1.0)], setup
            )
        close = Arrangement(setup.line([0]), setup.line([near, -near, 1, -1]), radius=1.0)
        yield from probed.calls([op for op in ops if not is_within(op)], [close], setup)
