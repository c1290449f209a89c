"""What the array search needs to know of a metric. docs/bulk-method.md derives the bounds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from knn_conformance.metrics.numeric import ROUNDOFF, Array, Doubles, Mask, np


class ByNorm(NamedTuple):
    """Distances order rows as an Lp norm of the differences between their places does."""

    p: float
    scales: tuple[float, ...] | None = None
    place: Callable[[Array], Array] = lambda rows: rows
    """It may change the number of columns. It gives no NaN, and infinity only for what no double can hold."""
    place_error: float = 0.0
    """The most that rounding moves a place. Only without scales."""
    relative_place_error: float = 0.0
    """It may move by this share of its Euclidean length as well, which is below 2 ** -10. Only if p is 2."""
    box: tuple[float, ...] | None = None
    """A period for each column, around which differences wrap. Only without places."""


class ByInnerProduct(NamedTuple):
    """The larger the inner product, the nearer the row."""


class ByTable(NamedTuple):
    table: Callable[[Doubles, Doubles], Doubles]
    """For each query and each row, a number that compares exactly as the distance does. It is symmetric."""
    error: float = 0.0
    """If not zero, the table is not negative, and only within this relative error of such a number."""
    on_bits: Callable[[Array, Array, Array], Array] | None = None
    """For rows of 0 and 1, a float32 that never falls as the distance rises.

    It is given how many bits differ, and how many are set in the query and in the row, and may overwrite the
    first. Where a row holds other numbers, reading those as 1 must not bring it farther from a query of bits.
    """


Filtering = ByNorm | ByInnerProduct | ByTable


class Directions(NamedTuple):
    """For a metric that sees no difference between a row and its positive multiples."""

    representative: Callable[[Array], Doubles]
    """The same numbers for all multiples of a row, and seldom for other rows."""
    same: Callable[[Doubles, Doubles], Mask]
    """Where paired rows are proved to be multiples."""


def are_bits(rows: Array) -> Mask:
    """Which rows hold only 0 and 1."""
    return np.asarray(((rows == 0) | (rows == 1)).all(axis=1))


class ArrayForm(ABC):
    """A metric on float64 rows of one width. Only `filtering` and `totals` are needed; the rest adds speed.

    Row i of `z` is paired with row i of `x`, except in `tie_classes`. A distance depends on its own pair
    alone, so blocking changes no bit of it. Overflow and underflow raise no warning here.
    """

    directions: Directions | None = None
    complaint = ""
    """What is wrong with a row that is not `valid`, as words that follow "it"."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions

    def valid(self, rows: Array) -> Mask:
        """Which finite rows the metric is defined on."""
        return np.ones(len(rows), bool)

    @property
    @abstractmethod
    def filtering(self) -> Filtering:
        """How rows that cannot be neighbours are found."""

    @property
    def tolerance(self) -> float:
        """The relative error of a distance, with room for the roundings that turn it into an interval."""
        return 2 * (self.dimensions + 32) * ROUNDOFF

    def lifted(self, rows: Array) -> Doubles:
        """A copy of the rows in the form that `totals` takes."""
        return np.array(rows, np.float64, order="C")

    @abstractmethod
    def totals(self, z: Doubles, x: Doubles) -> Array:
        """The part of the work that touches every coordinate. It may overwrite x, and z may be a single row.

        The rows of x are unchecked: one that is not finite or not valid must lead to NaN.
        """

    def finished(self, totals: Doubles) -> Doubles:
        """Distances within `tolerance`, or NaN for a pair that needs a second look."""
        return totals

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        """Slower ways to such distances. A zero is exact, and a NaN goes to the reference."""
        return np.full(len(z), np.nan)

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        """For one query, doubles that compare exactly as its distances do; NaN where that is not proved."""
        return np.full(len(z), np.nan)

    def long_keys(self, z: Doubles, x: Doubles) -> Array:
        """The same as Python objects, for more pairs at more cost; None where there is no proof."""
        return np.full(len(z), None, object)

    def tie_classes(self, z: Doubles, x: Doubles) -> Doubles:
        """For each query and each row, a number that only tied rows share; NaN where there is no proof."""
        return np.full((len(z), len(x)), np.nan)


class CountedForm(ArrayForm):
    """For a distance that is one count of columns over another, and so has only one rounding.

    Such fractions round to the same double only if they are equal, while their denominators are below 2 ** 26
    or all the same.
    """

    @abstractmethod
    def paired(self, z: Doubles, x: Doubles) -> Doubles:
        """The rounded quotients. z may be a single row."""

    @abstractmethod
    def table(self, z: Doubles, x: Doubles) -> Doubles:
        """The same for each query and each row."""

    @abstractmethod
    def on_bits(self, differing: Array, z_ones: Array, x_ones: Array) -> Array:
        """See `ByTable`."""

    @property
    def filtering(self) -> Filtering:
        return ByTable(self.table, on_bits=self.on_bits)

    def totals(self, z: Doubles, x: Doubles) -> Array:
        return np.where(np.isfinite(x).all(axis=1) & self.valid(x), self.paired(z, x), np.nan)

    def exact_keys(self, z: Doubles, x: Doubles) -> Doubles:
        return self.paired(z, x)

    def tie_classes(self, z: Doubles, x: Doubles) -> Doubles:
        return self.table(z, x)
