"""Opens text as people save it, and gives DuckDB a place to find it as plain UTF-8."""

import codecs
import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from knn_conformance.bulk.files.source import Request
from knn_conformance.errors import KnncheckError


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "backslashreplace"), error.end


codecs.register_error("knncheck-windows-1252", _as_windows_1252)


@contextmanager
def decoded(request: Request) -> Iterator[TextIO]:
    """Excel writes UTF-8, UTF-16 with a byte order mark, or Windows-1252."""
    opener = gzip.open if request.gzipped else open
    try:
        with opener(request.path, "rb") as raw:
            wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding, errors = ("utf-16", "strict") if wide else ("utf-8-sig", "knncheck-windows-1252")
        with opener(request.path, "rt", encoding=encoding, errors=errors) as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise KnncheckError(f"{request.path} is truncated or damaged: {error}") from error


@contextmanager
def scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="knncheck-") as folder:
        yield Path(folder, "rows")
