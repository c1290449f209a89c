"""Tailored and fuzzed histories are valid, stay within the claim, and aim where stores break."""

from itertools import islice, pairwise

import pytest

from knn_conformance.corpus.tailored.histories import histories, history_named, redrawn_histories
from knn_conformance.judge.approximate import POOL
from knn_conformance.spec.declaration import declare
from knn_conformance.spec.history import Fold
from knn_conformance.spec.operations import operations_of

ALL, MAIN = tuple(operations_of("index")), ("create", "add", "query")
CHANGES = ("add", "remove", "update")


def claim(**keys):
    return declare({"profile": "index", "max_rows": 30, "dimensions": [2]} | keys)


@pytest.mark.parametrize(
    ("keys", "present"),
    [
        ({"max_k": 2, "max_rows": 7, "filters": True}, ALL),
        ({"max_rows": 2}, ALL),
        ({"min_rows": 20, "ids": "int64"}, ALL),
        ({"min_rows": 9, "max_rows": 9, "min_recall": 0.5}, ALL),
        ({"reuse_ids": False, "ids": "text", "metrics": "cosine", "dimensions": [1, 5]}, ALL),
        ({"metrics": "hamming,minkowski,dot"}, MAIN),
        ({}, (*MAIN, "update", "reload")),
        pytest.param({"max_rows": None, "dimensions": None, "filters": True}, ALL, marks=pytest.mark.sweep),
    ],
)
def test_histories_are_valid_and_within_the_claim(keys, present):
    declaration = claim(**keys)
    tailored = histories(declaration, present)
    assert len({case.id for case in tailored}) == len(tailored) > 10
    for case in (*tailored[::7], *islice(redrawn_histories(declaration, present, 1), 5)):
        fold = Fold()
        for call in case.calls:
            fold.apply(call)
            assert call.op in present and call.op in case.operations, case.id
            assert declaration.excludes(call) is None, case.id
            if "z" in call.args:
                fold.index.read_points(call.args["z"], "z")


def test_an_id_gives_its_history_whatever_the_claim():
    declaration = claim(filters=True, ids="text", min_rows=3, metrics="cosine")
    for case in (*histories(declaration, ALL)[::25], *islice(redrawn_histories(declaration, ALL, 5), 3)):
        assert list(history_named(case.id).calls) == list(case.calls)
    assert history_named("index/tailored/no-such-history") is None


def test_a_seed_decides_the_fuzzed_histories():
    def ids(seed):
        return [case.id for case in islice(redrawn_histories(claim(), ALL, seed), 20)]

    assert ids(1) == ids(1) and not set(ids(1)) & set(ids(2))


def aims_of(case):
    fold, changed, asked = Fold(case.calls[:1]), None, []
    for before, call in pairwise(case.calls):
        rows, ids = dict(fold.index.rows), call.args.get("ids", [])
        if call.op == "remove":
            yield "remove all" if len(ids) == len(rows) else "remove most" * (2 * len(ids) > len(rows))
            yield "remove the first" * (ids == list(rows)[:1]) or "remove the last" * (ids == list(rows)[-1:])
            yield "remove what was just added" * (before.op == "add" and set(ids) <= set(before.args["ids"]))
            if asked and len(ids) == 1 < len(rows) < 12:
                yield "remove the nearest" * (fold.index.query(asked[-1]["z"][:1], 1)["ids"] == [ids])
        if call.op == "add":
            yield "add to an emptied index" * bool(fold.removed_at and not rows)
            yield "add a removed id" * (ids[0] in fold.removed_at)
            yield from ("id 0" * (0 in ids), "huge ids" * (max(ids) > 2**53))
        if call.op == "update":
            moved = [list(rows[name].point) for name in ids] != call.args["x"]
            tagged = [rows[name].tag for name in ids] != call.args["tags"]
            yield f"update {('nothing', 'a vector', 'a tag', 'both')[moved + 2 * tagged]}"
        if call.op in ("reload", "compact"):
            yield f"{call.op} {'twice' if before.op == call.op else f'after {before.op}'}"
        if call.op == "query":
            yield "an empty index" * (not rows)
            yield "a query on both sides of a change" * bool(changed and asked[-1:] == [call.args])
            if rows and call.args["where"]:
                count = len(fold.index.matching(call.args["where"]))
                most = "most" * (2 * count > len(rows))
                yield "match " + ({0: "none", 1: "one", len(rows): "all"}.get(count) or most or "few")
                yield "two filters in a row" * (before.args.get("where") not in (None, call.args["where"]))
            changed, asked = None, [call.args]
        changed = call.op if call.op in CHANGES else changed
        fold.apply(call)


def aims():
    return {aim for case in histories(claim(filters=True, ids="int64"), ALL)[::2] for aim in aims_of(case)}


def test_histories_aim_where_stores_break():
    wanted = {
        *(f"remove {which}" for which in ("the nearest", "the first", "the last", "most", "all")),
        *(f"update {what}" for what in ("nothing", "a vector", "a tag", "both")),
        *(f"{op} after {change}" for op in ("reload", "compact") for change in CHANGES),
        *(f"match {share}" for share in ("none", "one", "few", "most", "all")),
        *("reload twice", "compact twice", "remove what was just added", "add to an emptied index"),
        *("add a removed id", "id 0", "huge ids", "an empty index", "two filters in a row"),
        "a query on both sides of a change",
    }
    assert wanted - aims() == set()


def test_an_approximate_index_gets_pools_of_each_kind():
    exact = {case.id for case in histories(claim(filters=True), ALL)}
    case = next(each for each in histories(claim(filters=True, min_recall=0.9), ALL) if each.id not in exact)
    first_removal = [call.op for call in case.calls].index("remove")
    pools = [call for call in case.calls if len(call.args.get("z", ())) >= POOL]
    assert len({(call.args["where"] is None, call.step > first_removal) for call in pools}) == 4


@pytest.mark.parametrize("values", ["real", pytest.param("int8", marks=pytest.mark.sweep)])
def test_long_numbers_and_extreme_rows_are_valid_under_every_metric(values):
    names = "euclidean,cosine,jaccard,haversine,mahalanobis,canberra,braycurtis,correlation"
    declaration = claim(metrics=names, periodic=True, values=values, dimensions=[2, 5], max_rows=12)
    cases = [case for case in histories(declaration, ALL) if "/digits-" in case.id or "/wide-" in case.id]
    assert len(cases) > 8
    for case in cases:
        fold = Fold()
        for call in history_named(case.id).calls:
            fold.apply(call)
            assert declaration.excludes(call) is None, case.id
