"""A fault in a fixture, with the way to it from the top of the file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from knn_conformance.errors import KnncheckError, unknown

_WORD = re.compile(r"[A-Za-z$][\w$]{0,40}")

Step = str | int
Place = tuple[Step, ...]


class Mistake(Exception):
    def __init__(self, cause: str, *place: Step, hint: str | None = None, line: int | None = None) -> None:
        super().__init__(cause)
        self.place = place
        """Keys and indices. Each enclosing reader adds its own in front."""
        self.hint = hint
        self.line = line


@contextmanager
def inside(*steps: Step) -> Iterator[None]:
    """Place what goes wrong in the block under these keys and indices."""
    try:
        yield
    except Mistake as mistake:
        mistake.place = (*steps, *mistake.place)
        raise
    except KnncheckError as error:
        raise Mistake(str(error), *steps) from None


def spell_place(place: Iterable[Step]) -> str:
    steps = (f".{step}" if _WORD.fullmatch(str(step)) else f"[{brief(step)}]" for step in place)
    return "".join(steps).lstrip(".")


def brief(value: Any) -> str:
    """A value as a message quotes it."""
    if value is None:
        return "nothing"
    if isinstance(value, list | dict) and value:
        return "a list" if isinstance(value, list) else "a mapping"
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def not_among(choices: Iterable[str], what: str, given: Any, *place: Step) -> Mistake:
    return Mistake(
        str(unknown(what, given[:60] if isinstance(given, str) else brief(given), choices)), *place
    )
