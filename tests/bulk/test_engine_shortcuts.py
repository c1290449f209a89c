"""The filters for clusters and for bits, and what an array form may say of its errors, change no result."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from engine_data import KINDS, TINY, crossed, metric_for, points
from knn_conformance.search.bits import PackedBits
from knn_conformance.search.clusters import Clusters
from knn_conformance.search.decide import Candidates, Decider
from knn_conformance.search.geometry import geometry_of
from knn_conformance.search.groups import Groups
from knn_conformance.search.search import exact_neighbours, search
from knn_conformance.search.tuning import DEFAULT
from knn_conformance.search.workers import working

SCANNING = replace(DEFAULT, small=0, tree=False)


def by_every_pair(geometry, k):
    with working(1) as workers:
        decider = Decider(geometry, k, tie_sets=True)
        rows, asked = (
            decider.copies.distinct(geometry.row_count),
            decider.repeats.distinct(len(geometry.queries)),
        )
        decider.decide(Candidates(asked, np.full(len(asked), len(rows)), np.tile(rows, len(asked))), workers)
    return decider.result()


def assert_same(found, expected):
    for field in ("indices", "distances", "tie_offsets", "tie_indices"):
        assert np.array_equal(getattr(found, field), getattr(expected, field)), field


@pytest.mark.parametrize(("kind", "name"), crossed(KINDS, ["euclidean", "cosine", "scaled"]))
def test_clusters_lose_no_row(kind, name):
    rng = np.random.default_rng(list(KINDS).index(kind))
    dimensions = int(rng.choice([1, 2, 4]))
    data, metric = points(kind, rng, 150, dimensions, nonzero=True), metric_for(name, dimensions)
    expected = by_every_pair(geometry_of(data[5:], data[:10], metric, DEFAULT), 2)
    tuning = replace(DEFAULT, small=1 << 14, pairs=128, tree=False, clusters=True)
    assert_same(exact_neighbours(data[5:], data[:10], 2, metric, tuning=tuning, threads=1), expected)


@pytest.mark.parametrize("offset", [0, 1e3, 1e7])
def test_clusters_keep_a_row_on_the_edge_of_the_ball(offset):
    """On a line the triangle inequality is tight, and here every row is in the sample that sets the radii."""
    rng = np.random.default_rng(0)
    for _ in range(20):
        train = np.append(rng.normal(size=12) + offset, rng.normal(size=13))[:, None]
        queries = rng.normal(size=(2, 1)) + offset
        expected = by_every_pair(geometry_of(train, queries, "euclidean", DEFAULT), 1)
        assert_same(exact_neighbours(train, queries, 1, tuning=replace(SCANNING, clusters=True)), expected)


@pytest.mark.parametrize(("spread", "skips_rows"), [(0, False), (6, True), (1e6, True)])
def test_clusters_are_found_where_there_are_some(monkeypatch, spread, skips_rows):
    rng = np.random.default_rng(1)
    data = rng.normal(size=(20, 32))[rng.integers(20, size=25_000)] * spread + rng.normal(size=(25_000, 32))
    data[::200] *= 1e4
    answered, narrow = [], Clusters.narrow

    def noting(*arguments):
        for candidates in narrow(*arguments):
            answered.extend(candidates.queries)
            yield candidates

    monkeypatch.setattr(Clusters, "narrow", noting)
    train, queries = data[700:], data[:700]
    groups = Groups(-(np.arange(len(train)) % 7 == 0).astype(int), np.zeros(700, int))
    found = exact_neighbours(train, queries, 3, groups=groups)
    assert len(answered) > 600 if skips_rows else not answered
    assert_same(
        found, exact_neighbours(train, queries, 3, groups=groups, tuning=replace(SCANNING, clusters=False))
    )


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("dimensions", [1, 9, 64, 65, 257, 520])
def test_packed_bits(metric, dimensions):
    rng = np.random.default_rng(dimensions)
    bits = rng.random((120, dimensions)) < rng.choice([0, 0.02, 0.5, 0.98, 1], (120, 1))
    expected = by_every_pair(geometry_of(bits[4:], bits[:12], metric, DEFAULT), 40)
    train, queries = (PackedBits(np.packbits(part, axis=1), dimensions) for part in (bits[4:], bits[:12]))
    assert np.array_equal(train, bits[4:])
    for tuning in (DEFAULT, SCANNING, replace(TINY, pairs=1000)):
        assert_same(exact_neighbours(train, queries, 40, metric, tuning=tuning, threads=1), expected)


@pytest.mark.parametrize("tuning", [DEFAULT, SCANNING])
def test_hamming_on_bits_with_a_few_other_numbers(tuning):
    rng = np.random.default_rng(2)
    train = rng.integers(2, size=(3000, 24))
    queries = np.vstack([train[:4], train[:4] * 2])
    train[:4] *= 2
    expected = by_every_pair(geometry_of(train, queries, "hamming", DEFAULT), 1)
    assert_same(exact_neighbours(train, queries, 1, "hamming", tuning=tuning), expected)


def test_packed_bits_are_never_unpacked_whole():
    packed = np.random.default_rng(3).integers(256, size=(200_000, 32), dtype=np.uint8)
    tracemalloc.start()
    try:
        found = exact_neighbours(PackedBits(packed), PackedBits(packed[:2]), 1, "jaccard", threads=1)
        assert tracemalloc.get_traced_memory()[1] < 3 * packed.nbytes
    finally:
        tracemalloc.stop()
    assert found.indices.tolist() == [[0], [1]]


def wider_and_off(filtering, rng):
    def place(rows):
        return np.hstack([rows, 0 * rows]) * (1 + 5e-4 * np.sin(1e6 * rows[:, :1]))

    return filtering._replace(place=place, relative_place_error=6e-4)


def inexact_table(filtering, rng):
    def table(z, x):
        return filtering.table(z, x) * rng.uniform(0.99, 1.01, (len(z), len(x)))

    return filtering._replace(table=table, error=0.01, on_bits=None)


@pytest.mark.parametrize(
    "tuning", [DEFAULT, SCANNING, TINY, replace(TINY, tree=True), replace(SCANNING, clusters=True)]
)
@pytest.mark.parametrize(("metric", "changed"), [("euclidean", wider_and_off), ("hamming", inexact_table)])
def test_filters_allow_for_the_errors_that_a_form_states(monkeypatch, tuning, metric, changed):
    rng = np.random.default_rng(4)
    data = rng.integers(12, size=(300, 2)) + 3000
    geometry = geometry_of(data[10:], data[:10], metric, tuning)
    expected = by_every_pair(geometry, 3)
    monkeypatch.setattr(type(geometry.form), "filtering", changed(geometry.form.filtering, rng))
    with working(1) as workers:
        assert_same(search(geometry, 3, workers), expected)


def test_directions_that_differ_by_less_than_any_product_can_hold():
    rows = np.column_stack([np.ones(40), np.random.default_rng(5).normal(size=40) * 1e-200])
    expected = by_every_pair(geometry_of(rows[2:], rows[:2], "cosine", DEFAULT), 2)
    assert_same(exact_neighbours(rows[2:], rows[:2], 2, "cosine", tuning=TINY), expected)


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("box", [[1, 1], [0.3, 7], [1e-200, 1e9], [1e300, 1e300], [1e-310, 1e-310]])
def test_filters_wrap_around_a_box(name, box):
    rng = np.random.default_rng(6)
    shares = np.vstack([rng.random((20, 2)), rng.choice([0, 1e-17, 0.1, 0.5, 0.9, 1 - 1e-15], (20, 2))])
    data = np.minimum(rng.permutation(shares) * box, np.nextafter(box, 0))
    for metric in ({"name": name, "box": box}, {"name": name, "box": box, "scales": [0.1, 3]}):
        expected = by_every_pair(geometry_of(data[5:], data[:6], metric, DEFAULT), 3)
        for tuning in (DEFAULT, TINY, replace(TINY, tree=True)):
            assert_same(exact_neighbours(data[5:], data[:6], 3, metric, tuning=tuning, threads=1), expected)
