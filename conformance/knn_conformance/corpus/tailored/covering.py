"""Covering designs: few rows, in which every valid pair or triple of the factors' values occurs."""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations, product
from operator import itemgetter

from knn_conformance.corpus.draw import Draw

Row = tuple[Hashable, ...]
"""A value for each factor, or None where it is still open."""


def covering(
    factors: Sequence[Sequence[Hashable]],
    is_valid: Callable[[Row], bool],
    usual: Sequence[Sequence[Hashable]],
    strength: int = 2,
) -> list[Row]:
    """Greedy. A valid row with open factors must have a valid completion.

    Where no value of a factor covers more than another, one of its `usual` values is taken.
    """
    places = range(len(factors))
    groups = list(combinations(places, strength))
    wanted = {
        group: dict.fromkeys(
            values
            for values in product(*(factors[place] for place in group))
            if is_valid(_row(len(factors), group, values))
        )
        for group in groups
    }
    draw, rows = Draw(strength), []
    for group in groups:
        for values in list(wanted[group]):
            if values not in wanted[group]:
                continue
            row = list(_row(len(factors), group, values))
            for place in places:
                if row[place] is None:
                    known = [
                        each
                        for each in groups
                        if place in each and wanted[each] and _are_set(row, each, but=place)
                    ]
                    options = [*draw.shuffled(usual[place]), *factors[place]]
                    _fill(row, place, options, {each: wanted[each] for each in known}, is_valid)
            for each in groups:
                wanted[each].pop(tuple(row[place] for place in each), None)
            rows.append(tuple(row))
    return rows


def _row(width: int, group: Sequence[int], values: Row) -> Row:
    placed = dict(zip(group, values, strict=True))
    return tuple(map(placed.get, range(width)))


def _are_set(row: Sequence[Hashable], group: Sequence[int], but: int) -> bool:
    return all(row[place] is not None for place in group if place != but)


def _fill(
    row: list[Hashable],
    place: int,
    options: Sequence[Hashable],
    wanted: dict[tuple[int, ...], dict[Row, None]],
    is_valid: Callable[[Row], bool],
) -> None:
    """Take the first of the valid values that cover the most."""
    best, most = None, -1
    pending = [(itemgetter(*group), left) for group, left in wanted.items()]
    for value in dict.fromkeys(options):
        row[place], gain = value, 0
        for values_of, left in pending:
            gain += values_of(row) in left
        if gain > most and is_valid(tuple(row)):
            best, most = value, gain
            if most == len(pending):
                break
    row[place] = best


def one_of_each(rows: Sequence[Row]) -> list[Row]:
    """A few of the rows, in which each value of each factor occurs."""
    seen: set[tuple[int, Hashable]] = set()
    chosen, mixed = [], Draw(len(rows)).shuffled(rows)
    for least in range(len(rows[0]) if rows else 0, 0, -1):
        for row in mixed:
            if len(set(enumerate(row)) - seen) >= least:
                seen.update(enumerate(row))
                chosen.append(row)
    return chosen
