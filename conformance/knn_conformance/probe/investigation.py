"""The order of the experiments. Each relies on the keys found before it."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from knn_conformance.judge.runner import operations_present, run_cases
from knn_conformance.probe import (
    approximation,
    forms,
    guards,
    index_claims,
    limits,
    rounding,
    selection,
    supported,
)
from knn_conformance.probe.candidate import ProbedCandidate
from knn_conformance.probe.claims import hold_to_claims, withdraw_unshown_fault
from knn_conformance.probe.excuses import check_arithmetic
from knn_conformance.probe.fixture_check import could_loosen, loosen
from knn_conformance.probe.histories import ProbedIndex
from knn_conformance.probe.observations import ProbeResult, Status
from knn_conformance.probe.operations import first_contact, prefer_given_distances
from knn_conformance.results import Candidate, Reply, Run
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration, declare

_FOUND_FIRST = {"profile", "operations"}
_EXPERIMENTS: dict[str, Callable[[Any], None]] = {
    "values": forms.find_values,
    "labels": forms.find_labels,
    "min_rows": limits.find_min_rows,
    "dimensions": limits.find_dimensions,
    "max_k": limits.find_max_k,
    "max_rows": limits.find_max_rows,
    "distance_error": approximation.find_distance_error,
    "min_recall": approximation.find_min_recall,
    "precision": rounding.find_precision,
    "lof_duplicates": guards.find_lof_duplicates,
    "zero_distance": guards.find_zero_distance,
    "weights": supported.find_weights,
    "averages": supported.find_averages,
    "metrics": supported.find_metrics,
    "scales": supported.find_scales,
    "periodic": supported.find_periodic,
    "kernels": supported.find_kernels,
    "multi_output": supported.find_multi_output,
    "ties": selection.find_ties,
    "vote_ties": selection.find_vote_ties,
    "excess_k": selection.find_excess_k,
    "radius_order": selection.find_radius_order,
    "arithmetic": rounding.find_arithmetic,
    "range": rounding.find_range,
    "ids": index_claims.find_ids,
    "filters": index_claims.find_filters,
    "reuse_ids": index_claims.find_reuse_ids,
}


def probe(
    candidate: Candidate,
    given: Mapping[str, Any],
    fixtures: Callable[[str], Sequence[Case]],
    fresh: Callable[[Declaration], Iterable[Case]],
    thorough: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> ProbeResult:
    """`given` has the keys of the settings and flags, which override the candidate's own.

    `fixtures` gives a profile's cases, which may loosen a key: unless `thorough`, only those that could are
    asked. `fresh` gives cases that only confirm. `progress` gets the calls so far.
    """
    if unknown := KEYS.keys() - _EXPERIMENTS.keys() - _FOUND_FIRST:
        raise NotImplementedError(f"probe has no experiment for {', '.join(sorted(unknown))}")
    started = time.perf_counter()
    candidate = _Counted(candidate, progress)
    probed = first_contact(candidate, given)
    keys = [key for key in _EXPERIMENTS if probed.keys["profile"] in KEYS[key].profiles]
    for key in keys:
        probed.subject = key
        _EXPERIMENTS[key](probed)
        if key == "dimensions":  # Given distances would have shown nothing of those.
            prefer_given_distances(probed)
    for key in keys:
        hold_to_claims(probed, key)
    if isinstance(probed, ProbedIndex):
        approximation.measure(probed, fresh(probed.declaration))

    cases = fixtures(probed.keys["profile"])
    cases = cases if thorough else could_loosen(probed, cases)
    runs = _runs(probed, cases)
    while loosen(probed, [outcome for run in runs.values() for outcome in run.failures]):
        runs = _runs(probed, cases)
    check_arithmetic(probed, rounding.untied_calls(probed))
    declaration = probed.declaration
    if declaration != runs["fixtures"].declaration:
        runs = _runs(probed, cases)
    for key in keys:
        withdraw_unshown_fault(probed, key)
    present = declaration.replace(operations=operations_present(candidate, declaration))
    runs["fresh"] = run_cases(candidate, declaration, () if runs["fixtures"].stopped else fresh(present))

    observations = [probed.observations[key] for key in KEYS if key in probed.observations]
    doubts = [each.key for each in observations if each.status is Status.UNCONFIRMED]
    return ProbeResult(
        candidate.name,
        declare(probed.keys | dict.fromkeys(doubts)),
        {key: declaration.as_dict()[key] for key in doubts},
        observations,
        probed.asked,
        runs,
        time.perf_counter() - started,
    )


def _runs(probed: ProbedCandidate, cases: Sequence[Case]) -> dict[str, Run]:
    """An experiment looks at one key, so its calls are judged again under them all."""
    declaration = probed.declaration
    again = {id(each): each for key in list(probed.experiments) for each in probed.rejudged(key, declaration)}
    return {
        "experiments": Run(probed.candidate.name, declaration, tuple(again.values())),
        "fixtures": run_cases(probed.candidate, declaration, cases),
    }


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
