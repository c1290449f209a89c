"""Numbers known to lie between two doubles."""

import sys
from dataclasses import dataclass

import numpy as np

from knn_conformance.search.arrays import Array, Doubles

_UNDERFLOW = 4 * 5e-324


@dataclass(frozen=True, eq=False)
class Bounds:
    """The exact value of entry i is at least low[i] and at most high[i]."""

    low: Doubles
    high: Doubles


def widened(low: Array, high: Array, relative: float | Array) -> Bounds:
    """Bounds on numbers that are not negative, from computed ends that may have overflowed or underflowed."""
    low = np.minimum(low, sys.float_info.max) * (1 - relative) - _UNDERFLOW
    return Bounds(np.maximum(low, 0.0), high * (1 + relative) + _UNDERFLOW)
