"""Turns values, and text that others wrote, into short lines that are safe to show anywhere."""

from collections.abc import Iterable, Iterator
from typing import Any

from knn_conformance.command_lines import shell as shell
from knn_conformance.escapes import printable


class Verbatim(str):
    """Text that `spell` writes without quotes."""


def clip(text: str, width: int = 300) -> str:
    """A printable line of at most `width` characters."""
    line = printable(text[: width + 1])
    return line if len(line) <= width else line[: width - 3] + "..."


def last_lines(text: str, count: int = 12) -> list[str]:
    lines = text.rstrip().replace("\r\n", "\n").split("\n") if text.strip() else []
    omitted = [f"... {plural(len(lines) - count, 'earlier line')}"] if len(lines) > count else []
    return omitted + [clip(line.expandtabs(4), 200) for line in lines[-count:]]


def spell(value: Any, width: int = 200) -> str:
    """A JSON value as Python would write it. The work is bounded by `width`, not by the value."""
    text = ""
    for piece in _pieces(value, width):
        if len(text) + len(piece) > width:
            return f"{text}{piece[: width - len(text)] if isinstance(value, str) else ''}...{_shape(value)}"
        text += piece
    return text


def _pieces(value: Any, width: int) -> Iterator[str]:
    if isinstance(value, list | tuple):
        yield "["
        for index, item in enumerate(value):
            yield ", " if index else ""
            yield from _pieces(item, width)
        yield "]"
    elif isinstance(value, dict):
        yield "{"
        for index, (key, item) in enumerate(value.items()):
            yield f"{', ' if index else ''}{spell(key, 40)}: "
            yield from _pieces(item, width)
        yield "}"
    elif isinstance(value, Verbatim):
        yield value
    elif isinstance(value, int) and value.bit_length() > 4 * width:
        yield f"an integer of {value.bit_length():,} bits"
    else:
        yield repr(value[:width] if isinstance(value, str) else value)


def _shape(value: Any) -> str:
    if not isinstance(value, list | tuple) or not value:
        return ""
    if all(isinstance(row, list) and len(row) == len(value[0]) for row in value):
        return f" ({len(value):,} x {len(value[0]):,})"
    return f" ({plural(len(value), 'item')})"


def indented(lines: Iterable[str], spaces: int) -> list[str]:
    return [" " * spaces + line if line else line for line in lines]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(words: Iterable[object], limit: int = 8) -> str:
    """`a, b and c`, or `a, b and 5 more`."""
    items = [str(word) for word in words]
    if len(items) > limit:
        items[limit - 1 :] = [f"{len(items) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def comment(text: str) -> str:
    # An encoding declaration is a comment on one of the first two lines, so none may be spelled here.
    return "# " + clip(text, 400).encode("ascii", "backslashreplace").decode().replace("coding", "cod\\x69ng")
