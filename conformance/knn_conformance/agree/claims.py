"""The claims that two candidates have in common, for making cases that both are asked."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, assert_never

from knn_conformance.judge.runner import operations_present
from knn_conformance.results import Candidate
from knn_conformance.spec.declaration import KEYS, Declaration, declare
from knn_conformance.spec.exclusions import fewest_rows
from knn_conformance.spec.keys import Key
from knn_conformance.spec.operations import INDEX, OPERATIONS


def common_claims(entrants: Sequence[tuple[Candidate, Declaration]]) -> list[Declaration]:
    """A declaration for each pair that shares an operation. Those that come out the same are given once."""
    claims = [each.replace(operations=operations_present(candidate, each)) for candidate, each in entrants]
    shared = (shared_claim(first, second) for first, second in combinations(claims, 2))
    return list(dict.fromkeys(filter(None, shared)))


def shared_claim(first: Declaration, second: Declaration) -> Declaration | None:
    """None where they have no call in common. Both name their operations."""
    ours, theirs = first.as_dict(), second.as_dict()
    # These change the answers, but they also decide on which data an answer can be told from a wrong one.
    keys = [
        key for key in KEYS.values() if key.selects_calls or key.name in ("precision", "arithmetic", "ties")
    ]
    if first.ids != second.ids and "text" in (first.ids, second.ids):
        return None
    shared = theirs | ours
    for key in (key for key in keys if key.name in ours and key.name in theirs):
        shared[key.name] = _within_both(key, ours[key.name], theirs[key.name])
    if {first.values, second.values} == {"int8", "uint8"}:
        shared["values"] = "bits"  # The one type that both hold.
    for key in (key for key in keys if shared.get(key.name) == []):
        if key.role is None or first.profile == INDEX:  # Every history needs a metric.
            return None
        shared["operations"] = [op for op in shared["operations"] if not OPERATIONS[op].takes(key.role)]
        del shared[key.name]
    return declare(shared) if shared["operations"] else None


def _within_both(key: Key, ours: Any, theirs: Any) -> Any:
    match key.kind:
        case "choices" | "counts":
            return [value for value in ours if value in theirs]
        case "count" if key.name == "min_rows":
            return max(ours, theirs, key=lambda least: fewest_rows(least, dimensions=0))
        case "count" | "switch" | "share":
            return min(ours, theirs)
        case "choice":
            return ours if ours == theirs else max(ours, theirs, key=key.by_strictness.index)
    assert_never(key.kind)
