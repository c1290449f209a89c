"""From a call and a declaration to all that a correct program may answer."""

from decimal import localcontext
from typing import Any

from knn_conformance.expect import ranges
from knn_conformance.expect.answers import BUILDERS, Working, without_distances
from knn_conformance.expect.distances import gauges_of
from knn_conformance.expect.intervals import CONTEXT, Unjudgeable
from knn_conformance.expect.scene import Scene, scene_of
from knn_conformance.expect.sheets import expect_id_order
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import GENERIC, ID_ORDER
from knn_reference.selection import is_enumerable


def derive(call: Call, declaration: Declaration, enumerated: bool = False) -> Expectation:
    """Raises MalformedInput where the profile does not say what becomes of malformed input."""
    try:
        with localcontext(CONTEXT):
            if call.operation.profile == ID_ORDER:
                return expect_id_order(call, declaration, enumerated)
            return _expect(call, declaration, enumerated)
    except Unjudgeable as reason:
        return Expectation(unclaimed=str(reason))


def exact_answer(call: Call, declaration: Declaration, enumerated: bool = False) -> Any:
    """The reference's own result, under the declared rules."""
    function = call.operation.reference
    rules = {**vars(declaration), "enumerated": enumerated}
    return function(*call.args.values(), **{name: rules[name] for name in function.__kwdefaults__ or ()})


def _expect(call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
    answering = declaration.replace(excess_k="clamp") if declaration.excess_k == "refuse" else declaration
    exact = exact_answer(call, answering, enumerated)
    scene = scene_of(call, declaration)
    if scene is None:
        return Expectation(method="formula") | without_distances(call, exact, declaration)

    excess = _excess_k(scene)
    if excess.get("refusal") == "due":
        return Expectation(method="formula") | excess
    gauges = gauges_of(scene)
    ranges.note_distances(scene, gauges)
    working = Working(call, scene, gauges, exact)
    answer = BUILDERS[call.operation.result](working)

    summary = Expectation(method="formula")
    if scene.k is not None:
        summary["method"] = (
            "enumeration" if enumerated and is_enumerable(scene.available, scene.k) else "rank"
        )
        if any(near.tied for near in working.near):
            summary["tied"] = True
    if scene.needs_full_range:
        summary["range"] = "full"
    return summary | excess | answer


def _excess_k(scene: Scene) -> Expectation:
    rule = scene.declaration.excess_k
    if scene.declaration.profile != GENERIC or rule == "clamp" or (scene.k or 0) <= scene.available:
        return {}
    because = f"k is {scene.k}, but there are only {scene.available} rows to choose from"
    return Expectation(refusal="due" if rule == "refuse" else "allowed", because=because)
