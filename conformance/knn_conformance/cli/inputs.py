"""The files that a command reads, none of which it may write."""

# os.path answers where pathlib raises, as for a word of a command that is too long for a file name.
# ruff: noqa: PTH111, PTH112, PTH118

import argparse
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from knn_conformance.cli import candidates
from knn_conformance.command_lines import split_command
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.plan import PACKAGED, Source
from knn_conformance.gate.settings import Table
from knn_conformance.paths import identity, relative

KNOWN_FAILURES = "a list of known failures"
_DATA_OPTIONS = (
    "train",
    "queries",
    "answers",
    "label_file",
    "targets",
    "predictions",
    "probabilities",
    "outlier_scores",
    "train_columns",
    "query_columns",
    "inverse_covariance",
)
# What stands between a file's name and the rest of a word, as in --model=m.json or sh -c './knn <m.json'.
_BETWEEN_NAMES = re.compile(r"""[=:,;@<>|&()'"]+""")


@dataclass(frozen=True)
class Input:
    path: str | Path
    role: str
    """Completes "it is ..."."""
    by_name: bool = True
    """False for a file that is read only because it lies in a folder."""


def refuse_overwriting(outputs: dict[Path, str], inputs: Iterable[Input]) -> None:
    """Refuse an output that is an input under any name. `outputs` says how the user asked for each."""
    asked = {identity(path): words for path, words in outputs.items()}
    for each in inputs:
        if words := asked.get(identity(each.path)):
            message = f"{words} would overwrite {each.path}, which is {each.role}"
            raise KnncheckError(message, "choose another name for the output")


def inputs_of(options: argparse.Namespace) -> Iterator[Input]:
    """What the flags name and what the settings do, for every candidate: those that are not run too."""
    yield from _of_table(vars(options))
    for source in getattr(options, "sources", ()):
        yield from _of_source(source)
    for name in _DATA_OPTIONS:
        if given := getattr(options, name, None):
            yield from _of_data(str(given), f"an input of --{name.replace('_file', 's').replace('_', '-')}")
    if "settings" not in options:
        return
    if options.settings:
        yield Input(options.settings, "the settings file")
    with suppress(KnncheckError):  # A command that needs the settings says what is wrong with them.
        settings = candidates.settings_of(options)
        if settings.path:
            yield Input(settings.path, "the settings file")
        for table in (settings.shared, *settings.candidates.values()):
            yield from _of_table(table)


def _of_table(table: Table) -> Iterator[Input]:
    """Flags and settings have these names in common."""
    for root in table.get("fixtures", ()):
        if root != PACKAGED:
            yield from fixtures_in(Path(root))
    if path := table.get("known_failures"):
        yield Input(path, KNOWN_FAILURES)
    if python := table.get("python"):
        yield Input(shutil.which(python) or python, "the candidate's interpreter")
    if source := table.get("source"):
        yield from _of_source(source)


def fixtures_in(root: Path) -> Iterator[Input]:
    role = "among the fixtures"
    yield Input(root, role)
    if os.path.isdir(root):
        from knn_conformance.corpus.files import files_under

        yield from (Input(path, role, by_name=False) for path in files_under(root))


def _of_source(source: Source) -> Iterator[Input]:
    def placed(name: str) -> str:
        return relative(os.path.join(source.folder or ".", os.path.expanduser(name)))

    if source.kind == "module" and source.value:
        role, dotted = "the candidate's module", source.value.replace(".", "/")
        for name in (source.value, f"{dotted}.py", f"{source.value}/__init__.py", f"{dotted}/__init__.py"):
            yield Input(placed(name), role)
    elif source.kind == "cmd":
        for name in _names_in(source.value):
            for path in filter(None, (placed(name), shutil.which(name))):
                yield Input(path, "named in the candidate's command")


def _names_in(command: str) -> set[str]:
    """Whatever in a command may name a file, in the commands that it quotes too."""
    names = {command, command.partition("=")[2], *_BETWEEN_NAMES.split(command)}
    with suppress(ValueError):  # An open quote: it is no command.
        for word in set(split_command(command)) - {command}:
            names |= _names_in(word)
    return names - {""}


def _of_data(given: str, role: str) -> Iterator[Input]:
    from knn_conformance.bulk.files.origins import files_behind  # Here, so that `run` loads no NumPy.

    yield Input(given, role)
    yield from (Input(path, role) for path in files_behind(given))
