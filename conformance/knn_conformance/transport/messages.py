"""The four messages of the protocol: what knncheck sends, and what it makes of each answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from knn_conformance.guest.encoding import INTEGER
from knn_conformance.guest.packing import PACKED, unpacked
from knn_conformance.guest.recipes import as_array, expand, is_cloud, is_recipe, row_count
from knn_conformance.guest.serving import PROTOCOL
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.names import recognised
from knn_conformance.spec.operations import ARGUMENT_TYPES, INDEX, OPERATIONS, Operation, Result, Role
from knn_conformance.spec.sizes import rows_of
from knn_conformance.transport.wire import WireError, decode, encode, excerpt

MAX_TEXT = 8192
"""Characters kept of an error message or a traceback."""
SPARE_VALUES = 100_000


class Declined(Exception):
    """The candidate answered hello with an error. The message is its own."""


class WorkerFailed(Exception):
    """Our Python worker could not make the call, so the module was never asked."""


@dataclass(frozen=True)
class Greeting:
    name: str | None
    declared: Mapping[str, Any]
    present: tuple[str, ...] | None


def hello(worker: bool) -> dict[str, Any]:
    """The first message. The Python worker knows no operations until this tells it of them."""
    message: dict[str, Any] = {"op": "hello", "protocol": PROTOCOL}
    if worker:
        message["types"] = ARGUMENT_TYPES
        message["operations"] = {
            name: {"snake": operation.snake_name, "args": operation.arguments}
            | {"needs_its_arity": operation.needs_its_arity}
            | (_of_index(operation) if operation.profile == INDEX else {})
            for name, operation in OPERATIONS.items()
        }
    return message


def _of_index(operation: Operation) -> dict[str, Any]:
    return {"of_index": True, "is_change": operation.result is Result.CHANGE}


def _for_doubles(call: Call) -> dict[str, Any]:
    if not call.operation.takes(Role.IDS):
        return call.args
    return call.args | {Role.IDS.argument: spelt_ids(call.given(Role.IDS))}


def spelt_ids(ids: list[Any]) -> list[Any]:
    """Each id that a reader of doubles would round is written as text."""
    return [{INTEGER: str(each)} if isinstance(each, int) and each >= 2**53 else each for each in ids]


def request(number: int, call: Call, precision: str, worker: bool) -> bytes:
    if not worker:
        if not any(map(is_recipe, call.written.values())):
            return encode({"id": number, "op": call.op, "args": _for_doubles(call)})
        parts = (
            b'"%s": %s' % (name.encode(), _spelt(call.written[name])) for name in call.operation.arguments
        )
        return b'{"id": %d, "op": "%s", "args": {%s}}\n' % (number, call.op.encode(), b", ".join(parts))
    args = {name: _for_worker(name, call.written[name]) for name in call.operation.arguments}
    form = {"dtype": precision, "layout": call.layout} | ({PACKED: True} if call.is_tailored else {})
    return encode({"id": number, "op": call.op, "args": args, **form})


def _spelt(argument: Any) -> bytes:
    if is_cloud(argument):
        import numpy as np
        import orjson

        array = np.ascontiguousarray(as_array(argument))
        if array.dtype.kind in "UO":  # Text labels.
            return encode(array.tolist()).rstrip()
        return orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY)
    line = encode(argument)
    return _spelt_out(line) if is_recipe(argument) else line.rstrip()


@lru_cache(maxsize=128)
def _spelt_out(recipe: bytes) -> bytes:
    """Many operations are asked about one large input."""
    return encode(expand(decode(recipe))).rstrip()


def _for_worker(name: str, written: Any) -> Any:
    """It expands the recipes of arrays itself, which is far quicker than reading their numbers."""
    return written if name in ARGUMENT_TYPES else expand(written)


def read_greeting(line: bytes, worker: bool) -> Greeting:
    message = _read_object(line, SPARE_VALUES)
    if message.get("error"):
        parts = (_start(str(message["error"])), _traceback(message).rstrip())
        raise Declined("\n".join(filter(None, parts)))
    if "protocol" not in message:
        raise WireError(f'an answer to hello without "protocol": {PROTOCOL}: {excerpt(line)}')
    if not _is_number(message["protocol"], PROTOCOL):
        raise WireError(f"protocol {_shown(message['protocol'])}, but knncheck speaks protocol {PROTOCOL}")
    if message.get("op") == "hello" and message.keys() == {"op", "protocol"}:
        raise WireError("the hello back unchanged")
    if worker:
        # A module's keys all go on to be checked: a misspelt one is its author's mistake.
        declared = dict(message.get("KNNCHECK", {}))
        name = declared.pop("name", None)
    else:
        declared = {key: value for key, value in message.items() if key in KEYS}
        name = message.get("name")
    present = _names(message.get("present"))
    if present is None:
        present = _names(declared.get("operations"))
    if present is not None:
        present = tuple(recognised("operations", name, KEYS["operations"].values) or name for name in present)
    return Greeting(excerpt(name) if isinstance(name, str) else None, declared, present)


def most_values(call: Call, sent: bytes) -> int:
    """More values than any right answer holds. Replies are kept for the report, so their size matters."""
    rows = most_rows(call)
    return SPARE_VALUES + 16 * (len(sent) + rows) + 4 * rows**2


def most_rows(call: Call) -> int:
    own = max(map(_rows, call.written.values()), default=0)
    return max(own, rows_of(call)) if call.history and not call.operation.takes(Role.IDS) else own


def _rows(argument: Any) -> int:
    if isinstance(argument, dict) and "$npy" in argument:
        return int(argument["rows"])
    return row_count(argument) if isinstance(argument, list) or is_recipe(argument) else 0


def read_reply(
    line: bytes, number: int, call: Call, value_limit: int = SPARE_VALUES, worker: bool = False
) -> Reply:
    """The reply to request `number`. Raises WireError where the line is anything else."""
    is_numeric = worker and call.is_tailored and len(line) <= value_limit
    message = (is_numeric and _read_numbers(line)) or _read_object(line, value_limit)
    if worker and "not_asked" in message:
        raise WorkerFailed(_start(str(message["not_asked"])))
    if "id" not in message:
        raise WireError(f'a reply with no "id": {excerpt(line)}')
    if not _is_number(message["id"], number):
        again = " (a second reply to the call before?)" if _is_number(message["id"], number - 1) else ""
        raise WireError(f"a reply with id {_shown(message['id'])} to the request with id {number}{again}")
    result, error = message.get("result"), message.get("error")
    if worker and (entries := message.get(PACKED)):
        _refuse_too_many(sum(math.prod(shape) for _, _, shape, _ in entries), value_limit)
        result = unpacked(result, entries)
    if not isinstance(error, str | None):
        raise WireError(f'an "error" that is not text: {_shown(error)}')
    changed = tuple(name for name in _names(message.get("changed")) or () if name in call.written)
    # Typed languages write every field, so an empty one counts as absent.
    if "result" in message and (error is None or (error == "" and result is not None)):
        return Reply("result", result, changed=changed)
    if result is not None or (error == "" and "result" in message):
        raise WireError(f'a reply with both "result" and "error": {excerpt(line)}')
    if error is not None:
        return Reply("error", message=_start(error), traceback=_traceback(message), changed=changed)
    if isinstance(message.get("crash"), str):
        return Reply("crash", message=_start(message["crash"]), traceback=_traceback(message))
    raise WireError(f'a reply with neither "result" nor "error": {excerpt(line)}')


def _read_numbers(line: bytes) -> dict[str, Any] | None:
    """A quicker reading of a result that our worker wrote, where it has no special number."""
    import orjson

    if b"$" in line or not line.startswith(b'{"id": '):
        return None
    try:
        return dict(orjson.loads(line))
    except orjson.JSONDecodeError:
        return None


def _read_object(line: bytes, value_limit: int) -> dict[str, Any]:
    if len(line) > value_limit:
        _refuse_too_many(sum(map(line.count, (b",", b"[", b"{"))), value_limit)
    if line.strip() == b"{":
        raise WireError("a line that is not JSON, only an opening brace: a whole reply must be on one line")
    message = decode(line)
    if not isinstance(message, dict):
        raise WireError(f"a line that is not a JSON object: {excerpt(line)}")
    return message


def _refuse_too_many(count: int, limit: int) -> None:
    if count > limit:
        raise WireError(f"a line of more than {limit:,} values, far more than the answer can hold")


def _is_number(value: object, number: int) -> bool:
    return not isinstance(value, bool) and value == number


def _names(value: object) -> tuple[str, ...] | None:
    """A list of names, spelled in any way that a declaration allows."""
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",") if part.strip()]
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return tuple(dict.fromkeys(value))
    return None


def _shown(value: object) -> str:
    return excerpt(encode(value))


def _start(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "..."


def _traceback(message: dict[str, Any]) -> str:
    text = message.get("traceback")
    if not isinstance(text, str):
        return ""
    return text if len(text) <= MAX_TEXT else "..." + text[-MAX_TEXT:]
