"""Opens an input, given as an array or as FILE[:PART], and checks that it can serve in its role."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from knn_conformance.bulk.files import containers, text_tables, typed_tables, vectors
from knn_conformance.bulk.files.columns import listed
from knn_conformance.bulk.files.source import POINT_ROLES, Array, LoadedArray, Request, Role, suffix_of
from knn_conformance.bulk.files.tables import read_table
from knn_conformance.errors import KnncheckError

Data = ArrayLike | str | os.PathLike[str]
Reader = Callable[[Request], LoadedArray]

_WITH_METRIC: dict[str, Reader] = {
    ".npz": containers.read_npz,
    **dict.fromkeys((".hdf5", ".h5"), containers.read_hdf5),
}
_WITH_GZIP: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), partial(read_table, text_tables.open_text)),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), partial(read_table, typed_tables.open_json)),
}
_WITH_PARTS: dict[str, Reader] = {
    **_WITH_METRIC,
    **_WITH_GZIP,
    **dict.fromkeys((".parquet", ".pq"), partial(read_table, typed_tables.open_parquet)),
}
READERS: dict[str, Reader] = {
    ".npy": containers.read_npy,
    **_WITH_PARTS,
    **dict.fromkeys(vectors.VECS_TYPES, vectors.read_vecs),
    **dict.fromkeys(vectors.BIN_TYPES, vectors.read_bin),
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_notes: ContextVar[list[str]] = ContextVar("notes")


class WrongCount(KnncheckError):
    """An input has not as many rows as the others call for."""


def locate(spelling: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Split FILE:PART. A file whose own name has a colon wins."""
    text = os.fspath(spelling)
    if not os.path.lexists(text):
        for at in (at for at, character in enumerate(text) if character == ":" and at > 0):
            if suffix_of(Path(text[:at])) in (*READERS, *_WORKBOOKS) or os.path.isdir(text[:at]):  # noqa: PTH112
                return Path(text[:at]), text[at + 1 :]
    return Path(text), None


def read(
    data: Data,
    role: Role,
    rows: int | None = None,
    text: bool = False,
    outcomes: Iterable[Data | None] = (),
    training_columns: tuple[str, ...] = (),
) -> LoadedArray:
    """Points and answers come back as a matrix, the other roles as a vector. The options are `Request`'s."""
    if isinstance(data, str | os.PathLike):
        files = tuple(
            Request(*locate(each), "labels") for each in outcomes if isinstance(each, str | os.PathLike)
        )
        source = open_file(Request(*locate(data), role, rows, text, files, training_columns))
    else:
        source = LoadedArray(_as_array(data, role), role, columns=_frame_names(data))
    values = source.values
    if values.dtype.kind not in ("biufUS" if text else "biuf"):
        raise KnncheckError(f"{source.name} holds {values.dtype} values, not real numbers")
    if values.size == 0:
        raise KnncheckError(f"{source.name} is empty: its shape is {values.shape}")
    values = _shaped(source, role, rows)
    distances = None if source.distances is None else source.distances.reshape(values.shape)
    source = replace(source, values=values, distances=distances)
    _notes.get([]).append(_note(source, role))
    return source


@contextmanager
def noting_inputs() -> Iterator[list[str]]:
    """Yield a list that gains a line for each input that is read, with its rows and columns."""
    token = _notes.set([])
    try:
        yield _notes.get()
    finally:
        _notes.reset(token)


def _note(source: LoadedArray, role: Role) -> str:
    count, width = len(source.values), source.values[0].size
    note = f"read {role} from {source.name}: {count:,} row{'s' * (count != 1)} × {width:,}"
    if source.columns or source.file_format == "text":
        note += f" ({listed(source.columns) or 'no header'})"
    return note + (f"; left out {listed(source.left_out)}" if source.left_out else "")


def naming_a_metric(data: object, role: Role) -> LoadedArray | None:
    """The input, if it is a file that names its metric."""
    if isinstance(data, str | os.PathLike) and locate(data)[0].suffix.lower() in _WITH_METRIC:
        source = open_file(Request(*locate(data), role))
        return source if source.metric else None
    return None


def open_file(request: Request) -> LoadedArray:
    path = request.path
    try:
        size, suffix = path.stat().st_size, _format_suffix(request)
        if request.part is not None and suffix not in _WITH_PARTS:
            raise KnncheckError(f"{path} holds one unnamed array, so :{request.part} selects nothing")
        if size == 0 and path.is_file():
            raise KnncheckError(f"{path} is empty")
        return replace(READERS[suffix](request), request=request)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        hint = "text is copied to the temporary folder; set TMPDIR to one with room" if full else None
        raise KnncheckError(f"cannot read {path}: {error.strerror or error}", hint) from error
    except MemoryError as error:
        hint = "a .npy file is memory-mapped, whatever its size"
        raise KnncheckError(f"{path} is too large to load, or is damaged", hint) from error


def _format_suffix(request: Request) -> str:
    path, suffix = request.path, request.suffix
    if path.is_dir():
        return ".parquet"
    if not path.is_file():
        raise KnncheckError(f"{path} is not a regular file")
    if suffix in _WORKBOOKS:
        raise KnncheckError(f"{path} is a workbook", "save the sheet as CSV UTF-8, with every digit shown")
    if request.gzipped and suffix not in _WITH_GZIP:
        raise KnncheckError(f"{path} is compressed, as only {', '.join(_WITH_GZIP)} may be", "gunzip it")
    if suffix in READERS:
        return suffix
    if vectors.holds_ground_truth(request):
        return ".ibin"
    raise KnncheckError(f"cannot tell the format of {path}", f"its name must end in {', '.join(READERS)}")


def _frame_names(data: object) -> tuple[str, ...]:
    """The column names of a data frame, or the name of a series."""
    name = getattr(data, "name", None)
    return tuple(map(str, getattr(data, "columns", [name] if isinstance(name, str) else [])))


def _as_array(data: ArrayLike, role: Role) -> Array:
    if np.ma.is_masked(data):
        row = np.argwhere(np.atleast_1d(np.ma.asarray(data).mask))[0, 0]
        raise KnncheckError(f"{role}, row {row}: a value is masked")
    if hasattr(data, "toarray"):
        raise KnncheckError(f"{role} is a sparse matrix", "pass its .toarray()")
    try:
        values = np.asarray(data)
        # A data frame of mixed columns, or of words, arrives as Python objects.
        return np.array(values.tolist()) if values.dtype.hasobject else values
    except ValueError as error:
        lengths = [np.size(row) for row in data]  # type: ignore[union-attr]
        row = next((row for row, length in enumerate(lengths) if length != lengths[0]), 0)
        raise KnncheckError(
            f"{role}, row {row}: {lengths[row]} values, but row 0 has {lengths[0]}"
        ) from error


def _shaped(source: LoadedArray, role: Role, rows: int | None) -> Array:
    values = source.values
    if role in POINT_ROLES:
        if values.ndim != 2:
            hint = "one point is x.reshape(1, -1); points in one dimension are x.reshape(-1, 1)"
            raise KnncheckError(f"{source.name} has shape {values.shape}, not a row for each point", hint)
        return values
    if values.ndim == 1:
        values = values[None, :] if role == "answers" and rows == 1 else values[:, None]
    if values.ndim != 2:
        raise KnncheckError(f"{source.name} has shape {source.values.shape}, which is not a table of {role}")
    if role != "answers" and values.shape[1] != 1:
        hint = "name the column, as in FILE:NAME"
        raise KnncheckError(f"{source.name} has {values.shape[1]} columns, but the {role} are one", hint)
    if rows is not None and len(values) != rows:
        counted = "training rows" if role in ("labels", "targets") else "queries"
        raise WrongCount(
            f"{source.name} has {len(values):,} rows of {role}, but there are {rows:,} {counted}"
        )
    return values if role == "answers" else values[:, 0]
