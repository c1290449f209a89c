"""All that knncheck knows of a metric beyond its exact definition, which is the reference's."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, Literal, NamedTuple

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm
from knn_conformance.metrics.audited import Pairs, Sizes, StoredForm, unchanged
from knn_conformance.metrics.numeric import Array
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

Offset = tuple[Decimal, Decimal]
"""From the query. Decimals keep apart close points that are far from zero, and never overflow."""


class Line(NamedTuple):
    """The offsets whose product with `normal` is `level`: all of them, or the ray on from `start`."""

    normal: Offset
    level: Decimal
    start: Offset | None = None


@dataclass(frozen=True)
class Contour:
    """The points at one distance from a query, in one or two dimensions."""

    ball: Sequence[Offset] = ()
    """The corners of a polygon or, in one dimension, two ends."""
    lines: Sequence[Line] = ()


class MetricKind(ABC):
    """One for each name that the reference defines. `Metric` is such a name with its power and scales."""

    name: str
    degree: int | None
    """Multiplying every point by c multiplies the distance by c to this power. None if it may not be done."""
    ignores_shifts: bool
    """Moving every point alike leaves valid points valid, and the distances as they were."""
    is_norm = False
    """It has a power, and takes scales."""
    takes_power = False
    is_given = False
    """The caller brings a matrix of distances, and no points."""
    can_be_negative = False
    """Then weights by distance and local densities are not defined."""
    is_from_one = False
    """A program may take it as 1 minus a similarity, so it is no finer than the numbers near 1."""
    ties_can_bind = True
    coordinates: Literal["any", "nonzero", "few", "bits"] = "any"
    """What the points of its tailored cases are made of."""
    error_follows_distance = False
    """A farther row's worst-case interval is never the narrower. An audit is quicker where that is known."""
    bytes_may_be_bits = False
    """People keep its points as packed bits, so an array of bytes has two meanings."""
    other_names: tuple[str, ...] = ()
    """What libraries call it besides `name`, the likeliest first. Users may call it so too."""
    unclear_names: ClassVar[Mapping[str, str]] = {}
    """Names that some libraries give to it and some to another formula, each with the hint for a user."""
    names_in_files: tuple[str, ...] = ()
    """What benchmark files call it besides `name`."""
    stored_forms: ClassVar[Mapping[str, StoredForm]] = {"plain": unchanged}
    """By the names that `--distances-are` takes."""
    file_conventions: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The stored forms that a file format allows, where it has a rule for this metric."""

    @property
    def hdf5_name(self) -> str:
        """What ann-benchmarks calls it."""
        return self.name

    def valid_point(self, point: Point) -> Point:
        """The point if the metric is defined on it, and otherwise a valid one that is like it."""
        return point

    def telling_point(self, point: Point) -> Point:
        """A valid point made of arbitrary numbers, such that distances to those of others vary."""
        return self.valid_point(point)

    @abstractmethod
    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        """For each of these queries, the error bound and the ties that bind."""

    @abstractmethod
    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        """Note on the scene each intermediate of the formula as written, which may overflow or underflow."""

    @abstractmethod
    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        """How `search` measures and filters rows of this width. It is not asked of given distances."""

    @abstractmethod
    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        """The m×n distances of float arrays, as an ordinary correct program computes them."""

    @abstractmethod
    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        """What real programs round. An audit calls a miss explained if errors of this size can cause it."""

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        """Those that its error bound counts at the least: relative to the distance, and to 1.

        At least `varying` of the coordinates differ between rows.
        Too few only cost time, since answers that they do not cover go to exact arithmetic.
        """
        return 0, 0

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        """Empty where there is nothing to draw."""
        return Contour()

    def noun(self, metric: Metric) -> str:
        """What its values are called."""
        return f"{self.name} distance"


def magnitudes(points: Sequence[Point]) -> tuple[Decimal, Decimal]:
    """The least and the greatest size of a coordinate that is not zero."""
    sizes = [abs(float(value)) for value in set().union(*points) if value] or [0.0]
    return Decimal(min(sizes)), Decimal(max(sizes))
