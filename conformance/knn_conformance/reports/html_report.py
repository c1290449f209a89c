"""One self-contained page: the operation-by-family matrix, and a card for each failure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from knn_conformance.reports import page, summary
from knn_conformance.reports.markup import Content, Markup, tag
from knn_conformance.reports.report import Report, key_of
from knn_conformance.reports.text import clip, plural, shell
from knn_conformance.results import Finding, Outcome, Verdict
from knn_conformance.spec.declaration import as_flags

MAX_CARDS = 300
MAX_LISTED = 2000
_MOST_OPEN = 2


def render(reports: Sequence[Report]) -> str:
    verdict = "PASS" if all(report.passed for report in reports) else "FAIL"
    subject = summary.title(reports[0]) if len(reports) == 1 else plural(len(reports), "candidate")
    sections = [
        tag("section", _Section(report, f"run{number}", len(reports)).parts(), id=f"run{number}")
        for number, report in enumerate(reports)
    ]
    links = [
        [_status(each), " ", tag("a", summary.title(each), href=f"#run{n}")] for n, each in enumerate(reports)
    ]
    return page.page(f"{verdict}: {subject}", page.bullets(links if len(reports) > 1 else []), *sections)


def _status(report: Report) -> Markup:
    return page.badge("PASS", "good") if report.passed else page.badge("FAIL", "bad")


class _Section:
    """One candidate's part of the page, with its share of the page's limits."""

    def __init__(self, report: Report, prefix: str, candidates: int) -> None:
        self._report = report
        self._prefix = prefix
        self._rows_left = MAX_LISTED // candidates
        examples = sorted(report.examples(MAX_CARDS // candidates))
        self._anchors = {key: f"{prefix}-call{number}" for number, key in enumerate(examples)}

    def parts(self) -> Iterator[Content]:
        report = self._report
        yield tag("h1", _status(report), " ", summary.title(report))
        yield tag("p", f"{summary.tally(report)} ({report.run.seconds:.1f} s)")
        declared = page.facts([("declared", shell(as_flags(report.run.declaration.as_dict())))])
        yield page.folded("Declaration", declared)
        yield page.bullets(summary.at_most(summary.problems(report), "problem"), "problems")
        yield page.bullets(summary.remarks(report), "quiet")
        if len(reasons := report.unclaimed.most_common(MAX_LISTED)) > 1:
            rows = [[clip(reason), f"{count:,}"] for reason, count in reasons]
            yield page.folded("Unclaimed calls, by reason", page.table(["reason", "calls"], rows))
        yield tag("h2", "Operations by family")
        yield self._matrix()
        if report.findings:
            yield tag("h2", "Failures")
        findings: list[Content] = [
            [
                tag("h3", summary.headline(finding), id=f"{self._prefix}-finding{number}"),
                *self._finding(finding, is_open=number < _MOST_OPEN),
            ]
            for number, finding in enumerate(report.findings)
        ]
        yield findings[: summary.MAX_LISTED]
        if rest := findings[summary.MAX_LISTED :]:
            yield page.folded(plural(len(rest), "more group"), rest)
        if report.known_failures:
            yield tag("h2", "Known failures")
            yield page.bullets(summary.known_reasons(report))
            yield self._listed(report.known_failures, plural(len(report.known_failures), "call"))

    def _matrix(self) -> Markup:
        cells: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        for outcome in self._report.run.outcomes:
            cells[outcome.call.op, outcome.case.family].append(outcome)
        families = sorted({family for _, family in cells})
        rows = [
            [operation, *(self._cell(cells[operation, family]) for family in families)]
            for operation in summary.operations(self._report)
        ]
        headers = ["operation", *(tag("span", clip(family, 40)) for family in families)]
        key = "The number of calls: ✓ all conform, ✗ fail, ! are known failures. A dash: none is claimed."
        return Markup(tag("p", key, class_="quiet") + page.table(headers, rows, kind="matrix"))

    def _cell(self, outcomes: Sequence[Outcome]) -> Content:
        counts = Counter(outcome.verdict for outcome in outcomes)
        judged = counts.total() - counts[Verdict.UNCLAIMED]
        title = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
        failing = [key_of(outcome) for outcome in outcomes if outcome.verdict.fails]
        if new := [key for key in failing if key not in self._report.known]:
            finding = f"{self._prefix}-finding{self._report.finding_numbers[new[0]]}"
            target = next(filter(None, map(self._anchors.get, new)), finding)
            return tag("a", f"✗ {len(new)}", class_="bad", title=title, href=f"#{target}")
        if failing:
            return tag("span", f"! {len(failing)}", class_="known", title=title)
        if judged:
            return tag("span", f"✓ {judged}", class_="good", title=title)
        return tag("span", "–", class_="quiet", title=title) if outcomes else None

    def _finding(self, finding: Finding, is_open: bool) -> Iterator[Content]:
        from knn_conformance.reports.cards import failure_card  # Loads the reference.

        report, declaration = self._report, self._report.run.declaration
        if flags := summary.would_pass(finding):
            yield tag("p", "Would pass with ", tag("code", flags))
        if finding.shrunk:
            note = tag("p", f"Shrunk from {summary.call_name(finding.outcomes[0])}")
            yield failure_card(finding.shrunk, declaration, note=note, is_open=is_open)
        cards = [
            failure_card(
                outcome,
                declaration,
                summary.commands(report, outcome),
                is_open=is_open and place == 0 and not finding.shrunk,
                anchor=self._anchors[key_of(outcome)],
            )
            for place, outcome in enumerate(finding.outcomes)
            if key_of(outcome) in self._anchors
        ]
        yield cards[:1]
        if cards[1:]:
            yield page.folded(plural(len(cards) - 1, "more call"), cards[1:])
        if others := [outcome for outcome in finding.outcomes if key_of(outcome) not in self._anchors]:
            yield self._listed(others, f"{plural(len(others), 'call')} listed without working")

    def _listed(self, outcomes: Sequence[Outcome], label: str) -> Markup:
        listed = outcomes[: self._rows_left]
        self._rows_left -= len(listed)
        rows = [
            [summary.call_name(each), each.call.op, each.verdict, clip(each.detail, 160)] for each in listed
        ]
        rest = len(outcomes) - len(listed)
        return page.folded(
            label,
            page.table(["case", "operation", "verdict", "detail"], rows) if rows else None,
            tag("p", f"{rest:,} more are in the JSON report.") if rest else None,
        )
