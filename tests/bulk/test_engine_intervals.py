"""Certified outlier factors and densities hold the reference's values, and are narrow."""

import itertools
import math

import numpy as np
import pytest

from engine_data import KINDS, TINY, crossed, points
from knn_conformance.errors import KnncheckError
from knn_conformance.search.density import certified_density
from knn_conformance.search.outliers import exact_lof
from knn_conformance.search.points import BadRow
from knn_conformance.search.tuning import DEFAULT
from knn_reference import generic
from knn_reference.density import KERNELS
from knn_reference.metrics import parse_metric
from knn_reference.outliers import Neighbourhoods, density_guard
from knn_reference.reals import nearest_double

ORDINARY = ["normal", "grid", "decimals", "duplicates", "identical", "offset", "clusters", "outliers"]


def assert_holds(interval, exact, width=None):
    values = np.array([nearest_double(value) for value in exact])
    assert (interval.low <= values).all()
    assert (values <= interval.high).all()
    if width is not None:
        np.testing.assert_allclose(interval.low, interval.high, rtol=width, atol=1e-300)


@pytest.mark.parametrize("kind", ["grid", "duplicates"])
@pytest.mark.parametrize("ties", ["first", "last", "keep"])
@pytest.mark.parametrize("guard", ["infinite", "unit", "add:1e-10"])
def test_lof_under_each_rule(kind, ties, guard):
    x = np.vstack([points(kind, np.random.default_rng(0), 30, 2), [[9, 9]]])
    exact = generic.lof(x, 2, "manhattan", ties=ties, lof_duplicates=guard, enumerated=False)
    assert_holds(exact_lof(x, 2, "manhattan", ties, guard, tuning=TINY), exact, 1e-12)


def valid_neighbourhoods(keys, point, k):
    order = sorted((j for j in range(len(keys)) if j != point), key=keys.__getitem__)
    nearer = [j for j in order if keys[j] < keys[order[k - 1]]]
    tied = [j for j in order if keys[j] == keys[order[k - 1]]]
    return [[*nearer, *taken] for taken in itertools.combinations(tied, k - len(nearer))]


@pytest.mark.parametrize("metric", ["manhattan", "hamming", "precomputed"])
@pytest.mark.parametrize("guard", ["infinite", "unit", "add:0.25"])
def test_lof_under_any_holds_every_valid_choice(metric, guard):
    rng, wide, tried = np.random.default_rng(3), 0, 0
    while tried < 12:
        n, k = int(rng.integers(4, 7)), int(rng.integers(1, 4))
        x = rng.integers(0, 4, (n, n if metric == "precomputed" else rng.integers(1, 3))) * 1.0
        around = Neighbourhoods(parse_metric(metric).measure_within(x), k, "first", enumerated=False)
        choices = [valid_neighbourhoods(row.keys, point, k) for point, row in enumerate(around.table)]
        if math.prod(map(len, choices)) > 40:
            continue
        factors, tried = exact_lof(x, k, metric, "any", guard, tuning=TINY, threads=1), tried + 1
        wide += (factors.high > factors.low + 1e-9).any()
        for around.chosen in itertools.product(*choices):
            unique = all(len(each) == 1 for each in choices)
            assert_holds(factors, around.outlier_factors(density_guard(guard)), 1e-12 if unique else None)
    assert wide


@pytest.mark.parametrize("guard", ["infinite", "unit", "add:1e-10"])
def test_lof_under_any_holds_each_rule_where_rows_repeat(guard):
    x = np.vstack([points("grid", np.random.default_rng(0), 30, 2), np.zeros((9, 2)), [[9, 9]]])
    for k, ties in itertools.product((2, 12), ("first", "last")):
        exact = generic.lof(x, k, "manhattan", ties=ties, lof_duplicates=guard, enumerated=False)
        assert_holds(exact_lof(x, k, "manhattan", "any", guard), exact)


def test_a_tie_widens_only_the_factors_that_depend_on_it():
    factors = exact_lof(np.array([[0.0], [2], [4], [5]]), 1)
    np.testing.assert_allclose([factors.low, factors.high], [[1, 1, 1, 1], [1, 2, 1, 1]], rtol=1e-12)


def test_lof_names_rows_from_the_start_under_last():
    with pytest.raises(BadRow, match="row 1 "):
        exact_lof(np.array([[0], [np.nan], [1], [2]]), 1, ties="last")
    with pytest.raises(KnncheckError, match="row 0 has a negative"):
        exact_lof(np.array([[0, -1, 1], [1, 0, 1], [1, 1, 0]]), 1, "precomputed", "last")


@pytest.mark.sweep
@pytest.mark.parametrize("k", [5, 20])
def test_lof_holds_scikit_learns_factors_on_digits(k):
    from sklearn.datasets import load_digits
    from sklearn.neighbors import LocalOutlierFactor

    x = load_digits().data
    factors = exact_lof(x, k, lof_duplicates="add:1e-10")
    for algorithm in ("brute", "kd_tree", "ball_tree"):
        theirs = -LocalOutlierFactor(k, algorithm=algorithm).fit(x).negative_outlier_factor_
        assert ((factors.low <= theirs) & (theirs <= factors.high)).all()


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


@pytest.mark.parametrize(("kind", "h"), crossed(KINDS, [5e-324, 1e-160, 0.03, 1.7, 1e308]))
def test_density_on_every_kind_of_data(kind, h):
    data = points(kind, np.random.default_rng(2), 20, 3)
    train, queries = data[1:], data[:2]
    logs = generic.log_kde(queries, train, h)
    width = 1e-9 if kind in ORDINARY and 0.01 < h < 2 else None
    for tuning in (DEFAULT, TINY):
        found = certified_density(train, queries, h, tuning=tuning)
        assert_holds(found.log_density, logs, width)
        assert_holds(found.density, generic.kde(queries, train, h), width)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("kind", "h"), crossed(KINDS, [1e-160, 0.3, 1.7, 1e308]))
def test_every_kernel_with_sample_weights(kernel, kind, h):
    rng = np.random.default_rng(2)
    data = points(kind, rng, 12, 3)
    train, queries = data[1:], data[:2]
    width = 1e-9 if kind in ("normal", "duplicates", "clusters") and 0.01 < h < 2 else None
    for weights in (None, rng.integers(0, 4, 11) * 0.3, rng.choice([0, 5e-324, 1, 1e308], 11)):
        exact = generic.density(queries, train, h, kernel, weights)
        found = certified_density(train, queries, h, kernel, weights, tuning=TINY)
        assert_holds(found.density, exact, width if weights is None or weights.max() < 2 else None)


@pytest.mark.parametrize("kernel", ["tophat", "linear"])
@pytest.mark.parametrize(("step", "h"), [(1, 2), (0.1, 0.3), (1e307, 3e307)])
def test_skipping_rows_out_of_reach_loses_none_at_the_edge(kernel, step, h):
    rng = np.random.default_rng(3)
    train, queries = (rng.integers(-15, 16, (count, 1)) * float(step) for count in (25, 40))
    weights = rng.integers(1, 9, 25) * 1.0
    found = certified_density(train, queries, h, kernel, weights, tuning=TINY)
    assert_holds(found.density, generic.density(queries, train, h, kernel, weights))


def test_a_row_at_the_tophats_edge_may_count_and_one_beyond_it_does_not():
    found = certified_density(np.array([[0.0], [1]]), np.array([[0.0], [2.5]]), 1, "tophat")
    np.testing.assert_allclose([found.density.low, found.density.high], [[0.25, 0], [0.5, 0]], rtol=1e-12)
    assert found.log_density.high[1] == -math.inf


@pytest.mark.parametrize("kind", ["normal", "grid", "duplicates"])
@pytest.mark.parametrize("guard", ["infinite", "unit", "add:1e-10"])
def test_novelty_under_each_rule(kind, guard):
    data = np.vstack([points(kind, np.random.default_rng(0), 40, 2), [[9, 9]]])
    x, z = data[:25], data[20:]
    either = exact_lof(x, 2, "manhattan", "any", guard, queries=z, tuning=TINY)
    for ties in ("first", "last", "keep"):
        exact = generic.novelty(z, x, 2, "manhattan", ties=ties, lof_duplicates=guard, enumerated=False)
        assert_holds(exact_lof(x, 2, "manhattan", ties, guard, queries=z, tuning=TINY), exact, 1e-12)
        if ties != "keep":
            assert_holds(either, exact)


def test_density_far_into_the_tail():
    train = np.array([[i, 17 * i % 100] for i in range(100)])
    found = certified_density(train, np.array([[40, -20]]), 1)
    assert_holds(found.log_density, [-311.44304725239743], 1e-13)


def test_density_refuses_bad_input():
    with pytest.raises(KnncheckError, match="h must be positive"):
        certified_density(np.eye(2), np.eye(2), 0)
    with pytest.raises(BadRow, match="train: row 1"):
        certified_density(np.array([[0], [np.nan]]), np.zeros((1, 1)), 1)
