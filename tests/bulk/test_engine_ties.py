"""Tie sets are right however they are stored, and repeated rows do not make them large."""

import numpy as np
import pytest

from engine_data import TINY
from knn_conformance.errors import KnncheckError
from knn_conformance.search.density import certified_density
from knn_conformance.search.geometry import PointGeometry
from knn_conformance.search.search import exact_neighbours
from knn_reference import generic
from knn_reference.metrics import parse_metric

NAMES = ["euclidean", "manhattan", "cosine", "dot", "hamming", "chebyshev"]


def crowded(rng, count):
    """Few distinct rows, one of them very common, and many that are multiples of each other."""
    rows = rng.integers(-1, 3, (count, 2)) * rng.integers(1, 3, (count, 1)) * 1.0
    rows[~rows.any(axis=1) | (rng.random(count) < rng.choice([0, 0.4]))] = [1, 2]
    return rows


def assert_ties(found, keys, own):
    m, k = found.indices.shape
    tied = found.is_tied(np.arange(m)[:, None], np.arange(-1, len(keys[0]) + 1))
    sets = []
    for query, row in enumerate(keys):
        order = sorted((j for j in range(len(row)) if not (own and j == query)), key=row.__getitem__)
        sets.append([j for j in order if row[j] == row[order[k - 1]]])
        assert found.indices[query].tolist() == order[:k]
        assert found.ranks[query].tolist() == [[row[j] for j in order].index(row[j]) for j in order[:k]]
        assert found.ties(query).tolist() == (np.flatnonzero(tied[query]) - 1).tolist() == sets[-1]
        assert found.has_choice[query] == (sets[-1][-1] != order[k - 1])
    assert found.tie_counts.tolist() == list(map(len, sets))
    assert found.tie_indices.tolist() == [j for rows in sets for j in rows]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("own", [False, True])
def test_every_view_of_a_tie_set_agrees_with_the_reference(name, own):
    rng = np.random.default_rng([NAMES.index(name), own])
    for count in (7, 24, 30):
        train = crowded(rng, count)
        queries = None if own else crowded(rng, 20)
        keys = [row.keys for row in parse_metric(name).measure(train if own else queries, train)]
        widest = exact_neighbours(train, queries, 6, name, threads=1)
        for k in (1, 3, 6):
            assert_ties(widest.narrowed(k), keys, own)
            assert_ties(exact_neighbours(train, queries, k, name, threads=1), keys, own)
            bare = exact_neighbours(train, queries, k, name, tie_sets=False, threads=1)
            assert bare.indices.tolist() == widest.indices[:, :k].tolist()
            assert bare.has_choice.tolist() == widest.narrowed(k).has_choice.tolist()


def test_a_search_without_tie_sets_does_not_make_them_up():
    with pytest.raises(KnncheckError, match="no tie sets"):
        exact_neighbours(np.ones((5, 1)), None, 1, tie_sets=False).ties(0)


def repeated(kind, n):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(n, 16)).astype(np.float32)
    if kind == "a fifth are zero":
        return rows * (rng.random((n, 1)) > 0.2), None, "euclidean"
    if kind == "a rare row is near every query":
        return rows * np.where(rng.random((n, 1)) < 0.02, 0, 9), rows[: n // 4] / 9, "manhattan"
    if kind == "multiples":
        return np.arange(1, n + 1)[:, None] * np.array([1.0, 3, 7]), None, "cosine"
    if kind == "repeated queries":
        return np.sign(rows), np.zeros((n, 16)), "euclidean"
    if kind == "zeros tie with other rows":
        return (rng.random((n, 64)) < 0.03) * (rng.random((n, 1)) > 0.4), None, "hamming"
    return rows[: n // 4], None, "hamming"


@pytest.mark.parametrize(
    ("kind", "per_row"),
    [
        ("a fifth are zero", 4),
        ("a rare row is near every query", 4),
        ("multiples", 1),
        ("repeated queries", 1),
        ("zeros tie with other rows", 40),
        ("no two rows share a value", 1),
    ],
)
def test_shared_ties_are_stored_once(kind, per_row):
    n = 1200
    train, queries, metric = repeated(kind, n)
    found = exact_neighbours(train, queries, 3, metric)
    assert len(found.balls.rows) <= per_row * len(train) < found.tie_counts.sum()


def plateau(kind, n):
    """Distinct rows, most of them at one distance from each other."""
    rng = np.random.default_rng(1)
    if kind == "all differ":
        return rng.normal(size=(n, 3))
    if kind == "bits":
        return rng.integers(0, 2, (n, 24))
    return np.eye(n) * (1 if kind == "one hot" else rng.uniform(1, 2, n))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("all differ", "hamming"),
        ("bits", "chebyshev"),
        ("one hot", "euclidean"),
        ("one hot", "manhattan"),
        ("sparse", "cosine"),
        ("sparse", "dot"),
    ],
)
def test_distinct_rows_at_one_distance_are_not_measured_one_by_one(kind, name, monkeypatch):
    measured, distances = [], PointGeometry.distances
    monkeypatch.setattr(
        PointGeometry, "distances", lambda self, z, x: measured.append(len(x)) or distances(self, z, x)
    )
    found = exact_neighbours(plateau(kind, 200), None, 3, name)
    assert sum(measured) <= 200 * 8
    assert found.tie_counts.tolist() == [199] * 200
    assert len(found.balls) == 1

    rows = np.vstack([plateau(kind, 30), plateau(kind, 30)[[4] * 9]])
    keys = [row.keys for row in parse_metric(name).measure(rows, rows)]
    assert_ties(exact_neighbours(rows, None, 2, name, tuning=TINY, threads=2), keys, own=True)


def test_repeated_rows_weigh_in_a_density():
    x = np.array([[0.0]] * 30 + [[1.0]] * 9 + [[3.0]])
    found = certified_density(x, x, 0.7).density
    exact = np.array([float(value) for value in generic.kde(x, x, 0.7)])
    assert ((found.low <= exact) & (exact <= found.high)).all()
    np.testing.assert_allclose(found.low, found.high, rtol=1e-12)
