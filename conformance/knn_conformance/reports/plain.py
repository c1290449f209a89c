"""An explanation as lines of plain text."""

from collections.abc import Iterator, Sequence

from knn_conformance.reports.explanation import Explanation, View, distance_table
from knn_conformance.reports.text import clip, indented
from knn_conformance.reports.working import RankedRow, Working
from knn_conformance.results import Outcome

_LINE_WIDTH = 96


def explanation_lines(explanation: Explanation, outcome: Outcome | None = None) -> Iterator[str]:
    yield from _packed([f"{name} = {value}" for name, value in explanation.inputs])
    for view in explanation.views:
        yield f"{view.heading}:"
        yield from indented(_view_lines(view), 2)
    yield from (f"{label}: {value}" for label, value in explanation.facts)
    if outcome:
        told = explanation.with_story(clip(outcome.detail, 500))
        yield f"{outcome.verdict}: {told}" if outcome.detail else outcome.verdict.value
    for name, lines in explanation.quoted.items():
        yield f"{name}:"
        yield from (f"  | {line}".rstrip() for line in lines)


def _packed(items: Sequence[str]) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(f"{lines[-1]}   {item}") <= _LINE_WIDTH:
            lines[-1] += f"   {item}"
        else:
            lines.append(item)
    return lines


def _view_lines(view: View) -> Iterator[str]:
    if view.working and view.working.entries:
        yield from _table_lines(view.working, view.returned)
    yield from view.steps
    lines: list[str] = []
    for label, value in view.facts:
        fact = f"{label}: {value}" if label == "also admissible" else f"{label} {value}"
        if label.startswith("got") and len(f"{lines[-1]}, got {value}") <= _LINE_WIDTH:
            lines[-1] += f", got {value}"
        else:
            lines.append(fact)
    yield from lines


def _table_lines(working: Working, returned: Sequence[int] | None) -> Iterator[str]:
    headers, rows = distance_table(working)
    full = [headers, *(cells for entry, cells in rows if entry)]
    widths = [max(map(len, column)) for column in zip(*full, strict=True)]
    for entry, cells in [(None, headers), *rows]:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=False)]
        yield "  ".join([*padded, _selection_mark(entry, returned) if entry else ""]).rstrip()


def _selection_mark(entry: RankedRow, returned: Sequence[int] | None) -> str:
    if returned is None or entry.chosen == (entry.row in returned):
        return "selected" if entry.chosen else ""
    return "selected, but not returned" if entry.chosen else "returned, but not selected"
