"""Awkward data for the bulk engine's tests."""

import numpy as np
import pytest

from knn_conformance.metrics import metric_kind
from knn_conformance.search.tuning import Tuning

TINY = Tuning(
    batch=4,
    block=3,
    tile=8,
    group=4,
    sample=8,
    crowd=1,
    pairs=64,
    decision=16,
    coordinates=24,
    tree=False,
    small=0,
)


def _resampled(rng, rows, count):
    return rows[rng.integers(count, size=len(rows))]


def _outliers(rng, shape):
    far = rng.random((shape[0], 1)) < 0.15
    return rng.normal(size=shape) * np.where(far, rng.choice([1e4, 1e8, 1e13, 1e30], (shape[0], 1)), 1)


def _approaching(rng, shape):
    return rng.normal(size=shape) * np.linspace(100, 0.01, shape[0])[:, None]


def _near_ties(rng, shape):
    rows = rng.permuted(np.tile(rng.normal(size=shape[1]), (shape[0], 1)), axis=1)
    rows *= 1 + rng.integers(-2, 3, shape) * 2.0**-52
    rows[0] = 0
    return rows


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "grid": lambda rng, shape: rng.integers(-2, 3, shape),
    "wide grid": lambda rng, shape: rng.integers(-2, 3, shape) * 2**26 + rng.integers(0, 2, shape),
    "decimals": lambda rng, shape: rng.integers(-2, 3, shape) / 10,
    "duplicates": lambda rng, shape: _resampled(rng, rng.normal(size=shape), max(2, shape[0] // 8)),
    "identical": lambda rng, shape: np.full(shape, 0.1),
    "near ties": _near_ties,
    "float32 near ties": lambda rng, shape: rng.integers(-1, 2, shape) + rng.normal(size=shape) * 1e-7,
    "last bits": lambda rng, shape: rng.normal(size=shape[1]) * (1 + rng.integers(-3, 4, shape) * 2.0**-52),
    "offset": lambda rng, shape: rng.normal(size=shape) + 1e9,
    "clusters": lambda rng, shape: _resampled(rng, rng.normal(size=shape) * 1e10, 3) + rng.normal(size=shape),
    "outliers": _outliers,
    "approaching": _approaching,
    "mixed rows": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-320, 307, (shape[0], 1)),
    "mixed columns": lambda rng, shape: rng.integers(-2, 3, shape) * 10.0 ** rng.integers(-40, 40, shape[1]),
    "subnormal": lambda rng, shape: rng.integers(-9, 9, shape) * 5e-324,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-162,
    "huge": lambda rng, shape: rng.uniform(-1, 1, shape) * 1.79e308,
    "subnormal float32": lambda rng, shape: (rng.integers(-9, 9, shape) * 1.4e-45).astype(np.float32),
    "huge float32": lambda rng, shape: (rng.uniform(-1, 1, shape) * 3.4e38).astype(np.float32),
}

METRICS = {
    **{
        name: {"name": name}
        for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "dot", "hamming")
    },
    "cubic": {"name": "minkowski", "p": 3},
    "high power": {"name": "minkowski", "p": 40},
    "fractional power": {"name": "minkowski", "p": 1.5},
    "scaled": {"name": "euclidean", "scales": [0.1, 3, 1e5]},
    "dyadic scales": {"name": "manhattan", "scales": [0.5, 4, 1]},
}


def points(kind, rng, count, dimensions, nonzero=False):
    rows = KINDS[kind](rng, (count, dimensions))
    if nonzero:
        rows[~rows.any(axis=1), 0] = 1
    return rows


def metric_for(name, dimensions):
    metric = dict(METRICS[name])
    if "scales" in metric:
        metric["scales"] = np.resize(metric["scales"], dimensions).tolist()
    return metric


def form_of(metric, dimensions):
    return metric_kind(metric.name).on_arrays(metric, dimensions)


def crossed(kinds, others):
    """Every pair. All but a quarter, in which each value occurs, are left to the sweep."""
    period = min(4, len(others))
    return [
        pytest.param(kind, other, marks=() if (i + j) % period == 0 else pytest.mark.sweep)
        for i, kind in enumerate(kinds)
        for j, other in enumerate(others)
    ]
