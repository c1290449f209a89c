"""The index structures by name, and the declarations that each of them meets."""

from itertools import product

from correct.grids import Grid
from correct.scans import HeapScan, ShardedScan
from correct.trees import BallTree, KdTree, MidpointKdTree, VantageTree

STRUCTURES = {
    "kd-tree": KdTree,
    "midpoint-kd-tree": MidpointKdTree,
    "ball-tree": BallTree,
    "vantage-tree": VantageTree,
    "grid": Grid,
    "sharded-scan": ShardedScan,
    "heap-scan": HeapScan,
}

STRUCTURE_DECLARATIONS = [
    {"arithmetic": arithmetic, "precision": precision, "ties": ties}
    for arithmetic, precision, ties in product(
        ("direct", "expanded", "rescaled", "wide"), ("float64", "float32"), ("any", "first")
    )
]
"""Each arithmetic has its own kernel, but under `wide` trees and grids only leave their bounds unpadded."""


def structure(name, **declared):
    """A generic program with `search`, `searchSelf`, `radius` and `regress`, and a KNNCHECK declaration."""
    return STRUCTURES[name](**declared)
