"""Matches columns of predictions to outputs, and columns of probabilities to classes, by their names."""

import re
from decimal import Decimal

from knn_conformance.bulk.files.columns import is_numbered, listed, name_positions
from knn_conformance.bulk.files.selection import ColumnChoice
from knn_conformance.bulk.files.source import LoadedArray
from knn_conformance.errors import KnncheckError

Words = list[str | Decimal]
_WORD = re.compile(r"(-?\d+(?:\.\d+)?)|([^\W\d_]+)")
_TRUTHS = {"false": Decimal(0), "true": Decimal(1)}
_DENIALS = {"not", "non"}
_UNNAMED = re.compile(r"0|column_?0|V1")
"""What pandas, Polars, DuckDB and R call any lone column."""


def named_order(source: LoadedArray, names: list[str], what: str) -> list[int] | None:
    """Which name each column has, as a whole or among other words. None means by position."""
    if not source.values[0].size == len(source.columns) <= len(names):  # A list in one column has no names.
        return None
    known = list(map(_words, names))
    found = name_positions(names, source.columns) or [
        _name_in(_words(each), known) for each in source.columns
    ]
    if -1 not in found and len(set(found)) == len(found):
        return found
    if is_numbered(source.columns) or (source.request and ColumnChoice.of(source.request).kept):
        return None
    for at, place in enumerate(found):
        if place not in (at, -1):
            raise KnncheckError(
                f"{source.name}: column {source.columns[at]!r} is named as the {what} {names[place]!r},"
                f" but stands in the place of {names[at]!r}, and not every column has a name of its own",
                f"give the columns these names or this order: {listed(names)}",
            )
    return None


def lone_class(source: LoadedArray, names: list[str]) -> int:
    """Which of two classes a single column is about: the greater, unless its name says otherwise."""
    (place,) = named_order(source, names, "class") or (None,)
    if place is None:
        return 1
    column = source.columns[0]
    denies = _DENIALS.intersection(_words(column)).difference(_words(names[place]))
    if denies or (place == 0 and _UNNAMED.fullmatch(column)):
        raise KnncheckError(
            f"{source.name}: column {column!r} may be about class {names[0]} or class {names[1]}",
            f"call it p_{names[0]} or p_{names[1]}",
        )
    return place


def _name_in(words: Words, names: list[Words]) -> int:
    """The place of the one longest name that is among these words, or -1."""
    lengths = [len(own) * any(words[at : at + len(own)] == own for at in range(len(words))) for own in names]
    return lengths.index(most) if (most := max(lengths)) and lengths.count(most) == 1 else -1


def _words(name: str) -> Words:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return [Decimal(number) if number else _TRUTHS.get(word, word) for number, word in _WORD.findall(spaced)]
