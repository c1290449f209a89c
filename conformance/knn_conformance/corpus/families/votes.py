"""Counting labels: tied votes, odd labels, unused classes and weighted votes."""

from collections.abc import Iterator, Sequence

from knn_conformance.corpus.families.id_order_inputs import derive_and_trace, derive_case, state
from knn_conformance.corpus.families.near_ties import above_one
from knn_conformance.corpus.families.template import (
    VOTING,
    Draft,
    Template,
    on_axis,
    per_op,
    recipe,
    weighted,
)

_GENERIC = ("classify", "shares")


def _ballot(name: str, hunts: str, labels: Sequence[int], k: int) -> Template:
    """Rows in a line, seen from both ends, so that neither nearness nor row order settles a vote."""
    x = on_axis(*range(1, len(labels) + 1))
    return Template(name, hunts, x, on_axis(0, len(labels) + 1), k, labels=list(labels))


def drafts() -> Iterator[Draft]:
    hunts = "a tied vote settled by nearness, row order or class size"
    yield from per_op(_ballot("two-way", hunts, (7, 3, 7, 7, 3), 2), VOTING)
    yield from per_op(_ballot("two-way-pairs", hunts, (7, 7, 3, 3, 7, 7), 4), VOTING)
    yield from per_op(_ballot("three-way", hunts, (7, 3, 10, 7, 3), 3), VOTING)
    hunts = "a tie won by a class that is not among the leaders"
    yield from per_op(_ballot("leaders-only", hunts, (3, 10, 7, 10, 7, 1), 5), VOTING)
    hunts = "a majority demanded, or the nearest, median or mean label taken"
    yield from per_op(_ballot("plurality", hunts, (1, 10, 3, 2, 10, 7), 5), VOTING)
    hunts = "votes weighed by distance or by class size"
    yield from per_op(_ballot("unweighted", hunts, (3, 7, 7, 7, 7, 7, 7, 10), 3), VOTING)
    yield from per_op(_ballot("one-class", "a single class", (7, 7, 7), 2), VOTING)
    yield from _odd_labels()
    yield from _unused_classes()
    yield from _crowds()
    yield from _weighted()
    yield from _id_order()


def _odd_labels() -> Iterator[Draft]:
    ballots = {
        "negative": ("negative labels used as indices, or -1 as a marker", (-1, -1, 2, -5, -5, 0)),
        "zero": ("label 0 taken for no label", (0, 0, 5, 1, 1, 5)),
        "text-order": ("labels ordered as text", (10, 9, 100, 9, 100, 20)),
        "one-based": ("labels taken for column numbers", (3, 3, 1, 2, 2, 1)),
        "large": ("labels held in a byte or a float32", (2**24 + 1, 2**24 + 1, 2**24, 256, 256, 0)),
        "wide": ("labels held in 32 bits", (2**32 + 5, 2**32 + 5, 5, -(2**40), -(2**40), 1)),
        "hash-order": ("labels in the order of a hash table", (8, 1, 16, 1, 16, -2)),
    }
    for name, (hunts, labels) in ballots.items():
        template = _ballot(f"labels-{name}", hunts, labels, 3)
        yield from per_op(template, (*_GENERIC, "centroid"))
        yield from weighted(template, ["classify"])


def _unused_classes() -> Iterator[Draft]:
    template = _ballot("unused-classes", "a column dropped because no row has that class", (1, 3, 3), 2)
    yield from per_op(
        template.but(g=[[0, 1, 0, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 1, 0]]),
        ("knnVotes", "knnClassify", "knnShares"),
    )
    template = _ballot(
        "unheard-classes", "a column dropped because no neighbour has that class", (5, 1, 9), 1
    )
    yield from per_op(template.but(z=[[0, 0]]), VOTING)
    yield from weighted(template.but(z=[[0, 0]]), ["shares"])


def _crowds() -> Iterator[Draft]:
    line = recipe(530, columns=2)
    close = Template(
        "margin-of-one",
        "256 votes against 255 wrapped in a byte, or called a tie",
        line,
        k=511,
        labels=recipe(530, cycle=[1, 0]),
    )
    yield from per_op(close, VOTING)
    many = Template(
        "many-classes",
        "a class number held in a byte or a bit set",
        recipe(260, columns=2),
        [[515, 516]],
        labels=recipe(260),
    )
    yield from per_op(many, (*VOTING, "centroid", "centroidPredict"))


def _weighted() -> Iterator[Draft]:
    # Seen from the origin, the lone row wins under 1/d², the pair under 1/d and the trio unweighted.
    x = [[0, 9], [3, 0], [-2, 0], [9, 1], [0, -3], [-9, 2]]
    powers = Template("weights-decide", "the wrong power of the distance", x, k=6, labels=[3, 7, 10, 3, 7, 3])
    yield from per_op(powers, _GENERIC)
    yield from weighted(powers, _GENERIC)
    trio = Template(
        "weights-not-cubed", "the wrong power of the distance", [[2, 0], [0, 3], [-3, 0], [0, -3]], k=4
    )
    yield from weighted(trio.but(labels=[3, 7, 7, 7]), ["classify"])
    for weights, others in (("inverse", 2), ("inverse-square", 4)):
        far = [[2, 0], [0, 2], [-2, 0], [0, -2]][:others]
        for name, lone, crowd in (("lone-smaller", 3, 7), ("lone-larger", 7, 3)):
            labels = [lone, *[crowd] * others]
            hunts = "a tied weighted vote settled by count or nearness"
            tie = Template(f"weighted-tie-{name}", hunts, [[1, 0], *far], k=others + 1, labels=labels)
            yield from per_op(tie.but(weights=weights), ["classify"])
            for bits in (17, 44):
                lead = 2 - above_one(bits) if lone > crowd else above_one(bits)
                hunts = "nearly equal weighted votes called a tie"
                near = tie.but(name=f"weighted-near-tie-{bits}-{name}", hunts=hunts, x=[[lead, 0], *far])
                yield from per_op(near.but(weights=weights), ["classify"])
    landslide = Template(
        "outweighs-a-landslide",
        "weights skipped where almost all neighbours agree",
        recipe(128, columns=2, offset=200, set=[[70, [0, 1]]]),
        k=128,
        labels=recipe(128, cycle=[0], set=[[70, 1]]),
    )
    yield from weighted(landslide, ["classify"])
    x = [[1, 1], [3, 3], [-3, 3], [3, -3]]
    roots = Template("irrational-tie", "one vote at √2 against three at √18", x, k=4, labels=[7, 3, 3, 3])
    yield from per_op(roots.but(weights="inverse"), _GENERIC)


def _id_order() -> Iterator[Draft]:
    line = [(0, 1), (0, 2), (0, 3), (0, 40)]
    yield from derive_and_trace(
        "tie-nearest-b", "a tied vote given to the nearest row", state(line[:3], 2, categories="BAB")
    )
    hunts = "a tied vote given to B"
    yield derive_case("tie-nearest-a", hunts, state(line[:3], 2, categories="ABB"))
    yield derive_case("tie-of-four", hunts, state(line, 4, categories="BBAA"))
    for only in "AB":
        hunts = "a category without votes left out, or listed by count"
        yield from derive_and_trace(f"only-{only.lower()}", hunts, state(line[:2], 2, categories=only * 2))
    for name, categories in (("majority-a", "BAAB"), ("majority-b", "ABBA")):
        yield derive_case(
            name, "votes weighed, or counted over all rows", state(line, 3, categories=categories)
        )
