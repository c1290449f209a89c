"""A call explained in words and tables, before any format is chosen. Importing this loads the reference."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context
from fractions import Fraction
from typing import Any

from knn_conformance.judge.working import Entry, Working, working_of
from knn_conformance.reports import answers
from knn_conformance.reports.text import Verbatim, clip, last_lines, listing, plural, spell
from knn_conformance.results import Outcome, Reply
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import ID_ORDER, Result
from knn_reference.algebra import Real
from knn_reference.metrics import Metric
from knn_reference.reals import nearest_double, to_decimal

_MOST_INPUTS = 12
_MAIN_FIELDS = ("selectedIds", "classification", "regression")
_MOST_COORDINATES = 4
_SHOWN_DIGITS = Context(prec=17, Emin=MIN_EMIN, Emax=MAX_EMAX)
_SHORT_FRACTION_BITS = 40
_TIE_RULES = {
    "keep": "ties are kept",
    "first": "the first rows win",
    "last": "the last rows win",
    "any": "any of them may be taken",
    "id": "the lower IDs win, in UTF-16 order",
}
_GUARDS = {
    "coincident": "where rows coincide with the query, only they count",
    "floor": "a divisor below {} is raised to that",
    "add": "{} is added to each divisor",
    "unit": "a sum of reaches that is zero counts as 1",
    "infinite": "a sum of reaches that is zero gives an infinite density, and inf/inf counts as 1",
}
_WITHOUT_DISTANCES = {
    "rowBelow": "each count is of the entries in the same row that are strictly smaller",
    "apartFrom": "1e300 is added on the diagonal, and nowhere else",
    "neighbourCount": "each count is the sum of a row",
}


@dataclass(frozen=True)
class Room:
    """How much a format has space for."""

    rows: int
    width: int
    every_field: bool = False


BRIEF, FULL = Room(rows=8, width=200), Room(rows=32, width=1500, every_field=True)


@dataclass(frozen=True)
class View:
    """One query, point or frame."""

    heading: str
    working: Working | None
    returned: Sequence[int] | None
    steps: Sequence[str]
    facts: Sequence[tuple[str, str]]
    """Labelled values: expected, got, tolerance and so on."""


@dataclass(frozen=True)
class Explanation:
    inputs: Sequence[tuple[str, str]]
    views: Sequence[View]
    facts: Sequence[tuple[str, str]]
    """About the call as a whole."""
    quoted: Mapping[str, Sequence[str]]
    """The candidate's traceback and standard error."""


def explain_outcome(outcome: Outcome, declaration: Declaration, room: Room = BRIEF) -> Explanation:
    """The first query that differs."""
    expectation = outcome.expectation or {}
    return explain(outcome.call, expectation, declaration, [outcome.row or 0], room, outcome)


def explain(
    call: Call,
    expectation: Expectation,
    declaration: Declaration,
    queries: Sequence[int],
    room: Room,
    outcome: Outcome | None = None,
) -> Explanation:
    reply = outcome.reply if outcome else None
    # A failure with no row is about the whole result, which may have no rows to speak of.
    by_row = outcome is not None and (outcome.row is not None or not outcome.verdict.fails)
    answer = reply if by_row and reply and reply.kind == "result" else None
    count = answers.count_of(expectation)
    views = [_view(call, expectation, declaration, query, room, answer) for query in queries if query < count]
    facts = list(_facts(expectation))
    if reply and reply.kind == "result" and not (answer and views):
        facts.append(("got" if count <= 1 else "got in all", spell(reply.result, room.width)))
    elif reply and reply.kind == "error" and outcome and reply.message != outcome.detail:
        facts.append(("got", f"a refusal: {clip(reply.message)}"))
    return Explanation(list(_inputs(call, declaration, room)), views, facts, _quoted(reply))


def _inputs(call: Call, declaration: Declaration, room: Room) -> Iterator[tuple[str, str]]:
    state = call.args.get("state")
    named = state if isinstance(state, dict) and 0 < len(state) <= _MOST_INPUTS else call.args
    for name, value in named.items():
        yield clip(name, 40), spell(value, room.width * (3 if name == "samples" else 1))
    if call.layout and declaration.profile != ID_ORDER:
        yield "array layout", call.layout


def _facts(expectation: Expectation) -> Iterator[tuple[str, str]]:
    if "refusal" in expectation:
        label = "expected" if expectation["refusal"] == "due" else "also admissible"
        yield label, f"a refusal: {clip(expectation.get('because', 'the input is invalid'))}"
    if expectation.get("bounded"):
        yield "bounded", "there are too many admissible selections to list, so they are given as bounds"


def _quoted(reply: Reply | None) -> dict[str, list[str]]:
    texts = {"traceback": reply.traceback, "standard error": reply.stderr} if reply else {}
    return {name: last_lines(text) for name, text in texts.items() if text.strip()}


def _view(
    call: Call,
    expectation: Expectation,
    declaration: Declaration,
    query: int,
    room: Room,
    reply: Reply | None,
) -> View:
    result = reply.result if reply else None
    returned = answers.returned_rows(call, result, query) if reply else None
    working = working_of(call, declaration, query, room.rows, returned)
    parts = answers.parts_of(call, expectation, result, query)
    if "frames" in expectation and not room.every_field:
        parts = [part for part in parts if part.name in _MAIN_FIELDS or (reply and part.differs)]
    facts = [fact for part in parts for fact in _compared(part, room, bool(reply))]
    facts += [("also admissible", text) for text in answers.allowances(expectation, query)]
    steps = list(_steps(working)) if working else [_WITHOUT_DISTANCES.get(call.op, "")]
    heading = _heading(call, working, query, answers.count_of(expectation))
    return View(heading, working, returned, list(filter(None, steps)), facts)


def _compared(part: answers.Part, room: Room, answered: bool) -> Iterator[tuple[str, str]]:
    expected = spell(part.expected, room.width)
    if part.tolerance and not isinstance(part.tolerance, list):
        expected += f" ± {part.tolerance:.2g}"
    yield f"expected {part.name}".strip(), expected
    if answered:
        yield f"got {part.name}".strip(), spell(part.got, room.width)
    if isinstance(part.tolerance, list) and any(part.tolerance):
        yield "tolerance", spell(part.tolerance, room.width)


def _heading(call: Call, working: Working | None, query: int, count: int) -> str:
    if call.operation.result is Result.TRACE:
        noun = "frame"
    elif working is None or working.query is None:
        noun = "matrix row"
    else:
        noun = "point" if "x" in call.args and "z" not in call.args else "query"
    name = f"{noun} {query} of {count:,}" if count > 1 else noun
    return f"{name} at {point(working.query)}" if working and working.query is not None else name


def _steps(working: Working) -> Iterator[str]:
    def named(names: Sequence[int | str]) -> str:
        nouns = "classes" if working.noun == "class" else f"{working.noun}s"
        return f"{working.noun if len(names) == 1 else nouns} {listing(spell(name, 40) for name in names)}"

    chosen = named(working.chosen) if working.chosen else "nothing"
    if working.radius is not None:
        yield f"r = {working.radius!r}, boundary included, selects {chosen}"
    elif working.bandwidth is not None:
        terms = f"the mean of exp(exponent) over {plural(working.available, 'row')}"
        yield f"the density is {terms}, divided by (2 pi h^2)^({len(working.query or ())}/2)"
    elif working.k is not None:
        if len(working.level) > 1:
            together = "both" if len(working.level) == 2 else "all"
            level = f"{together} at {measure(working.metric)} {spell(readable(working.farthest))}"
            yield f"{named(working.level)} are {level}, and {_TIE_RULES[working.ties]}"
        excess = f", more than the {working.available:,} there are," if working.k > working.available else ""
        yield f"nearest: {chosen}" if working.noun == "class" else f"k = {working.k}{excess} selects {chosen}"
    if working.guard:
        yield _GUARDS[working.guard.rule].format(float(working.guard.epsilon))
    yield from (f"{name}: {spell(readable(value))}" for name, value in working.totals.items())


def measure(metric: Metric) -> str:
    """What the metric's values are called."""
    names = {"sqeuclidean": "squared", "precomputed": "given", "minkowski": f"L{metric.p or 0:g}"}
    return (
        f"{'scaled ' if set(metric.scales or ()) - {1} else ''}{names.get(metric.name, metric.name)} distance"
    )


def readable(value: Any) -> Any:
    """Exact values as short fractions, as the doubles that they equal, or after `~` as the nearest."""
    if isinstance(value, Mapping):
        return {name: readable(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(readable, value))
    if isinstance(value, float):
        return Verbatim(repr(value).removesuffix(".0"))
    if isinstance(value, Fraction):
        if sum(part.bit_length() for part in value.as_integer_ratio()) <= _SHORT_FRACTION_BITS:
            return Verbatim(value)
        if value == nearest_double(value):
            return readable(nearest_double(value))
    if isinstance(value, Fraction | Real):
        if sys.float_info.min <= abs(nearest := nearest_double(value)) <= sys.float_info.max:
            return Verbatim(f"~{readable(nearest)}")
        return Verbatim(f"~{to_decimal(value, _SHOWN_DIGITS).normalize(_SHOWN_DIGITS):g}")
    return value


def point(coordinates: Sequence[Any]) -> str:
    first = [spell(readable(value)) for value in coordinates[:_MOST_COORDINATES]]
    return f"[{', '.join(first)}{', ...' if len(coordinates) > len(first) else ''}]"


def distance_table(working: Working) -> tuple[list[str], list[tuple[Entry | None, list[str]]]]:
    """Headers, and the cells of each entry. A line with no entry stands for rows that are left out."""
    extras = list(dict.fromkeys(name for entry in working.entries for name in entry.values))
    places = [] if working.query is None else ["mean" if working.noun == "class" else "at"]
    headers = [working.noun, "rank", *places, measure(working.metric), *extras]
    lines: list[tuple[Entry | None, list[str]]] = []
    due = 0
    for entry in working.entries:
        if entry.place > due:
            lines.append((None, [f"... {entry.place - due:,} more"]))
        due = entry.place + 1
        cells = [spell(entry.name, 40), str(entry.rank), *([point(entry.point)] if entry.point else [])]
        values = [entry.distance, *(entry.values.get(name, Verbatim()) for name in extras)]
        lines.append((entry, cells + [spell(readable(value), 40) for value in values]))
    if working.available > due:
        lines.append((None, [f"... {working.available - due:,} more"]))
    return headers, lines
