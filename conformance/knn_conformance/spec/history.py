"""The fold of an index's history: the rows that are alive, and what became of the others."""

from collections.abc import Iterable, Sequence
from typing import Any

from knn_conformance.guest.recipes import held
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import CREATE, OPERATIONS, Result, Role
from knn_reference import MalformedInput
from knn_reference.arguments import Vector
from knn_reference.index import Id, Index

# The operation of generic that each kind of query is, once the history is folded.
_AS_GENERIC = {Result.ID_LIST: OPERATIONS["search"], Result.ID_RADIUS_LIST: OPERATIONS["radius"]}


class Fold:
    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self._index: Index | None = None
        self.step = -1
        """The last call's number. `create` is 0."""
        self.removed_at: dict[Id, int] = {}
        self.changed_at: dict[Id, int] = {}
        """When each row got its present vector and tag."""
        self.former: dict[Id, list[Vector]] = {}
        """The vectors that each id had before."""
        for call in calls:
            self.apply(call)

    @property
    def index(self) -> Index:
        if self._index is None:
            raise MalformedInput("op", f"must be {CREATE} in a history's first call")
        return self._index

    def apply(self, call: Call) -> None:
        """Raises MalformedInput, and then leaves the rows as they were."""
        self.step += 1
        if call.op == CREATE and self.step:
            raise MalformedInput("op", f"may be {CREATE} only in a history's first call")
        if call.op == CREATE:
            self._index = Index(*call.args.values())
        elif call.operation.result is Result.CHANGE:
            ids, rows = call.given(Role.IDS), self.index.rows
            known = (
                [name for name in ids if isinstance(name, Id) and name in rows]
                if isinstance(ids, list)
                else []
            )
            before = {name: rows[name].point for name in known}
            getattr(self.index, call.op)(*call.args.values())
            for name, point in before.items():
                self.former.setdefault(name, []).append(point)
            stamps = self.changed_at if call.operation.takes(Role.ROWS) else self.removed_at
            stamps.update(dict.fromkeys(ids or (), self.step))

    def as_generic(self, call: Call, ids: Sequence[Id], on_arrays: bool = False) -> Call:
        """A query as generic's call on these rows. `on_arrays` lets the judge treat it as a tailored one."""
        operation, index = _AS_GENERIC[call.operation.result], self.index
        z, x = index.read_points(call.given(Role.QUERIES), "z"), [index.rows[name].point for name in ids]
        arrays: dict[Role, Any] = {Role.QUERIES: z, Role.ROWS: x}
        given = {
            role: held(points) if on_arrays else list(map(list, points)) for role, points in arrays.items()
        }
        given |= {Role.METRIC: index.metric}
        return Call(
            operation.name, {role.argument: given.get(role) or call.given(role) for role in operation.roles}
        )


def fold_before(call: Call) -> Fold:
    return Fold(call.history[: call.step])
