"""Settles by exact arithmetic the queries of a tailored call on which an answer is not clearly right."""

from collections.abc import Sequence
from typing import Any, cast

from knn_conformance.answers import answer_kind, derive, favouring, match
from knn_conformance.answers.kind import NUMBERS
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.guest.recipes import as_array
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import metric_of


def confirmed(call: Call, plain: Expectation, result: Any, declaration: Declaration) -> Expectation:
    """The plain program's expectation, with the exact one for the queries that decide the verdict.

    The first query on which the result then differs, if any, is one of those.
    """
    kind = answer_kind(call)
    expectation = favouring(call, plain, result, declaration)
    unsure = _differing(call, expectation, result, declaration)
    if not unsure:
        return expectation
    if (call.operation.is_within and not kind.is_ordered) or kind.is_square:  # Its points bear on each other.
        return derive(call.giving({}), declaration)
    # A wrong answer is usually wrong on the first, and then the rest need no derivation.
    for queries in [[each] for each in unsure] if call.operation.is_within else [unsure[:1], unsure[1:]]:
        part = _derived_for(call, queries, declaration) if queries else {}
        if "unclaimed" in part or (part.get("range") == "full" and declaration.range != "full"):
            return part
        expectation = _spliced(expectation, part, queries)
        if _differing(call, expectation, result, declaration, only_first=True) in (
            [each] for each in queries
        ):
            break
    return expectation


def _differing(
    call: Call, expectation: Expectation, result: Any, declaration: Declaration, only_first: bool = False
) -> list[int]:
    """Empty too where the result as a whole has the wrong shape, which no derivation can change."""
    try:
        match(call, expectation, result, declaration)
    except Mismatch as first:
        found = [first] if only_first else [first, *first.later]
        return sorted({each.row for each in found if each.row is not None})
    return []


def _derived_for(call: Call, queries: Sequence[int], declaration: Declaration) -> Expectation:
    """Entry i is for queries[i]. There may be more entries after those."""
    role = call.operation.roles[0]
    points = as_array(call.written[role.argument])
    asked = points[queries].tolist()
    is_given = metric_of(call.operation, call.written).is_given
    # Under wide arithmetic each query's error depends on the box around all the others too.
    if declaration.arithmetic == "wide" and metric_of(call.operation, call.written).p is not None:
        asked += [points.min(axis=0).tolist(), points.max(axis=0).tolist()]
    if not call.operation.is_within:
        return derive(call.giving({role: asked}), declaration)

    (point,) = queries
    others = [row for row in range(len(points)) if row != point]
    rows = points[others].tolist()
    searched = {Role.QUERIES.argument: [points[point, others].tolist()] if is_given else asked}
    found = derive(Call("search", call.written | searched | {Role.ROWS.argument: rows}), declaration)
    groups = (group["rows"] for contest in found.get("contests", ()) for group in contest["groups"])
    for listed in (*found.get("indices", ()), *groups):
        listed[:] = [others[row] for row in listed]
    return found


def _spliced(whole: Expectation, part: Expectation, queries: Sequence[int]) -> Expectation:
    merged, derived = cast(dict[str, Any], dict(whole)), cast(dict[str, Any], part)
    count = len(merged.get("indices", merged.get("nearest", ())))
    for key in derived.keys() & {"indices", *NUMBERS}:
        merged[key] = list(merged.get(key, [None] * count))
        for query, entry in zip(queries, derived[key], strict=False):
            merged[key][query] = entry
    for key in ("contests", "alternatives"):
        kept = [each for each in merged.pop(key, ()) if each["row"] not in queries]
        kept += [
            each | {"row": queries[each["row"]]}
            for each in derived.get(key, ())
            if each["row"] < len(queries)
        ]
        merged |= {key: kept} if kept else {}
    return cast(Expectation, merged | {key: True for key in ("tied", "bounded") if key in derived})
