"""Questions about paths whose answers depend on the platform."""

# os.path answers where pathlib raises, as for a word of a command that is too long for a file name.
# ruff: noqa: PTH100, PTH116, PTH120

import os
import unicodedata
from pathlib import Path


def has_folder(word: str) -> bool:
    """Whether it is a path, and so not a bare name to look up."""
    return bool(os.path.dirname(word))


def relative(path: str | Path, start: str | Path = os.curdir) -> str:
    """The path from `start`, or the whole path where there is none, as from another drive."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def identity(path: str | Path) -> object:
    """Equal for all names of a file, and for names of a file to come that macOS or Windows would merge."""
    try:
        status = os.stat(path)
    except OSError:
        return unicodedata.normalize("NFD", os.path.realpath(path)).casefold()
    # Some network drives on Windows do not number their files.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
