"""The engine gives the plain reference's answer on awkward data, whatever the blocking."""

import math
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from threadpoolctl import threadpool_info

from engine_data import KINDS, METRICS, TINY, crossed, form_of, metric_for, points
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import metric_kind
from knn_conformance.search.decide import Candidates, Decider
from knn_conformance.search.geometry import geometry_of
from knn_conformance.search.points import BadRow
from knn_conformance.search.search import exact_neighbours, pair_bounds
from knn_conformance.search.tuning import DEFAULT
from knn_conformance.search.workers import working
from knn_reference.metrics import parse_metric
from knn_reference.reals import nearest_double
from knn_reference.selection import select

TUNINGS = [
    DEFAULT,
    replace(DEFAULT, small=0),
    TINY,
    replace(TINY, tree=True),
    replace(TINY, clusters=True),
    replace(TINY, crowd=0, sample=64, group=1),
]


def assert_same(found, other):
    for field in ("indices", "distances", "tie_offsets", "tie_indices"):
        first, second = getattr(found, field), getattr(other, field)
        assert (first.dtype, first.shape) == (second.dtype, second.shape)
        assert first.tobytes() == second.tobytes(), field


def assert_exact(train, queries, k, metric, tunings=TUNINGS):
    found = exact_neighbours(train, queries, k, metric, tuning=tunings[0], threads=1)
    for tuning in tunings[1:]:
        assert_same(found, exact_neighbours(train, queries, k, metric, tuning=tuning, threads=1))
    parsed = parse_metric(metric)
    tolerance = 0 if metric_kind(parsed.name).is_given else form_of(parsed, train.shape[1]).tolerance
    x = train.astype(float)
    table = parsed.measure_within(x) if queries is None else parsed.measure(queries.astype(float), x)
    for query, row in enumerate(table):
        kept = select(row.keys, k, "keep", without=query if queries is None else None, enumerated=False)
        assert found.indices[query].tolist() == kept[:k]
        assert found.ties(query).tolist() == [j for j in kept if row.keys[j] == row.keys[kept[-1]]]
        distances = found.distances[query].tolist()
        assert distances == sorted(distances)
        assert len({(row.keys[j], value) for j, value in zip(kept, distances, strict=False)}) == len(
            {row.keys[j] for j in kept[:k]}
        )
        for place in {0, k - 1}:
            exact = nearest_double(row.value(kept[place]))
            assert math.isclose(distances[place], exact, rel_tol=tolerance, abs_tol=1e-323)


@pytest.mark.parametrize(("kind", "name"), crossed(KINDS, METRICS))
def test_every_kind_of_data_under_every_metric(kind, name):
    rng = np.random.default_rng([list(KINDS).index(kind), list(METRICS).index(name)])
    dimensions = int(rng.choice([1, 2, 3, 7]))
    rows, queries = (13, 2) if "power" in name else (44, 6)  # Exact roots of such sums are slow.
    data = points(kind, rng, rows, dimensions, nonzero=name == "cosine")
    assert_exact(
        data[queries - 1 :], data[:queries], int(rng.choice([1, 2, 5])), metric_for(name, dimensions)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_self_search_excludes_by_index(kind):
    data = points(kind, np.random.default_rng(1), 24, 3)
    assert_exact(data, None, 3, "euclidean")
    assert_exact(data[:7], None, 6, "dot")


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_finite_numbers(data):
    width = data.draw(st.sampled_from([32, 64]))
    dimensions = data.draw(st.integers(1, 3))
    numbers = st.floats(width=width, allow_nan=False, allow_infinity=False)
    rows = data.draw(arrays(f"float{width}", (data.draw(st.integers(3, 14)), dimensions), elements=numbers))
    name = data.draw(st.sampled_from([name for name in METRICS if "power" not in name]))
    if name == "cosine":
        rows[~rows.any(axis=1), 0] = 1
    metric = metric_for(name, dimensions)
    if "scales" in metric:
        scale = st.floats(min_value=5e-324, allow_infinity=False)
        metric["scales"] = data.draw(st.lists(scale, min_size=dimensions, max_size=dimensions))
    assert_exact(rows[2:], rows[:3], data.draw(st.integers(1, len(rows) - 2)), metric)


@pytest.mark.parametrize(
    ("kind", "name"),
    crossed(
        ["normal", "grid", "duplicates", "clusters", "outliers", "approaching"],
        ["euclidean", "cosine", "dot", "manhattan"],
    ),
)
def test_default_blocks_and_threads_agree_with_measuring_every_pair(kind, name):
    data = points(kind, np.random.default_rng(2), 2600, 12, nonzero=True)
    train, queries = data[:-40], data[-40:]
    with working(1) as workers:
        decider = Decider(geometry_of(train, queries, name, DEFAULT), 7, tie_sets=True)
        rows, asked = decider.copies.distinct(len(train)), decider.repeats.distinct(len(queries))
        decider.decide(Candidates(asked, np.full(len(asked), len(rows)), np.tile(rows, len(asked))), workers)
    expected = decider.result()
    assert_same(expected, exact_neighbours(train, queries, 7, name, threads=3))
    small_batches = replace(DEFAULT, batch=5, tile=128, block=4, tree=True)
    assert_same(expected, exact_neighbours(train, queries, 7, name, threads=3, tuning=small_batches))


def test_precomputed():
    matrix = np.random.default_rng(3).integers(-2, 4, (12, 12)) / 10
    assert_exact(matrix, None, 4, "precomputed")
    assert_exact(matrix, matrix[:5, :9], 9, "precomputed")


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u4", "i8", "u8", "f2", ">f4", ">f8", "g"])
def test_any_real_type_and_layout(dtype):
    data = np.random.default_rng(4).integers(0, 120, (30, 8)).astype(dtype)
    assert_exact(np.asfortranarray(data)[::-1, 1::2], data[:4, :4], 3, "euclidean")


def test_large_integers_mean_their_nearest_doubles():
    found = exact_neighbours(np.array([[2**53 + 1], [2**53], [2**53 + 2]]), np.array([[2**53]]), 1)
    assert found.ties(0).tolist() == [0, 1]


def test_float64_queries_are_not_rounded_to_float32_rows():
    train = np.array([[1.0], [2.0]], np.float32)
    assert_exact(train, np.array([[1.5 + 1e-12], [1.5], [1e300]]), 1, "euclidean")


def test_strided_read_only_memory_map(tmp_path):
    data = points("duplicates", np.random.default_rng(5), 60, 5).astype(np.float32)
    data.tofile(tmp_path / "rows")
    mapped = np.memmap(tmp_path / "rows", np.float32, "r", shape=data.shape)
    assert_exact(mapped[:, 1:], mapped[:5, 1:], 4, "euclidean")


def test_a_tie_between_irrational_sums():
    train = np.array([[81.0, 100.0], [1.0, 144.0], [1.0, 145.0]])
    found = exact_neighbours(train, np.zeros((1, 2)), 1, {"name": "minkowski", "p": 1.5})
    assert found.ties(0).tolist() == [0, 1]


@pytest.mark.parametrize(("kind", "name"), crossed(KINDS, [name for name in METRICS if "power" not in name]))
def test_pair_bounds_hold_the_exact_distance(kind, name):
    data = points(kind, np.random.default_rng(7), 6, 5, nonzero=name == "cosine")
    metric = metric_for(name, 5)
    low, high = pair_bounds(data, data, np.arange(2)[:, None], np.arange(6), metric)
    for query, row in enumerate(parse_metric(metric).measure(data[:2], data)):
        for j, exact in enumerate(row.values(range(6))):
            assert low[query, j] == -math.inf or Fraction(low[query, j]) <= exact
            assert high[query, j] == math.inf or exact <= Fraction(high[query, j])
            assert (exact == 0) == (low[query, j] == high[query, j] == 0)
            if 1e-300 < abs(nearest_double(exact)) < 1e300:
                assert high[query, j] - low[query, j] < 1e-10 * abs(high[query, j])


@pytest.mark.parametrize("tuning", TUNINGS)
@pytest.mark.parametrize("where", ["train", "queries"])
@pytest.mark.parametrize(
    ("metric", "value", "cause"),
    [("euclidean", np.nan, "NaN"), ("manhattan", -np.inf, "-inf"), ("cosine", 0, "zero vector")],
)
def test_the_first_bad_row_is_named(tuning, where, metric, value, cause):
    given = {name: np.random.default_rng(8).normal(size=(300, 2)) for name in ("train", "queries")}
    given[where][[177, 290]] = value
    with pytest.raises(BadRow, match=f"{where}: row 177 .*{cause}") as caught:
        exact_neighbours(**given, k=2, metric=metric, tuning=tuning)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.array, copy.row) == (where, 177)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(3), np.eye(3), 4), "only 3 rows"),
        ((np.eye(3), None, 3), "only 2 rows"),
        ((np.eye(3), None, 0), "from 1 up"),
        ((np.eye(3), None, 1.5), "whole number"),
        ((np.eye(3), np.eye(2), 1), "2 columns"),
        ((np.ones(3), None, 1), "must be a matrix"),
        ((np.eye(3) * 1j, None, 1), "real numbers"),
        ((np.eye(3), None, 1, "taxi"), "metric.name"),
        ((np.eye(3), None, 1, {"name": "euclidean", "scales": [1]}), "1 entries, but a row has 3"),
        ((np.eye(3)[:2], None, 1, "precomputed"), "square"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(KnncheckError, match=message):
        exact_neighbours(*arguments)


def test_no_queries():
    found = exact_neighbours(np.eye(3), np.zeros((0, 3)), 2)
    assert found.indices.shape == found.distances.shape == (0, 2)
    assert found.tie_offsets.tolist() == [0]


def test_progress_rises_to_the_total_and_blas_gets_its_threads_back():
    before, calls = threadpool_info(), []
    data = points("clusters", np.random.default_rng(9), 60, 4)
    exact_neighbours(data, None, 2, progress=lambda *counts: calls.append(counts), tuning=TINY, threads=2)
    assert len(calls) > 1
    assert calls == sorted(set(calls))
    assert calls[-1] == (60, 60)
    assert all(library in threadpool_info() for library in before)
