"""What a declared arithmetic can compute, at worst and as real programs do, for many pairs at once.

docs/audit-rounding.md derives the typical error.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import localcontext
from fractions import Fraction
from functools import cached_property

import numpy as np

from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.searching import distance_bounds, search_some
from knn_conformance.expect.intervals import CONTEXT, FORMATS
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics import gauges_of
from knn_conformance.metrics.audited import SINGLE_ROUNDINGS, Pairs, squared
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask, spans
from knn_conformance.search.groups import Members
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Distances, Metric

# The error is read from `expect` at 32 distances per doubling. Across one step it varies by under 7%.
_STEPS = 64
_MARGIN = 1.25
PAIRS_AT_ONCE = 1 << 22
_COORDINATES_AT_ONCE = 1 << 18

ORDER_DEVIATIONS = 2
"""Standard deviations for each of two rows that change places. Only a rare near tie puts it to the test."""
VALUE_DEVIATIONS = 6
"""The same for a distance that is stored or gives a weight, of which every one is put to the test."""

Ends = tuple[Doubles, Doubles]
_SPREAD_SAMPLE = 32
_LONGEST = 256


def exact_ends(dataset: Dataset, queries: Indices, rows: Indices) -> Ends:
    """Certified bounds for pairs that broadcast. An empty place is infinitely far, and is not measured."""
    if (rows >= 0).all():
        return distance_bounds(dataset, queries, rows)
    queries, rows = np.broadcast_arrays(queries, rows)
    ends, real = np.full((2, *rows.shape), np.inf), rows >= 0
    ends[0][real], ends[1][real] = distance_bounds(dataset, queries[real], rows[real])
    return ends[0], ends[1]


def choices(dataset: Dataset) -> Indices:
    """How many rows each query can choose from."""
    return dataset.filter.sizes if dataset.filter else np.full(dataset.query_count, dataset.available)


def in_use(dataset: Dataset) -> list[tuple[Array, Mask]]:
    """The rows and then the queries, each with those that are searched. The others may hold anything."""
    sources, chosen = (dataset.train.values, dataset.asked.values), dataset.filter
    if chosen is None:
        return [(values, np.ones(len(values), bool)) for values in sources]
    return list(zip(sources, (chosen.row_groups >= 0, chosen.query_groups >= 0), strict=True))


def blocks_in_use(values: Array, used: Mask) -> Iterator[Array]:
    for span in spans(len(values), PAIRS_AT_ONCE // values.shape[1] + 1):
        if used[span].any():
            yield values[span] if used[span].all() else values[span][used[span]]


@dataclass(frozen=True)
class Rounding:
    """The worst case, generously."""

    dataset: Dataset
    """As a program of the declared precision sees it."""
    declaration: Declaration
    given: Dataset
    """As it was read."""
    arithmetic_assumed: bool = False
    distance_error: float | None = None

    @cached_property
    def loss(self) -> float:
        """How far lossy storage may move a distance, as the index profile defines it."""
        if not self.distance_error or self.dataset.kind.is_from_one or self.dataset.precomputed:
            return self.distance_error or 0.0
        extent = 0.0
        for block in (each for values, used in in_use(self.dataset) for each in blocks_in_use(values, used)):
            points = np.asarray(block, np.float64)
            points = points[np.argsort(np.einsum("ij,ij->i", points, points))[-_LONGEST:]]
            extent = max(extent, np.abs(self.dataset.kind.plain(points, -points, self.metric)).max())
        return self.distance_error * float(extent)

    def spread(self, queries: Indices, nearest: Doubles) -> Doubles:
        """How much farther than the nearest row a middling one is, of those that the query sees."""
        dataset, steps = self.dataset, np.linspace(0, 1, _SPREAD_SAMPLE)
        if dataset.filter is None:
            sample = np.unique((steps * (dataset.row_count - 1)).round().astype(np.int64))
        else:
            members, groups = self._members, dataset.filter.query_groups[queries, None]
            places = (steps * (members.counts[groups] - 1)).round().astype(np.int64)
            sample = members.items[members.offsets[groups] + places]
        return np.asarray(np.median(distance_bounds(dataset, queries[:, None], sample)[0], axis=1) - nearest)

    @cached_property
    def _members(self) -> Members:
        assert self.dataset.filter is not None
        groups = self.dataset.filter.row_groups
        return Members.of(groups, groups >= 0, int(groups.max()) + 1)

    @property
    def metric(self) -> Metric:
        return self.dataset.metric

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
        lows, highs = exact_ends(self.dataset, queries, rows)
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
        ranges = []
        for values, used in in_use(self.dataset):
            ends = np.concatenate(
                [[each.min(axis=0), each.max(axis=0)] for each in blocks_in_use(values, used)]
            )
            ranges.append(np.array([ends.min(axis=0), ends.max(axis=0)], np.float64))
        return ranges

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

    @cached_property
    def _least_precise(self) -> tuple[Sequence[Point], Sequence[Point]]:
        """As a rule, the query with the largest coordinates, among rows that fill the data's box."""
        (least, greatest), dataset = self._ranges[1], self.dataset
        largest = tuple(np.where(-least > greatest, least, greatest).tolist())

        def among(values: Array, used: Mask) -> list[Point]:
            found = [
                each for block in blocks_in_use(values, used) for each in dataset.kind.least_precise(block)
            ]
            return found and dataset.kind.least_precise(np.array(found))

        rows, queries = (among(*each) for each in in_use(dataset))
        return queries or [largest], rows or self.box

    def _errors_at(self, distances: list[float]) -> Doubles:
        table = [Distances(distances, Fraction)]
        scene = Scene(self.metric, *self._least_precise, declaration=self.declaration, table=table)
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
            return exact_ends(self.dataset, queries, rows)
        return self._ends(queries, rows, ORDER_DEVIATIONS)

    def _ends(self, queries: Indices, rows: Indices, deviations: int) -> Ends:
        dataset, rounding = self.dataset, self.rounding
        lows, highs = exact_ends(dataset, queries, rows)
        if dataset.precomputed:
            return lows, highs
        queries, rows = (each.ravel() for each in np.broadcast_arrays(queries, rows))
        distances, dimensions = (lows + (highs - lows) / 2).ravel(), dataset.train.values.shape[1]
        summed = rounding.unit * deviations * math.sqrt(dimensions / 3)
        single = rounding.unit * SINGLE_ROUNDINGS
        arithmetic, ends = rounding.declaration.arithmetic, np.empty((2, len(rows)))
        for span in spans(len(rows), _COORDINATES_AT_ONCE // dimensions):
            z = dataset.asked.values[queries[span]].astype(np.float64)
            x = dataset.train.values[rows[span]].astype(np.float64)
            pairs = Pairs(dataset.metric, arithmetic, z, x, distances[span], lambda: rounding.box)
            sizes = dataset.kind.rounded_sizes(pairs)
            error = summed * sizes.summed + single * sizes.single
            on_square = summed * sizes.on_square + single * sizes.single_on_square
            for end, sign in enumerate((-1, 1)):
                moved = distances[span] + sign * error
                square = squared(moved, dimensions) + sign * on_square
                ends[end, span] = np.where(on_square, np.sign(square) * np.sqrt(np.abs(square)), moved)
        # Where a size overflows, nothing is known of the typical error, so none is allowed.
        ends = ends.reshape(2, *lows.shape)
        known = np.isfinite(ends).all(axis=0)
        return np.where(known, ends[0], lows), np.where(known, ends[1], highs)


@dataclass(frozen=True)
class Unrounded:
    """The distances of a program that makes no error."""

    dataset: Dataset

    def ends(self, queries: Indices, rows: Indices) -> Ends:
        return exact_ends(self.dataset, queries, rows)

    order_ends = ends


Bound = Rounding | Typical


def rows_below(
    bound: Bound | Unrounded, queries: Indices, ceilings: Doubles, k: int, most: int
) -> Iterator[tuple[int, Indices, Doubles, bool]]:
    """For each position in `queries`: the nearest rows that can be computed as no farther than its ceiling,
    their distances, and whether they are all such rows. The search stops widening at `most`."""
    dataset = bound.dataset
    pending, limit = np.arange(len(queries)), min(most, dataset.available)
    while pending.size:
        k, unfinished = min(4 * k + 8, limit), []
        for span in spans(len(pending), PAIRS_AT_ONCE // k):
            batch = pending[span]
            found = search_some(dataset, queries[batch], k)
            inside = bound.order_ends(queries[batch, None], found.indices)[0] <= ceilings[batch, None]
            inside &= found.indices >= 0
            for place, position in enumerate(batch.tolist()):
                whole = not inside[place, -1] or k == dataset.available
                if whole or k == limit:
                    rows, distances = found.indices[place], found.distances[place]
                    yield position, rows[inside[place]], distances[inside[place]], whole
                else:
                    unfinished.append(position)
        pending = np.array(unfinished, np.int64)
