"""`knncheck audit`: judges stored answers, or a live candidate, on the user's own data."""

import argparse
from contextlib import ExitStack
from typing import Any

from knn_conformance import bulk
from knn_conformance.cli import candidates, output
from knn_conformance.cli.data_options import add_data_arguments, key_options, long_work, metric_options
from knn_conformance.cli.key_options import add_keys
from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import printable
from knn_conformance.reports.json_report import dump
from knn_conformance.spec.declaration import AVERAGES, KEYS
from knn_conformance.spec.operations import GENERIC, INDEX

LIVE_TIMEOUT = "3600"
_STATUS = {"pass": 0, "fail": 1, "no verdict": 2}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    group = parser.add_argument_group("neighbours")
    group.add_argument(
        "--answers",
        metavar="FILE",
        help="a line of k rows for each query, or a long table with a line for each query and neighbour",
    )
    group.add_argument(
        "--min-recall",
        dest="least_recall",
        type=float,
        metavar="R",
        help="for an approximate index: pass if at least this share of the true neighbours is found,"
        " in all and under each size of filter",
    )
    group.add_argument(
        "--distances-are",
        metavar="FORM",
        help="what the stored numbers are: plain, squared, similarities, complements (1 - dot product),"
        " counts (of differing bits), or ignored",
    )
    group.add_argument(
        "--distance-error",
        dest="loss",
        type=float,
        metavar="SHARE",
        help="for a store that quantises: how far a distance may be off, as a share of the data's extent",
    )
    group.add_argument(
        "--worst", type=int, default=5, metavar="N", help="explain this many wrong queries (default 5)"
    )
    group = parser.add_argument_group("models")
    group.add_argument("--labels", dest="label_file", metavar="FILE", help="a class for each training row")
    group.add_argument("--targets", metavar="FILE", help="a number, or several, for each training row")
    group.add_argument("--predictions", metavar="FILE", help="a label or a number for each query")
    group.add_argument(
        "--radius", type=float, metavar="R", help="in place of -k: predictions come from the rows within R"
    )
    group.add_argument("--probabilities", metavar="FILE", help="for each query, a column for each class")
    group.add_argument(
        "--outlier-scores", metavar="FILE", help="each row's or query's local outlier factor, negated or not"
    )
    group.add_argument(
        "--list-ties",
        action="store_true",
        help="judge nothing: only list the queries whose prediction depends on a tie or on rounding",
    )
    weightings = f"how a neighbour counts by its distance: {', '.join(KEYS['weights'].values)}"
    group.add_argument("--weights", dest="weighting", default="uniform", metavar="NAME", help=weightings)
    averages = f"how targets are averaged: {', '.join(AVERAGES)}"
    group.add_argument("--average", default="arithmetic", metavar="NAME", help=averages)
    add_keys(parser, "how the answers were computed", ("precision", "arithmetic"))
    add_keys(parser, "the model's rules", ("ties", "vote_ties", "zero_distance", "lof_duplicates"))
    candidates.add_candidate_arguments(parser, declaration=False)
    parser.add_argument(
        "--profile", choices=(GENERIC, INDEX), help="the profile of a candidate that does not declare one"
    )
    output.add_report_arguments(parser, ["json", "html"])
    parser.set_defaults(timeout=LIVE_TIMEOUT)


def main(options: argparse.Namespace) -> int:
    # Imported here, so that --help loads no NumPy.
    from knn_conformance.bulk.auditing.live import Live
    from knn_conformance.bulk.auditing.report import document, report_lines
    from knn_conformance.reports import audit_html

    output.check_paths(options)
    with long_work() as show, ExitStack() as stack:
        answers: Any = options.answers
        if _is_live(options):
            running = stack.enter_context(candidates.started(options))
            answers = Live(running.candidate, running.declaration, running.plan.launch.worker)
        result = bulk.audit(
            options.train,
            options.queries,
            answers,
            options.k,
            min_recall=options.least_recall,
            distances_are=options.distances_are,
            distance_error=options.loss,
            labels=options.label_file,
            targets=options.targets,
            predictions=options.predictions,
            probabilities=options.probabilities,
            outlier_scores=options.outlier_scores,
            weights=options.weighting,
            average=options.average,
            radius=options.radius,
            worst=options.worst,
            scheduler=options.scheduler,
            threads=options.threads,
            progress=show,
            **metric_options(options),
            **key_options(options),
            **candidates.declared_keys(options),
        )
    documents = {"json": dump(document(result))} if options.json else {}
    documents |= {"html": audit_html.render(result)} if options.html else {}
    output.deliver(options, map(printable, report_lines(result)), documents)
    if not (result.judged or options.list_ties):
        raise KnncheckError(
            "nothing was judged, so there is no verdict",
            "pass --predictions FILE or name a candidate; for the listing alone, pass --list-ties",
        )
    return 0 if options.list_ties else _STATUS[result.outcome]


def _is_live(options: argparse.Namespace) -> bool:
    """Whether a candidate is judged: one that is named or, with nothing else to do, that of the settings."""
    files = options.answers, options.predictions, options.probabilities, options.outlier_scores
    stored = any(each is not None for each in files)
    named = bool(options.sources or options.settings)
    has_model = options.label_file is not None or options.targets is not None
    if options.list_ties and (stored or named or not has_model):
        raise KnncheckError("--list-ties takes --labels or --targets, and nothing to judge")
    if named and stored:
        raise KnncheckError("give stored answers or a candidate, not both")
    if stored or options.list_ties:
        return False
    live = named or bool(candidates.settings_of(options).plans())
    if not (live or has_model):
        raise KnncheckError("there is nothing to judge", "pass --answers FILE, or name a candidate")
    return live
