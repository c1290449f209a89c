"""The right value of each input on which a library has been seen to go wrong."""

import math
from functools import cache

import pytest

from knn_conformance.answers import derive, golden
from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.files import PACKAGED, load_cases
from knn_conformance.spec.declaration import declare


def found(indices, distances):
    return {"indices": indices, "distances": distances}


REPEATED_LOG, TAIL_LOG = -202.24334217451752, -311.44304725239743
RIGHT = {
    "weights-lost-regress-inverse": [25],
    "weight-at-zero-regress-inverse": [4],
    "weights-squared-regress-inverse": [2],
    "feature-weights-lost-search-minkowski-p2": found([[0]], [[2]]),
    "timestamps-search": found([[1]], [[1]]),
    "own-neighbour-search-self": found([[1], [0], [0]], [[0], [0], [5]]),
    "own-neighbour-neighbours-in": [[0, 1, 0], [1, 0, 0], [1, 1, 0]],
    "power-100-search-minkowski-p100": found([[1, 0]], [[1500, 2000]]),
    "float32-overflow-search": found([[1]], [[2e19]]),
    "float64-overflow-search": found([[1]], [[1e200]]),
    "radius-boundary-radius": found([[0, 1]], [[1, 2]]),
    "ball-boundary-radius": found([[0]], [[1]]),
    "pruning-at-high-power-radius-minkowski-p16": found([[]], [[]]),
    "infinite-power-search-chebyshev": found([[1, 0]], [[3, 5]]),
    "unsigned-difference-search": found([[1]], [[1]]),
    "caller-array-changed-regress": [2],
    "lof-ties-outlier-factor": [1, 2.5, 1, 1],  # On squared distances.
    "large-batch-search": found([[1]] * 1000, [[0.25]] * 1000),
    "later-chunks-search": found([[row] for row in range(1200)], [[0.25]] * 1200),
}


@cache
def reported():
    return {case.id.split("/")[2]: case for case in load_cases(PACKAGED.glob("*/reported.yaml"))}


def stored(name):
    call = reported()[name].calls[0]
    return golden(call, call.expect)


@pytest.mark.parametrize("name", RIGHT)
def test_stored_answer(name):
    assert stored(name) == RIGHT[name]


@pytest.mark.parametrize(
    ("name", "log"), [("repeated-rows-density", REPEATED_LOG), ("tail-density", TAIL_LOG)]
)
def test_densities_in_the_tail(name, log):
    assert stored(f"{name}-log-kde") == [pytest.approx(log, rel=1e-15)]
    for op in ("kde", "kernel-density"):
        assert stored(f"{name}-{op}") == [pytest.approx(math.exp(log), rel=1e-13, abs=0)]


def test_the_log_density_in_50_dimensions_is_finite():
    # The query is row 0, and every other row is many bandwidths away.
    own_peak = -math.log(100) - 25 * math.log(2 * math.pi * 1e8)
    assert stored("normaliser-overflow-log-kde") == [pytest.approx(own_peak, abs=0.01)]


def test_the_outlier_factor_with_ties_kept():
    call = reported()["lof-ties-lof"].calls[0]
    assert golden(call, derive(call, declare({"profile": "generic", "ties": "keep"}))) == [1, 1.5, 1, 1]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("power-100-search-minkowski-p100", {"metrics": "minkowski"}),
        ("float32-overflow-search", {"precision": "float32"}),
        ("float64-overflow-search", {}),
    ],
)
def test_overflow_is_asked_only_under_the_full_range(name, keys):
    case, ordinary = reported()[name], declare({"profile": "generic"}, keys)
    assert prepare(case, case.calls[0], ordinary)[1] == {"unclaimed": "needs range full"}
    assert prepare(case, case.calls[0], ordinary.replace(range="full"))[1]["indices"][0][0] == 1
