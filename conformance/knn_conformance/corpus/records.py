"""A case as a fixture file spells it, and back."""

import json
import re
import zlib
from typing import Any

from knn_conformance.corpus.mistakes import Mistake, Place, brief, check_keys, inside, not_among
from knn_conformance.spec.cases import FIRST_CORPUS, LAYOUTS, Call, Case
from knn_conformance.spec.declaration import KEYS, declare
from knn_conformance.spec.operations import GENERIC, ID_ORDER, OPERATIONS, PROFILES, Operation

CALL_KEYS = dict.fromkeys(("op", "args", "layout", "digest", "expect"))
CASE_KEYS = dict.fromkeys(("id", "hunts", "since", "declared", "calls")) | CALL_KEYS
DEFAULT_HUNTS = "a case of your own"
_DEFAULT_ARGUMENTS: dict[str, dict[str, Any]] = {
    GENERIC: {"metric": "euclidean", "weights": "uniform", "average": "arithmetic"},
    ID_ORDER: {"metric": "L2", "p": 2},
}
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def to_record(case: Case, is_brief: bool = False) -> dict[str, Any]:
    """A brief record leaves its digests to the file, where the reader could also derive its answer."""
    record: dict[str, Any] = {"id": case.id, "hunts": case.hunts, "since": case.since}
    if case.declared:
        record["declared"] = case.declared
    calls = [_call_record(call, case.declared) for call in case.calls]
    if is_brief and not case.declared:
        calls = [{key: value for key, value in call.items() if key != "digest"} for call in calls]
    return record | (calls[0] if len(calls) == 1 else {"calls": calls})


def _call_record(call: Call, declared: dict[str, Any] | None) -> dict[str, Any]:
    record: dict[str, Any] = {"op": call.op}
    if call.layout is not None:
        record["layout"] = call.layout
    record["args"] = {name: call.written[name] for name in call.operation.arguments}
    if call.expect is not None:
        record |= {"digest": digest(call, declared), "expect": call.expect}
    return record


def digest(call: Call, declared: dict[str, Any] | None) -> str:
    """A checksum of all that an answer is derived from, which tells when a stored one is stale."""
    arguments = [call.written[name] for name in call.operation.arguments]
    return f"{zlib.crc32(_canonical([call.op, arguments, declared or None]).encode()):08x}"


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
        return [((), {key: record[key] for key in CALL_KEYS if key in record})]
    for key in CALL_KEYS:
        if key in record:
            raise Mistake(f"a case with calls takes {key} in each call, not beside them", key)
    if not isinstance(record["calls"], list) or not record["calls"]:
        raise Mistake(f"expected a list of one or more calls, not {brief(record['calls'])}", "calls")
    return [(("calls", index), call) for index, call in enumerate(record["calls"])]


def from_record(record: Any, family: str, number: int) -> Case:
    """Read the `number`th case of a file. `family` completes an id that names none."""
    check_keys(record, "key", CASE_KEYS)
    calls: list[Call] = []
    for place, call_record in call_records(record):
        with inside(*place):
            calls.append(_call(call_record))
            if calls[-1].operation.profile != calls[0].operation.profile:
                raise Mistake(f"{calls[-1].op} and {calls[0].op} belong to different profiles", "op")
    profile = calls[0].operation.profile
    hunts, since = record.get("hunts", DEFAULT_HUNTS), record.get("since", FIRST_CORPUS)
    if not isinstance(hunts, str):
        raise Mistake(f"expected text, not {brief(hunts)}", "hunts")
    if type(since) is not int or since < 1:
        raise Mistake(f"expected a corpus version, a whole number from 1 up, not {brief(since)}", "since")
    case_id = _full_id(record.get("id", f"case-{number}"), profile, family)
    return Case(case_id, hunts, tuple(calls), since, _declared(record.get("declared"), profile))


def _full_id(given: Any, profile: str, family: str) -> str:
    if not isinstance(given, str):
        raise Mistake(f"expected text, not {brief(given)}", "id")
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
        check_keys(keys, "declaration key", KEYS)
        if declare({"profile": profile}, keys).profile != profile:
            raise Mistake(f"the operation belongs to {profile}", "profile")
    return dict(keys) or None


def _call(record: Any) -> Call:
    check_keys(record, "key", CALL_KEYS, required=("op", "args"))
    op, layout = record["op"], record.get("layout")
    if not isinstance(op, str) or op not in OPERATIONS:
        raise not_among(OPERATIONS, "operation", op, "op")
    if layout is not None and layout not in LAYOUTS:
        raise not_among(LAYOUTS, "layout", layout, "layout")
    with inside("args"):
        written = _arguments(OPERATIONS[op], record["args"])
    return Call(op, written, layout, record.get("expect"))


def _arguments(operation: Operation, given: Any) -> dict[str, Any]:
    """The arguments, with defaults filled in and the metric's shorthand written out."""
    names = dict.fromkeys(operation.arguments)
    check_keys(given, f"argument of {operation.name}", names)
    given = _DEFAULT_ARGUMENTS.get(operation.profile, {}) | given
    if operation.name == "distance" and isinstance(given.get("a"), list):
        given.setdefault("scales", [1] * len(given["a"]))
    if operation.profile == GENERIC and isinstance(given["metric"], str):
        given["metric"] = {"name": given["metric"]}
    for name in names:
        if name not in given:
            raise Mistake(f"{name} is missing", hint=f"{operation.name} takes {', '.join(names)}")
    return {name: given[name] for name in names}
