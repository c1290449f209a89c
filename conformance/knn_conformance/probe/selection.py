"""`ties`, `vote_ties`, `excess_k` and `radius_order`.

The points are mirror images, at whole numbers whose mean is zero, so that every arithmetic reproduces their
ties. They can therefore be judged as if it were exact.
"""

from dataclasses import replace

from knn_conformance.answers import ANSWER_KINDS
from knn_conformance.probe.calls import (
    Arrangement,
    Setup,
    drawing,
    has_density_guard,
    is_within,
    scattered,
    takes,
)
from knn_conformance.probe.candidate import ProbedCandidate, failing, is_right, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.probe.strictest import choose
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import OPERATIONS, Role

# Past the sizes at which sorts stop being stable and trees get a second leaf.
_PAIRS = (1, 1, 2, 2, 3, 4, 6, 9, 14, 22, 40, 70)
_MOST_PAIRS_AMONG_ROWS = 6


def find_ties(probed: ProbedCandidate) -> None:
    ops = probed.ops(Role.K)
    if not ops:
        probed.unobserved("ties", "none of its operations selects k rows")
        return
    calls = []
    for op in ops:
        sizes = [size for size in _PAIRS if size <= _MOST_PAIRS_AMONG_ROWS or not is_within(op)]
        # An operation that lists no rows shows less of the choice with each call.
        rounds = 1 if len(ops) > 2 or ANSWER_KINDS[OPERATIONS[op].result].is_ordered else 3
        arrangements = [
            _tied(probed, probed.setup, op, size, seed) for seed, size in enumerate(sizes * rounds)
        ]
        calls += probed.calls(
            [op], arrangements if has_density_guard(op) else [*arrangements, *_corners(probed)]
        )
    for metric in probed.declaration.metrics:
        setup = replace(probed.setup, metric=metric)
        if setup != probed.setup and setup.kind.ties_can_bind:
            calls += probed.calls(
                ops[:1], [_tied(probed, setup, ops[0], size, size) for size in (2, 5)], setup
            )
    choose(
        probed,
        "ties",
        calls,
        f"with ties at the k-th distance, in shuffled rows of up to {2 * _PAIRS[-1]}",
        lambda call, rule: probed.judge(call, arithmetic="exact", ties=rule),
    )


def _tied(probed: ProbedCandidate, setup: Setup, op: str, pairs: int, seed: int) -> Arrangement:
    draw = drawing(seed)
    if has_density_guard(
        op
    ):  # No duplicates, and uneven gaps, so that the neighbour taken shows in the factor.
        half = sorted(draw.shuffled(range(2, 3 * pairs + 4))[: pairs + 1])
        positions = [*half, *(-position for position in half[:1]), -sum(half[1:])]
    else:
        half = [1 + 2 * draw.below(1 + pairs // 4) for _ in range(pairs)]
        positions = [*half, *(-position for position in half)]
    k = probed.k(1 + draw.below(min(len(positions) - 1, 2 if has_density_guard(op) else 7)))
    queries = [0] if pairs == 1 or not setup.kind.ties_can_bind else [0, 2, -2]
    labels = [draw.below(3) for _ in positions]
    return Arrangement(setup.line(queries), setup.line(draw.shuffled(positions)), k, labels)


def _corners(probed: ProbedCandidate) -> list[Arrangement]:
    """Rows at the corners of a box around the query, which a tree splits on more than one axis."""
    setup = probed.setup
    if setup.dimensions == 1 or not setup.kind.is_norm:
        return []
    corners = [[a, b, *[0] * (setup.dimensions - 2)] for a in (1, -1) for b in (2, -2)]
    return [Arrangement(setup.line([0]), drawing(k).shuffled(corners * k), probed.k(k)) for k in (1, 3)]


def find_vote_ties(probed: ProbedCandidate) -> None:
    draw, line = drawing(8), probed.setup.line
    ops = [op for op in probed.usable_ops if KEYS["vote_ties"].affects(Call(op, {}))]
    calls = []
    for classes, votes in [(2, 1)] * 8 + [(2, 2), (2, 3), (4, 1), (4, 2), (6, 1), (10, 2)] * 2:
        names = draw.shuffled(range(-3, 40))[:classes]
        rows = draw.shuffled((label, side) for label, side in zip(names, [1, -1] * classes, strict=False))
        labels, sides = zip(*draw.shuffled(rows * votes), strict=True)
        points = Arrangement(line([0]), line(sides), probed.k(len(sides)), labels)
        calls += probed.calls([op for op in ops if takes(op, Role.WEIGHTS)], [points])
    pairs = [draw.shuffled(range(-3, 40))[:2] for _ in range(10)]
    means = [Arrangement(line([0]), line([1, -1, 3, -3]), 1, 2 * pair) for pair in pairs]
    calls += probed.calls([op for op in ops if not takes(op, Role.WEIGHTS)], means)
    if not calls:
        probed.unobserved("vote_ties", "none of its operations picks a label")
        return
    choose(
        probed,
        "vote_ties",
        calls,
        "with tied votes, in shuffled rows and labels",
        lambda call, rule: probed.judge(call, arithmetic="exact", vote_ties=rule),
    )


def find_radius_order(probed: ProbedCandidate) -> None:
    sizes = [scattered(probed.setup, seed=rows, k=rows // 2, rows=rows, queries=4) for rows in (8, 30, 300)]
    calls = probed.radius_calls(sizes)
    calls = [call for call in calls if is_right(probed.leniently(call, radius_order="any"))]
    unsorted = failing(probed.leniently(call, radius_order="nearest") for call in calls)
    if not calls:
        probed.unobserved("radius_order", "it lists no rows within a radius rightly")
    elif unsorted:
        probed.record("radius_order", "any", Status.FOUND, [KeyEvidence("not nearest", smallest(unsorted))])
    else:
        fits = KeyEvidence(f"nearest fits {len(calls)} calls of up to 300 rows")
        probed.record("radius_order", "nearest", Status.FOUND, [fits], ["any"])


def find_excess_k(probed: ProbedCandidate) -> None:
    line = probed.setup.line
    sizes = [(rows, k) for rows, k in ((1, 2), (2, 3), (3, 4), (4, 9), (40, 41)) if probed.k(k) == k]
    arrangements = [Arrangement(line([0.25]), line(range(1, rows + 1)), k) for rows, k in sizes]
    calls = probed.calls([op for op in probed.ops(Role.K) if not has_density_guard(op)], arrangements)
    if not calls:
        probed.unobserved("excess_k", "no call within its claims has a k above the rows")
        return
    choose(
        probed,
        "excess_k",
        calls,
        "with k above the number of rows",
        lambda call, rule: probed.leniently(call, excess_k=rule),
    )
