"""A call explained in words and tables, before any format is chosen."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.answers.kind import ABSENT, Part
from knn_conformance.metrics import metric_kind
from knn_conformance.reports.allowances import allowances
from knn_conformance.reports.story import earlier_steps, story_of
from knn_conformance.reports.text import Verbatim, clip, last_lines, listing, spell
from knn_conformance.reports.working import RankedRow, Working, working_of
from knn_conformance.results import Outcome, Reply
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import ID_ORDER, Role
from knn_reference.algebra import Real
from knn_reference.metrics import Metric
from knn_reference.reals import nearest_double, to_decimal

_MOST_INPUTS = 12
_LONGEST_FRACTION = 30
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
    "first": "where the nearest row coincides with the query, it alone counts",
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
class SizeLimits:
    """How much a format has space for."""

    rows: int
    width: int
    every_field: bool = False


BRIEF, FULL = SizeLimits(rows=8, width=200), SizeLimits(rows=32, width=1500, every_field=True)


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
    story: str = ""
    """The steps that lead up to a failed call to an index."""

    def with_story(self, detail: str) -> str:
        return "; ".join(filter(None, (self.story, detail)))


def count_of(expectation: Expectation) -> int:
    """How many queries, points or frames the answer has."""
    rows = expectation.get("frames", expectation.get("indices", expectation.get("nearest", [])))
    return len(rows) if isinstance(rows, list) else 1


def explain_outcome(outcome: Outcome, declaration: Declaration, room: SizeLimits = BRIEF) -> Explanation:
    """The first query that differs."""
    expectation = outcome.expectation or {}
    call = outcome.call
    alone = explain(call, expectation, declaration, [outcome.row or 0], room, outcome)
    own = [(f"step {call.step}", call.op)] if call.history else []
    inputs = [*earlier_steps(call, room.width // 2), *own, *alone.inputs]
    return replace(alone, inputs=inputs, story=story_of(call))


def explain(
    call: Call,
    expectation: Expectation,
    declaration: Declaration,
    queries: Sequence[int],
    room: SizeLimits,
    outcome: Outcome | None = None,
) -> Explanation:
    reply = outcome.reply if outcome else None
    # A failure with no row is about the whole result, which may have no rows to speak of.
    by_row = outcome is not None and (outcome.row is not None or not outcome.verdict.fails)
    answer = reply if by_row and reply and reply.kind == "result" else None
    count = count_of(expectation)
    judged = outcome if answer else None
    views = [_view(call, expectation, declaration, query, room, judged) for query in queries if query < count]
    facts = list(_facts(expectation))
    if reply and reply.kind == "result" and not (answer and views):
        facts.append(("got" if count <= 1 else "got in all", spell(reply.result, room.width)))
    elif reply and reply.kind == "error" and outcome and reply.message != outcome.detail:
        facts.append(("got", f"a refusal: {clip(reply.message)}"))
    return Explanation(list(_inputs(call, declaration, room)), views, facts, _quoted(reply))


def _inputs(call: Call, declaration: Declaration, room: SizeLimits) -> Iterator[tuple[str, str]]:
    state = call.given(Role.STATE)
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
    room: SizeLimits,
    outcome: Outcome | None,
) -> View:
    kind, result = answer_kind(call), outcome and outcome.reply and outcome.reply.result
    returned = kind.returned_rows(call, result, query) if outcome else None
    working = working_of(call, declaration, query, room.rows, returned)
    parts = kind.parts(call, expectation, result, query)
    if not room.every_field:
        parts = [part for part in parts if part.is_main or (outcome and part.differs)]
    # An index's parts hold ids, not rows, and its judge has settled the ties already.
    if outcome and returned is not None and "indices" in expectation and "ids" not in expectation:
        parts = _beside_returned_rows(parts, working, _has_right_rows(outcome, query), expectation, query)
    facts = [fact for part in parts for fact in _compared(part, room, bool(outcome))]
    facts += [("also admissible", text) for text in allowances(expectation, query)]
    steps = list(_steps(working)) if working else [_WITHOUT_DISTANCES.get(call.op, "")]
    heading = _heading(call, working, query, count_of(expectation))
    return View(heading, working, returned, list(filter(None, steps)), facts)


def _has_right_rows(outcome: Outcome, query: int) -> bool:
    flawed = {flaw.part for flaw in outcome.flaws if flaw.row in (query, None)}
    return (outcome.verdict.is_right or bool(outcome.flaws)) and not flawed & {"shape", "rows", "order"}


def _beside_returned_rows(
    parts: list[Part], working: Working | None, are_right: bool, expectation: Expectation, query: int
) -> list[Part]:
    """The expected rows, with ties settled as the answer settles them: a legal choice is never blamed."""
    rows, *numbers = parts
    if not are_right:
        is_open = working and working.ties == "any" and working.k
        return [replace(rows, expected=list(working.chosen)), *numbers] if working and is_open else parts
    if rows.got == rows.expected:
        return parts
    others = {
        row: (ABSENT, group.get("nearest"), group.get("tolerance"))
        for contest in expectation.get("contests", ())
        for group in contest["groups"]
        for row in group["rows"]
        if contest["row"] == query
    }

    def of_returned(part: Part) -> Part:
        stored = zip(part.exact, part.expected, part.tolerance, strict=True)
        known = others | dict(zip(rows.expected, stored, strict=True))
        exact, nearest, tolerance = ([known[row][field] for row in rows.got] for field in range(3))
        return replace(part, expected=nearest, exact=exact, tolerance=tolerance)

    return [replace(rows, expected=rows.got), *map(of_returned, numbers)]


def _exact(spelling: Any, nearest: Any) -> Any:
    """A stored exact answer, short enough to read."""
    if isinstance(spelling, list):
        return list(map(_exact, spelling, nearest))
    if spelling == "double" or not isinstance(spelling, str):
        return nearest
    is_decimal = "e" in spelling
    if is_decimal and not 0 < abs(nearest) < math.inf:
        return Verbatim(f"~{Decimal(spelling):.17g}")
    # The verdict quotes the nearest double, and other digits here would seem to contradict it.
    return Verbatim(f"~{nearest!r}" if is_decimal or len(spelling) > _LONGEST_FRACTION else spelling)


def expected_text(part: Part, width: int) -> str:
    return spell(_exact(part.exact, part.expected), width)


def _compared(part: Part, room: SizeLimits, answered: bool) -> Iterator[tuple[str, str]]:
    expected = expected_text(part, room.width)
    if isinstance(part.tolerance, int | float) and part.tolerance:
        expected += f" ± {part.tolerance:.2g}"
    yield f"expected {part.name}".strip(), expected
    if answered:
        yield f"got {part.name}".strip(), spell(part.got, room.width)
    if isinstance(part.tolerance, list) and any(part.tolerance):
        yield "tolerance", spell(part.tolerance, room.width)


def _heading(call: Call, working: Working | None, query: int, count: int) -> str:
    if answer_kind(call).per == "frame" and count > 1:
        noun = "frame"
    elif not call.history and (working is None or working.query is None):
        noun = "matrix row"
    else:
        noun = "point" if call.operation.is_within else "query"
    name = f"{noun} {query} of {count:,}" if count > 1 else noun
    return f"{name} at {point(working.query)}" if working and working.query is not None else name


def _steps(working: Working) -> Iterator[str]:
    def named(names: Sequence[int | str]) -> str:
        nouns = "classes" if working.noun == "class" else f"{working.noun}s"
        return f"{working.noun if len(names) == 1 else nouns} {listing(spell(name, 40) for name in names)}"

    chosen = named(working.chosen) if working.chosen else "nothing"
    if working.radius is not None:
        yield f"r = {working.radius!r}, boundary included, selects {chosen}"
    elif working.formula:
        yield working.formula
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
    return ("scaled " if set(metric.scales or ()) - {1} else "") + metric_kind(metric.name).noun(metric)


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


def distance_table(working: Working) -> tuple[list[str], list[tuple[RankedRow | None, list[str]]]]:
    """Headers, and the cells of each entry. A line with no entry stands for rows that are left out."""
    extras = list(dict.fromkeys(name for entry in working.entries for name in entry.values))
    places = [] if working.query is None else ["mean" if working.noun == "class" else "at"]
    headers = [working.noun, "rank", *places, measure(working.metric), *extras]
    lines: list[tuple[RankedRow | None, list[str]]] = []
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
