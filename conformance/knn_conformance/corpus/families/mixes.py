"""Small scenes in which two hard conditions meet, each of which other families show alone."""

from collections.abc import Iterator
from itertools import product

from knn_conformance.corpus.families.draw import recipe
from knn_conformance.corpus.families.scene import (
    INVERSE_WEIGHTS,
    LOF_STEPS,
    OTHER_AVERAGES,
    RANKING,
    Draft,
    Scene,
    on_axis,
    since,
    spread,
)


def drafts() -> Iterator[Draft]:
    return since(2, _with_duplicates(), _labels(), _codes(), _averages(), _matrices())


def _with_duplicates() -> Iterator[Draft]:
    hunts = "k cut to the number of rows that are apart"
    pile = Scene("duplicates-most-rows", hunts, on_axis(0, 0, 3, 0, 7), on_axis(0, 3), k=4)
    yield from spread(pile, (*LOF_STEPS, "neighboursIn", "searchSelf", "knnRegress", "knnWeighted"))
    for name, exponent in (("huge", 60), ("tiny", -60)):
        hunts = "points rescaled, although the guard on a zero sum is not"
        beside = Scene(f"pile-at-{name}-scale", hunts, on_axis(0, 0, 0, 1, 4), k=2).scaled(exponent)
        yield from spread(beside, ("localDensity", "outlierFactor", "lof"))
    hunts = "several coincident rows averaged in another way"
    hits = Scene("on-two-rows", hunts, on_axis(0, 1, 0, 5), k=3, y=[2, 9, 32, 4])
    for weights, average in product(INVERSE_WEIGHTS, OTHER_AVERAGES[:2]):
        yield from spread(hits.but(weights=weights, average=average), ["regress"])
    three = hits.but(name="on-three-rows", x=on_axis(0, 1, 0, 0), k=4, weights="inverse", average="median")
    yield from spread(three, ["regress"])


def _labels() -> Iterator[Draft]:
    for name, hunts, labels in (
        ("16-digits", "labels printed to 15 digits", [2**52 + 1, 2**52 + 2, 2**52]),
        ("wide-unordered", "wide labels left in order of arrival", [2**40, -(2**33), 2**33]),
    ):
        scene = Scene(f"labels-{name}", hunts, on_axis(0, 4, 9), on_axis(1, 5, 8), labels=labels)
        yield from spread(scene, ("classify", "shares", "centroid"))
    hunts = "label rows read in the order of memory"
    scene = Scene("fortran-labels", hunts, on_axis(0, 4, 9, 20), on_axis(1, 8), k=2, labels=[3, 10, 7, 7])
    yield from spread(
        scene.but(layout="fortran"), ("knnVotes", "knnClassify", "knnShares", "centroidPredict")
    )


def _codes() -> Iterator[Draft]:
    hunts = "wide rows packed into bits although they hold other values"
    bits = {"levels": 2}
    for name, rows, queries in (
        ("signs", {"levels": 2, "step": 2, "offset": -1}, {"levels": 3, "offset": -1}),
        ("bit-rows", bits, {"levels": 4}),
        ("bit-queries", {"levels": 3, "step": 0.5}, bits),
        ("wide-codes", {"levels": 3, "step": 2**32}, {"levels": 3, "step": 2**32}),
    ):
        x, z = recipe(3, columns=130, seed=1, **rows), recipe(1, columns=130, seed=2, **queries)
        yield from spread(Scene(f"packed-{name}", hunts, x, z, k=2).under("hamming"), ["search"])


def _averages() -> Iterator[Draft]:
    hunts = "a product that leaves the range once it is rescaled"
    y = recipe(300, cycle=[0.5, 2, 1.25], set=[[0, 1e-9], [1, 1e9]])
    scene = Scene("far-flung-targets", hunts, recipe(300, columns=2), k=270, y=y, average="geometric")
    yield from spread(scene, ["regress"])
    y = recipe(259, cycle=[0.01, 200], set=[[0, 1e-20]])
    yield from spread(
        scene.but(name="two-kinds-of-target", x=recipe(259, columns=2), k=259, y=y), ["regress"]
    )

    hunts = "a weight dropped because it is tiny beside the largest"
    yield from spread(Scene("faint-weight", hunts, on_axis(2**-10, 2**50), k=2), ["knnCloseness"])


def _matrices() -> Iterator[Draft]:
    hunts = "small whole numbers ranked by counting, which needs them positive"
    d = recipe(2, columns=70, seed=1, levels=40, offset=-20)
    yield from spread(Scene("whole-scores", hunts, [], k=3, d=d, layout="integer"), RANKING)
    hunts = "a long row of scores that are close, or tie at a block's edge"
    d = recipe(2, columns=1100, seed=2, levels=300, offset=-1, step=2**-40)
    yield from spread(Scene("close-scores", hunts, [], k=5, d=d), ["nearestK"])
