"""Large inputs, written as a few lines that any language can expand to the same numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from typing import Any

from .clouds import CLOUD, cloud_array

RECIPE = "$recipe"


def lcg(seed: int) -> Iterator[int]:
    """The 32-bit linear congruential generator behind every recipe."""
    while True:
        seed = (1664525 * seed + 1013904223) % 2**32
        yield seed


def is_recipe(value: Any) -> bool:
    return isinstance(value, dict) and RECIPE in value


def is_cloud(value: Any) -> bool:
    """A recipe of a tailored case. No fixture file holds one."""
    return is_recipe(value) and CLOUD in value[RECIPE]


def held(points: Any) -> dict[str, Any]:
    """Points that are at hand, in the form of a cloud's recipe. It is never written or sent."""
    import numpy as np

    array = np.array(points, float)
    return {RECIPE: {"rows": len(array), "columns": array.shape[1], "array": array, CLOUD: {"shape": "held"}}}


def is_held(value: Any) -> bool:
    return is_recipe(value) and "array" in value[RECIPE]


def as_array(value: Any) -> Any:
    """A cloud's recipe as a NumPy array, which must not be changed."""
    return value[RECIPE]["array"] if is_held(value) else cloud_array(value[RECIPE])


def row_count(array: Any) -> int:
    return int(array[RECIPE]["rows"]) if is_recipe(array) else len(array)


def expand(value: Any) -> Any:
    """The array that a recipe stands for. Any other value is returned as it is."""
    if not is_recipe(value):
        return value
    if is_cloud(value):
        return as_array(value).tolist()
    recipe = value[RECIPE]
    rows, columns = recipe["rows"], recipe.get("columns")
    if "cycle" in recipe:
        array = list(islice(cycle(recipe["cycle"]), rows))
    else:
        total, offset, step = rows * (columns or 1), recipe.get("offset", 0), recipe.get("step", 1)
        levels: Iterable[int] = range(total)
        if "seed" in recipe:
            top = recipe["levels"]
            levels = [state * top >> 32 for state in islice(lcg(recipe["seed"]), total)]
        array = [offset + step * level for level in levels]
        if columns is not None:
            array = [array[start : start + columns] for start in range(0, total, columns)]
    for index, row in recipe.get("set", ()):
        array[index] = row
    if "one_hot" in recipe:
        return [[int(label == column) for column in range(recipe["one_hot"])] for label in array]
    if "pad" in recipe:
        return [row + [0] * (recipe["pad"] - len(row)) for row in array]
    return array
