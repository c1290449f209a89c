"""What `truth` and `audit` share: the options that name data and a metric, progress, and a tidy end."""

import argparse
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from knn_conformance.cli.progress import progress
from knn_conformance.escapes import printable
from knn_conformance.reports import terminal
from knn_conformance.spec.declaration import METRICS


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    data = parser.add_argument_group(
        "data",
        "npy, npz, CSV, TSV, JSON Lines, Parquet, fvecs, ivecs, bvecs, fbin, ibin, u8bin, i8bin or HDF5. "
        "FILE:NAME picks an array; FILE:A,B picks columns, and FILE:-A leaves one out.",
    )
    data.add_argument("--train", metavar="FILE", help="the rows to search")
    data.add_argument(
        "--queries",
        metavar="FILE",
        help="the points to look up (default: each training row among the others)",
    )
    data.add_argument("-k", type=int, help="how many neighbours")
    data.add_argument(
        "--metric",
        metavar="NAME",
        help=f"{', '.join(METRICS)} (default: the one that a file names, or else {METRICS[0]})",
    )
    data.add_argument("-p", type=float, help="the power for minkowski, which it selects")
    data.add_argument(
        "--scales",
        dest="column_scales",
        type=numbers,
        metavar="LIST",
        help="divide each column's differences by these",
    )
    data.add_argument(
        "--box", type=numbers, metavar="LIST", help="the period of each column, or one for them all"
    )
    data.add_argument(
        "--inverse-covariance", metavar="FILE", help="the matrix for mahalanobis, which it selects"
    )
    data.add_argument(
        "--bytes-are", choices=("bits", "numbers"), help="whether a byte is eight packed bits or one number"
    )
    data.add_argument("--scheduler", metavar="ADDRESS", help="search on this Dask cluster")
    data.add_argument("--threads", type=int, metavar="N", help="for the search (default: one per core)")
    keys = parser.add_argument_group("ids and filters")
    keys.add_argument(
        "--ids", dest="id_column", metavar="COLUMN", help="know the rows by these ids, numbers or text"
    )
    keys.add_argument("--query-ids", metavar="COLUMN", help="know the queries by these ids")
    keys.add_argument("--match", metavar="COLUMN", help="a query sees only rows with its own value here")
    keys.add_argument(
        "--where", metavar="CONDITION", help="only rows that meet this SQL condition exist: 'deleted = false'"
    )
    for side, option in (("train", "--train"), ("query", "--queries")):
        keys.add_argument(
            f"--{side}-columns",
            metavar="FILE",
            help=f"a table with those columns, if {option} has only vectors",
        )


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def metric_options(options: argparse.Namespace) -> dict[str, Any]:
    given = {key: value for key in ("box", "inverse_covariance") if (value := getattr(options, key))}
    return {
        "metric": {"name": options.metric, **given} if given else options.metric,
        "p": options.p,
        "scales": options.column_scales,
        "bytes_are": options.bytes_are,
    }


def key_options(options: argparse.Namespace) -> dict[str, Any]:
    names = ("query_ids", "match", "where", "train_columns", "query_columns")
    return {"ids": options.id_column} | {name: getattr(options, name) for name in names}


@contextmanager
def long_work() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows progress, and say on standard error what was read.

    SIGTERM unwinds as Ctrl-C does, so scratch files are removed.
    """
    from knn_conformance.bulk.files.reading import noting_inputs  # Here, so that --help loads no NumPy.

    with ExitStack() as stack, noting_inputs() as notes:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, previous)
        update: Callable[[int], None] | None = None

        def say_what_was_read() -> None:
            if notes:
                terminal.write(map(printable, dict.fromkeys(notes)), sys.stderr)
                notes.clear()

        def show(done: int, total: int) -> None:
            nonlocal update
            say_what_was_read()
            update = update or stack.enter_context(progress(total, "queries"))
            update(done)

        yield show
        say_what_was_read()
