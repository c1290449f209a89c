"""What an audit needs to know of a metric. docs/audit-rounding.md derives the typical error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from knn_conformance.metrics.numeric import Doubles
from knn_reference.metrics import Metric

SINGLE_ROUNDINGS = 4

StoredForm = Callable[[Doubles, int], Doubles]
"""A way in which distances are stored, as a function of them and the dimensions."""


class Pairs(NamedTuple):
    """Row i of `z` with row i of `x`, as a program of this arithmetic measures them."""

    metric: Metric
    arithmetic: str
    z: Doubles
    x: Doubles
    distances: Doubles
    box: Callable[[], list[list[float]]]
    """The two extreme corners of all the data, which take a pass over it to find."""


@dataclass(frozen=True)
class Sizes:
    """The magnitudes that a program rounds on its way to a distance, in the distance's own units."""

    summed: Doubles | float
    """Rounded once for each coordinate."""
    single: Doubles | float
    """Rounded SINGLE_ROUNDINGS times in all."""
    on_square: Doubles | float = 0.0
    single_on_square: Doubles | float = 0.0
    """The same two for an error in the distance's square."""


def unchanged(distances: Doubles, dimensions: int) -> Doubles:
    return distances


def squared(distances: Doubles, dimensions: int) -> Doubles:
    """The sign is kept, because the expanded form can give a square below zero."""
    return distances * abs(distances)
