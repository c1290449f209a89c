"""All that decides a tailored case, and the id that spells it."""

import re
from dataclasses import dataclass

from knn_conformance.corpus.tailored.sizes import Size
from knn_conformance.guest.number_types import REAL
from knn_conformance.spec.cases import TAILORED
from knn_conformance.spec.operations import OPERATIONS, Operation

_NAME = re.compile(
    r"(?P<op>[a-zA-Z]+)(?:-(?P<metric>[a-z]+))?(?:-p(?P<power>[0-9.]+))?(?P<scaled>-scaled)?"
    r"(?P<boxed>-boxed)?(?:-w_(?P<weights>[a-z_]+))?(?:-a_(?P<average>[a-z]+))?"
    r"(?P<multi_output>-multi)?(?:-kernel_(?P<kernel>[a-z]+))?"
    r"-d(?P<dimensions>\d+)-n(?P<rows>\d+)-q(?P<queries>\d+)-k(?P<k>\d+)-(?P<data>[a-z]+)-(?P<lie>[a-z]+)"
    r"(?:-(?P<picked>untied|apart))?(?:-v_(?P<values>[a-z0-9]+))?-(?P<draw>\d+)"
)


@dataclass(frozen=True)
class Variant:
    """The arguments that a declaration claims by name. None where the operation has no such argument."""

    metric: str | None = None
    scaled: bool = False
    weights: str | None = None
    average: str | None = None
    kernel: str | None = None
    multi_output: bool = False
    boxed: bool = False


@dataclass(frozen=True)
class Factors:
    op: str
    variant: Variant
    power: float | None
    size: Size
    picked: str | None
    """`untied` keeps queries with a clear gap after the k-th row. `apart` also drops those on a row."""
    draw: int
    """Tells apart cases whose other factors are the same."""
    values: str = REAL

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.op]

    @property
    def id(self) -> str:
        variant, size = self.variant, self.size
        words = (
            self.op,
            variant.metric,
            self.power and f"p{self.power:g}",
            variant.scaled and "scaled",
            variant.boxed and "boxed",
            variant.weights not in (None, "uniform") and f"w_{variant.weights}".replace("-", "_"),
            variant.average not in (None, "arithmetic") and f"a_{variant.average}",
            variant.multi_output and "multi",
            variant.kernel and f"kernel_{variant.kernel}",
            f"d{size.dimensions}-n{size.rows}-q{size.queries}-k{size.k}-{size.data}-{size.lie}",
            self.picked,
            self.values != REAL and f"v_{self.values}",
            str(self.draw),
        )
        return (
            f"{self.operation.profile}/{TAILORED}/{'-'.join(word for word in words if isinstance(word, str))}"
        )


def factors_of(case_id: str) -> Factors | None:
    """The factors that a tailored case's id, or its last part, spells. Their values are not checked."""
    found = _NAME.fullmatch(case_id.rpartition("/")[2])
    if not found or found["op"] not in OPERATIONS:
        return None
    takes = OPERATIONS[found["op"]].arguments
    variant = Variant(
        found["metric"],
        bool(found["scaled"]),
        (found["weights"] or "uniform").replace("_", "-") if "weights" in takes else None,
        found["average"] or "arithmetic" if "average" in takes else None,
        kernel=found["kernel"],
        multi_output=bool(found["multi_output"]),
        boxed=bool(found["boxed"]),
    )
    dimensions, rows, queries, k = (int(found[name]) for name in Size._fields[:4])
    size = Size(dimensions, rows, queries, k, found["data"], found["lie"])
    power = float(found["power"]) if found["power"] else None
    values = found["values"] or REAL
    factors = Factors(found["op"], variant, power, size, found["picked"], int(found["draw"]), values)
    return factors if f"/{factors.id}".endswith(f"/{case_id}") else None
