"""Makes text that others wrote safe to show."""

import re

# CI services act on a log line that starts with `::`, and on `##[`, `##vso[` or `##teamcity[` anywhere.
_LEADING_COMMAND = re.compile(r"^(\s*):(?=:)", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(?<=#)#(?=[A-Za-z]*\[)")


class TerminalCode(str):
    """A control sequence of our own, such as a colour, which the guarded streams let through."""


def printable(text: bytes | str) -> str:
    """One line, with bad bytes, control characters, invisible marks and lone surrogates as escapes."""
    if isinstance(text, bytes):
        text = text.decode("utf-8", "backslashreplace")
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def without_log_commands(text: str, escape: str = "\\x{:02x}") -> str:
    """The text with one character of each CI logging command written in the form of `escape`."""
    text = _LEADING_COMMAND.sub(lambda match: match[1] + escape.format(ord(":")), text)
    return _INLINE_COMMAND.sub(lambda _: escape.format(ord("#")), text)


def inert(text: str) -> str:
    """Lines on which neither a terminal nor a CI service acts. A second pass changes nothing."""
    return "\n".join(without_log_commands(printable(line)) for line in text.split("\n"))
