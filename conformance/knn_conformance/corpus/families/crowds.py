"""Dense random sets, where ties, repeats and every row's share of a sum turn up without being planted."""

from collections.abc import Iterator

from knn_conformance.corpus.families.template import (
    AVERAGING,
    CENTROIDS,
    DENSITIES,
    WITH_METRIC,
    Draft,
    Template,
    on_axis,
    per_op,
    recipe,
    weighted,
)

_SHORT_ANSWERS = ("search", "neighboursOf", "knnVotes", "knnRegress", "classify", "regress")
_TALLIES = ("knnVotes", "knnClassify", "knnShares")
_REPEATABLE = ("kDistance", "localDensity", "outlierFactor", "lof")


def crowd(name: str, hunts: str, rows: int, columns: int, levels: int, queries: int, k: int) -> Template:
    """Rows on a lattice, and queries on one twice as fine."""
    return Template(
        name,
        hunts,
        recipe(rows, columns=columns, seed=rows, levels=levels),
        recipe(queries, columns=columns, seed=rows + 1, levels=2 * levels, step=0.5),
        k,
        y=recipe(rows, seed=rows + 2, levels=64, offset=1),
        labels=recipe(rows, seed=rows + 3, levels=3),
    )


def drafts() -> Iterator[Draft]:
    hunts = "a selection that handles ties differently on many rows"
    for rows, columns, levels, k in ((150, 3, 4, 6), (600, 1, 100, 4), (2100, 2, 24, 5)):
        yield from per_op(crowd(f"lattice-{rows}", hunts, rows, columns, levels, 3, k), _SHORT_ANSWERS)
    line = Template("every-seventh-row", hunts, recipe(1100, cycle=[[row, 0] for row in range(7)]), k=5)
    yield from per_op(line, ["search"])

    hunts = "only some of the rows summed, where all of them count"
    yield from per_op(crowd("all-rows-count", hunts, 2100, 2, 24, 1, 1).but(h=16), DENSITIES)
    yield from per_op(crowd("all-rows-count", hunts, 2100, 2, 24, 40, 1), CENTROIDS)
    hunts = "a running sum that goes wrong when each block is nearer, or farther, than the last"
    ramp = Template("ramp", hunts, recipe(2100, columns=2), [[0, 0], [4300, 4300]], h=1024)
    yield from per_op(ramp, DENSITIES)

    hunts = "a repeated target counted once, or with one row's weight"
    few = crowd("few-targets", hunts, 30, 2, 1000, 30, 5).but(y=recipe(30, seed=1, levels=3, offset=1))
    yield from weighted(few.but(average="median"), ["regress"])
    yield from per_op(few.but(average="median", k=6), ["regress"])

    hunts = "a shortcut that is right on most queries"
    many = crowd("many-votes", hunts, 80, 3, 1000, 60, 7)
    yield from per_op(many, ("knnVotes", "knnClassify", "classify"))
    yield from weighted(many, ["classify"])
    yield from per_op(crowd("many-votes", hunts, 80, 3, 1000, 16, 8), ("knnRegress", "regress"))
    for name, keys in (("manhattan", {}), ("chebyshev", {}), ("minkowski", {"p": 3}), ("euclidean", {})):
        yield from per_op(
            many.but(name="many-scaled-votes").under(name, scales=[0.25, 1, 8], **keys), ["classify"]
        )
    yield from _against_pruning()
    yield from _against_special_cases()


def _against_pruning() -> Iterator[Draft]:
    """Work that is skipped on large input, wrongly only with scales, an offset or far rows."""
    hunts = "pruning that forgets the scales"
    wide = crowd("scaled-600", hunts, 600, 2, 4000, 2, 3)
    for name, keys, r in (("euclidean", {}, 40), ("manhattan", {}, 50), ("minkowski", {"p": 3}, 35)):
        yield from per_op(wide.but(r=r).under(name, scales=[8, 0.25], **keys), ["radius"])
    yield from per_op(wide.under("euclidean", scales=[8, 0.25]), ("search", "regress"))

    hunts = "a column dropped because the rows agree on it, although the query does not"
    level = Template("level-column", hunts, [[1, 5], [4, 5], [9, 5]], [[1, 1]], k=2, r=4.5, h=3)
    yield from per_op(level, ("search", "radius", "knnWeighted", "knnCloseness", *DENSITIES))

    hunts = "columns or rows that are alike to a tolerance taken as equal"
    x, z = (recipe(rows, columns=33, seed=rows, levels=50, offset=10**9) for rows in (40, 3))
    far = crowd("far-and-wide", hunts, 40, 1, 1, 1, 3).but(x=x, z=z, h=64)
    yield from per_op(far, (*_SHORT_ANSWERS, "knnWeighted", "neighboursIn", *CENTROIDS, *DENSITIES))

    hunts = "far rows pruned from a large sum, when there are no near ones"
    for rows in (300, 1100):
        yield from per_op(crowd(f"tail-of-{rows}", hunts, rows, 2, 6, 1, 1).but(z=[[25, 3]], h=1), DENSITIES)

    hunts = "a box of half-width r, where r is squared"
    fine = Template("fine-grid", hunts, recipe(300, columns=1, step=0.0625, pad=2), [[0, 0]], r=0.375)
    yield from per_op(fine.under("sqeuclidean"), ["radius"])


def _against_special_cases() -> Iterator[Draft]:
    """Other code for input that is sorted, repetitive, binary or of a whole power."""
    hunts = "repeated rows merged, where most rows are repeats"
    yield from per_op(Template("mostly-repeats", hunts, recipe(66, cycle=on_axis(0, 1, 3)), k=2), _REPEATABLE)

    hunts = "a counter sized by k, although a tie brings in far more rows"
    labels = recipe(260, cycle=[0], set=[[row, 1] for row in range(4)])
    yield from per_op(Template("tie-of-260", hunts, recipe(260, cycle=[[1, 0]]), labels=labels), _TALLIES)

    hunts = "a long row ordered by its bit patterns, which reverses negative numbers"
    scores = recipe(1, columns=1100, seed=11, levels=10**6, offset=-900_000)
    yield from per_op(Template("long-negative-row", hunts, [], k=3, d=scores), ["nearestK"])

    hunts = "bits packed into words, and divided by the padded width"
    x, z = (recipe(rows, columns=131, seed=rows, levels=2) for rows in (3, 1))
    yield from per_op(Template("packed-bits", hunts, x, z, k=2).under("hamming"), ("search", "searchSelf"))

    hunts = "weights that are all tiny taken as equal"
    faint = Template("faint-weights", hunts, on_axis(1, 5, 6), k=3, y=[1, 2, 3], labels=[7, 3, 3]).scaled(40)
    yield from weighted(faint, ["classify"])
    yield from weighted(faint.but(average="median"), ["regress"])

    hunts = "sums taken as differences of running totals, which a huge unselected target swamps"
    for name, columns in (("line", 1), ("plane", 2)):
        x, y = recipe(600, columns=columns), recipe(600, cycle=[0.5, 3, 7], set=[[0, 1e18], [599, -1e17]])
        template = Template(f"huge-target-far-off-{name}", hunts, x, [[300.25] * columns], k=3, y=y)
        yield from per_op(template, AVERAGING)

    hunts = "scales lost where a whole power is handed to another metric's code"
    for p in (1, 2):
        template = Template("scaled-whole-power", hunts, [[0, 0], [3, 0], [0, 32], [8, 16]], [[1, 8]], r=4)
        yield from per_op(template.under("minkowski", p=p, scales=[1, 8]), WITH_METRIC)
