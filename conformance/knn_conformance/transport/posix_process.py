"""A `Process` on Linux and macOS: the program runs under a keeper, on pipes that never block."""

import fcntl
import os
import selectors
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from knn_conformance.transport.launch import Launch
from knn_conformance.transport.process import CHUNK, PIPE_BYTES, NotRun

assert sys.platform != "win32"

_KEEPER = Path(__file__).with_name("keeper.py")
_ADOPTS_ORPHANS = sys.platform == "linux"
# Neither needs a descriptor, so neither can fail to start. Some builds for macOS have no `poll`.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def _private_pipe() -> tuple[int, int]:
    """A pipe that cannot be taken for a standard stream, even where one of ours is closed."""
    ends = os.pipe()
    try:
        reader, writer = (fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3) for end in ends)
    finally:
        for end in ends:
            os.close(end)
    return reader, writer


def _folder_of_psutil() -> str:
    found = find_spec("psutil")
    if found is None or found.origin is None:
        raise OSError("knncheck needs psutil on this platform, and it is not installed")
    return str(Path(found.origin).parent.parent)


class PosixProcess:
    def __init__(self, launch: Launch) -> None:
        self._program = launch.argv[0]
        self._unsent = memoryview(b"")
        self._report = b""

        libraries = "" if _ADOPTS_ORPHANS else _folder_of_psutil()
        lifeline, self._lifeline = _private_pipe()
        self._reports, report = _private_pipe()
        try:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(lifeline), str(report), libraries, *launch.argv],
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
        self._selector = _Selector()
        self._watched: set[int] = set()
        os.set_blocking(self._input, False)
        for descriptor in (self._output, self._errors, self._reports):
            os.set_blocking(descriptor, False)
            self._watch(descriptor, selectors.EVENT_READ)
        if sys.platform == "linux":
            with suppress(OSError):  # It only saves time on long lines.
                for descriptor in (self._input, self._output):
                    fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    @property
    def is_sending(self) -> bool:
        return bool(self._unsent)

    @property
    def has_output(self) -> bool:
        return self._output in self._watched

    @property
    def has_exited(self) -> bool:
        return self._reports not in self._watched

    @property
    def status(self) -> int | None:
        return int(self._report[1:]) if self._report.lstrip(b"+-").isdigit() else None

    def send(self, data: bytes) -> None:
        self._unwatch(self._input)
        self._unsent = memoryview(data)
        self._write()
        if self._unsent:
            self._watch(self._input, selectors.EVENT_WRITE)

    def exchange(self, seconds: float) -> tuple[bytes, bytes]:
        chunks = {}
        for key, _ in self._selector.select(min(seconds, 3600)):
            if key.fd == self._input:
                self._write()
            else:
                chunks[key.fd] = self._read(key.fd)
        self._report += chunks.get(self._reports, b"")
        return chunks.get(self._output, b""), chunks.get(self._errors, b"")

    def close_input(self) -> None:
        self._unwatch(self._input)
        self._streams[0].close()

    def ending(self, stderr: str) -> str | None:
        if not self._report:
            raise NotRun(f"knncheck's keeper did not start: {stderr.strip()[-200:]}")
        report = self._report[1:].decode("utf-8", "replace")
        if not report:
            return "was killed" if self.has_exited else None
        if report.isdigit():
            return f"exited with status {report}"
        if report.startswith("-"):
            names = {-number: number.name for number in signal.Signals}
            return f"was killed by signal {names.get(int(report), report[1:])}"
        raise NotRun(f"{self._program}: {report}")

    def stop(self) -> None:
        self._unwatch(self._input)
        self._unwatch(self._output)
        with suppress(BrokenPipeError):
            os.write(self._lifeline, b".")  # Closing is not enough if this process has forked.

    def close(self) -> None:
        try:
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

    def _watch(self, descriptor: int, event: int) -> None:
        self._selector.register(descriptor, event)
        self._watched.add(descriptor)

    def _unwatch(self, descriptor: int) -> None:
        if descriptor in self._watched:
            self._watched.remove(descriptor)
            self._selector.unregister(descriptor)

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:  # Its output will tell what became of it.
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._unwatch(self._input)

    def _read(self, descriptor: int) -> bytes:
        try:
            chunk = os.read(descriptor, CHUNK)
        except BlockingIOError:
            return b""
        if not chunk:
            self._unwatch(descriptor)
        return chunk
