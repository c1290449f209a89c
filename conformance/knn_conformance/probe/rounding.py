"""`precision`, `arithmetic` and `range`: how a candidate rounds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from knn_conformance.answers import ANSWER_KINDS
from knn_conformance.metrics import metric_kind
from knn_conformance.probe.calls import (
    Arrangement,
    Setup,
    distances_from_first,
    drawing,
    has_density_guard,
    is_within,
    scattered,
    takes,
)
from knn_conformance.probe.candidate import ProbedCandidate, is_declined, is_right
from knn_conformance.probe.excuses import check_float32
from knn_conformance.probe.guards import find_lof_duplicates
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.probe.strictest import choose
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import ID_ORDER, OPERATIONS, Role

# As powers of two: where squares lose whole numbers, and where they overflow.
_FAR = {"float64": 30, "float32": 14}
_EXTREME = {"float64": 600, "float32": 80}
# Libraries change algorithm above 15 features, and at 128,000 query coordinates.
_MANY_DIMENSIONS, _BATCH_DIMENSIONS, _BATCH_QUERIES = 20, 128, 1024
# Whole-numbered points that are equally far from the origin: in L2, and in L1.
_CIRCLES = [
    [(a, b) for a in range(1, 80) for b in range(a, 80) if a * a + b * b == square]
    for square in (85, 1105, 5525)
]
_DIAMONDS = [[(a, size - a) for a in (1, 2, 7, 12, 19, 23)] for size in (49, 107)]


def find_precision(probed: ProbedCandidate) -> None:
    if probed.declaration.precision == "float32":
        is_declared = probed.declared.get("precision") == "float32"
        why = "it is asked in float32" if is_declared else "it answers for float32 arrays only"
        probed.record("precision", "float32", Status.FOUND, [KeyEvidence(why)])
        return
    if _is_hidden(probed, "precision"):
        return
    ops = [op for op in probed.usable_ops if not has_density_guard(op)] or probed.usable_ops
    calls = probed.calls(ops, [_twins(probed.setup, seed) for seed in range(max(3, 12 // len(ops)))])
    guards = {}
    for precision in ("float64", "float32") if has_density_guard(ops[0]) else ():
        probed.keys["precision"] = precision
        find_lof_duplicates(probed)
        guards[precision] = probed.keys["lof_duplicates"]

    def judge(call: Call, precision: str) -> Outcome:
        # Always as float64 arrays, so that a module which keeps the type it is given is held to the stricter.
        return probed.leniently(call, "float64", precision=precision, lof_duplicates=guards.get(precision))

    choose(probed, "precision", calls, "on rows that differ in the 32nd bit", judge)
    # The fixtures cannot loosen it: their replies are to inputs of this precision.
    probed.revise("precision", probed.keys["precision"], probed.observations["precision"].status)
    if probed.keys["precision"] == "float32" and "precision" not in probed.declared:
        fail = [call for call in calls if judge(call, "float64").verdict.fails]
        check_float32(probed, [call for call in fail if not judge(call, "float32").verdict.fails])


def _is_hidden(probed: ProbedCandidate, key: str) -> bool:
    """Whether approximation excuses all that the key's experiment could show. If so, that is recorded."""
    declaration = probed.declaration
    is_hidden = declaration.distance_error is not None
    if declaration.min_recall and not is_hidden:
        result = probed.ask(probed.calls(probed.usable_ops, [_twins(probed.setup, 0)])[0]).result
        is_hidden = key == "range" or not (isinstance(result, dict) and result.get("distances"))
    if is_hidden:
        probed.unobserved(key, "approximation excuses the errors that would show it")
    return is_hidden


def _twins(setup: Setup, seed: int, gap: float = 2.0**-32) -> Arrangement:
    """Two rows about `gap` apart, and one far away."""
    draw = drawing(seed)
    row, shift, *queries = draw.points(8, setup.dimensions, 2048, 512)
    row = [value / 3 for value in row]
    twin = [value + step * gap for value, step in zip(row, shift, strict=True)]
    far = [-9 * value + 20 for value in row]
    if setup.kind.telling_point(row) != row:  # It only compares coordinates, so other queries see no gap.
        queries = [twin]
    return Arrangement(queries, [*draw.shuffled([row, twin]), far], targets=[1 / 3, 38 / 7, 75 / 11, 11 / 13])


def _measuring(probed: ProbedCandidate) -> tuple[list[str], Setup]:
    """The operations that compute distances in a way that `arithmetic` describes, and their arguments."""
    ops = probed.ops(Role.ROWS, Role.STATE, Role.FIRST_POINT)
    if not probed.setup.kind.is_norm:
        return [op for op in ops if not takes(op, Role.METRIC)], replace(probed.setup, metric=Setup.metric)
    return ops, probed.setup


def find_arithmetic(probed: ProbedCandidate) -> None:
    ops, setup = _measuring(probed)
    if not ops:
        probed.unobserved("arithmetic", "it computes no norm of coordinate differences")
        return
    if _is_hidden(probed, "arithmetic"):
        return
    calls = untied_calls(probed) + _in_each_form(probed, list(_tied(setup)))
    selecting = list(filter(_shows_its_selection, ops))
    calls += probed.calls(selecting, list(_below_rounding(setup, _far(probed) ** -4)), setup)
    choose(
        probed,
        "arithmetic",
        calls,
        "with distant origins, outliers, exact ties, many dimensions and a large batch",
        lambda call, value: probed.judge(call, arithmetic=value),
        untested=None if selecting and not probed.declaration.min_recall else "exact",
    )


def _shows_its_selection(op: str) -> bool:
    """Whether the answer changes when one of two rows that are almost equally near is taken for the other."""
    if is_within(op):
        return "indices" in ANSWER_KINDS[OPERATIONS[op].result].stored
    return OPERATIONS[op].profile != ID_ORDER and not takes(op, Role.BANDWIDTH)


def untied_calls(probed: ProbedCandidate) -> list[Call]:
    """Calls with a distant origin or an outlier, and no tie."""
    (ops, setup), far = _measuring(probed), _far(probed)
    outlier = [far] * setup.dimensions
    cluster, twins = scattered(setup, seed=4, rows=5, queries=4), _twins(setup, seed=2, gap=1 / (16 * far))
    arrangements = [
        Arrangement(setup.line([far + 2]), setup.line([far, far + 3, far + 10])),
        scattered(setup, seed=3, rows=6, queries=4).moved(offset=far),
        replace(cluster, rows=[*cluster.rows, outlier], labels=range(len(cluster.rows) + 1)),
        replace(twins, rows=[outlier, *twins.rows]),
    ]
    calls = _in_each_form(probed, arrangements) + _large_calls(probed, ops, setup, far)
    return calls + probed.calls(
        [op for op in ops if takes(op, Role.RADIUS)], list(_pruning(setup, far)), setup
    )


def _far(probed: ProbedCandidate) -> float:
    return float(2 ** _FAR[probed.declaration.precision])


def _in_each_form(probed: ProbedCandidate, arrangements: Sequence[Arrangement]) -> list[Call]:
    ops, setup = _measuring(probed)
    calls = probed.calls(ops, arrangements, setup)
    for name in probed.declaration.metrics:
        if metric_kind(name).takes_power:  # Only squares can be expanded.
            squares = [replace(each, power=2) for each in arrangements]
            calls += probed.calls(probed.ops(Role.METRIC)[:1], squares, replace(setup, metric=name))
    return calls


def _tied(setup: Setup) -> Iterator[Arrangement]:
    for rows in ([-1, 1, 7], [1, -1, 7, 4, 9]):  # The mean of the rows is no double.
        yield Arrangement(setup.line([0]), setup.line(rows), radius=1.0)
    yield Arrangement(setup.line([-1]), setup.line([0, 2, 3]), radius=1.0)
    for ring in (*_CIRCLES, *_DIAMONDS) if setup.dimensions > 1 else ():
        x = [[*row, *[0] * (setup.dimensions - 2)] for row in ring]
        yield from (Arrangement(setup.line([0]), rows) for rows in (x, x[::-1]))


def _below_rounding(setup: Setup, hair: float) -> Iterator[Arrangement]:
    """Two rows whose distances differ by less than any floating-point type can show."""
    for side in (1, -1):
        yield Arrangement(setup.line([side * hair]), setup.line([-1, 1]), radius=1.0)
        if setup.dimensions > 1:
            rest = [1.0] * (setup.dimensions - 1)
            yield Arrangement(setup.line([side * hair]), [[0.0, *rest], [3 * side * hair, *rest]][::side])
            yield Arrangement([[-1.0, *rest]], [[side * hair, *rest], [-side * hair, *rest]])


def _pruning(setup: Setup, far: float) -> Iterator[Arrangement]:
    """A row well inside the radius, which a bound taken from a distant centre can lose."""
    for tenths in range(1, 9):
        points = Arrangement(setup.line([-tenths / 10]), setup.line([0, 2 * far, 3 * far]))
        yield replace(points, radius=distances_from_first(points, setup)[0] * (1 + 1 / far))


def _large_calls(probed: ProbedCandidate, ops: list[str], setup: Setup, far: float) -> list[Call]:
    wide = replace(setup, dimensions=probed.dimensions_near(_MANY_DIMENSIONS))
    calls = probed.calls(ops, [scattered(wide, seed=5, rows=8, queries=2).moved(offset=far)], wide)
    batch = replace(setup, dimensions=probed.dimensions_near(_BATCH_DIMENSIONS))
    points = Arrangement(batch.line([far + 2]), batch.line([far, far + 3, far + 10]), copies=_BATCH_QUERIES)
    return calls + probed.calls([op for op in ops if takes(op, Role.QUERIES)][:1], [points], batch)


def find_range(probed: ProbedCandidate) -> None:
    if _is_hidden(probed, "range"):
        return
    passed = 0
    for call in _extreme_calls(probed):
        outcome = probed.judge(call, range="full")
        if outcome.verdict is Verdict.UNCLAIMED or (outcome.expectation or {}).get("range") != "full":
            continue
        if not is_right(outcome):
            text = f"not full: it {'declines' if is_declined(outcome) else 'loses'} an extreme scale"
            probed.record("range", "ordinary", Status.FOUND, [KeyEvidence(text, outcome)])
            return
        passed += 1
    if passed:
        fits = KeyEvidence(f"fits {passed} calls whose squares or sums overflow or underflow")
        probed.record("range", "full", Status.FOUND, [fits], ["ordinary"])
    else:
        why = KeyEvidence("no call that was tried needs more than the ordinary range")
        probed.record("range", "ordinary", Status.UNOBSERVED, [why])


def _extreme_calls(probed: ProbedCandidate) -> Iterator[Call]:
    declaration = probed.declaration
    exponent = _EXTREME[declaration.precision]
    for metric in (
        declaration.metrics if declaration.profile in KEYS["metrics"].profiles else [probed.setup.metric]
    ):
        setup = replace(probed.setup, metric=metric)
        # A tree can find the nearest of a few rows on a line without one true distance.
        arrangements = [
            Arrangement(setup.line([0.5]), setup.line([4, 2, 3])),
            scattered(setup, seed=8, queries=12),
        ]
        extremes = [
            points.moved(factor=2.0**power) for points in arrangements for power in (exponent, -exponent)
        ]
        ops = probed.usable_ops if setup == probed.setup else probed.ops(Role.METRIC)[:1]
        # A squared radius can overflow where the coordinates do not.
        yield from (
            call for call in probed.calls(ops, extremes, setup) if math.isfinite(call.given(Role.RADIUS, 0))
        )
    largest = 2.0 ** (1023 if declaration.precision == "float64" else 127)
    line = probed.setup.line
    yield from probed.calls(
        probed.ops(Role.TARGETS), [Arrangement(line([0]), line([1, 2]), probed.k(2), targets=[largest] * 2)]
    )
