"""Loosens the keys that were too strict for the fixtures, and leaves faults standing."""

from collections.abc import Mapping, Sequence
from itertools import product

from knn_conformance.answers.claims import prepare
from knn_conformance.judge.compare import compare
from knn_conformance.probe.candidate import ProbedCandidate, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.keys import Purpose
from knn_conformance.spec.operations import GENERIC

_ABOUT_ROUNDING = ("centroids", "duplicates", "magnitudes", "near-ties", "radii", "reported", "ties")


def could_loosen(probed: ProbedCandidate, cases: Sequence[Case]) -> list[Case]:
    """The fixtures that put to the test a key that can still be loosened."""
    loose = [KEYS[key] for key, found in probed.observations.items() if found.looser]
    rules = [key for key in loose if key.purpose is Purpose.RULE]

    def is_telling(call: Call) -> bool:
        is_extreme = "range" in (call.expect or ()) and KEYS["range"] in loose
        return is_extreme or any(key.affects(call) for key in rules)

    return [
        case
        for case in cases
        if case.profile != GENERIC or case.family in _ABOUT_ROUNDING or any(map(is_telling, case.calls))
    ]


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
    # A later key is loosened first, and rounding would excuse the most.
    keys = sorted(
        probed.observations,
        key=lambda key: (KEYS[key].purpose is not Purpose.ROUNDING, KEYS[key].selects_calls),
    )
    options = {key: [None, *probed.observations[key].looser] for key in keys}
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
