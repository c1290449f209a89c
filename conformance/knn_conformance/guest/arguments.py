"""From a request's JSON arguments to what a Python function receives, and whether it changed them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .recipes import RECIPE, as_array, expand, is_cloud, is_recipe

ARRAY_TYPES = ("matrix", "vector", "integers")
_IMMUTABLE = frozenset((type(None), bool, int, float, str))


def positional(
    args: Mapping[str, Any], types: Mapping[str, str], dtype: str = "float64", layout: str | None = None
) -> list[Any]:
    """Fresh values for one call, in the order of `args`. A name with no type stays plain JSON."""
    values: list[Any] = []
    for name, value in args.items():
        kind = types.get(name)
        kind = "integers" if kind == "ids" else kind
        if kind == "integers" and _is_text(value):
            values.append(list(expand(value)))
        elif kind in ARRAY_TYPES and is_cloud(value):
            array = as_array(value).astype("int64" if kind == "integers" else dtype, order="C")
            values.append(_laid_out(array, layout))
        elif kind in ARRAY_TYPES and is_recipe(value):
            shared = _made(json.dumps(value), "int64" if kind == "integers" else dtype)
            values.append(_laid_out(shared.copy(), layout))
        elif kind in ARRAY_TYPES and isinstance(value, list):
            array = _array(value, "int64" if kind == "integers" else dtype)
            if kind == "matrix" and not value:
                array = array.reshape(0, _columns_of_points(args) if name in ("z", "x") else 0)
            values.append(_laid_out(array, layout))
        elif kind in ARRAY_TYPES and isinstance(value, dict) and "$npy" in value:
            values.append(_loaded(value["$npy"], "int64" if kind == "integers" else dtype))
        elif kind == "integer" and isinstance(value, float) and value.is_integer():
            values.append(int(value))
        elif kind == "number" and type(value) is int:
            values.append(float(value))
        else:
            values.append(copied(value))
    return values


def _is_text(value: Any) -> bool:
    """Text ids and labels stay a list."""
    names = value[RECIPE].get("names") if is_recipe(value) else value
    return isinstance(names, list) and any(isinstance(name, str) for name in names[:1])


def _array(value: list[Any], dtype: str) -> Any:
    import numpy as np

    with np.errstate(all="ignore"):  # The candidate may have told NumPy to raise.
        return np.array(value, dtype=dtype)


@lru_cache(maxsize=128)
def _made(recipe: str, dtype: str) -> Any:
    """Many operations are asked about one large input."""
    return _array(expand(json.loads(recipe)), dtype)


def _loaded(path: str, dtype: str) -> Any:
    """An audit hands over its large arrays as files."""
    import numpy as np

    with np.errstate(all="ignore"):
        return np.ascontiguousarray(np.load(path, allow_pickle=False), dtype=dtype)


def _columns_of_points(args: Mapping[str, Any]) -> int:
    """JSON cannot say how wide a matrix with no rows is, but queries are as wide as training rows."""
    points = args.get("x") or args.get("z")
    return len(points[0]) if points and isinstance(points, list) else 0


def _laid_out(array: Any, layout: str | None) -> Any:
    import numpy as np

    if layout == "fortran":
        return np.asfortranarray(array)
    if layout == "strided":
        # The gaps hold a value that spoils the answer of code that reads the memory straight through.
        filler = np.nan if array.dtype.kind == "f" else -(2**31)
        spread = np.full([2 * size for size in array.shape], filler, dtype=array.dtype)
        view = spread[(slice(None, None, 2),) * array.ndim]
        view[...] = array
        return view
    if layout == "integer" and np.all(np.abs(array) < 2.0**63) and np.all(array == array.astype("int64")):
        return array.astype("int64")
    return array


def copied(value: Any) -> Any:
    """An argument that shares nothing mutable with the original."""
    if isinstance(value, list):
        return [item if type(item) in _IMMUTABLE else copied(item) for item in value]
    if isinstance(value, dict):
        return {key: item if type(item) in _IMMUTABLE else copied(item) for key, item in value.items()}
    return value.copy() if hasattr(value, "copy") else value


def unchanged(before: Any, after: Any) -> bool:
    """Whether an argument still has its value. NaN is NaN and 1 is 1.0, but True is not 1."""
    if before is after:
        return True
    if isinstance(before, list):
        return isinstance(after, list) and len(before) == len(after) and all(map(unchanged, before, after))
    if isinstance(before, dict):
        same_keys = isinstance(after, dict) and before.keys() == after.keys()
        return same_keys and all(map(unchanged, before.values(), map(after.get, before)))
    if hasattr(before, "dtype"):
        if (before.shape, before.dtype) != (after.shape, after.dtype):
            return False
        return bool((before == after).all()) or unchanged(before.tolist(), after.tolist())
    if getattr(after, "shape", None) == ():  # NumPy would round `before` to compare it with a scalar.
        after = after.item()
    if isinstance(before, bool) != isinstance(after, bool) or hasattr(after, "__array_interface__"):
        return False
    return bool(before == after or (before != before and after != after))
