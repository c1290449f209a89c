"""Whether two replies give the same answer, to the last bit of everything that is judged."""

from contextlib import suppress
from typing import Any

from knn_conformance.answers import answer_kind, golden
from knn_conformance.results import Outcome


def are_same(first: Outcome, second: Outcome) -> bool:
    if not (first.reply and second.reply) or first.reply.kind != second.reply.kind:
        return False
    if first.reply.kind != "result":
        return first.reply.kind == "error"
    return first.reply.result == second.reply.result or first_difference(first, second) is None


def first_difference(first: Outcome, second: Outcome) -> int | None:
    """The first query, point or frame for which two results differ."""
    results = [outcome.reply and outcome.reply.result for outcome in (first, second)]
    with_distances = all(isinstance(each, dict) and each.get("distances") is not None for each in results)
    ours, theirs = (_rows(outcome, with_distances) for outcome in (first, second))
    differing = (row for row, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    return next(differing, None if len(ours) == len(theirs) else 0)


def _rows(outcome: Outcome, with_distances: bool) -> list[Any]:
    kind, result = answer_kind(outcome.call), outcome.reply and outcome.reply.result
    if isinstance(result, dict) and "indices" in kind.stored:
        with suppress(TypeError, KeyError, ValueError):  # A result of the wrong shape is compared as it is.
            columns = [result["indices"], *([result["distances"]] if with_distances else [])]
            rows = [_plain(list(map(list, zip(*row, strict=True)))) for row in zip(*columns, strict=True)]
            return rows if kind.is_ordered else [sorted(row) for row in rows]
    if outcome.expectation and "frames" in outcome.expectation:
        result = _judged_part(result, golden(outcome.call, outcome.expectation))
    plain = _plain(result)
    return plain if isinstance(plain, list) else [plain]


def _judged_part(value: Any, model: Any) -> Any:
    """The value without the fields that the model lacks, and without the wording of a reason."""
    if isinstance(value, dict) and isinstance(model, dict):
        part = {name: _judged_part(value.get(name), model[name]) for name in model}
        return part | {"reason": bool(part["reason"])} if "reason" in part else part
    if isinstance(value, list) and isinstance(model, list) and model:
        return [_judged_part(item, model[0]) for item in value]
    return value


def _plain(value: Any) -> Any:
    """Numbers as the doubles that they stand for, and NaN as something that equals itself."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, int) and value.bit_length() < 1024:
        return float(value)
    return "NaN" if value != value else value
