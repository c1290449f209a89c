"""The inputs of tailored cases: clouds of points, made from a seed by whole-number arithmetic.

So they are the same on every platform. Coordinates are short multiples of a power of two, chosen so that
squared lengths and inner products are exact even in float32. Only LONG_SHAPES, `shifted` and many
dimensions of bytes take more digits.
"""

from __future__ import annotations

import json
import math
from functools import lru_cache
from typing import Any

from .number_types import REAL, WHOLE_RANGES, nearest_held, spread_over

CLOUD = "cloud"
_LABEL_STEP, _FIRST_LABEL = 7, -9
_UNIT_LENGTH = 512
_NARROW = 16
"""NumPy is slow to reduce a matrix whose rows are shorter."""
LONG_SHAPES = ("fine", "deep", "remote", "jittered")
"""Those that float32 cannot hold, or not within its range."""
_LEAST_BYTE = {"bytes": 0, "signed": -128}
_OFFSETS = {"shifted": 2**18, "remote": 2**32}


class _Dice:
    """SplitMix64, a whole array at a time."""

    def __init__(self, seed: int, stream: int) -> None:
        self._next = (seed << 8 | stream) << 24

    def below(self, limit: int, *shape: int) -> Any:
        import numpy as np

        count = math.prod(shape)
        state = np.arange(self._next, self._next + count // 2 + 1, dtype=np.uint64)
        self._next += len(state)
        state *= np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
        state ^= state >> np.uint64(31)
        halves = state.astype("<u8", copy=False).view("<u4")[:count]
        drawn = halves.astype(np.int64)
        drawn *= limit
        drawn >>= 32
        return drawn.reshape(shape)

    def within(self, reach: int, *shape: int) -> Any:
        drawn = self.below(2 * reach + 1, *shape)
        drawn -= reach
        return drawn

    def order(self, count: int) -> Any:
        return _ascending(self.below(2**31, count))


def _ascending(keys: Any) -> Any:
    """A stable argsort of whole numbers within 32 bits, several times as fast as NumPy's own."""
    import numpy as np

    return np.sort(keys << 32 | np.arange(len(keys))) & 2**32 - 1


def cloud_array(recipe: dict[str, Any]) -> Any:
    """The array that a recipe stands for. It may be shared, so it must not be changed."""
    import numpy as np

    cloud, part = recipe[CLOUD], recipe["part"]
    if part in ("labels", "slabs", "targets"):
        return _outcomes(recipe, _Dice(cloud["seed"], 2))
    rows, queries = _points(json.dumps(cloud))
    if "picked_rows" in recipe:
        rows = rows[recipe["picked_rows"]]
    if part == "rows":
        return rows
    queries = (
        rows if queries is None or recipe.get("among_rows") else queries[recipe.get("picked", slice(None))]
    )
    if part == "queries":
        return queries
    distances = sum(np.abs(np.subtract.outer(z, x)) for z, x in zip(queries.T, rows.T))
    return {"distances": distances, "mask": 1.0 * (distances <= np.max(distances) / 2)}[part]


def _outcomes(recipe: dict[str, Any], dice: _Dice) -> Any:
    """Targets that nearly all differ, or labels: at random, or in slabs so that class means lie apart."""
    import numpy as np

    count = recipe["rows"]
    if recipe["part"] == "targets":
        shape = (count, recipe["columns"]) if "columns" in recipe else (count,)
        if recipe["positive"]:
            return (dice.below(3072, *shape) + 1024) / 2048
        return dice.within(4096, *shape) / (1 if recipe.get("whole") else 64)
    classes = recipe["classes"]
    if recipe["part"] == "slabs":
        places = np.empty(count, np.int64)
        places[_points(json.dumps(recipe[CLOUD]))[0][:, 0].argsort(kind="stable")] = np.arange(count)
    else:
        places = dice.order(count)
    codes = dice.order(classes)[places * classes // count]
    return (np.eye(classes) if "columns" in recipe else np.array(label_names(recipe)))[codes]


def label_names(recipe: dict[str, Any]) -> list[Any]:
    """The classes of a recipe for labels, ascending."""
    return recipe.get("names") or [_FIRST_LABEL + _LABEL_STEP * code for code in range(recipe["classes"])]


@lru_cache(maxsize=4)
def _points(spelt: str) -> tuple[Any, Any]:
    """The rows, and the queries if there are any."""
    cloud = json.loads(spelt)
    n, d, shape = cloud["rows"], cloud["dimensions"], cloud["shape"]
    reach = _reach(d)
    rows = _levels(shape, _Dice(cloud["seed"], 0), n, d, reach)
    queries = _queries(cloud, _Dice(cloud["seed"], 1), rows, reach) if cloud["queries"] else None
    points = [_valued(levels, cloud, reach) for levels in (rows, rows[:1] if queries is None else queries)]
    if "type" in cloud:
        points = _in_type(points, cloud)
    if "axes" in cloud:
        points = [_on_axes(each, cloud) for each in points]
    return points[0], None if queries is None else points[1]


def _in_type(points: list[Any], cloud: dict[str, Any]) -> list[Any]:
    """The rows and the queries, across the whole range of a small number type."""
    if cloud["values"] == "bits":
        return [1.0 * (each != 0) for each in points]
    points = list(spread_over(cloud["type"], points[0], points[1], cloud["halvings"]))
    if cloud["values"] == "amounts":  # No type holds the size of the least int8.
        points = [nearest_held(abs(each), cloud["type"]) for each in points]
    return list(map(_REPAIRS[cloud["values"]], points)) if cloud["values"] in _REPAIRS else points


def _reach(dimensions: int) -> int:
    """Of the levels, so that no squared length is above 2^20."""
    return 1 << (20 - (dimensions - 1).bit_length()) // 2


def extent_of(cloud: dict[str, Any]) -> float:
    """A power of two near the spread of the rows. A small type holds every number below twice it."""
    if cloud.get("type") in WHOLE_RANGES:
        return max((WHOLE_RANGES[cloud["type"]][1] + 1) // 2, 2)
    if "type" in cloud:
        return math.ldexp(1, 15 - cloud["halvings"])
    return math.ldexp(
        256 if cloud["shape"] in _LEAST_BYTE else 2 * _reach(cloud["dimensions"]), cloud["exponent"]
    )


def _on_axes(points: Any, cloud: dict[str, Any]) -> Any:
    """The columns take the axes in turn. Each moves to an origin, and wraps or is mirrored at two ends."""
    import numpy as np

    axes, value_type = cloud["axes"], cloud.get("type", REAL)
    for first, (rule, origin, low, high) in enumerate(axes):
        moved, span = points[:, first :: len(axes)] + (origin - low), high - low
        inside = moved % span if rule == "wrap" else span - abs(moved % (2 * span) - span)
        held = nearest_held(inside + low, value_type)
        is_inside = (low <= held) & (held < high if rule == "wrap" else held <= high)
        points[:, first :: len(axes)] = np.where(is_inside, held, 0)  # Rounding can reach an end.
    return points


def _nonzero(points: Any) -> Any:
    import numpy as np

    suspects = np.flatnonzero(points[:, -1] == 0)
    points[suspects[~points[suspects].any(axis=1)], -1] = 1
    return points


def _uneven(points: Any) -> Any:
    constant = (points == points[:, :1]).all(axis=1)
    points[constant, -1] = points[constant, 0] == 0
    return points


_REPAIRS = {"nonzero": _nonzero, "amounts": lambda points: _nonzero(abs(points)), "uneven": _uneven}


def _levels(shape: str, dice: _Dice, n: int, d: int, reach: int) -> Any:
    """Coordinates from -reach to reach."""
    import numpy as np

    if shape == "jittered":  # Distances that float32 would tie, and float64 tells apart.
        return _levels("lattice", dice, n, d, reach) + dice.within(8, n, d) / 2**26
    if shape == "lattice":
        side = next(side for side in range(2, n + 3) if side ** min(d, 17) >= n) + (d > 4)
        side = min(side, 2 * reach)
        step = 1 << (2 * reach // side).bit_length() - 1
        cells = dice.below(side, n, d) if d > 4 else dice.order(n)[:, None] // side ** np.arange(d) % side
        return (cells - side // 2) * step
    spread = dice.within(reach, n, d)
    if shape in ("uniform", "shifted", "remote"):
        return spread
    if shape == "fine":
        return spread + dice.below(2**14, n, d) / 2**14
    if shape in ("bell", "offset"):
        bell = (spread + dice.within(reach, n, d)) >> 1
        return (bell >> 2) + reach * 3 // 4 if shape == "offset" else bell
    if shape == "clusters":  # The larger a cluster, the tighter.
        member = np.maximum(dice.below(5, n), dice.below(5, n))
        tightness = np.minimum(1 + member, max(reach.bit_length() - 3, 1))
        return dice.within(reach // 2, 5, d)[member] + (spread >> tightness[:, None])
    if shape == "periodic":  # Rows that are near each other fall to the same lane or shard.
        return (spread[np.arange(n) % 32] >> 1) + (spread >> max(reach.bit_length() - 3, 1))
    if shape == "crowded":
        cell = dice.within(reach // 2, 1, d) + dice.within(max(reach >> 6, 1), n, d)
        return np.where(dice.below(8, n, 1) > 0, cell, spread)
    if shape == "repeats":  # A third of the rows are one point, and the rest come about four times each.
        return spread[dice.below(n // 6 + 2, n) % n * (dice.below(3, n) > 0)]
    if shape == "sorted":
        return spread[_ascending(spread[:, 0])[:: 1 - 2 * int(dice.below(2, 1)[0])]]
    if shape == "slab":  # Of each three axes one is thin and one is constant.
        turn = (np.arange(d) + dice.below(min(d, 3), 1)) % min(d, 3)
        return np.where(turn == 0, spread, np.where(turn == 1, spread & 1, reach // 4))
    if shape == "geometric":
        return spread >> dice.below(reach.bit_length() - 1, n, 1)
    if shape == "deep":
        return spread * np.ldexp(1.0, np.arange(0, -72, -1, dtype=np.int32))[dice.below(72, n, 1)]
    if shape == "unit":
        return _unit(spread)
    if shape == "lengths":
        return spread * (1 + dice.below(8, n, 1)) >> 3
    if shape == "sparse":
        return spread * (dice.below(max(min(d, 10), 2), n, d) == 0)
    if shape == "strays":  # About one row in fifty lies far outside the bulk.
        return np.where(dice.below(min(n, 50), n, 1) > 0, spread >> 3, spread)
    if shape == "axes":  # Two axes, one of them among the last, carry nearly all the spread, so trees prune.
        wide = np.isin(np.arange(d), [dice.below(d, 1)[0], d - 1 - dice.below(min(d, 8), 1)[0]])
        return np.where(wide, dice.within(256, n, d), dice.below(32, n, d) == 0)
    if shape == "line":
        return (spread[:, :1] * dice.within(8, 1, d) >> 4) + (spread >> max(reach.bit_length() - 3, 0))
    if shape in _LEAST_BYTE:
        return dice.below(256, n, d) + _LEAST_BYTE[shape]
    raise ValueError(f"there is no shape {shape!r}")


def _unit(levels: Any) -> Any:
    import numpy as np

    lengths = np.sqrt(np.maximum(np.einsum("ij,ij->i", levels, levels)[:, None], 1))
    return np.rint(levels * _UNIT_LENGTH / lengths).astype(np.int64)


def _queries(cloud: dict[str, Any], dice: _Dice, rows: Any, reach: int) -> Any:
    import numpy as np

    (n, d), m, shape, lie = rows.shape, cloud["queries"], cloud["shape"], cloud["lie"]
    chosen = dice.below(n, m)
    if lie == "on":
        edges = [n - 1, 0, *(2**power + side for power in range(16, 2, -1) for side in (0, -1))]
        edges = [row for row in edges if row < n][: (m + 1) // 2]
        chosen[: len(edges)] = edges
        return rows[chosen]
    if shape in _LEAST_BYTE:
        close = np.clip(rows[chosen] + dice.within(40, m, d), _LEAST_BYTE[shape], _LEAST_BYTE[shape] + 255)
        return dice.below(2, m, d) * 255 if lie == "far" else close
    if lie == "far":
        anywhere, outward = dice.within(reach, m, d), dice.below(2, m, d) > 0
        outward[np.arange(m), dice.below(d, m)] = True
        return np.where(outward, (anywhere >> 1) + np.where(anywhere < 0, -2, 2) * reach, anywhere)
    if shape == "deep":
        return rows[chosen] * (64 + dice.within(24, m, d)) / 64
    if shape in ("lattice", "jittered"):  # Between two rows, or a step from one, where ties abound.
        other = rows[dice.below(n, m)]
        return np.where(dice.below(2, m, d) > 0, (rows[chosen] + other + 0.5) // 2, rows[chosen])
    if shape == "axes":
        return rows[chosen] + (np.ptp(rows, axis=0) > 1) * dice.within(48, m, d)
    # Some are close to a row, and some are anywhere in the box around the rows.
    close = rows[chosen] + (dice.within(reach, m, d) >> 2 + dice.below(max(reach.bit_length() - 3, 1), m, 1))
    columns = np.asfortranarray(rows) if d < _NARROW else rows
    low, high = columns.min(axis=0), columns.max(axis=0)
    in_box = low + (high - low) * dice.below(1024, m, d) // 1024
    among = np.where(dice.below(3, m, 1) > 0, close, in_box)
    return _unit(among) if shape == "unit" else among


def _valued(levels: Any, cloud: dict[str, Any], reach: int) -> Any:
    """The levels as coordinates that the metric takes."""
    import numpy as np

    values = cloud["values"]
    if values == "bits":
        return 1.0 * (levels > {"offset": reach * 3 // 4, "bytes": 127}.get(cloud["shape"], 0))
    points = levels + float(_OFFSETS.get(cloud["shape"], 0))
    if values == "few":
        points = np.floor(points / (64 if cloud["shape"] in _LEAST_BYTE else reach // 2))
    elif values in _REPAIRS:
        points = _REPAIRS[values](points)
    elif values != "any":
        raise ValueError(f"there are no values {values!r}")
    points *= 2.0 ** cloud["exponent"]
    return points
