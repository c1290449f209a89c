"""A case as a fixture file spells it, and back."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from knn_conformance.corpus.mistakes import Mistake, Place, brief, inside
from knn_conformance.corpus.shape import (
    DEFAULT_ARGUMENTS,
    CallRecord,
    OneCallCase,
    Recipe,
    SequenceCase,
    arguments_of,
)
from knn_conformance.corpus.validation import check
from knn_conformance.guest.recipes import RECIPE, is_recipe
from knn_conformance.spec.cases import FIRST_CORPUS, LAYOUTS, Call, Case
from knn_conformance.spec.declaration import declare
from knn_conformance.spec.operations import ID_ORDER, OPERATIONS, PROFILES, Result, Role

_CALL_KEYS = CallRecord.__annotations__
DEFAULT_HUNTS = "a case of your own"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def to_record(case: Case, is_brief: bool = False) -> dict[str, Any]:
    """A brief record leaves its digests to the file, where the reader could also derive its answer."""
    record: dict[str, Any] = {"id": case.id, "hunts": case.hunts, "since": case.since}
    if case.declared:
        record["declared"] = case.declared
    spelt = [call.spelt_out() for call in case.calls]
    calls = list(map(_call_record, spelt, digests(spelt, case.declared)))
    if is_brief and not case.declared:
        calls = [{key: value for key, value in call.items() if key != "digest"} for call in calls]
    return record | (calls[0] if len(calls) == 1 else {"calls": calls})


def _call_record(call: Call, digest: str) -> dict[str, Any]:
    record: dict[str, Any] = {"op": call.op}
    if call.layout is not None:
        record["layout"] = call.layout
    record["args"] = {name: call.written[name] for name in call.operation.arguments}
    if call.expect is not None:
        record |= {"digest": digest, "expect": call.expect}
    return record


def digests(calls: Iterable[Call], declared: dict[str, Any] | None) -> Iterator[str]:
    """For each call, a checksum of all that its answer is derived from, which tells when that is stale."""
    changes = 0  # Those made so far to an index.
    for call in calls:
        arguments = [call.written[name] for name in call.operation.arguments]
        text = _canonical([call.op, arguments, declared or None]).encode()
        is_change = call.operation.result is Result.CHANGE
        yield f"{zlib.crc32(text, 0 if is_change else changes):08x}"
        changes = zlib.crc32(text, changes) if is_change else changes


def inputs_digest(records: list[Any]) -> str:
    """One checksum of all but the answers of a file's cases."""

    def bare(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(bare, value))
        if not isinstance(value, dict):
            return value
        return {key: bare(part) if key == "calls" else part for key, part in value.items() if key != "expect"}

    return f"{zlib.crc32(_canonical(bare(records)).encode()):08x}"


_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def call_records(record: dict[str, Any]) -> list[tuple[Place, Any]]:
    """The calls of a case, each with its place in the case."""
    if "calls" not in record:
        return [((), record)]
    return [(("calls", index), call) for index, call in enumerate(record["calls"])]


def is_familiar(record: Any) -> bool:
    """Whether a generated case uses only names that this release knows. A later one may have written it."""
    if not isinstance(record, dict):
        return False
    shape = SequenceCase if "calls" in record else OneCallCase
    calls = (call for _, call in call_records(record))
    return record.keys() <= shape.__annotations__.keys() and all(map(_is_familiar_call, calls))


def _is_familiar_call(call: dict[str, Any]) -> bool:
    recipes = (value[RECIPE] for value in call.get("args", {}).values() if is_recipe(value))
    return (
        call.get("op") in OPERATIONS
        and call.keys() <= OneCallCase.__annotations__.keys()
        and tuple(call.get("args", ())) == OPERATIONS[call["op"]].arguments
        and call.get("layout") in (None, *LAYOUTS)
        and all(recipe.keys() <= Recipe.__annotations__.keys() for recipe in recipes)
    )


def check_record(record: Any) -> None:
    """Hold a case to the model, but for its recipes and answers: only cases that are used need those."""
    is_sequence = isinstance(record, dict) and "calls" in record
    for key in _CALL_KEYS if is_sequence else ():
        if key in record:
            raise Mistake(f"a case with calls takes {key} in each call, not beside them", key)
    check(SequenceCase if is_sequence else OneCallCase, record)
    for place, call in call_records(record):
        with inside(*place, "args"):
            check(arguments_of(OPERATIONS[call["op"]]), call["args"], f"argument of {call['op']}")


def from_record(record: dict[str, Any], family: str, number: int) -> Case:
    """Read the `number`th case of a file, which fits the model. `family` completes an id that names none."""
    calls: list[Call] = []
    for place, call_record in call_records(record):
        calls.append(_call(call_record))
        if calls[-1].operation.profile != calls[0].operation.profile:
            raise Mistake(f"{calls[-1].op} and {calls[0].op} belong to different profiles", *place, "op")
    profile = calls[0].operation.profile
    hunts, since = record.get("hunts", DEFAULT_HUNTS), record.get("since", FIRST_CORPUS)
    case_id = _full_id(record.get("id", f"case-{number}"), profile, family)
    return Case(case_id, hunts, tuple(calls), since, _declared(record.get("declared"), profile))


def _full_id(given: str, profile: str, family: str) -> str:
    parts = given.split("/")
    if len(parts) > 1 and parts[0] in PROFILES:
        named = parts.pop(0)
        if named != profile:
            raise Mistake(f"the id says {named}, but the operation belongs to {profile}", "id")
    if len(parts) > 2 or not all(part.strip(". ") for part in parts) or _CONTROL.search(given):
        raise Mistake(f"an id is NAME, FAMILY/NAME or {profile}/FAMILY/NAME, not {brief(given)}", "id")
    return "/".join([profile, *[family, *parts][-2:]])


def _declared(keys: Any, profile: str) -> dict[str, Any] | None:
    if keys is None:
        return None
    with inside("declared"):
        if declare({"profile": profile}, keys).profile != profile:
            raise Mistake(f"the operation belongs to {profile}", "profile")
    return dict(keys) or None


def _call(record: dict[str, Any]) -> Call:
    """The call, with defaults filled in and the metric's shorthand written out."""
    operation, args = OPERATIONS[record["op"]], record["args"]
    defaults = DEFAULT_ARGUMENTS.get(operation.profile, {})
    written = {
        role.argument: args[role.argument] if role.argument in args else defaults[role]
        for role in operation.roles
    }
    if operation.takes(Role.SCALES) and Role.SCALES.argument not in args:
        point = args[Role.FIRST_POINT.argument]
        written[Role.SCALES.argument] = [1] * len(point) if isinstance(point, list) else None
    if operation.profile != ID_ORDER and isinstance(metric := written.get(Role.METRIC.argument), str):
        written[Role.METRIC.argument] = {"name": metric}
    return Call(operation.name, written, record.get("layout"), record.get("expect"))
