"""An audit as lines of text, and as a JSON document."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from knn_conformance import __version__
from knn_conformance.bulk.auditing.findings import (
    Audit,
    NeighbourFindings,
    PredictionFindings,
    WrongNeighbours,
)
from knn_conformance.search.arrays import Indices

FORMAT = 1
_MOST_LISTED = 6


def report_lines(audit: Audit) -> Iterator[str]:
    yield f"{audit.data}, k = {audit.k}"
    settings = [
        f"{key} {getattr(audit.declaration, key)}" + (note if key in audit.assumed else "")
        for key, note in (("precision", " (assumed from the data's type)"), ("arithmetic", " (assumed)"))
    ]
    yield ", ".join(settings)
    if audit.failure:
        first, *rest = audit.failure.split("\n")
        yield f"FAIL {first}"
        yield from (f"  {line}" for line in rest)
    if audit.neighbours:
        yield from _neighbour_lines(audit, audit.neighbours)
    if audit.predictions:
        yield from _prediction_lines(audit, audit.predictions)
    yield from (f"hint: {hint}" for hint in audit.hints)


def _neighbour_lines(audit: Audit, found: NeighbourFindings) -> Iterator[str]:
    wrong, explained = len(found.wrong), len(found.explained)
    # Rounded down, so that only a perfect score shows as 1.
    recall = f"recall {math.floor(found.recall * 10**6) / 10**6:.6f}"
    if audit.min_recall is not None:
        recall += f" ({'at least' if audit.neighbours_pass else 'below'} {audit.min_recall})"
    exact = audit.query_count - wrong - explained
    counts = f"{exact:,} exact, {explained:,} explained by rounding, {wrong:,} wrong"
    yield f"{'PASS' if audit.neighbours_pass else 'FAIL'} neighbours: {recall}; {counts}"
    yield from _queries("explained by rounding", found.explained)
    yield from _queries("wrong", found.wrong)
    for query in found.worst:
        yield f"  query {query.query}: {query.found} of {found.k} right; k-th distance {query.boundary!r}"
        yield from (f"    {fault}" for fault in _faults(query))


def _faults(query: WrongNeighbours) -> Iterator[str]:
    def with_distances(pairs: Sequence[tuple[int, float]]) -> str:
        return _listing([f"row {row} at {distance!r}" for row, distance in pairs], 3)

    if query.missed:
        yield f"lacks {with_distances(query.missed)}"
    if query.missed_at_boundary:
        rows = _listing([f"row {row}" for row in query.boundary_rows])
        choice = (
            f"{query.missed_at_boundary} of " if len(query.boundary_rows) > query.missed_at_boundary else ""
        )
        yield f"lacks {choice}{rows}, at the k-th distance"
    if query.too_far:
        hidden = " (farther by less than a double can show)" if query.too_far[0][1] == query.boundary else ""
        yield f"should not have {with_distances(query.too_far)}{hidden}"
    if query.repeated:
        yield f"repeats {_listing([f'row {row}' for row in query.repeated])}"
    if query.padding:
        yield f"leaves {query.padding} of its places empty"
    if query.own_row:
        yield "has the query's own row"


def _prediction_lines(audit: Audit, found: PredictionFindings) -> Iterator[str]:
    depend = f"{len(found.on_tie):,} depend on a tie, {len(found.on_rounding):,} on rounding"
    if found.judged:
        wrong, unjudged = len(found.wrong), len(found.unjudged)
        counts = f"{audit.query_count - wrong - unjudged:,} right, {wrong:,} wrong"
        counts += f", {unjudged:,} not judged" if unjudged else ""
        yield f"{'FAIL' if wrong else 'PASS'} predictions: {counts}; {depend}"
    else:
        yield f"NOT JUDGED predictions: none were given; {depend}"
    yield from _queries("depend on a tie", found.on_tie)
    yield from _queries("depend on rounding", found.on_rounding)
    yield from _queries("left open by the declared rounding", found.unjudged)
    yield from _queries("wrong", found.wrong)
    for query in found.worst:
        yield f"  query {query.query}: expected {query.expected!r}, got {query.got!r}"
        rows = [f"row {row} at {distance:.6g}: {value!r}" for row, distance, value in query.neighbours]
        yield f"    {_listing(rows, 10)}"


def _queries(heading: str, queries: Indices) -> Iterator[str]:
    if queries.size:
        yield f"  {heading}: {'query' if len(queries) == 1 else 'queries'} {_listing(queries.tolist(), 12)}"


def _listing(items: Sequence[object], most: int = _MOST_LISTED) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def document(audit: Audit) -> dict[str, Any]:
    """Lists of queries are whole."""
    rules = ("precision", "arithmetic", "ties", "vote_ties", "zero_distance")
    return {
        "knncheck": __version__,
        "format": FORMAT,
        "passed": audit.passed,
        "judged": audit.judged,
        "queries": audit.query_count,
        "k": audit.k,
        "metric": audit.metric,
        "declaration": {key: getattr(audit.declaration, key) for key in rules},
        "assumed": audit.assumed,
        "recall": audit.recall,
        "min_recall": audit.min_recall,
        "neighbours": _plain(audit.neighbours),
        "predictions": _plain(audit.predictions),
        "failure": audit.failure,
        "hints": audit.hints,
    }


def _plain(findings: NeighbourFindings | PredictionFindings | None) -> dict[str, Any] | None:
    if findings is None:
        return None
    return {
        key: value.tolist() if hasattr(value, "tolist") else value for key, value in asdict(findings).items()
    }
