"""What every report of `agree` says, and its terminal and JSON forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from knn_conformance import __version__
from knn_conformance.agree.differences import Agreement, DifferenceGroup, Outcomes, Pair, Relation
from knn_conformance.agree.sameness import first_difference
from knn_conformance.answers import answer_kind
from knn_conformance.judge.evidence import limits_of
from knn_conformance.reports import json_report, summary, terminal
from knn_conformance.reports.explanation import BRIEF, count_of, expected_text, explain
from knn_conformance.reports.plain import explanation_lines
from knn_conformance.reports.report import Report
from knn_conformance.reports.story import story_of
from knn_conformance.reports.text import clip, indented, listing, plural, shell, spell
from knn_conformance.results import Outcome
from knn_conformance.spec.declaration import as_flags

KIND_HEADINGS = ("identical", "both allowed", "conventions", "wrong")
_ALLOWED_BY = {
    "tie": "a tie, or a near tie, went another way",
    "rounding": "they differ by rounding alone",
    "refusal": "one refuses what the other answers",
}
_WIDTH = 70


@dataclass(frozen=True)
class SmallestCall:
    """A group's smallest call."""

    answers: Outcomes
    lead: int
    """The candidate whose declaration the working follows."""
    row: int

    @property
    def outcome(self) -> Outcome:
        return self.answers[self.lead]


def example_of(group: DifferenceGroup) -> SmallestCall:
    answers = group.calls[0]
    lead = next(place for place in group.candidates if place in answers)
    rows = (first_difference(answers[lead], other) for other in answers.values())
    row = answers[lead].row if group.kind is Relation.WRONG else next((r for r in rows if r is not None), 0)
    return SmallestCall(answers, lead, row or 0)


def names_of(agreement: Agreement) -> list[str]:
    return [clip(run.candidate, 60) for run in agreement.runs]


def headline(agreement: Agreement, group: DifferenceGroup) -> str:
    names = names_of(agreement)
    who = listing(names[place] for place in group.candidates)
    if group.finding:
        verb = "is" if len(group.candidates) == 1 else "are"
        return f"{who} {verb} wrong: {summary.headline(group.finding)}"
    operations = listing(dict.fromkeys(next(iter(each.values())).call.op for each in group.calls), 4)
    calls = f"{plural(len(group.calls), 'call')} of {operations}"
    if group.kind is Relation.ALLOWED:
        return f"both allowed, between {who}: {_ALLOWED_BY[group.reasons[0]]}, in {calls}"
    return f"different declared {listing(group.reasons)}, between {who}: {calls}"


def remarks(agreement: Agreement, group: DifferenceGroup) -> list[str]:
    names, lines = names_of(agreement), []
    if group.alike:
        lines.append(f"candidates agree on the wrong answer in {plural(group.alike, 'call')}")
    if len(group.calls[0]) == 1:
        lines.append("no other candidate claims these calls")
    if group.finding and (flags := summary.would_pass(group.finding)):
        lines.append(f"would pass with: {flags}")
    declarations = [run.declaration.as_dict() for run in agreement.runs]
    for key in group.reasons if group.kind is Relation.CONVENTION else ():
        declared = (f"{declarations[p].get(key, 'none')} for {names[p]}" for p in group.candidates)
        lines.append(f"{key} is {listing(declared)}")
    return lines


def answer_rows(agreement: Agreement, example: SmallestCall) -> list[list[str]]:
    """For each candidate: its name, verdict and answer, and the exact answer under its own declaration."""
    names = names_of(agreement)
    return [
        [names[place], outcome.verdict.value, *_got_and_exact(outcome, example.row)]
        for place, outcome in example.answers.items()
    ]


def _got_and_exact(outcome: Outcome, row: int) -> tuple[str, str]:
    expectation, reply = outcome.expectation or {}, outcome.reply
    result = reply.result if reply else None
    has_row = row < count_of(expectation)
    found = answer_kind(outcome.call).parts(outcome.call, expectation, result, row) if has_row else []
    found = [part for part in found if part.is_main or part.differs]
    if has_row and outcome.verdict.is_right and reply and reply.kind == "result":
        found += answer_kind(outcome.call).inexact_detail(expectation, result, row)
    exact = "; ".join(f"{part.name} {expected_text(part, _WIDTH)}".strip() for part in found) or "a refusal"
    if reply and reply.kind != "result":
        return f"{'a refusal' if reply.kind == 'error' else reply.kind}: {clip(reply.message, _WIDTH)}", exact
    if not found or (outcome.verdict.fails and outcome.row is None):
        return spell(result, _WIDTH), exact
    return "; ".join(f"{part.name} {spell(part.got, _WIDTH)}".strip() for part in found), exact


def matrix(agreement: Agreement) -> list[list[str]]:
    """For each two candidates, the calls with identical right answers out of those that both were asked."""
    names = names_of(agreement)

    def cell(first: int, second: int) -> str:
        counts = agreement.pairs.get((min(first, second), max(first, second)))
        return f"{counts[Relation.IDENTICAL]:,}/{counts.total():,}" if counts else "-"

    return [[name, *(cell(row, column) for column in range(len(names)))] for row, name in enumerate(names)]


def pair_rows(agreement: Agreement) -> list[list[str]]:
    names = names_of(agreement)
    return [
        [f"{names[first]}, {names[second]}", *(f"{counts[kind]:,}" for kind in Relation)]
        for (first, second), counts in agreement.pairs.items()
    ]


def problems(agreement: Agreement) -> list[str]:
    runs = zip(names_of(agreement), agreement.runs, strict=True)
    return [f"{name}: {problem}" for name, run in runs for problem in summary.problems(Report(run))]


def evidence_lines(agreement: Agreement) -> list[str]:
    """For each pair, the calls that both were asked, and every limit on them."""
    names, lines = names_of(agreement), []
    for pair, evidence in agreement.evidence.items():
        pin = ["--corpus", str(corpus)] if (corpus := agreement.runs[pair[0]].corpus) else []
        limits = shell([*as_flags(limits_of(evidence.declaration)), *pin])
        who = " and ".join(names[place] for place in pair)
        counts = "; ".join(summary.evidence_lines(evidence)) or "no call"
        lines.append(f"asked of both {who}{f' ({limits})' if limits else ''}: {counts}")
    return summary.at_most(lines, "pair")


def conclusion(agreement: Agreement) -> str:
    names = names_of(agreement)
    if wrong := [name for name, run in zip(names, agreement.runs, strict=True) if run.failures]:
        return f"{listing(wrong)} {'is' if len(wrong) == 1 else 'are'} wrong"
    if problems(agreement):
        return f"{listing(names)} could not be compared in full"
    if not agreement.groups:
        return f"{listing(names)} give identical answers"
    strict = ", but --identical allows none" if agreement.must_be_identical else ""
    return f"{listing(names)} differ only as their declarations allow{strict}"


def report_lines(agreement: Agreement, notes: Sequence[str] = ()) -> Iterator[str]:
    blocks = terminal.fitting(_group_lines(agreement, group) for group in agreement.groups)
    yield from (line for block in blocks for line in block)
    rest = [
        f"{clip(_heading(agreement, group), 240)}; smallest: {summary.call_name(example_of(group).outcome)}"
        for group in agreement.groups[len(blocks) :]
    ]
    yield from [*summary.at_most(rest, "group"), ""] if rest else ()
    yield from _table([["identical/asked", *names_of(agreement)], *matrix(agreement)])
    yield ""
    yield from _table([["pair", *KIND_HEADINGS], *pair_rows(agreement)])
    yield ""
    yield from [*evidence_lines(agreement), *notes]
    yield from (f"FAIL {problem}" for problem in problems(agreement))
    yield f"{'PASS' if agreement.passed else 'FAIL'} {conclusion(agreement)}"


def _group_lines(agreement: Agreement, group: DifferenceGroup) -> list[str]:
    return [
        _heading(agreement, group),
        f"  smallest: {summary.call_name(example_of(group).outcome)}",
        *indented(_example_lines(agreement, group), 4),
        *indented(remarks(agreement, group), 2),
        "",
    ]


def _heading(agreement: Agreement, group: DifferenceGroup) -> str:
    return f"{'FAIL ' if agreement.fails(group) else ''}{headline(agreement, group)}"


def _example_lines(agreement: Agreement, group: DifferenceGroup) -> Iterator[str]:
    example = example_of(group)
    outcome, declaration = example.outcome, agreement.runs[example.lead].declaration
    if story := story_of(outcome.call):
        yield f"after: {story}"
    yield from explanation_lines(
        explain(outcome.call, outcome.expectation or {}, declaration, [example.row], BRIEF)
    )
    yield from _table([["candidate", "verdict", "answer", "exact"], *answer_rows(agreement, example)])
    if outcome.verdict.fails and outcome.reply and outcome.reply.kind == "result":
        yield f"{names_of(agreement)[example.lead]}: {clip(outcome.detail)}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def render_json(agreement: Agreement, seed: int | None) -> str:
    names = [run.candidate for run in agreement.runs]
    candidates = [
        {
            "name": run.candidate,
            "declaration": run.declaration.as_dict(),
            "counts": {verdict.value: count for verdict, count in run.counts.items()},
            "missing": run.missing,
            "stopped": run.stopped,
        }
        for run in agreement.runs
    ]
    pairs = [
        {"candidates": [names[place] for place in pair]}
        | {kind.value: counts[kind] for kind in Relation}
        | _evidence_entry(agreement, pair)
        for pair, counts in agreement.pairs.items()
    ]
    return json_report.dump(
        {
            "knncheck": __version__,
            "format": json_report.FORMAT,
            "passed": agreement.passed,
            "identical": agreement.must_be_identical,
            "seed": seed,
            "candidates": candidates,
            "pairs": pairs,
            "groups": [_group_entry(agreement, group, names) for group in agreement.groups],
        }
    )


def _evidence_entry(agreement: Agreement, pair: Pair) -> dict[str, Any]:
    if not (evidence := agreement.evidence.get(pair)):
        return {}
    counts = {"operations": evidence.operations, "metrics": evidence.metrics}
    pin = {"corpus": corpus} if (corpus := agreement.runs[pair[0]].corpus) else {}
    return {"evidence": counts | {"limits": limits_of(evidence.declaration) | pin}}


def _group_entry(agreement: Agreement, group: DifferenceGroup, names: Sequence[str]) -> dict[str, Any]:
    example = example_of(group)
    answers = [
        {"candidate": names[place], "answer": row[2], "exact": row[3]} | json_report.call_entry(outcome)
        for (place, outcome), row in zip(
            example.answers.items(), answer_rows(agreement, example), strict=True
        )
    ]
    calls = (next(iter(each.values())) for each in group.calls)
    return {
        "kind": group.kind.value,
        "fails": agreement.fails(group),
        "candidates": [names[place] for place in group.candidates],
        "reasons": group.reasons,
        "cause": group.finding and group.finding.cause,
        "same_wrong_answer": group.alike,
        "calls": [{"id": each.case.id, "call": each.index, "op": each.call.op} for each in calls],
        "smallest": {"row": example.row, "answers": answers},
    }


def declared(agreement: Agreement) -> list[tuple[str, str]]:
    runs = zip(names_of(agreement), agreement.runs, strict=True)
    return [(name, shell(as_flags(run.declaration.as_dict()))) for name, run in runs]
