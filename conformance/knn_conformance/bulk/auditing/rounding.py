"""What a declared arithmetic can compute, at worst and as real programs do, for many pairs at once.

docs/audit-rounding.md derives the typical error.
"""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import localcontext
from fractions import Fraction
from functools import cached_property

import numpy as np

from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import distance_bounds, search_some
from knn_conformance.expect.intervals import CONTEXT, FORMATS
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics import gauges_of
from knn_conformance.search.arrays import Doubles, Indices, spans, squared_norms
from knn_conformance.spec.declaration import Declaration
from knn_reference.metrics import Distances, Metric, parse_metric

# The error is read from `expect` at 32 distances per doubling. Across one step it varies by under 7%.
_STEPS = 64
_MARGIN = 1.25
_PAIRS_AT_ONCE = 1 << 22
_COORDINATES_AT_ONCE = 1 << 18

ORDER_DEVIATIONS = 2
"""Standard deviations for each of two rows that change places. Only a rare near tie puts it to the test."""
VALUE_DEVIATIONS = 6
"""The same for a distance that is stored or gives a weight, of which every one is put to the test."""
_SINGLE_ROUNDINGS = 4

Ends = tuple[Doubles, Doubles]


@dataclass(frozen=True)
class Sizes:
    """The magnitudes that a program rounds on its way to a distance, in the distance's own units."""

    summed: Doubles | float
    """Rounded once for each coordinate."""
    single: Doubles | float
    """Rounded a few times in all."""
    on_square: Doubles | float = 0.0
    single_on_square: Doubles | float = 0.0
    """The same two for an error in the distance's square."""


def _norm(rounding: "Rounding", z: Doubles, x: Doubles, distances: Doubles) -> Sizes:
    p, scales, arithmetic = rounding.metric.p, rounding.metric.scales, rounding.declaration.arithmetic
    assert p is not None
    summed, single = distances / p, distances
    if arithmetic in ("rescaled", "wide", "exact"):
        summed = distances  # A chain of hypot calls rounds the distance itself.
    if p not in (1, 2, math.inf):
        single = distances * (2 + np.abs(np.log(np.where(distances > 0, distances, 1))) / _SINGLE_ROUNDINGS)
    if scales is not None:
        z, x = z / scales, x / scales
        single = single + np.linalg.norm(np.abs(z) + np.abs(x), min(p, 2), axis=1) / 2
    if arithmetic == "wide":
        low, high = np.divide(rounding.box, scales or 1.0)
        reach = float(np.linalg.norm(high - low, min(p, 2))) / 2
        square = reach * reach if p == 2 else 0.0
        return Sizes(summed + reach / p, single + reach, math.sqrt(6) * square, 2 * square)
    if arithmetic == "expanded" and p == 2:
        zz, xx, zx = squared_norms(z), squared_norms(x), np.abs(z * x).sum(axis=1)
        return Sizes(0.0, single, np.hypot(np.hypot(zz, xx), 2 * zx), (zz + xx) / 2 + zx)
    return Sizes(summed, single)


def _squared_norm(rounding: "Rounding", z: Doubles, x: Doubles, distances: Doubles) -> Sizes:
    root = np.sqrt(distances)
    of_root = _norm(rounding, z, x, root)
    return Sizes(
        2 * root * of_root.summed + of_root.on_square, 2 * root * of_root.single + of_root.single_on_square
    )


def _dot(rounding: "Rounding", z: Doubles, x: Doubles, distances: Doubles) -> Sizes:
    products = np.abs(z * x).sum(axis=1)
    return Sizes(products, products / 2)


def _squared(distances: Doubles, dimensions: int) -> Doubles:
    """The sign is kept, because the expanded form can give a square below zero."""
    return distances * np.abs(distances)


def _plain(distances: Doubles, dimensions: int) -> Doubles:
    return distances


@dataclass(frozen=True)
class MetricTraits:
    """All that an audit knows of a metric."""

    sizes: Callable[["Rounding", Doubles, Doubles, Doubles], Sizes]
    """For paired queries and rows, with their distances."""
    forms: Mapping[str, Callable[[Doubles, int], Doubles]] = field(default_factory=lambda: {"plain": _plain})
    """The ways in which its distances are stored, as functions of the distance and the dimensions."""
    conventions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The forms that a file format allows, where it has a rule for this metric."""
    error_follows_distance: bool = True
    """Whether a farther row's worst-case interval is never the narrower."""


_NORM_FORMS = {"plain": _plain, "squared": _squared}
_EUCLIDEAN_CONVENTIONS = {"hdf5": ("plain",), "big-ann": ("squared",)}
TRAITS = {
    "euclidean": MetricTraits(_norm, _NORM_FORMS, _EUCLIDEAN_CONVENTIONS),
    "sqeuclidean": MetricTraits(_squared_norm, {"plain": _plain, "squared": _plain}),
    "manhattan": MetricTraits(_norm),
    "chebyshev": MetricTraits(_norm),
    "minkowski": MetricTraits(_norm, _NORM_FORMS),
    "cosine": MetricTraits(
        lambda *_: Sizes(math.sqrt(1.5), 1.5),
        {"plain": _plain, "similarities": lambda d, _: 1 - d, "squared": lambda d, _: 2 * d},
        {"hdf5": ("plain",), "big-ann": ("similarities", "squared")},
    ),
    "dot": MetricTraits(
        _dot,
        {"plain": _plain, "similarities": lambda d, _: -d, "complements": lambda d, _: 1 + d},
        {"big-ann": ("similarities",)},
        error_follows_distance=False,
    ),
    "hamming": MetricTraits(
        lambda *_: Sizes(0.0, 0.5),
        {"plain": _plain, "counts": lambda d, dimensions: d * dimensions},
        {"hdf5": ("plain", "counts")},
    ),
    "precomputed": MetricTraits(lambda *_: Sizes(0.0, 0.0)),
}


@dataclass(frozen=True)
class Rounding:
    """The worst case, generously."""

    dataset: Dataset
    """As a program of the declared precision sees it."""
    declaration: Declaration
    given: Dataset
    """As it was read."""
    arithmetic_assumed: bool = False

    @cached_property
    def metric(self) -> Metric:
        return parse_metric(self.dataset.metric)

    @property
    def traits(self) -> MetricTraits:
        return TRAITS[self.metric.name]

    @property
    def unit(self) -> float:
        return float(FORMATS[self.declaration.precision].unit)

    @cached_property
    def expanded(self) -> "Rounding | None":
        """The same under expanded arithmetic, where that is another way to compute this metric."""
        if self.metric.p != 2 or self.declaration.arithmetic == "expanded":
            return None
        declaration = self.declaration.replace(arithmetic="expanded")
        return replace(self, declaration=declaration, arithmetic_assumed=False)

    def ends(self, queries: Indices, rows: Indices) -> Ends:
        """The least and the most that a program can get for these pairs. The arrays broadcast."""
        lows, highs = distance_bounds(self.dataset, queries, rows)
        return self.low(lows), self.high(highs)

    order_ends = ends

    def low(self, distances: Doubles) -> Doubles:
        """Below the interval of any query and row that are this far apart."""
        return np.nextafter(distances - self._error(distances), -np.inf)

    def high(self, distances: Doubles) -> Doubles:
        return np.nextafter(distances + self._error(distances), np.inf)

    def corners(self) -> list[list[float]]:
        """Extra points that give a scene of a few rows the extent of all the data, where that matters."""
        return self.box if self.declaration.arithmetic == "wide" and self.metric.p is not None else []

    @cached_property
    def _ranges(self) -> list[Doubles]:
        """The least and the greatest of each column, for the rows and then for the queries."""
        sources = (self.dataset.train.values, self.dataset.asked.values)
        return [np.array([values.min(axis=0), values.max(axis=0)], np.float64) for values in sources]

    @cached_property
    def box(self) -> list[list[float]]:
        ends = np.concatenate(self._ranges)
        low, high = ends.min(axis=0), ends.max(axis=0)
        if self.declaration.arithmetic == "wide":
            # A centre drifts with the number of points, of which a scene sees only a few.
            count = self.dataset.row_count + self.dataset.query_count
            drift = float(FORMATS[self.declaration.precision].error(count)) * np.abs(ends).max(axis=0)
            high = np.minimum(high + drift, sys.float_info.max)
        return [low.tolist(), high.tolist()]

    def _error(self, distances: Doubles) -> Doubles:
        if self.dataset.precomputed or not distances.size:
            return np.zeros(distances.shape)
        finite = np.isfinite(distances)
        mantissas, exponents = np.frexp(np.where(finite, np.abs(distances), 0))
        steps = [np.ldexp(whole(mantissas * _STEPS) / _STEPS, exponents) for whole in (np.floor, np.ceil)]
        grid, places = np.unique(np.minimum(steps, sys.float_info.max), return_inverse=True)
        errors = self._errors_at(grid.tolist())[places.reshape(2, *distances.shape)]
        return np.where(finite, _MARGIN * errors.max(axis=0), 0)

    def _errors_at(self, distances: list[float]) -> Doubles:
        """For the query with the largest coordinates, among rows that fill the data's box."""
        least, greatest = self._ranges[1]
        query = tuple(np.where(-least > greatest, least, greatest).tolist())
        scene = Scene(self.declaration, self.metric, [query], self.box, [Distances(distances, Fraction)])
        with localcontext(CONTEXT):
            (gauge,) = gauges_of(scene)
            ends = [(gauge.exact(place), *gauge.widest(place)) for place in range(len(distances))]
            return np.array([float(max(high - exact, exact - low)) for exact, low, high in ends])


@dataclass(frozen=True)
class Typical:
    """Errors of the size that real programs make."""

    rounding: Rounding

    @property
    def dataset(self) -> Dataset:
        return self.rounding.dataset

    def ends(self, queries: Indices, rows: Indices) -> Ends:
        """For a distance as a number. The arrays broadcast."""
        return self._ends(queries, rows, VALUE_DEVIATIONS)

    def order_ends(self, queries: Indices, rows: Indices) -> Ends:
        """Two rows can change places if these overlap."""
        if self.rounding.declaration.arithmetic == "exact":
            return distance_bounds(self.dataset, queries, rows)
        return self._ends(queries, rows, ORDER_DEVIATIONS)

    def _ends(self, queries: Indices, rows: Indices, deviations: int) -> Ends:
        dataset, rounding = self.dataset, self.rounding
        lows, highs = distance_bounds(dataset, queries, rows)
        if dataset.precomputed:
            return lows, highs
        queries, rows = (each.ravel() for each in np.broadcast_arrays(queries, rows))
        distances, dimensions = (lows + (highs - lows) / 2).ravel(), dataset.train.values.shape[1]
        summed = rounding.unit * deviations * math.sqrt(dimensions / 3)
        single = rounding.unit * _SINGLE_ROUNDINGS
        ends = np.empty((2, len(rows)))
        for span in spans(len(rows), _COORDINATES_AT_ONCE // dimensions):
            z = dataset.asked.values[queries[span]].astype(np.float64)
            x = dataset.train.values[rows[span]].astype(np.float64)
            sizes = rounding.traits.sizes(rounding, z, x, distances[span])
            error = summed * sizes.summed + single * sizes.single
            on_square = summed * sizes.on_square + single * sizes.single_on_square
            for end, sign in enumerate((-1, 1)):
                moved = distances[span] + sign * error
                square = _squared(moved, dimensions) + sign * on_square
                ends[end, span] = np.where(on_square, np.sign(square) * np.sqrt(np.abs(square)), moved)
        # Where a size overflows, nothing is known of the typical error, so none is allowed.
        ends = ends.reshape(2, *lows.shape)
        known = np.isfinite(ends).all(axis=0)
        return np.where(known, ends[0], lows), np.where(known, ends[1], highs)


Bound = Rounding | Typical


def rows_below(
    bound: Bound, queries: Indices, ceilings: Doubles, k: int, most: int
) -> Iterator[tuple[int, Indices, Doubles, bool]]:
    """For each position in `queries`: the nearest rows that can be computed as no farther than its ceiling,
    their distances, and whether they are all such rows. The search stops widening at `most`."""
    dataset = bound.dataset
    pending, limit = np.arange(len(queries)), min(most, dataset.available)
    while pending.size:
        k, unfinished = min(4 * k + 8, limit), []
        for span in spans(len(pending), _PAIRS_AT_ONCE // k):
            batch = pending[span]
            found = search_some(dataset, queries[batch], k)
            inside = bound.order_ends(queries[batch, None], found.indices)[0] <= ceilings[batch, None]
            for place, position in enumerate(batch.tolist()):
                whole = not inside[place, -1] or k == dataset.available
                if whole or k == limit:
                    rows, distances = found.indices[place], found.distances[place]
                    yield position, rows[inside[place]], distances[inside[place]], whole
                else:
                    unfinished.append(position)
        pending = np.array(unfinished, np.int64)
