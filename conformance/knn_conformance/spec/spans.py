"""Ranges of whole numbers, as keys spell them: `1-127`, `-128-127`."""

import re
from collections.abc import Iterable
from itertools import groupby

_SPAN = re.compile(r"(-?\d{1,18})\s*(?:-|–|\.\.)\s*(-?\d{1,18})", re.ASCII)
_SHORTEST_WRITTEN = 5


def span_of(value: object) -> range | None:
    """Both ends belong to it. None for anything else than two ascending ends."""
    found = _SPAN.fullmatch(str(value).strip())
    return range(int(found[1]), int(found[2]) + 1) or None if found else None


def spelt(span: range) -> str:
    return f"{span[0]}-{span[-1]}"


def with_spans(numbers: Iterable[int]) -> list[int | str]:
    """Each long run of consecutive numbers becomes a range."""
    parts: list[int | str] = []
    for _, pairs in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        parts += [spelt(range(run[0], run[-1] + 1))] if len(run) >= _SHORTEST_WRITTEN else run
    return parts
