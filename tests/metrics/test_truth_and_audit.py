"""`truth` and `audit` under the rarer metrics, and in a periodic box."""

import random
from dataclasses import replace

import numpy as np
import pytest

from correct import formulas, styles
from engine_data import KINDS, TINY, crossed, form_of
from knn_conformance import bulk
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.periodic import in_box
from knn_conformance.search.search import exact_neighbours
from knn_conformance.search.tuning import DEFAULT
from knn_reference import generic
from knn_reference.metrics import parse_metric
from knn_reference.reals import nearest_double
from support import awkward

BOXED = {"periodic": 2, "periodic cubes": 3, "periodic largest": np.inf, "periodic scaled": 1}
NAMES = [*formulas.FORMULAS, *BOXED]


def assert_exact(x, z, k, metric):
    """Through a scan of all the rows, products in small tiles, a tree, and clusters."""
    exact = generic.search(z.astype(float), x.astype(float), k, metric, ties="keep", enumerated=False)
    distances = [list(map(nearest_double, each[:k])) for each in exact["distances"]]
    tolerance = form_of(parse_metric(metric), x.shape[1]).tolerance
    for tuning in (DEFAULT, TINY, replace(TINY, tree=True), replace(TINY, clusters=True)):
        found = exact_neighbours(x, z, k, metric, tuning=tuning, threads=1)
        for query, rows in enumerate(exact["indices"]):
            assert found.indices[query].tolist() == rows[:k]
            assert {*found.indices[query], *found.ties(query)} == set(rows)
        np.testing.assert_allclose(found.distances, distances, rtol=tolerance, atol=1e-323)


def suited(name, data, source):
    """A record, and the nearest points on which it is defined."""
    width = data.shape[1]
    if name in BOXED:
        extent = min(float(np.abs(data).max()) or 1, 1e300)
        metric = {
            "name": "minkowski",
            "p": BOXED[name],
            "box": [extent * source.choice([1, 2]) for _ in range(width)],
        }
        metric |= {"scales": awkward.scales(source, width)} if "scaled" in name else {}
        return metric, np.array([in_box(point, metric["box"]) for point in data.tolist()])
    metric = {"name": name} | (
        {"inverse_covariance": awkward.matrix(source, width)} if name == "mahalanobis" else {}
    )
    return metric, np.array(list(map(metric_kind(name).valid_point, data.tolist())), data.dtype)


@pytest.mark.parametrize(("kind", "name"), crossed(KINDS, NAMES))
def test_every_kind_of_data(kind, name):
    source = random.Random(kind + name)
    width = source.choice(metric_kind("minkowski" if name in BOXED else name).widths_among([1, 2, 3, 7]))
    rows = 16 if name == "haversine" else 44
    data = KINDS[kind](np.random.default_rng(source.randrange(99)), (rows, width))
    metric, data = suited(name, data, source)
    assert_exact(data[3:], data[:4], source.choice([1, 2, 5]), metric)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(2, 16))]
)
def test_poles_antipodes_and_the_date_line(seed):
    data = np.array(awkward.places(random.Random(seed), 20))
    assert_exact(data[2:], data[:3], 17 if seed % 2 else 2, "haversine")


@pytest.mark.parametrize("name", ["haversine", "periodic", "correlation"])
def test_a_grid_of_decimals(name):
    axes = [np.arange(-3, 4) * 0.1 + 0.3] * 2 if name != "correlation" else [[0.1, 0.2, 0.3]] * 3 + [[0.7]]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
    metric = {"name": "euclidean", "box": [0.7, 0.7]} if name == "periodic" else name
    assert_exact(np.abs(grid), np.abs(grid[::8]), 9, metric)


def test_bray_curtis_of_any_sign():
    data = np.random.default_rng(0).normal(size=(40, 3))
    assert_exact(data, data[:5], 3, "braycurtis")
    with pytest.raises(KnncheckError, match="meets its negative"):
        bulk.truth(data, -data[5:6], 1, metric="braycurtis")


@pytest.mark.parametrize(
    ("metric", "row", "message"),
    [
        ("haversine", [48.9, 2.3], "row 2.*in radians"),
        ("correlation", [0.5, 0.5], "row 2.*constant"),
        ("braycurtis", [0, 0], "row 2.*zero"),
        ({"name": "euclidean", "box": [1, 1]}, [0.5, 1], "row 2.*outside the box"),
        ({"name": "mahalanobis", "inverse_covariance": [[1, 2], [2, 4]]}, [0, 0], "not positive definite"),
        ({"name": "mahalanobis", "inverse_covariance": [[1]]}, [0, 0], "inverse_covariance has 1"),
    ],
)
def test_undefined_input_is_refused(metric, row, message):
    with pytest.raises(KnncheckError, match=message):
        bulk.truth(np.array([[0.1, 0.2], [0.4, 0.3], row]), np.array([[0.25, 0.5]]), 1, metric=metric)


@pytest.mark.parametrize("name", [*formulas.FORMULAS, "periodic"])
def test_an_audit_passes_float32_programs_and_not_the_next_row(name, tmp_path):
    rng, width = np.random.default_rng(0), 2 if name == "haversine" else 6
    metric, data = suited(name, rng.uniform(0, 1, (420, width)).astype(np.float32), random.Random(1))
    z, x = np.split(data.astype(np.float32), [20])
    if name in BOXED:
        box = np.float32(metric["box"])
        tables = [[np.linalg.norm(way(q, x, box), axis=1) for q in z] for way in formulas.WRAPPINGS]
    else:
        tables = [[way(styles.forward, q, x, metric) for q in z] for way in formulas.FORMULAS[name]]
    for table in map(np.array, tables):
        rows = table.argsort(axis=1)
        distances = np.take_along_axis(table, rows[:, :5], axis=1)
        np.savez(tmp_path / "answers.npz", indices=rows[:, :5], distances=distances)
        found = bulk.audit(x, z, tmp_path / "answers.npz", metric=metric, precision="float32")
        assert found.outcome == "pass"
    assert bulk.audit(x, z, rows[:, [0, 1, 2, 3, 5]], metric=metric, precision="float32").outcome == "fail"
