"""Examines the class that `init` is to wrap, in a child process."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knn_conformance.errors import KnncheckError
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call
from knn_conformance.transport import messages
from knn_conformance.transport.child import Child, Ended, Late, NotRun
from knn_conformance.transport.launch import worker_launch
from knn_conformance.transport.session import START_TIMEOUT
from knn_conformance.transport.wire import WireError, decode, encode

TASKS = ("classify", "regress", "search", "centroid", "lof", "kde")


@dataclass(frozen=True)
class Estimator:
    """A class, and what the user has said about it."""

    module: str
    name: str
    folder: str | None
    """Where the module is, when it was given as a path outside the current folder."""
    arguments: Mapping[str, Any]
    task: str | None
    k_name: str | None

    @classmethod
    def parse(
        cls, spelling: str, arguments: Mapping[str, Any], task: str | None, k_name: str | None
    ) -> "Estimator":
        module, _, name = spelling.rpartition(":")
        folder = None
        if module.endswith(".py"):
            path = Path(module)
            module, folder = path.stem, path.parent.as_posix() if path.parent != Path() else None
        if not all(part.isidentifier() for part in (*module.split("."), name)):
            raise KnncheckError(f"--estimator takes MODULE:CLASS, as in mylib:KNN, not {spelling!r}")
        return cls(module, name, folder, arguments, task, k_name)

    def cannot_wrap(self, cause: str, hint: str | None = None) -> KnncheckError:
        return KnncheckError(f"cannot wrap {self.module}:{self.name}: {cause}", hint)


@dataclass(frozen=True)
class Interface:
    """How a class is called, as `guest/survey.py` finds it."""

    operations: Sequence[str]
    """That of its task comes first."""
    fit: str
    fit_takes_y: bool
    k_in: Mapping[str, str | None]
    """For each method, its parameter for k or for a kernel's bandwidth."""
    k_attribute: str | None
    set_params: bool
    neighbour_parts: Sequence[str]
    scores: str | None
    """An outlier detector's scores, as an expression in `model`."""
    keywords: Sequence[str]
    """The constructor's."""
    uses_scikit_learn: bool


class Survey:
    def __init__(self, estimator: Estimator, child: Child) -> None:
        self.estimator, self._child = estimator, child
        request = {
            "module": estimator.module,
            "name": estimator.name,
            "path": [estimator.folder, "."] if estimator.folder else ["."],
            "arguments": estimator.arguments,
            "task": estimator.task,
            "k": estimator.k_name,
            "hello": messages.hello(worker=True),
        }
        found = decode(self._exchange(request))
        if "error" in found:
            hint = f"--task takes one of {', '.join(TASKS)}" if "--task" in found["error"] else None
            raise estimator.cannot_wrap(found["error"], hint)
        self.interface = Interface(**found)

    def ask(self, wrapper: str, call: Call, precision: str) -> Reply:
        """What the wrapper with this text answers."""
        request = {"id": 1, "op": call.op, "args": call.args, "dtype": precision, "source": wrapper}
        return messages.read_reply(self._exchange(request), 1, call)

    def _exchange(self, request: Mapping[str, Any]) -> bytes:
        self._child.send(encode(request))
        try:
            return self._child.receive(START_TIMEOUT)
        except Late:
            cause = f"trying it took more than {START_TIMEOUT:g} s"
        except (Ended, WireError) as error:
            cause = f"Python {'sent ' * isinstance(error, WireError)}{error}"
        except NotRun as error:
            cause = f"Python could not be run ({error})"
        self._child.new_stderr()
        raise self.estimator.cannot_wrap("\n  ".join([cause, *self._child.last_stderr.splitlines()]))


@contextmanager
def surveying(estimator: Estimator, python: str | None) -> Iterator[Survey]:
    child = Child(worker_launch(estimator.name, "--survey", python))
    try:
        yield Survey(estimator, child)
    finally:
        child.kill()
