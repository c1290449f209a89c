"""The page of `agree`: the matrix, and a card for the smallest example of each group."""

from collections.abc import Iterator, Sequence

from knn_conformance.agree.differences import Agreement, DifferenceGroup, Relation
from knn_conformance.reports import agreement as words
from knn_conformance.reports import page, summary
from knn_conformance.reports.cards import CARD, explanation_html
from knn_conformance.reports.explanation import explain
from knn_conformance.reports.markup import Content, Markup, tag
from knn_conformance.reports.story import story_of

MAX_CARDS = 100
_MOST_OPEN = 2
_TONES = {Relation.WRONG: "bad", Relation.CONVENTION: "known", Relation.ALLOWED: "good"}


def render(agreement: Agreement, notes: Sequence[str] = ()) -> str:
    verdict = "PASS" if agreement.passed else "FAIL"
    return page.page(f"{verdict}: {words.conclusion(agreement)}", *_parts(agreement, verdict, notes))


def _parts(agreement: Agreement, verdict: str, notes: Sequence[str]) -> Iterator[Content]:
    badge = page.badge(verdict, "good" if agreement.passed else "bad")
    yield tag("h1", badge, " ", words.conclusion(agreement))
    yield page.bullets(words.problems(agreement), "problems")
    yield page.bullets([*words.evidence_lines(agreement), *notes], "quiet")
    yield page.folded("Declarations", page.facts(words.declared(agreement)))
    yield tag("h2", "Agreement")
    yield tag("p", "Calls with identical right answers, out of those that both were asked.", class_="quiet")
    yield page.table(["candidate", *words.names_of(agreement)], words.matrix(agreement))
    yield tag("h2", "Calls by pair")
    yield page.table(["pair", *words.KIND_HEADINGS], words.pair_rows(agreement))
    if agreement.groups:
        yield tag("h2", "Differences")
    for number, group in enumerate(agreement.groups):
        tone = "bad" if agreement.fails(group) else _TONES[group.kind]
        yield tag("h3", page.badge(group.kind.value, tone), " ", words.headline(agreement, group))
        yield page.bullets(words.remarks(agreement, group), "quiet")
        if number < MAX_CARDS:
            yield _card(agreement, group, is_open=number < _MOST_OPEN)


def _card(agreement: Agreement, group: DifferenceGroup, is_open: bool) -> Markup:
    example = words.example_of(group)
    outcome, declaration = example.outcome, agreement.runs[example.lead].declaration
    working = explain(outcome.call, outcome.expectation or {}, declaration, [example.row], CARD, outcome)
    listed = zip(words.answer_rows(agreement, example), example.answers.values(), strict=True)
    rows = [
        [
            name,
            page.badge(verdict, "bad" if each.verdict.fails else "good"),
            tag("code", got),
            tag("code", exact),
        ]
        for (name, verdict, got, exact), each in listed
    ]
    return page.folded(
        [tag("b", outcome.call.op), " ", summary.call_name(outcome)],
        *([tag("p", f"After: {story}")] if (story := story_of(outcome.call)) else []),
        page.table(["candidate", "verdict", "answer", "exact"], rows),
        tag("p", f"The working for {words.names_of(agreement)[example.lead]}:", class_="quiet"),
        explanation_html(working, outcome),
        is_open=is_open,
        class_="card",
    )
