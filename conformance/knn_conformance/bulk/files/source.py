"""What every reader is asked for, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from knn_conformance.bulk.files.ids import Ids
from knn_conformance.errors import KnncheckError

Array = NDArray[Any]
Role = Literal[
    "train",
    "queries",
    "answers",
    "labels",
    "targets",
    "predictions",
    "probabilities",
    "scores",
    "sample weights",
    "inverse covariance",
]
POINT_ROLES = ("train", "queries")
MATRIX_ROLES = (*POINT_ROLES, "answers", "probabilities", "inverse covariance")


@dataclass(frozen=True)
class Request:
    path: Path
    part: str | None
    """What follows the colon in FILE:PART: an array's name, or a choice of columns."""
    role: Role
    rows: int | None = None
    """How many rows the other inputs call for. It settles whether a doubtful first line is a header."""
    text: bool = False
    """The values are class labels, which may be words."""
    outcomes: tuple["Request", ...] = ()
    """Where the labels, targets and predictions come from. Their columns are never coordinates."""
    training_columns: tuple[str, ...] = ()
    """For queries, the names to look for."""
    keys: tuple[str, ...] = ()
    """Columns of ids or tenants, which are read apart from the values. Points must have them all."""
    where: str | None = None
    """The condition that a row must meet to exist."""
    expects_bits: bool = False
    several: bool = False
    """A row may have several targets or predictions, which then come back as a matrix."""
    follows: Literal["row", "query"] | None = None
    """Unless one of the keys is there, its lines are taken to be in the order of these."""
    blanks: bool = False
    """A value may be missing, and then comes back as NaN."""

    @property
    def gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)

    def __str__(self) -> str:
        return str(self.path) if self.part is None else f"{self.path}:{self.part}"


@dataclass(frozen=True)
class LoadedArray:
    """An array with what a message needs to point into it."""

    values: Array
    name: str
    lines: Array | None = None
    """The line of a text file that each row came from."""
    metric: str | None = None
    """The distance that the file names: its own word, or the JSON that `truth` writes."""
    columns: tuple[str, ...] = ()
    """A table's names for its columns."""
    left_out: tuple[str, ...] = ()
    """The columns of a table that were not read."""
    request: Request | None = None
    distances: Array | None = None
    """What a file of answers stores beside them, in the same shape and by its format's convention."""
    file_format: str = "array"
    """npy, npz, hdf5, vecs, big-ann, text, json or parquet. What was never in a file is an array or frame."""
    keys: Mapping[str, Ids] = field(default_factory=dict)
    exists: Array | None = None
    """Whether each row meets the request's condition."""
    cells: Literal["numbers", "bits", "bytes"] = "numbers"
    """What a table's cells hold. `values` has a column for each bit or byte."""

    def place(self, row: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"{self.name}, row {row}{line}"


def suffix_of(path: Path) -> str:
    """What names the format, under any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def optional(module: str, purpose: str) -> Any:
    """Import a library that the core install lacks."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        needed = f"{purpose} needs {library}, which cannot be imported ({error})"
        raise KnncheckError(needed, f"pip install {library}") from error
