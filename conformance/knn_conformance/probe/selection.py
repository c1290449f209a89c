"""`ties`, `vote_ties` and `excess_k`.

The points are mirror images, at whole numbers whose mean is zero, so that every arithmetic reproduces their
ties. They can therefore be judged as if it were exact.
"""

from dataclasses import replace

from knn_conformance.probe.calls import NORMS, Arrangement, Draw, Setup, is_among_rows
from knn_conformance.probe.candidate import ProbedCandidate
from knn_conformance.probe.strictest import choose

# Past the sizes at which sorts stop being stable and trees get a second leaf.
_PAIRS = (1, 1, 2, 2, 3, 4, 6, 9, 14, 22, 40, 70)
_MOST_PAIRS_AMONG_ROWS = 6


def find_ties(probed: ProbedCandidate) -> None:
    ops = probed.ops("k")
    if not ops:
        probed.unobserved("ties", "none of its operations selects k rows")
        return
    calls = []
    for op in ops:
        sizes = [size for size in _PAIRS if size <= _MOST_PAIRS_AMONG_ROWS or not is_among_rows(op)]
        # An operation that lists no rows shows less of the choice with each call.
        rounds = 1 if len(ops) > 2 or ops[0] == "search" else 3
        arrangements = [
            _tied(probed, probed.setup, op, size, seed) for seed, size in enumerate(sizes * rounds)
        ]
        calls += probed.calls([op], arrangements if op == "lof" else [*arrangements, *_corners(probed)])
    for metric in probed.declaration.metrics:
        if metric not in (probed.setup.metric, "cosine"):  # Cosine ties never bind.
            setup = replace(probed.setup, metric=metric)
            calls += probed.calls(
                ops[:1], [_tied(probed, setup, ops[0], size, size) for size in (2, 5)], setup
            )
    choose(
        probed,
        "ties",
        ("first", "last", "keep", "any"),
        calls,
        f"with ties at the k-th distance, in shuffled rows of up to {2 * _PAIRS[-1]}",
        lambda call, rule: probed.judge(call, arithmetic="exact", ties=rule),
    )


def _tied(probed: ProbedCandidate, setup: Setup, op: str, pairs: int, seed: int) -> Arrangement:
    draw = Draw(seed)
    if op == "lof":  # No duplicates, and uneven gaps, so that the neighbour taken shows in the factor.
        half = sorted(draw.shuffled(range(2, 3 * pairs + 4))[: pairs + 1])
        positions = [*half, *(-position for position in half[:1]), -sum(half[1:])]
    else:
        half = [1 + 2 * draw.below(1 + pairs // 4) for _ in range(pairs)]
        positions = [*half, *(-position for position in half)]
    k = probed.k(1 + draw.below(min(len(positions) - 1, 2 if op == "lof" else 7)))
    queries = [0] if pairs == 1 or setup.metric == "cosine" else [0, 2, -2]
    labels = [draw.below(3) for _ in positions]
    return Arrangement(setup.line(queries), setup.line(draw.shuffled(positions)), k, labels)


def _corners(probed: ProbedCandidate) -> list[Arrangement]:
    """Rows at the corners of a box around the query, which a tree splits on more than one axis."""
    setup = probed.setup
    if setup.dimensions == 1 or setup.metric not in NORMS:
        return []
    corners = [[a, b, *[0] * (setup.dimensions - 2)] for a in (1, -1) for b in (2, -2)]
    return [Arrangement(setup.line([0]), Draw(k).shuffled(corners * k), probed.k(k)) for k in (1, 3)]


def find_vote_ties(probed: ProbedCandidate) -> None:
    draw, line = Draw(8), probed.setup.line
    calls = []
    for classes, votes in [(2, 1)] * 8 + [(2, 2), (2, 3), (4, 1), (4, 2), (6, 1), (10, 2)] * 2:
        names = draw.shuffled(range(-3, 40))[:classes]
        rows = draw.shuffled((label, side) for label, side in zip(names, [1, -1] * classes, strict=False))
        labels, sides = zip(*draw.shuffled(rows * votes), strict=True)
        points = Arrangement(line([0]), line(sides), probed.k(len(sides)), labels)
        calls += probed.calls([op for op in probed.usable_ops if op == "classify"], [points])
    if "centroid" in probed.usable_ops:
        pairs = [draw.shuffled(range(-3, 40))[:2] for _ in range(10)]
        calls += probed.calls(
            ["centroid"], [Arrangement(line([0]), line([1, -1, 3, -3]), 1, 2 * p) for p in pairs]
        )
    if not calls:
        probed.unobserved("vote_ties", "none of its operations picks a label")
        return
    choose(
        probed,
        "vote_ties",
        ("smallest", "any"),
        calls,
        "with tied votes, in shuffled rows and labels",
        lambda call, rule: probed.judge(call, arithmetic="exact", vote_ties=rule),
    )


def find_excess_k(probed: ProbedCandidate) -> None:
    line = probed.setup.line
    sizes = [(rows, k) for rows, k in ((1, 2), (2, 3), (3, 4), (4, 9), (40, 41)) if probed.k(k) == k]
    arrangements = [Arrangement(line([0.25]), line(range(1, rows + 1)), k) for rows, k in sizes]
    calls = probed.calls([op for op in probed.ops("k") if op != "lof"], arrangements)
    if not calls:
        probed.unobserved("excess_k", "no call within its claims has a k above the rows")
        return
    choose(
        probed,
        "excess_k",
        ("refuse", "clamp", "any"),
        calls,
        "with k above the number of rows",
        lambda call, rule: probed.leniently(call, excess_k=rule),
    )
