"""Every example that the specifications print."""

from collections.abc import Iterator

from knn_conformance.corpus.families.id_order_inputs import State, state
from knn_conformance.corpus.families.template import Draft, Template, column, single

_HUNTS = "disagreement with a printed example"
_SIX = [(-2, 0), (-1, 1), (-1, -1), (1, 0), (1, 1), (2, -1)]


def drafts() -> Iterator[Draft]:
    yield from _on_points()
    yield single("original-query", _HUNTS, "derive", _six_rows(3))
    yield single("moved-query", _HUNTS, "derive", _six_rows(3, (1.5, 0)))
    yield single("one-neighbour", _HUNTS, "derive", _six_rows(1))
    yield single("tied-vote", _HUNTS, "derive", _six_rows(6))
    yield single("query-path", _HUNTS, "trace", _six_rows(3))
    for name, k in (("conflicting-duplicates", 2), ("conflicting-duplicates-one-neighbour", 1)):
        value = _six_rows(k, (1, 0))
        value["samples"].append({"id": "s7", "x": 1, "y": 0, "category": "A", "target": 0})
        yield single(name, _HUNTS, "derive", value)
    yield single("farthest-row", _HUNTS, "distance", [2, -1], [0, 0], "L2", 2, [1, 1])


def _six_rows(k: int, query: tuple[float, float] = (0, 0)) -> State:
    ids = [f"s{number}" for number in range(1, 7)]
    return state(_SIX, k, query, ids=ids, categories="AAABBB", targets=range(2, 13, 2))


def _on_points() -> Iterator[Draft]:
    """keep-ties' examples. generic prints none, so it gets those whose answers carry over."""
    values = [0, 1, 2, 10, 11, 12]
    classes = Template("", "", column(*values), column(1.5, 6.4), k=3, y=values, labels=[0, 0, 0, 1, 1, 1])
    between = classes.but(z=column(1.5))
    examples = (
        ("three-neighbour-vote", classes, ("knnClassify", "classify")),
        ("three-neighbour-shares", classes, ("knnShares", "shares")),
        ("nearest-centroid", classes, ("centroidPredict", "centroid")),
        ("one-neighbour-tie", between.but(k=1), ("knnRegress",)),
        ("three-neighbour-mean", between, ("knnRegress", "regress")),
        ("weighted-mean", between.but(weights="inverse-square"), ("knnWeighted", "regress")),
        ("outlier", Template("", "", column(0, 1, 2, 3, 20), k=2), ("outlierFactor",)),
        ("one-observation-density", Template("", "", column(0), column(0, 1), h=1), ("kernelDensity", "kde")),
    )
    for name, template, operations in examples:
        for op in operations:
            yield Draft(name, _HUNTS, (template.call(op),))
