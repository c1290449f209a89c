"""The stream of fresh cases."""

from itertools import islice

import pytest

from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.fresh import fresh_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.declaration import KEYS, declare
from knn_conformance.spec.operations import operations_of
from support.profiles import STATELESS

EVERYTHING = {name: KEYS[name].values for name in ("metrics", "weights", "averages")} | {"scales": True}
DECLARATIONS = [
    *({"profile": profile} for profile in STATELESS),
    *({"profile": profile, "precision": "float32", "max_k": 2, "dimensions": [2]} for profile in STATELESS),
    {"profile": "generic", "range": "full", **EVERYTHING},
    {"profile": "generic", "metrics": "cosine,dot", "weights": "inverse", "averages": "harmonic"},
]


def first(count, keys, seed=1, operations=None):
    declaration = declare(keys)
    stream = fresh_cases(declaration, operations or operations_of(declaration.profile), seed)
    return list(islice(stream, count))


@pytest.mark.parametrize("profile", STATELESS)
def test_a_seed_repeats_and_another_differs(profile):
    keys = {"profile": profile}
    assert repr(first(200, keys)) == repr(first(200, keys))
    inputs = [{repr(case.calls) for case in first(200, keys, seed)} for seed in (1, 2, -1, 2**32 + 1)]
    assert len(set().union(*inputs)) > 750


@pytest.mark.parametrize("count", [40, pytest.param(400, marks=pytest.mark.sweep)])
@pytest.mark.parametrize("keys", DECLARATIONS, ids=str)
def test_cases_are_within_the_claims_and_nearly_all_can_be_judged(keys, count):
    declaration, cases = declare(keys), first(400, keys)
    calls = [(case, call) for case in cases for call in case.calls]
    assert not any(declaration.excludes(call) for _, call in calls)
    judged = ["unclaimed" not in prepare(case, call, declaration)[1] for case, call in calls[:count]]
    assert sum(judged) > 0.85 * len(judged)
    assert {call.op for _, call in calls} == set(operations_of(declaration.profile))
    assert len({case.id for case in cases}) == len(cases)
    assert {(case.profile, case.family) for case in cases} == {(declaration.profile, "fuzz")}


def test_only_the_given_operations_are_asked():
    cases = first(50, {"profile": "keep-ties"}, operations=["kDistance", "nearestK"])
    assert {call.op for case in cases for call in case.calls} == {"kDistance", "nearestK"}


@pytest.mark.parametrize("profile", STATELESS)
def test_every_kind_of_case_comes_up(profile):
    cases = first(600, {"profile": profile})
    kinds = " ".join(case.hunts for case in cases)
    for kind in ("scatter", " ties", "near-ties", "duplicates", "crowd", "offset", "scaled"):
        assert kind in kinds
    assert any(len(case.calls) > 1 for case in cases)


def test_id_order_input_is_refused_exactly_when_it_is_called_malformed():
    declaration = declare({"profile": "id-order"})
    cases = first(250, {"profile": "id-order"})
    due = [prepare(case, case.calls[0], declaration)[1].get("refusal") == "due" for case in cases]
    assert due == ["malformed" in case.hunts for case in cases]
    assert any(due)


@pytest.mark.parametrize(
    ("keys", "operations"),
    [
        ({"profile": "generic", "metrics": "dot"}, ["lof"]),
        ({"profile": "id-order", "dimensions": [3]}, ["derive"]),
        ({"profile": "keep-ties"}, []),
    ],
)
def test_claims_that_leave_no_case_are_an_error(keys, operations):
    with pytest.raises(KnncheckError, match="no operation"):
        fresh_cases(declare(keys), operations, 1)


def test_an_index_that_lacks_a_main_operation_has_no_history():
    with pytest.raises(KnncheckError, match="no history"):
        fresh_cases(declare({"profile": "index"}), ["create", "query"], 1)
