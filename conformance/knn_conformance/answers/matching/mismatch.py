"""What is wrong with an answer. The first thing is raised, and the rest are found only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial


class Mismatch(Exception):
    """No admissible selection explains the answer. The fields are those of a `Flaw`."""

    def __init__(self, detail: str, part: str = "shape", size: float = 1, tolerance: float = 0) -> None:
        super().__init__(detail)
        self.detail, self.part, self.size, self.tolerance = detail, part, size, tolerance
        self.row: int | None = None
        self.later: Iterable[Mismatch] = ()


def all_of(checks: Iterable[Callable[[], bool | None]], row: int | None = None) -> bool:
    """Whether no check says False. Their mismatches are placed at `row`, if one is given."""
    results = _results(checks, row)
    exact = True
    for result in results:
        if isinstance(result, Mismatch):
            result.later = (each for each in results if isinstance(each, Mismatch))
            raise result
        exact &= result is not False
    return exact


def _results(
    checks: Iterable[Callable[[], bool | None]], row: int | None
) -> Iterator[bool | Mismatch | None]:
    for check in checks:
        try:
            yield check()
        except Mismatch as first:
            later, first.later = first.later, ()
            for group in ([first], later):
                for mismatch in group:
                    mismatch.row = mismatch.row if row is None else row
                    yield mismatch


def every_row(count: int, *checks: Callable[[int], bool | None]) -> bool:
    return all_of(partial(all_of, [partial(check, row) for check in checks], row) for row in range(count))
