"""The keep-ties profile: squared Euclidean distances, masks, and every tie at the k-th distance kept.

`enumerated=False` skips the enumeration of subsets, and selects by rank alone.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from knn_reference import arguments, density
from knn_reference.aggregation import Guard, arithmetic_mean, highest, shares_of, tally, weigh
from knn_reference.algebra import Exact
from knn_reference.arguments import MalformedInput
from knn_reference.centroids import class_means, to_centroids
from knn_reference.metrics import GIVEN, SQUARED, Distances
from knn_reference.outliers import Neighbourhoods
from knn_reference.selection import select

OUT_OF_REACH = Fraction(1e300)
WEIGHT_FLOOR = Guard("floor", Fraction(1e-12))
ZERO_SUM_IS_ONE = Guard("unit")

Mask = list[list[int]]


def row_below(d: Any) -> list[list[int]]:
    rows = [(row, sorted(row)) for row in arguments.matrix(d, "d")]
    return [[bisect_left(ordered, entry) for entry in row] for row, ordered in rows]


def nearest_k(d: Any, k: Any, *, enumerated: bool = True) -> Mask:
    return _masks(GIVEN.measure(arguments.matrix(d, "d"), None), k, enumerated)


def neighbours_of(z: Any, x: Any, k: Any, *, enumerated: bool = True) -> Mask:
    return _masks(SQUARED.measure(z, x), k, enumerated)


def neighbours_in(x: Any, k: Any, *, enumerated: bool = True) -> Mask:
    table = SQUARED.measure_within(x)
    k, n = arguments.whole(k, "k", 0), len(table)
    # The diagonal is last in its row, so only k ≥ n reaches it.
    return [
        _mask(select(row.keys, k, "keep", without=point if k < n else None, enumerated=enumerated), n)
        for point, row in enumerate(table)
    ]


def apart_from(d: Any) -> list[list[Fraction]]:
    rows = [list(map(Fraction, row)) for row in arguments.square_matrix(d, "d")]
    for index, row in enumerate(rows):
        row[index] += OUT_OF_REACH
    return rows


def neighbour_count(m: Any) -> list[int]:
    return [sum(row) for row in arguments.mask(m, "m")]


def knn_votes(z: Any, x: Any, g: Any, k: Any, *, enumerated: bool = True) -> list[list[Exact]]:
    table = SQUARED.measure(z, x)
    labels, classes = read_one_hot(g, len(x))
    return [
        tally([labels[row] for row in chosen], [1] * len(chosen), classes)
        for chosen in _chosen(table, k, enumerated)
    ]


def knn_classify(z: Any, x: Any, g: Any, k: Any, *, enumerated: bool = True) -> Mask:
    return [highest(votes) for votes in knn_votes(z, x, g, k, enumerated=enumerated)]


def knn_shares(z: Any, x: Any, g: Any, k: Any, *, enumerated: bool = True) -> list[list[Exact]]:
    return [shares_of(votes) for votes in knn_votes(z, x, g, k, enumerated=enumerated)]


def knn_regress(z: Any, x: Any, y: Any, k: Any, *, enumerated: bool = True) -> list[Exact]:
    return _means(neighbours_of(z, x, k, enumerated=enumerated), y)


def knn_closeness(z: Any, x: Any, k: Any, *, enumerated: bool = True) -> list[list[Exact]]:
    table = SQUARED.measure(z, x)
    result: list[list[Exact]] = []
    for row, chosen in zip(table, _chosen(table, k, enumerated), strict=True):
        weights = dict(zip(chosen, weigh(row.values(chosen), "inverse", WEIGHT_FLOOR), strict=True))
        result.append([weights.get(index, 0) for index in range(len(x))])
    return result


def knn_weighted(z: Any, x: Any, y: Any, k: Any, *, enumerated: bool = True) -> list[Exact]:
    return _means(knn_closeness(z, x, k, enumerated=enumerated), y)


def centroid_predict(z: Any, x: Any, g: Any, *, enumerated: bool = True) -> Mask:
    labels, classes = read_one_hot(g, len(arguments.items(x, "x")))
    return _masks(to_centroids(z, class_means(x, labels, classes)), 1, enumerated)


def k_distance(x: Any, k: Any, *, enumerated: bool = True) -> list[Exact]:
    return _neighbourhoods(x, k, enumerated).k_distances


def reach_from(x: Any, k: Any, *, enumerated: bool = True) -> list[list[Exact]]:
    near = _neighbourhoods(x, k, enumerated)
    points = range(len(x))
    return [[OUT_OF_REACH if i == j else near.reach(near.table[i], j) for j in points] for i in points]


def local_density(x: Any, k: Any, *, enumerated: bool = True) -> list[Exact | None]:
    return _neighbourhoods(x, k, enumerated).densities(ZERO_SUM_IS_ONE)


def outlier_factor(x: Any, k: Any, *, enumerated: bool = True) -> list[Exact | float]:
    return _neighbourhoods(x, k, enumerated).outlier_factors(ZERO_SUM_IS_ONE)


def kernel_density(z: Any, x: Any, h: Any) -> list[Exact]:
    return density.densities(z, x, h)


def read_one_hot(g: Any, rows: int) -> tuple[list[int], range]:
    """Each row's class, and all the classes."""
    one_hot = arguments.mask(g, "g")
    arguments.require_length(one_hot, "g", rows, "x")
    for index, row in enumerate(one_hot):
        if sum(row) != 1:
            raise MalformedInput(f"g[{index}]", f"must hold exactly one 1, not {sum(row)}")
    return [row.index(1) for row in one_hot], range(len(one_hot[0]))


def _chosen(table: Sequence[Distances], k: Any, enumerated: bool) -> list[list[int]]:
    k = arguments.whole(k, "k", 0)
    return [select(row.keys, k, "keep", enumerated=enumerated) for row in table]


def _mask(chosen: Sequence[int], columns: int) -> list[int]:
    mask = [0] * columns
    for row in chosen:
        mask[row] = 1
    return mask


def _masks(table: Sequence[Distances], k: Any, enumerated: bool) -> Mask:
    return [_mask(chosen, len(table[0].keys)) for chosen in _chosen(table, k, enumerated)]


def _means(weights: Sequence[Sequence[Exact]], y: Any) -> list[Exact]:
    targets = arguments.vector(y, "y")
    arguments.require_length(targets, "y", len(weights[0]), "x")
    return [
        arithmetic_mean([Fraction(t) for t, w in zip(targets, row, strict=True) if w], [w for w in row if w])
        for row in weights
    ]


def _neighbourhoods(x: Any, k: Any, enumerated: bool) -> Neighbourhoods:
    return Neighbourhoods(SQUARED.measure_within(x), k, "keep", enumerated)
