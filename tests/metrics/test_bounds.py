"""Each rarer metric's error bound holds every usual formula, and excludes the unstable ones."""

import random
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric

from correct import formulas, styles
from knn_conformance.answers.claims import as_float32
from knn_conformance.expect.intervals import CONTEXT, Unjudgeable
from knn_conformance.expect.scene import scene_of
from knn_conformance.metrics import gauges_of, metric_kind, note_range
from knn_conformance.metrics.periodic import in_box
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import declare
from knn_reference import MalformedInput
from knn_reference.metrics import parse_metric
from support import awkward

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PRECISIONS = ("float64", "float32")
DRAWS = [25, pytest.param(400, marks=pytest.mark.sweep)]


def intervals(metric, points, precision, arithmetic="direct"):
    """The record, the first point and the rest as a program gets them, and each distance's interval."""
    declaration = declare({"profile": "generic", "precision": precision, "arithmetic": arithmetic})
    call = Call("search", {"z": points[:1], "x": points[1:], "k": 1, "metric": metric})
    try:
        call = as_float32(call) if precision == "float32" else call
        with localcontext(CONTEXT):
            (gauge,) = gauges = gauges_of(scene_of(call.problem, declaration))
            note_range(gauges)
            ends = [gauge.value(row) for row in range(len(points) - 1)]
    except (OverflowError, MalformedInput, Unjudgeable):
        return None
    z, x = (np.array(call.args[name], precision) for name in "zx")
    return None if gauge.scene.needs_full_range else (call.metric, z[0], x, ends)


def holds(ends, distances):
    return all(
        np.isfinite(d) and low <= Decimal(float(d)) <= high
        for (low, high), d in zip(ends, distances, strict=True)
    )


def by_libraries(z, x, metric):
    name, matrix = metric["name"], metric.get("inverse_covariance")
    options = {"VI": np.array(matrix, float)} if matrix else {}
    if name != "haversine":
        yield "SciPy", cdist([z], x, name, **options)[0]
    if name != "correlation":
        yield "scikit-learn", DistanceMetric.get_metric(name, x.dtype.type, **options).pairwise(z[None], x)[0]
    yield "plain", metric_kind(name).plain(z[None].astype(float), x.astype(float), parse_metric(metric))[0]


@pytest.mark.parametrize("draws", DRAWS)
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", formulas.FORMULAS)
def test_every_usual_formula_is_within_the_bound(name, precision, draws):
    source, judged = random.Random(f"{name} {precision} {draws}"), 0
    for _ in range(draws):
        metric, points = awkward.measured_points(source, name, 6, source.choice([1, 2, 3, 5, 17]))
        arithmetic = source.choice(["direct", "direct", "expanded", "wide"])
        if not (found := intervals(metric, points, precision, arithmetic)):
            continue
        metric, z, x, ends = found
        ways = {*formulas.FORMULAS[name], formulas.formula_of(name, arithmetic, 0)}
        results = [
            (way.__name__, way(total, z, x, metric))
            for way in ways
            for total in (styles.forward, styles.pairwise)
        ]
        judged += 1
        for way, distances in (*results, *by_libraries(z, x, metric)):
            assert holds(ends, distances), (way, arithmetic, metric, points)
    assert judged > draws / 4


@pytest.mark.parametrize("draws", DRAWS)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_way_to_wrap_is_within_the_bound(precision, draws):
    source, judged = random.Random(f"{precision} {draws}"), 0
    for _ in range(draws):
        width, p = source.choice([1, 2, 3, 9]), source.choice([1, 2, 3, np.inf])
        box = [source.choice([1, 8, 0.3, 360, 2 * np.pi, 1e5]) for _ in range(width)]
        points = [in_box(point, box) for point in awkward.points(source, 6, width)]
        if found := intervals({"name": "minkowski", "p": p, "box": box}, points, precision):
            metric, z, x, ends = found
            judged, box = judged + 1, np.array(metric["box"], precision)
            for way in formulas.WRAPPINGS:
                assert holds(ends, np.linalg.norm(way(z, x, box), p, axis=1)), (way.__name__, metric, points)
            distances, rows = KDTree(x, boxsize=box).query(z, len(x), p=p)
            assert holds(ends, distances[np.argsort(rows)])
    assert judged > draws / 2


@pytest.mark.parametrize(("precision", "step"), [("float64", 1e-9), ("float64", 1e-4), ("float32", 1e-4)])
def test_the_arc_cosine_is_outside_the_bound_on_close_points(precision, step):
    points = [[0.7 + step * row, 0.2 - step * row * row] for row in range(5)]
    _, z, x, ends = intervals({"name": "haversine"}, points, precision)
    cosines = np.sin(z[0]) * np.sin(x[:, 0]) + np.cos(z[0]) * np.cos(x[:, 0]) * np.cos(x[:, 1] - z[1])
    assert not holds(ends, np.arccos(np.minimum(cosines, 1)))


@pytest.mark.parametrize("name", ["mahalanobis", "correlation"])
def test_a_form_that_cancels_needs_its_declaration(name):
    metric, points = metric_kind(name).record(3), (np.random.default_rng(0).random((6, 3)) + 1e5).tolist()
    for arithmetic in ("direct", "expanded"):
        _, z, x, ends = intervals(metric, points, "float64", arithmetic)
        distances = formulas.CANCELLING[name, "expanded"](styles.forward, z, x, metric)
        assert holds(ends, distances) == (arithmetic == "expanded")


def test_a_program_may_read_one_triangle_of_a_matrix_that_is_not_quite_symmetric():
    metric = {"name": "mahalanobis", "inverse_covariance": [[2, 1 + 1e-9], [1, 3]]}
    _, z, x, ends = intervals(metric, [[0, 0], [1, 1], [1, -1]], "float64")
    assert holds(ends, formulas.whitened_first(styles.forward, z, x, metric))


@pytest.mark.parametrize("name", formulas.FORMULAS)
def test_float32_is_outside_the_bound_of_float64(name):
    width = metric_kind(name).width_near(5)
    metric, points = metric_kind(name).record(width), np.random.default_rng(0).random((6, width)).tolist()
    _, z, x, ends = intervals(metric, points, "float64")
    assert not holds(ends, formulas.FORMULAS[name][0](styles.forward, z, x, metric).astype(np.float32))
