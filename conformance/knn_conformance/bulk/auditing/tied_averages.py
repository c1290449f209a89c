"""Looks for a choice among many tied rows that gives a certain average. The caller checks each proposal."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import combinations

import numpy as np

from knn_conformance.bulk.auditing.grading import sample_of
from knn_conformance.search.arrays import Doubles, Indices

MOST_SUMS = 250_000
_MOST_PAIRS = 8
_NEAREST = 4096
# Each mean is an arithmetic mean of transformed targets.
_TRANSFORMS: dict[str, Callable[[Doubles], Doubles]] = {
    "arithmetic": np.positive,
    "geometric": np.log,
    "harmonic": np.reciprocal,
}


def proposals(
    average: str, sure: Doubles, tied: Doubles, places: int, ends: tuple[float, float], got: float
) -> Iterator[Indices]:
    """Positions in `tied`, which ascends. `ends` are the averages with its first rows and with its last."""
    if average == "median":
        yield from _around_a_median(sure, tied, places, got)
        return
    values, (first, last, wanted) = map(_TRANSFORMS[average], (tied, np.array([*ends, got])))
    least, most = values[:places].sum(), values[-places:].sum()
    total = least + (most - least) * (wanted - first) / (last - first)
    if not np.isfinite(total):
        return
    sums = np.cumsum(np.append(0, values))
    window = np.abs(sums[places:] - sums[:-places] - total).argmin() + np.arange(places)
    # Keep most of a run of rows whose sum is close, and free more and more of its places.
    widest = max(
        free
        for free in range(places + 1)
        if math.comb(len(tied), min(-(-free // 2), len(tied) // 2)) <= MOST_SUMS
    )
    for free in sorted({min(count, places) for count in (1, 2, 4, 6, widest)} - {0}):
        kept = np.delete(window, np.linspace(0, places - 1, free).round().astype(int))
        pool = _pool(values, np.delete(np.arange(len(tied)), kept), free)
        for found in _with_sum(values[pool], free, total - values[kept].sum()):
            yield np.append(kept, pool[found])


def _pool(values: Doubles, positions: Indices, free: int) -> Indices:
    """Without needless repeats, and thinned evenly if there would be too many sums."""
    own = values[positions]
    positions = positions[np.append(np.ones(free, bool), own[free:] != own[:-free])]
    size = len(positions)
    while math.comb(size, -(-free // 2)) > MOST_SUMS and size > free:
        size -= size // 16 + 1
    return sample_of(positions, size)


@lru_cache(maxsize=8)
def _subsets(count: int, size: int) -> Indices:
    return np.array(list(combinations(range(count), size)), np.int64).reshape(math.comb(count, size), size)


def _with_sum(values: Doubles, count: int, total: float) -> Iterator[Indices]:
    """The two subsets whose sums seem nearest, by meeting in the middle."""
    left, right = _subsets(len(values), count - count // 2), _subsets(len(values), count // 2)
    lacking, sums = total - values[left].sum(axis=1), values[right].sum(axis=1)
    order = np.argsort(sums)
    beside = np.searchsorted(sums[order], lacking)[:, None] + np.array([-1, 0])
    partners = order[beside.clip(0, len(order) - 1)]
    gaps = np.abs(sums[partners] - lacking[:, None]).ravel()
    best = np.argpartition(gaps, min(_NEAREST, len(gaps)) - 1)[:_NEAREST]
    best = best[np.argsort(gaps[best])]
    whole = np.sort(np.hstack([left[best // 2], right[partners.ravel()[best]]]), axis=1)
    yield from whole[(whole[:, 1:] != whole[:, :-1]).all(axis=1)][:2]


def _around_a_median(sure: Doubles, tied: Doubles, places: int, got: float) -> Iterator[Indices]:
    """A median is one value or lies midway between two. The other places go to the least and the greatest."""
    values = np.union1d(sure, tied)
    beside = np.searchsorted(values, 2 * got - values)[:, None] + np.array([-1, 0])
    partners = values[beside.clip(0, len(values) - 1)]
    gaps = np.where(partners >= values[:, None], np.abs(partners + values[:, None] - 2 * got), np.inf)
    gaps += 1e-9 * (partners - values[:, None])  # Of pairs that are as good, the closest is the likeliest.
    for at in np.argsort(gaps.ravel(), kind="stable")[:_MOST_PAIRS].tolist():
        low, high = values[at // 2], partners.ravel()[at]
        middle = [
            int(np.searchsorted(tied, value)) for value in {low, high} if value in tied and value not in sure
        ]
        if low == high:
            middle = np.flatnonzero(tied == low)[:places].tolist()
        others, free = np.delete(np.arange(len(tied)), middle), places - len(middle)
        for below in range(free + 1):
            yield np.concatenate([middle, others[:below], others[len(others) - free + below :]]).astype(int)
