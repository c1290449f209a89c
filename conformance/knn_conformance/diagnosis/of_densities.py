"""Hypotheses about local and kernel densities."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import (
    EPSILONS,
    Hypothesis,
    Model,
    guarded_density,
    hypothesis,
    outlier_ratio,
    reading,
    series,
)
from knn_conformance.diagnosis.situation import Array, Situation

_SHORT_PIS = (3.14, 3.1416, 3.14159, 3.141592, 3.141593, 3.1415926, 3.14159265, 3.141592654, 3.14159265359)
_TAU = 2 * np.pi


def _density_by_k(reach: Array, s: Situation) -> Any:
    return guarded_density(reach, s) * s.k / len(reach)


def _factor_by_k(own: Any, around: Array, s: Situation) -> Any:
    return 1 if np.isinf(own) else around.sum() / s.k / own


def _among_finite(own: Any, around: Array, s: Situation) -> Any:
    finite = around[np.isfinite(around)]
    return outlier_ratio(own, finite if len(finite) else around, s)


def _with_floored_reach(least: float, reach: Array, s: Situation) -> Any:
    return min(guarded_density(reach, s), 1 / least) if reach.any() else guarded_density(reach, s)


def _with_tolerant_guard(least: float) -> tuple[Model, ...]:
    """In any one of keep-ties' divisions, or in both of the outlier factor's."""

    def safe(divisor: Any) -> Any:
        return divisor if divisor >= least else 1

    density = Model(local_density=lambda reach, s: len(reach) / safe(reach.sum()))
    factor = Model(factor=lambda own, around, s: around.sum() / safe(len(around) * own))
    kernel = Model(log_normaliser=lambda n, p, h: np.log(safe(n * np.power(_TAU * h * h, p / 2))))
    return (
        Model(divisor=lambda w, s: safe(w.sum())),
        density,
        factor,
        replace(density, factor=factor.factor),
        kernel,
    )


def of_small_divisors() -> Iterator[Hypothesis]:
    for least in (*EPSILONS, 10 * 2.0**-52):
        yield Hypothesis(
            "epsilon", f"a divisor below {least:g} counts as 0, and becomes 1", _with_tolerant_guard(least)
        )


def of_outliers() -> Iterator[Hypothesis]:
    reaches: dict[str, Callable[[Array, Any, Array], Array]] = {
        "uses the point's own k-distance, not the neighbour's": lambda d, own, theirs: np.maximum(d, own),
        "is the plain distance": lambda d, own, theirs: d,
        "is the neighbour's k-distance alone": lambda d, own, theirs: theirs,
        "takes the lesser, not the greater": lambda d, own, theirs: np.minimum(d, theirs),
        "takes both points' k-distances": lambda d, own, theirs: np.maximum(d, np.maximum(own, theirs)),
    }
    for how, reach in reaches.items():
        yield hypothesis("formula", f"reachability {how}", reach=reach)
    cause = "reachability reads the distance from the neighbour to the point, not the other way"
    yield hypothesis("formula", cause, reads_backwards=True)
    for name, pick in (("mean", np.mean), ("least", np.min)):
        yield hypothesis("formula", f"the k-distance is the {name} distance to a neighbour", k_distance=pick)
    cause = "k stands in for the number of neighbours in "
    yield hypothesis("divisor", cause + "the local density", local_density=_density_by_k)
    yield hypothesis("divisor", cause + "the outlier factor", factor=_factor_by_k)
    yield hypothesis("divisor", cause + "every mean", local_density=_density_by_k, factor=_factor_by_k)
    densities: dict[str, Callable[[Array, Situation], Any]] = {
        "the local density is 1 over the sum, not over the mean": lambda r, s: 1 / (r.sum() or 1),
        "duplicates get the density 1: a zero mean, not a zero sum, becomes 1": lambda r, s: (
            1 / (r.mean() or 1)
        ),
        "a zero reachability sum gives the density k, not the number of neighbours": lambda r, s: (
            1 / r.mean() if r.any() else s.k
        ),
        "a zero reachability sum gives the density 0": lambda r, s: r.any() and 1 / r.mean(),
        "the reachability sum is raised to at least 1": lambda r, s: len(r) / max(r.sum(), 1),
    }
    for cause, density in densities.items():
        yield hypothesis("guard", cause, local_density=density)
    yield hypothesis(
        "guard", "infinity over infinity is NaN, not 1", factor=lambda own, around, s: around.mean() / own
    )
    guards = {"infinite": "duplicates have an infinite density", "unit": "a zero reachability sum becomes 1"}
    guards |= {f"add:{epsilon}": f"{epsilon:g} is added to the mean reachability" for epsilon in EPSILONS}
    for guard, cause in guards.items():
        rule = {"lof_duplicates": guard}
        yield hypothesis("epsilon" if ":" in guard else "guard", cause, rule, read=reading(**rule))
    sums: dict[str, Callable[[float, Array, Situation], Any]] = {
        "{} is added to the reachability sum": lambda e, r, s: len(r) / (r.sum() + e),
        "the reachability sum is floored at {}": lambda e, r, s: len(r) / max(r.sum(), e),
        "a mean reachability of exactly 0, and no other, becomes {}": lambda e, r, s: 1 / (r.mean() or e),
        "a reachability sum below {} counts as 0": lambda e, r, s: guarded_density(r * (r.sum() >= e), s),
    }
    for cause, guarded in sums.items():
        yield from series("epsilon", cause, EPSILONS, local_density=guarded)
    cause = "infinitely dense neighbours are left out of the mean"
    yield hypothesis("guard", cause, factor=_among_finite)
    cause = "the mean reachability is floored at {}"
    yield from series("epsilon", cause, EPSILONS, local_density=_with_floored_reach)
    cause = "the outlier factor's divisor is floored at {}"
    yield from series(
        "epsilon", cause, EPSILONS, factor=lambda e, own, around, s: around.sum() / max(len(around) * own, e)
    )
    cause = "{} is added to the point's own density"
    yield from series("epsilon", cause, EPSILONS, factor=lambda e, own, around, s: around.mean() / (own + e))


def _exponents(squares: Array, h: float) -> Array:
    return -squares / (2 * h * h)


def _without_faint(least: float, squares: Array, h: float) -> Array:
    exponents = _exponents(squares, h)
    return np.where(exponents < exponents.max(axis=1, keepdims=True) + np.log(least), -np.inf, exponents)


def _logarithm(normaliser: Callable[[int, int, Any], Any], n: int, p: int, h: float) -> Any:
    return np.log(normaliser(n, p, np.float64(h)))


def of_kernels() -> Iterator[Hypothesis]:
    yield hypothesis("formula", "the bandwidth is read as a variance", read=lambda s: replace(s, h=s.h**0.5))
    yield hypothesis("formula", "the bandwidth is squared", read=lambda s: replace(s, h=s.h**2))
    exponents: dict[str, Callable[[Array, float], Array]] = {
        "lacks its factor of 1/2": lambda squares, h: -squares / (h * h),
        "divides by 2h, not 2h^2": lambda squares, h: -squares / (2 * h),
        "divides by (2h)^2": lambda squares, h: -squares / (4 * h * h),
    }
    for how, exponent in exponents.items():
        yield hypothesis("formula", f"the exponent {how}", exponent=exponent)
    yield from series(
        "cutoff",
        "kernels are cut off at {} bandwidths",
        (3, 4, 5, 6, 7, 8, 9, 10, 12),
        exponent=lambda width, squares, h: np.where(
            squares > (width * h) ** 2, -np.inf, _exponents(squares, h)
        ),
    )
    yield from series(
        "cutoff",
        "the exponent is clipped at minus {}",
        (30, 50, 100, 500, 700),
        exponent=lambda most, squares, h: np.maximum(_exponents(squares, h), -most),
    )
    cause = "the largest kernel is taken for the sum"
    yield hypothesis("formula", cause, log_sum=partial(np.max, axis=1))
    yield from series(
        "cutoff", "kernels below {} of the largest are dropped", EPSILONS[:12], exponent=_without_faint
    )
    cause = "{} is added to the density before its logarithm is taken"
    yield from series(
        "epsilon", cause, EPSILONS, finish=lambda e, logarithm, s: np.logaddexp(logarithm, np.log(e))
    )
    normalisers: dict[str, Callable[[int, int, Any], Any]] = {
        "is that of one dimension": lambda n, p, h: n * (_TAU * h * h) ** 0.5,
        "is that of two dimensions": lambda n, p, h: n * _TAU * h * h,
        "has the power p, not p/2": lambda n, p, h: n * (_TAU * h * h) ** p,
        "has p/2 rounded down": lambda n, p, h: n * (_TAU * h * h) ** (p // 2),
        "has h, not h^2": lambda n, p, h: n * (_TAU * h) ** (p / 2),
        "has h, not h^p": lambda n, p, h: n * h * _TAU ** (p / 2),
        "lacks h": lambda n, p, h: n * _TAU ** (p / 2),
        "lacks n": lambda n, p, h: (_TAU * h * h) ** (p / 2),
        "has n - 1 for n": lambda n, p, h: max(n - 1, 1) * (_TAU * h * h) ** (p / 2),
        "is n alone": lambda n, p, h: n,
    }
    for pi in (*_SHORT_PIS, float(np.float32(np.pi))):
        normalisers[f"takes pi as {pi}"] = partial(lambda pi, n, p, h: n * (2 * pi * h * h) ** (p / 2), pi)
    for how, normaliser in normalisers.items():
        yield hypothesis("formula", f"the normaliser {how}", log_normaliser=partial(_logarithm, normaliser))
