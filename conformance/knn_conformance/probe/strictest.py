"""Picks the value of a key that fits an experiment: the declared one, or else the strictest."""

from collections.abc import Callable, Mapping, Sequence

from knn_conformance.probe.candidate import ProbedCandidate, is_right, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS


def choose(
    probed: ProbedCandidate,
    key: str,
    calls: Sequence[Call],
    experiment: str,
    judge: Callable[[Call, str], Outcome],
    untested: str | None = None,
) -> None:
    """`experiment` completes the words "fits 12 calls". `untested` is a value that the calls cannot show."""
    values = [value for value in KEYS[key].by_strictness if value != untested]
    judged = {value: [judge(call, value) for call in calls] for value in values}
    if all(_expectations(judged[value]) == _expectations(judged[values[0]]) for value in values):
        probed.unobserved(key, "no call that it answers tells the values apart")
        return
    kept, evidence = _without_faults(judged)
    failures = {
        value: [judged[value][place] for place in kept if judged[value][place].verdict.fails]
        for value in values
    }
    fitting = [value for value in values if not failures[value]]
    declared = probed.declared.get(key)
    best = declared if declared in fitting else next(iter(fitting), None)
    ruled_out = [value for value in values[: values.index(best) if best else None] if failures[value]]
    evidence += [
        KeyEvidence(f"not {value}, by {len(failures[value])} of {len(kept)} calls", smallest(failures[value]))
        for value in ruled_out
    ]
    if best:
        asked = sum(is_right(judged[best][place]) for place in kept)
        others = [value for value in fitting if value != best]
        too = f" (so {'does' if len(others) == 1 else 'do'} {', '.join(others)})" if others else ""
        found = KeyEvidence(f"{best} fits {asked} calls {experiment}{too}")
        probed.record(key, best, Status.FOUND, [found, *evidence], fitting[fitting.index(best) + 1 :])
    else:
        probed.record(key, None, Status.NOTHING_FITS, evidence)


def _expectations(outcomes: Sequence[Outcome]) -> list[object]:
    return [outcome.expectation for outcome in outcomes]


def _without_faults(judged: Mapping[str, Sequence[Outcome]]) -> tuple[list[int], list[KeyEvidence]]:
    """The places of the calls to go by. A call that fails under every value shows a fault, not a rule."""
    by_call = list(zip(*judged.values(), strict=True))
    faults = {place: each[-1] for place, each in enumerate(by_call) if all(o.verdict.fails for o in each)}
    faulty = {outcome.call.op for outcome in faults.values()}
    kept = [place for place, each in enumerate(by_call) if each[0].call.op not in faulty]
    if not kept and 4 * len(faults) <= len(by_call):
        kept = [place for place in range(len(by_call)) if place not in faults]
    if not (kept and faults):
        return list(range(len(by_call))), []
    left_out = len(by_call) - len(kept)
    return kept, [KeyEvidence(f"{left_out} more are left out for a fault", smallest(faults.values()))]
