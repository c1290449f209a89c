"""The Jaccard distance of rows of 0 and 1: |A xor B| / |A or B|. Two zero rows are at 0."""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from operator import or_

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import ZERO, Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, CountedForm, are_bits
from knn_conformance.metrics.audited import SINGLE_ROUNDINGS, Pairs, Sizes, unchanged
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.metrics.numeric import Array, Doubles, Mask, inner_products, np, overlaps, row_sums
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

_ROUNDINGS = 3
"""Of numbers up to 1. docs/metrics.md derives it."""


class _JaccardGauge(Gauge):
    def _around(self, distance: Decimal) -> Interval:
        return Interval(distance, distance).widened(self.scene.format.error(_ROUNDINGS) if distance else ZERO)

    def _signature(self, row: int) -> Hashable | None:
        """The size of the union: a reciprocal, or a quotient of means, can part 1/3 from 3/9."""
        if not self.distances.keys[row]:
            return "equal sets"
        return sum(map(or_, map(bool, self.scene.queries[self.query]), map(bool, self.scene.rows[row])))


class Jaccard(MetricKind):
    name = "jaccard"
    degree = None
    ignores_shifts = False
    is_from_one = True
    coordinates = "bits"
    error_follows_distance = True
    bytes_may_be_bits = True
    stored_forms = {"plain": unchanged, "similarities": lambda d, _: 1 - d}
    file_conventions = {"hdf5": ("plain",)}

    def valid_point(self, point: Point) -> Point:
        return [int(value > 0) for value in point]

    def telling_point(self, point: Point) -> Point:
        return [int(value.as_integer_ratio()[0] % 3 == 1) for value in point]

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_JaccardGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        """Coordinates are only counted."""

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _JaccardForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        return _from_counts(inner_products(z, x), row_sums(z)[:, None] + row_sums(x))

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        return Sizes(0.0, _ROUNDINGS / SINGLE_ROUNDINGS)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        return 0, _ROUNDINGS


class _JaccardForm(CountedForm):
    complaint = "holds a value other than 0 and 1, and so has no Jaccard distance"

    def valid(self, rows: Array) -> Mask:
        return are_bits(rows)

    def paired(self, z: Doubles, x: Doubles) -> Doubles:
        return _from_counts(_ones(np.logical_and(z, x)), _ones(z) + _ones(x))

    def table(self, z: Doubles, x: Doubles) -> Doubles:
        return _from_counts(overlaps(z, x), _ones(z)[:, None] + _ones(x))

    def on_bits(self, differing: Array, z_ones: Array, x_ones: Array) -> Array:
        """D / (2 − D) for the distance D. The tiny term is lost in any sum but that of two zero rows."""
        return np.asarray(np.divide(differing, z_ones + 2.0**-60 + x_ones, out=differing))


def _ones(rows: Array) -> Doubles:
    return np.asarray(np.count_nonzero(rows, axis=-1), np.float64)


def _from_counts(shared: Array, both_sizes: Doubles) -> Doubles:
    union = both_sizes - shared
    return np.asarray((union - shared) / np.maximum(union, 1))
