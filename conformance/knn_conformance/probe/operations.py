"""The profile, the operations, and a first call of each that the candidate answers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from knn_conformance.errors import KnncheckError
from knn_conformance.judge.runner import declaration_of
from knn_conformance.metrics import METRIC_KINDS
from knn_conformance.probe import forms, index_claims
from knn_conformance.probe.calls import (
    DIMENSIONS,
    Setup,
    call_of,
    has_density_guard,
    is_specified,
    plainness,
    scattered,
    takes,
)
from knn_conformance.probe.candidate import ProbedCandidate, is_declined, is_right
from knn_conformance.probe.histories import ProbedIndex, creation
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Candidate, Outcome, Verdict
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import ID_ORDER, INDEX, PROFILES, Role, operations_of

_PRECISIONS = KEYS["precision"].by_strictness
_CHOICES = {key.role: key for key in KEYS.values() if key.role}


def first_contact(candidate: Candidate, given: Mapping[str, Any]) -> ProbedCandidate:
    """Find the profile, the operations, and arguments that they accept."""
    names = {name for keys in (candidate.declared, given) for name in keys if keys[name] is not None}
    found = {} if "profile" in names else {"profile": _profile_of(candidate)}
    declaration = declaration_of(candidate, given, found)
    probed = _under_study(candidate, {name: getattr(declaration, name) for name in {*names, "profile"}})
    how = "its operations belong to this profile" if found else "it is declared"
    probed.record("profile", None, Status.FOUND, [KeyEvidence(how)])
    if declaration.profile != ID_ORDER:
        sizes = declaration.dimensions or DIMENSIONS
        probed.adopt(dimensions=min(sizes, key=lambda size: (size == 1, size)))
    probed.adopt(**{role.argument: getattr(declaration, key.name)[0] for role, key in _CHOICES.items()})
    probed.adopt(metric=min(declaration.metrics, key=plainness))
    probed.adopt(values=declaration.values, labels=declaration.labels)
    if declaration.profile != INDEX:
        probed.adopt(min_rows=declaration.min_rows)
    _find_operations(probed)
    return probed


def _under_study(candidate: Candidate, declared: Mapping[str, Any]) -> ProbedCandidate:
    return (ProbedIndex if declared["profile"] == INDEX else ProbedCandidate)(candidate, declared)


def _profile_of(candidate: Candidate) -> str:
    def is_used(profile: str) -> bool:
        if candidate.present is not None and profile == INDEX:  # A module may only have imported an Index.
            return set(index_claims.MAIN) <= set(candidate.present)
        if candidate.present is not None:
            return any(op in candidate.present for op in operations_of(profile))
        probed = ProbedCandidate(candidate, {"profile": profile})
        if profile == INDEX:
            return not probed.declined(creation(Setup()))
        return any(not is_declined(_first_call(probed, op, Setup())) for op in operations_of(profile))

    found = [profile for profile in PROFILES if is_used(profile)]
    if not found and candidate.present is None:  # It may take only other metrics or dimensions.
        others = (each for each in PROFILES if each != INDEX and _answers_at_all(candidate, each))
        found = [INDEX] if _answers_at_all(candidate, INDEX) else list(others)  # That is the quickest to try.
    if len(found) != 1:
        has = f"operations of {' and '.join(found)}" if found else "no operation that shows its profile"
        raise KnncheckError(
            f"{candidate.name} has {has}", f"pass --profile with one of {', '.join(PROFILES)}"
        )
    return found[0]


def _answers_at_all(candidate: Candidate, profile: str) -> bool:
    try:
        _find_operations(_under_study(candidate, {"profile": profile}))
    except KnncheckError:
        return False
    return True


def _find_operations(probed: ProbedCandidate) -> None:
    if isinstance(probed, ProbedIndex):
        index_claims.find_first_history(probed)
        index_claims.find_operations(probed)
        return
    declared, known = probed.declared.get("operations"), operations_of(probed.keys["profile"])
    named = declared if probed.candidate.present is None else probed.candidate.present
    ops = [op for op in known if named is None or op in named]
    forms.adopt_first_forms(probed, ops, _first_call)
    outcomes = {op: _first_call(probed, op, probed.setup) for op in ops}
    settled = {field for op in ops if is_right(outcomes[op]) for field in _fields(op)}
    for op in sorted(ops, key=lambda op: len(_fields(op))):
        if not is_right(outcomes[op]):
            outcomes[op] = _search(probed, op, settled)
            settled.update(_fields(op) if not is_declined(outcomes[op]) else ())

    answering = [op for op in ops if not is_declined(outcomes[op])]
    if not answering:
        raise KnncheckError(
            f"{probed.candidate.name} answers no {probed.keys['profile']} call, so there is nothing to probe",
            f"{ops[0]}: {outcomes[ops[0]].detail}" if ops else f"it has none of {', '.join(known)}",
        )
    # A guard can make a correct outlier factor look wrong here, so that operation is always heard.
    sound = [op for op in answering if is_right(outcomes[op]) or has_density_guard(op)]
    probed.usable_ops = sound or answering
    present = answering if named is None else ops
    absent = [op for op in known if op not in present]
    verb = "answers" if named is None else "has"
    evidence = [KeyEvidence(f"it {verb} no {', '.join(absent)}" if absent else f"it {verb} them all")]
    broken = [op for op in present if op not in sound and outcomes[op].verdict.fails]
    evidence += [KeyEvidence(f"{op} fails the plainest call", outcomes[op]) for op in broken]
    status = Status.NOTHING_FITS if broken else Status.FOUND
    if missing := [op for op in probed.declaration.claimed_operations if op in absent]:
        claimant = "the profile expects" if declared is None else "it declares"
        evidence.append(KeyEvidence(f"{claimant} {', '.join(missing)}, which it lacks"))
        status = Status.NOTHING_FITS if broken or declared is not None else Status.UNCONFIRMED
    is_kept = declared is not None or (missing and broken)
    probed.record(
        "operations", probed.declaration.claimed_operations if is_kept else present, status, evidence
    )


def prefer_given_distances(probed: ProbedCandidate) -> None:
    """Without a norm, only a matrix of distances lets an experiment choose them."""
    ops = probed.ops(Role.METRIC)
    for name in probed.allowed("metrics") if ops and not probed.setup.kind.is_norm else ():
        given = replace(probed.setup, metric=name)
        if given.kind.is_given and is_right(_first_call(probed, ops[0], given)):
            probed.setup = given


def _first_call(probed: ProbedCandidate, op: str, setup: Setup, precision: str | None = None) -> Outcome:
    if not is_specified(op, setup):
        setup = replace(setup, metric=Setup.metric)
    asked_as = precision or probed.keys.get("precision", "float64")
    call = call_of(op, scattered(setup, seed=1, queries=12), setup)
    return probed.declined(call, asked_as) or probed.leniently(
        call, asked_as, precision="float32", range="full"
    )


def _fields(op: str) -> list[str]:
    sized = ["dimensions"] if takes(op, Role.ROWS) or takes(op, Role.FIRST_POINT) else []
    return ["precision", *sized, *(role.argument for role in _CHOICES if takes(op, role))]


def _search(probed: ProbedCandidate, op: str, settled: set[str]) -> Outcome:
    """Adopt the first arguments that the operation gets right or, failing that, answers at all."""
    free = [field for field in _fields(op) if field not in settled]
    if probed.setup.kind.is_given and not takes(op, Role.METRIC):
        free.append("dimensions")
    if probed.setup.kind.can_be_negative:
        free.append(Role.METRIC.argument)
    first = _first_call(probed, op, probed.setup)
    current = probed.declaration.precision
    for precision in _PRECISIONS[_PRECISIONS.index(current) :] if "precision" in free else [current]:
        answered: list[tuple[Setup, Outcome]] = []
        for setup in _setups(probed, op, free):
            if answered and setup.dimensions != answered[0][0].dimensions and not setup.kind.is_given:
                continue
            outcome = _first_call(probed, op, setup, precision)
            if outcome.verdict is Verdict.TIMEOUT:
                return outcome
            if not is_declined(outcome):
                answered.append((setup, outcome))
            if is_right(outcome):
                answered = answered[-1:]
                break
        if answered:
            probed.setup, outcome = answered[0]
            probed.keys["precision"] = precision
            return outcome
    return first


def _setups(probed: ProbedCandidate, op: str, free: Sequence[str]) -> list[Setup]:
    """Given distances come last, because they show nothing of arithmetic or dimensions."""
    base = probed.setup
    values: dict[str, Sequence[Any]] = {
        "dimensions": sorted(probed.declared.get("dimensions", DIMENSIONS), key=lambda size: size == 1),
        **{role.argument: key.values for role, key in _CHOICES.items()},
        Role.METRIC.argument: sorted(METRIC_KINDS, key=plainness),
    }
    values = {name: options for name, options in values.items() if name in free}
    setups = [replace(base, **dict(zip(values, each, strict=True))) for each in product(*values.values())]
    if Role.METRIC.argument in free:
        given = (replace(each, dimensions=base.dimensions) for each in setups if each.kind.is_given)
        setups = [*(each for each in setups if not each.kind.is_given), *dict.fromkeys(given)]
    if takes(op, Role.METRIC):
        widths = {setup.dimensions for setup in setups}
        setups = [setup for setup in setups if setup.dimensions in setup.kind.widths_among(widths)]
    return [setup for setup in setups if is_specified(op, setup)]
