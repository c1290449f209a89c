import math
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from knn_conformance.spec.operations import OPERATIONS
from knn_reference import MalformedInput, generic, id_order, keep_ties
from knn_reference.index import Index

LINE = [[0], [1], [3], [7]]


def state(*samples, **changes):
    rows = [{"id": name, "x": x, "y": 0, "category": "A", "target": 1} for name, x in samples]
    settings = {"k": 1, "metric": "L2", "p": 2, "scales": [1, 1], "provenance": ""}
    return {"samples": rows, "query": {"x": 0, "y": 0}} | settings | changes


def test_every_operation_has_a_reference_function_with_its_arguments():
    for operation in OPERATIONS.values():
        if operation.profile == "index":  # `create` constructs an Index, and the others are its methods.
            function = getattr(Index, "__init__" if operation.name == "create" else operation.name)
        else:
            function = operation.reference
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        in_camel_case = [re.sub("_(.)", lambda found: found[1].upper(), name) for name in names]
        assert tuple(name for name in in_camel_case if name != "self") == operation.arguments


@given(st.lists(st.lists(st.integers(-2, 2), min_size=2, max_size=2), min_size=2, max_size=6), st.data())
def test_keep_ties_outlier_factors_follow_the_matrix_formulas(x, data):
    k, points = data.draw(st.integers(1, len(x) - 1)), np.array(x, dtype=object)
    apart = ((points[:, None] - points) ** 2).sum(axis=2) + np.eye(len(x), dtype=object) * int(1e300)
    mask = ((apart[:, None, :] < apart[:, :, None]).sum(axis=2) < k).astype(object) * 1
    reach = np.maximum((apart * mask).max(axis=1), apart)
    density = mask.sum(axis=1) / np.array([Fraction(total or 1) for total in (mask * reach).sum(axis=1)])
    assert keep_ties.neighbours_in(x, k) == mask.tolist()
    assert keep_ties.reach_from(x, k) == reach.tolist()
    assert keep_ties.local_density(x, k) == density.tolist()
    assert keep_ties.outlier_factor(x, k) == (mask @ density / (mask.sum(axis=1) * density)).tolist()


def test_keep_ties_at_the_edges_of_k():
    g = [[1, 0], [1, 0], [1, 0], [0, 1]]
    assert keep_ties.knn_classify([[0]], LINE, g, 0) == [[1, 1]]
    assert keep_ties.knn_shares([[0]], LINE, g, 0) == [[0, 0]]
    assert keep_ties.knn_weighted([[0]], LINE, [1, 2, 3, 4], 0) == [0]
    assert keep_ties.knn_votes([[0]], LINE, g, 9) == [[3, 1]]
    assert keep_ties.neighbours_in([[0], [1]], 2) == [[1, 1], [1, 1]]


def test_a_number_is_its_nearest_double():
    assert keep_ties.neighbours_of([[0]], [[2**53 + 1], [2**53]], 1) == [[1, 1]]
    assert keep_ties.knn_regress([[0]], [[0]], [0.1], 1) == [Fraction(0.1)]


@pytest.mark.parametrize(
    ("metric", "distance"),
    [
        ("euclidean", 5),
        ("sqeuclidean", 25),
        ("manhattan", 7),
        ("chebyshev", 4),
        ({"name": "manhattan", "scales": [3, 8, 1]}, Fraction(3, 2)),
        ({"name": "minkowski", "p": math.inf}, 4),
        ("dot", -8),
        ("hamming", Fraction(2, 3)),
    ],
)
def test_metrics(metric, distance):
    assert generic.search([[4, 0, 2]], [[1, 4, 2]], 1, metric)["distances"] == [[distance]]


@pytest.mark.parametrize(
    ("average", "weights", "expected"),
    [
        ("arithmetic", "inverse-square", Fraction(16, 5)),
        ("geometric", "uniform", 4),
        ("harmonic", "uniform", Fraction(16, 5)),
        ("median", "uniform", 5),
        ("median", "inverse", 2),
    ],
)
def test_averages(average, weights, expected):
    assert generic.regress([[0]], [[1], [2]], [2, 8], 2, "euclidean", weights, average) == [expected]


@pytest.mark.parametrize(
    ("guard", "expected"), [("coincident", 0), ("floor:0.5", Fraction(1, 3)), ("add:0.5", Fraction(1, 4))]
)
def test_guards_on_weights(guard, expected):
    assert generic.regress([[0]], [[0], [1]], [0, 1], 2, weights="inverse", zero_distance=guard) == [expected]


@pytest.mark.parametrize(("guard", "last"), [("infinite", math.inf), ("unit", 4), ("add:0.5", 9)])
def test_guards_on_local_densities(guard, last):
    assert generic.lof([[0], [0], [4]], 1, lof_duplicates=guard) == [1, 1, last]


def test_callables_work_on_points_and_targets_of_any_type():
    def mismatches(a, b):
        return sum(left != right for left, right in zip(a, b, strict=True))

    def heaviest(values, weights):
        return max(zip(weights, values, strict=True))[1]

    words = ["cat", "cot", "dog"]
    assert generic.search(["cog"], words, 1, mismatches, ties="keep")["indices"] == [[1, 2]]
    assert generic.regress(["dig"], words, ["purr", "creak", "bark"], 2, mismatches, "inverse", heaviest) == [
        "bark"
    ]
    assert generic.lof(words, 1, mismatches) == [1, 1, 2]


def test_ids_go_by_utf16_code_units():
    rows = id_order.derive(state(("\uff5e", 1), ("\U0001f600", -1), ("\ud800", 1), ("z", 1)))["rows"]
    assert [row["id"] for row in rows] == ["z", "\ud800", "\U0001f600", "\uff5e"]


def test_id_order_answers_an_excess_k_without_a_prediction():
    derived = id_order.derive(state(("a", 0.0), ("b", -0.0), k=3))
    assert (derived["selectedIds"], derived["regression"], derived["voteTie"]) == ([], None, False)
    assert derived["duplicateIds"] == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: keep_ties.neighbours_of([[0, 1]], LINE, 1), "z[0] has 2 entries, but x[0] has 1"),
        (lambda: keep_ties.neighbours_of([[0]], [[0], [1, 2]], 1), "x[1] has 2 entries, but x[0] has 1"),
        (lambda: keep_ties.neighbours_of([[math.nan]], LINE, 1), "z[0][0] must be finite"),
        (lambda: keep_ties.neighbours_of([[True]], LINE, 1), "z[0][0] must be a number"),
        (lambda: keep_ties.neighbours_of([[10**400]], LINE, 1), "z[0][0] must be finite"),
        (lambda: keep_ties.neighbours_in([], 1), "x is empty"),
        (lambda: keep_ties.neighbours_in(LINE, 1.5), "k must be a whole number"),
        (lambda: keep_ties.k_distance(LINE, 4), "k must be below the number of points"),
        (lambda: keep_ties.knn_regress([[0]], LINE, [1], 1), "y has 1 entries, but x has 4"),
        (lambda: keep_ties.knn_votes([[0]], [[0]], [[1, 1]], 1), "g[0] must hold exactly one 1"),
        (lambda: keep_ties.centroid_predict([[0]], [[0]], [[1, 0]]), "g has no row in class 1"),
        (lambda: keep_ties.kernel_density([[0]], LINE, 0), "h must be positive"),
        (lambda: keep_ties.apart_from([[1, 2]]), "d must be square"),
        (lambda: generic.search([[1]], LINE, 1, "cosine"), "x[0] is zero"),
        (lambda: generic.search([[1]], LINE, 1, "l2"), "metric.name must be one of"),
        (lambda: generic.search([[1]], LINE, 1, {"name": "euclidean", "p": 3}), "metric.p does not apply"),
        (lambda: generic.search([[1]], LINE, 5, excess_k="refuse"), "k is 5, but there are only 4 rows"),
        (lambda: generic.regress([[1]], [[1]], [0], 1, average="harmonic"), "y[0] must be positive"),
        (lambda: generic.classify([[1]], [[1]], [2**53 + 1], 1), "labels[0] must be a whole number below"),
        (lambda: generic.shares([[1]], [[1]], [0], 1, "dot", "inverse"), "weights cannot be inverse"),
        (lambda: id_order.derive(state(("a", 0), ("a", 1))), "samples[1].id repeats 'a'"),
        (lambda: id_order.derive(state(("a", 0), p=9)), "p must be from 1 to 8"),
        (lambda: id_order.derive(state(("a", 1e308), scales=[0.5, 1])), "samples[0] overflows"),
        (lambda: id_order.distance([1e308], [-1e308], scales=[4]), "a - b overflows"),
        (lambda: id_order.distance([1], [2], scales=None), "scales must be a list"),
    ],
)
def test_malformed_input_names_the_argument_and_the_cause(call, message):
    with pytest.raises(MalformedInput, match=re.escape(message)):
        call()
