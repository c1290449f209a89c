"""A short script that repeats a history on a Python index, for a bug report. It needs only NumPy."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from knn_conformance.guest.arguments import positional
from knn_conformance.guest.loading import import_root
from knn_conformance.reports.story import story_of
from knn_conformance.reports.text import comment
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.history import fold_before
from knn_conformance.spec.operations import ARGUMENT_TYPES, CREATE, Result, Role
from knn_reference.index import Id
from knn_reference.reals import nearest_double


def history_script(outcome: Outcome, declaration: Declaration, target: str, folder: Path) -> str:
    """It ends with the call of `outcome`, and asserts what that call got wrong."""
    name, places = _importable(target, folder)
    *earlier, last = (
        _code(call, declaration) for call in (*outcome.call.history[: outcome.index], outcome.call)
    )
    lines = [
        comment("; ".join(filter(None, [story_of(outcome.call), outcome.detail])) or outcome.case.id),
        "import importlib, os, sys\n\nimport numpy as np\n",
        f"os.chdir({str(folder)!a})",
        f"sys.path[:0] = {list(dict.fromkeys(map(str, places)))!a}",
        f"Index = importlib.import_module({name!a}).Index\n",
        *earlier,
    ]
    if outcome.reply and outcome.reply.changed:
        call, _, arguments = last.partition("(")
        lines += [f"given = [{arguments[:-1]}]", "before = repr(given)", f"{call}(*given)"]
        lines.append('assert repr(given) == before, "the call changed its input"')
    elif outcome.call.operation.result is Result.CHANGE:
        lines.append(last)
    else:
        lines += [f"got = {last}", "print(got)", *_assertions(outcome, declaration)]
    return "\n".join(lines) + "\n"


def _importable(target: str, folder: Path) -> tuple[str, list[Path]]:
    """The module's dotted name, and where to look for it."""
    path = Path(target, "__init__.py") if Path(target).is_dir() else Path(target)
    if not path.is_absolute():
        return target, [folder]
    root = import_root(path)
    parts = [*path.parent.relative_to(root).parts, path.name.partition(".")[0]]
    return ".".join(part for part in parts if part != "__init__"), [root, path.parent]


def _code(call: Call, declaration: Declaration) -> str:
    values = positional(call.args, ARGUMENT_TYPES, declaration.precision)
    spelt = (
        f"np.array({v.tolist()!a}, {str(v.dtype)!a})" if hasattr(v, "dtype") else ascii(v) for v in values
    )
    return f"{'index = Index' if call.op == CREATE else f'index.{call.op}'}({', '.join(spelt)})"


def _assertions(outcome: Outcome, declaration: Declaration) -> Iterator[str]:
    call, expectation, query = outcome.call, outcome.expectation or {}, outcome.row or 0
    if call.operation.result is Result.COUNT:
        yield f"assert got == {expectation['nearest']}"
        return
    recall = next((flaw for flaw in outcome.flaws if flaw.part == "recall"), None)
    if recall and declaration.min_recall:
        yield f"due = {expectation['ids']!a}"
        yield 'recall = np.mean([len(set(a) & set(b)) / len(b) for a, b in zip(got["ids"], due) if b])'
        yield f"assert recall >= {declaration.min_recall - recall.tolerance:.3f}, recall"
        return
    distances = _distances(call, query)
    yield f'assert len(got["ids"]) == {len(call.given(Role.QUERIES))}'
    yield f'ids = list(got["ids"][{query}])'
    yield f"distance = {distances!a}  # Of each row that is alive and matches."
    yield "assert set(ids) <= set(distance) and len(set(ids)) == len(ids), ids"
    if declaration.min_recall is None and declaration.distance_error is None:
        yield from _selection(outcome, query)
    elif call.operation.takes(Role.K):
        yield f"assert len(ids) <= {call.given(Role.K)}"
    parts = {flaw.part for flaw in outcome.flaws if flaw.row in (None, query)}
    if outcome.verdict is Verdict.WRONG and parts & {"distances", "order", "shape"}:
        allowed = max(
            [*expectation["tolerance"][query], *(flaw.tolerance for flaw in outcome.flaws)], default=0
        )
        yield "own = np.array([distance[name] for name in ids])"
        if call.operation.takes(Role.K):
            yield f'assert (np.diff(own) >= {-2 * allowed!r}).all(), "they are not nearest first"'
        yield 'if got.get("distances") is not None:'
        yield f'    np.testing.assert_allclose(got["distances"][{query}], own, rtol=0, atol={allowed!r})'


def _distances(call: Call, query: int) -> dict[Id, Any]:
    index = fold_before(call).index
    found = index.query([call.given(Role.QUERIES)[query]], max(index.count(), 1), call.given(Role.WHERE))
    return dict(zip(found["ids"][0], map(nearest_double, found["distances"][0]), strict=True))


def _selection(outcome: Outcome, query: int) -> Iterator[str]:
    """Rows that ties or rounding may put on either side are free."""
    call, expectation = outcome.call, outcome.expectation or {}
    ids: Sequence[Id] = fold_before(call).index.matching(call.given(Role.WHERE))
    contests = (each for each in expectation.get("contests", ()) if each["row"] == query)
    free = [ids[row] for each in contests for group in each["groups"] for row in group["rows"]]
    due = expectation["ids"][query]
    sure = sorted(name for name in due if name not in free)
    yield (
        f"assert sorted(set(ids) - {set(free)!a}) == {sure!a}, ids"
        if free
        else f"assert sorted(ids) == {sure!a}, ids"
    )
    if free and call.operation.takes(Role.K):
        yield f"assert len(ids) == {len(due)}, ids"
