"""The stored answer of every printed example, held against the figure as printed."""

import math
from functools import cache

import pytest

from knn_conformance.answers import golden
from knn_conformance.corpus.files import PACKAGED, load_cases

ON_POINTS = {
    "three-neighbour-vote": [[1, 0], [0, 1]],
    "three-neighbour-shares": [[1, 0], [0.333333, 0.666667]],
    "nearest-centroid": [[1, 0], [0, 1]],
    "one-neighbour-tie": [1.5],
    "three-neighbour-mean": [1],
    "weighted-mean": [1.421053],
    "outlier": [1, 1, 1, 1, 122.6],
    "one-observation-density": [0.398942, 0.241971],
}
CARRIED_OVER = {
    "three-neighbour-vote": [0, 1],
    "nearest-centroid": [0, 1],
    **{name: ON_POINTS[name] for name in ("three-neighbour-shares", "three-neighbour-mean")},
    **{name: ON_POINTS[name] for name in ("weighted-mean", "one-observation-density")},
}
# Selected IDs, votes for A and B, classification and mean.
SHEETS = {
    "original-query": ("s4 s2 s3", [2, 1], "A", 6),
    "moved-query": ("s4 s5 s6", [0, 3], "B", 10),
    "one-neighbour": ("s4", [0, 1], "B", 8),
    "tied-vote": ("s4 s2 s3 s5 s1 s6", [3, 3], "A", 7),
    "conflicting-duplicates": ("s4 s7", [1, 1], "A", 4),
    "conflicting-duplicates-one-neighbour": ("s4", [0, 1], "B", 8),
}


@cache
def stored(profile):
    cases = load_cases([PACKAGED / profile / "documented.yaml"])
    return {case.id.split("/")[2]: golden(case.calls[0], case.calls[0].expect) for case in cases}


def to_six_places(value):
    return [to_six_places(part) for part in value] if isinstance(value, list) else round(value, 6)


def summary(derived):
    votes = [vote["count"] for vote in derived["votes"]]
    return " ".join(derived["selectedIds"]), votes, derived["classification"], derived["regression"]


@pytest.mark.parametrize(("profile", "printed"), [("keep-ties", ON_POINTS), ("generic", CARRIED_OVER)])
def test_examples_on_points(profile, printed):
    assert {name: to_six_places(answer) for name, answer in stored(profile).items()} == printed


@pytest.mark.parametrize("name", SHEETS)
def test_id_order_predictions(name):
    assert summary(stored("id-order")[name]) == SHEETS[name]


def test_id_order_distances():
    answers = stored("id-order")
    original, moved, duplicates = (
        [(row["id"], row["distance"]) for row in answers[name]["rows"]]
        for name in ("original-query", "moved-query", "conflicting-duplicates")
    )
    root_2, root_5 = math.sqrt(2), math.sqrt(5)
    assert original == [("s4", 1), ("s2", root_2), ("s3", root_2), ("s5", root_2), ("s1", 2), ("s6", root_5)]
    assert moved[:3] == [("s4", 0.5), ("s5", math.sqrt(1.25)), ("s6", math.sqrt(1.25))]
    assert duplicates[:2] == [("s4", 0), ("s7", 0)]
    assert answers["farthest-row"] == root_5


def test_id_order_flags():
    answers = stored("id-order")
    assert answers["original-query"]["boundaryTie"]
    assert answers["tied-vote"]["voteTie"]
    assert answers["conflicting-duplicates"]["voteTie"]
    assert answers["conflicting-duplicates"]["duplicateIds"] == ["s4", "s7"]


def test_the_query_path_passes_through_both_printed_queries():
    frames = [summary(frame["derived"]) for frame in stored("id-order")["query-path"]]
    assert frames[0] == frames[2] == SHEETS["original-query"]
    assert frames[3] == SHEETS["moved-query"]
