"""All that knncheck knows of a metric beyond its exact definition, which is the reference's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from operator import itemgetter
from typing import Any, ClassVar, Literal, NamedTuple

from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm
from knn_conformance.metrics.audited import Pairs, Sizes, StoredForm, unchanged
from knn_conformance.metrics.numeric import Array
from knn_conformance.spec.problem import Point
from knn_reference.metrics import DEFINITIONS, Metric

PAST_FLOAT32 = 1 + 2.0**-26
"""Times a short number, it gives one that float32 would round."""
Choose = Callable[[Sequence[Any]], Any]
"""Picks one of some options, alike on every platform."""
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
    """One for each name that the reference defines. `Metric` is such a name with its parameters."""

    name: str
    degree: int | None
    """Multiplying every point by c multiplies the distance by c to this power. None if it may not be done."""
    ignores_shifts: bool
    """Moving every point alike leaves valid points valid, and the distances as they were."""
    is_norm = False
    """It has a power, and takes scales and a box."""
    takes_power = False
    is_given = False
    """The caller brings a matrix of distances, and no points."""
    can_be_negative = False
    """Then weights by distance and local densities are not defined."""
    is_from_one = False
    """A program may take it from numbers near 1, such as a similarity, so it is no finer than those."""
    ties_can_bind = True
    """Other than those at a distance of zero."""
    coordinates: Literal["any", "nonzero", "few", "bits", "amounts", "uneven"] = "any"
    """What the points of its tailored cases are made of."""
    error_follows_distance = False
    """A farther row's worst-case interval is never the narrower. An audit is quicker where that is known."""
    bytes_may_be_bits = False
    """People keep its points as packed bits, so an array of bytes has two meanings."""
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

    @property
    def telling_widths(self) -> range:
        """The numbers of dimensions at which it is asked, unless a claim names only others."""
        return DEFINITIONS[self.name].widths

    def widths_among(self, widths: Iterable[int]) -> tuple[int, ...]:
        """Those at which to ask it."""
        valid = [width for width in widths if width in DEFINITIONS[self.name].widths]
        return tuple([width for width in valid if width in self.telling_widths] or valid)

    def width_near(self, width: int) -> int:
        return min(max(width, self.telling_widths[0]), self.telling_widths[-1])

    def record(self, width: int, choose: Choose = itemgetter(0)) -> dict[str, Any]:
        """A metric record for points of this width, with parameters that show if they are misused."""
        return {"name": self.name} | self.parameters(width, choose)

    def parameters(self, width: int, choose: Choose) -> dict[str, Any]:
        """Those that its record must have."""
        return {}

    def finer(self, parameters: dict[str, Any], choose: Choose, may_be_tiny: bool) -> dict[str, Any]:
        """Parameters like these that only float64 can work with. `may_be_tiny` is as in `cloud`."""
        return parameters

    def cloud(self, choose: Choose, may_be_tiny: bool) -> dict[str, Any]:
        """The fields that put a tailored case's points where the metric is defined, and where it is hard.

        guest/clouds.py reads them. `may_be_tiny`: the case allows distances that only float64 tells from 0.
        """
        return {}

    def valid_point(self, point: Point) -> Point:
        """The point if the metric is defined on it, and otherwise a valid one that is like it."""
        return point

    def telling_point(self, point: Point) -> Point:
        """A valid point made of arbitrary numbers, such that distances to those of others vary."""
        return self.valid_point(point)

    def least_precise(self, points: Array) -> list[Point]:
        """Those with the widest error bound, unless that is at the corners of the box around them."""
        return []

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

    def roundings_by_query(self, metric: Metric, z: Array, x: Array, arithmetic: str) -> Array | None:
        """Further ones, of 1, that grow with a query's length: a row for d and a row for d²."""
        return None

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        """Empty where there is nothing to draw."""
        return Contour()

    def noun(self, metric: Metric) -> str:
        """What its values are called."""
        return f"{self.name} distance"


def complaint_of(name: str) -> str:
    """What the reference says of a point on which the metric is not defined."""
    domain = DEFINITIONS[name].domain
    assert domain is not None
    return domain.complaint


def magnitudes(points: Sequence[Point]) -> tuple[Decimal, Decimal]:
    """The least and the greatest size of a coordinate that is not zero."""
    sizes = [abs(float(value)) for value in set().union(*points) if value] or [0.0]
    return Decimal(min(sizes)), Decimal(max(sizes))
