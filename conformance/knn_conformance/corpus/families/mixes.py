"""Small templates in which two hard conditions meet, each of which other families show alone."""

from collections.abc import Iterator
from itertools import product

from knn_conformance.corpus.families.template import (
    AVERAGING,
    INVERSE_WEIGHTS,
    LOF_STEPS,
    OTHER_AVERAGES,
    OTHER_NORMS,
    OTHER_POINT_METRICS,
    RANKING,
    Draft,
    Template,
    column,
    on_axis,
    per_op,
    recipe,
    since,
    weighted,
)


def drafts() -> Iterator[Draft]:
    return since(
        2,
        _with_duplicates(),
        _labels(),
        _codes(),
        _averages(),
        _matrices(),
        _lookalikes(),
        _scales_and_powers(),
        _cutoffs(),
        _on_a_line(),
        _weighted_edges(),
    )


def _with_duplicates() -> Iterator[Draft]:
    hunts = "k cut to the number of rows that are apart"
    pile = Template("duplicates-most-rows", hunts, on_axis(0, 0, 3, 0, 7), on_axis(0, 3), k=4)
    yield from per_op(pile, (*LOF_STEPS, "neighboursIn", "searchSelf", "knnRegress", "knnWeighted"))
    for name, exponent in (("huge", 60), ("tiny", -60)):
        hunts = "points rescaled, although the guard on a zero sum is not"
        beside = Template(f"pile-at-{name}-scale", hunts, on_axis(0, 0, 0, 1, 4), k=2).scaled(exponent)
        yield from per_op(beside, ("localDensity", "outlierFactor", "lof"))
    hunts = "a sorted window that is shorter than a pile"
    yield from per_op(
        Template("pile-on-a-line", hunts, recipe(21, cycle=[[2]], set=[[3, [0]], [9, [7]]])), ["neighboursIn"]
    )
    pile = Template("long-pile-on-a-line", hunts, recipe(262, cycle=[[2]], set=[[3, [0]], [9, [7]]]), k=2)
    yield from per_op(pile, ("localDensity", "outlierFactor"))
    hunts = "several coincident rows averaged in another way"
    hits = Template("on-two-rows", hunts, on_axis(0, 1, 0, 5), k=3, y=[2, 9, 32, 4])
    for weights, average in product(INVERSE_WEIGHTS, ("geometric", "harmonic")):
        yield from per_op(hits.but(weights=weights, average=average), ["regress"])
    twins = Template(
        "identical-neighbours", "equal neighbours counted once", on_axis(4, 4, 3, -4), k=4, y=[2, 2, 9, 2]
    )
    for average in OTHER_AVERAGES:
        yield from per_op(twins.but(weights="inverse", average=average), ["regress"])
    three = hits.but(name="on-three-rows", x=on_axis(0, 1, 0, 0), k=4, weights="inverse", average="median")
    yield from per_op(three, ["regress"])


def _labels() -> Iterator[Draft]:
    for name, hunts, labels in (
        ("16-digits", "labels printed to 15 digits", [2**52 + 1, 2**52 + 2, 2**52]),
        ("wide-unordered", "wide labels left in order of arrival", [2**40, -(2**33), 2**33]),
    ):
        template = Template(f"labels-{name}", hunts, on_axis(0, 4, 9), on_axis(1, 5, 8), labels=labels)
        yield from per_op(template, ("classify", "shares", "centroid"))
    hunts = "a class without rows never marked, although no class has a vote"
    unused = Template("unused-class-k0", hunts, on_axis(1, 2), k=0, g=[[0, 1, 0], [0, 0, 1]])
    yield from per_op(unused, ("knnVotes", "knnClassify", "knnShares"))
    hunts = "label rows read in the order of memory"
    template = Template(
        "fortran-labels", hunts, on_axis(0, 4, 9, 20), on_axis(1, 8), k=2, labels=[3, 10, 7, 7]
    )
    yield from per_op(
        template.but(layout="fortran"), ("knnVotes", "knnClassify", "knnShares", "centroidPredict")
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
        yield from per_op(Template(f"packed-{name}", hunts, x, z, k=2).under("hamming"), ["search"])


def _averages() -> Iterator[Draft]:
    hunts = "a product that leaves the range once it is rescaled"
    y = recipe(300, cycle=[0.5, 2, 1.25], set=[[0, 1e-9], [1, 1e9]])
    template = Template("far-flung-targets", hunts, recipe(300, columns=2), k=270, y=y, average="geometric")
    yield from per_op(template, ["regress"])
    y = recipe(259, cycle=[0.01, 200], set=[[0, 1e-20]])
    yield from per_op(
        template.but(name="two-kinds-of-target", x=recipe(259, columns=2), k=259, y=y), ["regress"]
    )

    hunts = "the few rows that are left out subtracted from the total"
    most = Template(
        "all-but-a-huge-target", hunts, recipe(70, columns=2), k=69, y=recipe(70, set=[[69, 1e30]])
    )
    yield from per_op(most, AVERAGING)

    hunts = "one query's huge target spoiling the sums of the others"
    apart = Template(
        "huge-target-for-one-query", hunts, on_axis(0, 1, 9, 11), on_axis(0, 10, 0), 2, [1e30, 1, 0.25, 3]
    )
    yield from per_op(apart, AVERAGING)

    hunts = "a weight dropped because it is tiny beside the largest"
    yield from per_op(Template("faint-weight", hunts, on_axis(2**-10, 2**50), k=2), ["knnCloseness"])


def _matrices() -> Iterator[Draft]:
    hunts = "small whole numbers ranked by counting, which needs them positive"
    d = recipe(2, columns=70, seed=1, levels=40, offset=-20)
    yield from per_op(Template("whole-scores", hunts, [], k=3, d=d, layout="integer"), RANKING)
    hunts = "a long row of scores that are close, or tie at a block's edge"
    d = recipe(2, columns=1100, seed=2, levels=300, offset=-1, step=2**-40)
    yield from per_op(Template("close-scores", hunts, [], k=5, d=d), ["nearestK"])


def _lookalikes() -> Iterator[Draft]:
    hunts = "queries that are close to the rows taken for them"
    close = Template("queries-like-rows", hunts, on_axis(0, 3, 10), on_axis(2, 9, 1), r=1).shifted(2**30)
    yield from per_op(
        close, ("neighboursOf", "knnVotes", "knnRegress", "knnWeighted", "search", "radius", "classify")
    )
    hunts = "z equal to x taken for a search within one set"
    rows = [[1, 0], [3, 4], [-4, 3]]
    for name in ("cosine", "dot"):
        yield from per_op(Template("queries-are-rows", hunts, rows, rows).under(name), ["search"])
    x = [[1, 0], [2, 0], [0, 3], [1, 0]]
    parallel = Template("parallel-rows", "self taken to come first among parallel rows", x).under("cosine")
    yield from per_op(parallel.but(k=2), ["searchSelf"])


def _scales_and_powers() -> Iterator[Draft]:
    hunts = "one scale for all taken out of the sum, at the wrong power"
    for metric in OTHER_NORMS:
        alike = Template("one-scale", hunts, [[3, 4], [9, 1]]).under(**metric, scales=[4, 4])
        yield from per_op(alike, ["search"])
    hunts = "one scale for all dropped from the weights, although their guard is absolute"
    alike = (
        Template("one-scale", hunts, on_axis(1, -3), k=2, weights="inverse")
        .scaled(-20)
        .under("euclidean", scales=[4, 4])
    )
    yield from per_op(alike, ("shares", "regress"))
    hunts = "the highest powers taken for the maximum"
    close = Template("highest-power", hunts, [[1, 1], [1 + 2**-11, 0]], r=1 + 2**-11 + 2**-13)
    yield from per_op(close.under("minkowski", p=1024), ("search", "radius", "classify"))
    line = Template("one-scaled-column", "the scale lost on a line", [[3], [-9]], [[0]], r=2)
    yield from per_op(line.under("euclidean", scales=[4]), ("search", "radius"))


def _cutoffs() -> Iterator[Draft]:
    """Whatever the cut-off, in one of these the rows just past it rival those before it."""
    hunts = "far rows pruned whenever any row is nearer"
    for start, op in ((5.5, "kde"), (9, "logKde"), (11.5, "kde"), (14.5, "logKde"), (19.5, "kde")):
        x = recipe(300, columns=1, offset=start, step=0.0625, pad=2)
        yield from per_op(Template(f"tail-from-{int(start)}", hunts, x, h=1), ("kernelDensity", op))


def _on_a_line() -> Iterator[Draft]:
    hunts = "every metric taken for the absolute difference on a line"
    line = Template("line", hunts, column(5, -3, 2), column(2, -1), k=2, layout="integer")
    for metric in OTHER_POINT_METRICS:
        yield from per_op(line.under(**metric), ["search"])


def _weighted_edges() -> Iterator[Draft]:
    hunts = "a weighted average wrong at an edge of k, on a line or on integers"
    line = Template("", hunts, column(9, -3, 1, 4), column(0, 6), y=[30, 2, 8, 5], layout="integer")
    weightings = {"geometric": "inverse", "harmonic": "inverse-square", "median": "inverse"}
    for (average, weights), k in product(weightings.items(), (1, 6)):
        template = line.but(name=f"line-k{k}", k=k, weights=weights, average=average)
        yield from per_op(template, ["regress"])
    template = line.but(name="line-k3", k=3, weights="inverse")
    yield from per_op(template, ("classify", "shares"))
    yield from per_op(template.but(y=[-30, 0, -8, 5], average="median"), ["regress"])
    hunts = "weights skipped when the nearest row's label also has the most rows"
    outweighed = Template(
        "nearest-and-most", hunts, on_axis(8, 9, -9, *range(90, 98)), k=11, labels=[7, 3, 3, *[7] * 8]
    )
    yield from weighted(outweighed, ["classify"])
    hunts = "a tie at the k-th place lost under weights"
    tie = Template(
        "weighted-tie", hunts, on_axis(2, -2, 1.5, 2, 9), k=3, y=[30, 2, 8, 5, 1], weights="inverse"
    )
    for average in OTHER_AVERAGES:
        yield from per_op(tie.but(average=average), ["regress"])
