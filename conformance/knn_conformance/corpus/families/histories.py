"""Short histories of a living index, each aimed at one mistake. Rows lie on a line unless they must not."""

from collections.abc import Iterator, Sequence
from typing import Any

from knn_conformance.corpus.families.template import Draft
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import CREATE

_SINCE = 3
RELOAD, COMPACT, COUNT = Call("reload", {}), Call("compact", {}), Call("count", {})


def _rows(op: str, places: dict[Any, Any], tags: Sequence[int] | None) -> Call:
    x = [place if isinstance(place, list) else [place] for place in places.values()]
    return Call(op, {"ids": list(places), "x": x, "tags": list(tags or [0] * len(x))})


def add(places: dict[Any, Any], tags: Sequence[int] | None = None) -> Call:
    return _rows("add", places, tags)


def update(places: dict[Any, Any], tags: Sequence[int] | None = None) -> Call:
    return _rows("update", places, tags)


def remove(*ids: Any) -> Call:
    return Call("remove", {"ids": list(ids)})


def query(z: Any, k: int, tags: Sequence[int] | None = None) -> Call:
    return Call("query", {"z": [z if isinstance(z, list) else [z]], "k": k, "where": _where(tags)})


def within(z: float, r: float, tags: Sequence[int] | None = None) -> Call:
    return Call("within", {"z": [[z]], "r": r, "where": _where(tags)})


def _where(tags: Sequence[int] | None) -> dict[str, list[int]] | None:
    return None if tags is None else {"tags": list(tags)}


def _history(name: str, hunts: str, *steps: Call, metric: str = "euclidean") -> Draft:
    width = next(len(step.written["x"][0]) for step in steps if "x" in step.written)
    return Draft(
        name, hunts, (Call(CREATE, {"dimensions": width, "metric": {"name": metric}}), *steps), _SINCE
    )


def drafts() -> Iterator[Draft]:
    four = add({10: 1, 11: 2, 12: 5, 13: 8}, [1, 0, 0, 2])
    near, every = query(0, 2), query(0, 9)
    yield _history(
        "nearest-first", "positions returned for ids, or an order that is not by distance", four, query(6, 3)
    )
    yield _history("fewer-than-k", "padding or an error where there are fewer than k rows", four, every)
    yield _history("empty", "a made-up row from an index with none", near, four, near)
    yield _history("added-later", "new rows that wait in a buffer", four, near, add({14: 0.5}), near)
    yield _history("id-zero", "0 taken for no id, or for no tag", add({0: 1, 2**31 - 1: 2, 7: 3}), near)
    yield _history(
        "equal-rows", "equal vectors stored once", add({1: 3, 2: 3, 3: 4}), add({4: 3}), query(0, 3)
    )
    yield _history("counted", "a count of slots, not of rows", COUNT, four, COUNT)
    yield _history(
        "on-the-radius", "a radius that leaves out its boundary", four, within(0, 2), within(0, 0.5)
    )

    for name, ids in {"nearest": [10], "last": [13], "most": [13, 10, 12], "all": [10, 11, 12, 13]}.items():
        yield _history(
            f"remove-{name}", "a removed row that is returned", four, near, remove(*ids), near, every
        )
    column = add({1: [1, 0], 2: [1, 5], 3: [1, 9]})
    yield _history(
        "remove-on-a-split",
        "a tree that looks on one side of an equal coordinate",
        column,
        remove(1),
        query([1, 0], 1),
    )
    spaced = add({100: 0, 101: 10, 102: 20, 103: 30})
    yield _history("remove-then-ids", "ids that shift when a row goes", spaced, remove(100), query(11, 1))
    yield _history(
        "remove-one-copy", "a removal by vector, not by id", add({1: 3, 2: 3, 3: 4}), remove(2), near
    )
    yield _history(
        "remove-then-add", "a freed slot that keeps its id or tag", four, remove(10), add({20: 9}), every
    )
    yield _history(
        "remove-all-then-add",
        "an emptied index that stays empty",
        four,
        remove(10, 11, 12, 13),
        add({20: 9}),
        near,
    )
    yield _history(
        "same-id-again", "a tombstone that outlives its row", four, remove(10), add({10: 6}), every
    )
    yield _history("remove-then-count", "removed rows that are counted", four, remove(11), COUNT)
    yield _history(
        "remove-then-within", "a radius search that ignores tombstones", four, remove(11), within(0, 5)
    )

    yield _history(
        "update-away", "a row found where it used to be", four, near, update({10: 9}, [1]), near, every
    )
    yield _history("update-closer", "a moved row that is not found", four, update({13: 0.5}, [2]), near)
    yield _history("update-to-the-same", "an update that adds a copy", four, update({10: 1}, [1]), every)
    yield _history(
        "update-a-tag",
        "a filter on the old tag",
        four,
        update({10: 1}, [2]),
        query(0, 2, [2]),
        query(0, 2, [1]),
    )
    yield _history(
        "update-then-remove", "an old version that comes back", four, update({10: 3}), remove(10), every
    )

    filters = {
        "none": [5],
        "no-tag": [],
        "one": [1],
        "far": [2],
        "zero": [0],
        "most": [0, 2],
        "all": [2, 1, 0],
    }
    for name, tags in filters.items():
        yield _history(
            f"filter-{name}", "a filter applied after selection, or not at all", four, query(0, 2, tags)
        )
    yield _history(
        "two-filters", "a filter that lingers", four, query(0, 1, [2]), query(0, 1, [0]), query(0, 1)
    )
    yield _history("filter-within", "a radius search that ignores the filter", four, within(0, 5, [0]))
    yield _history(
        "filter-removed", "a tag's list that keeps removed rows", four, remove(11), query(0, 2, [0])
    )

    for name, step in {"reload": RELOAD, "compact": COMPACT}.items():
        lost = f"state that {name} loses"
        yield _history(f"{name}-twice", lost, four, step, step, every, add({14: 0}), step, every)
        yield _history(f"{name}-empty", lost, step, near, four, near)
        yield _history(f"{name}-removed", lost, four, remove(10), step, every, add({20: 3}), every)
        yield _history(f"{name}-then-remove", lost, four, remove(10), step, remove(12), every)
        yield _history(f"{name}-updated", lost, four, update({10: 9}, [1]), step, every)
        yield _history(f"{name}-tags", lost, four, step, query(0, 2, [0]))

    huge = add({2**53: 1, 2**53 + 1: 2, 2**63 - 1: 3, 2**32 + 5: 4, 5: 5})
    yield _history("huge-ids", "ids kept as doubles, or in 32 bits", huge, every)
    yield _history("huge-ids-removed", "a removal by a rounded id", huge, remove(2**53 + 1, 5), every)
    text = add({"1": 1, "01": 2, "a": 3, "A": 4, "é": 5})
    yield _history("text-ids", "text ids read as numbers, or without case", text, every)
    yield _history("text-ids-removed", "a removal by a normalised id", text, remove("01", "A"), every)

    axes = add({1: [1, 0], 2: [0, 1], 3: [-2, 2]})
    for metric in ("sqeuclidean", "manhattan", "cosine", "dot"):
        hunts = "another metric, or a query that is not normalised"
        yield _history(f"under-{metric}", hunts, axes, query([5, 0], 3), metric=metric)
        yield _history(
            f"reload-under-{metric}",
            "a metric that is not saved",
            axes,
            RELOAD,
            query([5, 0], 3),
            metric=metric,
        )
