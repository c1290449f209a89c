"""The options that choose cases, for every command that has them."""

import argparse
import os
import sys

from knn_conformance.errors import KnncheckError
from knn_conformance.gate.plan import PACKAGED

_SEEDS = 2**32


def add_selection_arguments(group: argparse._ActionsContainer) -> None:
    summaries = {
        ("--only", "GLOB"): "ask only matching cases: an id, a family such as generic/ties, or an operation",
        (
            "--fixtures",
            "PATH",
        ): f"ask this file or folder of cases; add {PACKAGED} to keep the built-in ones",
    }
    for (flag, metavar), summary in summaries.items():
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{summary}; repeatable")
    group.add_argument(
        "--deep", action="store_true", help="generate many more and larger cases, as for a nightly run"
    )


def add_seed_argument(group: argparse._ActionsContainer) -> None:
    summary = "the same seed gives the same random cases (default: random)"
    group.add_argument("--seed", type=int, metavar="N", help=summary)


def announced_seed(options: argparse.Namespace) -> int:
    """It is printed at once, so that an interrupted run can be repeated."""
    seed: int = int.from_bytes(os.urandom(4)) if options.seed is None else options.seed
    if not 0 <= seed < _SEEDS:
        raise KnncheckError(f"--seed must be from 0 to {_SEEDS - 1}, not {seed}")
    print(f"knncheck: seed {seed}", file=sys.stderr)
    return seed
