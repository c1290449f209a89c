"""The ways in which correct programs differ: number type, order of sums, and form of each formula."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

# Sums over the last axis


def forward(terms):
    return np.cumsum(terms, axis=-1)[..., -1]


def backward(terms):
    return forward(terms[..., ::-1])


def pairwise(terms):
    return terms.sum(axis=-1)


def largest_first(terms):
    return backward(np.sort(terms, axis=-1))


def exactly_rounded(terms):
    sums = [math.fsum(row) for row in terms.reshape(-1, terms.shape[-1]).tolist()]
    return np.array(sums).reshape(terms.shape[:-1])


def two_lanes(terms):
    """Like a vector unit, whose tail treats the later rows differently."""
    if terms.ndim > 1 and len(terms) > 4:
        return np.concatenate([two_lanes(terms[:4]), backward(terms[4:])])
    return terms[..., ::2].sum(axis=-1) + terms[..., 1::2].sum(axis=-1)


# Norms: (total, query, rows, scales, p) -> the sum of p-th powers, or None, and the distance


def _rooted(powers, p):
    return powers, np.sqrt(powers) if p == 2 else powers ** (1 / p)


def direct(total, z, x, scales, p):
    return _rooted(total((np.abs(x - z) / scales) ** p), p)


def roots_taken(total, z, x, scales, p):
    return None, direct(total, z, x, scales, p)[1]


def weighted_powers(total, z, x, scales, p):
    return _rooted(total(np.abs(x - z) ** p * scales**-p), p)


def prescaled(total, z, x, scales, p):
    return direct(total, z * (1 / scales), x * (1 / scales), 1, p)


def fused(total, z, x, scales, p):
    """Rounds once for each multiply and add."""
    running = np.zeros(len(x), x.dtype)
    for gaps in (np.abs(x - z) / scales).T:
        running = (running + gaps.astype(np.longdouble) ** p).astype(x.dtype)
    return _rooted(running, p)


def python_hypot(total, z, x, scales, p):
    if p != 2:
        return roots_taken(total, z, x, scales, p)
    return None, np.array([math.hypot(*gaps) for gaps in ((x - z) / scales).tolist()])


def chained_hypot(total, z, x, scales, p):
    if p != 2:
        return by_largest(total, z, x, scales, p)
    return None, np.hypot.reduce(np.abs(x - z) / scales, axis=-1)


def by_largest(total, z, x, scales, p):
    gaps = np.abs(x - z) / scales
    largest = gaps.max(axis=-1)
    return None, largest * total((gaps / np.where(largest == 0, 1, largest)[:, None]) ** p) ** (1 / p)


def expanded(total, z, x, scales, p):
    if p != 2:
        return direct(total, z, x, scales, p)
    z, x = z / scales, x / scales
    return _rooted(np.maximum(total(x * x) - 2 * (x @ z) + total(z * z), 0), p)


def centred(total, z, x, scales, p):
    centre = x.mean(axis=0)
    return expanded(total, z - centre, x - centre, scales, p)


# Means: (total, values, weights) -> the weighted mean


def sum_then_divide(total, values, weights):
    return total(values * weights) / total(weights)


def normalised_first(total, values, weights):
    return total(values * (weights / total(weights)))


def running(total, values, weights):
    mean = seen = values.dtype.type(0)
    for value, weight in zip(values, weights, strict=True):
        seen += weight
        mean += (value - mean) * (weight / seen)
    return mean


# Densities: (total, squared distances, h, dimensions) -> the density and its logarithm


def as_written(total, squares, h, dimensions):
    density = total(np.exp(-squares / (2 * h * h))) / (len(squares) * (2 * np.pi * h * h) ** (dimensions / 2))
    return density, np.log(density)


def _from_log_sum(log_sum, count, h, dimensions):
    logarithm = log_sum - math.log(count) - dimensions * (np.log(h) + math.log(2 * math.pi) / 2)
    return np.exp(logarithm), logarithm


def log_sum_exp(total, squares, h, dimensions):
    exponents = squares * (-0.5 / (h * h))
    largest = exponents.max()
    return _from_log_sum(largest + np.log(total(np.exp(exponents - largest))), len(squares), h, dimensions)


def log_add_exp(total, squares, h, dimensions):
    return _from_log_sum(np.logaddexp.reduce(-0.5 * (np.sqrt(squares) / h) ** 2), len(squares), h, dimensions)


# Jaccard distances: (the size of the intersection, that of the union, dimensions)


def differing_share(shared, union, dimensions):
    return (union - shared) / union


def one_minus_similarity(shared, union, dimensions):
    return 1 - shared / union


def times_reciprocal(shared, union, dimensions):
    return (union - shared) * (1 / union)


def one_minus_quotient_of_means(shared, union, dimensions):
    return 1 - (shared / dimensions) / (union / dimensions)


@dataclass(frozen=True)
class Style:
    total: Callable = pairwise
    norm: Callable = direct
    mean: Callable = sum_then_divide
    density: Callable = as_written
    dtype: type = np.float64
    declared: dict = field(default_factory=dict)
    generic_only: bool = False
    jaccard: Callable = differing_share


_FLOAT32 = {"precision": "float32"}

STYLES = {
    "forward": Style(forward),
    "backward": Style(backward, mean=normalised_first, jaccard=one_minus_similarity),
    "sorted": Style(largest_first, weighted_powers),
    "fsum": Style(exactly_rounded, density=log_sum_exp),
    "vector-tails": Style(two_lanes, mean=running, jaccard=one_minus_quotient_of_means),
    "fused": Style(forward, fused),
    "long-double": Style(dtype=np.longdouble),
    "roots-taken": Style(norm=roots_taken, mean=normalised_first),
    "log-domain": Style(mean=running, density=log_add_exp),
    "prescaled": Style(norm=prescaled, generic_only=True, jaccard=times_reciprocal),
    "python-hypot": Style(norm=python_hypot),
    "chained-hypot": Style(norm=chained_hypot, declared={"arithmetic": "rescaled"}),
    "rescaled": Style(backward, by_largest, declared={"arithmetic": "rescaled"}),
    "expanded": Style(norm=expanded, declared={"arithmetic": "expanded"}),
    "centred": Style(norm=centred, density=log_sum_exp, declared={"arithmetic": "wide"}),
    "float32": Style(forward, dtype=np.float32, declared=_FLOAT32, jaccard=one_minus_similarity),
    "float32-expanded": Style(
        two_lanes, expanded, running, log_add_exp, np.float32, _FLOAT32 | {"arithmetic": "expanded"}
    ),
}
