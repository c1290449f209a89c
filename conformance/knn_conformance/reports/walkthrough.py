"""A whole case with its working, as text or as a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from knn_conformance.reports import page
from knn_conformance.reports.cards import explanation_html, verdict_badge
from knn_conformance.reports.explanation import FULL, Explanation, count_of, explain
from knn_conformance.reports.markup import Content, tag
from knn_conformance.reports.plain import explanation_lines
from knn_conformance.reports.text import clip, indented, plural
from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation

MAX_QUERIES = 6
_METHODS = {
    "enumeration": "the neighbours come from listing every subset",
    "rank": "the neighbours come from ranking the exact distances",
}


@dataclass(frozen=True)
class Step:
    """One call of the case."""

    call: Call
    expectation: Expectation
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Walkthrough:
    case: Case
    declaration: Declaration
    steps: Sequence[Step]
    facts: Sequence[tuple[str, str]] = ()
    query: int | None = None
    """The one query to work through. Otherwise, the first few."""

    def lines(self) -> Iterator[str]:
        yield clip(self.case.id)
        yield from (f"  {label}: {value}" for label, value in self._facts())
        for title, step, explanation, notes in self._explained():
            yield from ("", title)
            yield from indented([*explanation_lines(explanation, step.outcome), *notes], 2)

    def html(self) -> str:
        def cards() -> Iterator[Content]:
            for title, step, explanation, notes in self._explained():
                badge = [verdict_badge(step.outcome), " "] if step.outcome else None
                body = explanation_html(explanation, step.outcome), page.bullets(notes, "quiet")
                yield page.folded([badge, tag("b", title)], body, is_open=True, class_="card")

        return page.page(
            clip(self.case.id), tag("h1", clip(self.case.id)), page.facts(self._facts()), *cards()
        )

    def _facts(self) -> list[tuple[str, str]]:
        return [("hunts", clip(self.case.hunts, 1000)), *self.facts]

    def _explained(self) -> Iterator[tuple[str, Step, Explanation, list[str]]]:
        for number, step in enumerate(self.steps, start=1):
            call = step.call
            place = f"call {number} of {len(self.steps)}: " if len(self.steps) > 1 else ""
            queries = self._queries(step)
            explanation = explain(call, step.expectation, self.declaration, queries, FULL, step.outcome)
            title = f"{place}{call.op}({', '.join(call.operation.arguments)})"
            yield title, step, explanation, list(_notes(step.expectation, len(queries)))

    def _queries(self, step: Step) -> list[int]:
        count = count_of(step.expectation)
        if self.query is not None:
            return [self.query] if self.query < count else []
        failing = [] if step.outcome is None or step.outcome.row is None else [step.outcome.row]
        return sorted(list(dict.fromkeys([*failing, *range(min(count, MAX_QUERIES))]))[:MAX_QUERIES])


def _notes(expectation: Expectation, shown: int) -> Iterator[str]:
    if left_out := count_of(expectation) - shown:
        yield f"{plural(left_out, 'more answer')} not shown; choose one with --query N"
    if "unclaimed" in expectation:
        yield f"unclaimed: {clip(expectation['unclaimed'])}"
    if "range" in expectation:
        yield "only a candidate that declares --range full is asked"
    if expectation.get("method") in _METHODS:
        yield _METHODS[expectation["method"]]
