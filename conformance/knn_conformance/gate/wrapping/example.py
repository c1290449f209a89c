"""The small example on which trial wrappers are judged."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np

from knn_conformance.answers.claims import prepare
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.wrapping.readings import LISTS
from knn_conformance.gate.wrapping.spellings import BOXED, SCALED
from knn_conformance.judge.compare import Judgement, compare
from knn_conformance.metrics import metric_kind
from knn_conformance.results import Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration, claiming_all
from knn_conformance.spec.operations import GENERIC, OPERATIONS
from knn_reference.metrics import parse_metric

Variant = Mapping[str, str]
"""A value for each option."""


class Example:
    """Points on which the metrics, weightings, averages and kernels all give different answers."""

    def __init__(self, declaration: Declaration) -> None:
        self._claim = declaration
        draw = random.Random(0)
        least = declaration.min_rows or 0
        rows = max(20, least if isinstance(least, int) else self._width(6) + 1)
        # Few values, so that Hamming distances differ.
        values = {"bits": (0, 1), "uint8": (0, 5, 9, 10, 13, 21)}.get(
            declaration.values, (-8, -3, 1, 2, 5, 13)
        )
        z, x = ([draw.choices(values, k=self._width(6)) for _ in range(n)] for n in (32, rows))
        self.k = min(declaration.max_k or 5, 5)
        self._arguments: dict[str, Any] = {
            **{"z": z, "x": x, "k": self.k, "h": 16, "sampleWeights": [row % 4 + 1 for row in range(rows)]},
            **{"labels": [row % 3 for row in range(rows)], "y": draw.sample(range(1, 5 * rows), rows)},
        }
        # The question is what a class computes. How closely it does so is for the run to judge.
        loose = {"profile": GENERIC, "precision": "float32", "arithmetic": "expanded"}
        conventions = {
            name: getattr(declaration, name) for name in ("ties", "zero_distance", "lof_duplicates")
        }
        self._declaration = claiming_all(loose, conventions)
        self._prepared: dict[str, Any] = {}

    def _width(self, wanted: int) -> int:
        return min(self._claim.dimensions or [wanted], key=lambda count: abs(count - wanted))

    def call(self, operation: str, variant: Variant, **changes: Any) -> Call:
        arguments = {**self._arguments, **variant, **changes}
        kind = metric_kind(variant["metric"].removesuffix(SCALED).removesuffix(BOXED))
        z, x = ([kind.valid_point(point) for point in arguments[side]] for side in ("z", "x"))
        metric: dict[str, Any] = {"name": kind.name} | ({"p": 3} if kind.takes_power else {})
        if variant["metric"].endswith(SCALED):
            metric["scales"] = [2 ** (column % 3 + 1) for column in range(len(x[0]))]
        if kind.is_given:
            z = [[sum(abs(a - b) for a, b in zip(query, row, strict=True)) for row in x] for query in z]
            if "z" not in OPERATIONS[operation].arguments:
                x = [[sum(abs(a - b) for a, b in zip(query, row, strict=True)) for row in x] for query in x]
        arguments |= {"z": z, "x": x, "metric": metric}
        if "r" in OPERATIONS[operation].arguments:
            arguments["r"] = _telling_radius(np.array(z) if kind.is_given else _distances(z, x, metric))
        return Call(operation, {name: arguments[name] for name in OPERATIONS[operation].arguments})

    def edges(self, operation: str, variant: Variant) -> list[Call]:
        """The calls at which classes drop an axis."""
        changes: dict[str, Any] = {"z": self._arguments["z"][:1], "k": 1}
        taken = changes.keys() & {*OPERATIONS[operation].arguments} if operation != "searchSelf" else ()
        return [self.call(operation, variant, **{name: changes[name]}) for name in sorted(taken)]

    def nudged(self, operation: str, variant: Variant, share: float) -> Call:
        """The example with the first coordinate of each row, and each target, larger by that share."""
        x = [[row[0] * (1 + share), *row[1:]] for row in self._arguments["x"]]
        return self.call(operation, variant, x=x, y=[target * (1 + share) for target in self._arguments["y"]])

    def large_search(self, variant: Variant) -> Call:
        """One on which an approximate index misses rows."""
        draw, rows = np.random.default_rng(0), min(self._claim.max_rows or 1500, 1500)
        z, x = (draw.integers(-99, 100, (n, self._width(24))).tolist() for n in (50, rows))
        return self.call("search", variant, z=z, x=x)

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


def _distances(z: Any, x: Any, metric: Mapping[str, Any]) -> Any:
    return metric_kind(metric["name"]).plain(np.array(z, float), np.array(x, float), parse_metric(metric))


def _telling_radius(distances: Any) -> float:
    """One that leaves some queries with no row, gives others several, and is near no distance."""
    values = np.unique(distances.round(6))
    above = min(np.searchsorted(values, np.quantile(distances.min(axis=1), 0.85)) + 1, len(values) - 1)
    return max(float(np.float32((values[above - 1] + values[above]) / 2)), 0.0)
