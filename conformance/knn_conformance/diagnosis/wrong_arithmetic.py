"""Hypotheses about precision, cancellation, and small changes to distances and results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.hypothesis import DECIMALS, EPSILONS, Hypotheses, Step, swapping, swapping_for
from knn_conformance.diagnosis.simulation_setup import Array, PlainMetric, SimulationSetup

FLOAT32 = {"precision": "float32"}
EXPANDED = {"arithmetic": "expanded"}


def _single(values: Any) -> Array:
    return np.asarray(values, np.float32).astype(float)


def _on_points(change: Callable[[Array], Array], s: SimulationSetup) -> SimulationSetup:
    return replace(s, z=change(s.z), x=change(s.x))


def _in_float32(z: Array, x: Array, metric: PlainMetric) -> Array:
    p = metric.p
    if not p or p == np.inf or metric.box:
        return _single(metric.between(_single(z), _single(x)))
    gaps = np.abs(np.float32(x) - np.float32(z[:, None])) / np.float32(metric.divisors)
    powers = (gaps**p).sum(axis=2)
    return np.asarray(powers if metric.is_squared else powers ** (1 / p), float)


def precision() -> Hypotheses:
    yield from swapping("read", {"float32-inputs": partial(_on_points, _single)}, FLOAT32)
    yield from swapping("measure", {"float32-arithmetic": _in_float32}, FLOAT32)
    yield from swapping("bend", {"float32-distances": _single}, FLOAT32)
    yield from swapping("rank_by", {"float32-comparison": _single}, FLOAT32)
    yield from swapping("read", {"float32-targets": lambda s: replace(s, y=_single(s.y))}, FLOAT32)
    yield from swapping("finish", {"float32-result": lambda values, s: _single(values)}, FLOAT32)
    yield from swapping("bend", {"float16-distances": lambda d: np.float16(d).astype(float)})
    yield from swapping("read", {"coordinates-truncated": partial(_on_points, np.trunc)})
    yield from swapping("bend", {"distances-truncated": np.trunc})


def _expanded(dtype: type, order: int, clamp: bool, z: Array, x: Array, metric: PlainMetric) -> Array:
    if metric.inverse_covariance:
        factor = np.linalg.cholesky(metric.inverse_covariance)
        z, x = z @ factor, x @ factor
    elif metric.p != 2 or metric.box:
        return metric.between(z, x)
    z, x = (np.asarray(points / metric.divisors, dtype) for points in (z, x))
    terms: list[Array] = [(z * z).sum(axis=1)[:, None], (x * x).sum(axis=1), -2 * (z @ x.T)]
    squares: Array = terms[order - 2] + terms[order - 1] + terms[order]
    squares = np.maximum(squares, 0) if clamp else squares
    return (squares if metric.is_squared else np.sqrt(squares)).astype(float)


def _expanded_forms(dtype: type) -> list[Step]:
    return [partial(_expanded, dtype, order, clamp) for order in range(3) for clamp in (True, False)]


def _scaled_first(divide: Step, s: SimulationSetup) -> SimulationSetup:
    scaled = _on_points(lambda points: divide(points, s.metric.divisors * s.h), s)
    return replace(scaled, metric=replace(s.metric, scales=None), h=1.0, unit=s.h)


def cancellation() -> Hypotheses:
    yield from swapping("measure", {"expanded-form": _expanded_forms(float)}, EXPANDED)
    yield from swapping("measure", {"expanded-form-float32": _expanded_forms(np.float32)}, FLOAT32 | EXPANDED)
    divisions: list[Step] = [np.divide, lambda points, by: points * (1 / by)]
    yield from swapping(
        "read", {"scaled-before-subtracting": [partial(_scaled_first, way) for way in divisions]}
    )
    centred = {"centred-first": lambda s: _on_points(lambda points: points - s.x.mean(axis=0), s)}
    yield from swapping("read", centred, {"arithmetic": "wide"})


def _to_decimals(decimals: int, values: Array) -> Array:
    """NumPy's own rounding overflows on the largest numbers."""
    return np.where(np.abs(values) < 1e290, np.round(values, decimals), values)


def small_changes() -> Hypotheses:
    changes: dict[str, Step] = {
        "distances-epsilon-added": np.add,
        "distances-floored": np.maximum,
        "root-epsilon-added": lambda e, d: np.sqrt(d * d + e),
    }
    yield from swapping_for(EPSILONS, "bend", changes)
    yield from swapping_for(
        DECIMALS, "rank_by", {"comparison-rounded": [_to_decimals, lambda n, d: d.round(n)]}
    )
    yield from swapping_for(DECIMALS, "bend", {"distances-rounded": _to_decimals})
    points = {"coordinates-rounded": lambda n, s: _on_points(partial(_to_decimals, n), s)}
    yield from swapping_for(DECIMALS, "read", points)


def results() -> Hypotheses:
    changes = {
        "result-negated": lambda v, s: -v,
        "result-transposed": lambda v, s: v.T,
        "result-logarithm": lambda v, s: np.log(v),
        "result-exponential": lambda v, s: np.exp(v),
        "result-squared": lambda v, s: v * v,
        "result-rooted": lambda v, s: np.sqrt(v),
        "result-truncated": lambda v, s: np.trunc(v),
        "result-at-least-1": lambda v, s: np.maximum(v, 1),
        "infinite-result-as-1": lambda v, s: np.where(np.isinf(v), 1, v),
    }
    yield from swapping("finish", changes)
    yield from swapping_for(DECIMALS, "finish", {"result-rounded": lambda n, v, s: _to_decimals(n, v)})
    small = {
        "result-epsilon-added": lambda e, v, s: v + e,
        "result-floored": lambda e, v, s: np.maximum(v, e),
    }
    yield from swapping_for(EPSILONS, "finish", small)
