"""Commands as text: the ones that users give in `--cmd`, and the ones that we print for them to paste."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from knn_conformance.escapes import inert


@dataclass(frozen=True)
class Quoting:
    split: Callable[[str], list[str]]
    """The words of a candidate's command. Raises ValueError for an open quote."""
    protect: Callable[[str], str]
    """A word as `split` reads it back."""
    quote: Callable[[str], str]
    """A word as the platform's shells read it back."""
    runner: str
    """The command that hands its last argument to a shell."""


def _is_plain(text: str) -> bool:
    midline = f"- {text}"
    return inert(midline) == midline and text.isprintable()


def _posix_quote(word: str) -> str:
    """A word that cannot be printed gets the `$'...'` quotes of bash and zsh."""
    if _is_plain(word):
        return shlex.quote(word)
    encoded = word.encode(errors="surrogatepass")
    return "$'" + re.sub(rb"[^\w ./-]", lambda match: b"\\x%02x" % match[0][0], encoded).decode() + "'"


# A backslash is part of a path, and so is the apostrophe in C:\Users\O'Neil. Single quotes around a whole
# word or value still count, so that one settings file serves every platform.
_WINDOWS_PIECE = re.compile(r"""(?<![^\s=])'([^']*)'|"((?:[^"]|"")*)"|((?<![^\s=])'|")|([^\s"])|(\s+)""")


def _windows_split(command: str) -> list[str]:
    words: list[list[str]] = [[]]
    for piece in _WINDOWS_PIECE.finditer(command):
        single, double, unclosed, bare, space = piece.groups()
        if unclosed:
            raise ValueError("No closing quotation")
        if space:
            words.append([])
        else:
            words[-1].append(single or bare or (double or "").replace('""', '"'))
    return ["".join(pieces) for pieces in words if pieces]


def _windows_protect(word: str) -> str:
    """Single quotes where they serve, since those survive inside the double quotes of any shell."""
    if re.fullmatch(r"""[^\s"']+""", word):
        return word
    return '"' + word.replace('"', '""') + '"' if "'" in word else f"'{word}'"


def _windows_quote(word: str) -> str:
    """For PowerShell and cmd. Where they disagree it is PowerShell's spelling, which is only text to cmd."""
    if re.fullmatch(r"--[\w-]+|-\w|(?!-)[\w./\\:+-]+", word):
        return word
    text = re.sub("[`$“”„]", r"`\g<0>", word)
    if not _is_plain(word):
        text = re.sub(r"""[^\w ./\\`$“”„"-]""", lambda match: f"`u{{{ord(match[0]):x}}}", text)
    # To the program that starts, backslashes before a quote are escapes.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""') + '"'


POSIX = Quoting(shlex.split, shlex.quote, _posix_quote, "sh -c")
WINDOWS = Quoting(_windows_split, _windows_protect, _windows_quote, "cmd /c")
HERE = WINDOWS if os.name == "nt" else POSIX


def split_command(command: str) -> list[str]:
    return HERE.split(command)


def join_command(words: Iterable[str]) -> str:
    """The value for `--cmd`, or for `cmd` in the settings, that runs these words."""
    return " ".join(map(HERE.protect, words))


def quote(word: str) -> str:
    """One word of a command to paste."""
    return HERE.quote(word)


def shell(words: Iterable[str]) -> str:
    """A command to paste."""
    return " ".join(map(quote, words))
