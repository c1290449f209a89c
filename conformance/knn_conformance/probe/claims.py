"""`metrics`, `scales`, `weights` and `averages`: each value is right, declined, ignored or wrong.

A value that is answered wrongly stays claimed, so that the declaration hides no fault from `run`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from knn_conformance.probe.bench import Bench, is_declined, smallest
from knn_conformance.probe.model import Evidence, Status
from knn_conformance.probe.scenes import NORMS, Scene, Setup, call_of, is_specified, scattered
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import AVERAGES, KEYS, METRICS

Trial = tuple[str, Scene, Setup]
_METRICS_TO_WORK_WITH = (*NORMS, "precomputed", "hamming", "cosine", "dot")


def find_metrics(bench: Bench) -> None:
    options = {name: [replace(bench.setup, metric=name)] for name in METRICS}
    if right := _find_list(bench, "metrics", "metric", options):
        bench.adopt(metric=min(right, key=_METRICS_TO_WORK_WITH.index))


def find_weights(bench: Bench) -> None:
    options = {name: [replace(bench.setup, weights=name)] for name in KEYS["weights"].values}
    if right := _find_list(bench, "weights", "weights", options):
        bench.adopt(weights=right[0])


def find_averages(bench: Bench) -> None:
    options = {name: [replace(bench.setup, average=name)] for name in AVERAGES}
    if right := _find_list(bench, "averages", "average", options):
        bench.adopt(average=right[0])


def find_scales(bench: Bench) -> None:
    metrics = [name for name in bench.declaration.metrics if name in NORMS]
    ops = bench.ops("metric")
    if not (metrics and ops):
        bench.unobserved("scales", "it has no metric that takes scales")
        return
    setups = [replace(bench.setup, metric=name, scaled=True) for name in metrics]
    trials = _trials(bench, ops, setups[:1]) + _trials(bench, ops[:1], setups[1:])
    unscaled = _judged(bench, [(op, scene, replace(setup, scaled=False)) for op, scene, setup in trials])
    outcomes = [
        outcome
        for outcome, control in zip(_judged(bench, trials), unscaled, strict=True)
        if not control.verdict.fails
    ]
    if declined := [outcome for outcome in outcomes if is_declined(outcome)]:
        bench.record("scales", False, Status.FOUND, [_declined("scales", declined, outcomes)])
    elif not (wrong := [outcome for outcome in outcomes if outcome.verdict.fails]):
        bench.record("scales", True, Status.FOUND, [Evidence(f"right in {len(outcomes)} calls")])
    elif _answers_alike(bench, trials, scaled=False):
        bench.record("scales", False, Status.FOUND, [Evidence("ignored: it answers as it does without them")])
    else:
        bench.record("scales", True, Status.NOTHING_FITS, [_wrong("scales", wrong, outcomes)])


def _find_list(bench: Bench, key: str, argument: str, options: Mapping[str, Sequence[Setup]]) -> list[str]:
    """Record the values to claim, and return those that it gets right."""
    ops = bench.ops(argument)
    if not ops:
        bench.unobserved(key, f"none of its operations takes {argument}")
        return []
    trials = {name: _trials(bench, ops, setups) for name, setups in options.items()}
    judged = _without_faulty_operations({name: _judged(bench, each) for name, each in trials.items()})
    judged = {name: outcomes for name, outcomes in judged.items() if outcomes}
    declined = {name: found for name in judged if (found := list(filter(is_declined, judged[name])))}
    failures = {name: [each for each in judged[name] if each.verdict.fails] for name in judged}
    right = [name for name in judged if not failures[name]]

    evidence = [Evidence(f"right: {', '.join(right)}")] if right else []
    # A program that refuses a value outright reads the argument, so it has no excuse for ignoring another.
    refused = {name for name in declined if len(declined[name]) == len(judged[name])} - {"precomputed"}
    models = [] if refused else right
    wrong = []
    for name in (name for name in judged if failures[name]):
        alike = (other for other in models if _answers_alike(bench, trials[name], **{argument: other}))
        if name in declined:
            evidence.append(_declined(name, declined[name], judged[name]))
        elif model := next(alike, None):
            evidence.append(Evidence(f"{name} is ignored: it answers as for {model}"))
        else:
            evidence.append(_wrong(name, failures[name], judged[name]))
            wrong.append(name)
    claimed = [name for name in judged if name in right or name in wrong]
    bench.record(key, claimed or None, Status.FOUND if right and not wrong else Status.NOTHING_FITS, evidence)
    return right


def _trials(bench: Bench, ops: Sequence[str], setups: Sequence[Setup]) -> list[Trial]:
    trials = []
    for setup in setups:
        # A label says less than a number, so where labels are all there is it takes more queries.
        queries = 40 if list(ops) == ["classify"] else 5
        scenes = [
            replace(scattered(setup, seed=6, k=bench.k(3), rows=7, queries=queries), p=1.5),
            scattered(setup, seed=7, k=bench.k(4), rows=10, queries=queries),
        ]
        trials += [(op, scene, setup) for op in ops if is_specified(op, setup) for scene in scenes]
    return trials


def _judged(bench: Bench, trials: Sequence[Trial]) -> list[Outcome]:
    calls: list[Call] = [call_of(*trial) for trial in trials]
    return [bench.declined(call) or bench.leniently(call) for call in calls]


def _without_faulty_operations(judged: Mapping[str, list[Outcome]]) -> Mapping[str, list[Outcome]]:
    """An operation that fails under every value says nothing of any one, unless it is all there is."""
    sound = set()
    for outcomes in judged.values():
        failing = {outcome.call.op for outcome in outcomes if outcome.verdict.fails}
        sound |= {outcome.call.op for outcome in outcomes} - failing
    return {name: [each for each in judged[name] if each.call.op in sound or not sound] for name in judged}


def _answers_alike(bench: Bench, trials: Sequence[Trial], **other: Any) -> bool:
    """Whether each answer is the one that it gives when the argument alone is changed."""
    name = next(iter(other))
    for op, scene, setup in trials:
        call, changed = call_of(op, scene, setup), call_of(op, scene, replace(setup, **other))
        argument = "metric" if name == "scaled" else name
        twin = Call(op, call.written | {argument: changed.written[argument]})
        first, second = bench.ask(call), bench.ask(twin)
        if (first.kind, repr(first.result)) != (second.kind, repr(second.result)):
            return False
    return True


def _declined(name: str, declined: Sequence[Outcome], outcomes: Sequence[Outcome]) -> Evidence:
    example = smallest(declined)
    how = "refused" if example.verdict is Verdict.REFUSED else f"ends in a {example.verdict}"
    share = "" if len(declined) == len(outcomes) else f" in {len(declined)} of {len(outcomes)} calls"
    return Evidence(f"{name}: {how}{share}", example)


def _wrong(name: str, wrong: Sequence[Outcome], outcomes: Sequence[Outcome]) -> Evidence:
    return Evidence(f"{name}: answered wrongly in {len(wrong)} of {len(outcomes)} calls", smallest(wrong))
