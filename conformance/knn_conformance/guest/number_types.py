"""The small types in which an index may store coordinates: the values of the key `values`."""

from __future__ import annotations

from typing import Any

REAL = "real"
BITS = "bits"
WHOLE_RANGES = {"int8": (-128, 127), "uint8": (0, 255), BITS: (0, 1)}
VALUE_TYPES = (REAL, "float16", *WHOLE_RANGES)
HALVINGS = (0, 0, 8, 14, 30)
"""Of float16's largest number: to the top of its range, to everyday sizes, and to its subnormal numbers."""
LARGEST_HALF = 65504


def nearest_held(points: Any, value_type: str) -> Any:
    """As a float64 array, the nearest numbers that the type holds."""
    import numpy as np

    points = np.asarray(points, float)
    if value_type == REAL:
        return points
    if value_type == "float16":
        with np.errstate(under="ignore"):
            return np.clip(points, -LARGEST_HALF, LARGEST_HALF).astype(value_type).astype(float)
    return np.clip(np.rint(points), *WHOLE_RANGES[value_type]) + 0.0  # The sum turns -0 into 0.


def spread_over(value_type: str, rows: Any, queries: Any, halvings: int = 0) -> tuple[Any, Any]:
    """The points, moved and scaled to fill the type's range, and then rounded to it.

    float16 has many ranges: its largest is halved so many times.
    """
    import numpy as np

    rows, queries = np.asarray(rows, float), np.asarray(queries, float)
    if value_type in WHOLE_RANGES:
        (low, high), least = WHOLE_RANGES[value_type], rows.min()
        factor = (high - low) / ((rows.max() - least) or 1)
        moved = [(points - least) * factor + low for points in (rows, queries)]
    else:
        largest = max(np.abs(points).max() for points in (rows, queries))
        moved = [np.ldexp(points, 16 - halvings - np.frexp(largest)[1]) for points in (rows, queries)]
    return nearest_held(moved[0], value_type), nearest_held(moved[1], value_type)
