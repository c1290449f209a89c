"""Markdown for a CI job summary. Text that others wrote appears only inside code spans and fences."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from knn_conformance.escapes import without_log_commands
from knn_conformance.reports import summary, terminal
from knn_conformance.reports.markup import SIGNATURE
from knn_conformance.reports.report import Report
from knn_conformance.reports.text import clip, plural
from knn_conformance.results import Verdict

# GitHub drops a step's summary above 1 MiB. Half leaves room for whatever else the step adds.
MAX_BYTES = 512 * 1024
_CUT = "The rest is left out to keep this summary small. The JSON and HTML reports hold more."


def render(reports: Sequence[Report]) -> str:
    overview = [f"- {_status(report)}" for report in reports] if len(reports) > 1 else []
    return document(["\n".join(overview), *(block for report in reports for block in _blocks(report))])


def document(blocks: Iterable[str]) -> str:
    """As many whole blocks as fit the size limit."""
    kept, size = [SIGNATURE], len(SIGNATURE + _CUT) + 3
    for block in map(without_log_commands, filter(None, blocks)):
        size += len(block.encode()) + 2
        kept.append(block if size <= MAX_BYTES else _CUT)
        if size > MAX_BYTES:
            break
    return "\n\n".join(kept) + "\n"


def code(text: str) -> str:
    line = clip(text)
    ticks = _longer_ticks(line, 1)
    return f"{ticks} {line} {ticks}"


def fenced(lines: Iterable[str]) -> str:
    """A code block of printable lines, or nothing when there are none."""
    text = "\n".join(lines)
    fence = _longer_ticks(text, 3)
    return text and f"{fence}text\n{text}\n{fence}"


def _longer_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _status(report: Report) -> str:
    return f"{'✅ PASS' if report.passed else '❌ FAIL'} {code(summary.title(report))}"


def _blocks(report: Report) -> Iterator[str]:
    yield f"## knncheck: {_status(report)}"
    yield f"{summary.tally(report)}."
    yield fenced(terminal.problem_lines(report))
    yield from map(fenced, terminal.finding_blocks(report))
    yield _by_operation(report)
    yield fenced(summary.remarks(report))
    if known := summary.known_reasons(report):
        yield f"{plural(len(report.known_failures), 'known failure')}:\n\n{fenced(known)}"


def _by_operation(report: Report) -> str:
    counts = Counter((outcome.call.op, outcome.verdict) for outcome in report.run.outcomes)
    verdicts = [verdict for verdict in Verdict if verdict in report.run.counts]
    rows = [["operation", *verdicts], ["---", *("---:" for _ in verdicts)]]
    for operation in summary.operations(report):
        rows.append([operation, *(f"{counts[operation, verdict] or ''}" for verdict in verdicts)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) if verdicts else ""
