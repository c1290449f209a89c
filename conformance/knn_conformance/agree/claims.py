"""The claims that two candidates have in common, for making cases that both are asked."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from knn_conformance.judge.runner import operations_present
from knn_conformance.results import Candidate
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import GENERIC, OPERATIONS

_LIST_OF = {"metric": "metrics", "weights": "weights", "average": "averages"}


def common_claims(entrants: Sequence[tuple[Candidate, Declaration]]) -> list[Declaration]:
    """A declaration for each pair that shares an operation. Those that come out the same are given once."""
    claims = [each.replace(operations=operations_present(candidate, each)) for candidate, each in entrants]
    shared = (_shared(first, second) for first, second in combinations(claims, 2))
    return list(dict.fromkeys(filter(None, shared)))


def _shared(first: Declaration, second: Declaration) -> Declaration | None:
    def both(key: str) -> list[Any]:
        ours, theirs = getattr(first, key), getattr(second, key)
        return [value for value in ours or theirs or () if value in (theirs or ours)]

    operations = [op for op in first.claimed_operations if op in second.claimed_operations]
    if first.dimensions and second.dimensions and not both("dimensions"):
        return None
    keys: dict[str, Any] = {
        "precision": "float32" if "float32" in (first.precision, second.precision) else "float64",
        "range": "full" if first.range == second.range == "full" else "ordinary",
        "max_k": min(filter(None, (first.max_k, second.max_k)), default=None),
        "dimensions": both("dimensions") or None,
    }
    if first.profile == GENERIC:
        keys["scales"] = first.scales and second.scales
        for argument, key in _LIST_OF.items():
            keys[key] = both(key) or None
            operations = [op for op in operations if keys[key] or argument not in OPERATIONS[op].arguments]
    return first.replace(operations=operations, **keys) if operations else None
