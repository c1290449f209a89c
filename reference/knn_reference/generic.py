"""The generic profile: any metric, any average, any tie rule.

The keyword arguments are a candidate's declaration keys. Where `any` allows several answers, these functions
give the one with the first rows and the smallest label; `selection.valid_subsets` lists every selection.
`enumerated=False` skips the enumeration of subsets, and selects by rank alone.
"""

from bisect import bisect_right
from collections.abc import Sequence, Sized
from fractions import Fraction
from itertools import compress
from typing import Any

from knn_reference import aggregation, arguments
from knn_reference.algebra import Exact
from knn_reference.arguments import MalformedInput
from knn_reference.centroids import class_means, to_centroids
from knn_reference.density import GAUSSIAN, densities, log_densities
from knn_reference.metrics import CallableMetric, Distances, Metric, parse_metric
from knn_reference.outliers import Neighbourhoods, density_guard
from knn_reference.selection import by_rank, select

Found = dict[str, list[list[Any]]]


def search(
    z: Any, x: Any, k: Any, metric: Any = "euclidean", *,
    ties: str = "any", excess_k: str = "any", enumerated: bool = True,
) -> Found:  # fmt: skip
    return _nearest(_metric(metric).measure(z, x), k, ties, excess_k, enumerated)


def search_self(
    x: Any, k: Any, metric: Any = "euclidean", *,
    ties: str = "any", excess_k: str = "any", enumerated: bool = True,
) -> Found:  # fmt: skip
    return _nearest(_metric(metric).measure_within(x), k, ties, excess_k, enumerated, within=True)


def radius(z: Any, x: Any, r: Any, metric: Any = "euclidean") -> Found:
    return _in_range(_metric(metric).measure(z, x), r)


def classify(
    z: Any, x: Any, labels: Any, k: Any, metric: Any = "euclidean", weights: str = "uniform", *,
    ties: str = "any", excess_k: str = "any", zero_distance: str = "coincident", enumerated: bool = True,
) -> list[int]:  # fmt: skip
    table = _metric(metric).measure(z, x)
    known, classes = read_labels(labels, len(table[0].keys))
    ballots = _weighted(_nearest(table, k, ties, excess_k, enumerated), known, weights, zero_distance)
    return [_winner(*ballot, classes) for ballot in ballots]


def radius_classify(
    z: Any, x: Any, labels: Any, r: Any, metric: Any = "euclidean", weights: str = "uniform", *,
    zero_distance: str = "coincident",
) -> list[Any]:  # fmt: skip
    """None for a query with no row in range."""
    table = _metric(metric).measure(z, x)
    known, classes = read_labels(labels, len(table[0].keys))
    ballots = _weighted(_in_range(table, r), known, weights, zero_distance)
    return [_winner(voters, w, classes) if voters else None for voters, w in ballots]


def shares(
    z: Any, x: Any, labels: Any, k: Any, metric: Any = "euclidean", weights: str = "uniform", *,
    ties: str = "any", excess_k: str = "any", zero_distance: str = "coincident", enumerated: bool = True,
) -> list[list[Exact]]:  # fmt: skip
    table = _metric(metric).measure(z, x)
    known, classes = read_labels(labels, len(table[0].keys))
    ballots = _weighted(_nearest(table, k, ties, excess_k, enumerated), known, weights, zero_distance)
    return [aggregation.shares_of(aggregation.tally(*ballot, classes)) for ballot in ballots]


def regress(
    z: Any, x: Any, y: Any, k: Any,
    metric: Any = "euclidean", weights: str = "uniform", average: Any = "arithmetic", *,
    ties: str = "any", excess_k: str = "any", zero_distance: str = "coincident", enumerated: bool = True,
) -> list[Any]:  # fmt: skip
    """`average` is a name, or a function of the neighbours' targets and their weights."""
    table = _metric(metric).measure(z, x)
    targets = _targets(y, average, len(table[0].keys))
    samples = _weighted(_nearest(table, k, ties, excess_k, enumerated), targets, weights, zero_distance)
    return [_average(*sample, weights, average) for sample in samples]


def radius_regress(
    z: Any, x: Any, y: Any, r: Any,
    metric: Any = "euclidean", weights: str = "uniform", average: Any = "arithmetic", *,
    zero_distance: str = "coincident",
) -> list[Any]:  # fmt: skip
    """None for a query with no row in range."""
    table = _metric(metric).measure(z, x)
    targets = _targets(y, average, len(table[0].keys))
    samples = _weighted(_in_range(table, r), targets, weights, zero_distance)
    return [_average(values, w, weights, average) if values else None for values, w in samples]


def centroid(z: Any, x: Any, labels: Any, *, enumerated: bool = True) -> list[int]:
    known, classes = read_labels(labels, len(arguments.items(x, "x")))
    table = to_centroids(z, class_means(x, known, classes))
    return [classes[select(row.keys, 1, "first", enumerated=enumerated)[0]] for row in table]


def lof(
    x: Any, k: Any, metric: Any = "euclidean", *,
    ties: str = "any", lof_duplicates: str = "infinite", enumerated: bool = True,
) -> list[Exact | float]:  # fmt: skip
    near = Neighbourhoods(_metric(metric).measure_within(x), k, ties, enumerated)
    return near.outlier_factors(density_guard(lof_duplicates))


def novelty(
    z: Any, x: Any, k: Any, metric: Any = "euclidean", *,
    ties: str = "any", lof_duplicates: str = "infinite", enumerated: bool = True,
) -> list[Exact | float]:  # fmt: skip
    near = Neighbourhoods(_metric(metric).measure_within(x), k, ties, enumerated)
    return [near.new_factor(row, density_guard(lof_duplicates)) for row in _metric(metric).measure(z, x)]


def kde(z: Any, x: Any, h: Any) -> list[Exact]:
    return densities(z, x, h)


def log_kde(z: Any, x: Any, h: Any) -> list[Exact]:
    return log_densities(z, x, h)


def density(z: Any, x: Any, h: Any, kernel: str = GAUSSIAN, sample_weights: Any = None) -> list[Exact]:
    return densities(z, x, h, kernel, sample_weights)


def read_targets(y: Any) -> Sequence[Any]:
    """A number for each row, or a tuple of numbers."""
    first = arguments.items(y, "y")[0]
    return (
        arguments.matrix if isinstance(first, Sized) and not isinstance(first, str) else arguments.vector
    )(y, "y")


def read_labels(labels: Any, rows: int) -> tuple[list[Any], list[Any]]:
    """Each row's label, and the distinct labels in ascending order. Text ascends by code point."""
    entries = arguments.items(labels, "labels")
    arguments.require_length(entries, "labels", rows, "x")
    if any(isinstance(label, str) for label in entries):
        texts = [arguments.text(label, f"labels[{index}]") for index, label in enumerate(entries)]
        return texts, sorted(set(texts))
    entries = arguments.vector(labels, "labels")
    for index, label in enumerate(entries):
        if not label.is_integer() or abs(label) >= 2**53:
            raise MalformedInput(
                f"labels[{index}]", f"must be a whole number below 2^53 in size, not {label}"
            )
    known = list(map(int, entries))
    return known, sorted(set(known))


def _metric(spec: Any) -> Metric | CallableMetric:
    return CallableMetric(spec) if callable(spec) else parse_metric(spec)


def _found(table: Sequence[Distances], chosen: list[list[int]]) -> Found:
    return {
        "indices": chosen,
        "distances": [row.values(rows) for row, rows in zip(table, chosen, strict=True)],
    }


def _nearest(
    table: Sequence[Distances], k: Any, ties: str, excess_k: str, enumerated: bool, within: bool = False
) -> Found:
    k = arguments.whole(k, "k", 1)
    available = len(table[0].keys) - within
    if arguments.choice(excess_k, "excess_k", ("any", "refuse", "clamp")) == "refuse" and k > available:
        raise MalformedInput("k", f"is {k}, but there are only {available} rows to choose from")
    chosen = [
        select(row.keys, k, ties, without=query if within else None, enumerated=enumerated)
        for query, row in enumerate(table)
    ]
    return _found(table, chosen)


def _in_range(table: Sequence[Distances], r: Any) -> Found:
    limit: Exact = Fraction(arguments.number(r, "r"))
    orders = [by_rank(row.keys, len(row.keys)) for row in table]
    inside = [
        order[: bisect_right(order, limit, key=row.value)] for row, order in zip(table, orders, strict=True)
    ]
    return _found(table, inside)


def _weighted(
    found: Found, values: Sequence[Any], weights: str, zero_distance: str
) -> list[tuple[list[Any], list[Exact]]]:
    """For each query, its neighbours' values and their weights."""
    guard = aggregation.weight_guard(zero_distance)
    return [
        ([values[row] for row in rows], aggregation.weigh(distances, weights, guard))
        for rows, distances in zip(found["indices"], found["distances"], strict=True)
    ]


def _winner(voters: Sequence[Any], w: Sequence[Exact], classes: Sequence[Any]) -> Any:
    return classes[aggregation.highest(aggregation.tally(voters, w, classes)).index(1)]


def _average(values: Sequence[Any], w: Sequence[Exact], weights: str, average: Any) -> Any:
    if callable(average):
        return average(values, w)
    if isinstance(values[0], tuple):
        return [_average(column, w, weights, average) for column in zip(*values, strict=True)]
    exact = list(map(Fraction, values))
    if average == "median" and weights == "uniform":
        return aggregation.median(list(compress(exact, w)))
    return aggregation.AVERAGES[average](exact, w)


def _targets(y: Any, average: Any, rows: int) -> Sequence[Any]:
    targets = arguments.items(y, "y") if callable(average) else read_targets(y)
    arguments.require_length(targets, "y", rows, "x")
    if not callable(average) and arguments.choice(average, "average", aggregation.AVERAGES) in (
        "geometric",
        "harmonic",
    ):
        for index, target in enumerate(targets):
            if (least := min(target) if isinstance(target, tuple) else target) <= 0:
                raise MalformedInput(f"y[{index}]", f"must be positive for a {average} average, not {least}")
    return targets
