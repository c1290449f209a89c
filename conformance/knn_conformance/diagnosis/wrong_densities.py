"""Hypotheses about local and kernel densities."""

from dataclasses import replace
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
from knn_conformance.diagnosis.simulation import Simulation, gaussian_exponent, guarded_density, outlier_ratio
from knn_conformance.diagnosis.simulation_setup import Array, SimulationSetup
from knn_conformance.metrics.kernels import log_volume
from knn_reference.density import GAUSSIAN, KERNELS

_SHORT_PIS = ("3.14", "3.1416", "3.14159", "3.141592", "3.141593", "3.1415926", "3.14159265", "3.141592654")
ADDED_BEFORE_LOGARITHM: dict[str, Step] = {
    "logarithm-epsilon-added": lambda e, logarithm, s: np.logaddexp(logarithm, np.log(e))
}
_TAU = 2 * np.pi
_VARIANCES = {"gaussian": 1, "tophat": 1 / 3, "epanechnikov": 1 / 5, "exponential": 2, "linear": 1 / 6}
"""Of each kernel in one dimension, at h = 1."""


def _density_by_k(reach: Array, s: SimulationSetup) -> Any:
    return guarded_density(reach, s) * s.k / len(reach)


def _factor_by_k(own: Any, around: Array, s: SimulationSetup) -> Any:
    return 1 if np.isinf(own) else around.sum() / s.k / own


def _among_finite(own: Any, around: Array, s: SimulationSetup) -> Any:
    finite = around[np.isfinite(around)]
    return outlier_ratio(own, finite if len(finite) else around, s)


def _with_tolerant_guard(least: float) -> list[Simulation]:
    """In any one of keep-ties' divisions, or in both of the outlier factor's."""

    def safe(divisor: Any) -> Any:
        return divisor if divisor >= least else 1

    mean = Simulation(divisor=lambda w, s: safe(w.sum()))
    density = Simulation(local_density=lambda reach, s: len(reach) / safe(reach.sum()))
    factor = Simulation(factor=lambda own, around, s: around.sum() / safe(len(around) * own))
    kernel = Simulation(log_normaliser=lambda n, p, h: np.log(safe(n * np.power(_TAU * h * h, p / 2))))
    return [mean, density, factor, replace(density, factor=factor.factor), kernel]


def small_divisors() -> Hypotheses:
    for least in (*EPSILONS, 10 * 2.0**-52):
        yield Hypothesis("small-divisor-as-1", _with_tolerant_guard(least), least)


def outliers() -> Hypotheses:
    reaches = {
        "reach-own-k-distance": lambda d, own, theirs: np.maximum(d, own),
        "reach-plain-distance": lambda d, own, theirs: d,
    }
    yield from swapping("reach", reaches)
    yield Hypothesis("reach-backwards", [Simulation(reads_backwards=True)])
    for where, way in (
        ("the local density", Simulation(local_density=_density_by_k)),
        ("the outlier factor", Simulation(factor=_factor_by_k)),
        ("every mean", Simulation(local_density=_density_by_k, factor=_factor_by_k)),
    ):
        yield Hypothesis("lof-divided-by-k", [way], where)
    densities = {
        "density-guard-only-at-zero": lambda reach, s: (
            1 / reach.mean() if reach.any() else guarded_density(reach, s)
        ),
        "density-of-sum": lambda reach, s: 1 / (reach.sum() or 1),
        "duplicates-density-1": lambda reach, s: 1 / (reach.mean() or 1),
        "duplicates-density-k": lambda reach, s: 1 / reach.mean() if reach.any() else s.k,
    }
    yield from swapping("local_density", densities)
    yield from swapping("factor", {"infinite-ratio-nan": lambda own, around, s: around.mean() / own})
    yield following("duplicates-density-infinite", "lof_duplicates", "infinite")
    yield following("zero-reach-as-1", "lof_duplicates", "unit")
    yield from (following("mean-reach-epsilon-added", "lof_duplicates", f"add:{e}", e) for e in EPSILONS)
    small: dict[str, Step | list[Step]] = {
        "reach-sum-epsilon-added": lambda e, r, s: len(r) / (r.sum() + e),
        "small-reach-as-zero": lambda e, r, s: guarded_density(r * (r.sum() >= e), s),
        "mean-reach-floored": [
            lambda e, r, s: 1 / max(r.mean(), e),
            lambda e, r, s: min(guarded_density(r, s), 1 / e if r.any() else np.inf),
        ],
    }
    yield from swapping_for(EPSILONS, "local_density", small)
    yield from swapping("factor", {"infinite-neighbours-dropped": _among_finite})
    floored = {"factor-divisor-floored": lambda e, own, around, s: around.sum() / max(len(around) * own, e)}
    yield from swapping_for(EPSILONS, "factor", floored)


def new_points() -> Hypotheses:
    def but_the_nearest(s: SimulationSetup, query: int) -> Array:
        return np.asarray(s.within | (np.arange(s.row_count) != s.distances[query].argmin()))

    def but_a_coincident(s: SimulationSetup, query: int) -> Array:
        return np.asarray(but_the_nearest(s, query) | (s.distances[query] != 0))

    skipping = {"query-skips-nearest": but_the_nearest, "query-skips-coincident": but_a_coincident}
    yield from swapping("searched", skipping)
    yield from swapping("finish", {"decision-function": [lambda v, s: 1.5 - v, lambda v, s: v - 1.5]})


def _without_faint(least: float, squares: Array, h: float) -> Array:
    exponents = gaussian_exponent(squares, h)
    return np.where(exponents < exponents.max(axis=1, keepdims=True) + np.log(least), -np.inf, exponents)


def _cut_off(width: float, squares: Array, h: float) -> Array:
    return np.where(squares > (width * h) ** 2, -np.inf, gaussian_exponent(squares, h))


_NORMALISERS: dict[str, Step] = {
    "is that of one dimension": lambda n, p, h: n * (_TAU * h * h) ** 0.5,
    "is that of two dimensions": lambda n, p, h: n * _TAU * h * h,
    "has the power p, not p/2": lambda n, p, h: n * (_TAU * h * h) ** p,
    "has p/2 rounded down": lambda n, p, h: n * (_TAU * h * h) ** (p // 2),
    "has h, not h^2": lambda n, p, h: n * (_TAU * h) ** (p / 2),
    "has h, not h^p": lambda n, p, h: n * h * _TAU ** (p / 2),
    "lacks h": lambda n, p, h: n * _TAU ** (p / 2),
    "lacks n": lambda n, p, h: (_TAU * h * h) ** (p / 2),
    "is n alone": lambda n, p, h: n,
}


def kernels() -> Hypotheses:
    yield from swapping("read", {"bandwidth-as-variance": lambda s: replace(s, h=s.h**0.5)})
    exponents = {
        "exponent-without-half": lambda squares, h: -squares / (h * h),
        "exponent-h-unsquared": lambda squares, h: -squares / (2 * h),
    }
    yield from swapping("exponent", exponents)
    yield from swapping_for((3, 4, 5, 6, 7, 8, 9, 10, 12), "exponent", {"kernels-cut-off": _cut_off})
    clipped = {"exponent-clipped": lambda most, *given: np.maximum(gaussian_exponent(*given), -most)}
    yield from swapping_for((30, 50, 100, 500, 700), "exponent", clipped)
    yield from swapping_for(EPSILONS[:12], "exponent", {"faint-kernels-dropped": _without_faint})
    other = {"wrong-normaliser": lambda how, n, p, h: np.log(_NORMALISERS[how](n, p, np.float64(h)))}
    yield from swapping_for(_NORMALISERS, "log_normaliser", other)
    short = {"short-pi": lambda pi, n, p, h: np.log(n) + p / 2 * np.log(2 * float(pi) * h * h)}
    yield from swapping_for((*_SHORT_PIS, str(float(np.float32(np.pi)))), "log_normaliser", short)


def _volume_as_in(dimensions: float, name: str, p: int) -> float:
    return log_volume(name, int(dimensions))


def other_kernels() -> Hypotheses:
    alike = {"sample-weights-ignored": lambda s: replace(s, sample_weights=np.ones(s.row_count))}
    yield from swapping("read", alike)
    wider = {"bandwidth-as-deviation": lambda s: replace(s, h=s.h / _VARIANCES[s.kernel] ** 0.5)}
    yield from swapping("read", wider)
    yield from swapping(
        "mass", {"sample-weights-divided-by-n": len, "sample-weights-unnormalised": _sum_if_unweighted}
    )
    yield from swapping_for(KERNELS, "read", {"other-kernel": lambda name, s: replace(s, kernel=name)})
    yield from swapping_for((1, 2, 3), "log_volume", {"volume-of-other-dimensions": _volume_as_in})
    volumes: dict[str, Step] = {
        "volume-of-a-product": lambda name, p: p * log_volume(name, 1),
        "volume-of-the-gaussian": lambda name, p: log_volume(GAUSSIAN, p),
        "volume-left-out": lambda name, p: 0,
    }
    yield from swapping("log_volume", volumes)


def _sum_if_unweighted(weights: Array) -> Any:
    return len(weights) if (weights == 1).all() else 1


def logarithms() -> Hypotheses:
    yield from swapping_for(EPSILONS, "finish", ADDED_BEFORE_LOGARITHM)
