"""Each stage's own promise, against exact arithmetic, and that the stages do narrow the work."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine_data import KINDS, metric_for, points
from knn_conformance.search import grids, limbs
from knn_conformance.search.direct import Norm
from knn_conformance.search.problem import Problem
from knn_conformance.search.product import DOUBLE, SINGLE, Product
from knn_conformance.search.search import exact_neighbours
from knn_conformance.search.tuning import DEFAULT
from knn_reference.metrics import parse_metric


def sample_and_keys(kind, name, dimensions):
    data = points(kind, np.random.default_rng(dimensions), 24, dimensions, nonzero=name == "cosine")
    metric = parse_metric(metric_for(name, dimensions))
    return (
        data.astype(np.result_type(data, np.float32)),
        metric,
        [row.keys for row in metric.measure(data[:3], data)],
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["euclidean", "scaled", "cosine", "dot", "cubic", "dyadic scales"])
@np.errstate(all="ignore")
def test_no_row_scores_above_the_ceiling_of_one_as_far(kind, name):
    data, metric, table = sample_and_keys(kind, name, 19)
    scorers = [] if name == "dot" else [Norm(metric, 19)]
    if metric.p in (2, None):
        scorers += [Product.fitted(metric, precision, data) for precision in (SINGLE, DOUBLE)]
    for scorer in scorers:
        tile, row_sizes = scorer.prepare_rows(data)
        block, query_sizes = scorer.prepare_queries(data[:3])
        scores = np.empty((len(data), 3), scorer.dtype)
        scorer.score(tile, block, scores)
        for query in np.flatnonzero(np.isfinite(query_sizes)):
            ceilings = scorer.ceiling(scores[:, query], query_sizes[query], row_sizes)
            keys = np.array(table[query], object)
            assert (scores[:, query, None] <= ceilings)[keys[:, None] <= keys].all()


@pytest.mark.parametrize("precision", [SINGLE, DOUBLE])
def test_the_product_brackets_the_true_score_when_roundings_all_lean_one_way(precision):
    rows = np.array([np.full(1000, value) for value in (0, 0.1, 1 / 3, -0.7, 1.0000001, 123.456)])
    product = Product.fitted(parse_metric("euclidean"), precision, rows[:1])
    (tile, row_sizes), (block, query_sizes) = product.prepare_rows(rows), product.prepare_queries(rows)
    scores = np.empty((6, 6), product.dtype)
    product.score(tile, block, scores)
    ceilings = product.ceiling(scores, query_sizes, row_sizes[:, None])
    for row, query in np.ndindex(6, 6):
        b, a = Fraction(rows[row, 0]), Fraction(rows[query, 0])
        assert float(scores[row, query]) <= 1000 * (b * b - 2 * a * b) <= float(ceilings[row, query])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "name", ["euclidean", "manhattan", "chebyshev", "cosine", "dot", "cubic", "dyadic scales"]
)
@np.errstate(all="ignore")
def test_keys_compare_as_the_reference_does(kind, name):
    data, metric, table = sample_and_keys(kind, name, 4)
    x = data.astype(float)
    for query, exact in enumerate(table):
        z = np.tile(x[query], (len(x), 1))
        for keys in (grids.exact_keys(metric, z, x), limbs.long_keys(metric, z, x)):
            known = [
                (key, truth) for key, truth in zip(keys, exact, strict=True) if key is not None and key == key
            ]
            assert all((a < b) == (first < second) for a, first in known for b, second in known)


def rows_given_to(method, monkeypatch):
    counts, original = [], getattr(Problem, method)

    def counting(problem, queries, rows):
        counts.append(len(rows))
        return original(problem, queries, rows)

    monkeypatch.setattr(Problem, method, counting)
    return counts


@pytest.mark.parametrize(
    "kind", ["normal", "grid", "decimals", "offset", "clusters", "outliers", "approaching", "tiny"]
)
@pytest.mark.parametrize(("dimensions", "tree"), [(16, False), (4, True)])
def test_few_pairs_are_measured_and_few_reach_the_reference(kind, dimensions, tree, monkeypatch):
    measured, referred = (rows_given_to(method, monkeypatch) for method in ("distances", "reference"))
    data = points(kind, np.random.default_rng(0), 5000, dimensions)
    exact_neighbours(data, data[::50], 5, threads=1, tuning=replace(DEFAULT, tree=tree))
    assert 100 <= sum(measured) <= 100 * 25
    assert sum(referred) <= 100


def test_identical_rows_are_measured_once(monkeypatch):
    measured = rows_given_to("distances", monkeypatch)
    found = exact_neighbours(np.full((50_000, 8), 0.1), np.zeros((3, 8)), 2)
    assert found.indices.tolist() == [[0, 1]] * 3
    assert (found.ties(2) == np.arange(50_000)).all()
    assert sum(measured) == 3
