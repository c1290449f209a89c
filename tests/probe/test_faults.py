"""A probe never turns a fault into a declaration, so `run` under what it finds still fails."""

from functools import cache

import numpy as np
import pytest

from correct import program
from knn_conformance.corpus.files import load_cases
from knn_conformance.judge.runner import run_cases
from knn_conformance.probe.investigation import probe
from knn_conformance.probe.observations import Status
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EUCLIDEAN = {"name": "euclidean"}
SMALL = {"max_k": 8, "dimensions": [2]}  # Spares the large calls.


@cache
def corpus(profile):
    return load_cases([], profile)


def probed(functions, fixtures=(), **declared):
    candidate = InProcess({**functions, "KNNCHECK": declared})
    found = probe(candidate, {}, lambda _: fixtures, lambda _: [], thorough=True)
    return found, {each.key: each.status for each in found.observations}


def run_fails(functions, found):
    declaration = found.declaration
    return not run_cases(InProcess(functions), declaration, corpus(declaration.profile), True).conforms


def squares(z, x):
    return ((z[:, None] - x) ** 2).sum(axis=2)


def searching(**measures):
    """A `search` with these metrics. `other` serves for the rest, which are refused without it."""

    def search(z, x, k, metric):
        if "scales" in metric:
            raise ValueError("no scales")
        d = (measures.get(metric["name"]) or measures["other"])(z, x)
        return {"indices": np.argsort(d, axis=1, kind="stable")[:, :k]}

    return {"search": search}


def norm(p):
    return lambda z, x: np.linalg.norm(z[:, None] - x, p, axis=2)


def regressing(finish=lambda mean: mean, weigh=np.ones_like, weighting="uniform"):
    def regress(z, x, y, k, metric, weights, average):
        if (metric, average) != (EUCLIDEAN, "arithmetic") or weights not in ("uniform", weighting):
            raise ValueError("not supported")
        d = np.sqrt(squares(z, x))
        near = np.argsort(d, kind="stable")[:, :k]
        w = (np.ones_like if weights == "uniform" else weigh)(np.take_along_axis(d, near, 1))
        return finish((w * y[near]).sum(1) / w.sum(1))

    return {"regress": regress}


def limited(is_beyond, then):
    right = searching(euclidean=squares)["search"]
    return {"search": lambda z, x, k, metric: (then if is_beyond(x, k) else right)(z, x, k, metric)}


def refuse(*_):
    raise IndexError("buffer overrun")


def misorder(z, x, k, metric):
    return searching(euclidean=lambda z, x: -squares(z, x))["search"](z, x, k, metric)


SIZES = {"max_k": (lambda x, k: k > 4, 4), "dimensions": (lambda x, k: x.shape[1] > 3, [1, 2, 3])}


@pytest.mark.parametrize("key", SIZES)
def test_a_limit_from_errors_holds_only_once_it_is_declared(key):
    is_beyond, limit = SIZES[key]
    functions = limited(is_beyond, refuse)
    others = {name: SMALL[name] for name in SMALL if name != key}
    found, statuses = probed(functions, **others)
    assert found.unconfirmed == {key: limit} and key not in found.keys and statuses[key] is Status.UNCONFIRMED
    assert not found.fits and not found.has_fault and run_fails(functions, found)
    assert probed(functions, **others, **found.unconfirmed)[0].fits


@pytest.mark.parametrize("key", SIZES)
def test_a_limit_from_wrong_answers_is_a_fault(key):
    found, _ = probed(
        limited(SIZES[key][0], misorder), **{name: SMALL[name] for name in SMALL if name != key}
    )
    assert found.has_fault and key not in found.keys and not found.unconfirmed


@pytest.mark.sweep
def test_errors_beside_wrong_answers_are_no_limit():
    beyond = limited(lambda x, k: k > 4, refuse)["search"]
    functions = {"search": beyond}
    functions["searchSelf"] = lambda x, k, metric: (
        program("forward", "generic").search_self(x, k, metric) if k <= 4 else {"indices": [[0] * k] * len(x)}
    )
    found, statuses = probed(functions, dimensions=[2], metrics="euclidean", scales=False)
    assert statuses["max_k"] is Status.NOTHING_FITS and "max_k" not in found.keys


UNMET = [
    (searching(euclidean=squares), "metrics", ["euclidean", "manhattan"]),
    (searching(other=squares), "metrics", ["euclidean", "manhattan"]),
    (searching(euclidean=squares, manhattan=norm(np.inf)), "metrics", ["euclidean", "manhattan"]),
    (searching(euclidean=squares), "scales", True),
    (searching(euclidean=squares), "operations", ["search", "radius"]),
    (searching(euclidean=squares), "range", "full"),
    (searching(euclidean=squares), "ties", "last"),
    (searching(euclidean=squares), "excess_k", "refuse"),
    (searching(euclidean=squares), "arithmetic", "exact"),
    (
        searching(euclidean=lambda z, x: (z * z).sum(1)[:, None] + (x * x).sum(1) - 2 * z @ x.T),
        "arithmetic",
        "direct",
    ),
    (searching(euclidean=lambda z, x: squares(*map(np.float32, (z, x)))), "precision", "float64"),
    (limited(SIZES["max_k"][0], refuse), "max_k", 6),
    (limited(SIZES["dimensions"][0], refuse), "dimensions", [2, 7]),
    (regressing(), "weights", ["uniform", "inverse"]),
    (regressing(), "averages", ["arithmetic", "median"]),
]


@pytest.mark.parametrize(
    ("functions", "key", "value"),
    [
        pytest.param(*each, id=each[1], marks=() if place in (0, 4, 6) else pytest.mark.sweep)
        for place, each in enumerate(UNMET)
    ],
)
def test_what_is_declared_and_not_met_is_a_fault(functions, key, value):
    found, statuses = probed(functions, **SMALL | {key: value})
    assert found.keys[key] == value and found.has_fault
    assert [key for key, status in statuses.items() if status is Status.NOTHING_FITS] == [key]


@pytest.mark.sweep
def test_a_declared_guard_is_not_replaced():
    functions = regressing(weigh=lambda d: 1 / (d + 1e-8), weighting="inverse")
    found, statuses = probed(functions, **SMALL, zero_distance="add:1e-12")
    assert found.keys["zero_distance"] == "add:1e-12" and statuses["zero_distance"] is Status.NOTHING_FITS


@pytest.mark.sweep
def test_a_program_is_not_held_to_what_it_disclaims():
    functions = searching(euclidean=squares, manhattan=norm(np.inf), chebyshev=norm(np.inf))
    found, _ = probed(functions, **SMALL, metrics="euclidean", ties="any", arithmetic="rescaled")
    assert found.fits
    assert [found.keys[key] for key in ("metrics", "ties", "arithmetic")] == [
        ["euclidean"],
        "any",
        "rescaled",
    ]


def test_a_wrong_answer_counts_though_another_operation_refuses_the_metric():
    def search_self(x, k, metric):
        assert metric == EUCLIDEAN
        return program("forward", "generic").search_self(x, k, metric)

    found, _ = probed(
        searching(euclidean=squares, manhattan=norm(np.inf)) | {"searchSelf": search_self}, **SMALL
    )
    assert found.keys["metrics"] == ["euclidean", "manhattan"] and found.has_fault


@pytest.mark.sweep
def test_only_one_metric_can_stand_in_for_others():
    functions = searching(other=squares, manhattan=norm(np.inf), chebyshev=norm(np.inf))
    found, _ = probed(functions, **SMALL)
    assert found.keys["metrics"] == ["euclidean", "manhattan", "chebyshev"] and found.has_fault


@pytest.mark.sweep
def test_the_default_metric_is_a_claim():
    found, _ = probed(searching(other=norm(1)), **SMALL)
    assert found.keys["metrics"] == ["euclidean", "manhattan"] and found.has_fault
    found, _ = probed(searching(manhattan=norm(1)), **SMALL)
    assert found.unconfirmed == {"metrics": ["manhattan"]} and not found.has_fault
    assert probed(searching(other=norm(1)), **SMALL, metrics="manhattan")[0].fits


def test_a_euclidean_program_that_never_reads_the_metric_is_only_euclidean():
    regress = regressing(weigh=lambda d: 1 / (d + 1e-8), weighting="inverse")["regress"]
    for functions in (
        searching(other=squares),
        {"regress": lambda z, x, y, k, _, *rest: regress(z, x, y, k, EUCLIDEAN, *rest)},
    ):
        found, _ = probed(functions, **SMALL)
        assert found.fits and found.keys["metrics"] == ["euclidean"]


@pytest.mark.sweep
def test_a_minkowski_that_ignores_p_is_wrong():
    found, statuses = probed(searching(euclidean=squares, minkowski=squares), **SMALL)
    assert statuses["metrics"] is Status.NOTHING_FITS and "minkowski" in found.keys["metrics"]


def masking(select, measure=squares):
    return {"neighboursOf": lambda z, x, k: select(measure(z, x), min(k, len(x))).astype(int)}


def kept(d, k, slack=1.0):
    return d <= np.sort(d)[:, k - 1 : k] * slack


def broken(d, k):
    return np.argsort(np.argsort(d, kind="stable")) < k


def centred(z, x):
    return squares(z - x.mean(axis=0), x - x.mean(axis=0))


@pytest.mark.sweep
def test_a_main_operation_is_dropped_only_by_the_user():
    found, _ = probed(masking(kept), **SMALL)
    assert found.unconfirmed == {"operations": ["neighboursOf"]} and run_fails(masking(kept), found)


@pytest.mark.parametrize("measure", [squares, centred])
def test_no_arithmetic_excuses_broken_ties(measure):
    functions = masking(broken, measure)
    found, statuses = probed(functions, **SMALL, operations="neighboursOf")
    assert statuses["arithmetic"] is Status.NOTHING_FITS and run_fails(functions, found)


def test_a_program_that_centres_its_rows_is_wide():
    found, _ = probed(masking(kept, centred), **SMALL, operations="neighboursOf")
    assert found.fits and found.keys["arithmetic"] == "wide"


@pytest.mark.sweep
def test_ties_that_break_only_in_the_fixtures_are_not_put_down_to_arithmetic():
    functions = masking(lambda d, k: (broken if d.shape[1] > 50 else kept)(d, k))
    ties = [case for case in corpus("keep-ties") if case.calls[0].op == "neighboursOf"]
    found, _ = probed(functions, ties, **SMALL, operations="neighboursOf")
    assert not found.fits and found.declaration.arithmetic == "direct" and run_fails(functions, found)


def test_no_arithmetic_excuses_a_radius_that_leaves_out_its_boundary():
    def radius(z, x, r, metric):
        assert metric == EUCLIDEAN
        return {"indices": [np.flatnonzero(row < r) for row in np.sqrt(squares(z, x))]}

    found, _ = probed({"radius": radius}, **SMALL)
    assert found.has_fault and run_fails({"radius": radius}, found)


@pytest.mark.parametrize(
    "functions",
    [
        pytest.param(
            regressing(lambda means: [float(f"{mean:.10g}") for mean in means]), marks=pytest.mark.sweep
        ),
        pytest.param(regressing(lambda means: means * (1 + 1e-9)), marks=pytest.mark.sweep),
        masking(lambda d, k: kept(d, k, 1 + 1e-8)),
    ],
    ids=["ten digits", "a bias", "a tolerance for ties"],
)
def test_float32_excuses_only_its_own_errors(functions):
    found, _ = probed(functions, **SMALL, operations=list(functions))
    assert not found.fits and found.declaration.precision == "float64" and run_fails(functions, found)


@pytest.mark.sweep
def test_results_in_float32_are_float32():
    found, _ = probed(regressing(np.float32), **SMALL)
    assert found.fits and found.keys["precision"] == "float32"


@pytest.mark.parametrize("weigh", [lambda d: 1 / d, lambda d: 1 / np.sqrt(d * d + 1e-12)])
@pytest.mark.sweep
def test_no_guard_or_arithmetic_excuses_another_formula(weigh):
    functions = regressing(weigh=weigh, weighting="inverse")
    guards = [case for case in corpus("generic") if case.family in ("guards", "duplicates")]
    found, statuses = probed(functions, guards, **SMALL)
    assert statuses["zero_distance"] is Status.NOTHING_FITS and run_fails(functions, found)


def test_id_order_keeps_its_full_range():
    hidden = program("forward", "id-order")
    found, statuses = probed({"distance": hidden.distance}, operations="distance", dimensions=[2])
    assert found.keys["range"] == "full" and statuses["range"] is Status.NOTHING_FITS
