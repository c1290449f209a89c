"""Stands between knncheck and a candidate, so that no process outlives either of them.

    python -I -S keeper.py LIFELINE REPORT PROGRAM [ARGUMENT...]

It starts the program on its own standard streams, and waits until the program ends or the descriptor
LIFELINE becomes readable, as it does however knncheck dies. Then it kills all that the program started.
To the descriptor REPORT it writes `+` once it is itself ready, and then the program's exit status, or why
the program could not be run.

It must lead a process group of its own. Every run waits for it to start, so it imports very little.
"""

import os
import select
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int, report: int, argv: list[str]) -> None:
    os.set_inheritable(lifeline, False)
    os.set_inheritable(report, False)
    _adopt_orphans()
    signals = _signals_as_bytes()
    os.write(report, b"+")
    try:
        program = os.posix_spawnp(argv[0], argv, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    except OSError as error:
        os.write(report, str(error.strerror).encode())
        return
    try:
        os.closerange(0, 3)  # Only the program holds the wire, so each side sees the other close it.
        status = _wait(program, lifeline, signals)
        if status is None:
            os.kill(program, signal.SIGKILL)
        else:
            os.write(report, b"%d" % status)
    except Exception as error:  # Unreported, it would pass for the program's own death.
        os.write(report, f"knncheck's keeper failed: {error!r}".encode())
    finally:
        try:
            _kill_descendants()
        finally:
            os.killpg(os.getpid(), signal.SIGKILL)


def _adopt_orphans() -> None:
    """On Linux a descendant whose parent ends becomes our child, even if it left the process group."""
    if sys.platform == "linux":
        try:
            import ctypes
        except ImportError:
            return
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _signals_as_bytes() -> int:
    """A descriptor that yields the number of each signal, so that one wait covers signals and pipes."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    return reader


def _wait(program: int, lifeline: int, signals: int) -> int | None:
    """The program's exit status, or None once we are told to stop it."""
    lifeline = os.dup(lifeline)  # `select` takes only low numbers.
    while True:
        ready, _, _ = select.select([lifeline, signals], [], [])
        received = set(os.read(signals, 4096)) if signals in ready else set()
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == program:
                return os.waitstatus_to_exitcode(ended[1])
        if lifeline in ready or received - {signal.SIGCHLD}:
            return None


def _kill_descendants() -> None:
    """Kill our children, then theirs, which we inherit, until there are none."""
    while sys.platform == "linux":
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        children = [int(name) for name in os.listdir("/proc") if _is_our_child(name)]  # noqa: PTH208
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)
        if not children:
            return


def _is_our_child(name: str) -> bool:
    if not name.isdigit():
        return False
    try:
        os.waitid(os.P_PID, int(name), os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
