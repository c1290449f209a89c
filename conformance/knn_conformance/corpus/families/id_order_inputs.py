"""Inputs of the id-order profile."""

from collections.abc import Iterator, Sequence
from typing import Any

from knn_conformance.corpus.families.template import Draft, single

State = dict[str, Any]


def state(
    points: Sequence[Sequence[Any]],
    k: Any = 1,
    query: Sequence[Any] = (0, 0),
    *,
    ids: Sequence[Any] = (),
    categories: str = "",
    targets: Sequence[Any] = (),
    **changes: Any,
) -> State:
    """By default the IDs are in neither row order nor its reverse."""
    samples = [
        {
            "id": ids[row] if ids else f"s{(row * 23 + 5) % 37}",
            "x": x,
            "y": y,
            "category": categories[row] if categories else "BAABABB"[row % 7],
            "target": targets[row] if targets else (11 * row * row + 5 * row + 8) % 41 - 9,
        }
        for row, (x, y) in enumerate(points)
    ]
    settings = {"k": k, "metric": "L2", "p": 2, "scales": [1, 1], "provenance": "toy"}
    return {"samples": samples, "query": {"x": query[0], "y": query[1]}, **settings, **changes}


def derive_case(name: str, hunts: str, value: Any) -> Draft:
    return single(f"{name}-derive", hunts, "derive", value)


def derive_and_trace(name: str, hunts: str, value: Any) -> Iterator[Draft]:
    yield derive_case(name, hunts, value)
    yield single(f"{name}-trace", hunts, "trace", value)


def distance_case(name: str, hunts: str, a: Any, b: Any, **changes: Any) -> Draft:
    """A call to `distance`: L2 with unit scales unless changed."""
    settings = {"metric": "L2", "p": 2, "scales": [1] * (len(a) if isinstance(a, list) else 2)} | changes
    return single(f"{name}-distance", hunts, "distance", a, b, *settings.values())


# One setting of `metric` and `p` for each way of computing a distance.
NORMS: dict[str, dict[str, Any]] = {
    "l1": {"metric": "L1"},
    "l2": {"metric": "L2"},
    "lp": {"metric": "Lp", "p": 3},
}
