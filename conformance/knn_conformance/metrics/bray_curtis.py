"""The Bray–Curtis distance: Σ |z[j] − x[j]| / Σ |z[j] + x[j]|, for points that are not zero.

Libraries differ on negative coordinates, so no case has any.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from knn_conformance.errors import KnncheckError
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, ONE, Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByTable, Filtering
from knn_conformance.metrics.audited import Pairs, Sizes, unchanged
from knn_conformance.metrics.kind import MetricKind, complaint_of, magnitudes
from knn_conformance.metrics.numeric import (
    Array,
    Doubles,
    Mask,
    all_pairs,
    in_range,
    np,
    over_pairs,
    row_sums,
)
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

_SAFE_TO_ADD = 2.0**960


def _roundings(dimensions: int) -> int:
    return 2 * dimensions + 3


class _BrayCurtisGauge(Gauge):
    def _around(self, distance: Decimal) -> Interval:
        if self.is_exact and not distance:
            return NOTHING
        error = self.scene.format.error(_roundings(len(self.scene.rows[0])))
        return Interval.point(distance).widened(error * max(distance, ONE))


class BrayCurtis(MetricKind):
    name = "braycurtis"
    degree = 0
    ignores_shifts = False
    is_from_one = True
    ties_can_bind = False
    coordinates = "amounts"
    error_follows_distance = True
    stored_forms = {"plain": unchanged, "similarities": lambda d, _: 1 - d}

    def valid_point(self, point: Point) -> Point:
        return list(map(abs, point)) if any(point) else [1] * len(point)

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_BrayCurtisGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        least, most = magnitudes([*scene.queries, *scene.rows])
        scene.note("a sum of coordinates", least, 2 * most * len(scene.rows[0]))
        scene.require_representable(max(gauge.widest(gauge.extreme_rows()[-1]).high for gauge in gauges))

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _BrayCurtisForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        return over_pairs(z, x, lambda a, b, axis: np.abs(a - b).sum(axis) / np.abs(a + b).sum(axis))

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        size = np.maximum(pairs.distances, 1)
        return Sizes(math.sqrt(2) * size, size)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        return 0, _roundings(dimensions)

    def noun(self, metric: Metric) -> str:
        return "Bray–Curtis distance"


class _BrayCurtisForm(ArrayForm):
    complaint = complaint_of(BrayCurtis.name)

    def valid(self, rows: Array) -> Mask:
        return np.asarray(rows.any(axis=1))

    @property
    def tolerance(self) -> float:
        return 2 * super().tolerance

    @property
    def filtering(self) -> Filtering:
        return ByTable(self._table, self.tolerance)

    def _table(self, z: Doubles, x: Doubles) -> Doubles:
        if max(np.abs(z).max(), np.abs(x).max()) < _SAFE_TO_ADD:
            scores = all_pairs(z, x, BrayCurtis.name)
        else:
            scores = over_pairs(z, x, _safe_quotients)
        if not scores.max() < np.inf:
            queries, rows = np.nonzero(~np.isfinite(scores))
            _refuse_opposites(z[queries], x[rows])
        # Quotients that underflow or overflow have lost their order, so they all count as tied.
        return np.clip(scores, 2.0**-900, 2.0**900, out=scores)

    def totals(self, z: Doubles, x: Doubles) -> Array:
        return np.where(self.valid(x), row_sums(np.abs(z - x)) / row_sums(np.abs(z + x)), np.nan)

    def finished(self, totals: Doubles) -> Doubles:
        return np.where(in_range(totals), totals, np.nan)

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        _refuse_opposites(z, x)
        return np.where((z == x).all(axis=1), 0.0, np.nan)

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        """Fractions of integers under 2 ** 26 round to the same double only if they are equal."""
        gaps, sizes = row_sums(np.abs(z - x)), row_sums(np.abs(z + x))
        is_small = ((np.rint(z) == z) & (np.rint(x) == x)).all(axis=1) & (gaps + sizes < 2**26)
        return np.where(((z == 0) | (x == 0)).all(axis=1), 1.0, np.where(is_small, gaps / sizes, np.nan))


def _safe_quotients(z: Doubles, x: Doubles, axis: int) -> Array:
    largest = np.maximum(np.abs(z), np.abs(x)).max(axis, keepdims=True)
    factor = np.where(largest < _SAFE_TO_ADD, 1, 2.0**-62)
    return np.asarray(np.abs(z * factor - x * factor).sum(axis) / np.abs(z * factor + x * factor).sum(axis))


def _refuse_opposites(z: Doubles, x: Doubles) -> None:
    for point in z[(z == -x).all(axis=1)]:
        shown = np.array2string(point, separator=", ", threshold=6)
        raise KnncheckError(f"the point {shown} meets its negative, and the two have no Bray–Curtis distance")
