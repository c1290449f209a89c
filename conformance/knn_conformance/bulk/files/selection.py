"""What follows the colon in a table's FILE:PART, and how a hint writes it."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass

from knn_conformance.bulk.files.source import Request
from knn_conformance.command_lines import quote

ALL, HEADER, NO_HEADER = "all", "+header", "+no-header"
LONG_USES = ("query", "row", "rank", "distance", "score")


@dataclass(frozen=True)
class ColumnChoice:
    words: tuple[str, ...]

    @classmethod
    def of(cls, request: Request) -> "ColumnChoice":
        """A name with a comma in it is quoted, as in CSV."""
        lines = (request.part or "").splitlines(keepends=True)
        return cls(
            tuple(word.strip() for words in csv.reader(lines, skipinitialspace=True) for word in words)
        )

    @property
    def header(self) -> bool | None:
        return True if HEADER in self.words else False if NO_HEADER in self.words else None

    @property
    def kept(self) -> list[str]:
        return [word for word in self.words if word not in (ALL, HEADER, NO_HEADER) and word[:1] != "-"]

    @property
    def assigned(self) -> dict[str, str]:
        """In a long table, the column for each use, from words such as query=qid."""
        pairs = (word.partition("=") for word in self.words)
        return {use: name for use, sign, name in pairs if sign and use in LONG_USES}

    @property
    def dropped(self) -> list[str]:
        return [word[1:] for word in self.words if word[:1] == "-"]

    @property
    def mentioned(self) -> list[str]:
        return [*self.kept, *self.dropped, *self.assigned.values()]

    @property
    def is_explicit(self) -> bool:
        """Whether the user has said what to keep, so that no column is in doubt."""
        return bool(self.kept) or ALL in self.words

    def renamed(self, names: Mapping[str, str]) -> "ColumnChoice":
        names = {**names, **{f"-{old}": f"-{new}" for old, new in names.items()}}
        return ColumnChoice(tuple(names.get(word, word) for word in self.words))

    def spelled(self, request: Request, *more: str) -> str:
        """The argument to type for this selection and `more`."""
        words = (
            '"' + word.replace('"', '""') + '"' if re.search('[,"\n]', word) else word
            for word in (*self.words, *more)
        )
        return quote(f"{request.path}:{','.join(words)}")
