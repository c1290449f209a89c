"""Judges one library adapter, and sorts its failures with a second opinion."""

import os
import re
import subprocess
from collections import ChainMap, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from unittest import mock

from knn_conformance.corpus.files import load_cases
from knn_conformance.corpus.tailored.choosing import tailored_cases
from knn_conformance.judge.runner import declaration_of, run_cases
from knn_conformance.spec.cases import Call
from knn_conformance.transport.adapters import (
    ADAPTERS,
    INDEX_ADAPTERS,
    BrowserAdapter,
    NodeAdapter,
    RAdapter,
    adapter_launch,
)
from knn_conformance.transport.session import Session
from second_opinion_later import objection

LIBRARIES = [
    name
    for name, adapter in ADAPTERS.items()
    if name not in INDEX_ADAPTERS and not isinstance(adapter, BrowserAdapter)
]
NODE_MODULES = Path(__file__).parent.parent / "tests" / "node_modules"
# One thread, because the order of a threaded sum, and so a count of verdicts, can differ between runs.
ENVIRONMENT = {"NODE_PATH": str(NODE_MODULES), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
PATIENCE = 120
UNCONFIRMED = "not confirmed by the second opinion"
# A fault of one of these metrics shows in every operation, so its failures make one group.
OWN_FAULTS = ("cosine", "jaccard", "haversine", "mahalanobis", "canberra", "braycurtis", "correlation")
ANY_METRIC = ("answers a k above the number of rows", "answers with no row in range")


@dataclass(frozen=True)
class Group:
    """Failures of one kind."""

    kind: str
    outcomes: tuple

    @property
    def operations(self):
        return list(dict.fromkeys(outcome.call.op for outcome in self.outcomes))


def library_session(name):
    """Raises KnncheckError when the library is absent."""
    with mock.patch.dict(os.environ, ENVIRONMENT):
        launch = replace(adapter_launch(name), env=ENVIRONMENT)
    return Session(launch, timeout=PATIENCE, start_timeout=PATIENCE)


@cache
def corpus():
    return load_cases([], "generic")


def judge(session, cases=None, **keys):
    return run_cases(session, declaration_of(session, keys), corpus() if cases is None else cases)


def tailored(session, every=1):
    """Every n-th of the cases that are made for the adapter's own claim."""
    return tailored_cases(declaration_of(session), session.present)[::every]


def second_opinion_on(outcome, declaration):
    return objection(outcome.call, outcome.reply, declaration, outcome.row)


def groups(failures, declaration):
    """A group stands only if the second opinion objects to one of its answers."""
    by_kind, confirmed = defaultdict(list), set()
    for outcome in failures:
        found = second_opinion_on(outcome, declaration)
        kind = _kind(outcome, declaration, found)
        # Tailored cases are made to leave no doubt, so each of their failures must be confirmed on its own.
        by_kind[kind if found or not outcome.call.is_tailored else UNCONFIRMED].append(outcome)
        if found:
            confirmed.add(kind)
    sure = [Group(kind, tuple(outcomes)) for kind, outcomes in by_kind.items() if kind in confirmed]
    doubtful = tuple(outcome for kind in by_kind if kind not in confirmed for outcome in by_kind[kind])
    return sure + [Group(UNCONFIRMED, doubtful)] * bool(doubtful)


def _kind(outcome, declaration, found):
    if outcome.reply.kind != "result" and found:
        message = outcome.reply.message.partition("\n")[0]
        return f"{found.kind}: " + re.sub(r"\b\d[\d.e+-]*", "N", message)
    if found and found.kind in ANY_METRIC:
        return found.kind
    if found and (name := outcome.call.metric.get("name")) in OWN_FAULTS:
        return f"wrong under the {name} metric"
    return _ignored_argument(outcome, declaration) or (found.kind if found else UNCONFIRMED)


def _ignored_argument(outcome, declaration):
    """Names the argument, if there is one, without which the answer would be right.

    That is the whole answer, or to a tailored call its first wrong query.
    """
    args, row = outcome.call.args, outcome.row if outcome.call.is_tailored else None
    without = {}
    if args.get("weights", "uniform") != "uniform":
        without["the distance weights"] = {"weights": "uniform"}
    if "scales" in args.get("metric", {}):
        without["the scales"] = {"metric": {k: v for k, v in args["metric"].items() if k != "scales"}}
    if len(without) == 2:
        without["the scales and the distance weights"] = dict(ChainMap(*without.values()))
    for name, changes in without.items():
        if objection(Call(outcome.call.op, args | changes), outcome.reply, declaration, row) is None:
            return f"ignores {name}"
    return None


def versions(name):
    """The library's packages, each with its installed version."""
    adapter = ADAPTERS[name]
    if isinstance(adapter, NodeAdapter):
        package = adapter.packages[0]
        return {package: _output("node", "-p", f"require('{package}/package.json').version")}
    if isinstance(adapter, RAdapter):
        package = adapter.packages[0]
        return {package: _output("Rscript", "-e", f"cat(format(packageVersion('{package}')))")}
    names = (package.partition("<")[0] for package in adapter.packages)
    return {package: metadata.version(package) for package in names if package != "numpy"}


def _output(*command):
    return subprocess.check_output(command, env=os.environ | ENVIRONMENT, text=True).strip()
