"""A stand-alone script that makes a case's calls on a Python module, and fails where knncheck does."""

import ast
import inspect
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from knn_conformance.expect.frames import frame_answer
from knn_conformance.guest import arguments, encoding, loading, recipes, serving
from knn_conformance.reports import patterns
from knn_conformance.reports.patterns import Between, Either, Near, Neighbours, Pattern, Sparse
from knn_conformance.reports.text import clip, indented
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Alternative, Expectation
from knn_conformance.spec.operations import ARGUMENT_TYPES, Result

# The script copies what it needs from these, so it builds arguments and reads results as the worker does.
_SOURCES = (patterns, arguments, encoding, loading, serving, recipes)
_FLOAT32_ROUNDING = 2.0**-23
_FOOT = """if __name__ == "__main__":
    try:
        main()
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
    definitions = _definitions(main)
    head = [
        _comment(f"{case.id}: {case.hunts}"),
        "# Debug with: python -m pdb -c continue THIS_FILE",
        "# Where ties leave a choice, this checks less than `knncheck run` does.",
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


def _comment(text: str) -> str:
    # An encoding declaration is a comment on one of the first two lines, so none may be spelled here.
    return "# " + clip(text).encode("ascii", "backslashreplace").decode().replace("coding", "cod\\x69ng")


def _call_lines(outcome: Outcome, declaration: Declaration) -> Iterator[str]:
    call, expectation = outcome.call, outcome.expectation or {}
    operation = call.operation
    types = {name: ARGUMENT_TYPES[name] for name in operation.arguments if name in ARGUMENT_TYPES}
    yield _comment(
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
    expected = pattern_of(outcome.call, expectation, declaration)
    yield f"expected = {expected!a}"
    yield "check(plain(result), expected)"
    is_wrong = outcome.verdict is Verdict.WRONG and reply and reply.kind == "result" and not reply.changed
    if reply and is_wrong and patterns.fits(reply.result, expected):
        yield "# The result that knncheck rejected fits that pattern, so it is ruled out by name."
        rejected = patterns.fingerprint(reply.result)
        yield f"assert fingerprint(plain(result)) != {rejected!a}, {outcome.detail!a}"


def pattern_of(call: Call, expectation: Expectation, declaration: Declaration) -> Any:
    """A pattern that every admissible answer fits and, with no ties to settle, hardly any other."""
    kind = call.operation.result
    if "frames" in expectation:
        frames = [_frame(call, frame, declaration) for frame in expectation["frames"]]
        return (
            frames[0]
            if kind is Result.DERIVATION
            else [{"index": i, "derived": f} for i, f in enumerate(frames)]
        )
    if "indices" in expectation:
        rows, maybe = _rows(expectation)
        if "columns" in expectation:
            return [Sparse(expectation["columns"], *pair) for pair in zip(rows, maybe, strict=True)]
        return Neighbours(rows, maybe, ordered=kind is Result.NEIGHBOUR_LIST)
    exact = _near(expectation["nearest"], expectation.get("tolerance"))
    others: dict[int | None, list[Any]] = {}
    for alternative in expectation.get("alternatives", ()):
        others.setdefault(alternative.get("row"), []).append(_alternative(alternative))
    for row in others.keys() - {None}:
        exact[row] = Either(exact[row], others[row])
    return Either(exact, others[None]) if None in others else exact


def _near(nearest: Any, tolerance: Any) -> Any:
    if tolerance is None:
        return list(nearest) if isinstance(nearest, list) else nearest
    return list(map(_near, nearest, tolerance)) if isinstance(nearest, list) else Near(nearest, tolerance)


def _alternative(alternative: Alternative) -> Any:
    def between(low: Any, high: Any) -> Any:
        return list(map(between, low, high)) if isinstance(low, list) else Between(low, high)

    return between(alternative["low"], alternative["high"]) if "high" in alternative else alternative["low"]


def _rows(expectation: Expectation) -> tuple[list[dict[int, Any]], list[list[int]]]:
    """For each query: every row that may be returned, with its value, and those whose place is open."""
    indices = expectation["indices"]
    if "nearest" in expectation:
        values = _near(expectation["nearest"], expectation["tolerance"])
    else:
        values = [[1] * len(listed) for listed in indices]
    rows = [dict(zip(*pair, strict=True)) for pair in zip(indices, values, strict=True)]
    maybe: list[list[int]] = [[] for _ in indices]
    for contest in expectation.get("contests", ()):
        for group in contest["groups"]:
            maybe[contest["row"]] += group["rows"]
            for row in group["rows"]:
                rows[contest["row"]].setdefault(row, _near(group.get("nearest", 1), group.get("tolerance")))
    return rows, maybe


def _frame(call: Call, frame: dict[str, Any], declaration: Declaration) -> dict[str, Any]:
    distances = _near(frame["nearest"], frame["tolerance"])
    answer = frame_answer(call.args["state"]["samples"], frame | {"nearest": distances})
    if mean := frame["regression"]:
        answer["regression"] = Near(mean["nearest"], mean["tolerance"])
    else:
        answer["reason"] = Pattern()
    if declaration.precision == "float32":  # A float32 may be printed in its own shortest digits.
        for row in answer["rows"]:
            row |= {
                name: Near(row[name], abs(row[name]) * _FLOAT32_ROUNDING) for name in ("x", "y", "target")
            }
    if not frame.get("tied"):
        return answer
    # All else follows from the distances that the program itself reports.
    unplaced = [row | {"rank": Pattern(), "selected": Pattern()} for row in answer["rows"]]
    rows = patterns.AnyOrder(unplaced, "id")
    return dict.fromkeys(answer, Pattern()) | {"rows": rows, "shapes": answer["shapes"]}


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
                available.setdefault(name, text)
    return available


def _defined(node: ast.stmt, source: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        yield from ((alias.name, f"import {alias.name}") for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield from ((alias.name, f"from {node.module} import {alias.name}") for alias in node.names)
    elif isinstance(node, ast.FunctionDef | ast.ClassDef):
        yield node.name, ast.get_source_segment(source, node) or ""
    elif isinstance(node, ast.Assign):
        yield ast.unparse(node.targets[0]), ast.get_source_segment(source, node) or ""
