"""Sends a result's large arrays as their bytes, since spelling a double costs more than computing it.

Only knncheck's own worker does so, and only when asked. It is no part of the protocol.
"""

from __future__ import annotations

import binascii
from typing import Any

from .encoding import is_native_array, plain

PACKED = "packed"
_FEWEST, _MOST = 64, 2**20


def packed(result: Any) -> dict[str, Any]:
    """The fields of a reply. Each packed array has its key in the result, or None if it is the result."""
    if _is_worth_packing(result):
        return {"result": None, PACKED: [_entry(None, result)]}
    if type(result) is not dict:
        return {"result": plain(result)}
    large = {key: each for key, each in result.items() if type(key) is str and _is_worth_packing(each)}
    rest = plain({**result, **dict.fromkeys(large)} if large else result)
    return {"result": rest, PACKED: [_entry(key, each) for key, each in large.items()]}


def _is_worth_packing(value: Any) -> bool:
    return is_native_array(value) and _FEWEST <= value.size <= _MOST


def _entry(key: str | None, array: Any) -> list[Any]:
    return [key, array.dtype.str, array.shape, binascii.b2a_base64(array.tobytes(), newline=False).decode()]


def unpacked(result: Any, entries: list[list[Any]]) -> Any:
    """The result as it would have been sent plainly."""
    import numpy as np

    for key, dtype, shape, text in entries:
        values = plain(np.frombuffer(binascii.a2b_base64(text), dtype).reshape(shape))
        result = values if key is None else {**result, key: values}
    return result
