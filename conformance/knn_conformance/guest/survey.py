"""Describes a class or function, and tries wrappers for it, in its own environment.

The first line of input names the class, and is answered with its description or with "error". Each later
line is a request to the worker, for a wrapper with that "source" or else for the last one. With "inspect",
it asks about the models which that wrapper has made.
"""

from __future__ import annotations

import importlib
import inspect
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from .encoding import encode
from .serving import Worker, take_the_wire


def signature_of(function: Any, name: str, doc: object) -> dict[str, Any]:
    """A parameter that cannot be given by name has the name ""."""
    try:
        found = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        found = []
    fixed = [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    fixed = [each for each in fixed if each.name not in ("self", "cls")]
    if not [each for each in fixed if each.name != "type"] and (
        not found or any(each.kind == each.VAR_POSITIONAL for each in found)
    ):
        return documented_signature(name, doc)
    return {
        "names": ["" if each.kind == each.POSITIONAL_ONLY else each.name for each in fixed],
        "required": [each.default is each.empty for each in fixed],
        "is_open": any(each.kind == each.VAR_KEYWORD for each in found),
    }


def documented_signature(name: str, doc: object) -> dict[str, Any]:
    """Compiled code publishes its signature in the docstring, if anywhere. Of several, the longest counts."""
    forms = re.findall(rf"^\s*(?:\d+\. )?(?:\w+\.)?{name}\(((?:[^()]|\([^()]*\))*)\)", str(doc), re.M)
    forms = [form for form in forms if not form.startswith("*args")]
    if not forms:
        return {"names": [], "required": [], "is_open": True, "is_known": False}
    return max(map(read_signature, forms), key=lambda form: len(form["names"]))


def read_signature(text: str) -> dict[str, Any]:
    count = 1
    while count:
        text, count = re.subn(r"\[[^][]*\]|\([^()]*\)", "", text)
    parts = [part for part in text.split(",") if re.match(r"\s*(?!(self|cls)\b)[A-Za-z_]", part)]
    names = [re.findall(r"\w+", re.split("[:=]", part)[0])[-1] for part in parts]
    return {
        "names": [re.sub(r"^arg\d+$", "", each) for each in names],
        "required": ["=" not in part for part in parts],
        "is_open": "**" in text,
    }


def constructor_of(estimator: Any) -> dict[str, Any]:
    """While each constructor hands on **keywords, those of the bases count too."""
    if estimator.__init__ is object.__init__ and estimator.__new__ is object.__new__:
        return read_signature("")
    found: dict[str, Any] = {}
    for base in estimator.__mro__[:-1]:
        own = signature_of(base.__init__, "__init__", base.__init__.__doc__)
        for function, name in ((base.__new__, "__new__"), (base, base.__name__)):
            own = own if own.get("is_known", True) else signature_of(function, name, function.__doc__)
        if found:
            extra = [name for name in own["names"] if name and name not in found["names"]]
            found["names"] += extra
            found["required"] += [False] * len(extra)
        found = found or own
        if not own["is_open"]:
            break
    return found


def made_by(function: Any) -> type | None:
    """The class of the model that a function returns for no argument, for some rows or for their width."""
    rows = [[float(row), float(row % 3)] for row in range(20)]
    for arguments in ((), (importlib.import_module("numpy").array(rows),), (rows,), (2,)):
        with suppress(Exception):
            made = function(*arguments)
            is_plain = isinstance(made, (tuple, list, dict)) or hasattr(made, "__array__")
            return None if is_plain or type(made).__module__ == "builtins" else type(made)
    return None


def describe(module: ModuleType, called: str) -> dict[str, Any]:
    maker = getattr(module, called)
    estimator: type | None
    if inspect.isclass(maker):
        estimator, constructor, names = maker, constructor_of(maker), []
    else:
        estimator, constructor = made_by(maker), signature_of(maker, called, maker.__doc__)
        names = [f"{module.__name__}.{called}"]
    methods = {"__init__": constructor}
    for name in dir(estimator) if estimator else ():
        method = getattr(estimator, name, None)
        is_public = name.isidentifier() and (name == "__call__" or not name.startswith("_"))
        if is_public and callable(method) and not inspect.isclass(method):
            methods[name] = signature_of(method, name, method.__doc__)
    members = [
        f"{name}.{member}"
        for name, value in list(vars(module).items())
        if inspect.isclass(value) and hasattr(value, "__members__")
        for member in value.__members__
    ]
    names += lineage(estimator) if estimator else []
    return {"methods": methods, "lineage": names, "members": members, "is_function": not estimator}


def lineage(kind: type) -> list[str]:
    return [f"{base.__module__}.{base.__name__}" for base in kind.__mro__[:-1]]


def inspected(models: list[Any]) -> dict[str, Any]:
    """The classes that the models hold, and the attributes in which the first and the last differ."""
    first, last = (getattr(model, "__dict__", {}) for model in (models[0], models[-1]))
    pairs = {name: [repr(first.get(name)), repr(last.get(name))] for name in {*first, *last}}
    return {
        "held": [name for value in first.values() for name in lineage(type(value))],
        "differing": {
            name: [text[:20] for text in pair] for name, pair in pairs.items() if pair[0] != pair[1]
        },
    }


def examine(request: dict[str, Any]) -> dict[str, Any]:
    sys.path[:0] = request["path"]
    try:
        importlib.import_module("numpy")
        module = importlib.import_module(request["module"])
        if not callable(getattr(module, request["name"])):
            return {"error": "it is neither a class nor a function"}
        for name in request["imports"]:
            importlib.import_module(name)
        return describe(module, request["name"])
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def serve() -> None:
    requests, replies = take_the_wire()
    sys.argv = sys.argv[:1]
    first = json.loads(requests.readline())
    replies.write(encode(examine(first)))
    replies.flush()
    wrapper = ModuleType("wrapper")
    for line in requests:
        request = json.loads(line)
        if request.get("source"):
            wrapper = ModuleType("wrapper")
            wrapper.__file__ = str(Path("wrapper.py").absolute())
            exec(compile(request["source"], "<wrapper>", "exec"), vars(wrapper))
        if "inspect" in request:
            replies.write(encode(inspected([*getattr(wrapper, "models", {}).values()] or [None])))
        else:
            replies.write(Worker(wrapper, first["hello"]).answer(line))
        replies.flush()
