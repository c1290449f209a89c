"""The page of `audit`: the verdict, the spread of recall over the queries, and the worst of them."""

from collections.abc import Iterator

import numpy as np

from knn_conformance.bulk.auditing import report as words
from knn_conformance.bulk.auditing.findings import Audit, NeighbourFindings
from knn_conformance.reports import page
from knn_conformance.reports.markup import Content, Markup, lines, tag

MOST_RANKED = 20
_STEPS = 20
_WIDTH, _HEIGHT, _MARGIN = 600, 220, 36
_TONES = {"PASS": "good", "FAIL": "bad"}


def render(audit: Audit) -> str:
    verdict = words.WORDS[audit.outcome]
    return page.page(f"{verdict}: audit of {audit.data}", *_parts(audit, verdict))


def _badge(verdict: str) -> Markup:
    return page.badge(verdict, _TONES.get(verdict, "known"))


def _parts(audit: Audit, verdict: str) -> Iterator[Content]:
    data, settings = words.heading(audit)
    yield tag("h1", _badge(verdict), f" Audit of {data}")
    yield tag("p", settings, class_="quiet")
    if audit.failure:
        yield tag("pre", lines(audit.failure.split("\n")))
    yield page.bullets([f"Cause: {cause.sentence}" for cause in audit.causes], "problems")
    yield page.bullets([f"Hint: {hint}" for hint in audit.hints])
    yield page.bullets([f"Not judged: {note}" for note in audit.not_judged], "quiet")
    for name, section in words.sections(audit).items():
        yield tag("h2", _badge(section.verdict), f" {section.title}")
        yield tag("p", section.summary)
        yield page.bullets(section.lists, "quiet")
        if name == "neighbours" and audit.neighbours and audit.recall is not None:
            yield tag(
                "div", _spread(audit.neighbours), tag("div", _bands(audit.neighbours)), class_="working"
            )
            yield _ranking(audit, audit.neighbours)
        for first, *rest in section.worst:
            card = page.folded(first, page.bullets(rest), is_open=True, class_="card")
            yield card if rest else tag("p", first, class_="card")


def _spread(found: NeighbourFindings) -> Markup:
    """A bar for each recall, rounded down, so that the last holds only perfect answers."""
    steps, asked = min(found.k, _STEPS), found.places > 0
    counts = np.bincount(found.found[asked] * steps // found.places[asked], minlength=steps + 1).tolist()
    pitch, floor = (_WIDTH - _MARGIN) / (steps + 1), _HEIGHT - _MARGIN
    marks: list[Content] = [tag("rect", width=_WIDTH, height=_HEIGHT, rx=6, class_="frame")]
    for step, count in enumerate(counts):
        # A single poor query must show beside a million good ones.
        height, centre = max((floor - 26) * count / max(counts), 2), _MARGIN / 2 + (step + 0.5) * pitch
        recall, centred = f"{step / steps:.2g}", {"x": f"{centre:.1f}", "text_anchor": "middle"}
        if count:
            box = {
                "x": f"{centre - 0.4 * pitch:.1f}",
                "y": f"{floor - height:.1f}",
                "width": f"{0.8 * pitch:.1f}",
            }
            title = tag("title", f"recall {recall}: {count:,} of the queries")
            tone = "row" if step == steps else "returned"
            marks += [tag("rect", title, **box, height=f"{height:.1f}", class_=tone, data_count=count)]
            marks += [tag("text", f"{count:,}", **centred, y=f"{floor - height - 5:.1f}")]
        if steps <= _STEPS // 2 or (steps - step) % 2 == 0:
            marks += [tag("text", recall, **centred, y=floor + 14, class_="axis")]
    marks += [tag("text", "recall", x=_WIDTH / 2, y=_HEIGHT - 6, text_anchor="middle", class_="axis")]
    caption = "How many queries have each recall"
    picture = tag("svg", marks, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=caption)
    return tag("figure", picture, tag("figcaption", caption), style="flex-basis: 38rem")


def _bands(found: NeighbourFindings) -> Content:
    rows = [
        [words.band_sizes(band), f"{band.queries:,}", words.share(band.recall), f"{band.short:,}"]
        for band in found.by_filter_size
    ]
    headers = ["matching rows", "queries", "recall", "short lists"]
    return page.table(headers, rows, "Recall by filter size") if rows else None


def _ranking(audit: Audit, found: NeighbourFindings) -> Content:
    missing = np.flatnonzero(found.found < found.places)
    worst = missing[np.argsort(found.found[missing] / found.places[missing], kind="stable")[:MOST_RANKED]]
    names = worst if audit.query_ids is None else audit.query_ids[worst]
    scores = zip(names.tolist(), found.found[worst].tolist(), found.places[worst].tolist(), strict=True)
    rows = [
        [str(name), words.share(right / places), f"{right} of {places}"] for name, right, places in scores
    ]
    label = f"The {len(rows)} queries with the least recall"
    return page.folded(label, page.table(["query", "recall", "found"], rows), class_="card") if rows else None
