"""The Jaccard distance, which meets every kind of case on rows of its own: they hold only 0 and 1."""

from collections.abc import Iterator

from knn_conformance.corpus.families.template import (
    GENERIC_QUERIES,
    WITH_METRIC,
    Draft,
    Template,
    averaged,
    per_op,
    recipe,
    since,
    weighted,
)


def _bits(words: str) -> list[list[int]]:
    return [[int(digit) for digit in word] for word in words.split()]


def _sets(name: str, hunts: str, x: str, z: str, k: int = 1, r: float = 0.55) -> Template:
    return Template(name, hunts, _bits(x), _bits(z), k=k, r=r).under("jaccard")


# The first query is at 2/5, 1/3, 1, 3/4, 5/6 and 4/7 from these.
_SETS = _sets(
    "sets",
    "a similarity, a count, or Dice's or another denominator",
    "11111000 11000000 00000011 10010000 00101110 11111110",
    "11100000 00011110 01000011",
    k=3,
)
_EQUAL = _sets(
    "equal-sets",
    "a zero distance divided by, or taken for the row itself",
    "11010 01100 11010 10111 00011",
    "11010 10111",
    k=2,
    r=0.1,
)
_TIED = _sets(
    "tied", "the tie rule lost under this metric", "11010 00011 10110 11100 01110 10000", "11100", k=3, r=0.6
).but(labels=[7, 10, 10, 3, 3, 7])


def _through_each_operation() -> Iterator[Template]:
    yield from (_SETS, _EQUAL, _TIED)
    # Hamming takes the first row, and the count of shared ones the last.
    hunts = "shared zeros counted, or only shared ones"
    yield _sets("winner", hunts, "1000000000 1111110000 0000001111 1111111111", "1110000000", r=0.6)
    hunts = "two empty sets at 1 or at no number"
    yield _sets("empty-sets", hunts, "1100 0000 0111 1110", "0000 0100").but(joined=True)
    hunts = "fractions compared by their numerators, when 1/2 is 2/4 and 3/6"
    yield _sets("equal-fractions", hunts, "110011 100000 111100 111111 000011", "110000", k=3, r=0.75)
    yield _sets("plane", "a wrong formula for this metric", "11 01 00 10", "10 11", r=0.25)
    yield _sets("line", "a wrong formula for this metric", "0 1 0", "1 0")
    hunts = "bits lost after the last whole word"
    start = "10" * 32
    yield _sets("last-bit-decides", hunts, f"{start}0 {start}1 {'01' * 32}1", f"{start}1", r=0.01)
    x, z = (recipe(rows, columns=600, seed=seed, levels=2) for rows, seed in ((5, 3), (2, 9)))
    yield Template("large-sets", "a count held in a byte", x, z, r=0.67).under("jaccard")


def _drafts() -> Iterator[Draft]:
    for template in _through_each_operation():
        yield from per_op(template, WITH_METRIC)
    for template in (_SETS, _EQUAL):
        yield from weighted(template)
    yield from averaged(_SETS)
    yield from per_op(_SETS.but(name="excess-k", hunts="k past n", k=7), ["search"])
    hunts = "rows that share nothing left out"
    yield from per_op(_sets("disjoint", hunts, "0011 1000 0001", "1100", k=3, r=1.5), GENERIC_QUERIES)
    hunts = "an inverted list that finds nothing, as in FAISS 1.14.3"
    yield from per_op(_sets("one-list", hunts, "1100 0111", "0011"), ["search"])
    for layout in ("fortran", "strided", "integer"):
        hunts = "bits packed from memory of another layout or type"
        yield from per_op(_SETS.but(name=layout, hunts=hunts, layout=layout), ("search", "classify"))
    x, z = (recipe(rows, columns=24, seed=seed, levels=2) for rows, seed in ((300, 5), (3, 11)))
    tree = Template("tree", "a tree that prunes as if by another metric", x, z, k=5, r=0.41).under("jaccard")
    yield from per_op(tree, ("search", "radius"))


def drafts() -> Iterator[Draft]:
    return since(3, _drafts())
