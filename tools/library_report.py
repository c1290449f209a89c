"""Judges every library that has an adapter, and writes docs/libraries.md from what was measured.

    python tools/library_report.py [--out FILE] [ADAPTER ...]

Exits 1, and writes nothing, if the second opinion cannot confirm a failure: that may be a false alarm.
"""

import argparse
import json
import platform
import sys
import textwrap
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from knn_conformance.answers import golden
from knn_conformance.atomic import write_text
from knn_conformance.corpus.fresh import fresh_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.results import Outcome, Run, Verdict
from knn_conformance.shrink import shrink
from knn_conformance.spec.cases import CORPUS_VERSION
from knn_conformance.spec.declaration import as_flags
from library_runs import (
    LIBRARIES,
    UNCONFIRMED,
    Group,
    groups,
    judge,
    library_session,
    second_opinion_on,
    versions,
)

PAGE = Path(__file__).parent.parent / "docs" / "libraries.md"
STRICTER_CLAIMS = ({"arithmetic": "direct"}, {"range": "full"})
WIDTH = 110
MOST_LINES = 20
SEED = 1

INTRODUCTION = """\
# Libraries

What `knncheck run --adapter NAME` finds in each library that has an [adapter](adapters.md). This page is
written by `python tools/library_report.py`, here on {machine} with corpus version {corpus}.

- **Conventions** are the adapter's [declaration](declaration.md), where it differs from the defaults.
- **Faults** are wrong answers under that declaration. No tie and no rounding explains them.
- **Refusals** are errors on input that the generic profile allows. They fail a run, but mislead nobody.
- **Trade-offs** show only under a claim that the adapter does not make: `--arithmetic direct` or
  `--range full`.

Faults and refusals come from the corpus and {fresh:,} fuzzed cases (seed {seed}); trade-offs from the corpus.
`tools/second_opinion.py`, which shares no code with the judge and works in 300 bits, checks each failure.
It finds the answer wrong or, for a fault named "ignores …", finds it right without that argument. Each kind
is shown with its smallest input, shrunk where that keeps the kind, and the exact answer as the nearest
double. Rows and queries count from 0.
"""


class Doubt(Exception):
    """Failures that may be false alarms."""


@dataclass(frozen=True)
class Entry:
    title: str
    group: Group
    example: Outcome
    evidence: str


@dataclass(frozen=True)
class Measured:
    name: str
    run: Run
    entries: dict[str, list[Entry]]
    """By heading."""


def measure(name, fresh_count):
    entries = {"Faults": [], "Refusals": [], "Trade-offs": []}
    with library_session(name) as session:
        run = judge(session)
        own = run.declaration
        fresh = judge(session, islice(fresh_cases(own, session.present, SEED), fresh_count))
        if problem := run.missing or run.stopped or fresh.stopped:
            raise KnncheckError(f"{name} was not judged in full: {problem}")
        own_groups = groups(run.failures + fresh.failures, own)
        for group in own_groups:
            heading = "Refusals" if group.outcomes[0].verdict == Verdict.REFUSED else "Faults"
            entries[heading].append(_entry(session, own, group.kind.partition(":")[0], group))
        for keys in STRICTER_CLAIMS:
            if own.replace(**keys) != own:
                entries["Trade-offs"] += _trade_offs(session, keys, run, {group.kind for group in own_groups})
    return Measured(name, run, entries)


def _trade_offs(session, keys, own_run, own_kinds):
    """The failures that a stricter claim adds, as one entry or none."""
    stricter = judge(session, **keys)
    failed = {(outcome.case.id, outcome.index) for outcome in own_run.failures}
    added = [outcome for outcome in stricter.failures if (outcome.case.id, outcome.index) not in failed]
    # Errors of cancellation come in every size, and the least are within the second opinion's bounds.
    new = [
        group for group in groups(added, stricter.declaration) if group.kind not in {UNCONFIRMED, *own_kinds}
    ]
    if not new:
        return []
    shown = next((group for group in new if group.kind == "a farther row comes first"), new[0])
    entry = _entry(session, stricter.declaration, f"Under `{' '.join(as_flags(keys))}`", shown)
    return [replace(entry, group=Group(shown.kind, tuple(chain(*(group.outcomes for group in new)))))]


def _entry(session, declaration, title, group):
    by_size = sorted(group.outcomes, key=lambda outcome: len(str(outcome.call.args)))
    if group.kind == UNCONFIRMED:
        raise Doubt("\n".join(f"{session.name}: {outcome.case.id}: {outcome.detail}" for outcome in by_size))
    example = next(outcome for outcome in by_size if second_opinion_on(outcome, declaration))
    shrunk = shrink(session, declaration, example)
    # Shrinking holds the verdict, and so can stray to another fault.
    if shrunk and groups([shrunk], declaration)[0].kind == group.kind:
        example = shrunk
    return Entry(title, group, example, second_opinion_on(example, declaration).evidence)


def summary(measurements):
    lines = [
        "| adapter | version | pass | admissible | unclaimed | wrong | refused | crash or timeout |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
    ]
    for each in measurements:
        counts = each.run.counts
        numbers = [counts[verdict] for verdict in ("pass", "admissible", "unclaimed", "wrong", "refused")]
        numbers.append(counts["crash"] + counts["timeout"])
        version = ", ".join(f"{package} {number}" for package, number in versions(each.name).items())
        lines.append(f"| [{each.name}](#{each.name}) | {version} | {' | '.join(map(str, numbers))} |")
    return "\n".join(lines) + "\n\nThe counts are of the corpus's calls, under each adapter's declaration.\n"


def section(measured):
    keys = {key: value for key, value in measured.run.declaration.changes().items() if key != "operations"}
    conventions = f"`{' '.join(as_flags(keys))}`" if keys else "the defaults"
    parts = [f"## {measured.name}\n", f"Conventions: {conventions}.\n"]
    for heading, entries in measured.entries.items():
        if entries or heading == "Faults":
            parts += [f"### {heading}\n", *(map(item, entries) if entries else ["None found.\n"])]
    return "\n".join(parts)


def item(entry):
    outcome = entry.example
    call, reply = outcome.call, outcome.reply
    arguments = [f"{name} = {json.dumps(call.written[name])}" for name in call.operation.arguments]
    lines = [call.op, *(f"  {argument}" for argument in arguments)]
    if outcome.row is not None and len(call.args.get("z", call.args["x"])) > 1:
        lines.append(f"for query {outcome.row}")
    if outcome.expectation.get("refusal") == "due":
        lines.append("right: a refusal")
    else:
        lines.append(f"right: {json.dumps(_for_query(golden(call, outcome.expectation), outcome.row))}")
    got = json.dumps(_for_query(reply.result, outcome.row)) if reply.kind == "result" else entry.evidence
    lines.append(f"got:   {got}")
    wrapped = (textwrap.fill(line, WIDTH, subsequent_indent=" " * 7, max_lines=MOST_LINES) for line in lines)
    block = textwrap.indent("\n".join(["```text", *wrapped, "```"]), "  ")
    count = len(entry.group.outcomes)
    operations = ", ".join(f"`{name}`" for name in entry.group.operations)
    title = entry.title[0].upper() + entry.title[1:]
    return f"- **{title}**: {count} call{'s' * (count != 1)} of {operations}.\n\n{block}\n"


def _for_query(result, row):
    if row is None:
        return result
    return {name: rows[row] for name, rows in result.items()} if isinstance(result, dict) else result[row]


def page(measurements, fresh_count):
    machine = f"{platform.system()} {platform.machine()}"
    introduction = INTRODUCTION.format(machine=machine, corpus=CORPUS_VERSION, fresh=fresh_count, seed=SEED)
    return "\n".join([introduction, summary(measurements), *map(section, measurements)])


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("adapters", nargs="*", metavar="ADAPTER", help="default: every library")
    parser.add_argument("--out", type=Path, help=f"default: docs/{PAGE.name}, when every library is judged")
    parser.add_argument("--fresh", type=int, default=1000, metavar="N", help="fuzzed cases for each library")
    options = parser.parse_args(argv)
    if options.adapters and not options.out:
        parser.error("a report of some libraries needs --out")
    try:
        measurements = []
        for name in options.adapters or LIBRARIES:
            print(f"judging {name}", file=sys.stderr)
            measurements.append(measure(name, options.fresh))
        write_text(options.out or PAGE, page(measurements, options.fresh))
    except Doubt as doubt:
        print(f"These failures were {UNCONFIRMED}:\n{doubt}", file=sys.stderr)
        return 1
    except KnncheckError as error:
        print(f"library_report: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
