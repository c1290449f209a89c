"""What is wrong with an answer, read from the answer itself."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from knn_conformance.diagnosis.cause import Cause
from knn_conformance.diagnosis.codes import WHAT
from knn_conformance.diagnosis.simulation_setup import Array, distances_from
from knn_conformance.results import Outcome, Statement, Verdict
from knn_conformance.spec.operations import GENERIC, ID_ORDER, Result

UNANSWERED = {Verdict.REFUSED: "input-refused", Verdict.CRASH: "call-crashes", Verdict.TIMEOUT: "call-hangs"}
PLAIN_FLAWS = {
    "input": "input-changed",
    "acceptance": "input-accepted",
    "shape": "answer-malformed",
    "empty": "empty-range-answered",
    "blank": "answer-blank",
}
"""The parts of flaws that say by themselves what is wrong."""
_CAST_NANS = (-(2**63), -(2**31))
_FAMILIES = {
    "distance-wrong": "distances",
    "rows-out-of-order": "order",
    "answer-malformed": "shape",
}
_MOST_NAMED = 3
_GROSS = 1e-3
_ROUNDING = 2.0**-44


class Symptom(NamedTuple):
    code: str
    detail: str = ""
    has_right_distances: bool = False

    @property
    def family(self) -> str:
        """One fault seldom shows in two families."""
        return _FAMILIES.get(self.code, "choices and values")


def symptom_of(outcome: Outcome) -> Symptom:
    """Of the first wrong query, whose verdict is exact."""
    if outcome.verdict in UNANSWERED:
        return Symptom(UNANSWERED[outcome.verdict])
    parts = [flaw.part for flaw in outcome.flaws if flaw.row in (None, outcome.row)]
    if code := next((code for part, code in PLAIN_FLAWS.items() if part in parts), None):
        return Symptom(code)
    call = outcome.call
    if call.operation.profile == ID_ORDER and call.operation.result is not Result.DISTANCE:
        return Symptom("field-wrong", parts[0])
    if call.operation.result in (Result.NEIGHBOUR_LIST, Result.RADIUS_LIST):
        return _of_list(outcome, parts)
    if "rows" in parts and call.operation.result in (Result.NEIGHBOUR_MASK, Result.WEIGHTS):
        return Symptom("selection-wrong")
    is_finite = all(math.isfinite(flaw.size) for flaw in outcome.flaws if flaw.row == outcome.row)
    return Symptom(
        "value-wrong" if is_finite else "value-not-finite",
        call.operation.result.name.lower().replace("_", " "),
    )


def _of_list(outcome: Outcome, parts: Sequence[str]) -> Symptom:
    assert outcome.reply and outcome.expectation and outcome.row is not None
    query, result, operation = outcome.row, outcome.reply.result, outcome.call.operation
    got, due = [int(row) for row in result["indices"][query]], outcome.expectation["indices"][query]
    d = distances_from(outcome.call, query)
    if not all(0 <= row < len(d) for row in got):
        return Symptom("row-unknown")
    reported = result["distances"][query] if result.get("distances") is not None else None
    error = None if reported is None else _distance_error(outcome, reported, d[got])
    if "distances" in parts or error == math.inf:
        return Symptom("distance-wrong")
    lacks, adds = list(set(due).difference(got)), list(set(got).difference(due))
    if len(set(got)) < len(got):
        code = "row-repeated"
    elif operation.is_within and query in got:
        code = "own-row-listed"
    elif "rows" not in parts:
        code = "ties-out-of-order" if (np.diff(d[got]) >= 0).all() and got != due else "rows-out-of-order"
    elif operation.result is Result.RADIUS_LIST:
        # The judge's words allow for rows that rounding may put on either side.
        code = "row-within-radius-missing" if " lacks " in outcome.detail else "row-beyond-radius"
    elif len(got) != len(due):
        code = "too-few-rows" if len(got) < len(due) else "too-many-rows"
    elif not lacks or outcome.expectation.get("range") == "full":
        code = "selection-wrong"
    else:
        is_nearer = d[adds].max() - d[lacks].min() > _ROUNDING * np.abs(d[adds + lacks]).max()
        code = "nearer-row-missing" if is_nearer else "tied-row-wrong"
    return Symptom(code, has_right_distances=error == 0)


def _distance_error(outcome: Outcome, reported: Any, plain: Array) -> float | None:
    """0 if the distances are their rows' own, infinite if one is clearly not, and None where it is unsure."""
    expectation, query = outcome.expectation or {}, outcome.row or 0
    is_numbers = isinstance(reported, list) and all(type(each) in (int, float) for each in reported)
    if not is_numbers or len(reported) != len(plain) or expectation.get("range") == "full":
        return None
    tolerance = max(expectation["tolerance"][query], default=0)
    farthest = max(map(abs, expectation["nearest"][query]), default=0)
    errors = np.abs(np.array(reported, object).clip(-1e308, 1e308).astype(float) - plain)
    # A row that should not be there has no tolerance of its own.
    allowed = tolerance * np.maximum(1, np.abs(plain) / (farthest or np.inf)) + 2.0**-50 * np.abs(plain)
    if (errors <= allowed).all():
        return 0
    is_gross = not (errors <= 100 * allowed + _GROSS * np.abs(plain)).all()
    return math.inf if is_gross and expectation["nearest"][query] else None


def what_of(symptoms: Sequence[Symptom]) -> Statement:
    """The commonest symptom, and the others beside it, so that it is true of every failure."""
    if any(symptom.code == "value-wrong" for symptom in symptoms):  # Which is true of the others too.
        symptoms = [s._replace(code="value-wrong") if s.code == "value-not-finite" else s for s in symptoms]
    details: dict[str, dict[str, None]] = {}
    for symptom in symptoms:
        details.setdefault(symptom.code, {})[symptom.detail] = None
    codes = [code for code, _ in Counter(symptom.code for symptom in symptoms).most_common()]
    texts = [WHAT[code].format(_some(list(details[code]), "other value")) for code in codes]
    text = _some(texts, "something else is wrong", ", or ")
    if all(symptom.has_right_distances for symptom in symptoms):
        text += " while the distances are right"
    return Statement(codes[0], text)


def _some(texts: list[str], rest: str, between: str = " or ") -> str:
    return between.join(texts if len(texts) <= _MOST_NAMED else [*texts[:_MOST_NAMED], rest])


def plain_cause(outcome: Outcome) -> Cause | None:
    """What one failure shows by itself."""
    if outcome.verdict is not Verdict.WRONG or not outcome.reply:
        return None
    if outcome.reply.changed:
        return Cause("arguments-changed")
    if _is_cast_nan(outcome):
        return Cause("nan-cast-to-integer")
    expectation = outcome.expectation or {}
    if expectation.get("refusal") != "due":
        return None
    rule, _, value = expectation.get("because", "").partition(", not ")
    if outcome.call.operation.profile == GENERIC:  # It has no other refusal.
        return Cause("excess-k-answered", declares={"excess_k": "clamp"})
    if rule.endswith("must be a number"):
        what = {"T": "a boolean", "F": "a boolean", "N": "null", "[": "a list", "{": "a record"}.get(
            value[:1], "text"
        )
        return Cause("non-number-accepted", what)
    rule = re.sub(r"repeats .*", "repeats another", re.sub(r"\[\d+\]", "[i]", rule))
    rule = re.sub(r"has \d+ entries, but (.*) has \d+", r"and \1 differ in length", rule)
    return Cause("malformed-accepted", rule)


def _is_cast_nan(outcome: Outcome) -> bool:
    if not (outcome.reply and any((flaw.row, flaw.part) == (outcome.row, "empty") for flaw in outcome.flaws)):
        return False
    got = outcome.reply.result[outcome.row]
    return all(each in _CAST_NANS for each in (got if isinstance(got, list) else [got]))


def wording(outcome: Outcome) -> str:
    """A failure's message without its numbers and quotations."""
    return re.sub(r"'[^']*'|-?\d[\d.e+-]*", "", outcome.detail)[:120]
