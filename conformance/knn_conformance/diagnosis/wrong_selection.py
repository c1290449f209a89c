"""Hypotheses about which rows are chosen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from knn_conformance.diagnosis.hypothesis import (
    EPSILONS,
    SIZES,
    Hypotheses,
    Hypothesis,
    Step,
    following,
    swapping,
    swapping_for,
)
from knn_conformance.diagnosis.simulation import Simulation, nearest
from knn_conformance.diagnosis.simulation_setup import Array, SimulationSetup


def _in_order(d: Array, rows: Array) -> Sequence[int]:
    return list(rows[np.argsort(d[rows], kind="stable")])


def _shuffled(seed: int, d: Array, k: int, ties: str) -> Sequence[int]:
    return _in_order(d, np.random.default_rng(seed).permutation(len(d)))[:k]


def _partitioned(offset: int, d: Array, k: int, ties: str) -> Sequence[int]:
    return _in_order(d, np.argpartition(d, min(k - offset, len(d) - 1))[:k])


def ties() -> Hypotheses:
    yield following("ties-broken-first", "ties", "first")
    yield following("ties-broken-last", "ties", "last")
    yield following("ties-kept", "ties", "keep")
    sorts: list[Step] = [
        lambda d, k, _: np.argsort(d)[:k],
        partial(_partitioned, 1),
        partial(_partitioned, 0),
    ]
    sorts += [partial(_shuffled, seed) for seed in range(12)]
    yield from swapping("choose", {"ties-unordered": sorts}, {"ties": "any"})
    choices = {
        "k-counts-distances": lambda d, k, _: nearest(d, np.isin(d, np.unique(d)[:k]).sum()),
        "ties-dropped": lambda d, k, _: [row for row in nearest(d, k) if (d <= d[row]).sum() <= k],
    }
    yield from swapping("choose", choices)


def _k_as(*counts: Callable[[int, int], int]) -> list[Step]:
    return [partial(lambda count, s: replace(s, k=count(s.k, s.row_count)), count) for count in counts]


def counts() -> Hypotheses:
    readings = {
        "k-plus-one": _k_as(lambda k, n: k + 1),
        "k-minus-one": _k_as(lambda k, n: max(k - 1, 0), lambda k, n: max(k - 1, 1)),
        "k-zero-as-one": _k_as(lambda k, n: k or 1),
        "k-zero-as-all": _k_as(lambda k, n: k or n),
        "k-clamped": _k_as(min),
        "k-clamped-short": _k_as(lambda k, n: min(k, n - 1), lambda k, n: min(k, max(n - 1, 1))),
    }
    yield from swapping("read", readings)
    yield from swapping_for(SIZES, "read", {"k-capped": lambda most, s: replace(s, k=min(s.k, most))})
    yield from swapping_for(
        SIZES, "choose", {"neighbours-capped": lambda n, d, k, ties: nearest(d, k, ties)[:n]}
    )


def order() -> Hypotheses:
    choices: dict[str, Step] = {
        "nearest-skipped": lambda d, k, ties: nearest(d, k + 1, ties)[1:],
        "listed-by-row": lambda d, k, ties: sorted(nearest(d, k, ties)),
        "listed-farthest-first": lambda d, k, ties: nearest(d, k, ties)[::-1],
    }
    yield from swapping("choose", choices)
    keys: dict[str, Step] = {
        "farthest-taken": np.negative,
        "ordered-as-text": lambda d: np.unique(d.astype(str), return_inverse=True)[1],
        "minus-zero-first": lambda d: np.where((d == 0) & np.signbit(d), -5e-324, d),
        "first-row-unseen": lambda d: np.where(np.arange(len(d)) == 0, np.inf, d),
        "last-row-unseen": lambda d: np.where(np.arange(len(d)) == len(d) - 1, np.inf, d),
    }
    yield from swapping("rank_by", keys)


def _every_row(d: Array, point: int) -> Array:
    return np.arange(len(d))


def _zeros_moved(far: float, d: Array) -> Array:
    return np.where(d == 0, far, d)


def _without_first_if_crowded_out(s: SimulationSetup, point: int) -> Array:
    found = nearest(s.distances[point], s.k + 1, "last" if s.ties == "last" else "first")
    hidden = point if point in found else found[0]
    return np.asarray(np.arange(s.row_count) != (hidden if s.within else -1))


def own_row() -> Hypotheses:
    others: dict[str, Step] = {
        "self-included": _every_row,
        "nearest-dropped-as-self": lambda d, point: np.delete(np.arange(len(d)), np.argmin(d)),
    }
    yield from swapping("others", others)
    yield from swapping("searched", {"self-crowded-out": _without_first_if_crowded_out})
    ways = [
        *(Simulation(bend=partial(_zeros_moved, far), others=_every_row) for far in (1e300, np.inf)),
        Simulation(bend=partial(_zeros_moved, 1e300), others=_every_row, push=lambda d: d),
        Simulation(others=lambda d, point: np.flatnonzero(d)),
        Simulation(rank_by=partial(_zeros_moved, np.inf)),
    ]
    yield Hypothesis("duplicates-excluded", ways)


def _commonest_label(s: SimulationSetup) -> Any:
    return s.classes[np.bincount(s.labels).argmax()]


def empty_ranges() -> Hypotheses:
    rows: dict[str, Step] = {
        "empty-range-takes-nearest": lambda d: d.argmin(keepdims=True),
        "empty-range-takes-all": lambda d: np.arange(len(d)),
    }
    yield from swapping("fall_back", rows)
    labels: dict[str, Step] = {
        "empty-range-first-label": lambda s: s.classes[0],
        "empty-range-commonest-label": _commonest_label,
    }
    yield from swapping("blank", labels)
    yield from swapping_for((0, -1), "blank", {"empty-range-as-number": lambda number, s: number})


def radii() -> Hypotheses:
    tests: dict[str, Step] = {
        "radius-open": np.less,
        "radius-without-zero": lambda d, r: (d <= r) & (d != 0),
        "radius-against-square": lambda d, r: d * d <= r,
        "radius-squared": lambda d, r: d <= r * r,
    }
    yield from swapping("inside", tests)
    capped = {"radius-hits-capped": lambda most, d, r: (d <= r) & (np.cumsum(d <= r) <= most)}
    yield from swapping_for(SIZES, "inside", capped)
    yield from swapping_for(EPSILONS, "inside", {"radius-epsilon-added": lambda e, d, r: d <= r + e})


def _with_tolerance(absolute: float, relative: float) -> list[Simulation]:
    def merged(d: Array) -> Array:
        """Each distance that is close to the one before it takes that one's value."""
        values = d.copy()
        for before, row in pairwise(np.argsort(d)):
            if d[row] - values[before] <= absolute + relative * abs(d[row]):
                values[row] = values[before]
        return values

    def close_to_kth(d: Array, k: int, ties: str) -> list[int]:
        kth = np.sort(d)[min(k, len(d)) - 1]
        return nearest(d, k and (d <= kth + absolute + relative * abs(kth)).sum())

    return [Simulation(rank_by=merged), Simulation(choose=close_to_kth)]


def tolerances() -> Hypotheses:
    yield from swapping_for(EPSILONS, "rank_by", {"floored-before-selection": np.maximum})
    yield Hypothesis("ties-by-isclose", _with_tolerance(1e-8, 1e-5))
    for epsilon in EPSILONS:
        yield Hypothesis("ties-absolute-tolerance", _with_tolerance(epsilon, 0), epsilon)
        yield Hypothesis("ties-relative-tolerance", _with_tolerance(0, epsilon), epsilon)


def given_matrices() -> Hypotheses:
    ways: list[Step] = [lambda row, entry: (row <= entry).sum() - 1, lambda row, entry: (row <= entry).sum()]
    yield from swapping("below", {"equal-counted-smaller": ways})
    pushed = {"diagonal-pushed-otherwise": lambda far, d: d + np.diag([far] * len(d))}
    yield from swapping_for((np.inf, float(np.finfo(float).max)), "push", pushed)
