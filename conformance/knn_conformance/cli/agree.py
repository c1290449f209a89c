"""`knncheck agree`: find where candidates differ, and who is right."""

import argparse
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice

from knn_conformance.agree.asking import Expectations, run_all
from knn_conformance.agree.claims import common_claims
from knn_conformance.agree.comparison import compare_runs
from knn_conformance.cli import candidates, case_options, output
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.judging import diagnosed, nothing_asked, require_evidence, was_asked
from knn_conformance.gate.plan import Plan, Started
from knn_conformance.gate.selection import Selection, load, tailored
from knn_conformance.reports import agreement as report
from knn_conformance.results import Candidate, Run
from knn_conformance.spec.cases import Case
from knn_conformance.spec.declaration import Declaration

MAX_FUZZED = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--identical",
        action="store_true",
        help="also fail differences that are allowed, down to the last bit",
    )
    cases = parser.add_argument_group("cases", "By default, the fixtures.")
    case_options.add_selection_arguments(cases)
    cases.add_argument("--fuzz", type=int, metavar="N", help="this many fresh cases, after any --fixtures")
    case_options.add_seed_argument(cases)
    output.add_report_arguments(parser, ["json", "html"])
    candidates.add_candidate_arguments(parser)


def main(options: argparse.Namespace) -> int:
    seed = _seed(options)
    output.check_paths(options)
    plans = candidates.plans(options)
    if len(plans) < 2:
        raise KnncheckError("agree takes two or more candidates", "name them here, or in the settings")

    expectations = Expectations()
    with ExitStack() as stack:
        started = _start_together(stack, options, plans)
        names = _names(started)
        _require_one_profile(started, names)
        entrants = [(each.candidate, each.declaration) for each in started]
        loaded = [] if options.fuzz and not options.fixtures else _fixtures(started, entrants, options)
        if seed is not None:
            loaded += _fuzzed(entrants, options.fuzz, seed)
        cases = Selection(loaded, options.only).chosen()
        with output.progress(len(cases)) as progress:
            runs = run_all(entrants, cases, expectations, progress)
        runs = [replace(run, candidate=name) for run, name in zip(runs, names, strict=True)]
        _require_a_shared_call(runs)
        pairs = zip(runs, started, strict=True)
        runs = [diagnosed(run, each.candidate) if run.failures else run for run, each in pairs]

    agreement = replace(compare_runs(runs, cases, expectations), must_be_identical=options.identical)
    if agreement.passed and not (options.only or options.fuzz):
        for run, each in zip(runs, started, strict=True):
            plan = replace(each.plan, fixtures=tuple(options.fixtures) or each.plan.fixtures)
            require_evidence(run, plan, cases)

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


def _fixtures(
    started: Sequence[Started], entrants: Sequence[tuple[Candidate, Declaration]], options: argparse.Namespace
) -> list[Case]:
    """Those given, or else all that the settings give any of the candidates."""
    paths = options.fixtures or dict.fromkeys(path for each in started for path in each.plan.fixtures)
    corpus = min(filter(None, (each.plan.corpus for each in started)), default=None)
    plan = replace(started[0].plan, fixtures=tuple(paths), corpus=corpus, deep=options.deep)
    stored = load(plan, started[0].declaration.profile, strays=True)
    return [*stored, *tailored(plan, common_claims(entrants), options.only)]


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


def _nothing_shared() -> KnncheckError:
    return KnncheckError(
        "no call lies within the claims of two candidates, so there is nothing to compare",
        "they need an operation, a metric and a number of dimensions in common",
    )
