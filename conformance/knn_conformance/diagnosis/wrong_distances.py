"""Hypotheses about which distance is measured."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.hypothesis import EPSILONS, SIZES, Hypotheses, Step, swapping, swapping_for
from knn_conformance.diagnosis.simulation_setup import Array, PlainMetric, SimulationSetup
from knn_conformance.diagnosis.wrong_rarer_metrics import rarer_metrics
from knn_conformance.metrics import METRIC_KINDS
from knn_conformance.metrics.cosine import Cosine
from knn_conformance.metrics.dot import Dot
from knn_conformance.metrics.hamming import Hamming
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.metrics.precomputed import Precomputed
from knn_reference.metrics import DEFINITIONS, POWERS

_PLAIN_METRICS = {
    name: PlainMetric(name, POWERS.get(name))
    for name, kind in METRIC_KINDS.items()
    if not (DEFINITIONS[name].needs or kind.is_given)
}
_COSINE = _PLAIN_METRICS[Cosine.name]
_LARGE_POWERS = (3, 4, 5, 8, 9, 11, 16, 17, 21, 32, 33, 50, 51, 64, 100, 101, 128, 256, 512, 1024)


def _with_power(change: Callable[[float], float], s: SimulationSetup) -> SimulationSetup:
    p = s.metric.p
    return replace(s, metric=replace(s.metric, p=float(change(p)))) if p and s.metric.kind.takes_power else s


def _as_norm(name: str, s: SimulationSetup) -> SimulationSetup:
    other = replace(_PLAIN_METRICS[name], scales=s.metric.scales, box=s.metric.box)
    return replace(s, metric=other) if s.metric.p else s


def _as_other(name: str, s: SimulationSetup) -> SimulationSetup:
    """A mistake that has a code of its own is left to that."""
    is_named = (s.metric.name, name) == ("correlation", Cosine.name) or (
        s.metric.box and METRIC_KINDS[name].is_norm
    )
    return s if is_named else replace(s, metric=_PLAIN_METRICS[name])


def _norm(combine: Step, z: Array, x: Array, metric: PlainMetric) -> Array:
    """Any norm, from the signed and scaled differences and p."""
    if not metric.p:
        return metric.between(z, x)
    gaps = z[:, None] - x
    if metric.box:
        gaps -= metric.box * np.rint(gaps / metric.box)
    d: Array = combine(gaps / metric.divisors, metric.p)
    return d * d if metric.is_squared else d


def _unrooted(z: Array, x: Array, metric: PlainMetric) -> Array:
    p = metric.p
    return metric.between(z, x) ** (1 if not p or p == np.inf or metric.is_squared else p)


def _signed(sign: int, gaps: Array, p: float) -> Array:
    gaps = sign * gaps
    return np.asarray(gaps.max(axis=2, initial=0) if p == np.inf else (gaps**p).sum(axis=2) ** (1 / p))


def norms() -> Hypotheses:
    rooted = {"distances-not-squared": lambda z, x, m: m.between(z, x) ** (0.5 if m.is_squared else 1)}
    yield from swapping("measure", rooted)
    yield from swapping("measure", {"root-not-taken": _unrooted})
    yield from swapping("bend", {"distances-squared": np.square, "root-taken-twice": np.sqrt})
    ways: list[Step] = [_as_norm, _as_other]
    yield from swapping_for(_PLAIN_METRICS, "read", {"other-metric": ways})
    powers: dict[str, Step] = {
        "p-always-used": lambda s: replace(s, metric=replace(s.metric, p=s.stated_p or s.metric.p)),
        "p-truncated": partial(_with_power, np.floor),
        "p-snapped": partial(_with_power, lambda p: round(p) if abs(p - round(p)) < 1e-4 else p),
    }
    yield from swapping("read", powers)
    infinite = {"p-infinite": lambda least, s: _with_power(lambda p: np.inf if p >= least else p, s)}
    yield from swapping_for(_LARGE_POWERS, "read", infinite)
    forms: dict[str, Step | list[Step]] = {
        "signed-differences": [partial(_norm, partial(_signed, sign)) for sign in (1, -1)],
        "square-root-for-any-p": partial(_norm, lambda g, p: np.sqrt((np.abs(g) ** p).sum(axis=2))),
        "powers-averaged": partial(_norm, lambda g, p: (np.abs(g) ** p).mean(axis=2) ** (1 / p)),
    }
    yield from swapping("measure", forms)


def _by_largest(gaps: Array, p: float) -> Array:
    largest = np.abs(gaps).max(axis=2)
    return np.asarray(largest * np.linalg.norm(gaps / (largest + (largest == 0))[..., None], p, axis=2))


def _by_hypot(gaps: Array, p: float) -> Array:
    return np.asarray(np.hypot.reduce(np.abs(gaps), axis=2) if p == 2 else np.linalg.norm(gaps, p, axis=2))


def rescaling() -> Hypotheses:
    ways: list[Step] = [partial(_norm, _by_largest), partial(_norm, _by_hypot)]
    yield from swapping("measure", {"rescaled-norm": ways}, {"arithmetic": "rescaled"})


def _over(kept: slice, z: Array, x: Array, metric: PlainMetric) -> Array:
    return metric.on_columns(range(x.shape[1])[kept]).between(z[:, kept], x[:, kept])


def _in_whole_groups(lanes: int, z: Array, x: Array, metric: PlainMetric) -> Array:
    return _over(slice(x.shape[1] // lanes * lanes or None), z, x, metric)


def _without_minor(least: float, gaps: Array, p: float) -> Array:
    sizes = np.abs(gaps)
    return np.asarray(np.linalg.norm(sizes * (sizes >= least * sizes.max(axis=2, keepdims=True)), p, axis=2))


def _without_constant(is_equal: Step, keeps_some: bool, z: Array, x: Array, metric: PlainMetric) -> Array:
    varies = ~is_equal(x, x[0]).all(axis=0)
    varies |= len(x) == 1 or (keeps_some and not varies.any())
    return metric.between(z * varies, x * varies)


def coordinates() -> Hypotheses:
    tests: list[Step] = [np.equal, np.isclose]
    dropped: dict[str, Step | list[Step]] = {
        "constant-coordinate-dropped": [
            partial(_without_constant, test, some) for test in tests for some in (False, True)
        ],
        "last-coordinate-dropped": partial(_over, slice(-1)),
        "first-coordinate-dropped": partial(_over, slice(1, None)),
    }
    yield from swapping("measure", dropped)
    minor = {"small-differences-dropped": lambda least, *given: _norm(partial(_without_minor, least), *given)}
    yield from swapping_for(EPSILONS[:12], "measure", minor)
    capped = {"coordinates-capped": lambda most, *given: _over(slice(most), *given)}
    yield from swapping_for((2, 3, *SIZES), "measure", capped)
    yield from swapping_for((2, 4, 8, 16, 32), "measure", {"coordinate-tail-dropped": _in_whole_groups})


def _in_place_of(kind: type[MetricKind], formulas: dict[str, Step]) -> dict[str, Step]:
    """Steps that measure one metric by these formulas, which get all that a step does but the metric."""

    def measure(formula: Step, *given: Any) -> Any:
        *_, z, x, metric = given
        return formula(*given[:-1]) if isinstance(metric.kind, kind) else metric.between(z, x)

    return {code: partial(measure, formula) for code, formula in formulas.items()}


def _mismatches(key: Step, z: Array, x: Array) -> Array:
    return np.asarray((key(z)[:, None] != key(x)).mean(axis=2))


def _lengths(points: Array) -> Array:
    return np.asarray(np.linalg.norm(points, axis=1))


def _as_if_unit(z: Array, x: Array) -> Array:
    is_unit = np.allclose(_lengths(np.vstack([z, x])), 1, atol=1e-3)
    return np.clip(1 - z @ x.T, 0, 2) if is_unit else _COSINE.between(z, x)


def _guarded_cosine(product: Step) -> Step:
    return lambda epsilon, z, x: 1 - z @ x.T / product(epsilon, _lengths(z), _lengths(x))


_WRONG_FORMULAS: dict[type[MetricKind], dict[str, Step]] = {
    Dot: {"dot-not-negated": lambda z, x: z @ x.T, "dot-from-one": lambda z, x: 1 - z @ x.T},
    Cosine: {
        "cosine-not-normalised": lambda z, x: 1 - z @ x.T,
        "cosine-query-not-normalised": lambda z, x: 1 - z @ (x.T / _lengths(x)),
        "cosine-rows-not-normalised": lambda z, x: 1 - (z / _lengths(z)[:, None]) @ x.T,
        "cosine-similarity": lambda z, x: 1 - _COSINE.between(z, x),
        "cosine-cut-at-one": lambda z, x: np.minimum(_COSINE.between(z, x), 1),
        "cosine-almost-unit": _as_if_unit,
    },
    Hamming: {
        "hamming-count": lambda z, x: 1.0 * (z[:, None] != x).sum(axis=2),
        "hamming-close-as-equal": lambda z, x: 1 - np.isclose(z[:, None], x).mean(axis=2),
        "hamming-in-float32": partial(_mismatches, np.float32),
        "hamming-as-bits": partial(_mismatches, np.bool_),
        "hamming-count-wraps": lambda z, x: (z[:, None] != x).sum(axis=2) % 256 / x.shape[1],
        "hamming-queries-as-bits": lambda z, x: _mismatches(
            np.bool_ if np.isin(x, (0, 1)).all() else np.array, z, x
        ),
    },
    Precomputed: {
        "given-negatives-zeroed": lambda z, x: np.maximum(z, 0),
        "given-transposed": lambda z, x: z.T if len(z) == len(z.T) else z,
        "given-as-symmetric": lambda z, x: np.triu(z) + np.triu(z, 1).T,
    },
}


def other_metrics() -> Hypotheses:
    yield from rarer_metrics()
    for kind, formulas in _WRONG_FORMULAS.items():
        yield from swapping("measure", _in_place_of(kind, formulas))
    guards = {
        "length-product-epsilon-added": _guarded_cosine(lambda e, a, b: np.outer(a, b) + e),
        "lengths-epsilon-added": _guarded_cosine(lambda e, a, b: np.outer(a + e, b + e)),
        "length-product-floored": _guarded_cosine(lambda e, a, b: np.maximum(np.outer(a, b), e)),
        "lengths-floored": _guarded_cosine(lambda e, a, b: np.outer(np.maximum(a, e), np.maximum(b, e))),
    }
    yield from swapping_for(EPSILONS, "measure", _in_place_of(Cosine, guards))


def _with_scales(change: Step, s: SimulationSetup) -> SimulationSetup:
    if not s.metric.scales:
        return s
    return replace(s, metric=replace(s.metric, scales=tuple(change(s.metric.divisors, s.metric.p))))


def scales() -> Hypotheses:
    changes: dict[str, Step | list[Step]] = {
        "scales-ignored": partial(_with_scales, lambda by, p: ()),
        "scales-multiply": partial(_with_scales, lambda by, p: 1 / by),
        "scales-divide-powers": partial(_with_scales, lambda by, p: by ** (1 / p)),
        "scales-multiply-powers": partial(_with_scales, lambda by, p: by ** (-1 / p)),
        "equal-scales-ignored": [
            partial(_with_scales, lambda by, p: by if np.ptp(by) else ()),
            partial(_with_scales, lambda by, p: by if np.ptp(by) or len(by) == 1 else ()),
        ],
    }
    yield from swapping("read", changes)
    added = {"scales-epsilon-added": lambda e, s: _with_scales(lambda by, p: by + e, s)}
    yield from swapping_for(EPSILONS, "read", added)
