"""Which filters to try, cheapest first. Each hands on the queries that it leaves with too many candidates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from knn_conformance.search.arrays import Indices, split
from knn_conformance.search.decide import Candidates
from knn_conformance.search.direct import Hamming, Norm
from knn_conformance.search.points import Points
from knn_conformance.search.problem import Problem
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

    def narrow(self, queries: Indices, workers: Workers, advance: Callable[[float], None]) -> Candidates:
        """Candidates for some of the queries. `advance` may be told the fraction done."""


@dataclass(frozen=True, eq=False)
class Given:
    """Precomputed distances have no error."""

    matrix: Points
    wanted: int
    batch: int

    def batches(self, queries: Indices) -> list[Indices]:
        return split(queries, self.batch)

    def narrow(self, queries: Indices, workers: Workers, advance: Callable[[float], None]) -> Candidates:
        distances = self.matrix.read(queries)
        last = self.wanted - 1
        possible = distances <= np.partition(distances, last, axis=1)[:, last, None]
        return Candidates(queries, np.count_nonzero(possible, axis=1), np.nonzero(possible)[1])


def filters(
    problem: Problem, train: Points, wanted: int, threads: int, pending: Callable[[], Indices]
) -> Iterator[Filter]:
    """Each is built only when asked for, and the last answers every query."""
    metric, tuning = problem.metric, problem.tuning
    if problem.precomputed:
        yield Given(problem.queries, wanted, max(1, tuning.pairs // problem.row_count))
        return
    scan = partial(Scan, train=train, queries=problem.queries, wanted=wanted, tuning=tuning)
    norm = Norm(metric, train.dimensions)
    last: Scorer = Hamming() if metric.name == "hamming" else norm
    has_product = metric.p == 2 or metric.name in ("cosine", "dot")

    is_norm = metric.name not in ("dot", "hamming")
    if is_norm and _suits_tree(problem, len(train), len(pending()), wanted, has_product, threads):
        yield Tree(norm, train, problem.queries, wanted, tuning)
    if has_product:
        sample = train.sample(_CENTRING_SAMPLE)
        for precision in (SINGLE, DOUBLE):
            if product := Product.fitted(metric, precision, sample):
                yield scan(product)
        if metric.name == "dot":
            assert product is not None, "only scales can rule out the float64 product"
            yield scan(product, final=True)
            return
        # Tight clusters far apart: no one centre serves them all, so give each its own.
        before = len(problem.queries) + _WORTH_A_PASS
        while _WORTH_A_PASS <= len(pending()) <= before - _WORTH_A_PASS:
            before = len(pending())
            if product := Product.fitted(metric, DOUBLE, problem.queries.read(pending()[:1])):
                yield scan(product)
    yield scan(last)
    yield scan(last, final=True)


def _suits_tree(problem: Problem, n: int, queries: int, wanted: int, has_product: bool, threads: int) -> bool:
    """Compare rough costs in nanoseconds, fitted to normal data. Only one thread can build the tree."""
    if problem.tuning.tree is not None:
        return problem.tuning.tree
    dimensions = problem.train.dimensions
    if dimensions > 16:
        return False
    walk = 80 * wanted**0.5 * 2**dimensions * (n / 1e4) ** 0.4 * (3 if problem.metric.p == 1 else 1)
    scan = 600 * wanted + n * (0.75 if has_product else 1 + 0.3 * dimensions)
    return bool(queries * (scan - walk) > 200 * n * threads)
