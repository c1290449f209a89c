"""Settles by exact arithmetic the queries of a tailored call on which an answer is not clearly right."""

from collections.abc import Sequence
from decimal import Decimal, localcontext
from typing import Any, cast

from knn_conformance.answers import answer_kind, derive, match
from knn_conformance.answers.kind import NUMBERS
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.answers.plain import PlainProgram
from knn_conformance.expect.intervals import CONTEXT
from knn_conformance.expect.scene import scene_of
from knn_conformance.metrics import gauges_of, metric_kind
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import BY_ROW, Role

_SEARCH = "search"
_SPARE_ROWS = 4


def confirmed(plain: PlainProgram, expectation: Expectation, result: Any) -> Expectation:
    """The plain program's expectation, with the exact one for the queries that decide the verdict.

    The first query on which the result then differs, if any, is one of those.
    """
    call, declaration = plain.call, plain.declaration
    kind = answer_kind(call)
    unsure = _differing(call, expectation, result, declaration)
    if not unsure:
        return expectation
    if (call.operation.is_within and not kind.is_ordered) or kind.is_square:  # Its points bear on each other.
        return derive(call.giving({}), declaration)
    # A wrong answer is usually wrong on the first, and then the rest need no derivation.
    for queries in [[each] for each in unsure] if call.operation.is_within else [unsure[:1], unsure[1:]]:
        repeats = _repeats(plain, queries)
        part = _derived_for(plain, [each[0] for each in repeats]) if queries else {}
        if "unclaimed" in part or (part.get("range") == "full" and declaration.range != "full"):
            return part
        expectation = _spliced(expectation, part, repeats)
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


def _repeats(plain: PlainProgram, queries: Sequence[int]) -> list[list[int]]:
    """The queries, in groups of one point. A case repeats its queries where few are free of ties."""
    points, groups = plain.given(plain.call.operation.roles[0]), dict[bytes, list[int]]()
    for query in queries:
        groups.setdefault(points[query].tobytes(), []).append(query)
    return list(groups.values())


def _derived_for(plain: PlainProgram, queries: Sequence[int]) -> Expectation:
    """Entry i is for queries[i]. There may be more entries after those."""
    call, declaration = plain.call, plain.declaration
    count = plain.distances.shape[1]
    rows = np.flatnonzero(np.arange(count) != queries[0]) if call.operation.is_within else np.arange(count)
    nearest = _nearest_rows(plain, queries)
    if nearest is not None and _reaches_past_doubt(plain, queries[0], nearest):
        rows = nearest
    found = derive(_cut_down(plain, queries, rows), declaration)
    groups = (group["rows"] for contest in found.get("contests", ()) for group in contest["groups"])
    for listed in (*found.get("indices", ()), *groups) if len(rows) < count else ():
        listed[:] = rows[listed].tolist()
    return found


def _cut_down(plain: PlainProgram, queries: Sequence[int], rows: Array) -> Call:
    """The call for these queries and rows alone. A point's search of the others becomes a plain search."""
    operation = plain.call.operation
    points = plain.given(operation.roles[0])
    asked = points[queries][:, rows] if plain.metric.is_given else points[queries]
    # Under wide arithmetic each query's error depends on the box around all the others too.
    if plain.declaration.arithmetic == "wide" and plain.metric.p is not None:
        asked = np.vstack([asked, points.min(axis=0), points.max(axis=0)])
    arrays = {role: plain.given(role)[rows] for role in BY_ROW if plain.call.written.get(role.argument)}
    arrays[Role.QUERIES if operation.is_within else operation.roles[0]] = asked
    written = plain.call.written | {role.argument: array.tolist() for role, array in arrays.items()}
    return Call(_SEARCH if operation.is_within else operation.name, written)


def _nearest_rows(plain: PlainProgram, queries: Sequence[int]) -> Array | None:
    """The rows that one query selects, a few beyond, and one of each class. None where all must stay."""
    call, distances = plain.call, plain.distances[queries[0]]
    # The error of wide arithmetic, and of an inner product, depends on rows that are far away too.
    if (
        len(queries) > 1
        or call.operation.is_novelty
        or plain.declaration.arithmetic == "wide"
        or not metric_kind(plain.metric.name).error_follows_distance
    ):
        return None
    if call.operation.takes(Role.RADIUS):
        selected = np.count_nonzero(distances <= call.given(Role.RADIUS))
    elif call.operation.takes(Role.K):
        selected = np.count_nonzero(plain.within_kth[queries[0]])
    else:
        return None
    if 2 * (selected + _SPARE_ROWS) > plain.available:
        return None
    rows = np.argsort(distances, kind="stable")[: selected + _SPARE_ROWS]
    has_labels = call.operation.takes(Role.LABELS)
    return np.union1d(rows, np.unique(plain.labels[1], return_index=True)[1] if has_labels else rows)


def _reaches_past_doubt(plain: PlainProgram, query: int, rows: Array) -> bool:
    """Whether the first row left out is surely too far, and with it every other."""
    distances = plain.distances[query].copy()
    radius = plain.call.given(Role.RADIUS)
    last = rows[
        np.argsort(distances[rows], kind="stable")[0 if radius is not None else plain.call.given(Role.K) - 1]
    ]
    distances[rows] = np.inf
    both = _cut_down(plain, [query], np.array([*rows, distances.argmin()]))
    with localcontext(CONTEXT):
        (gauge,) = gauges_of(scene_of(both.problem, plain.declaration))
        limit = gauge.widest(rows.tolist().index(last)).high if radius is None else Decimal(radius)
        return gauge.widest(len(rows)).low > limit


def _spliced(whole: Expectation, part: Expectation, repeats: Sequence[Sequence[int]]) -> Expectation:
    """Entry i of the part replaces those of the queries in repeats[i]."""
    queries = {query: entry for entry, group in enumerate(repeats) for query in group}
    merged, derived = cast(dict[str, Any], dict(whole)), cast(dict[str, Any], part)
    count = len(merged.get("indices", merged.get("nearest", ())))
    for key in derived.keys() & {"indices", *NUMBERS}:
        merged[key] = list(merged.get(key, [None] * count))
        for query, entry in queries.items():
            merged[key][query] = derived[key][entry]
    for key in ("contests", "alternatives"):
        kept = [each for each in merged.pop(key, ()) if each["row"] not in queries]
        kept += [
            each | {"row": query}
            for each in derived.get(key, ())
            if each["row"] < len(repeats)
            for query in repeats[each["row"]]
        ]
        merged |= {key: kept} if kept else {}
    return cast(Expectation, merged | {key: True for key in ("tied", "bounded") if key in derived})
