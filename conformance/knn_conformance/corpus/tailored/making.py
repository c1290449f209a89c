"""Makes the call that some factors stand for. Nothing else bears on it, so an id always means one case."""

import zlib
from functools import partial
from typing import Any

from knn_conformance.answers.plain import among_rows, plain_distances
from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.tailored.factors import Factors, Variant
from knn_conformance.corpus.tailored.measuring import measured
from knn_conformance.guest.clouds import CLOUD, LONG_SHAPES
from knn_conformance.guest.number_types import HALVINGS, REAL
from knn_conformance.guest.recipes import RECIPE
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import TAILORED_SINCE, Call, Case, LazyCall
from knn_conformance.spec.operations import Operation, Role
from knn_reference.density import GAUSSIAN, KERNELS
from knn_reference.metrics import GIVEN, SQUARED

# Distances both above and below 1, where a square is larger or smaller than its root.
_EXPONENTS = (-9, -9, -13, -5, 0)
_UNIT_EXPONENT = -9
_KERNEL_HALVINGS = 14
_SCALES = (1, 2, 0.5)
_CLASSES = (2, 3, 3, 5, 17)
_MANY_CLASSES = 300
_OUTPUTS = (1, 2, 2, 3, 3, 5)
_GAP = 2.0**-17
"""Far more than float32 moves a distance in practice, relative to it or to 1."""
_MOST_EXPONENT = 20
"""Of the nearest row's kernel, which keeps a density within float32."""


def case_of(factors: Factors) -> Case:
    hunts = "any fault that shows at these sizes, on this kind of data"
    return Case(factors.id, hunts, LazyCall(factors.op, partial(_call, factors)), TAILORED_SINCE)


def kind_of_metric(operation: Operation, variant: Variant) -> MetricKind:
    return metric_kind(variant.metric or (SQUARED if operation.takes(Role.ROWS) else GIVEN).name)


class _Inputs:
    """The recipes of one cloud."""

    def __init__(self, factors: Factors) -> None:
        self.factors, self.size, self.operation = factors, factors.size, factors.operation
        self.metric = kind_of_metric(self.operation, factors.variant)
        seed = self.seed = zlib.crc32(factors.id.encode())
        draw = Draw(seed)
        is_fixed = self.size.data == "unit" or self.operation.takes(Role.BANDWIDTH)
        self.queries = self.size.queries
        if factors.picked and self.queries:
            self.queries += min(self.queries, 24) + 4  # Some will be dropped.
        self.cloud = {
            "seed": seed,
            "shape": self.size.data,
            "rows": self.size.rows,
            "dimensions": self.size.dimensions,
            "queries": self.queries,
            "lie": self.size.lie,
            "values": self.metric.coordinates,
            "exponent": 0
            if self.size.data in ("bytes", "signed")
            else _UNIT_EXPONENT
            if is_fixed
            else draw.choice(_EXPONENTS),
        }
        if factors.values != REAL:
            halvings = _KERNEL_HALVINGS if self.operation.takes(Role.BANDWIDTH) else draw.choice(HALVINGS)
            self.cloud |= {"type": factors.values, "halvings": halvings}
        may_be_tiny = self.size.data in LONG_SHAPES and not (
            factors.picked or self.operation.takes(Role.RADIUS)
        )
        self.record, self.cloud = measured(self.metric, self.cloud, factors.variant.boxed, may_be_tiny)
        self.classes = draw.choice(_CLASSES)
        if self.operation.takes(Role.LABELS) and self.size.queries <= 33 and draw.one_in(12):
            self.classes = _MANY_CLASSES
        self.scales = [draw.choice(_SCALES) for _ in range(self.size.dimensions * factors.variant.scaled)]
        self.picks: dict[str, list[int]] = {}
        self.k = self.size.k
        self.is_positive = factors.variant.average in ("geometric", "harmonic")
        # Coordinates that happen to be whole arrive as integers too, so their powers must not overflow.
        may_overflow = self.metric.takes_power or self.size.data in LONG_SHAPES
        self.is_whole = self.operation.takes(Role.TARGETS) and not (self.is_positive or may_overflow)
        self.is_whole &= draw.one_in(5)

    def call(self, number: float = 1.0) -> Call:
        """`number` is the radius or the bandwidth."""
        written = {role.argument: self._given(role, number) for role in self.operation.roles}
        return Call(self.factors.op, written, "integer" if self.is_whole else None)

    def _given(self, role: Role, number: float) -> Any:
        variant, d = self.factors.variant, self.size.dimensions
        n = len(self.picks.get("picked_rows", range(self.size.rows)))
        m = len(self.picks.get("picked", range(self.queries or n)))
        if role is self.operation.roles[0] and self.metric.is_given:
            return self._recipe("mask" if role is Role.MASK else "distances", m, columns=n, **self.picks)
        if role is Role.QUERIES:
            return self._recipe("queries", m, columns=d, **self.picks)
        if role is Role.ROWS and self.operation.is_novelty:
            kept = {key: rows for key, rows in self.picks.items() if key == "picked_rows"}
            if self.metric.is_given:
                return self._recipe("distances", n, columns=n, among_rows=True, **kept)
            return self._recipe("rows", n, columns=d, **kept)
        if role is Role.ROWS:
            return self._recipe("rows", n, columns=d, **({} if self.size.queries else self.picks))
        if role in (Role.LABELS, Role.ONE_HOT_LABELS):
            by_slab = not (self.operation.takes(Role.K) or self.operation.takes(Role.RADIUS))
            classes = self.k if by_slab else min(self.classes, n)
            width = {"columns": classes} if role is Role.ONE_HOT_LABELS else {}
            return self._recipe("slabs" if by_slab else "labels", n, classes=classes, **width)
        if role is Role.TARGETS:
            width = {"columns": _OUTPUTS[self.seed % len(_OUTPUTS)]} if variant.multi_output else {}
            return self._recipe("targets", n, positive=self.is_positive, whole=self.is_whole, **width)
        if role is Role.SAMPLE_WEIGHTS:
            return self._recipe("targets", n, positive=True) if self.seed % 2 else None
        if role is Role.METRIC:
            extras = {"p": self.factors.power, "scales": self.scales}
            return self.record | {name: value for name, value in extras.items() if value}
        named = {Role.K: self.k, Role.RADIUS: number, Role.BANDWIDTH: number, Role.KERNEL: variant.kernel}
        return (named | {Role.WEIGHTS: variant.weights, Role.AVERAGE: variant.average})[role]

    def _recipe(self, part: str, rows: int, **details: Any) -> dict[str, Any]:
        return {RECIPE: {"rows": rows, "part": part, **details, CLOUD: self.cloud}}


def _call(factors: Factors) -> Call:
    inputs, takes = _Inputs(factors), factors.operation.takes
    if not (factors.picked or takes(Role.RADIUS) or takes(Role.BANDWIDTH)):
        return inputs.call()
    if takes(Role.BANDWIDTH):
        return inputs.call(_bandwidth(plain_distances(inputs.call()), factors))
    k = inputs.k if takes(Role.K) else factors.size.rows
    is_clear = partial(_is_clear, k=k, metric=inputs.metric, apart=factors.picked == "apart")
    if factors.picked and (factors.operation.is_novelty or not factors.size.queries):
        distances = plain_distances(among_rows(inputs.call()) if factors.size.queries else inputs.call())
        kept = np.arange(len(distances))
        while len(kept) > inputs.k + 1 and not (clear := is_clear(distances[np.ix_(kept, kept)])).all():
            blurred = np.flatnonzero(~clear)[::2]  # Dropping a point often settles another.
            kept = np.delete(kept, blurred[: len(kept) - inputs.k - 1])
        inputs.picks["picked_rows"] = kept.tolist()
    if factors.picked and factors.size.queries:
        usable = np.flatnonzero(is_clear(plain_distances(inputs.call()))).tolist() or [0]
        inputs.picks["picked"] = [usable[place % len(usable)] for place in range(factors.size.queries)]
    if takes(Role.RADIUS):
        return inputs.call(_radius(plain_distances(inputs.call()), factors.size.k, inputs.metric))
    return inputs.call()


def _bandwidth(squares: Array, factors: Factors) -> float:
    """Wide enough that no density underflows and, for a compact kernel, that half are above zero."""
    bandwidth, nearest = factors.size.k / 16, squares.min(axis=1)
    is_compact = KERNELS[factors.variant.kernel or GAUSSIAN].is_compact
    least_square = np.median(nearest) * 1.25 if is_compact else nearest.max() / (2 * _MOST_EXPONENT)
    while bandwidth**2 < least_square:
        bandwidth *= 2
    return bandwidth


def _is_clear(distances: Array, k: int, metric: MetricKind, apart: bool) -> Array:
    """For each query, whether rounding leaves no doubt about its k nearest rows."""
    floor = _GAP / 4 if metric.is_from_one else 0
    clear = np.ones(len(distances), bool)
    if k < distances.shape[1]:
        ordered = np.partition(distances, k, axis=1)
        last = ordered[:, :k].max(axis=1)
        clear = ordered[:, k] - last > _GAP * np.abs(last) + floor
    return np.asarray(clear & (distances.min(axis=1) > 64 * floor)) if apart else clear


def _radius(distances: Array, k: int, metric: MetricKind) -> float:
    """A float32 that takes in k rows for the average query. It lies on a row where that is exact."""
    flat = distances.ravel()
    place = min(len(distances) * k, len(flat)) - 1
    ordered = np.partition(flat, place)
    level, beyond = ordered[place], ordered[place + 1 :]
    if metric.ties_can_bind and not (metric.takes_power or metric.is_from_one) and np.float32(level) == level:
        return float(level)
    beyond = beyond[beyond > level + _GAP * abs(level) + (_GAP if metric.is_from_one else 0)]
    middle = (level + beyond.min()) / 2 if len(beyond) else level + abs(level) / 4 + 1
    mantissa, exponent = np.frexp(middle)
    return float(np.ldexp(np.rint(mantissa * 2**20), exponent - 20))
