"""The id-order profile: labelled points in the plane, with equal distances ordered by ID."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from knn_reference import arguments
from knn_reference.aggregation import arithmetic_mean, highest, tally
from knn_reference.algebra import Exact
from knn_reference.arguments import MalformedInput, Vector
from knn_reference.metrics import Distances, Metric, read_scales
from knn_reference.reals import nearest_double
from knn_reference.selection import by_rank, select

MOST_SAMPLES = 32
MOST_COMPONENTS = 32
LARGEST_K = 64
LARGEST_P = 8
STATE_FIELDS = ("samples", "query", "k", "metric", "p", "scales", "provenance")
SAMPLE_FIELDS = ("id", "x", "y", "category", "target")
QUERY_FIELDS = ("x", "y")
CATEGORIES = ("A", "B")
TRACE_QUERIES = (-1.5, 0, 1.5)


@dataclass(frozen=True)
class Sample:
    id: str
    x: float
    y: float
    category: str
    target: float


@dataclass(frozen=True)
class CheckedState:
    samples: tuple[Sample, ...]
    query: Vector
    k: int
    metric: Metric

    @property
    def points(self) -> list[Vector]:
        return [(sample.x, sample.y) for sample in self.samples]

    def measure(self) -> Distances:
        return self.metric.measure([self.query], self.points)[0]


def id_key(identifier: str) -> bytes:
    """Orders text by UTF-16 code units."""
    return identifier.encode("utf-16-be", "surrogatepass")


def distance(a: Any, b: Any, metric: Any = "L2", p: Any = 2, scales: Any = ...) -> Exact:
    """Without `scales`, every scale is 1."""
    first, second, norm = read_pair(a, b, metric, p, scales)
    return _representable(norm.measure([first], [second])[0].value(0), "the distance")


def derive(state: Any, *, enumerated: bool = True) -> dict[str, Any]:
    checked = read_state(state)
    row = checked.measure()
    distances = [_representable(row.value(i), f"the distance to samples[{i}]") for i in range(len(row.keys))]
    return conclude(checked, distances, row.keys, enumerated=enumerated)


def trace(state: Any, *, enumerated: bool = True) -> list[dict[str, Any]]:
    return [
        {"index": index, "state": frame, "derived": derive(frame, enumerated=enumerated)}
        for index, frame in enumerate(trace_states(state))
    ]


def trace_states(state: Any) -> list[dict[str, Any]]:
    fields = arguments.record(state, "state", ["query"])
    return [fields, *({**fields, "query": {"x": x, "y": 0}} for x in TRACE_QUERIES)]


def conclude(
    checked: CheckedState, distances: Sequence[Any], keys: Sequence[Any], *, enumerated: bool = False
) -> dict[str, Any]:
    """All that follows once each sample has a distance. The keys order the samples as those distances do."""
    samples, n = checked.samples, len(checked.samples)
    by_id = sorted(range(n), key=lambda index: id_key(samples[index].id))
    keys_by_id = [keys[index] for index in by_id]
    order = [by_id[place] for place in by_rank(keys_by_id, n)]
    predicts = checked.k <= n
    places = select(keys_by_id, checked.k if predicts else 0, "first", enumerated=enumerated)
    selected = [samples[by_id[place]] for place in places]

    equal_weights = [1] * len(selected)
    votes = tally([CATEGORIES.index(sample.category) for sample in selected], equal_weights, (0, 1))
    mean = arithmetic_mean([Fraction(sample.target) for sample in selected], equal_weights)
    occupants = Counter(checked.points)
    return {
        "rows": [
            {
                **vars(samples[index]),
                "distance": distances[index],
                "rank": rank,
                "selected": rank <= len(selected),
            }
            for rank, index in enumerate(order, start=1)
        ],
        "selectedIds": [sample.id for sample in selected],
        "votes": [{"category": name, "count": count} for name, count in zip(CATEGORIES, votes, strict=True)],
        "classification": CATEGORIES[highest(votes).index(1)] if predicts else None,
        "regression": mean if predicts else None,
        "reason": None if predicts else f"k is {checked.k}, but there are only {n} samples",
        "voteTie": predicts and votes[0] == votes[1],
        "boundaryTie": checked.k < n and keys[order[checked.k - 1]] == keys[order[checked.k]],
        "duplicateIds": [samples[i].id for i in order if occupants[samples[i].x, samples[i].y] > 1],
        "shapes": {"X": [n, 2], "query": [2, 1], "distances": [n, 1], "targets": [n, 1]},
    }


def read_state(state: Any) -> CheckedState:
    fields = arguments.record(state, "state", STATE_FIELDS)
    position = arguments.record(fields["query"], "query", QUERY_FIELDS)
    entries = arguments.items(fields["samples"], "samples", MOST_SAMPLES)
    arguments.text(fields["provenance"], "provenance")
    checked = CheckedState(
        samples=tuple(_read_sample(entry, f"samples[{index}]") for index, entry in enumerate(entries)),
        query=tuple(arguments.number(position[axis], f"query.{axis}") for axis in "xy"),
        k=arguments.whole(fields["k"], "k", 1, LARGEST_K),
        metric=_read_metric(fields["metric"], fields["p"], fields["scales"], 2),
    )
    seen = set()
    for index, sample in enumerate(checked.samples):
        if id_key(sample.id) in seen:
            raise MalformedInput(f"samples[{index}].id", f"repeats {sample.id!a}")
        seen.add(id_key(sample.id))
        _require_differences((sample.x, sample.y), checked.query, f"samples[{index}] - query")
    return checked


def read_pair(a: Any, b: Any, metric: Any, p: Any, scales: Any) -> tuple[Vector, Vector, Metric]:
    first = arguments.vector(arguments.items(a, "a", MOST_COMPONENTS), "a")
    second = arguments.vector(b, "b")
    arguments.require_length(second, "b", len(first), "a")
    norm = _read_metric(metric, p, [1] * len(first) if scales is ... else scales, len(first))
    _require_differences(first, second, "a - b")
    return first, second, norm


def _read_sample(entry: Any, name: str) -> Sample:
    fields = arguments.record(entry, name, SAMPLE_FIELDS)
    if not arguments.text(fields["id"], f"{name}.id").strip():
        raise MalformedInput(f"{name}.id", "is blank")
    x, y, target = (arguments.number(fields[key], f"{name}.{key}") for key in ("x", "y", "target"))
    return Sample(
        fields["id"], x, y, arguments.choice(fields["category"], f"{name}.category", CATEGORIES), target
    )


def _read_metric(name: Any, p: Any, scales: Any, components: int) -> Metric:
    powers = {"L1": 1, "L2": 2, "Lp": arguments.number(p, "p", 1, LARGEST_P)}
    checked = read_scales(scales, "scales")
    arguments.require_length(checked, "scales", components, "a point")
    return Metric("minkowski", powers[arguments.choice(name, "metric", powers)], checked)


def _require_differences(first: Vector, second: Vector, name: str) -> None:
    for left, right in zip(first, second, strict=True):
        _representable(Fraction(left) - Fraction(right), name)


def _representable(value: Exact, name: str) -> Exact:
    if math.isinf(nearest_double(value)):
        raise MalformedInput(name, "overflows a double")
    return value
