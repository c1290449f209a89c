"""The profile, the operations, and a first call of each that the candidate answers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from knn_conformance.errors import KnncheckError
from knn_conformance.probe.calls import NORMS, Setup, call_of, is_specified, scattered, takes
from knn_conformance.probe.candidate import ProbedCandidate, is_declined, is_right
from knn_conformance.probe.limits import DIMENSIONS
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Candidate, Outcome, Verdict
from knn_conformance.spec.declaration import AVERAGES, KEYS, METRICS
from knn_conformance.spec.operations import PROFILES, operations_of

_PRECISIONS = KEYS["precision"].values


def first_contact(candidate: Candidate, profile: str | None) -> ProbedCandidate:
    """A probed that knows the profile, the operations, and arguments that they accept."""
    given = profile or candidate.declared.get("profile")
    profile = KEYS["profile"].parse(given) if given else _profile_of(candidate)
    probed = ProbedCandidate(candidate, profile)
    how = "it is declared" if given else "its operations belong to this profile"
    probed.record("profile", profile, Status.FOUND, [KeyEvidence(how)])
    _find_operations(probed)
    return probed


def _profile_of(candidate: Candidate) -> str:
    def is_used(profile: str) -> bool:
        if candidate.present is not None:
            return any(op in candidate.present for op in operations_of(profile))
        probed = ProbedCandidate(candidate, profile)
        return any(not is_declined(_first_call(probed, op, Setup())) for op in operations_of(profile))

    found = [profile for profile in PROFILES if is_used(profile)]
    if not found and candidate.present is None:  # It may take only other metrics or dimensions.
        found = [profile for profile in PROFILES if _answers_at_all(candidate, profile)]
    if len(found) != 1:
        has = f"operations of {' and '.join(found)}" if found else "no operation that shows its profile"
        raise KnncheckError(
            f"{candidate.name} has {has}", f"pass --profile with one of {', '.join(PROFILES)}"
        )
    return found[0]


def _answers_at_all(candidate: Candidate, profile: str) -> bool:
    try:
        _find_operations(ProbedCandidate(candidate, profile))
    except KnncheckError:
        return False
    return True


def _find_operations(probed: ProbedCandidate) -> None:
    named, known = probed.candidate.present, operations_of(probed.keys["profile"])
    ops = [op for op in known if named is None or op in named]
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
    sound = [op for op in answering if is_right(outcomes[op]) or op == "lof"]
    probed.usable_ops = sound or answering
    present = answering if named is None else ops
    absent = [op for op in known if op not in present]
    evidence = [KeyEvidence(f"it has no {', '.join(absent)}" if absent else "it has them all")]
    broken = [op for op in present if op not in sound and outcomes[op].verdict.fails]
    evidence += [KeyEvidence(f"{op} fails the plainest call", outcomes[op]) for op in broken]
    probed.record("operations", present, Status.NOTHING_FITS if broken else Status.FOUND, evidence)


def prefer_given_distances(probed: ProbedCandidate) -> None:
    """Without a norm, only a precomputed matrix lets an experiment choose its distances."""
    given = replace(probed.setup, metric="precomputed")
    ops = probed.ops("metric")
    if probed.setup.metric not in NORMS and ops and is_right(_first_call(probed, ops[0], given)):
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
    chosen = [name for name in ("metric", "weights", "average") if takes(op, name)]
    return ["precision", *(["dimensions"] if takes(op, "x") or op == "distance" else []), *chosen]


def _search(probed: ProbedCandidate, op: str, settled: set[str]) -> Outcome:
    """Adopt the first arguments that the operation gets right or, failing that, answers at all."""
    free = [field for field in _fields(op) if field not in settled]
    if probed.setup.metric == "precomputed" and not takes(op, "metric"):
        free.append("dimensions")
    if probed.setup.metric == "dot":
        free.append("metric")
    first = _first_call(probed, op, probed.setup)
    for precision in _PRECISIONS if "precision" in free else [probed.keys.get("precision", "float64")]:
        answered: list[tuple[Setup, Outcome]] = []
        for setup in _setups(probed.setup, op, free):
            if answered and setup.dimensions != answered[0][0].dimensions and setup.metric != "precomputed":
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


def _setups(base: Setup, op: str, free: Sequence[str]) -> Iterator[Setup]:
    """Given distances come last, because they show nothing of arithmetic or dimensions."""
    values: dict[str, Sequence[Any]] = {
        "dimensions": sorted(DIMENSIONS, key=lambda size: size == 1),
        "metric": [*(name for name in METRICS if name not in ("dot", "precomputed")), "dot"],
        "weights": KEYS["weights"].values,
        "average": AVERAGES,
    }
    options = [values[name] if name in free else [getattr(base, name)] for name in values]
    setups = [Setup(*fields) for fields in product(*options)]
    if "metric" in free:
        given = [replace(each, metric="precomputed", dimensions=base.dimensions) for each in setups]
        setups += dict.fromkeys(given)
    return (setup for setup in setups if is_specified(op, setup))
