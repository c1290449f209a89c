"""The sizes and kinds of data that an operation is asked at, and the design that combines them."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, cast

from knn_conformance.answers import ANSWER_KINDS
from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.tailored.covering import Row, covering, one_of_each
from knn_conformance.guest.number_types import REAL
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.exclusions import fewest_rows
from knn_conformance.spec.operations import KEEP_TIES, Operation, Role

DIMENSIONS = (
    1,
    2,
    3,
    4,
    7,
    8,
    9,
    15,
    16,
    17,
    31,
    32,
    33,
    100,
    127,
    128,
    129,
    255,
    256,
    257,
    384,
    768,
    1536,
    4096,
)
ROWS = (
    1,
    2,
    9,
    16,
    17,
    32,
    33,
    41,
    64,
    65,
    101,
    128,
    129,
    256,
    257,
    513,
    1024,
    1025,
    2049,
    4097,
    10007,
    32771,
    70001,
)
DEEP_ROWS = (16385, 131101, 262147)
QUERIES = (1, 3, 16, 17, 32, 33, 64, 65, 129, 257, 1025)
KS = (1, 2, 5, 10, 33, 130, 300, "n/2", "n-1", "n", "past n")
CLASSES = (2, 3, 5, 17, 33)
SIXTEENTHS = (2, 3, 8, 24)
"""Bandwidths."""
DATA = (
    *("uniform", "fine", "clusters", "lattice", "crowded", "repeats", "sorted", "slab", "geometric"),
    *("offset", "unit", "lengths", "sparse", "strays", "axes", "line", "bytes"),
    *("signed", "jittered", "periodic"),
)
LIES = ("on", "among", "far")

# Dimensions, rows, queries and k: a few calls at up to eight times the bounds. Within those, the largest
# inputs leave room for hardly any queries, and the longest lists for hardly any neighbours.
LARGE = (
    *((1, 70001, 33, 5), (2, 70001, 24, 10), (2, 70001, 24, 1), (3, 32771, 33, 2), (2, 32771, 48, 33)),
    *((2, 10007, 129, 1), (3, 10007, 129, 10), (2, 4097, 257, 130), (2, 513, 110, 300)),
    *((17, 10007, 17, 10), (128, 4097, 7, 10), (384, 2049, 5, 5), (1536, 513, 5, 2)),
)
LARGE_WITHIN = ((2, 2049, 0, 16), (3, 1025, 0, 5))
_LARGE_DATA = ("uniform", "strays", "clusters", "sorted", "fine", "axes")
_DEEP_SCALE = 8

TELLING_CALLS = 330
"""The fewest calls of a whole design in which a wrong neighbour shows."""
_TRIALS = 150
"""More calls where trees prune the most: few dimensions, many rows and many queries."""
MOST_DIMENSIONS = 16_384
"""A claim to more is asked no tailored case of that size."""
_MOST_NAMED = len(DIMENSIONS)
# The kernel's normaliser has powers of the dimension, which must stay in the ordinary range. A small number
# type needs wider kernels, and so fewer dimensions.
_MOST_KERNEL_DIMENSIONS = {"float32": 33, "float64": 257}
_MOST_FACTORIAL_DIMENSIONS = {"float32": 17, "float64": 129}
"""The other kernels' normalisers have its factorial too."""
_CUBE = 257**3


class Size(NamedTuple):
    """One row of a design."""

    dimensions: int
    rows: int
    queries: int
    """0 where the rows are their own queries."""
    k: int
    """Neighbours; or rows within the radius, classes, or sixteenths of the bandwidth."""
    data: str
    lie: str


@dataclass(frozen=True)
class Grid:
    """Each factor's values and the bounds on their products, for one operation under one claim."""

    factors: tuple[tuple[Hashable, ...], ...]
    most_numbers: int
    """In the rows, in the queries, or in a given matrix."""
    most_terms: int
    """Rows × queries × dimensions."""
    most_listed: int
    """Queries × k."""
    most_pairs: float
    """Queries × rows, unless there is one query."""
    most_cube: float
    """Queries × rows², for definitions that a literal port takes that long on."""
    most_k: float
    spare_rows: float
    """How many rows there must be beyond k."""
    selects: bool
    trials: int
    strength: int
    measures_rows: bool = False
    """The rows are queries of each other, beside the call's own."""

    def holds(self, row: Row) -> bool:
        """An open factor counts as its least value."""
        dimensions, rows, queries, k = (row[place] for place in range(4))
        if rows is None:
            return any(self.holds((dimensions, each, queries, k)) for each in self.factors[1])
        d, n, m, wanted = self._numbers(dimensions, rows, queries, k)
        m += n * self.measures_rows
        terms = m * n * d
        return (
            max(n, m) * d <= self.most_numbers
            and (terms <= self.most_terms or (queries == 0 and d <= 2 and terms <= 5 * self.most_terms))
            and (m == 1 or m * n <= self.most_pairs)
            and m * n * n <= self.most_cube
            and 1 <= wanted <= min(self.most_k, n - self.spare_rows)
            and (not self.selects or m * min(wanted, n) <= self.most_listed)
        )

    def _numbers(self, dimensions: Any, rows: Any, queries: Any, k: Any) -> tuple[int, int, int, int]:
        least: Any = self.factors
        queries = least[2][0] if queries is None else queries
        return dimensions or least[0][0], rows, queries or rows, _resolved(k or least[3][0], rows)


def _resolved(k: Any, rows: int) -> int:
    return k if isinstance(k, int) else {"n/2": rows // 2, "n-1": rows - 1, "n": rows, "past n": rows + 3}[k]


def grid_of(operation: Operation, metric: MetricKind, declaration: Declaration, deep: bool) -> Grid:
    kind, takes, unbounded = ANSWER_KINDS[operation.result], operation.takes, float("inf")
    is_within = operation.is_within or kind.is_square
    pairs_rows = is_within or operation.is_novelty
    scale = _DEEP_SCALE if deep else 1
    dimensions = (2,) if metric.is_given else metric.widths_among(_dimensions(declaration.dimensions))
    widest = max(dimensions, default=0) if 0 < len(declaration.dimensions or ()) <= _MOST_NAMED else 0
    rows = ROWS + (DEEP_ROWS if deep else ())
    if takes(Role.BANDWIDTH):
        most = _MOST_FACTORIAL_DIMENSIONS if takes(Role.KERNEL) else _MOST_KERNEL_DIMENSIONS
        top = most[declaration.precision] // (1 if declaration.values == REAL else 8)
        dimensions = tuple(d for d in dimensions if d <= max(top, 2))
    # The exact answer of these looks at every row, or at every pair of them.
    most_rows = 10007 if takes(Role.BANDWIDTH) else 257 if pairs_rows and not kind.is_ordered else unbounded
    if declaration.max_rows and declaration.max_rows < min(most_rows, rows[-1]):
        most_rows, rows = declaration.max_rows, (*rows, declaration.max_rows)
    if least_rows := fewest_rows(declaration.min_rows, min(dimensions, default=0)):
        rows = (*(n for n in rows if n > least_rows), least_rows)
    selects = takes(Role.K) or takes(Role.RADIUS)
    ks: tuple[Hashable, ...] = KS if selects else SIXTEENTHS if takes(Role.BANDWIDTH) else (1,)
    if kind.noun == "class":
        ks = CLASSES
    most_k = declaration.max_k if takes(Role.K) and declaration.max_k else unbounded
    spare = 0 if kind.noun == "class" else 1 if pairs_rows and takes(Role.K) else -unbounded
    is_matrix = metric.is_given or "columns" in kind.stored or kind.is_square
    return Grid(
        factors=(
            dimensions,
            tuple(sorted({n for n in rows if n <= most_rows})),
            (0,) if is_within else QUERIES,
            tuple(dict.fromkeys([*ks, *([most_k] if most_k < ROWS[-1] else [])])),
            DATA,
            ("on",) if is_within else LIES,
        ),
        # A claim to a few dimensions is asked fewer calls of each size, and so can afford more rows.
        most_numbers=scale * max(140_100, 300 * widest),
        most_terms=scale * max(2**19, 1200 * widest),
        most_listed=scale * 4200,
        most_pairs=scale * (4300 if kind.is_square else 17_000) if is_matrix else unbounded,
        most_cube=_CUBE if operation.profile == KEEP_TIES else unbounded,
        most_k=most_k,
        spare_rows=spare,
        selects=selects,
        trials=_TRIALS if "indices" in kind.stored and not is_matrix else 0,
        strength=3 if deep else 2,
        measures_rows=operation.is_novelty,
    )


def _dimensions(named: tuple[int, ...] | None) -> tuple[int, ...]:
    if named is None:
        return DIMENSIONS
    ordered = sorted(each for each in named if each <= MOST_DIMENSIONS)
    if len(ordered) <= _MOST_NAMED:
        return tuple(ordered)
    return tuple(sorted({ordered[0], ordered[-1], *set(ordered).intersection(DIMENSIONS)}))


@cache
def whole_design(grid: Grid) -> list[Size]:
    """Every valid pair of values, and then more calls until enough of them leave some row out."""
    sizes = list(map(_size, _covering(grid)))
    draw = Draw(len(sizes))
    dimensions, rows, queries, ks, *rest = grid.factors
    pruned = (_usual(dimensions, 2, 4, dimensions[:1]), _usual(rows, 33, 4097), _usual(queries, 16, 257))
    for ranges, wanted in (
        ((*pruned, _usual(ks, 1, 300), *rest), grid.trials),
        (_usuals(grid), None),
        (grid.factors, None),
    ):
        missing = TELLING_CALLS - sum(_tells(grid, size) for size in sizes) if wanted is None else wanted
        for _ in range(40 * missing if sizes else 0):
            row = tuple(map(draw.choice, ranges))
            if missing and grid.holds(row) and _tells(grid, size := _size(row)):
                sizes.append(size)
                missing -= 1
    return sizes + list(_large(grid))


def _large(grid: Grid) -> Iterator[Size]:
    dimensions, rows, queries, *_ = cast(tuple[tuple[int, ...], ...], grid.factors)
    bounds = {
        name: _DEEP_SCALE * getattr(grid, name) for name in ("most_numbers", "most_terms", "most_listed")
    }
    roomy = replace(grid, **bounds)
    large = LARGE_WITHIN if queries == (0,) else LARGE
    for number, (d, n, m, k) in enumerate(large if grid.selects and dimensions else ()):
        claimed = max((each for each in dimensions if each <= d), default=dimensions[0])
        size = Size(
            claimed,
            n,
            m,
            int(min(k, grid.most_k)),
            _LARGE_DATA[number % len(_LARGE_DATA)],
            "among" if m else "on",
        )
        if n in rows and roomy.holds(size):
            yield size


@cache
def brief_design(grid: Grid) -> list[Size]:
    """Every value once."""
    return list(map(_size, one_of_each(_covering(grid))))


@cache
def _covering(grid: Grid) -> list[Row]:
    return covering(grid.factors, grid.holds, _usuals(grid), grid.strength) if all(grid.factors) else []


def _usuals(grid: Grid) -> tuple[tuple[Hashable, ...], ...]:
    dimensions, rows, queries, ks, *rest = grid.factors
    return (
        _usual(dimensions, 2, 17),
        _usual(rows, 17, 1025),
        _usual(queries, 16, 33),
        _usual(ks, 1, 10),
        *rest,
    )


def _usual(
    values: tuple[Hashable, ...], low: int, high: int, otherwise: tuple[Hashable, ...] = ()
) -> tuple[Hashable, ...]:
    return (
        tuple(each for each in values if isinstance(each, int) and low <= each <= high) or otherwise or values
    )


def _size(row: Any) -> Size:
    dimensions, rows, queries, k, data, lie = row
    return Size(dimensions, rows, queries, _resolved(k, rows), data, lie)


def _tells(grid: Grid, size: Size) -> bool:
    """Some row is left out, and it is seldom one that ties with a row taken."""
    leaves_out = size.rows > (size.k + (size.queries == 0) if grid.selects else 1)
    return leaves_out and size.data not in ("lattice", "repeats", "jittered")
