"""Declarations recovered from behaviour alone."""

import random
from functools import cache

import numpy as np
import pytest

from correct import program
from knn_conformance.cli.probe import fresh
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.reference_candidate import ReferenceCandidate
from knn_conformance.judge.runner import run_cases
from knn_conformance.probe.calls import NORMS
from knn_conformance.probe.investigation import probe
from knn_conformance.probe.observations import Status
from knn_conformance.spec.declaration import claiming_all
from knn_conformance.spec.operations import OPERATIONS
from support.anonymous import Anonymous, random_candidate
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@cache
def corpus(profile):
    return load_cases([], profile)


def by_experiment(candidate):
    return probe(candidate, None, lambda _: [], lambda _: [])


def observation(found, key):
    return next(each for each in found.observations if each.key == key)


def evidence(found, key):
    return "\n".join(each.text for each in observation(found, key).evidence)


def without_effect(secret):
    """The keys that no call within the secret declaration depends on."""
    operations = secret.operations
    taken = {name for op in operations for name in OPERATIONS[op].arguments}
    has_norm = "metric" in taken and set(secret.metrics) & set(NORMS)
    always_euclidean = {"centroid", "kde", "logKde"} & set(operations)
    matters = {
        "max_k": "k" in taken,
        "dimensions": always_euclidean or secret.metrics != ("precomputed",),
        "arithmetic": has_norm or always_euclidean,
        "metrics": "metric" in taken,
        "scales": has_norm,
        "weights": "weights" in taken,
        "averages": "average" in taken,
        "ties": "k" in taken,
        "vote_ties": {"classify", "centroid"} & set(operations),
        "excess_k": any("k" in OPERATIONS[op].arguments for op in operations if op != "lof"),
        "zero_distance": "weights" in taken and secret.weights != ("uniform",),
        "lof_duplicates": "lof" in operations,
    }
    return {key for key, does in matters.items() if not does}


def is_dot_asked(secret):
    """Weights and outlier factors are not specified for negative distances."""
    weighted = {"classify", "shares", "regress"} if "uniform" in secret.weights else set()
    return bool({"search", "searchSelf", "radius", *weighted} & set(secret.operations))


@pytest.mark.parametrize("seed", range(50))
def test_a_random_declaration_is_recovered(seed):
    candidate = random_candidate(random.Random(seed))
    found, secret = by_experiment(candidate), candidate.secret
    hidden = without_effect(secret)
    assert found.fits
    assert {each.key for each in found.observations if each.status is Status.UNOBSERVED} - {"range"} == hidden
    if (secret.arithmetic, found.declaration.arithmetic) == ("rescaled", "direct"):
        hidden.add("arithmetic")  # The stricter claim holds until it is seen to split a tie.
    if not is_dot_asked(secret) and "metrics" not in hidden:
        secret = secret.replace(metrics=[name for name in secret.metrics if name != "dot"])
    # The styles claim the ordinary range, which some exceed.
    for key in vars(secret).keys() - hidden - {"range"}:
        assert getattr(found.declaration, key) == getattr(secret, key), key


@pytest.mark.parametrize(
    ("style", "profile", "arithmetic", "precision", "extent"),
    [
        ("forward", "keep-ties", "direct", "float64", "ordinary"),
        ("float32-expanded", "keep-ties", "expanded", "float32", "ordinary"),
        ("centred", "keep-ties", "wide", "float64", "ordinary"),
        ("rescaled", "id-order", "rescaled", "float64", "ordinary"),
        ("float32", "id-order", "direct", "float32", "ordinary"),
    ],
)
def test_the_other_profiles(style, profile, arithmetic, precision, extent):
    candidate = Anonymous(style, profile, lists_operations=False)
    found = probe(candidate, None, corpus, fresh)
    assert found.fits
    assert found.declaration == candidate.secret.replace(
        arithmetic=arithmetic, precision=precision, range=extent
    )


@pytest.mark.parametrize("seed", [7])
def test_the_probed_declaration_passes_every_fixture(seed):
    candidate = random_candidate(random.Random(seed))
    found = probe(candidate, None, corpus, fresh)
    assert found.fits and found.fresh.outcomes
    assert run_cases(candidate, found.declaration, corpus("generic")).conforms


def test_the_reference_is_exact_over_the_full_range():
    keys = {"profile": "generic", "operations": "search,regress", "ties": "last"}
    found = by_experiment(ReferenceCandidate(claiming_all(keys))).declaration
    assert (found.arithmetic, found.range, found.ties) == ("exact", "full", "last")


@pytest.mark.parametrize("guard", ["floor:3.7e-09", "add:0.125", "add:2.220446049250313e-16", "floor:40.0"])
@pytest.mark.parametrize(
    "claims",
    [
        {"operations": ["shares"], "weights": "inverse-square"},
        {"operations": ["classify"], "weights": "inverse"},
        {"operations": ["regress"], "weights": "inverse-square", "averages": "harmonic"},
    ],
    ids=["from a share", "from a label", "from an average"],
)
def test_any_epsilon_is_solved_for(guard, claims):
    candidate = Anonymous("forward", "generic", metrics="euclidean", zero_distance=guard, **claims)
    assert by_experiment(candidate).declaration.zero_distance == guard


@pytest.mark.parametrize(
    "claims",
    [
        {"operations": ["search", "kde"], "metrics": "manhattan"},
        {"operations": ["search"], "metrics": "manhattan,minkowski"},
    ],
)
def test_expansion_is_found_where_the_first_metric_hides_it(claims):
    assert by_experiment(Anonymous("expanded", "generic", **claims)).declaration.arithmetic == "expanded"


def module(style="forward", *, only, **keys):
    hidden = program(style, "generic", **keys)
    return {name: getattr(hidden, name) for name in only}


def test_a_rule_that_holds_only_for_few_rows_is_any():
    first, last = (module(only=["search"], ties=rule)["search"] for rule in ("first", "last"))
    found = by_experiment(
        InProcess({"search": lambda z, x, k, m: (first if len(x) <= 64 else last)(z, x, k, m)})
    )
    assert found.declaration.ties == "any"


def test_the_fixtures_loosen_what_the_experiments_missed():
    first, last = (module(only=["search"], ties=rule)["search"] for rule in ("first", "last"))

    def search(z, x, k, metric):
        if metric["name"] != "euclidean" or "scales" in metric:
            raise ValueError("Euclidean only")
        return (last if len(x) > 200 else first)(z, x, k, metric)

    candidate = InProcess({"search": search})
    assert by_experiment(candidate).declaration.ties == "first"
    found = probe(candidate, None, corpus, fresh)
    assert found.fits and found.declaration.ties == "any"
    assert "but not first" in evidence(found, "ties")


def test_a_refused_metric_is_left_out_and_a_wrong_one_stays_claimed():
    right = module(only=["search"])["search"]

    def search(z, x, k, metric):
        name = {"euclidean": "euclidean", "manhattan": "chebyshev"}[metric["name"]]
        return right(z, x, k, {"name": name})

    found = by_experiment(InProcess({"search": search}))
    assert found.declaration.metrics == ("euclidean", "manhattan")
    assert observation(found, "metrics").status is Status.NOTHING_FITS and not found.fits
    assert "manhattan: answered wrongly" in evidence(found, "metrics")
    assert "cosine: refused" in evidence(found, "metrics")


def test_an_argument_that_is_never_read_is_not_claimed():
    right = module(only=["search"])["search"]
    found = by_experiment(InProcess({"search": lambda z, x, k, _: right(z, x, k, {"name": "manhattan"})}))
    assert found.fits and found.declaration.metrics == ("manhattan",)
    assert "euclidean is ignored: it answers as for manhattan" in evidence(found, "metrics")


def test_conventions_are_named_beside_a_faulty_operation():
    functions = module(
        "expanded", only=["search", "regress", "shares"], ties="last", zero_distance="add:1e-7"
    )
    right = functions["regress"]
    found = by_experiment(InProcess(functions | {"regress": lambda *args: np.add(right(*args), 1)}))
    keys = found.declaration
    assert (keys.arithmetic, keys.ties, keys.zero_distance) == ("expanded", "last", "add:1e-07")
    assert "regress fails the plainest call" in evidence(found, "operations") and not found.fits


def test_nothing_fits_an_unguarded_weight():
    def regress(z, x, y, k, metric, weights, average):
        if (metric, weights, average) != ({"name": "euclidean"}, "inverse", "arithmetic"):
            raise ValueError("not supported")
        d = np.linalg.norm(z[:, None] - x, axis=2)
        near = np.argsort(d, kind="stable")[:, :k]
        w = 1 / np.take_along_axis(d, near, 1)
        return (w * y[near]).sum(1) / w.sum(1)

    found = by_experiment(InProcess({"regress": regress}))
    assert observation(found, "zero_distance").status is Status.NOTHING_FITS
    assert found.declaration.weights == ("inverse",)


@pytest.mark.parametrize(
    ("kind", "precision"), [("keeps", "float64"), ("casts", "float32"), ("needs", "float32")]
)
def test_precision_follows_what_a_module_does_with_its_arrays(kind, precision):
    def search(z, x, k, metric):
        if metric != {"name": "euclidean"} or (kind == "needs" and x.dtype != np.float32):
            raise TypeError("not supported")
        if kind == "casts":
            z, x = z.astype(np.float32), x.astype(np.float32)
        return {"indices": np.argsort(((z[:, None] - x) ** 2).sum(axis=2), kind="stable")[:, :k]}

    found = by_experiment(InProcess({"search": search}))
    assert found.fits and found.declaration.precision == precision


def test_a_candidate_that_answers_nothing_has_no_verdict():
    with pytest.raises(KnncheckError, match="answers no generic call"):
        by_experiment(InProcess({"search": lambda z, x, k, metric: 1 / 0}))
