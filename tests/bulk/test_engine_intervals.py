"""Certified outlier factors and densities hold the reference's values, and are narrow."""

import math

import numpy as np
import pytest

from engine_data import KINDS, TINY, points
from knn_conformance.errors import KnncheckError
from knn_conformance.search.density import certified_density
from knn_conformance.search.outliers import exact_lof
from knn_conformance.search.points import BadRow
from knn_conformance.search.tuning import DEFAULT
from knn_reference import generic
from knn_reference.reals import nearest_double

ORDINARY = ["normal", "grid", "decimals", "duplicates", "identical", "offset", "clusters", "outliers"]


def assert_holds(interval, exact, width=None):
    values = np.array([nearest_double(value) for value in exact])
    assert (interval.low <= values).all()
    assert (values <= interval.high).all()
    if width is not None:
        np.testing.assert_allclose(interval.low, interval.high, rtol=width, atol=1e-300)


@pytest.mark.parametrize("kind", ["grid", "duplicates"])
@pytest.mark.parametrize("ties", ["any", "first", "last", "keep"])
@pytest.mark.parametrize("guard", ["infinite", "unit", "add:1e-10"])
def test_lof_under_each_rule(kind, ties, guard):
    x = np.vstack([points(kind, np.random.default_rng(0), 30, 2), [[9, 9]]])
    exact = generic.lof(x, 2, "manhattan", ties=ties, lof_duplicates=guard, enumerated=False)
    assert_holds(exact_lof(x, 2, "manhattan", ties, guard, tuning=TINY), exact, 1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_lof_on_every_kind_of_data(kind, metric):
    x = points(kind, np.random.default_rng(1), 10, 3)
    exact = generic.lof(x, 3, metric, ties="keep", enumerated=False)
    assert_holds(exact_lof(x, 3, metric, "keep"), exact, 1e-12 if kind in ORDINARY else None)


def test_lof_knows_parallel_rows_are_at_zero_distance():
    x = np.array([[1, 3], [2, 6], [7, 21], [1, 0]]) / 8
    factors = exact_lof(x, 2, "cosine")
    assert factors.low.tolist() == factors.high.tolist() == [1, 1, 1, math.inf]


def test_lof_refuses_what_the_reference_refuses():
    for scale in (1, 1e-200):
        with pytest.raises(KnncheckError, match="negative distance"):
            exact_lof(np.ones((3, 2)) * scale, 1, "dot")
    with pytest.raises(KnncheckError, match="ties"):
        exact_lof(np.eye(3), 1, ties="some")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("h", [5e-324, 1e-160, 0.03, 1.7, 1e308])
def test_density_on_every_kind_of_data(kind, h):
    data = points(kind, np.random.default_rng(2), 20, 3)
    train, queries = data[1:], data[:2]
    logs = generic.log_kde(queries, train, h)
    width = 1e-9 if kind in ORDINARY and 0.01 < h < 2 else None
    for tuning in (DEFAULT, TINY):
        found = certified_density(train, queries, h, tuning=tuning)
        assert_holds(found.log_density, logs, width)
        assert_holds(found.density, generic.kde(queries, train, h), width)


def test_density_far_into_the_tail():
    train = np.array([[i, 17 * i % 100] for i in range(100)])
    found = certified_density(train, np.array([[40, -20]]), 1)
    assert_holds(found.log_density, [-311.44304725239743], 1e-13)


def test_density_refuses_bad_input():
    with pytest.raises(KnncheckError, match="h must be positive"):
        certified_density(np.eye(2), np.eye(2), 0)
    with pytest.raises(BadRow, match="train: row 1"):
        certified_density(np.array([[0], [np.nan]]), np.zeros((1, 1)), 1)
