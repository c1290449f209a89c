"""All that the transport asks of a platform."""

from typing import Protocol

CHUNK = 2**16
PIPE_BYTES = 2**20
SECONDS_TO_DIE = 5.0


class NotRun(Exception):
    """The system did not run the program, which is no fault of the program's."""


class Process(Protocol):
    """A program on three pipes. It and all that it starts end when we do, however we end."""

    @property
    def is_sending(self) -> bool:
        """A part of what was sent has not yet fitted in its pipe."""

    @property
    def has_output(self) -> bool:
        """Its standard output is still open."""

    @property
    def has_exited(self) -> bool: ...

    @property
    def status(self) -> int | None:
        """None until it has run and exited."""

    def send(self, data: bytes) -> None:
        """Begin to write to its standard input, without waiting. `exchange` goes on with it."""

    def exchange(self, seconds: float) -> tuple[bytes, bytes]:
        """Wait at most so long for a change. Returns up to CHUNK bytes each of its output and its errors."""

    def close_input(self) -> None: ...

    def ending(self, stderr: str) -> str | None:
        """How it ended, completing "it ...", or None while it runs. Raises NotRun."""

    def stop(self) -> None:
        """Begin to end it and all that it started. From now on `exchange` brings only its errors."""

    def close(self) -> None:
        """Give up all that it holds. It follows `stop`."""
