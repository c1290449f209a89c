"""Hypotheses about work that is skipped or split into blocks, usually on large input alone."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import BLOCKS, Hypothesis, any_way, nearest, series
from knn_conformance.diagnosis.of_distances import scales_of
from knn_conformance.diagnosis.situation import Array, Situation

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


def _in_window(half_width: Callable[[int], int], side: Any, s: Situation, query: int) -> Array:
    order = np.argsort(s.x[:, 0], kind="stable")
    ranks = np.argsort(order)
    if s.within:
        return np.asarray(np.abs(ranks - ranks[query]) <= half_width(s.k))
    return np.asarray(
        np.abs(ranks + 0.5 - np.searchsorted(s.x[order, 0], s.z[query, 0], side)) < half_width(s.k)
    )


def _in_whole_blocks(block: int, s: Situation, query: int) -> Array:
    return np.arange(s.row_count) < (s.row_count - s.row_count % block or s.row_count)


def _from_each_block(block: int, d: Array, k: int, ties: str) -> Sequence[int]:
    return [
        start + row for start in range(0, len(d), block) for row in nearest(d[start : start + block], k, ties)
    ]


def _off_the_edge(block: int, s: Situation, query: int) -> Array:
    return np.asarray(np.arange(1, s.row_count + 1) % block != 0)


def _but_place_in_block(block: int, d: Array, point: int) -> Array:
    return np.delete(np.arange(len(d)), point % block)


def of_searches() -> Iterator[Hypothesis]:
    lengths = [(1, 32), (1, 64), (2, 0), (2, 32), (2, 64), (4, 0)]
    ways = [partial(_shortlisted, sort, *length) for sort in _SORTS for length in lengths]
    yield any_way("size", "a large tie is cut short: ties are sought only in a shortlist", "choose", ways)
    widths: list[Callable[[int], int]] = [lambda k: k, lambda k: k + 1, lambda k: 2 * k, lambda k: 16]
    windows = [partial(_in_window, width, side) for width in widths for side in ("left", "right")]
    yield any_way(
        "size", "only a few sorted rows on each side of the query are looked at", "searched", windows
    )
    cause = "rows after the last whole block of {} are not searched"
    yield from series("size", cause, BLOCKS, searched=_in_whole_blocks)
    yield from series(
        "size", "the last row of each block of {} is not searched", BLOCKS, searched=_off_the_edge
    )
    yield from series("size", "each block of {} rows selects its own k", BLOCKS, choose=_from_each_block)
    cause = "a point is left out by its place in a block of {}, not by its row"
    yield from series("size", cause, BLOCKS, others=_but_place_in_block)


def _in_box(is_scaled: bool, columns: int | None, s: Situation, query: int) -> Array:
    if s.metric["name"] in ("cosine", "dot", "hamming", "precomputed"):
        return np.ones(s.row_count, bool)
    gaps = np.abs(s.x - s.z[query]) / (scales_of(s.metric) if is_scaled else 1)
    half_width = np.sqrt(s.r) if s.metric["name"] == "sqeuclidean" and not is_scaled else s.r
    return np.asarray((gaps[:, :columns] <= half_width).all(axis=1))


def of_boxes() -> Iterator[Hypothesis]:
    for is_scaled, which in ((True, "is too small where r is squared"), (False, "ignores the scales")):
        ways = [partial(_in_box, is_scaled, columns) for columns in (None, 1)]
        yield any_way("pruning", f"rows are pruned by a box of half-width r, which {which}", "searched", ways)


def _blocks(block: int, exponents: Array) -> list[Array]:
    return np.split(exponents, range(block, exponents.shape[1], block), axis=1)


def _of_largest(count: int, exponents: Array) -> Array:
    return np.asarray(np.logaddexp.reduce(np.sort(exponents, axis=1)[:, -count:], axis=1))


def _of_block_means(block: int, exponents: Array) -> Array:
    means = [np.logaddexp.reduce(part, axis=1) - np.log(part.shape[1]) for part in _blocks(block, exponents)]
    return np.asarray(np.logaddexp.reduce(means) + np.log(exponents.shape[1] / len(means)))


def _not_rescaled(block: int, exponents: Array) -> Array:
    largest, total = np.full(len(exponents), -np.inf), 0
    for part in _blocks(block, exponents):
        largest = np.maximum(largest, part.max(axis=1))
        total += np.exp(part - largest[:, None]).sum(axis=1)
    return np.asarray(largest + np.log(total))


def of_sums() -> Iterator[Hypothesis]:
    yield from series("size", "only the {} nearest rows are summed", BLOCKS, log_sum=_of_largest)
    cause = "the means of blocks of {} rows are averaged, although the last is short"
    yield from series("size", cause, BLOCKS, log_sum=_of_block_means, centre=_mean_of_means)
    cause = "a sum over blocks of {} rows is not rescaled when its largest term changes"
    yield from series("size", cause, BLOCKS, log_sum=_not_rescaled)


def _mean_of_means(block: int, members: Array, s: Situation) -> Array:
    return np.asarray(np.mean([part.mean(axis=1) for part in _blocks(block, members.T)], axis=0))
