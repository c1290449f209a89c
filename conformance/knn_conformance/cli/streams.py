"""Standard output and error as every command sees them: text is escaped, and a failed write is no crash.

Documents for programs to read (JSON, scripts, the protocol) go to a stream's `buffer`, which changes no byte.
"""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import TerminalCode, inert

_IS_WINDOWS = sys.platform == "win32"


class OutputLost(KnncheckError):
    def __init__(self, stream_name: str, cause: OSError) -> None:
        super().__init__(f"cannot write to {stream_name}: {cause.strerror or cause}")
        self.reader_left = isinstance(cause, BrokenPipeError) or (_IS_WINDOWS and cause.errno == errno.EINVAL)


class GuardedStream(io.TextIOBase):
    """Text that cannot be written is dropped, so that the command still writes its files."""

    def __init__(self, stream: TextIO | None, name: str) -> None:
        self._stream = stream
        self._name = name
        self._unfinished = ""
        self._lost: OutputLost | None = None
        self.buffer = _DocumentStream(self)

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return getattr(self._stream, "encoding", None) or "utf-8"

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def fileno(self) -> int:
        return self._open_stream().fileno()

    def write(self, text: str) -> int:
        if isinstance(text, TerminalCode):
            self.flush()
            self._send(text)
        elif text.startswith("\r") and not self._unfinished and self.isatty():
            # A progress line that redraws itself. No message starts with text that others wrote.
            self._send("\r" + inert(text.strip("\r")) + "\r" * text.endswith("\r"))
        else:
            # Whole lines are escaped, since a CI command could be split between two writes.
            lines, end, self._unfinished = (self._unfinished + text).rpartition("\n")
            self._send(inert(lines + end))
        return len(text)

    def flush(self) -> None:
        text, self._unfinished = self._unfinished, ""
        self._send(inert(text))

    def write_bytes(self, data: bytes) -> None:
        """Raises OutputLost, since a part of a document is of no use."""
        self.flush()
        self._send(data)
        self.require_written()

    def require_written(self) -> None:
        self.flush()
        if self._lost:
            raise self._lost

    def _open_stream(self) -> TextIO:
        if self._stream is None:
            raise OSError("it is closed")
        return self._stream

    def _send(self, data: str | bytes) -> None:
        if self._lost or not data:
            return
        try:
            stream = self._open_stream()
            if isinstance(data, str):
                stream.write(data.encode(self.encoding, "backslashreplace").decode(self.encoding))
            else:
                while data:  # Under `python -u` a write may take only a part.
                    data = data[stream.buffer.write(data) :]
            stream.flush()
        except OSError as error:
            self._lost = OutputLost(self._name, error)
            # Python flushes again as it exits, and would replace our status with its own.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())


class _DocumentStream(io.BufferedIOBase):
    def __init__(self, stream: GuardedStream) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        self._stream.write_bytes(bytes(data))
        return len(data)


@contextmanager
def guarded_streams() -> Iterator[GuardedStream]:
    """Guard `sys.stdout` and `sys.stderr` for the length of the block, and yield the first."""
    _occupy_closed_descriptors()
    if _IS_WINDOWS:
        _write_as_elsewhere()
    output, errors = GuardedStream(sys.stdout, "standard output"), GuardedStream(sys.stderr, "standard error")
    with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
        try:
            yield output
        finally:
            output.flush()
            errors.flush()


def _write_as_elsewhere() -> None:
    """Left alone, Windows shows colours as codes, and gives a pipe or file a local code page and CRLF."""
    encoding = None if os.environ.get("PYTHONIOENCODING") else "utf-8"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding=encoding, errors=stream.errors, newline="\n")
    if sys.stdout is not None and sys.stdout.isatty():
        import colorama

        colorama.just_fix_windows_console()


def _occupy_closed_descriptors() -> None:
    """Otherwise the next file or pipe takes the number, and receives whatever a library prints."""
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
