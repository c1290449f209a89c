"""A candidate in a child process, restarted as often as it dies."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any, Self, TextIO

from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import printable
from knn_conformance.guest.heap import keep_freed_memory
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call
from knn_conformance.transport import messages
from knn_conformance.transport.child import Child, Ended, Late, NotRun
from knn_conformance.transport.launch import Launch
from knn_conformance.transport.wire import WireError, encode, excerpt

TIMEOUT = 10.0
# A correct program in fractions, or a literal port of an n³ definition, needs longer on a large case.
LARGE_TIMEOUT = 120.0
LARGE_ROWS = 200
START_TIMEOUT = 30.0
SECONDS_TO_EXIT = 2.0


class _NoStart(Exception):
    def __init__(self, reason: str, stderr: str = "", ran: bool = True) -> None:
        self.reason, self.stderr, self.ran = reason, stderr, ran


class Session:
    """A `results.Candidate`, as a context manager.

    Entering starts the program and returns at once. The first use waits for its hello, and raises
    KnncheckError if there is none. After that, every failure of the program is a Reply, and only one
    of knncheck or of the system raises.
    """

    works_apart = True
    """It has a process of its own, so `ask` takes `meanwhile`."""

    def __init__(
        self,
        launch: Launch,
        timeout: float | None = None,
        start_timeout: float = START_TIMEOUT,
        trace: TextIO | None = None,
    ) -> None:
        self.launch = launch
        self.timeout = timeout
        self.start_timeout = start_timeout
        self._trace = trace
        self._numbers = count(1)
        self._child: Child | None = None
        self._greeted = False
        self._first_start: messages.Greeting | _NoStart | None = None

    def __enter__(self) -> Self:
        with suppress(_NoStart):  # The first use tries again, and reports it.
            self._spawn()
        keep_freed_memory()
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        if exception_type is None:
            self.finish()
        else:
            self._kill()

    @property
    def name(self) -> str:
        return self._greeting().name or self.launch.name

    @property
    def declared(self) -> Mapping[str, Any]:
        return self._greeting().declared

    @property
    def present(self) -> tuple[str, ...] | None:
        return self._greeting().present

    def ask(self, call: Call, precision: str, meanwhile: Callable[[], object] | None = None) -> Reply:
        """`meanwhile` is work to do while the program computes."""
        self._greeting()
        try:
            if not self._greeted:
                self._start()
            return self._exchange(call, precision, meanwhile)
        except _NoStart as failure:
            if not failure.ran:
                raise self._start_error(failure) from None
            return Reply("crash", message=f"it did not start again: {failure.reason}", stderr=failure.stderr)
        except BaseException:
            self._kill()  # Interrupted: its reply must not be taken for the next one.
            raise

    def finish(self) -> str | None:
        """End the program, and say what is wrong if it sent more than its replies. `ask` starts it anew."""
        try:
            if self._child is None or not self._greeted:
                return None
            self._child.end_input(SECONDS_TO_EXIT)
            self._refuse_more(self._child, "after its last reply")
        except WireError as error:
            return f"it sent {error}"
        finally:
            self._kill()
        return None

    def _greeting(self) -> messages.Greeting:
        if self._first_start is None:
            try:
                self._first_start = self._start()
            except _NoStart as failure:
                self._first_start = failure
        if isinstance(self._first_start, _NoStart):
            raise self._start_error(self._first_start)
        return self._first_start

    def _start_error(self, failure: _NoStart) -> KnncheckError:
        lines = f"{self.launch.name} did not start: {failure.reason}".split("\n")
        if failure.stderr.strip():
            lines += ["its last standard error:", *(f"  {line}" for line in failure.stderr.splitlines())]
        return KnncheckError("\n  ".join(printable(line.expandtabs()) for line in lines))

    def _spawn(self) -> Child:
        if self._child is None:
            try:
                self._child = Child(self.launch)
            except (OSError, ValueError) as error:
                raise _NoStart(f"it could not be run ({error})", ran=False) from None
            self._send(self._child, encode(messages.hello(self.launch.worker)))
        return self._child

    def _start(self) -> messages.Greeting:
        child = self._spawn()
        try:
            greeting = messages.read_greeting(self._receive(child, self.start_timeout), self.launch.worker)
        except NotRun as error:
            self._kill()
            raise _NoStart(f"it could not be run ({error})", ran=False) from None
        except messages.Declined as error:
            reason = str(error)
        except Ended as error:
            reason = f"it {error}"
        except WireError as error:
            reason = f"it sent {error}"
        except Late as error:
            advice = str(error) or "does it read a line at a time, and flush its output after each reply?"
            reason = f"no answer to hello within {self.start_timeout:g} s: {advice}"
        else:
            self._greeted = True
            child.new_stderr()
            return greeting
        self._kill()
        raise _NoStart(reason, child.last_stderr)

    def _exchange(self, call: Call, precision: str, meanwhile: Callable[[], object] | None) -> Reply:
        child = self._spawn()
        number = next(self._numbers)
        request = messages.request(number, call, precision, self.launch.worker)
        timeout = self.timeout or (
            LARGE_TIMEOUT if call.is_tailored or messages.most_rows(call) > LARGE_ROWS else TIMEOUT
        )
        started = time.perf_counter()
        try:
            self._send(child, request)
            if meanwhile:
                meanwhile()
            line = self._receive(child, timeout)
            seconds = time.perf_counter() - started
            limit = messages.most_values(call, request)
            reply = messages.read_reply(line, number, call, limit, self.launch.worker)
            self._refuse_more(child, "after its reply")
            return replace(reply, stderr=child.new_stderr(), seconds=seconds)
        except (NotRun, messages.WorkerFailed) as error:
            raise KnncheckError(f"cannot ask {self.launch.name} for {call.op}: {error}") from None
        except Ended as error:
            reply = Reply("crash", message=f"it {error}")
        except WireError as error:
            reply = Reply("crash", message=f"it sent {error}")
        except Late as error:
            progress = f": {error}" if str(error) else ""
            reply = Reply("timeout", message=f"no reply within {timeout:g} s{progress}")
        seconds = time.perf_counter() - started
        self._kill()
        return replace(reply, stderr=child.last_stderr, seconds=seconds)

    def _refuse_more(self, child: Child, when: str) -> None:
        if stray := child.unread:
            self._show("<", stray)
            raise WireError(f"more output {when}: {excerpt(stray)}")

    def _send(self, child: Child, line: bytes) -> None:
        self._show(">", line)
        child.send(line)

    def _receive(self, child: Child, seconds: float) -> bytes:
        try:
            line = child.receive(seconds)
        except (Ended, Late, WireError):
            self._show("<", child.unread)
            raise
        self._show("<", line)
        return line

    def _show(self, direction: str, line: bytes) -> None:
        if self._trace is not None and line:
            print(direction, printable(line.rstrip(b"\r\n")), file=self._trace, flush=True)

    def _kill(self) -> None:
        child, self._child, self._greeted = self._child, None, False
        if child is not None:
            child.kill()
