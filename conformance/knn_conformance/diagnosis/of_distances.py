"""Hypotheses about which distance is measured."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import EPSILONS, SIZES, Hypothesis, any_way, hypothesis, series
from knn_conformance.diagnosis.situation import Array, Situation
from knn_conformance.guest.starters.generic import POWERS, pairwise

Metric = dict[str, Any]
_COSINE = {"name": "cosine"}


def power_of(metric: Metric) -> Any:
    """None for a metric that is no norm."""
    return POWERS.get(metric["name"]) or metric.get("p")


def scales_of(metric: Metric) -> Array:
    return np.array(metric.get("scales") or [1], float)


def _with(s: Situation, **changes: Any) -> Situation:
    return replace(s, metric=s.metric | changes)


def _with_power(change: Callable[[float], float], s: Situation) -> Situation:
    return _with(s, p=float(change(s.metric["p"]))) if s.metric["name"] == "minkowski" else s


def _with_scales(change: Callable[[Array, Any], Array], s: Situation) -> Situation:
    given = s.metric.get("scales")
    return _with(s, scales=change(np.array(given, float), power_of(s.metric)).tolist()) if given else s


def _norm(combine: Callable[[Array, Any], Array], z: Array, x: Array, metric: Metric) -> Array:
    """Any norm, from the signed and scaled differences and p."""
    if not power_of(metric):
        return pairwise(z, x, metric)
    d = combine((z[:, None] - x) / scales_of(metric), power_of(metric))
    return d * d if metric["name"] == "sqeuclidean" else d


def _only(name: str, measure: Callable[..., Array], *given: Any) -> Array:
    """`measure` takes the place of one metric. It gets all that is given but the metric, which is last."""
    return measure(*given[:-1]) if given[-1]["name"] == name else pairwise(*given[-3:])


def _unrooted(z: Array, x: Array, metric: Metric) -> Array:
    p = power_of(metric)
    return pairwise(z, x, metric) ** (1 if p in (None, np.inf) or metric["name"] == "sqeuclidean" else p)


def _signed(gaps: Array, p: float) -> Array:
    return np.asarray(gaps.max(axis=2, initial=0) if p == np.inf else (gaps**p).sum(axis=2) ** (1 / p))


def _over_coordinates(kept: Callable[[int], slice], z: Array, x: Array, metric: Metric) -> Array:
    part = kept(x.shape[1])
    return pairwise(z[:, part], x[:, part], metric | {"scales": (metric.get("scales") or [])[part]})


def of_norms() -> Iterator[Hypothesis]:
    yield hypothesis(
        "squared",
        "distances are not squared",
        read=lambda s: _with(s, name="euclidean") if s.metric["name"] == "sqeuclidean" else s,
    )
    yield hypothesis("squared", "the root is not taken, so distances are left squared", measure=_unrooted)
    yield hypothesis("squared", "distances are squared", bend=np.square)
    yield hypothesis("squared", "the root of each distance is taken once too often", bend=np.sqrt)
    names = ("euclidean", "manhattan", "chebyshev")
    cause = "the {} distance is used in place of the one asked for"
    yield from series(
        "metric", cause, names, read=lambda name, s: _with(s, name=name) if power_of(s.metric) else s
    )
    yield from series("metric", cause, names, read=lambda name, s: replace(s, metric={"name": name}))
    yield hypothesis("metric", "p is used whatever the metric", read=lambda s: _with(s, p=s.stated_p))
    for how, change in (("rounded down", np.floor), ("rounded", np.round), ("taken as 2", lambda p: 2)):
        yield hypothesis("metric", f"the power p is {how}", read=partial(_with_power, change))
    cause = "a power that is close to a whole number is rounded to it"
    snapped = partial(_with_power, lambda p: round(p) if abs(p - round(p)) < 1e-4 else p)
    yield hypothesis("metric", cause, read=snapped)
    yield from series(
        "metric",
        "the power p is taken as infinite from a limit of {}",
        (3, 4, 5, 8, 9, 11, 16, 17, 21, 32, 33, 50, 51, 64, 100, 101, 128, 256, 512, 1024),
        read=lambda least, s: _with_power(lambda p: np.inf if p >= least else p, s),
    )
    forms: dict[str, Callable[[Array, Any], Array]] = {
        "differences keep their sign": _signed,
        "differences keep their sign, taken from the row": lambda g, p: _signed(-g, p),
        "the root is a square root whatever p is": lambda g, p: np.sqrt((np.abs(g) ** p).sum(axis=2)),
        "the powers are averaged, not summed": lambda g, p: (np.abs(g) ** p).mean(axis=2) ** (1 / p),
        "the sizes of the differences are summed before they are squared": lambda g, p: np.abs(g).sum(axis=2),
    }
    for cause, form in forms.items():
        yield hypothesis("metric", cause, measure=partial(_norm, form))


def _without_minor(least: float, gaps: Array, p: float) -> Array:
    sizes = np.abs(gaps)
    return np.asarray(np.linalg.norm(sizes * (sizes >= least * sizes.max(axis=2, keepdims=True)), p, axis=2))


def _without_constant(
    is_equal: Callable[..., Array], keeps_some: bool, z: Array, x: Array, metric: Metric
) -> Array:
    varies = ~is_equal(x, x[0]).all(axis=0)
    varies |= len(x) == 1 or (keeps_some and not varies.any())
    return pairwise(z * varies, x * varies, metric)


def of_coordinates() -> Iterator[Hypothesis]:
    ways = [
        partial(_without_constant, test, keeps) for test in (np.equal, np.isclose) for keeps in (False, True)
    ]
    cause = "a coordinate in which the rows agree is left out, although the query differs"
    yield any_way("metric", cause, "measure", ways)
    yield from series(
        "metric",
        "differences below {} of the largest are dropped",
        EPSILONS[:12],
        measure=lambda least, *given: _norm(partial(_without_minor, least), *given),
    )
    for which, kept in (("last", lambda n: slice(n - 1)), ("first", lambda n: slice(1, n))):
        measure = partial(_over_coordinates, kept)
        yield hypothesis("metric", f"the {which} coordinate is left out of the distance", measure=measure)
    yield from series(
        "size",
        "only the first {} coordinates count",
        (2, 3, *SIZES),
        measure=lambda most, *given: _over_coordinates(lambda n: slice(most), *given),
    )
    yield from series(
        "size",
        "coordinates after the last whole group of {} are dropped",
        (2, 4, 8, 16, 32),
        measure=lambda lanes, *given: _over_coordinates(lambda n: slice(n - n % lanes or n), *given),
    )


def _mismatches(key: Callable[[Array], Any], z: Array, x: Array) -> Array:
    return np.asarray((key(z)[:, None] != key(x)).mean(axis=2))


def _as_if_bits(z: Array, x: Array) -> Array:
    return _mismatches(lambda rows: rows != 0 if np.isin(x, (0, 1)).all() else rows, z, x)


def _as_if_unit(z: Array, x: Array) -> Array:
    is_unit = np.allclose(np.linalg.norm(np.vstack([z, x]), axis=1), 1, atol=1e-3)
    return np.clip(1 - z @ x.T, 0, 2) if is_unit else pairwise(z, x, _COSINE)


def of_other_metrics() -> Iterator[Hypothesis]:
    others: list[tuple[str, str, Callable[[Array, Array], Array]]] = [
        ("dot", "the dot product is not negated", lambda z, x: z @ x.T),
        ("dot", "the distance is 1 minus the dot product", lambda z, x: 1 - z @ x.T),
        ("cosine", "vectors are not normalised for the cosine", lambda z, x: 1 - z @ x.T),
        ("cosine", "the cosine's sign is lost", lambda z, x: 1 - np.abs(1 - pairwise(z, x, _COSINE))),
        ("cosine", "cosine distances are cut off at 1", lambda z, x: np.minimum(pairwise(z, x, _COSINE), 1)),
        ("hamming", "hamming is a count, not a fraction", lambda z, x: 1.0 * (z[:, None] != x).sum(axis=2)),
        (
            "hamming",
            "hamming takes close values as equal",
            lambda z, x: 1 - np.isclose(z[:, None], x).mean(axis=2),
        ),
        ("hamming", "hamming compares in float32", partial(_mismatches, np.float32)),
        ("hamming", "hamming takes every value but 0 as 1", partial(_mismatches, lambda rows: rows != 0)),
        ("hamming", "hamming tells -0 from 0", partial(_mismatches, lambda rows: rows.view(np.int64))),
        (
            "hamming",
            "hamming compares values as bytes",
            partial(_mismatches, lambda rows: np.trunc(rows) % 256),
        ),
        (
            "hamming",
            "hamming counts in a byte, which wraps",
            lambda z, x: (z[:, None] != x).sum(axis=2) % 256 / x.shape[1],
        ),
        ("hamming", "hamming takes the queries for bits when the rows are", _as_if_bits),
        ("cosine", "vectors of almost unit length are not normalised", _as_if_unit),
        ("precomputed", "given distances lose their sign", lambda z, x: np.abs(z)),
        ("precomputed", "negative distances are taken as 0", lambda z, x: np.maximum(z, 0)),
        ("precomputed", "the given matrix is read transposed", lambda z, x: z.T if len(z) == len(z.T) else z),
        ("precomputed", "the given matrix is taken as symmetric", lambda z, x: np.triu(z) + np.triu(z, 1).T),
    ]
    for name, cause, measure in others:
        yield hypothesis("metric", cause, measure=partial(_only, name, measure))

    def cosine(lengths: Callable[[float, Array, Array], Array], epsilon: float, z: Array, x: Array) -> Array:
        return np.asarray(
            1 - z @ x.T / lengths(epsilon, np.linalg.norm(z, axis=1), np.linalg.norm(x, axis=1))
        )

    guards: dict[str, Callable[[float, Array, Array], Array]] = {
        "{} is added to the product of the lengths": lambda e, a, b: np.outer(a, b) + e,
        "{} is added to each length": lambda e, a, b: np.outer(a + e, b + e),
        "the product of the lengths is floored at {}": lambda e, a, b: np.maximum(np.outer(a, b), e),
        "each length is floored at {}": lambda e, a, b: np.outer(np.maximum(a, e), np.maximum(b, e)),
    }
    for cause, guard in guards.items():
        yield from series(
            "epsilon", cause, EPSILONS, measure=partial(_only, "cosine", partial(cosine, guard))
        )


def of_scales() -> Iterator[Hypothesis]:
    changes: dict[str, Callable[[Array, Any], Any]] = {
        "the scales are ignored": lambda scales, p: scales**0,
        "differences are multiplied by the scales, not divided": lambda scales, p: 1 / scales,
        "the scales divide the powers, not the differences": lambda scales, p: scales ** (1 / p),
        "the scales multiply the powers": lambda scales, p: scales ** (-1 / p),
        "scales that are all equal are ignored": lambda scales, p: scales ** bool(np.ptp(scales)),
        "two or more scales that are all equal are ignored": lambda scales, p: (
            scales ** bool(np.ptp(scales) or len(scales) == 1)
        ),
        "the scales are squared": lambda scales, p: scales**2,
        "the scales are applied in reverse order": lambda scales, p: scales[::-1],
        "the first scale is used for every coordinate": lambda scales, p: scales**0 * scales[:1],
    }
    for cause, change in changes.items():
        yield hypothesis("scales", cause, read=partial(_with_scales, change))
    cause = "{} is added to each scale"
    yield from series(
        "epsilon", cause, EPSILONS, read=lambda e, s: _with_scales(lambda scales, p: scales + e, s)
    )
