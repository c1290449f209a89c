"""The worker's side of the protocol: a Python module's functions, answering requests."""

from __future__ import annotations

import faulthandler
import json
import os
import sys
from functools import partial
from importlib import import_module
from typing import Any, BinaryIO, Callable

from .arguments import ARRAY_TYPES, copied, positional, unchanged
from .encoding import encode, plain, read_float
from .heap import keep_freed_memory
from .loading import load
from .packing import PACKED, packed

PROTOCOL = 1

# These say that the program is broken, not that it looked at its input and said no.
_NEVER_A_REFUSAL = (NameError, ImportError, SyntaxError, MemoryError, RecursionError, SystemError)
_parse = json.JSONDecoder(object_hook=read_float).decode


class Worker:
    """Answers for a module, or for any object with functions as attributes."""

    def __init__(self, module: object, hello: dict[str, Any]) -> None:
        self._module = module
        self._types = hello["types"]
        self._functions: dict[str, Callable[..., Any]] = {}
        self._methods: set[str] = set()
        self._needs_arrays: list[bool] = []
        self._index: object = None
        self._changes = {
            name for name, operation in hello["operations"].items() if operation.get("is_change")
        }
        for name, operation in hello["operations"].items():
            if operation.get("of_index"):
                self._find_method(name)
                continue
            found = (getattr(module, spelling, None) for spelling in (name, operation["snake"]))
            function = next((each for each in found if self._is_operation(each, name, operation)), None)
            if function is not None:
                self._functions[name] = function
                self._needs_arrays.append(any(self._types.get(a) in ARRAY_TYPES for a in operation["args"]))

    def _is_operation(self, function: Any, name: str, operation: dict[str, Any]) -> bool:
        """A module may have had a helper called `density` before that was an operation."""
        if not callable(function) or not operation.get("needs_its_arity"):
            return callable(function)
        declared = getattr(self._module, "KNNCHECK", None)
        claimed = declared.get("operations") if isinstance(declared, dict) else None
        return name in str(claimed) or _positional_count(function) == len(operation["args"])

    def _find_method(self, name: str) -> None:
        """`create` constructs the module's Index, and the profile's other operations are its methods."""
        factory = getattr(self._module, "Index", None)
        if factory is not None and name == "create":
            self._functions[name] = factory
            self._needs_arrays.append(True)
        elif callable(getattr(factory, name, None)):
            self._methods.add(name)

    def greet(self) -> dict[str, Any]:
        declared = getattr(self._module, "KNNCHECK", {})
        if not hasattr(declared, "keys"):
            return {"error": f"KNNCHECK must be a dict, not a {type(declared).__name__}"}
        if any(self._needs_arrays):
            try:
                import_module("numpy")  # Now, so that it counts as start-up and not as the first call.
            except ImportError as error:
                if all(self._needs_arrays):
                    install = f"{sys.executable} -m pip install numpy"
                    return {"error": f"its arguments are NumPy arrays ({error}); install with: {install}"}
        return {
            "protocol": PROTOCOL,
            "present": [*self._functions, *sorted(self._methods)],
            "KNNCHECK": plain(declared),
        }

    def answer(self, line: bytes) -> bytes:
        """The reply to one request."""
        try:
            request = _parse(line.decode())
        except MemoryError as error:
            return encode(_failure("not_asked", error, "knncheck could not read the request: "))
        try:
            outcome = self._call(request)
        except BaseException as error:
            outcome = _failure("crash", error, "the arguments were left unreadable: ")
        return encode({"id": request["id"], **outcome})

    def _call(self, request: dict[str, Any]) -> dict[str, Any]:
        name, args = request["op"], request["args"]
        if name == "create":
            self._index = None  # The old one gives up its files and connections first.
        function = getattr(self._index, name, None) if name in self._methods else self._functions.get(name)
        if function is None:
            return {"crash": f"the module has no function {name}"}
        try:
            values = positional(args, self._types, request["dtype"], request.get("layout"))
            originals = [copied(value) for value in values]
        except Exception as error:
            return _failure("not_asked", error, "knncheck could not build the arguments: ")
        outcome = _outcome(function, values, f"{name}({', '.join(args)})", partial(self._kept, request))
        changed = [key for key, old, new in zip(args, originals, values) if not unchanged(old, new)]
        if changed:
            outcome["changed"] = changed
        return outcome

    def _kept(self, request: dict[str, Any], result: Any) -> dict[str, Any]:
        """What a change to an index returns is ignored, and may have no JSON form."""
        if request["op"] == "create":
            self._index = result
        if request["op"] in self._changes:
            return {"result": None}
        return packed(result) if request.get(PACKED) else {"result": plain(result)}


def _outcome(
    function: Callable[..., Any], values: list[Any], signature: str, sent: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    try:
        result = function(*values)
    except BaseException as error:
        if isinstance(error, TypeError) and "argument" in str(error) and not _fits(function, values):
            return _failure("crash", error, f"the function cannot be called as {signature}: ")
        refuses = isinstance(error, Exception) and not isinstance(error, _NEVER_A_REFUSAL)
        return _failure("error" if refuses else "crash", error)
    try:
        return sent(result)
    except BaseException as error:
        return _failure("crash", error, "the result cannot be sent: ")


def _fits(function: Callable[..., Any], values: list[Any]) -> bool:
    import inspect

    try:
        inspect.signature(function).bind(*values)
    except TypeError:
        return False
    except ValueError:  # A compiled function may have no signature to hold it to.
        pass
    return True


def _positional_count(function: Callable[..., Any]) -> int | None:
    """The parameters that it names and takes by position. None where it has no signature."""
    import inspect

    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters)


def _failure(key: str, error: BaseException, context: str = "") -> dict[str, Any]:
    import traceback

    try:
        message = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    except Exception:
        message = type(error).__name__
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals.get("__package__") in (__package__, "importlib"):
        frames = frames.tb_next
    if frames is None and not isinstance(error, SyntaxError):
        return {key: context + message}
    lines = traceback.format_exception(type(error), error, frames)
    return {key: context + message, "traceback": "".join(lines)}


def serve(target: str) -> None:
    """Answer for a module until the input ends."""
    requests, replies = take_the_wire()
    faulthandler.enable()
    keep_freed_memory()
    hello = json.loads(requests.readline())
    try:
        worker = Worker(load(target), hello)
        greeting = worker.greet()
    except BaseException as error:
        greeting = _failure("error", error, "the module does not import: ")
    replies.write(encode(greeting))
    replies.flush()
    if "error" not in greeting:
        for line in requests:
            replies.write(worker.answer(line))
            replies.flush()


def take_the_wire() -> tuple[BinaryIO, BinaryIO]:
    """Move the wire to private descriptors. Then standard input is empty and all printing goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        # Printing a lone surrogate must not turn into a refusal.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    return requests, replies
