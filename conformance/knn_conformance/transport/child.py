"""One child process: lines in and out within a deadline and bounded memory, and a certain end."""

import sys
import time
from collections.abc import Callable

from knn_conformance.transport.launch import Launch
from knn_conformance.transport.process import CHUNK, SECONDS_TO_DIE, NotRun, Process
from knn_conformance.transport.wire import MAX_LINE_BYTES, WireError

if sys.platform == "win32":
    from knn_conformance.transport.windows_process import WindowsProcess as _start
else:
    from knn_conformance.transport.posix_process import PosixProcess as _start

__all__ = ["Child", "Ended", "Late", "NotRun"]

MAX_STDERR_BYTES = 4096
_SECONDS_FOR_A_STATUS = 1.0


class Ended(Exception):
    """The child can send no more. The message completes "it ..."."""


class Late(Exception):
    """The deadline passed. The message says how far the child had got, or is empty."""


class Child:
    """A program that is spoken to in lines. Call `kill` in the end, whatever happened."""

    def __init__(self, launch: Launch) -> None:
        self._received = bytearray()
        self._line_end = -1
        self._stderr = b""
        self._new_stderr = 0
        self._process: Process = _start(launch)

    def send(self, line: bytes) -> None:
        """Write what fits in the pipe. `receive` writes the rest."""
        self._process.send(line)

    def receive(self, seconds: float) -> bytes:
        """The next line that is not blank. Raises Ended, Late, NotRun or WireError."""
        if not self._pump(seconds, self._has_answered):
            if self._process.is_sending:
                raise Late("it had not read the whole request")
            raise Late(f"it had sent {len(self._received):,} bytes and no line end" if self._received else "")
        if self._line_end > MAX_LINE_BYTES or self._is_flooding():
            raise WireError(f"more than {MAX_LINE_BYTES >> 20} MiB in answer to one request")
        if self._line_end < 0:
            self._pump(_SECONDS_FOR_A_STATUS, lambda: self._process.has_exited)
            ending = self._process.ending(self.last_stderr) or "closed its standard output"
            raise Ended(ending + (" in the middle of a line" if self._received else ""))
        line = bytes(memoryview(self._received)[: self._line_end])
        self._received = self._received[self._line_end :].lstrip()
        self._line_end = self._received.find(b"\n")
        return line

    @property
    def unread(self) -> bytes:
        """The first line of whatever it has sent beyond the lines received."""
        return bytes(self._received[:CHUNK].partition(b"\n")[0])

    def new_stderr(self) -> str:
        """The end of its standard error since this was last asked."""
        self._exchange(0)
        count, self._new_stderr = self._new_stderr, 0
        return _as_text(self._stderr[-count:]) if count else ""

    @property
    def last_stderr(self) -> str:
        return _as_text(self._stderr)

    def end_input(self, seconds: float) -> None:
        """Close its input, and wait until it exits or sends another line."""
        self._process.close_input()
        self._pump(seconds, lambda: self._has_spoken() or self._process.has_exited)
        self._exchange(0)

    def exit_status(self, seconds: float) -> int | None:
        """Close its input and wait for it to exit. None if it did not run, or did not end in time."""
        self._process.close_input()
        self._pump(seconds, lambda: self._process.has_exited or self._is_flooding())
        return self._process.status

    def kill(self) -> None:
        """End it and all that it started. What it last wrote to standard error stays readable."""
        try:
            self._process.stop()
            self._pump(SECONDS_TO_DIE, lambda: self._process.has_exited)
            self._exchange(0)
        finally:
            self._process.close()

    def _has_spoken(self) -> bool:
        return self._line_end >= 0 or self._is_flooding()

    def _is_flooding(self) -> bool:
        return len(self._received) - CHUNK > MAX_LINE_BYTES

    def _has_answered(self) -> bool:
        if (self._line_end >= 0 and not self._process.is_sending) or self._is_flooding():
            return True
        if self._process.has_exited:
            # Its last words may still be in the pipe, which a process out of our reach may hold open.
            before = len(self._received)
            self._exchange(0)
            return len(self._received) == before or self._has_spoken()
        return not self._process.has_output

    def _pump(self, seconds: float, done: Callable[[], bool]) -> bool:
        """Move bytes until `done`, or return False when the time is up."""
        deadline = time.monotonic() + seconds
        while not done():
            remaining = deadline - time.monotonic()
            self._exchange(remaining)  # One last look when the time is up: we may be the one held up.
            if remaining <= 0:
                return done()
        return True

    def _exchange(self, seconds: float) -> None:
        output, errors = self._process.exchange(seconds)
        if output:
            searched = len(self._received)
            self._received += output if searched else output.lstrip()
            if self._line_end < 0:
                self._line_end = self._received.find(b"\n", searched)
        if errors:
            self._stderr = (self._stderr + errors)[-MAX_STDERR_BYTES:]
            self._new_stderr += len(errors)


def _as_text(stderr: bytes) -> str:
    return stderr.decode("utf-8", "replace").replace("\r\n", "\n")
