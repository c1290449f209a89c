"""Lets Ctrl-C, or a CI service's timeout, end a command's search and leave it time to save what it found."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# CI services send a second signal soon after the first. Only a person sends a third.
_MOST_SIGNALS = 3


class Interruption(ExitStack):
    """Within this block a signal is only noted, except in the part where it is `allowed`."""

    def __init__(self) -> None:
        super().__init__()
        self.signals: list[signal.Signals] = []
        self._is_allowed = False

    def __enter__(self) -> "Interruption":
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                    self.callback(signal.signal, number, signal.signal(number, self._receive))
        return self

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """A signal ends this block at once, and the code after it goes on."""
        self._is_allowed = True
        try:
            yield
        except KeyboardInterrupt:
            self.signals = self.signals or [signal.SIGINT]
        finally:
            self._is_allowed = False

    @property
    def reason(self) -> str | None:
        return f"interrupted by {self.signals[0].name}" if self.signals else None

    def status(self, passed: bool) -> int:
        return 128 + self.signals[0] if self.signals else int(not passed)

    def without_verdict(self) -> int:
        """Say that nothing had failed, which is no pass, and return the exit status."""
        with suppress(OSError):
            print(f"knncheck: {self.reason} before any new failure, so there is no verdict", file=sys.stderr)
        return self.status(passed=False)

    def _receive(self, number: int, _: object) -> None:
        self.signals.append(signal.Signals(number))
        if self._is_allowed or len(self.signals) >= _MOST_SIGNALS:
            self._is_allowed = False
            raise KeyboardInterrupt
