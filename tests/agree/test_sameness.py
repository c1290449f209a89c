"""What `--identical` counts as the same answer."""

import pytest

from knn_conformance.agree.sameness import are_same
from knn_conformance.answers import derive, golden
from knn_conformance.results import Outcome, Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import declare


def same(call, first, second, expectation=None):
    case = Case("generic/own/case", "", (call,))
    replies = (Reply("result", result) for result in (first, second))
    return are_same(*(Outcome(case, 0, Verdict.PASS, call, "", None, expectation, each) for each in replies))


def listed(indices, distances=None, **extra):
    return {"indices": [indices], **({"distances": [distances]} if distances else {}), **extra}


@pytest.mark.parametrize(
    ("op", "first", "second", "expected"),
    [
        ("nearestK", [[1, 0]], [[True, 0.0]], True),
        ("nearestK", [[1, 0]], [[0, 1]], False),
        ("regress", [0.3], [0.1 + 0.2], False),
        ("regress", [float("nan")], [float("nan")], True),
        ("regress", [1.0], [1.0, 1.0], False),
        ("radius", listed([0, 1], [1, 2]), listed([1, 0], [2, 1]), True),
        ("radius", listed([0, 1], [1, 2]), listed([1, 0], [1, 2]), False),
        ("search", listed([0, 1]), listed([1, 0]), False),
        ("search", listed([0, 1], [1, 2]), listed([0.0, 1.0], note="extra"), True),
        ("search", listed([0], [0.3]), listed([0], [0.1 + 0.2]), False),
    ],
)
def test_results(op, first, second, expected):
    assert same(Call(op, {}), first, second) is expected


def test_only_the_judged_fields_of_a_derivation_count():
    samples = [{"id": "a", "x": 1, "y": 0, "category": "A", "target": 4}]
    settings = {"k": 2, "metric": "L2", "p": 2, "scales": [1, 1], "provenance": ""}
    call = Call("derive", {"state": {"samples": samples, "query": {"x": 0, "y": 0}, **settings}})
    expectation = derive(call, declare({"profile": "id-order"}))
    answer = golden(call, expectation)
    (row,) = answer["rows"]
    assert same(call, answer, answer | {"reason": "no", "state": 1, "rows": [row | {"note": 1}]}, expectation)
    assert not same(call, answer, answer | {"rows": [row | {"distance": 1 + 2**-52}]}, expectation)
