"""How to start a candidate: a Python module under the worker, or any command."""

# os.path answers where pathlib raises: for an unknown ~user, and for a name that is too long.
# ruff: noqa: PTH111, PTH112, PTH113

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from knn_conformance.command_lines import HERE, join_command, quote, split_command
from knn_conformance.errors import KnncheckError
from knn_conformance.paths import has_folder

WORKER = Path(__file__).parent.parent / "guest" / "worker.py"

_PYTHON_SUFFIXES = (".py", ".pyw", ".so", ".pyd")
# On Windows, a conda environment has the interpreter at its top.
_IN_AN_ENVIRONMENT = ("Scripts/python", "python") if os.name == "nt" else ("bin/python",)
_ENDINGS = (".exe", "") if os.name == "nt" else ("",)
_RUNTIMES = {
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts"), "node"),
    **dict.fromkeys((".R", ".r"), "Rscript"),
    ".jl": "julia",
    ".rb": "ruby",
    ".sh": "sh",
    ".jar": "java -jar",
    ".java": "java",
    ".go": "go run",
}
PROGRAM_RUNNERS = frozenset(runtime.split()[0] for runtime in _RUNTIMES.values()) | {
    *("python", "python3", "bash", "perl", "deno", "dotnet", "cargo")
}
"""Programs that are no candidate without further words."""
_OTHER_USES = {
    **dict.fromkeys((".yaml", ".yml", ".json"), "if it holds cases, pass --fixtures {}"),
    **dict.fromkeys(
        (".npy", ".npz", ".csv", ".tsv", ".txt", ".ivecs", ".ibin", ".hdf5", ".h5", ".parquet", ".pq"),
        "if it holds stored neighbours, pass --answers {} to `knncheck audit`",
    ),
    ".toml": "if it holds settings, pass --settings {}",
}


@dataclass(frozen=True)
class Launch:
    name: str
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the inherited environment."""
    cwd: Path | None = None
    worker: bool = False
    """The program is knncheck's Python worker, which takes more keys than the protocol's own."""


def module_launch(target: str | Path, python: str | Path | None = None, cwd: Path | None = None) -> Launch:
    """Serve a module, given by path or dotted name. Relative paths and names start from `cwd`."""
    module = _find_module(os.fspath(target), cwd or Path())
    return worker_launch(os.fspath(target), module, python, cwd)


def worker_launch(name: str, argument: str, python: str | Path | None, cwd: Path | None = None) -> Launch:
    interpreter = sys.executable if python is None else _find_python(os.fspath(python), cwd or Path())
    # -B leaves no bytecode to go stale; with -u, what a module prints survives its crash.
    return Launch(name, (interpreter, "-B", "-u", str(WORKER), argument), cwd=cwd, worker=True)


def command_launch(command_line: str, cwd: Path | None = None) -> Launch:
    """Run a command, split into words at spaces outside quotes, with no shell."""
    try:
        words = split_command(command_line)
    except ValueError as error:
        raise KnncheckError(f"cannot read the command {command_line!r}: {str(error).lower()}") from None
    if not words or not words[0]:
        raise KnncheckError("the command is empty", 'give a program and its arguments: --cmd "node knn.js"')
    if re.match(r"\w+=", words[0]) or (words[0] == "cd" and len(words) > 1):
        hint = f"ask for one: --cmd {quote(f'{HERE.runner} {join_command([command_line])}')}"
        raise KnncheckError(f"the command {command_line!r} needs a shell, and runs without one", hint)
    return Launch(command_line, (os.path.expanduser(words[0]), *words[1:]), cwd=cwd)


def _find_module(target: str, folder: Path) -> str:
    """An absolute path, or a dotted name for the worker to import."""
    path = (folder / os.path.expanduser(target)).absolute()
    is_name = all(part.isidentifier() for part in target.split("."))
    if os.path.isfile(path) and not (is_name and os.path.isfile(f"{path}.py")):
        if path.suffix.lower() not in _PYTHON_SUFFIXES:
            raise KnncheckError(f"{target} is not a Python module", _hint_for_file(target, path))
        return str(path)
    if is_name and path.suffix not in (".py", *_RUNTIMES):
        return target
    if os.path.isdir(path):
        if not os.path.isfile(path / "__init__.py"):
            hint = f"name the module's file or, for a folder of cases, pass --fixtures {quote(target)}"
            raise KnncheckError(f"{target!r} is a folder with no __init__.py", hint)
        return str(path)
    raise KnncheckError(f"no such file: {target}", _hint_for_name(target))


def _hint_for_file(target: str, path: Path) -> str:
    if use := _OTHER_USES.get(path.suffix.lower()):
        return use.format(quote(target))
    if path.suffix in _RUNTIMES:
        command = f"{_RUNTIMES[path.suffix]} {join_command([target])}"
    elif path.suffix == ".class":
        command = join_command(["java", "-cp", str(Path(target).parent), path.stem])
    elif not path.suffix or shutil.which(path):
        command = join_command([target if has_folder(target) else f"./{target}"])
    else:
        return "build it if need be, and give the command that runs it, in quotes, after --cmd"
    return f"name any other program by its command: --cmd {quote(command)}"


def _hint_for_name(target: str) -> str | None:
    if " " in target:
        return f"if that is a command, pass --cmd {quote(target)}"
    whole, _, part = target.rpartition(":")
    if whole and (use := _OTHER_USES.get(Path(whole).suffix.lower())):
        return use.format(quote(target))
    if whole and part.isidentifier():
        return f"to judge a class, first wrap it: knncheck init --estimator {quote(target)}"
    return None


def _find_python(python: str, folder: Path) -> str:
    """An absolute path with its links unresolved: a virtual environment is known by the link."""
    named = str(folder.absolute() / os.path.expanduser(python))
    places = (named if has_folder(python) else python, *(f"{named}/{each}" for each in _IN_AN_ENVIRONMENT))
    found = next(filter(None, (shutil.which(place + end) for place in places for end in _ENDINGS)), None)
    if found is None:
        hint = "give its path, or the folder of a virtual environment such as .venv"
        raise KnncheckError(f"no such Python interpreter: {python}", hint)
    return str(Path(found).absolute())
