"""Hypotheses about weights, averages and centroids."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from knn_conformance.diagnosis.hypothesis import (
    EPSILONS,
    Hypotheses,
    Hypothesis,
    Step,
    following,
    swapping,
    swapping_for,
)
from knn_conformance.diagnosis.simulation import Simulation, guarded_weights, weighted_median
from knn_conformance.diagnosis.simulation_setup import Array, SimulationSetup
from knn_conformance.spec.declaration import AVERAGES


def _with_power(factor: float) -> list[Simulation]:
    """The weights' power is off by a factor, before the guard or after it."""
    before = Simulation(read=lambda s: replace(s, weight_power=s.weight_power * factor))
    return [before, Simulation(weigh=lambda divisors, s: guarded_weights(divisors, s) ** factor)]


def weights() -> Hypotheses:
    yield from swapping("read", {"weights-ignored": lambda s: replace(s, weight_power=0)})
    yield Hypothesis("weights-rooted", _with_power(0.5))
    yield Hypothesis("weights-squared", _with_power(2))
    coincident = following("coincident-only", "zero_distance", "coincident")
    or_guarded = Simulation(weigh=lambda d, s: guarded_weights(d, s) if d.all() else 1.0 * (d == 0))
    yield replace(coincident, ways=[*coincident.ways, or_guarded])
    yield following("first-coincident-decides", "zero_distance", "first")
    guards = {
        "weights-not-inverted": lambda d, s: d,
        "zero-distance-unguarded": lambda d, s: 1 / d,
        "zero-distance-weight-0": lambda d, s: np.where(d == 0, 0, 1 / d),
        "zero-distance-weight-1": lambda d, s: np.where(d == 0, 1, 1 / d),
        "first-coincident-only": lambda d, s: np.eye(len(d))[0] if d[0] == 0 else 1 / d,
        "guard-only-at-zero": lambda d, s: 1 / d if d.all() else guarded_weights(d, s),
        "guard-before-square": lambda d, s: guarded_weights(d ** (1 / s.weight_power), s) ** s.weight_power,
    }
    yield from swapping("weigh", guards)
    for code, rule in (("weight-divisor-floored", "floor"), ("weight-epsilon-added", "add")):
        yield from (following(code, "zero_distance", f"{rule}:{e}", e) for e in (*EPSILONS, 1.0))
    small = {
        "weight-zero-replaced": lambda e, d, s: 1 / (d + e * (d == 0)),
        "near-as-coincident": lambda e, d, s: guarded_weights(d * (d >= e**s.weight_power), s),
    }
    yield from swapping_for(EPSILONS, "weigh", small)


def divisors() -> Hypotheses:
    others: dict[str, Step | list[Step]] = {
        "divided-by-k": [
            lambda w, s: s.k or 1,
            lambda w, s: np.float64(s.k),
            lambda w, s: min(s.k, s.row_count) or 1,
        ],
        "divided-by-count": lambda w, s: len(w) or 1,
        "not-divided": lambda w, s: 1,
        "empty-divided-by-zero": lambda w, s: w.sum(),
    }
    yield from swapping("divisor", others)
    small = {
        "divisor-epsilon-added": lambda e, w, s: w.sum() + e,
        "divisor-floored": lambda e, w, s: max(w.sum(), e),
    }
    yield from swapping_for((*EPSILONS, 1.0), "divisor", small)


def _one_middle(middle: Callable[[int], int], values: Array, w: Array, s: SimulationSetup) -> Any:
    return weighted_median(values, w, s) if s.weight_power else np.sort(values)[middle(len(values))]


def _near_half(
    tolerance: tuple[float, float], share: float, only_past: bool, values: Array, w: Array, s: SimulationSetup
) -> Any:
    """Close to half the weight, it goes this share of the way to the next target."""
    order, (absolute, relative) = np.argsort(values), tolerance
    excess = np.cumsum(w[order]) - w.sum() / 2
    is_close = np.abs(excess) <= absolute + relative * w.sum() / 2
    close = np.flatnonzero((is_close & ((not only_past) | (excess >= 0)))[:-1])
    if not (s.weight_power and len(close)):
        return weighted_median(values, w, s)
    return np.array([1 - share, share]) @ values[order][close[0] :][:2]


def _one_weight_each(step: int, values: Array, w: Array) -> tuple[Array, Array]:
    _, kept = np.unique(values[::step], return_index=True)
    return values[::step][kept], w[::step][kept]


def averages() -> Hypotheses:
    pools: dict[str, Step | list[Step]] = {
        "repeated-target-once": [partial(_one_weight_each, step) for step in (1, -1)],
        "zero-targets-dropped": lambda values, w: (values, w * (values != 0)),
    }
    yield from swapping("pool", pools)
    yield from swapping_for(AVERAGES, "read", {"other-average": lambda name, s: replace(s, average=name)})
    outputs: dict[str, Step] = {
        "first-output-only": lambda s: replace(s, y=s.y[:, 0]),
        "outputs-pooled": lambda s: replace(s, y=s.y.mean(axis=1)),
        "targets-flattened": lambda s: replace(s, y=s.y.ravel()),
    }
    yield from swapping("read", outputs)
    yield from swapping("finish", {"single-output-squeezed": lambda v, s: v[:, 0] if v.shape[1] == 1 else v})
    targets = {
        "targets-epsilon-added": lambda e, s: replace(s, y=s.y + e),
        "targets-floored": lambda e, s: replace(s, y=np.maximum(s.y, e)),
    }
    yield from swapping_for(EPSILONS, "read", targets)
    tolerances = ((1e-8, 1e-5), (1e-8, 0), (1e-12, 0), (0, 1e-5), (0, 1e-9))
    medians: dict[str, Step | list[Step]] = {
        "median-lower": partial(_one_middle, lambda n: (n - 1) // 2),
        "median-upper": partial(_one_middle, lambda n: n // 2),
        "median-weights-unsorted": lambda values, w, s: weighted_median(np.sort(values), w, s),
        "median-close-to-half": [
            partial(_near_half, *way) for way in product(tolerances, (0.5, 0), (False, True))
        ],
    }
    yield from swapping("median", medians)


def centroids() -> Hypotheses:
    centres = {
        "centre-is-median": lambda members: np.median(members, axis=0),
        "centre-without-duplicates": lambda members: np.unique(members, axis=0).mean(axis=0),
    }
    yield from swapping("centre", centres)
