"""Writes a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knn_conformance.errors import KnncheckError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into one that names the file."""
    try:
        yield
    except OSError as error:
        raise KnncheckError(f"cannot write {path}: {error.strerror or error}") from error


def require_writable(folder: Path) -> None:
    """Raise OSError unless a file can be made in the folder, which need not exist yet."""
    from tempfile import TemporaryFile

    whole = folder.absolute()
    TemporaryFile(dir=next(each for each in (whole, *whole.parents) if each.exists())).close()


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
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())
