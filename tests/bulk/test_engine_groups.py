"""A grouped search gives what separate plain searches of each group give."""

from dataclasses import replace

import numpy as np
import pytest

from engine_data import KINDS, TINY, crossed, points
from knn_conformance.errors import KnncheckError
from knn_conformance.search.groups import Groups
from knn_conformance.search.points import BadRow
from knn_conformance.search.search import exact_neighbours
from knn_conformance.search.tuning import DEFAULT

PLAIN = replace(DEFAULT, small=0)


def assert_as_separate_searches(found, train, queries, k, metric, groups):
    for query, label in enumerate(groups.of_queries):
        rows = np.flatnonzero((groups.of_rows == label) & (label >= 0))
        rows = rows[rows != query] if queries is None else rows
        point, count = (train if queries is None else queries)[[query]], min(k, len(rows))
        indices, distances, ties = [], [], []
        if count:
            given = (None, point[:, rows]) if metric == "precomputed" else (train[rows], point)
            alone = exact_neighbours(*given, count, metric, tuning=PLAIN, threads=1)
            indices, distances = rows[alone.indices[0]].tolist(), alone.distances[0].tolist()
            ties = rows[alone.ties(0)].tolist() if count == k else []
        assert found.indices[query].tolist() == indices + [-1] * (k - count)
        assert found.distances[query] == pytest.approx(distances + [np.inf] * (k - count), rel=1e-9, abs=0)
        assert found.ties(query).tolist() == ties
        assert found.tie_indices[found.tie_offsets[query] : found.tie_offsets[query + 1]].tolist() == ties
        assert np.flatnonzero(found.is_tied(query, np.arange(len(train)))).tolist() == ties
        assert found.counts[query] == count
        assert found.has_choice[query] == (not set(ties) <= set(indices))


def unequal_labels(rng):
    return rng.permutation(np.repeat([7, 0, 10**12, 3, 4, 5, -1, -2], [150, 30, 4, 3, 1, 5, 5, 2]))


@pytest.mark.parametrize(("kind", "metric"), crossed(KINDS, ["euclidean", "cosine", "dot", "manhattan"]))
def test_groups_of_very_unequal_size(kind, metric):
    rng = np.random.default_rng(list(KINDS).index(kind))
    data = points(kind, rng, 209, 3, nonzero=True)
    train, queries = data[9:], data[[0, 0, 1, 2, 3, 4, 5, 6, 7, 9]]
    groups = Groups(unequal_labels(rng), np.array([7, 0, 7, 10**12, 3, 4, 99, -1, -2, 7]))
    found = exact_neighbours(train, queries, 4, metric, groups=groups)
    assert_as_separate_searches(found, train, queries, 4, metric, groups)
    other = exact_neighbours(train, queries, 4, metric, groups=groups, tuning=TINY, threads=1)
    for field in ("indices", "distances", "ranks", "tie_indices"):
        assert np.array_equal(getattr(found, field), getattr(other, field))


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("tuning", [DEFAULT, TINY])
def test_self_search_and_narrowing(metric, tuning):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([0, 1, 2, 3, 4, -1], [22, 5, 4, 3, 1, 1]))
    train = rng.integers(2, size=(36, 36 if metric == "precomputed" else 1))
    groups = Groups(labels, labels)
    found = exact_neighbours(train, None, 4, metric, groups=groups, tuning=tuning)
    assert_as_separate_searches(found, train, None, 4, metric, groups)
    assert_as_separate_searches(found.narrowed(3), train, None, 3, metric, groups)


def test_thousands_of_tiny_groups():
    rng = np.random.default_rng(1)
    labels, train = rng.integers(3000, size=9000), rng.integers(100, size=(9000, 1))
    found = exact_neighbours(train, np.zeros((3000, 1)), 1, groups=Groups(labels, np.arange(3000)))
    least = np.full(3000, np.inf)
    np.minimum.at(least, labels, train[:, 0])
    assert np.array_equal(found.distances[:, 0], least)


@pytest.mark.parametrize("tuning", [DEFAULT, TINY])
def test_only_rows_that_a_query_sees_must_be_valid(tuning):
    train, labels = np.arange(600.0).reshape(-1, 2), np.arange(300) % 3 - 1
    train[labels != 0] = np.nan
    groups = Groups(labels, np.zeros(2, int))
    assert (
        exact_neighbours(train, np.eye(2), 2, groups=groups, tuning=tuning).indices.tolist() == [[1, 4]] * 2
    )
    train[250] = np.nan
    with pytest.raises(BadRow, match="row 250 "):
        exact_neighbours(train, np.eye(2), 2, groups=groups, tuning=tuning)


def test_no_query_sees_a_row():
    found = exact_neighbours(np.eye(2), np.eye(2), 3, groups=Groups(np.full(2, -1), np.zeros(2, int)))
    assert found.counts.tolist() == found.tie_counts.tolist() == [0, 0]


def test_labels_must_fit():
    with pytest.raises(KnncheckError, match="each of the 2 rows"):
        exact_neighbours(np.eye(2), np.eye(2), 1, groups=Groups(np.zeros(3, int), np.zeros(2, int)))
