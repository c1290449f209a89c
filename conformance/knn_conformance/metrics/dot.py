"""The inner product as a distance: −z·x."""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from operator import mul

from knn_conformance.expect.gauge import EXACT, Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByInnerProduct, Filtering
from knn_conformance.metrics.audited import Pairs, Sizes, unchanged
from knn_conformance.metrics.grids import has_few_bits
from knn_conformance.metrics.kind import Contour, Line, MetricKind, magnitudes
from knn_conformance.metrics.limbs import UNIT, Limbs
from knn_conformance.metrics.numeric import (
    Array,
    Doubles,
    filled,
    in_range,
    inner_products,
    np,
    overlaps,
    row_sums,
)
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric
from knn_reference.reals import nearest_double


class _DotGauge(Gauge):
    def interval(self, row: int) -> Interval:
        exact = Interval.point(self.exact(row))
        if not self.is_exact and self.signature(row) is EXACT:
            return exact
        return exact.widened(self._error(self.scene.rows[row]))

    def _around(self, distance: Decimal) -> Interval:
        return Interval(distance, distance).widened(self._worst)

    def _signature(self, row: int) -> Hashable | None:
        if self.scene.declaration.arithmetic == "rescaled":
            return None
        queries, rows, unit, _ = self.scene.whole
        products = list(map(mul, queries[self.query], rows[row]))
        return EXACT if self.scene.format.multiples_sum_exactly(products, unit * unit) else None

    @cached_property
    def _worst(self) -> Decimal:
        return self._error([max(map(abs, column)) for column in zip(*self.scene.rows, strict=True)])

    def _error(self, x: Point) -> Decimal:
        number, pairs = self.scene.format, zip(self.scene.queries[self.query], x, strict=True)
        products = [abs(Decimal(a) * Decimal(b)) for a, b in pairs if a and b]
        # Two more for a program that rescales its vectors.
        return number.error(len(products) + 2) * sum(products) + len(products) * number.tiny


class Dot(MetricKind):
    name = "dot"
    degree = 2
    ignores_shifts = False
    can_be_negative = True
    names_in_files = ("ip",)
    stored_forms = {"plain": unchanged, "similarities": lambda d, _: -d, "complements": lambda d, _: 1 + d}
    file_conventions = {"big-ann": ("similarities",)}

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_DotGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        (z_least, z_most), (x_least, x_most) = magnitudes(scene.queries), magnitudes(scene.rows)
        scene.note("a product", z_least * x_least, z_most * x_most * len(scene.rows[0]))
        scene.require_representable(
            max(gauge.widest(row).magnitude for gauge in gauges for row in gauge.extreme_rows())
        )

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _DotForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        return inner_products(-z, x)

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        products = np.abs(pairs.z * pairs.x).sum(axis=1)
        return Sizes(products, products / 2)

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        x, y = map(Decimal, (*query, 0)[:2])
        return Contour(lines=[Line((x, y), -distance - x * x - y * y)])


class _DotForm(ArrayForm):
    _CANCELLATION = 1024

    @property
    def filtering(self) -> Filtering:
        return ByInnerProduct()

    @property
    def tolerance(self) -> float:
        return self._CANCELLATION * super().tolerance

    def totals(self, z: Doubles, x: Doubles) -> Array:
        x *= z
        sums = row_sums(x)
        return np.where(row_sums(np.abs(x, out=x)) / self._CANCELLATION <= np.abs(sums), sums, np.nan)

    def finished(self, totals: Doubles) -> Doubles:
        return -np.where(in_range(np.abs(totals)), totals, np.nan)

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        return 0.0 - filled(-self.exact_keys(z, x), _nearest_products, z, x)

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        exact = ((z == 0) | (x == 0)).all(axis=1) | (has_few_bits(z) & has_few_bits(x))
        return np.where(exact, -np.einsum("ij,ij->i", z, x), np.nan)

    def long_keys(self, z: Doubles, x: Doubles) -> Array:
        query, row = Limbs(z), Limbs(x)
        return query.where_complete(row, -row.units(query))

    def tie_classes(self, z: Doubles, x: Doubles) -> Doubles:
        exact = (overlaps(z, x) == 0) | (has_few_bits(z)[:, None] & has_few_bits(x))
        return np.where(exact, z @ x.T, np.nan)


def _nearest_products(z: Doubles, x: Doubles) -> Doubles:
    """NaN for a pair that does not fit, or whose product underflows to zero."""
    query, row = Limbs(z), Limbs(x)
    units = row.units(query)
    values = np.array([nearest_double(Fraction(whole, 1 << UNIT)) for whole in units])
    return np.where(query.complete & row.complete & ((values == 0) == (units == 0)), values, np.nan)
