"""Random choices that are the same on every platform and Python version."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from knn_conformance.guest.recipes import lcg

T = TypeVar("T")


class Draw:
    def __init__(self, seed: int) -> None:
        self._states = lcg(seed % 2**32)

    def below(self, limit: int) -> int:
        # The high bits: the generator's low ones have short periods.
        return next(self._states) * limit >> 32

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def one_in(self, odds: int) -> bool:
        return self.below(odds) == 0

    def choice(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        remaining = list(items)
        return [remaining.pop(self.below(len(remaining))) for _ in range(len(remaining))]

    def points(self, rows: int, columns: int, reach: int, divisor: int = 1) -> list[list[float]]:
        """Coordinates from -reach to reach, over the divisor."""
        whole = [[self.between(-reach, reach) for _ in range(columns)] for _ in range(rows)]
        return [[value if divisor == 1 else value / divisor for value in row] for row in whole]
