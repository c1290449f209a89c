"""The small example on which trial wrappers are judged."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from knn_conformance.answers.claims import prepare
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.wrapping.readings import LISTS
from knn_conformance.gate.wrapping.spellings import BOXED, SCALED
from knn_conformance.judge.compare import Judgement, compare
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.metrics.periodic import in_box
from knn_conformance.results import Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration, claiming_all
from knn_conformance.spec.operations import GENERIC, OPERATIONS
from knn_reference.metrics import parse_metric

Variant = Mapping[str, Any]
"""A value for each option, and maybe for k."""


class Example:
    """Points on which the metrics, weightings, averages and kernels all give different answers."""

    def __init__(self, declaration: Declaration) -> None:
        self._claim = declaration
        least = declaration.min_rows or 0
        self.width = self._claimed_width(6)
        self.rows = rows = max(20, least if isinstance(least, int) else self.width + 1)
        self.largest_k = min(declaration.max_k or rows, rows)
        self._arguments: dict[str, Any] = {
            "k": min(self.largest_k, 5),
            "h": 16,
            "labels": [row % 3 for row in range(rows)],
            "y": random.Random(0).sample(range(1, 5 * rows), rows),
            "sampleWeights": [row % 4 + 1 for row in range(rows)],
        }
        # The question is what a class computes. How closely it does so is for the run to judge.
        loose = {"profile": GENERIC, "precision": "float32", "arithmetic": "expanded"}
        conventions = {
            name: getattr(declaration, name) for name in ("ties", "zero_distance", "lof_duplicates")
        }
        self._declaration = claiming_all(loose, conventions)
        self._prepared: dict[str, Any] = {}

    def _claimed_width(self, wanted: int) -> int:
        return min(self._claim.dimensions or [wanted], key=lambda count: abs(count - wanted))

    def _points(self, variant: Variant, queries: int, rows: int, width: int) -> dict[str, Any]:
        kind, draw = _kind_of(variant), random.Random(0)
        width = kind.width_near(width)
        # Few values, so that Hamming distances differ, unless points would then coincide.
        values: Sequence[int] = (-8, -3, 1, 2, 5, 13) if 3 < width <= self.width else range(-40, 41)
        if self._claim.values in ("bits", "uint8"):
            values = (0, 1) if self._claim.values == "bits" else [value + 40 for value in values]
        return {
            side: [kind.valid_point(draw.choices(values, k=width)) for _ in range(count)]
            for side, count in (("z", queries), ("x", rows))
        }

    def call(self, operation: str, variant: Variant, **changes: Any) -> Call:
        arguments = {
            **self._arguments,
            **self._points(variant, 32, self.rows, self.width),
            **variant,
            **changes,
        }
        kind, z, x, taken = _kind_of(variant), arguments["z"], arguments["x"], OPERATIONS[operation].arguments
        metric = arguments["metric"] = kind.record(len(x[0]))
        if variant["metric"].endswith(SCALED):
            metric["scales"] = [2 ** (column % 3 + 1) for column in range(len(x[0]))]
        if variant["metric"].endswith(BOXED):
            box = metric["box"] = [16] * len(x[0])
            z, x = arguments["z"], arguments["x"] = [
                [in_box(point, box) for point in side] for side in (z, x)
            ]
        if "r" in taken:
            arguments["r"] = _telling_radius(_distances(z, x, metric))
        if kind.is_given:
            side = "z" if "z" in taken else "x"
            arguments[side] = _distances(arguments[side], x, metric).tolist()
        return Call(operation, {name: arguments[name] for name in taken})

    def edges(self, operation: str, variant: Variant) -> list[Call]:
        """The calls at which classes drop an axis."""
        changes: dict[str, Any] = {"k": 1, "z": self._points(variant, 1, 0, self.width)["z"]}
        taken = OPERATIONS[operation].arguments
        return [self.call(operation, variant, **{name: changes[name]}) for name in changes if name in taken]

    def nudged(self, operation: str, variant: Variant, share: float) -> Call:
        """The example with the first coordinate of each row, and each target, smaller by that share."""
        x = [
            [row[0] * (1 - share), *row[1:]] for row in self._points(variant, 32, self.rows, self.width)["x"]
        ]
        return self.call(operation, variant, x=x, y=[target * (1 - share) for target in self._arguments["y"]])

    def large_search(self, variant: Variant) -> Call:
        """One on which an approximate index misses rows."""
        rows = min(self._claim.max_rows or 1500, 1500)
        return self.call("search", variant, **self._points(variant, 50, rows, self._claimed_width(24)))

    def is_defined(self, operation: str, variant: Variant) -> bool:
        return self.judged(operation, variant, Reply("crash")).verdict.fails

    def judged(self, operation: str, variant: Variant, reply: Reply) -> Judgement:
        call = self.call(operation, variant)
        key = repr(call)
        if key not in self._prepared:
            case = Case(f"{GENERIC}/init/example", "", (call,))
            try:
                self._prepared[key] = prepare(case, call, self._declaration)
            except KnncheckError:  # Such as inverse weights of negative distances, which no case asks for.
                return Judgement(Verdict.UNCLAIMED)
        sent, expectation = self._prepared[key]
        # A changed argument is a fault for the run to show, and says nothing of how the class is called.
        return compare(sent, expectation, Reply(reply.kind, reply.result, reply.message), self._declaration)


def is_well_formed(call: Call, reply: Reply) -> bool:
    """Whether the reply has the shape of an answer, be it right or wrong."""
    answer = (
        reply.result.get("indices") if call.op in LISTS and isinstance(reply.result, dict) else reply.result
    )
    if not isinstance(answer, list) or len(answer) != len(call.args.get("z", call.args["x"])):
        return False
    if call.op not in (*LISTS, "shares"):
        return any(type(each) in (int, float) for each in answer) and not any(map(_is_list, answer))
    if not all(map(_is_list, answer)):
        return False
    values = [value for row in answer for value in row]
    return call.op == "shares" or (bool(values) and all(_is_row(value, call) for value in values))


def is_padded(call: Call, reply: Reply) -> bool:
    rows = reply.result.get("indices") if isinstance(reply.result, dict) else None
    return _is_list(rows) and any(_is_list(row) and row and not _is_row(row[-1], call) for row in rows or ())


def recall(call: Call, reply: Reply) -> float:
    """The share of the places in a well-formed search that are filled by rows near enough."""
    distances, k = _distances(call.args["z"], call.args["x"], call.metric), call.args["k"]
    farthest = np.sort(distances, axis=1)[:, k - 1]
    limits = farthest + 1e-4 * np.abs(distances).max()
    lists = zip(distances, reply.result["indices"], limits, strict=True)
    return float(np.mean([np.sum(row[sorted(set(found))] <= limit) / k for row, found, limit in lists]))


def _is_list(value: object) -> bool:
    return isinstance(value, list)


def _is_row(value: object, call: Call) -> bool:
    return type(value) is int and 0 <= value < len(call.args["x"])


def _kind_of(variant: Variant) -> MetricKind:
    return metric_kind(variant["metric"].removesuffix(SCALED).removesuffix(BOXED))


def _distances(z: Any, x: Any, metric: Mapping[str, Any]) -> Any:
    kind, z, x = metric_kind(metric["name"]), np.array(z, float), np.array(x, float)
    return np.abs(z[:, None] - x).sum(axis=2) if kind.is_given else kind.plain(z, x, parse_metric(metric))


def _telling_radius(distances: Any) -> float:
    """One that leaves some queries with no row, gives others several, and is near no distance."""
    values = np.unique(distances.round(6))
    above = min(np.searchsorted(values, np.quantile(distances.min(axis=1), 0.85)) + 1, len(values) - 1)
    return max(float(np.float32((values[above - 1] + values[above]) / 2)), 0.0)
