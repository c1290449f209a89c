"""Hypotheses about precision, cancellation, and small changes to distances and results."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import DECIMALS, EPSILONS, Hypothesis, Model, hypothesis, series
from knn_conformance.diagnosis.of_distances import Metric, power_of, scales_of
from knn_conformance.diagnosis.situation import Array, Situation
from knn_conformance.guest.starters.generic import pairwise

CANCELLATION = "cancellation in the expanded form |z|^2 + |x|^2 - 2 z.x"
_FLOAT32 = {"precision": "float32"}
_EXPANDED = {"arithmetic": "expanded"}


def single(values: Any) -> Any:
    return np.asarray(values, np.float32).astype(float)


def _expanded(order: int, dtype: Any, clamp: bool, z: Array, x: Array, metric: Metric) -> Array:
    if power_of(metric) != 2:
        return pairwise(z, x, metric)
    z, x = (np.asarray(points / scales_of(metric), dtype) for points in (z, x))
    terms = [(z * z).sum(axis=1)[:, None], (x * x).sum(axis=1), -2 * (z @ x.T)]
    squares: Array = terms[order - 2] + terms[order - 1] + terms[order]
    squares = np.maximum(squares, 0) if clamp else squares
    return (squares if metric["name"] == "sqeuclidean" else np.sqrt(squares)).astype(float)


def _in_float32(z: Array, x: Array, metric: Metric) -> Array:
    p = power_of(metric)
    if p in (None, np.inf):
        return np.asarray(single(pairwise(single(z), single(x), metric)))
    gaps = np.abs(np.float32(x) - np.float32(z[:, None])) / np.float32(scales_of(metric))
    powers = (gaps**p).sum(axis=2)
    return np.asarray(powers if metric["name"] == "sqeuclidean" else powers ** (1 / p), float)


def _on_points(change: Callable[[Array], Array], s: Situation) -> Situation:
    return replace(s, z=change(s.z), x=change(s.x))


def _scaled_first(divide: Callable[[Array, Array], Array], s: Situation) -> Situation:
    scaled = _on_points(lambda points: divide(points, scales_of(s.metric) * s.h), s)
    return replace(scaled, metric=s.metric | {"scales": []}, h=1.0, unit=s.h)


def of_precision() -> Iterator[Hypothesis]:
    steps: dict[str, dict[str, Any]] = {
        "the inputs are rounded to float32": {"read": partial(_on_points, single)},
        "distances are computed in float32": {"measure": _in_float32},
        "distances are rounded to float32": {"bend": single},
        "distances are compared in float32": {"rank_by": single},
        "targets are rounded to float32": {"read": lambda s: replace(s, y=single(s.y))},
        "the result is rounded to float32": {"finish": lambda values, s: single(values)},
    }
    for cause, step in steps.items():
        yield hypothesis("float32", cause, _FLOAT32, **step)
    yield hypothesis(
        "rounding", "distances are rounded to float16", bend=lambda d: np.float16(d).astype(float)
    )
    yield hypothesis("rounding", "coordinates are truncated to integers", read=partial(_on_points, np.trunc))
    yield hypothesis("rounding", "distances are truncated to integers", bend=np.trunc)


def of_cancellation() -> Iterator[Hypothesis]:
    for dtype, cause, keys in (
        (float, CANCELLATION, {}),
        (np.float32, f"{CANCELLATION}, in float32", _FLOAT32),
    ):
        forms = [partial(_expanded, order, dtype, clamp) for order in range(3) for clamp in (True, False)]
        yield Hypothesis("expanded", cause, tuple(Model(measure=form) for form in forms), keys | _EXPANDED)
    divisions = (np.divide, lambda points, by: points * (1 / by))
    models = tuple(Model(read=partial(_scaled_first, divide)) for divide in divisions)
    yield Hypothesis("cancellation", "points are scaled before they are subtracted, which cancels", models)
    yield hypothesis(
        "cancellation",
        "points are centred first, so that a far row costs the near ones their digits",
        {"arithmetic": "wide"},
        read=lambda s: _on_points(lambda points: points - s.x.mean(axis=0), s),
    )


def _to_decimals(decimals: int, values: Array) -> Array:
    return np.where(np.abs(values) < 1e290, np.round(values, decimals), values)


def _to_digits(digits: int, d: Array) -> Array:
    return np.array([float(f"{value:.{digits}g}") for value in d])


def of_small_changes() -> Iterator[Hypothesis]:
    changes: dict[str, Callable[[float, Array], Array]] = {
        "{} is added to each distance": np.add,
        "distances are floored at {}": np.maximum,
        "{} is added under the root": lambda e, d: np.sqrt(d * d + e),
        "distances below {} are taken as 0": lambda e, d: np.where(np.abs(d) < e, 0, d),
    }
    for cause, change in changes.items():
        yield from series("epsilon", cause, EPSILONS, bend=change)
    yield from series("rounding", "distances are compared to {} decimals", DECIMALS, rank_by=_to_decimals)
    # NumPy's own rounding overflows on the largest numbers.
    yield from series(
        "rounding", "distances are compared to {} decimals", DECIMALS, rank_by=lambda n, d: d.round(n)
    )
    yield from series("rounding", "distances are rounded to {} decimals", DECIMALS, bend=_to_decimals)
    yield from series("rounding", "distances are compared to {} digits", DECIMALS, rank_by=_to_digits)


def of_rounded_inputs() -> Iterator[Hypothesis]:
    for whose, names in (
        ("coordinates", "zx"),
        ("the training rows", "x"),
        ("queries", "z"),
        ("targets", "y"),
    ):
        cause = f"{whose} are rounded to {{}} decimals"
        yield from series("rounding", cause, DECIMALS, read=partial(_rounded, names))


def _rounded(names: str, decimals: int, s: Situation) -> Situation:
    changes: dict[str, Any] = {name: _to_decimals(decimals, getattr(s, name)) for name in names}
    return replace(s, **changes)


def of_results() -> Iterator[Hypothesis]:
    changes: list[tuple[str, str, Callable[[Array, Situation], Array]]] = [
        ("output", "is negated", lambda v, s: -v),
        ("output", "is the reciprocal of the one due", lambda v, s: 1 / v),
        ("output", "is transposed", lambda v, s: v.T),
        ("output", "is the logarithm of the one due", lambda v, s: np.log(v)),
        ("output", "is the exponential of the one due", lambda v, s: np.exp(v)),
        ("output", "is made symmetric", lambda v, s: np.maximum(v, v.T)),
        ("output", "has no column for a class without rows", lambda v, s: v[:, np.unique(s.labels)]),
        ("squared", "is squared", lambda v, s: v * v),
        ("squared", "is the root of the one due: unsquared for squared", lambda v, s: np.sqrt(v)),
        ("rounding", "is truncated to an integer", lambda v, s: np.trunc(v)),
        ("guard", "is never below 1", lambda v, s: np.maximum(v, 1)),
        ("guard", "is never below 0", lambda v, s: np.maximum(v, 0)),
        ("guard", "is 1 where it should be infinite", lambda v, s: np.where(np.isinf(v), 1, v)),
        ("guard", "is NaN where it should be 0", lambda v, s: np.where(v == 0, np.nan, v)),
    ]
    for kind, how, change in changes:
        yield hypothesis(kind, f"the result {how}", finish=change)
    yield from series(
        "rounding",
        "the result is rounded to {} decimals",
        DECIMALS,
        finish=lambda n, v, s: _to_decimals(n, v),
    )
    small: dict[str, Callable[[float, Array, Situation], Array]] = {
        "{} is added to the result": lambda e, v, s: v + e,
        "the result is floored at {}": lambda e, v, s: np.maximum(v, e),
        "results below {} are given as 0": lambda e, v, s: np.where(np.abs(v) < e, 0, v),
    }
    for cause, finish in small.items():
        yield from series("epsilon", cause, EPSILONS, finish=finish)
