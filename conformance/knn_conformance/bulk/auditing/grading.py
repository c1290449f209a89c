"""Grades each query as exact, explained by rounding, undecided or wrong, whatever was asked of it."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import Protocol

import numpy as np

from knn_conformance.bulk.auditing.rounding import Rounding, Typical, choices, rows_below
from knn_conformance.bulk.searching import distance_bounds, search_some
from knn_conformance.search.arrays import Doubles, Indices, Mask
from knn_conformance.search.neighbours import Neighbours

COARSE = 1 / 50
"""An error of this share of the distances' spread is too large to be passed over."""
_NOISE_ROUNDINGS = 64
_MOST_COPIES = 1024


class Grade(IntEnum):
    EXACT = 0
    EXPLAINED = 1
    WORST_CASE = 2
    """Undecided: only the worst-case bound covers it."""
    BLIND = 3
    """Undecided: rounding would excuse even a poor answer."""
    UNJUDGED = 4
    WRONG = 5


class Claim(Protocol):
    """What a program says of some queries. `places` are positions among those."""

    def explained(self, typical: Typical, places: Indices) -> Mask:
        """Where errors of the typical size can give this answer."""

    def blind(self, typical: Typical, places: Indices) -> Mask:
        """Where they could give a poor one too."""

    def at_worst(self, rounding: Rounding, places: Indices) -> Indices:
        """WORST_CASE, UNJUDGED or WRONG for each."""


def grade(rounding: Rounding, queries: Indices, truth: Neighbours, exact: Mask, claim: Claim) -> Indices:
    grades = np.where(exact, Grade.EXACT, Grade.WRONG)

    def explain(typical: Typical, places: Indices) -> None:
        if places.size and (places := places[claim.explained(typical, places)]).size:
            grades[places] = np.where(claim.blind(typical, places), Grade.BLIND, Grade.EXPLAINED)

    explain(Typical(rounding), np.flatnonzero(~exact))
    for typical, places in also_allowed(rounding, queries, truth, np.flatnonzero(grades == Grade.WRONG)):
        explain(typical, places)
    if (places := np.flatnonzero(grades == Grade.WRONG)).size:
        grades[places] = claim.at_worst(rounding, places)
    if (places := np.flatnonzero((grades <= Grade.EXPLAINED) & truth.has_choice)).size:
        grades[places[_merged(rounding, queries[places], truth.indices.shape[1])]] = Grade.BLIND
    return grades


def also_allowed(
    rounding: Rounding, queries: Indices, truth: Neighbours, places: Indices
) -> Iterator[tuple[Typical, Indices]]:
    """Errors that were not declared, with those of `places` at which they are allowed."""
    if rounding.arithmetic_assumed and rounding.expanded and places.size:
        # Most libraries use a matrix product, and few of their users know it.
        typical = Typical(rounding.expanded)
        yield typical, places[is_fine(typical, queries[places], truth.only(places))]


def sample_of(items: Indices, count: int) -> Indices:
    """At most so many, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(np.int64)]


def _last(found: Neighbours) -> tuple[Indices, Doubles]:
    """The farthest row of each list, which a filter may have cut short, and its distance."""
    places = np.arange(len(found.indices)), found.counts - 1
    return found.indices[places], found.distances[places]


def is_fine(typical: Typical, queries: Indices, truth: Neighbours) -> Mask:
    """Where the error at the k-th row is small beside the distances."""
    rows, boundary = _last(truth)
    error = typical.order_ends(queries, rows)[1] - boundary
    return error <= COARSE * np.maximum(typical.rounding.spread(queries, truth.distances[:, 0]), boundary)


def poor_places(k: int) -> int:
    """An answer is poor if a row so many places beyond the k-th stands in for it."""
    return max(k, 4)


def excuses_poor_rows(typical: Typical, queries: Indices, truth: Neighbours, rank: int, beyond: int) -> Mask:
    """Where the row of this rank, from 1, can give way to any row, or to one `beyond` distances farther."""
    available = choices(typical.dataset)[queries]
    ceilings = typical.order_ends(queries, truth.indices[:, rank - 1])[1]
    blind, noise = np.zeros(len(queries), bool), _noise(typical.rounding, queries, truth)
    for place, rows, distances, whole in rows_below(
        typical, queries, ceilings, rank, rank + beyond + _MOST_COPIES
    ):
        farther = np.unique(distances[distances > truth.distances[place, rank - 1]])
        if len(farther) >= beyond or not whole or len(rows) == available[place]:
            blind[place] = distances[-1] - truth.distances[place, rank - 1] > noise[place] or not whole
    return blind


def _noise(rounding: Rounding, queries: Indices, truth: Neighbours) -> Doubles:
    """Rows whose distances differ by less are as good as each other, like two embeddings of one text."""
    return _NOISE_ROUNDINGS * rounding.unit * rounding.spread(queries, truth.distances[:, 0])


def _merged(rounding: Rounding, queries: Indices, k: int) -> Mask:
    """Where rounding the data to the declared precision has made a poor row tie with the k-th."""
    given, seen = rounding.given, rounding.dataset
    if given.train is seen.train and given.asked is seen.asked:
        return np.zeros(len(queries), bool)
    found = search_some(given, queries, min(k + poor_places(k), given.available))
    rows, distances = _last(found)
    lows, highs = distance_bounds(seen, queries[:, None], np.column_stack([found.indices[:, k - 1], rows]))
    gaps = distances - found.distances[:, k - 1]
    return (lows[:, 1] <= highs[:, 0]) & (gaps > _noise(replace(rounding, dataset=given), queries, found))
