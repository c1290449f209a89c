"""Reads `knncheck.toml` or `[tool.knncheck]`, and turns a named candidate into a plan."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.gate.plan import PACKAGED, Plan, Source
from knn_conformance.gate.text import read_text
from knn_conformance.paths import has_folder
from knn_conformance.spec.cases import CORPUS_VERSION
from knn_conformance.spec.declaration import KEYS, as_flags

SETTINGS_FILE = "knncheck.toml"
PYPROJECT = "pyproject.toml"
SOURCE_KEYS = ("module", "cmd", "adapter")
RUN_KEYS = ("python", "timeout", "start_timeout", "fixtures", "known_failures", "corpus", "deep")
MAX_SECONDS = 10**6

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Settings:
    """Checked values, with paths that no longer depend on the current folder."""

    path: Path | None = None
    shared: Table = field(default_factory=dict)
    """The top-level keys, which apply to every candidate."""
    candidates: Mapping[str, Table] = field(default_factory=dict)

    def plans(self) -> list[Plan]:
        """Every candidate that the settings name."""
        if "source" in self.shared:
            return [_plan(self.shared)]
        return [self.plan_named(name) for name in self.candidates]

    def plan_named(self, name: str) -> Plan:
        if name not in self.candidates:
            raise unknown(f"candidate in {self.path}:", name, self.candidates)
        return _plan({**self.shared, **self.candidates[name]}, name=name, words=(name,))

    def plan_for(self, source: Source) -> Plan:
        """The plan for a candidate named outside the settings, which may describe it all the same."""
        if source.kind == "module" and source.value in self.candidates:
            return self.plan_named(source.value)
        described = [plan for plan in self.plans() if _same(plan.source, source)]
        if len(described) == 1:
            return described[0]
        table = {**self.shared, "source": source}
        if "source" in self.shared:
            table.pop("known_failures", None)  # They are another program's failures.
        return _plan(table, words=source.words)

    def plans_with(self, keys: Table, folder: Path) -> list[Plan]:
        """The plans that further keys name or adjust. Their paths start from `folder`."""
        table = dict(_checked(keys, folder))
        plans = [self.plan_for(table.pop("source"))] if "source" in table else self.plans()
        declared = {name: table.pop(name) for name in KEYS if name in table}
        words = as_flags(declared)
        words += [word for path in table.get("fixtures", ()) for word in ("--fixtures", path)]
        words += ["--python", table["python"]] if "python" in table else []
        return [
            replace(plan, keys={**plan.keys, **declared}, words=(*plan.words, *words), **table)
            for plan in plans
        ]


def _plan(table: Table, **identity: Any) -> Plan:
    keys = {name: value for name, value in table.items() if name in KEYS}
    return Plan(keys=keys, **{name: table[name] for name in table.keys() - keys.keys()}, **identity)


def _same(described: Source, named: Source) -> bool:
    if described.kind != named.kind:
        return False
    if named.kind == "module" and os.path.isfile(_place(named)):  # noqa: PTH113 (never raises)
        return _place(described) == _place(named)
    same_folder = described.folder == (named.folder or Path.cwd())
    return described.value == named.value and (same_folder or named.kind == "adapter")


def _place(source: Source) -> str:
    return os.path.realpath((source.folder or Path()) / source.value)


def find_settings(start: Path | None = None) -> Settings:
    """The nearest settings at or above a folder, looking no higher than the root of its repository."""
    start = (start or Path.cwd()).absolute()
    for folder in (start, *start.parents):
        if settings := settings_in(folder):
            return settings
        if (folder / ".git").exists():
            break
    return Settings()


def settings_in(folder: Path) -> Settings | None:
    own, pyproject = folder / SETTINGS_FILE, folder / PYPROJECT
    table = _tool_table(pyproject) if pyproject.is_file() else None
    if not os.path.lexists(own):
        return None if table is None else _settings(pyproject, table)
    if table is not None:
        raise KnncheckError(f"both {own} and {pyproject} hold settings", "keep one of them")
    return read_settings(own)


def read_settings(path: Path) -> Settings:
    if path.name != PYPROJECT:
        return _settings(path, _parse(path, read_text(path)))
    table = _tool_table(path)
    if table is None:
        raise KnncheckError(f"{path} has no [tool.knncheck] table")
    return _settings(path, table)


def _tool_table(pyproject: Path) -> Any:
    text = read_text(pyproject)
    if "knncheck" not in text:
        return None  # Whatever else is wrong with the file is no reason to stop a run.
    tools = _parse(pyproject, text).get("tool")
    return tools.get("knncheck") if isinstance(tools, dict) else None


def _parse(path: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise KnncheckError(f"{path} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise KnncheckError(f"{path} is nested too deeply") from error


def _settings(path: Path, table: Any) -> Settings:
    folder = path.absolute().parent
    place = str(path)
    try:
        top = dict(_table("the settings", table))
        tables = _table("candidates", top.pop("candidates", {}))
        if "tool" in top and path.name != PYPROJECT:
            raise KnncheckError(f"[tool.knncheck] belongs in {PYPROJECT}; here the keys need no heading")
        shared = _checked(top, folder, extra_keys=("candidates",))
        if "source" in shared and tables:
            kind = shared["source"].kind
            raise KnncheckError(f"{kind} is at the top level beside [candidates]; give it a table too")
        candidates = {}
        for name, own in tables.items():
            place = f"{path}, candidate {name!r}"
            candidates[name] = _checked(_table("a candidate", own), folder)
            if "source" not in candidates[name]:
                raise KnncheckError(f"it needs one of {', '.join(SOURCE_KEYS)}")
    except KnncheckError as error:
        raise KnncheckError(f"{place}: {error}") from error
    return Settings(path, shared, candidates)


def _checked(table: Table, folder: Path, extra_keys: tuple[str, ...] = ()) -> Table:
    checked: dict[str, Any] = {}
    for spelling, value in table.items():
        name = spelling.replace("-", "_")
        if name in checked:
            raise KnncheckError(f"{name} is given twice")
        if name in KEYS:
            checked[name] = KEYS[name].parse(value)
        elif name in RUN_KEYS:
            checked[name] = _run_value(name, value, folder)
        elif name not in SOURCE_KEYS:
            raise unknown("key", spelling, (*SOURCE_KEYS, *KEYS, *RUN_KEYS, *extra_keys))
        elif "source" in checked:
            raise KnncheckError(f"both {checked['source'].kind} and {name} are given; a candidate has one")
        else:
            checked["source"] = Source(name, _text(name, value), folder)
    return checked


def _run_value(name: str, value: Any, folder: Path) -> Any:
    if name == "corpus":
        return corpus_version(value)
    if name == "deep":
        if not isinstance(value, bool):
            raise KnncheckError(f"deep takes true or false, not {value!r}")
        return value
    if name in ("timeout", "start_timeout"):
        return seconds(name, value)
    if name == "fixtures":
        paths = [_text(name, path) for path in (value if isinstance(value, list) else [value])]
        if not paths:
            raise KnncheckError("fixtures is an empty list")
        return tuple(path if path == PACKAGED else _from(folder, path) for path in paths)
    text = _text(name, value)
    if name == "python":
        return interpreter(text, folder)
    return Path(_from(folder, text))


def interpreter(python: str, folder: Path) -> str:
    """An interpreter named from a folder, in a form that holds wherever the candidate runs."""
    is_path = has_folder(python) or os.path.isdir(folder / python)  # noqa: PTH112 (never raises)
    return str(Path(_from(folder, python)).absolute()) if is_path else python


def _from(folder: Path, path: str) -> str:
    """A path in the settings, as short as it can be written from the current folder."""
    whole = folder / os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def _table(what: str, value: Any) -> Table:
    if not isinstance(value, dict):
        raise KnncheckError(f"{what} must be a table, as in [candidates.NAME], not {value!r}")
    return value


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise KnncheckError(f"{name} takes text in quotes, not {value!r}")
    return value


def seconds(name: str, value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 < number <= MAX_SECONDS:
        raise KnncheckError(f"{name} takes seconds, above 0 and up to {MAX_SECONDS:,}, not {value!r}")
    return number


def corpus_version(value: object) -> int:
    text = str(value)
    if not (text.isdecimal() and len(text) < 10 and int(text) >= 1):
        raise KnncheckError(f"corpus takes a version number from 1 up, not {value!r}")
    if int(text) > CORPUS_VERSION:
        raise KnncheckError(
            f"corpus version {text} is newer than the installed one, {CORPUS_VERSION}", "upgrade knncheck"
        )
    return int(text)
