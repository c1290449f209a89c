"""The order of the experiments. Each relies on the keys found before it."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from knn_conformance.judge.runner import run_cases
from knn_conformance.probe import claims, guards, limits, numbers, rules
from knn_conformance.probe.loosening import could_loosen, loosen
from knn_conformance.probe.model import Probe
from knn_conformance.probe.opening import open_bench, prefer_given_distances
from knn_conformance.results import Candidate, Reply
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.operations import GENERIC

_EXPERIMENTS = {
    "max_k": limits.find_max_k,
    "precision": numbers.find_precision,
    "lof_duplicates": guards.find_lof_duplicates,
    "zero_distance": guards.find_zero_distance,
    "weights": claims.find_weights,
    "averages": claims.find_averages,
    "metrics": claims.find_metrics,
    "scales": claims.find_scales,
    "ties": rules.find_ties,
    "vote_ties": rules.find_vote_ties,
    "excess_k": rules.find_excess_k,
    "arithmetic": numbers.find_arithmetic,
    "range": numbers.find_range,
}


def probe(
    candidate: Candidate,
    profile: str | None,
    fixtures: Callable[[str], Sequence[Case]],
    fresh: Callable[[Declaration], Iterable[Case]],
    thorough: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Probe:
    """`fixtures` gives a profile's cases, which may loosen a key. `fresh` gives cases that only confirm.

    Unless `thorough`, only the fixtures that could loosen a key are asked. `progress` gets the calls so far.
    """
    started = time.perf_counter()
    bench = open_bench(_Counted(candidate, progress), profile)
    limits.find_dimensions(bench)
    prefer_given_distances(bench)
    for key, experiment in _EXPERIMENTS.items():
        if bench.keys["profile"] == GENERIC or not KEYS[key].generic_only:
            experiment(bench)

    cases = fixtures(bench.keys["profile"])
    declaration = bench.declaration
    cases = [case for case in cases if thorough or could_loosen(case, declaration)]
    run = run_cases(bench.candidate, declaration, cases)
    while loosen(bench, run):
        declaration = bench.declaration
        run = run_cases(bench.candidate, declaration, cases)
    return Probe(
        candidate.name,
        declaration,
        [bench.observations[key] for key in KEYS if key in bench.observations],
        bench.asked,
        run,
        run_cases(bench.candidate, declaration, () if run.stopped else fresh(declaration)),
        time.perf_counter() - started,
    )


class _Counted:
    """A candidate whose calls are counted as progress."""

    def __init__(self, candidate: Candidate, progress: Callable[[int], None]) -> None:
        self.name, self.declared, self.present = candidate.name, candidate.declared, candidate.present
        self._candidate, self._progress = candidate, progress
        self._calls = count(1)

    def ask(self, call: Call, precision: str) -> Reply:
        self._progress(next(self._calls))
        return self._candidate.ask(call, precision)

    def finish(self) -> str | None:
        return self._candidate.finish()
