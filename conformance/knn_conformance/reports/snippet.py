"""A stand-alone script that makes a case's calls on a Python module, and fails where knncheck does."""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from knn_conformance.answers import answer_kind, golden
from knn_conformance.answers.matching import frames, labels, mismatch, numbers, rows, values
from knn_conformance.expect import admissible
from knn_conformance.guest import arguments, clouds, encoding, loading, number_types, recipes, serving
from knn_conformance.reports.text import comment, indented
from knn_conformance.results import Outcome
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import ARGUMENT_TYPES

# The script copies what it needs from these, so it calls as the worker does and matches as the judge does.
_SOURCES = (
    mismatch,
    values,
    numbers,
    labels,
    admissible,
    rows,
    frames,
    arguments,
    encoding,
    loading,
    serving,
    recipes,
    clouds,
    number_types,
)
_FOOT = """if __name__ == "__main__":
    try:
        main()
    except Mismatch as mismatch:
        raise AssertionError(mismatch.detail) from None
    except SystemExit as error:
        raise AssertionError("the module tried to end the process") from error"""


def script(outcomes: Sequence[Outcome], declaration: Declaration, target: str, folder: Path) -> str:
    """`outcomes` are one case's, as judged. `target` is the module's path or name, loaded from `folder`."""
    case = outcomes[0].case
    body = [f"os.chdir({str(folder)!a})", f"module = load({target!a})"]
    for outcome in outcomes:
        if outcome.expectation is not None:
            body += ["", *_call_lines(outcome, declaration)]
    main = "\n".join(["def main():", *indented([*body, 'print("no discrepancy")'], 4)])
    definitions = _definitions(f"{main}\n{_FOOT}")
    head = [
        comment(f"{case.id}: {case.hunts}"),
        "# Debug with: python -m pdb -c continue THIS_FILE",
        "from __future__ import annotations\n",
        *sorted({"import os", "from math import inf, nan", *filter(_is_import, definitions)}),
    ]
    support = [text for text in definitions if not _is_import(text)]
    parts = [
        "\n".join(head),
        main,
        "# The rest is support.",
        *support,
        _FOOT,
    ]
    return "\n\n\n".join(parts) + "\n"


def _call_lines(outcome: Outcome, declaration: Declaration) -> Iterator[str]:
    call, expectation = outcome.call, outcome.expectation or {}
    operation = call.operation
    types = {name: ARGUMENT_TYPES[name] for name in operation.arguments if name in ARGUMENT_TYPES}
    yield comment(
        f"{call.op}: {outcome.verdict}{': ' if outcome.detail else ''}{outcome.detail}".replace("±", "+/-")
    )
    yield "given = {"
    for name in operation.arguments:
        written = call.written[name]
        literal = f"expand({written!a})" if recipes.is_recipe(written) else ascii(written)
        yield f"    {name!a}: {literal},"
    yield "}"
    yield f"args = positional(given, {types!a}, {declaration.precision!a}, layout={call.layout!a})"
    yield "before = [copied(arg) for arg in args]"
    if operation.snake_name == operation.name:
        yield f"function = module.{operation.name}"
    else:
        yield f"function = getattr(module, {operation.name!a}, None) or module.{operation.snake_name}"
    if "refusal" in expectation:
        yield "try:"
        yield "    result = function(*args)"
        yield "except Exception as error:"
        yield "    if isinstance(error, _NEVER_A_REFUSAL) or not _fits(function, args):"
        yield "        raise"
        yield "else:"
        yield from indented(_check_lines(outcome, declaration), 4)
    else:
        yield "result = function(*args)"
        yield from _check_lines(outcome, declaration)
    yield 'assert all(map(unchanged, before, args)), "the call changed its input"'


def _check_lines(outcome: Outcome, declaration: Declaration) -> Iterator[str]:
    expectation, reply = outcome.expectation or {}, outcome.reply
    if expectation.get("refusal") == "due":
        yield f"raise AssertionError({'this input must be refused: ' + expectation.get('because', '')!a})"
        return
    matcher = answer_kind(outcome.call).matcher(outcome.call, declaration)
    results = [
        golden(outcome.call, expectation),
        *([reply.result] if reply and reply.kind == "result" else []),
    ]
    tables: dict[str, dict[Any, Any]] = {}
    recording = {
        name: _recorded(value, tables.setdefault(name, {}))
        for name, value in matcher.keywords.items()
        if callable(value)
    }
    for result in results if recording else ():
        with suppress(mismatch.Mismatch):
            matcher(expectation, result, **recording)
    keywords = [
        f"{name}={tables[name]!a}.get" if name in tables else f"{name}={value!a}"
        for name, value in matcher.keywords.items()
        if value is not None and value is not False
    ]
    if any(tables.values()):
        yield "# Distances tie within rounding. What follows from them is checked only for those listed here."
    yield f"expected = {expectation!a}"
    yield f"{matcher.func.__name__}({', '.join(['expected', 'plain(result)', *keywords])})"


def _recorded(function: Callable[[Any], Any], table: dict[Any, Any]) -> Callable[[Any], Any]:
    """A script cannot call the reference, so it gets a table of what the reference said."""
    return lambda argument: table.setdefault(argument, function(argument))


def _is_import(text: str) -> bool:
    return text.startswith(("import ", "from "))


def _definitions(code: str) -> list[str]:
    """The source of every top-level name of `_SOURCES` that the code uses, directly or not, in order."""
    available = _available()
    needed: set[str] = set()
    pending = [code]
    while pending:
        names = {node.id for node in ast.walk(ast.parse(pending.pop())) if isinstance(node, ast.Name)}
        fresh = (names & available.keys()) - needed
        needed |= fresh
        pending += [available[name] for name in fresh]
    return [text for name, text in available.items() if name in needed]


@cache
def _available() -> dict[str, str]:
    available: dict[str, str] = {}
    for module in _SOURCES:
        source = inspect.getsource(module)
        for node in ast.parse(source).body:
            for name, text in _defined(node, source):
                if available.setdefault(name, text) != text and not (_is_import(text) or name == "__all__"):
                    raise AssertionError(f"{name} is defined twice among a script's sources")
    return available


def _defined(node: ast.stmt, source: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        yield from ((alias.name, f"import {alias.name}") for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not (node.level or (node.module or "").startswith("knn_")):
        yield from ((alias.name, f"from {node.module} import {alias.name}") for alias in node.names)
    elif isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield node.name, ast.get_source_segment(source, node) or ""
    elif isinstance(node, ast.Assign):
        yield ast.unparse(node.targets[0]), ast.get_source_segment(source, node) or ""
