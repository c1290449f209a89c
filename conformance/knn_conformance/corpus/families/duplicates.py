"""Rows that coincide with each other or with a query."""

import math
from collections.abc import Iterator

from knn_conformance.corpus.families.id_order_inputs import derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import (
    CENTROIDS,
    DENSITIES,
    LOF_STEPS,
    NEIGHBOURS,
    ON_POINTS,
    QUERIES,
    WITHIN,
    Draft,
    Template,
    on_axis,
    per_op,
    per_op_and_setting,
    recipe,
    weighted,
)

_TRACED = ("mirrored", "one-coordinate", "signed-zeros", "one-ulp", "past-2-53")
TWINS = Template(
    "twins",
    "coincident rows merged, or skipped as if they were the query itself",
    [[4, 5], [1, 1], [7, 9], [1, 1], [4, 5], [1, 3]],
    [[1, 1], [4, 4], [7, 9]],
    k=3,
    labels=[7, 3, 10, 3, 7, 7],
    r=2,
    h=2,
)


def drafts() -> Iterator[Draft]:
    yield from per_op_and_setting(TWINS, ON_POINTS)
    surplus = Template(
        "more-than-k",
        "more coincident rows than k: a row as its own neighbour, or a zero divisor",
        [[2, 1], [2, 1], [5, 5], [2, 1], [2, 1], [5, 6]],
        [[2, 1], [2, 2]],
        k=2,
        labels=[7, 7, 10, 3, 3, 10],
        r=0,
    )
    yield from per_op(surplus)
    yield from weighted(surplus)
    one_point = Template("one-point", "every distance zero", [[3, -2]] * 4, [[3, -2], [0, 2]], k=2, r=5, h=1)
    yield from per_op(one_point, ON_POINTS)
    rows = [[0.1, 0.7], [2.3, -1.9], [-3.7, 0.3], [1.3, 4.9]]
    own_rows = Template("queries-are-rows", "z equal to x taken for a search within one set", rows, rows, h=1)
    yield from per_op(own_rows.but(r=0), (*QUERIES, *DENSITIES))
    yield from weighted(own_rows.but(k=3))
    repeats = Template(
        "identical-records",
        "rows equal in position, label and target counted once",
        on_axis(1, 1, 2, 1, -3, 9),
        on_axis(0, 0, 3.5),
        k=5,
        y=[4, 4, 10, 4, 25, 50],
        labels=[7, 7, 3, 7, 3, 3],
    )
    yield from per_op_and_setting(repeats, (*QUERIES, *CENTROIDS))
    yield from _within_one_set()
    yield from _id_order()


def _within_one_set() -> Iterator[Draft]:
    pair = Template("leave-one-out", "self removed by place, not by index", on_axis(0, 5, 0, 7, 20))
    yield from per_op(pair, WITHIN)
    beside = Template("beside-a-pile", "the guard on a zero reachability sum", on_axis(0, 0, 0, 0.25, 3), k=2)
    yield from per_op(beside, LOF_STEPS)
    unlike = Template("unlike-piles", "the guard put on the mean, not the sum", on_axis(0, 0, 0, 0, 8, 8, 3))
    yield from per_op(unlike, LOF_STEPS)
    crowd = recipe(19, cycle=[[1, 2]], set=[[7, [4, 6]]])
    yield from per_op(Template("pile-of-18", "self lost among many coincident rows", crowd, k=3), WITHIN)
    zeros = Template(
        "signed-zeros",
        "-0 and 0 taken for different coordinates",
        [[0.0, -0.0], [-0.0, 0.0], [3, 4], [-0.0, -0.0]],
        [[-0.0, 0.0]],
        labels=[7, 3, 10, 3],
        r=0,
    )
    yield from per_op(zeros, NEIGHBOURS)


def _id_order() -> Iterator[Draft]:
    groups = [(4, 4), (1, 0), (4, 4), (2, 3), (1, 0), (4, 4)]
    yield from derive_and_trace(
        "groups", "duplicateIds not every member, in rank order", state(groups, 1, ids="adcfeb")
    )
    value = state([(2, 1), (2, 1), (0, 1)], 5, ids="bac")
    yield derive_case("excess-k", "duplicateIds dropped with the prediction", value)
    value = state([(1, 2), (1, 2), (1, 2), (3, 0)], 2, (1, 2), ids="cabd")
    yield from derive_and_trace("on-the-query", "zero distances divided by, or left out", value)
    value = state([(1, 2), (1, 2), (5, 0)], 2, categories="BBA", targets=[4, 4, 9])
    yield from derive_and_trace(
        "identical-records", "equal records merged, or only conflicting ones flagged", value
    )
    value = state([(1, 2), (-1, 2), (1, 2), (-1, 2)], 2, ids="abcd")
    yield derive_case("interleaved", "duplicates sought only in adjacent ranks", value)
    lookalikes: dict[str, tuple[str, list[tuple[float, float]]]] = {
        "mirrored": ("equal distances taken for equal positions", [(1, 2), (-1, 2), (1, -2)]),
        "one-coordinate": ("one equal coordinate taken for a duplicate", [(1, 2), (1, 3), (4, 3)]),
        "swapped": ("positions compared as sets or sums", [(1, 2), (2, 1), (0, 3)]),
        "joined-digits": ("positions compared as joined text", [(1, 23), (12, 3)]),
        "signed-zeros": ("-0 and 0 taken for different positions", [(0.0, 1), (-0.0, 1), (2, -0.0), (2, 0)]),
        "spellings": ("1 and 1.0 taken for different positions", [(1, 2), (1.0, 2.0)]),
        "one-ulp": ("positions compared with a tolerance", [(1, 0), (math.nextafter(1, 2), 0)]),
        "tiny": ("positions rounded before comparison", [(1e-20, 0), (3e-20, 0), (0, 2e-20)]),
        "past-2-53": ("integers compared before rounding to binary64", [(2**53, 0), (2**53 + 1, 0)]),
        "hash-collision": ("positions compared by hash, where -1 meets -2", [(-1, 5), (-2, 5)]),
    }
    for name, (hunts, points) in lookalikes.items():
        value = state(points)
        yield from (
            derive_and_trace(name, hunts, value) if name in _TRACED else [derive_case(name, hunts, value)]
        )
    value = state([(1, 0), (2, 0)], query=(1e17, 0))
    yield derive_case("far-query", "differences from the query compared, not positions", value)
    yield derive_case("query-only", "a row on the query flagged", state([(1, 2), (3, 3)], query=(1, 2)))
