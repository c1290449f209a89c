"""Matches answers that select rows: masks, and lists of neighbours."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, compress
from operator import le, sub
from typing import Any

from knn_conformance.answers.matching.mismatch import Mismatch, every_row
from knn_conformance.answers.matching.values import (
    a_field,
    a_list,
    a_number,
    is_within,
    numbers_like,
    require_within,
    shown,
)
from knn_conformance.expect.admissible import admits_order, admits_set
from knn_conformance.spec.expectation import Contest, Expectation


def match_masks(
    expectation: Expectation, result: Any, weighted: bool = False, one_diagonal: bool = False
) -> bool:
    """With `one_diagonal`, the diagonal may be selected or not, but alike in every row."""
    golden, columns, contests = expectation["indices"], expectation["columns"], _contests_by_row(expectation)
    rows = a_list(result, "result", len(golden))

    def chosen_by(query: int) -> list[int]:
        name = f"result[{query}]"
        entries = a_list(rows[query], name, columns)
        if not set(map(type, entries)) <= ({int, float} if weighted else {int, float, bool}):
            numbers_like(entries, [0] * columns, name, booleans=not weighted)
        chosen = list(compress(range(columns), entries))
        stray = None if weighted else next((row for row in chosen if entries[row] != 1), None)
        if stray is not None:
            raise Mismatch(f"{name}[{stray}] should be 0 or 1, not {shown(entries[stray])}", "values")
        return chosen

    def match_rows(query: int) -> bool:
        return _match_set(chosen_by(query), golden[query], contests.get(query, ()), f"result[{query}]")

    def match_weights(query: int) -> None:
        values = {row: (row, rows[query][row]) for row in chosen_by(query)}
        _match_values(expectation, query, contests.get(query, ()), values, f"result[{query}]", "values")

    def match_diagonal(query: int) -> None:
        if rows[query][query] != rows[0][0]:
            takes, leaves = (0, query) if rows[0][0] else (query, 0)
            detail = f"result[{takes}] selects its own point and result[{leaves}] does not"
            raise Mismatch(f"{detail}: either reading is right, but one must hold for every row", "rows")

    exact = every_row(len(golden), match_rows, *([match_weights] if weighted else []))
    return every_row(len(golden) if one_diagonal else 0, match_diagonal) and exact


def match_lists(
    expectation: Expectation,
    result: Any,
    ties: str | None = None,
    radius: float | None = None,
    rounding: tuple[float, float] | None = None,
    ascending: bool = False,
) -> bool:
    """Without a tie rule the rows may come in any order or, if `ascending`, in any that rounding allows.

    With `rounding`, which is that of `_leeway`, the reported distances must themselves ascend or lie within
    the radius.
    """
    golden, contests = expectation["indices"], _contests_by_row(expectation)
    indices = a_list(a_field(result, "result", "indices"), "indices", len(golden))
    distances = result.get("distances")
    if distances is not None:
        a_list(distances, "distances", len(golden))
    with suppress(OverflowError):  # An integer beyond the doubles gets its message below.
        if _is_plainly_golden(expectation, indices, distances, radius, ascending):
            return True

    def match_rows(query: int) -> bool:
        name, contested = f"indices[{query}]", contests.get(query, ())
        listed = _row_numbers(indices[query], name)
        if ties is None:
            is_exact = _match_set(listed, golden[query], contested, name)
            if ascending:
                _require_nearest_first(listed, _known_values(expectation, query, contested), name)
            return is_exact
        return listed == golden[query] or _match_order(listed, golden[query], contested, ties, name)

    def match_distances(query: int) -> None:
        name, listed = f"distances[{query}]", _row_numbers(indices[query], f"indices[{query}]")
        values = a_list(distances[query], name, len(listed))
        placed = dict(zip(listed, enumerate(values)))
        _match_values(expectation, query, contests.get(query, ()), placed, name, "distances")
        if rounding and radius is not None:
            _require_inside(values, radius, rounding, name)
        if rounding and (radius is None or ascending) and values != sorted(values):
            _require_ascending(values, rounding, name)

    return every_row(len(golden), match_rows, *([] if distances is None else [match_distances]))


def _is_plainly_golden(
    expectation: Expectation, indices: list[Any], distances: Any, radius: float | None, ascending: bool
) -> bool:
    """A quick look at the whole answer, which spares most right ones the work on each query."""
    if indices != expectation["indices"] or not set(map(type, chain.from_iterable(indices))) <= {int}:
        return False
    if distances is None:
        return True
    if set(map(type, distances)) != {list} or list(map(len, distances)) != list(map(len, indices)):
        return False
    got = list(chain.from_iterable(distances))
    if not set(map(type, got)) <= {int, float}:
        return False
    if distances != expectation["nearest"]:
        errors = map(abs, map(sub, got, chain.from_iterable(expectation["nearest"])))
        if not all(map(le, errors, chain.from_iterable(expectation["tolerance"]))):
            return False
    if (radius is None or ascending) and distances != list(map(sorted, distances)):
        return False
    return radius is None or max(got, default=radius) <= radius


def _leeway(distance: float, relative: float, absolute: float) -> float:
    """What the last step from a compared number to a reported one, such as a root, can add to it."""
    size = abs(distance)
    # The exponent of a p-th root is itself rounded, which tells in proportion to the logarithm.
    return absolute + (relative * size * (4 + abs(math.log(size))) if size else 0)


def _require_ascending(values: list[float], rounding: tuple[float, float], name: str) -> None:
    highest = 0
    for place, value in enumerate(values):
        allowed = _leeway(value, *rounding)
        if values[highest] - value > allowed:
            pair = f"{name}[{highest}] is {values[highest]!r} and {name}[{place}] is {value!r}"
            raise Mismatch(f"the distances should ascend, but {pair}", "order")
        highest = place if value > values[highest] else highest


def _require_nearest_first(listed: list[int], known: dict[int, tuple[float, float]], name: str) -> None:
    farthest, least = None, -math.inf
    for row in filter(known.__contains__, listed):
        distance, tolerance = known[row]
        if distance + tolerance < least:
            raise Mismatch(f"{name} should be nearest first, but row {farthest} precedes row {row}", "order")
        if distance - tolerance > least:
            farthest, least = row, distance - tolerance


def _require_inside(values: list[float], radius: float, rounding: tuple[float, float], name: str) -> None:
    allowed = _leeway(radius, *rounding)
    for place, value in enumerate(values):
        if value - radius > allowed:
            detail = f"{name}[{place}] is {value!r}, which is beyond the radius, {radius!r}"
            raise Mismatch(detail, "distances", max(values) - radius, allowed)


def _contests_by_row(expectation: Expectation) -> dict[int, list[Contest]]:
    found: dict[int, list[Contest]] = {}
    for contest in expectation.get("contests", ()):
        found.setdefault(contest["row"], []).append(contest)
    return found


def _rows_of(contest: Contest) -> set[int]:
    return {row for group in contest["groups"] for row in group["rows"]}


def _match_set(chosen: list[int], golden: list[int], contests: Sequence[Contest], name: str) -> bool:
    differing = set(chosen).symmetric_difference(golden)
    if not differing:
        return True
    for contest in contests:
        rows = _rows_of(contest)
        if admits_set(contest["groups"], contest.get("k"), "keep", rows.intersection(chosen)):
            differing -= rows
    if not differing:
        return False
    lacks, adds = sorted(differing.intersection(golden)), sorted(differing.difference(golden))
    faults = [
        f"{verb} {_rows_named(rows)}" for verb, rows in (("lacks", lacks), ("should not have", adds)) if rows
    ]
    raise Mismatch(f"{name} {' and '.join(faults)}", "rows", max(len(lacks), len(adds)))


def _rows_named(rows: list[int]) -> str:
    listed = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8} more" if len(rows) > 8 else "")
    return f"row {listed}" if len(rows) == 1 else f"rows {listed}"


def _row_numbers(value: Any, name: str) -> list[int]:
    listed = a_list(value, name)
    if not set(map(type, listed)) <= {int} or (listed and not -(2**53) < min(listed) <= max(listed) < 2**53):
        for place, entry in enumerate(listed):
            if not a_number(entry, f"{name}[{place}]").is_integer() or abs(entry) >= 2**53:
                raise Mismatch(f"{name}[{place}] should be a row number, not {shown(entry)}")
        listed = [int(entry) for entry in listed]
    if len(set(listed)) < len(listed):
        fault = f"has {min(listed)}, which is no row" if min(listed) < 0 else "repeats a row"
        raise Mismatch(f"{name} {fault}: {shown(listed)}", "rows", len(listed) - len(set(listed)))
    return listed


def _match_order(
    listed: list[int], golden: list[int], contests: Sequence[Contest], ties: str, name: str
) -> bool:
    contest_of = {row: contest for contest in contests for row in _rows_of(contest)}
    place = 0
    while place < len(golden):
        contest = contest_of.get(golden[place])
        if contest is None:
            taken = listed[place : place + 1]
            if taken != [golden[place]]:
                break
        else:
            rows, groups = _rows_of(contest), contest["groups"]
            taken = listed[place:] if golden[-1] in rows else listed[place : place + len(rows)]
            if not (
                rows.issuperset(taken)
                and admits_set(groups, contest["k"], ties, set(taken))
                and admits_order(groups, ties, taken)
            ):
                break
            if golden[-1] in rows:
                return False
        place += len(taken)
    if place == len(golden) == len(listed):
        return False
    if max(len(golden), len(listed)) <= 12:
        detail = f"{name} should be {golden}, not {listed}"
    else:
        ends = f"{golden[place : place + 8]}, not {listed[place : place + 8]}"
        detail = f"{name} from place {place} on should be {ends}"
    wrong = _wrong_rows(listed, golden, contests, ties)
    raise Mismatch(detail, "rows", wrong) if wrong else Mismatch(detail, "order")


def _wrong_rows(listed: list[int], golden: list[int], contests: Sequence[Contest], ties: str) -> int:
    """How many rows must change, whichever way the list settles its ties."""
    lacks, adds = set(golden).difference(listed), set(listed).difference(golden)
    short = excess = 0
    for contest in contests:
        rows = _rows_of(contest)
        taken = rows.intersection(listed)
        lacks, adds = lacks - rows, adds - rows
        if not admits_set(contest["groups"], contest["k"], ties, taken):
            short += max(contest["k"] - len(taken), len(taken) == contest["k"])
            excess += max(len(taken) - contest["k"], 0)
    return max(len(lacks) + short, len(adds) + excess)


def _known_values(
    expectation: Expectation, query: int, contests: Sequence[Contest]
) -> dict[int, tuple[float, float]]:
    """The number and the tolerance of each row that a query may select."""
    known = {
        row: (group["nearest"], group["tolerance"])
        for contest in contests
        for group in contest["groups"]
        if "nearest" in group
        for row in group["rows"]
    }
    stored = zip(expectation["nearest"][query], expectation["tolerance"][query])
    known.update(zip(expectation["indices"][query], stored))
    return known


def _match_values(
    expectation: Expectation,
    query: int,
    contests: Sequence[Contest],
    values: dict[int, tuple[int, Any]],
    name: str,
    part: str,
) -> None:
    """`values` gives, for each chosen row, a place in the answer and the number found there."""
    known, misses = _known_values(expectation, query, contests), []
    for row, (place, value) in values.items():
        if row in known and (type(value) is not float or not is_within(value, *known[row])):
            try:
                require_within(a_number(value, f"{name}[{place}]"), *known[row], f"{name}[{place}]", part)
            except Mismatch as miss:
                misses.append(miss)
    if misses:
        misses[0].size, misses[0].tolerance = max((miss.size, miss.tolerance) for miss in misses)
        raise misses[0]
    for row in values.keys() - known.keys():
        raise Mismatch(f"the fixture holds no value for row {row}", "rows")
