"""Odd and high dimensions, one past the widths at which code unrolls a loop or changes its method."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Any

from knn_conformance.corpus.families.id_order_inputs import NORMS, distance_case
from knn_conformance.corpus.families.magnitudes import DELICATE, FAR_OUT
from knn_conformance.corpus.families.template import (
    CENTROIDS,
    DENSITIES,
    NEIGHBOURS,
    ON_POINTS,
    WITHIN,
    Draft,
    Template,
    per_op,
    recipe,
    weighted,
)
from knn_conformance.guest.recipes import expand


def _remoteness(a: list[int], b: list[int], metric: dict[str, Any]) -> float:
    """A number that orders whole points as the metric does."""
    gaps = [abs(left - right) for left, right in zip(a, b, strict=True)]
    if metric["name"] in ("dot", "cosine"):
        product = sum(left * right for left, right in zip(a, b, strict=True))
        return -product / (math.sqrt(sum(value * value for value in b)) if metric["name"] == "cosine" else 1)
    if metric["name"] == "chebyshev":
        return max(gaps)
    power = {"hamming": 0, "manhattan": 1}.get(metric["name"], metric.get("p", 2))
    return int(sum(gap**power for gap in gaps if gap))


def _last_decides(query: list[int], rows: list[list[int]], metric: dict[str, Any]) -> bool:
    """Whether one row is strictly nearest, and is not the first choice without the last coordinate."""
    whole = [_remoteness(query, row, metric) for row in rows]
    cut = [_remoteness(query[:-1], row[:-1], metric) for row in rows]
    return len(set(whole)) == len(whole) and whole.index(min(whole)) != cut.index(min(cut))


def decided_last(dimensions: int, metric: dict[str, Any]) -> Template:
    """Random whole points, from the first seed at which the last coordinate changes a winner."""
    levels = 32 if metric["name"] == "chebyshev" else 8
    for seed in count(1):
        x, z = (recipe(rows, columns=dimensions, seed=seed + 1000 * rows, levels=levels) for rows in (4, 2))
        rows, queries = expand(x), expand(z)
        deciding = [query for query in queries if _last_decides(query, rows, metric)]
        if deciding and any(
            _last_decides(row, rows[:i] + rows[i + 1 :], metric) for i, row in enumerate(rows)
        ):
            break
    nearest = min(_remoteness(deciding[0], row, metric) for row in rows)
    hunts = "the last coordinate dropped, or another method at this width"
    template = Template(f"last-of-{dimensions}", hunts, x, z, labels=[7, 3, 10, 1], h=2)
    return template.but(r=_just_short_of(nearest, metric))


def _just_short_of(remoteness: float, metric: dict[str, Any]) -> float:
    """A radius that the nearest row narrowly misses, in eighths."""
    power = {"manhattan": 1, "chebyshev": 1}.get(metric["name"], metric.get("p", 2))
    return next(eighths - 1 for eighths in count(1) if eighths**power >= remoteness * 8**power) / 8


def _delicate(dimensions: int) -> Template:
    """A near tie far from the origin for one query, and an exact tie for the other."""
    x, z = [*DELICATE, [FAR_OUT, 20], [FAR_OUT, 26]], [[FAR_OUT, 0], [FAR_OUT, 23]]
    hunts = "the expanded square, float32 or another tie rule, used only from this width up"
    return Template(f"offset-in-{dimensions}", hunts, x, z, labels=[1, 7, 3, 10, 20], r=1, h=2)


def _padded(template: Template, dimensions: int, op: str) -> Template:
    rows = template.x + template.z if op in WITHIN else template.x
    x, z = (recipe(len(points), cycle=points, pad=dimensions) for points in (rows, template.z))
    return template.but(x=x, z=z)


def _widest() -> Iterator[Draft]:
    def wide(dimensions: int, queries: int) -> Template:
        x = recipe(4, columns=dimensions, seed=4, levels=8, step=2**-6)
        z = recipe(queries, columns=dimensions, seed=6, levels=8, step=2**-6)
        hunts = "coordinates past a block dropped"
        return Template(f"width-{dimensions}", hunts, x, z, labels=[7, 3, 10, 1], r=1.609375, h=0.40625)

    valued = ("knnCloseness", "knnWeighted", "search")
    yield from per_op(wide(1025, 1).but(k=2), valued)
    yield from per_op(wide(1025, 6), [op for op in (*NEIGHBOURS, *CENTROIDS) if op not in valued])
    # In more dimensions a factor of the normaliser leaves the ordinary range.
    yield from per_op(wide(513, 1), DENSITIES)


def drafts() -> Iterator[Draft]:
    euclidean = {"name": "euclidean"}
    for dimensions in (7, 129):
        yield from per_op(decided_last(dimensions, euclidean), ON_POINTS)
    for dimensions in (3, 4, 8, 16, 17, 33):
        yield from per_op(decided_last(dimensions, euclidean), ("neighboursOf", "kDistance", "search"))
    yield from weighted(decided_last(129, euclidean).but(k=3))
    for dimensions, operations in ((16, ("neighboursOf", "search")), (130, ON_POINTS)):
        for op in operations:
            yield from per_op(_padded(_delicate(dimensions), dimensions, op), [op])
    yield from _widest()
    for dimensions in (1, 3, 9, 31, 32):
        a, b = (expand(recipe(dimensions, seed=seed, levels=19, offset=-9)) for seed in (31, 77777))
        scales = [1 + place % 5 for place in range(dimensions)]
        for name, norm in NORMS.items():
            hunts = "a length refused, or a coordinate or its scale dropped"
            yield distance_case(f"length-{dimensions}-{name}", hunts, a, [*b[:-1], 20], scales=scales, **norm)
