"""`knncheck agree`: find where candidates differ, and who is right."""

import argparse
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice

from knn_conformance.agree.asking import SideBySide
from knn_conformance.agree.claims import common_claims
from knn_conformance.agree.comparison import compare_runs
from knn_conformance.agree.differences import Agreement
from knn_conformance.cli import candidates, case_options, output
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.judging import (
    asks_the_corpus,
    diagnosed,
    nothing_asked,
    nothing_passed,
    require_enough_calls,
    was_asked,
)
from knn_conformance.gate.plan import Plan, Started
from knn_conformance.gate.selection import Selection, load, tailored
from knn_conformance.judge.evidence import is_answered_rightly
from knn_conformance.reports import agreement as report
from knn_conformance.results import Candidate, Run
from knn_conformance.spec.cases import Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import operations_of

MAX_FUZZED = 100_000
_IN_COMMON = "they need an operation, a metric and a number of dimensions in common, and indexes a kind of id"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--identical",
        action="store_true",
        help="also fail differences that are allowed, down to the last bit",
    )
    cases = parser.add_argument_group(
        "cases", "By default, the built-in cases, and larger ones made for what the candidates share."
    )
    case_options.add_selection_arguments(cases)
    cases.add_argument(
        "--fuzz", type=int, metavar="N", help="ask N random cases instead, after any --fixtures"
    )
    case_options.add_seed_argument(cases)
    output.add_report_arguments(parser, ["json", "html"])
    candidates.add_candidate_arguments(parser)


def main(options: argparse.Namespace) -> int:
    seed = _seed(options)
    output.check_paths(options)
    plans = candidates.plans(options)
    if len(plans) < 2:
        raise KnncheckError("agree takes two or more candidates", "name them here, or in the settings")

    with ExitStack() as stack:
        started = _start_together(stack, options, plans)
        names = _names(started)
        _require_one_profile(started, names)
        entrants = [(each.candidate, each.declaration) for each in started]
        plan = _shared_plan(started, options)
        loaded = []
        if options.fixtures or not options.fuzz:
            loaded += load(plan, started[0].declaration.profile, strays=True)
            loaded += tailored(plan, common_claims(entrants), options.only)
        if seed is not None:
            loaded += _fuzzed(entrants, options.fuzz, seed)
        cases = Selection(loaded, options.only).chosen()
        asking = SideBySide(entrants, cases)
        with output.progress(len(cases)) as progress:
            runs = asking.run(progress)
        runs = [
            replace(run, candidate=name, corpus=plan.corpus) for run, name in zip(runs, names, strict=True)
        ]
        _require_a_shared_call(runs)
        pairs = zip(runs, started, strict=True)
        runs = [diagnosed(run, each.candidate) if run.failures else run for run, each in pairs]

    agreement = replace(compare_runs(runs, asking.relations), must_be_identical=options.identical)
    if agreement.passed and not (options.only or options.fuzz):
        _require_evidence(agreement, plan, cases)

    notes = [] if seed is None else [f"the same cases again: --fuzz {options.fuzz} --seed {seed}"]
    documents = {"json": report.render_json(agreement, seed)} if options.json else {}
    if options.html:
        from knn_conformance.reports import agreement_html  # Loads the reference.

        documents["html"] = agreement_html.render(agreement, notes)
    output.deliver(options, list(report.report_lines(agreement, notes)), documents)
    return 0 if agreement.passed else 1


def _seed(options: argparse.Namespace) -> int | None:
    if options.fuzz is None:
        if options.seed is not None:
            raise KnncheckError("--seed is the seed of fresh cases", "ask for them with --fuzz N")
        return None
    if not 1 <= options.fuzz <= MAX_FUZZED:
        raise KnncheckError(f"--fuzz takes 1 to {MAX_FUZZED:,} cases, not {options.fuzz}")
    return case_options.announced_seed(options)


def _start_together(stack: ExitStack, options: argparse.Namespace, plans: Sequence[Plan]) -> list[Started]:
    """Each is launched before the one ahead of it is waited for."""
    later: list[Started] = []

    def start_the_rest() -> None:
        later.extend(_start_together(stack, options, plans[1:]))

    if not plans:
        return []
    return [stack.enter_context(candidates.started(options, plans[0], start_the_rest)), *later]


def _names(started: Sequence[Started]) -> list[str]:
    """Its name in the settings or its own, unless another has that too."""
    names = [each.plan.name or each.candidate.name for each in started]
    names = [
        each.plan.source.value if names.count(name) > 1 else name
        for name, each in zip(names, started, strict=True)
    ]
    return [
        f"{name} #{place}" if names.count(name) > 1 else name for place, name in enumerate(names, start=1)
    ]


def _require_one_profile(started: Sequence[Started], names: Sequence[str]) -> None:
    profiles = [each.declaration.profile for each in started]
    if len(set(profiles)) > 1:
        listed = ", ".join(f"{name} follows {each}" for name, each in zip(names, profiles, strict=True))
        raise KnncheckError("candidates of different profiles cannot be compared", listed)


def _shared_plan(started: Sequence[Started], options: argparse.Namespace) -> Plan:
    """For the cases given, or else all that the settings give any of the candidates."""
    paths = options.fixtures or dict.fromkeys(path for each in started for path in each.plan.fixtures)
    corpus = min(filter(None, (each.plan.corpus for each in started)), default=None)
    deep = options.deep or any(each.plan.deep for each in started)
    return replace(started[0].plan, fixtures=tuple(paths), corpus=corpus, deep=deep)


def _fuzzed(entrants: Sequence[tuple[Candidate, Declaration]], count: int, seed: int) -> list[Case]:
    """Cases within the claims of each pair in turn."""
    from knn_conformance.corpus.fresh import fuzzed_cases

    streams = []
    for number, claims in enumerate(common_claims(entrants)):
        with suppress(KnncheckError):  # These claims leave no case.
            streams.append(fuzzed_cases(claims, claims.claimed_operations, seed + number))
    if not streams:
        raise _nothing_shared()
    return list(islice((case for turn in zip(*streams, strict=False) for case in turn), count))


def _require_a_shared_call(runs: Sequence[Run]) -> None:
    for run in runs:
        if not was_asked(run):
            raise nothing_asked(run)
    askings = Counter((each.case.id, each.index) for run in runs for each in run.outcomes if each.reply)
    if max(askings.values()) < 2:
        raise _nothing_shared()


def _require_evidence(agreement: Agreement, plan: Plan, cases: Sequence[Case]) -> None:
    """A pass speaks of each pair whose claims overlap, so it rests on the calls that both were asked."""
    for place, run in enumerate(agreement.runs):
        if not any(map(is_answered_rightly, run.outcomes)):
            raise nothing_passed(run)
        if asks_the_corpus(plan, cases) and not any(place in pair for pair in agreement.evidence):
            raise KnncheckError(
                f"{run.candidate} shares no claim with another candidate, so there is no verdict", _IN_COMMON
            )
    for pair, evidence in agreement.evidence.items():
        names = " and ".join(agreement.runs[place].candidate for place in pair)
        claimed = evidence.declaration.claimed_operations
        lacking = tuple(name for name in operations_of(evidence.declaration.profile) if name not in claimed)
        require_enough_calls(
            Run(f"both {names}", evidence.declaration, (), absent=lacking), evidence, plan, cases
        )


def _nothing_shared() -> KnncheckError:
    return KnncheckError(
        "no call lies within the claims of two candidates, so there is nothing to compare",
        _IN_COMMON,
    )
