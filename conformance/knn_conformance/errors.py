"""The error that ends a command with no verdict."""

import os
from collections.abc import Iterable


class KnncheckError(Exception):
    """Something the user can mend. The command line prints it with no traceback and exits 2."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message if hint is None else f"{message}\n  hint: {hint}")


def system_failure(error: OSError) -> KnncheckError:
    """The error for something that the system refused, where no caller could say more."""
    cause = error.strerror or str(error)
    try:
        os.getcwd()  # noqa: PTH109
    except OSError:
        return KnncheckError("the current folder no longer exists")
    hint = "set TMPDIR to a folder with room to write" if "temporary directory" in cause else None
    return KnncheckError(f"{error.filename}: {cause}" if error.filename else cause, hint)


def unknown(what: str, given: object, choices: Iterable[str]) -> KnncheckError:
    """The error for a name that is not among the choices, with the nearest one that is."""
    from difflib import get_close_matches

    known = list(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = [by_lower_case[match] for match in get_close_matches(str(given).lower(), by_lower_case, 1, 0.5)]
    listing = f"choose from {', '.join(known)}"
    hint = f"did you mean {nearest[0]!r}? ({listing})" if nearest else listing
    return KnncheckError(f"unknown {what} {given!r}", hint)
