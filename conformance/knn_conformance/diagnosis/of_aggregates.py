"""Hypotheses about weights, averages and centroids."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import (
    EPSILONS,
    Hypothesis,
    Model,
    any_way,
    guarded_weights,
    hypothesis,
    reading,
    series,
    weighted_median,
)
from knn_conformance.diagnosis.of_arithmetic import single
from knn_conformance.diagnosis.situation import Array, Situation
from knn_conformance.spec.declaration import AVERAGES


def _with_power(factor: float) -> tuple[Model, ...]:
    """The weights' power is off by a factor, before the guard or after it."""
    before = Model(read=lambda s: replace(s, weight_power=s.weight_power * factor))
    return before, Model(weigh=lambda divisors, s: guarded_weights(divisors, s) ** factor)


def _coincident_or_guarded(divisors: Array, s: Situation) -> Array:
    return guarded_weights(divisors, s if divisors.all() else replace(s, zero_distance="coincident"))


def _without_light(least: float, divisors: Array, s: Situation) -> Array:
    w = guarded_weights(divisors, s)
    return np.asarray(w * (w >= least * w.max(initial=0)))


def of_weights() -> Iterator[Hypothesis]:
    yield hypothesis("weights", "the weights are ignored", read=reading(weight_power=0))
    yield Hypothesis("squared", "the weights are unsquared where they should be squared", _with_power(0.5))
    yield Hypothesis("squared", "the weights are squared once too often", _with_power(2))
    yield hypothesis("weights", "the weights are the distances, not their reciprocals", weigh=lambda d, s: d)
    yield hypothesis(
        "float32", "the weights are rounded to float32", weigh=lambda d, s: single(guarded_weights(d, s))
    )
    rule = {"zero_distance": "coincident"}
    models = Model(read=reading(**rule)), Model(weigh=_coincident_or_guarded)
    yield Hypothesis("guard", "only coincident rows count when there are any", models, rule)
    guards: dict[str, Callable[[Array, Situation], Any]] = {
        "nothing guards the weight of a zero distance": lambda d, s: 1 / d,
        "rows at distance 0 get no weight": lambda d, s: np.where(d == 0, 0, 1 / d),
        "rows at distance 0 get the weight 1": lambda d, s: np.where(d == 0, 1, 1 / d),
        "only the first coincident row counts": lambda d, s: np.eye(len(d))[0] if d[0] == 0 else 1 / d,
        "on a row, the neighbours beyond the guard get no weight": lambda d, s: (
            (w := guarded_weights(d, s)) * (d.all() or w == w.max())
        ),
        "the guard is applied only where a distance is 0": lambda d, s: (
            1 / d if d.all() else guarded_weights(d, s)
        ),
        "the guard is applied to d, not to its square": lambda d, s: (
            guarded_weights(d ** (1 / s.weight_power), s) ** s.weight_power
        ),
    }
    for cause, weigh in guards.items():
        yield hypothesis("guard", cause, weigh=weigh)
    for name, cause in (
        ("floor", "the weight's divisor is floored at {:g}"),
        ("add", "{:g} is added to the weight's divisor"),
    ):
        for epsilon in (*EPSILONS, 1.0):
            rule = {"zero_distance": f"{name}:{epsilon}"}
            yield hypothesis("epsilon", cause.format(epsilon), rule, read=reading(**rule))
    cause = "a divisor of exactly 0, and no other, becomes {}"
    yield from series("epsilon", cause, EPSILONS, weigh=lambda e, d, s: 1 / (d + e * (d == 0)))
    cause = "weights below {} of the largest are dropped"
    yield from series("epsilon", cause, EPSILONS, weigh=_without_light)
    cause = "rows nearer than {} count as coincident"
    yield from series(
        "epsilon", cause, EPSILONS, weigh=lambda e, d, s: guarded_weights(d * (d >= e**s.weight_power), s)
    )


def of_divisors() -> Iterator[Hypothesis]:
    by_k = [lambda w, s: s.k or 1, lambda w, s: np.float64(s.k), lambda w, s: min(s.k, len(s.x)) or 1]
    cause = "the sum is divided by k, not by the number or the weight of the neighbours"
    yield Hypothesis("divisor", cause, tuple(Model(divisor=divisor) for divisor in by_k))
    divisors: dict[str, Callable[[Array, Situation], Any]] = {
        "the sum is divided by the number of neighbours, not by their weight": lambda w, s: len(w) or 1,
        "the sum is divided by the number of rows": lambda w, s: len(s.x),
        "the sum is not divided": lambda w, s: 1,
        "an empty neighbourhood is divided by zero": lambda w, s: w.sum(),
        "the divisor is raised to at least 1": lambda w, s: max(w.sum(), 1),
    }
    for cause, divisor in divisors.items():
        yield hypothesis("divisor", cause, divisor=divisor)
    yield from series(
        "epsilon", "{} is added to the divisor", (*EPSILONS, 1.0), divisor=lambda e, w, s: w.sum() + e
    )
    yield from series(
        "epsilon", "the divisor is floored at {}", EPSILONS, divisor=lambda e, w, s: max(w.sum(), e)
    )


def _one_middle(middle: Callable[[int], int], values: Array, w: Array, s: Situation) -> Any:
    return weighted_median(values, w, s) if s.weight_power else np.sort(values)[middle(len(values))]


def _one_weight_each(step: int, values: Array, w: Array, s: Situation) -> tuple[Array, Array]:
    _, kept = np.unique(values[::step], return_index=True)
    return values[::step][kept], w[::step][kept]


def _one_of_each_pair(values: Array, w: Array, s: Situation) -> tuple[Array, Array]:
    kept = np.unique(np.column_stack([values, w]), axis=0)
    return kept[:, 0], kept[:, 1]


def _near_half(
    tolerance: tuple[float, float], share: float, only_past: bool, values: Array, w: Array, s: Situation
) -> Any:
    """Close to half the weight, it goes this share of the way to the next target."""
    order, (absolute, relative) = np.argsort(values), tolerance
    gaps = np.abs(np.cumsum(w[order]) - w.sum() / 2)
    is_close = gaps <= absolute + relative * w.sum() / 2
    close = np.flatnonzero((is_close & ((not only_past) | (np.cumsum(w[order]) >= w.sum() / 2)))[:-1])
    if not (s.weight_power and len(close)):
        return weighted_median(values, w, s)
    return np.array([1 - share, share]) @ values[order][close[0] :][:2]


def _plain_median_if(holds: Callable[[Array], Any], values: Array, w: Array, s: Situation) -> Any:
    return np.median(values) if holds(w) else weighted_median(values, w, s)


def of_medians() -> Iterator[Hypothesis]:
    for name, middle in (("lower", lambda n: (n - 1) // 2), ("upper", lambda n: n // 2)):
        cause = f"an even median is the {name} middle value, not the mean of the two"
        yield hypothesis("average", cause, median=partial(_one_middle, middle))
    cause = "the median's weights are not sorted along with the targets"
    yield hypothesis("average", cause, median=lambda values, w, s: weighted_median(np.sort(values), w, s))
    tolerances = ((1e-8, 1e-5), (1e-8, 0), (1e-12, 0), (0, 1e-5), (0, 1e-9))
    ways = [partial(_near_half, *way) for way in product(tolerances, (0.5, 0), (False, True))]
    yield any_way("average", "a running weight that is only close to half counts as half", "median", ways)
    conditions: dict[str, Callable[[Array], Any]] = {
        "the weights are close, as all tiny ones are": lambda w: np.allclose(w, w[0]),
        "the query is on a row": lambda w: not w.all(),
    }
    for when, holds in conditions.items():
        cause = f"the median ignores the weights when {when}"
        yield hypothesis("average", cause, median=partial(_plain_median_if, holds))


def of_averages() -> Iterator[Hypothesis]:
    ways = [partial(_one_weight_each, step) for step in (1, -1)]
    yield any_way("average", "a repeated target counts once", "pool", ways)
    yield hypothesis(
        "average", "neighbours with equal targets and weights count once", pool=_one_of_each_pair
    )
    yield hypothesis(
        "average", "targets of 0 are left out", pool=lambda values, w, s: (values, w * (values != 0))
    )
    cause = "the logarithm of a target is taken as log1p(y - 1), which loses small ones"
    yield hypothesis("average", cause, logarithm=lambda values: np.log1p(values - 1))
    cause = "the {} average is taken, whichever is due"
    yield from series("average", cause, AVERAGES, read=lambda name, s: replace(s, average=name))
    yield hypothesis(
        "rounding", "targets are truncated to integers", read=lambda s: replace(s, y=np.trunc(s.y))
    )
    yield from series(
        "epsilon", "{} is added to each target", EPSILONS, read=lambda e, s: replace(s, y=s.y + e)
    )
    cause = "each target is floored at {}"
    yield from series("epsilon", cause, EPSILONS, read=lambda e, s: replace(s, y=np.maximum(s.y, e)))


def of_centroids() -> Iterator[Hypothesis]:
    centres: dict[str, Callable[[Array, Situation], Array]] = {
        "a class's centre is its median, not its mean": lambda members, s: np.median(members, axis=0),
        "a class's centre is its sum, not its mean": lambda members, s: members.sum(axis=0),
        "a class's sum is divided by the number of all rows": lambda members, s: (
            members.sum(axis=0) / len(s.x)
        ),
        "a class's centre is the middle of its range": lambda members, s: (
            (members.min(0) + members.max(0)) / 2
        ),
        "duplicate rows count once in a class's mean": lambda members, s: np.unique(members, axis=0).mean(
            axis=0
        ),
    }
    for cause, centre in centres.items():
        yield hypothesis("average", cause, centre=centre)
    yield hypothesis(
        "float32", "class means are rounded to float32", centre=lambda rows, s: single(rows.mean(axis=0))
    )
    cause = "{} is added to the size of each class"
    yield from series(
        "epsilon", cause, (*EPSILONS, 1.0), centre=lambda e, rows, s: rows.sum(axis=0) / (len(rows) + e)
    )
