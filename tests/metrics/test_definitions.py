"""The rarer metrics as the reference defines them, against values by hand, SciPy and scikit-learn."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from knn_reference import MalformedInput, generic
from knn_reference.index import Index
from knn_reference.metrics import parse_metric

LEANING = {"name": "mahalanobis", "inverse_covariance": [[2, 1], [1, 3]]}


def table(z, x, metric):
    return [row.values(range(len(x))) for row in parse_metric(metric).measure(z, x)]


@pytest.mark.parametrize(
    ("metric", "query", "rows", "distances"),
    [
        ("canberra", [0, 1], [[0, 3], [2, -1], [0, 1]], [Fraction(1, 2), 2, 0]),
        ("braycurtis", [1, 3], [[3, 3], [4, 0], [-2, 3]], [Fraction(1, 5), Fraction(3, 4), Fraction(3, 7)]),
        ("correlation", [1, 2, 3], [[1, 3, 2], [9, 7, 5], [5, 0, 5]], [Fraction(1, 2), 2, 1]),
        (LEANING | {"inverse_covariance": [[2, 3], [-1, 0.5625 + 4.4375]]}, [0, 0], [[1, 1]], [3]),
        ("haversine", [0.5, 1], [[-0.25, 1], [0.5, 1]], [Fraction(3, 4), 0]),
        ("haversine", [0, -1], [[0, 2]], [3]),
        ({"name": "euclidean", "box": [10, 20]}, [1, 1], [[8, 17], [1, 11]], [5, 10]),
        ({"name": "chebyshev", "box": [7], "scales": [2]}, [0], [[3], [4], [6]], [1.5, 1.5, 0.5]),
    ],
)
def test_values_by_hand(metric, query, rows, distances):
    assert table([query], rows, metric) == [distances]


@pytest.mark.parametrize("name", ["canberra", "braycurtis", "correlation", "mahalanobis", "haversine"])
def test_the_definition_is_that_of_scipy_or_scikit_learn(name):
    rng = np.random.default_rng(0)
    z, x = (rng.uniform(-1.5, 1.5, (count, 2 if name == "haversine" else 5)) for count in (3, 8))
    metric, options = {"name": name}, {}
    if name == "mahalanobis":
        metric["inverse_covariance"] = options["VI"] = np.linalg.inv(np.cov(x.T))
    theirs = haversine_distances(z, x) if name == "haversine" else cdist(z, x, name, **options)
    np.testing.assert_allclose(np.array(table(z, x, metric), float), theirs, rtol=1e-12)


@pytest.mark.parametrize("p", [1, 2, 2.5, 3, math.inf])
def test_a_box_is_that_of_scipy(p):
    rng, box = np.random.default_rng(0), [1, 2.5, 0.3]
    z, x = rng.random((3, 3)) * box, rng.random((20, 3)) * box
    distances, rows = KDTree(x, boxsize=box).query(z, 4, p=p)
    found = generic.search(z, x, 4, {"name": "minkowski", "p": p, "box": box})
    assert found["indices"] == rows.tolist()
    np.testing.assert_allclose(np.array(found["distances"], float), distances, rtol=1e-13)


def test_ties_on_the_sphere_are_decided_exactly():
    # From the equator, latitude and longitude may change places, and either may change sign.
    rows = [[0.25, 0.5], [0.5, -0.25], [math.nextafter(0.25, 1), 0.5], [-0.25, 0.5]]
    assert generic.search([[0, 0]], rows, 1, "haversine", ties="keep")["indices"] == [[0, 1, 3]]
    assert generic.radius([[0.5, 1]], [[1, 1], [0, 1], [1, 1 + 2**-52]], 0.5, "haversine")["indices"] == [
        [0, 1]
    ]


def test_the_least_and_the_greatest_arcs_are_rounded_rightly():
    mp = mpmath.mp.clone()
    mp.prec = 200
    ((tiny, tinier, far),) = table([[1, 0]], [[1, 2e-300], [1, 1e-300], [-1, math.pi]], "haversine")
    assert (float(tiny), float(tinier)) == tuple(float(mp.cos(1) * turn) for turn in (2e-300, 1e-300))
    assert tinier < tiny
    assert float(far) == math.pi


@pytest.mark.parametrize(
    ("metric", "z", "x", "message"),
    [
        ("haversine", [[0, 0]], [[0, 0], [48.9, 2.3]], r"x\[1\].*in radians"),
        ("haversine", [[0, 0, 0]], [[0, 0, 0]], "must have 2 coordinates"),
        ("correlation", [[3, 3]], [[1, 2]], r"z\[0\].*constant"),
        ("braycurtis", [[1, 1]], [[0, 0]], r"x\[0\].*zero"),
        ("braycurtis", [[1, -2]], [[-1, 2]], "negative of a query"),
        ("mahalanobis", [[1]], [[2]], "no inverse_covariance"),
        (LEANING, [[1]], [[2]], "inverse_covariance has 2 entries"),
        (LEANING | {"inverse_covariance": [[1, 2], [2, 1]]}, [[1, -1]], [[0, 0]], "not positive definite"),
        ({"name": "euclidean", "box": [4]}, [[1]], [[4]], r"x\[0\].*outside the box"),
        ({"name": "euclidean", "box": [4]}, [[-0.5]], [[1]], r"z\[0\].*outside the box"),
        ({"name": "euclidean", "box": [0]}, [[0]], [[0]], r"box\[0\]"),
        ({"name": "cosine", "box": [4]}, [[1]], [[1]], "does not apply"),
    ],
)
def test_undefined_input_is_refused_with_its_place(metric, z, x, message):
    with pytest.raises(MalformedInput, match=message):
        generic.search(z, x, 1, metric)


def test_an_index_must_have_the_width_of_its_metric():
    with pytest.raises(MalformedInput, match="must have 2 coordinates"):
        Index(3, "haversine")
