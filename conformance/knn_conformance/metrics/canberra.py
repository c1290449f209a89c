"""The Canberra distance: Σ |z[j] − x[j]| / (|z[j]| + |x[j]|), in which 0/0 is 0."""

from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByTable, Filtering
from knn_conformance.metrics.audited import Pairs, Sizes
from knn_conformance.metrics.kind import MetricKind, magnitudes
from knn_conformance.metrics.numeric import Array, Doubles, all_pairs, np, over_pairs, row_sums
from knn_reference.metrics import Metric

_ROUNDINGS_OF_A_TERM = 4
_SAFE_TO_ADD = 2.0**1023


def _roundings(dimensions: int) -> int:
    return _ROUNDINGS_OF_A_TERM + dimensions - 1


class _CanberraGauge(Gauge):
    def _around(self, distance: Decimal) -> Interval:
        return Interval.point(distance).stretched(
            self.scene.format.error(_roundings(len(self.scene.rows[0])))
        )

    def _signature(self, row: int) -> Hashable | None:
        return None if self.distances.keys[row] else "equal points"


class Canberra(MetricKind):
    name = "canberra"
    degree = 0
    ignores_shifts = False
    ties_can_bind = False
    error_follows_distance = True

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return (_CanberraGauge(scene, query) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        least, most = magnitudes([*scene.queries, *scene.rows])
        scene.note("a sum of coordinates", least, 2 * most)

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        return _CanberraForm(dimensions)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        return over_pairs(z, x, lambda a, b, axis: _terms(a, b).sum(axis))

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        return Sizes(pairs.distances, pairs.distances)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        return _roundings(dimensions), 0

    def noun(self, metric: Metric) -> str:
        return "Canberra distance"


def _terms(z: Doubles, x: Doubles) -> Doubles:
    # Adding the least number to a zero leaves 0 over it, and changes no sum that is not zero.
    return np.asarray(np.abs(z - x) / np.maximum(np.abs(z) + np.abs(x), 5e-324))


def _safe_terms(z: Doubles, x: Doubles) -> Doubles:
    halving = np.where(np.maximum(np.abs(z), np.abs(x)) < _SAFE_TO_ADD, 1, 0.5)
    return _terms(z * halving, x * halving)


class _CanberraForm(ArrayForm):
    """A term that is not zero is above 2 ** -54, so nothing underflows, and a zero is exact."""

    @property
    def filtering(self) -> Filtering:
        return ByTable(self._table, self.tolerance)

    def _table(self, z: Doubles, x: Doubles) -> Doubles:
        if max(np.abs(z).max(), np.abs(x).max()) < _SAFE_TO_ADD:
            return all_pairs(z, x, Canberra.name)
        return over_pairs(z, x, lambda a, b, axis: _safe_terms(a, b).sum(axis))

    def totals(self, z: Doubles, x: Doubles) -> Array:
        return row_sums(_safe_terms(z, x))

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        """Sparse rows often tie on terms that are all 0 or 1."""
        is_whole = (z == x) | (np.sign(z) != np.sign(x))
        return np.where(is_whole.all(axis=1), np.count_nonzero(z != x, axis=1), np.nan)
