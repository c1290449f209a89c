"""Labels that are text. They are equal only if their code points are, and ascend by those."""

from collections.abc import Iterator

from knn_conformance.corpus.families.template import Draft, Template, on_axis, per_op, since

_WITH_LABELS = ("classify", "shares", "centroid")
# In each pair the second comes first by code point.
_PAIRS = {
    "words": ("labels numbered as they appear, or a number returned for the label", "wolf", "ant"),
    "digits": ("text ordered or returned as numbers", "9", "10"),
    "capitals": ("an order that ignores case", "a", "Z"),
    "prefix": ("labels cut to the length of the first", "cat", "ca"),
    "space": ("labels stripped of spaces", "a ", "a"),
    "empty": ("the empty label taken for none", "a", ""),
    "composed": ("labels normalised", "é", "e\u0301"),
    "astral": ("the order of UTF-16, which is JavaScript's and Java's", "\U0001f600", "\uff5a"),
}


def _drafts() -> Iterator[Draft]:
    for name, (hunts, later, earlier) in _PAIRS.items():
        # The first query's vote is tied, and each of the others is won by one label.
        x, labels = on_axis(-1, 1, -4, 4), [later, earlier, later, earlier]
        yield from per_op(Template(name, hunts, x, on_axis(0, -3, 3), k=2, labels=labels), _WITH_LABELS)


def drafts() -> Iterator[Draft]:
    return since(3, _drafts())
