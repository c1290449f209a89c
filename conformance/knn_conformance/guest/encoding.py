"""From Python values to lines on the wire. Both ends of the protocol write with this."""

from __future__ import annotations

import json
import math
import numbers
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

FLOAT, INTEGER = "$float", "$int"
MAX_DEPTH = 64
MAX_LINE_BYTES = 64 * 2**20

_LARGE = 1000
_MOST_YIELDED = 2**22
_MOST_BITS = 14_000  # Python refuses to write an integer of more than 4,300 digits.
_JSON_SCALARS = frozenset((type(None), bool, int, float, str))
_dumps = json.JSONEncoder(allow_nan=False).encode


class Unencodable(TypeError):
    """A value that has no JSON form."""


def encode(message: Any) -> bytes:
    """One line of ASCII, with its line end, from plain JSON values and non-finite floats."""
    try:
        text = _dumps(message)
    except ValueError:
        text = _dumps(_mark_non_finite(message))
    return text.encode("ascii") + b"\n"


def _mark_non_finite(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        value = _nearest_double(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {FLOAT: repr(float(value))}
    if isinstance(value, (list, tuple)):
        return [_mark_non_finite(item) for item in value]
    if isinstance(value, dict):
        return {key: _mark_non_finite(item) for key, item in value.items()}
    return value


def read_float(record: dict[str, Any]) -> Any:
    """The number that a JSON object stands for, or else the object."""
    if len(record) == 1 and record.get(FLOAT) in ("nan", "inf", "-inf"):
        return float(record[FLOAT])
    if len(record) == 1 and re.fullmatch("[0-9]{1,19}", str(record.get(INTEGER))):
        return int(record[INTEGER])
    return record


def plain(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """What a function returned, as the values that `encode` takes."""
    if type(value) in _JSON_SCALARS or isinstance(value, str):
        return value
    if id(value) in parents:
        raise Unencodable(f"a {type(value).__name__} that contains itself has no JSON form")
    if len(parents) >= MAX_DEPTH - 2:  # The reply and a `$float` each add a level.
        raise Unencodable("it is nested too deeply")
    return _plain_object(value, (*parents, id(value)))


def _plain_object(value: Any, parents: tuple[int, ...]) -> Any:
    if isinstance(value, dict):
        return _plain_record(value, parents)
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _JSON_SCALARS else plain(item, parents) for item in value]
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return _nearest_double(value)
    if not isinstance(value, (numbers.Complex, bytes, bytearray, type)):
        if is_native_array(value):
            return (value.astype("int8") if _is_large_mask(value) else value).tolist()
        for method in ("tolist", "toarray", "__array__"):  # Tensors, sparse matrices, data frames.
            if hasattr(value, method):
                return plain(getattr(value, method)(), parents)
        if hasattr(value, "__float__"):
            return _nearest_double(value)
        if hasattr(value, "keys"):
            return _plain_record(dict(value), parents)
        if hasattr(value, "__dataclass_fields__"):
            return _plain_record({name: getattr(value, name) for name in value.__dataclass_fields__}, parents)
        if isinstance(value, Iterable):
            return plain(_listed(value), parents)
    raise Unencodable(f"a value of type {type(value).__name__} has no JSON form")


def is_native_array(value: Any) -> bool:
    """Whether it is NumPy's, and `tolist` gives only Python's own numbers (a long double's does not)."""
    if type(value).__module__ != "numpy" or not hasattr(value, "dtype"):
        return False
    return bool(value.dtype.kind in "biuf" and value.dtype.char != "g")


def _is_large_mask(array: Any) -> bool:
    """As integers it is half as long on the wire, and quicker to write and to read."""
    return bool(array.size > _LARGE and array.dtype.kind == "f" and ((array == 0) | (array == 1)).all())


def _plain_record(record: Mapping[Any, Any], parents: tuple[int, ...]) -> dict[str, Any]:
    fields = {}
    for key, value in record.items():
        name = key if isinstance(key, str) else str(key)
        try:
            fields[name] = value if type(value) in _JSON_SCALARS else plain(value, parents)
        except Unencodable as reason:
            # An extra field may hold anything. In a field that is judged, this mark is a wrong answer.
            fields[name] = {"$unencodable": str(reason)}
    return fields


def _listed(items: Iterable[Any]) -> list[Any]:
    if isinstance(items, (set, frozenset)):
        return sorted(items, key=repr)  # The same order in every run.
    listed = list(islice(items, _MOST_YIELDED + 1))
    if len(listed) > _MOST_YIELDED:
        raise Unencodable(f"a {type(items).__name__} yields more than {_MOST_YIELDED:,} values")
    return listed


def _nearest_double(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
