"""The generic starter's rarer operations. They build on its functions, and it works without them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
GIVEN = {"name": "precomputed"}


def extend(starter: dict[str, Any]) -> None:
    """Add the operations, and the claims that go with them, to the starter's globals."""
    pairwise, classify, one_output = starter["pairwise"], starter["classify"], starter["regress"]

    def regress(z: Array, x: Array, y: Array, *rest: Any) -> Any:
        if y.ndim == 1:
            return one_output(z, x, y, *rest)
        return np.column_stack([one_output(z, x, column, *rest) for column in y.T])

    def in_range(predict: Any, d: Array, outcomes: Any, r: float, *rest: str) -> list[Any]:
        """A query with k rows in range is answered as by its k nearest, and one with none gets None."""
        counts, answers = (d <= r).sum(axis=1), [None] * len(d)
        for k in np.unique(counts[counts > 0]):
            queries = np.flatnonzero(counts == k)
            for query, answer in zip(queries, predict(d[queries], None, outcomes, k, GIVEN, *rest)):
                answers[query] = answer
        return answers

    def radius_classify(z: Array, x: Array, labels: Any, r: float, metric: Any, weights: str) -> list[Any]:
        return in_range(classify, pairwise(z, x, metric), labels, r, weights)

    def radius_regress(
        z: Array, x: Array, y: Array, r: float, metric: Any, weights: str, average: str
    ) -> list[Any]:
        return in_range(regress, pairwise(z, x, metric), y, r, weights, average)

    def novelty(z: Array, x: Array, k: int, metric: Any) -> Array:
        fitted, near = starter["search_self"](x, k, metric), starter["search"](z, x, k, metric)
        k_distances = fitted["distances"][:, -1]
        with np.errstate(divide="ignore", invalid="ignore"):  # Duplicates have infinite density.
            theirs, own = (
                1 / np.maximum(each["distances"], k_distances[each["indices"]]).mean(axis=1)
                for each in (fitted, near)
            )
            around = theirs[near["indices"]].mean(axis=1)
            return np.where(np.isinf(around) & np.isinf(own), 1, around / own)

    def density(z: Array, x: Array, h: float, kernel: str, sample_weights: Array | None) -> Any:
        shape, log_volume = _kernel(kernel, x.shape[1])
        kernels = shape(pairwise(z, x, {"name": "euclidean"}) / h)
        return np.average(kernels, axis=1, weights=sample_weights) / (np.exp(log_volume) * h ** x.shape[1])

    starter["regress"] = regress
    for each in (radius_classify, radius_regress, novelty, density):
        starter.setdefault(each.__name__, each)  # The starter's own function, if it has one, is judged.
    starter["KNNCHECK"].update(kernels="gaussian,tophat,epanechnikov,exponential,linear", multi_output=True)


def _kernel(name: str, p: int) -> tuple[Any, float]:
    """A function of the distance over h, and the logarithm of its integral over p dimensions."""
    ball = p / 2 * math.log(math.pi) - math.lgamma(p / 2 + 1)
    return {
        "gaussian": (lambda t: np.exp(-t * t / 2), p / 2 * math.log(2 * math.pi)),
        "tophat": (lambda t: 1.0 * (t < 1), ball),
        "epanechnikov": (lambda t: np.maximum(1 - t * t, 0), ball + math.log(2 / (p + 2))),
        "exponential": (lambda t: np.exp(-t), ball + math.lgamma(p + 1)),
        "linear": (lambda t: np.maximum(1 - t, 0), ball - math.log(p + 1)),
    }[name]
