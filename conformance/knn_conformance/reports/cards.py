"""An explanation as HTML: the picture beside the ordered table of distances."""

from collections.abc import Iterable, Iterator, Sequence

from knn_conformance.reports import page, summary
from knn_conformance.reports.explanation import Explanation, SizeLimits, View, distance_table, explain_outcome
from knn_conformance.reports.markup import Content, Markup, join, lines, tag
from knn_conformance.reports.picture import picture
from knn_conformance.reports.text import clip
from knn_conformance.reports.working import Working
from knn_conformance.results import Outcome
from knn_conformance.spec.declaration import Declaration

CARD = SizeLimits(rows=16, width=400)


def failure_card(
    outcome: Outcome,
    declaration: Declaration,
    commands: Iterable[tuple[str, str]] = (),
    *,
    note: Content = None,
    is_open: bool = False,
    anchor: str | None = None,
) -> Markup:
    """A folding card for one judged call. `commands` are labelled command lines; `note` comes first."""
    return page.folded(
        [verdict_badge(outcome), " ", tag("b", outcome.call.op), " ", summary.call_name(outcome)],
        note,
        tag("p", f"Hunts: {clip(outcome.case.hunts)}", class_="quiet"),
        explanation_html(explain_outcome(outcome, declaration, CARD), outcome),
        page.facts((label, tag("code", command)) for label, command in commands),
        is_open=is_open,
        class_="card",
        id=anchor,
    )


def verdict_badge(outcome: Outcome) -> Markup:
    return page.badge(outcome.verdict.value, "bad" if outcome.verdict.fails else "good")


def explanation_html(explanation: Explanation, outcome: Outcome | None = None) -> Markup:
    def parts() -> Iterator[Content]:
        if outcome and outcome.detail:
            yield tag(
                "p",
                explanation.with_story(clip(outcome.detail, 1000)),
                class_="detail" if outcome.verdict.fails else None,
            )
        yield page.facts(explanation.inputs)
        yield from map(_view, explanation.views)
        yield page.facts(explanation.facts)
        for name, quoted in explanation.quoted.items():
            yield [tag("p", name, class_="quiet"), tag("pre", lines(quoted), tabindex=0)]

    return join(parts())


def _view(view: View) -> Markup:
    working = view.working
    if working and working.entries:
        figure, top = picture(working, view.returned), distances_html(working, view.returned, view.heading)
    else:
        figure, top = None, tag("p", view.heading, class_="quiet")
    return tag(
        "div", figure, tag("div", top, page.bullets(view.steps), page.facts(view.facts)), class_="working"
    )


def distances_html(working: Working, returned: Sequence[int] | None, caption: str) -> Markup:
    """The rows in order of distance, with marks on those expected and those returned."""
    headers, listed = distance_table(working)
    has_selection = working.k is not None or working.radius is not None
    columns = {"expected": ("○", has_selection), "returned": ("■", returned is not None)}
    signs = {kind: sign for kind, (sign, applies) in columns.items() if applies}
    keys = [tag("abbr", sign, title=kind) for kind, sign in signs.items()]
    rows: list[list[Content]] = []
    for entry, (name, *cells) in listed:
        holds = {"expected": entry and entry.chosen, "returned": entry and entry.row in (returned or ())}
        marks = [
            tag("span", sign, class_=kind, title=kind) if holds[kind] else "" for kind, sign in signs.items()
        ]
        rows.append([name, *marks, *(cells or [""] * (len(headers) - 1))])
    legend = [f"; {sign} {kind}" for kind, sign in signs.items()]
    return page.table([headers[0], *keys, *headers[1:]], rows, [caption, legend], "distances")
