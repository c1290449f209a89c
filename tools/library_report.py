"""Judges every library that has an adapter, and writes docs/libraries.md from what was measured.

    python tools/library_report.py [--out FILE] [--every N] [ADAPTER ...]

Exits 1, and writes nothing, if the second opinion cannot confirm a failure: that may be a false alarm.
"""

import argparse
import json
import platform
import sys
import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from knn_conformance.answers import golden
from knn_conformance.atomic import write_text
from knn_conformance.corpus.fresh import fresh_cases
from knn_conformance.corpus.tailored.choosing import case_named
from knn_conformance.errors import KnncheckError
from knn_conformance.guest.recipes import RECIPE, is_recipe
from knn_conformance.results import Outcome, Run, Verdict
from knn_conformance.shrink import shrink
from knn_conformance.spec.cases import CORPUS_VERSION, Call, Case
from knn_conformance.spec.declaration import Declaration, as_flags
from library_runs import (
    LIBRARIES,
    UNCONFIRMED,
    Group,
    groups,
    judge,
    library_session,
    second_opinion_on,
    tailored,
    versions,
)

PAGE = Path(__file__).parent.parent / "docs" / "libraries.md"
STRICTER_CLAIMS = ({"arithmetic": "direct"}, {"range": "full"})
WIDTH = 110
MOST_LINES = 6
SMALL_INPUT = 160
SEED = 1
# Tailored cases that show a fault too rare for a sample to meet.
ALWAYS_ASKED = {"sklearn-ball-tree": ["search-braycurtis-d2-n256-q32-k130-sorted-among-0"]}
# Clearer inputs than shrinking finds. Each is judged afresh before it is shown.
_CLUMPS = [[81, 50]] * 16 + [[64, 1]] * 15 + [[64, 0]] * 15 + [[65, 1]] * 15
EXAMPLES = {
    "wrong under the braycurtis metric": Call(
        "search", {"z": [[5, 4]], "x": _CLUMPS, "k": 1, "metric": {"name": "braycurtis"}}
    )
}

INTRODUCTION = """\
# Libraries

This page shows what knncheck finds in each library that has an [adapter](adapters.md). To see for yourself,
run `knncheck run --adapter NAME`. The faults of vector stores are under
[Real indexes](indexes.md#faults-in-current-releases) and [pgvector](pgvector-adapters.md#what-they-found).

Each adapter was asked all the stored cases, {tailored} [tailored cases](tailored.md) and {fresh:,} fuzzed
ones, on {machine} with corpus version {corpus}. The table counts the calls that it claims. The command
`python tools/library_report.py --every {every} --fresh {fresh}` writes this page.

The failures were checked again by `tools/second_opinion.py`, which works in 300 bits and shares no code with
the judge. It confirmed every failure of a tailored case, and at least one of each kind among the others.
Each kind is shown once, with its number of calls in each adapter and a small input. Rows and queries count
from 0, and the right answer is given as the nearest double.
"""

HEADINGS = {
    "Faults": "These answers are wrong under the adapter's own declaration, whatever the ties and rounding.",
    "Refusals": "These are errors on input that the profile allows. They fail a run, but mislead nobody.",
    "Trade-offs": "These stored cases fail only if you make a stricter claim than the adapter does.",
}

# What lies behind a library's fault, where its example does not show that.
NOTES = {
    ("sklearn", "wrong density"): "The sum over a tree of several leaves loses digits.",
    ("sklearn", "wrong under the cosine metric"): "A very short vector is taken for zero.",
    ("sklearn", "wrong under the haversine metric"): "A radius above π loses rows.",
    ("sklearn", "wrong under the braycurtis metric"): (
        "This distance breaks the triangle inequality, by which the ball tree prunes."
    ),
    ("sklearn", "answers with no row in range"): "With integer targets, the NaN is cast to an integer.",
    ("faiss", "wrong under the jaccard metric"): "A row of zeros is never found by a query of zeros.",
}


class Doubt(Exception):
    """Failures that may be false alarms."""


@dataclass(frozen=True)
class Entry:
    adapter: str
    declaration: Declaration
    heading: str
    title: str
    group: Group
    example: Outcome


@dataclass(frozen=True)
class Measured:
    name: str
    runs: tuple[Run, Run, Run]
    """Of the stored, tailored and fuzzed cases."""
    entries: list[Entry]


def measure(name, every, fresh_count):
    entries = []
    with library_session(name) as session:
        stored = judge(session)
        own = stored.declaration
        fresh = islice(fresh_cases(own, session.present, SEED), fresh_count)
        sample = [*tailored(session, every), *map(case_named, ALWAYS_ASKED.get(name, ()))]
        runs = stored, judge(session, {case.id: case for case in sample}.values()), judge(session, fresh)
        if problem := stored.missing or [run.stopped for run in runs if run.stopped]:
            raise KnncheckError(f"{name} was not judged in full: {problem}")
        own_groups = groups([outcome for run in runs for outcome in run.failures], own)
        for group in own_groups:
            heading = "Refusals" if group.outcomes[0].verdict == Verdict.REFUSED else "Faults"
            entries.append(_entry(session, own, heading, group.kind.partition(":")[0], group))
        for keys in STRICTER_CLAIMS:
            if own.replace(**keys) != own:
                entries += _trade_offs(session, keys, stored, {group.kind for group in own_groups})
    return Measured(name, runs, entries)


def _trade_offs(session, keys, own_run, own_kinds):
    """The failures that a stricter claim adds, as one entry or none."""
    # The range only decides which calls are asked.
    unasked = {each.case.id: each.case for each in own_run.outcomes if each.detail == "needs range full"}
    stricter = judge(session, unasked.values() if "range" in keys else None, **keys)
    failed = {(outcome.case.id, outcome.index) for outcome in own_run.failures}
    added = [outcome for outcome in stricter.failures if (outcome.case.id, outcome.index) not in failed]
    # Errors of cancellation come in every size, and the least are within the second opinion's bounds.
    new = [
        group for group in groups(added, stricter.declaration) if group.kind not in {UNCONFIRMED, *own_kinds}
    ]
    if not new:
        return []
    shown = next((group for group in new if group.kind == "a farther row comes first"), new[0])
    entry = _entry(session, stricter.declaration, "Trade-offs", f"Under `{' '.join(as_flags(keys))}`", shown)
    return [replace(entry, group=Group(shown.kind, tuple(chain(*(group.outcomes for group in new)))))]


def _entry(session, declaration, heading, title, group):
    by_size = sorted(group.outcomes, key=_size)
    if group.kind == UNCONFIRMED:
        raise Doubt("\n".join(f"{session.name}: {outcome.case.id}: {outcome.detail}" for outcome in by_size))
    example = next(outcome for outcome in by_size if second_opinion_on(outcome, declaration))
    return Entry(session.name, declaration, heading, title, group, example)


def _smallest(entry):
    if _size(entry.example) <= SMALL_INPUT:
        return entry.example
    with library_session(entry.adapter) as session:
        if call := EXAMPLES.get(entry.group.kind):
            shrunk = next(iter(judge(session, [Case("generic/known/fault", "", (call,))]).failures), None)
        else:
            shrunk = shrink(session, entry.declaration, entry.example)
    # Shrinking holds the verdict, and so can stray to another fault.
    return (
        shrunk
        if shrunk and groups([shrunk], entry.declaration)[0].kind == entry.group.kind
        else entry.example
    )


def _size(outcome):
    """About how many characters its input takes. No large array is made to find out."""
    recipes = [value[RECIPE] for value in outcome.call.written.values() if is_recipe(value)]
    return len(str(outcome.call.written)) + sum(6 * each["rows"] * each.get("columns", 1) for each in recipes)


def summary(measurements):
    lines = [
        "| adapter | version | stored | tailored | fuzzed | wrong | refused | crash or timeout |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
    ]
    for each in measurements:
        counts = sum((run.counts for run in each.runs), Counter())
        numbers = [len(run.outcomes) - run.counts["unclaimed"] for run in each.runs]
        numbers += [counts["wrong"], counts["refused"], counts["crash"] + counts["timeout"]]
        version = ", ".join(f"{package} {number}" for package, number in versions(each.name).items())
        lines.append(f"| {each.name} | {version} | {' | '.join(f'{number:,}' for number in numbers)} |")
    return "\n".join(lines) + "\n"


def conventions(measurements):
    lines = [
        "## Conventions\n",
        "| adapter | where its [declaration](declaration.md) differs from the defaults |",
        "|---|---|",
    ]
    for each in measurements:
        keys = {
            key: value for key, value in each.runs[0].declaration.changes().items() if key != "operations"
        }
        lines.append(f"| {each.name} | {'`' + ' '.join(as_flags(keys)) + '`' if keys else 'nowhere'} |")
    return "\n".join(lines) + "\n"


def section(heading, measurements):
    alike = defaultdict(list)
    for entry in chain.from_iterable(each.entries for each in measurements):
        if entry.heading == heading:
            alike[entry.title if heading == "Trade-offs" else entry.group.kind].append(entry)
    items = [item(entries) for entries in alike.values()] or ["None was found.\n"]
    return "\n".join([f"## {heading}\n", f"{HEADINGS[heading]}\n", *items])


def item(entries):
    """One kind of failure, in each adapter that has it."""
    shown = min(entries, key=lambda entry: _size(entry.example))
    counts = ", ".join(f"{entry.adapter} ({len(entry.group.outcomes):,})" for entry in entries)
    operations = dict.fromkeys(f"`{name}`" for entry in entries for name in entry.group.operations)
    title = shown.title[0].upper() + shown.title[1:]
    text = f"- **{title}**, in calls of {', '.join(operations)}: {counts}."
    text += f" {note}" if (note := NOTES.get((shown.adapter.partition("-")[0], shown.title))) else ""
    text += f" The example is from {shown.adapter}." * (len(entries) > 1)
    filled = textwrap.fill(text, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return f"{filled}\n\n{textwrap.indent(example_of(shown), '  ')}\n"


def example_of(entry):
    outcome = _smallest(entry)
    call, reply = outcome.call, outcome.reply
    lines = [f"{call.op}({', '.join(f'{name}={_spelt(value)}' for name, value in call.args.items())})"]
    if outcome.row is not None and len(call.args.get("z", call.args["x"])) > 1:
        lines.append(f"for query {outcome.row}")
    if outcome.expectation.get("refusal") == "due":
        lines.append("right: a refusal")
    else:
        lines.append(f"right: {json.dumps(_for_query(golden(call, outcome.expectation), outcome.row))}")
    got = json.dumps(_for_query(reply.result, outcome.row)) if reply.kind == "result" else reply.message
    lines.append(f"got:   {got}")
    wrapped = (textwrap.fill(line, WIDTH, subsequent_indent=" " * 7, max_lines=MOST_LINES) for line in lines)
    return "\n".join(["```text", *wrapped, "```"])


def _spelt(value):
    """A long array of few distinct rows is written as those rows, each with its count."""
    if len(text := json.dumps(value)) <= WIDTH or not isinstance(value, list):
        return text
    repeats = Counter(map(json.dumps, value))
    return min(text, "in some order, " + " + ".join(f"{n} × {row}" for row, n in repeats.items()), key=len)


def _for_query(result, row):
    if row is None:
        return result
    return {name: rows[row] for name, rows in result.items()} if isinstance(result, dict) else result[row]


def page(measurements, every, fresh_count):
    introduction = INTRODUCTION.format(
        machine=f"{platform.system()} {platform.machine()}",
        corpus=CORPUS_VERSION,
        tailored="all its" if every == 1 else f"one in {every} of its",
        fresh=fresh_count,
        every=every,
    )
    sections = [section(heading, measurements) for heading in HEADINGS]
    return "\n".join([introduction, summary(measurements), *sections, conventions(measurements)])


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("adapters", nargs="*", metavar="ADAPTER", help="default: every library")
    parser.add_argument("--out", type=Path, help=f"default: docs/{PAGE.name}, when every library is judged")
    parser.add_argument("--fresh", type=int, default=1000, metavar="N", help="fuzzed cases for each library")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask every N-th tailored case")
    options = parser.parse_args(argv)
    if options.adapters and not options.out:
        parser.error("a report of some libraries needs --out")
    try:
        measurements = []
        for name in options.adapters or LIBRARIES:
            print(f"judging {name}", file=sys.stderr)
            measurements.append(measure(name, options.every, options.fresh))
        write_text(options.out or PAGE, page(measurements, options.every, options.fresh))
    except Doubt as doubt:
        print(f"These failures were {UNCONFIRMED}:\n{doubt}", file=sys.stderr)
        return 1
    except KnncheckError as error:
        print(f"library_report: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
