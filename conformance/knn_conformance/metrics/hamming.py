"""The Hamming distance: the share of coordinates that differ."""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import ZERO, Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, CountedForm, are_bits
from knn_conformance.metrics.audited import Pairs, Sizes, unchanged
from knn_conformance.metrics.kind import Contour, Line, MetricKind
from knn_conformance.metrics.numeric import Array, Doubles, all_pairs, np, over_pairs, overlaps, row_sums
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

_TELLING_LEVELS = 3


class _HammingGauge(Gauge):
    def _around(self, distance: Decimal) -> Interval:
        # A program may add 1/p once for each difference, or take the share that match from 1.
        number, differing = self.scene.format, distance * len(self.scene.rows[0])
        return Interval(distance, distance).widened(
            number.error(differing * distance + 1) if distance else ZERO
        )

    def _signature(self, row: int) -> Hashable | None:
        return "the same count"


class Hamming(MetricKind):
    name = "hamming"
    degree = 0
    ignores_shifts = True
    is_from_one = True
    coordinates = "few"
    error_follows_distance = True
    bytes_may_be_bits = True
    stored_forms = {"plain": unchanged, "counts": lambda d, dimensions: d * dimensions}
    file_conventions = {"hdf5": ("plain", "counts")}

    def telling_point(self, point: Point) -> Point:
        return [value.as_integer_ratio()[0] % _TELLING_LEVELS for value in point]

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_HammingGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        """Coordinates are only compared."""

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _HammingForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        return np.asarray(over_pairs(z, x, lambda a, b, axis: (a != b).sum(axis, np.int32)) / x.shape[1])

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        return Sizes(0.0, 0.5)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        return 0, 1

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        if len(query) == 1 or not Decimal("0.5") <= distance < 1:
            return Contour()
        # Half the coordinates differ exactly on the two axes through the query.
        return Contour(lines=[Line((Decimal(a), Decimal(1 - a)), ZERO) for a in (0, 1)])


class _HammingForm(CountedForm):
    def paired(self, z: Doubles, x: Doubles) -> Doubles:
        return np.asarray(np.count_nonzero(z != x, axis=1) / self.dimensions)

    def table(self, z: Doubles, x: Doubles) -> Doubles:
        if are_bits(z).all() and are_bits(x).all():
            return np.asarray((row_sums(z)[:, None] + row_sums(x) - 2 * overlaps(z, x)) / self.dimensions)
        return all_pairs(z, x, "hamming")

    def on_bits(self, differing: Array, z_ones: Array, x_ones: Array) -> Array:
        return differing
