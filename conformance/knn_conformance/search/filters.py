"""Which filters to try, cheapest first. Each hands on the queries that it leaves with too many candidates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol, assert_never

import numpy as np

from knn_conformance.metrics.array_form import ByInnerProduct, ByNorm, ByTable
from knn_conformance.search.arrays import Indices, split
from knn_conformance.search.crowds import Crowds
from knn_conformance.search.decide import Candidates
from knn_conformance.search.direct import NormScorer, TableScorer
from knn_conformance.search.geometry import Geometry, PointGeometry
from knn_conformance.search.points import Points
from knn_conformance.search.product import DOUBLE, SINGLE, Product
from knn_conformance.search.scan import Scan, Scorer
from knn_conformance.search.tree import Tree
from knn_conformance.search.workers import Workers

_CENTRING_SAMPLE = 255
_WORTH_A_PASS = 8
"""Queries that a recentred product must answer to have cost less than coordinate differences."""


class Filter(Protocol):
    def batches(self, queries: Indices) -> list[Indices]:
        """The queries, divided among calls of `narrow`."""

    def narrow(
        self, queries: Indices, workers: Workers, advance: Callable[[float], None]
    ) -> Iterator[Candidates]:
        """Candidates for some of the queries. `advance` may be told the fraction done."""


@dataclass(frozen=True, eq=False)
class Given:
    """Precomputed distances have no error."""

    matrix: Points
    columns: Indices | None
    wanted: int
    batch: int

    def batches(self, queries: Indices) -> list[Indices]:
        return split(queries, self.batch)

    def narrow(
        self, queries: Indices, workers: Workers, advance: Callable[[float], None]
    ) -> Iterator[Candidates]:
        distances = self.matrix.read(queries)
        if self.columns is not None:
            distances = distances[:, self.columns]
        last = self.wanted - 1
        possible = distances <= np.partition(distances, last, axis=1)[:, last, None]
        yield Candidates(queries, np.count_nonzero(possible, axis=1), np.nonzero(possible)[1])


def filters(
    geometry: Geometry, rows: Indices | None, wanted: int, threads: int, pending: Callable[[], Indices]
) -> Iterator[Filter]:
    """Each is built only when asked for, and the last answers every query.

    With `rows`, they see only those, and give positions in that list.
    """
    tuning, queries = geometry.tuning, geometry.queries
    if not isinstance(geometry, PointGeometry):
        yield Given(queries, rows, wanted, max(1, tuning.pairs // geometry.row_count))
        return
    train = geometry.train if rows is None else geometry.train.only(rows)
    scan = partial(Scan, train=train, queries=queries, wanted=wanted, tuning=tuning)
    last: Scorer
    match filtering := geometry.form.filtering:
        case ByTable():
            yield scan(last := TableScorer(filtering))
        case ByInnerProduct():
            for last in _products(filtering, train):
                yield scan(last)
        case ByNorm():
            last = norm = NormScorer(filtering, train.dimensions)
            if _suits_tree(geometry, len(train), len(pending()), wanted, filtering.p, threads):
                yield Tree(norm, train, queries, wanted, tuning)
            if filtering.p == 2:
                for last in _products(filtering, train):
                    yield scan(last)
                yield from map(scan, _recentred(filtering, queries, pending))
            yield scan(norm)
        case _:
            assert_never(filtering)
    yield Crowds(last, geometry.form.tie_classes, train, queries, wanted, tuning)


def first_scorer(geometry: Geometry) -> Scorer | None:
    """The cheapest one. Precomputed distances have none."""
    if not isinstance(geometry, PointGeometry):
        return None
    match filtering := geometry.form.filtering:
        case ByTable():
            return TableScorer(filtering)
        case ByInnerProduct():
            return next(_products(filtering, geometry.train.used()))
        case ByNorm():
            norm = NormScorer(filtering, geometry.train.dimensions)
            return next(_products(filtering, geometry.train.used()), norm) if filtering.p == 2 else norm
        case _:
            assert_never(filtering)


def _products(filtering: ByNorm | ByInnerProduct, train: Points) -> Iterator[Product]:
    """Only scales can rule out the float64 one."""
    sample = train.sample(_CENTRING_SAMPLE)
    return filter(None, (Product.fitted(filtering, precision, sample) for precision in (SINGLE, DOUBLE)))


def _recentred(norm: ByNorm, queries: Points, pending: Callable[[], Indices]) -> Iterator[Product]:
    """Tight clusters far apart: no one centre serves them all, so give each its own."""
    before = len(queries) + _WORTH_A_PASS
    while _WORTH_A_PASS <= len(pending()) <= before - _WORTH_A_PASS:
        before = len(pending())
        if product := Product.fitted(norm, DOUBLE, queries.read(pending()[:1])):
            yield product


def _suits_tree(geometry: Geometry, n: int, queries: int, wanted: int, p: float, threads: int) -> bool:
    """Compare rough costs in nanoseconds, fitted to normal data. Only one thread can build the tree."""
    if geometry.tuning.tree is not None:
        return geometry.tuning.tree
    dimensions = geometry.train.dimensions
    if dimensions > 16:
        return False
    walk = 80 * wanted**0.5 * 2**dimensions * (n / 1e4) ** 0.4 * (3 if p == 1 else 1)
    scan = 600 * wanted + n * (0.75 if p == 2 else 1 + 0.3 * dimensions)
    return bool(queries * (scan - walk) > 200 * n * threads)
