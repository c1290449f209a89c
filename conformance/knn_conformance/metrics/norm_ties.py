"""Which exact ties of an Lp norm every program with the declared arithmetic must reproduce."""

import math
from collections.abc import Hashable
from fractions import Fraction
from operator import mul, sub

from knn_conformance.expect.gauge import EXACT
from knn_conformance.expect.intervals import is_power_of_two
from knn_conformance.expect.scene import Scene
from knn_conformance.spec.operations import GENERIC
from knn_reference.metrics import Point


def is_expanded(scene: Scene) -> bool:
    """Only the Euclidean norm has an expanded form. Such a program computes the others directly."""
    return scene.declaration.arithmetic == "expanded" and scene.metric.p == 2


def signature(scene: Scene, query: int, row: int) -> Hashable | None:
    """`Gauge.signature` for a norm."""
    if scene.members and not has_exact_mean(scene, row):
        return None
    queries, rows, unit, box = scene.whole
    z, x, number = queries[query], rows[row], scene.format
    if scene.declaration.profile == GENERIC and not scene.scales_exactly:
        return None
    if box:
        return _periodic_signature(scene, z, x, box)
    if is_expanded(scene):
        terms = [*map(mul, z, z), *map(mul, x, x), *2 * list(map(mul, z, x))]
        # A program may have divided the points by the bandwidth first.
        is_unscaled = scene.scales_exactly and is_power_of_two(scene.bandwidth or 1)
        return EXACT if is_unscaled and number.multiples_sum_exactly(terms, unit * unit) else None
    return _difference_signature(
        scene, {axis: abs(gap) for axis, gap in enumerate(map(sub, z, x)) if gap}, unit
    )


def _periodic_signature(scene: Scene, z: Point, x: Point, box: Point) -> Hashable | None:
    """Each way to wrap must be exact: by remainders, by images, or on fractions of the box."""
    number, unit, gaps = scene.format, scene.whole.unit, dict[int, int]()
    for axis, (a, b, period) in enumerate(zip(z, x, box, strict=True)):
        halves = [2 * a, 2 * b, period, 2 * period]
        if a != b and not (is_power_of_two(period * unit) and number.multiples_sum_exactly(halves, unit / 2)):
            return None
        gaps |= {axis: min((a - b) % period, (b - a) % period)} if a != b else {}
    return None if is_expanded(scene) else _difference_signature(scene, gaps, unit)


def has_exact_mean(scene: Scene, row: int) -> bool:
    members = scene.members[row]
    if len(members) > 2:
        return False
    # With the halves and the points summing exactly, so does a sum, a sum of halves or a running mean.
    columns = ([Fraction(value) for value in column] for column in zip(*members, strict=True))
    return len(members) == 1 or all(scene.format.sums_exactly([*c, c[0] / 2, c[1] / 2]) for c in columns)


def _difference_signature(scene: Scene, gaps: dict[int, int], unit: Fraction) -> Hashable | None:
    """`gaps` holds the scaled differences that are not zero, by coordinate."""
    p, scales = scene.metric.p, scene.metric.scales
    assert p is not None
    if not gaps:
        return EXACT
    if scene.declaration.arithmetic == "rescaled":
        return None if scene.members else tuple(gaps.items())
    if scene.scales_exactly:
        if p == math.inf:
            return EXACT  # Rounding keeps the order, so the largest difference rounds alike.
        # Vectorised float32 powers can miss a result that they could represent.
        is_whole = p in (1, 2) or (p == int(p) and scene.declaration.precision == "float64")
        if is_whole and scene.format.multiples_sum_exactly(
            [gap ** int(p) for gap in gaps.values()], unit ** int(p)
        ):
            return EXACT
    (axis, gap), *others = gaps.items()
    return None if others or scene.members else (gap, scales and scales[axis])
