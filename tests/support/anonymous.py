"""Correct programs that declare nothing, and refuse whatever their secret declaration does not claim."""

from correct import STYLES, program
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import AVERAGES, KEYS, METRICS
from knn_conformance.spec.operations import operations_of
from support.in_process import InProcess


class Anonymous:
    name = "anonymous"

    def __init__(self, style, profile, lists_operations=True, **keys):
        hidden = program(style, profile, **keys)
        self._inner = InProcess(hidden)
        operations = keys.get("operations") or self._inner.present
        self.secret = hidden.rules.replace(
            operations=[op for op in operations_of(profile) if op in operations]
        )
        self.declared = {}
        self.present = self.secret.operations if lists_operations else None

    def ask(self, call: Call, precision):
        if call.op not in self.secret.operations:
            return Reply("error", message="no such operation")
        if reason := self.secret.excludes(call):
            return Reply("error", message=reason)
        return self._inner.ask(call, precision)

    def finish(self):
        return None


def _some(draw, values):
    chosen = draw.sample(list(values), draw.randint(1, len(values)))
    return [value for value in values if value in chosen]


def _metrics(draw):
    """Never dot alone, for which no weighted call and no outlier factor is specified."""
    chosen = _some(draw, METRICS)
    return ["euclidean", "dot"] if chosen == ["dot"] else chosen


def _epsilon(draw):
    return f"{draw.uniform(1, 9.9):.{draw.randrange(4)}f}e{draw.randint(-14, -2)}"


def random_candidate(draw):
    """A generic candidate with a random value for every key."""
    keys = {
        "operations": _some(draw, list(operations_of("generic"))),
        "metrics": _metrics(draw),
        "scales": draw.random() < 0.5,
        "weights": _some(draw, KEYS["weights"].values),
        "averages": _some(draw, AVERAGES),
        "kernels": _some(draw, KEYS["kernels"].values),
        "multi_output": draw.random() < 0.5,
        "max_k": draw.choice([None, None, draw.randint(3, 100)]),
        "dimensions": draw.choice([None, None, sorted(draw.sample(range(2, 20), draw.randint(1, 3)))]),
        "ties": draw.choice(KEYS["ties"].values),
        "vote_ties": draw.choice(KEYS["vote_ties"].values),
        "excess_k": draw.choice(["refuse", "clamp"]),
        "zero_distance": draw.choice(KEYS["zero_distance"].values).replace("EPS", _epsilon(draw)),
        "lof_duplicates": draw.choice(KEYS["lof_duplicates"].values).replace("EPS", _epsilon(draw)),
    }
    return Anonymous(draw.choice(list(STYLES)), "generic", draw.random() < 0.7, **keys)
