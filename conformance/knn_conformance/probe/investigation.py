"""The order of the experiments. Each relies on the keys found before it."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import count

from knn_conformance.judge.runner import run_cases
from knn_conformance.probe import guards, limits, rounding, selection, supported
from knn_conformance.probe.fixture_check import could_loosen, loosen
from knn_conformance.probe.observations import ProbeResult
from knn_conformance.probe.operations import first_contact, prefer_given_distances
from knn_conformance.results import Candidate, Reply
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.operations import GENERIC

_EXPERIMENTS = {
    "max_k": limits.find_max_k,
    "precision": rounding.find_precision,
    "lof_duplicates": guards.find_lof_duplicates,
    "zero_distance": guards.find_zero_distance,
    "weights": supported.find_weights,
    "averages": supported.find_averages,
    "metrics": supported.find_metrics,
    "scales": supported.find_scales,
    "ties": selection.find_ties,
    "vote_ties": selection.find_vote_ties,
    "excess_k": selection.find_excess_k,
    "arithmetic": rounding.find_arithmetic,
    "range": rounding.find_range,
}


def probe(
    candidate: Candidate,
    profile: str | None,
    fixtures: Callable[[str], Sequence[Case]],
    fresh: Callable[[Declaration], Iterable[Case]],
    thorough: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> ProbeResult:
    """`fixtures` gives a profile's cases, which may loosen a key. `fresh` gives cases that only confirm.

    Unless `thorough`, only the fixtures that could loosen a key are asked. `progress` gets the calls so far.
    """
    started = time.perf_counter()
    probed = first_contact(_Counted(candidate, progress), profile)
    limits.find_dimensions(probed)
    prefer_given_distances(probed)
    for key, experiment in _EXPERIMENTS.items():
        if probed.keys["profile"] == GENERIC or not KEYS[key].generic_only:
            experiment(probed)

    cases = fixtures(probed.keys["profile"])
    declaration = probed.declaration
    cases = [case for case in cases if thorough or could_loosen(case, declaration)]
    run = run_cases(probed.candidate, declaration, cases)
    while loosen(probed, run):
        declaration = probed.declaration
        run = run_cases(probed.candidate, declaration, cases)
    return ProbeResult(
        candidate.name,
        declaration,
        [probed.observations[key] for key in KEYS if key in probed.observations],
        probed.asked,
        run,
        run_cases(probed.candidate, declaration, () if run.stopped else fresh(declaration)),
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
