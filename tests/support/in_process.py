"""A candidate that is called in this process, through the worker's own code. For fast tests and tools."""

import time
from dataclasses import replace
from types import SimpleNamespace

from knn_conformance.guest.serving import Worker
from knn_conformance.results import Reply
from knn_conformance.transport import messages
from knn_conformance.transport.wire import WireError, encode


class InProcess:
    """A `results.Candidate` for a module, a dict of its globals, or any object with the functions.

    It gives the replies that a Session would, but has no timeout and does not capture printing.
    """

    def __init__(self, module, name=None):
        if isinstance(module, dict):
            module = SimpleNamespace(**module)
        self._worker = Worker(module, messages.hello(worker=True))
        greeting = messages.read_greeting(encode(self._worker.greet()), worker=True)
        self.name = name or greeting.name or getattr(module, "__name__", "in-process")
        self.declared = greeting.declared
        self.present = greeting.present
        self._source = None

    @classmethod
    def from_source(cls, source, name="candidate"):
        namespace = {"__name__": name}
        exec(compile(source, f"<{name}>", "exec"), namespace)
        candidate = cls(namespace, name)
        candidate._source = source
        return candidate

    def ask(self, call, precision):
        request = messages.request(1, call, precision, worker=True)
        started = time.perf_counter()
        line = self._worker.answer(request)
        seconds = time.perf_counter() - started
        try:
            reply = messages.read_reply(line, 1, call, messages.most_values(call, request), worker=True)
        except WireError as error:
            return Reply("crash", message=f"it sent {error}")
        if reply.kind == "crash" and reply.message.endswith("KeyboardInterrupt"):
            raise KeyboardInterrupt  # Here it can only be the user's.
        return replace(reply, seconds=seconds)

    def finish(self):
        """One that was made from source forgets its state, as a restarted process would."""
        if self._source is not None:
            self._worker = self.from_source(self._source, self.name)._worker
