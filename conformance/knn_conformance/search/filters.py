"""Which filters to try, cheapest first. Each hands on the queries that it leaves with too many candidates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol, assert_never

import numpy as np

from knn_conformance.metrics.array_form import ByInnerProduct, ByNorm, ByTable, Filtering
from knn_conformance.search.arrays import Indices, split
from knn_conformance.search.bits import BitScorer
from knn_conformance.search.clusters import Clusters
from knn_conformance.search.crowds import Crowds
from knn_conformance.search.decide import Candidates
from knn_conformance.search.direct import NormScorer, TableScorer
from knn_conformance.search.geometry import Geometry, PointGeometry
from knn_conformance.search.points import Points
from knn_conformance.search.product import DOUBLE, SINGLE, Product
from knn_conformance.search.scan import Scan, Scorer
from knn_conformance.search.tree import Tree
from knn_conformance.search.tuning import Tuning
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
    filtering, products = geometry.form.filtering, []
    if isinstance(filtering, ByNorm):
        norm = _norm_scorer(filtering, train)
        if _suits_tree(tuning, norm, len(train), len(pending()), wanted, threads):
            yield Tree(norm, train, queries, wanted, tuning)
    for scorer in _scorers(filtering, train):
        if isinstance(scorer, Product):
            if scorer.precision is SINGLE and not scorer.is_inner:
                yield from filter(None, [Clusters(scorer, train, queries, wanted, tuning).fitted(pending())])
            products.append(scorer)
        elif isinstance(scorer, NormScorer) and _is_euclidean(scorer.norm):
            yield from map(scan, _recentred(scorer.norm, queries, pending))
        yield scan(scorer)
    yield Crowds(
        products[-1] if products else scorer, geometry.form.tie_classes, train, queries, wanted, tuning
    )


def first_scorer(geometry: Geometry) -> Scorer | None:
    """Precomputed distances have none."""
    if not isinstance(geometry, PointGeometry):
        return None
    return next(_scorers(geometry.form.filtering, geometry.train.used()))


def _scorers(filtering: Filtering, train: Points) -> Iterator[Scorer]:
    """Cheapest first."""
    match filtering:
        case ByTable():
            if filtering.on_bits and BitScorer.suits(train.sample(_CENTRING_SAMPLE)):
                yield BitScorer(filtering.on_bits)
            yield TableScorer(filtering)
        case ByInnerProduct():
            yield from _products(filtering, train)
        case ByNorm():
            if _is_euclidean(filtering):
                yield from _products(filtering, train)
            yield _norm_scorer(filtering, train)
        case _:
            assert_never(filtering)


def _is_euclidean(norm: ByNorm) -> bool:
    return norm.p == 2 and norm.box is None


def _norm_scorer(norm: ByNorm, train: Points) -> NormScorer:
    return NormScorer(norm, norm.place(train.read(slice(1))).shape[1])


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


def _suits_tree(tuning: Tuning, norm: NormScorer, n: int, queries: int, wanted: int, threads: int) -> bool:
    """Compare rough costs in nanoseconds, fitted to normal data. Only one thread can build the tree."""
    if tuning.tree is not None:
        return tuning.tree
    dimensions = norm.dimensions
    if dimensions > 16:
        return False
    walk = 80 * wanted**0.5 * 2**dimensions * (n / 1e4) ** 0.4 * (3 if norm.p == 1 else 1)
    scan = 600 * wanted + n * (
        0.75 if _is_euclidean(norm.norm) else 1 + (3 if norm.norm.box else 0.3) * dimensions
    )
    return bool(queries * (scan - walk) > 200 * n * threads)
