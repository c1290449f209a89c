"""A `Process` on Windows: the program runs in a job, on pipes that we use without waiting.

Windows kills all that is in the job when its last handle closes, as ours does however we end.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import ntsecuritycon
import pywintypes
import win32con
import win32event
import win32file
import win32job
import win32pipe
import win32process

from knn_conformance.paths import has_folder
from knn_conformance.transport.launch import Launch
from knn_conformance.transport.process import CHUNK, PIPE_BYTES, SECONDS_TO_DIE

assert sys.platform == "win32"

_BATCH_SUFFIXES = (".bat", ".cmd")
_PROGRAM_SUFFIXES = (".com", ".exe", *_BATCH_SUFFIXES)
_LONGEST_WAIT = 0.1  # Python sees Ctrl-C only between waits.
_FIRST_FAULT = 0x80000000  # From here up, a status is the code of the exception that ended the program.
# In a group of its own, our Ctrl-C does not reach it and pass for its crash.
_CREATION_FLAGS = (
    win32con.CREATE_SUSPENDED | win32con.CREATE_NEW_PROCESS_GROUP | win32con.CREATE_UNICODE_ENVIRONMENT
)


@contextmanager
def _as_os_error(subject: str) -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        raise OSError(f"{subject}: {error.strerror}") from None


class _Pipe:
    """Our end of a pipe, with at most one operation under way. The program's end is an ordinary one."""

    def __init__(self, size: int) -> None:
        self._name = rf"\\.\pipe\knncheck-{os.urandom(16).hex()}"
        access = win32pipe.PIPE_ACCESS_DUPLEX | win32file.FILE_FLAG_OVERLAPPED
        mode = win32pipe.PIPE_REJECT_REMOTE_CLIENTS
        self._handle: Any = win32pipe.CreateNamedPipe(self._name, access, mode, 1, size, size, 0, None)
        self._operation = pywintypes.OVERLAPPED()
        self._operation.hEvent = self.event = win32event.CreateEvent(None, True, True, None)
        self._buffer: object = None  # Windows uses it until the operation ends.
        self.is_open = True

    def other_end(self, access: int) -> Any:
        inherited = pywintypes.SECURITY_ATTRIBUTES()
        inherited.bInheritHandle = True
        access |= ntsecuritycon.FILE_READ_ATTRIBUTES | ntsecuritycon.FILE_WRITE_ATTRIBUTES
        return win32file.CreateFile(self._name, access, 0, inherited, win32file.OPEN_EXISTING, 0, None)

    @property
    def is_busy(self) -> bool:
        return not _is_set(self.event)

    def write(self, data: bytes) -> None:
        self._cancel()
        with suppress(pywintypes.error):  # Its output will tell what became of it.
            self._begin(win32file.WriteFile, data)

    def read(self) -> bytes:
        """What has arrived. If nothing has, `event` is set once something does."""
        if not self.is_open:
            return b""
        try:
            if count := min(win32pipe.PeekNamedPipe(self._handle, 0)[1], CHUNK):
                self._cancel()
                self._begin(win32file.ReadFile, buffer := bytearray(count))
                return bytes(buffer[: win32file.GetOverlappedResult(self._handle, self._operation, True)])
            if not self.is_busy:  # A read of no bytes ends when there are some.
                self._begin(win32file.ReadFile, bytearray())
        except pywintypes.error:
            self.close()
        return b""

    def close(self) -> None:
        self._cancel()
        self.is_open = False
        self._handle.Close()

    def _begin(self, transfer: Callable[[Any, Any, Any], object], buffer: bytes | bytearray) -> None:
        self._buffer = buffer
        try:
            transfer(self._handle, buffer, self._operation)
        except pywintypes.error:
            win32event.SetEvent(self.event)  # Nothing is under way.
            raise

    def _cancel(self) -> None:
        if self.is_busy:
            win32file.CancelIo(self._handle)
            win32event.WaitForSingleObject(self.event, round(SECONDS_TO_DIE * 1000))


def _is_set(handle: Any) -> bool:
    return bool(win32event.WaitForSingleObject(handle, 0) == win32event.WAIT_OBJECT_0)


def _new_job() -> Any:
    job = win32job.CreateJobObject(None, "")
    kind = win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    # Without the second, a crash would wait for someone to close its dialog.
    limits["BasicLimitInformation"]["LimitFlags"] = (
        win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
    )
    win32job.SetInformationJobObject(job, kind, limits)
    return job


def _find_program(name: str, folder: Path, environment: Mapping[str, str]) -> Path:
    """As a shell in that folder would. Windows itself looks in our folder, and only for an .exe."""
    on_path = [] if has_folder(name) else [each.strip('"') for each in os.get_exec_path(environment) if each]
    suffixes = ("",) if name.lower().endswith(_PROGRAM_SUFFIXES) else _PROGRAM_SUFFIXES
    places = (folder / each / (name + suffix) for each in (*on_path, ".") for suffix in suffixes)
    if found := next(filter(os.path.isfile, places), None):
        return Path(os.path.normpath(found))
    if os.path.isfile(folder / name):  # noqa: PTH113 (never raises)
        raise OSError(f"{name}: Windows runs only {', '.join(_PROGRAM_SUFFIXES)} files; name its interpreter")
    raise OSError(f"{name}: No such file or directory")


def _command_line(program: Path, arguments: tuple[str, ...]) -> str:
    words = (str(program), *arguments)
    if program.suffix.lower() not in _BATCH_SUFFIXES:
        return subprocess.list2cmdline(words)
    # A batch file, such as npx, runs under cmd, which would act on an & or a | outside quotes.
    if unsafe := [word for word in words if re.search(r'["%\r\n]', word)]:
        raise OSError(f"{program.name}: a batch file cannot be given {unsafe[0]!r} unchanged")
    quoted = (
        word if re.fullmatch(r"[\w./\\:+@-]+", word) else '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
        for word in words
    )
    return f'"{os.environ["COMSPEC"]}" /d /v:off /s /c "{" ".join(quoted)}"'


class WindowsProcess:
    def __init__(self, launch: Launch) -> None:
        if any("\0" in word for word in launch.argv):
            raise ValueError("embedded null byte")
        folder = (launch.cwd or Path()).resolve(strict=True)
        environment = {**os.environ, **{name.upper(): value for name, value in launch.env.items()}}
        line = _command_line(_find_program(launch.argv[0], folder, environment), launch.argv[1:])
        self.status: int | None = None

        with _as_os_error(launch.argv[0]), ExitStack() as theirs, ExitStack() as ours:
            self._job = _new_job()
            ours.callback(self._job.Close)
            self._input, self._output, self._errors = pipes = list(
                map(_Pipe, (PIPE_BYTES, PIPE_BYTES, CHUNK))
            )
            ends = []
            rights = (win32file.GENERIC_READ, win32file.GENERIC_WRITE, win32file.GENERIC_WRITE)
            for pipe, access in zip(pipes, rights, strict=True):
                ours.callback(pipe.close)
                ends.append(pipe.other_end(access))
                theirs.callback(ends[-1].Close)
            start = win32process.STARTUPINFO()
            start.dwFlags = win32con.STARTF_USESTDHANDLES
            start.hStdInput, start.hStdOutput, start.hStdError = ends
            self._process, thread, _, _ = win32process.CreateProcess(
                None,
                line,
                None,
                None,
                True,
                _CREATION_FLAGS,
                dict(sorted(environment.items())),
                str(folder),
                start,
            )
            theirs.callback(thread.Close)
            ours.callback(self._process.Close)
            try:  # It is in the job before it can start anything.
                win32job.AssignProcessToJobObject(self._job, self._process)
            except BaseException:
                win32process.TerminateProcess(self._process, 1)
                raise
            win32process.ResumeThread(thread)
            self._handles = ours.pop_all()

    @property
    def is_sending(self) -> bool:
        return self._input.is_busy

    @property
    def has_output(self) -> bool:
        return self._output.is_open

    @property
    def has_exited(self) -> bool:
        return self.status is not None

    def send(self, data: bytes) -> None:
        self._input.write(data)

    def exchange(self, seconds: float) -> tuple[bytes, bytes]:
        before = self._state()
        chunks = self._output.read(), self._errors.read()
        events = [pipe.event for pipe in (self._output, self._errors) if pipe.is_open]
        events += [self._input.event] * self.is_sending + [self._process] * (not self.has_exited)
        if events and not any(chunks) and self._state() == before:
            win32event.WaitForMultipleObjects(
                events, False, round(1000 * min(max(seconds, 0), _LONGEST_WAIT))
            )
            chunks = self._output.read(), self._errors.read()
        if not self.has_exited and _is_set(self._process):
            self.status = win32process.GetExitCodeProcess(self._process) % 2**32
            win32job.TerminateJobObject(self._job, 1)
        return chunks

    def close_input(self) -> None:
        self._input.close()

    def ending(self, stderr: str) -> str | None:
        if self.status is None:
            return None
        if self.status >= _FIRST_FAULT:
            return f"ended with the Windows status 0x{self.status:08X}"
        return f"exited with status {self.status}"

    def stop(self) -> None:
        win32job.TerminateJobObject(self._job, 1)
        self._output.close()

    def close(self) -> None:
        # Until they have gone, their files cannot be deleted.
        deadline, kind = time.monotonic() + SECONDS_TO_DIE, win32job.JobObjectBasicAccountingInformation
        with self._handles, suppress(pywintypes.error):
            while win32job.QueryInformationJobObject(self._job, kind)["ActiveProcesses"]:
                if time.monotonic() > deadline:
                    break
                time.sleep(0.005)

    def _state(self) -> tuple[bool, bool]:
        return self.is_sending, self.has_output
