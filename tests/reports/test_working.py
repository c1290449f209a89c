import random
from fractions import Fraction

import pytest

from knn_conformance.answers import answer_kind, golden
from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.files import load_cases
from knn_conformance.reports.explanation import count_of
from knn_conformance.reports.walkthrough import Step, Walkthrough
from knn_conformance.reports.working import working_of
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import operations_of
from support import awkward
from support.profiles import STATELESS


def test_weights_and_votes(make):
    args = {"z": [[0]], "x": [[4], [1], [-2], [9]], "labels": [7, 3, 7, 3], "k": 3}
    call = Call("classify", args | {"metric": {"name": "manhattan"}, "weights": "inverse"})
    working = working_of(call, make.declaration("generic"))
    assert working.chosen == [1, 2, 0]
    assert [entry.values.get("weight") for entry in working.entries] == [1, 0.5, 0.25, None]
    assert working.totals["votes"] == {3: 1, 7: Fraction(3, 4)}


def test_the_parts_of_an_outlier_factor(make):
    call = Call("lof", {"x": [[0], [2], [4], [5]], "k": 1, "metric": {"name": "euclidean"}})
    working = working_of(call, make.declaration("generic", ties="keep"), query=1)
    assert working.chosen == working.level == [0, 2]
    assert [entry.values["its density"] for entry in working.entries if entry.chosen] == [0.5, 1]
    assert working.totals == {"sum of reaches": 4, "own density": 0.5}


def test_of_many_rows_the_disputed_and_the_boundary_are_kept(make):
    call = Call("neighboursOf", {"z": [[0]], "x": [[row] for row in range(500)], "k": 100})
    working = working_of(call, make.declaration("keep-ties"), most=6, claimed=[*range(100), 400])
    assert [entry.row for entry in working.entries] == [0, 1, 99, 100, 101, 400]


def sample(profile):
    """A short case for each operation and family, and awkward ones under random rules."""
    by_kind = {}
    for case in load_cases([], profile):
        if case.family != "sizes":
            by_kind.setdefault((case.calls[0].op, case.family), case)
    yield from ((case, {}) for case in by_kind.values())
    source = random.Random(5)
    for _ in range(60):
        yield awkward.case(source, profile), awkward.rules(source) if profile == "generic" else {}


@pytest.mark.parametrize("profile", STATELESS)
def test_every_operation_is_worked_and_selects_what_the_answer_does(make, profile):
    seen, compared = set(), 0
    for case, keys in sample(profile):
        declaration = make.declaration(profile, **keys)
        call, expectation = prepare(case, case.calls[0], declaration)
        last = max(count_of(expectation) - 1, 0)
        walkthrough = Walkthrough(case, declaration, [Step(call, expectation)], query=last)
        assert any("expected" in line or "unclaimed" in line for line in walkthrough.lines()) or (
            "refusal" in expectation
        )
        assert "NaN" not in walkthrough.html()
        seen.add(call.op)
        if count_of(expectation) and (
            rows := answer_kind(call).returned_rows(call, golden(call, expectation), last)
        ):
            working = working_of(call, declaration, last, most=10**6)
            diagonal = {last} if call.op == "neighboursIn" else set()
            assert {entry.row for entry in working.entries if entry.chosen} == set(rows) - diagonal, case.id
            compared += 1
    assert seen == set(operations_of(profile))
    assert compared > 20
