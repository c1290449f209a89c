"""Norms in a box, where each coordinate wraps around at its period. They go the shorter way round."""

import math
from collections.abc import Sequence
from typing import Any

from knn_conformance.metrics.array_form import ArrayForm, ByNorm, Filtering
from knn_conformance.metrics.kind import Choose
from knn_conformance.metrics.limbs import Limbs
from knn_conformance.metrics.numeric import Array, Doubles, Mask, np
from knn_conformance.spec.problem import Point
from knn_reference.metrics import OUTSIDE_THE_BOX

_CYCLE = 3
_PERIODS = ((1,), (1, 0.5, 2), (1.25,), (0.75, 1, 1.5))
"""In units of the data's extent: cubes and other boxes, of powers of two and not."""


def box_for(extent: float, width: int, choose: Choose) -> list[float]:
    periods = choose(_PERIODS)
    return [extent * periods[axis % len(periods)] for axis in range(width)]


def cloud_in(box: Sequence[float]) -> dict[str, Any]:
    """As `MetricKind.cloud`. The middle falls on a corner of the box, so each face splits the cloud."""
    return {"axes": [["wrap", 0, 0, period] for period in box[:_CYCLE]]}


def in_box(point: Point, box: Sequence[float]) -> Point:
    """The second remainder is for a small negative value, whose first rounds up to the period."""
    return [value % period % period for value, period in zip(point, box, strict=True)]


class PeriodicForm(ArrayForm):
    """Another form, on pairs that are moved by a period wherever that brings them nearer."""

    complaint = OUTSIDE_THE_BOX

    def __init__(self, inner: ArrayForm, norm: ByNorm) -> None:
        super().__init__(inner.dimensions)
        self._inner, self._norm, self._box = inner, norm, np.array(norm.box)

    def valid(self, rows: Array) -> Mask:
        return np.asarray(((rows >= 0) & (rows < self._box)).all(axis=1))

    @property
    def filtering(self) -> Filtering:
        return self._norm

    def totals(self, z: Doubles, x: Doubles) -> Array:
        return np.where(self.valid(x), self._inner.totals(*self._unwrapped(z, x)), math.nan)

    def finished(self, totals: Doubles) -> Doubles:
        return self._inner.finished(totals)

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        return self._inner.second_look(*self._unwrapped(z, x))

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        return self._inner.exact_keys(*self._unwrapped(z, x))

    def long_keys(self, z: Doubles, x: Doubles) -> Array:
        """A crystal's decimal coordinates nearly tie everywhere."""
        if self._norm.p != 2 or self._norm.scales:
            return super().long_keys(z, x)
        query, row = map(Limbs, self._unwrapped(z, x))
        return query.where_complete(row, row.units(row) - 2 * row.units(query) + query.units(query))

    def _unwrapped(self, z: Doubles, x: Doubles) -> tuple[Doubles, Doubles]:
        """Only a coordinate past the middle moves, so by Sterbenz's lemma nothing is rounded."""
        box, half = self._box, self._box / 2
        return z - box * (z - half > x), x - box * (x - half > z)
