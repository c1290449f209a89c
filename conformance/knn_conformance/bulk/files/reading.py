"""Opens an input, given as an array or as FILE[:PART], and checks that it can serve in its role."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from knn_conformance.bulk.files import containers, text_tables, typed_tables, vectors
from knn_conformance.bulk.files.blanks import is_null, with_nan
from knn_conformance.bulk.files.columns import leaving_out, listed
from knn_conformance.bulk.files.database import Table
from knn_conformance.bulk.files.source import (
    MATRIX_ROLES,
    POINT_ROLES,
    Array,
    LoadedArray,
    Request,
    Role,
    suffix_of,
)
from knn_conformance.bulk.files.tables import read_table, table_values
from knn_conformance.errors import KnncheckError

Data = ArrayLike | str | os.PathLike[str]
Reader = Callable[[Request], LoadedArray]
Opener = Callable[[Request], AbstractContextManager[Table]]

_WITH_METRIC: dict[str, Reader] = {
    ".npz": containers.read_npz,
    **dict.fromkeys((".hdf5", ".h5"), containers.read_hdf5),
}
_WITH_GZIP: dict[str, Opener] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), text_tables.open_text),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), typed_tables.open_json),
}
_TABLES: dict[str, Opener] = {**_WITH_GZIP, **dict.fromkeys((".parquet", ".pq"), typed_tables.open_parquet)}
_WITH_PARTS: dict[str, Reader] = {
    **_WITH_METRIC,
    **{suffix: partial(read_table, opener) for suffix, opener in _TABLES.items()},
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
    **options: Any,
) -> LoadedArray:
    """The `MATRIX_ROLES` come back as a matrix, the others as a vector. The options are `Request`'s."""
    files = tuple(
        Request(*locate(each), "labels") for each in outcomes if isinstance(each, str | os.PathLike)
    )
    if isinstance(data, str | os.PathLike):
        request = Request(*locate(data), role, rows, text, files, **options)
        return checked(open_file(request), request)
    request = Request(Path(role), None, role, rows, text, **options)
    has_keys = set(request.keys) & set(_frame_names(data)) or (role in POINT_ROLES and request.keys)
    if _is_frame(data) and (has_keys or request.blanks or request.where is not None or _holds_lists(data)):
        with typed_tables.open_frame(request, data) as table:
            return checked(table_values(table), request)
    return checked(LoadedArray(_as_array(data, request), role, columns=_frame_names(data)), request)


def checked(source: LoadedArray, request: Request) -> LoadedArray:
    """In the shape of its role."""
    values, role = source.values, request.role
    if values.dtype.kind not in ("biufUS" if request.text else "biuf"):
        raise KnncheckError(f"{source.name} holds {values.dtype} values, not real numbers")
    if 0 in values.shape:
        raise KnncheckError(f"{source.name} is empty: its shape is {values.shape}")
    wants_keys = role in POINT_ROLES and (request.keys or request.where is not None)
    if wants_keys and not source.keys and source.exists is None:
        wanted, side = listed(request.keys) or "--where", "train" if role == "train" else "query"
        raise KnncheckError(
            f"{source.name} has no named columns, so none for {wanted}",
            f"pass them as a table with a line for each row, with --{side}-columns FILE",
        )
    # Rows that have ids are counted as they are joined.
    values = _shaped(source, role, None if source.keys else request.rows, request.several)
    distances = None if source.distances is None else source.distances.reshape(values.shape)
    source = replace(source, values=values, distances=distances)
    note(_description(source, role))
    return source


@contextmanager
def opened_table(data: Any, role: Role, **options: Any) -> Iterator[Table | None]:
    """None if the input is no table."""
    if _is_frame(data):
        with typed_tables.open_frame(Request(Path(role), None, role, **options), data) as table:
            yield table
    elif isinstance(data, str | os.PathLike):
        request = Request(*locate(data), role, **options)
        with _reading(request) as suffix, _TABLES.get(suffix, lambda _: nullcontext())(request) as found:
            yield found
    else:
        yield None


def note(line: str) -> None:
    _notes.get([]).append(line)


@contextmanager
def noting_inputs() -> Iterator[list[str]]:
    """Yield a list that gains a line for each input that is read, with its rows and columns."""
    token = _notes.set([])
    try:
        yield _notes.get()
    finally:
        _notes.reset(token)


def _description(source: LoadedArray, role: Role) -> str:
    count, width = len(source.values), source.values[0].size
    line = f"read {role} from {source.name}: {count:,} row{'s' * (count != 1)} × {width:,}"
    line += "" if source.cells == "numbers" else f" {source.cells}"
    if source.columns or source.file_format == "text":
        line += f" ({listed(source.columns) or 'no header'})"
    line += "" if source.exists is None else f"; {source.exists.sum():,} meet the condition"
    return line + leaving_out(source.left_out)


def naming_a_metric(data: object, role: Role) -> LoadedArray | None:
    """The input, if it is a file that names its metric."""
    if isinstance(data, str | os.PathLike) and locate(data)[0].suffix.lower() in _WITH_METRIC:
        source = open_file(Request(*locate(data), role))
        return source if source.metric else None
    return None


def open_file(request: Request) -> LoadedArray:
    with _reading(request) as suffix:
        return replace(READERS[suffix](request), request=request)


@contextmanager
def _reading(request: Request) -> Iterator[str]:
    """Yield the suffix that names the format, and turn the system's errors into ones that name the file."""
    path = request.path
    try:
        size, suffix = path.stat().st_size, _format_suffix(request)
        if request.part is not None and suffix not in _WITH_PARTS:
            raise KnncheckError(f"{path} holds one unnamed array, so :{request.part} selects nothing")
        if size == 0 and path.is_file():
            raise KnncheckError(f"{path} is empty")
        yield suffix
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


def _is_frame(data: object) -> bool:
    return hasattr(data, "columns")


def _holds_lists(frame: Any) -> bool:
    """Whether NumPy would make no matrix of it, as its first row shows."""
    try:
        first = np.asarray(frame[:1])
    except ValueError:
        return True
    return first.dtype.hasobject and any(isinstance(cell, list | np.ndarray | bytes) for cell in first.flat)


def _frame_names(data: object) -> tuple[str, ...]:
    """The column names of a data frame, or the name of a series."""
    name = getattr(data, "name", None)
    names = getattr(data, "column_names", getattr(data, "columns", [name] if isinstance(name, str) else []))
    return tuple(map(str, names))


def _as_array(data: ArrayLike, request: Request) -> Array:
    role = request.role
    if np.ma.is_masked(data):
        if request.blanks:
            return with_nan(np.ma.asarray(data), request.text)
        row = np.argwhere(np.atleast_1d(np.ma.asarray(data).mask))[0, 0]
        raise KnncheckError(f"{role}, row {row}: a value is masked")
    if hasattr(data, "toarray"):
        raise KnncheckError(f"{role} is a sparse matrix", "pass its .toarray()")
    try:
        values = np.asarray(data)
        if values.dtype.hasobject and request.blanks:
            values = with_nan(np.ma.array(values, mask=np.vectorize(is_null, [bool])(values)), request.text)
        # A data frame of mixed columns, or of words, arrives as Python objects.
        return np.array(values.tolist()) if values.dtype.hasobject else values
    except ValueError as error:
        lengths = [np.size(row) for row in data]  # type: ignore[union-attr]
        row = next((row for row, length in enumerate(lengths) if length != lengths[0]), 0)
        raise KnncheckError(
            f"{role}, row {row}: {lengths[row]} values, but row 0 has {lengths[0]}"
        ) from error


def _shaped(source: LoadedArray, role: Role, rows: int | None, several: bool) -> Array:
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
    is_matrix = role in MATRIX_ROLES or (several and values.shape[1] > 1)
    if not is_matrix and values.shape[1] != 1:
        hint = "name the column, as in FILE:NAME"
        raise KnncheckError(f"{source.name} has {values.shape[1]} columns, but the {role} are one", hint)
    if rows is not None and len(values) != rows:
        counted = "training rows" if role in ("labels", "targets", "sample weights") else "queries"
        raise WrongCount(
            f"{source.name} has {len(values):,} rows of {role}, but there are {rows:,} {counted}"
        )
    return values if is_matrix else values[:, 0]
