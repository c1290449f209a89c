"""Examines the class that `init` is to wrap, in a child process."""

import ast
import keyword
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from knn_conformance.errors import KnncheckError
from knn_conformance.gate.wrapping.signatures import Signature
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import OPERATIONS
from knn_conformance.transport import messages
from knn_conformance.transport.child import Child, Ended, Late, NotRun
from knn_conformance.transport.launch import worker_launch
from knn_conformance.transport.session import START_TIMEOUT
from knn_conformance.transport.wire import WireError, decode, encode

_MOST_DEATHS = 4
_WRAPPERS_OWN = {
    *("Index", "fitted", "model", "models", "indices", "distances", "answer", "found", "query"),
    *(each.snake_name for each in OPERATIONS.values()),
}


@dataclass(frozen=True)
class Estimator:
    """A class or a function, and what the user has said about it."""

    module: str
    name: str
    folder: str | None
    """Where the module is, when it was given as a path outside the current folder."""
    arguments: Mapping[str, str]
    """The constructor's, with each value as Python source."""
    imports: Sequence[str]
    """The modules that those values need."""
    task: str | None
    k_name: str | None

    @classmethod
    def parse(
        cls, spelling: str, arguments: Sequence[str], task: str | None, k_name: str | None
    ) -> "Estimator":
        module, _, name = spelling.rpartition(":")
        folder = None
        if module.endswith(".py"):
            path = Path(module)
            module, folder = path.stem, path.parent.as_posix() if path.parent != Path() else None
        if not all(map(_is_name, (*module.split("."), name))):
            raise KnncheckError(
                f"--estimator takes MODULE:CLASS or MODULE:FUNCTION, as in mylib:KNN, not {spelling!r}"
            )
        if k_name is not None and not _is_name(k_name):
            raise KnncheckError(f"--k-name takes the name of a parameter, not {k_name!r}")
        parsed = list(map(_argument, arguments))
        sources = {parameter: source for parameter, source, _ in parsed}
        return cls(module, name, folder, sources, sorted({each for *_, each in parsed if each}), task, k_name)

    @property
    def alias(self) -> str:
        """What the wrapper calls it."""
        return "Wrapped" if self.name in _WRAPPERS_OWN else self.name

    def cannot_wrap(self, cause: str, hint: str | None = None) -> KnncheckError:
        return KnncheckError(f"cannot wrap {self.module}:{self.name}: {cause}", hint)


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)


def _argument(spelling: str) -> tuple[str, str, str | None]:
    """Its name, its value as source, and the module to import. A value is a literal, a call, or else text."""
    name, equals, text = spelling.partition("=")
    if not (equals and _is_name(name)):
        raise KnncheckError(f"--argument takes NAME=VALUE, not {spelling!r}")
    try:
        value = ast.parse(text.strip(), mode="eval").body
        if isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
            module = ast.unparse(value.func.value)
            if all(map(_is_name, module.split("."))):
                return name, ast.unparse(value), module
        ast.literal_eval(value)
        return name, ast.unparse(value), None
    except (ValueError, SyntaxError, TypeError):
        return name, repr(text), None


@dataclass(frozen=True)
class Interface:
    """What `guest/survey.py` sees of a class without calling it."""

    methods: Mapping[str, Signature]
    lineage: Sequence[str]
    """The dotted names of the class and its bases."""
    members: Sequence[str]
    """Those of the enumerations in its module, such as `Space.Cosine`."""
    is_function: bool
    """It returns answers, not a model. Its own signature then stands as "__init__"."""


@dataclass(frozen=True)
class Inspection:
    """Of the models that a wrapper has fitted."""

    held: Sequence[str] = ()
    """The lineages of their attributes."""
    differing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each attribute that differs between the first model and the last, with its two values."""


class Survey:
    """A wrong guess can bring down compiled code, so the child is started again when it dies."""

    def __init__(self, estimator: Estimator, python: str | None) -> None:
        self.estimator = estimator
        self._launch = worker_launch(estimator.name, "--survey", python)
        self._child: Child | None = None
        self._deaths: list[str] = []

    def close(self) -> None:
        if self._child:
            self._child.kill()
        self._child = None

    def start(self) -> Interface:
        estimator = self.estimator
        self._child = Child(self._launch)
        request = {
            "module": estimator.module,
            "name": estimator.name,
            "imports": estimator.imports,
            "path": [estimator.folder, "."] if estimator.folder else ["."],
            "hello": messages.hello(worker=True),
        }
        line = self._exchange(request)
        found: Any = decode(line) if line else {"error": self._deaths[-1]}
        if "error" in found:
            is_absent = found["error"].startswith("ModuleNotFoundError")
            hint = "if it is installed for another Python, name that with --python" if is_absent else None
            raise estimator.cannot_wrap(found["error"], hint)
        methods = {name: Signature(**each) for name, each in found.pop("methods").items()}
        return Interface(methods, **found)

    def ask(self, wrapper: str | None, call: Call, precision: str) -> Reply:
        """What the wrapper with this text answers. With None, the last one is asked again."""
        if not self._child and len(self._deaths) < _MOST_DEATHS:
            self.start()
        line = self._exchange(
            {"id": 1, "op": call.op, "args": call.args, "dtype": precision, "source": wrapper}
        )
        try:
            return messages.read_reply(line, 1, call) if line else Reply("crash", message=self._deaths[-1])
        except WireError as error:
            return Reply("crash", message=f"it gives {error}")

    def inspect(self) -> Inspection:
        line = self._exchange({"inspect": True})
        return Inspection(**decode(line)) if line else Inspection()

    def _exchange(self, request: Mapping[str, Any]) -> bytes | None:
        if not self._child:
            return None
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
        self._deaths.append("\n  ".join([cause, *self._child.last_stderr.splitlines()]))
        self.close()
        return None
