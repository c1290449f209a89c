"""The great-circle distance on the unit sphere, between points of [latitude, longitude] in radians."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from operator import eq, lt
from typing import Any

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByNorm, Filtering
from knn_conformance.metrics.audited import Pairs, Sizes
from knn_conformance.metrics.kind import Choose, MetricKind, complaint_of
from knn_conformance.metrics.numeric import ROUNDOFF, Array, Doubles, Mask, in_range, np
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric
from knn_reference.sphere import MOST_LATITUDE, MOST_LONGITUDE

# Roundings of numbers up to 1. docs/metrics.md derives them.
_ON_THE_ARC, _ON_THE_SQUARED_REST = 105, 96
_PI = Decimal("3.141592653589793238462643383279502884197")

_POLE, _DATE_LINE = (math.floor(angle * 2**21) / 2**21 for angle in (math.pi / 2, math.pi))
"""Within two metres on Earth, with few enough digits that float32 holds every tailored point."""
_CENTRES = ((0, 0), (0.75, 0.125), (-0.625, _DATE_LINE), (0, _DATE_LINE), (_POLE, 1), (-_POLE, 0), (1.25, -2))
_STEP_EXPONENTS = (-7, -7, -9, -12)
"""A cloud is about a thousand steps across: from the whole globe down to a large country."""
_FINE_STEP_EXPONENTS = (-9, -22, -30, -36)
"""Down to ten centimetres across."""


class _HaversineGauge(Gauge):
    def _around(self, distance: Decimal) -> Interval:
        if self.is_exact and not distance:
            return NOTHING
        error = self.scene.format.error
        rest = Interval.point(_PI - distance).squared().widened(error(_ON_THE_SQUARED_REST)).at_least(NOTHING)
        arc = Interval(_PI - rest.high.sqrt(), max(_PI - rest.low.sqrt(), distance))
        return arc.widened(error(_ON_THE_ARC)).at_least(NOTHING)


class Haversine(MetricKind):
    name = "haversine"
    degree = None
    ignores_shifts = False
    is_from_one = True
    ties_can_bind = False
    error_follows_distance = True

    def valid_point(self, point: Point) -> Point:
        """No case has a longitude beyond ±π, where many indexes are not defined."""
        limits = zip(point, (MOST_LATITUDE, math.pi), (1.5, 3), strict=False)
        angles = [value if abs(value) <= most else math.fmod(value, turn) for value, most, turn in limits]
        return [*angles, *point[2:]]

    def cloud(self, choose: Choose, may_be_tiny: bool) -> dict[str, Any]:
        latitude, longitude = choose(_CENTRES)
        return {
            "exponent": choose(_FINE_STEP_EXPONENTS if may_be_tiny else _STEP_EXPONENTS),
            "axes": [["mirror", latitude, -_POLE, _POLE], ["wrap", longitude, -_DATE_LINE, _DATE_LINE]],
        }

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_HaversineGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        """Nothing overflows, and underflow costs far less than the bound's absolute part."""

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _HaversineForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        """By the chord, which takes one call of a slow function for each pair, and not three."""
        origins, places = _unit_vectors(z).T, _unit_vectors(x).T
        squares = sum(np.subtract.outer(a, b) ** 2 for a, b in zip(origins, places, strict=True))
        return np.asarray(2 * np.arcsin(np.minimum(np.sqrt(squares) / 2, 1)))

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        magnified = np.minimum(np.abs(np.tan(pairs.distances / 2)), 2**12)
        return Sizes(0.0, 1 + pairs.distances + 2 * magnified)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        return 0, _ON_THE_ARC

    def noun(self, metric: Metric) -> str:
        return "great-circle distance"


def _unit_vectors(rows: Array) -> Doubles:
    latitudes, longitudes = np.asarray(rows, np.float64).T
    across = np.cos(latitudes)
    return np.column_stack([across * np.cos(longitudes), across * np.sin(longitudes), np.sin(latitudes)])


class _HaversineForm(ArrayForm):
    """The haversine h = sin²(d/2) is a sum of two terms of one sign, and so is 1 − h."""

    complaint = complaint_of(Haversine.name)

    def valid(self, rows: Array) -> Mask:
        return np.asarray((np.abs(rows[:, 0]) <= MOST_LATITUDE) & (np.abs(rows[:, 1]) <= MOST_LONGITUDE))

    @property
    def filtering(self) -> Filtering:
        return ByNorm(2, place=_unit_vectors, place_error=16 * ROUNDOFF)

    def totals(self, z: Doubles, x: Doubles) -> Array:
        rise, turn = (x - z).T
        across = np.cos(z[:, 0]) * np.cos(x[:, 0])
        haversines = np.sin(rise / 2) ** 2 + across * np.sin(turn / 2) ** 2
        return np.where(self.valid(x) & (across > 0) & (np.abs(turn) < 4), haversines, np.nan)

    def finished(self, totals: Doubles) -> Doubles:
        return np.asarray(2 * np.arcsin(np.sqrt(np.where(in_range(totals) & (totals < 0.5), totals, np.nan))))

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        """Across the date line, where the rounding of a difference counts, and towards the antipode."""
        turn, lost = _difference(x[:, 1], z[:, 1])
        sine, cosine = np.sin(turn / 2), np.cos(turn / 2)
        corrected, across = sine + cosine * lost / 2, np.cos(z[:, 0]) * np.cos(x[:, 0])
        near = np.sin((x[:, 0] - z[:, 0]) / 2) ** 2 + across * corrected**2
        far = np.sin((x[:, 0] + z[:, 0]) / 2) ** 2 + across * cosine**2
        is_sure = in_range(near) & (across > 0) & (np.abs(sine) >= 4 * np.abs(lost))
        arcs = np.where(is_sure, 2 * np.arctan2(np.sqrt(near), np.sqrt(far)), np.nan)
        return np.where((z == x).all(axis=1), 0.0, arcs)

    def long_keys(self, z: Doubles, x: Doubles) -> Array:
        gaps, lost = _difference(x, z)
        sizes = np.stack([np.abs(gaps), lost * np.sign(gaps)], axis=2)
        is_usual = (np.abs(gaps) < 3).all(axis=1) & (np.maximum(np.abs(z[:, 0]), np.abs(x[:, 0])) < 1.57)
        arcs = np.fromiter(map(_Arc, z.tolist(), x.tolist(), *sizes.transpose(1, 0, 2).tolist()), object)
        return np.where(is_usual, arcs, np.full_like(arcs, None))


def _difference(first: Doubles, second: Doubles) -> tuple[Doubles, Doubles]:
    """As it is rounded, and exactly what that rounding lost."""
    rounded = first - second
    taken = first - rounded
    return rounded, (first - (rounded + taken)) + (taken - second)


@dataclass(eq=False)
class _Arc:
    """Compares exactly. On a grid, most near ties lie on one parallel or on the query's meridian."""

    query: list[float]
    row: list[float]
    rise: list[float]
    turn: list[float]
    """The sizes of the two differences, each as a double and what its rounding lost."""

    def _keys(self, other: "_Arc") -> Sequence[Any]:
        if self.row[0] == other.row[0]:
            return self.turn, other.turn
        if not self.turn[0] and not other.turn[0]:
            return self.rise, other.rise
        return Metric(Haversine.name).measure([self.query], [self.row, other.row])[0].keys

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Arc) and eq(*self._keys(other))

    def __lt__(self, other: "_Arc") -> bool:
        return bool(lt(*self._keys(other)))
