"""Holds an answer against an expectation."""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

from knn_conformance.expect.admissible import admits_order, admits_set
from knn_conformance.expect.frames import match_frames
from knn_conformance.expect.shapes import (
    Mismatch,
    a_field,
    a_list,
    a_number,
    is_between,
    is_within,
    numbers_like,
    require_within,
    shown,
)
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Contest, Expectation
from knn_conformance.spec.operations import Result


def match(call: Call, expectation: Expectation, result: Any, declaration: Declaration) -> bool:
    """True for the exact answer and False for another admissible one. Anything else raises Mismatch."""
    kind = call.operation.result
    if kind in (Result.DERIVATION, Result.TRACE):
        return match_frames(call, expectation["frames"], result, declaration)
    if kind in (Result.NEIGHBOUR_LIST, Result.RADIUS_LIST):
        return _match_lists(expectation, result, declaration.ties if kind is Result.NEIGHBOUR_LIST else None)
    if kind in (Result.NEIGHBOUR_MASK, Result.CENTROID_MASK, Result.WEIGHTS):
        return _match_masks(expectation, result, weighted=kind is Result.WEIGHTS)
    if kind in (Result.REACH, Result.PUSHED_DIAGONAL) and declaration.precision == "float32":
        # 1e300 is infinite in float32, but a program may have added it in a wider type.
        rows = numbers_like(result, expectation["nearest"], "result")
        result = [[math.inf if entry >= 2.0**128 else entry for entry in row] for row in rows]
    return _match_numbers(expectation, result, booleans=kind is Result.WINNER_MASK)


def _every_row(count: int, match_row: Callable[[int], bool]) -> bool:
    exact = True
    for row in range(count):
        try:
            exact &= match_row(row)
        except Mismatch as mismatch:
            mismatch.row = row
            raise
    return exact


def _match_numbers(expectation: Expectation, result: Any, booleans: bool) -> bool:
    nearest, tolerance = expectation["nearest"], expectation.get("tolerance")
    got = numbers_like(result, nearest, "result", booleans)
    if is_within(got, nearest, tolerance):
        return True
    if not isinstance(nearest, list):
        require_within(got, nearest, tolerance, "result")
    others: dict[int | None, list[tuple[Any, Any]]] = {}
    for other in expectation.get("alternatives", ()):
        others.setdefault(other.get("row"), []).append((other["low"], other.get("high", other["low"])))
    if any(is_between(got, *ends) for ends in others.get(None, ())):
        return False

    def match_row(row: int) -> bool:
        if any(is_between(got[row], *ends) for ends in others.get(row, ())) and _is_whole(
            got[row], tolerance
        ):
            return False
        require_within(got[row], nearest[row], tolerance and tolerance[row], f"result[{row}]")
        return True

    return _every_row(len(nearest), match_row)


def _is_whole(got: Any, tolerance: Any) -> bool:
    """Counts have no tolerance, and bounds on them admit no fractions."""
    return tolerance is not None or all(
        value.is_integer() for value in (got if isinstance(got, list) else [got])
    )


def _contests_by_row(expectation: Expectation) -> dict[int, list[Contest]]:
    found: dict[int, list[Contest]] = {}
    for contest in expectation.get("contests", ()):
        found.setdefault(contest["row"], []).append(contest)
    return found


def _rows_of(contest: Contest) -> set[int]:
    return {row for group in contest["groups"] for row in group["rows"]}


def _match_masks(expectation: Expectation, result: Any, weighted: bool) -> bool:
    golden, columns, contests = expectation["indices"], expectation["columns"], _contests_by_row(expectation)
    rows = a_list(result, "result", len(golden))

    def match_row(query: int) -> bool:
        name = f"result[{query}]"
        entries = a_list(rows[query], name, columns)
        if not set(map(type, entries)) <= ({int, float} if weighted else {int, float, bool}):
            numbers_like(entries, [0] * columns, name, booleans=not weighted)
        chosen = list(compress(range(columns), entries))
        stray = None if weighted else next((row for row in chosen if entries[row] != 1), None)
        if stray is not None:
            raise Mismatch(f"{name}[{stray}] should be 0 or 1, not {shown(entries[stray])}")
        exact = _match_set(chosen, golden[query], contests.get(query, ()), name)
        if weighted:
            _match_values(
                expectation,
                query,
                contests.get(query, ()),
                {row: (row, entries[row]) for row in chosen},
                name,
            )
        return exact

    return _every_row(len(golden), match_row)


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
    raise Mismatch(f"{name} {' and '.join(faults)}")


def _rows_named(rows: list[int]) -> str:
    listed = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8} more" if len(rows) > 8 else "")
    return f"row {listed}" if len(rows) == 1 else f"rows {listed}"


def _match_lists(expectation: Expectation, result: Any, ties: str | None) -> bool:
    """Without a tie rule the rows may come in any order."""
    golden, contests = expectation["indices"], _contests_by_row(expectation)
    indices = a_list(a_field(result, "result", "indices"), "indices", len(golden))
    distances = result.get("distances")
    if distances is not None:
        a_list(distances, "distances", len(golden))

    def match_row(query: int) -> bool:
        name, contested = f"indices[{query}]", contests.get(query, ())
        listed = _row_numbers(indices[query], name)
        if ties is None:
            exact = _match_set(listed, golden[query], contested, name)
        else:
            exact = listed == golden[query] or _match_order(listed, golden[query], contested, ties, name)
        if distances is not None:
            values = a_list(distances[query], f"distances[{query}]", len(listed))
            _match_values(
                expectation,
                query,
                contested,
                dict(zip(listed, enumerate(values), strict=True)),
                f"distances[{query}]",
            )
        return exact

    return _every_row(len(golden), match_row)


def _row_numbers(value: Any, name: str) -> list[int]:
    listed = a_list(value, name)
    if not set(map(type, listed)) <= {int} or (listed and not -(2**53) < min(listed) <= max(listed) < 2**53):
        for place, entry in enumerate(listed):
            if not a_number(entry, f"{name}[{place}]").is_integer() or abs(entry) >= 2**53:
                raise Mismatch(f"{name}[{place}] should be a row number, not {shown(entry)}")
        listed = [int(entry) for entry in listed]
    if len(set(listed)) < len(listed):
        raise Mismatch(f"{name} repeats a row: {shown(listed)}")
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
        raise Mismatch(f"{name} should be {golden}, not {listed}")
    raise Mismatch(
        f"{name} from place {place} on should be {golden[place : place + 8]}, not {listed[place : place + 8]}"
    )


def _match_values(
    expectation: Expectation,
    query: int,
    contests: Sequence[Contest],
    values: dict[int, tuple[int, Any]],
    name: str,
) -> None:
    """`values` gives, for each chosen row, a place in the answer and the number found there."""
    known = {
        row: (group["nearest"], group["tolerance"])
        for contest in contests
        for group in contest["groups"]
        if "nearest" in group
        for row in group["rows"]
    }
    stored = zip(expectation["nearest"][query], expectation["tolerance"][query], strict=True)
    known.update(zip(expectation["indices"][query], stored, strict=True))
    for row, (place, value) in values.items():
        if row not in known:
            raise Mismatch(f"the fixture holds no value for row {row}")
        if type(value) is not float or value != known[row][0]:
            require_within(a_number(value, f"{name}[{place}]"), *known[row], f"{name}[{place}]")
