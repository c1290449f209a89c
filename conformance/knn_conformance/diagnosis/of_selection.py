"""Hypotheses about which rows are chosen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import (
    EPSILONS,
    SIZES,
    Hypothesis,
    Model,
    hypothesis,
    nearest,
    reading,
    series,
)
from knn_conformance.diagnosis.situation import Array, Situation

UNORDERED_TIES = (
    "ties at the k-th distance are broken in no fixed order, as by an unstable sort or a merge of blocks"
)
_TIE_RULES = {
    "first": "ties at the k-th distance are broken in favour of the first rows",
    "last": "ties at the k-th distance are broken in favour of the last rows",
    "keep": "ties at the k-th distance are kept, not broken",
}


def _in_order(d: Array, rows: Array) -> Sequence[int]:
    return list(rows[np.argsort(d[rows], kind="stable")])


def _shuffled(seed: int, d: Array, k: int, ties: str) -> Sequence[int]:
    return _in_order(d, np.random.default_rng(seed).permutation(len(d)))[:k]


def _partitioned(offset: int, d: Array, k: int, ties: str) -> Sequence[int]:
    return _in_order(d, np.argpartition(d, min(k - offset, len(d) - 1))[:k])


def _by_distinct_values(d: Array, k: int, ties: str) -> list[int]:
    return nearest(d, np.isin(d, np.unique(d)[:k]).sum())


def _merged(absolute: float, relative: float, d: Array) -> Array:
    """Each distance that is close to the one before it takes that one's value."""
    merged = d.copy()
    for before, row in pairwise(np.argsort(d)):
        if d[row] - merged[before] <= absolute + relative * abs(d[row]):
            merged[row] = merged[before]
    return merged


def _close_to_kth(absolute: float, relative: float, d: Array, k: int, ties: str) -> list[int]:
    kth = np.sort(d)[min(k, len(d)) - 1]
    return nearest(d, k and (d <= kth + absolute + relative * abs(kth)).sum())


def _hiding(rows: Callable[[Array], Array], d: Array) -> Array:
    return np.where(rows(np.arange(len(d))), np.inf, d)


def of_ties() -> Iterator[Hypothesis]:
    for rule, cause in _TIE_RULES.items():
        yield hypothesis("ties", cause, {"ties": rule}, read=reading(ties=rule))
    sorts: list[Any] = [lambda d, k, _: np.argsort(d)[:k], partial(_partitioned, 1), partial(_partitioned, 0)]
    sorts += [partial(_shuffled, seed) for seed in range(12)]
    yield Hypothesis("ties", UNORDERED_TIES, tuple(Model(choose=sort) for sort in sorts), {"ties": "any"})
    yield hypothesis("ties", "k counts distinct distances, not rows", choose=_by_distinct_values)
    yield hypothesis(
        "ties",
        "a tie across the k-th place is dropped whole",
        choose=lambda d, k, ties: [row for row in nearest(d, k) if (d <= d[row]).sum() <= k],
    )


def of_counts() -> Iterator[Hypothesis]:
    counts: list[tuple[str, Callable[[int, int], int]]] = [
        ("k + 1 neighbours are taken", lambda k, n: k + 1),
        ("k - 1 neighbours are taken", lambda k, n: max(k - 1, 0)),
        ("k - 1 neighbours are taken", lambda k, n: max(k - 1, 1)),
        ("k = 0 is taken as 1", lambda k, n: k or 1),
        ("k = 0 selects every row", lambda k, n: k or n),
        ("k is clamped to the number of rows", min),
        ("k is clamped to one less than the number of rows", lambda k, n: min(k, n - 1)),
        ("k is clamped to one less than the number of rows", lambda k, n: min(k, max(n - 1, 1))),
    ]
    for cause, count in counts:
        yield hypothesis("k", cause, read=partial(lambda f, s: replace(s, k=f(s.k, s.row_count)), count))
    yield from series("size", "k is capped at {}", SIZES, read=lambda most, s: replace(s, k=min(s.k, most)))
    yield from series(
        "size", "at most {} neighbours are taken", SIZES, choose=lambda most, *given: nearest(*given)[:most]
    )


def of_order() -> Iterator[Hypothesis]:
    cause = "the nearest row is skipped"
    yield hypothesis("order", cause, choose=lambda d, k, ties: nearest(d, k + 1, ties)[1:])
    keys: dict[str, Callable[[Array], Array]] = {
        "the farthest rows are taken, not the nearest": np.negative,
        "rows are ordered by the size of the distance, without its sign": np.abs,
        "distances are ordered as text": lambda d: np.unique(d.astype(str), return_inverse=True)[1],
        "-0 is taken as less than 0": lambda d: np.where((d == 0) & np.signbit(d), -5e-324, d),
        "distances are ordered by their bits, which reverses negative ones": lambda d: d.view(np.int64),
        "the first row is never considered": partial(_hiding, lambda rows: rows == 0),
        "the last row is never considered": partial(_hiding, lambda rows: rows == rows[-1]),
    }
    for cause, key in keys.items():
        yield hypothesis("order", cause, rank_by=key)
    yield hypothesis(
        "order",
        "neighbours are listed by row, not by distance",
        choose=lambda *given: sorted(nearest(*given)),
    )
    yield hypothesis(
        "order", "neighbours are listed farthest first", choose=lambda *given: nearest(*given)[::-1]
    )


def _every_row(d: Array, point: int) -> Array:
    return np.arange(len(d))


def _zeros_moved(far: float, d: Array) -> Array:
    return np.where(d == 0, far, d)


def _without_first_if_crowded_out(s: Situation, point: int) -> Array:
    found = nearest(s.distances[point], s.k + 1, "last" if s.ties == "last" else "first")
    hidden = point if point in found else found[0]
    return np.asarray(np.arange(s.row_count) != (hidden if s.within else -1))


def of_self() -> Iterator[Hypothesis]:
    yield hypothesis("self", "each point counts as its own neighbour", others=_every_row)
    cause = "the nearest row is dropped as being the point itself, which it need not be"
    yield hypothesis("self", cause, others=lambda d, point: np.delete(np.arange(len(d)), np.argmin(d)))
    cause = "k + 1 rows are found, and the nearest is dropped when the point itself is not among them"
    yield hypothesis("self", cause, searched=_without_first_if_crowded_out)
    yield from series(
        "constant",
        "a point is hidden from itself by a distance of only {}",
        (1e6, 1e9, 1e10, 1e12, 1e15, 1e18, 1e20, 1e30, 1e38, 1e100),
        bend=lambda far, d: d + far * np.eye(*d.shape),
        others=lambda far, *given: _every_row(*given),
        push=lambda far, d: d,
    )
    models = [Model(bend=partial(_zeros_moved, far), others=_every_row) for far in (1e300, np.inf)]
    models.append(Model(bend=partial(_zeros_moved, 1e300), others=_every_row, push=lambda d: d))
    models.append(Model(others=lambda d, point: np.flatnonzero(d)))
    models.append(Model(rank_by=partial(_zeros_moved, np.inf)))
    yield Hypothesis("self", "rows at distance 0, such as duplicates, are never neighbours", tuple(models))


def _at_most(most: int, d: Array, r: float) -> Array:
    return (d <= r) & (np.cumsum(d <= r) <= most)


def of_radii() -> Iterator[Hypothesis]:
    yield hypothesis("boundary", "rows exactly at the radius are left out", inside=np.less)
    yield hypothesis("self", "rows at distance 0 are left out", inside=lambda d, r: (d <= r) & (d != 0))
    yield hypothesis("squared", "r is compared with the squared distance", inside=lambda d, r: d * d <= r)
    yield hypothesis("squared", "the distance is compared with r squared", inside=lambda d, r: d <= r * r)
    yield from series("size", "at most {} rows are found", SIZES, inside=_at_most)
    yield from series("epsilon", "{} is added to the radius", EPSILONS, inside=lambda e, d, r: d <= r + e)
    cause = "the radius is widened by a relative {}"
    yield from series("epsilon", cause, EPSILONS, inside=lambda e, d, r: d <= r + e * abs(r))


def of_tolerances() -> Iterator[Hypothesis]:
    cause = "distances are floored at {} before the rows are chosen"
    yield from series("tolerance", cause, EPSILONS, rank_by=np.maximum)
    tolerances = {"numpy.isclose's tolerance": (1e-8, 1e-5)}
    for epsilon in EPSILONS:
        tolerances |= {f"about {epsilon:g}": (epsilon, 0), f"a relative {epsilon:g}": (0, epsilon)}
    for name, pair in tolerances.items():
        models = Model(rank_by=partial(_merged, *pair)), Model(choose=partial(_close_to_kth, *pair))
        yield Hypothesis("tolerance", f"distances within {name} of each other count as tied", models)


def of_given_matrices() -> Iterator[Hypothesis]:
    counts: dict[str, Callable[[Array, float], int]] = {
        "equal entries are counted as smaller": lambda row, entry: (row <= entry).sum(),
        "other equal entries are counted as smaller": lambda row, entry: (row <= entry).sum() - 1,
        "distinct values are counted, not entries": lambda row, entry: (np.unique(row) < entry).sum(),
    }
    for cause, below in counts.items():
        yield hypothesis("ties", cause, below=below)
    values = (
        np.inf,
        1e308,
        float(np.finfo(float).max),
        1e200,
        1e100,
        1e30,
        1e20,
        1e18,
        1e15,
        1e12,
        1e10,
        1e9,
        0.0,
    )
    yield from series(
        "constant",
        "the diagonal is pushed by {}, not by 1e300",
        values,
        push=lambda far, d: d + np.diag([far] * len(d)),
    )
    cause = "the diagonal is set to 1e300, not raised by it"
    yield hypothesis("constant", cause, push=lambda d: np.where(np.eye(len(d)), 1e300, d))
