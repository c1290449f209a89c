"""Causes that show in a failure itself, or in which calls fail, and need no model."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from knn_conformance.diagnosis.scopes import Scope, settings_of, size_scopes
from knn_conformance.judge.sizes import sizes_of
from knn_conformance.results import Outcome, Verdict

_LEAST_PASSES = 8
_NEARLY_ALL = 0.9
_LARGE = 64
_VERBS = {Verdict.REFUSED: "refuses valid input", Verdict.CRASH: "crashes", Verdict.TIMEOUT: "hangs"}


@dataclass(frozen=True)
class Cause:
    kind: str
    text: str
    declares: dict[str, Any] | None = None
    scope: Scope | None = None


def plain_cause(outcome: Outcome) -> Cause | None:
    """What one failure shows by itself."""
    if outcome.verdict is not Verdict.WRONG or not outcome.reply:
        return None
    if outcome.reply.changed:
        return Cause("input", "the call changes its arguments")
    expectation = outcome.expectation or {}
    if expectation.get("refusal") != "due":
        return None
    rule, _, value = expectation.get("because", "").partition(", not ")
    if "rows to choose from" in rule:
        return Cause(
            "validation", "a k above the number of rows is answered, not refused", {"excess_k": "clamp"}
        )
    if rule.endswith("must be a number"):
        what = {"T": "a boolean", "F": "a boolean", "N": "null", "[": "a list", "{": "a record"}.get(
            value[:1], "text"
        )
        return Cause("validation", f"{what} is accepted as a number")
    rule = re.sub(r"repeats .*", "repeats another", re.sub(r"\[\d+\]", "[i]", rule))
    rule = re.sub(r"has \d+ entries, but (.*) has \d+", r"and \1 differ in length", rule)
    return Cause("validation", f"malformed input is accepted ({rule})")


def wording(outcome: Outcome) -> str:
    """A failure's message without its numbers and quotations."""
    return re.sub(r"'[^']*'|-?\d[\d.e+-]*", "", outcome.detail)[:120]


def confinement(failed: Sequence[Outcome], passed: Sequence[Outcome]) -> Cause | None:
    """A kind or a size of call that fails, and outside which everything passes."""
    for scope, least_share, kind, declares in _conditions():
        if all(map(scope.holds, failed)) and _share(scope, failed, passed) >= least_share:
            return Cause(kind, f"it {_VERBS.get(failed[0].verdict, 'fails')} only {scope.text}", declares)
    sized = [
        (_share(scope, failed, passed), scope.size, scope) for scope in size_scopes(failed) if scope.size
    ]
    for share, (name, least), scope in sorted(sized, key=lambda each: (-each[0], -each[1][1])):
        least_share = 0.15 if least >= _LARGE else 0.4 if len(failed) >= 3 else 1
        if len(failed) >= 2 and share >= least_share:  # One failure is no trend.
            smaller = max(sizes_of(o.call).get("k", 0) for o in passed if not scope.holds(o))
            declares = {"max_k": smaller} if name == "k" and smaller > 0 else None
            return Cause("size", "it turns wrong above some size", declares, scope)
    return None


def _share(scope: Scope, failed: Sequence[Outcome], passed: Sequence[Outcome]) -> float:
    """Of the calls in scope, the share that fail; less than any if too few passed outside it."""
    exceptions = sum(map(scope.holds, passed))
    return len(failed) / (len(failed) + exceptions) if len(passed) - exceptions >= _LEAST_PASSES else -1


def _conditions() -> Iterator[tuple[Scope, float, str, dict[str, Any] | None]]:
    """Each with the least share of such calls that must fail for it to be the cause."""
    layouts = {
        "hold integers": ["integer"],
        "are in Fortran order": ["fortran"],
        "are strided": ["strided"],
        "are not C-contiguous": ["fortran", "strided"],
    }
    for text, names in layouts.items():
        yield Scope(f"when the arrays {text}", partial(_has_layout, names)), _NEARLY_ALL, "layout", None
    text = "at extreme magnitudes, where an intermediate can overflow or underflow"
    yield (
        Scope(text, lambda o: (o.expectation or {}).get("range") == "full"),
        0,
        "range",
        {"range": "ordinary"},
    )
    yield (
        Scope("when k exceeds the rows to choose from", lambda o: _excess(o) > 0),
        _NEARLY_ALL,
        "k",
        {"excess_k": "any"},
    )
    inputs: dict[str, Callable[[Outcome], bool]] = {
        "when k is 0": lambda o: sizes_of(o.call).get("k") == 0,
        "when k equals the rows to choose from": lambda o: _excess(o) == 0,
        "when k reaches the rows to choose from": lambda o: _excess(o) >= 0,
        "when there is a single row": lambda o: sizes_of(o.call).get("rows") == 1,
        "when there is a single query": lambda o: sizes_of(o.call).get("queries") == 1,
        "when there is a single class": lambda o: sizes_of(o.call).get("classes") == 1,
        "when k is whole but written with a point": lambda o: isinstance(settings_of(o).get("k"), float),
        "when the provenance is empty": lambda o: settings_of(o).get("provenance") == "",
        "when a record has an extra field": _has_extra_field,
        "when an ID holds a lone surrogate": lambda o: any(re.search("[\ud800-\udfff]", i) for i in _ids(o)),
        "when two IDs differ only in outer white space": partial(_ids_collide, str.strip),
        "when two IDs differ only in case": partial(_ids_collide, str.lower),
        "when two IDs differ only in Unicode normal form": partial(
            _ids_collide, partial(unicodedata.normalize, "NFC")
        ),
        "when two samples coincide": lambda o: any(
            f["duplicates"] for f in (o.expectation or {}).get("frames", ())
        ),
    }
    for text, holds in inputs.items():
        yield Scope(text, holds), _NEARLY_ALL, "input", None


def _has_layout(names: Sequence[str], outcome: Outcome) -> bool:
    return outcome.call.layout in names


def _excess(outcome: Outcome) -> int:
    sizes = sizes_of(outcome.call)
    without_self = outcome.call.op == "searchSelf"
    return sizes["k"] - sizes["rows"] + without_self if sizes.keys() >= {"k", "rows"} else -1


def _samples(outcome: Outcome) -> list[dict[str, Any]]:
    is_valid = "frames" in (outcome.expectation or {})
    return list(settings_of(outcome)["samples"]) if is_valid else []


def _ids(outcome: Outcome) -> list[str]:
    return [sample["id"] for sample in _samples(outcome)]


def _ids_collide(change: Callable[[str], str], outcome: Outcome) -> bool:
    return len(set(map(change, _ids(outcome)))) < len(_ids(outcome))


def _has_extra_field(outcome: Outcome) -> bool:
    samples, state = _samples(outcome), settings_of(outcome)
    return bool(samples) and (len(state) > 7 or len(state["query"]) > 2 or max(map(len, samples)) > 5)
