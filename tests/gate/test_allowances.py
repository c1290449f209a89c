"""What a known failure records of a wrong answer, and which later answers count as worse."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knn_conformance.gate.allowances import Allowance, allowances_for, has_slack, worsening
from knn_conformance.results import Flaw, Outcome, Verdict
from knn_conformance.spec.cases import Call, Case

TOLERANCE = 1e-15


def answer(expectation=None, **sizes):
    """Each part has the size of its error in one query after another."""
    flaws = tuple(
        Flaw(row, part, size, 0 if part in ("rows", "shape") or expectation else TOLERANCE)
        for part, found in sizes.items()
        for row, size in enumerate(found)
    )
    return Outcome(
        Case("a/b/c", "", ()), 0, Verdict.WRONG, Call("search", {}), "", 0, expectation, None, flaws
    )


def written(outcome, precision="float64"):
    """The allowances as they are read back from the list."""
    return [Allowance.parse(str(each)) for each in allowances_for(outcome, precision)]


@pytest.mark.parametrize(
    ("sizes", "text"),
    [
        ({"distances": [0.1, 0.2401], "rows": [3]}, "distances in 2 by 0.25, rows in 1 by 3"),
        ({"values": [math.inf, 0.5]}, "values in 1 by 0.5, values in 1 by inf"),
        ({"values": [3e-15, 2e-14]}, "values by 1.1e-12"),
        ({"values": [3e-8]}, "values by 5.4e-07"),
        ({"shape": [1, 1]}, "shape in 2"),
    ],
)
def test_what_is_recorded(sizes, text):
    assert ", ".join(map(str, written(answer(**sizes)))) == text


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (
            {"distances": [1]},
            {"distances": [1], "rows": [1]},
            "the rows are now wrong, not only the distances",
        ),
        ({"distances": [1]}, {"shape": [1]}, "the shape is now wrong, not only the distances"),
        ({"distances": [1]}, {"distances": [1, 0.1]}, "more queries have wrong distances"),
        ({"distances": [1]}, {"distances": [2]}, "the error in the distances has grown"),
        ({"rows": [1]}, {"rows": [2]}, "the error in the rows has grown"),
        ({"values": [1]}, {"values": [math.inf]}, "the error in the values has grown"),
        ({"values": [math.inf, 1]}, {"values": [math.inf, 9]}, "more queries have wrong values"),
        ({"values": [3e-15]}, {"values": [3e-8]}, "the error in the values has grown"),
        ({"values": [3e-8]}, {"values": [1e-4]}, "the error in the values has grown"),
        ({"values": [3e-8, 1]}, {"values": [1, 1]}, "more queries have wrong values"),
        ({"values": [0.25]}, {"values": [0.25000000001]}, None),
        ({"values": [2e-15]}, {"values": [9e-14, 3e-14, 2e-15]}, None),
        ({"values": [1e-10]}, {"values": [6e-8, 1e-7]}, None),
        ({"rows": [1]}, {"rows": [1], "distances": [2e-15]}, None),
        ({"values": [1]}, {"values": [1, 2e-15]}, None),
        ({"values": [math.inf]}, {"values": [1e9]}, None),
        ({"rows": [2, 2], "distances": [1]}, {"rows": [1]}, None),
    ],
)
def test_which_answers_are_worse(before, after, change):
    assert worsening(answer(**after), written(answer(**before))) == change


def test_in_float32_only_a_few_tolerances_are_last_digits():
    assert worsening(answer(values=[1e-10]), written(answer(values=[1e-12]), "float32"))


def test_rounding_in_a_distance_of_zero_is_of_last_digit_size_too():
    exact_first = {"tolerance": [[0, TOLERANCE], [0, TOLERANCE]]}
    listed = written(answer(exact_first, distances=[1e-8]))
    assert not worsening(answer(exact_first, distances=[4e-8, 2e-8]), listed)
    assert worsening(answer(exact_first, distances=[1e-3]), listed)


def test_a_wide_tolerance_does_not_make_a_large_error_one_of_last_digits():
    wide = {"nearest": [[1], [1]], "tolerance": [[0.001], [0.001]]}
    listed = written(answer(wide, distances=[0.01]))
    assert listed == [Allowance("distances", 1, 0.01)]
    assert worsening(answer(wide, distances=[0.01, 0.01]), listed)


def test_a_tie_excuses_more_in_its_own_query_alone():
    tied = {"nearest": [10, 10], "alternatives": [{"row": 0, "low": 14}]}
    listed = written(answer(tied, values=[0.5, 0.5]))
    assert not worsening(answer(tied, values=[4.5, 0.5]), listed)
    assert worsening(answer(tied, values=[40, 0.5]), listed)
    assert worsening(answer(tied, values=[0.5, 4.5]), listed)
    assert written(answer(tied, values=[4.5, 0.5])) == listed


def test_a_tied_query_may_be_right_by_luck_and_no_other_may():
    tied = {"nearest": [10, 0, 10], "alternatives": [{"row": 1, "low": 14}]}
    listed = written(answer(tied, values=[0.5]))
    assert not worsening(answer(tied, values=[0.5, 14.7]), listed)
    assert worsening(answer(tied, values=[0.5, 14.7, 0.5]), listed)


def test_one_wrong_label_is_as_wrong_as_another():
    def labelled(*sizes):
        return replace(answer({"nearest": [0, 0]}, values=sizes), call=Call("classify", {}))

    assert not worsening(labelled(7), written(labelled(1)))
    assert worsening(labelled(1, 1), written(labelled(1)))


@pytest.mark.parametrize(
    ("listed", "is_loose"),
    [
        ("values in 2 by 1.1", False),
        ("values in 3 by 1", True),
        ("values in 2 by 9", True),
        ("rows in 1 by 1", True),
        ("values by 9", False),
    ],
)
def test_an_entry_is_tightened_only_when_the_answer_is_clearly_better(listed, is_loose):
    assert has_slack([Allowance.parse(listed)], written(answer(values=[1, 1]))) is is_loose


SIZES = st.lists(st.floats(min_value=0, exclude_min=True), min_size=1, max_size=4)


@given(SIZES, SIZES, st.sampled_from(["float64", "float32"]))
def test_a_written_entry_excuses_its_own_answer(distances, values, precision):
    outcome = answer(distances=distances, values=values)
    listed = written(outcome, precision)
    assert not worsening(outcome, listed)
    assert not has_slack(listed, listed)
