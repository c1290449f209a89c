"""Declarations recovered from behaviour alone."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from correct import program
from knn_conformance.cli.probe import fresh
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.reference_candidate import ReferenceCandidate
from knn_conformance.judge.runner import run_cases
from knn_conformance.metrics import METRIC_KINDS
from knn_conformance.probe.investigation import probe
from knn_conformance.probe.observations import Status
from knn_conformance.results import Reply
from knn_conformance.spec.declaration import KEYS, claiming_all, declare
from knn_conformance.spec.operations import OPERATIONS
from support.anonymous import Anonymous, random_candidate
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SMALL = {"max_k": 8, "dimensions": [2]}  # Spares the large calls.


@cache
def corpus(profile):
    return load_cases([], profile)


def by_experiment(candidate, **given):
    return probe(candidate, given, lambda _: [], lambda _: [])


def observation(found, key):
    return next(each for each in found.observations if each.key == key)


def evidence(found, key):
    return "\n".join(each.text for each in observation(found, key).evidence)


def without_effect(secret):
    """The keys that no call within the secret declaration depends on."""
    operations = secret.operations
    taken = {name for op in operations for name in OPERATIONS[op].arguments}
    has_norm = "metric" in taken and any(METRIC_KINDS[name].is_norm for name in secret.metrics)
    always_euclidean = {"centroid", "kde", "logKde", "density"} & set(operations)
    matters = {
        "max_k": "k" in taken,
        "max_rows": set(operations) - {"searchSelf", "lof", "novelty"},
        "dimensions": always_euclidean or secret.metrics != ("precomputed",),
        "arithmetic": has_norm or always_euclidean,
        "metrics": "metric" in taken,
        "scales": has_norm,
        "periodic": has_norm,
        "weights": "weights" in taken,
        "averages": "average" in taken,
        "min_rows": set(operations) - {"searchSelf", "lof", "novelty"},
        "labels": "labels" in taken,
        "radius_order": "radius" in operations,
        "kernels": "kernel" in taken,
        "multi_output": "y" in taken,
        "ties": "k" in taken,
        "vote_ties": {"classify", "radiusClassify", "centroid"} & set(operations),
        "excess_k": any("k" in OPERATIONS[op].arguments for op in operations if op not in ("lof", "novelty")),
        "zero_distance": "weights" in taken
        and (secret.weights != ("uniform",) or secret.zero_distance == "first"),
        "lof_duplicates": {"lof", "novelty"} & set(operations),
    }
    return {key for key, does in matters.items() if not does}


def has_squares(secret):
    """Only squares can be expanded."""
    by_metric = {"euclidean", "sqeuclidean", "minkowski"} & set(secret.metrics)
    return by_metric or {"centroid", "kde", "logKde", "density"} & set(secret.operations)


def is_dot_asked(secret):
    """Weights and outlier factors are not specified for negative distances."""
    weighted = (
        {"classify", "shares", "regress", "radiusClassify", "radiusRegress"}
        if "uniform" in secret.weights
        else set()
    )
    return bool({"search", "searchSelf", "radius", *weighted} & set(secret.operations))


def with_limits(found):
    return found.declaration.replace(**found.unconfirmed)


def extreme_cases(profile):
    return [case for case in corpus(profile) if any("range" in (call.expect or ()) for call in case.calls)]


def has_full_range(candidate, found):
    """Under the secret declaration, on the stored cases that need it and any call that the probe cites."""
    cited = [each.example.case for each in observation(found, "range").evidence if each.example]
    cases = [*extreme_cases("generic"), *cited]
    return run_cases(candidate, candidate.secret.replace(range="full"), cases).conforms


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(50))
def test_a_random_declaration_is_recovered(seed):
    candidate = random_candidate(random.Random(seed))
    found, secret = probe(candidate, {}, extreme_cases, lambda _: []), candidate.secret
    hidden = without_effect(secret)
    declaration = with_limits(found)
    assert not found.has_fault
    assert {each.key for each in found.observations if each.status is Status.UNOBSERVED} - {"range"} == hidden
    assert found.unconfirmed.keys() <= {"max_k", "dimensions", "metrics", "weights", "averages", "kernels"}
    if (secret.arithmetic, declaration.arithmetic) == ("rescaled", "direct"):
        # No call can show more where it meets the stricter claim, and the report names both.
        assert "rescaled" in evidence(found, "arithmetic")
        assert run_cases(candidate, declaration, corpus("generic")).conforms
        hidden.add("arithmetic")
    if observation(found, "range").status is Status.FOUND:
        assert has_full_range(candidate, found) == (declaration.range == "full")
    if not is_dot_asked(secret) and "metrics" not in hidden:
        secret = secret.replace(metrics=[name for name in secret.metrics if name != "dot"])
    if "metrics" not in hidden:
        widths = secret.dimensions or [2, 3]
        secret = secret.replace(metrics=[m for m in secret.metrics if METRIC_KINDS[m].widths_among(widths)])
    if secret.ties != declaration.ties and not any(METRIC_KINDS[m].ties_can_bind for m in secret.metrics):
        # No run can tell these rules apart, and the report names both.
        assert f"so does {secret.ties}" in evidence(found, "ties")
        assert run_cases(candidate, declaration, corpus("generic")).conforms
        hidden.add("ties")
    if secret.arithmetic == "expanded" and not has_squares(secret):
        hidden.add("arithmetic")
    for key in KEYS.keys() - hidden - {"range"}:
        assert getattr(declaration, key) == getattr(secret, key), key


@pytest.mark.parametrize(
    ("style", "arithmetic", "extent"), [("forward", "direct", "ordinary"), ("rescaled", "rescaled", "full")]
)
def test_rescaling_shows_in_the_arithmetic_and_the_range(style, arithmetic, extent):
    candidate = Anonymous(style, "generic", operations=["search"], metrics="euclidean", ties="first")
    found = by_experiment(candidate, **SMALL).declaration
    assert (found.arithmetic, found.range) == (arithmetic, extent)


@pytest.mark.sweep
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
    found = probe(candidate, {"range": extent} if profile == "id-order" else {}, corpus, fresh)
    assert found.fits
    assert found.declaration == candidate.secret.replace(
        arithmetic=arithmetic, precision=precision, range=extent
    )


@pytest.mark.sweep
@pytest.mark.parametrize("seed", [7])
def test_the_probed_declaration_passes_every_fixture(seed):
    candidate = random_candidate(random.Random(seed))
    found = probe(candidate, {}, corpus, fresh)
    assert not found.has_fault and found.runs["fresh"].outcomes
    assert run_cases(candidate, with_limits(found), corpus("generic")).conforms


def test_the_reference_is_exact_over_the_full_range():
    keys = {"profile": "generic", "operations": "search", "ties": "last", "metrics": "euclidean"}
    reference = ReferenceCandidate(claiming_all(keys))
    reference.declared = {"profile": "generic", "metrics": "euclidean"}
    found = by_experiment(reference, **SMALL).declaration
    assert (found.arithmetic, found.range, found.ties) == ("exact", "full", "last")


def test_an_epsilon_is_solved_for():
    claims = {
        "operations": ["shares"],
        "weights": "inverse",
        "metrics": "euclidean",
        "zero_distance": "add:3e-09",
    }
    found = by_experiment(Anonymous("forward", "generic", **claims), max_k=2, dimensions=[2])
    assert found.declaration.zero_distance == "add:3e-09"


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
@pytest.mark.sweep
def test_any_epsilon_is_solved_for(guard, claims):
    candidate = Anonymous("forward", "generic", metrics="euclidean", zero_distance=guard, **claims)
    assert by_experiment(candidate, **SMALL).declaration.zero_distance == guard


@pytest.mark.parametrize(
    "claims",
    [
        {"operations": ["search", "kde"], "metrics": "manhattan"},
        {"operations": ["search"], "metrics": "manhattan,minkowski"},
    ],
)
@pytest.mark.sweep
def test_expansion_is_found_where_the_first_metric_hides_it(claims):
    assert (
        by_experiment(Anonymous("expanded", "generic", **claims), **SMALL).declaration.arithmetic
        == "expanded"
    )


def module(style="forward", *, only, **keys):
    hidden = program(style, "generic", **keys)
    return {name: getattr(hidden, name) for name in only}


def test_a_rule_that_holds_only_for_few_rows_is_any():
    first, last = (module(only=["search"], ties=rule)["search"] for rule in ("first", "last"))
    found = by_experiment(
        InProcess({"search": lambda z, x, k, m: (first if len(x) <= 64 else last)(z, x, k, m)}),
        metrics="euclidean",
        **SMALL,
    )
    assert found.declaration.ties == "any"


@pytest.mark.sweep
def test_the_fixtures_loosen_what_the_experiments_missed():
    first, last = (module(only=["search"], ties=rule)["search"] for rule in ("first", "last"))

    def search(z, x, k, metric):
        if metric["name"] != "euclidean" or "scales" in metric:
            raise ValueError("Euclidean only")
        return (last if len(x) > 200 else first)(z, x, k, metric)

    candidate = InProcess({"search": search})
    assert by_experiment(candidate).declaration.ties == "first"
    found = probe(candidate, {}, corpus, fresh)
    assert found.fits and found.declaration.ties == "any"
    assert "but not first" in evidence(found, "ties")


@pytest.mark.sweep
def test_a_refused_metric_is_left_out_and_a_wrong_one_stays_claimed():
    right = module(only=["search"])["search"]

    def search(z, x, k, metric):
        name = {"euclidean": "euclidean", "manhattan": "chebyshev"}[metric["name"]]
        return right(z, x, k, {"name": name})

    found = by_experiment(InProcess({"search": search}), **SMALL)
    assert found.declaration.metrics == ("euclidean", "manhattan")
    assert observation(found, "metrics").status is Status.NOTHING_FITS and not found.fits
    assert "manhattan: answered wrongly" in evidence(found, "metrics")
    assert "cosine: refused" in evidence(found, "metrics")


@pytest.mark.sweep
def test_conventions_are_named_beside_a_faulty_operation():
    functions = module(
        "expanded", only=["search", "regress", "shares"], ties="last", zero_distance="add:1e-7"
    )
    right = functions["regress"]
    found = by_experiment(InProcess(functions | {"regress": lambda *args: np.add(right(*args), 1)}))
    keys = found.declaration
    assert (keys.arithmetic, keys.ties, keys.zero_distance) == ("expanded", "last", "add:1e-07")
    assert "regress fails the plainest call" in evidence(found, "operations") and not found.fits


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

    found = by_experiment(InProcess({"search": search}), **SMALL)
    assert found.fits and found.declaration.precision == precision


def test_a_candidate_that_answers_nothing_has_no_verdict_and_gets_no_huge_matrix():
    asked = set()

    def search(z, x, k, metric):
        asked.add((metric["name"], x.shape[1]))
        raise ValueError("not yet")

    with pytest.raises(KnncheckError, match="answers no generic call"):
        by_experiment(InProcess({"search": search}), dimensions=[2, 100])
    assert {("cosine", 100), ("mahalanobis", 2)} <= asked
    assert ("mahalanobis", 100) not in asked


@pytest.mark.parametrize("metric", [name for name, kind in METRIC_KINDS.items() if not kind.is_norm])
def test_a_program_with_one_metric_gets_only_inputs_that_are_valid_for_it(metric):
    keys = {"profile": "generic", "operations": "search", "metrics": metric, "ties": "first"}
    candidate = ReferenceCandidate(declare(keys))
    candidate.declared, ask, errors = {"metrics": metric}, candidate.ask, []

    def only_its_own(call, precision):
        if call.metric["name"] != metric:
            return Reply("error", message="another metric")
        reply = ask(call, precision)
        errors.extend([reply.message] if reply.kind == "error" else [])
        return reply

    candidate.ask = only_its_own
    found = by_experiment(candidate, max_k=8, dimensions=[METRIC_KINDS[metric].width_near(5)])
    assert found.fits and not errors and f"right: {metric}" in evidence(found, "metrics")
    assert found.declaration.ties == "first"


@pytest.mark.parametrize("metric", ["cosine", "braycurtis", "correlation"])
@pytest.mark.parametrize(
    ("operation", "key", "rule"),
    [
        ("lof", "lof_duplicates", "infinite"),
        ("lof", "lof_duplicates", "unit"),
        ("novelty", "lof_duplicates", "add:3.72e-12"),
        ("shares", "zero_distance", "coincident"),
        ("shares", "zero_distance", "floor:1.25e-09"),
        ("regress", "zero_distance", "add:4e-07"),
    ],
)
def test_a_guard_is_found_where_rounding_may_part_coincident_rows(metric, operation, key, rule):
    limits = {"max_k": 8, "dimensions": [3], "metrics": metric}
    keys = {"operations": [operation], "weights": "inverse", key: rule}
    found = by_experiment(Anonymous("forward", "generic", **limits, **keys), **limits)
    assert getattr(found.declaration, key) == rule and not found.has_fault


def test_a_key_without_an_experiment_is_an_error(monkeypatch):
    monkeypatch.setitem(KEYS, "boundary", replace(KEYS["scales"], name="boundary"))
    with pytest.raises(NotImplementedError, match="boundary"):
        by_experiment(InProcess({}))
