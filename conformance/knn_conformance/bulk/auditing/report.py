"""An audit as lines of text, and as a JSON document."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from knn_conformance import __version__
from knn_conformance.bulk.auditing.findings import (
    Audit,
    DistanceFindings,
    Graded,
    NeighbourFindings,
    OrderFindings,
    Outcome,
    PredictionFindings,
    WrongNeighbours,
)
from knn_conformance.search.arrays import Indices

FORMAT = 1
_MOST_LISTED = 6
_WORDS: dict[Outcome, str] = {"pass": "PASS", "fail": "FAIL", "no verdict": "NO VERDICT"}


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
    if audit.order:
        yield from _order_lines(audit, audit.order)
    if audit.distances:
        yield from _distance_lines(audit, audit.distances)
    yield from (f"not judged: {note}" for note in audit.not_judged)
    if audit.predictions:
        yield from _prediction_lines(audit, audit.predictions)
    yield from (f"hint: {hint}" for hint in audit.hints)


def _counts(audit: Audit, found: Graded, by_kind: bool = False) -> str:
    """`by_kind` tells the exact answers from the other right ones."""
    right, explained = audit.query_count - len(found.doubted), len(found.explained)
    counts = (
        [f"{right - explained:,} exact", f"{explained:,} explained by rounding"]
        if by_kind
        else [f"{right:,} right"]
    )
    counts += [f"{len(found.undecided):,} undecided"] * bool(found.undecided.size)
    counts += [f"{len(found.wrong):,} wrong"]
    counts += [f"{len(found.unjudged):,} not judged"] * bool(found.unjudged.size)
    return ", ".join(counts)


def _doubted(found: Graded) -> Iterator[str]:
    yield from _queries("undecided, needing worst-case rounding", np.setdiff1d(found.undecided, found.blind))
    yield from _queries("undecided, where rounding would excuse a poor answer", found.blind)
    yield from _queries("not judged", found.unjudged)
    yield from _queries("wrong", found.wrong)


def _order_lines(audit: Audit, found: OrderFindings) -> Iterator[str]:
    yield f"{_WORDS[found.outcome]} order: {_counts(audit, found)}"
    yield from _doubted(found)
    for each in found.worst:
        earlier = "an empty place" if each.earlier is None else "row {} at {!r}".format(*each.earlier)
        yield f"  query {each.query}: {earlier} comes before row {each.later[0]} at {each.later[1]!r}"


def _distance_lines(audit: Audit, found: DistanceFindings) -> Iterator[str]:
    form = "" if found.form == "plain" else f" (read as {found.form})"
    yield f"{_WORDS[found.outcome]} distances{form}: {_counts(audit, found)}"
    yield from _doubted(found)
    for each in found.worst:
        yield f"  query {each.query}: row {each.row} should have {each.expected!r}, not {each.got!r}"


def _neighbour_lines(audit: Audit, found: NeighbourFindings) -> Iterator[str]:
    # Rounded down, so that only a perfect score shows as 1.
    recall = f"recall {math.floor(found.recall * 10**6) / 10**6:.6f}"
    if audit.min_recall is not None:
        recall += f" ({'at least' if audit.neighbours_outcome == 'pass' else 'below'} {audit.min_recall})"
    yield f"{_WORDS[audit.neighbours_outcome]} neighbours: {recall}; {_counts(audit, found, by_kind=True)}"
    yield from _queries("explained by rounding", found.explained)
    yield from _doubted(found)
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
        yield f"{_WORDS[found.outcome]} predictions: {_counts(audit, found)}; {depend}"
    else:
        yield f"NOT JUDGED predictions: none were given; {depend}"
    yield from _queries("depend on a tie", found.on_tie)
    yield from _queries("depend on rounding", found.on_rounding)
    yield from _queries("explained by rounding", found.explained)
    yield from _doubted(found)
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
        "outcome": audit.outcome,
        "judged": audit.judged,
        "queries": audit.query_count,
        "k": audit.k,
        "metric": audit.metric,
        "declaration": {key: getattr(audit.declaration, key) for key in rules},
        "assumed": audit.assumed,
        "recall": audit.recall,
        "min_recall": audit.min_recall,
        "neighbours": _plain(audit.neighbours),
        "order": _plain(audit.order),
        "distances": _plain(audit.distances),
        "not_judged": audit.not_judged,
        "predictions": _plain(audit.predictions),
        "failure": audit.failure,
        "hints": audit.hints,
    }


def _plain(findings: Graded | None) -> dict[str, Any] | None:
    if findings is None:
        return None
    return {
        key: value.tolist() if hasattr(value, "tolist") else value for key, value in asdict(findings).items()
    }
