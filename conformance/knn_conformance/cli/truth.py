"""`knncheck truth`: writes the exact neighbours, outlier factors or densities of the user's own data."""

import argparse
import sys
from typing import Any

from knn_conformance import bulk
from knn_conformance.cli.data_options import add_data_arguments, key_options, long_work, metric_options
from knn_conformance.cli.key_options import add_keys
from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import printable
from knn_conformance.reports import terminal
from knn_conformance.spec.declaration import KEYS

_LOF_KEYS = ("ties", "lof_duplicates")
_DENSITY_FLAGS = ("--kernel", "--sample-weights")
_STORED_AS = {"--scales": "column_scales", "--ids": "id_column"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="a .npz, .hdf5, .ivecs or big-ann .ibin file, or a long table: .csv, .tsv, .jsonl or .parquet",
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--lof", action="store_true", help="write each row's or query's local outlier factor, not neighbours"
    )
    instead.add_argument(
        "--density", type=float, metavar="H", help="write the kernel density of bandwidth H, not neighbours"
    )
    add_keys(parser, "with --lof", _LOF_KEYS)
    group = parser.add_argument_group("with --density")
    kernels = KEYS["kernels"].values
    group.add_argument("--kernel", metavar="NAME", help=f"{', '.join(kernels)} (default: {kernels[0]})")
    group.add_argument("--sample-weights", metavar="FILE", help="a weight for each training row")


def main(options: argparse.Namespace) -> int:
    work = _lof if options.lof else _neighbours if options.density is None else _density
    if options.k is None and work is not _density:
        raise KnncheckError("k is not given", "pass -k, as in -k 10")
    with long_work() as show:
        summary = work(options, {"out": options.out, "threads": options.threads, "progress": show})
    terminal.write([printable(f"wrote {options.out}: {summary}")], sys.stdout)
    return 0


def _refuse(options: argparse.Namespace, work: str, *flags: str) -> None:
    for flag in flags:
        name = _STORED_AS.get(flag, flag.lstrip("-").replace("-", "_"))
        if getattr(options, name) is not None:
            raise KnncheckError(f"{flag} does not apply to {work}")


def _key_flags(options: argparse.Namespace) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name in key_options(options)]


def _neighbours(options: argparse.Namespace, common: dict[str, Any]) -> str:
    _refuse(options, "neighbours, which come with every tied row", "--ties", "--lof-duplicates")
    _refuse(options, "neighbours", *_DENSITY_FLAGS)
    found = bulk.truth(
        options.train,
        options.queries,
        options.k,
        tie_sets=False,
        scheduler=options.scheduler,
        **metric_options(options),
        **key_options(options),
        **common,
    )
    count, tied = len(found.indices), int(found.has_choice.sum())
    short = int((found.counts < options.k).sum())
    summary = f"{count:,} × {options.k} neighbours; ties leave a choice for {tied:,} of the queries"
    return summary + (f"; the filter leaves fewer rows for {short:,}" if short else "")


def _lof(options: argparse.Namespace, common: dict[str, Any]) -> str:
    _refuse(options, "--lof", "--scheduler", *_DENSITY_FLAGS, *_key_flags(options))
    rules = {name: KEYS[name].parse(value) for name in _LOF_KEYS if (value := getattr(options, name))}
    factors = bulk.lof(
        options.train, options.k, queries=options.queries, **metric_options(options), **rules, **common
    )
    return f"bounds on {len(factors.low):,} outlier factors"


def _density(options: argparse.Namespace, common: dict[str, Any]) -> str:
    _refuse(
        options, "--density", "-k", "--metric", "-p", "--scales", "--scheduler", "--ties", "--lof-duplicates"
    )
    _refuse(options, "--density", "--bytes-are", "--box", "--inverse-covariance", *_key_flags(options))
    given = {"kernel": options.kernel, "sample_weights": options.sample_weights}
    given = {name: value for name, value in given.items() if value is not None}
    found = bulk.density(options.train, options.queries, options.density, **given, **common)
    return f"bounds on {len(found.density.low):,} densities"
