"""Decides which columns of a table are the data."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from knn_conformance.bulk.files.database import Table
from knn_conformance.bulk.files.selection import ALL, ColumnChoice
from knn_conformance.bulk.files.source import MATRIX_ROLES, POINT_ROLES, Array, Request
from knn_conformance.errors import KnncheckError, unknown

# How pandas, DuckDB and R head the row labels that they add unasked.
_ROW_LABELS = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__|row\.?names")
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")
_NOT_DATA = re.compile(
    r"(?i:#|no\.?|(.+[-_. ])?(id|index|idx)|qid|row|query|label|class|target|outcome|cluster)|.*[a-z](Id|ID)"
)


def names_of(table: Table) -> list[str]:
    """A column with an empty heading goes by its position."""
    return [name or str(position) for position, name in enumerate(table.names)]


def find_column(table: Table, name: str, required: bool = True) -> int | None:
    """Case matters only if it must."""
    names = names_of(table)
    alike = [each for each in names if each.casefold() == name.casefold()]
    if name not in names and len(set(alike)) == 1:
        name = alike[0]
    return _position(table.request, names, name) if required or name in names else None


def suggests_an_id(name: str) -> bool:
    return bool(_NOT_DATA.fullmatch(name))


def choose_columns(
    table: Table, vectors: Collection[int], rivals: Collection[int], apart: Collection[int]
) -> list[int]:
    """The positions to read. Those that are `apart` have another use, and are read only by name.

    `vectors` hold a list in each cell. A lone one is the data, unless one of the `rivals` may be.
    """
    request, names = table.request, names_of(table)
    selection, outcomes = ColumnChoice.of(request), _outcome_columns(table)
    chosen = _selected(table, request)
    if selection.kept:
        for position in outcomes.intersection(chosen):
            raise KnncheckError(
                f"{request.path}: column {names[position]!r} is what is predicted, so it is no coordinate",
                f"write {selection.spelled(request, f'-{names[position]}')}",
            )
    else:
        chosen = [position for position in chosen if position not in outcomes and position not in apart]
        chosen = _matching(table, chosen) or chosen
        lists = [position for position in chosen if position in vectors]
        alone = all(_NOT_DATA.fullmatch(names[position]) for position in chosen if position in rivals)
        if len(lists) == 1 and alone and request.role in MATRIX_ROLES and not selection.is_explicit:
            chosen = lists
    if not chosen:
        raise KnncheckError(f"{request} leaves no column to read")
    # Under a header, a second column beside the targets is as likely to be anything else as another output.
    is_settled = selection.is_explicit or not table.headed or request.role == "predictions"
    has_outputs = request.several and is_settled
    if len(chosen) > 1 and (not (request.role in MATRIX_ROLES or has_outputs) or set(chosen) & set(vectors)):
        example = next((position for position in chosen if position in vectors), chosen[-1])
        raise KnncheckError(
            f"{request.path} holds {listed([names[at] for at in chosen])}: which is the {request.role}?",
            f"name what to read, as in {ColumnChoice(()).spelled(request, names[example])}"
            + f", or write {selection.spelled(request, ALL)} if each is an output" * request.several,
        )
    return chosen


def _selected(table: Table, request: Request) -> list[int]:
    """What FILE:A,B or FILE:-A asks for. With no choice, all but the row labels."""
    names, selection = names_of(table), ColumnChoice.of(request)
    if request.part in names:
        return [_position(request, names, request.part)]
    leading = next((at for at, name in enumerate(table.names) if not _UNNAMED.fullmatch(name)), 0)
    usual = [
        position
        for position in range(leading, len(names))
        if names[position] not in table.index and not _ROW_LABELS.fullmatch(names[position])
    ]
    dropped = {_position(request, names, name) for name in selection.dropped}
    kept = [_position(request, names, name) for name in selection.kept]
    return [position for position in kept or usual if position not in dropped]


def row_labels(table: Table) -> list[int]:
    """The columns that may say which row is which, but for those that the user has left out."""
    names, usual = names_of(table), _selected(table, replace(table.request, part=None))
    dropped = ColumnChoice.of(table.request).dropped
    return [
        at
        for at, name in enumerate(names)
        if name not in dropped and (at not in usual or suggests_an_id(name))
    ]


def _position(request: Request, names: Sequence[str], name: str) -> int:
    if name not in names:
        raise unknown(f"column of {request.path}", name, names)
    if names.count(name) > 1:
        raise KnncheckError(f"{request.path} has {names.count(name)} columns named {name!r}", "rename one")
    return names.index(name)


def _outcome_columns(table: Table) -> set[int]:
    """The columns of this file that are read as labels, targets or predictions."""
    path, found = table.request.path, set()
    for outcome in table.request.outcomes:
        if outcome.path.exists() and outcome.path.samefile(path):
            selected = _selected(table, outcome)
            # With no names, several columns are refused when they are read.
            found |= set(selected if len(selected) == 1 or ColumnChoice.of(outcome).kept else ())
    return found


def name_positions(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted name is, or nothing unless all are there. Case matters only if it must."""
    for spell in (str, str.casefold):
        spelled = [spell(name) for name in names]
        places = {name: position for position, name in enumerate(spelled)}
        positions = [places.get(spell(name), -1) for name in wanted]
        if len(places) == len(names) and -1 not in positions and len(set(positions)) == len(wanted):
            return positions
    return []


def _matching(table: Table, among: list[int]) -> list[int]:
    """The columns of the queries that the training table has too."""
    names, wanted = names_of(table), table.request.training_columns
    # Columns 0, 1, 2 of a wider table are not the same coordinates.
    if not table.headed or (len(among) != len(wanted) and is_numbered([names[at] for at in among])):
        return []
    return [among[at] for at in name_positions([names[position] for position in among], wanted)]


def is_numbered(names: Sequence[str]) -> bool:
    """Names such as V1, V2, V3 say no more than positions do."""
    stem = names[0].rstrip("0123456789") if names else ""
    numbers = [name.removeprefix(stem).lstrip("0") or "0" for name in names if name != stem]
    return any(numbers == [str(start + at) for at in range(len(names))] for start in (0, 1))


def refuse_doubtful(
    table: Table, chosen: list[int], values: Array | None, tested: Collection[int] = ()
) -> None:
    """A column that may well be no coordinate is the user's to keep or leave out. --where reads `tested`."""
    request, selection, every_name = table.request, ColumnChoice.of(table.request), names_of(table)
    names = [every_name[position] for position in chosen]
    settled = selection.is_explicit or (table.headed and name_positions(names, request.training_columns))
    if settled or len(chosen) == 1:
        return
    doubts = {
        name: "its name suggests an identifier or a label" for name in names if _NOT_DATA.fullmatch(name)
    }
    doubts |= {every_name[at]: "--where tests it" for at in chosen if at in tested}
    if values is not None and request.role in POINT_ROLES:
        counting = [name for name, column in zip(names, values.T, strict=True) if _counts_rows(column)]
        doubts = dict.fromkeys(counting, "it counts the rows, as an identifier does") | doubts
    elif values is not None and request.role == "targets":
        distinct = (len(np.unique(column)) == len(column) and not (column % 1).any() for column in values.T)
        doubts |= dict.fromkeys(compress(names, distinct), "it holds distinct whole numbers, as ids do")
    elif values is not None and request.role == "answers" and not (table.headed and is_numbered(names)):
        first = values[:, 0]  # Or it is each row's own number, where the queries are the training rows.
        if len(first) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all():
            doubts.setdefault(names[0], "it counts the queries")
        elif len(first) >= 8 and is_shuffled_count(first):
            raise KnncheckError(
                f"{request.path}: column {names[0]!r} may say which query each row answers",
                f"if it does, write {selection.spelled(request, f'query={names[0]}')}; "
                f"if it holds neighbours, write {selection.spelled(request, ALL)}",
            )
    for name, reason in doubts.items():
        others = f" (so may {listed(list(doubts)[1:])})" if len(doubts) > 1 else ""
        them, keep = "them" if others else "it", selection.spelled(request, ALL)
        without = selection.spelled(request, *(f"-{each}" for each in doubts))
        hint = f"write {without} to leave {them} out, or {keep} to keep {them}"
        raise KnncheckError(
            f"{request.path}: column {name!r} may not be data{others}: {reason}",
            hint if len(doubts) < len(names) else f"write {keep} to keep them, or name the columns to read",
        )


def is_shuffled_count(column: Array) -> bool:
    """The numbers from 0 or 1 up, in another order."""
    ordered = np.sort(column)
    counts = len(column) > 1 and ordered[0] in (0, 1) and (np.diff(ordered) == 1).all()
    return bool(counts and (ordered != column).any())


def _counts_rows(column: Array) -> bool:
    """Whole numbers that go up by one or, given enough rows to tell, did so before a shuffle or a filter."""
    count, start = len(column), column[:64].astype(np.float64)
    if count < 3 or not np.isfinite(start).all() or (start % 1).any() or len(np.unique(start)) < len(start):
        return False
    values = column.astype(np.float64)
    if not np.isfinite(values).all() or (values % 1).any() or len(np.unique(values)) < count:
        return False
    steps, span = np.diff(values), np.ptp(values) + 1
    shuffled, filtered = (
        count >= 8 and span == count,
        count >= 20 and ((steps > 0).all() or span <= count**2 / 20),
    )
    return bool((steps == 1).all() or shuffled or filtered)


def leaving_out(names: Sequence[str]) -> str:
    """For the line that says what was read. A bare position would read as a count."""
    spelled = [f"column {name}" if name.isdecimal() else name for name in names]
    return f"; left out {listed(spelled)}" if names else ""


def listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= 12 else [*names[:8], "…", *names[-3:]])
