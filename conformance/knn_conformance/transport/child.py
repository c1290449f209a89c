"""One child process: lines in and out within a deadline and bounded memory, and a certain end."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from knn_conformance.errors import KnncheckError
from knn_conformance.transport.launch import Launch
from knn_conformance.transport.wire import MAX_LINE_BYTES, WireError

MAX_STDERR_BYTES = 4096
_KEEPER = Path(__file__).with_name("keeper.py")
_PIPE_BYTES = 2**20
_CHUNK = 2**16
_SECONDS_TO_DIE = 5.0
_SECONDS_FOR_A_STATUS = 1.0


class Ended(Exception):
    """The child can send no more. The message completes "it ..."."""


class NotRun(Exception):
    """The system did not run the program, which is no fault of the program's."""


class Late(Exception):
    """The deadline passed. The message says how far the child had got, or is empty."""


def _private_pipe() -> tuple[int, int]:
    """A pipe that cannot be taken for a standard stream, even where one of ours is closed."""
    import fcntl

    ends = os.pipe()
    try:
        reader, writer = (fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3) for end in ends)
    finally:
        for end in ends:
            os.close(end)
    return reader, writer


class Child:
    """A program's process, under a keeper. Call `kill` in the end, whatever happened."""

    def __init__(self, launch: Launch) -> None:
        if os.name != "posix":
            raise KnncheckError("candidates run on Linux and macOS only", "on Windows, run knncheck in WSL")
        self._program = launch.argv[0]
        self._unsent = memoryview(b"")
        self._received = bytearray()
        self._line_end = -1
        self._stderr = b""
        self._new_stderr = 0
        self._report = b""

        lifeline, self._lifeline = _private_pipe()
        self._reports, report = _private_pipe()
        try:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(lifeline), str(report), *launch.argv],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=launch.cwd,
                env={**os.environ, **launch.env} if launch.env else None,
                pass_fds=(lifeline, report),
                start_new_session=True,
            )
        except BaseException:
            os.close(self._lifeline)
            os.close(self._reports)
            raise
        finally:
            os.close(lifeline)
            os.close(report)

        assert self._keeper.stdin and self._keeper.stdout and self._keeper.stderr
        self._streams = (self._keeper.stdin, self._keeper.stdout, self._keeper.stderr)
        self._input, self._output, self._errors = (stream.fileno() for stream in self._streams)
        self._selector = selectors.PollSelector()  # It needs no descriptor, so cannot fail here.
        self._watched: dict[int, Callable[[], None]] = {}
        for descriptor in (self._input, self._output, self._errors, self._reports):
            os.set_blocking(descriptor, False)
        with suppress(OSError, AttributeError):  # Only Linux can, and it only saves time on long lines.
            import fcntl

            for descriptor in (self._input, self._output):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._watch(self._output, self._read_output)
        self._watch(self._errors, self._read_errors)
        self._watch(self._reports, self._read_report)

    def send(self, line: bytes) -> None:
        """Write what fits in the pipe. `receive` writes the rest."""
        self._unwatch(self._input)
        self._unsent = memoryview(line)
        self._write_input()
        if self._unsent:
            self._watch(self._input, self._write_input, selectors.EVENT_WRITE)

    def receive(self, seconds: float) -> bytes:
        """The next line that is not blank. Raises Ended, Late, NotRun or WireError."""
        if not self._pump(seconds, self._has_answered):
            if self._unsent:
                raise Late("it had not read the whole request")
            raise Late(f"it had sent {len(self._received):,} bytes and no line end" if self._received else "")
        if self._line_end > MAX_LINE_BYTES or self._is_flooding():
            raise WireError(f"more than {MAX_LINE_BYTES >> 20} MiB in answer to one request")
        if self._line_end < 0:
            raise Ended(self._how_it_ended() + (" in the middle of a line" if self._received else ""))
        line = bytes(memoryview(self._received)[: self._line_end])
        self._received = self._received[self._line_end :].lstrip()
        self._line_end = self._received.find(b"\n")
        return line

    @property
    def unread(self) -> bytes:
        """The first line of whatever it has sent beyond the lines received."""
        return bytes(self._received[:_CHUNK].partition(b"\n")[0])

    def new_stderr(self) -> str:
        """The end of its standard error since this was last asked."""
        self._read_errors()
        count, self._new_stderr = self._new_stderr, 0
        return self._stderr[-count:].decode("utf-8", "replace") if count else ""

    @property
    def last_stderr(self) -> str:
        return self._stderr.decode("utf-8", "replace")

    def end_input(self, seconds: float) -> None:
        """Close its input, and wait until it exits or sends another line."""
        self._unwatch(self._input)
        self._streams[0].close()
        self._pump(seconds, lambda: self._has_spoken() or self._has_exited())
        self._read_output()

    def exit_status(self, seconds: float) -> int | None:
        """Close its input and wait for it to exit. None if it did not run, or did not end in time."""
        self.end_input(0)
        self._pump(seconds, lambda: self._has_exited() or self._is_flooding())
        return int(self._report[1:]) if self._report.lstrip(b"+-").isdigit() else None

    def kill(self) -> None:
        """End it and all that it started. What it last wrote to standard error stays readable."""
        try:
            self._unwatch(self._input)
            self._unwatch(self._output)
            with suppress(BrokenPipeError):
                os.write(self._lifeline, b".")  # Closing is not enough if this process has forked.
            self._pump(_SECONDS_TO_DIE, self._has_exited)
            self._read_errors()
            # For a keeper that was itself killed. Until `wait`, no other group can have this number.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._keeper.pid, signal.SIGKILL)
            self._keeper.wait()
        finally:
            os.close(self._lifeline)
            os.close(self._reports)
            self._selector.close()
            for stream in self._streams:
                stream.close()

    def _has_exited(self) -> bool:
        return self._reports not in self._watched

    def _has_spoken(self) -> bool:
        return self._line_end >= 0 or self._is_flooding()

    def _is_flooding(self) -> bool:
        return len(self._received) - _CHUNK > MAX_LINE_BYTES

    def _has_answered(self) -> bool:
        if (self._line_end >= 0 and not self._unsent) or self._is_flooding():
            return True
        if self._has_exited():
            # Its last words may still be in the pipe, which a process out of our reach may hold open.
            before = len(self._received)
            self._read_output()
            return len(self._received) == before or self._has_spoken()
        return self._output not in self._watched

    def _how_it_ended(self) -> str:
        self._pump(_SECONDS_FOR_A_STATUS, self._has_exited)
        if not self._report:
            raise NotRun(f"knncheck's keeper did not start: {self.last_stderr.strip()[-200:]}")
        report = self._report[1:].decode("utf-8", "replace")
        if not report:
            return "was killed" if self._has_exited() else "closed its standard output"
        if report.isdigit():
            return f"exited with status {report}"
        if report.startswith("-"):
            names = {-number: number.name for number in signal.Signals}
            return f"was killed by signal {names.get(int(report), report[1:])}"
        raise NotRun(f"{self._program}: {report}")

    def _pump(self, seconds: float, done: Callable[[], bool]) -> bool:
        """Move bytes until `done`, or return False when the time is up."""
        deadline = time.monotonic() + seconds
        while not done():
            remaining = deadline - time.monotonic()
            # One last look when the time is up: it may be this process that was held up.
            for key, _ in self._selector.select(min(remaining, 3600)):
                self._watched[key.fd]()
            if remaining <= 0:
                return done()
        return True

    def _watch(self, descriptor: int, serve: Callable[[], None], event: int = selectors.EVENT_READ) -> None:
        self._selector.register(descriptor, event)
        self._watched[descriptor] = serve

    def _unwatch(self, descriptor: int) -> None:
        if self._watched.pop(descriptor, None):
            self._selector.unregister(descriptor)

    def _write_input(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # Its output will tell what became of it.
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._unwatch(self._input)

    def _read(self, descriptor: int) -> bytes:
        if descriptor not in self._watched:
            return b""
        try:
            chunk = os.read(descriptor, _CHUNK)
        except BlockingIOError:
            return b""
        if not chunk:
            self._unwatch(descriptor)
        return chunk

    def _read_output(self) -> None:
        chunk = self._read(self._output)
        searched = len(self._received)
        self._received += chunk if searched else chunk.lstrip()
        if self._line_end < 0:
            self._line_end = self._received.find(b"\n", searched)

    def _read_errors(self) -> None:
        chunk = self._read(self._errors)
        self._stderr = (self._stderr + chunk)[-MAX_STDERR_BYTES:]
        self._new_stderr += len(chunk)

    def _read_report(self) -> None:
        self._report += self._read(self._reports)
