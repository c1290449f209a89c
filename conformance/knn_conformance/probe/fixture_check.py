"""Loosens the keys that were too strict for the fixtures, and leaves faults standing."""

from collections.abc import Mapping, Sequence
from itertools import product

from knn_conformance.expect.claims import prepare
from knn_conformance.judge.compare import compare
from knn_conformance.probe.candidate import ProbedCandidate, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import GENERIC

# A later key is loosened first: a looser arithmetic would excuse the most.
_KEYS = ("arithmetic", "ties", "vote_ties", "excess_k", "range")
_ABOUT_ROUNDING = ("centroids", "duplicates", "magnitudes", "near-ties", "radii", "reported", "ties")


def could_loosen(case: Case, declaration: Declaration) -> bool:
    """Whether a fixture puts one of the keys that can still be loosened to the test."""
    if declaration.profile != GENERIC or case.family in _ABOUT_ROUNDING:
        return True
    stored = {field for call in case.calls for field in call.expect or ()}
    is_strict_on_ties = declaration.ties != "any" or declaration.arithmetic == "exact"
    return (
        ("tied" in stored and is_strict_on_ties)
        or ("range" in stored and declaration.range == "full")
        or ("refusal" in stored and declaration.excess_k != "any")
        or (case.family == "votes" and declaration.vote_ties != "any")
    )


def loosen(probed: ProbedCandidate, failures: Sequence[Outcome]) -> bool:
    """Whether a key was changed.

    A change has to clear every failure of some operation. One that excuses a few may only be hiding a fault.
    """
    by_operation: dict[str, list[Outcome]] = {}
    for outcome in sorted(failures, key=lambda outcome: len(repr(outcome.call.args))):
        by_operation.setdefault(outcome.call.op, []).append(outcome)
    best: Mapping[str, str] = {}
    cleared: list[list[Outcome]] = []
    for change in _changes(probed):
        if len(cleared) == len(by_operation):
            break
        declaration = probed.declaration.replace(**change)
        groups = [group for group in by_operation.values() if _are_excused(group, declaration)]
        if len(groups) > len(cleared):
            best, cleared = change, groups
    loosened = probed.declaration.replace(**best)
    for key, value in best.items():
        before = loosened.replace(**{key: probed.keys[key]})
        needing = [each for group in cleared for each in group if not _are_excused([each], before)]
        found = probed.observations[key]
        text = f"but not {probed.keys[key]}, by {len(needing)} other calls"
        evidence = [*found.evidence, KeyEvidence(text, smallest(needing) if needing else None)]
        probed.record(key, value, found.status, evidence, found.looser[found.looser.index(value) + 1 :])
    return bool(best)


def _changes(probed: ProbedCandidate) -> list[dict[str, str]]:
    """Every way to loosen, the smallest first."""
    options = {key: [None, *probed.observations[key].looser] for key in _KEYS if key in probed.observations}
    if any(each.status is Status.NOTHING_FITS for each in probed.observations.values()):
        # A known fault is the likelier cause, so do no more than take back a claim above the default.
        options["arithmetic"] = [
            each for each in options["arithmetic"] if each in (None, probed.defaults.arithmetic)
        ]
    changes = [
        {key: value for key, value in zip(options, values, strict=True) if value}
        for values in product(*options.values())
    ]
    return sorted(filter(None, changes), key=len)


def _are_excused(outcomes: Sequence[Outcome], declaration: Declaration) -> bool:
    for outcome in outcomes:
        sent, expectation = prepare(outcome.case, outcome.case.calls[outcome.index], declaration)
        if not outcome.reply or compare(sent, expectation, outcome.reply, declaration).verdict.fails:
            return False
    return True
