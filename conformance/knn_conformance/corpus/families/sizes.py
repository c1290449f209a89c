"""Sizes past the points at which libraries switch method or split their work into blocks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from knn_conformance.corpus.families.magnitudes import DELICATE, FAR_OUT
from knn_conformance.corpus.families.template import (
    AVERAGING,
    CENTROIDS,
    DENSITIES,
    GENERIC_QUERIES,
    QUERIES,
    RANKING,
    VOTING,
    WITHIN,
    Draft,
    Template,
    averaged,
    column,
    on_axis,
    per_op,
    recipe,
    single,
    weighted,
)
from knn_conformance.guest.recipes import RECIPE, expand

_BLOCKS = (16, 32, 64, 128, 256, 512, 1000, 1024, 2048, 4096)


TIE_ACROSS_BLOCKS = Template(
    "tie-across-blocks",
    "a tie or a zero distance handled within a block but not between blocks",
    recipe(2100, columns=2, offset=9, set=[[row, [3, 4]] for row in (5, 700, 1030, 2099)]),
    [[0, 0], [3, 4]],
    y=recipe(2100, offset=1),
    labels=recipe(2100, cycle=[2], set=[[5, 1], [2099, 0]]),
    h=2,
)


def planted(rows: int, place: Callable[[int], list[int]] = lambda step: [3 * step, -4 * step]) -> Template:
    """The nearest rows are the first, the last, and those on both sides of each block's edge.

    They win the vote by one, and the next row in line would vote against them, so losing any one shows.
    """
    edges = [edge + side for edge in _BLOCKS if rows / 20 < edge < rows - 1 for side in (-1, 0)]
    deciding = sorted({0, *edges, rows - 1})
    against = [row for row in range(1, rows) if row not in deciding][: len(deciding) - 1]
    chosen = [*deciding[::2], *against, *deciding[1::2]]
    near = [[row, place(step)] for step, row in enumerate(chosen, start=1)]
    return Template(
        f"rows-{rows}",
        "a row lost at either end or at the edge of a block",
        recipe(rows, columns=2, seed=rows, levels=4000, offset=2000, set=sorted(near)),
        k=len(chosen),
        y=recipe(rows, seed=1, levels=1000, offset=1),
        labels=recipe(rows, cycle=[0], set=[[row, 1] for row in deciding]),
        r=5 * len(chosen) + 1,
        h=64,
    )


def last_vote_decides(rows: int = 300, k: int = 257) -> Template:
    """Rows in order under any metric but hamming, with almost equal weights. The k-th turns the vote."""
    return Template(
        f"k-{k}-in-order",
        "k capped, or another method for a large k",
        recipe(rows, columns=2),
        [[-(2**14), 0]],
        k=k,
        y=recipe(rows, offset=1),
        labels=recipe(rows, cycle=[0, 1], set=[[k - 1, 1]]),
    )


def cloud(rows: int, queries: int, k: int, **layout: float) -> Template:
    """Random whole points, too spread out to tie often."""
    x, z = (
        recipe(count, columns=2, seed=seed, levels=1000, **layout)
        for count, seed in ((rows, 8), (queries, 9))
    )
    y, labels = recipe(rows, seed=2, levels=100, offset=1), recipe(rows, seed=3, levels=3)
    return Template("", "", x, z, k, y, labels)


def strewn(rows: int, offset: int = 1) -> dict[str, Any]:
    """Random whole points on a line in the plane. Their distances are whole, so short to store."""
    return recipe(rows, columns=1, seed=rows, levels=rows * rows * 8, offset=offset, pad=2)


def drafts() -> Iterator[Draft]:
    yield from _many_rows()
    yield from _many_neighbours()
    yield from _many_queries()
    yield from _large_sets()
    yield from _large_matrices()


def _many_rows() -> Iterator[Draft]:
    for rows in (33, 1025, 4100):
        yield from per_op(planted(rows), (*QUERIES, *DENSITIES))
    # Rows at almost one distance have almost one weight, so losing any still turns the vote.
    yield from weighted(planted(1025, lambda step: [1000 + step, 0]))
    yield from averaged(planted(1025))
    tree = cloud(200, 8, 3).but(
        name="tree-200", hunts="a tree that prunes a cell it should search", r=45, h=30
    )
    yield from per_op(tree, (*QUERIES, *DENSITIES, *CENTROIDS))
    near = [[77, [FAR_OUT, 0.5]], [150, [FAR_OUT, -0.5]], *zip((290, 1026, 2099), DELICATE, strict=True)]
    far = Template(
        "offset-2100",
        "the expanded square, float32 or a tolerance, used only on many rows",
        recipe(2100, cycle=[[0, 40]], set=[list(pair) for pair in near]),
        [[FAR_OUT, 0]],
        k=3,
        y=recipe(2100, offset=1),
        labels=recipe(2100, cycle=[0], set=[[77, 1], [1026, 1]]),
        r=1,
        h=4,
    )
    yield from per_op(far, (*QUERIES, *DENSITIES))
    yield from weighted(far)
    yield from per_op(TIE_ACROSS_BLOCKS, (*QUERIES, *DENSITIES))
    yield from weighted(TIE_ACROSS_BLOCKS)
    line = TIE_ACROSS_BLOCKS.but(
        name="tie-on-a-line",
        hunts="a sorted search in one dimension that looks at only k rows on each side",
        x=recipe(2100, columns=1, offset=9, set=[[5, [3]], [700, [-3]], [1030, [3]], [2099, [3]]]),
        z=column(0, 3, 4),
    )
    yield from per_op(line, QUERIES)


def _many_neighbours() -> Iterator[Draft]:
    hunts = "k capped, or another method for a large k"
    for k, rows in ((17, 40), (65, 100), (257, 300)):
        x = strewn(rows)
        places = [row[0] for row in expand(x)]
        ranked = sorted(places)
        # The farther half of the neighbours wins by one vote, so it takes exactly k rows to elect it.
        labels = recipe(rows, cycle=[int(ranked[k // 2] <= place <= ranked[k - 1]) for place in places])
        template = cloud(rows, 1, k).but(name=f"k-{k}", hunts=hunts, x=x, z=[[0, 0]], labels=labels)
        yield from per_op(template, [op for op in QUERIES if op != "knnCloseness" or k < 65])
    yield from weighted(last_vote_decides())
    yield from per_op(last_vote_decides().but(average="median"), ["regress"])
    # Equal distances keep the answer short.
    x = recipe(260, cycle=[[1, 0]], set=[[row, [0, row]] for row in (2, 4, 5, 8)])
    yield from per_op(Template("k-257", hunts, x, k=257), ["knnCloseness"])
    template = cloud(1100, 1, 1025).but(name="k-1025", hunts=hunts, x=strewn(1100))
    yield from per_op(template, (*VOTING, *AVERAGING))
    within = {17: ["searchSelf"], 65: ["neighboursIn", "localDensity", "outlierFactor", "lof"]}
    for k, operations in within.items():
        yield from per_op(Template(f"k-{k}-within", hunts, strewn(k + 3), k=k), operations)
    # From the end of a cluster every neighbour lies on one side.
    clusters = recipe(70, cycle=column(*range(36), *range(1000, 1034)))
    yield from per_op(Template("k-30-on-one-side", hunts, clusters, k=30), ["kDistance"])
    # A partition at the wrong place shows only near the middle of a long row.
    for k, rows in ((129, 260), (257, 300)):
        x = recipe(rows, columns=1, seed=rows, levels=2000, pad=2)
        yield from per_op(Template(f"k-{k}-within", hunts, x, k=k), ["kDistance"])


def batch(count: int, stops: Sequence[list[float]] = on_axis(1, 11, 19, 32, 9, 21, -1)) -> Template:
    """Seven queries repeat, so no block size is in step with them. The last few are hard to answer."""
    last = [[5, 0], [20, 0], [29, 0], [FAR_OUT, 0]]
    return Template(
        f"queries-{count}",
        "later queries left unfilled or shifted, or a rougher method for many queries",
        [*on_axis(0, 10, 20, 30), *DELICATE],
        recipe(count, cycle=list(stops), set=[[count - len(last) + row, z] for row, z in enumerate(last)]),
        y=[0, 7, 0, 9, 1, 5, 3],
        labels=[7, 3, 7, 3, 3, 7, 3],
        r=1,
        h=8,
    )


def _many_queries() -> Iterator[Draft]:
    yield from per_op(batch(258), ("knnVotes", "knnShares", "knnWeighted", "knnCloseness"))
    yield from per_op(batch(258), ("search", "radius", "shares"))
    yield from per_op(batch(130), ["logKde"])
    yield from per_op(batch(1026), ("neighboursOf", "knnClassify", "knnRegress", "classify", "regress"))
    yield from per_op(batch(1026).but(labels=[0, 1, 2, 3, 4, 5, 6]), CENTROIDS)
    # A density that has vanished is short to store.
    yield from per_op(batch(258, on_axis(1, *[10**5] * 6)), ("kernelDensity", "kde"))
    yield from weighted(batch(258), ["classify"])
    yield from weighted(batch(34), ("shares", "regress"))


def _large_sets() -> Iterator[Draft]:
    hunts = "self excluded by its place in a block, or a row lost at a block's edge"
    yield from per_op(Template("within-34", hunts, strewn(34), k=3), WITHIN)
    # Even spacing keeps the answers short. A row that takes itself or a stranger still shows.
    moved = [[row, [2 * row - 0.6, 2 * row + 0.5]] for row in (1, 128, 256, 259)]
    line = Template("within-260", hunts, recipe(260, columns=2, set=[*moved, [60, [122, 123]]]))
    yield from per_op(line, ("kDistance", "localDensity", "outlierFactor"))
    for rows, op in ((514, "neighboursIn"), (1026, "searchSelf"), (1026, "lof")):
        yield from per_op(Template(f"within-{rows}", hunts, _awkward_set(rows, op != "lof")), [op])
    yield from per_op(Template("within-514", hunts, recipe(514, columns=1, pad=2)), ["kDistance"])
    hunts = "a tie lost by a sorted search in one dimension"
    x = recipe(34, columns=1, seed=34, levels=5000, offset=99, set=_placed(34, column(3, -3, 0, 3, -4, 3)))
    yield from per_op(Template("tie-within-a-line", hunts, x), WITHIN)


def _placed(rows: int, points: Sequence[list[float]]) -> list[Any]:
    """The points as a recipe's `set`, evenly spread from the first row on."""
    return [[place * (rows - 1) // (len(points) - 1), point] for place, point in enumerate(points)]


def _awkward_set(rows: int, with_duplicates: bool) -> dict[str, Any]:
    """Strewn points, among them a tie of four, a near tie and a fraction."""
    star: list[list[float]] = [[-20, 1], [-21, 0], [-20, 0], [-20, -1], [-19, 0], [-18.6, 0.1]]
    extra = [*on_axis(-50, -50, -50), *DELICATE, *on_axis(FAR_OUT)] if with_duplicates else []
    return recipe(**strewn(rows)[RECIPE], set=_placed(rows, [*star, *extra]))


def _large_matrices() -> Iterator[Draft]:
    hunts = "a rank held in a byte, or an entry lost at the edge of a block"
    long_row = Template("columns-300", hunts, [], k=3, d=recipe(1, columns=300, seed=4, levels=100_000))
    yield from per_op(long_row, RANKING)
    falling = recipe(1, columns=4100, offset=4100, step=-1)
    yield from per_op(long_row.but(name="columns-4100", d=falling), ["nearestK"])
    yield from per_op(long_row.but(name="columns-300-k-257", k=257), ["nearestK"])
    tall = Template(
        "matrix-rows-259", "later rows left unfilled", [], d=recipe(259, columns=2, seed=5, levels=999)
    )
    yield from per_op(tall, RANKING)
    given = cloud(300, 1, 3).but(name="columns-300", hunts=hunts, d=long_row.d, r=1500)
    yield from per_op(given.but(metric={"name": "precomputed"}), GENERIC_QUERIES)
    given = last_vote_decides(1030).but(name="columns-1030", d=recipe(1, columns=1030, offset=1030, step=-1))
    yield from per_op(given.but(k=3, r=3).under("precomputed"), ("search", "radius"))
    yield from per_op(given.under("precomputed"), ("shares", "regress"))
    hunts = "a count held in a byte or a half-precision float"
    yield single(
        "columns-4101-neighbour-count", hunts, "neighbourCount", recipe(2, columns=4101, offset=1, step=0)
    )
    mask = recipe(259, columns=3, seed=6, levels=2)
    yield single("matrix-rows-259-neighbour-count", "later rows left unfilled", "neighbourCount", mask)
    hunts = "the diagonal misplaced past a block's edge"
    yield single("side-18-apart-from", hunts, "apartFrom", recipe(18, columns=18, seed=7, levels=9))
    x = [[place * place, 0] for place in range(17)]
    yield single("side-17-reach-from", hunts, "reachFrom", x, 2)
