"""An audit as sections of text, and as a JSON document."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

from knn_conformance import __version__
from knn_conformance.bulk.auditing.findings import (
    SECTIONS,
    Audit,
    DistanceFindings,
    FilterBand,
    Graded,
    NeighbourFindings,
    OrderFindings,
    Outcome,
    PredictionFindings,
    ReturnedFindings,
    ScoreFindings,
    WrongNeighbours,
    WrongPrediction,
)
from knn_conformance.search.arrays import Indices
from knn_reference.index import Id

FORMAT = 1
WORDS: dict[Outcome, str] = {"pass": "PASS", "fail": "FAIL", "no verdict": "NO VERDICT"}
_MOST_LISTED = 6


@dataclass(frozen=True)
class AuditSection:
    verdict: str
    title: str
    summary: str
    lists: list[str]
    """Which queries are of each kind."""
    worst: list[list[str]]
    """For each explained query, a headline and its details."""


def report_lines(audit: Audit) -> Iterator[str]:
    yield from heading(audit)
    if audit.failure:
        first, *rest = audit.failure.split("\n")
        yield f"FAIL {first}"
        yield from (f"  {line}" for line in rest)
    for name, section in sections(audit).items():
        yield f"{section.verdict} {section.title}: {section.summary}"
        if name == "neighbours" and audit.neighbours:
            yield from (f"  {_band_line(band)}" for band in audit.neighbours.by_filter_size)
        yield from (f"  {line}" for line in section.lists)
        for first, *rest in section.worst:
            yield from (f"  {first}", *(f"    {line}" for line in rest))
    yield from (f"not judged: {note}" for note in audit.not_judged)
    yield from (f"cause: {cause.sentence}" for cause in audit.causes)
    yield from (f"hint: {hint}" for hint in audit.hints)


def heading(audit: Audit) -> list[str]:
    def note(key: str) -> str:
        source = audit.assumed.get(key)
        return "" if source is None else f" (assumed from {source})" if source else " (assumed)"

    settings = [f"{key} {getattr(audit.declaration, key)}{note(key)}" for key in ("precision", "arithmetic")]
    settings += [f"distance error {audit.distance_error}"] * bool(audit.distance_error)
    reach = f"k = {audit.k}{note('k')}" if audit.radius is None else f"radius {audit.radius!r}"
    return [f"{audit.data}, {reach}", ", ".join(settings)]


def sections(audit: Audit) -> dict[str, AuditSection]:
    return {name: _section(audit, name.replace("_", " "), found) for name, found in audit.sections.items()}


def _section(audit: Audit, title: str, found: Graded) -> AuditSection:
    verdict, summary, lists = WORDS[found.outcome], _counts(audit, found), [*_doubted(found)]
    explained = [*_queries("explained by rounding", found.explained)] if not found.digits else []
    notes = [f"saved {found.digits}"] * bool(found.digits)
    match found:
        case NeighbourFindings():
            verdict = WORDS[audit.neighbours_outcome]
            summary = f"{_recall(audit)}; {_counts(audit, found, by_kind=True)}"
            lists, worst = explained + lists, [worst_lines(each) for each in found.worst]
        case ReturnedFindings():
            title = "returned rows"
            lists = [
                *_queries("with a deleted row", found.deleted),
                *_queries("with a row that the filter leaves out", found.filtered),
                *_queries("with a row twice", found.repeated),
                *_queries("with more than k rows", found.too_long),
            ]
            worst = [[f"query {each.query!r}: row {each.row!r} {each.why}"] for each in found.worst]
        case OrderFindings():
            worst = [
                [f"query {each.query!r}: {_at(each.earlier)} comes before {_at(each.later)}"]
                for each in found.worst
            ]
        case DistanceFindings():
            notes = [f"read as {found.form}"] * (found.form != "plain") + notes
            worst = [
                [f"query {each.query!r}: row {each.row!r} should have {each.expected!r}, not {each.got!r}"]
                for each in found.worst
            ]
        case PredictionFindings():
            if not found.judged:
                verdict, summary = "NOT JUDGED", "none were given"
            summary += f"; {len(found.on_tie):,} depend on a tie, {len(found.on_rounding):,} on rounding"
            depending = [
                *_queries("depend on a tie", found.on_tie),
                *_queries("depend on rounding", found.on_rounding),
            ]
            lists = depending + explained + lists
            worst = [_prediction_lines(each, audit.radius is not None) for each in found.worst]
        case ScoreFindings():
            notes = ["negated"] * found.negated + [f"lof_duplicates {found.lof_duplicates}", *notes]
            worst = [
                [f"query {each.query!r}: expected {each.expected!r}, got {each.got!r}"]
                for each in found.worst
            ]
        case _:
            raise TypeError(type(found))
    return AuditSection(verdict, title + (f" ({', '.join(notes)})" if notes else ""), summary, lists, worst)


def _prediction_lines(wrong: WrongPrediction, is_in_range: bool) -> list[str]:
    place = f"query {wrong.query!r}" + ("" if wrong.output is None else f", output {wrong.output}")
    if wrong.expected is None:
        return [f"{place}: no row is in range, so expected no prediction, got {wrong.got!r}"]
    rows = [f"row {row!r} at {at:.6g}: {value!r}" for row, at, value in wrong.neighbours]
    listed = f"farthest in range: {', '.join(rows[:_MOST_LISTED])}" if is_in_range else _listing(rows, 10)
    return [f"{place}: expected {wrong.expected!r}, got {wrong.got!r}", listed]


def _counts(audit: Audit, found: Graded, by_kind: bool = False) -> str:
    """`by_kind` tells the exact answers from the other right ones."""
    right, explained = audit.query_count - len(found.doubted), len(found.explained)
    reason = "rounding or loss" if audit.distance_error else "rounding"
    counts = (
        [f"{right - explained:,} exact", f"{explained:,} explained by {reason}"]
        if by_kind
        else [f"{right:,} right"]
    )
    counts += [f"{len(found.undecided):,} undecided"] * bool(found.undecided.size)
    counts += [f"{len(found.wrong):,} wrong"]
    counts += [f"{len(found.unjudged):,} not judged"] * bool(found.unjudged.size)
    return ", ".join(counts)


def _doubted(found: Graded) -> Iterator[str]:
    yield from _queries("undecided, needing worst-case rounding", found.at_worst)
    yield from _queries("undecided, where rounding would excuse a poor answer", found.blind)
    yield from _queries("undecided, with too few digits to tell", found.coarse)
    yield from _queries("not judged", found.unjudged)
    yield from _queries("wrong", found.wrong)


def share(recall: float | None) -> str:
    """Rounded down, so that only a perfect score shows as 1."""
    return "undefined" if recall is None else f"{math.floor(Fraction(str(recall)) * 10**6) / 10**6:.6f}"


def _recall(audit: Audit) -> str:
    text = f"recall {share(audit.recall)}"
    if audit.min_recall is not None and audit.recall is not None:
        sizes = " and ".join(map(band_sizes, audit.failed_bands))
        if audit.recall < audit.min_recall:
            return f"{text} (below {audit.min_recall})"
        text += (
            f" (below half of {audit.min_recall} at filter size {sizes})"
            if sizes
            else f" (at least {audit.min_recall})"
        )
    return text


def band_sizes(band: FilterBand) -> str:
    return f"{band.least:,}" + f" to {band.most:,}" * (band.most > band.least)


def _band_line(band: FilterBand) -> str:
    queries = f"{band.queries:,} {'query' if band.queries == 1 else 'queries'}"
    found = "nothing to find" if band.recall is None else f"recall {share(band.recall)}"
    short = f", {band.short:,} with a short list" * bool(band.short)
    return f"filter size {band_sizes(band)}: {found} for {queries}{short}"


def _at(measured: tuple[Id, float] | None) -> str:
    return "an empty place" if measured is None else "row {!r} at {!r}".format(*measured)


def _rows(rows: Sequence[Id]) -> str:
    return _listing([f"row {row!r}" for row in rows])


def worst_lines(query: WrongNeighbours) -> list[str]:
    boundary = "no row matches" if query.boundary is None else f"k-th distance {query.boundary!r}"
    return [f"query {query.query!r}: {query.found} of {query.places} right; {boundary}", *_faults(query)]


def _faults(query: WrongNeighbours) -> Iterator[str]:
    if query.missed:
        yield f"lacks {_listing(list(map(_at, query.missed)), 3)}"
    if query.missed_at_boundary:
        choice = f"{query.missed_at_boundary} of " * (len(query.boundary_rows) > query.missed_at_boundary)
        yield f"lacks {choice}{_rows(query.boundary_rows)}, at the k-th distance"
    if query.too_far:
        hidden = " (farther by less than a double can show)" if query.too_far[0][1] == query.boundary else ""
        yield f"should not have {_listing(list(map(_at, query.too_far)), 3)}{hidden}"
    if query.excluded:
        yield f"should not have {_rows(query.excluded)}, which the filter excludes"
    if query.repeated:
        yield f"repeats {_rows(query.repeated)}"
    if query.padding:
        yield f"leaves {query.padding} of its places empty"
    if query.surplus:
        yield f"has {query.surplus} more than k rows"
    if query.own_row:
        yield "has the query's own row"


def _queries(heading: str, queries: Indices) -> Iterator[str]:
    if queries.size:
        names = _listing(list(map(repr, queries.tolist())), 12)
        yield f"{heading}: {'query' if len(queries) == 1 else 'queries'} {names}"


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
        "query_ids": None if audit.query_ids is None else audit.query_ids.tolist(),
        "k": audit.k or None,
        "radius": audit.radius,
        "metric": audit.metric,
        "declaration": {key: getattr(audit.declaration, key) for key in rules},
        "assumed": list(audit.assumed),
        "recall": audit.recall,
        "min_recall": audit.min_recall,
        "distance_error": audit.distance_error,
        **{name: _plain(audit.sections.get(name)) for name in SECTIONS},
        "not_judged": audit.not_judged,
        "failure": audit.failure,
        "causes": list(map(asdict, audit.causes)),
        "hints": audit.hints,
    }


def _plain(findings: Graded | None) -> dict[str, Any] | None:
    if findings is None:
        return None
    return {
        key: value.tolist() if hasattr(value, "tolist") else value for key, value in asdict(findings).items()
    }
