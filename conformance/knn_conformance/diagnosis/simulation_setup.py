"""Any call as arrays and rules, so that a hypothesis is written once for all three profiles."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knn_conformance.guest.starters.generic import POWERS, pairwise
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import GENERIC, ID_ORDER, Result
from knn_reference import id_order
from knn_reference.keep_ties import WEIGHT_FLOOR
from knn_reference.metrics import Metric

Array = NDArray[Any]
_NOTHING = np.zeros(0)


@dataclass(frozen=True)
class Ruler:
    name: str
    p: Any = None
    scales: tuple[float, ...] = ()

    @property
    def power(self) -> Any:
        return POWERS.get(self.name) or self.p

    @property
    def is_squared(self) -> bool:
        return self.name == "sqeuclidean"

    @property
    def divisors(self) -> Array:
        return np.array(self.scales or [1], float)

    def between(self, z: Array, x: Array) -> Array:
        return pairwise(z, x, vars(self))


@dataclass(frozen=True)
class Setup:
    z: Array
    x: Array
    metric: Ruler
    k: int = 0
    within: bool = False
    ties: str = "keep"
    y: Any = None
    labels: Any = None
    """Each row's class, as a column number."""
    classes: Any = None
    h: float = 1.0
    r: float = 0.0
    weight_power: float = 0
    zero_distance: str = f"floor:{float(WEIGHT_FLOOR.epsilon)}"
    lof_duplicates: str = "unit"
    average: str = "arithmetic"
    state: Any = None
    """id-order's checked state."""
    stated_p: Any = None
    """id-order's p, which only Lp uses."""
    unit: float = 1.0
    """What the points and the bandwidth have been divided by."""

    @cached_property
    def distances(self) -> Array:
        return self.metric.between(self.z, self.x)

    @property
    def row_count(self) -> int:
        return int(self.z.shape[1] if self.metric.name == "precomputed" else len(self.x))


def setups(call: Call, declaration: Declaration) -> list[Setup]:
    """One for a call, or one for each frame of a trace."""
    operation, args = call.operation, call.args
    if operation.result is Result.DISTANCE:
        first, second, norm = id_order.read_pair(*args.values())
        return [Setup(np.array([first]), np.array([second]), _as_record(norm), stated_p=args["p"])]
    if operation.profile == ID_ORDER:
        states = id_order.trace_states(args["state"]) if operation.result is Result.TRACE else [args["state"]]
        return [_of_state(state) for state in states]

    given = args.get("d", args.get("m"))
    x = np.array(args.get("x", _NOTHING), float)
    fields: dict[str, Any] = {name: float(args[name]) for name in "hr" if name in args}
    if "g" in args:
        fields |= {"labels": np.argmax(args["g"], axis=1), "classes": np.arange(len(args["g"][0]))}
    if "labels" in args:
        fields["classes"], fields["labels"] = np.unique(args["labels"], return_inverse=True)
    if operation.profile == GENERIC:
        fields |= {key: getattr(declaration, key) for key in ("ties", "zero_distance", "lof_duplicates")}
    powers = {"inverse": 1, "inverse-square": 2}
    situation = Setup(
        z=np.array(args.get("z", x if given is None else given), float),
        x=x,
        metric=Ruler(**args.get("metric") or {"name": "sqeuclidean" if given is None else "precomputed"}),
        k=int(args.get("k", 1)),
        within="z" not in args and given is None,
        y=np.array(args.get("y", _NOTHING), float),
        weight_power=1 if operation.inverse_square else powers.get(args.get("weights", ""), 0),
        average=args.get("average", "arithmetic"),
        **fields,
    )
    return [situation]


def _of_state(state: dict[str, Any]) -> Setup:
    sheet = id_order.read_sheet(state)
    query, points, metric = np.array([sheet.query]), np.array(sheet.points), _as_record(sheet.metric)
    targets = np.array([sample.target for sample in sheet.samples])
    return Setup(query, points, metric, sheet.k, y=targets, state=sheet, stated_p=state["p"])


def _as_record(metric: Metric) -> Ruler:
    return Ruler(metric.name, metric.p, tuple(metric.scales or ()))
