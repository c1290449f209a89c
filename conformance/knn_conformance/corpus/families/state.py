"""Similar calls one after another, so that a stale cache or buffer shows even when the case runs alone."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import Any

from knn_conformance.corpus.families.id_order_inputs import State, distance_case, state
from knn_conformance.corpus.families.template import (
    CENTROIDS,
    INVERSE_WEIGHTS,
    ON_POINTS,
    OTHER_AVERAGES,
    OTHER_METRICS,
    RANKING,
    WEIGHABLE,
    WITH_METRIC,
    Draft,
    Template,
    column,
    kebab,
    recipe,
    since,
)
from knn_conformance.spec.cases import Call

_FIRST = Template(
    "", "", [[0, 0], [3, 4], [9, 12], [-5, 0]], [[1, 0], [6, 9]], labels=[7, 3, 10, 3], r=5, h=4
)


def sequence(name: str, hunts: str, op: str, templates: Sequence[Template]) -> Draft:
    """A template that changes nothing for this operation is left out."""
    calls = [template.call(op) for template in templates]
    distinct = (next(repeats) for _, repeats in groupby(calls, key=lambda call: call.written))
    return Draft(f"{name}-{kebab(op)}", hunts, tuple(distinct))


def _one_change_at_a_time() -> list[Template]:
    """Shapes, sums and the first and last rows stay the same while the answers change."""
    changes = (
        {"x": [[0, 0], [9, 12], [3, 4], [-5, 0]]},
        {"z": [[1, 0], [-4, 2]]},
        {"y": [5, 1, 8, 20], "labels": [10, 7, 3, 7]},
        {"k": 2, "r": 7, "h": 2},
        {"x": [[0, 0], [9, 12], [3, 4]], "y": [5, 1, 8], "labels": [3, 7, 3], "k": 1},
    )
    templates = [_FIRST]
    for change in changes:
        templates.append(templates[-1].but(**change))
    return templates


def drafts() -> Iterator[Draft]:
    hunts = "an answer kept from an earlier, similar call"
    for op in (*ON_POINTS, *RANKING):
        yield sequence("one-change", hunts, op, _one_change_at_a_time())
    pair = _FIRST.but(x=[[0, 0], [6, 8]], z=[[1, 0]], y=[1, 5], labels=[3, 7])
    for op in (*CENTROIDS, "knnVotes", "knnRegress", "classify", "regress"):
        swapped = [pair, pair.but(y=[5, 1], labels=[7, 3])]
        yield sequence(
            "swapped-outcomes", "a cache that sees only counts or sums of the outcomes", op, swapped
        )
    trio = _FIRST.but(x=[[0, 5], [4, 4], [7, 0]], z=[[0, 0]], labels=[7, 3, 10], r=6)
    metrics = (
        trio,
        trio.under("euclidean", scales=[4, 1]),
        trio.under("euclidean", scales=[1, 1]),
        trio.under("chebyshev"),
        trio.under("minkowski", p=1),
        trio.under("minkowski", p=8),
    )
    for op in WITH_METRIC:
        yield sequence("other-metric", "distances kept from another metric, power or scale", op, metrics)
    votes = _FIRST.but(k=3, labels=[7, 3, 3, 3])
    settings = [votes.but(weights=weights) for weights in ("inverse", "uniform", "inverse-square")]
    for op, weights in product(WEIGHABLE, INVERSE_WEIGHTS):
        templates = [template.but(k=2, weights=weights) for template in _one_change_at_a_time()[:3]]
        yield sequence(f"one-change-{weights}", hunts, op, templates)
    brief = [
        template.but(x=[[-2, 1], *template.x[1:]], z=[[3, template.z[1][1]]])
        for template in _one_change_at_a_time()
    ]
    for metric, op in product(OTHER_METRICS, ("search", "classify")):
        templates = [template.under(**metric) for template in brief[:3]]
        yield sequence(f"one-change-{metric['name']}", hunts, op, templates)
    for average in OTHER_AVERAGES:
        yield sequence(f"one-change-{average}", hunts, "regress", [s.but(average=average) for s in brief[:4]])
    for op in WEIGHABLE:
        yield sequence(
            "other-weights", "a weighting or average kept", op, [*settings, votes.but(average="median")]
        )
    matrices = ([[0, 1], [2, 0]], [[0, 2], [1, 0]], [[0]])
    yield Draft("one-change-apart-from", hunts, tuple(Call("apartFrom", {"d": d}) for d in matrices))
    masks = ([[1, 1], [0, 0]], [[1, 0], [0, 1]], [[1, 0]])
    yield Draft("one-change-neighbour-count", hunts, tuple(Call("neighbourCount", {"m": m}) for m in masks))
    yield from _id_order(hunts)
    yield from since(2, _at_size(), _same_digits(), _same_bytes())


def _at_size() -> Iterator[Draft]:
    """A program may cache only what is costly, and look at a large argument only roughly."""
    hunts = "a large set recognised by a sample, a sum or a tolerance"
    far = 10**9

    def with_rows(rows: int, *moved: list[Any]) -> Template:
        x = recipe(rows, columns=1, offset=far, step=4, set=list(moved))
        labels = recipe(rows, cycle=[0], set=[[37, 1]])
        return Template("", "", x, [[far - 9]], y=recipe(rows), labels=labels, r=5, h=4)

    large = [with_rows(600), with_rows(600, [37, [far - 7]], [41, [far + 319]])]
    for op in ("neighboursOf", "knnRegress", "kernelDensity", "search", "radius", "classify", "logKde"):
        yield sequence("large-set", hunts, op, large)
    for op in CENTROIDS:
        yield sequence(
            "large-set", hunts, op, [template.but(z=[[far + 300], [far + 620]]) for template in large]
        )
    for op in ("neighboursIn", "kDistance"):
        yield sequence("large-set", hunts, op, [with_rows(66), with_rows(66, [37, [far - 7]])])
    cloud = Template("", "", recipe(300, columns=2, seed=1, levels=999), [[1200, 1300]])
    metrics = [cloud.under("minkowski", p=p, scales=[scale, 1]) for p, scale in ((1, 1), (8, 1), (8, 4))]
    yield sequence("large-set-other-metric", "an index kept from another power or scale", "search", metrics)
    line = Template("", "", recipe(66, columns=1, pad=2, set=[[65, [70.25, 6]]]), k=2)
    powers = [line.under("minkowski", p=p) for p in (1, 2)]
    yield sequence("large-set-other-metric", "a graph kept from another power", "lof", powers)


def _same_digits() -> Iterator[Draft]:
    hunts = "an array recognised by its printed or rounded form"
    first = _FIRST.but(x=column(1, 3, 5.5), z=column(2), labels=[7, 3, 10], y=[1, 5, 9])
    pair = [first.but(x=column(1 + nudge, 3, 5.5)) for nudge in (2**-40, -(2**-40))]
    for op in ("neighboursOf", "kDistance", "search", "searchSelf"):
        yield sequence("same-digits", hunts, op, pair)


def _same_bytes() -> Iterator[Draft]:
    hunts = "an array recognised by its bytes, whatever its shape or order"
    square = _FIRST.but(x=[[0, 1, 9], [5, 0, 2], [3, 20, 0]], z=[[1, 1, 1]], labels=[7, 3, 10])
    turned = square.but(x=[[0, 5, 3], [1, 0, 20], [9, 2, 0]], layout="fortran")
    tall = square.but(x=[[value] for row in square.x for value in row], z=[[2.25]], labels=None)
    for op in ("neighboursOf", "kDistance", "search"):
        yield sequence("same-bytes", hunts, op, [square, turned, tall])
    pairs = _FIRST.but(x=[[0, 1], [9, 5], [3, 20]], z=[[1, 4]], labels=None)
    line = pairs.but(x=column(0, 1, 9, 5, 3, 20), z=column(1, 4))
    for op in ("neighboursIn", "outlierFactor", "kernelDensity", "searchSelf", "lof", "logKde"):
        yield sequence("same-bytes", hunts, op, [pairs, line])


def _id_order(hunts: str) -> Iterator[Draft]:
    first = state([(0, 5), (4, 4)])
    moved = state([(4, 4), (0, 5)])
    relabelled = state([(4, 4), (0, 5)], categories="AB", targets=[1, 2])
    changes: tuple[State, ...] = (
        {"query": {"x": 3, "y": 1}},
        {"scales": [4, 1]},
        {"metric": "Lp"},
        {"p": 8},
        {"k": 2},
        {"k": 0},
        {"k": 1},
    )
    states = [first, moved, relabelled]
    for change in changes:
        states.append(states[-1] | change)
    for op, steps in (("derive", states), ("trace", states[:6])):
        yield Draft(f"one-change-{op}", hunts, tuple(Call(op, {"state": value}) for value in steps))
    # True equals 1 as the key of a cache, but is no number.
    lp = {"metric": "Lp", "scales": [4, 1]}
    settings: tuple[State, ...] = ({}, {"scales": [4, 1]}, lp | {"p": 3}, lp | {"p": 1}, lp | {"p": True})
    calls = [distance_case("", "", [1, 2], [4, 6], **keys).calls[0] for keys in settings]
    yield Draft("one-change-distance", hunts, (*calls, *distance_case("", "", [1, 3], [4, 5]).calls))
