"""How far long work has come, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

QUIET_SECONDS = 2.0
TERMINAL_INTERVAL = 0.1
LOG_INTERVAL = 10.0


@contextmanager
def progress(total: int | None, noun: str = "cases") -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number done so far. It shows on stderr once the work proves long."""
    live = sys.stderr.isatty()
    started = time.monotonic()
    interval = TERMINAL_INTERVAL if live else LOG_INTERVAL
    due = started + max(QUIET_SECONDS, interval)
    width = 0

    def update(done: int) -> None:
        nonlocal due, width
        now = time.monotonic()
        if now < due:
            return
        due = now + interval
        share = f" of {total:,} {noun} ({done / total:.0%})" if total else f" {noun}"
        line = f"knncheck: {done:,}{share} in {now - started:.0f} s"
        width = max(width, len(line))
        _show(f"\r{line:{width}}" if live else f"{line}\n")

    try:
        yield update
    finally:
        if live and width:
            _show(f"\r{'':{width}}\r")


def _show(text: str) -> None:
    with suppress(OSError):  # The work is worth more than its progress, as when the terminal has closed.
        print(text, end="", file=sys.stderr, flush=True)
