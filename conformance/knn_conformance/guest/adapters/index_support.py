"""What the adapters of living indexes share."""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np


class Tags:
    """The tag of each row, for a library that stores none and filters by id."""

    def __init__(self) -> None:
        self._of: dict[int, int] = {}

    def write(self, ids: Any, tags: Any) -> None:
        self._of.update(zip(ids.tolist(), tags.tolist()))

    def drop(self, name: int) -> None:
        del self._of[name]

    def matching(self, where: dict[str, Any] | None) -> list[int]:
        return [name for name, tag in self._of.items() if where is None or tag in where["tags"]]


def found(lists: Iterable[tuple[Any, Any]], is_squared: bool = False) -> dict[str, Any]:
    """The result of `query`, from the ids and the scores that each query found."""
    ids, scores = zip(*lists)
    distances = [np.asarray(each, float) ** (0.5 if is_squared else 1) for each in scores]
    return {"ids": list(ids), "distances": distances}
