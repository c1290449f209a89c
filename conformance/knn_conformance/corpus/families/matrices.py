"""Distances that are given, not computed. They have no rounding, so one ulp decides."""

import math
import sys
from collections.abc import Iterator
from typing import Any

from knn_conformance.corpus.families.template import (
    GENERIC_QUERIES,
    RANKING,
    Draft,
    Template,
    per_op,
    single,
)
from knn_conformance.guest.recipes import row_count

_LARGEST = sys.float_info.max
_ULP_ABOVE = math.nextafter(1, 2)
_FLOAT32_ULP_ABOVE = 1 + math.ldexp(1, -23)


def given(name: str, hunts: str, d: Any, k: int, **changes: Any) -> Template:
    rows = [[0]] * row_count(d[0])
    return Template(name, hunts, rows, k=k, d=d, metric={"name": "precomputed"}, **changes)


def drafts() -> Iterator[Draft]:
    for template in _distances():
        yield from per_op(template, GENERIC_QUERIES)
        yield from per_op(template.but(metric={"name": "euclidean"}), RANKING)
    for template in _scores():
        yield from per_op(template.but(metric={"name": "euclidean"}), RANKING)
    one_way = [[0, 1, 5, 7], [6, 0, 2, 9], [3, 8, 0, 4], [11, 10, 12, 0]]
    for k in (1, 2):
        template = given(f"one-way-k{k}", "a matrix transposed or made symmetric", one_way, k)
        yield from per_op(template, ("searchSelf", "lof"))
    yield from _diagonals()
    yield from _masks()


def _distances() -> Iterator[Template]:
    d = [[_ULP_ABOVE, 1, _ULP_ABOVE], [_FLOAT32_ULP_ABOVE, _FLOAT32_ULP_ABOVE, 1], [0.3, 0.1 + 0.2, 1]]
    yield given("one-ulp", "neighbouring numbers merged", d, 1, r=1)
    d = [[0, 1, 4], [5, 0, 2], [3, 6, 7]]
    yield given("square", "a square matrix transposed, or its diagonal or zeros skipped", d, 1, r=3)
    d = [[1e-300, 5e-324, 1e-323], [5e-324, 1e-45, 0], [3e-45, 1.5e-45, 1e-40]]
    yield given("tiny", "tiny entries flushed to zero, or squared", d, 1, r=5e-324)
    d = [[_LARGEST, 1e301, 1e305], [1e200, 3e200, 1e299]]
    yield given("huge", "huge entries squared, clipped or taken for a marker", d, 1, r=2e200)
    d = [[0.0, -0.0, 1], [-0.0, 2, 0.0]]
    yield given("signed-zeros", "-0 ranked before 0", d, 1, r=0)
    d = [[10, 9, 100, 20], [1e21, 3, 1e-7, 200]]
    yield given("text-order", "numbers sorted as text", d, 1, r=10)


def _scores() -> Iterator[Template]:
    d = [[-1, -7, 3, -2.5, 0], [-4, -4, -9, -1, -4], [5, -5, 0.5, -0.5, 0]]
    for k in (1, 2):
        yield given(f"negative-k{k}", "negated scores clipped, squared or ranked by size", d, k)
    yield given("opposite-extremes", "a difference that overflows", [[_LARGEST, -_LARGEST, 1, -1e308, 2]], 3)
    yield given(
        "past-2-53", "integers compared before rounding to binary64", [[2**53 + 1, 2**53, 2**53 + 2]], 1
    )
    yield given("one-column", "an axis of length one dropped", [[3], [0], [-1]], 1)
    yield given("constant", "a row of equal entries", [[2, 2, 2, 2], [0, 0, 0, 0]], 2)
    yield given("huge-all", "k past n with entries above any marker", [[_LARGEST, 1e300, 0]], 4)


def _diagonals() -> Iterator[Draft]:
    matrices: dict[str, tuple[str, Any]] = {
        "plain": ("another constant than 1e300, or the wrong entries", [[0, 0.1, 4], [0.1, 0, 9], [4, 9, 0]]),
        "one-way": ("a matrix transposed or made symmetric", [[0, 1], [2, 0]]),
        "zeros-elsewhere": (
            "zeros pushed away in place of the diagonal",
            [[5, 0, -3], [0, 7, 0], [-2, 0, 0]],
        ),
        "added": ("the diagonal set, not added to", [[1e300, 1], [2, 3e295]]),
        "added-negative": ("the diagonal set, or raised to a maximum", [[-2.5e299, 1e-300], [1e305, 0]]),
        "one-entry": ("an axis of length one dropped", [[0]]),
    }
    for name, (hunts, d) in matrices.items():
        yield single(f"diagonal-{name}-apart-from", hunts, "apartFrom", d)


def _masks() -> Iterator[Draft]:
    masks = {
        "square": ("columns counted in place of rows", [[1, 1, 1], [0, 0, 1], [0, 1, 1]]),
        "empty-row": ("a count of zero raised to one", [[0, 0, 0, 0], [1, 0, 1, 1]]),
        "one-row": ("an axis of length one dropped", [[1, 0, 1]]),
        "one-column": ("an axis of length one dropped", [[1], [0], [1]]),
    }
    for name, (hunts, mask) in masks.items():
        yield single(f"mask-{name}-neighbour-count", hunts, "neighbourCount", mask)
