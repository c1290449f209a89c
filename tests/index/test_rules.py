"""Each rule that the judge holds an index to, exact or approximate."""

import numpy as np
import pytest

from knn_conformance.corpus.families.histories import COUNT, add, query, remove, update, within
from knn_conformance.results import Verdict
from knn_conformance.spec.cases import Call
from support.indexes import Starter, answering, history, judged, store

FOUR = add({10: 1, 11: 2, 12: 5, 13: 8}, [1, 0, 0, 2])
EVERY_CLAIM = pytest.mark.parametrize(
    "keys", [{}, {"min_recall": 0.5}, {"distance_error": 0.01}, {"min_recall": 0.5, "distance_error": 0.01}]
)


def last(result, *steps, **keys):
    return judged(store(answering(result), **keys), history(FOUR, *steps))[-1]


def found(ids, distances=None):
    return {"ids": [ids]} | ({} if distances is None else {"distances": [distances]})


@EVERY_CLAIM
@pytest.mark.parametrize(
    ("steps", "result", "part", "words"),
    [
        ([remove(10), query(0, 2)], found([10, 11]), "removed", "10, which was removed at step 2"),
        ([remove(10), within(0, 3)], found([10, 11]), "removed", "10, which was removed at step 2"),
        ([remove(10, 11, 12, 13), query(0, 2)], found([10]), "removed", "10, which was removed"),
        ([query(0, 2, [0])], found([10, 11]), "filtered", "10, whose tag 1"),
        ([query(0, 2, [])], found([10]), "filtered", "10, whose tag 1"),
        ([update({10: 1}, [2]), query(0, 1, [1])], found([10]), "filtered", "10, whose tag 2"),
        ([query(0, 2)], found([10, 10]), "repeated", "10 twice"),
        ([query(0, 2)], found([0, 1]), "unknown", "0, which was never added"),
        ([query(0, 2)], found(["10", "11"]), "unknown", "never added"),
        ([query(0, 5)], found([10, 11, 12, 13, -1]), "unknown", "-1, which was never added"),
        ([query(0, 2)], found([10, 11, 12]), "rows", ""),
        ([query(0, 2)], found([11, 10]), "order", "nearest first"),
        ([query(0, 2)], found([10, 11], [2, 4]), "distances", ""),
        ([query(0, 2)], found([10, 11], [1, float("nan")]), None, ""),
        ([update({10: 1.5}, [1]), query(0, 2)], found([10, 11], [1, 2]), "distances", ""),
        ([within(0, 3)], found([10, 11, 12]), "rows", ""),
        ([query(0, 2)], {"ids": []}, "shape", ""),
        ([query(0, 2)], {"indices": [[10, 11]]}, "shape", ""),
    ],
)
def test_what_no_approximation_excuses(keys, steps, result, part, words):
    outcome = last(result, *steps, **keys)
    assert outcome.verdict is Verdict.WRONG and words in outcome.detail
    assert part in (None, outcome.flaws[0].part)


@EVERY_CLAIM
@pytest.mark.parametrize(
    ("steps", "result"),
    [
        ([query(0, 2)], found([10, 11])),
        ([query(0, 2)], found([10.0, 11.0], [1, 2])),
        ([query(1.5, 1)], found([11], [0.5])),
        ([query(0, 9)], found([10, 11, 12, 13])),
        ([query(0, 3, [2])], found([13], [8])),
        ([query(0, 3, [5])], found([], [])),
        ([remove(10, 11, 12, 13), query(0, 2)], found([])),
        ([within(0, 2)], found([11, 10], [2, 1])),
    ],
)
def test_right_answers(keys, steps, result):
    assert last(result, *steps, **keys).verdict.is_right


@pytest.mark.parametrize("result", [found([10, 12], [1, 5]), found([10]), found([])])
def test_only_min_recall_excuses_a_miss(result):
    assert "lacks" in last(result, query(0, 2)).detail
    assert last(result, query(0, 2), distance_error=0.01).verdict is Verdict.WRONG
    assert last(result, query(0, 2), min_recall=0.5).verdict is Verdict.ADMISSIBLE


def test_distance_error_excuses_a_small_error_and_never_a_doubled_distance():
    slightly, doubled = found([12, 13], [5.05, 7.95]), found([12, 13], [10, 16])
    steps = remove(10, 11), query(0, 2)
    assert last(slightly, *steps).verdict is Verdict.WRONG
    assert last(slightly, *steps, distance_error=0.01).verdict.is_right
    assert last(doubled, *steps, distance_error=0.125).verdict is Verdict.WRONG


def test_a_boolean_is_no_id():
    assert judged(store(answering(found([True]))), history(add({1: 0}), query(0, 1)))[-1].verdict.fails


def test_a_count_is_judged():
    class Slots(Starter):
        def count(self):
            return 4

    outcomes = judged(store(Slots), history(FOUR, COUNT, remove(10), COUNT))
    assert [each.verdict.fails for each in outcomes] == [False] * 4 + [True]
    assert outcomes[-1].detail == "the count should be 3, not 4"


@pytest.mark.parametrize(
    ("op", "error", "verdicts"),
    [
        ("remove", ValueError, ["refused", "unclaimed", "unclaimed"]),
        ("query", NameError, ["pass", "crash", "unclaimed"]),
        ("query", ValueError, ["pass", "refused", "pass"]),
    ],
)
def test_a_failed_change_or_a_crash_ends_the_history(op, error, verdicts):
    def fail(*_):
        raise error

    outcomes = judged(
        store(type("Index", (Starter,), {op: fail})), history(FOUR, remove(10), query(0, 1), COUNT)
    )
    assert [each.verdict for each in outcomes[2:]] == verdicts


def test_what_a_change_returns_is_ignored():
    class Chained(Starter):
        def add(self, *rows):
            super().add(*rows)
            return self

    assert all(each.verdict.is_right for each in judged(store(Chained), history(FOUR, query(0, 1))))


@pytest.mark.parametrize(
    ("keys", "steps"),
    [
        ({"filters": False}, [query(0, 1, [0])]),
        ({"reuse_ids": False}, [remove(10), add({10: 1})]),
        ({"ids": "int32"}, [add({2**31: 1})]),
        ({"ids": "text"}, []),
        ({"min_rows": 5}, [add({14: 1})]),
        ({"max_rows": 4}, [add({14: 1})]),
        ({"max_k": 2}, [query(0, 3)]),
    ],
)
def test_a_history_is_claimed_whole_or_not_at_all(keys, steps):
    assert {each.verdict for each in judged(store(**keys), history(FOUR, *steps))} == {Verdict.UNCLAIMED}


class Missing(Starter):
    """Gives the second nearest row for every tenth query or, once it has collapsed, for every other one."""

    def collapses(self, where):
        return False

    def query(self, z, k, where):
        both = super().query(z, 2, where)["ids"]
        period = 2 if self.collapses(where) else 10
        return {"ids": [[ids[place % period == 0]] for place, ids in enumerate(both)]}


@pytest.mark.parametrize(
    ("collapses", "failing"),
    [
        (lambda self, where: False, []),
        (lambda self, where: where is not None, [4]),
        (lambda self, where: 10 not in self.rows, [6]),
    ],
)
def test_recall_is_pooled_apart_under_filters_and_after_removals(collapses, failing):
    z = (np.arange(200)[:, None] / -64).tolist()
    plain, filtered = (Call("query", {"z": z, "k": 1, "where": where}) for where in (None, {"tags": [0]}))
    candidate = store(type("Index", (Missing,), {"collapses": collapses}), min_recall=0.9)
    outcomes = judged(
        candidate, history(FOUR, add({n: n for n in range(100, 300)}), plain, filtered, remove(10), plain)
    )
    assert [each.index for each in outcomes if each.verdict.fails] == failing
    assert all("recall is 0.500 over 200 queries" in outcomes[step].detail for step in failing)


def test_one_row_out_of_reach_among_a_few_is_no_collapse():
    z = (np.arange(200)[:, None] / -64).tolist()
    candidate = store(type("Index", (Missing,), {"collapses": lambda *_: True}), min_recall=0.9)
    last = judged(candidate, history(FOUR, Call("query", {"z": z, "k": 1, "where": None})))[-1]
    assert last.verdict is Verdict.ADMISSIBLE
