"""Notices a command whose words were typed without quotes, and so arrived as several candidates."""

import os
import shutil
from collections.abc import Collection, Sequence
from itertools import takewhile

from knn_conformance.command_lines import join_command, quote
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.plan import Source
from knn_conformance.paths import has_folder
from knn_conformance.transport.launch import PROGRAM_RUNNERS


def refuse_unquoted_command(sources: Sequence[Source], names: Collection[str]) -> None:
    """`names` are the candidates of the settings."""

    def is_loose(source: Source) -> bool:
        return source.kind == "module" and source.value not in names

    for place, first in enumerate(sources):
        words = [source.value for source in takewhile(is_loose, sources[place + 1 :])]
        if not words or not (first.kind == "cmd" or (is_loose(first) and _is_program(first.value))):
            continue
        if os.path.basename(first.value) in PROGRAM_RUNNERS or not all(map(_may_be_module, words)):  # noqa: PTH119
            command = f"{first.value} {join_command(words)}"
            raise KnncheckError(
                f"{command} was read as {len(words) + 1} candidates",
                f"if it is one command, put it in quotes: --cmd {quote(command)}",
            )


def _is_program(word: str) -> bool:
    is_module = word.endswith(".py") or os.path.exists(f"{word}.py") or os.path.isdir(word)  # noqa: PTH110, PTH112
    return not is_module and (word in PROGRAM_RUNNERS or shutil.which(word) is not None)


def _may_be_module(word: str) -> bool:
    return has_folder(word) or word.endswith(".py") or all(part.isidentifier() for part in word.split("."))
