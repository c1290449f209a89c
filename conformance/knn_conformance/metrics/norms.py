"""The Lp norms: (Σ |z[j] − x[j]|^p)^(1/p), with each difference divided by its scale."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Unjudgeable
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByNorm
from knn_conformance.metrics.audited import SINGLE_ROUNDINGS, Pairs, Sizes, squared, unchanged
from knn_conformance.metrics.kind import Choose, Contour, MetricKind, magnitudes
from knn_conformance.metrics.norm_arrays import NormForm
from knn_conformance.metrics.norm_errors import ROUGH, WRAPPING, norm_gauges
from knn_conformance.metrics.norm_ties import is_expanded
from knn_conformance.metrics.numeric import Array, np, over_pairs, squared_norms
from knn_conformance.metrics.periodic import PeriodicForm
from knn_conformance.spec.operations import ID_ORDER, KEEP_TIES
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

# keep-ties pushes the diagonal to 1e300, and says nothing of distances that compete with it.
_UNSPECIFIED_FROM = Decimal("1e298")
_CONTOUR_CORNERS = 72  # A multiple of 8, so that the corners of a square and a diamond are among them.


class Norm(MetricKind):
    degree = 1
    ignores_shifts = True
    is_norm = True
    error_follows_distance = True

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def is_squared(self) -> bool:
        return self.degree == 2

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        return norm_gauges(scene, queries, self.is_squared)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        distances = [each for gauge in gauges for row in gauge.extreme_rows() if (each := gauge.exact(row))]
        least, most = min(distances, default=Decimal(0)), max(distances, default=Decimal(0))
        if scene.declaration.profile == KEEP_TIES and most > _UNSPECIFIED_FROM:
            raise Unjudgeable("keep-ties does not specify squared distances near 1e300")
        if scene.declaration.profile != ID_ORDER:
            scene.require_representable(max(gauge.widest(gauge.extreme_rows()[-1]).high for gauge in gauges))

        p = Decimal(_power(scene.metric))
        exponent = ROUGH.plus(p) if p.is_finite() else Decimal(1)
        if self.is_squared:
            least, most = least.sqrt(), most.sqrt()
        lengths = [least, most]
        scales = [Decimal(scale) for scale in scene.metric.scales or (1,)]
        if set(scales) != {1}:  # A program may raise the differences and the scales to the power apart.
            lengths += [min(scales), max(scales), least * min(scales), most * max(scales)]
        if is_expanded(scene) or scene.declaration.arithmetic == "wide" or set(scales) != {1}:
            largest = max(magnitudes(scene.queries)[1], magnitudes(scene.rows)[1]) / min(scales)
            scene.note("a scaled coordinate", max(largest, Decimal(1)))
            if is_expanded(scene):
                lengths.append(max(2 * largest * Decimal(len(scene.rows[0])).sqrt(), Decimal(1)))
        scene.note("a power of a distance", *(ROUGH.power(ROUGH.plus(each), exponent) for each in lengths))

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        p, scales = _power(metric), metric.scales
        form = NormForm(dimensions, p, scales, self.is_squared)
        return PeriodicForm(form, ByNorm(p, scales, box=metric.box)) if metric.box else form

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        p, scales = _power(metric), np.array(metric.scales) if metric.scales else None

        def reduced(queries: Array, rows: Array, axis: int) -> Array:
            gaps = queries - rows
            if metric.box:
                np.abs(gaps, out=gaps)
                np.minimum(gaps, np.reshape(metric.box, (-1, 1) if axis == 1 else -1) - gaps, out=gaps)
            if scales is not None:
                gaps /= scales[:, None] if axis == 1 else scales
            return _total(gaps, p, axis)

        total = over_pairs(z, x, reduced)
        return total if self.is_squared or p in (1, math.inf) else total ** (1 / p)

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        metric, arithmetic, z, x, distances, box = pairs
        p, scales = _power(metric), metric.scales
        summed, single = distances / p, distances
        if arithmetic in ("rescaled", "wide", "exact"):
            summed = distances  # A chain of hypot calls rounds the distance itself.
        if p not in (1, 2, math.inf):
            logarithms = np.abs(np.log(np.where(distances > 0, distances, 1)))
            single = distances * (2 + logarithms / SINGLE_ROUNDINGS)
        if scales is not None:
            z, x = z / scales, x / scales
            single = single + np.linalg.norm(np.abs(z) + np.abs(x), min(p, 2), axis=1) / 2
        if metric.box:
            single = single + np.linalg.norm(np.divide(metric.box, scales or 1.0), min(p, 2)) / 2
        if arithmetic == "wide":
            low, high = np.divide(box(), scales or 1.0)
            reach = float(np.linalg.norm(high - low, min(p, 2))) / 2
            square = reach * reach if p == 2 else 0.0
            return Sizes(summed + reach / p, single + reach, math.sqrt(6) * square, 2 * square)
        if arithmetic == "expanded" and p == 2:
            zz, xx, zx = squared_norms(z), squared_norms(x), np.abs(z * x).sum(axis=1)
            return Sizes(0.0, single, np.hypot(np.hypot(zz, xx), 2 * zx), (zz + xx) / 2 + zx)
        return Sizes(summed, single)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        p = _power(metric)
        counts = {1: varying, math.inf: 1, 2: (2 + varying / 2) * self.degree}
        relative = counts.get(p, 5 + (varying + 3) / p)
        if not metric.box:
            return relative, 0
        if self.is_squared:  # No distance is above half the diagonal.
            return relative + 4 * WRAPPING, 0
        return relative, WRAPPING * math.hypot(*np.divide(metric.box, metric.scales or 1))

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        if not distance > 0 or metric.box:
            return Contour()
        p, radius = _power(metric), distance.sqrt() if self.is_squared else distance
        reaches = [radius * Decimal(scale) for scale in metric.scales or (1, 1)]
        if len(query) == 1:
            return Contour([(-reaches[0], Decimal(0)), (reaches[0], Decimal(0))])
        corners = []
        for step in range(_CONTOUR_CORNERS):
            angle = math.tau * step / _CONTOUR_CORNERS
            across, up = math.cos(angle), math.sin(angle)
            shorter, longer = sorted((abs(across), abs(up)))
            length = longer * (1 + (shorter / longer) ** p) ** (1 / p)
            corners.append((reaches[0] * Decimal(across / length), reaches[1] * Decimal(up / length)))
        return Contour(corners)


class Euclidean(Norm):
    stored_forms = {"plain": unchanged, "squared": squared}
    file_conventions = {"hdf5": ("plain",), "big-ann": ("squared",)}


class SquaredEuclidean(Norm):
    degree = 2
    stored_forms = {"plain": unchanged, "squared": unchanged}

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        root = np.sqrt(pairs.distances)
        of_root = super().rounded_sizes(pairs._replace(distances=root))
        summed = 2 * root * of_root.summed + of_root.on_square
        return Sizes(summed, 2 * root * of_root.single + of_root.single_on_square)

    def noun(self, metric: Metric) -> str:
        return "squared distance"


class Minkowski(Norm):
    takes_power = True
    stored_forms = Euclidean.stored_forms

    def parameters(self, width: int, choose: Choose) -> dict[str, Any]:
        return {"p": 3}

    def noun(self, metric: Metric) -> str:
        return f"L{metric.p:g} distance"


def _total(gaps: Array, p: float, axis: int) -> Array:
    """It overwrites the gaps."""
    kept = "ik" if axis == 1 else "ij"
    if p in (2, 4):
        halves = gaps if p == 2 else np.square(gaps, out=gaps)
        return np.asarray(np.einsum(f"ijk,ijk->{kept}", halves, halves))
    np.abs(gaps, out=gaps)
    if p == math.inf:
        return np.asarray(gaps.max(axis))
    if p in (1.5, 3):  # These take fewer roundings than the bounds allow for a call of `pow`.
        return np.asarray(np.einsum(f"ijk,ijk->{kept}", gaps, gaps * gaps if p == 3 else np.sqrt(gaps)))
    return np.asarray(np.einsum(f"ijk->{kept}", gaps if p == 1 else gaps**p))


def _power(metric: Metric) -> float:
    assert metric.p is not None
    return metric.p
