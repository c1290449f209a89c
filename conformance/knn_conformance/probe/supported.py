"""`metrics`, `scales`, `periodic`, `weights` and `averages`: each value is right, declined, ignored or wrong.

A value that is answered wrongly stays claimed, so that the declaration hides no fault from `run`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from knn_conformance.answers import ANSWER_KINDS
from knn_conformance.metrics import metric_kind
from knn_conformance.probe.calls import Arrangement, Setup, call_of, is_specified, scattered
from knn_conformance.probe.candidate import ProbedCandidate, failing, is_declined, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import OPERATIONS, Role

# A metric that compares coordinates has few values in the plane.
_TELLING_DIMENSIONS = 9


@dataclass(frozen=True)
class _Attempt:
    op: str
    points: Arrangement
    setup: Setup
    outcome: Outcome


def find_metrics(probed: ProbedCandidate) -> None:
    if right := _find_list(probed, "metrics"):
        # The later experiments need to choose their distances, and to make them tie.
        best = max(
            map(metric_kind, right),
            key=lambda kind: (kind.is_norm, kind.is_given, not kind.can_be_negative, kind.ties_can_bind),
        )
        probed.adopt(
            metric=best.name, dimensions=probed.dimensions_near(best.width_near(probed.setup.dimensions))
        )


def find_weights(probed: ProbedCandidate) -> None:
    if right := _find_list(probed, "weights"):
        probed.adopt(weights=right[0])
        probed.weighting = right[-1]


def find_averages(probed: ProbedCandidate) -> None:
    if right := _find_list(probed, "averages"):
        probed.adopt(average=right[0])


def find_kernels(probed: ProbedCandidate) -> None:
    if right := _find_list(probed, "kernels"):
        probed.adopt(kernel=right[0])


def find_multi_output(probed: ProbedCandidate) -> None:
    """A program that expects one target may do anything with a matrix, so only a right answer claims it."""
    ops = probed.ops(Role.TARGETS)
    attempts = _attempts(probed, ops, replace(probed.setup, multi_output=True))
    if not attempts:
        probed.unobserved("multi_output", "none of its operations takes y")
    elif not failing(each.outcome for each in attempts):
        probed.record("multi_output", True, Status.FOUND, [KeyEvidence(f"right in {len(attempts)} calls")])
    else:
        is_claimed = bool(probed.declared.get("multi_output"))
        status = Status.NOTHING_FITS if is_claimed else Status.FOUND
        probed.record("multi_output", is_claimed, status, [_failure("several targets", attempts)])


def find_scales(probed: ProbedCandidate) -> None:
    _find_option(probed, "scales", "scaled", "scales")


def find_periodic(probed: ProbedCandidate) -> None:
    _find_option(probed, "periodic", "boxed", "periods")


def _find_option(probed: ProbedCandidate, key: str, field: str, noun: str) -> None:
    """For what a norm's record may carry. `field` is the one of `Setup` that adds it."""
    with_it: dict[str, Any] = {field: True}
    metrics = [name for name in probed.declaration.metrics if metric_kind(name).is_norm]
    ops = probed.ops(Role.METRIC)
    if not (metrics and ops):
        probed.unobserved(key, f"it has no metric that takes {noun}")
        return
    attempts = []
    for place, name in enumerate(metrics):
        setup, asked = replace(probed.setup, metric=name), ops[:1] if place else ops
        pairs = zip(
            _attempts(probed, asked, replace(setup, **with_it)),
            _attempts(probed, asked, setup),
            strict=True,
        )
        attempts += [each for each, control in pairs if not control.outcome.verdict.fails]
    is_wrong = bool(_wrong(attempts))
    if is_wrong and _answers_alike(probed, attempts, Role.METRIC, **{field: False}):
        probed.record(key, False, Status.FOUND, [KeyEvidence("ignored: it answers as it does without them")])
    elif failing(each.outcome for each in attempts):
        is_claimed = is_wrong and probed.declared.get(key, True)
        status = Status.NOTHING_FITS if is_claimed else Status.FOUND
        probed.record(key, is_claimed, status, [_failure(noun, attempts)])
    elif attempts:
        probed.record(key, True, Status.FOUND, [KeyEvidence(f"right in {len(attempts)} calls")])
    else:
        probed.unobserved(key, f"it fails the same calls without {noun}")


def _find_list(probed: ProbedCandidate, key: str) -> list[str]:
    """Record the values to claim, and return those of them that it gets right."""
    role = KEYS[key].role
    assert role is not None
    ops = probed.ops(role)
    if not ops:
        probed.unobserved(key, f"none of its operations takes {role.argument}")
        return []
    setups = {name: probed.setup.choosing(role, name) for name in probed.values(key)}
    tried = _without_faulty_operations({name: _attempts(probed, ops, setups[name], role) for name in setups})
    right = [name for name in tried if not failing(each.outcome for each in tried[name])]
    model, ignored = _fallback(probed, role, tried, right)
    # Where it falls back on one value, another that gets the same answers may be right only by chance.
    unshown = [name for name in ignored if name not in right or name not in probed.declared.get(key, ())]
    right = [name for name in right if name not in unshown]

    evidence = [KeyEvidence(f"right: {', '.join(right)}")] if right else []
    for name in (name for name in tried if name not in right):
        alike = KeyEvidence(f"{name} is ignored: it answers as for {model}")
        evidence.append(alike if name in unshown else _failure(name, tried[name]))
    allowed = probed.allowed(key)
    wrong = [name for name in tried if name in allowed and name not in unshown and _wrong(tried[name])]
    right = [name for name in right if name in allowed]
    claimed = [name for name in tried if name in right or name in wrong]
    probed.record(
        key, claimed or None, Status.FOUND if right and not wrong else Status.NOTHING_FITS, evidence
    )
    return right


def _fallback(
    probed: ProbedCandidate, role: Role, tried: Mapping[str, Sequence[_Attempt]], right: Sequence[str]
) -> tuple[str | None, list[str]]:
    """The one value that it uses for those that it does not know, and the values that get its answers."""
    # An operation that refuses a value outright reads the argument, so it has no excuse for ignoring another.
    strict = set()
    for attempts in tried.values():
        answering = {each.op for each in attempts if not is_declined(each.outcome)}
        strict |= {each.op for each in attempts if not each.setup.kind.is_given} - answering
    wrong = [name for name in tried if _wrong(tried[name])]
    suspects = [name for name in wrong if not strict & {each.call.op for each in _wrong(tried[name])}]

    def alike(model: str, names: Sequence[str]) -> list[str]:
        others = (name for name in names if name != model)
        return [
            name for name in others if _answers_alike(probed, tried[name], role, **{role.argument: model})
        ]

    model = max(right, key=lambda model: len(alike(model, suspects)), default=None)
    ignored = alike(model, suspects) if model else []
    return (model, ignored + alike(model, right)) if model and ignored else (None, [])


def _attempts(
    probed: ProbedCandidate, ops: Sequence[str], setup: Setup, role: Role = Role.METRIC
) -> list[_Attempt]:
    # A label says less than a number, so where labels are all there is it takes more queries.
    queries = 40 if all(ANSWER_KINDS[OPERATIONS[op].result].is_choice for op in ops) else 8
    if setup.kind.degree in (0, None):
        setup = replace(setup, dimensions=probed.dimensions_near(setup.kind.width_near(_TELLING_DIMENSIONS)))
    # A value must serve with every weighting that is claimed. Only weights show a distance's size.
    weighted = setup if role is Role.WEIGHTS else replace(setup, weights=probed.weighting or setup.weights)
    first = replace(scattered(setup, seed=6, k=probed.k(3), rows=7, queries=queries), power=1.25)
    second = replace(scattered(setup, seed=7, k=probed.k(4), rows=10, queries=queries), power=5.0)
    attempts = []
    for op in (op for op in ops if is_specified(op, setup)):
        for points, used in ((first, setup), (second, weighted if is_specified(op, weighted) else setup)):
            call = call_of(op, points, used)
            attempts.append(_Attempt(op, points, used, probed.declined(call) or probed.leniently(call)))
    return attempts


def _without_faulty_operations(tried: Mapping[str, list[_Attempt]]) -> dict[str, list[_Attempt]]:
    """An operation that fails under every value says nothing of any one, unless it is all there is."""
    sound = set()
    for attempts in tried.values():
        sound |= {each.op for each in attempts} - {each.op for each in attempts if each.outcome.verdict.fails}
    kept = {name: [each for each in tried[name] if each.op in sound or not sound] for name in tried}
    return {name: attempts for name, attempts in kept.items() if attempts}


def _answers_alike(probed: ProbedCandidate, attempts: Sequence[_Attempt], role: Role, **other: Any) -> bool:
    """Whether each answer is the one that it gives when the argument alone is changed."""
    for each in (each for each in attempts if not is_declined(each.outcome)):
        call = call_of(each.op, each.points, each.setup)
        if not replace(each.setup, **other).kind.widths_among([each.setup.dimensions]):
            return False
        changed = call_of(each.op, each.points, replace(each.setup, **other)).given(role)
        first, second = probed.ask(call), probed.ask(call.giving({role: changed}))
        if (first.kind, repr(first.result)) != (second.kind, repr(second.result)):
            return False
    return True


def _wrong(attempts: Sequence[_Attempt]) -> list[Outcome]:
    return [each.outcome for each in attempts if each.outcome.verdict is Verdict.WRONG]


def _failure(name: str, attempts: Sequence[_Attempt]) -> KeyEvidence:
    """Its wrong answers or, with none, its errors."""
    failures = _wrong(attempts) or failing(each.outcome for each in attempts)
    example = smallest(failures)
    ways = {Verdict.WRONG: "answered wrongly", Verdict.REFUSED: "refused"}
    share = "" if len(failures) == len(attempts) else f" in {len(failures)} of {len(attempts)} calls"
    return KeyEvidence(f"{name}: {ways.get(example.verdict, f'ends in a {example.verdict}')}{share}", example)
