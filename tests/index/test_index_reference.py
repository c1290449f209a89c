"""The reference's index, against answers worked out by hand, and as `serve` offers it."""

import io
import json
from types import SimpleNamespace

import pytest

from knn_reference import MalformedInput
from knn_reference.index import Index

EUCLIDEAN = {"name": "euclidean"}


@pytest.fixture
def index():
    index = Index(2, EUCLIDEAN)
    index.add([30, 0, 20], [[6, 8], [3, 4], [0, 1]], [0, 1, 2])
    return index


def test_queries_see_the_rows_as_they_now_are(index):
    assert index.query([[0, 0]], 2) == {"ids": [[20, 0]], "distances": [[1, 5]]}
    index.remove([20])
    index.update([30], [[0, 2]], [1])
    index.reload()
    index.compact()
    assert index.query([[0, 0]], 9) == {"ids": [[30, 0]], "distances": [[2, 5]]}
    index.add([20], [[0, 3]], [0])
    assert (index.count(), index.query([[0, 3]], 1)["ids"]) == (3, [[20]])


@pytest.mark.parametrize(("tags", "ids"), [([0], [30]), ([0, 1], [0, 30]), ([9], []), ([], [])])
def test_a_filter_comes_before_selection(index, tags, ids):
    assert index.query([[0, 0]], 2, {"tags": tags})["ids"] == [ids]


def test_the_radius_includes_its_boundary(index):
    assert sorted(index.within([[0, 0]], 5)["ids"][0]) == [0, 20]
    assert index.within([[0, 0]], 5, {"tags": [0]})["ids"] == [[]]


def test_an_empty_index_gives_an_empty_list_for_each_query():
    assert Index(1, EUCLIDEAN).query([[0], [1]], 3) == {"ids": [[], []], "distances": [[], []]}


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("add", ([1, 0], [[0, 0]] * 2, [0, 0])),
        ("add", ([1, 1], [[0, 0]] * 2, [0, 0])),
        ("add", (["a"], [[0, 0]], [0])),
        ("add", ([True], [[0, 0]], [0])),
        ("add", ([-1], [[0, 0]], [0])),
        ("add", ([2**63], [[0, 0]], [0])),
        ("add", ([1], [[0]], [0])),
        ("add", ([1], [[0, 0]], [256])),
        ("update", ([0, 1], [[0, 0]] * 2, [0, 0])),
        ("update", ([0], [[0, 0]], [0, 0])),
        ("remove", ([0, 1],)),
        ("query", ([[0, 0]], 0)),
        ("query", ([[0, 0]], 1, {"tags": 1})),
    ],
)
def test_a_malformed_call_changes_nothing(index, op, args):
    before = dict(index.rows)
    with pytest.raises(MalformedInput):
        getattr(index, op)(*args)
    assert index.rows == before


def test_serve_keeps_its_index_through_bad_requests(knncheck, monkeypatch):
    huge, query = {"$int": str(2**63 - 1)}, {"z": [[0]], "k": 2, "where": None}
    bad = [
        ("create", {"dimensions": 0, "metric": EUCLIDEAN}),
        ("create", {"dimensions": 1, "metric": None}),
        ("create", {"dimensions": 1, "metric": {"name": []}}),
        *(("remove", {"ids": ids}) for ids in ([4], [[5]], [{}], 5, None, [])),
        ("add", {"ids": [6], "x": [[{"$float": "nan"}]], "tags": [0]}),
        ("add", {"ids": [6], "x": [[1]], "tags": None}),
        *(("query", query | {"where": where}) for where in ([], {}, {"tags": [[0]]}, "a")),
        ("query", query | {"k": "2"}),
        ("within", {"z": [[0]], "r": None, "where": None}),
    ]
    requests = [
        ("query", query),
        ("create", {"dimensions": 1, "metric": EUCLIDEAN}),
        ("add", {"ids": [5, huge], "x": [[2], [1]], "tags": [0, 0]}),
        *bad,
        ("query", query),
    ]
    lines = "\n".join(json.dumps({"id": 1, "op": op, "args": args}) for op, args in requests)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(lines.encode())))
    status, printed = knncheck("serve", "--profile", "index")
    replies = [json.loads(line) for line in printed.splitlines()]
    assert status == 0
    assert ["error" in reply for reply in replies] == [True, False, False, *[True] * len(bad), False]
    assert replies[-1]["result"] == {"ids": [[huge, 5]], "distances": [[1, 2]]}
