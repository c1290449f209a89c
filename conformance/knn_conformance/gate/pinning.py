"""Writes a new settings file that names a candidate and pins its declaration."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from knn_conformance.command_lines import join_command, split_command
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.plan import Plan
from knn_conformance.gate.settings import PYPROJECT, SETTINGS_FILE, settings_in
from knn_conformance.paths import has_folder, relative
from knn_conformance.spec.cases import CORPUS_VERSION
from knn_conformance.spec.declaration import KEYS
from knn_conformance.transport.session import START_TIMEOUT


def require_free(path: Path) -> None:
    """Refuse a path where a new file would cost the user one, or contradict their settings."""
    hint = "pass --out with a new name, and copy the keys that you want"
    if os.path.lexists(path):
        raise KnncheckError(f"{path} exists, and is not overwritten", hint)
    if path.name == PYPROJECT:
        raise KnncheckError(f"{PYPROJECT} is not written", hint)
    if path.name == SETTINGS_FILE and (existing := settings_in(path.parent)):
        raise KnncheckError(f"{existing.path} already holds settings", hint)


def launch_keys(plan: Plan, folder: Path) -> dict[str, Any]:
    """The keys that start the candidate from a settings file in `folder`."""
    source = plan.source
    if source.kind == "example":
        raise KnncheckError("settings cannot name an example", "write a copy of it with `knncheck init`")
    home = source.folder or Path.cwd()
    value = source.value
    if os.path.realpath(home) != os.path.realpath(folder):
        if source.kind == "cmd":
            value = join_command(_moved(word, home, folder) for word in split_command(value))
        elif source.kind == "module":
            value = _moved_module(value, home, folder)
    table: dict[str, Any] = {source.kind: value}
    if plan.python:
        table["python"] = plan.python
    for name, default in (("timeout", None), ("start_timeout", START_TIMEOUT)):
        if getattr(plan, name) != default:
            table[name] = getattr(plan, name)
    return table


def settings_text(
    source: Mapping[str, Any],
    keys: Mapping[str, Any],
    notes: Mapping[str, str],
    unconfirmed: Mapping[str, Any],
) -> str:
    """Unconfirmed keys are written only as comments."""
    text = toml_lines({"corpus": CORPUS_VERSION, **source, **keys}, notes)
    if unconfirmed:
        text += (
            "\n# Each line below could hide a fault. Remove its # only if the program is meant to be so.\n"
        )
        text += "".join(f"# {line}\n" for line in toml_lines(unconfirmed).splitlines())
    return text


def toml_lines(table: Mapping[str, Any], notes: Mapping[str, str] | None = None) -> str:
    """`notes` become comments beside their keys."""
    lines = []
    for name, value in table.items():
        value = KEYS[name].written(value) if name in KEYS else value
        # JSON and TOML spell text, numbers, booleans and lists of them alike.
        line = f"{name} = {json.dumps(value, ensure_ascii=False)}"
        lines.append(f"{line}  # {notes[name]}" if notes and name in notes else line)
    return "\n".join(lines) + "\n"


def _moved(word: str, home: Path, folder: Path) -> str:
    if os.path.isabs(word) or not os.path.isfile(home / word):  # noqa: PTH113, PTH117 (never raise)
        return word
    moved = Path(relative(home / word, os.path.realpath(folder))).as_posix()  # It holds on every platform.
    return moved if has_folder(moved) or not has_folder(word) else f"./{moved}"


def _moved_module(name: str, home: Path, folder: Path) -> str:
    if Path(name).is_absolute() or (home / name).is_file():
        return _moved(name, home, folder)
    top = name.partition(".")[0]
    if (home / top).is_dir() or (home / f"{top}.py").is_file():
        hint = f"name it by its path, or write the settings in {home}"
        raise KnncheckError(f"{name} would not be found from {folder}", hint)
    return name
