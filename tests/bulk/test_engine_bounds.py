"""Each stage's own promise, against exact arithmetic, and that the stages do narrow the work."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine_data import KINDS, crossed, form_of, metric_for, points
from knn_conformance.search.direct import NormScorer
from knn_conformance.search.geometry import PointGeometry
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


@pytest.mark.parametrize(
    ("kind", "name"), crossed(KINDS, ["euclidean", "scaled", "cosine", "dot", "cubic", "dyadic scales"])
)
@np.errstate(all="ignore")
def test_no_row_scores_above_the_ceiling_of_one_as_far(kind, name):
    data, metric, table = sample_and_keys(kind, name, 19)
    filtering = form_of(metric, 19).filtering
    scorers = [] if name == "dot" else [NormScorer(filtering, 19)]
    if metric.p in (2, None):
        scorers += [Product.fitted(filtering, precision, data) for precision in (SINGLE, DOUBLE)]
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
    product = Product.fitted(form_of(parse_metric("euclidean"), 1000).filtering, precision, rows[:1])
    (tile, row_sizes), (block, query_sizes) = product.prepare_rows(rows), product.prepare_queries(rows)
    scores = np.empty((6, 6), product.dtype)
    product.score(tile, block, scores)
    ceilings = product.ceiling(scores, query_sizes, row_sizes[:, None])
    for row, query in np.ndindex(6, 6):
        b, a = Fraction(rows[row, 0]), Fraction(rows[query, 0])
        assert float(scores[row, query]) <= 1000 * (b * b - 2 * a * b) <= float(ceilings[row, query])


@pytest.mark.parametrize(
    ("kind", "name"),
    crossed(
        KINDS, ["euclidean", "manhattan", "chebyshev", "cosine", "dot", "hamming", "cubic", "dyadic scales"]
    ),
)
@np.errstate(all="ignore")
def test_keys_compare_as_the_reference_does(kind, name):
    data, metric, table = sample_and_keys(kind, name, 4)
    x, form = data.astype(float), form_of(metric, 4)
    classes = np.hstack([form.tie_classes(x[:3], part) for part in np.array_split(x, 5)])
    for query, exact in enumerate(table):
        tied = np.argwhere(classes[query, :, None] == classes[query])
        assert all(exact[row] == exact[other] for row, other in tied)
        z = np.tile(x[query], (len(x), 1))
        for keys in (form.exact_keys(z, x), form.long_keys(z, x)):
            known = [
                (key, truth) for key, truth in zip(keys, exact, strict=True) if key is not None and key == key
            ]
            assert all((a < b) == (first < second) for a, first in known for b, second in known)


def rows_given_to(method, monkeypatch):
    counts, original = [], getattr(PointGeometry, method)

    def counting(geometry, queries, rows):
        counts.append(len(rows))
        return original(geometry, queries, rows)

    monkeypatch.setattr(PointGeometry, method, counting)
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
