"""Hypotheses about work that is skipped or split into blocks, usually on large input alone."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from knn_conformance.diagnosis.hypothesis import (
    BLOCKS,
    SIZES,
    Hypotheses,
    Hypothesis,
    Step,
    swapping,
    swapping_for,
)
from knn_conformance.diagnosis.simulation import Simulation, nearest
from knn_conformance.diagnosis.simulation_setup import Array, SimulationSetup

Sort = Callable[[Array, int], Array]
_SORTS: tuple[Sort, ...] = (
    lambda d, length: np.argsort(d, kind="stable"),
    lambda d, length: np.argsort(d),
    lambda d, length: np.argpartition(d, length - 1),
)


def _shortlisted(sort: Sort, times: int, spare: int, d: Array, k: int, ties: str) -> Sequence[int]:
    length = times * k + spare
    rows = sort(d, length)[:length] if length < len(d) else np.arange(len(d))
    return list(rows[nearest(d[rows], k, ties)])


def _from_each_block(block: int, d: Array, k: int, ties: str) -> Sequence[int]:
    return [first + row for first in range(0, len(d), block) for row in nearest(d[first:][:block], k, ties)]


def searches() -> Hypotheses:
    lengths = [(1, 32), (1, 64), (2, 0), (2, 32), (2, 64), (4, 0)]
    ways: list[Step] = [partial(_shortlisted, sort, *length) for sort in _SORTS for length in lengths]
    yield from swapping("choose", {"ties-from-shortlist": ways})
    yield from swapping_for(BLOCKS, "choose", {"blocks-not-merged": _from_each_block})
    others = {"self-by-place-in-block": lambda n, d, point: np.delete(np.arange(len(d)), point % n)}
    yield from swapping_for(BLOCKS, "others", others)


def lost_rows() -> Hypotheses:
    for is_left in _UNANSWERED["batch-tail-unfilled"]:
        tail = partial(lambda test, n, s, _: ~test(n, s.row_count, np.arange(s.row_count)), is_left)
        yield from swapping_for((4, 8, 16, *BLOCKS), "searched", {"block-tail-unsearched": tail})
    edges = {"block-edge-unsearched": lambda n, s, _: np.arange(1, s.row_count + 1) % n != 0}
    yield from swapping_for(BLOCKS, "searched", edges)
    capped = {"rows-capped": lambda n, s, _: np.arange(s.row_count) < n}
    yield from swapping_for((*BLOCKS, 10_000, 2**15, 2**16), "searched", capped)


_BATCHES = (4, 8, 16, *BLOCKS[:-3])
_BLANKS = ((0, 0.0), (-1, np.inf), (-1, 0.0), (0, np.inf), None)
"""The row and the distance that a buffer starts with. None is a list that starts empty."""
_UNANSWERED: dict[str, list[Step]] = {
    "batch-tail-unfilled": [
        lambda n, count, place: place >= count // n * n,
        lambda n, count, place: place >= max(count // n, 1) * n,
    ],
    "later-batches-unfilled": [lambda n, count, place: place >= n],
}


def _filled(
    blank: tuple[int, float] | None, places: int, rows: Array, d: Array, *_: object
) -> tuple[Array, Array]:
    if blank is None:
        return rows[:places], d[:places]
    is_filled = np.arange(len(rows)) < places
    return np.where(is_filled, rows, blank[0]), np.where(is_filled, d, blank[1])


def _unfilled_if(
    test: Step, blank: tuple[int, float] | None, n: int, rows: Array, d: Array, s: SimulationSetup, query: int
) -> tuple[Array, Array]:
    return _filled(blank, 0, rows, d) if test(n, s.query_count, query) else (rows, d)


def deliveries() -> Hypotheses:
    wraps: list[Step] = [
        lambda rows, d, *_: (rows.astype(np.uint16), d),
        lambda rows, d, *_: (rows.astype(np.int16), d),
    ]
    yield from swapping("deliver", {"index-wraps": wraps})
    yield from swapping_for(BLOCKS, "deliver", {"shard-offset-lost": lambda n, rows, d, *_: (rows % n, d)})
    yield from swapping_for(
        SIZES, "deliver", {"result-buffer-full": [partial(_filled, b) for b in _BLANKS[:-1]]}
    )
    for code, tests in _UNANSWERED.items():
        for test in tests:
            ways: list[Step] = [partial(_unfilled_if, test, blank) for blank in _BLANKS]
            yield from swapping_for(_BATCHES, "deliver", {code: ways})


def _blank_if(test: Step, blank: float, n: int, values: Array, s: SimulationSetup) -> Array:
    return np.where(test(n, s.query_count, np.array(s.query_numbers)), blank, values.T).T


def unanswered_numbers() -> Hypotheses:
    for code, tests in _UNANSWERED.items():
        for test in tests:
            ways: list[Step] = [partial(_blank_if, test, blank) for blank in (0.0, np.nan)]
            yield from swapping_for(_BATCHES, "finish", {code: ways})


def _in_box(is_scaled: bool, columns: int | None, s: SimulationSetup, query: int) -> Array:
    if not s.metric.p:
        return np.ones(s.row_count, bool)
    gaps = np.abs(s.x - s.z[query]) / (s.metric.divisors if is_scaled else 1)
    half_width = np.sqrt(s.r) if s.metric.is_squared and not is_scaled else s.r
    return np.asarray((gaps[:, :columns] <= half_width).all(axis=1))


def boxes() -> Hypotheses:
    for code, is_scaled in (("box-for-squared-radius", True), ("box-ignores-scales", False)):
        yield from swapping("searched", {code: [partial(_in_box, is_scaled, n) for n in (None, 1)]})


def _blocks(block: int, matrix: Array) -> list[Array]:
    return np.split(matrix, range(block, matrix.shape[1], block), axis=1)


def _of_block_means(block: int, exponents: Array) -> Array:
    means = [np.logaddexp.reduce(part, axis=1) - np.log(part.shape[1]) for part in _blocks(block, exponents)]
    return np.asarray(np.logaddexp.reduce(means) + np.log(exponents.shape[1] / len(means)))


def _mean_of_means(block: int, members: Array) -> Array:
    return np.asarray(np.mean([part.mean(axis=1) for part in _blocks(block, members.T)], axis=0))


def _not_rescaled(block: int, exponents: Array) -> Array:
    largest, total = np.full(len(exponents), -np.inf), 0
    for part in _blocks(block, exponents):
        largest = np.maximum(largest, part.max(axis=1))
        total += np.exp(part - largest[:, None]).sum(axis=1)
    return np.asarray(largest + np.log(total))


def sums() -> Hypotheses:
    largest = {"nearest-kernels-only": lambda n, terms: np.logaddexp.reduce(np.sort(terms)[:, -n:], axis=1)}
    yield from swapping_for(BLOCKS, "log_sum", largest)
    for block in BLOCKS:
        way = Simulation(log_sum=partial(_of_block_means, block), centre=partial(_mean_of_means, block))
        yield Hypothesis("block-means-averaged", [way], block)
    yield from swapping_for(BLOCKS, "log_sum", {"block-sum-not-rescaled": _not_rescaled})
