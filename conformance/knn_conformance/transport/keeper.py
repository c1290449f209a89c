"""Stands between knncheck and a candidate, so that no process outlives either of them.

    python -I -S keeper.py LIFELINE REPORT LIBRARIES PROGRAM [ARGUMENT...]

It starts the program on its own standard streams, and waits until the program ends or the descriptor
LIFELINE becomes readable, as it does however knncheck dies. Then it kills all that the program started.
To the descriptor REPORT it writes `+` once it is itself ready, and then the program's exit status, or why
the program could not be run.

On Linux, LIBRARIES is empty: the system makes every orphan our child. Elsewhere descendants must be searched
for, and it is the folder that holds psutil.

It must lead a process group of its own. Every run waits for it to start, so it imports very little.
"""

import os
import select
import signal
import sys
import time

TYPE_CHECKING = False  # Importing it from typing would take longer than all else here.
if TYPE_CHECKING:
    import psutil

assert sys.platform != "win32"

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_BETWEEN_SEARCHES = 0.5
_SECONDS_TO_DIE = 4.0


def main(lifeline: int, report: int, libraries: str, argv: list[str]) -> None:
    os.set_inheritable(lifeline, False)
    os.set_inheritable(report, False)
    family = _Searched(libraries) if libraries else _Adopted()
    signals = _signals_as_bytes()
    os.write(report, b"+")
    try:
        program = os.posix_spawnp(argv[0], argv, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    except OSError as error:
        os.write(report, str(error.strerror).encode())
        return
    try:
        os.closerange(0, 3)  # Only the program holds the wire, so each side sees the other close it.
        status = _wait(program, lifeline, signals, family)
        if status is None:
            os.kill(program, signal.SIGKILL)
        else:
            os.write(report, b"%d" % status)
    except Exception as error:  # Unreported, it would pass for the program's own death.
        os.write(report, f"knncheck's keeper failed: {error!r}".encode())
    finally:
        try:
            family.kill()
        finally:
            os.killpg(os.getpid(), signal.SIGKILL)


class _Adopted:
    """On Linux a descendant whose parent ends becomes our child, even if it left the process group."""

    seconds_between_looks = None

    def __init__(self) -> None:
        try:
            import ctypes
        except ImportError:
            return
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))

    def look(self) -> None:
        pass

    def kill(self) -> None:
        """Kill our children, then theirs, which we inherit, until there are none."""
        while True:
            try:
                os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            children = [int(name) for name in os.listdir("/proc") if self._is_child(name)]  # noqa: PTH208
            for child in children:
                os.kill(child, signal.SIGKILL)
            for child in children:
                os.waitpid(child, 0)
            if not children:
                return

    @staticmethod
    def _is_child(name: str) -> bool:
        if not name.isdigit():
            return False
        try:
            os.waitid(os.P_PID, int(name), os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return False
        return True


class _Searched:
    """A descendant is in our session, or inherited our mark, or was seen as the child of another."""

    seconds_between_looks = _SECONDS_BETWEEN_SEARCHES

    def __init__(self, libraries: str) -> None:
        sys.path.append(libraries)
        import psutil

        self._psutil = psutil
        self._keeper = psutil.Process()
        self._known: set[psutil.Process] = (
            set()
        )  # Each knows its start, so a reused number is not taken for it.
        self._mark = f"KNNCHECK_KEEPER_{os.urandom(8).hex()}"
        os.environ[self._mark] = "1"

    def look(self) -> None:
        self._known = {each for each in self._known if each.is_running()}
        self._known.update(self._keeper.children(recursive=True))

    def kill(self) -> None:
        """Each is stopped as it is found, so that none starts another or leaves one an orphan meanwhile."""
        self.look()
        stopped = {self._keeper}
        while found := {each for each in self._psutil.process_iter() if self._is_ours(each)} - stopped:
            self._signal(found, signal.SIGSTOP)
            self._known |= found
            stopped |= found
        stopped.remove(self._keeper)
        self._signal(stopped, signal.SIGKILL)
        # Until they have gone, they hold their files and ports. They are not our children, to wait for.
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while any(map(self._is_alive, stopped)) and time.monotonic() < deadline:
            time.sleep(0.005)

    def _is_alive(self, process: "psutil.Process") -> bool:
        try:
            return bool(process.is_running() and process.status() != self._psutil.STATUS_ZOMBIE)
        except self._psutil.Error:
            return False

    def _is_ours(self, process: "psutil.Process") -> bool:
        try:
            if process in self._known or os.getsid(process.pid) == self._keeper.pid:
                return True
            is_younger = process.create_time() >= self._keeper.create_time()
            return is_younger and (process.parent() in self._known or self._mark in process.environ())
        except (OSError, self._psutil.Error):
            return False

    def _signal(self, processes: "set[psutil.Process]", number: int) -> None:
        for process in processes:
            try:  # noqa: SIM105 (contextlib is slow to import)
                process.send_signal(number)
            except self._psutil.Error:
                pass


def _signals_as_bytes() -> int:
    """A descriptor that yields the number of each signal, so that one wait covers signals and pipes."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    return reader


def _wait(program: int, lifeline: int, signals: int, family: _Adopted | _Searched) -> int | None:
    """The program's exit status, or None once we are told to stop it."""
    lifeline = os.dup(lifeline)  # `select` takes only low numbers.
    while True:
        ready, _, _ = select.select([lifeline, signals], [], [], family.seconds_between_looks)
        family.look()
        received = set(os.read(signals, 4096)) if signals in ready else set()
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == program:
                return os.waitstatus_to_exitcode(ended[1])
        if lifeline in ready or received - {signal.SIGCHLD}:
            return None


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4:])
