"""Writes a file whole or not at all."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from knn_conformance.errors import KnncheckError

_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into one that names the file."""
    try:
        yield
    except OSError as error:
        raise KnncheckError(f"cannot write {path}: {error.strerror or error}") from error


def require_writable(folder: Path) -> None:
    """Raise OSError unless a file can be made in the folder, which need not exist yet."""
    whole = folder.absolute()
    # Not tempfile's, which on Windows takes a refusal for a name in use, and tries millions more.
    trial = (
        next(each for each in (whole, *whole.parents) if each.exists()) / f".{os.urandom(8).hex()}.partial"
    )
    trial.touch(exist_ok=False)
    trial.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` when the block ends without an error."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.stem}.{os.getpid()}.partial{target.suffix}")
    with writing(path):
        if path.exists() and not path.is_file():
            yield path  # A device or pipe, such as /dev/stdout, must not be replaced.
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            _move(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)


def _move(scratch: Path, target: Path) -> None:
    if os.name == "nt":
        # No file is replaced while it is open, and virus scanners open each new one for a moment.
        for seconds in _PAUSES:
            with suppress(PermissionError):
                scratch.replace(target)
                return
            time.sleep(seconds)
    elif target.exists():
        scratch.chmod(target.stat().st_mode)
    scratch.replace(target)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
