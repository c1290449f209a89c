"""`metrics`, `scales`, `weights` and `averages`: each value is right, declined, ignored or wrong.

A value that is answered wrongly stays claimed, so that the declaration hides no fault from `run`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from knn_conformance.probe.calls import NORMS, Arrangement, Setup, call_of, is_specified, scattered
from knn_conformance.probe.candidate import ProbedCandidate, is_declined, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import AVERAGES, KEYS, METRICS

Trial = tuple[str, Arrangement, Setup]
_METRICS_TO_WORK_WITH = (*NORMS, "precomputed", "hamming", "cosine", "dot")


def find_metrics(probed: ProbedCandidate) -> None:
    options = {name: [replace(probed.setup, metric=name)] for name in METRICS}
    if right := _find_list(probed, "metrics", "metric", options):
        probed.adopt(metric=min(right, key=_METRICS_TO_WORK_WITH.index))


def find_weights(probed: ProbedCandidate) -> None:
    options = {name: [replace(probed.setup, weights=name)] for name in KEYS["weights"].values}
    if right := _find_list(probed, "weights", "weights", options):
        probed.adopt(weights=right[0])


def find_averages(probed: ProbedCandidate) -> None:
    options = {name: [replace(probed.setup, average=name)] for name in AVERAGES}
    if right := _find_list(probed, "averages", "average", options):
        probed.adopt(average=right[0])


def find_scales(probed: ProbedCandidate) -> None:
    metrics = [name for name in probed.declaration.metrics if name in NORMS]
    ops = probed.ops("metric")
    if not (metrics and ops):
        probed.unobserved("scales", "it has no metric that takes scales")
        return
    setups = [replace(probed.setup, metric=name, scaled=True) for name in metrics]
    trials = _trials(probed, ops, setups[:1]) + _trials(probed, ops[:1], setups[1:])
    unscaled = _judged(probed, [(op, points, replace(setup, scaled=False)) for op, points, setup in trials])
    outcomes = [
        outcome
        for outcome, control in zip(_judged(probed, trials), unscaled, strict=True)
        if not control.verdict.fails
    ]
    if declined := [outcome for outcome in outcomes if is_declined(outcome)]:
        probed.record("scales", False, Status.FOUND, [_declined("scales", declined, outcomes)])
    elif not (wrong := [outcome for outcome in outcomes if outcome.verdict.fails]):
        probed.record("scales", True, Status.FOUND, [KeyEvidence(f"right in {len(outcomes)} calls")])
    elif _answers_alike(probed, trials, scaled=False):
        probed.record(
            "scales", False, Status.FOUND, [KeyEvidence("ignored: it answers as it does without them")]
        )
    else:
        probed.record("scales", True, Status.NOTHING_FITS, [_wrong("scales", wrong, outcomes)])


def _find_list(
    probed: ProbedCandidate, key: str, argument: str, options: Mapping[str, Sequence[Setup]]
) -> list[str]:
    """Record the values to claim, and return those that it gets right."""
    ops = probed.ops(argument)
    if not ops:
        probed.unobserved(key, f"none of its operations takes {argument}")
        return []
    trials = {name: _trials(probed, ops, setups) for name, setups in options.items()}
    judged = _without_faulty_operations({name: _judged(probed, each) for name, each in trials.items()})
    judged = {name: outcomes for name, outcomes in judged.items() if outcomes}
    declined = {name: found for name in judged if (found := list(filter(is_declined, judged[name])))}
    failures = {name: [each for each in judged[name] if each.verdict.fails] for name in judged}
    right = [name for name in judged if not failures[name]]

    evidence = [KeyEvidence(f"right: {', '.join(right)}")] if right else []
    # A program that refuses a value outright reads the argument, so it has no excuse for ignoring another.
    refused = {name for name in declined if len(declined[name]) == len(judged[name])} - {"precomputed"}
    models = [] if refused else right
    wrong = []
    for name in (name for name in judged if failures[name]):
        alike = (other for other in models if _answers_alike(probed, trials[name], **{argument: other}))
        if name in declined:
            evidence.append(_declined(name, declined[name], judged[name]))
        elif model := next(alike, None):
            evidence.append(KeyEvidence(f"{name} is ignored: it answers as for {model}"))
        else:
            evidence.append(_wrong(name, failures[name], judged[name]))
            wrong.append(name)
    claimed = [name for name in judged if name in right or name in wrong]
    probed.record(
        key, claimed or None, Status.FOUND if right and not wrong else Status.NOTHING_FITS, evidence
    )
    return right


def _trials(probed: ProbedCandidate, ops: Sequence[str], setups: Sequence[Setup]) -> list[Trial]:
    trials = []
    for setup in setups:
        # A label says less than a number, so where labels are all there is it takes more queries.
        queries = 40 if list(ops) == ["classify"] else 5
        arrangements = [
            replace(scattered(setup, seed=6, k=probed.k(3), rows=7, queries=queries), p=1.5),
            scattered(setup, seed=7, k=probed.k(4), rows=10, queries=queries),
        ]
        trials += [(op, points, setup) for op in ops if is_specified(op, setup) for points in arrangements]
    return trials


def _judged(probed: ProbedCandidate, trials: Sequence[Trial]) -> list[Outcome]:
    calls: list[Call] = [call_of(*trial) for trial in trials]
    return [probed.declined(call) or probed.leniently(call) for call in calls]


def _without_faulty_operations(judged: Mapping[str, list[Outcome]]) -> Mapping[str, list[Outcome]]:
    """An operation that fails under every value says nothing of any one, unless it is all there is."""
    sound = set()
    for outcomes in judged.values():
        failing = {outcome.call.op for outcome in outcomes if outcome.verdict.fails}
        sound |= {outcome.call.op for outcome in outcomes} - failing
    return {name: [each for each in judged[name] if each.call.op in sound or not sound] for name in judged}


def _answers_alike(probed: ProbedCandidate, trials: Sequence[Trial], **other: Any) -> bool:
    """Whether each answer is the one that it gives when the argument alone is changed."""
    name = next(iter(other))
    for op, points, setup in trials:
        call, changed = call_of(op, points, setup), call_of(op, points, replace(setup, **other))
        argument = "metric" if name == "scaled" else name
        twin = Call(op, call.written | {argument: changed.written[argument]})
        first, second = probed.ask(call), probed.ask(twin)
        if (first.kind, repr(first.result)) != (second.kind, repr(second.result)):
            return False
    return True


def _declined(name: str, declined: Sequence[Outcome], outcomes: Sequence[Outcome]) -> KeyEvidence:
    example = smallest(declined)
    how = "refused" if example.verdict is Verdict.REFUSED else f"ends in a {example.verdict}"
    share = "" if len(declined) == len(outcomes) else f" in {len(declined)} of {len(outcomes)} calls"
    return KeyEvidence(f"{name}: {how}{share}", example)


def _wrong(name: str, wrong: Sequence[Outcome], outcomes: Sequence[Outcome]) -> KeyEvidence:
    return KeyEvidence(f"{name}: answered wrongly in {len(wrong)} of {len(outcomes)} calls", smallest(wrong))
