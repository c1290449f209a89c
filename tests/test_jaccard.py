"""The Jaccard distance, from its definition through `run`, `truth` and `audit`."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from correct import program
from knn_conformance import bulk
from knn_conformance.answers import derive, match
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.runner import declaration_of, judge_case
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import declare
from knn_reference import MalformedInput
from knn_reference.metrics import parse_metric
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

JACCARD = parse_metric("jaccard")


def bits(rows, columns=24, seed=0):
    """Sparse, so that there are ties and empty rows."""
    return (np.random.default_rng(seed).random((rows, columns)) < 0.12).astype(np.uint8)


@cache
def cases():
    return [case for case in load_cases(profile="generic") if case.family == "jaccard"]


def failures(correct):
    candidate = InProcess(correct)
    declaration = declaration_of(candidate, {"metrics": "jaccard"})
    outcomes = {case.id: judge_case(candidate, declaration, case) for case in cases()}
    assert sum(each.verdict.is_right for group in outcomes.values() for each in group) > 20
    return [name for name, group in outcomes.items() if any(each.verdict.fails for each in group)]


def test_the_definition():
    some, empty = JACCARD.measure([[0, 0, 1, 1], [0, 0, 0, 0]], [[1, 1, 0, 0], [0, 1, 1, 1], [0, -0.0, 0, 0]])
    assert some.values(range(3)) == [1, Fraction(1, 3), 1]
    assert empty.values(range(3)) == [1, 1, 0]


@pytest.mark.parametrize("value", [2, 0.5, -1])
def test_other_values_are_refused_by_row(value):
    x = [[0, 1], [1, value]]
    with pytest.raises(MalformedInput, match=r"x\[1\].*other than 0 and 1"):
        JACCARD.measure([[0, 1]], x)
    with pytest.raises(KnncheckError, match=r"row 1.*other than 0 and 1"):
        bulk.truth(np.array(x, float), np.array([[0.0, 1]]), 1, metric="jaccard")


@pytest.mark.parametrize("style", ["forward", "backward", "prescaled", "vector-tails", "float32"])
def test_each_formula_passes_under_a_strict_tie_rule(style):
    assert failures(program(style, "generic", ties="first")) == []


FAULTS = {
    "dice": lambda shared, union, width: (union - shared) / np.maximum(union + shared, 1),
    "hamming": lambda shared, union, width: (union - shared) / width,
    "empty sets at 1": lambda shared, union, width: 1 - shared / np.maximum(union, 1),
    "an epsilon": lambda shared, union, width: (union - shared) / (union + 1e-12),
    "counts in a byte": lambda shared, union, width: (union - shared) % 256 / np.maximum(union % 256, 1),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_formula_fails(fault, monkeypatch):
    def from_query(z, x, metric):
        return (FAULTS[fault](x @ z, np.maximum(x, z).sum(axis=1), len(z)),) * 2

    wrong = program("forward", "generic")
    monkeypatch.setattr(wrong, "_from_query", from_query)
    assert failures(wrong)


def test_only_ties_with_one_denominator_bind():
    declaration = declare({"profile": "generic", "metrics": "jaccard", "ties": "first"})

    def taking_the_later(x):
        call = Call("search", {"z": [[1, 1, 0, 0]], "x": x, "k": 1, "metric": {"name": "jaccard"}})
        return match(call, derive(call, declaration), {"indices": [[1]]}, declaration)

    assert taking_the_later([[1, 0, 0, 0], [1, 1, 1, 1]]) is False
    with pytest.raises(Mismatch):
        taking_the_later([[1, 0, 0, 0], [0, 1, 0, 0]])


@pytest.mark.parametrize("kind", [bool, np.uint8, np.float32])
def test_truth_agrees_with_scipy(kind):
    x, z = bits(3000), bits(40, seed=1)
    found, distances = bulk.truth(x.astype(kind), z.astype(kind), 7, metric="jaccard"), cdist(z, x, "jaccard")
    assert found.indices.tolist() == np.argsort(distances.round(12), axis=1, kind="stable")[:, :7].tolist()
    np.testing.assert_allclose(found.distances, np.sort(distances, axis=1)[:, :7], rtol=1e-15)


def test_packed_bits():
    x = bits(200)
    with pytest.raises(KnncheckError, match="under jaccard each may be eight packed bits"):
        bulk.truth(np.packbits(x, axis=1), None, 3, metric="jaccard")
    packed = bulk.truth(np.packbits(x, axis=1), None, 3, metric="jaccard", bytes_are="bits")
    assert packed.indices.tolist() == bulk.truth(x, None, 3, metric="jaccard").indices.tolist()


def test_an_audit_takes_any_choice_among_ties_and_no_other_metric(tmp_path):
    x, z = bits(500), bits(30, seed=1)

    def by(metric):
        return len(x) - 1 - np.argsort(cdist(z, x[::-1], metric), axis=1, kind="stable")[:, :5]

    assert bulk.audit(x, z, by("jaccard"), metric="jaccard").outcome == "pass"
    assert bulk.audit(x, z, by("hamming"), metric="jaccard").outcome == "fail"
    bulk.truth(x, z, 5, metric="jaccard", out=tmp_path / "truth.npz")
    assert bulk.audit(x, z, tmp_path / "truth.npz").outcome == "pass"
