"""The answers of a living index. A query's is generic's, on the rows that are alive and match its filter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from knn_conformance.answers.kind import NUMBERS, AnswerKind, Part, numbers_part, part_at
from knn_conformance.answers.matching.mismatch import Mismatch, every_row
from knn_conformance.answers.matching.values import a_field, a_list, shown
from knn_conformance.answers.numbers import Numbers
from knn_conformance.expect.scene import Scene, scene_of
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration, declare
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.history import Fold, fold_before
from knn_conformance.spec.operations import GENERIC, Role
from knn_conformance.spec.problem import Problem
from knn_reference.index import Id


class Change(AnswerKind):
    """What a change returns is ignored."""

    stored = ()
    per = "call"

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        fold_before(call).apply(call)
        return Expectation(method="formula")

    def problem(self, call: Call, query: int) -> None:
        return None

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        return partial(lambda expectation, result: True)

    def golden(self, call: Call, expectation: Expectation) -> None:
        return None

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        return []


class RowCount(Numbers):
    stored = ("nearest",)
    per = "call"

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        return Expectation(method="formula", nearest=fold_before(call).index.count())

    def problem(self, call: Call, query: int) -> None:
        return None


class IdList(AnswerKind):
    """In its stored form, `indices` and `contests` number the matching rows in the order of their adding."""

    stored = ("ids", "indices", *NUMBERS)
    noun = "id"

    def __init__(self, by_row: AnswerKind) -> None:
        self._by_row, self.is_ordered = by_row, by_row.is_ordered

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        fold, ids = _folded(call)
        generic = fold.as_generic(call, ids)
        if not ids:
            getattr(fold.index, call.op)(*call.args.values())  # Only to refuse what is malformed.
            return Expectation(method="formula") | nothing_found(len(generic.given(Role.QUERIES)))
        return with_ids(self._by_row.expect(generic, as_generic(declaration), enumerated), ids)

    def problem(self, call: Call, query: int) -> Problem | None:
        fold, ids = _folded(call)
        return replace(fold.as_generic(call, ids).problem, ids=ids) if ids else None

    def scene(self, problem: Problem, declaration: Declaration) -> Scene:
        return scene_of(problem, as_generic(declaration))

    def order_and_selection(self, call: Call, scene: Scene, query: int) -> tuple[list[int], list[int]]:
        fold, ids = _folded(call)
        return self._by_row.order_and_selection(fold.as_generic(call, ids), scene, query)

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        fold, ids = _folded(call)
        by_row = self._by_row.matcher(fold.as_generic(call, ids), as_generic(declaration))
        return partial(lambda expectation, result: by_row(expectation, by_rows(call, fold, ids, result)))

    def golden(self, call: Call, expectation: Expectation) -> Any:
        return {"ids": expectation["ids"], "distances": expectation["nearest"]}

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        return [
            Part("ids", expectation["ids"][query], part_at(result, "ids", query)),
            numbers_part("distances", expectation, part_at(result, "distances", query), query),
        ]

    def returned_rows(self, call: Call, result: Any, query: int) -> list[int] | None:
        listed, ids = part_at(result, "ids", query), _folded(call)[1]
        return [ids.index(name) for name in listed if name in ids] if isinstance(listed, list) else None


def _folded(call: Call) -> tuple[Fold, list[Id]]:
    fold = fold_before(call)
    return fold, fold.index.matching(call.given(Role.WHERE))


@lru_cache
def as_generic(declaration: Declaration) -> Declaration:
    """Ties go any way, and fewer than k rows give a short list."""
    shared = ("precision", "arithmetic", "range", "metrics", "periodic", "radius_order")
    keys = {name: getattr(declaration, name) for name in shared}
    return declare({"profile": GENERIC, "excess_k": "clamp"}, keys)


def nothing_found(queries: int) -> Expectation:
    empty: list[Any] = [[] for _ in range(queries)]
    return Expectation(ids=empty, indices=empty, exact=empty, nearest=empty, tolerance=empty)


def with_ids(expectation: Expectation, ids: Sequence[Id]) -> Expectation:
    if "indices" not in expectation:
        return expectation
    return Expectation(ids=[[ids[row] for row in rows] for rows in expectation["indices"]]) | expectation


def by_rows(call: Call, fold: Fold, ids: Sequence[Id], result: Any) -> dict[str, Any]:
    """The result as generic spells it. Raises Mismatch for an id that the query may not return."""
    queries, row_of = len(call.given(Role.QUERIES)), {name: row for row, name in enumerate(ids)}
    lists = a_list(a_field(result, "result", "ids"), "ids", queries)
    indices: list[list[int]] = []

    def translate(query: int) -> None:
        listed = a_list(lists[query], f"ids[{query}]")
        # A whole float is the id that it equals. A boolean is none, though Python takes it for 0 or 1.
        rows = [row_of.get(name, -1) if type(name) in (int, float, str) else -1 for name in listed]
        if -1 in rows:
            part, why = _why_not(fold, listed[rows.index(-1)])
            raise Mismatch(f"the query returns {why}", part, rows.count(-1))
        if len(set(rows)) < len(rows):
            twice = next(name for place, name in enumerate(listed) if rows[place] in rows[:place])
            raise Mismatch(f"the query returns {shown(twice)} twice", "repeated", len(rows) - len(set(rows)))
        indices.append(rows)

    every_row(queries, translate)
    return {"indices": indices, "distances": result.get("distances")}


def _why_not(fold: Fold, name: Any) -> tuple[str, str]:
    if type(name) in (int, float, str) and name in fold.index.rows:
        return "filtered", f"{shown(name)}, whose tag {fold.index.rows[name].tag} the filter does not name"
    if type(name) in (int, float, str) and name in fold.removed_at:
        return "removed", f"{shown(name)}, which was removed at step {fold.removed_at[name]}"
    return "unknown", f"{shown(name)}, which was never added"
