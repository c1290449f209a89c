"""Builds HTML, SVG and XML in which every plain string is text."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from knn_conformance.escapes import printable, without_log_commands

SIGNATURE = "<!-- knncheck report -->"
_VOID = ("meta", "link")


class Markup(str):
    """Text that `tag` made, and so is not escaped again."""


Content: TypeAlias = "str | int | Iterable[Content] | None"


def tag(name: str, /, *children: Content, **attributes: object) -> Markup:
    """An element. In an attribute's name `_` stands for `-`, and is dropped at the end, as in `class_`."""
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else _text(str(value))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Markup(f"<{name}{spelled}>" + ("" if name in _VOID else f"{join(children)}</{name}>"))


def join(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str | int):
        return Markup(_text(str(content)))
    return Markup("".join(map(join, content or ())))


def lines(texts: Iterable[Content]) -> Markup:
    """Only this makes a line break: one inside a string is shown as an escape."""
    return Markup("\n".join(map(join, texts)))


def _text(text: str) -> str:
    return without_log_commands(escape(printable(text)), "&#{};")
