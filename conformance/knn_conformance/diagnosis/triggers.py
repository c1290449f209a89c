"""When a fault shows: what its failures share and the passes lack, put to the test one trait at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from knn_conformance.corpus.tailored.factors import factors_of
from knn_conformance.corpus.tailored.making import case_of
from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.codes import WHEN
from knn_conformance.diagnosis.equivalent_calls import TIES, TRIGGERS
from knn_conformance.diagnosis.experiments import Experimenter
from knn_conformance.diagnosis.scopes import NEARLY_ALL, Scope, conditions_of
from knn_conformance.diagnosis.traits import Traits, is_outside
from knn_conformance.metrics import metric_kind
from knn_conformance.results import Outcome, Statement
from knn_conformance.shrink import edits
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role

_ROUNDS = 4
_TRIED = 3
_PARAMETERS = {"when-scales": "scales", "when-periodic": "box"}
_ORDINARY = {"data": "uniform", "lie": "among"}
_NEAREST_SIZES = 300
_AT_ONE = {
    "when-single-row": "rows",
    "when-single-query": "queries",
    "when-one-dimension": "dimensions",
    "when-k-is-one": "k",
}


def when_of(
    failed: Sequence[AnsweredCall],
    passed: Sequence[Traits],
    shrunk: AnsweredCall | None,
    experimenter: Experimenter,
    asked: int,
) -> tuple[Statement, ...]:
    """The conditions that every failure meets, the most telling first. `asked` counts all the calls."""
    scopes = _confirmed(failed, passed, shrunk, experimenter)
    is_valid = all((each.outcome.expectation or {}).get("refusal") != "due" for each in failed)
    is_settled = any(
        scope.code == "when-extreme-magnitudes"
        or len(failed) >= NEARLY_ALL * (len(failed) + sum(map(scope.holds, passed)))
        for scope in scopes[:1]
        if scope.is_edge
    )
    trigger = experimenter.first_cure(TRIGGERS) if is_valid and not is_settled else None
    if trigger in TIES or trigger in ("when-far-from-origin", "when-some-scales"):
        # Large calls have more ties, and some kinds of data do, but it is the ties that matter.
        scopes = [
            scope
            for scope in scopes
            if scope.is_edge or scope.trait in ("metric", "power", "weights", "average")
        ]
    if trigger == "when-among-queries" and any(scope.trait == "queries" for scope in scopes[:1]):
        trigger = None
    found = [Statement(trigger, WHEN[trigger])] if trigger else []
    for scope in scopes:
        first = min(each.outcome.row or 0 for each in failed)
        is_later = (scope.code, scope.trait) == ("when-large", "queries") and first + 1 >= scope.bound
        later = Statement("when-later-queries", WHEN["when-later-queries"].format(f"{scope.bound - 1:,}"))
        found.append(later if is_later else scope.statement)
    return tuple(found) or (_unconditional(len(failed), asked),)


def _unconditional(failures: int, asked: int) -> Statement:
    if failures >= NEARLY_ALL * asked:
        share = "nearly every input tried" if failures < asked else "every input tried"
    else:
        share = f"{failures:,} of the {asked:,} inputs tried"
    return Statement("when-any-input", WHEN["when-any-input"].format(share))


def _confirmed(
    failed: Sequence[AnsweredCall], passed: Sequence[Traits], shrunk: AnsweredCall | None, asker: Experimenter
) -> list[Scope]:
    """A call that is moved out of a scope and still fails joins the failures, and so widens or ends it."""
    traits = [each.traits for each in failed]
    if {each.get("lie", "far") for each in traits} == {"far"}:
        outside = ("lie" in each.traits or is_outside(each.outcome.call) for each in failed)
        traits = [{**each, "lie": "far"} for each in traits] if all(outside) else traits
    families = {each.symptom.family for each in failed}
    kinds = {name: traits[0][name] for name in _ORDINARY if name in traits[0]}
    further = [kinds | dict(shrunk.traits)] if shrunk else []
    cleared: set[Scope] = set()
    for _ in range(_ROUNDS):
        scopes = conditions_of(traits + further, passed)
        before = len(further)
        for scope in (scope for scope in scopes if scope not in cleared):
            for outcome in _outside(scope, failed, passed, shrunk, asker):
                again = AnsweredCall(outcome, failed[0].declaration)
                if outcome.verdict is failed[0].outcome.verdict and again.symptom.family in families:
                    further.append(kinds | dict(again.traits))
            if len(further) > before:
                break
            cleared.add(scope)
        if len(further) == before:
            return scopes
    return [scope for scope in conditions_of(traits + further, passed) if scope in cleared]


def _outside(
    scope: Scope,
    failed: Sequence[AnsweredCall],
    passed: Sequence[Traits],
    shrunk: AnsweredCall | None,
    asker: Experimenter,
) -> Iterator[Outcome]:
    """The outcomes of some failing calls with that one trait changed."""
    if scope.trait in _ORDINARY:
        for factors in filter(None, (factors_of(each.outcome.case.id) for each in failed[:_TRIED])):
            size = factors.size._replace(**{scope.trait: _ORDINARY[scope.trait]})  # type: ignore[arg-type]
            yield from asker.ask(case_of(replace(factors, size=size))) if size != factors.size else ()
        return
    others = {each[scope.trait] for each in passed if scope.trait in each and not scope.holds(each)}
    for each in [*([shrunk] if shrunk else []), *(asker.sample or failed)[:_TRIED]]:
        for call in _moved_out(scope, each, sorted(others)):
            yield from asker.ask_instead([call])


def _moved_out(scope: Scope, each: AnsweredCall, others: Sequence[str | int]) -> Iterator[Call]:
    call, trait = each.outcome.call, scope.trait
    if trait in _AT_ONE:
        yield from _moved_out(Scope(scope.code, _AT_ONE[trait], lambda size: size == 1), each, others)
    elif trait in ("when-integer-arrays", "when-not-contiguous"):
        yield replace(call, layout=None, expect=None)
    elif trait in ("when-k-exceeds-rows", "when-k-equals-rows", "when-k-reaches-rows"):
        yield edits.with_k(call, max(each.traits["rows"] - 1 - call.operation.is_within, 1))
    elif call.operation.takes(Role.METRIC) and trait == "metric":
        width = each.traits.get("dimensions", 1)
        yield from (call.giving({Role.METRIC: metric_kind(str(name)).record(width)}) for name in others[:2])
    elif call.operation.takes(Role.METRIC) and trait in _PARAMETERS:
        kept = {field: value for field, value in call.metric.items() if field != _PARAMETERS[trait]}
        yield call.giving({Role.METRIC: kept})
    elif trait == "power" and others and call.operation.takes(Role.METRIC):
        yield call.giving({Role.METRIC: call.metric | {"p": float(others[0])}})
    elif trait in ("weights", "average") and others:
        yield call.giving({Role[trait.upper()]: others[0]})
    elif trait in ("rows", "queries", "dimensions", "classes", "k"):
        size = each.traits[trait]
        near = (size + step for gap in range(1, _NEAREST_SIZES) for step in (-gap, gap))
        sizes = (new for new in (*near, scope.bound - 1) if new > 0 and not scope.test(new))
        if (new := next(sizes, None)) and trait == "k":
            yield edits.with_k(call, new)
        elif new and (length := edits.length(call, trait)):  # type: ignore[arg-type]
            # The first and the last of them, or some of them twice.
            starts = {0, max(length - new, 0)}
            yield from (
                edits.keeping(call, trait, [(start + i) % length for i in range(new)])  # type: ignore[arg-type]
                for start in starts
            )
