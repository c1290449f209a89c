"""`knncheck fuzz`: judge a candidate on fresh cases."""

import argparse
from dataclasses import replace
from itertools import islice

from knn_conformance.cli import candidates, case_options, output, shrinking
from knn_conformance.cli.interruption import Interruption
from knn_conformance.command_lines import shell
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.settings import seconds
from knn_conformance.reports.report import Report

DEFAULT_CASES = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cases", "With both limits, the first that is reached ends the run.")
    case_options.add_seed_argument(group)
    group.add_argument(
        "--cases", "--count", type=int, metavar="N", help=f"how many cases to ask (default {DEFAULT_CASES})"
    )
    group.add_argument("--seconds", "--time", metavar="SECONDS", help="how long to run")
    shrinking.add_arguments(group)
    output.add_report_arguments(parser)
    candidates.add_candidate_arguments(parser)


def main(options: argparse.Namespace) -> int:
    from knn_conformance.corpus.fresh import fuzzed_cases
    from knn_conformance.gate.judging import diagnosed, nothing_asked, was_asked
    from knn_conformance.judge.fuzz import Fuzzer
    from knn_conformance.judge.runner import operations_present

    if options.cases is not None and options.cases < 1:
        raise KnncheckError(f"--cases must be at least 1, not {options.cases}")
    limit = None if options.seconds is None else seconds("--seconds", options.seconds)
    count = options.cases or (DEFAULT_CASES if limit is None else None)
    seed = case_options.announced_seed(options)
    output.check_paths(options)
    shrinking.check_folder(options.out)

    fuzzer = run = None
    with Interruption() as interruption:
        with interruption.allowed(), candidates.started(options) as started:
            present = operations_present(started.candidate, started.declaration)
            cases = islice(fuzzed_cases(started.declaration, present, seed) if present else (), count)
            fuzzer = Fuzzer(started.candidate, started.declaration, cases)
            with output.progress(count) as progress:
                run = fuzzer.run(limit, progress)
            if not was_asked(run):
                raise nothing_asked(run)
            if run.failures:
                run = diagnosed(run, started.candidate)
                for step in shrinking.steps(run, started):
                    run = step
        if fuzzer is None:
            return interruption.without_verdict()
        run = run or fuzzer.so_far()
        if interruption.reason and not run.failures:
            return interruption.without_verdict()

        report = Report(replace(run, stopped=run.stopped or interruption.reason))
        repeat = ["knncheck", "fuzz", *started.words, "--seed", str(seed), "--cases", str(fuzzer.done)]
        notes = [f"repeat: {shell(repeat)}"]
        try:
            notes += shrinking.save(report, started.words, options.out)
        finally:
            output.publish(options, [report], notes)
        return interruption.status(report.passed)
