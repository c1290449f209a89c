"""`ties`, `vote_ties` and `excess_k`.

The points are mirror images, at whole numbers whose mean is zero, so that every arithmetic reproduces their
ties. They can therefore be judged as if it were exact.
"""

from dataclasses import replace

from knn_conformance.probe.bench import Bench
from knn_conformance.probe.choice import choose
from knn_conformance.probe.scenes import NORMS, Draw, Scene, Setup, is_among_rows

# Past the sizes at which sorts stop being stable and trees get a second leaf.
_PAIRS = (1, 1, 2, 2, 3, 4, 6, 9, 14, 22, 40, 70)
_MOST_PAIRS_AMONG_ROWS = 6


def find_ties(bench: Bench) -> None:
    ops = bench.ops("k")
    if not ops:
        bench.unobserved("ties", "none of its operations selects k rows")
        return
    calls = []
    for op in ops:
        sizes = [size for size in _PAIRS if size <= _MOST_PAIRS_AMONG_ROWS or not is_among_rows(op)]
        # An operation that lists no rows shows less of the choice with each call.
        rounds = 1 if len(ops) > 2 or ops[0] == "search" else 3
        scenes = [_tied(bench, bench.setup, op, size, seed) for seed, size in enumerate(sizes * rounds)]
        calls += bench.calls([op], scenes if op == "lof" else [*scenes, *_corners(bench)])
    for metric in bench.declaration.metrics:
        if metric not in (bench.setup.metric, "cosine"):  # Cosine ties never bind.
            setup = replace(bench.setup, metric=metric)
            calls += bench.calls(ops[:1], [_tied(bench, setup, ops[0], size, size) for size in (2, 5)], setup)
    choose(
        bench,
        "ties",
        ("first", "last", "keep", "any"),
        calls,
        f"with ties at the k-th distance, in shuffled rows of up to {2 * _PAIRS[-1]}",
        lambda call, rule: bench.judge(call, arithmetic="exact", ties=rule),
    )


def _tied(bench: Bench, setup: Setup, op: str, pairs: int, seed: int) -> Scene:
    draw = Draw(seed)
    if op == "lof":  # No duplicates, and uneven gaps, so that the neighbour taken shows in the factor.
        half = sorted(draw.shuffled(range(2, 3 * pairs + 4))[: pairs + 1])
        positions = [*half, *(-position for position in half[:1]), -sum(half[1:])]
    else:
        half = [1 + 2 * draw.below(1 + pairs // 4) for _ in range(pairs)]
        positions = [*half, *(-position for position in half)]
    k = bench.k(1 + draw.below(min(len(positions) - 1, 2 if op == "lof" else 7)))
    queries = [0] if pairs == 1 or setup.metric == "cosine" else [0, 2, -2]
    labels = [draw.below(3) for _ in positions]
    return Scene(setup.line(queries), setup.line(draw.shuffled(positions)), k, labels)


def _corners(bench: Bench) -> list[Scene]:
    """Rows at the corners of a box around the query, which a tree splits on more than one axis."""
    setup = bench.setup
    if setup.dimensions == 1 or setup.metric not in NORMS:
        return []
    corners = [[a, b, *[0] * (setup.dimensions - 2)] for a in (1, -1) for b in (2, -2)]
    return [Scene(setup.line([0]), Draw(k).shuffled(corners * k), bench.k(k)) for k in (1, 3)]


def find_vote_ties(bench: Bench) -> None:
    draw, line = Draw(8), bench.setup.line
    calls = []
    for classes, votes in [(2, 1)] * 8 + [(2, 2), (2, 3), (4, 1), (4, 2), (6, 1), (10, 2)] * 2:
        names = draw.shuffled(range(-3, 40))[:classes]
        rows = draw.shuffled((label, side) for label, side in zip(names, [1, -1] * classes, strict=False))
        labels, sides = zip(*draw.shuffled(rows * votes), strict=True)
        scene = Scene(line([0]), line(sides), bench.k(len(sides)), labels)
        calls += bench.calls([op for op in bench.witnesses if op == "classify"], [scene])
    if "centroid" in bench.witnesses:
        pairs = [draw.shuffled(range(-3, 40))[:2] for _ in range(10)]
        calls += bench.calls(["centroid"], [Scene(line([0]), line([1, -1, 3, -3]), 1, 2 * p) for p in pairs])
    if not calls:
        bench.unobserved("vote_ties", "none of its operations picks a label")
        return
    choose(
        bench,
        "vote_ties",
        ("smallest", "any"),
        calls,
        "with tied votes, in shuffled rows and labels",
        lambda call, rule: bench.judge(call, arithmetic="exact", vote_ties=rule),
    )


def find_excess_k(bench: Bench) -> None:
    line = bench.setup.line
    sizes = [(rows, k) for rows, k in ((1, 2), (2, 3), (3, 4), (4, 9), (40, 41)) if bench.k(k) == k]
    scenes = [Scene(line([0.25]), line(range(1, rows + 1)), k) for rows, k in sizes]
    calls = bench.calls([op for op in bench.ops("k") if op != "lof"], scenes)
    if not calls:
        bench.unobserved("excess_k", "no call within its claims has a k above the rows")
        return
    choose(
        bench,
        "excess_k",
        ("refuse", "clamp", "any"),
        calls,
        "with k above the number of rows",
        lambda call, rule: bench.leniently(call, excess_k=rule),
    )
