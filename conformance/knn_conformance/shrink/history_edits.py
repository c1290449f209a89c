"""Smaller and plainer forms of an index's history. The call that fails is its last."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role
from knn_reference.index import Id

History = tuple[Call, ...]

_PER_ROW = (Role.IDS, Role.ROWS, Role.TAGS)
_POINTS = (Role.ROWS, Role.QUERIES)
_FIRST_ID = 10
"""So that an id is not mistaken for a step or a place."""


def ids_of(history: History) -> list[Id]:
    return list(dict.fromkeys(name for call in history for name in call.given(Role.IDS, ())))


def mapped(history: History, roles: Sequence[Role], change: Callable[[Any], Any]) -> History:
    return tuple(
        call.giving({role: change(call.given(role)) for role in roles if call.operation.takes(role)})
        for call in history
    )


def keeping_rows(call: Call, places: Sequence[int]) -> Call:
    return mapped((call,), _PER_ROW, lambda values: [values[place] for place in places])[0]


def keeping_ids(history: History, kept: set[Id]) -> History:
    return tuple(
        keeping_rows(call, [place for place, name in enumerate(call.given(Role.IDS, ())) if name in kept])
        for call in history
    )


def keeping_dimensions(history: History, axes: Sequence[int]) -> History:
    cut = mapped(history, _POINTS, lambda points: [[point[axis] for axis in axes] for point in points])
    return (cut[0].giving({Role.DIMENSIONS: len(axes)}), *cut[1:])


def with_last(history: History, role: Role, value: Any) -> History:
    return (*history[:-1], history[-1].giving({role: value}))


def repaired(history: History) -> History:
    """Without the changes that an edit has left with nothing to change."""
    alive: set[Id] = set()
    calls = []
    for call in history:
        if not call.operation.takes(Role.IDS):
            calls.append(call)
            continue
        ids = call.given(Role.IDS)
        places = [place for place, name in enumerate(ids) if (name in alive) != (call.op == "add")]
        if places:
            calls.append(call if len(places) == len(ids) else keeping_rows(call, places))
        if call.op == "add":
            alive.update(ids)
        elif call.op == "remove":
            alive.difference_update(ids)
    return tuple(calls)


def joined(history: History, place: int) -> History:
    """The step at that place as part of the one before, if they are of one kind."""
    first, second = history[place - 1 : place + 1]
    if first.op != second.op or not first.operation.takes(Role.IDS):
        return history
    both = first.giving({role: [*first.given(role, ()), *second.given(role, ())] for role in _PER_ROW})
    return (*history[: place - 1], both, *history[place + 1 :])


def with_one_add(history: History) -> History:
    """Every row is added at the start, and no id comes back."""
    first = next((place for place, call in enumerate(history) if call.op == "add"), len(history))
    seen: set[Id] = set()
    adds = []
    for call in (call for call in history if call.op == "add"):
        adds.append(
            keeping_rows(call, [p for p, name in enumerate(call.given(Role.IDS)) if name not in seen])
        )
        seen.update(call.given(Role.IDS))
    if len(adds) < 2:
        return history
    whole = adds[0].giving({role: [each for add in adds for each in add.given(role)] for role in _PER_ROW})
    return (*history[:first], whole, *(call for call in history[first:] if call.op != "add"))


def renumbered(history: History) -> History:
    names = {
        name: f"r{number}" if isinstance(name, str) else number
        for number, name in enumerate(ids_of(history), _FIRST_ID)
    }
    return mapped(history, [Role.IDS], lambda ids: [names[name] for name in ids])


def unfiltered(history: History) -> History:
    return mapped(history, [Role.WHERE], lambda _: None)


def plainer(history: History) -> Iterator[Callable[[History], History]]:
    """Edits that leave the history as long as it is."""
    yield renumbered
    yield lambda calls: mapped(calls, [Role.TAGS], lambda tags: [0] * len(tags))
    values = {value for call in history for role in _POINTS for z in call.given(role, ()) for value in z}
    ranks = {value: float(rank) for rank, value in enumerate(sorted(values), 1)}
    yield lambda calls: mapped(calls, _POINTS, lambda points: [[ranks[v] for v in z] for z in points])
